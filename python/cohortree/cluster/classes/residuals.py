"""Bivariate residuals: the association of each pair of columns that the classes leave over."""

from itertools import combinations

import numpy as np
import polars as pl

from cohortree.base.arrays import Floats
from cohortree.cluster.classes.engine import Layout
from cohortree.cluster.classes.information import Information, runs, variance_of_totals

_LEVEL = 0.05
_MOST_STEPS, _MOST_TERMS = 1e11, 3000
_SCHEMA = {
    "first": str,
    "second": str,
    "residual": float,
    "df": int,
    "statistic": float,
    "p": float,
}

Pair = tuple[int, int]
Choices = tuple[Floats, Floats]
"""By class, the chance and the residuals of each of a column's answers."""


def residuals(model: Information, names: tuple[str, ...], is_sound: bool) -> pl.DataFrame:
    """A row for each pair that the model takes for independent within classes, the worst first."""
    layout = model.layout
    # Each column's terms are places in the table: all its categories but one, or its mean.
    terms = {
        at: range(own.start + 1, own.stop)
        for at, own in layout.items.items()
        if own.stop > own.start + 1
    }
    terms |= {
        at: range(place, place + 1) for place, at in enumerate(layout.numbers, layout.means.start)
    }
    pairs = [
        (a, b)
        for a, b in combinations(sorted(terms), 2)
        if not layout.is_full or a in layout.items or b in layout.items
    ]
    pearson = _pearson(model, pairs)
    tests = _score_tests(model, pairs, terms) if is_sound else {}
    rows = []
    for a, b in pairs:
        df, (statistic, p) = len(terms[a]) * len(terms[b]), tests.get((a, b), (None, None))
        total = pearson.get((a, b), statistic)
        rows.append((names[a], names[b], total and total / df, df, statistic, p))
    table = pl.DataFrame(rows, _SCHEMA, orient="row").sort(
        "p", "residual", descending=[False, True], nulls_last=True, maintain_order=True
    )
    holm = (pl.col("p") * (pl.col("p").count() - pl.int_range(pl.len()))).cum_max()
    return table.with_columns(dependent=holm < _LEVEL)


def _pearson(model: Information, pairs: list[Pair]) -> dict[Pair, float]:
    """Pearson's chi-square of each two items' table, among those who answered both."""
    layout, patterns, size = model.layout, model.sample.patterns, model.layout.means.start
    observed = np.zeros((size, size))
    for some in runs(model.sample, size):
        marks = layout.indicators(patterns.values(some)) * np.sqrt(
            patterns.weights[some, np.newaxis]
        )
        observed += marks.T @ marks
    shares = model.table[:, :size].T * model.table[:, 0] @ model.table[:, :size]
    found = {}
    for a, b in pairs:
        if a in layout.items and b in layout.items:
            cells = layout.items[a], layout.items[b]
            if (expected := shares[cells] * observed[cells].sum()).all():
                found[a, b] = float(((observed[cells] - expected) ** 2 / expected).sum())
    return found


def _score_tests(
    model: Information, pairs: list[Pair], terms: dict[int, range]
) -> dict[Pair, tuple[float, float]]:
    """The robust score test of a direct effect between each pair, which Pearson's is not."""
    from scipy.special import chdtrc, fdtrc

    sample, layout, table = model.sample, model.layout, model.table
    width = sum(len(terms[a]) * len(terms[b]) for a, b in pairs)
    steps = len(sample.patterns.weights) * width * (width + 4 * model.size)
    if not 0 < width <= _MOST_TERMS or steps > _MOST_STEPS or model.inverse is None:
        return {}
    first, second = np.array([(x, y) for a, b in pairs for x in terms[a] for y in terms[b]]).T
    centers = table[:, : layout.means.stop]
    columns = [
        0,
        *(at for at, own in layout.items.items() for _ in range(own.start, own.stop)),
        *layout.numbers,
    ]

    def products(some: slice) -> Floats:
        """The products of two residuals within a class, averaged over each pattern's classes."""
        values = sample.patterns.values(some)
        answers = np.hstack([layout.indicators(values), values[:, layout.numbers]]).T
        is_gap, found = np.isnan(values).T[columns], np.zeros((width, len(values)))
        for center, posterior in zip(centers, model.posterior[some].T, strict=True):
            left = np.ascontiguousarray(np.where(is_gap, 0, answers - center[:, np.newaxis]))
            found += (left * posterior)[first] * left[second]
        return found.T

    totals, seen = np.zeros((2, width))
    slopes = np.zeros((width, model.size))
    for some in runs(sample, width + model.size):
        part, weights = products(some), sample.patterns.weights[some]
        totals += weights @ part
        slopes += part.T * weights @ model.scores(some)
        seen += sample.squares[some] @ part**2
    slopes = slopes @ model.inverse
    variance = variance_of_totals(
        sample, lambda some: products(some) - model.scores(some) @ slopes.T, width
    )
    found, end, choices = {}, 0, {at: _answers(layout, table, at) for at in terms}
    for a, b in pairs:
        own = slice(end, end := end + len(terms[a]) * len(terms[b]))
        sizes, axes = np.linalg.eigh(variance[own, own] + _unseen(model, choices[a], choices[b]))
        kept = sizes > 1e-7 * seen[own].max()
        if 0 < (df := int(kept.sum())) <= sample.df:
            statistic = float(((totals[own] @ axes[:, kept]) ** 2 / sizes[kept]).sum())
            rest = sample.df - df + 1
            p = (
                fdtrc(df, rest, statistic * rest / (df * sample.df))
                if sample.is_complex
                else chdtrc(df, statistic)
            )
            found[a, b] = statistic, float(p)
    return found


def _unseen(model: Information, first: Choices, second: Choices) -> Floats:
    """The variance that one more person in each cell of each class would add to a pair's scores,
    or as much of a person as is expected there.

    Two answers that are rare in a class, and happen not to meet, would otherwise seem to have no
    variance, and so to be surely related. Among many people this comes to nothing.
    """
    sample, (p, x), (q, y) = model.sample, first, second
    weight = sample.squares.sum() / sample.size
    expected = np.einsum("c,ci,cj->cij", model.table[:, 0] * sample.size, p, q)
    people = weight * np.minimum(expected, weight).ravel()
    scores = np.einsum("cis,cjt->cijst", x, y).reshape(len(people), -1)
    variance: Floats = scores.T * people @ scores
    return variance


def _answers(layout: Layout, table: Floats, column: int) -> Choices:
    """A number is one SD up or down."""
    if column in layout.items:
        chances = table[:, layout.items[column]]
        return chances, (np.eye(chances.shape[1]) - chances[:, np.newaxis])[..., 1:]
    at = layout.numbers.index(column)
    spreads = np.sqrt([layout.matrix(row)[at, at] for row in table])
    return np.full((len(table), 2), 0.5), np.multiply.outer(spreads, [[-1], [1]])
