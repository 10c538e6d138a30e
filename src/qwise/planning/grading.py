"""How far many deterministic policies are from the best one."""

import numpy as np

from qwise.base.arrays import Floats, Ints
from qwise.model.mdp import MDP
from qwise.planning.bellman import Model
from qwise.planning.elimination import eliminate
from qwise.planning.solve import solve


class Grader:
    """Grades policies against the optimum. A grade depends on the policy alone, in any thread."""

    def __init__(self, mdp: MDP) -> None:
        self.mdp = mdp
        self.optimum = solve(mdp)

    def start_values(self, pairs: Ints) -> Floats:
        """The exact start value of each policy: a row with each state's pair, or -1 if terminal."""
        mdp, model = self.mdp, Model.of(self.mdp)
        found = eliminate(model.rows, model.reward, model.discount, pairs, mdp.start, 10_000)
        return mdp.objective.sign * found.start_values + 0.0

    def gaps(self, values: Floats) -> Floats:
        """How much worse than the optimum these start values are."""
        gaps = self.mdp.objective.sign * (self.optimum.start_value - np.asarray(values))
        return np.where(gaps > 2 * self.optimum.error_bound, gaps, 0.0)
