"""Importance sampling over episodes (Precup, Sutton and Singh, 2000), with weights kept as logs."""

from typing import NamedTuple

import numpy as np

from qwise.base.arrays import Floats, Ints, owners

MOST_UNANSWERED = 0.01  # of all that is paid, at steps where no episode has any weight left


class Sampled(NamedTuple):
    ordinary: float
    weighted: float
    per_decision: float
    weighted_per_decision: float
    influence: Floats  # by episode, what it adds to the error of the last
    effective: float  # episodes, averaged over the steps by what is paid in each
    final_weight: Floats  # by episode, that of its last step, with the discount for one more


def sample(first: Ints, ratio: Floats, reward: Floats, discount: float) -> Sampled:
    """`ratio` is, by row, the policy's chance of the action over the chance that it had.

    The weighted per-decision estimate is the sum over steps of discount ** step times the weighted
    mean reward of that step. An episode that is over keeps its last weight, and is paid 0.
    """
    episode, last = owners(first), first[1:] - 1
    step, lengths = np.arange(len(ratio)) - first[episode], np.diff(first)
    steps = int(lengths.max())

    def so_far(by_row: Floats) -> Floats:
        total = np.cumsum(by_row)
        return np.asarray(total - np.append(0, total[last[:-1]])[episode])

    def by_step(own: Floats) -> Floats:
        """The log of each step's sum of weights, with those of the episodes that are over."""
        over = np.logaddexp.accumulate(_log_sums(own[last], lengths, steps + 1))
        return np.logaddexp(_log_sums(own, step, steps), over[:-1])

    with np.errstate(all="ignore"):  # weights of 0 and of infinity are both in order here
        alive = so_far(1.0 * (ratio == 0)) == 0
        log_weight = np.where(alive, so_far(np.log(np.where(ratio > 0, ratio, 1))), -np.inf)
        total, fading = by_step(log_weight), discount ** np.arange(steps)
        dead = total == -np.inf
        total[dead] = 0
        share, paid = np.exp(log_weight - total[step]), fading[step] * reward
        mean = np.bincount(step, share * paid, steps)

        influence = np.bincount(episode, share * (paid - mean[step])).astype(np.float64)
        for sign in 1, -1:  # what an episode that is over takes from later steps' means
            later = np.logaddexp.accumulate((np.log(np.maximum(sign * mean, 0)) - total)[::-1])
            influence -= sign * np.exp(log_weight[last] + np.append(later[::-1], -np.inf)[lengths])

        stake = np.bincount(step, abs(paid)) if paid.any() else fading
        crowding = np.where(dead, 1, np.exp(by_step(2 * log_weight) - 2 * total))
        unanswered = stake[dead].sum() > MOST_UNANSWERED * stake.sum()
        returns, final = np.bincount(episode, paid), log_weight[last]
        relative = np.exp(final - final.max())
        return Sampled(
            float(np.sum(np.exp(final) * returns, where=returns != 0) / len(last)),
            float(relative @ returns / relative.sum()),
            float(np.sum(np.exp(log_weight) * paid, where=paid != 0) / len(last)),
            float(mean.sum()),
            influence,
            0.0 if unanswered else float(stake.sum() / (stake @ crowding)),
            share[last] * discount**lengths,
        )


def _log_sums(logs: Floats, group: Ints, groups: int) -> Floats:
    """The log of each group's sum."""
    largest = np.full(groups, np.finfo(float).min)
    np.maximum.at(largest, group, logs)
    return np.add(largest, np.log(np.bincount(group, np.exp(logs - largest[group]), groups)))
