"""Ways to choose an action while learning. Ties always break at random."""

import math
from typing import Any

from qwise.base.compiled import inline, unsigned
from qwise.base.parts import Part
from qwise.base.rows import Row, allows
from qwise.base.streams import Stream, uniform
from qwise.schedules import TINY, Schedule, as_schedule, checked_level


class Explorer(Part):
    """Its one setting may follow a schedule, and reaches these methods as `level`."""

    @property
    def schedule(self) -> Schedule:
        return as_schedule(next(iter(self.settings().values())))

    def weigh(self, row: Row, level: float) -> float:
        """Put weights in proportion to each pair's chance in `row.scratch`. Return their sum."""
        raise NotImplementedError

    def choose(self, row: Row, level: float, stream: Stream) -> int:
        return row.draw(row.scratch, self.weigh(row, level), stream)

    def expected(self, row: Row, level: float) -> float:
        """The mean value of the pair that it would choose."""
        total, mean = self.weigh(row, level), 0.0
        for pair in range(row.first, row.stop):
            mean += row.scratch[unsigned(pair)] * row.values[unsigned(pair)]
        return mean / total


class EpsilonGreedy(Explorer):
    """Any legal action with chance `epsilon`, and otherwise the best."""

    epsilon: float | Schedule = 0.1

    def checked(self) -> dict[str, Any]:
        return {"epsilon": checked_level("epsilon", self.epsilon, 1)}

    def choose(self, row: Row, level: float, stream: Stream) -> int:
        return row.any(stream) if uniform(stream) < level else row.greedy(stream)

    def weigh(self, row: Row, level: float) -> float:
        greedy, random = (1 - level) / mark_best(row), level / row.size()
        for pair in range(row.first, row.stop):
            weight = random + greedy * row.scratch[unsigned(pair)]
            row.scratch[unsigned(pair)] = weight if allows(row.legal, pair) else 0.0
        return 1.0

    def expected(self, row: Row, level: float) -> float:
        total = 0.0
        for pair in range(row.first, row.stop):
            total += row.values[unsigned(pair)] if allows(row.legal, pair) else 0.0
        return (1 - level) * row.best() + level / row.size() * total


class Boltzmann(Explorer):
    """Chances in proportion to `exp(value / temperature)`."""

    temperature: float | Schedule = 1.0

    def checked(self) -> dict[str, Any]:
        return {"temperature": checked_level("temperature", self.temperature)}

    def weigh(self, row: Row, level: float) -> float:
        best, coldness, total = row.best(), 1 / max(level, TINY), 0.0
        for pair in range(row.first, row.stop):
            # Measured from the best value, so that nothing overflows.
            behind = (row.values[unsigned(pair)] - best) * coldness
            weight = math.exp(behind) if allows(row.legal, pair) else 0.0
            row.scratch[unsigned(pair)] = weight
            total += weight
        return total


class UCB(Explorer):
    """The best `value + c * sqrt(ln t / n)`, after trying each action once.

    `t` counts visits to the state and `n` those to the pair. Auer, Cesa-Bianchi and Fischer (2002).
    """

    c: float | Schedule = math.sqrt(2)

    def checked(self) -> dict[str, Any]:
        return {"c": checked_level("c", self.c)}

    def choose(self, row: Row, level: float, stream: Stream) -> int:
        return self.upper_bounds(row, level).greedy(stream)

    def weigh(self, row: Row, level: float) -> float:
        return mark_best(self.upper_bounds(row, level))

    def upper_bounds(self, row: Row, level: float) -> Row:
        reach = level * math.sqrt(math.log(max(row.total_visits(), 1.0)))
        for pair in range(row.first, row.stop):
            visits = row.visits[unsigned(pair)]
            bonus = reach / math.sqrt(visits) if visits else math.inf
            row.scratch[unsigned(pair)] = row.values[unsigned(pair)] + bonus
        return row.scored(row.scratch)


@inline
def mark_best(row: Row) -> float:
    """Put 1 in `row.scratch` for each best pair and 0 for the others. Return how many are best."""
    best, ties = row.best(), 0.0
    for pair in range(row.first, row.stop):
        tied = allows(row.legal, pair) & (row.values[unsigned(pair)] == best)
        row.scratch[unsigned(pair)] = tied
        ties += tied
    return ties
