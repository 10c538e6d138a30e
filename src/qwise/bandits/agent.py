"""What every bandit agent is, and the one that an explorer stands for."""

from collections.abc import Hashable, Iterable
from typing import Any, ClassVar, Self

import numpy as np

from qwise.bandits.arms import Arms
from qwise.bandits.live import Learner
from qwise.base import checks
from qwise.base.arrays import Floats
from qwise.base.compiled import unsigned
from qwise.base.errors import InputError
from qwise.base.parts import Part
from qwise.base.rows import Row, mark_best
from qwise.model.bandit import LARGEST
from qwise.schedules import ByVisits, Constant, Schedule, as_schedule, checked_level


class BanditAgent(Part):
    """Unless it says otherwise, it keeps sample averages and takes the arm of the best score."""

    name: ClassVar[str] = ""  # on the command line
    contextual: ClassVar[bool] = False

    @property
    def exploration(self) -> Schedule:
        return Constant(0)

    @property
    def step_sizes(self) -> Schedule:
        return Constant(0)

    @property
    def first_value(self) -> float:
        return 0.0

    @property
    def binary(self) -> bool:
        """Whether it takes only rewards of 0 and 1."""
        return False

    def suited_to(self, binary: bool) -> Self:
        """With whatever was left open settled by the kind of reward."""
        return self

    def memory(self, features: int) -> Floats:
        """What it keeps for a new arm, besides a value and a count."""
        return np.zeros(0)

    def means(self, arms: Arms) -> Row:
        return arms.row()

    def scores(self, arms: Arms) -> Row:
        """What it ranks the arms by, before any random draw."""
        return self.means(arms)

    def weigh(self, arms: Arms) -> float:
        """Put weights in proportion to each arm's chance in `arms.scratch`. Return their sum."""
        return mark_best(self.scores(arms))

    def choose(self, arms: Arms) -> int:
        return self.scores(arms).greedy(arms.clock.agent_stream)

    def update(self, arms: Arms, arm: int, reward: float) -> None:
        arms.average(arm, reward)

    def start(self, arms: int | Iterable[Hashable], *, seed: int = 0) -> Learner:
        """A learner for a service of your own. Give the arms as a count or as labels."""
        return Learner(self, arms, seed)


class Averages(BanditAgent):
    """An explorer on a bandit, with a step size or an optimistic start.

        value[arm] += step_size * (reward - value[arm])

    With no step size these are sample averages, which is what an explorer by itself keeps.
    Sutton and Barto (2018), sections 2.4 to 2.7.
    """

    explore: Any
    step_size: float | Schedule | None = None
    initial_value: float = 0.0

    def checked(self) -> dict[str, Any]:
        if not (isinstance(self.explore, Part) and hasattr(self.explore, "schedule")):
            raise InputError(
                f"explore must be an explorer, such as EpsilonGreedy(0.1), not {self.explore!r}."
            )
        return {
            "step_size": None if self.step_size is None else checked_step(self.step_size, 1),
            "initial_value": checks.number("initial_value", self.initial_value, -LARGEST, LARGEST),
        }

    @property
    def exploration(self) -> Schedule:
        return as_schedule(self.explore.schedule)

    @property
    def step_sizes(self) -> Schedule:
        return ByVisits(half=1) if self.step_size is None else as_schedule(self.step_size)

    @property
    def first_value(self) -> float:
        return self.initial_value

    def level(self, arms: Arms) -> float:
        return self.exploration.read(arms.clock.exploration, float(arms.clock.steps))

    def scores(self, arms: Arms) -> Row:
        return self.explore.scores(arms.row(), self.level(arms))  # type: ignore[no-any-return]

    def weigh(self, arms: Arms) -> float:
        return self.explore.weigh(arms.row(), self.level(arms))  # type: ignore[no-any-return]

    def choose(self, arms: Arms) -> int:
        arm: int = self.explore.choose(arms.row(), self.level(arms), arms.clock.agent_stream)
        return arm

    def update(self, arms: Arms, arm: int, reward: float) -> None:
        at = unsigned(arm)
        step_size = self.step_sizes.read(arms.clock.step_size, arms.visits[at])
        arms.values[at] += step_size * (reward - arms.values[at])


def checked_step(given: object, high: float) -> float | Schedule:
    step_size = checked_level("step_size", given, high)
    checks.positive("step_size", as_schedule(step_size).start)
    return step_size
