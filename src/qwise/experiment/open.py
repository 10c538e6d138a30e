"""`open`: a saved result."""

from typing import Any

from qwise.base.files import PathLike
from qwise.experiment.outcome import outcome_of
from qwise.experiment.resuming import read_saved


def open(path: PathLike) -> Any:
    """The result that a .qwise file holds. Opening one runs no code from it."""
    return outcome_of(read_saved(path).trials[0])
