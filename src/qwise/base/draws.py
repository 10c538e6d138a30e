"""Normal and gamma numbers from a stream."""

import math

import numpy as np

from qwise.base.compiled import inline, unsigned
from qwise.base.streams import Stream, uniform

LAYERS = 256
TAIL = 3.6541528853610088  # where the lowest of 256 layers of equal area gives way to the tail


def _ziggurat() -> list[float]:
    """The half-width of each layer, from the bottom up."""
    height = math.exp(-(TAIL**2) / 2)
    area = TAIL * height + math.sqrt(math.pi / 2) * math.erfc(TAIL / math.sqrt(2))
    widths = [area / height, TAIL]
    while len(widths) < LAYERS:
        height += area / widths[-1]
        widths.append(math.sqrt(-2 * math.log(height)))
    return [*widths, 0.0]


WIDTHS = np.array(_ziggurat())
HEIGHTS = np.exp(-(WIDTHS**2) / 2)


@inline
def normal(stream: Stream) -> float:
    """Mean 0 and deviation 1, by the ziggurat of Marsaglia and Tsang (2000)."""
    while True:
        spot = uniform(stream) * LAYERS
        layer = int(spot)
        x: float = (2 * (spot - layer) - 1) * WIDTHS[unsigned(layer)]
        if abs(x) < WIDTHS[unsigned(layer + 1)]:
            return x
        if layer == 0:
            while True:
                beyond = -math.log(1 - uniform(stream)) / TAIL
                if -2 * math.log(1 - uniform(stream)) > beyond * beyond:
                    return math.copysign(TAIL + beyond, x)
        low, high = HEIGHTS[unsigned(layer)], HEIGHTS[unsigned(layer + 1)]
        if low + uniform(stream) * (high - low) < math.exp(-x * x / 2):
            return x


@inline
def gamma(shape: float, stream: Stream) -> float:
    """Scale 1, by the cubed normal of Marsaglia and Tsang (2000)."""
    d = shape + (2 / 3 if shape < 1 else -1 / 3)
    c = 1 / math.sqrt(9 * d)
    while True:
        t, u = c * normal(stream), uniform(stream)
        cube = (1 + t) * (1 + t) * (1 + t)
        # The first test is a bound on the second, and spares nearly all of its logarithms.
        if u * min(1.0, 1 + t) > 0.75 * d * (t * t) * (t * t):
            break
        if t > -1 and 1 - u < math.exp(d * (4.5 * t * t + 1 - cube + math.log(cube))):
            break
    return d * cube * math.exp(math.log(1 - uniform(stream)) / shape) if shape < 1 else d * cube
