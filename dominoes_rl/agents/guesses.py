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
from dominoes_rl.agents.rule_bots import RuleBot
from dominoes_rl.engine import View
from dominoes_rl.engine.chance import shuffle, stream
from dominoes_rl.engine.play import forced_action
from dominoes_rl.engine.public import note_action, note_deal
from dominoes_rl.engine.rebuild import history_array
from dominoes_rl.engine.table import NOTHING, Table, copy_tables, draw_action

GUIDE, RULE_BOT = range(2)  # the places of the guide and `heuristic` among the agents of `Guesses`
MOST_DEALS = 32  # times as many as were asked for, where few of them have any weight
REMEMBERED = 2**15  # choices


class OpponentModel(Struct):
    """How the other seats might play: as an agent at a temperature, and a share of the time at random."""

    agent: int = field("i8")  # GUIDE or RULE_BOT
    temperature: float = field("f8")
    at_random: float = field("f8")
    adapts: bool = field("?")  # whether a search's tree may find it better moves than the agent's
    prior: float = field("f8")  # its chance, before any move has been seen


Models = tuple[tuple[int, float, float, bool, float], ...]  # the fields of each `OpponentModel`

# Each of these fits the choices of rule bots, networks and searchers together, so it assumes no one opponent.
LIKE_THE_HEURISTIC: Models = ((GUIDE, 1.0, 0.2, True, 1.0),)
LIKE_A_NETWORK: Models = ((GUIDE, 3.5, 0.1, True, 1.0),)

# The first reads much more into a move. Alone, it would be badly misled by any other opponent.
ONE_OPPONENT: Models = (
    (GUIDE, 0.3, 0.01, False, 0.6),
    (GUIDE, 3.5, 0.1, True, 0.2),
    (RULE_BOT, 1.0, 0.2, False, 0.2),
)
MAX_MODELS = len(ONE_OPPONENT)


class Choice(Struct):
    """How likely a seat's move was with one hand. Late in play, the same few hands come up in every deal."""

    key: int = field("i8")  # a hash of the turn and the hand
    chances: np.ndarray = field("f8", MAX_MODELS)  # by each opponent model


class GuessedDeals(NamedTuple):
    """Guesses at the hidden tiles, in a form that kernels take. beliefs.py says what a slot is."""

    tables: np.ndarray  # the position as the mover knows it, and two more tables to work on
    shuffles: np.ndarray  # (deals, slots): the tile in each slot
    owners: np.ndarray  # (slots,): a seat, or `players` for the boneyard
    since: np.ndarray  # (slots,): the turn on which the slot was drawn
    models: np.ndarray  # (deals,): which opponent model the other seats follow


class Guesses:
    """A source of weighted deals, each with the opponent model that goes with it.

    With no `models`, the other seats are taken to play roughly as the `guide` does.
    """

    def __init__(
        self, view: View, guide: CompiledAgent, rng: np.random.Generator, models: Models = ()
    ) -> None:
        self._view = view
        self._posterior = Posterior(view)
        self._rng = rng
        self.agents = CompiledAgents.join(
            [each.compile(view.rules) for each in (guide, RuleBot("heuristic"))]
        )
        self.agents.states["rng"] = rng.integers(2**63)
        self.agents.states["temperature"] = 0
        rough = LIKE_THE_HEURISTIC if self.agents.states[GUIDE]["kind"] == HEURISTIC else LIKE_A_NETWORK
        self.models = np.array(list(models or rough), OpponentModel.dtype)
        self._since = np.array([slot.since for slot in self._posterior.slots], np.int64)
        self._tables = copy_tables(self._posterior.tables, 3)
        self._history = history_array(view)
        self.extra_deals = 0  # how many more than were asked for it has had to weigh
        self._choices = np.zeros(REMEMBERED * Choice.dtype.itemsize, np.uint8).view(Choice.dtype)

    def whereabouts(self, how_many: int) -> Whereabouts:
        shuffles, weights = self._weighted(how_many)
        return self._posterior.tally(shuffles, weights.sum(axis=1))

    def sample(self, how_many: int, among: int) -> tuple[GuessedDeals, float]:
        """Deals picked evenly by weight from new ones, and how many independent deals they are worth.

        `among` new ones do against one other seat. With more, the weights multiply until only a few deals
        count, so enough are weighed to be worth `among` of equal weight.
        """
        shuffles, weights = self._weighted(among)
        is_crowded = self._view.rules.players > 2
        most = min(MOST_DEALS * among, MAX_SAMPLES)
        while is_crowded and effective_size(weights) < 0.9 * among and len(weights) < most:
            more, their_weights = self._weighted(len(weights) // 2 + 1)
            shuffles = np.vstack([shuffles, more])
            weights = np.vstack([weights, their_weights])
        self.extra_deals += len(weights) - among
        totals = np.cumsum(weights.T)  # deal by deal, even steps could land on the same model every time
        picks = np.searchsorted(totals, (np.arange(how_many) + self._rng.random()) / how_many * totals[-1])
        self._rng.shuffle(picks)  # the tree would learn too much from a run of one deal
        models, deals = np.divmod(picks, len(shuffles))
        worth = effective_size(np.bincount(deals)) if is_crowded else how_many
        return self._deals(shuffles[deals], models), worth

    def _weighted(self, how_many: int) -> tuple[np.ndarray, np.ndarray]:
        """Shuffles, and the weight of each with each model."""
        shuffles = self._posterior.shuffles(how_many, self._rng)
        weights = np.tile(self.models["prior"], (how_many, 1))
        if not self._view.changed_hands:  # after an overdraw or underdraw, nobody knows what a seat held
            deals = self._deals(shuffles, np.empty(0, np.int64))
            _weigh(deals, self.agents, self.models, self._history, self._choices, weights)
        return shuffles, weights

    def _deals(self, shuffles: np.ndarray, models: np.ndarray) -> GuessedDeals:
        return GuessedDeals(self._tables, shuffles, self._posterior.owners, self._since, models)


def effective_size(weights: np.ndarray) -> float:
    """How many samples of equal weight would give as precise a mean."""
    return float(weights.sum() ** 2 / np.square(weights).sum())


@kernel
def _weigh(
    deals: GuessedDeals,
    agents: CompiledAgents,
    models: np.ndarray,
    history: np.ndarray,
    choices: np.ndarray,
    out: np.ndarray,
) -> None:
    """Multiply `out[deal, model]` by the chance that the other seats would have chosen as they did."""
    tables, shuffles, owners, since, _ = deals
    now = tables[0]
    then = tables[1]
    tables[1] = now
    for deal in range(len(shuffles)):
        note_deal(then, now.opening_forced)
        for turn in range(len(history)):
            seat = history[turn, 0]
            action = history[turn, 1]
            chose_a_tile = action < draw_action(then) and (turn > 0 or not now.opening_forced)
            if seat != now.seat and chose_a_tile:
                received = 0
                for slot in range(len(owners)):
                    is_theirs = (owners[slot] == seat) & (since[slot] < turn)
                    received |= is_theirs << shuffles[deal, slot]
                then.seat = seat
                then.hands[seat] = received & ~then.line
                if forced_action(then) == NOTHING:
                    key = stream(turn, seat, then.hands[seat])
                    known = choices[key & (len(choices) - 1)]
                    if known.key != key:
                        known.key = key
                        _find_chances(then, action, agents, models, known.chances)
                    for model in range(len(models)):
                        out[deal, model] *= known.chances[model]
            note_action(then, seat, action)


@inline
def _find_chances(
    table: Table, action: int, agents: CompiledAgents, models: np.ndarray, out: np.ndarray
) -> None:
    """The chance of an action by each model. Neighbours with the same agent share its scores."""
    for i in range(len(models)):
        model = models[i]
        state = agents.states[models[i].agent]
        if i == 0 or model.agent != models[i - 1].agent:
            score_moves(table, state, agents.weights)
        as_the_agent = _chance_of(state, action, model.temperature)
        out[i] = (1 - model.at_random) * as_the_agent + model.at_random / state.choices


@inline
def _chance_of(state: AgentState, action: int, temperature: float) -> float:
    """The softmax of the moves' scores, at one action."""
    own = 0.0
    total = 0.0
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
