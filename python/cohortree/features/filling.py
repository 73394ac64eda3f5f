"""Rows with a few gaps, placed by the values that they have.

The rows are summed up by a few dozen typical points. A row takes what it lacks from the point
that is nearest on the columns that it has. A column's mean would draw it between the clusters.
"""

import math
from collections.abc import Sequence

import numpy as np

from cohortree import _core
from cohortree.base import runtime
from cohortree.base.arrays import Floats, Places, content_order

_SAMPLE, _MOST_POINTS, _ROUNDS = 4000, 64, 5
_MOST_GRADES = 12
_STAGE = "Placing rows with gaps"

Points = tuple[tuple[float, ...], ...]


def fit_donors(
    values: Floats, weights: Floats | None, column_weights: Floats, spans: Sequence[slice]
) -> tuple[Points, Points]:
    """The typical points, by k-means on the values that there are, and what each one gives."""
    job = runtime.job(_STAGE)
    rows, shares = _core.sample_rows(job, values, _SAMPLE, weights)
    order = content_order(values[rows], shares)
    sample, shares = values[rows[order]], shares[order] / shares.max()
    seen, width = ~np.isnan(sample), sample.shape[1]
    weighed = [(part * shares[:, np.newaxis]).ravel() for part in (np.nan_to_num(sample), seen)]

    def means(members: Places, otherwise: Floats) -> Floats:
        cells = np.add.outer(members * width, np.arange(width)).ravel()
        totals, sizes = (
            np.bincount(cells, part, otherwise.size).reshape(-1, width) for part in weighed
        )
        found: Floats = np.divide(totals, sizes, out=otherwise.copy(), where=sizes > 0)
        return found

    overall = means(np.zeros(len(sample), np.intp), np.zeros((1, width)))
    start = np.where(seen, sample, overall)
    distinct = {row.tobytes() for row in start + 0.0}  # Adding clears the sign of -0.
    k = min(_MOST_POINTS, math.isqrt(len(sample)), len(distinct))
    stretched = start * np.sqrt(column_weights)
    members = _core.partition_rows(job, stretched, k, passes=_ROUNDS, weights=shares)["labels"]
    points = means(members.astype(np.intp), overall.repeat(k, axis=0))
    for _ in range(_ROUNDS):
        points = means(_nearest(sample, points, column_weights), points)
    return _plain(points), _plain(_as_answers(points, sample, spans))


def fill_gaps(values: Floats, points: Floats, gifts: Floats, column_weights: Floats) -> Floats:
    """The rows, each with the `gifts` of its nearest point in its gaps."""
    if not (rows := np.flatnonzero(np.isnan(values).any(axis=1))).size:
        return values
    filled = values.copy()
    for start in range(0, len(rows), _SAMPLE):
        lacking = values[some := rows[start : start + _SAMPLE]]
        given = gifts[_nearest(lacking, points, column_weights)]
        filled[some] = np.where(np.isnan(lacking), given, lacking)
    return filled


def _nearest(values: Floats, points: Floats, column_weights: Floats) -> Places:
    # In the points' own unit, squares neither overflow nor vanish.
    unit = np.ldexp(1.0, np.frexp(np.ptp(points, axis=0).max())[1] - 1)
    with np.errstate(over="ignore"):
        values, points = (np.divide(each, unit, order="C") for each in (values, points))
    found = _core.nearest_with_gaps(runtime.job(_STAGE), values, points, column_weights.tolist())
    return found.astype(np.intp)


def _as_answers(points: Floats, sample: Floats, spans: Sequence[slice]) -> Floats:
    """The points, with a category or a grade that somebody has in place of each mean of those.

    Values between the grades would set the filled rows apart, and mislead the null populations.
    """
    gifts = points.copy()
    for span in spans:
        own, means = sample[:, span], points[:, span]
        if len(grades := np.unique(own[~np.isnan(own)])) > _MOST_GRADES or not len(grades):
            continue
        if own.shape[1] > 1:
            gifts[:, span] = grades[-1] * np.eye(own.shape[1])[means.argmax(axis=1)]
        else:
            gifts[:, span.start] = grades[np.abs(means - grades).argmin(axis=1)]
    return gifts


def _plain(points: Floats) -> Points:
    return tuple(map(tuple, points.tolist()))
