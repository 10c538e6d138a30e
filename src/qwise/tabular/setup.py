"""The state of some runs as plain arrays, and the same arrays as compiled code takes them."""

from typing import Any, NamedTuple, cast

import numpy as np

from qwise.base.arrays import Floats, Ints, frozen, row_argmax, row_sums, take_rows
from qwise.base.compiled import Function
from qwise.base.errors import InputError
from qwise.base.parts import bundle, compiled_form, is_own
from qwise.base.per_run import PerRun
from qwise.base.streams import seeds
from qwise.base.user_code import compiled_for
from qwise.explorers import EpsilonGreedy, Explorer
from qwise.model.choices import Choices
from qwise.model.objective import Objective
from qwise.model.policy import Policy
from qwise.model.values import ActionValues, Values
from qwise.schedules import Schedule, as_schedule
from qwise.tabular.checked_table import CheckedTable
from qwise.tabular.table import CLOCK, NO_PAIR, Layout, Memory, Table

State = dict[str, Any]  # arrays whose first axis is the run: all that a run needs to go on
MEMORY = "memory."


class Setup(NamedTuple):
    """An agent on a set of choices, with what every run of it shares."""

    agent: Any  # a TabularAgent, which need not have an explorer, a step size or an initial value
    choices: Choices
    objective: Objective
    masked: bool

    @property
    def explorer(self) -> Explorer:
        return getattr(self.agent, "explore", EpsilonGreedy(0))

    @property
    def step_sizes(self) -> Schedule:
        return as_schedule(getattr(self.agent, "step_size", 1.0))

    @property
    def initial_value(self) -> float:
        return self.objective.sign * getattr(self.agent, "initial_value", 0.0) + 0.0

    def memory(self, outcomes: int) -> Memory:
        layout = Layout(len(self.choices.states), self.choices.pairs, outcomes, self.initial_value)
        memory: Memory = self.agent.memory(layout)
        arrays = memory.values() if isinstance(memory, dict) else [None]
        if not all(isinstance(a, np.ndarray) and (a.ndim or a.dtype.names) for a in arrays):
            raise InputError("An agent's memory must be a dict of NumPy arrays.")
        return memory

    def begin(
        self, seed: int, runs: range, outcomes: int, steps: int = 0, episodes: int = 0
    ) -> State:
        """Fresh runs, whose schedules span a budget of `steps` or `episodes`."""
        clock = np.zeros(len(runs), CLOCK)
        clock["agent_stream"]["state"], clock["world_stream"]["state"] = seeds(seed, runs, 2).T
        clock["step_share"], clock["episode_share"] = steps and 1 / steps, episodes and 1 / episodes
        clock["exploration"]["level"] = self.explorer.schedule.start
        clock["step_size"]["level"] = self.step_sizes.start
        clock["state"], clock["next_pair"] = len(self.choices.states), NO_PAIR
        q = np.full((len(runs), self.choices.pairs), self.initial_value)
        state: State = {"clock": clock, "q": q, "visits": np.zeros(q.shape)}
        if self.masked:
            state["legal"] = np.ones(q.shape, bool)
        for name, array in self.memory(outcomes).items():
            state[MEMORY + name] = np.repeat(array[None], len(runs), axis=0)
        return state

    def tables(self, state: State) -> Table:
        """Every run's table at once. `of_run` picks one out."""
        rows: Any = {
            name: PerRun(array.view(np.recarray) if array.dtype.names else array)
            for name, array in state.items()
        }
        memory = {n.removeprefix(MEMORY): a for n, a in rows.items() if n.startswith(MEMORY)}
        first_pair = self.choices.first_pair
        return (Table if is_own(self.agent) else CheckedTable)(
            rows["q"],
            rows["visits"],
            rows.get("legal"),
            np.empty(self.choices.pairs),
            rows["clock"],
            bundle("Memory", memory),
            frozen(np.append(first_pair, first_pair[-1]).astype(np.int64)),
            self.objective.discount,
            compiled_form(self.explorer),
            compiled_form(self.explorer.schedule),
            compiled_form(self.step_sizes),
        )

    def compile(self, kernel: Function, *arguments: Any) -> Function:
        parts = self.agent, self.explorer, self.explorer.schedule, self.step_sizes
        compiled = compiled_for(parts, kernel, *arguments)

        def blaming(*values: Any) -> Any:
            try:
                return compiled(*values)
            except IndexError:
                raise InputError(
                    f"{self.agent} used an index that is out of range. table.q, move and step_size "
                    "take a pair, such as step.pair. best, expected and pairs take a state."
                ) from None

        return compiled if is_own(self.agent) else cast(Function, blaming)

    def frame(self, run: State, states: Ints) -> Any:
        """One run's value, greedy action and visits in some states, with shape (1, 3, states)."""
        first, pairs = take_rows(self.choices.first_pair, states)
        some = Choices(
            self.choices.states, self.choices.actions, first, self.choices.pair_action[pairs]
        )
        part: State = {name: run[name][pairs] for name in ("q", "legal") if name in run}
        if MEMORY + "critic" in run:
            part[MEMORY + "critic"] = run[MEMORY + "critic"][states]
        policy, values, _ = self._replace(choices=some).estimates(part)
        visits = row_sums(run["visits"][pairs], first)
        with np.errstate(over="ignore"):
            return np.array([[values.array, policy.action_positions(), visits]], np.float32)

    def estimates(self, run: State) -> tuple[Policy, Values, ActionValues]:
        """One run's greedy policy and what it believes. Ties go to the first action."""
        choices, sign = self.choices, self.objective.sign
        q: Floats = np.where(run["legal"], run["q"], -np.inf) if self.masked else run["q"]
        pairs = row_argmax(q, choices.first_pair)
        values = run.get(MEMORY + "critic", np.where(pairs < 0, 0, run["q"][pairs]))
        return (
            Policy(choices, pairs),
            Values(choices, sign * values[: len(pairs)] + 0.0),
            ActionValues(choices, sign * q + 0.0, self.objective.minimize),
        )
