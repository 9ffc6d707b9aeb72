"""Exact answers for small sets: what an agent scores, the best response to it, and an equilibrium."""

import warnings
import weakref
from typing import Self

import numpy as np

from dominoes_rl._support.checks import InputError, of_kind, whole_number
from dominoes_rl.agents.compiled.positions import Positions, best_legal, known_of
from dominoes_rl.agents.load import AgentSpec
from dominoes_rl.agents.protocol import Agent, PackageAgent, choices
from dominoes_rl.engine import Rules, View
from dominoes_rl.engine.rules import checked_rules
from dominoes_rl.evaluate.exact.asking import SAMPLES, Play, play_of
from dominoes_rl.evaluate.exact.sweeps import add_regrets, back_up_best, match_regrets, values_against
from dominoes_rl.evaluate.exact.tree import GameTree, build_tree, hash_views, ranges

# A tree can take a gigabyte, so games with the same rules share one, as a script and its training runs may.
_in_use: "weakref.WeakValueDictionary[Rules, SmallGame]" = weakref.WeakValueDictionary()


class Points(float):
    """Net points a hand. It is a float, whose `exact` is False if it rests on samples of an agent's moves."""

    exact: bool

    def __new__(cls, points: float, exact: bool = True) -> Self:
        self = super().__new__(cls, points)
        self.exact = exact
        return self

    def __repr__(self) -> str:
        return super().__repr__() + ("" if self.exact else " (sampled)")


class SmallGame:
    """Exact answers for one hand of a two-player game that is small enough to walk whole.

    Figures are net points a hand, over every deal and both seats. They are exact for an agent that is
    deterministic, or has `probabilities_batch(positions)` or `probabilities(view)`. Any other is sampled 16
    times in each decision, with a warning, and the figure's `exact` attribute is then False. An agent with a
    memory is played from the deal to each decision, and is refused unless it is deterministic. The methods
    take an agent object, or anything that `load_agent` takes.

    Args:
        rules: A two-player game with a small set, such as `Rules(max_pip=3, hand_size=3)`, or Block up to
            `Rules(max_pip=4, hand_size=5, draw=False)`.

    Raises:
        ValueError: If the game has more players, or is too large.

    >>> game = SmallGame(Rules(max_pip=2, hand_size=2))
    >>> found = game.exploitability("random")
    >>> found > 0, found.exact
    (True, True)
    >>> game.exploitability(game.equilibrium()) < 0.01
    True
    """

    def __init__(self, rules: Rules) -> None:
        self.rules = checked_rules(rules)
        twin = _in_use.get(self.rules)
        self._tree: GameTree = twin._tree if twin else build_tree(self.rules)  # noqa: SLF001
        _in_use.setdefault(self.rules, self)

    def points_per_hand(self, agent: AgentSpec, opponent: AgentSpec) -> Points:
        """The net points a hand that `agent` can expect against `opponent`."""
        mine = self._play_of(agent)
        theirs = self._play_of(opponent)
        in_both_seats = np.sum(mine.reach * values_against(self._tree, theirs.reach), axis=1).mean()
        return Points(in_both_seats / 2, mine.exact and theirs.exact)

    def exploitability(self, agent: AgentSpec) -> Points:
        """The net points a hand that a best response wins from `agent`: 0 for an equilibrium, never less."""
        play = self._play_of(agent)
        points, _ = self._respond_to(play)
        return Points(points, play.exact)

    def best_response(self, agent: AgentSpec) -> Agent:
        """The agent that wins most from `agent`, knowing how it plays but not its tiles."""
        _, best_moves = self._respond_to(self._play_of(agent))
        return LookupAgent(self.rules, self._tree, best_moves)

    def equilibrium(self, iterations: int = 300) -> Agent:
        """An agent that nears an equilibrium as `iterations` grows: the average strategy of CFR+."""
        iterations = whole_number("iterations", iterations, 1, 10**6)
        averages = [self._cfr_plus(iterations, opener) for opener in (0, 1)]
        return LookupAgent(self.rules, self._tree, np.stack(averages))

    def _cfr_plus(self, iterations: int, opener: int) -> np.ndarray:
        """Each sequence's reach, summed over the iterations. In each, the table's seat 0 learns first."""
        states = self._tree.states
        regrets, strategy, average = np.zeros((3, self._tree.sequences))
        reach = np.ones_like(regrets)
        seats = np.repeat(states["seat"], states["choices"])
        for iteration in range(1, iterations + 1):
            for seat in (opener, 1 - opener):
                match_regrets(states, regrets, strategy, reach)
                add_regrets(states, seat, strategy, values_against(self._tree, reach), regrets)
                average[2:] += iteration * reach[2:] * (seats != seat)
        return average

    def _play_of(self, agent: AgentSpec) -> Play:
        play = play_of(agent, self._tree, self.rules)
        if not play.exact:
            warnings.warn(
                f"this result isn't exact: an agent that plays at random was sampled {SAMPLES} times in each "
                "decision, which overstates its exploitability; give it probabilities_batch(positions) or "
                "probabilities(view)",
                stacklevel=3,
            )
        return play

    def _respond_to(self, play: Play) -> tuple[float, np.ndarray]:
        """What a best response wins, and a flag for each of its moves."""
        values = values_against(self._tree, play.reach)
        best_moves = np.zeros(values.shape, bool)
        for opener in range(len(values)):
            back_up_best(self._tree.states, values[opener], best_moves[opener])
        return values[:, :2].mean(), best_moves


class LookupAgent(PackageAgent):
    """Looks up the probability of each move by who opened, its hand and the history.

    Those hold all the evidence about the hidden tiles, so the states that share them can share their moves.
    """

    def __init__(self, rules: Rules, tree: GameTree, odds: np.ndarray) -> None:
        """`odds` has a weight for each sequence, in a row for each opener or in one row for both."""
        self._rules = rules
        states = tree.states
        self._views, examples, view_of_state = np.unique(
            states["view"], return_index=True, return_inverse=True
        )
        sizes = states["choices"][examples]
        self._first_moves = np.cumsum(sizes) - sizes
        move_of_sequence = ranges(self._first_moves[view_of_state], states["choices"])
        self._odds = np.stack([np.bincount(move_of_sequence, row[2:]) for row in odds])

    def probabilities_batch(self, positions: Positions) -> np.ndarray:
        legal = of_kind(Positions, positions, "env.positions() or Positions.of(views)").action_mask == 1
        sizes = legal.sum(axis=1)
        decisions = sizes > 1
        moves = ranges(self._first_moves[self._find(positions, decisions)], sizes[decisions])
        openers = np.repeat(known_of(positions).tables["opener"][decisions], sizes[decisions])
        odds = np.zeros(legal.shape)
        odds[legal & decisions[:, None]] = self._odds[openers % len(self._odds), moves]
        odds = np.where(odds.any(axis=1, keepdims=True), odds, legal)  # a forced move, or one never reached
        return odds / odds.sum(axis=1, keepdims=True)

    def probabilities(self, view: View) -> dict[int, float]:
        probs = self.probabilities_batch(Positions.of([view]))[0]
        return {action: float(probs[action]) for action in view.legal_actions}

    def act_batch(self, positions: Positions, rng: np.random.Generator) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return best_legal(np.log(self.probabilities_batch(positions)), positions, 1.0, rng)

    def act(self, view: View, rng: np.random.Generator) -> int:
        return int(rng.choice(choices(view), p=list(self.probabilities(view).values())))

    def _find(self, positions: Positions, decisions: np.ndarray) -> np.ndarray:
        """The index of each decision's view."""
        views = np.empty(len(positions), np.int64)
        hash_views(known_of(positions), views)
        views = views[decisions]
        found = np.searchsorted(self._views, views)
        is_known = found < np.searchsorted(self._views, views, side="right")
        if positions.rules != self._rules or not is_known.all():
            raise InputError(
                f"this agent knows only {self._rules}, with a forced opening and no table errors"
            )
        return found
