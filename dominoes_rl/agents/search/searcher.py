"""Search over guessed deals: `search` guides it with the heuristic, and `master` with a network."""

import math
from dataclasses import dataclass, replace

import numpy as np

from dominoes_rl._support.checks import whole_number
from dominoes_rl.agents.beliefs import MAX_SAMPLES
from dominoes_rl.agents.compiled.agent import CompiledAgent, compile_all
from dominoes_rl.agents.compiled.state import CompiledAgents
from dominoes_rl.agents.explanation import Explanation, first_alike
from dominoes_rl.agents.guesses import GUIDE, ONE_OPPONENT, Guesses, Models, OpponentModel
from dominoes_rl.agents.networks.policy import Expert, Policy
from dominoes_rl.agents.protocol import PackageAgent, checked_temperature, choices, softmax
from dominoes_rl.agents.search.endgame import solved_values
from dominoes_rl.agents.search.guides import as_guide
from dominoes_rl.agents.search.match_odds import typical_points
from dominoes_rl.agents.search.tree import HEURISTIC_SCORE, NETWORK_SCORE, SearchTree, play_out
from dominoes_rl.engine import Rules, View

# With several other seats, both weighing and play-outs cost more. These keep a decision's time in bounds.
PLAY_OUTS_A_DEAL = 3  # what an extra deal takes from the budget
CROWDED_GAIN = 3.0  # a factor for `worthwhile`


# Sharing a search's play-outs among the moves. Values are in typical hands.
#
# Play-outs come in rounds, each as large as all those before it. After a round, a move is dropped if more
# play-outs of it are unlikely to change the choice. So a clear position costs one small round, and a close
# one the whole budget.


@dataclass(frozen=True)
class SearchSettings:
    samples: int  # the most play-outs for one decision
    first_round: float  # how many each move gets in the first round
    prior_error: float  # how far the prior is from the truth, as a share of how much outcomes vary
    worthwhile: float  # a move is dropped when more play-outs are expected to gain less than this
    deals_a_play_out: float = 0.5  # how many are guessed and weighed, for each that a move is played out in
    opponent_models: Models = ()  # with none, the other seats are taken to play roughly as the guide does

    def with_samples(self, samples: int) -> "SearchSettings":
        """With a larger budget, every move gets more play-outs, and smaller gains are worth looking for."""
        times = samples / self.samples
        return replace(
            self,
            samples=samples,
            first_round=self.first_round * times**0.75,
            worthwhile=self.worthwhile / times**0.5,
        )


HEURISTIC_SEARCH = SearchSettings(samples=5000, first_round=112, prior_error=0.25, worthwhile=0.002)
NETWORK_SEARCH = SearchSettings(samples=8000, first_round=64, prior_error=0.18, worthwhile=0.001)
TWO_PLAYER_SEARCH = replace(
    NETWORK_SEARCH, first_round=160, prior_error=0.35, deals_a_play_out=1, opponent_models=ONE_OPPONENT
)

# Few deals explain every choice of a rival that is known, so more of them are weighed.
RESPONSE_SEARCH = replace(TWO_PLAYER_SEARCH.with_samples(4000), deals_a_play_out=3)
RIVAL = 1  # its place among the agents of a play-out, after the guide


def _prior_error_factor(view: View) -> float:
    """A factor for the prior's error and the first round. Guides go wrong once draws have swollen a hand."""
    draws = sum(action == view.rules.draw_action for _, action in view.history)
    is_early = view.rules.draw and view.boneyard_size > 0 and draws <= 2
    return 0.65 if is_early else 1.5


class Rounds:
    """What the play-outs so far say of each move, and which moves are still in the running."""

    def __init__(self, prior: np.ndarray, view: View, settings: SearchSettings) -> None:
        self._prior = prior
        self._settings = settings
        self._budget = settings.samples
        self._error_factor = _prior_error_factor(view)
        self._worthwhile = settings.worthwhile * (CROWDED_GAIN if view.rules.players > 2 else 1)
        self._behind = prior - prior.max()  # how far each move is behind the best
        self._outcomes = np.empty((0, len(prior)))  # a row for each deal, a column for each running move
        self._independent = 0.0  # how many independent deals those rows are worth
        self.running = np.arange(len(prior))
        self.errors = np.zeros(len(prior))  # the standard errors of how far behind they are

    @property
    def values(self) -> np.ndarray:
        """Each move's value. One that was dropped early has only a rough one."""
        return self._behind + self._outcomes[:, self._leader].mean()

    @property
    def _leader(self) -> int:
        return int(self._behind[self.running].argmax())

    def next_size(self, spent: int = 0) -> int:
        """How many play-outs each running move gets next, or 0 at the end. `spent` went on other work."""
        done = len(self._outcomes)
        budget = self._budget - spent
        if done and (budget <= 0 or len(self.running) == 1):
            return 0
        wanted = done or round(self._settings.first_round * self._error_factor) + 1
        return min(wanted, math.ceil(budget / len(self.running)))

    def add(self, outcomes: np.ndarray, independent: float) -> None:
        self._independent += independent
        self._budget -= outcomes.size
        self._outcomes = np.vstack([self._outcomes, outcomes])
        behind, errors = self._compare()
        self._behind[self.running] = behind
        self.errors[self.running] = errors
        # Close to the mean of max(0, x) for a normal x with that mean and error.
        expected_gain = 0.4 * errors * np.exp(-0.5 * (behind / errors) ** 2) / (1 - behind / errors) ** 1.5
        stays = expected_gain > self._worthwhile
        stays[behind.argmax()] = True
        self.running = self.running[stays]
        self._outcomes = self._outcomes[:, stays]

    def _compare(self) -> tuple[np.ndarray, np.ndarray]:
        """Compare each running move with the leader on the same deals, and weigh that against the prior."""
        leader = self._leader
        prior = self._prior[self.running]
        gaps = self._outcomes - self._outcomes[:, [leader]]
        expected = prior - prior[leader]
        mean = gaps.mean(axis=0)
        variance = gaps.var(axis=0) + 1 / len(gaps)  # a few equal outcomes don't prove that all are
        variance[leader] = variance.max()
        noise = variance / self._independent
        prior_variance = (self._settings.prior_error * self._error_factor) ** 2 * (variance + mean**2)
        trust = prior_variance / (prior_variance + noise)
        behind = expected + trust * (mean - expected)
        return behind - behind.max(), np.sqrt(trust * noise)


class Search(PackageAgent):
    """`search` or `master`, as `load_agent` returns them.

    It guesses the hidden tiles many times, and plays each legal move out in each guess. The play-outs grow a
    tree of the decisions that follow, and moves that stay in the running get more of them.

    Attributes:
        samples: The most play-outs for one decision. Raise it for a stronger and slower player.
        temperature: 0 plays the best move, and more samples from a softmax of the values.
    """

    def __init__(
        self,
        guide: CompiledAgent,
        settings: SearchSettings,
        temperature: float = 0.0,
        for_two: SearchSettings | None = None,
        rival: CompiledAgent | None = None,
    ) -> None:
        self._guide = guide  # its opinion of the moves is the prior, and it plays in the play-outs
        self._settings = settings
        self._for_two = for_two or settings  # the settings for two players
        self._rival = rival  # the agent that the other sides are known to be, if any
        self.samples = settings.samples
        self.temperature = checked_temperature(temperature)

    def act(self, view: View, rng: np.random.Generator) -> int:
        """One of the legal actions in this `view`. The guesses come from `rng`."""
        actions = choices(view)
        self.check_rules(view.rules)  # even when the move is forced
        return actions[0] if len(actions) == 1 else self.decide(view, rng).action

    def explain(self, view: View, rng: np.random.Generator | None = None) -> Explanation:
        """The value of each legal move in this `view`, and the move that it picks with this `rng`."""
        rng = rng or np.random.default_rng(0)
        first = self.decide(view, rng)
        if first.exact or len(first.values) < 2:
            return first
        # A search can't see how its own tree was swayed by early luck. Another search shows that.
        second = self.decide(view, rng).values
        best = max(first.values, key=first.values.__getitem__)
        errors = {}
        for action, value in first.values.items():
            change = (first.values[best] - value) - (second[best] - second[action])
            errors[action] = math.sqrt(first.errors[action] ** 2 + change**2 / 2)
        return replace(first, errors=errors)

    def decide(self, view: View, rng: np.random.Generator) -> Explanation:
        """One search, whose errors cover only the noise of its play-outs. For the package's own use."""
        actions = choices(view)
        if not view.rules.placement(actions[0]):
            return Explanation(actions[0], {}, {actions[0]: 1.0}, view, self._guide)
        # The solver assumes that a rival never errs, and a known one may.
        exact = None if self._rival else solved_values(view)
        if exact is None:
            points, errors = self._sampled_values(view, rng)
        else:
            points = exact
            errors = np.zeros(len(exact))
        probs = softmax(points, self.temperature)
        values = dict(zip(actions, points.tolist(), strict=True))
        probabilities = dict(zip(actions, probs.tolist(), strict=True))
        by_action = dict(zip(actions, errors.tolist(), strict=True))
        action = int(rng.choice(actions, p=probs))
        return Explanation(action, values, probabilities, view, self._guide, by_action, exact is not None)

    def check_rules(self, rules: Rules) -> None:
        """Raise `InputError` if it can't play these `rules`. This is for the package's own use."""
        self._guide.check_rules(rules)

    def _sampled_values(self, view: View, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Each legal move's value in points, and the standard error of its gap to the best."""
        settings = self._for_two if view.rules.players == 2 else self._settings
        settings = settings.with_samples(whole_number("samples", self.samples, 1, MAX_SAMPLES))
        distinct, same_as = np.unique(first_alike(view), return_inverse=True)
        actions = np.array(view.legal_actions)[distinct]
        typical = typical_points(view.rules)
        unit = HEURISTIC_SCORE
        guides_typical = 0.0
        if isinstance(self._guide, Policy):
            unit = NETWORK_SCORE
            network = self._guide.network_for(view.rules)
            guides_typical = typical_points(network.rules[0]) if network.has_values else 0.0
        rounds = Rounds(unit * self._guide.move_scores(view)[distinct], view, settings)
        guesses, agents, models = self._opponents(view, rng, settings.opponent_models)
        tree = SearchTree.for_samples(settings.samples, typical, guides_typical)
        while size := rounds.next_size(PLAY_OUTS_A_DEAL * guesses.extra_deals):
            outcomes = np.empty((size, len(rounds.running)))
            deals, independent = guesses.sample(size, among=max(int(size * settings.deals_a_play_out), 1))
            play_out(deals, agents, models, tree, actions[rounds.running], outcomes)
            rounds.add(outcomes, independent)
        return typical * rounds.values[same_as], typical * rounds.errors[same_as]

    def _opponents(
        self, view: View, rng: np.random.Generator, models: Models
    ) -> tuple[Guesses, CompiledAgents, np.ndarray]:
        """The source of guesses, and the agents and the opponent models that play them out."""
        # One model weighs the choices of every other seat, and a partner doesn't play as the rival does.
        weighed_by = self._rival if self._rival and not view.rules.teams else self._guide
        guesses = Guesses(view, weighed_by, rng, models)
        if not self._rival:
            return guesses, guesses.agents, guesses.models
        agents = compile_all([self._guide, self._rival], view.rules)
        agents.states["rng"] = rng.integers(2**63, size=2)
        return guesses, agents, np.array([(RIVAL, 0, 0, False, 1)], OpponentModel.dtype)


def response_to(rival: CompiledAgent, guide: CompiledAgent, rules: Rules) -> Search:
    """A searcher for these `rules` whose one opponent model is the `rival` itself."""
    if isinstance(guide, Policy) and not isinstance(guide, Expert):
        guide = as_guide(guide.network_for(rules), guide.name, rival)
    # A share of moves at random keeps some weight on deals that don't explain every choice. With several
    # rivals, hardly any deal does.
    at_random = 0.001 if rules.players == 2 else 0.2
    itself: Models = ((GUIDE, max(rival.temperature, 1e-4), at_random, False, 1.0),)
    settings = RESPONSE_SEARCH if rules.players == 2 else NETWORK_SEARCH.with_samples(RESPONSE_SEARCH.samples)
    return Search(guide, replace(settings, opponent_models=() if rules.teams else itself), rival=rival)
