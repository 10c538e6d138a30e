"""Numbers that a user gives for each state, read into arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from qwise.base import checks
from qwise.base.arrays import Floats, frozen
from qwise.base.errors import InputError
from qwise.model.choices import Choices
from qwise.model.labels import Labels
from qwise.model.transitions import SUM_TOLERANCE
from qwise.tables.formats import is_table


def numbers_by_state(name: str, given: Any, states: Labels) -> Floats:
    """Read a mapping (0 where a state is left out), a function of the state, or an array."""
    if isinstance(given, Mapping) or callable(given):
        items = given.items() if isinstance(given, Mapping) else ((s, given(s)) for s in states)
        numbers = np.zeros(len(states))
        for state, value in items:
            numbers[states.locate(state)] += checks.number(f"{name} for state {state!r}", value)
        return frozen(numbers)
    numbers = np.array(given)
    shaped = numbers.shape == (len(states),) and numbers.dtype.kind in "iuf"
    if not shaped or not np.isfinite(numbers).all():
        raise InputError(
            f"{name} must map states to numbers, or hold {len(states)} finite numbers, one for "
            f"each state. For a single state, use its label, such as {states[0]!r}."
        )
    return frozen(numbers.astype(np.float64))


def start_distribution(start: Any, choices: Choices) -> Floats:
    """Read a state or a distribution. None means uniform over the states that are not terminal."""
    if start is None:
        chances = np.where(choices.terminal, 0.0, 1.0)
    elif is_table(start) and start not in choices.states:
        from qwise.model.start_table import read_start

        chances = read_start(choices.states, start)
    elif isinstance(start, Mapping | list | np.ndarray):
        chances = numbers_by_state("start", start, choices.states)
        if chances.min() < 0:
            state = choices.states[chances.argmin()]
            raise InputError(f"The start probability of state {state!r} is negative.")
        if abs(chances.sum() - 1) > SUM_TOLERANCE:
            raise InputError(f"The start probabilities sum to {chances.sum():.6g}, not 1.")
    else:
        chances = numbers_by_state("start", {start: 1}, choices.states)
    if not chances[~choices.terminal].any():
        raise InputError(
            f"The start, {choices.states[chances.argmax()]!r}, is terminal, so there is nothing "
            "to decide. Start in a state that has an action."
        )
    return frozen(chances / float(chances.sum()))
