"""How the runs of one or more agents ended."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from qwise.base.statistics import typical
from qwise.plot.figures import COLOURS, finish, panels, plain
from qwise.plot.learning import named

MOST_DOTS = 300


def spread(results: Any, ax: Axes | None = None) -> Any:
    """Each run's final grade as a dot, with the mean and its 95% interval."""
    several = named(results)
    ax = ax or panels(size=(4.6, max(3.5, 0.5 * len(several))))[0]
    labels = []
    for row, (name, result) in enumerate(several.items()):
        scores = result.grade.scores
        finite = np.sort(scores[np.isfinite(scores)])
        # Evenly spaced in rank, so that the best and the worst run are both drawn.
        dots = finite[np.linspace(0, len(finite) - 1, min(len(finite), MOST_DOTS)).astype(int)]
        heights = row + np.random.default_rng(0).uniform(-0.25, 0.25, len(dots))
        ax.plot(dots, heights, ".", color=COLOURS[row % len(COLOURS)], alpha=0.45)
        middle, low, high = typical(scores)
        ax.plot([low, high], [row, row], "k|-", [middle], [row], "kD", markersize=6)
        lost = [f"({len(scores) - len(finite):,} infinite)"] if len(finite) < len(scores) else []
        labels.append("\n".join(map(plain, textwrap.wrap(name, 22, max_lines=3) + lost)))
    if getattr(result, "optimal_value", None) is not None:
        ax.axvline(result.optimal_value, color="grey", linestyle=":", label="optimum")
        ax.legend(fontsize=8, frameon=False, loc="upper left")
    ax.set_yticks(range(len(labels)), labels, fontsize=8)
    ax.set_ylim(len(labels) - 0.5, -0.75)
    ax.tick_params(axis="y", length=0)
    ax.ticklabel_format(axis="x", useOffset=False)
    ax.locator_params(axis="x", nbins=5)
    return finish(ax, "Spread over runs", result.grade.name)
