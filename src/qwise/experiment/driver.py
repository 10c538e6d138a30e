"""Running trials to the end, with progress, checkpoints and Ctrl-C."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any, NamedTuple

from qwise.base import checks
from qwise.base.errors import SolveError
from qwise.base.progress import progress_bar
from qwise.experiment.job import Batch, Trial
from qwise.experiment.lanes import Lanes, lanes_for

SAVE_EVERY = 2.0  # seconds, or twenty times as long as saving takes
BATCH_BYTES = 4e6  # small enough to stay in a core's cache
BATCHES_PER_LANE = 8  # so that lanes finish at nearly the same time


class Task(NamedTuple):
    trial: int
    batch: int


def drive(
    trials: Sequence[Trial],
    *,
    threads: int | None = None,
    executor: Any = None,
    progress: bool = True,
    save: Callable[[], None] | None = None,
) -> None:
    """Finish the trials in place. One that diverges gets a `failure`, and the others go on.

    `save` is called as work goes on, at the end, and on Ctrl-C or any other error. A task works on
    a copy, so the trials are whole at every moment.
    """
    waiting = [trial for trial in trials if not trial.finished]
    for trial in waiting:
        trial.job.prepare()
    records = sum(trial.job.record_bytes() * trial.job.plan.runs for trial in waiting)
    checks.fits_in_memory("The results of so many runs", 2 * records, "Ask for fewer runs.")
    with lanes_for([trial.job for trial in waiting], threads, executor) as lanes:
        for trial in waiting:
            _cut(trial, math.ceil(BATCHES_PER_LANE * lanes.count / len(waiting)))
        try:
            with progress_bar("Training", progress) as report:
                _run(waiting, lanes, report, save)
            for trial in waiting:
                if trial.failure is None:
                    trial.conclusion = trial.job.conclude(trial.best)
        finally:
            if save and any(batch.records for trial in trials for batch in trial.batches):
                save()


def _cut(trial: Trial, pieces: int) -> None:
    """Give a batch to each run that has none yet. Results do not depend on how they are cut."""
    job, first = trial.job, trial.batches[-1].runs.stop if trial.batches else 0
    fitting = 1 if job.in_python else int(BATCH_BYTES // job.state_bytes())
    size = max(1, min(math.ceil(job.plan.runs / pieces), fitting))
    runs = range(job.plan.runs)
    trial.batches += [Batch(runs[start : start + size]) for start in runs[first::size]]


def _run(
    trials: Sequence[Trial],
    lanes: Lanes,
    report: Callable[[float], None],
    save: Callable[[], None] | None,
) -> None:
    queue = deque(
        Task(t, b)
        for t, trial in enumerate(trials)
        for b, batch in enumerate(trial.batches)
        if not trial.job.finished(batch)
    )
    running: dict[Future[Batch | None], tuple[int, Task]] = {}

    def send(lane: int, task: Task, with_jobs: bool = False) -> None:
        batch = trials[task.trial].batches[task.batch]
        running[lanes.submit(lane, task.trial, batch, with_jobs)] = lane, task

    def send_next(lane: int) -> None:
        while queue and trials[queue[0].trial].failure:
            queue.popleft()
        if queue:
            send(lane, queue.popleft())

    for lane in range(lanes.count):
        send_next(lane)
    next_report, next_save = 0.0, time.monotonic() + SAVE_EVERY
    try:
        while running:
            for future in wait(running, timeout=0.1, return_when=FIRST_COMPLETED).done:
                lane, task = running.pop(future)
                trial = trials[task.trial]
                try:
                    batch = future.result()
                except SolveError as error:
                    trial.failure = str(error)
                except BrokenExecutor:
                    if not lanes.replace(lane):
                        raise
                    # Its environment died with it, and only a replay gives the same bits.
                    batch, trial.batches[task.batch] = None, Batch(trial.batches[task.batch].runs)
                if trial.failure:
                    send_next(lane)
                elif batch is None:
                    send(lane, task, with_jobs=True)
                else:
                    trial.store(task.batch, batch)
                    send_next(lane) if trial.job.finished(batch) else send(lane, task)
            now = time.monotonic()
            if now > next_report:
                report(sum(trial.done for trial in trials) / len(trials))
                next_report = now + 0.1
            if save and now > next_save:
                save()
                next_save = time.monotonic() + max(SAVE_EVERY, 20 * (time.monotonic() - now))
    finally:
        for future in running:
            future.cancel()
