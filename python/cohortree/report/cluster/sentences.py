"""What was measured and how, in words and in Python."""

from collections.abc import Mapping
from typing import Any

from cohortree.cluster import columns
from cohortree.cluster.arrays import Mask
from cohortree.cluster.features import Features
from cohortree.cluster.recipe import Recipe
from cohortree.errors import count, joined

_LINE = 88

KINDS = {kind: kind for kind in columns.KINDS} | {"binary": "yes/no"}
_SCALINGS = {
    "z": "z-scores",
    "range": "divided by the range",
    "rescale": "rescaled from 0 to 1",
    "max": "divided by the maximum",
    "mean": "divided by the mean",
    "sd": "divided by the standard deviation",
    "mean_deviation": "centered, and divided by the mean absolute deviation",
}
_METHODS = {
    "ward": "Ward’s linkage",
    "weighted": "weighted-average linkage",
    "within": "within-groups linkage",
    "flexible": "flexible-beta linkage",
    "diana": "divisive analysis (DIANA)",
    "divisive": "division from the top, on Ward’s criterion",
    "kmeans": "k-means",
    "kmedians": "k-medians",
    "kmedoids": "k-medoids",
    "twostep": "the two-step method",
}


def method_name(method: str) -> str:
    return _METHODS.get(method, f"{method} linkage")


def rows_used(rows: int, used: Mask | None, unit: str) -> str:
    return count(rows, unit) if used is None else f"{rows:,} of {count(len(used), unit)}"


def scaling(recipe: Recipe) -> str:
    if recipe.scale:
        return _SCALINGS[recipe.scale] + (" within each row" if recipe.scale_by == "row" else "")
    return "the metric’s own" if recipe.scaling else "none"


def preparation(table: Features) -> list[str]:
    """The columns that were used, and what was done to them."""
    recipe, naming = table.recipe, table.options.get("row_names")
    names = [
        c.name + ("" if c.kind == "numeric" else f" ({KINDS[c.kind]})") for c in recipe.columns
    ]
    kinds = set(recipe.kinds.values())
    alike = f"Columns, all {KINDS[recipe.columns[0].kind]}: {joined(recipe.names)}."
    lines = [alike if len(kinds) == 1 else f"Columns: {joined(names)}."]
    if naming and table.unit == "row":
        lines[0] += f" Rows are named by {naming}."
    if recipe.transforms:
        logs = [f"{log}({name})" for name, log in recipe.transforms.items()]
        lines.append(f"Logarithms: {joined(logs)}.")
    return [*lines, f"Metric: {recipe.metric}. Scaling: {scaling(recipe)}."]


def call(start: str, *values: str, options: Mapping[str, Any]) -> str:
    """A call in Python, on one line if it fits."""
    given = [f"{name}={value!r}" for name, value in options.items() if value is not None]
    arguments = [*values, *given]
    if len(line := f"{start}({', '.join(arguments)})") <= _LINE:
        return line
    return f"{start}(\n" + "".join(f"    {argument},\n" for argument in arguments) + ")"
