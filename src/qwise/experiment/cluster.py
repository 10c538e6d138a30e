"""Lanes on a Dask cluster. Dask places the tasks, and runs again those of a worker that dies."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin
from distributed.utils import silence_logging_cmgr

from qwise.base.errors import InputError, SolveError
from qwise.experiment.job import Batch, Job
from qwise.experiment.lanes import BorrowedLanes, Done, receive, received

CONNECT_SECONDS, WORKER_SECONDS = 3, 30


@contextlib.contextmanager
def connected(given: Any) -> Iterator[Client]:
    """The client of an address, which is closed afterwards, or the user's own."""
    # A client's executor holds it as _client.
    client = _connect(given) if isinstance(given, str) else getattr(given, "_client", given)
    try:
        yield client
    except KilledWorker as error:
        raise SolveError(
            "One task has killed several workers in turn. They may need more memory: see the log "
            f"of {error.last_worker.address}."
        ) from error
    finally:
        if isinstance(given, str):
            with silence_logging_cmgr(logging.CRITICAL):  # or a lost scheduler logs a traceback
                client.close()


def _connect(address: str) -> Client:
    fix = "Start one with `dask scheduler`, and give its address, such as tcp://127.0.0.1:8786."
    host, _, port = address.rpartition("://")[2].rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16):
        raise InputError(f"{address!r} is not the host and port of a Dask scheduler. {fix}")
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}. {fix}") from error


class Delivery(WorkerPlugin):  # type: ignore[misc]
    """The jobs, which the scheduler hands once to each worker, and to any that joins later."""

    def __init__(self, token: str, parcel: bytes) -> None:
        self.token, self.parcel = token, parcel

    def setup(self, worker: Any) -> None:
        receive(self.token, self.parcel)

    def teardown(self, worker: Any) -> None:
        received.pop(self.token, None)


class ClusterLanes(BorrowedLanes):
    def __init__(self, jobs: Sequence[Job], threads: int | None, client: Client) -> None:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            address = client.scheduler.address
            raise InputError(
                f"The scheduler at {address} has no workers. Start some: dask worker {address}"
            ) from None
        workers = threads or sum(client.nthreads().values())
        super().__init__(jobs, workers, client.get_executor(pure=False))
        self.client = client

    def open(self) -> None:
        try:
            self.client.register_plugin(Delivery(self.token, self.parcel), name=self.token)
        except Exception as error:  # whatever pickling here, or unpickling there, may raise
            with contextlib.suppress(Exception):
                self.close()
            raise InputError(
                f"Cannot send this work to the cluster: {error}. Its scheduler and workers need "
                "this version of qwise, and any module that the problem or the agent comes from."
            ) from error

    def close(self) -> None:
        if self.client.status == "running":
            with contextlib.suppress(OSError):  # the scheduler has only just gone
                self.client.unregister_worker_plugin(self.token)

    def submit(
        self, lane: int, batches: list[tuple[int, Batch]], with_jobs: bool
    ) -> Future[Done | None]:
        if self.client.status != "running":
            raise BrokenExecutor
        return super().submit(lane, batches, with_jobs)
