"""Policies and values as Polars frames, under the user's labels and in the user's sign."""

import numpy as np
import polars as pl

from qwise.base.arrays import Floats, Ints, row_argmax
from qwise.model.labels import Labels
from qwise.model.policy import Policy
from qwise.model.values import ActionValues, Values


def label_series(labels: Labels) -> pl.Series:
    """The labels as a column: integers if all of them are, or else their `texts`."""
    items = labels.items
    if isinstance(items, range):
        return pl.int_range(items.start, items.stop, items.step, eager=True)
    if isinstance(items, np.ndarray) and items.ndim == 1:
        return pl.Series(items, dtype=pl.Int64)
    if isinstance(items, np.ndarray) and items.shape[1] > 1:
        cells = pl.DataFrame(items, orient="row")
        return cells.select(pl.format("({})", pl.concat_str(pl.all(), separator=", "))).to_series()
    if all(type(label) is int and abs(label) < 2**63 for label in labels):
        return pl.Series(items, dtype=pl.Int64)
    return pl.Series(labels.texts, dtype=pl.String)


def labels_at(labels: Labels, positions: Ints) -> pl.Series:
    """A column of the labels at these positions, empty where a position is -1."""
    return label_series(labels).extend_constant(None, 1).gather(positions)


def policy_frame(
    policy: Policy, values: Values | None = None, q: ActionValues | None = None
) -> pl.DataFrame:
    """A row for each action that the policy takes, and one with no action for a terminal state.

    `runner_up` is the best of the state's other actions, and `runner_up_cost` is how much worse
    it is to take that once, in place of the row's action.
    """
    choices = policy.choices
    state, pair = np.arange(len(choices.states)), policy.pairs
    if policy.weights is not None:
        taken, terminal = np.flatnonzero(policy.weights), np.flatnonzero(choices.terminal)
        state = np.concatenate([choices.pair_state[taken], terminal])
        order = np.argsort(state, kind="stable")
        state, pair = state[order], np.concatenate([taken, np.full(len(terminal), -1)])[order]

    def actions_of(pairs: Ints) -> pl.Series:
        return labels_at(choices.actions, np.where(pairs < 0, -1, choices.pair_action[pairs]))

    columns = {"state": labels_at(choices.states, state), "action": actions_of(pair)}
    if values is not None:
        columns["value"] = pl.Series(values.array[state] + 0.0)
    if policy.weights is not None:
        chance = np.where(pair < 0, np.nan, policy.weights[pair])
        columns["probability"] = pl.Series(chance, nan_to_null=True)
    if q is not None:
        worth = -q.by_pair if q.minimize else q.by_pair
        rival = _best_other(worth, choices.first_pair, state, pair)
        with np.errstate(invalid="ignore"):  # two infinite values tie
            cost = np.where(worth[pair] == worth[rival], 0.0, worth[pair] - worth[rival])
        columns["runner_up"] = actions_of(rival)
        columns["runner_up_cost"] = pl.Series(np.where(rival < 0, np.nan, cost), nan_to_null=True)
    return pl.DataFrame(columns)


def _best_other(worth: Floats, first_pair: Ints, state: Ints, pair: Ints) -> Ints:
    """For each row, the best pair of its state apart from its own, or -1."""
    best = row_argmax(worth, first_pair)
    rest = np.maximum(worth, np.finfo(float).min)  # so that even -inf beats a pair struck out
    rest[best[best >= 0]] = -np.inf
    second = row_argmax(rest, first_pair)
    rival = np.where(pair == best[state], second[state], best[state])
    return np.where(rival == pair, -1, rival)


def value_frame(values: Values) -> pl.DataFrame:
    """`state,value`, a row for each state."""
    return pl.DataFrame({"state": label_series(values.choices.states), "value": values.array + 0.0})


def q_frame(q: ActionValues) -> pl.DataFrame:
    """`state,action,q`, a row for each legal pair."""
    choices = q.choices
    return pl.DataFrame(
        {
            "state": labels_at(choices.states, choices.pair_state),
            "action": labels_at(choices.actions, choices.pair_action),
            "q": q.by_pair + 0.0,
        }
    )
