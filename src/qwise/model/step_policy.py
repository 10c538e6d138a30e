"""A policy for each step of a finite horizon."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qwise.base import checks
from qwise.base.errors import InputError
from qwise.model.policy import Policy


class StepPolicy(Policy):
    """`policy.at_step(step)` is the policy of one step, counted from 0.

    `policy[state]` is the first step's action. To act, call `policy(state, step=step)`.
    """

    def __init__(self, steps: Sequence[Policy]) -> None:
        super().__init__(steps[0].choices, steps[0].pairs, steps[0].weights)
        self.steps = steps

    def at_step(self, step: int) -> Policy:
        return self.steps[checks.count("step", step, 0, len(self.steps) - 1)]

    def __call__(
        self,
        state: Any,
        rng: np.random.Generator | None = None,
        *,
        mask: Any = None,
        step: int | None = None,
    ) -> Any:
        if step is None:
            raise InputError("This policy changes from step to step. Call it with step=0 and up.")
        return self.at_step(step)(state, rng)
