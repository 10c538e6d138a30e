"""Which kind of job trains which agent on which problem."""

from typing import Any

import numpy as np

from qwise.bandits.agent import BanditAgent
from qwise.base import checks
from qwise.base.errors import InputError
from qwise.deep.agents import DeepAgent
from qwise.experiment.bandit_job import BanditJob
from qwise.experiment.deep_model_job import DeepModelJob
from qwise.experiment.deep_simulator_job import CartPoleJob, DeepSimulatorJob
from qwise.experiment.job import Job, Trial
from qwise.experiment.model_job import ModelJob
from qwise.experiment.plan import Plan, likely_steps
from qwise.experiment.prediction import PredictionJob
from qwise.experiment.saving import UsersAgent
from qwise.experiment.simulator_job import SimulatorJob
from qwise.explorers import Explorer
from qwise.model.bandit import Bandit
from qwise.model.mdp import MDP
from qwise.problems.control import CartPole
from qwise.tabular.agent import TabularAgent

DEEP_JOBS = DeepModelJob, DeepSimulatorJob, CartPoleJob
FAMILIES: dict[str, type[Job]] = {
    kind.family: kind for kind in (ModelJob, PredictionJob, SimulatorJob, BanditJob, *DEEP_JOBS)
}


def usual_agent(problem: Any) -> str:
    if isinstance(problem, Bandit):
        return "linucb" if problem.features else "thompson"
    return "ppo" if isinstance(problem, CartPole) and not problem.ranges else "q-learning"


def family_of(problem: Any, agent: Any) -> type[Job]:
    if isinstance(agent, UsersAgent):
        raise InputError(f"A saved file holds no code. To resume, pass {agent} again.")
    if isinstance(problem, Bandit):
        if not isinstance(agent, BanditAgent | Explorer):
            raise InputError(
                f"{agent} is no agent for a bandit, such as {problem.name}. Give epsilon-greedy, "
                "boltzmann, ucb, thompson, gradient, linucb or linear-thompson."
            )
        return BanditJob
    if isinstance(agent, DeepAgent):
        if isinstance(problem, MDP):
            return DeepModelJob
        return CartPoleJob if isinstance(problem, CartPole) else DeepSimulatorJob
    if not isinstance(agent, TabularAgent):
        raise InputError(
            f"{agent} cannot learn {problem.name} by itself. "
            "Give an agent, such as QLearning(explore=EpsilonGreedy(0.1))."
        )
    if not isinstance(problem, MDP):
        return SimulatorJob
    return ModelJob if np.diff(problem.choices.first_pair).max() > 1 else PredictionJob


def new_trial(
    problem: Any,
    agent: Any,
    steps: int | None = None,
    episodes: int | None = None,
    runs: int | None = None,
    seed: int | None = None,
    checkpoints: int | None = None,
) -> Trial:
    """A trial not yet begun, with defaults for whatever is None."""
    family = family_of(problem, agent)
    if steps is not None and episodes is not None:
        raise InputError("Give steps or episodes, not both.")
    usual_steps, usual_runs = family.defaults(problem, agent)
    unit, given = ("steps", steps) if episodes is None else ("episodes", episodes)
    budget = usual_steps if given is None else checks.count(unit, given, high=10**15)
    runs = usual_runs if runs is None else checks.count("runs", runs)
    if checkpoints is None:
        checkpoints = family.affordable_checkpoints(problem, likely_steps(unit, budget), runs)
    seed = 0 if seed is None else checks.count("seed", seed, 0, 2**64)
    plan = Plan.of(unit, budget, runs, seed, checks.count("checkpoints", checkpoints, high=100_000))
    return Trial(family(problem, agent, plan))
