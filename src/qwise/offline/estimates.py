"""What `estimate` returns, and what both kinds of log share in getting there."""

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import polars as pl

from qwise.base.arrays import Floats
from qwise.base.statistics import CONFIDENCE, Interval
from qwise.base.summary import Summary, counted, figure, first_few
from qwise.offline.target import Target

ENOUGH = 30  # effective samples, below which an interval is not to be trusted
COLLAPSED = 10  # effective samples, below which a log ten times as long gives no answer
ROUGHLY = 0.02  # how near to 1 a mean weight counts as 1


def skewed_interval(value: float, influence: Floats, effective: float) -> Interval:
    """A score interval, from what each independent sample adds to the error.

    The variance is taken to change with the value as the samples' skew implies. For a share of
    clicks that is Wilson's interval, which leaves room above a few lucky ones.
    """
    from scipy.special import stdtrit

    count, scale = len(influence), float(abs(influence).max())
    if count < 2 or not math.isfinite(value + scale):
        return Interval(value, math.nan, math.nan)
    if scale <= 1e-14 * abs(value) / count:
        return Interval(value, value, value)
    unit = influence / scale
    squares, z = float(unit @ unit), float(stdtrit(max(effective - 1, 1), (1 + CONFIDENCE) / 2))
    skew = float(unit**2 @ unit) / squares
    shift, spread = z * z * skew / 2, z * math.sqrt(squares * count / (count - 1))
    reach = math.hypot(spread, shift)
    return Interval(value, value + scale * (shift - reach), value + scale * (shift + reach))


def collapsed(effective: float, samples: int) -> bool:
    return effective < min(COLLAPSED, samples / COLLAPSED)


def unbalanced(weights: Floats) -> bool:
    """Whether importance weights are further from a mean of 1 than luck explains."""
    luck = 3.5 * float(weights.std()) / math.sqrt(len(weights))
    return abs(float(weights.mean()) - 1) > max(ROUGHLY, luck)


def doubts(weights: Floats, effective: float, samples: int, noun: str, target: Target) -> list[str]:
    """What importance weights, whose mean should be 1, say against the estimates that use them."""
    found = []
    if target.foreign:
        listed = first_few(map(repr, target.foreign), len(target.foreign))
        found.append(f"The policy takes {listed}, which the log never does.")
    if unbalanced(weights):
        mean = float(weights.mean())
        cause = "takes actions that were not on offer in the log" if mean < 1 else "is overweighted"
        found.append(
            f"The mean weight is {figure(mean, 3)}, not 1: the policy {cause}, or the propensities "
            "are wrong. Go only by an estimate that still has an interval."
        )
    worth = f"The weights leave the worth of {figure(effective, 3)} of {counted(samples, noun)}"
    if collapsed(effective, samples):
        found.append(f"{worth}, too few for an answer. Log a policy that is closer to this one.")
    elif effective < ENOUGH:
        found.append(f"{worth}, too few to trust an interval.")
    return found


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimates(Summary):
    """Each estimate is an interval, all NaN where the log cannot support one.

    `warnings` then says why, and names whatever else speaks against the figures.
    """

    NAMES: ClassVar[dict[str, str]]  # by attribute; the first is the one to go by

    source: str
    rows: int
    behaviour: Interval  # what the log's own policy earned
    effective_sample_size: float
    warnings: list[str] = field(default_factory=list)

    def intervals(self) -> dict[str, Interval]:
        """The main estimates by name, and last the logged behaviour."""
        named = {name: getattr(self, attribute) for attribute, name in self.NAMES.items()}
        return named | {"logged behaviour": self.behaviour}

    def facts(self) -> dict[str, str]:
        return (
            {name: _text(found) for name, found in self.intervals().items()}
            | {"effective sample size": figure(self.effective_sample_size, 5)}
            | {f"warning {n}": text for n, text in enumerate(self.warnings, 1)}
        )

    def verdict(self) -> str:
        found = next(iter(self.intervals().values()))
        said = f"The policy's value is put at {found}, against {_text(self.behaviour)} as logged."
        said = "This log cannot say what the policy is worth." if math.isnan(found.value) else said
        return " ".join([said, *self.warnings])

    def to_dict(self) -> dict[str, Any]:
        return {k: v._asdict() if isinstance(v, Interval) else v for k, v in vars(self).items()}

    def to_frame(self) -> pl.DataFrame:
        """A row for each estimate."""
        rows = [(k, *v) for k, v in vars(self).items() if isinstance(v, Interval)]
        frame = pl.DataFrame(rows, ["estimate", *Interval._fields], orient="row")
        return frame.fill_nan(None)


def _text(found: Interval) -> str:
    return "the log cannot say" if np.isnan(found.value) else str(found)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BanditEstimates(Estimates):
    """The mean reward a row. Each weight is the policy's chance over the logged propensity."""

    NAMES: ClassVar = {"dr": "doubly robust", "snips": "SNIPS", "ips": "IPS"}

    ips: Interval  # the mean of weight * reward
    snips: Interval  # the same, over the mean weight
    dr: Interval  # the reward model's answer, plus the mean of weight * its error
    sndr: Interval  # the same, with the second part over the mean weight
    direct: float  # the reward model's answer alone
    mean_weight: float
    max_weight: float

    def headline(self) -> str:
        return f"{self.source}: a policy's mean per row, estimated from {counted(self.rows, 'row')}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EpisodeEstimates(Estimates):
    """The value from the start. The last four are kinds of importance sampling."""

    NAMES: ClassVar = {"model_based": "model-based", "wpdis": "weighted per-decision"}

    objective: str
    episodes: int
    propensities: str  # where they came from
    model_based: Interval
    wpdis: Interval
    per_decision: float
    weighted: float
    ordinary: float

    def headline(self) -> str:
        sizes = f"{counted(self.rows, 'row')} in {counted(self.episodes, 'episode')}"
        return f"{self.source}: what a policy would have been worth, from {sizes}"

    def facts(self) -> dict[str, str]:
        return {"objective": self.objective, "propensities": self.propensities} | super().facts()
