"""Agents that plan on what they have counted. Sections are those of Sutton and Barto (2018).

The book's versions keep only each pair's last outcome. These keep counts, so they are right in
random worlds too, and the same in the book's deterministic ones.
"""

from typing import Any

import numpy as np

from qwise.base import checks
from qwise.base.compiled import unsigned
from qwise.explorers import Explorer
from qwise.tabular.agent import Rule, TabularAgent, checked_exploration
from qwise.tabular.counts import NONE, count, counts_memory, look_ahead, recall
from qwise.tabular.queue import most_urgent, queue_memory, urge
from qwise.tabular.table import Layout, Memory, Step, Table


class DynaQ(Rule):
    """Q-learning on each real step, and on `planning_steps` remembered ones.

    A remembered step is a pair that it has tried, at random, with one of its outcomes. Section 8.2.
    """

    name = "dyna-q"
    planning_steps: int = 5
    usual_steps = 300_000

    def checked(self) -> dict[str, Any]:
        steps = checks.count("planning_steps", self.planning_steps, 0, 10**6)
        return super().checked() | {"planning_steps": steps}

    def memory(self, layout: Layout) -> Memory:
        tried = {"tried": np.zeros(layout.pairs, np.int64), "tried_count": np.zeros(1, np.int64)}
        return counts_memory(layout) | tried

    def update(self, table: Table, step: Step) -> float:
        error = table.move(step.pair, step.reward + table.discount * table.best(step.next_state))
        memory = table.memory
        if table.visits[step.pair] == 1:
            memory.tried[memory.tried_count[0]] = step.pair
            memory.tried_count[0] += 1
        count(table, step)
        for _ in range(self.planning_steps):
            pair = memory.tried[unsigned(int(table.random() * memory.tried_count[0]))]
            outcome = memory.outcomes[unsigned(recall(table, pair))]
            table.move(pair, outcome.reward + table.discount * table.best(outcome.next_state))
        return error


class Sweeping(TabularAgent):
    """After each step, backs up its state and then those whose successors have changed most."""

    planning_steps: int = 5
    usual_steps = 100_000

    def checked(self) -> dict[str, Any]:
        steps = checks.count("planning_steps", self.planning_steps, 0, 10**6)
        return super().checked() | {"planning_steps": steps}

    def memory(self, layout: Layout) -> Memory:
        values = np.append(np.full(layout.states, layout.initial_value), 0)
        return counts_memory(layout) | queue_memory(layout) | {"values": values}

    def back_up(self, table: Table, state: int) -> tuple[float, float]:
        """Renew a state from the counts. Return its change, and one that is too small to matter."""
        raise NotImplementedError

    def update(self, table: Table, step: Step) -> float:
        return self.sweep(table, step)

    def sweep(self, table: Table, step: Step) -> float:
        memory, state = table.memory, step.state
        target = step.reward + table.discount * table.best(step.next_state)
        error: float = target - table.q[step.pair]
        count(table, step)
        for left in range(self.planning_steps, -1, -1):
            change, least = self.back_up(table, state)
            at = memory.first_into[unsigned(state)] if change else NONE
            while at != NONE:
                outcome = memory.outcomes[unsigned(at)]
                chance = outcome.count / table.visits[unsigned(outcome.pair)]
                urge(memory, outcome.state, chance * change, least)
                at = outcome.same_next_state
            if left == 0 or memory.heap[0] == 0:
                break
            state = most_urgent(memory)
        return error


class PrioritizedSweeping(Sweeping):
    """Plans backwards from where values have changed most, `planning_steps` states a step.

    q[pair] = the mean over its counted outcomes of reward + discount * max_a q[next_state, a], so
    it has no step size. Moore and Atkeson (1993); section 8.4.
    """

    name = "prioritized-sweeping"
    explore: Explorer = Rule.explore
    initial_value: float = 0.0

    def checked(self) -> dict[str, Any]:
        return super().checked() | checked_exploration(self.explore, self.initial_value)

    def back_up(self, table: Table, state: int) -> tuple[float, float]:
        values = table.memory.values
        for pair in table.pairs(state):
            if table.visits[unsigned(pair)]:
                table.q[unsigned(pair)] = look_ahead(table, pair, values)[0]
        before, values[state] = values[state], table.best(state)
        return abs(values[state] - before), 1e-6 * abs(before)
