"""`train`: many seeded runs of one agent."""

import os
from typing import Any

from qwise.agents import as_agent
from qwise.base.errors import InputError, SolveError
from qwise.base.files import PathLike
from qwise.experiment.driver import drive
from qwise.experiment.families import new_trial, usual_agent
from qwise.experiment.job import Job, Trial
from qwise.experiment.outcome import Outcome, outcome_of
from qwise.experiment.resuming import Saved, continued, read_saved
from qwise.experiment.saving import saver
from qwise.problems.load import load


def train(
    problem: Any = None,
    agent: Any = None,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    runs: int | None = None,
    seed: int | None = None,
    checkpoints: int | None = None,
    threads: int | None = None,
    executor: Any = None,
    save: PathLike | None = None,
    resume: PathLike | Outcome | None = None,
    progress: bool = True,
) -> Any:
    """Train an agent (Q-learning by default) over many runs, and grade each run's greedy policy.

    `steps` or `episodes` is the budget of one run. Run `i` depends on `seed` (0 by default) and `i`
    alone. With `save`, the file is written as training goes on, and on Ctrl-C. `resume` finishes a
    saved training, in place, or takes it to a larger total; what is left out is as it was saved.

    >>> result = train("maze", steps=20_000, runs=10)
    >>> float(result.gap.max())
    0.0
    """
    earlier: list[Trial] = []
    if resume is None:
        if problem is None:
            raise InputError("Name a problem to train on, or a saved training to resume.")
        problem = load(problem)
        agent = as_agent(usual_agent(problem) if agent is None else agent)
        trial = new_trial(problem, agent, steps, episodes, runs, seed, checkpoints)
    else:
        kept = _saved_training(resume)
        saved, earlier = kept.start_for(steps or episodes, runs)[0], kept.shown
        trial = continued(
            saved, _job_again(saved.job, problem, agent, steps, episodes, runs, seed, checkpoints)
        )
        if save is None and not saved.finished and not isinstance(resume, Outcome):
            save = resume
    keep = saver(save, "training", [trial], earlier)
    drive([trial], threads=threads, executor=executor, progress=progress, save=keep)
    if trial.failure:
        raise SolveError(trial.failure)
    return outcome_of(trial)


def _job_again(
    job: Job,
    problem: Any,
    agent: Any,
    steps: int | None,
    episodes: int | None,
    runs: int | None,
    seed: int | None,
    checkpoints: int | None,
) -> Job:
    """The job that is asked for, where whatever is None is as it was."""
    plan = job.plan
    if steps is None and episodes is None:
        steps, episodes = (plan.budget, None) if plan.unit == "steps" else (None, plan.budget)
    return new_trial(
        problem_again(job.problem) if problem is None else load(problem),
        job.agent if agent is None else as_agent(agent),
        steps,
        episodes,
        plan.runs if runs is None else runs,
        plan.seed if seed is None else seed,
        checkpoints,
    ).job


def _saved_training(resume: Any) -> Saved:
    if isinstance(resume, Outcome):
        return Saved("training", [resume.trial], {}, {}, [])
    if not isinstance(resume, str | os.PathLike):
        raise InputError(f"resume must be a path or a result of train, not {resume!r}.")
    saved = read_saved(resume)
    if saved.kind != "training":
        raise InputError(f"{resume} holds a {saved.kind}, which train cannot resume.")
    return saved


def problem_again(problem: Any) -> Any:
    if getattr(problem, "make", True) is None:
        raise InputError(f"A saved file holds no code. To resume, pass {problem.name} again.")
    return problem


def predict(problem: Any, policy: Any, agent: Any = "td", **options: Any) -> Any:
    """Learn a given policy's values, with the error against the exact ones over time.

    It is `train` on the problem under that policy, and takes the same options.

    >>> bool(predict("three-state", "uniform", steps=50_000, runs=5).error.max() < 0.1)
    True
    """
    return train(load(problem, policy=policy), agent, **options)
