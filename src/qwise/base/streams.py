"""Random numbers for compiled code. Each run has streams of its own, so threads change nothing."""

from typing import Any

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from qwise.base.compiled import inline

STREAM = np.dtype([("state", np.uint64)])
Stream = Any  # a record of STREAM


def seeds(seed: int, runs: range, streams: int) -> NDArray[np.uint64]:
    """First states, runs by streams. Those of run `i` depend on `seed` and `i` alone."""
    source = np.random.PCG64(seed).advance(runs.start * streams)
    return source.random_raw((len(runs), streams))


@inline
def uniform(stream: Stream) -> float:
    """A number in [0, 1), by SplitMix64 (Steele, Lea and Flood, 2014)."""
    stream.state += uint64(0x9E3779B97F4A7C15)
    z = stream.state
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return np.int64((z ^ (z >> uint64(31))) >> uint64(11)) * 2.0**-53
