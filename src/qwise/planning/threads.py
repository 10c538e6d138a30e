"""Sharing one pass over a large array among the processor's cores."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from qwise.base.machine import cores

Part = TypeVar("Part")

WORK_PER_THREAD = 150_000  # outcomes: for fewer, waking a thread costs more than it saves
MOST_THREADS = 8  # more only queue for memory


def in_parts(run: Callable[..., Part], size: int, work: int, *arguments: object) -> list[Part]:
    """The results of `run(begin, stop, *arguments)` over parts of `range(size)`."""
    parts = work // WORK_PER_THREAD
    if parts < 2:
        return [run(0, size, *arguments)]
    parts = min(parts, cores(), MOST_THREADS)
    cuts = [size * part // parts for part in range(parts + 1)]
    pool = _pool(os.getpid())
    others = [pool.submit(run, cuts[i], cuts[i + 1], *arguments) for i in range(1, parts)]
    return [run(0, cuts[1], *arguments), *(other.result() for other in others)]


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since a forked child inherits no threads."""
    return ThreadPoolExecutor(MOST_THREADS, "qwise-planning")
