"""A model as a Gymnasium environment."""

from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from qwise.base.arrays import Floats
from qwise.model.transitions import Transitions

Outcome = tuple[float, int, float, bool]


class ModelEnv(gym.Env[int, int]):
    """Observations and actions are positions in the model's `states` and `actions`.

    `info["action_mask"]` marks the legal actions. Gymnasium lets an agent send any action, so an
    illegal one acts as the state's first legal one, which leaves the optimal values unchanged.
    Costs arrive as negative rewards.
    """

    def __init__(self, transitions: Transitions, start: Floats) -> None:
        self.transitions, self.initial_state_distrib = transitions, start
        self.observation_space = gym.spaces.Discrete(transitions.end)  # type: ignore[assignment]
        self.action_space = gym.spaces.Discrete(len(transitions.choices.actions))  # type: ignore[assignment]
        self._cumulative_start = np.cumsum(start * ~transitions.choices.terminal)
        self.state = 0

    @cached_property
    def P(self) -> dict[int, dict[int, list[Outcome]]]:
        """The table that Gymnasium's own small environments have."""
        actions = range(len(self.transitions.choices.actions))
        states = range(self.transitions.end)
        return {state: {a: self._outcomes(state, a) for a in actions} for state in states}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        draw = self.np_random.random() * self._cumulative_start[-1]
        self.state = int(np.searchsorted(self._cumulative_start, draw, side="right"))
        return self.state, self._info()

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        draw = self.np_random.random()
        for outcome in self._outcomes(self.state, action):
            draw -= outcome[0]
            if draw < 0:
                break
        _, self.state, reward, terminated = outcome
        return self.state, reward, terminated, False, self._info()

    def _outcomes(self, state: int, action: int) -> list[Outcome]:
        model, choices = self.transitions, self.transitions.choices
        if choices.terminal[state]:
            return [(1.0, state, 0.0, True)]
        pair = choices.find_pair(state, action)
        pair = int(choices.first_pair[state]) if pair is None else pair
        outcomes = []
        for outcome in model.outcomes_of(pair):
            after = int(model.next_state[outcome])
            ended = after == model.end or bool(choices.terminal[after])
            if after == model.end:
                after = state if model.landing is None else int(model.landing[outcome])
            chance = float(model.probability[outcome])
            outcomes.append((chance, after, model.paid(pair, outcome), ended))
        return outcomes

    def action_mask(self, state: int) -> Any:
        choices = self.transitions.choices
        mask = np.zeros(len(choices.actions), np.int8)
        mask[choices.pair_action[choices.pairs_of(state)]] = 1
        return mask

    def _info(self) -> dict[str, Any]:
        return {"action_mask": self.action_mask(self.state)}
