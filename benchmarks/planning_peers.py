"""The other solvers, each with the settings that are worth trying.

A peer takes a workload and yields `(setting, prepare)`. `prepare(accuracy, scale)` is not timed,
and returns the call that is, with a way to read values from its result. `scale` is the largest
absolute value, which peers with an absolute tolerance are told for free.
"""

import itertools

import numpy as np
from scipy import sparse


def quantecon(work):
    from quantecon.markov import DiscreteDP

    if work.discount == 1:
        return
    problem = DiscreteDP(work.reward, work.transitions, work.discount, work.state, work.action)
    problem.solve("mpi", max_iter=1, k=1)  # compiles

    def setting(method, **options):
        def prepare(accuracy, scale):
            given = {"epsilon": 2 * accuracy * scale, "max_iter": 10**6, **options}
            return lambda: problem.solve(method, **given), lambda result: result.v

        return prepare

    sweeps = (3, 1, 5, 10, 20, 100, 300, 1000) if work.discount < 0.995 else (300, 100, 1000, 20)
    for k in sweeps:
        yield f"mpi, k={k}", setting("mpi", k=k)
    yield "pi", setting("pi")
    yield "vi", setting("vi")


def mdpsolver(work):
    import mdpsolver

    if work.discount == 1:
        return
    pairs = np.searchsorted(work.state, np.arange(work.transitions.shape[1] + 1))

    def cut(flat, first):
        return [flat[begin:stop] for begin, stop in itertools.pairwise(first.tolist())]

    rewards, matrix = cut(work.reward.tolist(), pairs), work.transitions
    chances = cut(cut(matrix.data.tolist(), matrix.indptr), pairs)
    columns = cut(cut(matrix.indices.tolist(), matrix.indptr), pairs)

    def setting(**options):
        def prepare(accuracy, scale):
            model = mdpsolver.model()
            model.mdp(work.discount, rewards, tranMatProbs=chances, tranMatColumns=columns)
            given = {"tolerance": accuracy * scale, **options}
            return lambda: model.solve(**given), lambda _: np.array(model.getValueVector())

        return prepare

    for limit in (5, 100):
        yield f"mpi, {limit} sweeps", setting(parIterLim=limit)
        yield f"mpi, {limit} sweeps, one thread", setting(parIterLim=limit, parallel=False)
    yield "mpi, Gauss-Seidel", setting(update="gs", parallel=False)
    yield "vi, Gauss-Seidel", setting(algorithm="vi", update="gs", parallel=False)
    yield "pi", setting(algorithm="pi")


def storm(work):
    """Storm sums positive rewards up to a goal, so the discount becomes a chance of ending."""
    import stormpy
    from stormpy.environments import MinMaxMethod

    states, sign = work.transitions.shape[1], 1 if work.reward.min() >= 0 else -1
    ending = np.full((len(work.reward), 1), 1 - work.discount)
    matrix = sparse.block_array([[work.discount * work.transitions, ending], [None, [[1]]]])
    matrix = sparse.coo_array(sparse.csr_array(matrix).sorted_indices())
    matrix.eliminate_zeros()
    builder = stormpy.datastructures.SparseMatrixBuilder[float](0, 0, 0, False, True)
    groups = np.searchsorted(work.state, np.arange(states + 1)).tolist()
    builder.add_next_values(matrix.row.tolist(), matrix.col.tolist(), matrix.data.tolist(), groups)

    labels = stormpy.models.StateLabeling(states + 1)
    restless = (work.transitions[np.arange(len(work.state)), work.state] < 1 - 1e-12).A1
    restless |= work.reward != 0
    goals = np.flatnonzero(np.bincount(work.state, restless, states + 1) == 0)
    for name, members in {"init": [0], "goal": goals.tolist()}.items():
        labels.add_label(name)
        for state in members:
            labels.add_label_to_state(name, state)
    paid = stormpy.models.SparseRewardModel[float](None, [*(sign * work.reward).tolist(), 0])
    parts = stormpy.models.SparseModelComponents[float](builder.build(), labels, {"paid": paid})
    model = stormpy.models.SparseMdp[float](parts)
    question = stormpy.parse_property(f'R{"max" if sign > 0 else "min"}=? [F "goal"]')

    def setting(method):
        def prepare(accuracy, scale):
            environment = stormpy.Environment()
            environment.solver().min_max().method = getattr(MinMaxMethod, method)
            environment.solver().min_max().precision = stormpy.Rational(accuracy)
            return (
                lambda: stormpy.model_checking(model, question, environment=environment),
                lambda result: sign * np.array([result.get_value(s) for s in range(states)]),
            )

        return prepare

    for method in (
        "TOPOLOGICAL",
        "VALUE_ITERATION",
        "OPTIMISTIC_VALUE_ITERATION",
        "POLICY_ITERATION",
    ):
        yield method.lower().replace("_", " "), setting(method)


PEERS = {"QuantEcon": quantecon, "Storm": storm, "mdpsolver": mdpsolver}
