"""The clock of a deep run. After each leg it catches up, step by step, as a table's would."""

from typing import Any

import numpy as np

from qwise.base.arrays import Floats, Ints
from qwise.base.compiled import kernel
from qwise.deep.agents import DeepAgent
from qwise.experiment.job import Arrays
from qwise.experiment.plan import Plan
from qwise.schedules import Schedule, as_schedule
from qwise.tabular.loop import close_stretch
from qwise.tabular.table import CLOCK


def fresh_clock(agent: DeepAgent, plan: Plan) -> Arrays:
    clock = np.zeros((), CLOCK)
    clock["step_share" if plan.unit == "steps" else "episode_share"] = 1 / plan.span
    clock["exploration"]["level"] = agent.exploration.start
    clock["step_size"]["level"] = as_schedule(agent.step_size).start
    return {"clock": clock, "under_way": np.zeros((agent.envs, 2))}  # each one's length and return


@kernel
def catch_up(
    clocks: Any,
    under_way: Floats,
    exploration: Schedule,
    step_sizes: Schedule,
    outcomes: Any,
    level: float,
    curves: Any,
    marks: Ints,
    by_episodes: bool,
) -> None:
    """Count each step's (reward, last), move the schedules, and write a point at each mark."""
    clock, mark = clocks[0], 0
    stretch = clock.stretch
    while mark < len(marks) and marks[mark] <= (clock.episodes if by_episodes else clock.steps):
        mark += 1
    for step in range(len(outcomes)):
        env, reward = step % len(under_way), outcomes[step, 0]
        length, earned = under_way[env, 0] + 1, under_way[env, 1] + reward
        clock.steps += 1
        stretch.choices += 1
        stretch.level += level
        exploration.tick(clock.exploration, clock, False, reward)
        step_sizes.tick(clock.step_size, clock, False, reward)
        if outcomes[step, 1]:
            clock.episodes += 1
            clock.total_return += earned
            stretch.episodes += 1
            stretch.length += length
            stretch.earned += earned
            exploration.tick(clock.exploration, clock, True, earned)
            step_sizes.tick(clock.step_size, clock, True, earned)
            length = earned = 0.0
        under_way[env, 0], under_way[env, 1] = length, earned
        if mark < len(marks) and marks[mark] == (clock.episodes if by_episodes else clock.steps):
            close_stretch(stretch, curves[mark])
            mark += 1
