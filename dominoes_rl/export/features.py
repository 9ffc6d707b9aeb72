"""The per-move features of agents/compiled/features.py and outlook.py as tensors, in the same order.

Each method writes the group of that name in agents/compiled/feature_names.py, which says what the features
mean. tests/export/test_onnx.py holds the two versions equal.
"""

from dominoes_rl.agents.compiled.feature_names import SCARCE
from dominoes_rl.agents.compiled.features import FAR
from dominoes_rl.agents.compiled.outlook import NEXT
from dominoes_rl.engine import Rules
from dominoes_rl.export.hand_estimates import HandEstimate, estimate_hand
from dominoes_rl.export.observation import ObservationParts
from dominoes_rl.export.outlook import ImaginedLine, follow_up, replies
from dominoes_rl.export.tensor import Loop, Tensor, interleave, join, look_up, where


def describe_moves(observation: Tensor, moves: Loop, rules: Rules) -> Tensor:
    """A row of features for each pass of a loop over the action mask."""
    features, others = _Features(observation, moves, rules), range(1, rules.players)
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


class _Features:
    """The position after each move, and the groups of features that describe it."""

    def __init__(self, observation: Tensor, moves: Loop, rules: Rules) -> None:
        before = ObservationParts(observation, rules)
        self.estimates = {
            step: HandEstimate(*map(moves.bring, estimate_hand(before, step)))
            for step in range(1, rules.players)
        }
        self.observed = observed = ObservationParts(moves.bring(observation), rules)
        self.tiles = tiles = observed.tiles
        self.matched, self.opened = look_up(tiles.matched, moves.column), look_up(tiles.opened, moves.column)
        self.leading = ~observed["ends"].max()
        left, right = (observed["ends", side] @ tiles.each_number[:, None] for side in (0, 1))
        self.other = where(self.leading, self.matched, where(left == self.matched, right, left))
        self.roles = join([self.matched, self.opened, self.other])
        self.fits = look_up(tiles.fits, tiles.pair(self.opened, self.other))
        self.kept, self.unseen = tiles.without(observed["hand"], moves.column), moves.bring(before.unseen())
        self.mine, self.theirs = tiles.suit_sizes(self.kept), observed["unseen"]
        self.my_fits, self.their_fits = (self.kept * self.fits).sum(), (self.unseen * self.fits).sum()
        self.scarcest = self._scarcest()

    def line(self, step: int) -> ImaginedLine:
        drawable, rival = self.observed["drawable"], self.estimates[step]
        return ImaginedLine(self.tiles, self.opened, self.other, self.kept, self.unseen, drawable, rival)

    def move(self) -> list[Tensor]:
        tiles, rules, drawable = self.tiles, self.observed.rules, self.observed["drawable"]
        size, to_go = self.kept.sum(), self.observed.to_go(0).at_most(FAR)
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
        tiles, hand, mine = self.tiles, self.kept, self.mine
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
        observed, number = self.observed, self.roles
        mine, theirs = self.mine.at(number), self.theirs.at(number)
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
        observed, to_go = self.observed, self.observed.to_go(step).at_most(FAR)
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
        tiles, line, roles = self.tiles, self.line(step), self.roles
        holds, lacks, stuck = line.rival.holds, line.rival.lacks, line.stuck()
        expected, dots = tiles.suit_sizes(holds), tiles.dots(holds)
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
        tiles, line, holds = self.tiles, self.line(NEXT), self.estimates[NEXT].holds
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
