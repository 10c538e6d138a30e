"""Networks. Each is written once, for the arrays of either NumPy or JAX."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from qwise.base import checks
from qwise.base.errors import InputError
from qwise.base.parts import Part

Array = Any  # of NumPy or of JAX
Xp = Any  # the module that makes them: `numpy` or `jax.numpy`
Weights = dict[str, Array]


class Network(Part):
    """Subclass it, add any settings as fields, and write both methods."""

    def begin(self, rng: np.random.Generator, inputs: int, outputs: int) -> Weights:
        """Fresh weights, as named NumPy arrays."""
        raise NotImplementedError

    def apply(self, xp: Xp, weights: Weights, x: Array) -> Array:
        """A row of outputs for each row of `x`. Use `xp` wherever you would use `numpy`."""
        raise NotImplementedError


class MLP(Network):
    """Dense layers of the sizes in `hidden`, each followed by "relu" or "tanh"."""

    hidden: Sequence[int] = (128, 128)
    activation: str = "relu"

    def checked(self) -> dict[str, Any]:
        checks.one_of("activation", self.activation, "relu", "tanh")
        if not isinstance(self.hidden, list | tuple):
            raise InputError(f"hidden must be layer sizes, such as (64, 64), not {self.hidden!r}.")
        sizes = tuple(checks.count("A hidden layer", size, high=16_384) for size in self.hidden)
        return super().checked() | {"hidden": sizes}

    def begin(self, rng: np.random.Generator, inputs: int, outputs: int) -> Weights:
        weights = {}
        for layer, (before, after) in enumerate(
            itertools.pairwise([inputs, *self.hidden, outputs])
        ):
            # Outputs start near 0, so that a fresh policy is nearly uniform.
            gain = 0.1 if layer == len(self.hidden) else 1.0
            weights[f"w{layer}"] = rng.normal(0, gain / np.sqrt(before), (after, before))
            weights[f"b{layer}"] = np.zeros((after, 1))
        return weights

    def apply(self, xp: Xp, weights: Weights, x: Array) -> Array:
        x = x.T  # with the batch along the last axis, narrow layers still fill a vector unit
        for layer in range(len(self.hidden) + 1):
            if layer:
                x = xp.tanh(x) if self.activation == "tanh" else xp.where(x > 0, x, 0)
            x = weights[f"w{layer}"] @ x + weights[f"b{layer}"]
        return x.T
