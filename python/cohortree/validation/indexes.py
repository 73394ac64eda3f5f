"""The indexes that compare partitions by their sums of squares."""

import math
from typing import Any, NamedTuple, Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cohortree import _core
from cohortree.base import InputError, runtime
from cohortree.base.arguments import listing_options
from cohortree.base.arrays import Floats, Values
from cohortree.features.coordinates import coordinates_of
from cohortree.features.measured import Measured
from cohortree.features.preparation import TableOptions
from cohortree.features.sampling import only
from cohortree.features.sources import Source
from cohortree.stats.moments import between_squares
from cohortree.validation.silhouettes import labeled


class SumsOfSquares(NamedTuple):
    """Each cluster's size, mean, sum of squares, and mean distance to its mean."""

    sizes: Floats
    means: Floats
    within: Floats
    radii: Floats

    @classmethod
    def of(cls, values: Values, codes: NDArray[Any], weights: Floats | None) -> "SumsOfSquares":
        """`codes` run from 0, with none unused."""
        k, job = int(codes.max()) + 1, runtime.job("Summing squares")
        sizes, means, squares, radii = _core.spread(
            job, values, codes.astype(np.uint32), k, weights
        )
        return cls(sizes, means.reshape(k, -1), squares.reshape(k, -1).sum(axis=1), radii)

    @property
    def between(self) -> float:
        return float(between_squares(self.sizes, self.means).sum())

    @property
    def explained(self) -> float | None:
        total = self.between + self.within.sum()
        return float(self.between / total) if total else None

    @property
    def calinski_harabasz(self) -> float | None:
        k, rows = len(self.sizes), float(self.sizes.sum())
        if not 1 < k < rows:
            return None
        return _ratio(self.between / (k - 1), self.within.sum() / (rows - k))

    @property
    def davies_bouldin(self) -> float | None:
        if len(self.sizes) < 2:
            return None
        worst = []
        for at, (mean, radius) in enumerate(zip(self.means, self.radii, strict=True)):
            gaps = np.delete(np.linalg.norm(self.means - mean, axis=1), at)
            worst.append(
                ((np.delete(self.radii, at) + radius) / gaps).max() if gaps.all() else np.inf
            )
        return float(np.mean(worst))

    def duda_hart(self, finer: "SumsOfSquares", split: int) -> tuple[float | None, float | None]:
        """Je(2)/Je(1) and the pseudo-T², where `finer` has two clusters in the place of one."""
        whole, parts, rows = (
            self.within[split],
            finer.within[split : split + 2].sum(),
            self.sizes[split],
        )
        if not whole:
            return None, None
        return float(parts / whole), _ratio(whole - parts, parts / (rows - 2)) if rows > 2 else None


def mean_silhouettes(source: Source, partitions: list[NDArray[Any]]) -> list[float | None]:
    """One for each, or None if it has a single cluster. They share their distances."""
    divided = [at for at, codes in enumerate(partitions) if codes.min() < codes.max()]
    weights = np.ones(source.n_rows) if source.weights is None else source.weights
    means: list[float | None] = [None] * len(partitions)
    if divided:
        found = Measured.of(source).silhouettes(np.column_stack([partitions[at] for at in divided]))
        for at, widths in zip(divided, found.T, strict=True):
            means[at] = math.fsum(widths * weights) / math.fsum(weights)
    return means


@listing_options
def indexes(
    data: object, labels: object = None, metric: str | None = None, **options: Unpack[TableOptions]
) -> pl.DataFrame:
    """One partition's indexes, as in a row of `choose_k`'s table. What is undefined is null.

    The arguments are those of `silhouette`.

    Args:
        data: Any table, `Distances`, a `Tree` or a `Partition`, as for `silhouette`.
        labels: Each row's cluster, or the name of the column that holds it.
        metric: As for `linkage`.
        options: As listed below.

    Returns:
        A frame of one row, with a column for each index.

    Examples:
        >>> import cohortree as ct
        >>> round(ct.indexes([[0.0], [1.0], [10.0], [12.0]], [1, 1, 2, 2])["silhouette"].item(), 2)
        0.86
    """
    source, codes, _ = labeled(data, labels, metric, options)
    if not (kept := codes >= 0).any():
        raise InputError("None of the rows in use has a cluster.")
    source, codes = only(source, kept), np.unique(codes[kept], return_inverse=True)[1]
    values = coordinates_of(source)
    squares = None if values is None else SumsOfSquares.of(values, codes, source.people)
    row = {"k": int(codes.max()) + 1, **by_squares(squares)}
    row["silhouette"] = mean_silhouettes(source, [codes])[0]
    return pl.DataFrame([row], dict.fromkeys(row, float) | {"k": int})


def by_squares(squares: SumsOfSquares | None) -> dict[str, float | None]:
    names = ("explained", "calinski_harabasz", "davies_bouldin")
    return {name: getattr(squares, name, None) for name in names}


def _ratio(above: float, below: float) -> float | None:
    return float(above / below) if below else math.inf if above else None
