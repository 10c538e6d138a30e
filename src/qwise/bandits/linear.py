"""Agents that fit each arm's reward to the context, by ridge regression.

An arm keeps the triangular factor R of `ridge * I + sum of x x'`, and the rewards z turned by the
same rotations, as the rows of [R z]. Updating the inverse instead would lose the variance to
rounding. With `R' w = x`, the mean at x is `w . z` and its deviation is `|w|`.
"""

import math
from typing import Any

import numpy as np

from qwise.bandits.agent import BanditAgent
from qwise.bandits.arms import Arms
from qwise.bandits.contest import FIRST, SECOND, SHARE, chances_of_best
from qwise.base import checks
from qwise.base.arrays import Floats
from qwise.base.compiled import unsigned
from qwise.base.draws import normal
from qwise.base.rows import Row, allows


class LinearAgent(BanditAgent):
    contextual = True
    alpha: float = 1.0
    ridge: float = 1.0

    def checked(self) -> dict[str, Any]:
        return {
            "alpha": checks.number("alpha", self.alpha, 0, 1e50),
            "ridge": checks.number("ridge", self.ridge, 1e-12, 1e50),
        }

    def memory(self, features: int) -> Floats:
        return math.sqrt(self.ridge) * np.eye(features, features + 1).ravel()

    def predict(self, arms: Arms) -> None:
        """Put each arm's mean and `alpha` times its deviation in the first rows of `work`."""
        size, left = len(arms.context), arms.work[SHARE]
        for arm in range(len(arms.values)):
            if not allows(arms.legal, arm):
                continue
            factor, mean, variance = arms.memory[arm], 0.0, 0.0
            for i in range(size):
                left[i] = arms.context[i]
            for i in range(size):
                row = i * (size + 1)
                w = left[i] * (1 / factor[unsigned(row + i)])  # the division need not wait
                for j in range(i + 1, size):
                    left[unsigned(j)] -= w * factor[unsigned(row + j)]
                mean += w * factor[unsigned(row + size)]
                variance += w * w
            arms.work[FIRST, arm], arms.work[SECOND, arm] = mean, self.alpha * math.sqrt(variance)

    def means(self, arms: Arms) -> Row:
        self.predict(arms)
        return arms.row().scored(arms.work[FIRST])

    def update(self, arms: Arms, arm: int, reward: float) -> None:
        arms.average(arm, reward)
        size, factor, left = len(arms.context), arms.memory[arm], arms.work[SHARE]
        for i in range(size):
            left[i] = arms.context[i]
        left[size] = reward
        for i in range(size):  # a Givens rotation folds the new row into row i
            row = i * (size + 1)
            length = math.sqrt(factor[row + i] ** 2 + left[i] ** 2)
            cos, sin = factor[row + i] / length, left[i] / length
            for j in range(i, size + 1):
                old, new = factor[unsigned(row + j)], left[unsigned(j)]
                factor[unsigned(row + j)] = cos * old + sin * new
                left[unsigned(j)] = cos * new - sin * old


class LinUCB(LinearAgent):
    """On a bandit with context: the best `mean + alpha * deviation` of a linear fit to each arm.

    No constant is added to the context. Li, Chu, Langford and Schapire (2010), algorithm 1.
    """

    name = "linucb"

    def scores(self, arms: Arms) -> Row:
        self.predict(arms)
        for arm in range(len(arms.values)):
            arms.scratch[arm] = arms.work[FIRST, arm] + arms.work[SECOND, arm]
        return arms.scored()


class LinearThompson(LinearAgent):
    """On a bandit with context: Thompson sampling from a linear fit to each arm.

    `alpha` scales the posterior, and is best near the deviation of a reward. No constant is added
    to the context. Agrawal and Goyal (2013).
    """

    name = "linear-thompson"

    def choose(self, arms: Arms) -> int:
        self.predict(arms)
        stream = arms.clock.agent_stream
        for arm in range(len(arms.values)):
            arms.scratch[arm] = arms.work[FIRST, arm] + arms.work[SECOND, arm] * normal(stream)
        return arms.scored().greedy(stream)

    def weigh(self, arms: Arms) -> float:
        self.predict(arms)
        return chances_of_best(arms.row(), arms.work, False)
