"""`compare`: several agents on one problem, with paired runs."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from qwise.agents import as_agent
from qwise.base.errors import InputError, SolveError
from qwise.base.files import PathLike
from qwise.base.summary import first_few
from qwise.experiment.driver import drive
from qwise.experiment.families import new_trial
from qwise.experiment.job import Trial
from qwise.experiment.plan import Budget
from qwise.experiment.resuming import Saved, continued, problem_again, read_saved
from qwise.experiment.saving import saver
from qwise.experiment.study import Study
from qwise.problems.load import load

FEW_AGENTS = 5


def compare(
    problem: Any = None,
    agents: Mapping[str, Any] | Iterable[Any] | None = None,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    runs: int | None = None,
    seed: int | None = None,
    checkpoints: int | None = None,
    threads: int | None = None,
    executor: Any = None,
    save: PathLike | None = None,
    resume: PathLike | None = None,
    progress: bool = True,
) -> Study:
    """Train a list of agents, or a dict of named ones, and say which differences are real.

    The options are those of `train`. All agents get one budget, and run `i` of each gets the same
    seed. An agent that diverges is reported as such, beside the others' results.

    >>> agents = {"eager": "q-learning", "slow": "q-learning:step_size=0.001"}
    >>> compare("maze", agents, steps=2000, runs=30).verdict()
    'eager is best by value, and its lead is real.'
    """
    budget = Budget(steps, episodes, runs, seed, checkpoints)
    earlier: list[Trial] = []
    if resume is None:
        if problem is None or agents is None:
            raise InputError("Name a problem and the agents to compare, or a study to resume.")
        named = _named(agents)
        trials = paired_trials(load(problem), list(named.values()), budget)
    else:
        saved = saved_study(resume, Study.kind)
        begun, earlier = saved.start_for(steps or episodes, runs), saved.shown
        named = {n: t.job.agent for n, t in zip(saved.details["names"], begun, strict=True)}
        given = named if agents is None else _named(agents)
        if given.keys() != named.keys():
            raise InputError(
                f"{resume} compares {first_few(named, len(named))}. Name those agents, or none."
            )
        trials = continued_trials(begun, problem, [given[name] for name in named], budget)
        if save is None and not all(trial.finished for trial in begun):
            save = resume
    keep = saver(save, Study.kind, trials, earlier, names=list(named))
    drive(trials, threads=threads, executor=executor, progress=progress, save=keep)
    refuse_if_all_failed(trials)
    return Study(trials, list(named))


def _named(agents: Any) -> dict[str, Any]:
    if isinstance(agents, Mapping):
        pairs = [(str(name), as_agent(agent)) for name, agent in agents.items()]
    else:
        several = isinstance(agents, Iterable) and not isinstance(agents, str)
        listed = agents if several else [agents]
        pairs = [(a if isinstance(a, str) else str(as_agent(a)), as_agent(a)) for a in listed]
    names = [name for name, _ in pairs]
    if len(names) < 2:
        raise InputError("Give two or more agents to compare. For one, use train.")
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"{name} is listed twice. Keep one, or give a dict of named agents.")
    return dict(pairs)


def paired_trials(problem: Any, agents: Sequence[Any], budget: Budget) -> list[Trial]:
    """Trials with one plan. Where the agents' defaults differ, all get the smallest."""
    plans = [new_trial(problem, agent, *budget).job.plan for agent in agents]
    least: dict[str, Any] = {plans[0].unit: min(plan.budget for plan in plans)}
    budget = budget._replace(runs=min(plan.runs for plan in plans), **least)
    if budget.checkpoints is None:
        # Grading that is cheap for a few agents is not for hundreds, so count their runs together.
        pooled = budget._replace(runs=(budget.runs or 1) * math.ceil(len(agents) / FEW_AGENTS))
        plans = [new_trial(problem, agent, *pooled).job.plan for agent in agents]
        budget = budget._replace(checkpoints=min(len(plan.checkpoints) for plan in plans))
    return [new_trial(problem, agent, *budget) for agent in agents]


def continued_trials(
    saved: Sequence[Trial], problem: Any, agents: Sequence[Any], budget: Budget
) -> list[Trial]:
    """Saved trials, as the start of ones that may be longer. What is left out is as it was."""
    job = saved[0].job
    wanted = paired_trials(problem_again(job, problem), agents, budget.or_as_in(job.plan))
    return [continued(old, new.job) for old, new in zip(saved, wanted, strict=True)]


def saved_study(path: Any, kind: str) -> Saved:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"resume must be the path of a saved {kind}, not a {type(path).__name__}.")
    saved = read_saved(path)
    if saved.kind != kind:
        raise InputError(f"{path} holds a {saved.kind}, not a {kind}. Resume it as it was begun.")
    return saved


def refuse_if_all_failed(trials: Sequence[Trial]) -> None:
    if all(trial.failure for trial in trials):
        raise SolveError(f"Every agent diverged. {trials[0].failure}")
