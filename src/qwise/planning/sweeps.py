"""Evaluating policies by repeated sweeps, which is quickest where states mix quickly."""

import itertools

import numpy as np

from qwise.base.arrays import Floats, Ints
from qwise.base.compiled import kernel, unsigned
from qwise.planning.model import Model
from qwise.planning.rows import prefetch_row
from qwise.planning.threads import in_parts

SWEEPS_TO_HALVE = 8  # if the changes shrink more slowly, solving is quicker


class Sweeper:
    """Keeps a compact copy of a policy's rows. A new row that does not fit goes at the end."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._clear(room=3 * model.states * model.rows.size // (2 * len(model.rows)) + 1)

    def _clear(self, room: int) -> None:
        states = self.model.states
        self._held, self._filled = np.full(states, -1, np.int32), 0
        begin, stop = np.zeros(states, np.uint32), np.zeros(states, np.uint32)
        self._copy = begin, stop, np.zeros(states), np.empty(room), np.empty(room, np.uint32)

    def _follow(self, policy: Ints) -> None:
        model = self.model
        source = model.row, model.reward, *model.rows.arrays
        self._filled = _copy_rows(*source, policy, self._held, self._filled, *self._copy)
        if self._filled < 0:
            self._clear(room=3 * int(model.rows.lengths[model.row[policy]].sum()) // 2)
            self._follow(policy)

    def values(self, policy: Ints, guess: Floats, accuracy: float) -> Floats | None:
        """Sweep until the changes span less than `accuracy`. None if they shrink too slowly."""
        self._follow(policy)
        model, old, new, earlier = self.model, guess.copy(), np.zeros(len(guess)), np.inf
        own = model.states, self._filled, *self._copy, model.discount
        for sweep in itertools.count():
            low, high = (0.0, 0.0) if model.can_end else (np.inf, -np.inf)
            for part_low, part_high in in_parts(_sweep, *own, old, new):
                low, high = min(low, part_low), max(high, part_high)
            if high - low <= accuracy:
                break
            if sweep % SWEEPS_TO_HALVE == 0:
                if high - low > earlier / 2:
                    return None
                earlier = high - low
            old, new = new, old
        return new


@kernel
def _copy_rows(
    row: Ints,
    reward: Floats,
    first: Ints,
    probability: Floats,
    next_state: Ints,
    policy: Ints,
    held: Ints,
    filled: int,
    begin: Ints,
    stop: Ints,
    new_reward: Floats,
    new_probability: Floats,
    new_next_state: Ints,
) -> int:
    """Returns how much of the copy is filled, or -1 if it has no room."""
    for state in range(len(policy)):
        pair, soon = policy[state], min(state + 8, len(policy) - 1)
        if policy[soon] != held[soon]:
            prefetch_row(first, probability, next_state, row[max(policy[soon], 0)])
        if pair == held[state]:
            continue
        source, length, new_reward[state] = first[row[pair]], 0, 0.0
        if pair >= 0:
            length, new_reward[state] = int(np.int64(first[row[pair] + 1] - source)), reward[pair]
        if begin[state] + length > stop[state]:
            begin[state], filled = filled, filled + length
            if filled > len(new_probability):
                return -1
        held[state], stop[state] = pair, begin[state] + length
        for i in range(unsigned(length)):
            new_probability[begin[state] + i] = probability[source + i]
            new_next_state[begin[state] + i] = next_state[source + i]
    return filled


@kernel
def _sweep(
    first_state: int,
    stop_state: int,
    begin: Ints,
    stop: Ints,
    reward: Floats,
    probability: Floats,
    next_state: Ints,
    discount: float,
    old: Floats,
    new: Floats,
) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for state in range(unsigned(first_state), unsigned(stop_state)):
        ahead = 0.0
        for outcome in range(begin[state], stop[state]):
            ahead += probability[outcome] * old[next_state[outcome]]
        new[state] = value = reward[state] + discount * ahead
        low, high = min(low, value - old[state]), max(high, value - old[state])
    return low, high
