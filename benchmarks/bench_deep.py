"""Deep agents: what they learn with defaults, and their speed beside other libraries.

Give `learning`, `speed` or `race` to run one part. The peers hold JAX and Gymnasium back, so they
are installed in .venv-deep-peers, unless QWISE_DEEP_PEERS names a Python that has them.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import qwise as qw

HERE = Path(__file__).parent
SEEDS, RACES = range(10), range(3)
AGENTS = "ppo", "dqn", "a2c", "reinforce"
CHECKS = [  # a problem, an agent, and the mean return to reach or the gap to stay under
    *[(problem, agent, 475) for problem in ("CartPole-v1", "cartpole") for agent in AGENTS],
    ("Pendulum-v1", "ppo", -250),
    ("Acrobot-v1", "ppo", -120),
    ("Acrobot-v1", "dqn", -120),
    ("maze", "dqn", 0.4),
]
THREADS = sorted({"1", str(len(os.sched_getaffinity(0)))})
RIVALS = {  # each of our drivers, its peers, and the ways in which they can use the cores
    "qwise": {"stable-baselines3": THREADS, "sbx": THREADS},
    "qwise-compiled": {"rejax": ["vmap", "threads"]},
}


def peers_python():
    if "QWISE_DEEP_PEERS" in os.environ:
        return os.environ["QWISE_DEEP_PEERS"]
    folder = HERE.parent / ".venv-deep-peers"
    python = folder / "bin" / "python"
    if not (folder / ".installed").exists():
        venv.create(folder, with_pip=True)
        install = [python, "-m", "pip", "install", "-q", "-r", HERE / "requirements-deep.txt"]
        subprocess.run(install, check=True)
        (folder / ".installed").touch()
    return python


def measure(what, library, *arguments):
    """In a fresh process, with JAX's disk cache empty, so that everyone compiles."""
    python = sys.executable if library.startswith("qwise") else peers_python()
    command = [python, HERE / "deep_peers.py", what, library, *map(str, arguments)]
    with tempfile.TemporaryDirectory() as empty:
        env = os.environ | {"XDG_CACHE_HOME": empty}
        done = subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True)
    return json.loads(done.stdout.splitlines()[-1])


def learned(problem, agent, seed):
    """One run's exact gap or, with no model, its mean return over 100 fresh episodes."""
    result = qw.train(problem, agent, runs=1, seed=seed, progress=False)
    return float(result.gap[0]) if result.exact else result.evaluation.mean_return


def learning():
    print("| Problem | Agent | Mark | Seeds that reach it | Median | Worst |\n" + "|---" * 6 + "|")
    for problem, agent, mark in CHECKS:
        scores, sign = [learned(problem, agent, s) for s in SEEDS], -1 if problem == "maze" else 1
        reached = sum(sign * score >= sign * mark for score in scores)
        worst = min(scores, key=lambda score: sign * score)
        cells = f"{reached} of {len(scores)} | {statistics.median(scores):.4g} | {worst:.4g}"
        print(f"| {problem} | {agent} | {mark} | {cells} |", flush=True)


def speed():
    print("| Method | Library | Thousand steps a second | Compiling (s) | qwise is |")
    print("|---" * 5 + "|")
    for ours, peers in RIVALS.items():
        for method in "dqn", "ppo":
            own = measure("speed", ours, method, "")
            rows = {ours: own}
            for peer, ways in peers.items():
                tried = {way: measure("speed", peer, method, way) for way in ways}
                best = max(tried, key=lambda way: tried[way]["rate"])
                rows[f"{peer} ({best})"] = tried[best]
            for name, row in rows.items():
                cells = f"{row['rate'] / 1000:.1f} | {row['compiling']:.1f}"
                print(f"| {method} | {name} | {cells} | {own['rate'] / row['rate']:.1f}x |")


def race():
    print("| Method | Library | Seconds to 475, by seed | Thousand steps |\n" + "|---" * 4 + "|")
    for method in "dqn", "ppo":
        for library in "qwise", "stable-baselines3", "sbx", "qwise-compiled", "rejax":
            runs = [measure("race", library, method, "1", seed) for seed in RACES]
            times = ", ".join(
                f"{'' if r['reached'] else 'not in '}{r['seconds']:.1f}" for r in runs
            )
            steps = ", ".join(f"{run['steps'] / 1000:.0f}" for run in runs)
            print(f"| {method} | {library} | {times} | {steps} |", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["learning", "speed", "race"]:
        {"learning": learning, "speed": speed, "race": race}[part]()
        print()
