"""The values of fixed policies, one strongly connected component at a time.

Gaussian elimination here never subtracts (Grassmann, Taksar and Heyman, 1985): a pivot is the sum
of the chances of leaving, so it stays accurate however rarely a state is left.
"""

from dataclasses import dataclass

import numpy as np

from qwise.base.arrays import Floats, Ints, frozen
from qwise.base.compiled import inline, kernel, unsigned
from qwise.planning.components import COMPONENT, ORDER, find_components, workspace
from qwise.planning.rows import Rows

_VALUE, _LEAK, _MOVES = range(3)  # the columns of a component's equations


@dataclass(frozen=True)
class Eliminated:
    start_values: Floats  # by policy; NaN where a component was too large
    values: Floats  # of the last policy, in the states that it reaches


def eliminate(
    rows: Rows, reward: Floats, discount: float, policies: Ints, start: Floats, largest: int
) -> Eliminated:
    """Evaluate policies, which give each state a row or -1, in the states that `start` reaches.

    At discount 1, a component that is never left is worth 0 if it pays nothing, and else -inf.
    """
    states, roots = len(start), np.flatnonzero(start).astype(np.int32)
    largest = min(largest, states)
    result = Eliminated(np.full(len(policies), np.nan), np.zeros(states + 1))
    _eliminate_each(
        *rows.arrays,
        frozen(reward.view()),
        discount,
        np.array(policies, np.int32, order="C"),
        roots,
        start[roots],
        workspace(states),
        np.empty(states + 1, np.int32),
        np.empty((largest, largest + _MOVES)),
        result.values,
        result.start_values,
    )
    return result


@kernel
def _eliminate_each(
    first: Ints,
    probability: Floats,
    next_state: Ints,
    reward: Floats,
    discount: float,
    policies: Ints,
    roots: Ints,
    chances: Floats,
    work: Ints,
    column: Ints,
    equations: Floats,
    values: Floats,
    start_values: Floats,
) -> None:
    order, component = work[ORDER], work[COMPONENT]
    component[-1] = -1
    for run in range(len(policies)):
        policy = policies[run]
        reached = find_components(first, next_state, policy, roots, work)
        begin = 0
        while begin < reached:
            size = 0
            while begin + size < reached and component[order[begin + size]] == begin:
                column[order[begin + size]] = _MOVES + size
                size += 1
            if size > len(equations):
                break
            for i in range(size):
                equation, row = equations[i], policy[order[begin + i]]
                for j in range(_MOVES + size):
                    equation[j] = 0.0
                paid, leak = (reward[row] if row >= 0 else 0.0), 1 - discount
                for outcome in range(first[row], first[row + 1]):
                    after, chance = next_state[outcome], discount * probability[outcome]
                    if component[after] == begin:
                        equation[column[after]] += chance
                    else:
                        paid += chance * values[after]
                        leak += chance
                equation[_VALUE] = paid
                equation[_LEAK] = leak if first[row] < first[row + 1] else 1.0
            _solve(equations, size)
            for i in range(size):
                values[order[begin + i]] = equations[i, _VALUE]
            begin += size
        if begin == reached:
            total = 0.0
            for i in range(len(roots)):
                total += chances[i] * values[roots[i]]
            start_values[run] = total


@inline
def _solve(equations: Floats, size: int) -> None:
    """Leave each state's value in its equation."""
    closed, free, lost = True, True, False
    for i in range(size):
        closed &= equations[i, _LEAK] == 0
        free &= equations[i, _VALUE] == 0
        lost |= equations[i, _VALUE] == -np.inf
    if free or closed or lost:
        for i in range(size):
            equations[i, _VALUE] = 0.0 if free else -np.inf
        return
    for k in range(size - 1, -1, -1):
        pivot, width = equations[k], unsigned(_MOVES + k)
        leaving = 0.0
        for j in range(unsigned(_LEAK), width):
            leaving += pivot[j]
        for j in range(width):
            pivot[j] /= leaving
        for i in range(k):
            equation, chance = equations[i], equations[i, width]
            if chance != 0:
                for j in range(width):
                    equation[j] += chance * pivot[j]
    for k in range(1, size):
        value = equations[k, _VALUE]
        for i in range(k):
            value += equations[k, _MOVES + i] * equations[i, _VALUE]
        equations[k, _VALUE] = value
