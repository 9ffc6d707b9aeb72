"""What the per-move network is told about one move: the position after it, as the mover can know it.

The features speak of numbers by their roles (covered, opened, the other end, the scarcest of the rest), so
what the network learns about fives it also knows about twos. Each is scaled to about 0 to 1. Stored policies
depend on every one of them: a change here needs a new architecture name beside "per-move".
"""

import numpy as np

from dominoes_rl._support.compiler.bits import count, write_floats
from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl.agents.compiled.outlook import SCARCE, num_outlook_features, outlook, scarcest, soft_step
from dominoes_rl.agents.compiled.state import Mind
from dominoes_rl.agents.heuristic import other_end
from dominoes_rl.engine.table import NOTHING, Table, drawable, placement, seat_after, unseen_by
from dominoes_rl.engine.tiles import DOUBLES, SUIT, bit, dots

FAR = 250  # points from the target beyond which the distance stops mattering
OWN, SHAPE, ROLE, SCARCE_NUMBER, CHOICES = 22, 11, 10, 4, 22  # how many features each part writes


def num_features(players: int) -> int:
    certain = OWN + SHAPE + 3 * ROLE + SCARCE * SCARCE_NUMBER + (players - 1) * CHOICES
    return certain + num_outlook_features(players)


@kernel
def describe_move(table: Table, mind: Mind, action: int, out: np.ndarray) -> None:
    """Write `num_features` numbers. `read_hands` has been called for this position."""
    covered, opened = placement(table, action)
    other = other_end(table, covered)
    kept, unseen = table.hands[table.seat] ^ bit(covered, opened), unseen_by(table, table.seat)
    at = _own(table, kept, unseen, covered, opened, other, out)
    at = shape(table, kept, unseen, SUIT[opened] | SUIT[other], out, at)
    for number in (covered, opened, other):
        at = _number(table, kept, unseen, number, out, at)
    for number in scarcest(table, kept | unseen, opened, other):
        at = write_floats(out, at, (
            count(kept & SUIT[number]) / 2,
            count(unseen & SUIT[number]) / 3,
            kept & bit(number, opened) != 0,  # the mover can open it next
            kept & bit(number, other) != 0,
        ))  # fmt: skip
    for step in range(1, table.players):
        at = _choices(table, seat_after(table, table.seat, step), kept, (covered, opened, other), out, at)
    outlook(table, mind, kept, (covered, opened, other), out, at)


@inline
def _own(table: Table, kept: int, unseen: int, covered: int, opened: int, other: int, out: np.ndarray) -> int:
    fits, to_go = SUIT[opened] | SUIT[other], min(table.target - table.scores[table.seat], FAR)
    return write_floats(out, 0, (
        (covered + opened) / 6,
        covered == opened,
        opened == other,
        kept & bit(opened, other) != 0,  # the tile that joins the two ends
        unseen & bit(opened, other) != 0,
        kept & bit(covered, other) != 0,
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
def shape(table: Table, hand: int, others: int, fits: int, out: np.ndarray, at: int) -> int:
    """How well a hand hangs together, and how much of it can follow on from the ends."""
    numbers = longest = sole = linked = dead = 0
    for number in range(table.numbers):
        suit = hand & SUIT[number]
        numbers += suit != 0
        longest = max(longest, count(suit))
        sole += (suit != 0) & (others & SUIT[number] == 0)
        linked |= suit if count(suit) > 1 else 0
        dead += (hand | others) & SUIT[number] == hand & bit(number, number) & ~fits != 0
    second = _touching(table, hand & fits) & hand
    third = _touching(table, second) & hand
    return write_floats(out, at, (
        count(hand & fits) / 3,
        hand & fits == 0,
        count(second) / 5,  # tiles that fit, or share a number with one that does
        count(hand & ~third) / 3,  # tiles that are more than two such steps away
        count(hand & ~linked) / 2,  # tiles that share no number with another
        count(hand & DOUBLES) / 2,
        dead,  # doubles that can never be played
        numbers / 5,
        longest / 3,
        sole,  # numbers that nobody else can have
        dots(hand) / 25,
    ))  # fmt: skip


@inline
def _touching(table: Table, tiles: int) -> int:
    reach = 0
    for number in range(table.numbers):
        reach |= SUIT[number] if tiles & SUIT[number] else 0
    return reach


@inline
def _number(table: Table, kept: int, unseen: int, number: int, out: np.ndarray, at: int) -> int:
    mine, theirs = count(kept & SUIT[number]), count(unseen & SUIT[number])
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
def _choices(
    table: Table, seat: int, kept: int, roles: tuple[int, int, int], out: np.ndarray, at: int
) -> int:
    """What another seat has done, and where it stands."""
    for number in roles:
        at = write_floats(out, at, (
            table.opened[seat, number] / 2,
            table.covered[seat, number] / 2,
            min(table.left_open[seat, number], 4) / 2,
            table.last_opened[seat] == number,
            table.last_covered[seat] == number,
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
