"""Policy iteration that makes a change only where the log shows that it helps.

It begins from the logged behaviour. An action with few rows keeps its share, as in safe policy
improvement with baseline bootstrapping (Laroche, Trichelair and Tachet des Combes, 2019). The
other actions of a state give theirs to one of them, once its advantage passes a test.
"""

from typing import Any, NamedTuple

import numpy as np

from qwise.base.arrays import Bools, Floats, Ints, row_argmax
from qwise.offline.chain import Chain
from qwise.offline.counts import Counts, Tally

FEWEST_ROWS = 8  # of an action, before its share may change
FALSE_DISCOVERIES = 0.1  # the share of changes that may be luck (Benjamini and Hochberg, 1995)
MOST_ROUNDS = 30
FEWEST_DRAWS, MOST_DRAWS, DRAWS_BY_OUTCOMES = 16, 256, 4_000_000


class Improvement(NamedTuple):
    chosen: Ints  # by state, the pair that took the others' shares, or -1
    thin: Bools  # by pair, whether it has too few rows
    tested: Bools  # by pair, whether it and another of its state have enough
    advantage: Floats  # by pair, over the logged mix of its state's tested pairs
    error: Floats  # the standard error of that

    def weights(self, counts: Counts, logged: Floats) -> Floats:
        """By pair, the chances of the improved policy."""
        changed = self.chosen >= 0
        weights = np.where(self.tested & changed[counts.choices.pair_state], 0, logged)
        weights[self.chosen[changed]] = 1 - counts.by_state(weights)[changed]
        return weights


def improve(counts: Counts, tally: Tally, discount: float, rng: np.random.Generator) -> Improvement:
    from scipy.special import stdtr

    choices, state = counts.choices, counts.choices.pair_state
    rows = counts.by_pair(tally.rows)
    logged, evidence = counts.shares(rows), np.maximum(rows * counts.followed, 1)
    thin = evidence < FEWEST_ROWS
    tested = ~thin & (counts.by_state(~thin) > 1)[state]
    unknown = np.full((2, choices.pairs), np.nan)
    found = Improvement(np.full(len(choices.states), -1), thin, tested, *unknown)
    if not tested.any():
        return found

    draws = int(np.clip(DRAWS_BY_OUTCOMES // len(tally.rows), FEWEST_DRAWS, MOST_DRAWS))
    judge = _Judge(counts, tally, discount, evidence, rng.standard_normal((len(rows), draws)))
    freedom = np.minimum(evidence - 1, draws).clip(1)
    mix = counts.shares(logged * tested)
    for _ in range(MOST_ROUNDS):
        advantage, error = judge.advantages(found.weights(counts, logged), mix)
        found.advantage[tested], found.error[tested] = advantage[tested], error[tested]
        shown = np.flatnonzero(tested)[_discoveries(stdtr(freedom, -advantage / error)[tested])]
        held = np.append(advantage, 0)[found.chosen]
        shown = shown[advantage[shown] >= held[state[shown]]]  # so that no round undoes another
        surely = np.full(choices.pairs, -np.inf)
        surely[shown] = advantage[shown] - error[shown]
        best = row_argmax(surely, choices.first_pair)
        changing = np.isin(best, shown) & (advantage[best] > held * (1 + 1e-9))
        if not changing.any():
            break
        found.chosen[changing] = best[changing]
    return found


def _discoveries(luck: Floats) -> Ints:
    """Which of these p-values pass."""
    order = np.argsort(luck)
    allowed = FALSE_DISCOVERIES * np.arange(1, len(luck) + 1) / len(luck)
    return order[: np.flatnonzero(luck[order] <= allowed).max(initial=-1) + 1]


class _Judge:
    """Advantages under any policy, with errors that include the luck of all later steps."""

    def __init__(
        self, counts: Counts, tally: Tally, discount: float, evidence: Floats, draws: Floats
    ) -> None:
        from scipy import sparse

        self.counts, self.tally, self.discount = counts, tally, discount
        self.evidence, self.draws = evidence, draws
        # The whole log gives a scale, in case its only large rewards are in the rows held out.
        rows, reward, variance = counts.whole
        typical = (counts.by_pair(rows * reward) / counts.rows)[counts.pair]
        self.least = np.average((reward - typical) ** 2 + variance, weights=rows)
        self.chance = tally.rows / counts.by_pair(tally.rows)[counts.pair]
        shape = counts.choices.pairs, len(counts.choices.states) + 1
        layout = counts.next_state, counts.first_outcome
        self.moves = sparse.csr_array((discount * self.chance, *layout), shape)

    def advantages(self, weights: Floats, mix: Floats) -> tuple[Floats, Floats]:
        """By pair, how much better it is than its state's `mix` under a policy, and the error."""
        counts, tally, state = self.counts, self.tally, self.counts.choices.pair_state
        chain = Chain(counts, weights[counts.pair] * self.chance, tally.reward, self.discount)
        values = chain.values
        target = tally.reward + self.discount * values[counts.next_state]
        q = counts.by_pair(self.chance * target)
        own = counts.by_pair(self.chance * ((target - q[counts.pair]) ** 2 + tally.variance))

        # A few rows can all agree by luck. So a pair is taken to vary at least as its state does,
        # and to have one more row that varies as the whole log does.
        spread = counts.by_state(weights * (own + (q - values[state]) ** 2))[state]
        overall = max(np.average(own, weights=self.evidence), self.least)
        variance = np.maximum(own, spread) + overall / self.evidence
        noise = np.sqrt(variance / self.evidence)[:, None] * self.draws
        in_values = chain.solve(self._mixer(weights) @ noise, accuracy=0.03)
        noise += self.moves @ np.pad(in_values, ((0, 1), (0, 0)))

        noise -= (self._mixer(mix) @ noise)[state]
        error = np.sqrt(np.einsum("ij,ij->i", noise, noise) / noise.shape[1])
        rounding = 1e-9 * abs(q) + 1e-12 * abs(values).max() + 1e-300
        return q - counts.by_state(mix * q)[state], np.maximum(error, rounding)

    def _mixer(self, weights: Floats) -> Any:
        """The matrix that averages each state's pairs by these weights."""
        from scipy import sparse

        choices = self.counts.choices
        layout = np.arange(choices.pairs, dtype=np.int32), choices.first_pair
        return sparse.csr_array((weights, *layout), (len(choices.states), choices.pairs))
