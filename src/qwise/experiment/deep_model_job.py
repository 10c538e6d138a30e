"""Deep runs on a model: wholly compiled, and graded exactly."""

from functools import cached_property
from typing import Any

import numpy as np

from qwise.base import checks
from qwise.base.errors import InputError
from qwise.deep.brain import Moments
from qwise.deep.interface import Interface
from qwise.deep.worlds import TableWorld
from qwise.experiment.deep_job import CompiledJob
from qwise.experiment.job import Arrays
from qwise.experiment.model_job import ModelJob
from qwise.model.mdp import MDP
from qwise.model.policy import Policy
from qwise.model.values import ActionValues, Values
from qwise.planning.grading import Grader
from qwise.tabular.world import world_of

STATES_AT_ONCE = 1024


class DeepModelJob(CompiledJob):
    problem: MDP
    family = "network on a model"

    @classmethod
    def affordable_checkpoints(cls, problem: MDP, steps: int, runs: int) -> int:
        return ModelJob.affordable_checkpoints(problem, steps, runs)

    @cached_property
    def interface(self) -> Interface:
        states, actions = len(self.problem.states), len(self.problem.actions)
        if self.agent.features is None:
            return Interface((1,), actions, starts=(0,), sizes=(states,))
        return Interface(self.observations.shape[1:], actions)

    @cached_property
    def observations(self) -> Any:
        """A row for each state and for the end: its position, or else its features."""
        states = self.problem.states
        if self.agent.features is None:
            return np.arange(len(states) + 1, dtype=np.float32)[:, None]
        table = None
        for state in np.flatnonzero(~self.problem.choices.terminal).tolist():
            given = self.agent.features.function(states[state])
            try:
                row = np.array(given, np.float32).ravel()
            except (TypeError, ValueError):
                row = np.empty(0, np.float32)
            table = np.zeros((len(states) + 1, len(row)), np.float32) if table is None else table
            if not (0 < len(row) == table.shape[1] and np.isfinite(row).all()):
                raise InputError(
                    f"The features of state {states[state]!r} are {given!r}. They must be finite "
                    "numbers, and as many in every state."
                )
            table[state] = row
        return table

    @cached_property
    def world(self) -> TableWorld:
        choices, sampled = self.problem.choices, self.problem.derived(world_of)
        shape = len(choices.states) + 1, len(choices.actions)
        checks.fits_in_memory("A mask for each state", 20 * shape[0] * shape[1], "Use a table.")
        pair = np.full(shape, -1, np.int32)
        pair[choices.pair_state, choices.pair_action] = np.arange(choices.pairs)
        return TableWorld(
            sampled.first_outcome.astype(np.int32),
            sampled.keep.astype(np.float32),
            sampled.alias.astype(np.int32),
            sampled.next_state.astype(np.int32),
            sampled.reward.astype(np.float32),
            pair,
            self.observations,
        )

    def prepare(self) -> None:
        super().prepare()
        self.problem.derived(Grader)

    def value_of(self, state: Arrays, run: int) -> float:
        pairs = self._greedy(self._outputs(state, "actor"))
        return float(self.problem.derived(Grader).start_values(pairs[None])[0])

    def keep(self, run: Arrays) -> Arrays:
        """Tables, so that a saved result needs neither the user's features nor their network."""
        choices, scores = self.problem.choices, self._outputs(run, "actor")
        pairs = self._greedy(scores)
        if "returns" in run:
            units = Moments(*run["returns"])
            values = units.mean + units.spread * self._outputs(run, "critic")[:, 0]
            return {"pairs": pairs, "values": values}
        q = scores[choices.pair_state, choices.pair_action]
        return {"pairs": pairs, "values": q[pairs], "q": q}

    def estimates(self, kept: Arrays) -> tuple[Policy, Values, ActionValues | None]:
        choices, aim = self.problem.choices, self.problem.objective
        values = np.where(choices.terminal, 0.0, aim.sign * kept["values"])
        q = ActionValues(choices, aim.sign * kept["q"], aim.minimize) if "q" in kept else None
        return Policy(choices, kept["pairs"]), Values(choices, values), q

    def _outputs(self, run: Arrays, net: str) -> Any:
        """What one net makes of every state."""
        learner, rows = self.learner, self.observations[:-1]
        mind = learner.mind(run["weights"], run["moments"])
        parts = np.split(rows, range(STATES_AT_ONCE, len(rows), STATES_AT_ONCE))
        apply = self.agent.network.apply
        with np.errstate(all="ignore"):
            outputs = [apply(np, mind.nets[net], learner.inputs(np, mind, p)) for p in parts]
        if not all(np.isfinite(output).all() for output in outputs):
            raise self.diverged()
        return np.concatenate(outputs, dtype=np.float64)

    def _greedy(self, scores: Any) -> Any:
        pair = self.world.pair[:-1]
        return pair[np.arange(len(pair)), np.where(pair < 0, -np.inf, scores).argmax(axis=1)]
