"""k-medoids."""

from typing import Any, Unpack

import numpy as np

from cohortree import _core, runtime
from cohortree.arguments import parse_seed, whole_number
from cohortree.cluster.arrays import Places, row_numbers
from cohortree.cluster.features import Features, TableOptions
from cohortree.cluster.measuring import Distances
from cohortree.cluster.rows import in_place
from cohortree.cluster.tables import FrameTable, Table, as_table
from cohortree.errors import count, notify
from cohortree.partition.inputs import Measured, measured, parse_k, parse_starts
from cohortree.partition.result import Partition
from cohortree.partition.units import in_table_units

DEFAULT_STARTS = 8
DEFAULT_SAMPLE = 20_000
MAX_ITER = 100


def kmedoids(
    data: object,
    k: int | None = None,
    metric: str | None = None,
    *,
    starts: int | None = None,
    sample: int | None = None,
    max_iter: int | None = None,
    seed: int = 0,
    **options: Unpack[TableOptions],
) -> Partition:
    """Partition the rows around k of themselves. The loss is the sum of the distances to those.

    Each start swaps medoids for other rows until no swap lowers the loss, as PAM does.

    Args:
        data: Any table, or `Distances`.
        k: The number of clusters.
        metric: Any of `cluster.METRICS`. Default: Euclidean, or Gower's if there are categories.
        starts: How many random starts. Default: 8.
        sample: With more distinct rows than this, the medoids are sought in a sample of this size,
            and then every row goes to the nearest. Default: 20,000.
        max_iter: The most sweeps over the rows. Default: 100.
        seed: For the starts and the sample.
        options: As for `linkage`.
    """
    table = data if isinstance(data, Distances | Features) else as_table(data)
    points = measured(table, metric, options)
    k = parse_k(k, points.count)
    size = DEFAULT_SAMPLE if sample is None else whole_number(sample, "sample", 2, 2**31 - 1)
    sweeps = MAX_ITER if max_iter is None else whole_number(max_iter, "max_iter", 1, 2**31 - 1)
    search = {"starts": parse_starts(starts, DEFAULT_STARTS), "sweeps": sweeps, "sample": size}
    with points.naming_rows():
        found = _core.medoids(
            runtime.job("Clustering"),
            points.values,
            points.measure,
            k,
            weights=points.engine_weights,
            seed=parse_seed(seed),
            **search,
        )
    if found["sample"] and sample is None:
        notify(
            f"The medoids were sought in a sample of {found['sample']:,} rows, and then every row "
            "went to the nearest. `sample` sets the size."
        )
    if not found["converged"]:
        notify(
            f"kmedoids stopped after {count(sweeps, 'sweep')}, before the medoids had settled. "
            "Raise `max_iter`."
        )
    source, rows = points.source, points.positions(found["rows"])
    places = row_numbers(source.used, points.count)[rows] - 1
    settings: dict[str, Any] = {
        "starts": starts,
        "sample": sample,
        "max_iter": max_iter,
        "seed": seed,
    }
    if isinstance(source, Features):
        settings["metric"] = str(source.metric)
    elif points.weights is not None:
        settings["weights"] = in_place(points.weights, source.used).to_numpy()
    return Partition(
        "kmedoids",
        source,
        points.weights,
        settings,
        assigned=points.in_input_order(found["labels"]),
        references=source.values[rows].astype(np.float64)
        if isinstance(source, Features)
        else np.empty((k, 0)),
        center_values=_medoid_rows(table, points, rows, places),
        sizes=found["sizes"],
        losses=found["losses"] / points.divisor,
        converged=found["converged"],
        iterations=found["passes"],
        ends=found["ends"] / points.divisor,
        starts_at_best=int((found["ends"] <= found["ends"].min() * (1 + 1e-9)).sum()),
        sample=found["sample"],
        medoids=tuple(places.tolist()),
    )


def _medoid_rows(table: object, points: Measured, rows: Places, places: Places) -> dict[str, Any]:
    """The medoids as the table has them, or else their names."""
    source = points.source
    if not isinstance(source, Features) or source.unit == "column":
        names = source.row_names
        return {"medoid": [names[at] if names else str(at + 1) for at in places]}
    if isinstance(table, FrameTable):
        return {name: table.frame[name].gather(places) for name in source.recipe.names}
    if isinstance(table, Table):
        return {name: table.numbers(name)[places] for name in source.recipe.names}
    return in_table_units(source.values[rows].astype(np.float64), source)
