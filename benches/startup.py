"""The time of `cohortree --help`, beside that of a Typer program with one command.

python benches/startup.py
"""

import subprocess
import sys
import time
from statistics import median

RUNS = 25
PROGRAMS = {
    "one command": "import typer\ndef main(name: str): pass\ntyper.run(main)",
    "cohortree": "from cohortree.cli import main\nmain()",
}


def seconds(program):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", program, "--help"], check=True, capture_output=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    rounds = [[seconds(program) for program in PROGRAMS.values()] for _ in range(RUNS)]
    plain, ours = map(median, zip(*rounds, strict=True))
    print(f"cohortree {ours * 1e3:.0f} ms, one command {plain * 1e3:.0f} ms: {ours / plain:.2f}x")
