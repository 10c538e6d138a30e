"""Where tasks run. A lane is a `concurrent.futures.Executor` that takes one batch at a time."""

import contextlib
import math
import signal
import time
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any

import psutil

from qwise.base import checks
from qwise.base.errors import InputError
from qwise.experiment.job import Batch, Job

_received: dict[str, Sequence[Job]] = {}  # in each worker: the jobs of recent calls, by token
_MOST_RECEIVED = 4


def work(token: str, parcel: bytes | None, job: int, batch: Batch, seconds: float) -> Batch | None:
    """One task. None asks for the jobs to be sent, so that each worker receives them only once."""
    jobs = _received.get(token)
    if jobs is None:
        if parcel is None:
            return None
        import cloudpickle

        for old in [t for t in list(_received) if t.startswith("sent")][: 1 - _MOST_RECEIVED]:
            _received.pop(old, None)
        jobs = _received.setdefault(token, cloudpickle.loads(parcel))
    return jobs[job].run_slice(batch, time.monotonic() + seconds)


class Lanes:
    """Threads that share this process's jobs. Subclasses send them elsewhere."""

    seconds = 0.2  # of one task, which is also how long Ctrl-C can take

    def __init__(self, jobs: Sequence[Job], count: int) -> None:
        self.jobs, self.count = jobs, count
        self.token = f"{'here' if type(self) is Lanes else 'sent'}-{uuid.uuid4().hex}"
        self.executors: list[Executor] = []
        self._parcel: bytes | None = None

    def open(self) -> None:
        _received[self.token] = self.jobs
        self.executors = [ThreadPoolExecutor(self.count)] * self.count

    def close(self) -> None:
        self.executors[0].shutdown(cancel_futures=True)
        del _received[self.token]

    def replace(self, lane: int) -> bool:
        """Stand in for a lane whose worker died, if that can be done."""
        return False

    def seconds_for(self, job: Job) -> float:
        return self.seconds

    def submit(self, lane: int, job: int, batch: Batch, with_jobs: bool) -> Future[Batch | None]:
        parcel, seconds = self.parcel() if with_jobs else None, self.seconds_for(self.jobs[job])
        return self.executors[lane].submit(work, self.token, parcel, job, batch, seconds)

    def parcel(self) -> bytes:
        import cloudpickle

        self._parcel = self._parcel or cloudpickle.dumps(self.jobs)
        return self._parcel


class ProcessLanes(Lanes):
    """A process to each lane, since an environment in mid-run lives in one and cannot move."""

    seconds = 0.5

    def open(self) -> None:
        self.deaths = 0
        self.executors = [self._process() for _ in range(self.count)]

    def close(self) -> None:
        for executor in self.executors:
            executor.shutdown(kill_workers=True)  # type: ignore[call-arg]

    def replace(self, lane: int) -> bool:
        self.deaths += 1
        self.executors[lane] = self._process()
        return self.deaths <= 2 * self.count

    @staticmethod
    def _process() -> Executor:
        # Unlike the standard pool, loky does not run the user's script again in each worker.
        from loky import ProcessPoolExecutor

        ignore_ctrl_c = signal.SIGINT, signal.SIG_IGN
        return ProcessPoolExecutor(1, initializer=signal.signal, initargs=ignore_ctrl_c)  # type: ignore[no-any-return]


class BorrowedLanes(Lanes):
    """The user's own executor, which may run each task anywhere. It is left running."""

    def __init__(self, jobs: Sequence[Job], count: int, executor: Executor) -> None:
        super().__init__(jobs, count)
        self.executors = [executor] * count
        self.seconds = 2.0

    def open(self) -> None:
        pass

    def close(self) -> None:
        _received.pop(self.token, None)

    def seconds_for(self, job: Job) -> float:
        return math.inf if job.in_python else self.seconds


PROCESSES_PAY_FROM = 200_000  # steps in all: below this, starting them takes longer than the work


@contextlib.contextmanager
def lanes_for(jobs: Sequence[Job], threads: int | None, executor: Any) -> Iterator[Lanes]:
    count = _cores() if threads is None else checks.count("threads", threads, high=100_000)
    if executor is not None:
        if not isinstance(executor, Executor):
            raise InputError(f"executor must be a concurrent.futures.Executor, not {executor!r}.")
        lanes: Lanes = BorrowedLanes(jobs, 2 * count, executor)  # two, so none waits for a reply
    elif any(job.in_python for job in jobs):
        count = min(count, sum(job.plan.runs for job in jobs))
        steps = sum(j.plan.runs * j.plan.budget * (j.plan.unit == "steps" or 50) for j in jobs)
        apart = count > 1 and (threads is not None or steps >= PROCESSES_PAY_FROM)
        lanes = ProcessLanes(jobs, count) if apart and _can_be_sent(jobs) else Lanes(jobs, 1)
    else:
        lanes = Lanes(jobs, count)
    lanes.open()
    try:
        yield lanes
    finally:
        lanes.close()


def _cores() -> int:
    process = psutil.Process()
    return (
        len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1
    )


def _can_be_sent(jobs: Sequence[Job]) -> bool:
    try:
        return bool(Lanes(jobs, 1).parcel())
    except Exception:  # whatever the environment holds that cannot be pickled
        return False
