"""A model made of counts: what each pair has led to, and what has led to each state."""

from typing import Any

import numpy as np

from qwise.base.compiled import inline, unsigned
from qwise.tabular.table import Layout, Memory, Step, Table

NONE = -1

# Each outcome is on two linked lists, so memory follows what was seen, not states squared.
OUTCOME = np.dtype(
    [
        ("count", "f8"),
        ("reward", "f8"),  # the mean
        ("state", "i4"),
        ("pair", "i4"),
        ("next_state", "i4"),
        ("same_pair", "i4"),
        ("same_next_state", "i4"),
    ]
)


def counts_memory(layout: Layout) -> Memory:
    return {
        "outcomes": np.zeros(layout.outcomes, OUTCOME),
        "first_from": np.full(layout.pairs, NONE, np.int32),
        "first_into": np.full(layout.states + 1, NONE, np.int32),
    }


@inline
def count(table: Table, step: Step) -> None:
    """Add a step to the counts."""
    memory = table.memory
    at = memory.first_from[step.pair]
    while at != NONE and memory.outcomes[unsigned(at)].next_state != step.next_state:
        at = memory.outcomes[unsigned(at)].same_pair
    if at == NONE:
        at = table.clock.outcomes_seen
        table.clock.outcomes_seen += 1
        new = memory.outcomes[at]
        new.state, new.pair, new.next_state = step.state, step.pair, step.next_state
        new.same_pair = memory.first_from[step.pair]
        new.same_next_state = memory.first_into[step.next_state]
        memory.first_from[step.pair] = memory.first_into[step.next_state] = at
    outcome = memory.outcomes[at]
    outcome.count += 1
    outcome.reward += (step.reward - outcome.reward) / outcome.count


@inline
def recall(table: Table, pair: int) -> Any:
    """The position of an outcome of a pair that has been tried, drawn as often as it was seen."""
    at, left = (
        table.memory.first_from[unsigned(pair)],
        table.random() * table.visits[unsigned(pair)],
    )
    while True:
        outcome = table.memory.outcomes[unsigned(at)]
        left -= outcome.count
        if left < 0 or outcome.same_pair == NONE:
            return at
        at = outcome.same_pair


@inline
def look_ahead(table: Table, pair: int, values: Any) -> tuple[float, float]:
    """The mean and variance of reward + discount * values[next_state], for a pair tried."""
    at, total, squares = table.memory.first_from[unsigned(pair)], 0.0, 0.0
    first = table.memory.outcomes[unsigned(at)]
    shift = first.reward + table.discount * values[unsigned(first.next_state)]  # keeps digits
    while at != NONE:
        outcome = table.memory.outcomes[unsigned(at)]
        ahead = outcome.reward + table.discount * values[unsigned(outcome.next_state)] - shift
        total += outcome.count * ahead
        squares += outcome.count * ahead * ahead
        at = outcome.same_pair
    share = 1 / table.visits[unsigned(pair)]
    return shift + total * share, max(squares * share - (total * share) ** 2, 0.0)
