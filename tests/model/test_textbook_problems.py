"""The built-in problems for learners have their published values."""

import numpy as np
import pytest

import qwise as qw


@pytest.mark.parametrize(
    ("name", "settings", "value"),
    [
        ("cliff", {}, -13),
        ("cliff", {"discount": 0.9}, -7.458134),
        ("windy", {}, -15),
        ("windy", {"diagonals": True}, -7),
        ("dyna-maze", {}, 0.95**13),
        ("world-4x3", {}, 0.705308),
        ("blackjack", {}, -0.043113105),
        ("blackjack", {"naturals": False}, -0.046555977),
        ("river-swim", {"start": 0}, 6137.931464),
        ("river-swim", {"start": 5}, 16795.559027),
        ("river-swim", {"rewards": "unit"}, 4.669300),
    ],
)
def test_optimal_start_value(name, settings, value):
    assert qw.solve(qw.load(name, **settings)).start_value == pytest.approx(value, abs=1e-6)


def test_action_values_at_the_start():
    assert qw.solve("cliff").q[3, 0] == pytest.approx(
        {"up": -13, "right": -113, "down": -14, "left": -14}
    )
    assert qw.solve("maximisation-bias").q["A"] == pytest.approx({"left": -0.1, "right": 0})


def test_random_walks_are_linear():
    assert np.asarray(qw.solve("random-walk").values) == pytest.approx(np.arange(1, 6) / 6)
    assert np.asarray(qw.solve("random-walk-19").values) == pytest.approx(np.arange(1, 20) / 10 - 1)


def test_blackjack_sticking_only_on_20_or_21():
    found = qw.evaluate("blackjack", lambda state: "stick" if state[0] >= 20 else "hit")
    assert found.value == pytest.approx(-0.350111146)
    assert found.values[13, 2, True, False] == pytest.approx(-0.2772041918)
