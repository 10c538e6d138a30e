"""Proving a bound on total reward, where a small residual alone proves nothing.

If no action can add to `upper` in one step, no policy that ends is worth more than `upper`. If a
policy adds to `lower` in every state, it is worth at least `lower`. Both vectors are found as small
corrections to the values, and kept apart from them, so that rounding does not swallow them.
"""

import itertools
import math
from dataclasses import replace

import numpy as np

from qwise.base.arrays import Floats, Ints, frozen
from qwise.base.compiled import kernel
from qwise.planning.bellman import Backup
from qwise.planning.methods import automatic
from qwise.planning.model import EPSILON, Model

MARGINS = (1, 1e-4, 1e-8, 1e-12)  # shares of the residual. The wide ones are quicker to verify.
MOST_ROUNDS = 300


def step_cost(model: Model) -> tuple[float, float]:
    """The least that any step costs once a prize for ending is taken away, and that prize.

    The cost is 0 if there is none. Otherwise the values themselves limit the length of an episode.
    """
    richest = float(model.reward.max(initial=-1))
    if richest < 0:
        return -richest, -richest
    ends = model.chance_of_ending > 0
    cost = float(-model.reward[~ends].max(initial=-abs(model.reward).max()))
    if cost <= 0:
        return 0.0, 0.0
    with np.errstate(over="ignore"):
        prize = ((model.reward[ends] + cost) / model.chance_of_ending[ends]).max(initial=cost)
    return cost, 1.001 * float(prize)


def verified_bound(model: Model, step: Backup, target: float) -> float:
    """A bound on the error of `step.before` and the loss of `step.policy`, or infinity."""
    values, acts = step.before, step.policy >= 0
    exact = np.append(np.where(acts, np.maximum(values[:-1], model.floor), 0), 0)
    advantage, error = np.empty((2, len(model.row)))
    own = model.pair_state, model.row, model.reward, *model.rows.arrays
    _advantages(*own, exact, advantage, error)
    error += model.reward_error
    taken, followed = step.policy[acts], model.only(step.policy[acts], np.where(acts, -np.inf, 0))

    above = below = math.inf
    for share in MARGINS:
        margin = share * max(step.span, EPSILON * step.largest, 1e-100)
        if above > target / 2:
            above = min(above, _most_gathered(model, advantage + error, margin))
        if below > target / 2:
            below = min(below, _most_gathered(followed, (error - advantage)[taken], margin))
    return above + below + float(abs(exact - values).max()) + step.rounding


def _most_gathered(model: Model, reward: Floats, margin: float) -> float:
    """A proven bound on the total of these rewards.

    Values that nearly fit rewards raised by `margin` lie strictly above the true ones.
    """
    raised = replace(model, reward=frozen(reward + margin), reward_error=0.0)
    for step in itertools.islice(automatic(raised, lambda _: margin / 4), MOST_ROUNDS):
        if step.high + step.rounding <= margin / 2:
            return float(step.before.max()) + margin
    return math.inf


@kernel
def _advantages(
    pair_state: Ints,
    row: Ints,
    reward: Floats,
    first: Ints,
    probability: Floats,
    next_state: Ints,
    values: Floats,
    advantage: Floats,
    error: Floats,
) -> None:
    """What each pair adds to its state's value, from differences, which round far less."""
    for pair in range(len(row)):
        begin, stop = first[row[pair]], first[row[pair] + 1]
        total, size = reward[pair], abs(reward[pair])
        for outcome in range(begin, stop):
            rise = probability[outcome] * (values[next_state[outcome]] - values[pair_state[pair]])
            total += rise
            size += abs(rise)
        advantage[pair], error[pair] = total, (stop - begin + 8) * EPSILON * size
