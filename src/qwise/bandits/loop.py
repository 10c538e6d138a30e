"""The testbed: many runs of an agent on arms whose true means are known."""

import math
from typing import Any, NamedTuple

from qwise.bandits.arms import Agent, Arms, learn
from qwise.base.arrays import Floats, Ints
from qwise.base.compiled import inline, kernel, unsigned
from qwise.base.draws import normal
from qwise.base.per_run import of_run
from qwise.base.streams import Stream, uniform

CURVES = ("reward", "regret", "best pulls")  # each summed from the first step
ABREAST = 8  # runs that take turns, so that the processor works on one while another waits


class World(NamedTuple):
    """One run's arms. Its draws never depend on the arm pulled, so all agents meet the same.

    What a bandit lacks is None, which is decided while compiling.
    """

    means: Floats
    weights: Floats | None  # arms by features
    noise: float | None
    drift: float | None


@inline
def _pay(mean: float, noise: float | None, stream: Stream) -> float:
    if noise is None:
        return 1.0 * (uniform(stream) < mean)
    return mean + noise * normal(stream)


@inline
def _wander(means: Floats, drift: float | None, binary: bool, clock: Any) -> None:
    if drift is None:
        return
    clock.best_mean = -math.inf
    for arm in range(len(means)):
        mean = means[arm] + drift * normal(clock.world_stream)
        if binary:
            mean = abs(mean - 2 * math.floor(mean / 2 + 0.5))  # it bounces off 0 and 1
        means[arm], clock.best_mean = mean, max(clock.best_mean, mean)


@inline
def _draw_context(means: Floats, weights: Floats | None, context: Floats, clock: Any) -> None:
    if weights is None:
        return
    for feature in range(len(context)):
        context[feature] = normal(clock.world_stream)
    clock.best_mean = -math.inf
    for arm in range(len(means)):
        mean = 0.0
        for feature in range(len(context)):
            mean += weights[arm, feature] * context[feature]
        means[arm], clock.best_mean = mean, max(clock.best_mean, mean)


@kernel
def draw_arms(numbers: Floats, binary: bool, clocks: Any) -> None:
    """Fill each run's row with uniform numbers if rewards are binary, and otherwise normal ones."""
    for run in range(len(clocks)):
        stream = clocks[run].world_stream
        for i in range(numbers.shape[1]):
            numbers[run, i] = uniform(stream) if binary else normal(stream)


@kernel
def pull(
    worlds: World, agent: Agent, every: Arms, curves: Any, marks: Ints, begin: int, end: int
) -> None:
    """Take each run from step `begin` to `end`, with a point of its CURVES at each mark."""
    for first in range(0, len(curves), ABREAST):
        stop, step = min(first + ABREAST, len(curves)), begin
        for mark in range(len(marks)):
            if marks[mark] <= begin:
                continue
            while step < min(marks[mark], end):
                step += 1
                for run in range(first, stop):
                    world, arms = of_run(worlds, unsigned(run)), of_run(every, unsigned(run))
                    clock = arms.clock
                    _wander(world.means, world.drift, world.noise is None, clock)
                    _draw_context(world.means, world.weights, arms.context, clock)
                    arm = agent.choose(arms)
                    mean = world.means[unsigned(arm)]
                    clock.regret += clock.best_mean - mean
                    clock.best_pulls += mean == clock.best_mean
                    learn(agent, arms, arm, _pay(mean, world.noise, clock.world_stream))
            if step < marks[mark]:
                break
            for run in range(first, stop):
                clock, point = of_run(every, run).clock, curves[run, mark]
                point[0], point[1], point[2] = clock.earned, clock.regret, clock.best_pulls
