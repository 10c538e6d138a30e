"""Intervals over runs."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from qwise.base.arrays import Floats
from qwise.base.summary import figure

CONFIDENCE = 0.95


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        if self.low == self.high or math.isnan(self.low):
            return figure(self.value)
        return (
            f"{figure(self.value)} (95% interval {figure(self.low, 4)} to {figure(self.high, 4)})"
        )

    def within(self, least: float, most: float = math.inf) -> Self:
        """Without the part of the interval that the figure could not take."""
        return self._replace(low=max(self.low, least), high=min(self.high, most))

    def brief(self) -> tuple[str, str]:
        """The figure and its interval, as two cells of a table."""
        wide = self.low < self.high
        return self.text(self.value), f"{self.text(self.low)} to {self.text(self.high)}" * wide

    def text(self, number: float) -> str:
        return "none" if math.isnan(number) else figure(number, 4)


class Share(Interval):
    def text(self, number: float) -> str:
        return f"{100 * number:.3g}%"


class Median(Interval):
    def brief(self) -> tuple[str, str]:
        value, interval = super().brief()
        return f"median {value}", interval


class Wait(Median):
    """How long until something happens, which it may not have."""

    def brief(self) -> tuple[str, str]:
        value, interval = super().brief()
        return value.replace("median never", "not reached"), interval

    def text(self, number: float) -> str:
        return "never" if number == math.inf else super().text(number)


def mean_band(
    samples: NDArray[np.floating], confidence: float = CONFIDENCE
) -> tuple[Floats, Floats, Floats]:
    """The mean down each column and its Student-t interval. NaN entries are left out."""
    from scipy.special import stdtrit

    present = ~np.isnan(samples)
    count = present.sum(axis=0)
    with np.errstate(all="ignore"):  # too few or infinite samples give NaN, as they should
        mean = samples.sum(axis=0, where=present, dtype=np.float64) / count
        squares = np.square(samples - mean).sum(axis=0, where=present)
        reach = stdtrit(count - 1, (1 + confidence) / 2) * np.sqrt(squares / (count - 1) / count)
        return mean, mean - reach, mean + reach


def mean_interval(samples: Floats, confidence: float = CONFIDENCE) -> Interval:
    if len(samples) > 1 and samples.min() == samples.max():
        return Interval(*[float(samples[0])] * 3)
    return Interval(*map(float, mean_band(samples, confidence)))


def median_interval(samples: Floats, confidence: float = CONFIDENCE) -> Median:
    """The median and the interval that the sign test gives it. Samples may be infinite."""
    from scipy.special import bdtr

    count, ordered = len(samples), [-math.inf, *np.sort(samples).tolist(), math.inf]
    outside = int((2 * bdtr(np.arange(count // 2), count, 0.5) <= 1 - confidence).sum())
    middle = (ordered[(count + 1) // 2] + ordered[count // 2 + 1]) / 2
    return Median(0.0 if math.isnan(middle) else middle, ordered[outside], ordered[-1 - outside])


def typical(samples: Floats) -> Interval:
    """The mean or, where a sample is infinite, the median."""
    return median_interval(samples) if np.isinf(samples).any() else mean_interval(samples)


def share_interval(hits: int, trials: int) -> Interval:
    """A share and its Wilson interval."""
    from scipy.special import ndtri

    z, share = float(ndtri((1 + CONFIDENCE) / 2)), hits / trials
    middle = (hits + z * z / 2) / (trials + z * z)
    reach = z * math.sqrt(hits * (1 - share) + z * z / 4) / (trials + z * z)
    return Share(share, max(middle - reach, 0.0), min(middle + reach, 1.0))


def share_in_words(hits: int, trials: int) -> str:
    _, low, high = share_interval(hits, trials)
    return f"{hits:,} of {trials:,} (95% interval {low:.0%} to {high:.0%})"
