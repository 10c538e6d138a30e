"""Ways to improve values. Each yields backups, and leaves it to its caller to say when to stop.

None of them is trusted: the bound is proved from the backup alone, so a poor choice of method
costs only time. At discount 1 they need a model in which every endless policy loses without limit.
"""

from collections.abc import Callable, Generator, Iterator

import numpy as np

from qwise.planning.bellman import Backup, Model
from qwise.planning.chain import Chain
from qwise.planning.graph import Graph
from qwise.planning.wavefront import Wavefront

Aim = Callable[[float], float]  # the span of changes that will do, given the largest value
Method = Callable[[Model, Aim], Iterator[Backup]]
Phase = Generator[Backup, None, Backup]

FEW_STATES = 100  # nothing beats exact policy iteration on these
MANY_STATES = 2000  # and on fewer than these it is quick whatever their shape
MOST_JOURNEYS = 12


def value_iteration(model: Model, aim: Aim) -> Iterator[Backup]:
    step = _first_backup(model)
    while True:
        yield step
        step = model.backup(step.after, step.policy)


def policy_iteration(model: Model, aim: Aim) -> Iterator[Backup]:
    return _solving(model, _first_backup(model), lambda step: 0.0)


def automatic(model: Model, aim: Aim) -> Iterator[Backup]:
    """Try the cheapest method first, and move on as soon as it stops making quick progress."""

    def accuracy(step: Backup) -> float:
        """While many actions still change, it does not pay to evaluate a policy closely."""
        share = min(step.switches / model.states, 0.05) if model.has_choice else 0
        return max(share * step.span, aim(step.largest) / 2, step.rounding / 8)

    step = _first_backup(model)
    yield step
    if model.states > FEW_STATES:
        step = yield from _sweeping(model, step, accuracy)
    if model.states > MANY_STATES and model.has_choice:
        step = yield from _travelling(model, step, aim)
    yield from _solving(model, step, accuracy)


def _first_backup(model: Model) -> Backup:
    return model.backup(np.zeros(model.states + 1), model.first_policy())


def _sweeping(model: Model, step: Backup, accuracy: Callable[[Backup], float]) -> Phase:
    """Modified policy iteration, for models whose states mix quickly."""
    allowed = 8 * step.span
    while step.span < allowed:
        values = Chain.of(model, step.policy).swept(step.after, accuracy(step))
        if values is None:
            break
        step, allowed = model.backup(values, step.policy), allowed / 2
        yield step
    return step


def _travelling(model: Model, step: Backup, aim: Aim) -> Phase:
    wavefront, values, earlier = Wavefront(Graph(model)), None, None
    for _ in range(MOST_JOURNEYS):
        values = wavefront.travel(values, aim)
        if values is None:
            break
        step = model.backup(values, step.policy)
        yield step
        if earlier and step.span > earlier.span / 10 and step.switches >= earlier.switches / 2:
            break
        earlier = step
    return step


def _solving(model: Model, step: Backup, accuracy: Callable[[Backup], float]) -> Iterator[Backup]:
    """Policy iteration. It ends by itself once nothing more can be gained."""
    graph, solved = Graph(model) if model.discount == 1 and model.has_choice else None, None
    while True:
        policy = graph.ending(step.policy) if graph else step.policy
        values = Chain.of(model, policy).solved(step.after, accuracy(step))
        if not np.isfinite(values).all():
            yield step
            return
        earlier, step = step, model.backup(values, policy)
        yield step
        if np.array_equal(policy, solved) and step.span >= earlier.span / 2:  # type: ignore[arg-type]
            return
        solved = policy
