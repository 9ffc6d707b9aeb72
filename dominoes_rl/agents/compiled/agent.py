"""The common ground of the agents that run as compiled code: the rule bots and the networks."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from dominoes_rl._support.checks import of_kind
from dominoes_rl._support.compiler.jit import direct_kernel, kernel
from dominoes_rl.agents.compiled.choose import choose, score_moves
from dominoes_rl.agents.compiled.positions import Positions, known_of
from dominoes_rl.agents.compiled.state import GREEDY, AgentState, CompiledAgents
from dominoes_rl.agents.protocol import PackageAgent, checked_temperature, choices, softmax
from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.play import forced_action
from dominoes_rl.engine.rebuild import rebuild, table_from_view
from dominoes_rl.engine.table import NOTHING, new_tables

NO_WEIGHTS = np.zeros(0, np.float32)


class _Prepared(NamedTuple):
    """What an agent keeps ready for the latest rules that it was asked about."""

    rules: Rules
    temperature: float
    spare: list[tuple[np.ndarray, CompiledAgents]]  # a table and a state for each thread that acts at once


class CompiledAgent(PackageAgent):
    """An agent that kernels can play without Python, through `choose`."""

    # `_prepared` is a slot so that it stays out of `vars(agent)`, by which agents are compared and hashed.
    __slots__ = ("__dict__", "__weakref__", "_prepared")
    _prepared: _Prepared

    def __init__(self, name: str, temperature: float = 0.0) -> None:
        self.name = name
        self.temperature = checked_temperature(temperature)

    def act(self, view: View, rng: np.random.Generator) -> int:
        """One of the legal actions in this `view`. Any randomness comes from `rng`."""
        actions = choices(view)
        spare = self._prepare(view.rules).spare
        if len(actions) == 1:
            return actions[0]
        try:
            tables, compiled = spare.pop()
        except IndexError:
            tables = new_tables(view.rules)
            compiled = self.compile(view.rules)
        rebuild(view, tables)
        action = _choose_with_seed(tables, *compiled, _seed_from(rng))
        spare.append((tables, compiled))
        return action

    def act_batch(self, positions: Positions, rng: np.random.Generator) -> np.ndarray:
        """An action for each row of `positions`. Any randomness comes from `rng`."""
        tables = known_of(of_kind(Positions, positions, "env.positions() or Positions.of(views)")).tables
        return choose_in(self, positions.rules, tables, np.arange(len(tables)), rng)

    def probabilities(self, view: View) -> dict[int, float]:
        """For each legal action in this `view`, the probability that `act` returns it."""
        if len(choices(view)) == 1:
            return {view.legal_actions[0]: 1.0}
        state = self.scored(view)
        scores = state["scores"][: state["choices"]]
        ties_at_random = self.temperature == 0 and state["kind"] <= GREEDY
        odds = scores == scores.max() if ties_at_random else softmax(scores, self.temperature)
        return dict(zip(view.legal_actions, (odds / odds.sum()).tolist(), strict=True))

    def probabilities_batch(self, positions: Positions) -> np.ndarray:
        """(B, num_actions): for each row of `positions`, the probability that it plays each action."""
        tables = known_of(of_kind(Positions, positions, "env.positions() or Positions.of(views)")).tables
        probs = positions.action_mask.astype(float)  # which is right where a move is forced
        _probabilities_at(tables, self.compile(positions.rules), probs)
        return probs

    # The rest is for the package's own use.

    def compile(self, rules: Rules) -> CompiledAgents:
        """This agent as kernels take it, with a fresh state. Raises `InputError` for rules it can't play."""
        raise NotImplementedError

    def check_rules(self, rules: Rules) -> None:
        """Raise `InputError` if it can't play these `rules`."""
        self.compile(rules)

    def move_scores(self, view: View) -> np.ndarray:
        """Its score for each legal move in this `view`."""
        return self.scored(view)["scores"][: len(view.legal_actions)]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def _prepare(self, rules: Rules) -> _Prepared:
        """Compiling takes longer than most decisions do, so the latest result is kept."""
        prepared = getattr(self, "_prepared", None)
        if not prepared or (prepared.rules, prepared.temperature) != (rules, self.temperature):
            spare = [(new_tables(rules), self.compile(rules))]
            prepared = _Prepared(rules, self.temperature, spare)
            self._prepared = prepared
        return prepared

    def scored(self, view: View) -> np.void:
        """Its state after scoring the moves of a seat that can lay a tile."""
        states, weights = self.compile(view.rules)
        _score_at(table_from_view(view), states, weights)
        return states[0]


def _seed_from(rng: np.random.Generator) -> int:
    """`rng.integers(2**63)`, which for NumPy's default generator can be had several times faster."""
    source = getattr(rng, "bit_generator", None)
    return source.random_raw() >> 1 if type(source) is np.random.PCG64 else int(rng.integers(2**63))


def is_compiled(agent: object) -> TypeGuard[CompiledAgent]:
    """A subclass with its own `act` or `act_batch` is Python code like any other."""
    return (
        isinstance(agent, CompiledAgent)
        and getattr(agent.act, "__func__", None) is CompiledAgent.act
        and getattr(agent.act_batch, "__func__", None) is CompiledAgent.act_batch
    )


def choose_in(
    agent: CompiledAgent, rules: Rules, tables: np.ndarray, games: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The agent's action in each of these games."""
    compiled = agent.compile(rules)
    actions = np.empty(len(games), np.int64)
    compiled.states["rng"] = rng.integers(2**63)
    _choose_in(tables, games, compiled, actions)
    return actions


def compile_all(agents: Sequence[object], rules: Rules) -> CompiledAgents:
    """A state for each agent, and all their weights in one array. An agent in Python gets a blank state."""
    blank = CompiledAgents(AgentState.zeros(), NO_WEIGHTS)
    return CompiledAgents.join([agent.compile(rules) if is_compiled(agent) else blank for agent in agents])


@direct_kernel
def _choose_with_seed(tables: np.ndarray, states: np.ndarray, weights: np.ndarray, seed: int) -> int:
    states[0].rng = seed
    return choose(tables[0], states[0], weights)


@kernel
def _choose_in(tables: np.ndarray, games: np.ndarray, agent: CompiledAgents, out: np.ndarray) -> None:
    for i in range(len(games)):
        out[i] = choose(tables[games[i]], agent.states[0], agent.weights)


@kernel
def _score_at(tables: np.ndarray, states: np.ndarray, weights: np.ndarray) -> None:
    score_moves(tables[0], states[0], weights)


@kernel
def _probabilities_at(tables: np.ndarray, agent: CompiledAgents, out: np.ndarray) -> None:
    """Write the probability that `choose` returns each legal action, in the rows that are decisions."""
    state: AgentState = agent.states[0]
    for row in range(len(tables)):
        if forced_action(tables[row]) != NOTHING:
            continue
        score_moves(tables[row], state, agent.weights)
        best = 0
        for move in range(state.choices):
            best = move if state.scores[move] > state.scores[best] else best
        total = 0.0
        for move in range(state.choices):
            gap = state.scores[move] - state.scores[best]
            if state.temperature > 0:
                odds = math.exp(gap / state.temperature)
            else:
                odds = 1.0 if move == best or (gap == 0 and state.kind <= GREEDY) else 0.0
            out[row, state.actions[move]] = odds
            total += odds
        for move in range(state.choices):
            out[row, state.actions[move]] /= total
