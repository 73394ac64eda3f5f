from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

# Arrays are row-major and aligned. A condensed matrix lists pairs (0,1), (0,2), ..., (1,2), ...
_Table: TypeAlias = NDArray[np.float64 | np.float32 | np.uint8]
_Floats: TypeAlias = NDArray[np.float64]
_Indexes: TypeAlias = NDArray[np.uint32]

__version__: str

class UndefinedDistanceError(Exception):
    """Two rows have no finite distance. `args` holds their positions in the table."""

@final
class Job:
    def __new__(
        cls, threads: int | None, simd: str | None, progress: Callable[[float], None] | None
    ) -> Job: ...

_Categories: TypeAlias = Sequence[Sequence[float] | None]

@final
class Patterns:
    """A table's distinct rows. A model is a table, as `classes.engine.Layout` says."""

    def __new__(
        cls,
        job: Job,
        table: _Table,
        is_category: Sequence[bool],
        covariance: str,
        weights: _Floats | None,
        fitted: tuple[_Categories, Sequence[float]] | None,
    ) -> Patterns: ...
    def categories(self) -> _Categories: ...
    def of_row(self) -> _Indexes: ...
    def weights(self) -> _Floats: ...
    def steps(self, k: int) -> float: ...
    def fit(
        self, job: Job, k: int, starts: Sequence[int], tolerance: float | None, seed: int
    ) -> dict[str, Any]: ...
    def posterior(self, job: Job, model: Sequence[float]) -> _Floats: ...
    def exceedances(
        self, job: Job, model: Sequence[float], observed: float, draws: Sequence[int], seed: int
    ) -> int: ...

@final
class Measure:
    """A distance between rows. A column's weight counts it that many times, and is above zero.

    The names are those of `binary_measures()`, for which any value but 0 is present, and:
    euclidean, sqeuclidean, cityblock, chebyshev, power (the r-th root of the sum of p-th powers),
    canberra, braycurtis, cosine, correlation, hamming (a share), chi_square, phi_square, gower.

    Only gower takes NaN, as missing. Its term is min(|x - y|, 1), so quantities come divided by
    their range and categories as whole numbers; an asymmetric column skips pairs of zeros.
    """

    def __new__(
        cls,
        name: str,
        *,
        p: float = 2.0,
        r: float = 2.0,
        column_weights: Sequence[float] | None = None,
        asymmetric: Sequence[bool] | None = None,
    ) -> Measure: ...

def simd_levels() -> list[str]: ...
def binary_measures() -> list[str]: ...
def similarity_ceiling(name: str, columns: float) -> float | None:
    """For a binary similarity, the c for which its distance is c - similarity."""

def check_memory(size: float, purpose: str) -> None:
    """Raises TooLargeError, naming the purpose, unless `size` more bytes would fit."""

def replicate(
    job: Job, resampling: object, draw: str, population: object | None, start: int, stop: int
) -> dict[str, NDArray[Any]]:
    """The flat fields of `validation.resampling.Replicates`, for a range of replicates."""

def cross_tabulate(
    job: Job, design: object, table: NDArray[np.uint8], labels: NDArray[np.uint16], groups: int
) -> _Floats:
    """A row for each group and column: the four weighted cells of the group against the rest; the
    variances of its prevalence, log prevalence ratio and log odds ratio; and Rao and Scott's F.
    """

def tabulate(job: Job, design: object, codes: NDArray[np.uint16], cells: int) -> _Floats:
    """For each row of codes, the cells' weighted totals and then the rows of their covariance."""

def rao_scott(totals: _Floats, covariance: _Floats) -> list[float]: ...
def rand_indexes(cells: _Floats, first: _Floats, second: _Floats) -> list[float]: ...
def nearest_unimodal(sorted: _Floats) -> _Floats: ...
def checksum(bytes: NDArray[np.uint8]) -> int: ...
def summarize_columns(table: _Table) -> list[_Floats]: ...
def distances(job: Job, table: _Table, measure: Measure) -> _Floats: ...
def cross_distances(job: Job, table: _Table, other: _Table, measure: Measure) -> _Floats: ...
def link(
    job: Job,
    values: _Table,
    measure: Measure | None,
    method: str,
    *,
    weights: _Floats | None = None,
    seed: int = 0,
    beta: float = ...,
    squared: bool = False,
    spss_ties: bool = False,
) -> dict[str, Any]:
    """A tree's fields. Without a measure, `values` is a condensed matrix of doubles.

    Ward, centroid and median work on squared distances and report square roots; `squared` says
    that the distances are already squares. Steps are in merge order, so heights can fall for
    centroid and median. With `spss_ties`, rows stay in their order and SPSS's rule settles ties.
    """

def lay_out(children: _Indexes) -> list[_Indexes]:
    """The `order` and `splits` of a tree whose branches have been swapped."""

def parts_for(
    order: _Indexes, splits: _Indexes, weights: _Floats | None, min_size: float, k: int
) -> tuple[int, int]: ...
def cut(
    order: _Indexes, splits: _Indexes, weights: _Floats | None, min_size: float, parts: int
) -> _Indexes: ...
def optimal_flips(job: Job, condensed: _Floats, children: _Indexes) -> NDArray[np.bool_]:
    """Which steps to swap, for the least sum of distances between neighboring leaves."""

def cophenetic(job: Job, order: _Indexes, splits: _Indexes, heights: _Floats) -> _Floats: ...
def cophenetic_correlation(
    job: Job,
    values: _Table,
    measure: Measure | None,
    order: _Indexes,
    splits: _Indexes,
    heights: _Floats,
    weights: _Floats | None = None,
) -> float:
    """Needs no matrix. NaN if the distances or the heights are all equal."""

def divide(
    job: Job,
    table: _Table,
    clusters: int,
    *,
    weights: _Floats | None = None,
    column_weights: _Floats | None = None,
    starts: int | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """The first splits, in the order made, and each row's leaf among them, from 0 left to right.

    With fewer distinct rows than `clusters`, there are fewer splits.
    """

def divide_fully(
    job: Job,
    table: _Table,
    *,
    weights: _Floats | None = None,
    column_weights: _Floats | None = None,
    starts: int | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """The fields of the whole tree, as `link` gives them. Its last steps are those of `divide`."""

def partition_rows(
    job: Job,
    table: _Table,
    k: int,
    *,
    criterion: str = "means",
    start: str = "spread",
    centers: _Floats | None = None,
    starts: int = 1,
    passes: int = 10_000,
    tolerance: float = 0.0,
    weights: _Floats | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """k-means or k-medians. Tables in the result come flat.

    The criterion is means, medians or euclidean_medians. Unless `centers` are given, the start is
    spread (k-means++), rows, places, groups or far_apart (SPSS's).
    """

def medoids(
    job: Job,
    values: _Table,
    measure: Measure | None,
    counts: list[int],
    *,
    starts: int,
    sweeps: int,
    sample: int,
    weights: _Floats | None = None,
    seed: int = 0,
) -> list[dict[str, Any]]:
    """k-medoids for each count. Without a measure, `values` is a condensed matrix of doubles."""

def two_step(
    job: Job,
    table: _Floats,
    levels: Sequence[int],
    most: int,
    *,
    weights: _Floats | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """The summaries and costs of 1 to `most` clusters. A column has `levels` codes; a quantity 0.

    A summary is the weight, and then each quantity's mean and sum of squares as z-scores, or each
    code's count. `variables` has each column's levels, mean and standard deviation.
    """

def likeliest_clusters(
    job: Job, table: _Floats, variables: Sequence[tuple[int, float, float]], summaries: _Floats
) -> tuple[_Indexes, _Floats]: ...
def silhouette(
    job: Job,
    values: _Table,
    measure: Measure | None,
    labels: _Indexes,
    weights: _Floats | None = None,
) -> tuple[_Floats, _Indexes]:
    """Each row's width and its nearest other cluster, in each partition of `labels` in turn."""

def spread(
    job: Job, table: _Table, labels: _Indexes, k: int, weights: _Floats | None = None
) -> list[_Floats]:
    """Each cluster's size, means, sums of squares (both flat) and mean distance to its mean."""

def cox(
    job: Job,
    follow_up: object,
    terms: _Floats,
    coefficients: list[float],
    emphasis: _Floats | None = None,
    residuals: bool = False,
) -> tuple[float, list[_Floats]]:
    """The log partial likelihood; then score, information and residuals. Every array is flat."""

def sample_rows(
    job: Job, table: _Table, size: int, weights: _Floats | None = None, seed: int = 0
) -> tuple[_Indexes, _Floats]:
    """About `size` distinct rows, drawn by content, and the weight that each stands for."""

def nearest_with_gaps(
    job: Job, table: _Floats, centers: _Floats, column_weights: Sequence[float]
) -> _Indexes: ...
def nearest_centers(
    job: Job, table: _Table, centers: _Floats, *, cityblock: bool = False
) -> tuple[_Indexes, _Floats]: ...

# Each cohort's first row, then x by row, and values and weights by row and series.
_Cohorts: TypeAlias = tuple[list[int], _Floats, _Floats, _Floats]
_Tables: TypeAlias = dict[str, dict[str, _Floats]]

MAX_JOINPOINTS: int
MAX_ORDERED_LEAVES: int
MAX_TREND_GROUPS: int

def check_search(len: int, options: object) -> None: ...
def fit_trends(
    job: Job, cohorts: _Cohorts, options: object, region_factors: _Floats, cases: _Floats | None
) -> _Tables:
    """`options` is a `trends.options.Options`. A cohort that cannot be fitted has no rows."""

def examine_trends(
    job: Job, cohorts: _Cohorts, options: object, starting_slopes: _Floats
) -> _Tables: ...
def cluster_groups(job: Job, cohorts: _Cohorts, options: object) -> _Tables: ...
def compare_trends(job: Job, cohorts: _Cohorts, options: object) -> _Tables: ...
def compress_groups(counts: _Floats, min_count: float, rule: str) -> list[int]: ...
