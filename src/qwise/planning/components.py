"""Strongly connected components: the largest sets of states that can all reach one another."""

import numpy as np

from qwise.base.arrays import Bools, Floats, Ints
from qwise.base.compiled import kernel, unsigned
from qwise.planning.rows import Rows

ORDER, COMPONENT, _LOWEST, _OPEN, _PARENT, _CURSOR = range(6)
_UNSEEN, _CLOSED = 0, 2**31 - 1


def workspace(states: int) -> Ints:
    return np.zeros((6, states + 1), np.int32)


def reached(rows: Rows, policy: Ints, start: Floats) -> Bools:
    """The states that a policy, which gives each state a row or -1, can reach from the start."""
    work, roots = workspace(len(start)), np.flatnonzero(start).astype(np.int32)
    count = find_components(rows.first, rows.next_state, policy.astype(np.int32), roots, work)
    return np.bincount(work[ORDER, :count], minlength=len(start)) > 0


@kernel
def find_components(first: Ints, next_state: Ints, row: Ints, roots: Ints, work: Ints) -> int:
    """List the states that the roots reach, where a state follows its `row`, or with -1 stops.

    Returns how many there are. `work[ORDER]` lists them, each component together and after all
    that it leads to. `work[COMPONENT]` gives each state the place where its component begins.
    Tarjan (1972), without recursion.
    """
    order, component, lowest = work[ORDER], work[COMPONENT], work[_LOWEST]
    still_open, parent, cursor = work[_OPEN], work[_PARENT], work[_CURSOR]
    lowest[len(row)] = _CLOSED  # the end of an episode is no state
    listed = opened = 0
    for root in roots:
        state, came_from = unsigned(root), -1
        while came_from >= 0 or lowest[state] != _CLOSED:
            if lowest[state] == _UNSEEN:
                still_open[opened] = state
                opened += 1
                lowest[state] = component[state] = opened
                parent[state], cursor[state] = came_from, first[row[state]]
            # Row -1 runs from the last offset to the first, so it has no outcome.
            outcome, stop = np.int64(cursor[state]), first[row[state] + 1]
            while outcome < stop and lowest[next_state[outcome]] != _UNSEEN:
                lowest[state] = min(lowest[state], lowest[next_state[outcome]])
                outcome += 1
            if outcome < stop:
                cursor[state] = outcome
                state, came_from = unsigned(next_state[outcome]), np.int64(state)  # type: ignore[assignment]
                continue
            if lowest[state] == component[state]:
                begin, bottom = listed, component[state] - 1
                for place in range(bottom, opened):
                    member = unsigned(still_open[place])
                    order[listed], component[member], lowest[member] = member, begin, _CLOSED
                    listed += 1
                opened = bottom
            if parent[state] < 0:
                break
            state = unsigned(parent[state])
    for place in range(listed):
        lowest[unsigned(order[place])] = _UNSEEN
    return listed
