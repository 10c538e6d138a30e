"""The exact value of any policy, and how far it is from the best one."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from qwise.base import checks
from qwise.base.summary import counted, figure
from qwise.model.mdp import MDP
from qwise.model.policy import Policy
from qwise.planning.bellman import Model
from qwise.planning.episodes import Episodes, Path, episode_statistics, sample_path
from qwise.planning.grading import Grader
from qwise.planning.optimum import optimum
from qwise.planning.solve import Valued, from_start, in_users_sign


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Valued):
    """What a policy is worth from the start, and what its episodes are like within the time limit.

    Returns are plain sums, with no discount. Only `path` is drawn at random.
    """

    value: float
    optimal_value: float
    gap: float
    seed: int

    @cached_property
    def _episodes(self) -> Episodes:
        return episode_statistics(self.problem, self.policy)

    @cached_property
    def path(self) -> Path:
        return sample_path(self.problem, self.policy, self.seed)

    @property
    def mean_return(self) -> float:
        return self._episodes.mean_return

    @property
    def std_return(self) -> float:
        return self._episodes.std_return

    @property
    def mean_steps(self) -> float:
        return self._episodes.mean_steps

    @property
    def std_steps(self) -> float:
        return self._episodes.std_steps

    @property
    def success_rate(self) -> float:
        """The chance of reaching a goal.

        Where the model names none: of ending on a positive reward or, if it has none, of ending.
        """
        return self._episodes.success_rate

    @property
    def truncated_rate(self) -> float:
        return self._episodes.truncated_rate

    def facts(self) -> dict[str, str]:
        noun = "total cost" if self.problem.objective.minimize else "return"
        return self.problem.facts() | {
            "value": figure(self.value, 10),
            "optimal value": figure(self.optimal_value, 10),
            "gap": figure(self.gap),
            "error bound": figure(self.error_bound, 2),
            "time limit": counted(self.problem.episode_limit, "step"),
            noun: f"{figure(self.mean_return)} (standard deviation {figure(self.std_return, 3)})",
            "steps": f"{figure(self.mean_steps)} (standard deviation {figure(self.std_steps, 3)})",
            "success": f"{figure(100 * self.success_rate, 4)}% of episodes",
            "cut short": f"{figure(100 * self.truncated_rate, 4)}% of episodes",
        }

    def to_dict(self) -> dict[str, Any]:
        return {
            "problem": self.problem.name,
            "objective": str(self.problem.objective),
            "value": self.value,
            "optimal_value": self.optimal_value,
            "gap": self.gap,
            "error_bound": self.error_bound,
            "gain": self.gain,
            "time_limit": self.problem.episode_limit,
            **asdict(self._episodes),
            "path": [str(state) for state in self.path],
            **self._by_state(),
        }


def evaluate_exactly(mdp: MDP, policy: Policy, *, seed: int = 0) -> Evaluation:
    """Evaluate a policy, stochastic or not, from the model alone. `seed` picks the sample path."""
    seed = checks.count("seed", seed, low=0)
    grader, answer = Grader(mdp), optimum(Model.following(mdp, policy))
    values, best = in_users_sign(mdp, answer.values), grader.optimum
    value = from_start(mdp, values.array)
    gap, bound = float(grader.gaps(np.array(value))), answer.error_bound + best.error_bound
    return Evaluation(mdp, policy, values, bound, None, value, best.start_value, gap, seed)
