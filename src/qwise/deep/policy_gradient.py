"""REINFORCE, A2C and PPO. They differ in their settings, and PPO in the gain that it climbs."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from qwise.deep.agents import PPO
from qwise.deep.brain import Moments, State
from qwise.deep.learner import Learner, chosen, squared_error
from qwise.deep.networks import Array, Weights

LONGEST_GRADIENT = 0.5


class Lessons(NamedTuple):
    """What a rollout teaches, with a row for each step."""

    inputs: Array
    mask: Array
    action: Array
    log_chance: Array  # of the action, when it was taken
    advantage: Array
    target: Array  # for the critic


class PolicyLearner(Learner):
    """The critic predicts returns in standard units, so the scale of rewards does not matter."""

    def begin(self, rng: np.random.Generator) -> State:
        return super().begin(rng) | {"returns": Moments.begin(1)}

    def noise(self, rng: np.random.Generator, epsilon: float) -> Array:
        shape = (*self.leg, self.interface.outputs)
        if self.interface.continuous:
            return rng.standard_normal(shape, np.float32)
        # The largest score plus Gumbel noise is a draw from their softmax.
        return -np.log(rng.standard_exponential(shape, np.float32) + 1e-30)

    def picks(self, rng: np.random.Generator) -> Array:
        """Each epoch shuffles the steps into minibatches, and leaves out the few left over."""
        agent, (rounds, rollout, envs) = self.agent, self.leg
        epochs, parts = (agent.epochs, agent.minibatches) if isinstance(agent, PPO) else (1, 1)
        size = rollout * envs // parts
        orders = [rng.permutation(rollout * envs)[: parts * size] for _ in range(rounds * epochs)]
        return np.array(orders, np.int32).reshape(rounds, epochs * parts, size)

    def learn(
        self, state: State, rows: Array, picks: Array, step_size: Array
    ) -> tuple[State, Array]:
        steps = self.interface.unpack(rows.reshape(-1, rows.shape[-1]))
        mind, units = self.mind(state["weights"], state["moments"]), Moments(*state["returns"])
        inputs = self.inputs(jnp, mind, steps.observation)
        value, next_value = (
            units.mean + units.spread * self.critic(jnp, mind.nets, seen)
            for seen in (inputs, self.inputs(jnp, mind, steps.next_observation))
        )
        columns = steps.reward, steps.terminated, steps.last, value, next_value
        by_time = [column.reshape(rows.shape[:2]) for column in columns]
        advantage = advantages(self.discount, self.agent.trace_decay, *by_time).ravel()

        state = state | {"returns": units.including(jnp, (value + advantage)[:, None])}
        units = Moments(*state["returns"])
        target = (value + advantage - units.mean) / units.spread
        scores = self.scores(jnp, mind.nets, inputs, steps.mask)
        log_chance, entropy = self.chances(mind.nets, scores, steps.action)
        lessons = Lessons(inputs, steps.mask, steps.action, log_chance, standard(advantage), target)

        def improve(state: State, pick: Array) -> tuple[State, Array]:
            nets = self.mind(state["weights"], state["moments"]).nets
            minibatch = Lessons(*(column[pick] for column in lessons))
            loss, gradient = jax.value_and_grad(self.loss)(nets, minibatch)
            return self.descend(state, gradient, step_size, LONGEST_GRADIENT), loss

        state, losses = jax.lax.scan(improve, state, picks)
        return self.having_seen(state, steps.observation), jnp.stack([losses.mean(), entropy])

    def loss(self, nets: dict[str, Weights], lessons: Lessons) -> Array:
        scores = self.scores(jnp, nets, lessons.inputs, lessons.mask)
        log_chance, entropy = self.chances(nets, scores, lessons.action)
        if isinstance(self.agent, PPO):
            ratio = jnp.exp(log_chance - lessons.log_chance)
            gain = clipped_gain(ratio, lessons.advantage, self.agent.clip)
        else:
            gain = log_chance * lessons.advantage
        error = squared_error(self.critic(jnp, nets, lessons.inputs), lessons.target)
        if self.interface.continuous:  # far past a bound all draws act alike, and none leads back
            error += jnp.square(self.interface.bounded * jnp.maximum(abs(scores) - 1, 0)).mean()
        return error - gain.mean() - self.agent.entropy_bonus * entropy

    def chances(
        self, nets: dict[str, Weights], scores: Array, actions: Array
    ) -> tuple[Array, Array]:
        """The log chance (or density) of each action, and the policy's mean entropy."""
        if self.interface.continuous:
            return gaussian(scores, nets["noise"]["log_spread"], actions)
        return categorical(scores, actions)


def categorical(scores: Array, actions: Array) -> tuple[Array, Array]:
    log_chances = jax.nn.log_softmax(scores)
    return chosen(log_chances, actions), -(jnp.exp(log_chances) * log_chances).sum(axis=-1).mean()


def gaussian(means: Array, log_spread: Array, actions: Array) -> tuple[Array, Array]:
    log_density = jax.scipy.stats.norm.logpdf(actions, means, jnp.exp(log_spread))
    return log_density.sum(axis=-1), (log_spread + math.log(2 * math.pi * math.e) / 2).sum()


def advantages(
    discount: float,
    trace_decay: float,
    reward: Array,
    terminated: Array,
    last: Array,
    value: Array,
    next_value: Array,
) -> Array:
    """advantage = error + discount * trace_decay * the next advantage of the same episode."""
    errors = reward + discount * jnp.where(terminated, 0, next_value) - value

    def back(later: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        error, fade = step
        return error + fade * later, error + fade * later

    fades = discount * trace_decay * (1 - last)
    return jax.lax.scan(back, jnp.zeros_like(errors[0]), (errors, fades), reverse=True)[1]


def standard(advantage: Array) -> Array:
    if len(advantage) == 1:  # it would always come out as 0
        return advantage
    return (advantage - advantage.mean()) / (advantage.std() + 1e-8)


def clipped_gain(ratio: Array, advantage: Array, clip: float) -> Array:
    return jnp.minimum(ratio * advantage, jnp.clip(ratio, 1 - clip, 1 + clip) * advantage)
