"""The one learning loop. `act` and `learn` serve models, environments and users' own loops."""

from typing import Any

import numpy as np

from qwise.base.arrays import Ints
from qwise.base.compiled import inline, kernel, unsigned
from qwise.base.per_run import of_run
from qwise.tabular.table import NO_PAIR, Step, Table
from qwise.tabular.world import World

Agent = Any  # the compiled form of a TabularAgent
CURVES = ("return", "length", "exploration")


@inline
def act(agent: Agent, table: Table, state: int) -> int:
    pair: int = table.clock.next_pair
    if pair == NO_PAIR:
        pair = agent.choose(table, state)
    table.clock.next_pair = NO_PAIR
    return pair


@inline
def learn(agent: Agent, table: Table, step: Step) -> float:
    clock = table.clock
    table.visits[unsigned(step.pair)] += 1
    error: float = agent.update(table, step)
    clock.steps += 1
    clock.age += 1
    clock.earned += step.reward
    _tick(table, False, step.reward)
    if step.last:
        clock.episodes += 1
        clock.total_return += clock.earned
        clock.stretch.episodes += 1
        clock.stretch.length += clock.age
        clock.stretch.earned += clock.earned
        _tick(table, True, clock.earned)
        clock.age, clock.earned, clock.next_pair = 0, 0.0, NO_PAIR
    return error


@inline
def _tick(table: Table, episode: bool, earned: float) -> None:
    table.exploration.tick(table.clock.exploration, table.clock, episode, earned)
    table.step_sizes.tick(table.clock.step_size, table.clock, episode, earned)


@inline
def close_stretch(stretch: Any, point: Any) -> None:
    """Write one point of each of the CURVES, NaN if no episode has ended, and begin anew."""
    point[0] = stretch.earned / stretch.episodes
    point[1] = stretch.length / stretch.episodes
    point[2] = stretch.level / stretch.choices
    stretch.episodes = stretch.length = stretch.earned = stretch.choices = stretch.level = 0.0


@kernel
def interact(
    world: World,
    agent: Agent,
    tables: Table,
    curves: Any,
    marks: Ints,
    by_episodes: bool,
    fuel: int,
) -> bool:
    """Take each run through `marks`, with a point of its curves at each. Say if all got there.

    No run takes more than `fuel` steps in one call, since compiled code cannot be interrupted.
    """
    finished = True
    for run in range(len(curves)):
        table = of_run(tables, run)
        clock, end = table.clock, table.end()
        state, empty = clock.state, clock.steps + fuel
        for mark in range(len(marks)):
            if (clock.episodes if by_episodes else clock.steps) >= marks[mark]:
                continue
            steps = empty if by_episodes else min(empty, marks[mark])
            episodes = marks[mark] if by_episodes else -1
            while clock.steps < steps and clock.episodes != episodes:
                if state == end:
                    state = world.start(clock.world_stream)
                pair = act(agent, table, state)
                next_state, reward = world.sample(pair, clock.world_stream)
                terminated = next_state == end
                last = terminated | (clock.age + 1 == world.time_limit)
                learn(agent, table, Step(state, pair, reward, next_state, terminated, last))
                state = end if last else next_state
            if (clock.episodes if by_episodes else clock.steps) < marks[mark]:
                finished = False
                break
            close_stretch(clock.stretch, curves[run, mark])
        clock.state = state
    return finished


@kernel
def refresh_greedy(q: Any, first_pair: Ints, greedy: Any, changed: Any) -> bool:
    """Update each run's greedy pairs, and mark runs where they changed. Say if all are finite."""
    finite = True
    for run in range(len(q)):
        values, changes = q[run], 0
        for state in range(len(first_pair) - 1):
            best, chosen = -np.inf, NO_PAIR
            for pair in range(first_pair[state], first_pair[state + 1]):
                value = values[unsigned(pair)]
                finite &= abs(value) < np.inf
                chosen = pair if value > best else chosen
                best = value if value > best else best
            changes += greedy[run, state] != chosen
            greedy[run, state] = chosen
        changed[run] = changes > 0
    return finite
