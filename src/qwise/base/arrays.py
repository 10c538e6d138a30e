"""Array types, and operations on ragged arrays: flat values, cut into rows by `first` offsets."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Array = TypeVar("Array", bound=NDArray[Any])


def frozen(array: Array) -> Array:
    """The same array, made read-only."""
    array.flags.writeable = False
    return array


def offsets(lengths: Ints | Bools) -> Ints:
    """Where each row begins, and last where the final row stops."""
    first = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=first[1:])
    return first


def owners(first: Ints) -> Ints:
    """The row that each flat value belongs to."""
    return np.repeat(np.arange(len(first) - 1, dtype=np.int32), np.diff(first))


def row_sums(values: NDArray[Any], first: Ints) -> Floats:
    """The sum of each row, 0 for an empty one."""
    sums, filled = np.zeros(len(first) - 1), first[1:] > first[:-1]
    sums[filled] = np.add.reduceat(values, first[:-1][filled], dtype=np.float64)
    return sums


def row_argmax(values: Floats, first: Ints) -> Ints:
    """The flat position of each row's first largest value, -1 for an empty row."""
    best, lengths = np.full(len(first) - 1, -1, np.int32), np.diff(first)
    filled = lengths > 0
    begins = first[:-1][filled]
    largest = np.repeat(np.maximum.reduceat(values, begins), lengths[filled])
    candidates = np.flatnonzero(~(values < largest))
    best[filled] = candidates[np.searchsorted(candidates, begins)]
    return best


def take_rows(first: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """The offsets of the chosen rows once packed together, and their values' flat positions."""
    lengths = first[rows + 1] - first[rows]
    packed = offsets(lengths)
    return packed, np.repeat(first[rows] - packed[:-1], lengths) + np.arange(packed[-1])
