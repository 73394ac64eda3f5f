"""Simulated cases and populations over time, for the benchmarks and simulations of trends."""

import numpy as np
import polars as pl

FIRST_YEAR = 1975
POPULATION = 1_000_000


def log_trend(years, joinpoints, changes):
    """A log trend with mean 0, from joinpoints as positions and each segment's APC."""
    slopes = np.log1p(np.array(changes) / 100)
    steps = slopes[np.searchsorted(joinpoints, np.arange(years - 1), side="right")]
    trend = np.concatenate([[0], np.cumsum(steps)])
    return trend - trend.mean()


def random_trend(random, years, most):
    """Up to `most` joinpoints at least four years apart, with APCs of SD 3."""
    joinpoints = random.integers(most + 1)
    places = np.sort(random.choice(np.arange(3, years - 3, 4), joinpoints, replace=False))
    return log_trend(years, places, random.normal(0, 3, joinpoints + 1))


def table(cases, **keys):
    """A row for each cell of `cases`, whose last axis is the year and whose others are `keys`."""
    names = [*keys, "year"]
    values = [*keys.values(), FIRST_YEAR + np.arange(cases.shape[-1])]
    columns = dict(zip(names, map(np.ravel, np.meshgrid(*values, indexing="ij")), strict=True))
    return pl.DataFrame(columns).with_columns(cases=cases.ravel(), population=POPULATION)


def counties(count, years=47, most=5, seed=0):
    """Each with its own trend, and from 30 to 3,000 cases a year."""
    random = np.random.default_rng(seed)
    trends = np.array([random_trend(random, years, most) for _ in range(count)])
    means = 30 * 100 ** random.random((count, 1)) * np.exp(trends)
    names = [f"County {number:04}" for number in range(count)]
    return table(np.maximum(random.poisson(means), 1), county=names)


def age_labels(groups):
    labels = ["<1", "1-4", *(f"{age}-{age + 4}" for age in range(5, 85, 5)), "85+"]
    return labels[-groups:]


def age_groups(count=1, years=47, seed=0):
    """Counties of 19 age groups in four clusters, with from 50 to 5,000 cases a year."""
    random = np.random.default_rng(seed)
    trends = [[random_trend(random, years, 4) for _ in range(4)] for _ in range(count)]
    by_group = np.repeat(trends, [5, 5, 4, 5], axis=1)
    cases = random.poisson(np.geomspace(50, 5000, 19)[:, None] * np.exp(by_group))
    return table(np.maximum(cases, 1), county=np.arange(count), age=age_labels(19))
