"""95% intervals for a ratio of totals, such as points over hands, with one deal as one sample."""

import math
from typing import NamedTuple

import numpy as np

Interval = tuple[float, float]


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
    low, high = max(ratio.value - reach, -limit), min(ratio.value + reach, limit)
    return min(low, ratio.value), max(high, ratio.value)


def rate_interval(ratio: Ratio, most: float = 1.0) -> Interval:
    """Agresti and Coull's interval, on as many independent games as the deals are worth.

    `most` is the highest possible rate: an agent in three of four seats wins a third of the time a seat.
    """
    rate, z = min(ratio.value / most, 1.0), 1.959964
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
