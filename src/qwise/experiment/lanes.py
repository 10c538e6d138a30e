"""Where tasks run. A lane is a `concurrent.futures.Executor` that takes one task at a time."""

import functools
import math
import signal
import time
import uuid
from collections.abc import Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import NamedTuple

from qwise.base.errors import SolveError
from qwise.experiment.job import Batch, Job

Done = list[Batch | str]  # each batch that a task got to, further on, or why it diverged

_own: dict[str, Sequence[Job]] = {}  # the jobs of calls under way in this process, by token
received: dict[str, Sequence[Job]] = {}  # in a worker: the jobs of recent calls
MOST_RECEIVED = 4


def receive(token: str, parcel: bytes) -> Sequence[Job]:
    import cloudpickle

    for old in list(received)[: 1 - MOST_RECEIVED]:
        received.pop(old, None)
    return received.setdefault(token, cloudpickle.loads(parcel))


class Task(NamedTuple):
    token: str
    parcel: bytes | None
    batches: list[tuple[int, Batch]]  # each with the position of its job
    seconds: float
    roaming: bool  # the next task may run elsewhere, so an environment cannot wait for it
    lean: bool  # a finished batch drops its state, which training further would replay


def work(task: Task) -> Done | None:
    """Advance batches until time is up. None asks for the jobs, so a worker gets them only once."""
    jobs = _own.get(task.token) or received.get(task.token)
    if jobs is None:
        if task.parcel is None:
            return None
        jobs = receive(task.token, task.parcel)
    done: Done = []
    deadline = time.monotonic() + task.seconds
    for position, batch in task.batches:
        job = jobs[position]
        try:
            batch = job.run_slice(batch, math.inf if task.roaming and job.in_python else deadline)
        except SolveError as error:
            done.append(str(error))
            continue
        if task.lean and job.finished(batch) and not job.in_python:
            batch.state = {}
        done.append(batch)
        if not job.finished(batch) or time.monotonic() > deadline:
            break
    return done


class Lanes:
    """Threads that share this process's jobs. Subclasses send them elsewhere."""

    seconds = 0.2  # of one task, which is also how long Ctrl-C can take
    roaming = False

    def __init__(self, jobs: Sequence[Job], workers: int) -> None:
        self.jobs, self.workers, self.token = jobs, workers, uuid.uuid4().hex
        self.executors: list[Executor] = []

    def open(self) -> None:
        _own[self.token] = self.jobs
        self.executors = [ThreadPoolExecutor(self.workers)] * self.workers

    def close(self) -> None:
        self.executors[0].shutdown(cancel_futures=True)
        del _own[self.token]

    def replace(self, lane: int) -> bool:
        """Stand in for a lane whose worker died, if that can be done."""
        return False

    def submit(
        self, lane: int, batches: list[tuple[int, Batch]], with_jobs: bool
    ) -> Future[Done | None]:
        parcel = self.parcel if with_jobs else None
        task = Task(self.token, parcel, batches, self.seconds, self.roaming, self.lean)
        # As an argument, Dask would search all through it for tasks of its own.
        return self.executors[lane].submit(functools.partial(work, task))

    @functools.cached_property
    def lean(self) -> bool:
        """Whether finished runs' tables are too far away, or too many, to be worth keeping."""
        size = sum(job.state_bytes() * job.plan.runs for job in self.jobs)
        return self.roaming or (len(self.jobs) > 1 and size > Job.KEPT_BYTES / 8)

    @functools.cached_property
    def parcel(self) -> bytes:
        import cloudpickle

        return cloudpickle.dumps(self.jobs)  # type: ignore[no-any-return]


class ProcessLanes(Lanes):
    """A process to each lane, since an environment in mid-run lives in one and cannot move."""

    seconds = 0.5

    def open(self) -> None:
        self.deaths = 0
        self.executors = [self._process() for _ in range(self.workers)]

    def close(self) -> None:
        for executor in self.executors:
            executor.shutdown(kill_workers=True)  # type: ignore[call-arg]

    def replace(self, lane: int) -> bool:
        self.deaths += 1
        self.executors[lane].shutdown()
        self.executors[lane] = self._process()
        return self.deaths <= 2 * self.workers

    @staticmethod
    def _process() -> Executor:
        # Unlike the standard pool, loky does not run the user's script again in each worker.
        from loky import ProcessPoolExecutor

        ignore_ctrl_c = signal.SIGINT, signal.SIG_IGN
        return ProcessPoolExecutor(1, initializer=signal.signal, initargs=ignore_ctrl_c)  # type: ignore[no-any-return]


class BorrowedLanes(Lanes):
    """The user's own executor, which may run each task anywhere. It is left running."""

    roaming = True
    TASKS_A_SECOND = 20  # in all, so that a large cluster does not swamp this process

    def __init__(self, jobs: Sequence[Job], workers: int, executor: Executor) -> None:
        super().__init__(jobs, workers)
        self.executors = [executor] * 2 * workers  # two each, so that none waits for a reply
        self.seconds = max(2.0, workers / self.TASKS_A_SECOND)

    def open(self) -> None:
        _own[self.token] = self.jobs

    def close(self) -> None:
        del _own[self.token]
