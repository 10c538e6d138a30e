"""A policy gradient on a table."""

from typing import Any

import numpy as np

from qwise.base import checks
from qwise.base.compiled import unsigned
from qwise.base.errors import InputError
from qwise.explorers import Boltzmann, Explorer
from qwise.tabular.agent import Rule
from qwise.tabular.table import Layout, Memory, Step, Table


class ActorCritic(Rule):
    """A softmax policy that follows the errors of a learned value for each state.

    error = reward + discount * critic[next_state] - critic[state]   (0 ahead on termination)
    critic[state] += step_size * error
    q[state, a] += actor_step_size * error * ((a is the action) - chance(a))

    So `q` holds preferences, not values. Sutton and Barto (2018), section 13.5, without the
    weight discount**t, which would stop it learning late in an episode.
    """

    name = "actor-critic"
    explore: Explorer = Boltzmann()
    actor_step_size: float = 0.1
    usual_steps = 1_000_000

    def checked(self) -> dict[str, Any]:
        if not isinstance(self.explore, Boltzmann):
            raise InputError(f"actor-critic acts by a softmax. Give Boltzmann, not {self.explore}.")
        size = checks.positive("actor_step_size", self.actor_step_size)
        return super().checked() | {"actor_step_size": size}

    def memory(self, layout: Layout) -> Memory:
        return {"critic": np.append(np.full(layout.states, layout.initial_value), 0)}

    def update(self, table: Table, step: Step) -> float:
        critic, row = table.memory.critic, table.row(step.state)
        error: float = step.reward + table.discount * critic[step.next_state] - critic[step.state]
        size = table.step_sizes.read(table.clock.step_size, row.total_visits() - 1)
        critic[step.state] += size * error
        push, total = self.actor_step_size * error, table.explorer.weigh(row, table.level(row))
        for pair in table.pairs(step.state):
            table.q[unsigned(pair)] -= push / total * row.scratch[unsigned(pair)]
        table.q[step.pair] += push
        return error
