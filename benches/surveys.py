"""A simulated survey of 19 factors, in two CSV files joined by key, with a three-level exposure.

People fall into 8 equally likely classes, and each class's prevalences are drawn from Beta(1.2, 4).
Nine factors are measurements that the study must find thresholds for, and ten are coded answers.
The design has unequal weights, and two sampling units in each of 50 strata.
"""

import numpy as np
import polars as pl

CLASSES, MEASURED, ANSWERED, STRATA = 8, 9, 10, 50
WRITTEN = 4000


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
    interview["weight"] = random.lognormal(8, 0.6, people).round(2)
    interview["stratum"], interview["psu"] = np.divmod(random.permutation(people) % (2 * STRATA), 2)
    pl.DataFrame(interview).write_csv(folder / "interview.csv")
    pl.DataFrame(examination).sample(fraction=1, shuffle=True, seed=0).write_csv(
        folder / "exam.csv"
    )
    plan = [
        '[data]\nfiles = ["interview.csv", "exam.csv"]\nkey = "id"',
        '[exposure]\ncolumn = "smoking"\nreference = "never"',
        '[survey]\nweight = "weight"\nstratum = "stratum"\npsu = "psu"',
        "[clustering]\ncuts = [3, 6, 12, 24, 36]",
        "[factors]",
        *factors,
    ]
    (folder / "study.toml").write_text("\n".join(plan) + "\n")


def write_transport(path, people, columns=350):
    """A SAS transport file of a key, answers and measurements.

    Its writer is slow, so the answers of a few thousand people are repeated under new keys.
    """
    import pyreadstat

    random = np.random.default_rng(0)
    table = {"SEQN": np.zeros(WRITTEN)} | {
        f"X{at}": random.integers(1, 6, WRITTEN) if at % 2 else random.normal(50, 10, WRITTEN)
        for at in range(1, columns)
    }
    pyreadstat.write_xport(pl.DataFrame(table).cast(float), path, file_format_version=5)
    whole, length = path.read_bytes(), 8 * columns * WRITTEN
    rows = np.frombuffer(whole[-length:], ">u8").reshape(WRITTEN, columns).copy()
    with path.open("wb") as file:
        file.write(whole[:-length])
        for first in range(0, people, WRITTEN):
            # In IBM's floating point, a whole number of six hexadecimal digits follows 0x46.
            rows[:, 0] = (0x46100000 + first + np.arange(WRITTEN)) << 32
            file.write(rows[: people - first].tobytes())
