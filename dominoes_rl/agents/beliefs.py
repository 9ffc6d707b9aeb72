"""`Beliefs`: where the hidden tiles are, judged from a `View` alone."""

from collections import Counter, defaultdict
from typing import Any, NamedTuple

import numpy as np

from dominoes_rl._support.checks import whole_number
from dominoes_rl._support.compiler.bits import count, lowest
from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl._support.compiler.structs import Struct, field
from dominoes_rl.engine import View
from dominoes_rl.engine.chance import below
from dominoes_rl.engine.contradictions import contradiction, size_at
from dominoes_rl.engine.deals import Deal
from dominoes_rl.engine.rebuild import table_from_view
from dominoes_rl.engine.tiles import (
    MAX_TILES,
    OUTRANKING,
    SUIT,
    TILES,
    Tile,
    contains,
    index_of,
    mask_of,
    tiles_in,
    without_lowest,
)

DEALT = -1

BURN_IN_SWEEPS = 200  # before the first sample
SWEEPS = 6  # between later ones

MAX_SAMPLES = 1_000_000
EXACT_STATES = 20_000  # counting gives way to sampling beyond this many part-filled matchings
ESTIMATE_SAMPLES = 50_000

Whereabouts = dict[Tile, tuple[float, ...]]


# What the history says about hidden tiles, as a matching problem.
#
# Every place in the shuffle that the observer didn't see is a slot: a tile dealt to another seat, drawn by
# it, or still in the boneyard. The history limits which tiles each slot can have held, tiles since laid
# included. Each way of giving every slot its own allowed tile is one shuffle that fits the history, and all
# are equally likely.


class Slot(NamedTuple):
    owner: int  # a seat, or `players` for the boneyard
    since: int  # the turn on which it was drawn, or DEALT
    allowed: int


def unseen_tiles(view: View) -> int:
    placements = filter(None, (view.rules.placement(action) for _, action in view.history))
    return (1 << view.rules.num_tiles) - 1 - mask_of(view.hand) - mask_of(placements)


def slots_of(view: View) -> list[Slot]:
    """The other seats' slots, then the boneyard's."""
    players = view.rules.players
    hidden = unseen_tiles(view) & ~mask_of(tile for tiles in view.exposed for tile in tiles)
    held = [
        slot for seat in range(players) if seat != view.seat for slot in _slots_of_seat(view, seat, hidden)
    ]
    return held + [Slot(players, DEALT, hidden)] * view.boneyard_size


def _slots_of_seat(view: View, seat: int, hidden: int) -> list[Slot]:
    rules = view.rules
    changed = dict(view.changed_hands)
    start = changed.get(seat, 0)
    anything = -1
    if view.opening_forced and seat not in changed:
        anything = ~int(OUTRANKING[index_of(*divmod(view.history[0][1], rules.max_pip + 1))])
    # For each slot: when it came, what it could be if unplayed, and which laid tiles it could have been.
    since = [DEALT] * size_at(view, seat, start)
    still = [anything] * len(since)
    was = [0] * len(since)
    ends: list[int] = []
    for turn, (mover, action) in enumerate(view.history):
        placement = rules.placement(action)
        if mover == seat and turn >= start:
            if placement:
                tile = 1 << index_of(*placement)
                was = [laid | tiles & tile for laid, tiles in zip(was, still, strict=True)]
            else:
                fitting = int(SUIT[ends[0]] | SUIT[ends[1]])
                still = [tiles & ~fitting for tiles in still]
            if action == rules.draw_action:
                since = [*since, turn]
                still = [*still, -1]
                was = [*was, 0]
        if placement:
            matched, opened = placement
            ends = [sum(ends) - matched, opened] if ends else [matched, opened]
    candidates = hidden | mask_of(view.exposed[seat])
    return [
        Slot(seat, turn, laid | tiles & candidates)
        for turn, tiles, laid in zip(since, still, was, strict=True)
    ]


def one_matching(slots: list[Slot]) -> list[int]:
    """A tile for each slot, by augmenting paths."""
    holder: dict[int, int] = {}
    taken = 0
    tried = 0

    def place(slot: int) -> bool:
        nonlocal taken, tried
        while options := slots[slot].allowed & ~taken or slots[slot].allowed & ~tried:
            tile = options & -options
            tried |= tile
            if not tile & taken or place(holder[tile]):
                holder[tile] = slot
                taken = taken | tile
                return True
        return False

    for slot in range(len(slots)):
        tried = 0
        if not place(slot):
            raise contradiction("history", "fits no deal that gives it this hand")
    return [tile.bit_length() - 1 for tile in sorted(holder, key=holder.__getitem__)]


# Sampling the shuffles that fit a view, by a Markov chain over ways to give each slot a tile.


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
    chain = chains[0]
    slots = out.shape[1]
    for sample in range(len(out)):
        for _ in range(SWEEPS if sample else BURN_IN_SWEEPS):
            for a in range(held):
                b = below(chain, slots)
                mine = chain.tile[a]
                theirs = chain.tile[b]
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
    slot = first
    visited = 0
    length = 0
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
    chain.tile[slot] = tile
    chain.slot[tile] = slot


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
        self._view = view
        self._posterior = Posterior(view)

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
        guesses = []
        view = self._view
        posterior = self._posterior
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
    """The uniform distribution over the shuffles that fit a view, as matchings of slots and tiles."""

    def __init__(self, view: View) -> None:
        self.tables = table_from_view(view)
        self.slots = slots_of(view)
        self.unseen = unseen_tiles(view)
        self.owners = np.array([slot.owner for slot in self.slots], np.int64)
        self._view = view
        self._matching = one_matching(self.slots)

    def probabilities(self) -> Whereabouts:
        counts = _count_matchings(self.slots, self.unseen, self._view.rules.players + 1)
        if counts is None:
            return self.tally(self.shuffles(ESTIMATE_SAMPLES, np.random.default_rng(0)))
        return self._by_tile(counts)

    def shuffles(self, how_many: int, rng: np.random.Generator) -> np.ndarray:
        """A row a sample, with the tile in each slot."""
        chains = Chain.zeros()
        size = len(self.slots)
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
    steps = []
    states = 0
    for tile in order:
        moves = []
        following: dict[Any, float] = defaultdict(float)
        for state, count_so_far in ways.items():
            for (owner, allowed), alike in Counter(state).items():
                if allowed >> tile & 1:
                    rest = [(who, tiles & ~(1 << tile)) for who, tiles in state]
                    rest.remove((owner, allowed & ~(1 << tile)))
                    if all(tiles for _, tiles in rest):
                        after = tuple(sorted(rest))
                        following[after] += count_so_far * alike
                        moves.append((state, owner, alike, after))
        states += len(following)
        if states > EXACT_STATES:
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
