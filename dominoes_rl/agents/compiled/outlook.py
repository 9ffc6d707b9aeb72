"""The features that rest on a reading of the other hands: who is likely stuck, and what may follow.

Big scores come from leaving a rival stuck when few unseen tiles fit, so that it draws many. A "haul" is the
rough number of tiles that it then draws.
"""

import numpy as np

from dominoes_rl._support.compiler.bits import count, lowest, write_floats
from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl.agents.compiled.hand_estimates import chance_of_none
from dominoes_rl.agents.compiled.state import Mind
from dominoes_rl.engine.table import Table, drawable, unseen_by
from dominoes_rl.engine.tiles import DOTS, DOUBLES, INDEX, SUIT, dots

NEXT = 1  # the seat one step on
SCARCE = 3
RIVAL, NEXT_SEAT, REPLIES = 19, 4 * SCARCE + 3, 12  # how many features each part writes
MOST_DRAWN = 14.0


def num_outlook_features(players: int) -> int:
    return (players - 1) * RIVAL + NEXT_SEAT + REPLIES


@kernel
def outlook(
    table: Table, mind: Mind, kept: int, roles: tuple[int, int, int], out: np.ndarray, at: int
) -> int:
    covered, opened, other = roles
    unseen = unseen_by(table, table.seat)
    for step in range(1, table.players):
        at = _rival(table, mind, step, kept, roles, out, at)
    for number in scarcest(table, kept | unseen, opened, other):
        at = write_floats(out, at, (
            mind.lacks[NEXT, number],
            mind.expected[NEXT, number] / 2,
            mind.holds[NEXT, INDEX[number, opened]],
            mind.holds[NEXT, INDEX[number, other]],
        ))  # fmt: skip
    stuck = chance_of_none(mind, NEXT, SUIT[opened] | SUIT[other])
    _, haul = _follow_up(table, mind, NEXT, kept, unseen, opened, other)
    at = write_floats(out, at, (
        mind.holds[NEXT, INDEX[opened, other]],
        mind.holds[NEXT, INDEX[covered, other]],
        stuck * haul / 4,
    ))  # fmt: skip
    return _replies(table, mind, kept, opened, other, stuck, out, at)


@inline
def scarcest(table: Table, tiles: int, a: int, b: int) -> tuple[int, int, int]:
    """The three numbers with the fewest non-doubles left to play. Used-up numbers, a and b come last."""
    first = second = third = 15 << 4
    for number in range(table.numbers):
        left = count(tiles & SUIT[number] & ~DOUBLES)
        rank = (left if left and number != a and number != b else 14) << 4 | number
        first, rank = min(first, rank), max(first, rank)
        second, rank = min(second, rank), max(second, rank)
        third = min(third, rank)
    return first & 15, second & 15, third & 15


@inline
def _rival(
    table: Table, mind: Mind, step: int, kept: int, roles: tuple[int, int, int], out: np.ndarray, at: int
) -> int:
    _, opened, other = roles
    fits, unseen = SUIT[opened] | SUIT[other], unseen_by(table, table.seat)
    for number in roles:
        double = mind.holds[step, INDEX[number, number]]
        at = write_floats(out, at, (mind.expected[step, number] / 2, mind.lacks[step, number], double))
    pressure = best_pressure = danger = 0.0
    for number in range(table.numbers):
        mine = count(kept & SUIT[number])
        pressure += mine * mind.lacks[step, number]
        best_pressure = max(best_pressure, min(mine, 2) * mind.lacks[step, number])
        danger += (mine == 0) * mind.expected[step, number]
    stuck = chance_of_none(mind, step, fits)
    squeeze, _ = _follow_up(table, mind, step, kept, unseen, opened, other)
    return write_floats(out, at, (
        stuck,
        stuck * drawable(table) / (1 + count(unseen & fits)) / 3,
        pressure / 4,  # the mover's tiles in numbers that this seat lacks
        best_pressure / 2,
        danger / 3,  # this seat's tiles in numbers that the mover lacks
        mind.dots[step] / 25,
        soft_step(mind.dots[step] - dots(kept)),  # a block now would favour the mover
        soft_step(mind.dots[step] - (table.target - table.scores[table.seat])),
        stuck * squeeze,
        stuck * (kept & fits != 0),
    ))  # fmt: skip


@inline
def _replies(
    table: Table, mind: Mind, kept: int, a: int, b: int, stuck: float, out: np.ndarray, at: int
) -> int:
    """Each tile the next seat might lay on ends a and b, weighted by the chance that it has or draws it."""
    unseen = unseen_by(table, table.seat)
    drawing = stuck * (drawable(table) > 0) / max(count(unseen & (SUIT[a] | SUIT[b])), 1)
    total = stopped = drawn = closed = tight = answers = squeezes = hauls = threats = worst_threat = 0.0
    least_haul = MOST_DRAWN
    for side in range(1 + (a != b)):
        end, stays = (b, a) if side else (a, b)
        tiles = unseen & SUIT[end]
        while tiles:
            tile = lowest(tiles)
            tiles &= tiles - 1
            chance, shown, rest = mind.holds[NEXT, tile] + drawing, DOTS[tile] - end, unseen ^ 1 << tile
            if chance == 0:
                continue
            mine, theirs = (
                count(kept & (SUIT[shown] | SUIT[stays])),
                count(rest & (SUIT[shown] | SUIT[stays])),
            )
            squeeze, haul = _follow_up(table, mind, NEXT, kept, rest, shown, stays)
            threat = _least_threat(table, mind, kept, rest, shown, stays)
            total += chance
            stopped += chance * (mine == 0)
            drawn += chance * (mine == 0) * drawable(table) / (1 + theirs)
            closed += chance * (mine + theirs == 0)
            tight += chance * (mine > 0) / (1 + theirs)
            answers += chance * min(mine, 3)
            squeezes += chance * squeeze
            hauls += chance * haul
            least_haul = min(
                least_haul, haul + MOST_DRAWN * max(1 - 2 * chance, 0.0) ** 2
            )  # of likely replies
            threats += chance * threat
            worst_threat = max(worst_threat, chance * threat)
    mean = 1 / max(total, 0.01)
    return write_floats(out, at, (
        total / 3,
        stopped,
        stopped * mean,
        drawn / 4,
        closed,
        tight * mean,
        answers * mean / 2,
        squeezes * mean,
        hauls * mean / 3,
        least_haul / 4 * (total > 0),
        threats * mean / 2,
        worst_threat / 2,
    ))  # fmt: skip


@inline
def _follow_up(
    table: Table, mind: Mind, step: int, kept: int, unseen: int, a: int, b: int
) -> tuple[float, float]:
    """With one more of the mover's tiles on ends a and b: the best chance to stop a seat, and best haul."""
    squeeze = haul = 0.0
    for end, stays in ((a, b), (b, a)):
        tiles = kept & SUIT[end]
        while tiles:
            shown = DOTS[lowest(tiles)] - end
            tiles &= tiles - 1
            fit = count(unseen & (SUIT[shown] | SUIT[stays]))
            stuck = mind.lacks[step, stays] * (1.0 if shown == stays else mind.lacks[step, shown])
            squeeze = max(squeeze, stuck)
            haul = max(haul, (stuck if fit else 1.0) * (1 + drawable(table)) / (1 + fit))
    return squeeze, haul


@inline
def _least_threat(table: Table, mind: Mind, kept: int, unseen: int, a: int, b: int) -> float:
    """After the mover's safest tile on ends a and b, the haul that the next seat can inflict in return."""
    least, found = 0.0, False
    for end, stays in ((a, b), (b, a)):
        tiles = kept & SUIT[end]
        while tiles:
            shown, rest = DOTS[lowest(tiles)] - end, kept ^ (tiles & -tiles)
            tiles &= tiles - 1
            threat = _threat(table, mind, rest, unseen, shown, stays) + _threat(
                table, mind, rest, unseen, stays, shown
            )
            least, found = min(least, threat) if found else threat, True
    return least


@inline
def _threat(table: Table, mind: Mind, hand: int, unseen: int, end: int, stays: int) -> float:
    """The expected haul from the next seat's tiles on `end` that would leave this hand stuck."""
    threat, tiles = 0.0, unseen & SUIT[end] if hand and hand & SUIT[stays] == 0 else 0
    while tiles:
        tile = lowest(tiles)
        tiles &= tiles - 1
        fits = SUIT[DOTS[tile] - end] | SUIT[stays]
        threat += (hand & fits == 0) * mind.holds[NEXT, tile] * (1 + drawable(table)) / count(unseen & fits)
    return threat


@inline
def soft_step(points: float) -> float:
    return points / (6 + abs(points))
