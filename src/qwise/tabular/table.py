"""What a rule is given: one run's table, and the step that was just taken."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qwise.base.arrays import Bools, Floats, Ints
from qwise.base.compiled import unsigned, with_methods
from qwise.base.rows import Row, allows
from qwise.base.streams import uniform
from qwise.explorers import Explorer
from qwise.schedules import CLOCK_FIELDS, Schedule

NO_PAIR = -1

# Sums since the last point of the learning curves.
STRETCH = np.dtype([(name, "f8") for name in ("episodes", "length", "earned", "choices", "level")])

# Every single number that one run keeps.
CLOCK = np.dtype(
    [
        *CLOCK_FIELDS,
        ("state", "i8"),
        ("next_pair", "i8"),  # an action that the rule has already chosen, or NO_PAIR
        ("age", "i8"),  # of the episode under way
        ("earned", "f8"),  # in the episode under way
        ("total_return", "f8"),  # of the finished episodes
        ("stretch", STRETCH),
        ("outcomes_seen", "i8"),  # distinct ones, by agents that keep a model
    ]
)


Memory = dict[str, NDArray[Any]]


class Layout(NamedTuple):
    """What an agent may know when it asks for memory."""

    states: int
    pairs: int
    outcomes: int  # room for distinct (pair, next state) outcomes
    initial_value: float  # as a reward, even where the problem has costs


class Step(NamedTuple):
    """One transition, by position. `pair` is the state and action together, and indexes `q`.

    If the episode terminated, `next_state` is one past the last state, and is worth 0.
    If it was only cut short, `next_state` is where it stood.
    """

    state: int
    pair: int
    reward: float
    next_state: int
    terminated: bool
    last: bool  # terminated or cut short


@with_methods
class Table(NamedTuple):
    """One run's estimates. Costs have been negated, so larger is always better."""

    q: Floats  # by pair: what explorers and the greedy policy rank actions by
    visits: Floats  # by pair, the step being learned from included
    legal: Bools | None  # by pair, as last seen, where actions are masked
    scratch: Floats
    clock: Any
    memory: Any  # the arrays that the agent asked for
    first_pair: Ints
    discount: float
    explorer: Explorer
    exploration: Schedule
    step_sizes: Schedule

    def end(self) -> int:
        """The state after an episode terminates. It has no actions."""
        return len(self.first_pair) - 2

    def row(self, state: int) -> Row:
        first, stop = self.first_pair[unsigned(state)], self.first_pair[unsigned(state + 1)]
        return Row(self.q, self.visits, self.legal, self.scratch, first, stop)

    def pairs(self, state: int) -> Iterable[int]:
        """The pairs of a state. Under an action mask, test each with `allows`."""
        return range(self.first_pair[unsigned(state)], self.first_pair[unsigned(state + 1)])

    def allows(self, pair: int) -> bool:
        return allows(self.legal, pair)

    def best(self, state: int) -> float:
        """The largest value in a state."""
        return 0.0 if state == self.end() else self.row(state).best()

    def expected(self, state: int) -> float:
        """The mean value of what the explorer would do in a state."""
        if state == self.end():
            return 0.0
        row = self.row(state)
        return self.explorer.expected(row, self.level(row))

    def next_value(self, step: Step) -> float:
        """Choose the next action now, as on-policy rules must, and return its value."""
        if step.terminated:
            return 0.0
        self.clock.next_pair = self.explore(step.next_state)
        return self.q[unsigned(self.clock.next_pair)]  # type: ignore[no-any-return]

    def step_size(self, pair: int) -> float:
        return self.step_sizes.read(self.clock.step_size, self.visits[unsigned(pair)] - 1)

    def move(self, pair: int, target: float) -> float:
        """Move a value towards a target by the step size, and return the error before the move."""
        error: float = target - self.q[unsigned(pair)]
        self.q[unsigned(pair)] += self.step_size(pair) * error
        return error

    def random(self) -> float:
        """A number in [0, 1) from this run's seeded stream."""
        return uniform(self.clock.agent_stream)

    def level(self, row: Row) -> float:
        return self.exploration.read(self.clock.exploration, row.total_visits())

    def explore(self, state: int) -> int:
        row = self.row(state)
        level = self.level(row)
        self.note_exploration(level)
        return self.explorer.choose(row, level, self.clock.agent_stream)

    def note_exploration(self, level: float) -> None:
        self.clock.stretch.choices += 1
        self.clock.stretch.level += level
