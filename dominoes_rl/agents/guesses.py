"""Deals that fit a view, weighted by how well they explain the other seats' choices."""

import math
from typing import NamedTuple

import numpy as np

from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl.agents.beliefs import Posterior, Whereabouts
from dominoes_rl.agents.compiled.agent import CompiledAgent
from dominoes_rl.agents.compiled.choose import score_moves
from dominoes_rl.agents.compiled.state import HEURISTIC, AgentState, CompiledAgents
from dominoes_rl.engine import View
from dominoes_rl.engine.chance import shuffle
from dominoes_rl.engine.play import forced_action
from dominoes_rl.engine.public import note_action, note_deal
from dominoes_rl.engine.rebuild import history_array
from dominoes_rl.engine.table import NOTHING, Table, copy_tables, draw_action

# The other seats are taken to play like the guide at a temperature, and a share of the time at random.
# These pairs fit the choices of rule bots, networks and searchers together, so they assume no one opponent.
LIKE_THE_HEURISTIC, LIKE_A_NETWORK = (1.0, 0.2), (3.5, 0.1)


class GuessedDeals(NamedTuple):
    """Guesses at the hidden tiles, in a form that kernels take. beliefs.py says what a slot is."""

    tables: np.ndarray  # the position as the mover knows it, and two more tables to work on
    shuffles: np.ndarray  # (deals, slots): the tile in each slot
    owners: np.ndarray  # (slots,): a seat, or `players` for the boneyard
    since: np.ndarray  # (slots,): the turn on which the slot was drawn


class Guesses:
    """A source of weighted deals. The `guide` is the agent that the other seats are taken to be."""

    def __init__(self, view: View, guide: CompiledAgent, rng: np.random.Generator) -> None:
        self._view, self._posterior, self._rng = view, Posterior(view), rng
        self.guide = guide.compile(view.rules)
        self.guide.states["rng"], self.guide.states["temperature"] = rng.integers(2**63), 0
        self._since = np.array([slot.since for slot in self._posterior.slots], np.int64)
        self._tables, self._history = copy_tables(self._posterior.tables, 3), history_array(view)

    def whereabouts(self, how_many: int) -> Whereabouts:
        deals, weights = self._weighted(how_many)
        return self._posterior.tally(deals.shuffles, weights)

    def sample(self, how_many: int, among: int) -> GuessedDeals:
        """Deals picked evenly by weight from `among` new ones, so that each of them counts the same."""
        deals, weights = self._weighted(among)
        totals = np.cumsum(weights)
        picks = np.searchsorted(totals, (np.arange(how_many) + self._rng.random()) / how_many * totals[-1])
        self._rng.shuffle(picks)  # the tree would learn too much from a run of one deal
        return deals._replace(shuffles=deals.shuffles.take(picks, axis=0, mode="clip"))

    def _weighted(self, how_many: int) -> tuple[GuessedDeals, np.ndarray]:
        shuffles, weights = self._posterior.shuffles(how_many, self._rng), np.ones(how_many)
        deals = GuessedDeals(self._tables, shuffles, self._posterior.owners, self._since)
        if not self._view.changed_hands:  # after an overdraw or underdraw, nobody knows what a seat held
            noise = LIKE_THE_HEURISTIC if self.guide.states[0]["kind"] == HEURISTIC else LIKE_A_NETWORK
            _weigh(deals, self.guide, self._history, *noise, weights)
        return deals, weights


@kernel
def _weigh(
    deals: GuessedDeals,
    guide: CompiledAgents,
    history: np.ndarray,
    temperature: float,
    at_random: float,
    out: np.ndarray,
) -> None:
    """For each deal, the chance that the other seats would have made the choices that they made."""
    tables, shuffles, owners, since = deals
    now, then, state = tables[0], tables[1], guide.states[0]
    tables[1] = now
    for deal in range(len(shuffles)):
        out[deal] = 1.0
        note_deal(then, now.opening_forced)
        for turn in range(len(history)):
            seat, action = history[turn, 0], history[turn, 1]
            chose_a_tile = action < draw_action(then) and (turn > 0 or not now.opening_forced)
            if seat != now.seat and chose_a_tile:
                received = 0
                for slot in range(len(owners)):
                    is_theirs = (owners[slot] == seat) & (since[slot] < turn)
                    received |= is_theirs << shuffles[deal, slot]
                then.seat, then.hands[seat] = seat, received & ~then.line
                if forced_action(then) == NOTHING:
                    score_moves(then, state, guide.weights)
                    as_the_guide = _chance_of(state, action, temperature)
                    out[deal] *= (1 - at_random) * as_the_guide + at_random / state.choices
            note_action(then, seat, action)


@inline
def _chance_of(state: AgentState, action: int, temperature: float) -> float:
    """The softmax of the moves' scores, at one action."""
    own = total = 0.0
    for i in range(state.choices):
        own = state.scores[i] if state.actions[i] == action else own
    for i in range(state.choices):
        total += math.exp(min((state.scores[i] - own) / temperature, 50.0))
    return 1 / total


@inline
def lay_out(table: Table, state: AgentState, tiles: np.ndarray, owners: np.ndarray) -> None:
    """Put each slot's tile in its owner's hand, unless it has since been laid, or in the boneyard."""
    for slot in range(len(owners)):
        if owners[slot] < table.players:
            table.hands[owners[slot]] |= (1 << tiles[slot]) & ~table.line
        else:  # the boneyard's slots come last, as in the stock
            table.stock[table.tiles - len(owners) + slot] = tiles[slot]
    shuffle(state, table.stock, table.tiles - table.boneyard, table.tiles)
