"""Policies from tables: a row for each state, or for each of its actions with their chances."""

from dataclasses import replace
from typing import Any

import numpy as np

from qwise.base.arrays import Ints, row_sums
from qwise.base.errors import InputError, several
from qwise.base.summary import counted
from qwise.model import fields
from qwise.model.as_policy import policy_from_weights
from qwise.model.choices import Choices
from qwise.model.mdp import MDP
from qwise.model.policy import Policy
from qwise.model.step_policy import StepPolicy
from qwise.model.table_labels import positions_in
from qwise.model.transitions import SUM_TOLERANCE
from qwise.tables.header import Columns, Field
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
    "step": Field("number", required=False),
}


def read_policy(mdp: MDP, source: Any, columns: Columns = None) -> Policy:
    """Read a file or a frame with `state`, `action` and, if the policy is random, `probability`.

    With a horizon it may have `step` too.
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
    taken = np.flatnonzero(named & (pair >= 0))

    def policy_of(rows: Ints, step: int | None = None) -> Policy:
        weights = np.bincount(pair[rows], chance[rows], choices.pairs).astype(np.float64)
        if "probability" not in table.numbers:
            weights = np.minimum(weights, 1)  # saying the same twice is harmless
        sums = row_sums(weights, choices.first_pair)
        off = np.flatnonzero((sums != 0) & (np.abs(sums - 1) > SUM_TOLERANCE))
        if len(off):
            faults = (_bad_sum(table, rows[state[rows] == s], mdp.states[s], sums[s]) for s in off)
            raise several(faults, len(off))
        try:
            if step is not None:  # other steps may lead where this one alone would not
                for s in np.flatnonzero((sums == 0) & (np.diff(choices.first_pair) > 1)):
                    raise InputError(f"Step {step} has no action for {mdp.states[s]!r}. Add one.")
            return policy_from_weights(mdp, weights)
        except InputError as error:
            raise InputError(f"{table.cells.source}: {error}") from None

    if "step" not in table.numbers:
        return policy_of(taken)
    steps = _by_step(table, taken, mdp.objective.horizon)
    return StepPolicy([policy_of(rows, step) for step, rows in enumerate(steps)])


def _by_step(table: Table, rows: Ints, horizon: int | None) -> list[Ints]:
    rows = rows[np.argsort(table.numbers["step"][rows], kind="stable")]
    steps, begins = np.unique(table.numbers["step"][rows], return_index=True)
    if len(steps) != horizon or (steps != np.arange(len(steps))).any():
        has = "no horizon" if horizon is None else f"the steps 0 to {horizon - 1}"
        raise InputError(
            f"{table.cells.source} has a policy for {counted(len(steps), 'step')}, and the problem "
            f"has {has}. Give the horizon that it was made for, with steps counted from 0."
        )
    return np.split(rows, begins[1:])


def _pairs(choices: Choices, state: Ints, action: Ints) -> Ints:
    """The pair of each row, or -1."""
    width = np.int64(len(choices.actions))
    legal, asked = choices.pair_state * width + choices.pair_action, state * width + action
    pair = np.minimum(np.searchsorted(legal, asked), choices.pairs - 1)
    return np.where((legal[pair] == asked) & (action >= 0), pair, -1)


def _bad_sum(table: Table, rows: Ints, state: object, total: float) -> str:
    place = table.place(rows)
    if "probability" in table.numbers:
        return f"{place}: The chances in state {state!r} sum to {total:.6g}, not 1. Rescale them."
    return f"{place}: State {state!r} has several actions. Keep one, or add a column 'probability'."
