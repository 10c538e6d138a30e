"""`evaluate`: what a policy is worth."""

import os
from typing import Any

from qwise.base import checks
from qwise.base.errors import InputError
from qwise.experiment.open import open
from qwise.experiment.rollouts import Estimate, actor_of, play
from qwise.model.as_policy import as_policy
from qwise.model.bandit import Bandit
from qwise.model.mdp import MDP
from qwise.planning.evaluate import evaluate_exactly
from qwise.problems.load import load
from qwise.tables.formats import is_frame


def evaluate(problem: Any, policy: Any, *, episodes: int = 1000, seed: int = 0) -> Any:
    """A policy's exact value and gap or, with no model, an estimate from this many `episodes`.

    `policy` is a `Policy`, a result, a mapping, a function of the state, an array, a table,
    a saved result's path, or "uniform".

    >>> round(evaluate("three-state", {0: 0, 1: 0, 2: 0}).value, 8)
    0.71193144
    """
    problem = load(problem)
    if isinstance(problem, Bandit):
        raise InputError(
            f"{problem.name} is a bandit, where what counts is the regret of learning and not a "
            "fixed policy. Use train or compare, or estimate for a policy and a log."
        )
    if isinstance(policy, str | os.PathLike) and os.fspath(policy).lower().endswith(".qwise"):
        policy = open(policy)
    policy = policy if is_frame(policy) else getattr(policy, "policy", policy)
    if isinstance(problem, MDP):
        return evaluate_exactly(problem, as_policy(problem, policy), seed=seed)
    seed, episodes = checks.count("seed", seed, 0), checks.count("episodes", episodes)
    return Estimate(problem, play(problem, actor_of(problem, policy, seed), seed, episodes))
