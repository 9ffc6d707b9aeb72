"""The rules: dealing, legal actions and playing. When a hand ends, scoring.py takes over."""

import numpy as np

from dominoes_rl._support.compiler.bits import count, lowest
from dominoes_rl._support.compiler.jit import inline, kernel, vector_kernel
from dominoes_rl.engine.chance import DEALS, shuffle, stream
from dominoes_rl.engine.public import note_deal, note_draw, note_pass, note_tile
from dominoes_rl.engine.scoring import score_block, score_going_out
from dominoes_rl.engine.table import (
    NOBODY,
    NOTHING,
    Table,
    action_of,
    draw_action,
    fitting,
    may_draw,
    next_in_boneyard,
    pass_action,
    placement,
    seat_after,
)
from dominoes_rl.engine.tiles import (
    HIGH,
    LOW,
    MAX_TILES,
    OUTRANKING,
    SUIT,
    bit,
    contains,
    other_number,
    without_lowest,
)

MAX_CHOICES = MAX_TILES  # after an overdraw, a seat may lead from nearly the whole set


@kernel
def start_match(table: Table, seed: int) -> None:
    table.seed = seed
    table.hands_played = 0
    table.match_winner = NOBODY
    table.next_leader = NOBODY
    for seat in range(table.players):
        table.scores[seat] = 0
    next_hand(table)


@kernel
def next_hand(table: Table) -> None:
    shuffle_stock(table)
    deal(table)


@kernel
def shuffle_stock(table: Table) -> None:
    """Each hand has its own stream, so a seed fixes every deal of a match however it is played."""
    table.rng = stream(table.seed, DEALS, table.hands_played)
    for tile in range(table.tiles):
        table.stock[tile] = tile
    shuffle(table, table.stock, 0, table.tiles)


@kernel
def deal(table: Table) -> None:
    """Deal the stock as it lies, and lay the opening tile unless a leader chooses it."""
    leader = table.next_leader
    note_deal(table, leader == NOBODY)
    best = table.stock[0]
    opener = 0
    for seat in range(table.players):
        table.hands[seat] = 0
        for place in range(seat * table.tiles_each, (seat + 1) * table.tiles_each):
            tile = table.stock[place]
            table.hands[seat] |= 1 << tile
            if contains(OUTRANKING[best], tile):
                best = tile
                opener = seat
    if leader == NOBODY:
        lay(table, opener, HIGH[best], LOW[best])
        table.seat = next_mover(table, opener, action_of(table, HIGH[best], LOW[best]))
    else:
        table.seat = leader


@inline
def next_mover(table: Table, seat: int, action: int) -> int:
    """Who moves after this seat's action. A seat that draws moves again."""
    return seat if action == draw_action(table) else seat_after(table, seat, 1)


@inline
def stuck_action(table: Table) -> int:
    """What a seat does when nothing fits: draw if it may, or else pass."""
    return draw_action(table) if may_draw(table, table.seat) else pass_action(table)


@inline
def legal_actions(table: Table, out: np.ndarray) -> int:
    """Write the mover's actions to `out` in ascending order, and return how many there are.

    `forced_action`, `is_legal` and observation.py's `_double_six_actions` are quicker forms of this.
    """
    hand = table.hands[table.seat]
    found = 0
    if table.left == NOTHING:
        while hand:
            out[found] = action_of(table, HIGH[lowest(hand)], LOW[lowest(hand)])
            hand = without_lowest(hand)
            found += 1
        return found
    low = min(table.left, table.right)
    high = max(table.left, table.right)
    found = _placements(table, hand, low, out, found)
    if high != low:
        found = _placements(table, hand, high, out, found)
    if found == 0:
        out[0] = stuck_action(table)
    return max(found, 1)


@inline
def _placements(table: Table, hand: int, end: int, out: np.ndarray, found: int) -> int:
    tiles = hand & SUIT[end]
    while tiles:
        out[found] = action_of(table, end, other_number(lowest(tiles), end))
        tiles = without_lowest(tiles)
        found += 1
    return found


@inline
def forced_action(table: Table) -> int:
    """The mover's only action, or NOTHING when it has a choice."""
    tiles = table.hands[table.seat] & fitting(table)
    if tiles == 0:
        return stuck_action(table)
    if count(tiles) > 1 or _fits_two_different_ends(table, tiles):
        return NOTHING
    end = table.left if tiles & SUIT[table.left] else table.right
    return action_of(table, end, other_number(lowest(tiles), end))


@inline
def _fits_two_different_ends(table: Table, tile_set: int) -> bool:
    return table.left != table.right and tile_set == bit(table.left, table.right)


@inline
def is_legal(table: Table, action: int) -> bool:
    """Whether the mover may make this action, which can be any integer."""
    if table.over or action < 0:
        return False
    if action >= draw_action(table):
        nothing_fits = (table.hands[table.seat] & fitting(table)) == 0
        return nothing_fits and action == stuck_action(table)
    return can_lay(table, table.seat, *placement(table, action))


@inline
def can_lay(table: Table, seat: int, matched: int, opened: int) -> bool:
    """Whether the seat holds the tile, and it fits. A lead is written with its higher number first."""
    fits = matched >= opened if table.left == NOTHING else (matched == table.left) | (matched == table.right)
    holds = (table.hands[seat] & bit(matched, opened)) != 0
    return fits & holds


@vector_kernel
def play(table: Table, action: int) -> None:
    """Make the mover's action, which the caller has checked with `is_legal`.

    If that ends the hand, the table stays as it is until `next_hand`.
    """
    seat = table.seat
    table.seat = next_mover(table, seat, action)
    if action == draw_action(table):
        table.hands[seat] |= 1 << next_in_boneyard(table)
        note_draw(table, seat)
    elif action < draw_action(table):
        lay(table, seat, *placement(table, action))
    else:
        note_pass(table, seat)
        if table.passes_in_a_row >= table.players:
            score_block(table)


@inline
def lay(table: Table, seat: int, matched: int, opened: int) -> None:
    """Move a tile from a hand to the line. Laying the last one wins the hand."""
    table.hands[seat] ^= bit(matched, opened)
    note_tile(table, seat, matched, opened)
    if table.hands[seat] == 0:
        score_going_out(table, seat)
