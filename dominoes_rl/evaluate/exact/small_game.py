"""Exact answers for small sets: what an agent scores, the best response to it, and an equilibrium.

A strategy is an array with the chance of each move; tree.py explains the other words.
"""

import itertools
from collections import Counter
from collections.abc import Mapping

import numpy as np

from dominoes_rl._support.checks import InputError, brief, whole_number
from dominoes_rl._support.compiler.jit import kernel
from dominoes_rl.agents.compiled.agent import CompiledAgent, is_compiled
from dominoes_rl.agents.load import AgentSpec, load_agent
from dominoes_rl.agents.protocol import Agent, choices
from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.match import as_action, why_illegal
from dominoes_rl.engine.rules import checked_rules
from dominoes_rl.evaluate.exact.tree import InformationState, Tree

SAMPLES = 16  # answers asked of an agent that doesn't tell its probabilities


class SmallGame:
    """Exact answers for one hand of a two-player game that is small enough to walk whole.

    Figures are net points a hand, over every deal and both seats. They are exact for an agent that is
    deterministic or has `probabilities(view) -> {action: chance}`. Any other is asked 16 times a view.
    The methods take an agent object, or anything that `load_agent` takes.

    Args:
        rules: A two-player game with a small set, such as `Rules(max_pip=3, hand_size=3)`.

    Raises:
        ValueError: If the game has more players, or is too large.

    >>> game = SmallGame(Rules(max_pip=2, hand_size=2))
    >>> game.exploitability("random") > 0
    True
    >>> game.exploitability(game.equilibrium()) < 0.01
    True
    """

    def __init__(self, rules: Rules) -> None:
        from scipy.sparse import csr_array

        self.rules = checked_rules(rules)
        self._tree = tree = Tree(self.rules)
        pairs = np.array(list(tree.payoffs))
        payoffs = csr_array((list(tree.payoffs.values()), pairs.T), shape=(tree.sequences,) * 2)
        self._payoffs = (payoffs - payoffs.T).tocsr()  # to the owner of the row, in either seat
        self._choices = np.array([len(view.legal_actions) for view in tree.views], int)
        self._view_of_move = np.repeat(np.arange(len(tree.views)), self._choices)

    def points_per_hand(self, agent: AgentSpec, opponent: AgentSpec) -> float:
        """The net points a hand that `agent` can expect against `opponent`."""
        mine, theirs = (self._reach(self._strategy(each))[0] for each in (agent, opponent))
        return float(mine @ (self._payoffs @ theirs)) / 2

    def exploitability(self, agent: AgentSpec) -> float:
        """The net points a hand that a best response wins from `agent`: 0 for an equilibrium, never less."""
        return self._respond(agent)[0]

    def best_response(self, agent: AgentSpec) -> Agent:
        """The agent that wins most from `agent`, knowing how it plays but not its tiles."""
        return self._agent(self._respond(agent)[1])

    def equilibrium(self, iterations: int = 300) -> Agent:
        """An agent that nears an equilibrium as `iterations` grows: the average strategy of CFR+."""
        regrets, average = np.zeros((2, self._tree.moves))
        seats = np.array([view.seat for view in self._tree.views], int)[self._view_of_move]
        for iteration in range(1, whole_number("iterations", iterations, 1, 10**6) + 1):
            for seat in (0, 1):
                strategy, gains = self._normalised(regrets), np.zeros_like(regrets)
                reach, usage = self._reach(strategy)
                _back_up(self._tree.states, strategy, self._payoffs @ reach, gains)
                regrets = np.maximum(regrets + gains * (seats == seat), 0)
                average += iteration * usage * (seats != seat)
        return self._agent(self._normalised(average))

    def _respond(self, agent: AgentSpec) -> tuple[float, np.ndarray]:
        values = self._payoffs @ self._reach(self._strategy(agent))[0]
        response = np.zeros(self._tree.moves)
        _back_up_best(self._tree.states, values, response)
        return float(values[0] + values[1]) / 2, self._normalised(response)

    def _reach(self, strategy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The chance that a seat's own choices follow each sequence, and its sum for each move."""
        reach, usage = np.ones(self._tree.sequences), np.zeros(self._tree.moves)
        _spread(self._tree.states, strategy, reach, usage)
        return reach, usage

    def _normalised(self, odds: np.ndarray) -> np.ndarray:
        totals = np.bincount(self._view_of_move, odds)[self._view_of_move]
        return np.divide(odds, totals, out=1 / self._choices[self._view_of_move], where=totals > 0)

    def _strategy(self, spec: AgentSpec) -> np.ndarray:
        agent, rng = load_agent(spec), np.random.default_rng(0)
        return np.array([chance for view in self._tree.views for chance in _chances(agent, view, rng)], float)

    def _agent(self, strategy: np.ndarray) -> Agent:
        chances = iter(strategy.tolist())
        by_view = {
            (view.hand, view.history): tuple(itertools.islice(chances, len(view.legal_actions)))
            for view in self._tree.views
        }
        return LookupAgent(self.rules, by_view)


class LookupAgent:
    """Looks up the chance of each move by its hand and the history."""

    def __init__(self, rules: Rules, by_view: dict[tuple, tuple[float, ...]]) -> None:
        self._rules, self._by_view = rules, by_view

    def probabilities(self, view: View) -> dict[int, float]:
        chances = (1.0,) if len(choices(view)) == 1 else self._by_view.get((view.hand, view.history))
        if chances is None or view.rules != self._rules:
            raise InputError(
                f"this agent knows only {self._rules}, with a forced opening and no table errors"
            )
        return dict(zip(view.legal_actions, chances, strict=True))

    def act(self, view: View, rng: np.random.Generator) -> int:
        return int(rng.choice(view.legal_actions, p=list(self.probabilities(view).values())))


def _chances(agent: Agent, view: View, rng: np.random.Generator) -> list[float]:
    inherited = isinstance(agent, CompiledAgent) and not is_compiled(agent)  # and so not about its own `act`
    if hasattr(agent, "probabilities") and not inherited:
        told = agent.probabilities(view)
        chances = [told.get(action, 0) for action in view.legal_actions] if isinstance(told, Mapping) else [0]
        if not (min(chances) >= 0 and abs(sum(chances) - 1) < 1e-4):
            raise InputError(
                f"probabilities must share 1 among the legal actions {view.legal_actions}, not {brief(told)}"
            )
        return chances
    answers = [agent.act(view, rng) for _ in range(SAMPLES)]
    for answer in answers:
        if as_action(answer) not in view.legal_actions:
            raise InputError(why_illegal(answer, view.seat, view.legal_actions, view.rules))
    counts = Counter(map(as_action, answers))
    return [counts[action] / SAMPLES for action in view.legal_actions]


@kernel
def _spread(states: np.ndarray, strategy: np.ndarray, reach: np.ndarray, usage: np.ndarray) -> None:
    for index in range(len(states)):
        state: InformationState = states[index]
        for i in range(state.choices):
            reach[state.first_sequence + i] = reach[state.parent] * strategy[state.first_move + i]
            usage[state.first_move + i] += reach[state.first_sequence + i]


@kernel
def _back_up(states: np.ndarray, strategy: np.ndarray, values: np.ndarray, gains: np.ndarray) -> None:
    """Add each state's value to its parent's, and note what each move would gain over the strategy."""
    for index in range(len(states) - 1, -1, -1):
        state: InformationState = states[index]
        value = 0.0
        for i in range(state.choices):
            value += strategy[state.first_move + i] * values[state.first_sequence + i]
        for i in range(state.choices):
            gains[state.first_move + i] += values[state.first_sequence + i] - value
        values[state.parent] += value


@kernel
def _back_up_best(states: np.ndarray, values: np.ndarray, response: np.ndarray) -> None:
    """The same under the best moves. States with one view agree on them: the view holds all the evidence."""
    for index in range(len(states) - 1, -1, -1):
        state: InformationState = states[index]
        best = 0
        for i in range(state.choices):
            if values[state.first_sequence + i] > values[state.first_sequence + best]:
                best = i
        response[state.first_move + best] = 1
        values[state.parent] += values[state.first_sequence + best]
