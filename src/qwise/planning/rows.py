"""Rows of probabilities, and the passes over them in which a solver spends its time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from qwise.base.arrays import Floats, Ints, frozen, offsets
from qwise.base.compiled import inline, kernel, prefetch, unsigned
from qwise.planning.threads import in_parts


def indices(array: Ints) -> Ints:
    """Positions in the one type that kernels read, so that each compiles once."""
    return frozen(array.view(np.uint32) if array.dtype == np.int32 else array.astype(np.uint32))


@dataclass(frozen=True, eq=False)
class Rows:
    """A sparse matrix. Row `i` owns the outcomes from `first[i]` to `first[i + 1]`."""

    first: Ints
    probability: Floats
    next_state: Ints

    @classmethod
    def of(cls, first: Ints, probability: Floats, next_state: Ints) -> "Rows":
        return cls(indices(first), frozen(probability), indices(next_state))

    def __len__(self) -> int:
        return len(self.first) - 1

    @property
    def size(self) -> int:
        return len(self.probability)

    @property
    def arrays(self) -> tuple[Ints, Floats, Ints]:
        return self.first, self.probability, self.next_state

    @property
    def lengths(self) -> Ints:
        return self.first[1:] - self.first[:-1]

    @cached_property
    def longest(self) -> int:
        return int(self.lengths.max(initial=0))

    def expect(self, values: Floats) -> Floats:
        """The expected value of each row's next state."""
        expected = np.empty(len(self))
        in_parts(_expect, len(self), self.size, *self.arrays, values, expected)
        return expected

    def take(self, chosen: Ints) -> "Rows":
        """A compact copy of the chosen rows, with an empty row for -1."""
        chosen = chosen.astype(np.int32)
        first = indices(offsets((self.first[chosen + 1] - self.first[chosen]) * (chosen >= 0)))
        taken = first, np.empty(first[-1]), np.empty(first[-1], np.uint32)
        in_parts(_take, len(chosen), int(first[-1]), *self.arrays, chosen, *taken)
        return Rows(first, frozen(taken[1]), frozen(taken[2]))


@inline
def expectation(
    first: Ints, probability: Floats, next_state: Ints, row: int, values: Floats
) -> Any:
    total = 0.0
    for outcome in range(first[unsigned(row)], first[unsigned(row) + unsigned(1)]):
        total += probability[outcome] * values[next_state[outcome]]
    return total


@inline
def prefetch_row(first: Ints, probability: Floats, next_state: Ints, row: int) -> None:
    begin, last = first[row], first[unsigned(row) + unsigned(1)] - 1
    prefetch(probability, begin)
    prefetch(probability, last)
    prefetch(next_state, begin)
    prefetch(next_state, last)


@kernel
def _expect(
    begin: int,
    stop: int,
    first: Ints,
    probability: Floats,
    next_state: Ints,
    values: Floats,
    expected: Floats,
) -> None:
    for row in range(begin, stop):
        expected[unsigned(row)] = expectation(first, probability, next_state, row, values)


@kernel
def _take(
    begin: int,
    stop: int,
    first: Ints,
    probability: Floats,
    next_state: Ints,
    chosen: Ints,
    new_first: Ints,
    new_probability: Floats,
    new_next_state: Ints,
) -> None:
    for row in range(begin, stop):
        shift = unsigned(first[chosen[row]]) - unsigned(new_first[row])
        for outcome in range(new_first[row], new_first[row + 1]):
            new_probability[outcome] = probability[unsigned(outcome) + shift]
            new_next_state[outcome] = next_state[unsigned(outcome) + shift]
