"""States in a row: problems that test prediction, bias and exploration."""

from statistics import NormalDist
from typing import Any

from qwise.base import checks
from qwise.model.labels import END
from qwise.model.mdp import MDP

Outcomes = list[tuple[float, Any, float]]


def random_walk(states: int = 5, left_reward: float = 0.0) -> MDP:
    """A coin moves you left or right, and the right exit pays 1. There is nothing to choose."""
    states = checks.count("states", states)
    exits = {0: checks.number("left_reward", left_reward), states + 1: 1.0}

    def outcomes(place: int, _: str) -> Outcomes:
        return [
            (0.5, END if to in exits else to, exits.get(to, 0)) for to in (place - 1, place + 1)
        ]

    return MDP.from_function(outcomes, actions=["walk"], start=(states + 1) // 2, discount=1)


def random_walk_19() -> MDP:
    """The random walk over 19 states, with exits that pay -1 and 1."""
    return random_walk(19, left_reward=-1)


def maximisation_bias(actions: int = 10, quantiles: int = 100) -> MDP:
    """Going left looks good by luck: it leads to many gambles that each lose 0.1 on average."""
    gambles, quantiles = checks.count("actions", actions), checks.count("quantiles", quantiles)
    rewards = [NormalDist(-0.1).inv_cdf((i + 0.5) / quantiles) for i in range(quantiles)]

    def outcomes(state: str, action: Any) -> Outcomes:
        if state == "B":
            return [(1 / quantiles, END, reward) for reward in rewards]
        return [(1, "B" if action == "left" else END, 0)]

    legal: Any = {"A": ["left", "right"], "B": [f"gamble {i}" for i in range(gambles)]}
    return MDP.from_function(outcomes, actions=legal.get, start="A", discount=1)


def river_swim(rewards: str = "large") -> MDP:
    """A small sure reward downstream, and a large one far against the current."""
    large = checks.one_of("rewards", rewards, "large", "unit") == "large"
    # The chances of going back, staying and going on: at the bank, in midstream, at the far end.
    bank, midstream, far = (
        ((0, 0.7, 0.3), (0.1, 0.6, 0.3), (0.7, 0.3, 0))
        if large
        else ((0, 0.4, 0.6), (0.05, 0.6, 0.35), (0.4, 0.6, 0))
    )

    def outcomes(place: int, action: str) -> Outcomes:
        if action == "left":
            return [(1, max(place - 1, 0), (5 if large else 0.005) * (place == 0))]
        chances = {0: bank, 5: far}.get(place, midstream)
        paid = ((0, 10_000, 0) if large else (1, 1, 1)) if place == 5 else (0, 0, 0)
        return list(zip(chances, (place - 1, place, place + 1), paid, strict=True))

    start = {1: 0.5, 2: 0.5} if large else 0
    return MDP.from_function(outcomes, actions=["left", "right"], start=start, discount=0.95)
