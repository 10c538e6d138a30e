"""The actions on offer in one state, as compiled code sees them."""

import math
from typing import NamedTuple

import numpy as np

from qwise.base.arrays import Bools, Floats
from qwise.base.compiled import inline, inline_in_any_order, unsigned, with_methods
from qwise.base.streams import Stream, uniform


@inline
def allows(legal: Bools | None, pair: int) -> bool:
    if legal is None:  # decided while compiling
        return True
    return legal[unsigned(pair)]  # type: ignore[no-any-return]


@inline_in_any_order
def _sum_of_counts(counts: Floats, first: int, stop: int) -> float:
    total = 0.0
    for pair in range(first, stop):
        total += counts[unsigned(pair)]
    return total


@with_methods
class Row(NamedTuple):
    """The pairs from `first` to `stop` that `legal` allows. None allows them all.

    Whatever the values are, even NaN, a pair that these methods return lies in the row.
    """

    values: Floats
    visits: Floats
    legal: Bools | None
    scratch: Floats  # room for a number a pair, indexed like `values`
    first: int
    stop: int

    def best(self) -> float:
        best = -np.inf
        for pair in range(self.first, self.stop):
            value = self.values[unsigned(pair)]
            best = value if allows(self.legal, pair) & (value > best) else best
        return best

    def size(self) -> int:
        size = 0
        for pair in range(self.first, self.stop):
            size += allows(self.legal, pair)
        return size

    def total_visits(self) -> float:
        return _sum_of_counts(self.visits, self.first, self.stop)

    def greedy(self, stream: Stream) -> int:
        """A pair of the best value. Ties break at random."""
        best, ties, offset = self.best(), 0, 0
        for pair in range(self.first, self.stop):  # no branch: it could not be predicted
            tied = allows(self.legal, pair) & (self.values[unsigned(pair)] == best)
            ties += tied
            offset += pair - self.first if tied else 0
        if ties > 1:
            skip, seen, offset = int(uniform(stream) * ties), 0, 0
            for pair in range(self.first, self.stop):
                seen += allows(self.legal, pair) & (self.values[unsigned(pair)] == best)
                offset += seen <= skip
        return self.first + offset

    def first_best(self) -> int:
        best, chosen = -np.inf, self.first
        for pair in range(self.first, self.stop):
            value = self.values[unsigned(pair)] if allows(self.legal, pair) else -np.inf
            chosen = pair if value > best else chosen
            best = value if value > best else best
        return chosen

    def any(self, stream: Stream) -> int:
        """A pair at random."""
        while True:
            pair = self.first + int(uniform(stream) * (self.stop - self.first))
            if allows(self.legal, pair):
                return pair

    def draw(self, weights: Floats, total: float, stream: Stream) -> int:
        """A pair with a chance in proportion to its weight. An illegal pair must weigh 0."""
        left, chosen = uniform(stream) * total, self.first
        for pair in range(self.first, self.stop):
            weight = weights[unsigned(pair)]
            chosen = pair if (left >= 0) & (weight > 0) else chosen
            left -= weight
        return chosen

    def scored(self, values: Floats) -> "Row":
        """The same pairs with other values."""
        return Row(values, self.visits, self.legal, self.scratch, self.first, self.stop)


@inline
def mark_best(row: Row) -> float:
    """Put 1 in `row.scratch` for each best pair and 0 for the others. Return how many are best."""
    best, ties = row.best(), 0.0
    for pair in range(row.first, row.stop):
        tied = allows(row.legal, pair) & (row.values[unsigned(pair)] == best)
        row.scratch[unsigned(pair)] = tied
        ties += tied
    return ties


@inline
def softmax(row: Row, coldness: float) -> float:
    """Put weights in proportion to `exp(coldness * value)` in `row.scratch`. Return their sum."""
    best, total = row.best(), 0.0
    for pair in range(row.first, row.stop):
        # Measured from the best value, so that nothing overflows.
        behind = (row.values[unsigned(pair)] - best) * coldness
        weight = math.exp(behind) if allows(row.legal, pair) else 0.0
        row.scratch[unsigned(pair)] = weight
        total += weight
    return total
