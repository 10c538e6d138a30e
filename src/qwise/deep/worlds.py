"""Problems that run inside compiled code. Each is written once, for NumPy or JAX arrays.

A `place` has a row for each environment, and a `draw` has DRAWS uniform numbers for each.
"""

import math
from typing import NamedTuple

import numpy as np

from qwise.deep.networks import Array, Xp

DRAWS = 4


class TableWorld(NamedTuple):
    """A finite model, sampled by Walker's alias method. The row after the last state is the end."""

    first_outcome: Array  # for each pair, and then for the start
    keep: Array
    alias: Array
    next_state: Array
    reward: Array
    pair: Array  # states by actions, with -1 for an illegal one
    observation: Array  # by state

    def start(self, xp: Xp, draw: Array) -> Array:
        return self.next_state[self._outcome(xp, len(self.first_outcome) - 2, draw[:, :2])]

    def observe(self, xp: Xp, place: Array) -> tuple[Array, Array]:
        return self.observation[place], self.pair[place] >= 0

    def step(self, xp: Xp, place: Array, action: Array, draw: Array) -> tuple[Array, Array, Array]:
        outcome = self._outcome(xp, self.pair[place, action], draw[:, 2:])
        after = self.next_state[outcome]
        return after, self.reward[outcome], after == len(self.pair) - 1

    def _outcome(self, xp: Xp, pair: Array, draw: Array) -> Array:
        first, stop = self.first_outcome[pair], self.first_outcome[pair + 1]
        outcome = xp.minimum(first + (draw[:, 0] * (stop - first)).astype(np.int32), stop - 1)
        return xp.where(draw[:, 1] < self.keep[outcome], outcome, self.alias[outcome])


class CartPoleWorld(NamedTuple):
    """The pole on a cart of Barto, Sutton and Anderson (1983), with Gymnasium's constants."""

    reward: Array  # for each step: 1, or -1 if it is a cost

    def start(self, xp: Xp, draw: Array) -> Array:
        return 0.1 * draw - 0.05

    def observe(self, xp: Xp, place: Array) -> tuple[Array, Array]:
        return place, xp.ones((len(place), 2), bool)

    def step(self, xp: Xp, place: Array, action: Array, draw: Array) -> tuple[Array, Array, Array]:
        gravity, mass, pole_mass, half_length, force, seconds = 9.8, 1.1, 0.1, 0.5, 10.0, 0.02
        _, speed, angle, spin = place.T
        sin, cos, lever = xp.sin(angle), xp.cos(angle), pole_mass * half_length / mass
        push = xp.where(action == 1, force, -force) / mass + lever * spin**2 * sin
        turning = (gravity * sin - cos * push) / (half_length * 4 / 3 - lever * cos**2)
        rates = xp.stack([speed, push - lever * turning * cos, spin, turning], axis=-1)
        after = place + seconds * rates.astype(place.dtype)
        fallen = (abs(after[:, 0]) > 2.4) | (abs(after[:, 2]) > math.radians(12))
        return after, xp.full(len(place), self.reward), fallen


World = TableWorld | CartPoleWorld
