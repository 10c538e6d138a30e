"""Checks that an environment keeps to Gymnasium's interface."""

import inspect
import math
from typing import Any

import numpy as np

from qwise.base.errors import InputError


def random_action(space: Any, info: dict[str, Any]) -> Any:
    mask = info.get("action_mask")
    return (
        space.sample() if mask is None else space.sample(checked_mask(mask, space.n).view(np.int8))
    )


def checked_mask(mask: Any, actions: int, state: object = None) -> Any:
    mask = np.asarray(mask, bool)
    if mask.shape != (actions,):
        raise InputError(f"An action mask must have one entry for each of {actions} actions.")
    if not any(mask.tolist()):
        raise InputError(
            f"No action is legal{'' if state is None else f' in state {state!r}'}, but the episode "
            "has not terminated. Allow an action there, or mark the step as terminated."
        )
    return mask


def checked_reward(name: str, reward: Any) -> float:
    try:
        if math.isfinite(reward):
            return float(reward)
    except TypeError:
        pass
    raise InputError(f"{name} gave the reward {reward!r}. It must be one finite number.")


def check_one_step(name: str, env: Any) -> None:
    """Refuse the usual slips now, by name, and not as a traceback in the middle of a run."""
    takes = inspect.signature(env.unwrapped.reset).parameters.values()
    if not any(p.name == "seed" or p.kind is p.VAR_KEYWORD for p in takes):
        raise InputError(f"{name} needs reset(self, *, seed=None, options=None), to be seeded.")
    info = _unpacked(f"{name}.reset", env.reset(seed=0), "observation", "info")[-1]
    env.action_space.seed(0)
    parts = "observation", "reward", "terminated", "truncated", "info"
    stepped = _unpacked(f"{name}.step", env.step(random_action(env.action_space, info)), *parts)
    checked_reward(name, stepped[1])


def _unpacked(call: str, result: Any, *parts: str) -> Any:
    if not (
        isinstance(result, tuple) and len(result) == len(parts) and isinstance(result[-1], dict)
    ):
        raise InputError(
            f"{call} must return ({', '.join(parts)}), where info is a dict, not {result!r:.200}."
        )
    return result
