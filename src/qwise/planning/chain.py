"""The values of one policy: by sweeps where those are quick, and else by solving for them."""

import itertools
from dataclasses import dataclass

import numpy as np

from qwise.base.arrays import Floats, Ints
from qwise.base.compiled import kernel, unsigned
from qwise.planning import multigrid
from qwise.planning.bellman import EPSILON, Model
from qwise.planning.elimination import eliminate
from qwise.planning.rows import Rows, expectation
from qwise.planning.threads import in_parts

SWEEPS_TO_HALVE = 8  # if the changes shrink more slowly, solving is quicker
SMALL_COMPONENT = 400  # states that are eliminated in a few milliseconds
LARGEST_COMPONENT = 2000  # and in a second


@dataclass(frozen=True, eq=False)
class Chain:
    """A model under one policy: a row and a reward for each state."""

    model: Model
    rows: Rows
    reward: Floats

    @classmethod
    def of(cls, model: Model, policy: Ints) -> "Chain":
        row, reward = model.row.view(np.int32).take(policy), model.reward.take(policy)
        row[policy < 0], reward[policy < 0] = -1, 0
        return cls(model, model.rows.take(row), reward)

    def swept(self, guess: Floats, accuracy: float) -> Floats | None:
        """Sweep until the changes span less than `accuracy`. None if they shrink too slowly."""
        model, old, new, earlier = self.model, guess.copy(), np.zeros(len(guess)), np.inf
        own = *self.rows.arrays, self.reward, model.discount
        for sweep in itertools.count():
            lows, highs = zip(
                *in_parts(_sweep, model.states, self.rows.size, *own, old, new), strict=True
            )
            low, high = model.widened(min(lows), max(highs))
            span = high - low
            if span <= accuracy:
                break
            if sweep % SWEEPS_TO_HALVE == 0:
                if span > earlier / 2:
                    return None
                earlier = span
            old, new = new, old
        return new

    def solved(self, guess: Floats, accuracy: float) -> Floats:
        """The values, to a residual of `accuracy` or better."""
        values = self._eliminated(SMALL_COMPONENT)
        if values is None:
            values = self._by_multigrid(guess, accuracy)
        if values is None:
            values = self._eliminated(LARGEST_COMPONENT)
        return self._factored() if values is None else values

    def _eliminated(self, largest: int) -> Floats | None:
        states, discount = self.model.states, self.model.discount
        policies, everywhere = np.arange(states)[None], np.ones(states)
        found = eliminate(self.rows, self.reward, discount, policies, everywhere, largest)
        return None if np.isnan(found.start_values[0]) else found.values

    def _by_multigrid(self, guess: Floats, accuracy: float) -> Floats | None:
        discount, values = self.model.discount, guess[:-1]
        residual = self.reward + discount * self.rows.expect(guess) - values
        residual[abs(residual) < 2 * EPSILON * abs(values)] = 0  # or huge values drown the rest
        accuracy = max(accuracy, 1e-10 * abs(residual).max())
        change = multigrid.solve(self.rows, discount, residual, np.argsort(-values), accuracy)
        return None if change is None else np.append(values + change, 0)

    def _factored(self) -> Floats:
        from scipy import sparse
        from scipy.sparse.linalg import splu

        rows, states = self.rows, self.model.states
        layout = rows.next_state.astype(np.int32), rows.first.astype(np.int32)
        moves = sparse.csr_array((rows.probability, *layout), shape=(states, states + 1))
        matrix = sparse.eye_array(states) - self.model.discount * moves[:, :states]
        try:
            return np.append(splu(sparse.csc_array(matrix)).solve(self.reward), 0)
        except RuntimeError:  # singular to working precision
            return np.full(states + 1, np.nan)


@kernel
def _sweep(
    begin: int,
    stop: int,
    first: Ints,
    probability: Floats,
    next_state: Ints,
    reward: Floats,
    discount: float,
    old: Floats,
    new: Floats,
) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for state in range(unsigned(begin), unsigned(stop)):
        value = reward[state] + discount * expectation(first, probability, next_state, state, old)
        new[state] = value
        low, high = min(low, value - old[state]), max(high, value - old[state])
    return low, high
