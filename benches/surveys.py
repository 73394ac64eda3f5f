"""A simulated survey of 19 factors, in two CSV files joined by key, with a three-level exposure.

People fall into 8 equally likely classes, and each class's prevalences are drawn from Beta(1.2, 4).
Nine factors are measurements that the study must find thresholds for, and ten are coded answers.
"""

import numpy as np
import polars as pl

CLASSES, MEASURED, ANSWERED = 8, 9, 10


def write(folder, people):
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
        "[clustering]\ncuts = [3, 6, 12, 24, 36]",
        "[factors]",
        *factors,
    ]
    (folder / "study.toml").write_text("\n".join(plan) + "\n")
