"""`AgentState`: a compiled agent's settings, and its room to work."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from dominoes_rl._support.compiler.structs import Struct, field
from dominoes_rl.engine.play import MAX_CHOICES
from dominoes_rl.engine.rules import MAX_PLAYERS
from dominoes_rl.engine.tiles import MAX_NUMBERS, MAX_TILES

RANDOM, GREEDY, HEURISTIC, EASY, MEDIUM, HARD = range(6)  # the rule bots
PER_MOVE, FLAT = range(6, 8)  # the two kinds of network
MAX_WIDTH = 1024
MAX_LAYERS = 5
CACHE_LINE = 64  # bytes


class AgentState(Struct):
    """One compiled agent. Nothing but `rng` carries over from one decision to the next."""

    rng: int = field("i8")  # the state of its random numbers
    kind: int = field("i8")  # which rule bot it is, or which kind of network
    temperature: float = field("f8")  # 0 plays the best move; more samples from a softmax of the scores

    # Its network, if it has one.
    offset: int = field("i8")  # where its weights start in the array of weights
    depth: int = field("i8")  # how many layers it has
    widths: np.ndarray = field("i8", MAX_LAYERS + 1)  # the size of the input, then of each layer
    tanh: int = field("i8")  # 1 if the activation is tanh, and 0 if it is ReLU

    # The decision being made.
    choices: int = field("i8")  # how many legal moves there are
    actions: np.ndarray = field("i8", MAX_CHOICES)  # those moves, in ascending order
    scores: np.ndarray = field("f8", MAX_CHOICES)  # how much the agent likes each; a network's logits
    values: np.ndarray = field("f8", MAX_CHOICES)  # a per-move network's estimate of each, in points

    # Its estimates of the other hands, from hand_estimates.py. Row r is the seat r steps after the mover.
    slots: np.ndarray = field("i8", MAX_PLAYERS)  # how many of the seat's tiles are hidden
    allowed: np.ndarray = field("i8", MAX_PLAYERS, MAX_TILES)  # for each slot, the set of tiles it could be
    known: np.ndarray = field("i8", MAX_PLAYERS)  # the set of its tiles that aren't hidden
    per_tile: np.ndarray = field("f4", MAX_PLAYERS, MAX_TILES)  # a slot's chance to be any one allowed tile
    holds: np.ndarray = field("f4", MAX_PLAYERS, MAX_TILES)  # the chance that it holds each tile
    expected: np.ndarray = field("f4", MAX_PLAYERS, MAX_NUMBERS)  # how many of its tiles show each number
    lacks: np.ndarray = field("f4", MAX_PLAYERS, MAX_NUMBERS)  # the chance that none of them does
    dots: np.ndarray = field("f4", MAX_PLAYERS)  # the expected dots in its hand

    # Room for running the network.
    observation: np.ndarray = field("i1", MAX_WIDTH)  # a flat network's input
    layers: np.ndarray = field("f4", 2, MAX_WIDTH)  # the two rows take turns as a layer's input and output


class CompiledAgents(NamedTuple):
    """One or more agents, as kernels take them."""

    states: np.ndarray  # an `AgentState` for each
    weights: np.ndarray  # float32: all their networks, end to end

    @classmethod
    def join(cls, agents: Sequence["CompiledAgents"]) -> Self:
        """Several single agents as one."""
        states = np.frombuffer(
            bytearray(b"".join(each.states.tobytes() for each in agents)), AgentState.dtype
        )
        states["offset"] = np.cumsum([0, *(len(each.weights) for each in agents)])[:-1]
        return cls(states, end_to_end([each.weights for each in agents]))


def end_to_end(weights: Sequence[np.ndarray]) -> np.ndarray:
    """One array that starts on a cache line, from which a network runs about a tenth faster."""
    floats = sum(map(len, weights))
    memory = np.empty(floats + CACHE_LINE // 4, np.float32)
    aligned = memory[-memory.ctypes.data % CACHE_LINE // 4 :][:floats]
    return np.concatenate(weights, out=aligned) if floats else aligned
