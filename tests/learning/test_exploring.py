"""Explorers and schedules, and the text that names them."""

import dataclasses
import math

import numpy as np
import pytest

import qwise as qw
from qwise.agents import agent_string, as_agent


def shares(explore, q, mask=None, draws=20_000):
    learner = qw.QLearning(1, explore).start(1, len(q), discount=0.9)
    for action, value in enumerate(q):
        learner.update(0, action, value, None, terminated=True)
    return np.bincount([learner.act(0, mask=mask) for _ in range(draws)], minlength=len(q)) / draws


@pytest.mark.parametrize(
    ("explore", "q", "mask", "expected"),
    [
        (qw.Boltzmann(1), (1000, 1001), None, (0.268941, 0.731059)),
        (qw.Boltzmann(1), (0, 9, 1), (1, 0, 1), (0.268941, 0, 0.731059)),
        (qw.Boltzmann(1e-6), (1, 2), None, (0, 1)),
        (qw.Boltzmann(0), (2, 1, 2), None, (0.5, 0, 0.5)),
        (qw.EpsilonGreedy(0.1), (2, 2, -1), None, (29 / 60, 29 / 60, 2 / 60)),
        (qw.EpsilonGreedy(0.1), (0.25, 0.3, 0.55), (1, 1, 0), (0.05, 0.95, 0)),
    ],
)
def test_actions_are_drawn_with_the_right_chances(explore, q, mask, expected):
    found = shares(explore, q, mask)
    assert found == pytest.approx(expected, abs=0.01)
    assert list(found == 0) == [chance == 0 for chance in expected]


@pytest.mark.parametrize(("lead", "chosen"), [(0.98, 0), (1.0, 1)])
def test_ucb_tries_everything_and_then_adds_its_bonus(lead, chosen):
    learner = qw.QLearning(1, qw.UCB(2)).start(1, 2, discount=0.9)
    for _ in range(3):
        learner.update(0, 1, lead, None, terminated=True)
    assert learner.act(0) == 0
    learner.update(0, 0, 0, None, terminated=True)
    assert 0.98 < 2 * math.sqrt(math.log(4)) * (1 - 1 / math.sqrt(3)) < 1.0
    assert learner.act(0) == chosen


def test_optimistic_start_explores_without_chance():
    def gap(initial_value):
        agent = qw.QLearning(1, qw.EpsilonGreedy(0), initial_value)
        grid = qw.gridworld(["HS...G"], hole_reward=0.5, step_reward=0)
        return qw.train(grid, agent, steps=20_000, runs=20).gap

    assert gap(0).max() > 0.4
    assert gap(2).max() == 0


# Each episode has two steps, and the action never matters.
PAIR = qw.MDP.from_arrays([[[1], [1]]], [0], discount=0.5, time_limit=2)


@pytest.mark.parametrize(
    ("schedule", "levels"),
    [
        (0.3, [0.3] * 6),
        (qw.Linear(1, 0.4), [1, 0.9, 0.8, 0.7, 0.6, 0.5]),
        (qw.Linear(1, 0.5, over=1, per="episode"), [1, 1, 0.5, 0.5, 0.5, 0.5]),
        (qw.Exponential(0.8, rate=0.5, floor=0.15), [0.8, 0.4, 0.2, 0.15, 0.15, 0.15]),
        (qw.Exponential(0.8, rate=0.5, per="episode"), [0.8, 0.8, 0.4, 0.4, 0.2, 0.2]),
        (qw.Stepwise(1, every=3, factor=0.1), [1, 1, 1, 0.1, 0.1, 0.1]),
        (qw.ByVisits(half=1, floor=0.22), [1, 1 / 2, 1 / 3, 1 / 4, 0.22, 0.22]),
        (qw.ByVisits(half=1, power=0.5), [n**-0.5 for n in range(1, 7)]),
    ],
)
def test_schedule_gives_these_epsilons(schedule, levels):
    result = qw.train(PAIR, qw.QLearning(0.1, qw.EpsilonGreedy(schedule)), steps=6, runs=1)
    assert result.curves.exploration[0] == pytest.approx(levels)


def test_adaptive_step_size_shrinks_as_returns_rise_and_grows_as_they_fall():
    sizes = qw.Adaptive(0.8, shrink=0.5, grow=1.5, window=1)
    learner, rewards = (
        qw.QLearning(sizes, qw.EpsilonGreedy()).start(6, 1, discount=0),
        (1, 2, 3, 1, 0.5, 1),
    )
    for state, reward in enumerate(rewards):
        learner.update(state, 0, reward, None, terminated=True)
    assert np.asarray(learner.values) / rewards == pytest.approx([0.8, 0.8, 0.4, 0.2, 0.3, 0.45])


def test_step_size_by_visits_can_average():
    learner = qw.QLearning(qw.ByVisits(half=1)).start(1, 1, discount=0)
    for reward in 1, 5, 12:
        learner.update(0, 0, reward, None, terminated=True)
    assert learner.q[0, 0] == pytest.approx(6)


def test_own_loop_has_no_budget_for_a_schedule_to_span():
    with pytest.raises(qw.InputError, match="over="):
        qw.QLearning(explore=qw.EpsilonGreedy(qw.Linear(1, 0))).start(1, 1, discount=0.9)


def test_agents_are_frozen_values_that_know_their_class():
    assert qw.QLearning(1) == qw.QLearning(1.0) != qw.Sarsa(1)
    assert len({qw.QLearning(1), qw.QLearning(1.0), qw.Sarsa(1)}) == 2
    with pytest.raises(dataclasses.FrozenInstanceError):
        qw.QLearning().step_size = 1


@pytest.mark.parametrize(
    ("text", "agent"),
    [
        ("Q-Learning", qw.QLearning()),
        ("q-learning:epsilon=0.2, step_size=1", qw.QLearning(1, qw.EpsilonGreedy(0.2))),
        (
            "sarsa:explore=Boltzmann(Linear(10, 0.1))",
            qw.Sarsa(explore=qw.Boltzmann(qw.Linear(10, 0.1))),
        ),
        ("dyna-q:explore=UCB,c=2,initial_value=-3", qw.DynaQ(explore=qw.UCB(2), initial_value=-3)),
        ("sarsa:step_size=Stepwise(1,9,per=episode)", qw.Sarsa(qw.Stepwise(1, 9, per="episode"))),
    ],
)
def test_agent_strings(text, agent):
    assert as_agent(text) == as_agent(agent_string(agent)) == as_agent(repr(agent)) == agent


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("q-lerning", "Did you mean 'q-learning'"),
        ("sarsa:stepsize=1", "Did you mean 'step_size'"),
        ("sarsa:step_size=0", "above 0"),
        ("sarsa:epsilon=Linear(2, 0)", "from 0 to 1"),
        ("sarsa:epsilon=Linear(1)", "Linear takes start, end"),
        ("sarsa:explore=0.1", "must be an explorer"),
        ("sarsa:half=3", "could be"),
        ("sarsa:0.1", "name=value"),
        ("sarsa:step_size=", "Cannot read"),
        ("sarsa:step_size=print('run')", "not an explorer or a schedule"),
        ("actor-critic:explore=UCB()", "softmax"),
    ],
)
def test_bad_agent_string_is_explained_and_never_run(text, message):
    with pytest.raises(qw.InputError, match=message):
        as_agent(text)
