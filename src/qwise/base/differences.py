"""Whether one set of runs is really better than another, run by run."""

import itertools
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from qwise.base.arrays import Floats
from qwise.base.statistics import CONFIDENCE, mean_interval, median_interval

ROUNDING = 1e-9  # scores that agree to this share are a tie


class Difference(NamedTuple):
    """`a` minus `b`. With an infinite score, `mean` and its interval are those of the median."""

    a: str
    b: str
    mean: float
    low: float
    high: float
    real: bool
    test: str  # "t" or "sign"
    above: int  # the runs in which `a` has the larger score
    below: int

    @property
    def direction(self) -> int:
        return int(np.sign(self.mean if self.test == "t" else self.above - self.below))

    def favours_a(self, sign: float) -> bool:
        """Whether `a` is really better, where `sign` is 1 if more is better and -1 if less is."""
        return self.real and self.direction == sign


def differences(scores: Mapping[str, Floats], only_first: bool = False) -> list[Difference]:
    """Every pair. All the intervals hold at once with 95% confidence, by Bonferroni's rule.

    The pairs of the first alone are corrected as much, since it may be first for having done best.
    """
    pairs = itertools.islice(
        itertools.combinations(scores, 2), len(scores) - 1 if only_first else None
    )
    return [difference(scores, a, b) for a, b in pairs]


def difference(scores: Mapping[str, Floats], a: str, b: str) -> Difference:
    """One pair, corrected for all the pairs that there are."""
    from scipy.special import bdtr

    first, second, risk = scores[a], scores[b], (1 - CONFIDENCE) / math.comb(len(scores), 2)
    with np.errstate(invalid="ignore"):  # two runs that both never end are a tie
        apart = np.where(np.isclose(first, second, ROUNDING, 0), 0.0, first - second)
    above, below = int((apart > 0).sum()), int((apart < 0).sum())
    by_signs = bool(2 * bdtr(min(above, below), above + below, 0.5) < risk)
    if np.isinf(first).any() or np.isinf(second).any():
        return Difference(a, b, *median_interval(apart, 1 - risk), by_signs, "sign", above, below)
    mean, low, high = mean_interval(apart, 1 - risk)
    if mean and np.allclose(apart, mean, ROUNDING, 0):
        # With no spread a t-test is certain, though a few runs can easily agree by chance.
        low, high = (low, high) if by_signs else (-math.inf, math.inf)
        return Difference(a, b, mean, low, high, by_signs, "sign", above, below)
    return Difference(a, b, mean, low, high, low > 0 or high < 0, "t", above, below)
