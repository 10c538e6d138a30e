"""`solve`: the best policy of a model, with a proven bound on its error."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from qwise.base.arrays import Floats
from qwise.base.summary import Summary, aligned, figure
from qwise.model.mdp import MDP
from qwise.model.policy import Policy
from qwise.model.values import ActionValues, Values
from qwise.planning.bellman import Model
from qwise.planning.optimum import optimum
from qwise.problems.load import load

if TYPE_CHECKING:
    import polars as pl

ROWS_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class Valued(Summary):
    """A policy and its values, in the user's sign: costs are costs."""

    problem: MDP
    policy: Policy
    values: Values
    error_bound: float
    gain: float | None

    @cached_property
    def q(self) -> ActionValues:
        """The value of taking each action once, and following the policy from then on."""
        objective = self.problem.objective
        ahead = np.append(objective.sign * self.values.array, 0)
        q = objective.sign * Model.of(self.problem).action_values(ahead) + 0.0
        return ActionValues(self.problem.choices, q, objective.minimize)

    def to_frame(self) -> "pl.DataFrame":
        from qwise.model.frames import policy_frame

        return policy_frame(self.policy, self.values, self.q)

    def headline(self) -> str:
        return self.problem.headline()

    def picture(self) -> str:
        mdp, actions = self.problem, self.policy.action_positions()
        if mdp.grid is not None and (arrows := mdp.grid.arrows(actions)):
            return arrows
        deciding = np.flatnonzero(actions >= 0)
        rows = [
            ("", str(mdp.states[state]), str(self.policy.at(state)), figure(self.values.at(state)))
            for state in deciding[:ROWS_SHOWN].tolist()
        ]
        more = f"\n  and {len(deciding) - len(rows):,} more" if len(deciding) > len(rows) else ""
        return aligned([("", "state", "action", "value"), *rows]) + more

    def _by_state(self) -> dict[str, Any]:
        states, actions = self.problem.states.texts, [*self.problem.actions.texts, None]
        chosen = (actions[action] for action in self.policy.action_positions().tolist())
        return {
            "values": dict(zip(states, self.values.array.tolist(), strict=True)),
            "policy": dict(zip(states, chosen, strict=True)),
        }


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Valued):
    """The best policy. `error_bound` covers every value, and what the policy loses."""

    start_value: float
    method: str

    def facts(self) -> dict[str, str]:
        return self.problem.facts() | {
            "start value": figure(self.start_value, 10),
            "error bound": figure(self.error_bound, 2),
            "method": self.method,
        }

    def to_dict(self) -> dict[str, Any]:
        return {
            "problem": self.problem.name,
            "objective": str(self.problem.objective),
            "start_value": self.start_value,
            "error_bound": self.error_bound,
            "gain": self.gain,
            "method": self.method,
            **self._by_state(),
        }


def solve(
    problem: Any,
    *,
    tolerance: float | None = None,
    method: str | None = None,
    max_sweeps: int | None = None,
    progress: bool = True,
) -> Solution:
    """The best policy of a problem, with its values.

    >>> best = solve("maze")
    >>> round(best.start_value, 6), best.policy[4, 3]
    (8.641307, 'right')
    """
    mdp = load(problem)
    answer = optimum(Model.of(mdp))
    values = in_users_sign(mdp, answer.values)
    policy = Policy(mdp.choices, answer.policy)
    value = from_start(mdp, values.array)
    return Solution(mdp, policy, values, answer.error_bound, None, value, "policy-iteration")


def in_users_sign(mdp: MDP, values: Floats) -> Values:
    return Values(mdp.choices, mdp.objective.sign * values[:-1] + 0.0)


def from_start(mdp: MDP, values: Floats) -> float:
    starts = mdp.start > 0  # elsewhere a value may be infinite
    return float((mdp.start[starts] * values[starts]).sum())
