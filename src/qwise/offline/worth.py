"""What a policy is worth by the counted model, with an interval."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qwise.base.arrays import Floats, Ints
from qwise.base.statistics import CONFIDENCE, Interval
from qwise.model.mdp import MDP
from qwise.offline.chain import Chain
from qwise.offline.counts import Counts, Tally
from qwise.offline.improve import FEWEST_ROWS

NO_ANSWER = Interval(math.nan, math.nan, math.nan)
NO_SPREAD = "rows that all pay 0, or are few and all alike, so there is no interval"


def signed(found: Interval, minimize: bool) -> Interval:
    """An interval of rewards, in the user's sign."""
    return Interval(0.0 - found.value, 0.0 - found.high, 0.0 - found.low) if minimize else found


class Sample(NamedTuple):
    """The rows that an estimate rests on."""

    counts: Counts
    tally: Tally
    model: MDP
    start_given: bool  # and so known exactly


class _Slopes(NamedTuple):
    """How the value moves."""

    row: Floats  # by outcome, with one more such row
    reward: Floats  # by outcome, with one more unit of reward in one row
    start: Floats  # by state, with one more episode that starts there


@dataclass(frozen=True, eq=False)
class Worth:
    """A policy, given by pair, on a sample. All figures are rewards.

    Where a state's actions have the shares that they had in the log, their rows form one group.
    Each other action's rows form a group of their own.
    """

    sample: Sample
    weights: Floats

    @cached_property
    def values(self) -> Floats:
        return self._chain.values

    @cached_property
    def visits(self) -> Floats:
        return self._chain.visits(self.sample.model.start)

    @cached_property
    def value(self) -> float:
        return float(self.sample.model.start @ self.values[:-1])

    def blind_chances(self, unseen: Floats | float) -> Floats:
        """By state, the chance of a step of which the log never shows the sequel.

        `unseen` is the policy's chance of an action that the log lacks there.
        """
        counts = self.sample.counts
        guessed = counts.by_state(self.weights * (counts.followed == 0))
        return unseen + self.sample.model.discount * guessed

    def blind_steps(self, unseen: Floats | float) -> float:
        """How many such steps an episode has."""
        return float(self.visits @ self.blind_chances(unseen))

    def interval(self, unseen: Floats | float = 0.0) -> Interval:
        """The values of the models that lie 95% of the way out, in the worst and best direction.

        The direction is that of the delta method. Each count moves to its own score limit, as in
        Wilson's interval, so that a value that rests on a few rare events gets room to be higher.
        """
        counts, tally, *_ = self.sample
        error, reach = self._error(self._slopes)
        rarely = (self.visits > 1e-9)[counts.state] & (counts.rows < FEWEST_ROWS)[counts.pair]
        unpaid = not (tally.reward.any() or tally.variance.any())
        if unpaid or (error == 0 and rarely.any()):  # rows that all agree are not yet certainty
            return NO_ANSWER._replace(value=self.value)
        ends = [self._moved(side * reach / error) if error else self.value for side in (-1, 1)]
        doubt = min(self.blind_steps(unseen), 1) * float(np.ptp(self.values[:-1]))
        low, high = min(*ends, self.value) - doubt, max(*ends, self.value) + doubt
        return Interval(self.value, low, high)

    def gain_over(self, other: "Worth") -> Interval:
        """The difference of two values on the same rows, whose shared luck cancels."""
        slopes = _Slopes(*map(np.subtract, self._slopes, other._slopes))
        gain, (error, reach) = self.value - other.value, self._error(slopes)
        return Interval(gain, gain - reach * error, gain + reach * error)

    @cached_property
    def _pair_group(self) -> Ints:
        counts = self.sample.counts
        as_logged = np.isclose(self.weights, counts.logged, rtol=1e-9, atol=0)
        pairs = counts.choices.pairs
        return np.where(as_logged, pairs + counts.choices.pair_state, np.arange(pairs))

    @cached_property
    def _group(self) -> Ints:
        """By outcome."""
        return self._pair_group[self.sample.counts.pair]

    def _group_sums(self, by_outcome: Floats) -> Floats:
        return np.bincount(self._group, by_outcome).astype(np.float64)[self._group]

    @cached_property
    def _group_weight(self) -> Floats:
        return np.bincount(self._pair_group, self.weights).astype(np.float64)[self._group]

    @cached_property
    def _group_rows(self) -> Floats:
        return self._group_sums(self.sample.tally.rows)

    def _chain_of(self, rows: Floats, reward: Floats) -> Chain:
        chance = self._group_weight * rows / self._group_sums(rows)
        return Chain(self.sample.counts, chance, reward, self.sample.model.discount)

    @cached_property
    def _chain(self) -> Chain:
        return self._chain_of(self.sample.tally.rows, self.sample.tally.reward)

    @cached_property
    def _target(self) -> Floats:
        counts, tally, model, _ = self.sample
        return tally.reward + model.discount * self.values[counts.next_state]

    @cached_property
    def _slopes(self) -> _Slopes:
        counts, tally, _, start_given = self.sample
        rows = np.sqrt(self._group_rows * np.maximum(self._group_rows, 1))  # less is as one row
        lever = self.visits[counts.state] * self._group_weight / rows
        mean = self._group_sums(tally.rows * self._target) / self._group_rows
        by_start = (self.values[:-1] - self.value) / counts.starts.sum() * (not start_given)
        return _Slopes(lever * (self._target - mean), lever, by_start)

    @cached_property
    def _reward_variance(self) -> Floats:
        """With one more row a group that varies as the state does, as one row shows no spread."""
        counts, tally, *_ = self.sample
        rows = np.bincount(counts.state, tally.rows)[counts.state]
        mean = np.bincount(counts.state, tally.rows * self._target)[counts.state] / rows
        squares = tally.rows * ((self._target - mean) ** 2 + tally.variance)
        spread = np.bincount(counts.state, squares)[counts.state] / rows
        return np.add(tally.variance, spread / np.maximum(self._group_rows, 1))

    @cached_property
    def _followed(self) -> Floats:
        counts = self.sample.counts
        return np.maximum(counts.followed, 1 / counts.rows)[counts.pair]

    def _error(self, slopes: _Slopes) -> tuple[float, float]:
        """The standard error, and how many of them an interval reaches (Satterthwaite, 1946)."""
        from scipy.special import stdtrit

        counts, tally, *_ = self.sample
        each = slopes.row**2 + slopes.reward**2 * self._reward_variance
        by_outcome = tally.rows * each / self._followed
        variance = by_outcome.sum() + counts.starts @ slopes.start**2
        if variance == 0:
            return 0.0, 0.0
        share = by_outcome / variance
        unsure = (share * self._group_sums(share) / np.maximum(self._group_rows - 1, 1)).sum()
        return math.sqrt(variance), float(stdtrit(1 / max(unsure, 1e-9), (1 + CONFIDENCE) / 2))

    def _moved(self, step: float) -> float:
        """The value once every count and reward has moved by `step` times its slope."""
        (_, tally, model, _), slopes = self.sample, self._slopes
        rows = tally.rows * _score_factor(step * slopes.row / self._followed)
        start = model.start * _score_factor(step * slopes.start)
        values = self._chain_of(rows, tally.reward).values[:-1]
        by_reward = (tally.rows * slopes.reward**2 * self._reward_variance / self._followed).sum()
        return float(start @ values / start.sum() + step * by_reward)


def _score_factor(change: Floats) -> Floats:
    """What a count is multiplied by at its score limit, where `change` is the first-order part."""
    return np.asarray(np.exp(2 * np.arcsinh(change / 2)))
