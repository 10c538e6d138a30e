"""Rules that learn from each step alone. Sections are those of Sutton and Barto (2018).

In all of them, `q[pair] += step_size * (target - q[pair])`. The target is the reward alone when the
episode terminates, and looks ahead as usual when it is only cut short.
"""

import numpy as np

from qwise.base.compiled import unsigned
from qwise.tabular.agent import Rule
from qwise.tabular.table import Layout, Memory, Step, Table


class QLearning(Rule):
    """Learns the best policy's values, however it explores.

    target = reward + discount * max_a q[next_state, a]. Watkins (1989); section 6.5.
    """

    name = "q-learning"

    def update(self, table: Table, step: Step) -> float:
        return table.move(step.pair, step.reward + table.discount * table.best(step.next_state))


class Sarsa(Rule):
    """Learns the values of what it does, exploration included.

    target = reward + discount * q[next_state, next_action]. Section 6.4.
    """

    name = "sarsa"

    def update(self, table: Table, step: Step) -> float:
        return table.move(step.pair, step.reward + table.discount * table.next_value(step))


class ExpectedSarsa(Rule):
    """SARSA with the next action averaged out.

    target = reward + discount * sum_a chance(a) * q[next_state, a]. Section 6.6.
    """

    name = "expected-sarsa"

    def update(self, table: Table, step: Step) -> float:
        return table.move(step.pair, step.reward + table.discount * table.expected(step.next_state))


class DoubleQ(Rule):
    """Two tables, so that lucky errors are not mistaken for good actions.

    One of them, at random, moves to reward + discount * other[next_state, its own best action].
    It acts on their mean, so the tables are kept as `q + apart` and `q - apart`.
    Van Hasselt (2010); section 6.7.
    """

    name = "double-q"

    def memory(self, layout: Layout) -> Memory:
        return {"apart": np.zeros(layout.pairs)}

    def update(self, table: Table, step: Step) -> float:
        q, apart, side = table.q, table.memory.apart, 2.0 * int(table.random() * 2) - 1
        best, ahead = -np.inf, 0.0
        for pair in table.pairs(step.next_state):
            mean, lean = q[unsigned(pair)], side * apart[unsigned(pair)]
            better = table.allows(pair) & (mean + lean > best)
            best, ahead = mean + lean if better else best, mean - lean if better else ahead
        pair = unsigned(step.pair)
        error: float = step.reward + table.discount * ahead - (q[pair] + side * apart[pair])
        half = table.step_size(step.pair) * error / 2
        q[pair] += half
        apart[pair] += side * half
        return error
