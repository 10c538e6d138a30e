"""Whole commands with a warm compile cache, beside the imports that they cannot avoid."""

import shlex
import statistics
import subprocess
import sys
import tempfile
import time

LINES = {
    "importing Numba": "-c 'import numba'",
    "importing Numba and SciPy's sparse solvers": "-c 'import numba, scipy.sparse.linalg'",
    **{
        f"`qwise {line}`": f"-m qwise {line}"
        for line in (
            "--help",
            "solve maze",
            "evaluate Taxi-v4 uniform",
            "train maze --steps 20000",
            "train bernoulli-bandit",
            "compare cliff --agent q-learning --agent sarsa --episodes 500 --save cliff.qwise",
            "report cliff.qwise",
        )
    },
}


def seconds(line, folder):
    began = time.perf_counter()
    subprocess.run(
        [sys.executable, *shlex.split(line)], cwd=folder, capture_output=True, check=True
    )
    return time.perf_counter() - began


if __name__ == "__main__":
    print("| Median of 3 | Seconds |\n|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, arguments in LINES.items():
            times = [seconds(arguments, scratch) for _ in range(4)][1:]  # the first may compile
            print(f"| {name} | {statistics.median(times):.2f} |", flush=True)
