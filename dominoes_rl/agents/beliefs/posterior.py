"""`Beliefs`: where the hidden tiles are, judged from a `View` alone."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from dominoes_rl._support.checks import whole_number
from dominoes_rl._support.compiler.bits import count, lowest
from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl.agents.beliefs.slots import Slot, one_matching, slots_of, unseen_tiles
from dominoes_rl.engine import View
from dominoes_rl.engine.chance import below
from dominoes_rl.engine.deals import Deal
from dominoes_rl.engine.rebuild import table_from_view
from dominoes_rl.engine.tiles import MAX_TILES, TILES, Tile, index_of, tiles_in

MAX_SAMPLES = 1_000_000
EXACT_STATES = 20_000  # counting gives way to sampling beyond this many part-filled matchings
ESTIMATE_SAMPLES = 50_000
SETTLING_SWEEPS, SWEEPS = 200, 6

Whereabouts = dict[Tile, tuple[float, ...]]

_CHAIN = np.dtype(
    [("rng", "i8"), ("allowed", "i8", (MAX_TILES,)), ("tile", "i8", (MAX_TILES,)), ("slot", "i8",
    (MAX_TILES,)), ("path", "i8", (MAX_TILES,))] )  # fmt: skip


class Beliefs:
    """Gives equal weight to every shuffle that fits the draws, the passes and the automatic opening.

    It reads nothing into which tiles the other seats chose to lay.
    """

    def __init__(self, view: View) -> None:
        self._view, self._tables = view, table_from_view(view)
        self._slots, self._unseen = slots_of(view), unseen_tiles(view)
        self._owners = np.array([slot.owner for slot in self._slots], np.int64)
        self._matching = one_matching(self._slots)

    def probabilities(self) -> Whereabouts:
        """For each unseen tile, the chance that each seat holds it and, last, that it is in the boneyard.

        Exact, except in the most tangled positions of many seats or large sets, where it is sampled.
        """
        chances = _count_matchings(self._slots, self._unseen, self._view.rules.players + 1)
        if chances is None:
            return self._tally(self._shuffles(ESTIMATE_SAMPLES, np.random.default_rng(0)))
        return self._by_tile(chances)

    def sample(self, rng: np.random.Generator) -> Deal:
        """Every hand and the boneyard as they might be now, ready for `Game.from_view`."""
        return self.samples(1, rng)[0]

    def samples(self, how_many: int, rng: np.random.Generator) -> list[Deal]:
        """Many guesses, for much less each than `sample`."""
        guesses, view = [], self._view
        shuffles = self._shuffles(whole_number("how_many", how_many, 0, MAX_SAMPLES), rng)
        boneyard = shuffles[:, len(self._slots) - view.boneyard_size :]
        rng.permuted(boneyard, axis=1, out=boneyard)
        for tiles in shuffles.tolist():
            piles: list[list[Tile]] = [[] for _ in range(view.rules.players + 1)]
            piles[view.seat] += view.hand
            for slot, tile in zip(self._slots, tiles, strict=True):
                if self._unseen >> tile & 1:
                    piles[slot.owner].append(TILES[tile])
            guesses.append({"hands": piles[:-1], "boneyard": piles[-1]})
        return guesses

    def _shuffles(self, how_many: int, rng: np.random.Generator) -> np.ndarray:
        """A row a sample, with the tile in each slot."""
        chains, size = np.zeros(1, _CHAIN), len(self._slots)
        chain = chains[0]
        chain["rng"] = rng.integers(2**63)
        chain["allowed"][:size] = [slot.allowed for slot in self._slots]
        chain["tile"][:size] = self._matching
        chain["slot"][self._matching] = range(size)
        shuffles = np.empty((how_many, size), np.int8)
        _wander(chains, size - self._view.boneyard_size, shuffles)
        return shuffles

    def _tally(self, shuffles: np.ndarray, weights: np.ndarray | None = None) -> Whereabouts:
        places = self._view.rules.players + 1
        cells = (shuffles.astype(np.int64) * places + self._owners).ravel()
        each = None if weights is None else np.repeat(weights, len(self._slots))
        return self._by_tile(np.bincount(cells, each, MAX_TILES * places).reshape(MAX_TILES, places))

    def _by_tile(self, amounts: np.ndarray) -> Whereabouts:
        rows = {tile: amounts[index_of(*tile)] for tile in tiles_in(self._unseen)}
        return {tile: tuple((row / row.sum()).tolist()) for tile, row in rows.items()}


def _count_matchings(slots: list[Slot], unseen: int, places: int) -> np.ndarray | None:
    """How many matchings put each tile in each place, or None if there is too much to count.

    Tiles are placed one at a time. Empty slots that allow the same remaining tiles are interchangeable, so a
    state need only say how many there are of each kind.
    """
    remaining = 0
    for slot in slots:
        remaining |= slot.allowed
    order = [
        tile for group in (remaining & ~unseen, unseen) for tile in range(MAX_TILES) if group >> tile & 1
    ]
    ways: dict[Any, float] = {tuple(sorted((slot.owner, slot.allowed) for slot in slots)): 1.0}
    steps, states = [], 0
    for tile in order:
        moves = []
        following: dict[Any, float] = defaultdict(float)
        for state, count_so_far in ways.items():
            for (owner, allowed), alike in Counter(state).items():
                if allowed >> tile & 1:
                    rest = [(who, tiles & ~(1 << tile)) for who, tiles in state]
                    rest.remove((owner, allowed & ~(1 << tile)))
                    if all(tiles for _, tiles in rest):
                        following[after := tuple(sorted(rest))] += count_so_far * alike
                        moves.append((state, owner, alike, after))
        if (states := states + len(following)) > EXACT_STATES:
            return None
        steps.append((tile, ways, moves))
        ways = following
    amounts = np.zeros((MAX_TILES, places))
    completions: dict[Any, float] = defaultdict(float, {(): 1.0})
    for tile, ways, moves in reversed(steps):
        for state, owner, alike, after in moves:
            completions[state] += alike * completions[after]
            amounts[tile, owner] += ways[state] * alike * completions[after]
    return amounts


@kernel
def _wander(chains: np.ndarray, held: int, out: np.ndarray) -> None:
    """A Markov chain over matchings. Each move is as likely as its reverse, which makes it uniform."""
    chain, slots = chains[0], out.shape[1]
    for sample in range(len(out)):
        for _ in range(SWEEPS if sample else SETTLING_SWEEPS):
            for a in range(held):
                b = below(chain, slots)
                mine, theirs = chain.tile[a], chain.tile[b]
                b = b if chain.allowed[a] >> theirs & chain.allowed[b] >> mine & 1 else a
                _give(chain, a, chain.tile[b])
                _give(chain, b, mine)
            if held:
                _pass_round(chain, below(chain, held))
        for slot in range(slots):
            out[sample, slot] = chain.tile[slot]


@inline
def _pass_round(chain: Any, first: int) -> None:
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
            tiles &= tiles - 1
        slot = chain.slot[lowest(tiles)]
    if slot == first:
        spare = chain.tile[first]
        for i in range(length - 1):
            _give(chain, chain.path[i], chain.tile[chain.path[i + 1]])
        _give(chain, chain.path[length - 1], spare)


@inline
def _give(chain: Any, slot: int, tile: int) -> None:
    chain.tile[slot], chain.slot[tile] = tile, slot
