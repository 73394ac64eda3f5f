"""A fitted model's scores and observed information, and the variances that follow."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from cohortree import _core
from cohortree.base.arrays import Floats, Mask, Places
from cohortree.cluster.classes.answers import Sample
from cohortree.cluster.classes.engine import Solution
from cohortree.stats.newton import is_definite

BOUNDARY = 3.1e-7
"""A probability below this is 0. It is a logit of -15, at which Mplus fixes it too."""

_CELLS_AT_ONCE = 1 << 21
_SINGULAR = 1e-9


def runs(sample: Sample, width: int) -> Iterator[slice]:
    step = max(64, _CELLS_AT_ONCE // max(width, 1))
    return (slice(start, start + step) for start in range(0, len(sample.patterns.weights), step))


def variance_of_totals(sample: Sample, terms: Callable[[slice], Floats], width: int) -> Floats:
    """The covariance of the weighted totals of some terms, which have a row for each pattern."""
    _core.check_memory(32.0 * width**2, "The standard errors")
    if not (sample.is_complex and (design := sample.design) and sample.weights is not None):
        variance = np.zeros((width, width))
        for some in runs(sample, width):
            part = terms(some) * np.sqrt(sample.squares[some, np.newaxis])
            variance += part.T @ part
        return variance
    from scipy.sparse import csc_array

    _, first, units = np.unique(design.units, return_index=True, return_inverse=True)
    _core.check_memory(32.0 * width * len(first), "The standard errors")
    weights = csc_array((sample.weights, (units, sample.patterns.of_row)))
    totals = sum(weights[:, some] @ terms(some) for some in runs(sample, width))
    return replace(design.rows(first), weights=np.ones(len(first))).covariance(np.transpose(totals))


class Information:
    """The free parameters are entries of the model's table.

    The largest of each set of probabilities follows from the rest, and those at 0 are held there.
    """

    def __init__(self, sample: Sample, solution: Solution) -> None:
        self.sample, self.table = sample, solution.table
        self.layout = layout = sample.patterns.layout
        self.posterior = sample.patterns.posterior(self.table)
        k, width = self.table.shape
        self.is_fixed: Mask = np.zeros((k, width), bool)
        probabilities = self.table[:, : layout.means.start]
        self.is_fixed[:, : layout.means.start] = (probabilities < BOUNDARY) | (
            probabilities > 1 - BOUNDARY
        )
        self._items: list[tuple[Places, Places, Places]] = []
        self._places: list[Places] = []
        # For each parameter, the entries of the flattened table that rise with it, and that fall.
        self._entries = [([c * width], [0]) for c in range(1, k)]
        shared = k - 1 + np.arange(len(layout.spreads) * layout.is_equal)
        if layout.is_equal:
            self._entries += [([c * width + at for c in range(k)], []) for at in layout.spreads]
        for c, row in enumerate(self.table):
            free = [
                (at, largest, item)
                for item, places in layout.items.items()
                if places.stop > places.start
                for largest in [places.start + int(row[places].argmax())]
                for at in range(places.start, places.stop)
                if at != largest and row[at] >= BOUNDARY
            ]
            first, (own, largest_of, items) = (
                len(self._entries),
                np.array(free, np.intp).reshape(-1, 3).T,
            )
            numbers = [*range(width)[layout.means], *([] if layout.is_equal else layout.spreads)]
            self._entries += [([c * width + at], [c * width + top]) for at, top, _ in free]
            self._entries += [([c * width + at], []) for at in numbers]
            self._items.append((own, largest_of, items))
            self._places.append(np.r_[np.arange(k - 1), first : len(self._entries), shared])
        self.size = len(self._entries)

    def scores(self, some: slice) -> Floats:
        """The derivatives of the log-likelihoods of some patterns."""
        return self._scores(some, None)

    @cached_property
    def inverse(self) -> Floats | None:
        """The inverse of the observed information, unless that is singular."""
        _core.check_memory(48.0 * self.size**2, "The standard errors")
        information = np.zeros((self.size, self.size))
        for some in runs(self.sample, self.size):
            scores = self._scores(some, information)
            scores *= np.sqrt(self.sample.patterns.weights[some, np.newaxis])
            information += scores.T @ scores
        if not (np.isfinite(information).all() and (np.diag(information) > 0).all()):
            return None
        scale = np.outer(*[np.diag(information) ** -0.5] * 2)
        information *= scale
        return np.linalg.inv(information) * scale if is_definite(information, _SINGULAR) else None

    @cached_property
    def errors(self) -> Floats | None:
        """The sandwich standard error of each entry of the table. One that is held has NaN."""
        if (inverse := self.inverse) is None:
            return None
        slopes = np.zeros((self.table.size, self.size))
        for parameter, (rising, falling) in enumerate(self._entries):
            slopes[rising, parameter], slopes[falling, parameter] = 1, -1
        slopes = slopes @ inverse
        variances = (slopes @ variance_of_totals(self.sample, self.scores, self.size) * slopes).sum(
            axis=1
        )
        errors = np.sqrt(np.maximum(variances, 0)).reshape(self.table.shape)
        return np.where(self.is_fixed, np.nan, errors)

    def _scores(self, some: slice, information: Floats | None) -> Floats:
        """Also takes the likelihood's second derivatives, over itself, from `information`."""
        values, k = self.sample.patterns.values(some), len(self.table)
        marks, numbers = self.layout.indicators(values), values[:, self.layout.numbers]
        scores = np.zeros((self.size, len(values)))
        groups = _by_gaps(numbers) if self.layout.is_full else []
        marks = np.ascontiguousarray(marks.T)
        for c, (row, places) in enumerate(zip(self.table, self._places, strict=True)):
            (own, largest, items), posterior = self._items[c], self.posterior[some, c]
            start = k - 1 + len(own)
            local = np.zeros((len(places), len(values)))
            local[slice(c - 1, c) if c else slice(k - 1)] = (1 if c else -1) / row[0]
            local[k - 1 : start] = (
                marks[own] / row[own, np.newaxis] - marks[largest] / row[largest, np.newaxis]
            )
            weights = posterior * self.sample.patterns.weights[some]
            curvature = np.zeros((len(places), len(places)))
            if not groups:
                local[start:], curvature[start:, start:] = self._independent(row, numbers, weights)
            for rows, given in groups:
                local[start:, rows], bend = self._normal(row, numbers[rows], given, weights[rows])
                curvature[start:, start:] += bend
            scores[places] += local * posterior
            if information is not None:
                local *= np.sqrt(weights)
                curvature += local @ local.T
                # The likelihood is linear in the shares, and in each item's probabilities.
                sets = np.r_[np.full(k - 1, -1), items]
                curvature[:start, :start][sets[:, np.newaxis] == sets] = 0
                information[np.ix_(places, places)] -= curvature
        return scores.T

    def _independent(self, row: Floats, numbers: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """As `_normal` for a diagonal covariance, where rows with any gaps can go together."""
        variances, is_given = row[self.layout.spreads], ~np.isnan(numbers)
        precisions = is_given / variances
        pulls = np.where(is_given, numbers - row[self.layout.means], 0) / variances
        own, mixed = weights @ precisions, np.diag(-(weights @ pulls) / variances)
        spread = (own / 2 - weights @ pulls**2) / variances
        return (
            np.hstack([pulls, (pulls**2 - precisions) / 2]).T,
            np.block([[np.diag(-own), mixed], [mixed, np.diag(spread)]]),
        )

    def _normal(
        self, row: Floats, numbers: Floats, given: Mask, weights: Floats
    ) -> tuple[Floats, Floats]:
        """A normal log density's first derivatives, and the weighted total of its second."""
        (a, b), block = self.layout.pairs, np.ix_(given, given)
        precision, half = np.zeros((len(given), len(given))), np.where(a == b, 0.5, 1)
        precision[block] = np.linalg.inv(self.layout.matrix(row)[block])
        pulls = np.where(given, numbers - row[self.layout.means], 0) @ precision
        total, first, second = weights.sum(), weights @ pulls, pulls.T * weights @ pulls

        def crossed(x: Floats, y: Floats) -> Floats:
            return x[np.ix_(a, a)] * y[np.ix_(b, b)] + x[np.ix_(a, b)] * y[np.ix_(b, a)]

        mixed = -half * (precision[:, a] * first[b] + precision[:, b] * first[a])
        spread = crossed(total * precision - second, precision) - crossed(precision, second)
        return (
            np.hstack([pulls, half * (pulls[:, a] * pulls[:, b] - precision[a, b])]).T,
            np.block([[-total * precision, mixed], [mixed.T, np.outer(half, half) * spread]]),
        )


def _by_gaps(numbers: Floats) -> list[tuple[Places, Mask]]:
    """The rows that have the same numbers, and which those are."""
    if not numbers.size:
        return []
    given = ~np.isnan(numbers)
    order = np.lexsort(np.packbits(given, axis=1).T)
    edges = np.flatnonzero((given[order[1:]] != given[order[:-1]]).any(axis=1)) + 1
    return [(rows, given[rows[0]]) for rows in np.split(order, edges)]
