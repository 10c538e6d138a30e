"""The driver for problems that compile: a whole leg is one call into JAX."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from qwise.deep.brain import Mind, State
from qwise.deep.interface import Steps
from qwise.deep.learner import Learner, compiled, remembered
from qwise.deep.networks import Array
from qwise.deep.worlds import DRAWS, World

Scene = tuple[Array, Array]  # each environment's place, and the age of its episode


class CompiledDriver:
    def __init__(self, learner: Learner, world: World, limit: int) -> None:
        self.learner, self.world, self._on_device = learner, world, jax.device_put(world)
        self._leg = _compiled_leg(learner, min(limit, 2**31 - 1))

    def scene(self, rng: np.random.Generator) -> State:
        """Environments at the start of an episode. They join the state of a run."""
        envs = self.learner.agent.envs
        place = self.world.start(np, rng.random((envs, DRAWS), np.float32))
        return {"place": place, "age": np.zeros(envs, np.int32)}

    def leg(
        self, state: State, rng: np.random.Generator, epsilon: float, step_size: float
    ) -> tuple[State, Array, Array]:
        """The state after one leg, each step's reward and `last`, and the figures of `learn`."""
        learner = self.learner
        draws = rng.random((*learner.leg, DRAWS), np.float32)
        chance = learner.noise(rng, epsilon), draws, learner.picks(rng)
        state, (outcomes, figures) = self._leg(
            state, self._on_device, chance, np.float32(step_size)
        )
        return state, np.asarray(outcomes), np.asarray(figures)


@remembered
def _compiled_leg(learner: Learner, limit: int) -> Any:
    def leg(state: State, world: World, chance: Any, step_size: Array) -> Any:
        def one_round(state: State, chance: Any) -> tuple[State, Any]:
            noise, draws, picks = chance
            mind = learner.mind(state["weights"], state["moments"])
            one_step = functools.partial(_step, learner, limit, world, mind)
            (place, age), rows = jax.lax.scan(
                one_step, (state["place"], state["age"]), (noise, draws)
            )
            state, figures = learner.learn(state, rows, picks, step_size)
            steps = learner.interface.unpack(rows)
            outcomes = jnp.stack([steps.reward, steps.last], axis=-1)
            return state | {"place": place, "age": age}, (outcomes, figures)

        return jax.lax.scan(one_round, state, chance)

    return compiled(leg)


def _step(
    learner: Learner, limit: int, world: World, mind: Mind, scene: Scene, chance: Any
) -> tuple[Scene, Array]:
    (place, age), (noise, draw) = scene, chance
    seen = world.observe(jnp, place)
    action = learner.act(jnp, mind, *seen, noise)
    after, reward, terminated = world.step(jnp, place, action[:, 0], draw)
    last = terminated | (age + 1 == limit)
    row = Steps(*seen, action, *world.observe(jnp, after), reward, terminated, last).packed(jnp)
    place = jnp.where(last, world.start(jnp, draw).T, after.T).T
    return (place, jnp.where(last, 0, age + 1)), row
