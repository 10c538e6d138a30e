"""What a policy's episodes look like within the time limit: computed exactly, and sampled once."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qwise.base.arrays import Bools, Floats, Ints, frozen
from qwise.base.compiled import inline, kernel
from qwise.base.summary import first_few
from qwise.model.labels import END
from qwise.model.mdp import MDP
from qwise.model.policy import Policy
from qwise.model.step_policy import StepPolicy
from qwise.model.transitions import Arrays

NEGLIGIBLE = 1e-20  # a chance of still running that no statistic can show
_CHANCE, _MEAN, _SQUARES = range(3)  # a tally: the weight, mean and squared deviations of a number


@dataclass(frozen=True)
class Episodes:
    mean_return: float
    std_return: float
    mean_steps: float
    std_steps: float
    success_rate: float
    truncated_rate: float


@dataclass(frozen=True, repr=False)
class Path(Sequence[Any]):
    """The states of one episode, from its start to where it stopped, with the steps between."""

    states: list[Any]
    actions: list[Any]
    rewards: list[float]
    truncated: bool

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, position: Any) -> Any:
        return self.states[position]

    def __repr__(self) -> str:
        return f"[{first_few(map(repr, self.states), len(self), most=20)}]"


def step_limit(mdp: MDP) -> int:
    horizon = mdp.objective.horizon
    return mdp.episode_limit if horizon is None else min(horizon, mdp.time_limit or horizon)


def _weights_by_step(mdp: MDP, policy: Policy) -> Iterator[Floats]:
    if isinstance(policy, StepPolicy):
        return (frozen(step.pair_weights().view()) for step in policy.steps[: step_limit(mdp)])
    return itertools.repeat(frozen(policy.pair_weights().view()), step_limit(mdp))


def episode_statistics(mdp: MDP, policy: Policy) -> Episodes:
    """Carry forward, step by step, the chance of each state and the return gathered on the way."""
    model, states = mdp.transitions, len(mdp.states)
    paid = frozen(model.reward_by_outcome())
    ends = np.append(mdp.choices.terminal, True)[model.next_state]
    # Two more places gather the episodes that end: those that fail, and those that succeed.
    target = np.where(ends, np.int32(states) + _succeeds(mdp, paid), model.next_state)
    now, after = np.zeros((2, states + 2, 3))
    now[:states, _CHANCE] = mdp.start
    occupied, reached = np.zeros((2, states), np.int32)
    starts = np.flatnonzero(mdp.start * ~mdp.choices.terminal)
    count, occupied[: len(starts)] = len(starts), starts

    at_once = mdp.start * mdp.choices.terminal
    returns, steps = np.array([[at_once.sum(), 0, 0]] * 2)
    success = float(at_once[mdp.goals].sum()) if mdp.goals is not None else 0.0
    for step, weights in enumerate(_weights_by_step(mdp, policy), start=1):
        count, running = _advance(
            model.arrays, paid, target, weights, occupied[:count], now, reached, after
        )
        for chance, mean, squares in after[states:].tolist():
            _merge(returns, chance, mean, squares)
            _merge(steps, chance, step, 0.0)
        success += after[-1, _CHANCE]
        after[states:] = 0
        now, after, occupied, reached = after, now, reached, occupied
        if running < NEGLIGIBLE:
            running = 0.0
            break
    else:
        if step == mdp.objective.horizon and mdp.final_values is not None:
            now[:states, _MEAN] += mdp.final_values
        _merge(returns, *_pooled(now[occupied[:count]]))
        _merge(steps, running, step, 0.0)
    return Episodes(
        mdp.objective.sign * float(returns[_MEAN]) + 0.0,
        math.sqrt(returns[_SQUARES]),
        float(steps[_MEAN]),
        math.sqrt(steps[_SQUARES]),
        min(float(success / steps[_CHANCE]), 1.0),
        min(float(running / steps[_CHANCE]), 1.0),
    )


def _succeeds(mdp: MDP, paid: Floats) -> Bools:
    """Whether each outcome is a success, if it ends the episode."""
    model = mdp.transitions
    if mdp.goals is not None:
        return np.isin(model.next_state if model.landing is None else model.landing, mdp.goals)
    return paid > 0 if paid.max() > 0 else np.ones(len(paid), bool)


def _pooled(tallies: Floats) -> tuple[float, float, float]:
    chance, mean, squares = tallies.T
    overall = mean[0] + np.average(mean - mean[0], weights=chance)
    return chance.sum(), overall, (squares + chance * (mean - overall) ** 2).sum()


@inline
def _merge(tally: Floats, chance: float, mean: float, squares: float) -> None:
    """Add to a tally without cancellation, so that a certain return has no spread at all."""
    if chance > 0:
        share, distance = chance / (tally[_CHANCE] + chance), mean - tally[_MEAN]
        tally[_SQUARES] += squares + tally[_CHANCE] * share * distance * distance
        tally[_MEAN] += share * distance
        tally[_CHANCE] += chance


@kernel
def _advance(
    model: Arrays,
    paid: Floats,
    target: Ints,
    weights: Floats,
    occupied: Ints,
    now: Floats,
    reached: Ints,
    after: Floats,
) -> tuple[int, float]:
    """Move every tally one step. Returns how many states are reached, and their total chance."""
    count, running = 0, 0.0
    for state in occupied:
        chance, mean, squares = now[state, _CHANCE], now[state, _MEAN], now[state, _SQUARES]
        now[state, _CHANCE] = now[state, _MEAN] = now[state, _SQUARES] = 0.0
        for pair in range(model.first_pair[state], model.first_pair[state + 1]):
            if weights[pair] == 0:
                continue
            for outcome in range(model.first_outcome[pair], model.first_outcome[pair + 1]):
                share, place = weights[pair] * model.probability[outcome], target[outcome]
                if chance * share < NEGLIGIBLE**2:
                    continue
                if place < len(reached):
                    running += chance * share
                    if after[place, _CHANCE] == 0:
                        reached[count] = place
                        count += 1
                _merge(after[place], chance * share, mean + paid[outcome], squares * share)
    return count, running


def sample_path(mdp: MDP, policy: Policy, seed: int) -> Path:
    model, choices, rng = mdp.transitions, mdp.choices, np.random.default_rng(seed)

    def draw(options: range, chances: Floats) -> int:
        bounds = chances[options.start : options.stop].cumsum()
        return options[int(bounds.searchsorted(rng.random() * bounds[-1], side="right"))]

    state = draw(range(model.end), mdp.start)
    states, rewards = [mdp.states[state]], []
    actions: list[Any] = []
    ended = np.append(choices.terminal, True)
    for weights in _weights_by_step(mdp, policy):
        if ended[state]:
            break
        pair = draw(choices.pairs_of(state), weights)
        outcome = draw(model.outcomes_of(pair), model.probability)
        state = int(model.next_state[outcome])
        shown = state if model.landing is None else model.landing[outcome]
        states.append(END if shown == model.end else mdp.states[shown])
        actions.append(choices.action_of(pair))
        rewards.append(mdp.objective.sign * model.paid(pair, outcome) + 0.0)
    return Path(states, actions, rewards, truncated=not ended[state])
