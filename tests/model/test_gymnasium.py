"""Gymnasium, in and out."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv
from gymnasium.utils.env_checker import check_env

import qwise as qw


class ShapedLake(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, reward - 0.01, *rest


class Coin(gym.Env):
    """Its table says that the coin is fair."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(1)

    def __init__(self, heads):
        self.heads, self.P = heads, {0: {0: [(0.5, 0, 1, True), (0.5, 0, 0, True)]}}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, float(self.np_random.random() < self.heads), True, False, {}


def lake():
    return gym.make("FrozenLake-v1")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: gym.make("Taxi-v4", fickle_passenger=True), "fickle_passenger"),
        (lambda: gym.wrappers.TransformReward(lake(), lambda r: 2 * r), "TransformReward"),
        (lambda: gym.wrappers.StickyAction(lake(), 0.5), "StickyAction"),
        (lambda: gym.wrappers.TransformObservation(lake(), lambda s: 15 - s, None), "TransformObs"),
        (ShapedLake, "step or reset of its own"),
        (lambda: Coin(0.7), "chance of 0.5"),
        (lambda: gym.make("Blackjack-v1"), "no transition table"),
    ],
)
def test_table_that_is_not_the_environment_is_never_used(make, cause):
    with pytest.raises(qw.InputError, match=cause):
        qw.MDP.from_gymnasium(make())
    with pytest.raises(qw.InputError, match=cause):
        qw.solve(make())
    assert not isinstance(qw.load(make()), qw.MDP)


def test_truthful_table_and_watching_wrappers_are_accepted():
    assert qw.solve(Coin(0.5)).start_value == pytest.approx(0.5)
    watched = gym.wrappers.TimeLimit(gym.wrappers.RecordEpisodeStatistics(lake()), 40)
    assert qw.MDP.from_gymnasium(watched).time_limit == 40


@pytest.mark.parametrize(
    ("old", "new"), [("Taxi-v3", "Taxi-v4"), ("CliffWalking-v0", "CliffWalking-v1")]
)
def test_old_id_names_the_current_one(old, new):
    with pytest.raises(qw.InputError, match=new):
        qw.load(old)


@pytest.mark.parametrize("name", ["maze", "three-jumps", "blackjack", "Taxi-v4"])
def test_exported_model_passes_the_checker_and_keeps_its_optimum(name):
    mdp = qw.load(name)
    env = mdp.to_gymnasium()
    check_env(env.unwrapped)
    back = qw.MDP.from_gymnasium(env, discount=mdp.discount)
    assert back.time_limit == mdp.episode_limit
    assert qw.solve(back).start_value == pytest.approx(qw.solve(mdp).start_value)


def test_illegal_action_is_masked_and_gains_nothing():
    mdp = qw.MDP.from_arrays([[[0], [1]]], [[0, -1]], discount=0.9)
    env = mdp.to_gymnasium()
    assert np.array_equal(env.reset(seed=0)[1]["action_mask"], [0, 1])
    assert env.step(0)[1] == -1


def test_masks_of_an_environment_with_a_table_are_kept(monkeypatch):
    env = qw.MDP.from_arrays([[[0], [1]]], [[0, -1]], discount=0.9).to_gymnasium()
    assert qw.load(env).legal_actions(0) == [1]
    monkeypatch.delattr(type(env.unwrapped), "action_mask")
    monkeypatch.setattr(type(env.unwrapped), "_info", lambda _: {"action_mask": [0, 1]})
    with pytest.raises(qw.InputError, match="masks actions"):
        qw.solve(env)
