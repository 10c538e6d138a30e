"""Run the benchmarks one after another: all of them, or those named."""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent

if __name__ == "__main__":
    names = sys.argv[1:] or sorted(p.stem.removeprefix("bench_") for p in HERE.glob("bench_*.py"))
    for name in names:
        print(f"\n## {name}\n", flush=True)
        subprocess.run([sys.executable, HERE / f"bench_{name}.py"], check=True)
