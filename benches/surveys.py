"""Wall time and peak memory of `cohortree study` on a large simulated survey.

    python benches/study.py [--people 1000000] [--method divisive] [--replicates N]
        [--repeats 1] [--keep DIR]

The survey has 19 factors in two CSV files joined by key, and a three-level exposure. People fall
into 8 equally likely classes, and each class's prevalences are drawn from Beta(1.2, 4). Nine
factors are measurements that the study must find thresholds for, and ten are coded answers.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CLASSES, MEASURED, ANSWERED = 8, 9, 10
MEMORY_LIMIT = 10**9


def write_survey(folder: Path, people: int, method: str) -> None:
    import numpy as np
    import polars as pl

    random = np.random.default_rng(0)
    kind = random.integers(CLASSES, size=people)
    prevalence = random.beta(1.2, 4, (MEASURED + ANSWERED, CLASSES))
    at_risk = np.array([random.random(people) < by_class[kind] for by_class in prevalence])
    smoking = np.where(
        random.random(people) < prevalence[0][kind], 0, random.integers(1, 3, people)
    )

    key = np.arange(1, people + 1)
    interview = {"id": key, "smoking": pl.Series(["daily", "former", "never"]).gather(smoking)}
    examination = {"id": key}
    factors = []
    for number, risky in enumerate(at_risk):
        name = f"x{number + 1}"
        if number < MEASURED:
            examination[name] = (50 * risky + 49 * random.random(people)).round(2)
            factors.append(f'{name} = {{ risky = "high", share = {risky.mean()} }}')
        else:
            interview[name] = np.where(risky, 1, random.integers(2, 5, people))
            factors.append(f"{name} = {{ one_of = [1] }}")
    pl.DataFrame(interview).write_csv(folder / "interview.csv")
    pl.DataFrame(examination).sample(fraction=1, shuffle=True, seed=0).write_csv(
        folder / "exam.csv"
    )
    plan = [
        '[data]\nfiles = ["interview.csv", "exam.csv"]\nkey = "id"',
        '[exposure]\ncolumn = "smoking"\nreference = "never"',
        f'[clustering]\nmethod = "{method}"\ncuts = [3, 6, 12, 24, 36]',
        "[factors]",
        *factors,
    ]
    (folder / "study.toml").write_text("\n".join(plan) + "\n")
    distinct = pl.DataFrame(at_risk.T).n_unique()
    print(f"{people:,} people, {len(at_risk)} factors, {distinct:,} distinct patterns")


def run_study(folder: Path, replicates: str | None) -> tuple[float, int]:
    """Seconds, and peak resident bytes."""
    command = ["-m", "cohortree", "study", folder / "study.toml", "--out", folder / "results"]
    command += ["--replicates", replicates] if replicates else []
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The study failed.")
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--people", type=int, default=1_000_000)
    parser.add_argument("--method", default="divisive")
    parser.add_argument("--replicates", help="default: as many as the study chooses")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument(
        "--keep", type=Path, help="write the survey and results here, and keep them"
    )
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        # In a process of its own, because a child's peak memory starts from its parent's.
        writer = multiprocessing.Process(
            target=write_survey, args=(folder, options.people, options.method)
        )
        writer.start()
        writer.join()
        runs = [run_study(folder, options.replicates) for _ in range(options.repeats)]
        with (folder / "results" / "membership.csv").open() as members:
            if (assigned := sum(1 for _ in members) - 1) != options.people:
                sys.exit(f"Only {assigned:,} people were given a cluster.")

    for seconds, peak in runs:
        print(f"{seconds:.1f} s, peak memory {peak / 1e6:,.0f} MB")
    if options.people <= 1_000_000 and max(peak for _, peak in runs) > MEMORY_LIMIT:
        sys.exit("Over the limit of 1 GB.")


if __name__ == "__main__":
    main()
