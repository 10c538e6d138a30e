"""Each rule against updates worked out by hand, through the learner for a user's own loop."""

import copy

import numpy as np
import pytest

import qwise as qw
from qwise.tabular import AGENTS

GREEDY = qw.EpsilonGreedy(0)


def start(kind, states=4, actions=2, discount=0.5, **settings):
    """Every agent gets constant settings, so that each is compiled only once here."""
    usual = {"step_size": 0.25, "explore": qw.Boltzmann() if kind is qw.ActorCritic else GREEDY}
    known = {k: v for k, v in (usual | settings).items() if k in kind.setting_names()}
    return kind(**known).start(states, actions, discount=discount)


def with_next_values(kind, **settings):
    """A learner whose state 1 has the values (8, 2): a quarter of each final reward."""
    learner = start(kind, **settings)
    learner.update(1, 0, 32, None, terminated=True)
    learner.update(1, 1, 8, None, terminated=True)
    return learner


def test_q_learning_looks_at_the_best_next_action_even_while_exploring():
    learner = with_next_values(qw.QLearning, explore=qw.EpsilonGreedy(1))
    for repeats in range(1, 10):
        learner.update(0, 0, 3, 1)
        assert learner.q[0, 0] == pytest.approx((3 + 0.5 * 8) * (1 - 0.75**repeats))


def test_sarsa_looks_at_the_action_that_it_then_takes():
    learner, taken = with_next_values(qw.Sarsa, explore=qw.EpsilonGreedy(1)), set()
    for _ in range(30):
        before = learner.q[0, 0]
        error = learner.update(0, 0, 3, 1)
        action = learner.act(1)
        assert error == pytest.approx(3 + 0.5 * (8, 2)[action] - before)
        taken.add(action)
    assert taken == {0, 1}


def test_expected_sarsa_averages_over_the_explorer():
    learner = with_next_values(qw.ExpectedSarsa, explore=qw.EpsilonGreedy(0.5))
    assert learner.update(0, 0, 3, 1) == 3 + 0.5 * (0.75 * 8 + 0.25 * 2)


def test_expected_sarsa_shares_the_greedy_chance_among_ties():
    learner = start(qw.ExpectedSarsa, 2, 3, 0.9, step_size=1, explore=qw.EpsilonGreedy(0.1))
    for action, value in enumerate((2, 2, -1)):
        learner.update(1, action, value, None, terminated=True)
    assert learner.update(0, 0, 0, 1) == pytest.approx(1.71)  # 0.9 * (29 * 2 + 29 * 2 - 2) / 60


def test_double_q_values_one_tables_choice_with_the_other():
    errors = set()
    for seed in range(40):
        learner = qw.DoubleQ(1, GREEDY).start(2, 2, discount=0.5, seed=seed)
        learner.update(1, 0, 8, None, terminated=True)  # one table becomes (8, 0)
        assert learner.q[1, 0] == 4
        errors.add(learner.update(0, 0, 3, 1))
    # Both tables pick action 0. One is told that it is worth 0, and the other that it is worth 8.
    assert errors == {3, 3 + 0.5 * 8}


@pytest.mark.parametrize(("terminated", "targets"), [(True, (1.9, 1)), (False, (5.95, 5.5))])
@pytest.mark.parametrize("kind", [qw.NStepSarsa, qw.MonteCarlo])
def test_short_episode_updates_all_its_steps(kind, terminated, targets):
    learner = start(kind, 3, 1, 0.9, step_size=1, n=3, initial_value=5)
    learner.update(0, 0, 1, 1)
    assert learner.q[0, 0] == 5
    learner.update(1, 0, 1, 2, terminated, truncated=True)
    assert (learner.q[0, 0], learner.q[1, 0]) == pytest.approx(targets)


def test_n_step_sarsa_looks_ahead_after_n_rewards():
    learner = start(qw.NStepSarsa, 4, 1, step_size=1, n=2, initial_value=16)
    for state, reward in enumerate((1, 2, 4)):
        learner.update(state, 0, reward, state + 1)
    assert list(learner.values.values()) == [1 + 1 + 4, 2 + 2 + 4, 16, 16]


def test_monte_carlo_uses_the_return_after_the_first_visit():
    learner = start(qw.MonteCarlo, 2, 1, step_size=1)
    for state, reward, after in (0, 1, 1), (1, 2, 0), (0, 4, None):
        learner.update(state, 0, reward, after, terminated=after is None)
    assert (learner.q[0, 0], learner.q[1, 0]) == (1 + 1 + 1, 2 + 2)


@pytest.mark.parametrize(("accumulate", "trace"), [(False, 1), (True, 1.16)])
def test_sarsa_lambda_traces(accumulate, trace):
    learner = start(qw.SarsaLambda, 2, 1, trace_decay=0.8, accumulate=accumulate)
    for state, reward, after in (0, 0, 1), (1, 0, 0), (0, 8, None):
        learner.update(state, 0, reward, after, terminated=after is None)
    # Traces fade by 0.5 * 0.8 a step, and the one error is 8.
    assert (learner.q[0, 0], learner.q[1, 0]) == pytest.approx((2 * trace, 2 * 0.4))


@pytest.mark.parametrize("terminated", [True, False])
@pytest.mark.parametrize("kind", [qw.SarsaLambda, qw.QLambda])
def test_traces_do_not_leak_into_the_next_episode(kind, terminated):
    learner = start(kind, 2, 1, 0.9, step_size=0.5, trace_decay=0.8)
    learner.update(0, 0, 0, 0, terminated, truncated=True)
    learner.update(1, 0, 1, None, terminated=True)
    assert dict(learner.values) == {0: 0, 1: 0.5}


def test_q_lambda_cuts_its_traces_when_it_explores():
    found = {}
    for seed in range(20):
        agent = qw.QLambda(0.25, qw.EpsilonGreedy(1), trace_decay=0.8)
        learner = agent.start(2, 2, discount=0.5, seed=seed)
        learner.update(1, 0, 32, None, terminated=True)  # state 1 is now (8, 0)
        learner.update(0, 0, 0, 1)  # 0.25 * 0.5 * 8 = 1
        action = learner.act(1)
        learner.update(1, action, learner.q[1, action] + 10, None, terminated=True)
        found[action] = learner.q[0, 0]
    assert found == pytest.approx({0: 1 + 0.25 * 10 * 0.4, 1: 1})


def test_dyna_q_repeats_what_it_remembers():
    learner = start(qw.DynaQ, planning_steps=2)
    learner.update(0, 0, 64, None, terminated=True)
    assert learner.q[0, 0] == 64 * (1 - 0.75**3)


def test_dyna_q_remembers_how_often_each_outcome_came():
    learner = start(qw.DynaQ, step_size=0.001, planning_steps=5000)
    learner.update(0, 0, 4, None, terminated=True)
    for _ in range(3):
        learner.update(0, 0, 0, 1)
    assert learner.q[0, 0] == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("kind", [qw.PrioritizedSweeping, qw.ModelBased])
def test_sweeping_passes_a_reward_back_through_the_counts(kind):
    learner = start(kind, 3, 1)
    for state, reward, after in (0, 0, None), (0, 0, 1), (1, 0, 2), (2, 8, None):
        learner.update(state, 0, reward, after, terminated=after is None)
    assert list(learner.values.values()) == [0.5 * 0.5 * 4, 4, 8]


def test_model_based_tries_what_it_has_not_but_trusts_only_what_it_has():
    learner = start(qw.ModelBased, 1, 2)
    learner.update(0, 0, -5, None, terminated=True)
    assert (learner.act(0), learner.act(0, greedy=True), learner.policy[0]) == (1, 0, 0)


def test_actor_critic_moves_preferences_by_the_critics_error():
    learner = start(qw.ActorCritic, initial_value=2, actor_step_size=0.1)
    assert learner.update(0, 1, 5, 1) == 5 + 0.5 * 2 - 2
    assert learner.values[0] == 2 + 0.25 * 4
    assert learner.q[0, 1] - learner.q[0, 0] == pytest.approx(0.1 * 4 * (0.5 + 0.5))


EVERY = [kind for kind in AGENTS if kind is not qw.TD]


@pytest.mark.parametrize("kind", EVERY)
class TestEveryAgent:
    def test_time_limit_is_no_ending(self, kind):
        learner = start(kind, 1, 1, 0.9, step_size=0.05)
        for _ in range(8000):
            learner.update(0, learner.act(0), 1, 0, truncated=True)
        assert learner.values[0] == pytest.approx(10)

    @pytest.mark.parametrize("truncated", [False, True])
    def test_nothing_follows_a_real_ending(self, kind, truncated):
        learner = start(kind, 1, 1, 0.9, step_size=0.5, initial_value=5, planning_steps=0)
        learner.update(0, 0, 1, 0, True, truncated)
        # Double Q moves one of two tables, and those that plan on counts have no step size.
        expected = {qw.DoubleQ: 4, qw.PrioritizedSweeping: 1, qw.ModelBased: 1}.get(kind, 3)
        assert learner.values[0] == expected

    def test_ties_break_at_random_but_the_policy_does_not(self, kind):
        learner = start(kind, 1, 4)
        counts = np.bincount([learner.act(0) for _ in range(10_000)])
        assert 2300 < counts.min() <= counts.max() < 2700
        assert {learner.policy[0], learner.act(0, greedy=True)} == {0}

    def test_masked_action_is_neither_tried_nor_looked_ahead_to(self, kind):
        explore = {} if kind is qw.ActorCritic else {"explore": qw.EpsilonGreedy(1)}
        learner = start(kind, 2, 2, 0.9, step_size=1, **explore)
        for _ in range(30):
            learner.update(1, 1, 100, None, terminated=True)
            learner.update(1, 0, 1, None, terminated=True)
        assert learner.update(0, 0, 0, 1, truncated=True, mask=(1, 0)) == pytest.approx(0.9)
        assert {learner.act(1, legal=[0]) for _ in range(100)} == {0}

    def test_mask_is_not_a_multiplication(self, kind):
        learner = start(kind, 1, 2, step_size=1)
        for _ in range(30):
            learner.update(0, 0, -1, None, terminated=True)
            learner.update(0, 1, -5, None, terminated=True)
        assert learner.act(0, mask=(1, 0)) == 0
        assert learner.act(0, mask=(0, 1), greedy=True) == 1
        with pytest.raises(qw.InputError, match="No action is legal in state 0"):
            learner.act(0, mask=(0, 0))
        learner.update(0, 0, 0, 0, terminated=True, mask=(0, 0))


def test_learner_speaks_in_labels_and_costs():
    learner = qw.QLearning(1, GREEDY).start(
        ["ok", "worn"], ["run", "fix"], discount=0.5, minimize=True
    )
    learner.update("worn", "run", 9, None, terminated=True)
    learner.update("worn", "fix", 4, None, terminated=True)
    assert learner.update("ok", "run", 1, "worn") == 1 + 0.5 * 4
    assert (learner.act("worn"), learner.values["worn"]) == ("fix", 4)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ((4, 0, 0, 0), "no state 4"),
        ((-1, 0, 0, 0), "no state -1"),
        ((0, 2, 0, 0), "no action 2"),
        ((0, 0, 0, 9), "no state 9"),
        ((0, 0, np.nan, 0), "reward must be a finite"),
    ],
)
def test_learner_refuses_a_bad_step_and_learns_nothing(step, message):
    learner = start(qw.QLearning)
    with pytest.raises(qw.InputError, match=message):
        learner.update(*step)
    assert not np.asarray(learner.q).any()


def test_counts_grow_to_hold_every_outcome():
    learner = start(qw.PrioritizedSweeping, 10_001, 1, discount=0, planning_steps=0)
    for after in range(1, 10_001):
        learner.update(0, 0, after, after)
    assert learner.values[0] == pytest.approx(5000.5)


def test_copy_of_a_learner_is_its_own():
    learner = start(qw.QLearning)
    twin = copy.deepcopy(learner)
    twin.update(0, 0, 4, None, terminated=True)
    assert (twin.act(0, legal=[1]), twin.q[0, 1], learner.q[0, 0]) == (1, 0, 0)
    with pytest.raises(qw.InputError, match="or mask"):
        learner.act(0, legal=[False, True])
