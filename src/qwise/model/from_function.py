"""Drafts from a plain function, by following it to every state that can be reached."""

import contextlib
import numbers
from array import array
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from qwise.base.arrays import Ints
from qwise.base.errors import InputError
from qwise.model.labels import END, Labels, plain
from qwise.model.transitions import Draft

Outcomes = Callable[[Any, Any], Iterable[tuple[float, Any, float]]]
Actions = Callable[[Any], Iterable[Any]] | Iterable[Any]


def draft_from_function(
    outcomes: Outcomes, actions: Actions, seeds: Iterable[Any], max_states: int, max_outcomes: int
) -> Draft:
    if not (callable(actions) or isinstance(actions, Iterable)):
        raise InputError(f"actions must be a list or a function of the state, not {actions!r}.")
    fixed = [] if callable(actions) else list(actions)
    try:
        states = list(dict.fromkeys(seeds))
    except TypeError:
        raise InputError("A state must be hashable. Use a tuple in place of a list.") from None
    positions: dict[Hashable, int] = {END: -1} | {state: i for i, state in enumerate(states)}
    action_positions: dict[Hashable, int] = {}
    pair_state, pair_action, first_outcome = array("i"), array("i"), array("q", [0])
    probabilities, next_states, rewards = array("d"), array("i"), array("d")

    for position, state in enumerate(states):  # the list grows as states are found
        for action in _listed(actions(state), "actions", state) if callable(actions) else fixed:
            for outcome in _listed(outcomes(state, action), "outcomes", state, action):
                try:
                    probability, next_state, reward = outcome
                    if probability == 0:
                        continue
                    probabilities.append(probability)
                    rewards.append(reward)
                    found = positions.setdefault(next_state, len(states))
                except (TypeError, ValueError):
                    raise InputError(
                        f"outcomes({state!r}, {action!r}) gave {outcome!r}. It must give a list of "
                        "(probability, next_state, reward), with a hashable next_state."
                    ) from None
                next_states.append(found)
                if found == len(states):
                    states.append(next_state)
                    if found >= max_states:
                        raise _too_many("states", max_states, next_state)
            if type(action).__hash__ is None:
                raise InputError(f"The action {action!r} must be hashable, such as a tuple.")
            pair_state.append(position)
            pair_action.append(action_positions.setdefault(action, len(action_positions)))
            first_outcome.append(len(rewards))
            if len(rewards) > max_outcomes:
                raise _too_many("outcomes", max_outcomes, state)

    state_labels, state_rank = _in_order("state", states)
    action_labels, action_rank = _in_order("action", list(action_positions))
    return Draft(
        state_labels,
        action_labels,
        state_rank[pair_state],
        action_rank[pair_action],
        np.asarray(first_outcome),
        np.asarray(probabilities),
        state_rank[next_states],
        outcome_reward=np.asarray(rewards),
    )


def _listed(result: Any, function: str, *arguments: object) -> Iterable[Any]:
    if not hasattr(result, "__iter__") or isinstance(result, str):
        call = f"{function}({', '.join(map(repr, arguments))})"
        raise InputError(f"{call} returned {result!r}. It must return a list, or yield.")
    return result  # type: ignore[no-any-return]


def _too_many(what: str, limit: int, state: object) -> InputError:
    return InputError(
        f"The function reaches more than {limit:,} {what}; the latest state is {state!r}. "
        f"Bound whatever keeps growing, or raise max_{what}."
    )


def _in_order(noun: str, found: list[Any]) -> tuple[Labels, Ints]:
    """Labels, sorted if they are numbers or tuples, and the new position of each.

    One more position follows, so that END's -1 becomes one past the last state.
    """
    order = list(range(len(found)))
    if all(issubclass(kind, numbers.Real | tuple) for kind in set(map(type, found))):
        with contextlib.suppress(TypeError):  # a mix that has no order stays as it was found
            order = sorted(order, key=found.__getitem__)
    rank = np.argsort([*order, len(order)])
    return Labels(noun, [plain(found[i]) for i in order]), rank
