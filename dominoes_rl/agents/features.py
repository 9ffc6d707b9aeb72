"""What the per-move network is told about one move: the position after it, as the mover can know it.

The features speak of three numbers by their roles (covered, opened, and the other end), so what the network
learns about fives it also knows about twos. Each is scaled to about 0 to 1. Stored policies depend on them.
"""

import numpy as np

from dominoes_rl.agents.heuristic import other_end
from dominoes_rl.agents.mind import Mind
from dominoes_rl.agents.reading import chance_of_none
from dominoes_rl.engine.bits import count, lowest, write_floats
from dominoes_rl.engine.jit import inline, kernel
from dominoes_rl.engine.table import NOTHING, Table, drawable, seat_after, unseen_by
from dominoes_rl.engine.tiles import DOTS, DOUBLES, INDEX, SUIT, bit, dots

FAR = 250  # points from the target beyond which the distance stops mattering
OWN, SHAPE, NUMBER, REPLIES, RIVAL, RIVAL_NUMBER, CHOICES = 21, 11, 10, 8, 10, 3, 22


def num_features(players: int) -> int:
    return OWN + SHAPE + 3 * NUMBER + (players - 1) * CHOICES + _num_guesses(players)


def num_hidden_features(players: int) -> int:
    return _num_guesses(players) + (players - 1) * SHAPE + 3


def _num_guesses(players: int) -> int:
    return REPLIES + (players - 1) * (RIVAL + 3 * RIVAL_NUMBER)


@kernel
def describe_move(table: Table, mind: Mind, action: int, out: np.ndarray) -> None:
    """Write `num_features` numbers. `read_hands` has been called for this position."""
    covered, opened = action // table.numbers, action % table.numbers
    other = other_end(table, covered)
    kept, unseen = table.hands[table.seat] ^ bit(covered, opened), unseen_by(table, table.seat)
    at = _own(table, kept, unseen, covered, opened, other, out)
    at = _shape(table, kept, unseen, SUIT[opened] | SUIT[other], out, at)
    for number in (covered, opened, other):
        at = _number(table, kept, unseen, number, out, at)
    for step in range(1, table.players):
        at = _choices(table, seat_after(table, table.seat, step), kept, (covered, opened, other), out, at)
    _guesses(table, mind, kept, (covered, opened, other), out, at)


@kernel
def describe_hidden(table: Table, mind: Mind, action: int, out: np.ndarray) -> None:
    """Write `num_hidden_features` numbers for the critic. `peek_at_hands` has been called."""
    covered, opened = action // table.numbers, action % table.numbers
    other = other_end(table, covered)
    kept, fits = table.hands[table.seat] ^ bit(covered, opened), SUIT[opened] | SUIT[other]
    at = _guesses(table, mind, kept, (covered, opened, other), out, 0)
    boneyard = unseen_by(table, table.seat)
    for step in range(1, table.players):
        seat = seat_after(table, table.seat, step)
        boneyard &= ~table.hands[seat]
        at = _shape(table, table.hands[seat], unseen_by(table, seat) & ~bit(covered, opened), fits, out, at)
    write_floats(out, at, (count(boneyard & fits) / 4, boneyard & fits == 0, dots(boneyard) / 50))


@inline
def _own(table: Table, kept: int, unseen: int, covered: int, opened: int, other: int, out: np.ndarray) -> int:
    fits, to_go = SUIT[opened] | SUIT[other], min(table.target - table.scores[table.seat], FAR)
    return write_floats(out, 0, (
        (covered + opened) / 6,
        covered == opened,
        opened == other,
        kept & bit(opened, other) != 0,  # the tile that joins the two ends
        unseen & bit(opened, other) != 0,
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
def _shape(table: Table, hand: int, others: int, fits: int, out: np.ndarray, at: int) -> int:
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
        _soft_step(dots(kept) - to_go),  # the mover's dots would give it the match
    ))  # fmt: skip


@kernel
def _guesses(
    table: Table, mind: Mind, kept: int, roles: tuple[int, int, int], out: np.ndarray, at: int
) -> int:
    """All that rests on the reading of the other hands."""
    _, opened, other = roles
    fits = SUIT[opened] | SUIT[other]
    drawn = drawable(table) / (1 + count(unseen_by(table, table.seat) & fits))
    for step in range(1, table.players):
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
        at = write_floats(out, at, (
            stuck,
            stuck * drawn / 3,
            pressure / 4,  # the mover's tiles in numbers that this seat lacks
            best_pressure / 2,
            danger / 3,  # this seat's tiles in numbers that the mover lacks
            mind.dots[step] / 25,
            _soft_step(mind.dots[step] - dots(kept)),  # a block now would favour the mover
            _soft_step(mind.dots[step] - (table.target - table.scores[table.seat])),
            stuck * _best_squeeze(table, mind, step, kept, opened, other),
            stuck * (kept & fits != 0),
        ))  # fmt: skip
    return _replies(table, mind, kept, opened, other, out, at)


@inline
def _replies(table: Table, mind: Mind, kept: int, opened: int, other: int, out: np.ndarray, at: int) -> int:
    """Each tile the next seat might answer with, weighted by the chance that it has or draws it."""
    unseen, fits = unseen_by(table, table.seat), SUIT[opened] | SUIT[other]
    drawing = chance_of_none(mind, 1, fits) * (drawable(table) > 0) / max(count(unseen & fits), 1)
    total = stuck = stuck_draws = answers = squeeze = closed = tight = 0.0
    for side in range(1 + (opened != other)):
        end, stays = (other, opened) if side else (opened, other)
        tiles = unseen & SUIT[end]
        while tiles:
            tile = lowest(tiles)
            tiles &= tiles - 1
            chance, shown = mind.holds[1, tile] + drawing, DOTS[tile] - end
            then_fits = SUIT[shown] | SUIT[stays]
            mine, theirs = count(kept & then_fits), count(unseen & then_fits) - 1
            total += chance
            stuck += chance * (mine == 0)
            stuck_draws += chance * (mine == 0) * drawable(table) / (1 + theirs)
            closed += chance * (mine + theirs == 0)
            tight += chance * (mine > 0) / (1 + theirs)
            answers += chance * min(mine, 3)
            squeeze += chance * _best_squeeze(table, mind, 1, kept, shown, stays)
    mean = 1 / max(total, 0.01)
    return write_floats(out, at, (
        total / 3, stuck, stuck * mean, stuck_draws / 4, closed, tight * mean, answers * mean / 2, squeeze *
        mean, ))  # fmt: skip


@inline
def _best_squeeze(table: Table, mind: Mind, step: int, kept: int, a: int, b: int) -> float:
    """The best chance of leaving a seat stuck with one more of the mover's tiles, from the ends a and b."""
    best = 0.0
    for end, stays in ((a, b), (b, a)):
        tiles = kept & SUIT[end]
        while tiles:
            shown = DOTS[lowest(tiles)] - end
            tiles &= tiles - 1
            best = max(best, mind.lacks[step, stays] * (1.0 if shown == stays else mind.lacks[step, shown]))
    return best


@inline
def _soft_step(points: float) -> float:
    return points / (6 + abs(points))
