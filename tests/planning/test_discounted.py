import signal
import threading

import gymnasium as gym
import numpy as np
import pytest
from planning.models import FOREST, METHODS, TWO, listed

import qwise as qw


@pytest.mark.parametrize(
    ("problem", "value"),
    [
        ("maze", 8.641306958),
        ("goal-and-hole", 0.9602),
        ("open-grid", -4.90099501),
        ("three-state", 0.82317073),
        ("three-jumps", 0),
        ("Taxi-v4", 6.327464315),
        ("FrozenLake-v1", 0.542025932),
        ("FrozenLake8x8-v1", 0.414640362),
        ("CliffWalking-v1", -12.247897700),
        ("CliffWalkingSlippery-v1", -46.352672182),
    ],
)
def test_known_start_values(problem, value):
    best = qw.solve(problem)
    assert best.start_value == pytest.approx(value, abs=5e-9)
    assert best.error_bound < 1e-10 * np.abs(best.values).max() + 1e-300


def test_rainy_taxi():
    best = qw.solve(gym.make("Taxi-v4", is_rainy=True))
    assert best.start_value == pytest.approx(2.247629324, abs=1e-9)


def test_nothing_is_earned_after_a_terminating_transition():
    assert qw.solve(qw.load("CliffWalking-v1", discount=0.9)).values[36] == pytest.approx(-7.458134)
    assert qw.solve(qw.load("Taxi-v4", discount=0.9)).start_value == pytest.approx(-1.263323)


def test_action_values():
    assert qw.solve("three-jumps").q[0] == {0: -1, 1: -1, 2: 0}


def test_values_are_right_and_not_only_the_policy():
    best = qw.solve(listed(FOREST, discount=0.9))
    assert np.asarray(best.values) == pytest.approx([26.244, 29.484, 33.484], abs=1e-8)


def test_a_huge_penalty_does_not_blur_the_other_values():
    best = qw.solve(listed({**FOREST, 3: [[(1, 3, -1e9)]]}, discount=0.9))
    assert np.asarray(best.values)[:3] == pytest.approx([26.244, 29.484, 33.484], abs=1e-8)


@pytest.mark.parametrize("reward", [3, 0])
def test_equal_rewards(reward):
    mdp = qw.MDP.from_arrays(np.full((2, 2, 2), 0.5), np.full((2, 2), reward), discount=0.9)
    assert np.asarray(qw.solve(mdp).values) == pytest.approx([10 * reward] * 2)


@pytest.mark.parametrize(
    ("discount", "values", "action"),
    [(0, [10, -1], 1), (0.9, [1, -10], 1), (0.95, [-60 / 7, -20], 0)],
)
def test_the_discount_decides(discount, values, action):
    best = qw.solve(listed(TWO, discount=discount))
    assert np.asarray(best.values) == pytest.approx(values)
    assert best.policy[0] == action


def test_a_slow_discount_is_followed_to_the_end():
    assert qw.solve(listed({0: [[(1, 0, 1)]]}, discount=0.999)).start_value == pytest.approx(1000)


def test_a_small_change_is_not_taken_for_a_small_error():
    mdp = listed({0: [[(1, 0, 0.0001)], [(1, qw.END, 0.05)]]}, discount=0.999)
    best = qw.solve(mdp, tolerance=0.001)
    assert best.policy[0] == 0
    assert abs(best.start_value - 0.1) <= best.error_bound <= 0.001


def test_costs_are_minimised_and_reported_as_costs():
    best = qw.solve(listed({0: [[(1, qw.END, 5)], [(1, 0, 1)]]}, discount=0.5, minimize=True))
    assert (best.start_value, best.policy[0], best.q[0]) == (2, 1, {0: 5, 1: 2})


def test_a_solution_shows_itself():
    best = qw.solve("goal-and-hole")
    assert "→ → → G" in repr(best)
    assert best.to_dict()["policy"]["(0, 3)"] is None
    assert best.to_dict()["values"]["(0, 2)"] == 1
    assert best.to_frame().row(2)[:3] == ("(0, 2)", "right", 1)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gives_the_values(method):
    best = qw.solve(listed({**FOREST, 3: [[(1, 3, -1e9)]]}, discount=0.9), method=method)
    assert np.asarray(best.values)[:3] == pytest.approx([26.244, 29.484, 33.484], abs=1e-6)
    slow = qw.solve(listed({0: [[(1, 0, 1)]], 1: []}, discount=0.999), method=method)
    assert slow.values[0] == pytest.approx(1000, abs=1e-6)


def test_a_cap_on_sweeps_is_obeyed_and_reported(capsys):
    mdp = listed({0: [[(1, 0, 1)]], 1: []}, discount=0.999)
    with pytest.raises(qw.SolveError, match=r"may still be 990 after 11 sweeps.*max_sweeps"):
        qw.solve(mdp, method="value-iteration", max_sweeps=11)
    assert capsys.readouterr().err.splitlines()[-1].split() == ["11", "0.99", "0", "990"]


def test_only_a_named_method_prints_its_sweeps(capsys):
    qw.solve("maze")
    capsys.readouterr()
    qw.solve("maze")
    best = qw.solve("maze", method="policy-iteration", progress=False)
    assert capsys.readouterr().err == ""
    assert best.sweeps[0].actions_changed > best.sweeps[-1].actions_changed == 0


@pytest.mark.parametrize("reward", [1, 0.1])
@pytest.mark.parametrize("back", np.arange(1, 10) / 10)
def test_policy_iteration_does_not_flip_between_tied_actions(back, reward):
    table = {state: [[(back, 0, reward), (1 - back, state, reward)]] for state in (1, 2)}
    mdp = listed({0: [[(1, 1, 0)], [(1, 2, 0)]], **table}, discount=0.95)
    best = qw.solve(mdp, method="policy-iteration")
    assert len(best.sweeps) <= 2
    assert best.values[1] == pytest.approx(reward / (1 - 0.95 * (1 - back) - 0.95**2 * back))


@pytest.mark.parametrize("length", [400, 3000])
def test_tiny_values_still_steer_the_right_way(length):
    best = qw.solve(qw.gridworld(["S" + "." * length + "G"], step_reward=0, discount=0.9))
    assert best.start_value == pytest.approx(0.9**length, rel=1e-9, abs=0)
    assert set(best.policy.values()) == {"right", None}


@pytest.mark.parametrize(
    "option", [{"tolerance": 0}, {"tolerance": "tight"}, {"method": "simplex"}, {"max_sweeps": 0}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(qw.InputError, match=next(iter(option))):
        qw.solve("maze", **option)


def test_outcomes_that_share_a_next_state_all_count():
    lake, cliff = qw.load("FrozenLake-v1"), qw.load("CliffWalkingSlippery-v1")
    chances = [sum(p for p, after, _ in lake.outcomes(0, 0) if after == s) for s in (0, 4)]
    assert chances == pytest.approx([2 / 3, 1 / 3])
    assert {reward for _, after, reward in cliff.outcomes(36, 0) if after == 36} == {-1, -100}
    assert qw.solve(cliff.replace(discount=0)).q[36, 0] == pytest.approx(-34)


def test_ctrl_c_stops_a_long_solve():
    mdp = listed({0: [[(1, 0, 1)]], 1: []}, discount=1 - 1e-9)
    expected = qw.solve(mdp.replace(discount=0.5), method="value-iteration").start_value
    press = threading.Timer(0.1, signal.raise_signal, [signal.SIGINT])
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    try:
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            press.start()
            qw.solve(mdp, method="value-iteration", max_sweeps=10**6, progress=False)
    finally:
        press.cancel()
        signal.signal(signal.SIGINT, handler)
    assert qw.solve(mdp.replace(discount=0.5)).start_value == pytest.approx(expected)
