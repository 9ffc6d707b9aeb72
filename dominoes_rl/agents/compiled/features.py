"""What the per-move network is told about one move: the position after it, as the mover can know it.

The features speak of numbers by their roles (matched, opened, the other end, the scarcest of the rest), so
what the network learns about fives it also knows about twos. feature_names.py names and explains each.
Stored policies depend on every one of them: a change here needs a new architecture name beside "per-move".
"""

import numpy as np

from dominoes_rl._support.compiler.bits import count, write_floats
from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl.agents.compiled.outlook import outlook, scarcest, soft_step
from dominoes_rl.agents.compiled.state import AgentState
from dominoes_rl.engine.table import NOTHING, Table, drawable, other_end, placement, seat_after, unseen_by
from dominoes_rl.engine.tiles import DOUBLES, SUIT, bit, dots

FAR = 250  # points from the target beyond which the distance stops mattering


@kernel
def describe_move(table: Table, state: AgentState, action: int, out: np.ndarray) -> None:
    """Write `num_features` numbers. `estimate_hands` has been called for this position."""
    matched, opened = placement(table, action)
    other = other_end(table, matched)
    kept = table.hands[table.seat] ^ bit(matched, opened)
    unseen = unseen_by(table, table.seat)
    at = _move(table, kept, unseen, matched, opened, other, out)
    at = describe_hand(table, kept, unseen, SUIT[opened] | SUIT[other], out, at)
    for number in (matched, opened, other):
        at = _number(table, kept, unseen, number, out, at)
    for number in scarcest(table, kept | unseen, opened, other):
        at = write_floats(out, at, (
            count(kept & SUIT[number]) / 2,
            count(unseen & SUIT[number]) / 3,
            kept & bit(number, opened) != 0,  # the mover can open it next
            kept & bit(number, other) != 0,
        ))  # fmt: skip
    for step in range(1, table.players):
        at = _seat(table, seat_after(table, table.seat, step), kept, (matched, opened, other), out, at)
    outlook(table, state, kept, (matched, opened, other), out, at)


@inline
def _move(
    table: Table, kept: int, unseen: int, matched: int, opened: int, other: int, out: np.ndarray
) -> int:
    fits = SUIT[opened] | SUIT[other]
    to_go = min(table.target - table.scores[table.seat], FAR)
    return write_floats(out, 0, (
        (matched + opened) / 6,
        matched == opened,
        opened == other,
        kept & bit(opened, other) != 0,  # the tile that joins the two ends
        unseen & bit(opened, other) != 0,
        kept & bit(matched, other) != 0,
        count(unseen & fits) / 6,
        (kept | unseen) & fits == 0,  # the line is closed
        count(kept) / 5,
        count(kept) == 0,
        count(kept) == 1,
        count(kept) == 2,
        dots(unseen) / count(unseen) / 6,
        drawable(table) / 10,
        drawable(table) == 0,
        (table.boneyard - drawable(table)) / 10,
        table.left == NOTHING,
        table.winner_leads,
        table.total_scoring,
        to_go / 100,
        10 / (10 + to_go),
        max(1 - to_go / 40, 0.0),
    ))  # fmt: skip


@kernel
def describe_hand(table: Table, hand: int, others: int, fits: int, out: np.ndarray, at: int) -> int:
    """How well a hand hangs together, and how much of it can follow on from the ends."""
    numbers = 0
    longest = 0
    sole = 0
    linked = 0
    dead = 0
    for number in range(table.numbers):
        suit = hand & SUIT[number]
        others_suit = others & SUIT[number]
        numbers += suit != 0
        longest = max(longest, count(suit))
        sole += (suit != 0) & (others_suit == 0)
        linked |= suit if count(suit) > 1 else 0
        only_the_double_is_left = (suit == bit(number, number)) & (others_suit == 0)
        dead += only_the_double_is_left & (suit & fits == 0)
    within_two_moves = _touching(table, hand & fits) & hand
    within_three_moves = _touching(table, within_two_moves) & hand
    return write_floats(out, at, (
        count(hand & fits) / 3,
        hand & fits == 0,
        count(within_two_moves) / 5,
        count(hand & ~within_three_moves) / 3,
        count(hand & ~linked) / 2,
        count(hand & DOUBLES) / 2,
        dead,
        numbers / 5,
        longest / 3,
        sole,
        dots(hand) / 25,
    ))  # fmt: skip


@inline
def _touching(table: Table, tiles: int) -> int:
    """Every tile that shares a number with one of these."""
    reach = 0
    for number in range(table.numbers):
        reach |= SUIT[number] if tiles & SUIT[number] else 0
    return reach


@inline
def _number(table: Table, kept: int, unseen: int, number: int, out: np.ndarray, at: int) -> int:
    mine = count(kept & SUIT[number])
    theirs = count(unseen & SUIT[number])
    return write_floats(out, at, (
        number / 6,
        mine / 2,
        mine == 0,
        theirs / 3,
        theirs == 0,
        theirs == 1,
        kept & bit(number, number) != 0,
        unseen & bit(number, number) != 0,
        table.could_hold[table.seat, number] / table.sizes[table.seat],  # what the mover has given away
        table.opened[table.seat, number] / 2,
    ))  # fmt: skip


@inline
def _seat(table: Table, seat: int, kept: int, roles: tuple[int, int, int], out: np.ndarray, at: int) -> int:
    """What another seat has done, and where it stands."""
    for number in roles:
        at = write_floats(out, at, (
            table.opened[seat, number] / 2,
            table.matched[seat, number] / 2,
            min(table.left_open[seat, number], 4) / 2,
            table.last_opened[seat] == number,
            table.last_matched[seat] == number,
        ))  # fmt: skip
    to_go = min(table.target - table.scores[seat], FAR)
    return write_floats(out, at, (
        table.sizes[seat] / 5,
        table.sizes[seat] == 1,
        table.sizes[seat] == 2,
        min(table.draws[seat] + table.passes[seat], 6) / 3,
        to_go / 100,
        10 / (10 + to_go),
        soft_step(dots(kept) - to_go),  # the mover's dots would give it the match
    ))  # fmt: skip
