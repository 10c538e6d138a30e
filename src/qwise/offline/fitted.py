"""What `fit` returns."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from qwise.base.arrays import Bools
from qwise.base.statistics import Interval
from qwise.base.summary import aligned, counted, figure, first_few
from qwise.model.frames import labels_at
from qwise.model.mdp import MDP
from qwise.model.policy import Policy
from qwise.model.values import Values
from qwise.offline.improve import FEWEST_ROWS, Improvement
from qwise.offline.worth import NO_SPREAD, Sample, Worth, signed
from qwise.planning.valued import ROWS_SHOWN, Valued
from qwise.problems.load import load_model


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Valued):
    """A policy from a log. `estimate` is what to expect of it, and `behaviour` of the log's own.

    `values` and `q` are those of the counted model, which flatters whatever it helped to choose.
    """

    method: str
    episodes: int
    unexplored: list[object]  # states that the log reaches and never acts in
    _sample: Sample
    _changes: Improvement | None

    @property
    def model(self) -> MDP:
        """The counted model."""
        return self.problem

    @cached_property
    def logged_policy(self) -> Policy:
        """Each action in the share that it has of its state's rows."""
        return Policy.weighted(self.problem.choices, self._sample.counts.logged)

    @cached_property
    def estimate(self) -> Interval:
        return signed(self._worth.interval(), self.problem.objective.minimize)

    @cached_property
    def behaviour(self) -> Interval:
        if not self.changed:
            return self.estimate
        return signed(self._logged_worth.interval(), self.problem.objective.minimize)

    @cached_property
    def improvement(self) -> Interval:
        """How much better the policy is than the logged behaviour. A saving of cost is above 0."""
        return self._worth.gain_over(self._logged_worth)

    def intervals(self) -> dict[str, Interval]:
        return {"fitted policy": self.estimate, "logged behaviour": self.behaviour}

    @cached_property
    def rows(self) -> Values:
        """How many rows of the log each state has."""
        counts = self._sample.counts
        return Values(self.problem.choices, counts.by_state(counts.rows))

    @cached_property
    def changed(self) -> list[Any]:
        """The states in which the policy departs from the log."""
        return self._most_visited(self._departs)

    @cached_property
    def needs_data(self) -> list[Any]:
        """The states with an action of few rows, or none shown to be best, commonest first."""
        counts = self._sample.counts
        unsure = counts.by_state(self._thin) > 0
        if self._changes is not None:
            unsure |= (np.diff(counts.choices.first_pair) > 1) & ~self._departs
        return self._most_visited(unsure) + self.unexplored

    def on(self, problem: Any, logged: bool = False) -> Policy:
        """The policy, or the logged one, for a known model. Where the log is silent it is uniform.

        This is for rehearsals: `evaluate(problem, found.on(problem))` gives the true value.
        """
        choices, own = load_model(problem).choices, self.logged_policy if logged else self.policy
        weights = Policy.uniform(choices).pair_weights()
        for label in own:
            if chances := own.probabilities(label):
                state = choices.states.locate(label if label in choices.states else str(label))
                weights[choices.pairs_of(state)] = 0
                for action, chance in chances.items():
                    weights[choices.pair(state, action)] = chance
        return Policy.weighted(choices, weights)

    def evidence(self) -> pl.DataFrame:
        """A row for each action that the log has in each state."""
        counts, choices, changes = self._sample.counts, self.problem.choices, self._changes
        weights = self.policy.pair_weights()
        reason = np.where(weights > 0, "best by the counts", "worse by the counts")
        tests = {}
        if changes is not None:
            shown = np.where(weights > 0, "shown better", "replaced")
            reason = np.where(changes.tested, shown, "nothing to compare")
            reason = np.where(
                changes.tested & ~self._departs[choices.pair_state], "unproven", reason
            )
            reason = np.where(self._thin, "too few rows", reason)
            tests = {"advantage": changes.advantage, "standard_error": changes.error}
        columns = {
            "state": labels_at(choices.states, choices.pair_state),
            "action": labels_at(choices.actions, choices.pair_action),
            "probability": weights,
            "logged_share": counts.logged,
            "rows": counts.rows.astype(np.int64),
            "evidence": reason,
            **tests,
            "q": self.q.by_pair,
            "value": self.values.array[choices.pair_state],
        }
        return pl.DataFrame(columns, nan_to_null=True)

    def to_frame(self) -> pl.DataFrame:
        """The policy: the evidence for the actions that it takes."""
        return self.evidence().filter(pl.col("probability") > 0)

    def headline(self) -> str:
        rows = counted(int(self._sample.counts.rows.sum()), "row")
        return f"{self.problem.headline()}, from {rows} in {counted(self.episodes, 'episode')}"

    def facts(self) -> dict[str, str]:
        deciding = int((~self.problem.choices.terminal).sum())
        facts = self.problem.facts() | {
            "method": self.method,
            "changed": f"{len(self.changed):,} of {counted(deciding, 'state')}",
            "estimate": str(self.estimate),
            "logged behaviour": str(self.behaviour),
            "improvement": str(self.improvement) if self.changed else "none",
            "estimated from": self._basis(),
        }
        if self.needs_data:
            facts["need more data"] = first_few(self.needs_data, len(self.needs_data))
        if self.unexplored:
            listed = first_few(self.unexplored, len(self.unexplored))
            facts["never acted in"] = f"{listed} (not taken as terminal: no row says terminated)"
        return facts

    def verdict(self) -> str:
        verb = "cost" if self.problem.objective.minimize else "be worth"
        if not self.changed:
            return (
                f"The log shows no better policy than its own, which should {verb} "
                f"{self.estimate}. That is by {self._basis()}."
            )
        return (
            f"The policy changes {counted(len(self.changed), 'state')} and should {verb} "
            f"{self.estimate}, against {self.behaviour} as logged. That is by {self._basis()}."
        )

    def picture(self) -> str:
        counts, states = self._sample.counts, self.problem.states
        weights, rows = self.policy.pair_weights(), []
        for state in map(states.index, self.changed[:ROWS_SHOWN]):
            pair = self.policy.pairs[state]
            shares = (f"{figure(100 * w[pair], 3)}%" for w in (weights, counts.logged))
            action = str(self.policy.at(state))
            rows.append(("", str(states[state]), action, *shares, figure(counts.rows[pair])))
        header = "", "state", "action", "share", "logged share", "rows"
        more = len(self.changed) - len(rows)
        return aligned([header, *rows]) + f"\n  and {more:,} more" * (more > 0) if rows else ""

    def to_dict(self) -> dict[str, Any]:
        intervals = ("estimate", "behaviour", "improvement")
        found = self._with_policy(
            method=self.method,
            rows=int(self._sample.counts.rows.sum()),
            episodes=self.episodes,
            **{name: getattr(self, name)._asdict() for name in intervals},
            estimated_from=self._basis(),
            changed=list(map(str, self.changed)),
            needs_data=list(map(str, self.needs_data)),
        )
        del found["error_bound"], found["gain"]  # of the arithmetic, which is the least of it
        return found

    def _basis(self) -> str:
        if math.isnan(self.estimate.low):
            return NO_SPREAD
        if not self.changed:
            return "the whole log, as nothing was chosen"
        if self._changes is None:
            return "the rows that chose the policy, which flatter it"
        return "the third of the log that did not choose the policy"

    @cached_property
    def _worth(self) -> Worth:
        return Worth(self._sample, self.policy.pair_weights())

    @cached_property
    def _logged_worth(self) -> Worth:
        return Worth(self._sample, self._sample.counts.logged) if self.changed else self._worth

    @cached_property
    def _departs(self) -> Bools:
        counts = self._sample.counts
        return counts.by_state(abs(self.policy.pair_weights() - counts.logged)) > 1e-12

    @cached_property
    def _thin(self) -> Bools:
        counts = self._sample.counts
        return (
            counts.rows * counts.followed < FEWEST_ROWS
            if self._changes is None
            else self._changes.thin
        )

    def _most_visited(self, among: Bools) -> list[Any]:
        order = np.argsort(-self.rows.array, kind="stable")
        states = list(self.problem.states)
        return [states[state] for state in order[among[order]].tolist()]
