"""Making models from arrays, pairs and functions."""

import numpy as np
import pytest
from scipy import sparse

import qwise as qw
from qwise import MDP

LOOPS = np.eye(3)[:, None].repeat(2, axis=1)
# State 0 may stay or move on, and state 1 has one action.
TWO = {
    "state": np.array([1, 0, 0]),
    "action": np.array([0, 0, 1]),
    "transitions": np.array([[0, 1], [0.5, 0.5], [0, 1]]),
    "reward": np.array([-1.0, 5, 10]),
}


def values(mdp):
    return np.asarray(qw.solve(mdp).values)


def test_bad_row_sum_names_the_pair_by_label():
    P = LOOPS.copy()
    P[2, 1] = 0.5, 0.4, 0
    with pytest.raises(qw.InputError, match=r"state 2 under action 1 sum to 0\.9,"):
        MDP.from_arrays(P, np.zeros(3), discount=0.9)
    with pytest.raises(qw.InputError, match="state 'c' under action 'y'"):
        MDP.from_arrays(P, np.zeros(3), states="abc", actions="xy", discount=0.9)


def test_float32_rows_are_rescaled_and_rough_ones_refused():
    thirds = np.full((3, 1, 3), 1 / 3, np.float32)
    assert values(MDP.from_arrays(thirds, np.ones(3), discount=0.999)) == pytest.approx(1000, 1e-9)
    with pytest.raises(qw.InputError, match=r"0\.999"):
        MDP.from_arrays(np.full((3, 1, 3), 0.333), np.ones(3), discount=0.999)


@pytest.mark.parametrize(
    ("row", "reward", "discount", "message"),
    [
        ((1.2, -0.2), 0, 0.9, r"state 0 under action 0 to 0 is 1\.2"),
        ((np.nan, 1), 0, 0.9, "state 0 under action 0 to 0 is nan"),
        ((0, 1), np.nan, 0.9, "reward from state 0 under action 0 is nan"),
        ((0, 1), np.inf, 0.9, "reward from state 0 under action 0 is inf"),
        ((0, 1), 0, 1.1, r"discount .* 1\.1"),
        ((0, 1), 0, -0.1, r"discount .* -0\.1"),
        ((0, 1), 0, None, "needs an objective"),
    ],
)
def test_each_bad_entry_is_named(row, reward, discount, message):
    with pytest.raises(qw.InputError, match=message):
        MDP.from_arrays([[row], [(0, 1)]], [reward, 0], discount=discount)


def test_repeated_outcomes_are_weighted_and_sampled_apart():
    outcomes = [(0.25, 0, 4), (0.75, 0, 0)]
    mdp = MDP.from_function(lambda *_: outcomes, start=0, actions=[0], discount=0.9, time_limit=1)
    assert values(mdp) == pytest.approx([10])
    returns = qw.train(mdp, steps=1, runs=4000).learning_return
    assert set(returns) == {0, 4}
    assert returns.mean() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("mark", ["zeros", "infinity"])
@pytest.mark.parametrize(
    ("discount", "exact", "first"), [(0.95, (-60 / 7, -20), 0), (0.9, (1, -10), 1)]
)
def test_illegal_action_is_not_a_free_one(mark, discount, exact, first):
    P = [[[0.5, 0.5], [0, 1]], [[0, 1], [0, 0] if mark == "zeros" else [0, 1]]]
    R = [[5, 10], [-1, 0 if mark == "zeros" else -np.inf]]
    best = qw.solve(MDP.from_arrays(P, R, discount=discount))
    assert np.asarray(best.values) == pytest.approx(exact)
    assert dict(best.policy) == {0: first, 1: 0}


def test_bad_pair_lists_are_refused():
    rows = np.eye(2)[[1, 1, 0]]
    with pytest.raises(qw.InputError, match="state 1 under action 0 is listed twice"):
        MDP.from_pairs([1, 1, 0], [0, 0, 0], rows, np.zeros(3), discount=0.9)
    with pytest.raises(qw.InputError, match="state 2, which is out of range"):
        MDP.from_pairs([0, 1, 2], [0, 0, 0], rows, np.zeros(3), discount=0.9)


def test_state_with_no_pair_is_terminal_and_the_summary_says_so():
    best = qw.solve(MDP.from_pairs([0], [0], [[0, 1]], [3], discount=0.9))
    assert dict(best.values) == {0: 3, 1: 0}
    assert "terminal states  1" in str(best)


def test_large_sparse_ring_stays_sparse():
    n = 200_000
    ring = sparse.csr_array((np.ones(n), (np.arange(n), (np.arange(n) + 1) % n)))
    found = values(MDP.from_arrays([ring], np.arange(n) == 0, discount=0.9))
    assert found[[0, -1]] == pytest.approx([1, 0.9])


@pytest.mark.parametrize(("axes", "exact"), [(None, (0, 10)), ("sas", (0, 10)), ("ass", (9, 10))])
def test_axis_order_is_declared_not_guessed(axes, exact):
    P = [[[1, 0], [1, 0]], [[0, 1], [0, 1]]]
    mdp = MDP.from_arrays(P, [[0, 0], [1, 1]], axes=axes, discount=0.9)
    assert values(mdp) == pytest.approx(exact)


def test_reward_by_state_is_paid_on_leaving():
    assert values(MDP.from_arrays([[[0, 1]], [[0, 1]]], [0, 1], discount=0.9)) == pytest.approx(
        [9, 10]
    )


@pytest.mark.parametrize("order", [[0, 1, 2], [1, 2, 0]])
def test_inputs_are_neither_changed_nor_shared(order):
    given = {name: array[order] for name, array in TWO.items()}
    for array in given.values():
        array.flags.writeable = False
    mdp = MDP.from_pairs(**given, discount=0.95)
    for name, array in given.items():
        assert np.array_equal(array, TWO[name][order])
        array.flags.writeable = True
        array[:] = 0
    assert values(mdp) == pytest.approx([-60 / 7, -20])


def test_reward_for_ending_is_paid_once():
    P = [[[0, 1, 0]], [[0, 0, 1]], [[0, 0, 0]]]
    assert values(MDP.from_arrays(P, [0, 1, 0], discount=0.9)) == pytest.approx([0.9, 1, 0])


def test_integer_input_gives_fractions():
    assert values(
        MDP.from_arrays(np.array([[[1]]]), np.array([[1]]), discount=0.6)
    ) == pytest.approx(2.5)


def test_infinite_reward_on_an_impossible_move_is_harmless():
    R = np.array([[[1, -np.inf]], [[0, 1]]])
    assert values(MDP.from_arrays(np.eye(2)[:, None], R, discount=0.9)) == pytest.approx([10, 10])


def test_costs_are_minimised_and_reported_as_costs():
    mdp = MDP.from_arrays([[[1], [1]]], [[3, 2]], discount=0.5, minimize=True)
    assert mdp.outcomes(0, 1) == [(1, 0, 2)]
    assert (qw.solve(mdp).start_value, qw.solve(mdp).policy[0]) == (pytest.approx(4), 1)


def test_function_finds_only_reachable_states_and_keeps_labels():
    def outcomes(state, action):
        return [(1, {"low": "high", "high": qw.END}[state], 1), (0, "never", 0)]

    mdp = MDP.from_function(outcomes, start="low", actions=["go"], discount=1)
    assert mdp.states == ["low", "high"]
    assert mdp.outcomes("high", "go") == [(1, qw.END, 1)]


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        (lambda s, a: [(1, s + 1, 0)], "more than 1,000 states.*max_states"),
        (lambda s, a: None, r"outcomes\(0, 'a'\) returned None"),
        (lambda s, a: (1, s, 0), r"outcomes\(0, 'a'\) gave 1\."),
        (lambda s, a: [(1, [s], 0)], "hashable"),
        (lambda s, a: [], "sum to 0,"),
    ],
)
def test_faulty_function_gets_a_clear_error(outcomes, message):
    with pytest.raises(qw.InputError, match=message):
        MDP.from_function(outcomes, start=0, actions=["a"], discount=0.9, max_states=1000)


def test_naming_an_objective_replaces_the_built_in_one():
    assert str(qw.load("maze", horizon=5).objective) == "most total reward over 5 steps"
    with pytest.raises(qw.InputError, match="Did you mean 'discount'"):
        qw.load("maze", discont=0.5)


def test_grid_rewards_and_slip():
    grid = qw.gridworld("s x\n\n h g", wall_reward=-5, step_reward=-2, hole_reward=-9, slip=0.2)
    assert grid.outcomes((0, 0), "right") == [
        (0.8, (0, 0), -5),
        (0.1, (1, 0), -9),
        (0.1, (0, 0), -2),
    ]
    assert grid.terminal_states == [(1, 0), (1, 1)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [(["S.", "."], "Line 2 .* 1 cells"), (["S?G"], "'\\?' as cell 2"), ([], "empty")],
)
def test_faulty_map_names_the_line(rows, message):
    with pytest.raises(qw.InputError, match=message):
        qw.gridworld(rows)


def test_summaries_keep_labels_as_text():
    label = "<b>\x1b[2J"
    mdp = MDP.from_function(lambda *_: [(1, qw.END, 1)], start=label, actions=[label], discount=1)
    assert "\x1b" not in str(qw.solve(mdp))
    assert "&lt;b&gt;" in qw.solve(mdp)._repr_html_()


@pytest.mark.parametrize("goals", [0, [0], np.array([0])])
def test_goals_in_any_form(goals):
    mdp = MDP.from_arrays(
        [[[0, 0, 0]], [[0.25, 0, 0.75]], [[0, 0, 0]]], [0, 1, 0], discount=1, goals=goals
    )
    assert qw.evaluate(mdp, "uniform").success_rate == 0.25
