"""The built-in bandits.

`arms` is a count or a list of labels. `means` is a list, or a mapping from labels to means.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from qwise.base import checks
from qwise.base.arrays import Floats, frozen
from qwise.base.errors import InputError
from qwise.model.bandit import LARGEST, Bandit, arm_labels
from qwise.model.labels import Labels


def bernoulli(arms: Any = None, means: Any = None, drift: float = 0.0) -> Bandit:
    """Ten arms that pay 0 or 1, with chances drawn for each run or given as `means`."""
    return Bandit(*_arms(arms, means, 0, 1), None, checks.number("drift", drift, 0, 1))


def gaussian(arms: Any = None, means: Any = None, noise: float = 1.0, drift: float = 0.0) -> Bandit:
    """The ten-armed testbed: normal means, and normal rewards around them.

    Sutton and Barto (2018), section 2.3.
    """
    sizes = checks.number("noise", noise, 0, LARGEST), checks.number("drift", drift, 0, LARGEST)
    return Bandit(*_arms(arms, means, -LARGEST, LARGEST), *sizes)


def drifting(arms: Any = 10, noise: float = 1.0, drift: float = 0.01) -> Bandit:
    """Ten arms whose means start equal, and each take a random walk.

    Sutton and Barto (2018), exercise 2.5.
    """
    labels = arm_labels(arms)
    return gaussian(labels.items, np.zeros(len(labels)), noise, drift)


def linear(arms: Any = 10, features: int = 5, noise: float = 1.0) -> Bandit:
    """Ten arms whose means are linear in a context that is new at each step.

    Features are standard normal, and weights are scaled so that the means have a variance of 1.
    """
    noise, features = checks.number("noise", noise, 0, LARGEST), checks.count("features", features)
    return Bandit(arm_labels(arms), None, noise, features=features)


def _arms(arms: Any, means: Any, low: float, high: float) -> tuple[Labels, Floats | None]:
    if means is None:
        return arm_labels(10 if arms is None else arms), None
    if isinstance(means, str) or not isinstance(means, Iterable):
        raise InputError(f"means must be a list, or a mapping from arms to means, not {means!r}.")
    if isinstance(means, Mapping):
        if arms is not None:
            raise InputError("These means already name their arms. Leave out arms.")
        arms, means = list(means), means.values()
    if isinstance(arms, set | frozenset) or isinstance(means, set | frozenset):
        raise InputError("A set has no order to pair arms with means. Give lists, or a mapping.")
    means = list(means)
    labels = arm_labels(len(means) if arms is None else arms)
    if len(labels) != len(means):
        raise InputError(f"There are {len(labels)} arms and {len(means)} means. Give one for each.")
    named = zip(labels, means, strict=True)
    checked = [checks.number(f"The mean of arm {arm!r}", mean, low, high) for arm, mean in named]
    return labels, frozen(np.array(checked))
