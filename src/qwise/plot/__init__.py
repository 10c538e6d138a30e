"""Matplotlib figures of results. Each function returns its figure, and most can draw on an `ax`."""

from qwise.plot.figures import save
from qwise.plot.learning import curves, error, exploration, gap, near, returns, steps
from qwise.plot.maps import grid
from qwise.plot.overviews import overview
from qwise.plot.policies import policy, values
from qwise.plot.studies import sensitivity, spread

__all__ = [
    "curves",
    "error",
    "exploration",
    "gap",
    "grid",
    "near",
    "overview",
    "policy",
    "returns",
    "save",
    "sensitivity",
    "spread",
    "steps",
    "values",
]
