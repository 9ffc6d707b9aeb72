"""Search over guessed deals: `search` guides it with the heuristic, and `master` with the network."""

from dataclasses import dataclass

import numpy as np

from dominoes_rl._support.checks import whole_number
from dominoes_rl.agents.beliefs.guesses import Guesses
from dominoes_rl.agents.beliefs.posterior import MAX_SAMPLES
from dominoes_rl.agents.compiled.agent import CompiledAgent, checked_temperature, choices, softmax
from dominoes_rl.agents.explanation import Explanation
from dominoes_rl.agents.search.endgame import solved_values
from dominoes_rl.agents.search.match_odds import typical_points
from dominoes_rl.engine import View


@dataclass(frozen=True)
class Style:
    """How a search spends its samples. Values are in typical hands."""

    samples: int  # the most hands played out for one decision
    first_round: int  # for each move; each later round doubles what it has had
    deals_a_sample: float  # how many deals are guessed and weighed
    guide_error: float  # of the guide's opinion, as a share of how much outcomes vary
    worthwhile: float  # a move is dropped when more samples are expected to gain less than this


HEURISTIC_STYLE = Style(samples=2200, first_round=48, deals_a_sample=0.3, guide_error=0.13, worthwhile=0.003)
NETWORK_STYLE = Style(samples=800, first_round=24, deals_a_sample=0.2, guide_error=0.13, worthwhile=0.004)


class Search:
    """Plays each move out in guessed deals, giving more `samples` to those that stay in the running."""

    def __init__(self, guide: CompiledAgent, style: Style, temperature: float = 0.0) -> None:
        self._guide, self._style = guide, style
        self.samples, self.temperature = style.samples, checked_temperature(temperature)

    def act(self, view: View, rng: np.random.Generator) -> int:
        actions = choices(view)
        self._guide._brain(view.rules)  # refuses rules that it can't play, even when the move is forced
        return actions[0] if len(actions) == 1 else self.explain(view, rng).action

    def explain(self, view: View, rng: np.random.Generator | None = None) -> Explanation:
        """The value of each legal move, and where the hidden tiles probably are."""
        rng, actions = rng or np.random.default_rng(0), choices(view)
        if not view.rules.placement(actions[0]):
            return Explanation(actions[0], {}, {actions[0]: 1.0}, view, self._guide)
        typical = typical_points(view.rules)
        exact = solved_values(view, typical)
        points = typical * (self._race(view, rng, typical) if exact is None else exact)
        chances = softmax(points, self.temperature)
        values, probabilities = (dict(zip(actions, each.tolist(), strict=True)) for each in (points, chances))
        return Explanation(int(rng.choice(actions, p=chances)), values, probabilities, view, self._guide)

    def _race(self, view: View, rng: np.random.Generator, typical: float) -> np.ndarray:
        """Each legal move's value. Those that drop out early keep a rough one."""
        style, actions = self._style, np.array(view.legal_actions)
        budget = whole_number("samples", self.samples, 1, MAX_SAMPLES)
        guesses = Guesses(view, self._guide, max(int(budget * style.deals_a_sample), 1), rng)
        opinion = self._guide._opinion(view) / typical
        behind = opinion - opinion.max()
        running, outcomes = np.arange(len(actions)), np.empty((0, len(actions)))
        while not len(outcomes) or (budget > 0 and len(running) > 1):
            samples = min(max(len(outcomes), style.first_round), -(-budget // len(running)))
            budget -= samples * len(running)
            outcomes = np.vstack([outcomes, guesses.play_out(actions[running], samples, typical)])
            behind[running], promise = _judge(outcomes, opinion[running], behind[running].argmax(), style)
            stays = promise > style.worthwhile
            running, outcomes = running[stays], outcomes[:, stays]
        return behind + outcomes[:, behind[running].argmax()].mean()


def _judge(
    outcomes: np.ndarray, opinion: np.ndarray, leader: int, style: Style
) -> tuple[np.ndarray, np.ndarray]:
    """How far each move is behind the best, and what sampling it further is expected to gain.

    Moves are compared with the leader on the same deals, and that is weighed against the guide's opinion.
    """
    gaps, expected = outcomes - outcomes[:, [leader]], opinion - opinion[leader]
    scatter = gaps.var(axis=0) + 1 / len(gaps)  # a few equal outcomes don't prove that all are
    scatter[leader] = scatter.max()
    noise, doubt = scatter / len(gaps), style.guide_error**2 * (scatter + gaps.mean(axis=0) ** 2)
    trust = doubt / (doubt + noise)
    behind = expected + trust * (gaps.mean(axis=0) - expected)
    behind -= behind.max()
    error = np.sqrt(trust * noise)
    # Close to the mean of max(0, x) for a normal x with that mean and error.
    promise = 0.4 * error * np.exp(-0.5 * (behind / error) ** 2) / (1 - behind / error) ** 1.5
    promise[behind.argmax()] = np.inf
    return behind, promise
