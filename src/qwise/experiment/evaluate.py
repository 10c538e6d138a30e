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
    policy = policy_in(policy)
    if isinstance(problem, MDP):
        return evaluate_exactly(problem, as_policy(problem, policy), seed=seed)
    seed, episodes = checks.count("seed", seed, 0), checks.count("episodes", episodes)
    return Estimate(problem, play(problem, actor_of(problem, policy, seed), seed, episodes))


def opened(given: Any) -> Any:
    """The result that a .qwise path holds, or anything else as it is."""
    saved = isinstance(given, str | os.PathLike) and os.fspath(given).lower().endswith(".qwise")
    return open(given) if saved else given


def policy_in(given: Any) -> Any:
    """The policy of a result, saved or not, or anything else as it is."""
    given = opened(given)
    return given if is_frame(given) else getattr(given, "policy", given)
