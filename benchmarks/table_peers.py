"""What one would write without qwise: pandas reads a transition table, and a peer solves it.

Usage: table_peers.py PEER TABLE DISCOUNT OUT. The table must be sorted, with integer labels.
"""

import sys

import numpy as np
import pandas as pd

TOLERANCE = 1e-8


def with_quantecon(state, action, reward, first, probability, after, states, discount):
    from quantecon.markov import DiscreteDP
    from scipy.sparse import csr_matrix

    matrix = csr_matrix((probability, after, first), shape=(len(state), states))
    result = DiscreteDP(reward, matrix, discount, state, action).solve("mpi", epsilon=TOLERANCE)
    return result.sigma, result.v


def with_mdpsolver(state, action, reward, first, probability, after, states, discount):
    import mdpsolver

    rewards, chances, columns = ([[] for _ in range(states)] for _ in range(3))
    for s, r, begin, end in zip(state, reward.tolist(), first, first[1:], strict=False):
        rewards[s].append(r)
        chances[s].append(probability[begin:end].tolist())
        columns[s].append(after[begin:end].tolist())
    model = mdpsolver.model()
    model.mdp(discount=discount, rewards=rewards, tranMatProbs=chances, tranMatColumns=columns)
    model.solve(tolerance=TOLERANCE)
    return model.getPolicy(), model.getValueVector()


def main(peer, path, discount, out):
    table = pd.read_csv(path, engine="pyarrow")
    states = table.next_state.max() + 1
    terminal = np.setdiff1d(np.arange(states), table.state.unique())
    loops = {"state": terminal, "action": 0, "next_state": terminal, "probability": 1, "reward": 0}
    table = pd.concat([table, pd.DataFrame(loops)])
    state, action, after, probability, reward = (table[name].to_numpy() for name in loops)
    first = np.flatnonzero(np.diff(state * (action.max() + 1) + action, prepend=-1, append=-1))
    expected = np.add.reduceat(probability * reward, first[:-1])
    solver = {"quantecon": with_quantecon, "mdpsolver": with_mdpsolver}[peer]
    pairs = state[first[:-1]], action[first[:-1]], expected
    policy, values = solver(*pairs, first, probability, after, states, float(discount))
    pd.DataFrame({"action": policy, "value": values}).to_csv(out, index_label="state")


if __name__ == "__main__":
    main(*sys.argv[1:])
