"""What the methods of this package ask of their input."""

from collections.abc import Mapping
from typing import Any

from cohortree.cluster.arguments import whole_number
from cohortree.cluster.features import Features, TableOptions, features
from cohortree.cluster.measuring import Distances
from cohortree.cluster.metrics import parse_metric
from cohortree.errors import InputError, count

MAX_STARTS = 100_000


def parse_seed(seed: object) -> int:
    return whole_number(seed, "seed", 0, 2**64 - 1)


def parse_starts(starts: object, default: int) -> int:
    return default if starts is None else whole_number(starts, "starts", 1, MAX_STARTS)


def parse_k(k: object, rows: int) -> int:
    if (k := whole_number(k, "k", 1, 2**31 - 1)) > rows:
        raise InputError(f"Cannot form {k:,} clusters from {count(rows, 'row')}.")
    return k


def coordinates(
    data: object, method: str, metric: object, kernels: tuple[str, ...], options: TableOptions
) -> Features:
    """Complete rows of numbers, under a metric that is one of `kernels`; by default the first."""
    if metric is not None:
        _require_kernel(parse_metric(metric).kernel, metric, method, kernels)
    if isinstance(data, Distances):
        raise InputError(f"{method} needs rows, not distances. kmedoids and linkage take those.")
    try:
        table = features(data, metric or kernels[0], options)
    except InputError as error:
        advice = f"{method} takes numbers and yes/no answers. Use kmedoids or twostep,"
        raise InputError(str(error).replace("Use metric='gower',", advice)) from None
    if table.has_gaps:
        raise InputError(f"{method} needs complete rows; use missing='drop', or else kmedoids.")
    return table


def without_none(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}


def _require_kernel(kernel: str, metric: object, method: str, kernels: tuple[str, ...]) -> None:
    if kernel not in kernels:
        raise InputError(
            f"{method} works on {' or '.join(kernels)} distances, not on {metric}. "
            "kmedoids takes any metric."
        )
