"""The columns that tables of transitions, policies and starts share, with their usual headings."""

from qwise.model.transitions import SUM_TOLERANCE
from qwise.tables.header import Field

STATE = Field(
    "label",
    "s st from fromstate statefrom idstatefrom idstate stateid currentstate current source states",
)
ACTION = Field("label", "a act idaction actionid actions decision choice")
NEXT_STATE = Field(
    "label",
    "sp sprime stateprime s2 ns snext nexts next to tostate stateto idstateto statenext newstate "
    "nextstateid nextstates successor target destination",
)
PROBABILITY = Field(
    "number",
    "p pr prob proba probs probabilities chance likelihood transitionprobability transitionprob",
    low=0,
    high=1 + SUM_TOLERANCE,
)
REWARD = Field(
    "number", "r rew rewards payoff profit immediatereward expectedreward", required=False
)
COST = Field("number", "c costs immediatecost expectedcost", required=False)
TERMINATED = Field(
    "flag",
    "terminal terminates termination isterminal isterminated done isdone end ends ended isend "
    "final isfinal absorbing episodeend endsepisode",
    required=False,
)
