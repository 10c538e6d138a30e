"""Exact solving, beside QuantEcon, Storm and mdpsolver. Name workloads to run only those.

qwise is given nothing but the tolerance. Each peer tries several settings, each at the loosest
tolerance whose values really are that accurate. Times are the best of several warm solves, and
leave out building the model.
"""

import multiprocessing
import signal
import sys
import time
import tracemalloc

import numpy as np
import planning_workloads as workloads
from planning_peers import PEERS

import qwise as qw

TOLERANCE = 1e-6  # relative to the largest value
LONGEST_SOLVE = 20  # seconds
WORKLOADS = {
    "garnet": workloads.garnet,
    "small-garnet": lambda: workloads.garnet(1000),
    "inventory": workloads.inventory,
    "grid": workloads.grid,
    "undiscounted-grid": lambda: workloads.grid(discount=1),
    "tandem": workloads.tandem,
    "other-garnet": lambda: workloads.garnet(30_000, 5, 20, discount=0.95, seed=1),
    "other-inventory": lambda: workloads.shuffled(workloads.inventory(200, 15, seed=1)),
    "shuffled-grid": lambda: workloads.shuffled(workloads.grid(350, walls=0.25, seed=1)),
    "small-shuffled-grid": lambda: workloads.shuffled(workloads.grid(150, walls=0.25, seed=1)),
    "restarting-grid": lambda: workloads.restarting(workloads.grid(300, seed=2)),
    "shuffled-tandem": lambda: workloads.shuffled(workloads.tandem(200, seed=1)),
}
UNRIVALLED = {"huge-grid": lambda: workloads.grid(1540)}


def timed(call):
    began = time.perf_counter()
    result = call()
    return time.perf_counter() - began, result


def best_time(measure):
    """The least of as many measurements as fit in a second, and of two at least."""
    times, began = [], time.perf_counter()
    while len(times) < 2 or time.perf_counter() - began < 1:
        times.append(measure())
    return min(times)


def try_setting(prepare, exact, limit, seconds):
    """Runs in a process of its own, which the alarm ends if a solve takes longer than `limit`."""
    scale = np.abs(exact).max()

    def attempt(accuracy):
        solve, read = prepare(accuracy, scale)
        signal.setitimer(signal.ITIMER_REAL, limit)
        elapsed, result = timed(solve)
        signal.setitimer(signal.ITIMER_REAL, 0)
        return elapsed, np.abs(read(result) - exact).max()

    for accuracy in TOLERANCE * 10.0 ** np.arange(1, -6, -1):
        elapsed, error = attempt(accuracy)
        if error <= TOLERANCE * scale:
            seconds.value = elapsed
            seconds.value = min(elapsed, best_time(lambda: attempt(accuracy)[0]))  # noqa: B023
            return


def fastest_peer(work, exact):
    best, context = (LONGEST_SOLVE, "none in time"), multiprocessing.get_context("fork")
    for name, peer in sorted(PEERS.items(), key=lambda item: item[0] != likely_best(work)):
        for setting, prepare in peer(work):
            seconds, limit = context.Value("d", np.inf), 1.3 * best[0] + 0.03
            trial = context.Process(target=try_setting, args=(prepare, exact, limit, seconds))
            trial.start()
            trial.join()
            if trial.exitcode not in (0, -signal.SIGALRM):
                raise RuntimeError(f"{name} failed with {setting}.")
            best = min(best, (seconds.value, f"{name}, {setting}"))
    return best


def likely_best(work):
    """Trying this peer first lets slower settings be cut short sooner."""
    return "Storm" if work.reward[-1] == 0 else "QuantEcon"


def measure(name, work):
    parts = work.state, work.action, work.transitions, work.reward
    building, mdp = timed(lambda: qw.MDP.from_pairs(*parts, discount=work.discount))

    def solve():
        return qw.solve(mdp, tolerance=TOLERANCE)

    best = solve()
    ours = best_time(lambda: timed(solve)[0])
    tracemalloc.start()
    solve()
    extra = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    size = sum(a.nbytes for a in (*mdp.transitions.arrays, mdp.choices.pair_action, mdp.start))
    versus = "| | |"
    if name not in UNRIVALLED:
        exact = np.asarray(qw.solve(mdp).values)  # a peer that disagrees is never timed
        assert np.abs(best.values - exact).max() <= best.error_bound
        theirs, peer = fastest_peer(work, exact)
        versus = f"| {peer} | {1e3 * theirs:,.4g} | {theirs / ours:.1f}x "
    return (
        f"| {name} | {len(mdp.states):,} | {1e3 * ours:,.4g} {versus}"
        f"| {1e3 * building:,.0f} | {size / 1e6:,.1f} | {extra / 1e6:,.1f} |"
    )


if __name__ == "__main__":
    print(
        "| workload | states | qwise, ms | fastest peer | its ms | speed-up "
        "| building, ms | model, MB | solving adds, MB |\n" + "|---" * 9 + "|"
    )
    every = WORKLOADS | UNRIVALLED
    for name in sys.argv[1:] or every:
        print(measure(name, every[name]()), flush=True)
