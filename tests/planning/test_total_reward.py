import gymnasium as gym
import numpy as np
import pytest
from planning.models import METHODS, evaluate, listed, random_pairs

import qwise as qw
from qwise.planning.grading import Grader

END = qw.END


def loop_or_exit(loop, leave, **options):
    return listed({0: [[(1, 0, loop)], [(1, END, leave)]]}, discount=1, **options)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("loop", "leave", "value", "action"),
    [(-1, -5, -5, 1), (0, 1, 1, 1), (0, -1, 0, 0), (0, 0, 0, 1)],
)
def test_a_loop_against_an_exit(method, loop, leave, value, action):
    best = qw.solve(loop_or_exit(loop, leave), method=method)
    assert (best.start_value, best.policy[0]) == (value, action)
    assert best.q[0] == {0: loop + value, 1: leave}


def test_a_policy_that_loops_is_worth_what_the_loop_pays():
    assert evaluate(loop_or_exit(0, 1), [0]).value == 0
    costly = evaluate(loop_or_exit(1, 5, minimize=True), [0])
    assert (costly.value, costly.gap, costly.optimal_value) == (np.inf, np.inf, 5)
    assert "inf" in repr(costly)


def test_of_two_equal_policies_the_one_that_ends_is_returned():
    table = {0: [[(1, 1, 2)], [(1, 2, 2)]], 1: [[(1, 1, 0)]], 2: [[(1, END, 0)]]}
    assert qw.solve(listed(table, discount=1)).policy[0] == 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({0: [[(1, 0, 1)], [(1, END, 1)]]}, "state 0 is infinite: it can reach a cycle"),
        ({0: [[(1, 1, 3)]], 1: [[(1, 0, -2)], [(1, END, 0)]]}, "state 0 is infinite: it can"),
        ({0: [[(0.5, 1, 0), (0.5, END, 0)]], 1: [[(1, 1, -1)]]}, "state 0 is infinite: every"),
        ({0: [[(1, 1, 1)]], 1: [[(1, 0, -1)], [(1, END, 0)]]}, "State 0 .* never settles"),
        (
            {0: [[(0.5, 1, 0), (0.5, 2, 0)]], 1: [[(1, 1, 1)]], 2: [[(1, 2, -1)]]},
            "State 0 has no total",
        ),
    ],
)
def test_a_start_with_no_finite_total_is_named(method, table, message):
    with pytest.raises(qw.SolveError, match=message):
        qw.solve(listed(table, discount=1, start=0), method=method)


def test_a_mixed_cycle_that_loses_is_left():
    best = qw.solve(listed({0: [[(1, 1, 2)]], 1: [[(1, 0, -3)], [(1, END, -7)]]}, discount=1))
    assert np.asarray(best.values).tolist() == [-5, -7]


def test_infinite_values_leave_the_rest_solved():
    table = {
        0: [[(0.99, END, 9), (0.01, 1, 9)], [(1, END, -2)]],
        1: [[(1, 1, -1)]],
        2: [[(1, END, 5)], [(0.5, 3, -1), (0.5, 0, -1)]],
        3: [[(1, END, 0)], [(1, 3, 1)]],
    }
    best = qw.solve(listed(table, discount=1, start=0))
    assert np.asarray(best.values).tolist() == [-2, -np.inf, np.inf, np.inf]
    assert np.asarray(evaluate(best.problem, best.policy).values).tolist() == [
        *best.values.values()
    ]
    assert best.to_frame()["value"].to_list() == [*best.values.values()]


def test_a_cheap_loop_beside_a_huge_prize_is_proved_too():
    table = {0: [[(1, 1, -1e-9)], [(1, 2, 0)]], 1: [[(1, 0, -1e-9)]], 2: [[(1, END, 1e9)]]}
    best = qw.solve(listed(table, discount=1))
    assert (best.values[0], best.policy[0]) == (1e9, 1)
    assert best.error_bound < 1e-3


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("problem", "value"),
    [
        ("Taxi-v4", 7.93),
        ("FrozenLake-v1", 14 / 17),
        ("FrozenLake8x8-v1", 1),
        ("CliffWalking-v1", -13),
        ("CliffWalkingSlippery-v1", -64.709175910),
    ],
)
def test_gymnasium_totals_and_their_policies(method, problem, value):
    best = qw.solve(qw.load(problem, discount=1), method=method, progress=False)
    assert best.start_value == pytest.approx(value, abs=best.error_bound + 1e-9)
    assert best.error_bound <= 1e-10 * np.abs(best.values).max()
    assert evaluate(best.problem, best.policy).gap == 0


def test_a_policy_arrives_though_every_action_ties():
    best = qw.solve(qw.load(gym.make("FrozenLake-v1", is_slippery=False), discount=1))
    assert list(best.q[0].values()) == [1, 1, 1, 1]
    assert evaluate(best.problem, best.policy).success_rate == 1


def test_the_time_limit_cuts_the_success_rate_but_not_the_value():
    lake = qw.load("FrozenLake-v1", discount=1)
    result = evaluate(lake, qw.solve(lake).policy)
    assert result.value == pytest.approx(14 / 17)
    assert 0.7 < result.success_rate < 0.744190


@pytest.mark.parametrize("problem", ["FrozenLake8x8-v1", "CliffWalkingSlippery-v1", "maze"])
def test_grades_agree_with_evaluation(problem):
    mdp = qw.load(problem, discount=1)
    grader, pairs = Grader(mdp), random_pairs(mdp, 12)
    pairs[:8] = np.where(
        np.random.default_rng(0).random(pairs[:8].shape) < 0.9,
        grader.optimum.policy.pairs,
        pairs[:8],
    )
    results = [evaluate(mdp, qw.Policy(mdp.choices, row)) for row in pairs]
    values = grader.start_values(pairs)
    assert values == pytest.approx([result.value for result in results])
    assert grader.gaps(values) == pytest.approx([result.gap for result in results])


def test_a_huge_value_elsewhere_hides_no_gap():
    table = {0: [[(1, END, 1)], [(1, END, 0.999)]], 1: [[(1, 1, -1e9)]]}
    assert evaluate(listed(table, discount=0.9999, start=0), [1, 0]).gap == pytest.approx(0.001)


def test_a_gamble_between_infinities_is_refused_even_beside_a_safe_exit():
    table = {0: [[(1, END, 0)], [(0.9, 1, 0), (0.1, 2, 0)]], 1: [[(1, 1, 1)]], 2: [[(1, 2, -1)]]}
    with pytest.raises(qw.SolveError, match="State 0 has no total"):
        qw.solve(listed(table, discount=1, start=0))


def test_a_policy_that_takes_ages_to_end_is_still_valued():
    table = {s: [[(0.5, s + 1, -1), (0.5, 0, -1)], [(1, END, -1)]] for s in range(80)}
    mdp = listed(table, discount=1, start=0)
    result = evaluate(mdp, lambda state: 0)  # waits for 80 heads in a row
    assert abs(result.value + 2**81 - 2) <= result.error_bound < 1e-8 * 2**81
    assert Grader(mdp).start_values(result.policy.pairs[None]) == pytest.approx([-(2**81)])


@pytest.mark.parametrize(("cost", "cause"), [(1, "paying for ever"), (-1, "less than nothing")])
def test_an_infinite_cost_is_explained_as_a_cost(cost, cause):
    with pytest.raises(qw.SolveError, match=cause):
        qw.solve(listed({0: [[(1, 0, cost)]]}, discount=1, minimize=True))
