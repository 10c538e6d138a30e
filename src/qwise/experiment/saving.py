"""Writing trials to a .qwise file. docs/saving.md describes the format."""

import dataclasses
import functools
import os
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Any

from qwise.agents import is_built_in
from qwise.base.archive import write_archive
from qwise.base.errors import InputError
from qwise.base.files import PathLike, check_writable
from qwise.experiment.job import Job, Trial
from qwise.model.saved import Tree, problem_tree


@dataclasses.dataclass(frozen=True)
class UsersAgent:
    """Stands in for an agent of the user's own, since a saved file holds no code."""

    text: str
    full_text: str

    def source(self, prefix: str = "", with_defaults: bool = False) -> str:
        return self.full_text if with_defaults else self.text

    def __repr__(self) -> str:
        return self.text


def save_trials(path: PathLike, kind: str, trials: Sequence[Trial], **details: Any) -> None:
    """Save trials of one problem. `details` are what a result of this kind needs besides."""
    _check_name(path)
    tree = {
        "kind": kind,
        "versions": versions(),
        "problem": problem_tree(trials[0].job.problem),
        "trials": [_trial_tree(trial) for trial in trials],
        "details": details,
    }
    write_archive(path, tree)


def saver(
    path: PathLike | None, kind: str, trials: Sequence[Trial], **details: Any
) -> Callable[[], None] | None:
    """A function that saves the trials as they then stand. What would stop it is refused now."""
    if path is None:
        return None
    _check_name(path)
    problem_tree(trials[0].job.problem)
    check_writable(path, sum(_least_bytes(trial.job) for trial in trials))
    return lambda: save_trials(path, kind, trials, **details)


def _check_name(path: PathLike) -> None:
    """The ending is how a saved result is known, and keeps a slip from replacing a user's table."""
    if not os.fspath(path).lower().endswith(".qwise"):
        raise InputError(f"A saved result's name must end in .qwise, and {path} does not.")


def _least_bytes(job: Job) -> int:
    kept = min(job.state_bytes() * job.plan.runs, job.KEPT_BYTES)
    return int(job.record_bytes() * job.plan.runs + kept) // 4  # it compresses about this well


def _trial_tree(trial: Trial) -> Tree:
    agent = trial.job.agent
    return {
        "family": type(trial.job).family,
        "agent": {
            "text": agent.source(),
            "full_text": agent.source(with_defaults=True),  # since defaults may change
            "built_in": not isinstance(agent, UsersAgent) and is_built_in(agent),
        },
        "plan": vars(trial.job.plan),
        "batches": [vars(b) | {"runs": [b.runs.start, b.runs.stop]} for b in trial.batches],
        "conclusion": trial.conclusion,
        "failure": trial.failure,
    }


@functools.cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in ("qwise", "numpy", "numba", "gymnasium")}
