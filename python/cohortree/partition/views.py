"""What the figures of a partition show: silhouettes in order, and the rows on two axes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Unpack

import numpy as np

from cohortree.cluster.arrays import Floats, Mask, Places, row_numbers, square_of, with_fixed_signs
from cohortree.cluster.features import Features, TableOptions
from cohortree.cluster.pairs import condensed_distances
from cohortree.cluster.rows import names_of_rows
from cohortree.errors import InputError
from cohortree.partition.inputs import Measured
from cohortree.partition.miniatures import at_most, subset
from cohortree.partition.silhouettes import labeled, widths
from cohortree.partition.squares import coordinates_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SILHOUETTE_ROWS = 10_000
MAP_ROWS, SCALING_ROWS = 2000, 800

_NAMED_ROWS, _LOADINGS = 40, 3


@dataclass(frozen=True, eq=False)
class Shown:
    """Rows that have a cluster, or a sample of them.

    Attributes:
        clusters: Each row's cluster, from 1. The residual group is 0.
        values: Each row's silhouette width, or its two coordinates.
        names: Each row's name, if there are few enough to show.
        axes: For a map, what each axis is.
        titles: The clusters' names, if they are not their numbers.
    """

    clusters: Places
    weights: Floats
    values: Floats
    is_sample: bool
    names: list[str] | None = None
    axes: tuple[str, ...] = ()
    titles: Sequence[object] = ()

    def title(self, cluster: int) -> str:
        return str(self.titles[cluster - 1] if self.titles else cluster)

    @property
    def mean(self) -> float:
        return float(np.average(self.values, weights=self.weights))


def silhouette_view(points: Measured, clusters: Places) -> Shown:
    """`clusters` are from 1. Rows with any other are left out."""
    points, clusters = _only(points, clusters, clusters > 0)
    sample, rows = at_most(points, SILHOUETTE_ROWS)
    if len(np.unique(clusters[rows])) < 2:
        raise InputError("A silhouette compares clusters, so there must be at least two.")
    weights = np.ones(len(rows)) if sample.weights is None else sample.weights
    return Shown(
        clusters[rows], weights, widths(sample, clusters[rows])[0], len(rows) < points.count
    )


def map_view(points: Measured, clusters: Places) -> Shown:
    """Principal components if the metric is Euclidean, and otherwise classical scaling."""
    points, clusters = _only(points, clusters, clusters >= 0)
    source = points.source
    is_euclidean = isinstance(source, Features) and source.metric.geometry and not source.has_gaps
    sample, rows = at_most(points, MAP_ROWS if is_euclidean else SCALING_ROWS)
    weights = np.ones(len(rows)) if sample.weights is None else sample.weights
    places, axes = (_components if is_euclidean else _scaling)(sample, weights / weights.sum())
    names = None
    if source.row_names and points.count <= _NAMED_ROWS:
        names = names_of_rows(source.row_names, row_numbers(source.used, points.count))
    return Shown(clusters[rows], weights, places, len(rows) < points.count, names, axes)


def plot_silhouette(
    data: object,
    labels: object = None,
    metric: str | None = None,
    *,
    ax: "Axes | None" = None,
    **options: Unpack[TableOptions],
) -> "Axes":
    """Draw each row's silhouette width, cluster by cluster. The arguments are `silhouette`'s."""
    from cohortree.report import axes
    from cohortree.report.partition.silhouette import draw_silhouette, silhouette_size

    shown = _shown(silhouette_view, data, labels, metric, options)
    return axes.plot(partial(draw_silhouette, shown), ax, silhouette_size(shown))


def plot_clusters(
    data: object,
    labels: object = None,
    metric: str | None = None,
    *,
    ax: "Axes | None" = None,
    **options: Unpack[TableOptions],
) -> "Axes":
    """Draw the rows on the two axes of most variation. The arguments are `silhouette`'s."""
    from cohortree.report import axes
    from cohortree.report.partition.map import MAP_SIZE, draw_map

    return axes.plot(
        partial(draw_map, _shown(map_view, data, labels, metric, options)), ax, MAP_SIZE
    )


def _shown(
    view: Callable[[Measured, Places], Shown],
    data: object,
    labels: object,
    metric: str | None,
    options: TableOptions,
) -> Shown:
    points, codes, names = labeled(data, labels, metric, options)
    if not (codes >= 0).any():
        raise InputError("None of the rows in use has a cluster.")
    return replace(view(points, np.where(codes < 0, -1, codes + 1)), titles=names.to_list())


def _only(points: Measured, clusters: Places, kept: Mask) -> tuple[Measured, Places]:
    return (
        (points, clusters) if kept.all() else (subset(points, np.flatnonzero(kept)), clusters[kept])
    )


def _components(points: Measured, shares: Floats) -> tuple[Floats, tuple[str, ...]]:
    table, values = points.source, coordinates_of(points.source)
    assert values is not None
    assert isinstance(table, Features)
    values = values - shares @ values
    _, sizes, directions = np.linalg.svd(
        values * np.sqrt(shares)[:, np.newaxis], full_matrices=False
    )
    directions, titles = with_fixed_signs(directions[:2]), []
    for number, direction in enumerate(directions, 1):
        share = sizes[number - 1] ** 2 / ((sizes**2).sum() or 1)
        title = f"Component {number} ({share:.0%} of the variance)"
        if table.unit == "row" and not table.recipe.whitening:
            top = np.argsort(-np.abs(direction), kind="stable")[:_LOADINGS]
            top = top[np.abs(direction[top]) > np.abs(direction).max() / 3]
            title += "\n" + ", ".join(
                f"{'+' if direction[at] > 0 else '−'}{_short(table.recipe.names[at])}" for at in top
            )
        titles.append(title)
    return _two_columns(values @ directions.T), tuple(titles)


def _scaling(points: Measured, shares: Floats) -> tuple[Floats, tuple[str, ...]]:
    source = points.source
    square = square_of(
        condensed_distances(source) if isinstance(source, Features) else source.condensed
    )
    unit = square.max() or 1.0
    square = (square / unit) ** 2
    square -= shares @ square
    square -= (square @ shares)[:, np.newaxis]
    roots = np.sqrt(shares)
    sizes, directions = np.linalg.eigh(-square / 2 * np.outer(roots, roots))
    sizes = np.maximum(sizes[::-1], 0)
    places = (
        with_fixed_signs(directions.T[::-1][:2]).T
        * np.sqrt(sizes[:2])
        / roots[:, np.newaxis]
        * unit
    )
    parts = sizes[:2] / (sizes.sum() or 1)
    return _two_columns(places), tuple(
        f"Coordinate {at} ({part:.0%} of the spread)" for at, part in enumerate(parts, 1)
    )


def _two_columns(places: Floats) -> Floats:
    return np.pad(places, [(0, 0), (0, 2 - places.shape[1])])


def _short(name: str) -> str:
    return name if len(name) <= 20 else name[:19] + "…"
