"""A critic's state: the observation, and the tiles that it hides."""

from typing import NamedTuple, Self

import numpy as np

from dominoes_rl._support.compiler.bits import lowest
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.agents.compiled.positions import Positions, known_of
from dominoes_rl.engine import Rules
from dominoes_rl.engine.table import seat_after
from dominoes_rl.engine.tiles import without_lowest


class Hidden(NamedTuple):
    """What a state has beyond the observation, before it is laid out."""

    hands: np.ndarray
    stocks: np.ndarray

    @classmethod
    def of(cls, tables: np.ndarray) -> Self:
        return cls(tables["hands"].copy(), tables["stock"].copy())

    def states(self, positions: Positions) -> np.ndarray:
        tiles = self.laid_out(positions.rules, known_of(positions).tables)
        return np.hstack([positions.observation, tiles])

    def laid_out(self, rules: Rules, tables: np.ndarray, from_mover: bool = True) -> np.ndarray:
        """The hands start with the mover's, or else with seat 0's."""
        tiles = np.zeros((len(tables), rules.players + 1, rules.num_tiles), np.int8)
        _write_hidden(self, tables, from_mover, tiles)
        return tiles.reshape(len(tables), -1)


@kernel
def _write_hidden(hidden: Hidden, tables: np.ndarray, from_mover: bool, out: np.ndarray) -> None:
    for game in range(len(tables)):
        table = tables[game]
        for step in range(table.players):
            hand = hidden.hands[game, seat_after(table, table.seat, step) if from_mover else step]
            while hand:
                out[game, step, lowest(hand)] = 1
                hand = without_lowest(hand)
        for place in range(table.boneyard):
            out[game, table.players, hidden.stocks[game, table.tiles - table.boneyard + place]] = place + 1
