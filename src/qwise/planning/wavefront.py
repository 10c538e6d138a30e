"""Gauss-Seidel sweeps in a window that travels outward from the goal.

Where values flow one way, as on a map, one journey of the window settles them all. Each state is
updated only while its neighbours still change, and while they are still in the processor's cache.
"""

from collections.abc import Callable

import numpy as np

from qwise.base.arrays import Floats, Ints
from qwise.base.compiled import kernel, unsigned
from qwise.planning.bellman import EPSILON, Model
from qwise.planning.graph import Graph

WIDEST = 64  # strides: the window leaves behind what has not settled in so many sweeps


class Wavefront:
    def __init__(self, graph: Graph) -> None:
        self.model = model = graph.model
        sources = np.append(model.floor == 0, True)
        if model.discount < 1:
            richest = np.zeros(model.states + 1, bool)
            richest[model.pair_state[model.reward == model.reward.max()]] = True
            if 8 * richest.sum() < model.states or not model.can_end:
                sources = richest
        search = graph.search(sources, graph.pairs)
        order = np.concatenate([search.order, np.flatnonzero(search.depth < 0)], dtype=np.int32)
        self.order = order[order < model.states]
        self.stride = max(int(np.bincount(search.depth[search.depth > 0]).max(initial=0)), 256)

    def travel(self, values: Floats | None, aim: Callable[[float], float]) -> Floats | None:
        """Better values, or None if they do not flow one way. Without any, start from nothing."""
        model = self.model
        if values is None:
            order, values = self.order, np.where(np.append(model.terminal, True), 0, np.nan)
        else:
            order, values = np.argsort(-values[:-1]).astype(np.int32), values.copy()
        tail = head = sweeps = crowded = 0
        largest = 0.0
        while tail < model.states:
            head, sweeps = head + self.stride, sweeps + 1
            settled, highest = _sweep(*_arrays(model), order[tail:head], values, aim(largest) / 8)
            tail, largest = tail + settled, max(largest, highest)
            if head - tail > WIDEST * self.stride:
                tail, crowded = head - WIDEST * self.stride, crowded + 1
                if crowded == sweeps - WIDEST > 4 or 2 * crowded > sweeps:
                    return None
        return np.where(np.isnan(values), np.nanmin(values), values)


def _arrays(model: Model) -> tuple[Ints, Ints, Floats, Floats, Ints, Floats, Ints, float]:
    own = model.first_pair, model.row, model.reward, model.floor
    return *own, *model.rows.arrays, model.discount


@kernel
def _sweep(
    first_pair: Ints,
    row: Ints,
    reward: Floats,
    floor: Floats,
    first: Ints,
    probability: Floats,
    next_state: Ints,
    discount: float,
    window: Ints,
    values: Floats,
    small: float,
) -> tuple[int, float]:
    """Returns how many states at the window's tail have settled, and the largest value.

    A move to a state that has no value yet counts as staying put, and staying put is solved out.
    """
    settled, largest, one = len(window), 0.0, unsigned(1)
    for place in range(len(window)):
        state = unsigned(window[place])
        old, best = values[state], floor[state]
        values[state] = np.nan
        for pair in range(first_pair[state], first_pair[state + one]):
            ahead = leaving = 0.0
            for outcome in range(first[row[pair]], first[row[pair] + one]):
                value, chance = values[next_state[outcome]], probability[outcome]
                if value == value:
                    ahead += chance * value
                    leaving += chance
            q = (reward[pair] + discount * ahead) / (1 - discount + discount * leaving)
            best = q if best < q < np.inf else best
        if best > -np.inf:
            values[state], largest = best, max(largest, abs(best))
            if not abs(best - old) <= small + 4 * EPSILON * abs(best):
                settled = min(settled, place)
    return settled, largest
