"""Matplotlib figures of results. Each function returns its figure, and most can draw on an `ax`."""

from qwise.plot.bandits import best_share, regret, reward
from qwise.plot.figures import save
from qwise.plot.learning import error, exploration, gap, near, returns, steps
from qwise.plot.maps import grid
from qwise.plot.offline import estimates, evidence
from qwise.plot.overviews import curves, overview
from qwise.plot.policies import policy, values
from qwise.plot.studies import sensitivity, spread

__all__ = [
    "best_share",
    "curves",
    "error",
    "estimates",
    "evidence",
    "exploration",
    "gap",
    "grid",
    "near",
    "overview",
    "policy",
    "regret",
    "returns",
    "reward",
    "save",
    "sensitivity",
    "spread",
    "steps",
    "values",
]
