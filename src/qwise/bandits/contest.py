"""The chance that each arm's posterior draw is the largest, by quadrature.

    chance[i] = integral over y of density[i](y) * product over j != i of below[j](y)

It goes from the top down, in Gauss-Legendre panels as narrow as the sharpest density that reaches
them, and stops once some draw is sure to lie higher. A Beta draw is taken as its log-odds, whose
density is smooth for any prior.
"""

import math

import numpy as np
from numpy.polynomial import legendre

from qwise.base.arrays import Floats
from qwise.base.compiled import inline
from qwise.base.rows import Row, allows

ORDER = 8
NEGLIGIBLE = 1e-9

# The rows of `work`. Callers fill the first two: a mean and a deviation, or a Beta's two counts.
FIRST, SECOND, TOP, WIDTH, SCALE, BELOW, SHARE, DENSITY = range(8)
WORK = DENSITY + ORDER


def _panel() -> tuple[Floats, Floats, Floats]:
    """Nodes and weights on [0, 1], and the weights that integrate from 0 to each node."""
    nodes, weights = legendre.leggauss(ORDER)
    basis = np.linalg.inv(legendre.legvander(nodes, ORDER - 1))
    partial = legendre.legval(nodes, legendre.legint(basis, lbnd=-1))
    return (nodes + 1) / 2, weights / 2, np.ascontiguousarray(partial.T) / 2


NODES, WEIGHTS, PARTIAL = _panel()


@inline
def chances_of_best(row: Row, work: Floats, beta: bool) -> float:
    """Put each arm's chance in `row.scratch`, to within 1e-6. Return their sum."""
    top, floor = -math.inf, -math.inf
    for arm in range(row.stop):
        row.scratch[arm], work[BELOW, arm], work[TOP, arm] = 0.0, 1.0, -math.inf
        if allows(row.legal, arm):
            floor = max(floor, _survey(work, arm, beta))
            top = max(top, work[TOP, arm])
    all_below = 1.0
    while top > floor and all_below > NEGLIGIBLE:
        width = math.inf
        for arm in range(row.stop):
            width = min(width, max(work[WIDTH, arm], top - work[TOP, arm]))
        all_below = _add_panel(row, work, beta, top, width)
        top -= width
    total = 0.0
    for arm in range(row.stop):
        total += row.scratch[arm]
    return total


@inline
def _survey(work: Floats, arm: int, beta: bool) -> float:
    """Note where a density ends above, its panel width and its scale. Return where it begins."""
    a: float = work[FIRST, arm]
    b: float = work[SECOND, arm]
    if beta:
        middle, spread = math.log(a / b), math.sqrt(1 / a + 1 / b)
        work[TOP, arm], work[WIDTH, arm] = middle + 5.5 * spread + 12 / b, min(2.5 * spread, 3.0)
        work[SCALE, arm] = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
        return middle - 5.5 * spread - 12 / a
    spread = max(b, 1e-10 * abs(a), 1e-150)  # so that each panel moves on, in spite of rounding
    work[TOP, arm], work[WIDTH, arm], work[SECOND, arm] = a + 6 * spread, 2.5 * spread, spread
    work[SCALE, arm] = -math.log(spread * math.sqrt(2 * math.pi))
    return a - 6 * spread


@inline
def _add_panel(row: Row, work: Floats, beta: bool, top: float, width: float) -> float:
    """Integrate down over one panel, and return the chance that every draw lies below it."""
    reach = top - 0.999 * width  # an arm that ends below this has no part in the panel
    for node in range(ORDER):
        y = top - width * NODES[node]
        softplus = max(y, 0.0) + math.log(1 + math.exp(-abs(y))) if beta else 0.0
        for arm in range(row.stop):
            if work[TOP, arm] > reach:
                a, b = work[FIRST, arm], work[SECOND, arm]
                power = a * y - (a + b) * softplus if beta else -0.5 * ((y - a) / b) ** 2
                work[DENSITY + node, arm] = width * math.exp(power + work[SCALE, arm])
    for node in range(ORDER):
        product = WEIGHTS[node]
        for arm in range(row.stop):
            work[SHARE, arm] = 0.0
            if work[TOP, arm] > reach:
                below = work[BELOW, arm]
                for other in range(ORDER):
                    below -= PARTIAL[node, other] * work[DENSITY + other, arm]
                below = max(below, 1e-30)
                work[SHARE, arm] = work[DENSITY + node, arm] / below
                product *= below
        for arm in range(row.stop):
            row.scratch[arm] += product * work[SHARE, arm]
    all_below = 1.0
    for arm in range(row.stop):
        if work[TOP, arm] > reach:
            for node in range(ORDER):
                work[BELOW, arm] -= WEIGHTS[node] * work[DENSITY + node, arm]
            all_below *= max(work[BELOW, arm], 0.0)
    return all_below
