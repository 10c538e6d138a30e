"""A finite horizon, by backward induction. Step 0 is the first, and has the whole horizon left."""

import numpy as np

from qwise.base import checks
from qwise.base.arrays import Floats, row_sums
from qwise.model.mdp import MDP
from qwise.model.policy import Policy
from qwise.planning.bellman import Bellman
from qwise.planning.iteration import Answer, Settings
from qwise.planning.model import EPSILON, Model
from qwise.planning.twins import sharing_rows


def solve_horizon(mdp: MDP, settings: Settings) -> Answer:
    """An answer with a row for each step, and one more of values for the end."""
    model, values = sharing_rows(Model.of(mdp)), _values_by_step(mdp)
    horizon, bellman = len(values) - 1, Bellman(model)
    policies = np.empty((horizon, model.states), np.int32)
    for done, now in enumerate(reversed(range(horizon))):
        settings.allow_more_than(done, np.inf)
        # On a tie the later step's action stays, so that the policy does not dawdle.
        step = bellman.backup(values[now + 1])
        values[now], policies[now] = step.after, step.policy
        settings.report(done + 1, step, np.inf, (done + 1) / horizon)
    return Answer(values, policies, _over_all_steps(model, values))


def evaluate_horizon(mdp: MDP, policy: Policy) -> Answer:
    model, values, mixing = sharing_rows(Model.of(mdp)), _values_by_step(mdp), 0.0
    for now in reversed(range(len(values) - 1)):
        shares = policy.at_step(now).pair_weights() * model.action_values(values[now + 1])
        values[now, :-1] = row_sums(shares, model.first_pair)
        largest = row_sums(abs(shares), model.first_pair).max()
        mixing += (len(mdp.actions) + 4) * EPSILON * largest
    return Answer(values, policy.pairs, _over_all_steps(model, values) + mixing)


def _over_all_steps(model: Model, values: Floats) -> float:
    """Each step's rounding may count in a value, and twice more in what the policy loses."""
    largest = np.maximum(values.max(axis=1), -values.min(axis=1))
    return float(3 * model.rounding(2 * np.maximum(largest[1:], largest[:-1])).sum())


def _values_by_step(mdp: MDP) -> Floats:
    horizon, states = mdp.objective.horizon or 0, len(mdp.states)
    fix = "Shorten the horizon, or use a discount."
    checks.fits_in_memory(f"A policy for each of {horizon:,} steps", 20 * horizon * states, fix)
    values = np.zeros((horizon + 1, states + 1))
    if mdp.final_values is not None:
        values[-1, :-1] = np.where(mdp.choices.terminal, 0, mdp.final_values)
    return values
