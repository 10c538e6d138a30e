"""The best values of a model, by policy iteration."""

from dataclasses import dataclass

import numpy as np

from qwise.base.arrays import Floats, Ints
from qwise.planning.bellman import Model
from qwise.planning.elimination import eliminate


@dataclass(frozen=True, eq=False)
class Answer:
    values: Floats
    policy: Ints
    error_bound: float


def optimum(model: Model) -> Answer:
    step = model.backup(np.zeros(model.states + 1), model.first_policy())
    for _ in range(1000):
        everywhere = np.ones(model.states)
        policies = step.policy[None]
        found = eliminate(model.rows, model.reward, model.discount, policies, everywhere, 10_000)
        step = model.backup(found.values, step.policy)
        if step.switches == 0:
            break
    width = max(step.high, 0) - min(step.low, 0) + 2 * step.rounding
    return Answer(step.before, step.policy, width / (1 - model.discount))
