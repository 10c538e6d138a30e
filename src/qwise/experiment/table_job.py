"""What tabular jobs share, whether they sample a model or step an environment."""

from functools import cached_property
from typing import Any

import numpy as np

from qwise.base import checks
from qwise.base.arrays import Ints
from qwise.base.errors import InputError, SolveError
from qwise.experiment.job import Arrays, Batch, Job, Trial
from qwise.experiment.training import Training
from qwise.tabular.loop import CURVES
from qwise.tabular.setup import MEMORY, Setup

FILMED_STATES = 2500
BYTES_PER_PAIR = 100  # in a run's table and its copies, at the least


class TableJob(Job):
    @cached_property
    def setup(self) -> Setup:
        return Setup(self.agent, self.problem.choices, self.problem.objective, self.in_python)

    def prepare(self) -> None:
        if self.problem.objective.kind not in ("discounted", "total"):
            raise InputError(
                f"Agents learn discounted or total reward, but {self.problem.name} asks for the "
                f"{self.problem.objective}. Give it a discount, or use solve."
            )
        size = (
            BYTES_PER_PAIR * len(self.problem.states) * len(self.problem.actions) * self.in_python
        )
        checks.fits_in_memory("This table", size, "Use fewer bins.")

    def blank_records(self, runs: int) -> Arrays:
        return {
            "curves": np.full((runs, len(self.plan.marks), len(CURVES)), np.nan, np.float32),
            "values": np.full((runs, len(self.plan.checkpoints)), np.nan),
            "totals": np.zeros((runs, 3)),  # steps, finished episodes, and their summed return
        }

    def keep(self, run: Arrays) -> Arrays:
        return {n: run[n] for n in ("q", "visits", "legal", MEMORY + "critic") if n in run}

    def estimates(self, run: Arrays) -> tuple[Any, Any, Any]:
        return self.setup.estimates(run)

    def result(self, trial: Trial) -> Any:
        return Training(trial)

    def note_progress(self, batch: Batch) -> None:
        clock = batch.state["clock"]
        batch.done = float(clock[self.plan.unit].mean()) / self.plan.budget
        for column, name in enumerate(("steps", "episodes", "total_return")):
            batch.records["totals"][:, column] = clock[name]

    def diverged(self) -> SolveError:
        return SolveError(
            f"{self.agent} diverged on {self.problem.name}: its values are no longer finite. "
            "Try a smaller step size."
        )

    @cached_property
    def filmed(self) -> Ints:
        """The states whose estimates are kept at each checkpoint: all, or an even sample."""
        count = len(self.problem.states)
        return np.linspace(0, count - 1, min(count, FILMED_STATES)).round().astype(np.int32)

    def add_frame(self, batch: Batch) -> None:
        """Keep what run 0 believes at this checkpoint, for a report to play back."""
        if batch.runs.start == 0:
            run, shown = {name: a[0] for name, a in batch.state.items()}, self.filmed
            frame = self.setup.frame(run, shown)
            earlier = batch.film.get("frames", frame[:0])
            batch.film = {"states": shown, "frames": np.concatenate([earlier, frame])}
