"""The per-move features of agents/compiled/features.py and outlook.py as tensors, in the same order.

Each method writes the group of that name in agents/compiled/feature_names.py, which says what the features
mean. tests/export/test_onnx.py holds the two versions equal.
"""

from typing import NamedTuple

import numpy as np

from dominoes_rl.agents.compiled.feature_names import SCARCE
from dominoes_rl.agents.compiled.features import FAR
from dominoes_rl.agents.compiled.outlook import MOST_DRAWN, NEXT
from dominoes_rl.engine import Rules
from dominoes_rl.engine.observation import PLACES, observation_slices, parts
from dominoes_rl.engine.tiles import HIGH, INDEX, LOW, OUTRANKING
from dominoes_rl.export.tensor import Loop, Tensor, interleave, join, look_up, where

# A set of tiles as look-up tables, and the parts of an observation as tensors.


class TileSet:
    """The tiles in play. Tables about two numbers are in the order of the actions: see `pair`."""

    def __init__(self, rules: Rules) -> None:
        self.numbers = rules.max_pip + 1
        self.size = rules.num_tiles
        self.high = HIGH[: self.size]
        self.low = LOW[: self.size]
        numbers = np.arange(self.numbers)
        tiles = np.arange(self.size)
        self.each_number = numbers.astype(np.float32)
        self.matched, self.opened = np.divmod(np.arange(self.numbers**2), self.numbers)
        self.tile = INDEX[self.matched, self.opened]
        self.doubles = INDEX[numbers, numbers]
        self.suits = (self.high == numbers[:, None]) | (self.low == numbers[:, None])
        self.fits = self.suits[self.matched] | self.suits[self.opened]
        self.outranking = OUTRANKING[: self.size, None] >> tiles & 1 == 1

    def pair(self, a: Tensor, b: Tensor | np.ndarray) -> Tensor:
        return a * self.numbers + b

    def entry(self, tiles: Tensor, a: Tensor, b: Tensor | np.ndarray) -> Tensor:
        """The entry for the tile a-b: whether a set has it, or its chance."""
        return tiles.at(look_up(self.tile, self.pair(a, b)))

    def without(self, tiles: Tensor, action: Tensor) -> Tensor:
        return tiles * look_up(self.tile[:, None] != np.arange(self.size), action)

    def suit_sizes(self, tiles: Tensor) -> Tensor:
        return tiles @ self.suits.T

    def fitting(self, tiles: Tensor, a: Tensor, b: Tensor | np.ndarray) -> Tensor:
        """How many of these tiles show a or b."""
        return (tiles @ self.fits.T).at(self.pair(a, b))

    def dots(self, tiles: Tensor) -> Tensor:
        return tiles @ (self.high + self.low)[:, None].astype(np.float32)


class ObservationParts:
    """The parts of an observation. `observed["opened", 1]` is that row for the seat one step on."""

    def __init__(self, observation: Tensor, rules: Rules) -> None:
        self.observation = observation
        self.rules = rules
        self.tiles = TileSet(rules)
        self._slices = observation_slices(rules)
        self._shapes = {p.name: p.shape for p in parts(rules)}

    def __getitem__(self, key: str | tuple[str, int]) -> Tensor:
        if isinstance(key, str):
            return self.observation[self._slices[key]]
        name, row = key
        width = int(np.prod(self._shapes[name][1:]))
        start = self._slices[name].start + row * width
        return self.observation[start : start + width]

    def anyone(self, name: str) -> Tensor:
        """The tiles that any seat has laid, or exposed."""
        return self[name] @ np.tile(np.eye(self.tiles.size), (self.rules.players, 1))

    def unseen(self) -> Tensor:
        return ~(self["hand"] + self.anyone("laid"))

    def to_go(self, step: int) -> Tensor:
        return self["to_go", step] @ PLACES[:, None].astype(np.float32)


# The estimates of agents/compiled/hand_estimates.py, as tensors.


class HandEstimate(NamedTuple):
    """What another seat probably holds."""

    holds: Tensor  # the chance of each tile
    stuck: Tensor  # the chance of no tile for each pair of ends
    lacks: Tensor  # the chance of no tile with each number


def estimate_hand(observed: ObservationParts, step: int) -> HandEstimate:
    tiles = observed.tiles
    known = observed["exposed", step]
    could_hold = observed["could_hold", step]
    hidden = observed.unseen() * ~observed.anyone("exposed")
    could_be = could_hold.columns(tiles.high).at_most(could_hold.columns(tiles.low))
    outranking = observed["opening"] @ tiles.outranking
    could_be = hidden * where(outranking, could_be.at_most(observed["could_outrank", step]), could_be)

    # From here, a case is a table with a row for each slot that a hand can have, newest first.
    age = np.arange(1.0, tiles.size)[:, None]
    older = (observed["hand_sizes", step] - known.sum()).with_axis(1) - age
    allowed = could_be.with_axis(1) > age - 1
    per_tile = (older > -1) / (allowed @ np.ones((tiles.size, 1)) - older).at_least(1)
    missed = (1 - allowed * per_tile).prod(keep=False)
    no_slot_fits = (1 - allowed @ tiles.fits.T * per_tile).at_least(0).prod(keep=False)
    stuck = no_slot_fits * (known @ tiles.fits.T == 0)
    equal_ends = np.flatnonzero(tiles.matched == tiles.opened)
    return HandEstimate(holds=known + 1 - missed, stuck=stuck, lacks=stuck.columns(equal_ends))


# The part of agents/compiled/outlook.py that tries further tiles on the line, as tensors.


class ImaginedLine(NamedTuple):
    """A line with ends a and b, as the mover imagines it, and one other seat."""

    tiles: TileSet
    a: Tensor
    b: Tensor
    kept: Tensor
    unseen: Tensor
    drawable: Tensor
    rival: HandEstimate

    def fitting(self, tiles: Tensor) -> Tensor:
        return self.tiles.fitting(tiles, self.a, self.b)

    def stuck(self) -> Tensor:
        return self.rival.stuck.at(self.tiles.pair(self.a, self.b))

    def each_move(self, *, mine: bool) -> tuple[Loop, "ImaginedLine"]:
        """A loop over the ways to lay a kept tile, or an unseen one, and the line after each."""
        tiles = self.tiles
        matched = self.tiles.matched.astype(np.float32)
        on_an_end = (self.a == matched).at_least(self.b == matched)
        loop = Loop((self.kept if mine else self.unseen).columns(tiles.tile) * on_an_end, len(matched))
        a, b, kept, unseen = map(loop.bring, (self.a, self.b, self.kept, self.unseen))
        return loop, ImaginedLine(
            tiles,
            a=look_up(tiles.opened, loop.column),
            b=where(a == look_up(tiles.matched, loop.column), b, a),
            kept=tiles.without(kept, loop.column) if mine else kept,
            unseen=unseen if mine else tiles.without(unseen, loop.column),
            drawable=loop.bring(self.drawable),
            rival=HandEstimate(*map(loop.bring, self.rival)),
        )


def replies(line: ImaginedLine) -> list[Tensor]:
    drawing = line.stuck() * (line.drawable > 0) / line.fitting(line.unseen).at_least(1)
    loop, after = line.each_move(mine=False)
    chance = after.rival.holds.at(look_up(line.tiles.tile, loop.column)) + loop.bring(drawing)
    mine = after.fitting(after.kept)
    theirs = after.fitting(after.unseen)
    stuck_next, tiles_drawn = follow_up(after)
    threat = _least_threat(after)

    def weighted(value: Tensor | float) -> Tensor:
        return loop.results(chance * value).sum()

    total = weighted(1)
    stopped = weighted(mine == 0)
    doubt = (1 - 2 * chance).at_least(0)
    least_drawn = loop.results(tiles_drawn + MOST_DRAWN * doubt * doubt, MOST_DRAWN).min().at_most(MOST_DRAWN)
    mean = 1 / total.at_least(0.01)
    return [
        total / 3,
        stopped,
        stopped * mean,
        weighted((mine == 0) * after.drawable / (1 + theirs)) / 4,
        weighted(mine + theirs == 0),
        weighted((mine > 0) / (1 + theirs)) * mean,
        weighted(mine.at_most(3)) * mean / 2,
        weighted(stuck_next) * mean,
        weighted(tiles_drawn) * mean / 3,
        least_drawn / 4 * (total > 0),
        weighted(threat) * mean / 2,
        loop.results(chance * threat).max() / 2,
    ]


def follow_up(line: ImaginedLine) -> tuple[Tensor, Tensor]:
    loop, after = line.each_move(mine=True)
    fit = after.fitting(after.unseen)
    lacks = after.rival.lacks
    stuck = lacks.at(after.b) * where(after.a == after.b, 1, lacks.at(after.a))
    tiles_drawn = where(fit, stuck, 1) * (1 + after.drawable) / (1 + fit)
    return loop.results(stuck).max(), loop.results(tiles_drawn).max()


def _least_threat(line: ImaginedLine) -> Tensor:
    loop, after = line.each_move(mine=True)
    threat = _threat(after, after.a, after.b) + _threat(after, after.b, after.a)
    return where(loop.mask.max(), loop.results(threat, np.inf).min(), 0)


def _threat(line: ImaginedLine, end: Tensor, stays: Tensor) -> Tensor:
    tiles = line.tiles
    shown = line.tiles.each_number
    chance = tiles.entry(line.unseen * line.rival.holds, end, shown)
    stopped = tiles.fitting(line.kept, stays, shown) == 0
    all_drawn = chance * stopped / tiles.fitting(line.unseen, stays, shown).at_least(1)
    return all_drawn.sum() * (1 + line.drawable) * line.kept.max()


def describe_moves(observation: Tensor, moves: Loop, rules: Rules) -> Tensor:
    """A row of features for each pass of a loop over the action mask."""
    features = _Features(observation, moves, rules)
    others = range(1, rules.players)
    return join([
        *features.move(),
        *features.hand(),
        features.numbers(),
        features.scarce_numbers(),
        *(feature for step in others for feature in features.seat(step)),
        *(feature for step in others for feature in features.estimated_seat(step)),
        *features.next_seat(),
        *replies(features.line(NEXT)),
    ])  # fmt: skip


def ends_the_hand(observation: Tensor, moves: Loop, rules: Rules) -> Tensor:
    """For each pass of that loop, whether the move goes out or closes the line."""
    after = _Features(observation, moves, rules)
    return after.kept.sum() * (after.my_fits + after.their_fits) == 0


class _Features:
    """The position after each move, and the groups of features that describe it."""

    def __init__(self, observation: Tensor, moves: Loop, rules: Rules) -> None:
        before = ObservationParts(observation, rules)
        self.estimates = {
            step: HandEstimate(*map(moves.bring, estimate_hand(before, step)))
            for step in range(1, rules.players)
        }
        observed = ObservationParts(moves.bring(observation), rules)
        self.observed = observed
        self.tiles = tiles = observed.tiles
        self.matched = look_up(tiles.matched, moves.column)
        self.opened = look_up(tiles.opened, moves.column)
        self.leading = ~observed["ends"].max()
        left, right = (observed["ends", side] @ tiles.each_number[:, None] for side in (0, 1))
        self.other = where(self.leading, self.matched, where(left == self.matched, right, left))
        self.roles = join([self.matched, self.opened, self.other])
        self.fits = look_up(tiles.fits, tiles.pair(self.opened, self.other))
        self.kept = tiles.without(observed["hand"], moves.column)
        self.unseen = moves.bring(before.unseen())
        self.mine = tiles.suit_sizes(self.kept)
        self.theirs = observed["unseen"]
        self.my_fits = (self.kept * self.fits).sum()
        self.their_fits = (self.unseen * self.fits).sum()
        self.scarcest = self._scarcest()

    def line(self, step: int) -> ImaginedLine:
        drawable = self.observed["drawable"]
        rival = self.estimates[step]
        return ImaginedLine(self.tiles, self.opened, self.other, self.kept, self.unseen, drawable, rival)

    def move(self) -> list[Tensor]:
        tiles = self.tiles
        rules = self.observed.rules
        drawable = self.observed["drawable"]
        size = self.kept.sum()
        to_go = self.observed.to_go(0).at_most(FAR)
        return [
            (self.matched + self.opened) / 6,
            self.matched == self.opened,
            self.opened == self.other,
            tiles.entry(self.kept, self.opened, self.other),
            tiles.entry(self.unseen, self.opened, self.other),
            tiles.entry(self.kept, self.matched, self.other),
            self.their_fits / 6,
            self.my_fits + self.their_fits == 0,
            size / 5,
            size == [0, 1, 2],
            tiles.dots(self.unseen) / self.unseen.sum() / 6,
            drawable / 10,
            drawable == 0,
            (self.observed["boneyard"] - drawable) / 10,
            self.leading,
            (size > -1) * [rules.lead == "winner", rules.blocked_scoring == "total"],  # the same in every row
            to_go / 100,
            10 / (10 + to_go),
            (1 - to_go / 40).at_least(0),
        ]

    def hand(self) -> list[Tensor]:
        tiles = self.tiles
        hand = self.kept
        mine = self.mine
        neighbours = tiles.suits.T @ tiles.suits
        within_two_moves = hand * (hand * self.fits @ neighbours > 0)
        beyond_three_moves = hand * (within_two_moves @ neighbours == 0)
        isolated = hand * ((mine > 1) @ tiles.suits == 0)
        last_of_its_suit = mine + self.theirs == 1
        dead_doubles = (hand * ~self.fits).columns(tiles.doubles) * last_of_its_suit
        sole_numbers = (mine > 0) * (self.theirs == 0)
        return [
            self.my_fits / 3,
            self.my_fits == 0,
            within_two_moves.sum() / 5,
            beyond_three_moves.sum() / 3,
            isolated.sum() / 2,
            hand.columns(tiles.doubles).sum() / 2,
            dead_doubles.sum(),
            (mine > 0).sum() / 5,
            mine.max() / 3,
            sole_numbers.sum(),
            tiles.dots(hand) / 25,
        ]

    def numbers(self) -> Tensor:
        observed = self.observed
        number = self.roles
        mine = self.mine.at(number)
        theirs = self.theirs.at(number)
        return interleave(3, [
            number / 6,
            mine / 2,
            mine == 0,
            theirs / 3,
            theirs == 0,
            theirs == 1,
            self.tiles.entry(self.kept, number, number),
            self.tiles.entry(self.unseen, number, number),
            observed["could_hold", 0].at(number) / observed["hand_sizes", 0],
            observed["opened", 0].at(number) / 2,
        ])  # fmt: skip

    def scarce_numbers(self) -> Tensor:
        return interleave(len(SCARCE), [
            self.mine.at(self.scarcest) / 2,
            self.theirs.at(self.scarcest) / 3,
            self.tiles.entry(self.kept, self.scarcest, self.opened),
            self.tiles.entry(self.kept, self.scarcest, self.other),
        ])  # fmt: skip

    def seat(self, step: int) -> list[Tensor]:
        observed = self.observed
        to_go = self.observed.to_go(step).at_most(FAR)
        return [
            interleave(3, [
                observed["opened", step].at(self.roles) / 2,
                observed["covered", step].at(self.roles) / 2,
                observed["left_open", step].at(self.roles).at_most(4) / 2,
                observed["last_opened", step].at(self.roles),
                observed["last_covered", step].at(self.roles),
            ]),
            observed["hand_sizes", step] / 5,
            observed["hand_sizes", step] == [1, 2],
            (observed["draws", step] + observed["passes", step]).at_most(6) / 3,
            to_go / 100,
            10 / (10 + to_go),
            _soft_step(self.tiles.dots(self.kept) - to_go),
        ]  # fmt: skip

    def estimated_seat(self, step: int) -> list[Tensor]:
        tiles = self.tiles
        line = self.line(step)
        roles = self.roles
        holds = line.rival.holds
        lacks = line.rival.lacks
        stuck = line.stuck()
        expected = tiles.suit_sizes(holds)
        dots = tiles.dots(holds)
        stuck_next, _ = follow_up(line)
        return [
            interleave(3, [expected.at(roles) / 2, lacks.at(roles), tiles.entry(holds, roles, roles)]),
            stuck,
            stuck * line.drawable / (1 + self.their_fits) / 3,
            (self.mine * lacks).sum() / 4,
            (self.mine.at_most(2) * lacks).max() / 2,
            ((self.mine == 0) * expected).sum() / 3,
            dots / 25,
            _soft_step(dots - tiles.dots(self.kept)),
            _soft_step(dots - self.observed.to_go(0)),
            stuck * stuck_next,
            stuck * (self.my_fits > 0),
        ]

    def next_seat(self) -> list[Tensor]:
        tiles = self.tiles
        line = self.line(NEXT)
        holds = self.estimates[NEXT].holds
        _, tiles_drawn = follow_up(line)
        return [
            interleave(len(SCARCE), [
                line.rival.lacks.at(self.scarcest),
                tiles.suit_sizes(holds).at(self.scarcest) / 2,
                tiles.entry(holds, self.scarcest, self.opened),
                tiles.entry(holds, self.scarcest, self.other),
            ]),
            tiles.entry(holds, self.opened, self.other),
            tiles.entry(holds, self.matched, self.other),
            line.stuck() * tiles_drawn / 4,
        ]  # fmt: skip

    def _scarcest(self) -> Tensor:
        number = self.tiles.each_number
        left = self.mine + self.theirs - (self.kept + self.unseen).columns(self.tiles.doubles)
        comes_last = (left == 0) + (self.opened == number) + (self.other == number)
        scarcity = where(comes_last, 14, left) * -16 - number
        _, numbers = scarcity.largest(len(SCARCE))
        return numbers


def _soft_step(points: Tensor) -> Tensor:
    return points / (6 + Tensor("Abs", points))
