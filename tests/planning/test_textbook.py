"""Published problems, against answers that were computed independently."""

import collections
import functools
import itertools

import numpy as np
import pytest
from planning.models import evaluate, listed

import qwise as qw

MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1)]


def close(expected):
    return pytest.approx(expected, abs=1e-6)


def values(result, *states):
    return [result.values[state] for state in states or result.problem.states]


def moved(cell, move, rows, columns):
    return min(max(cell[0] + move[0], 0), rows - 1), min(max(cell[1] + move[1], 0), columns - 1)


def test_car_rental():
    best = qw.solve("car-rental")
    assert values(best, (0, 0), (10, 10), (20, 20)) == close([421.414063, 574.948324, 636.989607])
    assert (best.policy[20, 0], best.policy[0, 20], best.policy[10, 10]) == (5, -4, 0)


def test_improving_on_moving_no_cars_takes_four_changes():
    mdp = qw.load("car-rental")
    policies = [dict.fromkeys(mdp.states, 0)]
    for _ in range(5):
        q = evaluate(mdp, policies[-1]).q
        policies.append({stock: max(q[stock], key=q[stock].get) for stock in mdp.states})
    assert [a != b for a, b in itertools.pairwise(policies)] == [True] * 4 + [False]
    assert policies[-1] == dict(qw.solve(mdp).policy)


@pytest.mark.parametrize(
    "demand", [{0: 0.5, 1: 0.5}, {0.25, 0.75}, "1", 1, [], [0.5, 0.6], [2, -1]]
)
def test_demand_must_list_chances_in_order(demand):
    with pytest.raises(qw.InputError, match="demand"):
        qw.load("inventory", demand=demand)


def test_settings_in_the_name_of_a_problem_are_refused():
    with pytest.raises(qw.InputError, match="--set name=value"):
        qw.load("gambler:goal=64")


def test_gambler():
    best = qw.solve("gambler")
    assert values(best, 1, 25, 50, 75, 99) == close([0.002065625, 0.16, 0.4, 0.64, 0.964332967])
    for capital, stakes in {50: {50}, 51: {1, 49}, 64: {11, 14, 36}}.items():
        assert {a for a, q in best.q[capital].items() if q > best.values[capital] - 1e-12} == stakes


def test_a_favoured_gambler_stakes_little():
    best = qw.solve(qw.load("gambler", goal=20, win_chance=0.6))
    assert (best.start_value, best.policy[10]) == (close(1 / (1 + (2 / 3) ** 10)), 1)


def test_inventory_under_three_objectives():
    assert values(qw.solve("inventory")) == close([17.531810, 21.721254, 25.444156, 27.531810])
    average = qw.solve(qw.load("inventory", average=True))
    assert [average.gain, *values(average)] == close([97 / 44, 0, 41 / 11, 83 / 11, 10])
    assert list(average.policy.values()) == [3, 0, 0, 0]
    finite = qw.solve(qw.load("inventory", horizon=3))
    assert values(finite) == close(np.array([67, 129, 194, 227]) / 16)
    assert values(finite.at_step(1)) == close([2, 25 / 4, 10, 21 / 2])
    assert [finite.policy(0, step=step) for step in range(3)] == [3, 2, 0]


def test_forest():
    assert values(qw.solve(qw.load("forest", discount=0.96))) == close([74.6496, 78.1056, 82.1056])
    assert qw.solve(qw.load("forest", average=True)).gain == close(3.24)


def test_access_control():
    best = qw.solve("access-control")
    assert best.gain == close(2.747642)
    for (free, priority), action in best.policy.items():
        assert (action == "accept") == (free >= {1: 11, 2: 4, 4: 1, 8: 1}[priority])


def test_the_grid_with_two_jumps():
    def outcomes(cell, move):
        after = moved(cell, move, 5, 5)
        jumps = {(0, 1): ((4, 1), 10), (0, 3): ((2, 3), 5)}
        return [(1, *jumps.get(cell, (after, -(after == cell))))]

    mdp = qw.MDP.from_function(outcomes, actions=MOVES, start=(0, 0), discount=0.9)
    assert values(qw.solve(mdp))[:5] == close(
        [21.977485, 24.419428, 21.977485, 19.419428, 17.477485]
    )
    assert values(evaluate(mdp, "uniform"))[:5] == close(
        [3.308996, 8.789292, 4.427619, 5.322368, 1.492179]
    )


def test_a_random_walk_between_two_corners():
    mdp = qw.gridworld(["G...", "....", "....", "...G"], goal_reward=-1, step_reward=-1, discount=1)
    assert values(evaluate(mdp, "uniform"))[:8] == close([0, -14, -20, -22, -14, -18, -20, -20])
    assert values(qw.solve(mdp))[:8] == [0, -1, -2, -3, -1, -2, -3, -2]


def test_a_random_walk_on_a_line():
    table = {i: [[(0.5, i - 1, -(i == 1)), (0.5, i + 1, i == 19)]] for i in range(1, 20)}
    assert values(qw.solve(listed(table, discount=1)))[1:20] == close(np.arange(1, 20) / 10 - 1)


@pytest.mark.parametrize(
    ("moves", "steps"), [(MOVES, 15), ([*MOVES, *itertools.product((-1, 1), repeat=2)], 7)]
)
def test_the_windy_grid(moves, steps):
    def outcomes(cell, move):
        after = moved(cell, (move[0] - int("0001112210"[cell[1]]), move[1]), 7, 10)
        return [(1, qw.END if after == (3, 7) else after, -1)]

    mdp = qw.MDP.from_function(outcomes, actions=moves, start=(3, 0), discount=1)
    assert qw.solve(mdp).start_value == -steps


def test_the_dyna_maze():
    rows = [".......#G", "..#....#.", "S.#....#.", "..#......", ".....#...", "........."]
    assert qw.solve(qw.gridworld(rows, step_reward=0, discount=0.95)).start_value == close(0.95**13)


def test_the_four_by_three_world():
    options = {"goal_reward": 1, "hole_reward": -1, "step_reward": -0.04, "slip": 0.2}
    best = qw.solve(qw.gridworld(["...G", ".#.H", "S..."], discount=1, **options))
    assert np.array(values(best)[-4:]) - 0.04 == close([0.705308, 0.655308, 0.611416, 0.387925])
    assert list(best.policy.values())[-4:] == ["up", "left", "left", "left"]


def test_river_swim():
    table = {
        s: [[(1, s - 1, 0)], [(0.05, s - 1, 0), (0.6, s, 0), (0.35, s + 1, 0)]] for s in range(1, 5)
    }
    table[0] = [[(1, 0, 0.005)], [(0.4, 0, 0), (0.6, 1, 0)]]
    table[5] = [[(1, 4, 0)], [(0.4, 4, 1), (0.6, 5, 1)]]
    mdp = listed(table, start=0, average=True)
    assert qw.solve(mdp).gain == close(7203 / 16805)
    assert values(qw.solve(mdp.replace(discount=0.95)), 0, 5) == close([4.669300, 9.473156])
    assert qw.solve(mdp.replace(horizon=20)).start_value == close(3.397264)


def test_blackjack():
    cards = [(card, (4 if card == 10 else 1) / 13) for card in range(1, 11)]

    def drawn(total, soft, card):
        hard, ace = total - 10 * soft + card, soft or card == 1
        return (hard + 10, True) if ace and hard <= 11 else (hard, False)

    def against_dealer(player, total, soft):
        if total >= 17:
            return 1 if total > 21 else np.sign(player - total)
        return sum(p * known(player, *drawn(total, soft, card)) for card, p in cards)

    known = functools.cache(against_dealer)

    def outcomes(state, action):
        total, soft, shown = state
        if action == "stick":
            return [(1, qw.END, known(total, *drawn(0, False, shown)))]
        hands = [(p, drawn(total, soft, card)) for card, p in cards]
        return [(p, qw.END, -1) if hand[0] > 21 else (p, (*hand, shown), 0) for p, hand in hands]

    start = collections.Counter()
    for (one, p), (two, q), (shown, r) in itertools.product(cards, repeat=3):
        start[*drawn(*drawn(0, False, one), two), shown] += p * q * r
    mdp = qw.MDP.from_function(outcomes, actions=["hit", "stick"], start=start, discount=1)
    assert qw.solve(mdp).start_value == close(-0.046555977)
    cautious = evaluate(mdp, lambda state: "stick" if state[0] >= 20 else "hit")
    assert cautious.values[13, True, 2] == close(-0.2772041918)
