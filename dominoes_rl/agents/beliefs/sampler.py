"""Sampling the shuffles that fit a view, by a Markov chain over ways to give each slot a tile."""

import numpy as np

from dominoes_rl._support.compiler.bits import count, lowest
from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl._support.compiler.structs import Struct, field
from dominoes_rl.engine.chance import below
from dominoes_rl.engine.tiles import MAX_TILES, contains, without_lowest

BURN_IN_SWEEPS, SWEEPS = 200, 6  # before the first sample, and between later ones


class Chain(Struct):
    """The chain's present matching of slots and tiles."""

    rng: int = field("i8")  # the state of its random numbers
    allowed: np.ndarray = field("i8", MAX_TILES)  # for each slot, the set of tiles that it may have
    tile: np.ndarray = field("i8", MAX_TILES)  # for each slot, the tile that it has
    slot: np.ndarray = field("i8", MAX_TILES)  # for each tile, the slot that has it
    path: np.ndarray = field("i8", MAX_TILES)  # the slots that `_rotate` has visited


@kernel
def sample_matchings(chains: np.ndarray, held: int, out: np.ndarray) -> None:
    """Fill each row of `out` with a matching. The first `held` slots are in hands; the rest, the boneyard.

    Each step of the chain is as likely as its reverse, which makes the samples uniform.
    """
    chain, slots = chains[0], out.shape[1]
    for sample in range(len(out)):
        for _ in range(SWEEPS if sample else BURN_IN_SWEEPS):
            for a in range(held):
                b = below(chain, slots)
                mine, theirs = chain.tile[a], chain.tile[b]
                may_swap = contains(chain.allowed[a], theirs) & contains(chain.allowed[b], mine)
                b = b if may_swap else a
                _give(chain, a, chain.tile[b])
                _give(chain, b, mine)
            if held:
                _rotate(chain, below(chain, held))
        for slot in range(slots):
            out[sample, slot] = chain.tile[slot]


@inline
def _rotate(chain: Chain, first: int) -> None:
    """Each slot asks for a random allowed tile from the next; if the requests close a ring, grant them.

    Swaps alone can't reach every matching when three hands each lack a different number.
    """
    slot, visited, length = first, 0, 0
    while not visited >> slot & 1:
        visited |= 1 << slot
        chain.path[length] = slot
        length += 1
        tiles = chain.allowed[slot]
        for _ in range(below(chain, count(tiles))):
            tiles = without_lowest(tiles)
        slot = chain.slot[lowest(tiles)]
    if slot == first:
        spare = chain.tile[first]
        for i in range(length - 1):
            _give(chain, chain.path[i], chain.tile[chain.path[i + 1]])
        _give(chain, chain.path[length - 1], spare)


@inline
def _give(chain: Chain, slot: int, tile: int) -> None:
    chain.tile[slot], chain.slot[tile] = tile, slot
