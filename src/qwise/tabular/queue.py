"""States that wait for a backup, most urgent first: a binary heap that knows each one's place."""

from typing import Any

import numpy as np

from qwise.base.compiled import inline, unsigned
from qwise.tabular.table import Layout, Memory


def queue_memory(layout: Layout) -> Memory:
    return {
        "heap": np.zeros(layout.states + 1, np.uint32),  # from 1. Entry 0 is how many are waiting
        "place": np.zeros(layout.states, np.uint32),  # 0 for a state that is not waiting
        "urgency": np.zeros(layout.states),
    }


@inline
def urge(memory: Any, state: int, more: float, least: float) -> None:
    """Add to a state's urgency. It joins the queue once that is above `least`."""
    heap, place = memory.heap, memory.place
    urgency = memory.urgency[unsigned(state)] + more
    memory.urgency[unsigned(state)] = urgency
    at = np.int64(place[unsigned(state)])
    if at == 0:
        if not urgency > least:
            return
        heap[0] += 1
        at = np.int64(heap[0])
    while at > 1 and memory.urgency[heap[unsigned(at >> 1)]] < urgency:
        heap[unsigned(at)] = above = heap[unsigned(at >> 1)]
        place[above], at = at, at >> 1
    heap[unsigned(at)], place[unsigned(state)] = state, at


@inline
def most_urgent(memory: Any) -> Any:
    """Take a state from a queue that is not empty."""
    heap, place, urgency = memory.heap, memory.place, memory.urgency
    state, last, size, at = heap[1], heap[heap[0]], int(np.int64(heap[0])) - 1, 1
    while 2 * at <= size:
        child = 2 * at
        child += (
            child < size and urgency[heap[unsigned(child + 1)]] > urgency[heap[unsigned(child)]]
        )
        below = heap[unsigned(child)]
        if urgency[below] <= urgency[last]:
            break
        heap[unsigned(at)], place[below], at = below, at, child
    heap[0], heap[unsigned(at)], place[last] = size, last, at
    place[state], urgency[state] = 0, 0.0
    return np.int64(state)
