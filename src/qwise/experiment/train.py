"""`train`: many seeded runs of one agent."""

import os
from typing import Any

from qwise.agents import as_agent
from qwise.base.errors import InputError, SolveError
from qwise.base.files import PathLike
from qwise.experiment.driver import drive
from qwise.experiment.families import new_trial, usual_agent
from qwise.experiment.job import Trial
from qwise.experiment.outcome import Outcome, outcome_of
from qwise.experiment.plan import Budget
from qwise.experiment.resuming import Saved, continued, problem_again, read_saved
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
    budget = Budget(steps, episodes, runs, seed, checkpoints)
    if resume is None:
        if problem is None:
            raise InputError("Name a problem to train on, or a saved training to resume.")
        problem = load(problem)
        agent = as_agent(usual_agent(problem) if agent is None else agent)
        trial = new_trial(problem, agent, *budget)
    else:
        kept = _saved_training(resume)
        saved, earlier = kept.start_for(steps or episodes, runs)[0], kept.shown
        job = saved.job
        agent = job.agent if agent is None else as_agent(agent)
        wanted = new_trial(problem_again(job, problem), agent, *budget.or_as_in(job.plan))
        trial = continued(saved, wanted.job)
        if save is None and not saved.finished and not isinstance(resume, Outcome):
            save = resume
    keep = saver(save, "training", [trial], earlier)
    drive([trial], threads=threads, executor=executor, progress=progress, save=keep)
    if trial.failure:
        raise SolveError(trial.failure)
    return outcome_of(trial)


def _saved_training(resume: Any) -> Saved:
    if isinstance(resume, Outcome):
        return Saved("training", [resume.trial], {}, {}, [])
    if not isinstance(resume, str | os.PathLike):
        raise InputError(f"resume must be a path or a result of train, not {resume!r}.")
    saved = read_saved(resume)
    if saved.kind != "training":
        raise InputError(f"{resume} holds a {saved.kind}, which train cannot resume.")
    return saved


def predict(problem: Any, policy: Any, agent: Any = "td", **options: Any) -> Any:
    """Learn a given policy's values, with the error against the exact ones over time.

    It is `train` on the problem under that policy, and takes the same options.

    >>> bool(predict("three-state", "uniform", steps=50_000, runs=5).error.max() < 0.1)
    True
    """
    return train(load(problem, policy=policy), agent, **options)
