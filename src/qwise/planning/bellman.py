"""A model as solvers take it, and the Bellman backup on which every bound rests."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qwise.base.arrays import Floats, Ints, frozen, offsets, owners, row_sums
from qwise.base.compiled import kernel, unsigned
from qwise.model.mdp import MDP
from qwise.model.policy import Policy
from qwise.planning.rows import Rows, indices
from qwise.planning.threads import in_parts

EPSILON = float(np.finfo(float).eps)
TIE = 4 * EPSILON  # an action is given up only for one that is better by more than this share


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
            error = (rows.longest + 2) * EPSILON * row_sums(weights * abs(reward), first).max()
            reward = row_sums(weights * reward, first)
        row, floor = indices(np.arange(len(reward))), np.where(acts, -np.inf, 0)
        return cls(indices(offsets(acts)), row, frozen(reward), rows, floor, mdp.discount, error)

    @property
    def states(self) -> int:
        return len(self.floor)

    @cached_property
    def pair_state(self) -> Ints:
        return owners(self.first_pair)

    @cached_property
    def can_end(self) -> bool:
        return bool(self.floor.max() == 0 or self.rows.next_state.max() == self.states)

    def first_policy(self) -> Ints:
        return np.where(self.floor == 0, -1, self.first_pair[:-1].view(np.int32))

    def action_values(self, values: Floats) -> Floats:
        if self.discount == 0:
            return self.reward.copy()
        return self.reward + self.discount * self.rows.expect(values)[self.row]

    def rounding(self, largest_value: float) -> float:
        """The most that rounding can move one backup, or a probability's last digit can."""
        return (self.rows.longest + 8) * EPSILON * largest_value + self.reward_error

    def backup(self, values: Floats, policy: Ints) -> "Backup":
        """Look one step ahead. A state keeps its pair in `policy` unless another beats it."""
        expected = self.rows.expect(values) if values.any() else np.zeros(len(self.rows))
        best, chosen = np.zeros(self.states + 1), policy.astype(np.int32)
        own = self.first_pair, self.row, self.reward, self.floor, self.discount
        parts = in_parts(_choose, self.states, len(self.row), *own, expected, values, best, chosen)
        low, high, largest, switches = zip(*parts, strict=True)
        rounding = self.rounding(2 * max(largest))
        return Backup(
            values, best, chosen, min(low), max(high), max(largest), rounding, sum(switches)
        )


@dataclass(frozen=True, eq=False)
class Backup:
    before: Floats
    after: Floats
    policy: Ints
    low: float  # the least that the policy adds to any value in one step
    high: float  # the most that any action adds
    largest: float  # absolute value, before or after
    rounding: float  # how far `low` and `high` may be off
    switches: int  # states that changed their action


@kernel
def _choose(
    begin: int,
    stop: int,
    first_pair: Ints,
    row: Ints,
    reward: Floats,
    floor: Floats,
    discount: float,
    expected: Floats,
    values: Floats,
    best: Floats,
    policy: Ints,
) -> tuple[float, float, float, int]:
    low, high, largest, switches = np.inf, -np.inf, 0.0, 0
    for state in range(unsigned(begin), unsigned(stop)):
        top, choice = floor[state], -1
        for pair in range(first_pair[state], first_pair[unsigned(state + unsigned(1))]):
            q = reward[pair] + discount * expected[row[pair]]
            choice = np.int64(pair) if q > top else choice  # type: ignore[assignment]
            top = q if q > top else top
        held = policy[state]
        kept = floor[state] if held < 0 else reward[held] + discount * expected[row[held]]
        if top - kept > TIE * abs(top):
            policy[state], kept = choice, top
            switches += 1
        best[state] = top
        low, high = min(low, kept - values[state]), max(high, top - values[state])
        largest = max(largest, max(abs(top), abs(values[state])))
    return low, high, largest, switches
