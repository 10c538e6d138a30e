"""Start distributions from tables of states and their chances."""

from dataclasses import replace
from typing import Any

import numpy as np

from qwise.base.arrays import Floats
from qwise.base.errors import InputError
from qwise.model import fields
from qwise.model.labels import Labels
from qwise.model.table_labels import positions_in
from qwise.model.transitions import SUM_TOLERANCE
from qwise.tables.read import read_table

_SPELLINGS = "share weight startprobability initialprobability"
FIELDS = {
    "state": replace(fields.STATE, spellings=f"{fields.STATE.spellings} startstate initialstate"),
    "probability": replace(
        fields.PROBABILITY, spellings=f"{fields.PROBABILITY.spellings} {_SPELLINGS}"
    ),
}


def read_start(states: Labels, source: Any) -> Floats:
    """The chance of each state. One that is left out has none, and repeated rows add up."""
    table = read_table(source, FIELDS)
    state, unknown = positions_in(states, table, "state")
    table.refuse(unknown)
    chances = np.bincount(state, table.numbers["probability"], len(states)).astype(np.float64)
    if abs(chances.sum() - 1) > SUM_TOLERANCE:
        raise InputError(
            f"{table.cells.source}: The start probabilities sum to {chances.sum():.6g}, not 1. "
            "Add the missing state or rescale them."
        )
    return chances
