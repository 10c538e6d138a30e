"""Estimates from a log of episodes."""

import math
from typing import Any

import numpy as np

from qwise.base.arrays import Floats
from qwise.base.errors import InputError
from qwise.base.statistics import Interval
from qwise.base.summary import counted, figure, first_few
from qwise.offline import importance
from qwise.offline.counts import Counts, count
from qwise.offline.estimates import EpisodeEstimates, collapsed, doubts, skewed_interval, unbalanced
from qwise.offline.fit import options_of
from qwise.offline.log import Log
from qwise.offline.target import Target, target_of
from qwise.offline.worth import NO_ANSWER, NO_SPREAD, Sample, Worth, signed

MOST_BLIND_STEPS = 0.05  # an episode, discounted


def estimate_episodes(log: Log, policy: Any, discount: float) -> EpisodeEstimates:
    counts = count(log)
    model = counts.model(options_of(log, discount, None))
    target, chance = _target(policy, log, counts)
    seen, state = counts.by_state(chance), counts.choices.pair_state
    unseen = np.where(counts.choices.terminal | (seen > 1 - 1e-9), 0, 1 - seen)
    sample = Sample(counts, counts.whole, model, start_given=False)
    worth = Worth(sample, np.where(seen[state] > 0, counts.shares(chance), counts.logged))
    by_model, warnings = worth.interval(unseen), []
    if blind := worth.blind_steps(unseen) > MOST_BLIND_STEPS:
        warnings.append(_blind(log, worth, unseen))
    if math.isnan(by_model.low):
        warnings.append(f"The model rests on {NO_SPREAD}.")

    found, ratio, cut_short = _sampled(log, counts, chance, worth)
    wpdis = skewed_interval(found.weighted_per_decision, found.influence, found.effective)
    tail = float(found.final_weight @ cut_short)  # the share that rests on the model
    if tail or not log.reward.any():
        wpdis = wpdis._replace(
            low=wpdis.low - tail * (by_model.value - by_model.low),
            high=wpdis.high + tail * (by_model.high - by_model.value),
        )
    ratio = ratio[(worth.visits > 1e-9)[log.state]]  # where it never comes, it need not act
    warnings += doubts(ratio, found.effective, log.episodes, "episode", target)
    if log.gaps:
        warnings.append(
            "Importance sampling needs whole episodes, and the log has "
            f"{counted(log.gaps, 'gap')}, where a row does not begin where the one before led."
        )
    incomplete = target.foreign or worth.visits @ (unseen * (target.row < 0)) > MOST_BLIND_STEPS
    guessed = blind and (log.propensity is None or tail > MOST_BLIND_STEPS or incomplete)
    cancels = ratio.min() > 1 and math.isclose(found.effective, log.episodes)  # all weigh alike
    misled = unbalanced(ratio) and not cancels
    unsupported = log.gaps or guessed or misled or collapsed(found.effective, log.episodes)
    sign = math.nan if unsupported else model.objective.sign
    unscaled = math.nan if unbalanced(ratio) else sign

    def shown(interval: Interval, hidden: object = False) -> Interval:
        return NO_ANSWER if hidden else signed(interval, log.minimize)

    return EpisodeEstimates(
        source=log.source,
        rows=len(log.state),
        episodes=log.episodes,
        objective=str(model.objective),
        propensities="each action's share of its state" if log.propensity is None else "as logged",
        model_based=shown(by_model, blind),
        wpdis=shown(wpdis, unsupported),
        per_decision=unscaled * found.per_decision,
        weighted=sign * found.weighted,
        ordinary=unscaled * found.ordinary,
        behaviour=shown(Worth(sample, counts.logged).interval()),
        effective_sample_size=found.effective,
        warnings=warnings,
    )


def _target(policy: Any, log: Log, counts: Counts) -> tuple[Target, Floats]:
    """The policy, and its chance of each of the log's pairs."""
    choices = counts.choices
    if isinstance(policy, str) and policy == "uniform":  # what else is legal, a log cannot tell
        return Target.uniform(log.end, len(log.actions)), counts.shares(np.ones(choices.pairs))
    target = target_of(policy, log.states, log.actions)
    chance = target.of(choices.pair_state, choices.pair_action)
    if not chance.any():
        raise InputError(
            f"The policy never does what {log.source} did, so the log says nothing of it. The "
            f"log's states are {log.states!r}, and its actions {log.actions!r}."
        )
    return target, chance


def _sampled(
    log: Log, counts: Counts, chance: Floats, worth: Worth
) -> tuple[importance.Sampled, Floats, Floats]:
    """Importance sampling, the ratio of each row, and 1 for each episode that was cut short.

    Such an episode is paid the model's value for what it had left.
    """
    choices, width = counts.choices, np.int64(len(log.actions))
    cells = choices.pair_state * width + choices.pair_action
    pair = np.searchsorted(cells, log.state * width + log.action)
    ratio = chance[pair] / (counts.logged[pair] if log.propensity is None else log.propensity)

    last, ends = log.first[1:] - 1, np.append(choices.terminal, [True, False])
    going_on = counts.whole.rows * ~ends[counts.next_state]
    onward = counts.by_pair(going_on * worth.values[counts.next_state])
    onward /= np.maximum(counts.by_pair(going_on), 1e-300)
    after = log.next_state[last]
    left = np.where(after > log.end, onward[pair[last]], np.append(worth.values, 0)[after])
    reward, discount = log.reward.copy(), worth.sample.model.discount
    reward[last] += discount * left
    return importance.sample(log.first, ratio, reward, discount), ratio, 1.0 - ends[after]


def _blind(log: Log, worth: Worth, unseen: Floats) -> str:
    where = worth.visits * worth.blind_chances(unseen)
    states = np.argsort(-where, kind="stable")[: np.count_nonzero(where > 1e-9)]
    return (
        f"The policy takes {figure(where.sum(), 2)} steps an episode whose sequel the log never "
        f"shows, in the states {first_few((log.states[s] for s in states), len(states))}. "
        "Log its actions there, or give it some if it has none."
    )
