"""The table of what each column was taken for, and what was done to it."""

import polars as pl

from cohortree.cluster.recipe import Recipe
from cohortree.errors import joined
from cohortree.report.blocks import Table
from cohortree.report.cluster.sentences import KINDS
from cohortree.report.wording import ABSENT, first_of, quantity

_MOST_COLUMNS = 100


def columns_table(recipe: Recipe) -> pl.DataFrame:
    columns, scaling = recipe.columns, recipe.scaling
    fields = {
        "column": recipe.names,
        "kind": [column.kind for column in columns],
        "categories": [joined(column.categories or (), 12) or None for column in columns],
        "present": [joined(column.present or ()) or None for column in columns],
        "transform": [recipe.transforms.get(name) for name in recipe.names],
        "center": scaling.centers if scaling else None,
        "divisor": scaling.divisors if scaling else None,
        "weight": recipe.column_weights,
    }
    return pl.DataFrame(fields)


def columns_block(columns: pl.DataFrame) -> Table:
    """Shows only the fields that some column has."""
    shown = [field for field in columns.head(_MOST_COLUMNS) if field.count()]
    cells = [[_cell(field.name, value) for value in field] for field in shown]
    note = (
        "Each value, after any logarithm, has the center taken off and is divided by the divisor."
    )
    return Table(
        "How the columns were taken",
        [field.name.title() for field in shown],
        list(zip(*cells, strict=True)),
        "columns",
        (note if columns["center"].count() else "") + first_of(_MOST_COLUMNS, columns.height),
        [at for at, field in enumerate(shown) if field.dtype == pl.String],
    )


def _cell(field: str, value: str | float | None) -> str:
    if value is None:
        return ABSENT
    if isinstance(value, str):
        return KINDS[value] if field == "kind" else value
    return quantity(value)
