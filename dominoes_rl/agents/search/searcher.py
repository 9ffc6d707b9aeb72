"""Search over guessed deals: `search` guides it with the heuristic, and `master` with the network."""

from dataclasses import dataclass

import numpy as np

from dominoes_rl._support.checks import whole_number
from dominoes_rl.agents.beliefs.guesses import Guesses
from dominoes_rl.agents.beliefs.posterior import MAX_SAMPLES
from dominoes_rl.agents.compiled.agent import CompiledAgent
from dominoes_rl.agents.explanation import Explanation
from dominoes_rl.agents.protocol import checked_temperature, choices, softmax
from dominoes_rl.agents.search.endgame import solved_values
from dominoes_rl.agents.search.match_odds import typical_points
from dominoes_rl.agents.search.playouts import play_out
from dominoes_rl.engine import Rules, View


@dataclass(frozen=True)
class SearchSettings:
    """How a search spends its samples. Values are in typical hands."""

    samples: int  # the most hands played out for one decision
    first_round: int  # for each move; each later round doubles what it has had
    deals_a_sample: float  # how many deals are guessed and weighed
    guide_error: float  # of the guide's prior, as a share of how much outcomes vary
    worthwhile: float  # a move is dropped when more samples are expected to gain less than this


HEURISTIC_SEARCH = SearchSettings(
    samples=2200, first_round=48, deals_a_sample=0.3, guide_error=0.13, worthwhile=0.003
)
NETWORK_SEARCH = SearchSettings(
    samples=800, first_round=24, deals_a_sample=0.2, guide_error=0.13, worthwhile=0.004
)


class Search:
    """`search` or `master`, as `load_agent` returns them.

    It guesses the hidden tiles many times, and plays each legal move out to the end of the hand in each
    guess. Moves that stay in the running get more of those play-outs.

    Attributes:
        samples: The most play-outs for one decision. Raise it for a stronger and slower player.
        temperature: 0 plays the best move, and more samples from a softmax of the values.
    """

    def __init__(self, guide: CompiledAgent, settings: SearchSettings, temperature: float = 0.0) -> None:
        self._guide, self._settings = guide, settings
        self.samples, self.temperature = settings.samples, checked_temperature(temperature)

    def act(self, view: View, rng: np.random.Generator) -> int:
        """One of the legal actions in this `view`. The guesses come from `rng`."""
        actions = choices(view)
        self.check_rules(view.rules)  # even when the move is forced
        return actions[0] if len(actions) == 1 else self.explain(view, rng).action

    def explain(self, view: View, rng: np.random.Generator | None = None) -> Explanation:
        """The value of each legal move in this `view`, and the move that it picks with this `rng`."""
        rng, actions = rng or np.random.default_rng(0), choices(view)
        if not view.rules.placement(actions[0]):
            return Explanation(actions[0], {}, {actions[0]: 1.0}, view, self._guide)
        typical = typical_points(view.rules)
        exact = solved_values(view, typical)
        points = typical * (self._sampled_values(view, rng, typical) if exact is None else exact)
        probs = softmax(points, self.temperature)
        values, probabilities = (dict(zip(actions, each.tolist(), strict=True)) for each in (points, probs))
        return Explanation(int(rng.choice(actions, p=probs)), values, probabilities, view, self._guide)

    def check_rules(self, rules: Rules) -> None:
        """Raise `InputError` if it can't play these `rules`. This is for the package's own use."""
        self._guide.check_rules(rules)

    def _sampled_values(self, view: View, rng: np.random.Generator, typical: float) -> np.ndarray:
        """Each legal move's value. Those that drop out early keep a rough one."""
        settings, actions = self._settings, np.array(view.legal_actions)
        budget = whole_number("samples", self.samples, 1, MAX_SAMPLES)
        guesses = Guesses(view, self._guide, max(int(budget * settings.deals_a_sample), 1), rng)
        prior = self._guide.move_values(view) / typical
        behind = prior - prior.max()
        running, outcomes = np.arange(len(actions)), np.empty((0, len(actions)))
        while not len(outcomes) or (budget > 0 and len(running) > 1):
            samples = min(max(len(outcomes), settings.first_round), -(-budget // len(running)))
            budget -= samples * len(running)
            latest = np.empty((samples, len(running)))
            play_out(guesses.sample(samples), guesses.guide, actions[running], typical, latest)
            outcomes = np.vstack([outcomes, latest])
            behind[running], expected_gain = _compare(
                outcomes, prior[running], behind[running].argmax(), settings
            )
            stays = expected_gain > settings.worthwhile
            running, outcomes = running[stays], outcomes[:, stays]
        return behind + outcomes[:, behind[running].argmax()].mean()


def _compare(
    outcomes: np.ndarray, prior: np.ndarray, leader: int, settings: SearchSettings
) -> tuple[np.ndarray, np.ndarray]:
    """How far each move is behind the best, and what sampling it further is expected to gain.

    Moves are compared with the leader on the same deals, and that is weighed against the guide's prior.
    """
    gaps, expected = outcomes - outcomes[:, [leader]], prior - prior[leader]
    variance = gaps.var(axis=0) + 1 / len(gaps)  # a few equal outcomes don't prove that all are
    variance[leader] = variance.max()
    noise, prior_variance = (
        variance / len(gaps),
        settings.guide_error**2 * (variance + gaps.mean(axis=0) ** 2),
    )
    trust = prior_variance / (prior_variance + noise)
    behind = expected + trust * (gaps.mean(axis=0) - expected)
    behind -= behind.max()
    error = np.sqrt(trust * noise)
    # Close to the mean of max(0, x) for a normal x with that mean and error.
    expected_gain = 0.4 * error * np.exp(-0.5 * (behind / error) ** 2) / (1 - behind / error) ** 1.5
    expected_gain[behind.argmax()] = np.inf
    return behind, expected_gain
