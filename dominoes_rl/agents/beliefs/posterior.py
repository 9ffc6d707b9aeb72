"""`Beliefs`: where the hidden tiles are, judged from a `View` alone."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from dominoes_rl._support.checks import whole_number
from dominoes_rl.agents.beliefs.sampler import Chain, sample_matchings
from dominoes_rl.agents.beliefs.slots import Slot, one_matching, slots_of, unseen_tiles
from dominoes_rl.engine import View
from dominoes_rl.engine.deals import Deal
from dominoes_rl.engine.rebuild import table_from_view
from dominoes_rl.engine.tiles import MAX_TILES, TILES, Tile, index_of, tiles_in

MAX_SAMPLES = 1_000_000
EXACT_STATES = 20_000  # counting gives way to sampling beyond this many part-filled matchings
ESTIMATE_SAMPLES = 50_000

Whereabouts = dict[Tile, tuple[float, ...]]


class Beliefs:
    """Where the hidden tiles are, as far as one seat can tell.

    It gives equal weight to every shuffle that fits the draws, the passes and the automatic opening. It reads
    nothing into which tiles the other seats chose to lay.

    Args:
        view: What the seat knows.

    >>> from dominoes_rl import Game
    >>> view = Game(seed=7).view(0)
    >>> guess = Beliefs(view).sample(np.random.default_rng(0))
    >>> Game.from_view(view, guess).view(0) == view
    True
    """

    def __init__(self, view: View) -> None:
        self._view, self._posterior = view, Posterior(view)

    def probabilities(self) -> Whereabouts:
        """For each unseen tile, the chance that each seat holds it and, last, that it is in the boneyard.

        Exact, except in the most tangled positions of many seats or large sets, where it is sampled.
        """
        return self._posterior.probabilities()

    def sample(self, rng: np.random.Generator) -> Deal:
        """One guess from `rng`: every hand and the boneyard as they might be, ready for `Game.from_view`."""
        return self.samples(1, rng)[0]

    def samples(self, how_many: int, rng: np.random.Generator) -> list[Deal]:
        """`how_many` guesses from `rng`. Each costs much less than a call of `sample`."""
        guesses, view, posterior = [], self._view, self._posterior
        shuffles = posterior.shuffles(whole_number("how_many", how_many, 0, MAX_SAMPLES), rng)
        boneyard = shuffles[:, len(posterior.slots) - view.boneyard_size :]
        rng.permuted(boneyard, axis=1, out=boneyard)
        for tiles in shuffles.tolist():
            piles: list[list[Tile]] = [[] for _ in range(view.rules.players + 1)]
            piles[view.seat] += view.hand
            for slot, tile in zip(posterior.slots, tiles, strict=True):
                if posterior.unseen >> tile & 1:
                    piles[slot.owner].append(TILES[tile])
            guesses.append({"hands": piles[:-1], "boneyard": piles[-1]})
        return guesses


class Posterior:
    """The uniform distribution over the shuffles that fit a view, in terms of the slots of slots.py."""

    def __init__(self, view: View) -> None:
        self.tables = table_from_view(view)
        self.slots, self.unseen = slots_of(view), unseen_tiles(view)
        self.owners = np.array([slot.owner for slot in self.slots], np.int64)
        self._view, self._matching = view, one_matching(self.slots)

    def probabilities(self) -> Whereabouts:
        counts = _count_matchings(self.slots, self.unseen, self._view.rules.players + 1)
        if counts is None:
            return self.tally(self.shuffles(ESTIMATE_SAMPLES, np.random.default_rng(0)))
        return self._by_tile(counts)

    def shuffles(self, how_many: int, rng: np.random.Generator) -> np.ndarray:
        """A row a sample, with the tile in each slot."""
        chains, size = Chain.zeros(), len(self.slots)
        chain = chains[0]
        chain["rng"] = rng.integers(2**63)
        chain["allowed"][:size] = [slot.allowed for slot in self.slots]
        chain["tile"][:size] = self._matching
        chain["slot"][self._matching] = range(size)
        shuffles = np.empty((how_many, size), np.int8)
        sample_matchings(chains, size - self._view.boneyard_size, shuffles)
        return shuffles

    def tally(self, shuffles: np.ndarray, weights: np.ndarray | None = None) -> Whereabouts:
        """How often each unseen tile is in each place, among these shuffles."""
        places = self._view.rules.players + 1
        cells = (shuffles.astype(np.int64) * places + self.owners).ravel()
        each = None if weights is None else np.repeat(weights, len(self.slots))
        return self._by_tile(np.bincount(cells, each, MAX_TILES * places).reshape(MAX_TILES, places))

    def _by_tile(self, amounts: np.ndarray) -> Whereabouts:
        rows = {tile: amounts[index_of(*tile)] for tile in tiles_in(self.unseen)}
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
