"""The built-in problems. The first line of each one's docstring is what `qwise list` shows."""

from collections.abc import Callable

from qwise.model.mdp import MDP
from qwise.problems import operations, starters

BUILT_IN: dict[str, Callable[..., MDP]] = {
    "maze": starters.maze,
    "goal-and-hole": starters.goal_and_hole,
    "open-grid": starters.open_grid,
    "three-state": starters.three_state,
    "three-jumps": starters.three_jumps,
    "car-rental": operations.car_rental,
    "gambler": operations.gambler,
    "inventory": operations.inventory,
    "forest": operations.forest,
    "access-control": operations.access_control,
}
