"""Sharing a search's play-outs among the moves. Values are in typical hands.

Play-outs come in rounds, each as large as all those before it. After a round, a move is dropped if more
play-outs of it are unlikely to change the choice. So a clear position costs one small round, and a close one
the whole budget.
"""

from dataclasses import dataclass, replace

import numpy as np

from dominoes_rl.engine import View


@dataclass(frozen=True)
class SearchSettings:
    samples: int  # the most play-outs for one decision
    first_round: float  # how many each move gets in the first round
    prior_error: float  # how far the prior is from the truth, as a share of how much outcomes vary
    worthwhile: float  # a move is dropped when more play-outs are expected to gain less than this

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


def _doubt(view: View) -> float:
    """A factor for the prior's error and the first round. Guides go wrong once draws have swollen a hand."""
    draws = sum(action == view.rules.draw_action for _, action in view.history)
    is_early = view.rules.draw and view.boneyard_size > 0 and draws <= 2
    return 0.65 if is_early else 1.5


class Rounds:
    """What the play-outs so far say of each move, and which moves are still in the running."""

    def __init__(self, prior: np.ndarray, view: View, settings: SearchSettings) -> None:
        self._prior, self._settings, self._budget = prior, settings, settings.samples
        self._doubt = _doubt(view)
        self._behind = prior - prior.max()  # how far each move is behind the best
        self._outcomes = np.empty((0, len(prior)))  # a row for each deal, a column for each running move
        self.running = np.arange(len(prior))
        self.errors = np.zeros(len(prior))  # the standard errors of how far behind they are

    @property
    def values(self) -> np.ndarray:
        """Each move's value. One that was dropped early has only a rough one."""
        return self._behind + self._outcomes[:, self._leader].mean()

    @property
    def _leader(self) -> int:
        return int(self._behind[self.running].argmax())

    def next_size(self) -> int:
        """How many play-outs each running move gets next, or 0 when the search is over."""
        done = len(self._outcomes)
        if done and (self._budget <= 0 or len(self.running) == 1):
            return 0
        wanted = done or round(self._settings.first_round * self._doubt) + 1
        return min(wanted, -(-self._budget // len(self.running)))

    def add(self, outcomes: np.ndarray) -> None:
        self._budget -= outcomes.size
        self._outcomes = np.vstack([self._outcomes, outcomes])
        behind, errors = self._compare()
        self._behind[self.running], self.errors[self.running] = behind, errors
        # Close to the mean of max(0, x) for a normal x with that mean and error.
        expected_gain = 0.4 * errors * np.exp(-0.5 * (behind / errors) ** 2) / (1 - behind / errors) ** 1.5
        stays = expected_gain > self._settings.worthwhile
        stays[behind.argmax()] = True
        self.running, self._outcomes = self.running[stays], self._outcomes[:, stays]

    def _compare(self) -> tuple[np.ndarray, np.ndarray]:
        """Compare each running move with the leader on the same deals, and weigh that against the prior."""
        leader, prior = self._leader, self._prior[self.running]
        gaps, expected = self._outcomes - self._outcomes[:, [leader]], prior - prior[leader]
        mean = gaps.mean(axis=0)
        variance = gaps.var(axis=0) + 1 / len(gaps)  # a few equal outcomes don't prove that all are
        variance[leader] = variance.max()
        noise = variance / len(gaps)
        prior_variance = (self._settings.prior_error * self._doubt) ** 2 * (variance + mean**2)
        trust = prior_variance / (prior_variance + noise)
        behind = expected + trust * (mean - expected)
        return behind - behind.max(), np.sqrt(trust * noise)
