"""The part of agents/compiled/outlook.py that tries further tiles on the line, as tensors."""

from typing import NamedTuple

import numpy as np

from dominoes_rl.agents.compiled.outlook import MOST_DRAWN
from dominoes_rl.export.hand_estimates import HandEstimate
from dominoes_rl.export.observation import TileSet
from dominoes_rl.export.tensor import Loop, Tensor, look_up, where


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
        tiles, matched = self.tiles, self.tiles.matched.astype(np.float32)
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
    mine, theirs = after.fitting(after.kept), after.fitting(after.unseen)
    stuck_next, tiles_drawn = follow_up(after)
    threat = _least_threat(after)

    def weighted(value: Tensor | float) -> Tensor:
        return loop.results(chance * value).sum()

    total, stopped, doubt = weighted(1), weighted(mine == 0), (1 - 2 * chance).at_least(0)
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
    fit, lacks = after.fitting(after.unseen), after.rival.lacks
    stuck = lacks.at(after.b) * where(after.a == after.b, 1, lacks.at(after.a))
    tiles_drawn = where(fit, stuck, 1) * (1 + after.drawable) / (1 + fit)
    return loop.results(stuck).max(), loop.results(tiles_drawn).max()


def _least_threat(line: ImaginedLine) -> Tensor:
    loop, after = line.each_move(mine=True)
    threat = _threat(after, after.a, after.b) + _threat(after, after.b, after.a)
    return where(loop.mask.max(), loop.results(threat, np.inf).min(), 0)


def _threat(line: ImaginedLine, end: Tensor, stays: Tensor) -> Tensor:
    tiles, shown = line.tiles, line.tiles.each_number
    chance = tiles.entry(line.unseen * line.rival.holds, end, shown)
    stopped = tiles.fitting(line.kept, stays, shown) == 0
    all_drawn = chance * stopped / tiles.fitting(line.unseen, stays, shown).at_least(1)
    return all_drawn.sum() * (1 + line.drawable) * line.kept.max()
