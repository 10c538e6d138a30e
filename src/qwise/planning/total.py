"""Total reward: collapse free loops, set infinite values aside, and solve what is left."""

import math
from dataclasses import dataclass, replace

import numpy as np

from qwise.base.arrays import Bools, Ints, frozen, offsets
from qwise.base.errors import SolveError
from qwise.model.labels import Labels
from qwise.planning.average import refinements
from qwise.planning.bellman import Bellman
from qwise.planning.chain import eliminated_with_bound
from qwise.planning.graph import Graph
from qwise.planning.iteration import Answer, Settings, iterate
from qwise.planning.model import Model
from qwise.planning.rows import Rows, indices
from qwise.planning.verification import verified_bound


def solve_total(model: Model, settings: Settings, states: Labels) -> Answer:
    loops = _FreeLoops.of(model)
    merged = loops.merged
    graph = Graph(merged)
    rich, policy = _profitable_cycles(graph, states)
    distance, safe = graph.surely_reaching(np.append(merged.floor == 0, True) | rich, graph.pairs)
    values = np.where(distance >= 0, 0, -np.inf)
    if rich.any():
        values[graph.search(rich, safe).depth >= 0] = np.inf
        tempted = graph.search(rich, graph.pairs).depth >= 0
        for state in np.flatnonzero(tempted & (values < np.inf)):
            raise SolveError(
                f"State {states[state]!r} has no total: it can gamble between endless gain and "
                "endless loss. Use a discount below 1, or a horizon."
            )
        policy = graph.route(rich, safe, policy)

    finite, kept = values[:-1] == 0, None
    if not finite.all():
        kept = np.flatnonzero(safe & finite[merged.pair_state])
        merged = merged.only(kept, np.where(finite, merged.floor, 0))
    del graph, safe
    answer = _solve_finite(replace(merged, distance=distance), settings)
    if model.can_end and (answer.policy[loops.looping] < 0).any():
        answer = _ending_where_it_ties(merged, answer, np.append(model.terminal, True))
    policy = np.where(finite, _renumbered(answer.policy, kept), policy)
    return loops.expanded(Answer(values + answer.values, policy, answer.error_bound))


def _solve_finite(model: Model, settings: Settings) -> Answer:
    if len(model.row) == 0:
        return Answer(np.zeros(model.states + 1), model.first_policy(), 0.0)
    answer = iterate(model, settings)
    loose = answer.error_bound > (settings.tolerance or 1e-6) * abs(answer.values).max()
    if loose and not model.has_choice and (found := eliminated_with_bound(model)):
        values, bound = found
        if bound < answer.error_bound:
            return Answer(values, model.first_policy(), bound)
    return answer


def _renumbered(policy: Ints, kept: Ints | None) -> Ints:
    return policy if kept is None else np.append(kept, -1)[policy]


@dataclass(frozen=True, eq=False)
class _FreeLoops:
    """Each set of states that can be roamed for nothing becomes one state, which may stop.

    Stopping stands for roaming there for ever.
    """

    original: Model
    inside: Bools  # the pairs that roam
    leader: Ints  # the state that stands for each state
    looping: Ints  # the leaders of the loops
    kept: Ints | None  # the original pair of each merged one
    merged: Model

    @classmethod
    def of(cls, model: Model) -> "_FreeLoops":
        inside, component = Graph(model, model.reward == 0).end_components()
        leader, members = np.arange(model.states + 1, dtype=np.int32), model.pair_state[inside]
        _, first, loop = np.unique(component[members], return_index=True, return_inverse=True)
        looping = members[first]
        if len(looping) == 0:
            return cls(model, inside, leader, looping, None, model)
        leader[members] = looping[loop]
        floor, kept = model.floor.copy(), np.flatnonzero(~inside).astype(np.int32)
        floor[members] = 0
        owner, rows = leader[model.pair_state[kept]], model.rows
        if (leader[members] != members).any():
            kept = kept[np.argsort(owner, kind="stable")]
            rows = Rows.of(rows.first, rows.probability, leader[rows.next_state])
        first_pair = indices(offsets(np.bincount(owner, minlength=model.states)))
        row, reward = frozen(model.row[kept]), frozen(model.reward[kept])
        if np.array_equal(row, kept):  # as it is unless pairs share rows, so one copy will do
            row = indices(kept.view())
        merged = replace(
            model, first_pair=first_pair, row=row, reward=reward, rows=rows, floor=floor
        )
        return cls(model, inside, leader, looping, kept, merged)

    def expanded(self, answer: Answer) -> Answer:
        """The answer for the original model, where a loop's states walk to its chosen exit."""
        if self.kept is None:
            return answer
        model, policy = self.original, _renumbered(answer.policy, self.kept)
        exits = policy[self.looping][policy[self.looping] >= 0]
        policy[model.pair_state[self.inside]] = np.flatnonzero(self.inside)
        policy[model.pair_state[exits]] = exits
        doors = np.zeros(model.states + 1, bool)
        doors[model.pair_state[exits]] = True
        policy = Graph(model, self.inside).route(doors, self.inside, policy)
        return Answer(answer.values[self.leader], policy, answer.error_bound)


def _profitable_cycles(graph: Graph, states: Labels) -> tuple[Bools, Ints]:
    """The states among which a policy can circle for ever at a profit, and that policy."""
    model = graph.model
    rich, policy = np.zeros(model.states + 1, bool), model.first_policy()
    paying = model.reward > 0
    if not paying.any() or (model.chance_of_ending[paying] > 0).all():
        return rich, policy
    inside, component = graph.end_components()
    label = component[model.pair_state]
    suspects = np.flatnonzero(inside & np.isin(label, label[inside & paying]))
    suspects = suspects[np.argsort(label[suspects], kind="stable")]
    for pairs in np.split(suspects, np.flatnonzero(np.diff(label[suspects])) + 1):
        if len(pairs) and (taken := _profitable_policy(model, pairs, states)) is not None:
            rich[model.pair_state[taken]], policy[model.pair_state[taken]] = True, taken
    return rich, policy


def _profitable_policy(model: Model, pairs: Ints, states: Labels) -> Ints | None:
    """Pairs of one end component that gain on average, or None if every cycle in it loses."""
    members, first = np.unique(model.pair_state[pairs], return_index=True)
    if model.reward[pairs].min() >= 0:  # no loop is free, so each has a reward somewhere
        return pairs[first]
    rows = model.rows.take(model.row[pairs])
    alone = Model(
        indices(np.append(first, len(pairs))),
        indices(np.arange(len(pairs))),
        frozen(model.reward[pairs]),
        Rows.of(rows.first, rows.probability, np.searchsorted(members, rows.next_state)),
        np.full(len(members), -np.inf),
        1.0,
        model.reward_error,
    )
    for step in refinements(alone):
        if step.low > step.rounding:
            return pairs[step.policy]
        if step.high < -step.rounding:
            return None
    raise SolveError(
        f"State {states[members[0]]!r} can reach a cycle whose gains and losses cancel, so that "
        "its running total never settles. Use a discount below 1, a horizon, or average."
    )


def _ending_where_it_ties(model: Model, answer: Answer, ends: Bools) -> Answer:
    """The answer with a policy that ends, wherever that is as good as roaming for ever."""
    q, graph = model.action_values(answer.values), Graph(model)
    held = np.append(q, 0)[answer.policy][model.pair_state]
    already = graph.surely_reaching(ends, model.pairs_in(answer.policy))[0] >= 0
    _, tied = graph.surely_reaching(
        already, q >= held - model.rounding(abs(held) + abs(model.reward))
    )
    policy = graph.route(already, tied, answer.policy)
    if np.array_equal(policy, answer.policy):
        return answer
    step = replace(Bellman(model).backup(answer.values), policy=policy)
    bound = verified_bound(model, step, 10 * answer.error_bound)
    return Answer(answer.values, policy, bound) if bound < math.inf else answer
