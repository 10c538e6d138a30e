"""Five small problems to begin with."""

import numpy as np

from qwise.model.mdp import MDP
from qwise.problems.gridworld import gridworld


def maze() -> MDP:
    """A 5x5 maze with an 8-step way out."""
    rows = ["S....", ".XX..", "...X.", ".X...", "....G"]
    return gridworld(rows, goal_reward=10, wall_reward=-0.5, step_reward=-0.1, time_limit=100)


def goal_and_hole() -> MDP:
    """A 4x4 grid with a goal to reach and a hole to avoid."""
    return gridworld(["S..G", ".X..", "...H", "...."], time_limit=100)


def open_grid() -> MDP:
    """An empty 4x4 grid, from corner to corner at -1 a move."""
    return gridworld(["S...", "....", "....", "...G"], goal_reward=0, step_reward=-1)


def three_state() -> MDP:
    """Three states and two uncertain actions, small enough to work by hand."""
    P = [[[0.7, 0.3, 0], [0.4, 0.6, 0]], [[0, 0.2, 0.8], [0, 0.9, 0.1]], [[0, 0, 1], [0, 0, 1]]]
    R = np.zeros((3, 2, 3))
    R[1, :, 2] = 1
    return MDP.from_arrays(P, R, discount=0.9, start=0, time_limit=100)


def three_jumps() -> MDP:
    """Three states, where the action names the next one and reaching 2 ends."""
    return MDP.from_function(
        lambda state, target: [(1, target, 0 if target == 2 else -1)],
        actions=lambda state: [] if state == 2 else [0, 1, 2],
        start={0: 0.5, 1: 0.5},
        discount=0.9,
    )
