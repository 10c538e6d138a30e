"""Finding pairs that move alike, as when two orders bring the stock to the same level."""

from dataclasses import replace

import numpy as np

from qwise.base.arrays import Ints
from qwise.base.compiled import kernel, unsigned
from qwise.planning.model import Model
from qwise.planning.rows import indices
from qwise.planning.threads import in_parts

LONG_ROW = 32  # outcomes: shorter rows are summed faster than they are compared
MANY_OUTCOMES = 100_000
_SLOT_BITS = 18
_SCRAMBLE = 0x9E3779B97F4A7C15


def sharing_rows(model: Model) -> Model:
    """The same model with identical rows stored once, where that saves time."""
    rows = model.rows
    if rows.size < max(LONG_ROW * len(rows), MANY_OUTCOMES):
        return model
    twin, seen = np.empty(len(rows), np.int32), np.full(2**_SLOT_BITS, -1, np.int32)
    bits = rows.probability.view(np.uint64)
    in_parts(_find_twins, len(rows), rows.size, rows.first, bits, rows.next_state, seen, twin)
    distinct = twin == np.arange(len(rows))
    if distinct.mean() > 0.5:
        return model
    row = (np.cumsum(distinct) - 1)[twin[model.row]]
    return replace(model, row=indices(row), rows=rows.take(np.flatnonzero(distinct)))


@kernel
def _find_twins(
    begin: int, stop: int, first: Ints, bits: Ints, next_state: Ints, seen: Ints, twin: Ints
) -> None:
    """Threads race for the slots of `seen`. That can hide a twin, but never invent one."""
    for row in range(begin, stop):
        own, length = unsigned(first[row]), unsigned(first[row + 1] - first[row])
        key = (bits[own] + length) * unsigned(_SCRAMBLE) + next_state[own]
        slot = key * unsigned(_SCRAMBLE) >> unsigned(64 - _SLOT_BITS)
        other, differences = seen[slot], unsigned(1)
        if other >= 0 and first[other + 1] - first[other] == length:
            theirs, differences = unsigned(first[other]), unsigned(0)
            for i in range(length):
                differences |= bits[own + i] ^ bits[theirs + i]
                differences |= next_state[own + i] ^ next_state[theirs + i]
        if differences:
            twin[row] = seen[slot] = row
        else:
            twin[row] = other
