"""Ways to choose an action while learning. Ties always break at random."""

import math
from collections.abc import Hashable, Iterable
from typing import Any, ClassVar

import numpy as np

from qwise.bandits.agent import Averages
from qwise.bandits.live import Learner
from qwise.base.compiled import inline, unsigned
from qwise.base.parts import Part
from qwise.base.rows import Row, allows, mark_best, softmax
from qwise.base.streams import Stream, uniform
from qwise.schedules import TINY, Schedule, as_schedule, checked_level


class Explorer(Part):
    """Its one setting may follow a schedule, and reaches these methods as `level`.

    On a bandit, an explorer is an agent by itself.
    """

    name: ClassVar[str] = ""  # on the command line

    @property
    def schedule(self) -> Schedule:
        return as_schedule(next(iter(self.settings().values())))

    def start(self, arms: int | Iterable[Hashable], *, seed: int = 0) -> Learner:
        """A bandit learner for a service of your own. Give the arms as a count or as labels."""
        return Averages(self).start(arms, seed=seed)

    def scores(self, row: Row, level: float) -> Row:
        """What it ranks the pairs by."""
        return row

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

    name = "epsilon-greedy"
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

    name = "boltzmann"
    temperature: float | Schedule = 1.0

    def checked(self) -> dict[str, Any]:
        return {"temperature": checked_level("temperature", self.temperature)}

    def weigh(self, row: Row, level: float) -> float:
        return softmax(row, 1 / max(level, TINY))


class UCB(Explorer):
    """The best `value + c * sqrt(ln t / n)`, after trying each action once.

    `t` counts visits to the state and `n` those to the pair. Auer, Cesa-Bianchi and Fischer (2002).
    """

    name = "ucb"
    c: float | Schedule = math.sqrt(2)

    def checked(self) -> dict[str, Any]:
        return {"c": checked_level("c", self.c)}

    def choose(self, row: Row, level: float, stream: Stream) -> int:
        return self.scores(row, level).greedy(stream)

    def weigh(self, row: Row, level: float) -> float:
        return mark_best(self.scores(row, level))

    def scores(self, row: Row, level: float) -> Row:
        reach = level * _root_of_log(row.total_visits())
        for pair in range(row.first, row.stop):
            visits = row.visits[unsigned(pair)]
            bonus = reach * (1 / math.sqrt(visits)) if visits else math.inf
            row.scratch[unsigned(pair)] = row.values[unsigned(pair)] + bonus
        return row.scored(row.scratch)


_ROOTS_OF_LOGS = np.sqrt(np.log(np.arange(4096).clip(1)))


@inline
def _root_of_log(count: float) -> float:
    """Looked up while it is small, since the whole choice waits for it."""
    small = count < len(_ROOTS_OF_LOGS)
    return _ROOTS_OF_LOGS[unsigned(int(count))] if small else math.sqrt(math.log(count))
