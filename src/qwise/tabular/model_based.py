"""Learning from as few steps as possible."""

import math
from typing import Any

import numpy as np

from qwise.base import checks
from qwise.base.compiled import unsigned
from qwise.tabular.counts import look_ahead
from qwise.tabular.planners import Sweeping
from qwise.tabular.queue import urge
from qwise.tabular.table import Layout, Memory, Step, Table

# `lowest` and `highest` are the rewards seen. The rest is renewed at step `due`.
OUTLOOK = np.dtype([(n, "f8") for n in ("lowest", "highest", "due", "scale", "ceiling", "doubt")])

HEADROOM = 4.0  # the ceiling lies this many scales above the best value found
DOUBT = 0.05  # imagined visits that reach the ceiling, while every outcome has been seen once
NEGLIGIBLE = 1e-5  # of the scale


class ModelBased(Sweeping):
    """Counts what happens, plans on the counts, and explores where it has reason to hope.

    `q` holds the counted model's own values, and gives the policy. It acts on a second table:

        hope = counted reward + discount * next hopes + optimism * standard error of q
        hope += (ceiling - hope) * doubt / (visits + doubt)

    The ceiling follows the rewards and values seen, so their units do not matter. The doubt grows
    with the square root of the steps taken, so no action is given up on for good.
    """

    name = "model-based"
    planning_steps: int = 10
    optimism: float = 1.0

    def checked(self) -> dict[str, Any]:
        return super().checked() | {"optimism": checks.number("optimism", self.optimism, 0)}

    def memory(self, layout: Layout) -> Memory:
        return super().memory(layout) | {
            "hopes": np.zeros(layout.pairs),
            "hoped_values": np.zeros(layout.states + 1),
            "outlook": np.array([(np.inf, -np.inf, 0, 0, 0, 0)], OUTLOOK),
        }

    def choose(self, table: Table, state: int) -> int:
        row = table.row(state)
        pair = row.scored(table.memory.hopes).greedy(table.clock.agent_stream)
        table.note_exploration(table.q[pair] < row.best() or table.visits[pair] == 0)
        return pair

    def update(self, table: Table, step: Step) -> float:
        outlook = table.memory.outlook[0]
        if not outlook.lowest <= step.reward <= outlook.highest or table.clock.steps >= outlook.due:
            outlook.lowest = min(outlook.lowest, step.reward)
            outlook.highest = max(outlook.highest, step.reward)
            self.renew_outlook(table)
        return self.sweep(table, step)

    def renew_outlook(self, table: Table) -> None:
        """Move the ceiling and the doubt, and queue the states whose hopes rest on them."""
        memory, clock, outlook = table.memory, table.clock, table.memory.outlook[0]
        top = outlook.highest
        for state in range(table.end()):
            if table.row(state).total_visits():
                top = max(top, memory.values[state])
        outlook.scale = max(outlook.highest - outlook.lowest, abs(top)) or 1.0
        before, outlook.ceiling = outlook.ceiling, top + HEADROOM * outlook.scale
        seen_each = (clock.steps + 1) / (clock.outcomes_seen + 1)
        outlook.doubt = self.optimism * DOUBT * math.sqrt(seen_each)
        outlook.due = 1.1 * clock.steps + 10
        for state in range(table.end()):
            for pair in table.pairs(state):
                if table.visits[pair] == 0:
                    memory.hopes[pair] = outlook.ceiling
            if table.row(state).total_visits():
                urge(memory, state, abs(outlook.ceiling - before) + 0.01 * outlook.scale, 0.0)
            else:
                memory.hoped_values[state] = outlook.ceiling

    def back_up(self, table: Table, state: int) -> tuple[float, float]:
        memory, outlook, row = table.memory, table.memory.outlook[0], table.row(state)
        worst, least = np.inf, NEGLIGIBLE * outlook.scale
        for pair in table.pairs(state):
            visits = table.visits[unsigned(pair)]
            if visits:
                value, variance = look_ahead(table, pair, memory.values)
                hope = look_ahead(table, pair, memory.hoped_values)[0]
                hope += self.optimism * math.sqrt(variance / visits)
                hope += (outlook.ceiling - hope) * outlook.doubt / (visits + outlook.doubt)
                memory.hopes[unsigned(pair)] = min(hope, outlook.ceiling - 100 * least)
                table.q[unsigned(pair)], worst = value, min(worst, value)
        for pair in table.pairs(state):
            if table.visits[unsigned(pair)] == 0:  # the first to be tried, the last to be trusted
                table.q[unsigned(pair)] = worst - least
        value, hope = row.best(), row.scored(memory.hopes).best()
        change = abs(value - memory.values[state]) + abs(hope - memory.hoped_values[state])
        memory.values[state], memory.hoped_values[state] = value, hope
        return change, least
