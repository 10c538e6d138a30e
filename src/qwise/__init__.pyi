from .base.errors import InputError as InputError
from .base.errors import SolveError as SolveError
from .model.labels import END as END
from .model.mdp import MDP as MDP
from .model.policy import Policy as Policy
from .planning.solve import solve as solve
from .problems.gridworld import gridworld as gridworld
from .problems.load import load as load
