"""The result of training a network."""

from typing import Any

from qwise.base.errors import InputError
from qwise.deep.agents import DeepAgent, PolicyGradient
from qwise.experiment.training import Training
from qwise.model.mdp import MDP

NO_TABLE = (
    "With no model, a network has no table of states. "
    "Save the result, and act with qw.open(FILE).policy(observation)."
)
NO_Q = "A policy gradient learns no action values. Evaluating its policy gives the exact ones."


def check_tables(problem: Any, agent: Any, with_q: bool) -> None:
    """Refuse, before the work, tables that the result would not have."""
    if isinstance(agent, DeepAgent) and not isinstance(problem, MDP):
        raise InputError(NO_TABLE)
    if isinstance(agent, PolicyGradient) and with_q:
        raise InputError(NO_Q)


class DeepTraining(Training):
    """On a model it is all that a table's result is. Without one, `policy` is a function."""

    @property
    def values(self) -> Any:
        if not self.exact:
            raise InputError(NO_TABLE)
        return super().values

    @property
    def q(self) -> Any:
        if super().q is None:
            raise InputError(NO_Q if self.exact else NO_TABLE)
        return super().q

    def policy_by_state(self) -> dict[str, Any] | None:
        return super().policy_by_state() if self.exact else None
