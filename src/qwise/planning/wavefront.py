"""Gauss-Seidel sweeps in a window that travels outward from the goal.

Where values flow one way, as on a map, one journey of the window settles them all. Each state is
updated only while its neighbours still change, and while they are still in the processor's cache.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from qwise.base.arrays import Floats, Ints
from qwise.base.compiled import kernel, prefetch, unsigned
from qwise.planning.graph import Graph
from qwise.planning.model import EPSILON, Model
from qwise.planning.rows import prefetch_row

WIDEST = 64  # strides: the window leaves behind what has not settled in so many sweeps
BUNDLE = 3  # rows are padded to whole bundles of outcomes, so that loops are predictable

Copy = tuple[Ints, Floats, Ints, Floats, Floats, Ints]


def suits(model: Model) -> bool:
    """Whether states have few enough neighbours for a sweep to be cheap."""
    return len(model.row) * model.rows.size <= 100 * model.states * len(model.rows)


class Wavefront:
    def __init__(self, model: Model) -> None:
        self.model = model
        distance = _distance(model) if model.distance is None else model.distance
        key = distance[:-1].astype(np.min_scalar_type(int(distance.max()) + 1))  # -1 becomes last
        self.order = np.argsort(key, kind="stable")
        self.stride = max(int(np.bincount(distance[distance > 0]).max(initial=0)), 256)

    def travel(self, values: Floats | None, aim: Callable[[float], float]) -> Floats | None:
        """Better values, or None if they do not flow one way. Without any, start from below."""
        model, stride = self.model, self.stride
        order = self.order if values is None else np.argsort(-values[:-1])
        rank = np.full(model.states + 1, model.states, np.uint32)
        rank[order] = np.arange(model.states)
        ranked = np.append((_low_values(model) if values is None else values)[order], 0)
        tail = head = copied_from = copied_to = sweeps = crowded = 0
        largest, copy = 0.0, self._copy(order[:0], rank)
        while tail < model.states:
            head, sweeps = head + stride, sweeps + 1
            stop = min(head, model.states)
            if stop > copied_to:
                copied_from, copied_to = tail, min(head + (WIDEST + 8) * stride, model.states)
                del copy  # so that two are never held at once
                copy = self._copy(order[tail:copied_to], rank)
            settled = _sweep(*copy, copied_from, tail, stop, ranked, aim(largest) / 4)
            if settled == model.states:
                break
            # The states next to unsettled ones may yet find a better action.
            tail = max(tail, settled - stride)
            largest = max(largest, abs(ranked[max(tail, settled) - 1]) if settled else 0)
            if head - tail > WIDEST * stride:
                tail, crowded = head - WIDEST * stride, crowded + 1
                if crowded > WIDEST and 2 * crowded > sweeps - WIDEST:
                    return None
        return ranked[rank]

    def _copy(self, states: Ints, rank: Ints) -> Copy:
        model, rows = self.model, self.model.rows
        pairs = int((model.first_pair[states + 1] - model.first_pair[states]).sum())
        room = min(pairs * (rows.longest + -rows.longest % BUNDLE), self._most_room)
        first_pair, first = np.zeros(len(states) + 1, np.uint32), np.zeros(pairs + 1, np.uint32)
        floor, outcomes = model.floor[states], (np.empty(room), np.empty(room, np.uint32))
        copy = first_pair, floor, first, np.empty(pairs), *outcomes
        own = model.first_pair, model.row, model.reward, *rows.arrays, model.discount
        _copy_states(*own, states, rank, *copy)
        return copy

    @cached_property
    def _most_room(self) -> int:
        return int(self.model.rows.lengths[self.model.row].sum()) + BUNDLE * len(self.model.row)


def _distance(model: Model) -> Ints:
    """Moves to where the values come from: the best rewards if they are rare, or else an ending."""
    richest = np.zeros(model.states + 1, bool)
    richest[model.pair_state[model.reward == model.reward.max()]] = True
    rare = model.discount < 1 and (8 * richest.sum() < model.states or not model.can_end)
    graph = Graph(model)
    return graph.search(richest if rare else np.append(model.floor == 0, True), graph.pairs).depth


def _low_values(model: Model) -> Floats:
    """From below, sweeps settle as fast as the best policy moves, and are lured by no cycle."""
    leaving = 1 - model.discount or 1 / model.states
    worst = model.reward.min() / leaving
    if model.can_end and model.reward.min() < model.reward.max():  # an ending is paid only once
        worst = (model.reward / (leaving + (1 - leaving) * model.chance_of_ending)).min()
    return np.clip(model.floor, min(worst, 0), None)


@kernel
def _copy_states(
    first_pair: Ints,
    row: Ints,
    reward: Floats,
    first: Ints,
    probability: Floats,
    next_state: Ints,
    discount: float,
    states: Ints,
    rank: Ints,
    new_first_pair: Ints,
    floor: Floats,
    new_first: Ints,
    paid: Floats,
    weight: Floats,
    target: Ints,
) -> None:
    """Copy the states' pairs, each as if repeated until it leaves its state."""
    pairs, filled, one = unsigned(0), unsigned(0), unsigned(1)
    for place in range(len(states)):
        if place + 16 < len(states):  # in this order, the processor cannot guess what comes next
            prefetch(first_pair, states[place + 16])
            soon, sooner = first_pair[states[place + 12]], first_pair[states[place + 8]]
            prefetch(row, soon)
            prefetch(reward, soon)
            prefetch(first, soon)
            prefetch_row(first, probability, next_state, row[min(sooner, len(row) - 1)])
        state = unsigned(states[place])
        for pair in range(first_pair[state], first_pair[state + one]):
            begin, stop, leaving = first[row[pair]], first[row[pair] + one], 1 - discount
            for outcome in range(begin, stop):
                leaving += discount * probability[outcome] * (next_state[outcome] != state)
            repeats = 1 / leaving if leaving > 0 else 0.0
            for outcome in range(begin, stop):
                chance = probability[outcome] * (next_state[outcome] != state)
                weight[filled], target[filled] = (
                    discount * repeats * chance,
                    rank[next_state[outcome]],
                )
                filled += one
            while filled % unsigned(BUNDLE):
                weight[filled], target[filled] = 0.0, rank[-1]
                filled += one
            paid[pairs] = repeats * reward[pair] if leaving > 0 else -np.inf
            pairs += one
            new_first[pairs] = filled
        new_first_pair[place + 1] = pairs


@kernel
def _sweep(
    first_pair: Ints,
    floor: Floats,
    first: Ints,
    paid: Floats,
    weight: Floats,
    target: Ints,
    copied_from: int,
    tail: int,
    head: int,
    values: Floats,
    small: float,
) -> int:
    """Update the states from `tail` to `head`, and return the first that has not settled."""
    unsettled, one = head, unsigned(1)
    for state in range(tail, head):
        place = unsigned(state - copied_from)
        best, outcome = floor[place], unsigned(first[first_pair[place]])
        for pair in range(first_pair[place], first_pair[place + one]):
            q = paid[pair]
            while outcome < first[pair + one]:
                for _ in range(BUNDLE):
                    q += weight[outcome] * values[target[outcome]]
                    outcome += one
            best = max(best, q)
        if unsettled == head and abs(best - values[unsigned(state)]) > small + 4 * EPSILON * abs(
            best
        ):
            unsettled = state
        values[unsigned(state)] = best
    return unsettled
