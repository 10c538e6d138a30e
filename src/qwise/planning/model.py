"""A model as the solvers take it: arrays with no labels, which they may shrink or rewrite."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from qwise.base.arrays import Bools, Floats, Ints, frozen, offsets, owners, row_sums
from qwise.model.mdp import MDP
from qwise.model.policy import Policy
from qwise.planning.rows import Rows, indices

Size = TypeVar("Size", float, Floats)

EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True, eq=False)
class Model:
    """Pair `p` pays `reward[p]` and moves by row `row[p]`. Pairs may share a row.

    A vector of values has one entry more than there are states, fixed at 0, for the end.
    A policy is each state's pair, or -1 to stop.
    """

    first_pair: Ints
    row: Ints
    reward: Floats
    rows: Rows
    floor: Floats  # 0 where a state may stop, as a terminal one must, and else -inf
    discount: float
    reward_error: float = 0.0  # from rounding, where rewards had to be computed
    distance: Ints | None = None  # the fewest moves from each state to an ending, if already known

    @classmethod
    def of(cls, mdp: MDP) -> "Model":
        given = mdp.transitions
        return cls(
            indices(mdp.choices.first_pair),
            frozen(np.arange(mdp.choices.pairs, dtype=np.uint32)),
            frozen(given.reward),
            Rows.of(given.first_outcome, given.probability, given.next_state),
            np.where(mdp.choices.terminal, 0, -np.inf),
            mdp.discount,
        )

    @classmethod
    def following(cls, mdp: MDP, policy: Policy) -> "Model":
        """The model with no choice but the policy's. Solving it evaluates the policy."""
        model, acts, error = cls.of(mdp), policy.pairs >= 0, 0.0
        taken = policy.pairs[acts] if policy.weights is None else np.flatnonzero(policy.weights)
        rows, reward = model.rows.take(taken), model.reward[taken]
        if policy.weights is not None:
            weights = policy.weights[taken]
            first = np.unique(np.searchsorted(taken, model.first_pair))
            probability = rows.probability * np.repeat(weights, rows.lengths)
            rows = Rows.of(rows.first[first], probability, rows.next_state)
            noise = (np.diff(first) + 2) * EPSILON * row_sums(weights * abs(reward), first)
            reward = row_sums(weights * reward, first)
            reward[abs(reward) <= noise] = 0  # so that a fair mix of gain and loss counts as free
            error = 2 * float(noise.max())
        row, floor = indices(np.arange(len(reward))), np.where(acts, -np.inf, 0)
        return cls(indices(offsets(acts)), row, frozen(reward), rows, floor, mdp.discount, error)

    @property
    def states(self) -> int:
        return len(self.floor)

    @cached_property
    def pair_state(self) -> Ints:
        return owners(self.first_pair)

    @cached_property
    def terminal(self) -> Bools:
        return np.equal(self.first_pair[1:], self.first_pair[:-1])

    @cached_property
    def has_choice(self) -> bool:
        return bool(len(self.row) > np.count_nonzero(self.floor))

    @cached_property
    def can_end(self) -> bool:
        return bool(self.floor.max() == 0 or self.rows.next_state.max() == self.states)

    @cached_property
    def chance_of_ending(self) -> Floats:
        """By pair."""
        return self.rows.expect(np.append(self.terminal, 1.0))[self.row]

    def first_policy(self) -> Ints:
        return np.where(self.floor == 0, -1, self.first_pair[:-1].view(np.int32))

    def pairs_in(self, policy: Ints) -> Bools:
        taken = np.zeros(len(self.row), bool)
        taken[policy[policy >= 0]] = True
        return taken

    def only(self, pairs: Ints, floor: Floats) -> "Model":
        """The model with only these pairs, which are in order. It shares its rows with this one."""
        first_pair = indices(offsets(np.bincount(self.pair_state[pairs], minlength=self.states)))
        row, reward = frozen(self.row[pairs]), frozen(self.reward[pairs])
        return replace(self, first_pair=first_pair, row=row, reward=reward, floor=floor)

    def action_values(self, values: Floats) -> Floats:
        return self.reward + self.discount * self.rows.expect(values)[self.row]

    def rounding(self, size: Size) -> Size:
        """The most that rounding, or the last digits of the probabilities, can move a backup."""
        return (self.rows.longest + 8) * EPSILON * size + self.reward_error
