"""The sparse arrays of a model, and the one gate through which every model is validated."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qwise.base.arrays import Floats, Ints, frozen, offsets, row_sums, take_rows
from qwise.base.errors import InputError, several
from qwise.model.choices import Choices
from qwise.model.labels import END, Labels

SUM_TOLERANCE = 1e-5  # passes float32 and six typed decimals, and refuses 0.333
MOST_OUTCOMES = 2**31 - 1


class Arrays(NamedTuple):
    """A model as compiled code takes it. Unsigned indices spare it a wrap-around test."""

    first_pair: Ints
    first_outcome: Ints
    probability: Floats
    next_state: Ints
    reward: Floats  # expected, by pair


@dataclass(frozen=True, eq=False, repr=False)
class Transitions:
    """Read-only outcomes. Pair `p` owns those from `first_outcome[p]` to `first_outcome[p + 1]`.

    Every probability is above 0, and a pair may list a next state twice. The next state `end`, one
    past the last state, ends the episode, so a vector of values has one more entry, fixed at 0.
    """

    choices: Choices
    first_outcome: Ints
    probability: Floats
    next_state: Ints
    reward: Floats  # expected, by pair
    outcome_reward: Floats | None  # None where every outcome of a pair pays the same
    landing: Ints | None  # the state shown after each outcome, where even an ending shows one

    @property
    def end(self) -> int:
        return len(self.choices.states)

    @cached_property
    def arrays(self) -> Arrays:
        return Arrays(
            frozen(self.choices.first_pair.view(np.uint32)),
            frozen(self.first_outcome.view(np.uint32)),
            frozen(self.probability.view()),
            frozen(self.next_state.view(np.uint32)),
            frozen(self.reward.view()),
        )

    def reward_by_outcome(self) -> Floats:
        if self.outcome_reward is not None:
            return self.outcome_reward
        return np.repeat(self.reward, np.diff(self.first_outcome))

    def outcomes_of(self, pair: int) -> range:
        return range(self.first_outcome[pair], self.first_outcome[pair + 1])

    def paid(self, pair: int, outcome: int) -> float:
        by_outcome = self.outcome_reward
        return float(self.reward[pair] if by_outcome is None else by_outcome[outcome])

    def negated(self) -> "Transitions":
        by_outcome = None if self.outcome_reward is None else frozen(0.0 - self.outcome_reward)
        return replace(self, reward=frozen(0.0 - self.reward), outcome_reward=by_outcome)


@dataclass(frozen=True)
class Draft:
    """A model as a reader found it: pairs in any order, nothing checked, nothing copied.

    States and actions are positions in their labels. Give `reward` by pair, or `outcome_reward`.
    """

    states: Labels
    actions: Labels
    pair_state: Ints
    pair_action: Ints
    first_outcome: Ints
    probability: Floats
    next_state: Ints
    reward: Floats | None = None
    outcome_reward: Floats | None = None
    landing: Ints | None = None
    place: Callable[[int, int], str] | None = None  # where a file holds a state and an action

    def keep_pairs(self, pairs: Ints) -> "Draft":
        """The draft with only these pairs, in this order."""
        return replace(
            self._keep_outcomes(*take_rows(self.first_outcome, pairs)),
            pair_state=self.pair_state[pairs],
            pair_action=self.pair_action[pairs],
            reward=None if self.reward is None else self.reward[pairs],
        )

    def without_impossible_outcomes(self) -> "Draft":
        if self.probability.all():
            return self
        possible = np.flatnonzero(self.probability)
        return self._keep_outcomes(np.searchsorted(possible, self.first_outcome), possible)

    def _keep_outcomes(self, first_outcome: Ints, kept: Ints) -> "Draft":
        return replace(
            self,
            first_outcome=first_outcome,
            probability=self.probability[kept],
            next_state=self.next_state[kept],
            outcome_reward=None if self.outcome_reward is None else self.outcome_reward[kept],
            landing=None if self.landing is None else self.landing[kept],
        )

    def name_pair(self, pair: int) -> str:
        state, action = self.states[self.pair_state[pair]], self.actions[self.pair_action[pair]]
        return f"state {state!r} under action {action!r}"

    def name_outcome(self, outcome: int) -> str:
        pair = int(np.searchsorted(self.first_outcome, outcome, side="right")) - 1
        after = self.next_state[outcome]
        target = END if after == len(self.states) else self.states[after]
        return f"{self.name_pair(pair)} to {target!r}"

    def finish(self) -> Transitions:
        """Validate, sort, rescale each pair's probabilities to sum to 1, and copy."""
        if len(self.pair_state) == 0:
            raise InputError("No state has a legal action, so there is nothing to decide.")
        if len(self.probability) > MOST_OUTCOMES:
            raise InputError(f"A model can have at most {MOST_OUTCOMES:,} outcomes.")
        draft = self.without_impossible_outcomes()._sorted()
        probability = draft._rescaled_probability()
        reward, outcome_reward = draft._rewards(probability)
        first_pair = offsets(np.bincount(draft.pair_state, minlength=len(self.states)))
        return Transitions(
            Choices(self.states, self.actions, frozen(first_pair), _indices(draft.pair_action)),
            _indices(draft.first_outcome),
            frozen(probability),
            _indices(draft.next_state),
            frozen(reward),
            None if outcome_reward is None else frozen(outcome_reward),
            None if draft.landing is None else _indices(draft.landing),
        )

    def _sorted(self) -> "Draft":
        key = self.pair_state.astype(np.int64) * len(self.actions) + self.pair_action
        if (key[1:] > key[:-1]).all():
            return self
        order = np.argsort(key, kind="stable")
        repeated = order[1:][np.diff(key[order]) == 0]
        if len(repeated):
            raise InputError(
                f"The pair of {self.name_pair(repeated[0])} is listed twice. List each pair once."
            )
        return self.keep_pairs(order)

    def _rescaled_probability(self) -> Floats:
        probability, most = self.probability, 1 + SUM_TOLERANCE
        if not (probability.min(initial=0) >= 0 and probability.max(initial=0) <= most):
            bad = int(np.argmin((probability >= 0) & (probability <= most)))
            raise InputError(
                f"The probability from {self.name_outcome(bad)} is {probability[bad]:g}. "
                "It must be a number from 0 to 1."
            )
        sums = row_sums(probability, self.first_outcome)
        off = np.flatnonzero(np.abs(sums - 1) > SUM_TOLERANCE)
        if len(off):
            raise several((self._bad_sum(pair, sums[pair]) for pair in off.tolist()), len(off))
        divisor = np.repeat(sums, np.diff(self.first_outcome))
        return np.divide(probability, divisor, out=divisor)

    def _bad_sum(self, pair: int, total: float) -> str:
        place = self.place and self.place(self.pair_state[pair], self.pair_action[pair])
        return (
            f"{f'{place}: ' if place else ''}Transitions from {self.name_pair(pair)} sum to "
            f"{total:.6g}, not 1. Add the missing outcome or rescale them."
        )

    def _rewards(self, probability: Floats) -> tuple[Floats, Floats | None]:
        by_pair = self.outcome_reward is None
        given = np.asarray(self.reward if by_pair else self.outcome_reward, np.float64)
        if not np.isfinite(given).all():
            bad = int(np.argmin(np.isfinite(given)))
            place = self.name_pair(bad) if by_pair else self.name_outcome(bad)
            raise InputError(f"The reward from {place} is {given[bad]}. Give a finite number.")
        if by_pair:
            return given.copy(), None
        first = given[self.first_outcome[:-1]]
        if np.array_equal(given, np.repeat(first, np.diff(self.first_outcome))):
            return first, None
        return row_sums(probability * given, self.first_outcome), given.copy()


def _indices(array: Ints) -> Ints:
    return frozen(array.astype(np.int32))
