"""What a bandit agent is given: one run's knowledge of its arms."""

from typing import Any, NamedTuple

import numpy as np

from qwise.base.arrays import Bools, Floats
from qwise.base.compiled import inline, unsigned, with_methods
from qwise.base.rows import Row
from qwise.schedules import CLOCK_FIELDS

Agent = Any  # the compiled form of a BanditAgent

# Every single number that one run keeps. To a schedule, each pull is an episode too.
CLOCK = np.dtype(
    [
        *CLOCK_FIELDS,
        ("earned", "f8"),
        ("regret", "f8"),
        ("best_pulls", "f8"),
        ("best_mean", "f8"),
    ]
)


@with_methods
class Arms(NamedTuple):
    values: Floats  # by arm: its estimated mean
    visits: Floats  # by arm: its rewards so far, without the one being learned from
    memory: Floats  # arms by whatever else the agent keeps
    legal: Bools | None  # by arm: whether it is on offer
    scratch: Floats  # by arm
    work: Floats  # WORK rows, each with room for the arms or the features
    context: Floats
    clock: Any

    def row(self) -> Row:
        return Row(self.values, self.visits, self.legal, self.scratch, 0, len(self.values))

    def scored(self) -> Row:
        """The arms, ranked by what has been put in `scratch`."""
        return self.row().scored(self.scratch)

    def average(self, arm: int, reward: float) -> None:
        at = unsigned(arm)
        self.values[at] += (reward - self.values[at]) / (self.visits[at] + 1)


@inline
def learn(agent: Agent, arms: Arms, arm: int, reward: float) -> None:
    clock = arms.clock
    agent.update(arms, arm, reward)
    arms.visits[unsigned(arm)] += 1
    clock.steps += 1
    clock.episodes += 1
    clock.earned += reward
    agent.exploration.tick(clock.exploration, clock, False, reward)
    agent.exploration.tick(clock.exploration, clock, True, reward)
    agent.step_sizes.tick(clock.step_size, clock, False, reward)
    agent.step_sizes.tick(clock.step_size, clock, True, reward)
