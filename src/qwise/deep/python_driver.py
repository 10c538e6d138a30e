"""The driver for Gymnasium: Python steps the environments, NumPy acts, and JAX learns."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from qwise.base.errors import InputError
from qwise.deep.brain import Mind, State
from qwise.deep.learner import Learner, compiled, remembered
from qwise.deep.networks import Array
from qwise.model.simulator import Simulator


class PythonDriver:
    """One run's environments. It resets them itself, so that no reset is ever stored as a step."""

    def __init__(self, learner: Learner, problem: Simulator, seeds: Sequence[int]) -> None:
        self.learner, self.problem, self.interface = learner, problem, learner.interface
        self.envs: list[Any] = [problem.new_env() for _ in seeds]
        self.ages, self._learn = [0] * len(seeds), compiled_learn(learner)
        # One more row of time than a rollout has, for where the next rollout begins.
        shape = learner.agent.rollout + 1, len(seeds)
        self.rows = np.ones((*shape, self.interface.edges[-1]), np.float32)
        self.steps = self.interface.unpack(self.rows)
        self._landing = self.steps.next_observation.reshape(*shape, *self.interface.shape)
        for position, seed in enumerate(seeds):
            self._reset(-1, position, seed)

    def leg(
        self, state: State, rng: np.random.Generator, epsilon: float, step_size: float
    ) -> tuple[State, Array, Array]:
        """The state after one leg, each step's reward and `last`, and the figures of `learn`."""
        learner, learn, size = self.learner, self._learn, np.float32(step_size)
        rollouts, figures = np.zeros((*learner.leg, self.rows.shape[-1]), np.float32), []
        chance = learner.noise(rng, epsilon), learner.picks(rng)
        # The weights come back after every round, so another device would only be waited for.
        with jax.default_device("cpu"):
            mind = self._mind(state)
            for rows, noise, picks in zip(rollouts, *chance, strict=True):
                mind = mind if learner.off_policy else self._mind(state)
                if mind is None:
                    break
                self.collect(mind, noise)
                rows[:] = self.rows[:-1]
                if learner.off_policy:  # it acts one update late, so JAX learns while Python steps
                    mind = self._mind(state)
                state, figure = learn(state, rows, picks, size)
                figures.append(figure)
        steps = self.interface.unpack(rollouts[: len(figures)])
        self._check(steps.reward, steps.next_observation[steps.terminated == 0])
        return state, np.stack([steps.reward, steps.last], axis=-1), np.array(figures)

    def collect(self, mind: Mind, noise: Array) -> None:
        """Fill `rows` with one rollout."""
        steps, ages, interface, landing = self.steps, self.ages, self.interface, self._landing
        sign, limit = self.problem.objective.sign, self.problem.episode_limit
        outcomes = self.rows[..., -3:]
        self.rows[0], steps.next_mask[:] = self.rows[-1], 1
        for time, drawn in enumerate(noise):
            actions = self.learner.act(np, mind, steps.observation[time], steps.mask[time], drawn)
            steps.action[time], results = actions, []
            for position, action in enumerate(interface.for_environment(actions)):
                seen, reward, ended, cut, info = self.envs[position].step(action)
                landing[time, position] = seen
                if "action_mask" in info and not ended:
                    steps.next_mask[time, position] = interface.mask(info["action_mask"])
                ages[position] += 1
                results.append((sign * reward, ended, ended or cut or ages[position] == limit))
            outcomes[time] = results
            steps.observation[time + 1] = steps.next_observation[time]
            steps.mask[time + 1] = steps.next_mask[time]
            for position, (_, _, last) in enumerate(results):
                if last:
                    self._reset(time + 1, position, None)

    def close(self) -> None:
        for env in self.envs:
            env.close()

    def _mind(self, state: State) -> Mind | None:
        """None once the run has diverged, so that no NaN is sent as an action."""
        weights, moments = np.array(state["weights"]), np.array(state["moments"])
        return self.learner.mind(weights, moments) if math.isfinite(weights[0]) else None

    def _reset(self, time: int, position: int, seed: int | None) -> None:
        observation, info = self.envs[position].reset(seed=seed)
        mask = self.interface.mask(info["action_mask"]) if "action_mask" in info else 1
        self.steps.observation[time, position] = self.interface.row(observation)
        self.steps.mask[time, position], self.ages[position] = mask, 0

    def _check(self, rewards: Array, observations: Array) -> None:
        for reward in rewards[~np.isfinite(rewards)]:
            raise InputError(f"{self.problem.name} gave the reward {reward}. It must be finite.")
        if not self.interface.allows(observations):
            for observation in observations:
                self.interface.row(observation.tolist())


@remembered
def compiled_learn(learner: Learner) -> Any:
    return compiled(learner.learn)
