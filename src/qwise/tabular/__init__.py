"""Learners that keep a table: one loop, and a short rule for each method."""

from qwise.tabular.actor_critic import ActorCritic
from qwise.tabular.model_based import ModelBased
from qwise.tabular.multi_step import TD, MonteCarlo, NStepSarsa, QLambda, SarsaLambda
from qwise.tabular.one_step import DoubleQ, ExpectedSarsa, QLearning, Sarsa
from qwise.tabular.planners import DynaQ, PrioritizedSweeping

AGENTS = (
    QLearning,
    DoubleQ,
    Sarsa,
    ExpectedSarsa,
    NStepSarsa,
    SarsaLambda,
    QLambda,
    MonteCarlo,
    DynaQ,
    PrioritizedSweeping,
    ActorCritic,
    ModelBased,
    TD,
)
