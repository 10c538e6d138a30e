"""Small models for the planning tests, and dense arrays to check them by other means."""

import numpy as np

import qwise as qw
from qwise.model.as_policy import as_policy
from qwise.planning.evaluate import evaluate_exactly

METHODS = [None, "value-iteration", "policy-iteration"]
TWO = {0: [[(0.5, 0, 5), (0.5, 1, 5)], [(1, 1, 10)]], 1: [[(1, 1, -1)]]}
FOREST = {
    age: [[(0.9, min(age + 1, 2), 4 * (age == 2)), (0.1, 0, 4 * (age == 2))], [(1, 0, age)]]
    for age in range(3)
}


def listed(table, **options):
    """A model from {state: [the outcomes of action 0, of action 1, ...]}."""
    return qw.MDP.from_function(
        lambda state, action: table[state][action],
        actions=lambda state: range(len(table.get(state, []))),
        states=table,
        **options,
    )


def evaluate(problem, policy, **options):
    mdp = qw.load(problem)
    return evaluate_exactly(mdp, as_policy(mdp, policy), **options)


def linear_values(mdp, weights):
    """The discounted values of the policy that takes each pair with its weight."""
    model, states = mdp.transitions, len(mdp.states)
    pair = np.repeat(np.arange(len(weights)), np.diff(model.first_outcome))
    P = np.zeros((states, states + 1))
    np.add.at(
        P, (mdp.choices.pair_state[pair], model.next_state), weights[pair] * model.probability
    )
    reward = np.bincount(mdp.choices.pair_state, weights * model.reward, states)
    return mdp.objective.sign * np.linalg.solve(np.eye(states) - mdp.discount * P[:, :-1], reward)


def random_pairs(mdp, runs, seed=0):
    first, rng = mdp.choices.first_pair, np.random.default_rng(seed)
    offset = rng.integers(np.maximum(np.diff(first), 1), size=(runs, len(mdp.states)))
    return np.where(mdp.choices.terminal, -1, first[:-1] + offset).astype(np.int32)
