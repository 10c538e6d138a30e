"""Ways to improve values. Each yields backups, and leaves it to its caller to say when to stop.

None of them is trusted: the bound is proved from the backup alone, so a poor choice of method
costs only time. At discount 1 they need a model in which every endless policy loses without limit.
"""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from qwise.planning.bellman import Backup, Bellman
from qwise.planning.chain import ChainSolver
from qwise.planning.graph import Graph
from qwise.planning.model import Model
from qwise.planning.sweeps import Sweeper
from qwise.planning.wavefront import Wavefront, suits

Aim = Callable[[float], float]  # the span of changes that will do, given the largest value
Accuracy = Callable[[Backup], float]  # the span to which a backup's policy is to be evaluated
Method = Callable[[Model, Aim], Iterator[Backup]]

FEW_STATES = 100  # nothing beats exact policy iteration on these
MANY_STATES = 2000  # and on fewer than these it is quick whatever their shape
ROUGHEST = 0.1  # share of the residual that an evaluation may leave
ROUGH_ROUNDS = 12
MOST_JOURNEYS = 12
MOST_IDLE_ROUNDS = 100  # in which actions change, but only rounding tells them apart


def value_iteration(model: Model, aim: Aim) -> Iterator[Backup]:
    bellman = Bellman(model)
    while True:
        yield bellman.latest
        bellman.backup(bellman.latest.after)


def policy_iteration(model: Model, aim: Aim) -> Iterator[Backup]:
    return _solving(Bellman(model), lambda step: 0.0, sweeps_between=0)


def automatic(model: Model, aim: Aim) -> Iterator[Backup]:
    """Try the cheapest method first, and move on as soon as it stops making quick progress."""
    bellman = Bellman(model)

    def accuracy(step: Backup) -> float:
        """While many actions still change, it does not pay to evaluate a policy closely."""
        share = min(step.switches / model.states if bellman.has_begun else 1, ROUGHEST)
        return max(model.has_choice * share * step.span, aim(step.largest) / 2, step.rounding / 8)

    yield bellman.latest
    if model.states > FEW_STATES:
        yield from _sweeping(bellman, accuracy)
    if model.states > MANY_STATES and model.has_choice and suits(model):
        yield from _travelling(bellman, aim)
    yield from _solving(bellman, accuracy, sweeps_between=30)


def _sweeping(bellman: Bellman, accuracy: Accuracy) -> Iterator[Backup]:
    """Modified policy iteration, for models whose states mix quickly."""
    sweeper, allowed = Sweeper(bellman.model), 8 * bellman.latest.span
    while (step := bellman.latest).span < allowed:
        values = sweeper.values(step.policy, step.after, accuracy(step))
        if values is None:
            return
        yield bellman.backup(values)
        allowed /= 2


def _travelling(bellman: Bellman, aim: Aim) -> Iterator[Backup]:
    wavefront, values = Wavefront(bellman.model), None
    for journey in range(MOST_JOURNEYS):
        earlier, values = bellman.latest, wavefront.travel(values, aim)
        if values is None:
            return
        yield (step := bellman.backup(values))
        if journey and step.span > earlier.span / 10 and step.switches >= earlier.switches / 2:
            return


def _solving(bellman: Bellman, accuracy: Accuracy, sweeps_between: int) -> Iterator[Backup]:
    """Policy iteration. It ends by itself once nothing more can be gained.

    If it takes many rounds, good news is spreading a state at a time, which sweeps do cheaply.
    """
    model, step = bellman.model, bellman.latest
    graph = Graph(model) if model.discount == 1 and model.has_choice else None
    solver, solved, highest, idle = ChainSolver(model), step.policy[:0], -np.inf, 0
    for number in itertools.count():
        policy = graph.ending(step.policy) if graph else step.policy
        # Where episodes are long, a small residual hides a large error, and rough rounds go astray.
        rough = number < ROUGH_ROUNDS
        values = solver.values(policy, step.after, accuracy(step) if rough else step.rounding / 8)
        if not np.isfinite(values).all():
            yield step
            return
        earlier, step = step.span, bellman.backup(values, policy)
        yield step
        if not rough:
            highest, idle = max(highest, values.sum()), 0 if values.sum() > highest else idle + 1
        stuck = np.array_equal(policy, solved) and step.span >= earlier / 2
        if stuck or idle > max(MOST_IDLE_ROUNDS, number // 2):
            return
        solved = policy
        for _ in range(sweeps_between if step.switches and not rough else 0):
            step = bellman.backup(step.after)
