"""The features that rest on estimates of the other hands: who is likely stuck, and what may follow.

Big scores come from leaving a rival stuck when few unseen tiles fit, so that it draws many. Several features
estimate how many. feature_names.py names and explains them all.
"""

import numpy as np

from dominoes_rl._support.compiler.bits import count, lowest, write_floats
from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl.agents.compiled.hand_estimates import chance_of_none
from dominoes_rl.agents.compiled.state import AgentState
from dominoes_rl.engine.table import Table, drawable, unseen_by
from dominoes_rl.engine.tiles import DOUBLES, INDEX, SUIT, dots, other_number, without_lowest

NEXT = 1  # the seat one step on
MOST_DRAWN = 14.0


@kernel
def outlook(
    table: Table, state: AgentState, kept: int, roles: tuple[int, int, int], out: np.ndarray, at: int
) -> int:
    """Write the outlook of a move from place `at` on, and return the place after it."""
    matched, opened, other = roles
    unseen = unseen_by(table, table.seat)
    for step in range(1, table.players):
        at = _rival(table, state, step, kept, roles, out, at)
    for number in scarcest(table, kept | unseen, opened, other):
        at = write_floats(out, at, (
            state.lacks[NEXT, number],
            state.expected[NEXT, number] / 2,
            state.holds[NEXT, INDEX[number, opened]],
            state.holds[NEXT, INDEX[number, other]],
        ))  # fmt: skip
    stuck = chance_of_none(state, NEXT, SUIT[opened] | SUIT[other])
    _, tiles_drawn = _follow_up(table, state, NEXT, kept, unseen, opened, other)
    at = write_floats(out, at, (
        state.holds[NEXT, INDEX[opened, other]],
        state.holds[NEXT, INDEX[matched, other]],
        stuck * tiles_drawn / 4,
    ))  # fmt: skip
    return _replies(table, state, kept, (opened, other), stuck, out, at)


@inline
def scarcest(table: Table, tiles: int, a: int, b: int) -> tuple[int, int, int]:
    """The three numbers with the fewest non-doubles left to play. Used-up numbers, a and b come last."""
    # A rank has the tiles left in its high bits and the number in its low four, so ranks sort by scarcity.
    first = second = third = 15 << 4
    for number in range(table.numbers):
        left = count(tiles & SUIT[number] & ~DOUBLES)
        comes_last = left == 0 or number in (a, b)
        rank = (14 if comes_last else left) << 4 | number
        first, rank = min(first, rank), max(first, rank)
        second, rank = min(second, rank), max(second, rank)
        third = min(third, rank)
    return first & 15, second & 15, third & 15


@inline
def _rival(
    table: Table,
    state: AgentState,
    step: int,
    kept: int,
    roles: tuple[int, int, int],
    out: np.ndarray,
    at: int,
) -> int:
    _, opened, other = roles
    fits = SUIT[opened] | SUIT[other]
    unseen = unseen_by(table, table.seat)
    for number in roles:
        double = state.holds[step, INDEX[number, number]]
        at = write_floats(out, at, (state.expected[step, number] / 2, state.lacks[step, number], double))
    pressure = 0.0
    best_pressure = 0.0
    danger = 0.0
    for number in range(table.numbers):
        mine = count(kept & SUIT[number])
        pressure += mine * state.lacks[step, number]
        best_pressure = max(best_pressure, min(mine, 2) * state.lacks[step, number])
        danger += (mine == 0) * state.expected[step, number]
    stuck = chance_of_none(state, step, fits)
    stuck_next, _ = _follow_up(table, state, step, kept, unseen, opened, other)
    return write_floats(out, at, (
        stuck,
        stuck * drawable(table) / (1 + count(unseen & fits)) / 3,
        pressure / 4,  # the mover's tiles in numbers that this seat lacks
        best_pressure / 2,
        danger / 3,  # this seat's tiles in numbers that the mover lacks
        state.dots[step] / 25,
        soft_step(state.dots[step] - dots(kept)),  # a block now would favour the mover
        soft_step(state.dots[step] - (table.target - table.scores[table.seat])),
        stuck * stuck_next,
        stuck * (kept & fits != 0),
    ))  # fmt: skip


@inline
def _replies(
    table: Table, state: AgentState, kept: int, ends: tuple[int, int], stuck: float, out: np.ndarray, at: int
) -> int:
    """Each tile the next seat might lay on these ends, weighted by the chance that it has or draws it."""
    a, b = ends
    unseen = unseen_by(table, table.seat)
    drawing = stuck * (drawable(table) > 0) / max(count(unseen & (SUIT[a] | SUIT[b])), 1)
    total = 0.0
    stopped = 0.0
    drawn = 0.0
    closed = 0.0
    tight = 0.0
    answers = 0.0
    all_stuck_next = 0.0
    all_drawn = 0.0
    threats = 0.0
    worst_threat = 0.0
    least_drawn = MOST_DRAWN
    for side in range(1 + (a != b)):
        end, stays = (b, a) if side else (a, b)
        tiles = unseen & SUIT[end]
        while tiles:
            tile = lowest(tiles)
            tiles = without_lowest(tiles)
            chance = state.holds[NEXT, tile] + drawing
            if chance == 0:
                continue
            shown = other_number(tile, end)
            rest = unseen & ~(1 << tile)
            fits = SUIT[shown] | SUIT[stays]
            mine = count(kept & fits)
            theirs = count(rest & fits)
            stuck_next, tiles_drawn = _follow_up(table, state, NEXT, kept, rest, shown, stays)
            threat = _least_threat(table, state, kept, rest, shown, stays)
            total += chance
            stopped += chance * (mine == 0)
            drawn += chance * (mine == 0) * drawable(table) / (1 + theirs)
            closed += chance * (mine + theirs == 0)
            tight += chance * (mine > 0) / (1 + theirs)
            answers += chance * min(mine, 3)
            all_stuck_next += chance * stuck_next
            all_drawn += chance * tiles_drawn
            unlikely = max(1 - 2 * chance, 0.0) ** 2
            least_drawn = min(least_drawn, tiles_drawn + MOST_DRAWN * unlikely)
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
        all_stuck_next * mean,
        all_drawn * mean / 3,
        least_drawn / 4 * (total > 0),
        threats * mean / 2,
        worst_threat / 2,
    ))  # fmt: skip


@inline
def _follow_up(
    table: Table, state: AgentState, step: int, kept: int, unseen: int, a: int, b: int
) -> tuple[float, float]:
    """What one more of the mover's tiles can do at best, on ends a and b.

    Returns the chance that it leaves a seat stuck, and about how many tiles that seat then draws.
    """
    stuck_next = 0.0
    tiles_drawn = 0.0
    for end, stays in ((a, b), (b, a)):
        tiles = kept & SUIT[end]
        while tiles:
            shown = other_number(lowest(tiles), end)
            tiles = without_lowest(tiles)
            fit = count(unseen & (SUIT[shown] | SUIT[stays]))
            stuck = state.lacks[step, stays] * (1.0 if shown == stays else state.lacks[step, shown])
            stuck_next = max(stuck_next, stuck)
            tiles_drawn = max(tiles_drawn, (stuck if fit else 1.0) * (1 + drawable(table)) / (1 + fit))
    return stuck_next, tiles_drawn


@inline
def _least_threat(table: Table, state: AgentState, kept: int, unseen: int, a: int, b: int) -> float:
    """After the mover's safest tile on ends a and b, the draws that the next seat can cause in return."""
    least = 0.0
    found = False
    for end, stays in ((a, b), (b, a)):
        tiles = kept & SUIT[end]
        while tiles:
            shown = other_number(lowest(tiles), end)
            rest = kept & ~(1 << lowest(tiles))
            tiles = without_lowest(tiles)
            threat = _threat(table, state, rest, unseen, shown, stays)
            threat += _threat(table, state, rest, unseen, stays, shown)
            least = min(least, threat) if found else threat
            found = True
    return least


@inline
def _threat(table: Table, state: AgentState, hand: int, unseen: int, end: int, stays: int) -> float:
    """The draws expected of this hand, from the next seat's tiles on `end` that would leave it stuck."""
    depends_on_end = hand != 0 and hand & SUIT[stays] == 0
    threat = 0.0
    tiles = unseen & SUIT[end] if depends_on_end else 0
    while tiles:
        tile = lowest(tiles)
        tiles = without_lowest(tiles)
        fits = SUIT[other_number(tile, end)] | SUIT[stays]
        threat += (hand & fits == 0) * state.holds[NEXT, tile] * (1 + drawable(table)) / count(unseen & fits)
    return threat


@inline
def soft_step(points: float) -> float:
    """A difference in points, squashed to between -1 and 1."""
    return points / (6 + abs(points))
