"""What can reach what, whatever the chances. Sets of states have a last entry for the end."""

from dataclasses import dataclass

import numpy as np

from qwise.base.arrays import Bools, Floats, Ints, offsets, row_sums
from qwise.base.compiled import kernel, unsigned
from qwise.planning.components import COMPONENT, find_components, workspace
from qwise.planning.model import Model
from qwise.planning.rows import indices


@dataclass(frozen=True, eq=False)
class Search:
    depth: Ints  # of each state, or -1 if it was not found
    untouched: Bools  # the allowed pairs that lead to no state found


class Graph:
    """The model's moves, read backwards. With `pairs`, searches may allow only these."""

    def __init__(self, model: Model, pairs: Bools | None = None) -> None:
        self.model = model
        self.pairs = np.ones(len(model.row), bool) if pairs is None else pairs
        moves = self.pairs, model.row, model.rows.first, model.rows.next_state
        self._first = np.zeros(model.states + 2, np.int32)
        _list_arrivals(*moves, self._first, np.empty(0, np.uint32))
        np.cumsum(self._first, out=self._first)
        self._arrivals = np.empty(self._first[-1], np.uint32)
        _list_arrivals(*moves, self._first, self._arrivals)

    def search(self, targets: Bools, allowed: Bools, needed: Ints | None = None) -> Search:
        """Spread from the targets to each state that has an allowed pair, or `needed`, to them."""
        needed = np.ones(len(targets), np.int32) if needed is None else needed.astype(np.int32)
        order, depth = np.empty(len(targets), np.int32), targets.astype(np.int32) - 1
        seeds, untouched = np.flatnonzero(targets), allowed.copy()
        order[: len(seeds)] = seeds
        backwards = self._first, self._arrivals, self.model.pair_state
        _spread(*backwards, untouched, needed, order, len(seeds), depth)
        return Search(depth, untouched)

    def avoiding(self, bad: Bools, allowed: Bools, safe: Bools) -> Bools:
        """The allowed pairs that cannot lead to a bad state, nor to an unsafe one that must."""
        options = np.bincount(self.model.pair_state[allowed], minlength=len(bad))
        options[safe] = -1
        return self.search(bad | (options == 0), allowed, options).untouched

    def surely_reaching(self, targets: Bools, allowed: Bools) -> tuple[Ints, Bools]:
        """Each state's depth, or -1 unless it can reach a target surely, and the safe pairs."""
        while True:
            depth = self.search(targets, allowed).depth
            if depth.min() >= 0:
                return depth, allowed
            kept = self.avoiding(depth < 0, allowed & (depth >= 0)[self.model.pair_state], targets)
            if np.array_equal(kept, allowed):
                return depth, allowed
            allowed = kept

    def route(self, targets: Bools, allowed: Bools, policy: Ints) -> Ints:
        """The policy, but where a target can be reached, with the likeliest way to get nearer."""
        model, policy = self.model, policy.astype(np.int32)
        depth = self.search(targets, allowed).depth
        _head_nearer(model.first_pair, model.row, *model.rows.arrays, allowed, depth, policy)
        return policy

    def ending(self, policy: Ints) -> Ints:
        """The policy, changed in the states from which it would never end or stop."""
        model = self.model
        ends = self.search(np.append(policy < 0, True), model.pairs_in(policy)).depth >= 0
        if ends.all():
            return policy
        stops = ~ends[:-1] & (model.floor == 0)
        return self.route(ends | np.append(stops, True), self.pairs, np.where(stops, -1, policy))

    def end_components(self) -> tuple[Bools, Ints]:
        """The largest sets of states that some policy never leaves and moves freely within.

        Returns the pairs that stay inside, and a label for each state that names its set.
        """
        model, inside = self.model, self.pairs
        nowhere, work = np.zeros(model.states + 1, bool), workspace(model.states)
        component, own_row = work[COMPONENT], np.arange(model.states, dtype=np.int32)
        while (inside := self.avoiding(nowhere, inside, nowhere)).any():
            pairs = np.flatnonzero(inside)
            state, rows = model.pair_state[pairs], model.rows.take(model.row[pairs])
            counts = np.bincount(state, minlength=model.states)
            first, roots = indices(rows.first[offsets(counts)]), own_row[counts > 0]
            find_components(first, rows.next_state, own_row, roots, work)
            leaves = component[rows.next_state] != np.repeat(component[state], rows.lengths)
            if not leaves.any():
                break
            inside[pairs] = row_sums(leaves, rows.first) == 0
        return inside, component


@kernel
def _list_arrivals(
    pairs: Bools, row: Ints, first: Ints, next_state: Ints, cursor: Ints, arrivals: Ints
) -> None:
    """Count the arrivals at each state or, given room, file their pairs from the back."""
    for pair in range(len(pairs)):
        if pairs[pair]:
            for outcome in range(first[row[pair]], first[row[pair] + unsigned(1)]):
                if len(arrivals):
                    cursor[next_state[outcome]] -= 1
                    arrivals[unsigned(cursor[next_state[outcome]])] = pair
                else:
                    cursor[next_state[outcome]] += 1


@kernel
def _spread(
    first: Ints,
    arrivals: Ints,
    pair_state: Ints,
    untouched: Bools,
    needed: Ints,
    order: Ints,
    found: int,
    depth: Ints,
) -> None:
    done = 0
    while done < found:
        reached = unsigned(order[done])
        done += 1
        for arrival in range(first[reached], first[reached + unsigned(1)]):
            pair = arrivals[unsigned(arrival)]
            state = unsigned(pair_state[pair])
            needed[state] -= untouched[pair]
            untouched[pair] = False
            if (needed[state] == 0) & (depth[state] < 0):
                order[found], depth[state] = state, depth[reached] + 1
                found += 1


@kernel
def _head_nearer(
    first_pair: Ints,
    row: Ints,
    first: Ints,
    probability: Floats,
    next_state: Ints,
    allowed: Bools,
    depth: Ints,
    policy: Ints,
) -> None:
    for state in range(len(policy)):
        best = 0.0
        for pair in range(first_pair[state], first_pair[state + 1]):
            if allowed[pair] and depth[state] > 0:
                nearer = 0.0
                for outcome in range(first[row[pair]], first[row[pair] + 1]):
                    if 0 <= depth[next_state[outcome]] < depth[state]:
                        nearer += probability[outcome]
                if nearer > best:
                    policy[state], best = pair, nearer
