"""A model that compiled code can sample in constant time, by Walker's alias method."""

from typing import NamedTuple

import numpy as np

from qwise.base.arrays import Floats, Ints
from qwise.base.compiled import kernel, unsigned, with_methods
from qwise.base.streams import Stream, uniform
from qwise.model.mdp import MDP


@with_methods
class World(NamedTuple):
    """A row of outcomes for each pair, and one more row that holds the start states."""

    first_outcome: Ints
    keep: Floats  # the chance that a draw of this outcome stands
    alias: Ints  # the outcome that it otherwise becomes
    next_state: Ints  # every terminal state has become the end
    reward: Floats
    time_limit: int

    def sample(self, pair: int, stream: Stream) -> tuple[int, float]:
        outcome = np.int64(self.first_outcome[unsigned(pair)])
        count = np.int64(self.first_outcome[unsigned(pair + 1)]) - outcome
        if count > 1:
            draw = uniform(stream) * count
            outcome += int(draw)
            other = np.int64(self.alias[unsigned(outcome)])
            outcome = outcome if draw - int(draw) < self.keep[unsigned(outcome)] else other
        return np.int64(self.next_state[unsigned(outcome)]), self.reward[unsigned(outcome)]  # type: ignore[return-value]

    def start(self, stream: Stream) -> int:
        return self.sample(len(self.first_outcome) - 2, stream)[0]


def world_of(mdp: MDP) -> World:
    model, terminal = mdp.transitions, np.append(mdp.choices.terminal, True)
    starts = np.flatnonzero(mdp.start * ~terminal[:-1])
    first = np.append(model.first_outcome, len(model.next_state) + len(starts)).astype(np.uint32)
    keep = np.append(model.probability, mdp.start[starts] / mdp.start[starts].sum())
    alias = np.arange(len(keep), dtype=np.uint32)
    if len(keep) >= len(first):  # otherwise nothing is left to chance, and this need not compile
        _pair_up(first, keep, alias)
    next_state = np.where(terminal[model.next_state], model.end, model.next_state)
    return World(
        first,
        keep,
        alias,
        np.append(next_state, starts).astype(np.uint32),
        np.append(model.reward_by_outcome(), np.zeros(len(starts))),
        mdp.episode_limit,
    )


@kernel
def _pair_up(first: Ints, keep: Floats, alias: Ints) -> None:
    """Turn each row's probabilities into alias form: a light outcome borrows from a heavy one."""
    for row in range(len(first) - 1):
        begin, stop = np.int64(first[row]), np.int64(first[row + 1])
        for outcome in range(begin, stop):
            keep[outcome] *= stop - begin
        heavy = begin
        for outcome in range(begin, stop):
            light = np.int64(outcome)
            while keep[light] < 1 and light <= outcome:
                while heavy < stop and keep[heavy] < 1:
                    heavy += 1
                if heavy == stop:  # only rounding is left over
                    break
                alias[light] = heavy
                keep[heavy] -= 1 - keep[light]
                light = heavy  # it may have become light itself, behind the scan
