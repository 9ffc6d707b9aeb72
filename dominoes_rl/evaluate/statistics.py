"""The statistics of results: intervals, a sequential test and ratings. One deal is one sample."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np

from dominoes_rl._support.checks import InputError, brief

Interval = tuple[float, float]

MIN_DEALS = 100  # before that, the variance is too uncertain to stop on
CAUTION = 5
DEFAULT_MARGINS = {"points": 0.5, "matches": 0.02}

ELO = 400 / math.log(10)  # rating points for one unit of log odds
RESAMPLES = 2000


def moments(tops: np.ndarray, bottoms: np.ndarray) -> np.ndarray:
    """What each sample adds to a `Ratio`, along a new last axis."""
    return np.stack([np.ones_like(tops), tops, bottoms, tops * tops, tops * bottoms, bottoms * bottoms], -1)


class Ratio(NamedTuple):
    """Sums over the samples. They are all that an interval needs, so memory doesn't grow with the games."""

    samples: float
    top: float
    bottom: float
    top_top: float
    top_bottom: float
    bottom_bottom: float

    @property
    def value(self) -> float:
        return self.top / self.bottom

    @property
    def variance(self) -> float:
        """Of `value`, by the delta method. It needs two samples."""
        residuals = self.top_top - 2 * self.value * self.top_bottom + self.value**2 * self.bottom_bottom
        return np.maximum(residuals, 0) / self.bottom**2 * self.samples / (self.samples - 1)


def mean_interval(ratio: Ratio, limit: float = math.inf) -> Interval:
    """Student's interval, within the possible values from `-limit` to `limit`."""
    if ratio.samples < 2:
        return min(-limit, ratio.value), max(limit, ratio.value)
    reach = _student(ratio.samples) * math.sqrt(ratio.variance)
    low = max(ratio.value - reach, -limit)
    high = min(ratio.value + reach, limit)
    return min(low, ratio.value), max(high, ratio.value)


def rate_interval(ratio: Ratio, most: float = 1.0) -> Interval:
    """Agresti and Coull's interval, on as many independent games as the deals are worth.

    `most` is the highest possible rate: an agent in three of four seats wins a third of the time a seat.
    """
    rate = min(ratio.value / most, 1.0)
    z = 1.959964
    if ratio.samples < 2 or not 1e-12 < rate < 1 - 1e-12:
        games = ratio.samples  # nothing shows how alike the games of a deal are, so assume the worst
    else:
        # A few deals can all come out even by chance, so add two that behave like independent games.
        inflation = float(ratio.variance) / most**2 / (rate * (1 - rate) / ratio.bottom)
        games = ratio.bottom * (ratio.samples + 1) / (inflation * (ratio.samples - 1) + 2)
        games *= (z / _student(ratio.samples + 2)) ** 2  # Korn and Graubard's allowance for few samples
    centre = (rate * games + z * z / 2) / (games + z * z)
    reach = z * math.sqrt(centre * (1 - centre) / (games + z * z))
    return max(centre - reach, 0.0) * most, min(centre + reach, 1.0) * most


def _student(samples: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(samples - 1, 0.975))


@dataclass(frozen=True, kw_only=True)
class SequentialTest:
    """Pass one to `evaluate` to stop as soon as it is settled whether the first of two agents is better.

    It is Wald's test of "no better" against "better by `margin`", with the variance estimated as it goes.

    Args:
        margin: The least lead that matters. It is in net points a hand for single hands, where None is 0.5,
            and in match win rate for matches, where None is 0.02.
        alpha: The highest chance of calling an agent better when it is no better.
        beta: The highest chance of calling an agent not better when it is better by the margin.
    """

    margin: float | None = None
    alpha: float = 0.05
    beta: float = 0.05

    def __post_init__(self) -> None:
        for name, limit in (("margin", 1000), ("alpha", 0.5), ("beta", 0.5)):
            value = getattr(self, name)
            in_range = isinstance(value, Real) and 0 < float(value) < limit
            if not in_range and (name, value) != ("margin", None):
                raise InputError(f"{name} must be above 0 and below {limit}, not {brief(value)}")

    def first_verdict(self, sums: np.ndarray, even: float) -> tuple[int, str] | None:
        """The first row of running `Ratio` sums that settles it, and how. Equal agents score `even`."""
        assert self.margin is not None
        ratio = Ratio(*sums.T)
        with np.errstate(divide="ignore", invalid="ignore"):
            # Skewed points make an early estimate of the variance too low just when the lead looks small.
            variance = ratio.variance * (1 + CAUTION / np.sqrt(ratio.samples))
            evidence = self.margin * (ratio.value - even - self.margin / 2) / variance
        better = evidence >= -math.log(self.alpha)
        not_better = evidence <= math.log(self.beta)
        settled = np.flatnonzero((better | not_better) & (ratio.samples >= MIN_DEALS))
        if len(settled) == 0:
            return None
        return int(settled[0]), "better" if np.asarray(better)[settled[0]] else "not better"


def ratings(pairs: np.ndarray, wins: np.ndarray, games: np.ndarray, rivals: int, anchor: int) -> np.ndarray:
    """A row of (rating, low, high) for each agent, with the anchor at 0.

    In pairing p, agent `pairs[p, 0]` met `rivals` copies of `pairs[p, 1]`, and won `wins[p, b]` of the
    `games[b]` in each block of deals. With strengths a and b, it wins with chance a / (a + rivals * b).
    """
    rng = np.random.default_rng(0)
    agents = int(pairs.max()) + 1
    # Every agent gets about one imaginary win and one loss, so that a clean sweep has a finite rating.
    prior = (agents - 1) / len(pairs) / 2
    # Pairings may share their deals, so a resample weighs a block the same in all of them.
    weights = np.vstack([np.ones(len(games)), rng.exponential(size=(RESAMPLES, len(games)))])
    extra = rng.gamma(prior, size=(2, len(weights), len(pairs)))
    extra[:, 0] = prior
    won = weights @ wins.T + extra[0]
    lost = weights @ (games - wins).T + extra[1]
    fits = ELO * _fit(pairs, won, lost, math.log(rivals), anchor)
    low, high = np.quantile(fits[1:], [0.025, 0.975], axis=0)
    return np.stack([fits[0], np.minimum(low, fits[0]), np.maximum(high, fits[0])], 1).round(2) + 0.0


def _fit(pairs: np.ndarray, won: np.ndarray, lost: np.ndarray, handicap: float, anchor: int) -> np.ndarray:
    """The likeliest log strengths for each row of `won` and `lost`, by Newton's method."""
    agents = int(pairs.max()) + 1
    design = np.delete(np.eye(agents)[pairs[:, 0]] - np.eye(agents)[pairs[:, 1]], anchor, axis=1)
    crossed = np.einsum("pa,pb->pab", design, design).reshape(len(pairs), -1)
    strengths = np.zeros((len(won), agents - 1))
    for _ in range(100):
        chance = 1 / (1 + np.exp(handicap - strengths @ design.T))
        slope = (won - (won + lost) * chance) @ design
        variance = (won + lost) * chance * (1 - chance) + 1e-9
        curvature = (variance @ crossed).reshape(-1, agents - 1, agents - 1)
        step = np.linalg.solve(curvature, slope[..., None])[..., 0]
        longest = np.abs(step).max(1, keepdims=True)
        strengths += step / np.maximum(longest, 1)  # a full step can overshoot when the odds are long
        if longest.max() < 1e-7:
            break
    return np.insert(strengths, anchor, 0, axis=1)


def ratio_of(tops: np.ndarray, bottoms: np.ndarray) -> Ratio:
    """Each pair of a numerator and a denominator is one sample."""
    return Ratio(*moments(tops, bottoms).sum(axis=0).tolist())
