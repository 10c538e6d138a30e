"""The actions on offer in one state, as compiled code sees them."""

from typing import NamedTuple

import numpy as np

from qwise.base.arrays import Bools, Floats
from qwise.base.compiled import inline, unsigned, with_methods
from qwise.base.streams import Stream, uniform


@inline
def allows(legal: Bools | None, pair: int) -> bool:
    if legal is None:  # decided while compiling
        return True
    return legal[unsigned(pair)]  # type: ignore[no-any-return]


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
        total = 0.0
        for pair in range(self.first, self.stop):
            total += self.visits[unsigned(pair)]
        return total

    def greedy(self, stream: Stream) -> int:
        """A pair of the best value. Ties break at random."""
        best, ties, chosen = self.best(), 0, self.first
        for pair in range(self.first, self.stop):  # no branch: it could not be predicted
            tied = allows(self.legal, pair) & (self.values[unsigned(pair)] == best)
            ties += tied
            chosen = pair if tied else chosen
        if ties > 1:
            skip = int(uniform(stream) * ties)
            for pair in range(self.first, self.stop):
                tied = allows(self.legal, pair) & (self.values[unsigned(pair)] == best)
                chosen = pair if tied & (skip == 0) else chosen
                skip -= tied
        return chosen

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
