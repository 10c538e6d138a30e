"""What every tabular agent is."""

from collections.abc import Hashable, Sequence
from typing import Any, ClassVar

from qwise.base import checks
from qwise.base.errors import InputError
from qwise.base.parts import Part
from qwise.explorers import EpsilonGreedy, Explorer
from qwise.schedules import ByVisits, Schedule, checked_level
from qwise.tabular.learner import Learner
from qwise.tabular.table import Layout, Memory, Step, Table


class TabularAgent(Part):
    """Anything that runs on the shared loop. Most agents subclass `Rule`."""

    name: ClassVar[str] = ""  # on the command line
    usual_steps: ClassVar[int] = 2_000_000  # the budget when none is given

    def checked(self) -> dict[str, Any]:
        if type(self).update is TabularAgent.update:
            raise InputError(f"{type(self).__name__} needs a method update(self, table, step).")
        return super().checked()

    def memory(self, layout: Layout) -> Memory:
        """Further arrays for one run, which `update` finds in `table.memory`."""
        return {}

    def choose(self, table: Table, state: int) -> int:
        """The pair to try in a state."""
        return table.explore(state)

    def update(self, table: Table, step: Step) -> float:
        """Learn from one step, and return the temporal-difference error."""
        raise NotImplementedError

    def start(
        self,
        states: int | Sequence[Hashable],
        actions: int | Sequence[Hashable],
        *,
        discount: float,
        seed: int = 0,
        minimize: bool = False,
    ) -> Learner:
        """A learner for a loop of your own. Give states and actions as counts or as labels."""
        return Learner(self, states, actions, discount, seed, minimize)


class Rule(TabularAgent):
    """An agent that moves a table of values by a step size, and chooses with an explorer.

    Subclass it, add any settings as fields, and write `update`. It compiles into the shared loop.
    """

    step_size: float | Schedule = ByVisits(half=50)
    explore: Explorer = EpsilonGreedy(ByVisits(half=300, floor=0.2))
    initial_value: float = 0.0

    def checked(self) -> dict[str, Any]:
        step_size = checked_level("step_size", self.step_size, 1)
        checks.positive("step_size", getattr(step_size, "start", step_size))
        exploration = checked_exploration(self.explore, self.initial_value)
        return super().checked() | exploration | {"step_size": step_size}


def checked_exploration(explore: object, initial_value: object) -> dict[str, Any]:
    if not isinstance(explore, Explorer):
        raise InputError(
            "explore must be an explorer, such as EpsilonGreedy(0.1), Boltzmann(1) or UCB(2), "
            f"not {explore!r}."
        )
    return {"initial_value": checks.number("initial_value", initial_value)}
