"""Deals that fit a view, weighted by how well they explain the other seats' choices."""

import math
from typing import NamedTuple

import numpy as np

from dominoes_rl._support.compiler.jit import inline, kernel
from dominoes_rl._support.compiler.structs import Struct, field
from dominoes_rl.agents.beliefs import MAX_SAMPLES, Posterior, Whereabouts
from dominoes_rl.agents.compiled.agent import CompiledAgent
from dominoes_rl.agents.compiled.choose import score_moves
from dominoes_rl.agents.compiled.state import HEURISTIC, AgentState, CompiledAgents
from dominoes_rl.engine import View
from dominoes_rl.engine.chance import shuffle, stream
from dominoes_rl.engine.play import forced_action
from dominoes_rl.engine.public import note_action, note_deal
from dominoes_rl.engine.rebuild import history_array
from dominoes_rl.engine.table import NOTHING, Table, copy_tables, draw_action

# The other seats are taken to play like the guide at a temperature, and a share of the time at random.
# These pairs fit the choices of rule bots, networks and searchers together, so they assume no one opponent.
LIKE_THE_HEURISTIC, LIKE_A_NETWORK = (1.0, 0.2), (3.5, 0.1)
MOST_DEALS = 32  # times as many as were asked for, where few of them have any weight
REMEMBERED = 2**15  # choices


class Choice(Struct):
    """How likely a seat's move was with one hand. Late in play, the same few hands come up in every deal."""

    key: int = field("i8")  # a hash of the turn and the hand
    chance: float = field("f8")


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
        self.extra_deals = 0  # how many more than were asked for it has had to weigh
        self._choices = np.zeros(REMEMBERED * Choice.dtype.itemsize, np.uint8).view(Choice.dtype)

    def whereabouts(self, how_many: int) -> Whereabouts:
        deals, weights = self._weighted(how_many)
        return self._posterior.tally(deals.shuffles, weights)

    def sample(self, how_many: int, among: int) -> tuple[GuessedDeals, float]:
        """Deals picked evenly by weight from new ones, and how many independent deals they are worth.

        `among` new ones do against one other seat. With more, the weights multiply until only a few deals
        count, so enough are weighed to be worth `among` of equal weight.
        """
        deals, weights = self._weighted(among)
        is_crowded, most = self._view.rules.players > 2, min(MOST_DEALS * among, MAX_SAMPLES)
        while is_crowded and effective_size(weights) < 0.9 * among and len(weights) < most:
            more, their_weights = self._weighted(len(weights) // 2 + 1)
            deals = deals._replace(shuffles=np.vstack([deals.shuffles, more.shuffles]))
            weights = np.append(weights, their_weights)
        self.extra_deals += len(weights) - among
        totals = np.cumsum(weights)
        picks = np.searchsorted(totals, (np.arange(how_many) + self._rng.random()) / how_many * totals[-1])
        self._rng.shuffle(picks)  # the tree would learn too much from a run of one deal
        worth = effective_size(np.bincount(picks)) if is_crowded else how_many
        return deals._replace(shuffles=deals.shuffles.take(picks, axis=0, mode="clip")), worth

    def _weighted(self, how_many: int) -> tuple[GuessedDeals, np.ndarray]:
        shuffles, weights = self._posterior.shuffles(how_many, self._rng), np.ones(how_many)
        deals = GuessedDeals(self._tables, shuffles, self._posterior.owners, self._since)
        if not self._view.changed_hands:  # after an overdraw or underdraw, nobody knows what a seat held
            noise = LIKE_THE_HEURISTIC if self.guide.states[0]["kind"] == HEURISTIC else LIKE_A_NETWORK
            _weigh(deals, self.guide, self._history, *noise, self._choices, weights)
        return deals, weights


def effective_size(weights: np.ndarray) -> float:
    """How many samples of equal weight would give as precise a mean."""
    return float(weights.sum() ** 2 / np.square(weights).sum())


@kernel
def _weigh(
    deals: GuessedDeals,
    guide: CompiledAgents,
    history: np.ndarray,
    temperature: float,
    at_random: float,
    choices: np.ndarray,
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
                    key = stream(turn, seat, then.hands[seat])
                    known = choices[key & (len(choices) - 1)]
                    if known.key != key:
                        score_moves(then, state, guide.weights)
                        as_the_guide = _chance_of(state, action, temperature)
                        known.key = key
                        known.chance = (1 - at_random) * as_the_guide + at_random / state.choices
                    out[deal] *= known.chance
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
