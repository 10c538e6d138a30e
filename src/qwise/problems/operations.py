"""Textbook problems of operations research. Each is a plain function, to copy for your own."""

import functools
import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence, Set

from qwise.base import checks
from qwise.base.errors import InputError
from qwise.model.mdp import MDP
from qwise.model.transitions import SUM_TOLERANCE

Pair = tuple[int, int]


def car_rental(cars: int = 20, most_moved: int = 5) -> MDP:
    """Move cars overnight between two rental sites.

    The state is the evening stock at each site. The action is how many cars go from the first to
    the second, at 2 each. A rental pays 10, and each outcome pays the day's expected takings.
    Sutton and Barto (2018), example 4.2.
    """
    cars, most_moved = (
        checks.count("cars", cars, high=40),
        checks.count("most_moved", most_moved, 0),
    )

    @functools.cache
    def day(stock: int, requests: float, returns: float) -> tuple[list[float], float]:
        """The chance of each evening stock at a site, and its expected rentals."""
        evening, rentals = [0.0] * (cars + 1), 0.0
        for rented, chance in enumerate(_capped_poisson(requests, stock)):
            rentals += chance * rented
            for back, chance_back in enumerate(_capped_poisson(returns, cars - stock + rented)):
                evening[stock - rented + back] += chance * chance_back
        return evening, rentals

    def moves(stock: Pair) -> range:
        return range(-min(stock[1], most_moved), min(stock[0], most_moved) + 1)

    def outcomes(stock: Pair, moved: int) -> Iterator[tuple[float, Pair, float]]:
        first, first_rentals = day(min(stock[0] - moved, cars), requests=3, returns=3)
        second, second_rentals = day(min(stock[1] + moved, cars), requests=4, returns=2)
        profit = 10 * (first_rentals + second_rentals) - 2 * abs(moved)
        return ((first[i] * second[j], (i, j), profit) for i, j in stocks)

    stocks = list(itertools.product(range(cars + 1), repeat=2))
    return MDP.from_function(outcomes, actions=moves, states=stocks, discount=0.9)


def _capped_poisson(mean: float, cap: int) -> list[float]:
    """The chances of 0 to `cap`, where `cap` takes the whole tail."""
    below = [math.exp(-mean) * mean**count / math.factorial(count) for count in range(cap)]
    return [*below, max(1 - math.fsum(below), 0)]


def gambler(goal: int = 100, win_chance: float = 0.4) -> MDP:
    """Stake on coin flips, to reach a goal before going broke.

    The state is the capital. Reaching the goal pays 1, so a value is the chance of reaching it.
    Sutton and Barto (2018), example 4.3.
    """
    goal, win_chance = checks.count("goal", goal, 2), checks.number("win_chance", win_chance, 0, 1)

    def outcomes(capital: int, stake: int) -> list[tuple[float, int, float]]:
        won, lost = capital + stake, capital - stake
        return [(win_chance, won, 1 if won == goal else 0), (1 - win_chance, lost, 0)]

    return MDP.from_function(
        outcomes,
        actions=lambda capital: range(1, min(capital, goal - capital) + 1),
        states=range(goal + 1),
        start=goal // 2,
        goals=[goal],
        discount=1,
    )


def inventory(capacity: int = 3, demand: Sequence[float] = (0.25, 0.5, 0.25)) -> MDP:
    """Order stock each period, against uncertain demand.

    `demand` gives the chances of 0, 1, 2 and so on. An order costs 4 plus 2 a unit and comes at
    once. Holding a unit costs 1, a sale pays 8, and unmet demand is lost.
    Puterman (1994), section 3.2.
    """
    capacity = checks.count("capacity", capacity)
    if not isinstance(demand, Collection) or isinstance(demand, Mapping | Set | str):
        raise InputError(f"demand must list the chances of 0, 1, 2 and so on, not {demand!r}.")
    demand = [checks.number("Each chance in demand", chance, 0, 1) for chance in demand]
    if abs(sum(demand) - 1) > SUM_TOLERANCE:
        raise InputError(f"The chances in demand sum to {sum(demand):g}, not 1. Rescale them.")

    def outcomes(stock: int, order: int) -> Iterator[tuple[float, int, float]]:
        held = stock + order
        cost = (4 + 2 * order if order else 0) + held
        for wanted, chance in enumerate(demand):
            sold = min(wanted, held)
            yield chance, held - sold, 8 * sold - cost

    return MDP.from_function(
        outcomes, actions=lambda stock: range(capacity - stock + 1), start=0, discount=0.9
    )


def forest(ages: int = 3, fire_chance: float = 0.1) -> MDP:
    """Let a forest grow, at the risk of fire, or cut it.

    The state is its age. The oldest forest pays 4 for waiting and 2 for cutting. Cutting a younger
    one pays 1, or nothing at age 0.
    """
    oldest = checks.count("ages", ages, 2) - 1
    fire_chance = checks.number("fire_chance", fire_chance, 0, 1)

    def outcomes(age: int, action: str) -> list[tuple[float, int, float]]:
        if action == "cut":
            return [(1, 0, 2 if age == oldest else min(age, 1))]
        reward = 4 if age == oldest else 0
        return [(1 - fire_chance, min(age + 1, oldest), reward), (fire_chance, 0, reward)]

    return MDP.from_function(outcomes, actions=["wait", "cut"], start=0, discount=0.9)


def access_control(servers: int = 10, free_chance: float = 0.06) -> MDP:
    """Accept or reject customers of four priorities, with few servers.

    The state is the number of free servers and the waiting customer's priority, which accepting
    pays. Then each busy server, even one just taken, comes free with `free_chance`.
    Sutton and Barto (2018), example 10.2.
    """
    servers, priorities = checks.count("servers", servers, high=1000), (1, 2, 4, 8)
    free_chance = checks.number("free_chance", free_chance, 0, 1)

    def outcomes(state: Pair, action: str) -> Iterator[tuple[float, Pair, float]]:
        free, reward = (state[0] - 1, state[1]) if action == "accept" else (state[0], 0)
        busy = servers - free
        for freed in range(busy + 1):
            chance = (
                math.comb(busy, freed) * free_chance**freed * (1 - free_chance) ** (busy - freed)
            )
            for priority in priorities:
                yield chance / len(priorities), (free + freed, priority), reward

    return MDP.from_function(
        outcomes,
        actions=lambda state: ["reject", "accept"] if state[0] else ["reject"],
        start={(servers, priority): 1 / len(priorities) for priority in priorities},
        average=True,
    )
