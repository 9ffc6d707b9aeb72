"""A set of tiles as look-up tables, and the parts of an observation as tensors."""

import numpy as np

from dominoes_rl.engine import Rules
from dominoes_rl.engine.observation import PLACES, observation_slices, parts
from dominoes_rl.engine.tiles import HIGH, INDEX, LOW, OUTRANKING
from dominoes_rl.export.tensor import Tensor, look_up


class TileSet:
    """The tiles in play. Tables about two numbers are in the order of the actions: see `pair`."""

    def __init__(self, rules: Rules) -> None:
        self.numbers, self.size = rules.max_pip + 1, rules.num_tiles
        self.high, self.low = HIGH[: self.size], LOW[: self.size]
        numbers, tiles = np.arange(self.numbers), np.arange(self.size)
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
        self.observation, self.rules, self.tiles = observation, rules, TileSet(rules)
        self._slices, self._shapes = observation_slices(rules), {p.name: p.shape for p in parts(rules)}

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
