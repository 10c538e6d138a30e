"""The one place that tells the objectives apart."""

import math
from dataclasses import replace

import numpy as np

from qwise.base.errors import SolveError
from qwise.model.mdp import MDP
from qwise.model.policy import Policy
from qwise.planning.average import solve_average
from qwise.planning.horizon import evaluate_horizon, solve_horizon
from qwise.planning.iteration import Answer, Settings, iterate
from qwise.planning.model import Model
from qwise.planning.total import solve_total
from qwise.planning.twins import sharing_rows

LARGEST_VALUE = 1e150  # its square must still be a number


def optimum(mdp: MDP, settings: Settings) -> Answer:
    """The best values and policy, as rewards. With a horizon there is a row for each step."""
    for name, paid in (
        (mdp.objective.noun, mdp.transitions.reward),
        ("final value", mdp.final_values),
    ):
        if paid is not None and max(paid.max(), -paid.min()) > LARGEST_VALUE:
            raise SolveError(f"A {name} is beyond {LARGEST_VALUE:g}. Use larger units.")
    if mdp.objective.kind == "horizon":
        return solve_horizon(mdp, settings)
    return _stationary(mdp, sharing_rows(Model.of(mdp)), settings)


def worth(mdp: MDP, policy: Policy) -> Answer:
    """The values of a policy, as rewards."""
    if mdp.objective.kind == "horizon":
        return evaluate_horizon(mdp, policy)
    return _stationary(mdp, Model.following(mdp, policy), Settings())


def proved(answer: Answer) -> Answer:
    if not answer.error_bound < math.inf:
        raise SolveError(
            "No bound on the error could be proved: episodes can last so long that rounding "
            "hides what a step is worth. Use a smaller discount, or a horizon."
        )
    return answer


def _stationary(mdp: MDP, model: Model, settings: Settings) -> Answer:
    if mdp.objective.kind == "discounted":
        return iterate(model, settings)
    if mdp.objective.kind == "total":
        return solve_total(model, settings, mdp.states)
    answer = solve_average(model, settings, mdp.states)
    if model.can_end:
        return answer
    bias = answer.values[:-1] - (mdp.start * answer.values[:-1]).sum()
    return replace(answer, values=np.append(bias, 0))
