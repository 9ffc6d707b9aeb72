"""A compiled agent's mind: one record with its settings and its scratch space."""

from typing import Any

import numpy as np

from dominoes_rl.engine.play import MAX_CHOICES
from dominoes_rl.engine.rules import MAX_PLAYERS
from dominoes_rl.engine.tiles import MAX_NUMBERS, MAX_TILES

Mind = Any  # one MIND record
RANDOM, GREEDY, HEURISTIC, PER_MOVE, FLAT = range(5)
MAX_WIDTH, MAX_LAYERS = 1024, 5

MIND = np.dtype(
    [
        ("rng", "i8"),
        ("kind", "i8"),
        ("temperature", "f8"),
        # A network: where its weights start, and the sizes of its input and of each layer.
        ("offset", "i8"),
        ("depth", "i8"),
        ("widths", "i8", (MAX_LAYERS + 1,)),
        ("tanh", "i8"),
        # The decision in hand.
        ("choices", "i8"),
        ("actions", "i8", (MAX_CHOICES,)),
        ("scores", "f8", (MAX_CHOICES,)),
        ("values", "f8", (MAX_CHOICES,)),
        # A reading of the other hands; see reading.py. Rows are steps round the table from the mover.
        ("slots", "i8", (MAX_PLAYERS,)),
        ("allowed", "i8", (MAX_PLAYERS, MAX_TILES)),
        ("known", "i8", (MAX_PLAYERS,)),
        ("per_tile", "f4", (MAX_PLAYERS, MAX_TILES)),
        ("holds", "f4", (MAX_PLAYERS, MAX_TILES)),
        ("expected", "f4", (MAX_PLAYERS, MAX_NUMBERS)),
        ("lacks", "f4", (MAX_PLAYERS, MAX_NUMBERS)),
        ("dots", "f4", (MAX_PLAYERS,)),
        ("observation", "i1", (MAX_WIDTH,)),
        ("active", "i4", (MAX_WIDTH,)),
        ("layers", "f4", (2, MAX_WIDTH)),
    ],
    align=True,
)


def new_minds(how_many: int = 1) -> np.ndarray:
    return np.frombuffer(bytearray(MIND.itemsize * how_many), MIND)
