"""What a model becomes under a fixed policy."""

from dataclasses import replace

import numpy as np

from qwise.base.arrays import take_rows
from qwise.model.labels import Labels
from qwise.model.mdp import MDP
from qwise.model.policy import Policy
from qwise.model.transitions import Draft


def following(mdp: MDP, policy: Policy) -> MDP:
    """The same states with one action, "follow", whose outcomes are those of the policy."""
    model, weights = mdp.transitions, policy.pair_weights()
    taken = np.flatnonzero(weights)
    first_outcome, outcomes = take_rows(model.first_outcome, taken)
    states, first_taken = np.unique(mdp.choices.pair_state[taken], return_index=True)
    draft = Draft(
        mdp.states,
        Labels("action", ["follow"]),
        states,
        np.zeros_like(states),
        np.append(first_outcome[first_taken], len(outcomes)),
        model.probability[outcomes] * np.repeat(weights[taken], np.diff(first_outcome)),
        model.next_state[outcomes],
        outcome_reward=model.reward_by_outcome()[outcomes],
        landing=None if model.landing is None else model.landing[outcomes],
    )
    return replace(mdp, transitions=draft.finish(), grid=None, name=f"{mdp.name} under a policy")
