"""Policies from tables: a row for each state, or for each of its actions with their chances."""

from dataclasses import replace
from typing import Any

import numpy as np

from qwise.base.arrays import Ints, row_sums
from qwise.base.errors import InputError, several
from qwise.model import fields
from qwise.model.as_policy import policy_from_weights
from qwise.model.choices import Choices
from qwise.model.mdp import MDP
from qwise.model.policy import Policy
from qwise.model.table_labels import positions_in
from qwise.model.transitions import SUM_TOLERANCE
from qwise.tables.header import Columns
from qwise.tables.read import read_table
from qwise.tables.table import Fault, Table

FIELDS = {
    "state": fields.STATE,
    "action": replace(
        fields.ACTION,
        spellings=f"{fields.ACTION.spellings} policy bestaction optimalaction",
        may_be_empty=True,
    ),
    "probability": replace(
        fields.PROBABILITY,
        spellings=f"{fields.PROBABILITY.spellings} share weight actionprobability",
        required=False,
        may_be_empty=True,
    ),
}


def read_policy(mdp: MDP, source: Any, columns: Columns = None) -> Policy:
    """Read a file or a frame with `state`, `action` and, if the policy is random, `probability`.

    Rows for terminal states are passed over. A state may be left out if it cannot matter.
    """
    table, choices = read_table(source, FIELDS, columns), mdp.choices
    state, unknown_states = positions_in(mdp.states, table, "state")
    action, unknown_actions = positions_in(mdp.actions, table, "action")
    chance = table.numbers.get("probability", np.ones(len(state)))
    deciding = (state >= 0) & ~choices.terminal[state]
    named = deciding & (table.labels["action"].codes >= 0)
    pair = _pairs(choices, state, action)
    table.refuse(
        unknown_states,
        unknown_actions._replace(rows=unknown_actions.rows[deciding[unknown_actions.rows]]),
        Fault(
            np.flatnonzero(named & (action >= 0) & (pair < 0) & (chance != 0)),
            "action",
            lambda row: choices.illegal(state[row], mdp.actions[action[row]]),
        ),
        Fault(
            np.flatnonzero(named & np.isnan(chance)),
            "probability",
            lambda _: "The cell is empty. Write the action's chance.",
        ),
    )
    taken = named & (pair >= 0)
    weights = np.bincount(pair[taken], chance[taken], choices.pairs).astype(np.float64)
    if "probability" not in table.numbers:
        weights = np.minimum(weights, 1)  # saying the same twice is harmless
    sums = row_sums(weights, choices.first_pair)
    off = np.flatnonzero((sums != 0) & (np.abs(sums - 1) > SUM_TOLERANCE))
    if len(off):
        raise several((_bad_sum(table, state == s, mdp.states[s], sums[s]) for s in off), len(off))
    try:
        return policy_from_weights(mdp, weights)
    except InputError as error:
        raise InputError(f"{table.cells.source}: {error}") from None


def _pairs(choices: Choices, state: Ints, action: Ints) -> Ints:
    """The pair of each row, or -1."""
    width = np.int64(len(choices.actions))
    legal, asked = choices.pair_state * width + choices.pair_action, state * width + action
    pair = np.minimum(np.searchsorted(legal, asked), choices.pairs - 1)
    return np.where((legal[pair] == asked) & (action >= 0), pair, -1)


def _bad_sum(table: Table, rows: Any, state: object, total: float) -> str:
    place = table.place(np.flatnonzero(rows))
    if "probability" in table.numbers:
        return f"{place}: The chances in state {state!r} sum to {total:.6g}, not 1. Rescale them."
    return f"{place}: State {state!r} has several actions. Keep one, or add a column 'probability'."
