"""Which actions are legal in which states."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qwise.base import checks
from qwise.base.arrays import Bools, Ints, frozen, owners
from qwise.base.errors import InputError
from qwise.base.summary import first_few
from qwise.model.labels import Labels, plain


@dataclass(frozen=True, eq=False, repr=False)
class Choices:
    """The legal (state, action) pairs, numbered in order of state and then action.

    State `s` owns the pairs `first_pair[s]` to `first_pair[s + 1]`. With none, it is terminal.
    """

    states: Labels
    actions: Labels
    first_pair: Ints
    pair_action: Ints

    @classmethod
    def full(cls, states: Labels, actions: Labels) -> "Choices":
        """Every action in every state."""
        pairs = checks.count("States times actions", len(states) * len(actions), high=2**31 - 1)
        first_pair = np.arange(0, pairs + 1, len(actions), dtype=np.int32)
        pair_action = np.tile(np.arange(len(actions), dtype=np.int32), len(states))
        return cls(states, actions, frozen(first_pair), frozen(pair_action))

    @property
    def pairs(self) -> int:
        return len(self.pair_action)

    @cached_property
    def pair_state(self) -> Ints:
        return frozen(owners(self.first_pair))

    @cached_property
    def terminal(self) -> Bools:
        return frozen(np.diff(self.first_pair) < 1)

    def pairs_of(self, state: int) -> range:
        return range(self.first_pair[state], self.first_pair[state + 1])

    def action_of(self, pair: int) -> object:
        return self.actions[self.pair_action[pair]]

    def find_pair(self, state: int, action: int | None) -> int | None:
        """The pair of a state and an action, both given by position, or None if it is illegal."""
        return next((p for p in self.pairs_of(state) if self.pair_action[p] == action), None)

    def pair(self, state: int, action: object) -> int:
        """The pair of a state's position and an action's label, or an error."""
        position = self.actions.find(action)
        if position is None and isinstance(action, str):
            position = self.actions.find_text(action)
        pair = self.find_pair(state, position)
        if pair is None:
            raise InputError(self.illegal(state, action))
        return pair

    def illegal(self, state: int, action: object) -> str:
        legal = [repr(self.action_of(p)) for p in self.pairs_of(state)]
        advice = f"Choose from {first_few(legal, len(legal))}." if legal else "It is terminal."
        return f"Action {plain(action)!r} is not legal in state {self.states[state]!r}. {advice}"
