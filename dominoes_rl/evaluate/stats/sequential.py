"""A test that stops as soon as "the first agent is better" is settled."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from dominoes_rl._support.checks import InputError, brief
from dominoes_rl.evaluate.stats.intervals import Ratio

MIN_DEALS = 100  # before that, the variance is too uncertain to stop on
CAUTION = 5
DEFAULT_MARGINS = {"points": 0.5, "matches": 0.02}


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
        better, not_better = evidence >= -math.log(self.alpha), evidence <= math.log(self.beta)
        settled = np.flatnonzero((better | not_better) & (ratio.samples >= MIN_DEALS))
        if len(settled) == 0:
            return None
        return int(settled[0]), "better" if np.asarray(better)[settled[0]] else "not better"
