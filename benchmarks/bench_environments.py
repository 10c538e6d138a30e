"""What tabular Q-learning achieves on environments with no table, through the command line."""

import json
import shlex
import subprocess
import sys
import tempfile

import qwise as qw

COMMANDS = {
    "CartPole-v1": "--bins 1,1,6,12 --ranges 'None,(-3,3),(-0.21,0.21),(-2,2)' --steps 100000",
    "MountainCar-v0": "--bins 20 --steps 300000 --agent q-learning:step_size=0.2,epsilon=0.02",
    "Blackjack-v1": "--discount 1 --steps 400000 --agent 'q-learning:step_size=ByVisits(half=1)'",
}


def measure(name, folder):
    line = f"train {name} {COMMANDS[name]} --runs 2 --json --save {folder}/saved.qwise"
    printed = subprocess.check_output([sys.executable, "-m", "qwise", *shlex.split(line)])
    learned = f"{json.loads(printed)['best_run_estimate']['mean_return']:.1f}"
    if name == "Blackjack-v1":  # graded exactly, since fresh episodes are too noisy for this
        policy = qw.open(f"{folder}/saved.qwise").policy
        graded = qw.evaluate("blackjack", lambda state: ("stick", "hit")[policy(state[:3])])
        learned = f"{graded.value:.4f}, a gap of {graded.gap:.4f}"
    random = qw.evaluate(name, "uniform", episodes=100).mean_return
    print(f"| `{name} {COMMANDS[name]}` | {random:.1f} | {learned} |", flush=True)


if __name__ == "__main__":
    print("| qwise train ... --runs 2 | return at random | return of the policy |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for env_id in COMMANDS:
            measure(env_id, scratch)
