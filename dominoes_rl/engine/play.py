"""The rules: dealing, legal actions, playing and scoring. Callers check actions with `is_legal` first."""

import numpy as np

from dominoes_rl._support.compiler.bits import count, lowest
from dominoes_rl._support.compiler.jit import inline, kernel, vector_kernel
from dominoes_rl.engine.chance import DEALS, shuffle, stream
from dominoes_rl.engine.public import note_deal, note_draw, note_pass, note_tile
from dominoes_rl.engine.table import (
    NOBODY,
    NOTHING,
    Table,
    draw_action,
    drawable,
    fitting,
    placement,
    same_side,
    seat_after,
)
from dominoes_rl.engine.tiles import DOTS, HIGH, LOW, OUTRANKING, SUIT, bit, dots

MAX_CHOICES = 32  # a lead from the largest hand has 27


@kernel
def start_match(table: Table, seed: int) -> None:
    table.seed = seed
    table.hands_played = 0
    table.match_winner = table.hand_winner = NOBODY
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
    """Deal the stock as it lies, and lay the opening tile unless the last winner chooses it."""
    leader = table.hand_winner if table.winner_leads else NOBODY
    note_deal(table, leader == NOBODY)
    best, opener = table.stock[0], 0
    for seat in range(table.players):
        table.hands[seat] = 0
        for place in range(seat * table.tiles_each, (seat + 1) * table.tiles_each):
            tile = table.stock[place]
            table.hands[seat] |= 1 << tile
            if OUTRANKING[best] >> tile & 1:
                best, opener = tile, seat
    if leader == NOBODY:
        lay(table, opener, HIGH[best], LOW[best])
    table.seat = seat_after(table, opener, 1) if leader == NOBODY else leader


@inline
def stuck_action(table: Table) -> int:
    """What a seat does when nothing fits: draw if it may, or else pass."""
    return draw_action(table) + (drawable(table) == 0)


@inline
def legal_actions(table: Table, out: np.ndarray) -> int:
    """Write the mover's actions to `out` in ascending order, and return how many there are."""
    hand, found = table.hands[table.seat], 0
    if table.left == NOTHING:
        while hand:
            out[found] = table.numbers * HIGH[lowest(hand)] + LOW[lowest(hand)]
            hand &= hand - 1
            found += 1
        return found
    low, high = min(table.left, table.right), max(table.left, table.right)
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
        out[found] = table.numbers * end + DOTS[lowest(tiles)] - end
        tiles &= tiles - 1
        found += 1
    return found


@inline
def forced_action(table: Table) -> int:
    """The mover's only action, or NOTHING when it has a choice."""
    tiles = table.hands[table.seat] & fitting(table)
    if tiles == 0:
        return stuck_action(table)
    if count(tiles) > 1 or (table.left != table.right and tiles == bit(table.left, table.right)):
        return NOTHING
    end = table.left if tiles & SUIT[table.left] else table.right
    return table.numbers * end + DOTS[lowest(tiles)] - end


@inline
def is_legal(table: Table, action: int) -> bool:
    """Safe for any integer."""
    if table.over or action < 0:
        return False
    if action >= draw_action(table):
        return action == stuck_action(table) and table.hands[table.seat] & fitting(table) == 0
    return can_lay(table, table.seat, *placement(table, action))


@inline
def can_lay(table: Table, seat: int, matched: int, opened: int) -> bool:
    fits = matched >= opened if table.left == NOTHING else (matched == table.left) | (matched == table.right)
    return fits & (table.hands[seat] & bit(matched, opened) != 0)


@vector_kernel
def play(table: Table, action: int) -> None:
    """Make the mover's action. If that ends the hand, the table stays as it is until `next_hand`."""
    seat = table.seat
    if action == draw_action(table):
        table.hands[seat] |= 1 << table.stock[table.tiles - table.boneyard]
        note_draw(table, seat)
        return
    table.seat = seat_after(table, seat, 1)
    if action < draw_action(table):
        lay(table, seat, *placement(table, action))
    else:
        note_pass(table, seat)
        if table.passes_in_a_row == table.players:
            _score_block(table)


@inline
def lay(table: Table, seat: int, matched: int, opened: int) -> None:
    table.hands[seat] ^= bit(matched, opened)
    note_tile(table, seat, matched, opened)
    if table.hands[seat] == 0:
        _finish_hand(table, seat, _dots_against(table, seat))


@inline
def _dots_against(table: Table, seat: int) -> int:
    tiles = 0
    for other in range(table.players):
        if not same_side(table, seat, other):
            tiles |= table.hands[other]
    return dots(tiles)


@inline
def _dots_of_side(table: Table, seat: int) -> int:
    return dots(table.hands[seat] | table.hands[seat ^ 2]) if table.teams else dots(table.hands[seat])


@kernel
def _score_block(table: Table) -> None:
    table.blocked = True
    sides = 2 if table.teams else table.players
    lightest, shared = 0, False
    for side in range(1, sides):
        gap = _dots_of_side(table, side) - _dots_of_side(table, lightest)
        if gap <= 0:
            lightest, shared = side, gap == 0
    own = _dots_of_side(table, lightest) * (1 if table.total_scoring else sides - 1)
    points = _dots_against(table, lightest) - own
    if table.teams and dots(table.hands[lightest + 2]) < dots(table.hands[lightest]):
        lightest += 2
    _finish_hand(table, NOBODY if shared else lightest, 0 if shared else points)


@kernel
def _finish_hand(table: Table, winner: int, points: int) -> None:
    table.over = True
    table.hands_played += 1
    table.hand_winner, table.points = winner, points
    if winner == NOBODY:
        return
    for seat in range(table.players):
        if same_side(table, seat, winner):
            table.scores[seat] += points
    if table.scores[winner] >= table.target:
        table.match_winner = winner % 2 if table.teams else winner
