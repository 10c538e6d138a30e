"""One figure for a whole result."""

import textwrap
from typing import Any

from qwise.plot import learning
from qwise.plot.figures import figure_of, panels, plain
from qwise.plot.maps import grid


def overview(result: Any) -> Any:
    """The most telling panels for a result of any kind."""
    if not hasattr(result, "curves"):
        return grid(result)
    if getattr(result.problem, "grid", None) is None:
        figure = learning.curves(result)
    else:
        drawings = grid, learning.gap, learning.near, learning.returns, learning.steps
        axes = panels(2, 3)
        for draw, ax in zip((*drawings, learning.exploration), axes, strict=True):
            draw(result, ax)
        figure = figure_of(axes[0])
    lines = [*textwrap.wrap(result.headline(), 11 * int(figure.get_figwidth()))]
    lines.append(f"{result.plan}. Lines are means over runs, with 95% intervals.")
    figure.suptitle("\n".join(map(plain, lines)), fontsize=11)
    return figure
