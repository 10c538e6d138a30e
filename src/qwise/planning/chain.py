"""Solving for the values of one policy, by the first of three means that works."""

import numpy as np

from qwise.base.arrays import Floats, Ints
from qwise.planning import multigrid
from qwise.planning.elimination import eliminate
from qwise.planning.model import EPSILON, Model
from qwise.planning.rows import Rows

SMALL_COMPONENT = 400  # states that are eliminated in a few milliseconds
LARGEST_COMPONENT = 2000  # and in a second


class ChainSolver:
    """Solves one policy after another, and gives up the means that keep failing."""

    def __init__(self, model: Model) -> None:
        self.model, self._small, self._failures = model, True, 0

    def values(self, policy: Ints, guess: Floats, accuracy: float) -> Floats:
        """The values, to a residual of `accuracy` where possible. On failure they are NaN."""
        model = self.model
        values = _eliminated(*_chain(model, policy), SMALL_COMPONENT) if self._small else None
        self._small = values is not None
        if values is None and self._failures < 2:
            values = _by_multigrid(model, policy, guess, accuracy)
            self._failures += values is None
        if values is None:
            values = _eliminated(*_chain(model, policy), LARGEST_COMPONENT)
        return _factored(*_chain(model, policy)) if values is None else values


def eliminated_with_bound(model: Model) -> tuple[Floats, float] | None:
    """The values of a model with no choice, and a bound that holds however long episodes last.

    Elimination without subtraction makes only relative errors, of a size that depends on the
    number of states alone (O'Cinneide, 1993). None if a component is too large.
    """
    rows, reward, discount = _chain(model, model.first_policy())
    share = 4 * model.states**2 * (model.states + rows.longest + 4) * EPSILON
    doubt = share * abs(reward) + model.reward_error * (rows.lengths > 0)
    values, errors = (_eliminated(rows, r, discount, LARGEST_COMPONENT) for r in (reward, doubt))
    if values is None or errors is None or share > 0.01:
        return None
    return values, 2 * float(errors.max())


def _chain(model: Model, policy: Ints) -> tuple[Rows, Floats, float]:
    row, reward = model.row.view(np.int32).take(policy), model.reward.take(policy)
    row[policy < 0], reward[policy < 0] = -1, 0
    return model.rows.take(row), reward, model.discount


def _eliminated(rows: Rows, reward: Floats, discount: float, largest: int) -> Floats | None:
    own_row, everywhere = np.arange(len(rows))[None], np.ones(len(rows))
    found = eliminate(rows, reward, discount, own_row, everywhere, largest)
    return None if np.isnan(found.start_values[0]) else found.values


def _by_multigrid(model: Model, policy: Ints, guess: Floats, accuracy: float) -> Floats | None:
    (rows, reward, discount), values = _chain(model, policy), guess[:-1]
    residual = reward + discount * rows.expect(guess) - values
    residual[abs(residual) < 2 * EPSILON * abs(values)] = 0  # or huge values drown the rest
    accuracy = max(accuracy, 1e-8 * abs(residual).max())
    order = np.argsort(-values).astype(np.int32)
    level, residual = multigrid.Level.of(rows, discount, order), residual[order]
    del rows, reward  # the level has its own copy, and memory peaks in what follows
    change = multigrid.solve(level, residual, accuracy)
    if change is None:
        return None
    solved = np.append(values, 0)
    solved[order] += change
    return solved


def _factored(rows: Rows, reward: Floats, discount: float) -> Floats:
    from scipy import sparse
    from scipy.sparse.linalg import splu

    states, layout = len(rows), (rows.next_state.astype(np.int32), rows.first.astype(np.int32))
    moves = sparse.csr_array((rows.probability, *layout), shape=(states, states + 1))
    matrix = sparse.eye_array(states) - discount * moves[:, :states]
    try:
        return np.append(splu(sparse.csc_array(matrix)).solve(reward), 0)
    except RuntimeError:  # singular to working precision
        return np.full(states + 1, np.nan)
