"""Delimited text."""

import polars as pl

from cohortree.io.labels import LabeledTable
from cohortree.io.source import Source
from cohortree.io.values import MISSING, with_nulls


def column_names(source: Source) -> list[str]:
    with source.open() as file, source.parsing(pl.exceptions.PolarsError):
        return pl.read_csv(file.readline(), separator=source.separator or ",").columns


def read(source: Source) -> LabeledTable:
    names = source.pick(column_names(source))
    with source.parsing(pl.exceptions.PolarsError):
        frame = pl.read_csv(
            source.path,
            columns=names,
            separator=source.separator or ",",
            decimal_comma=source.decimal == ",",
            null_values=list(MISSING),
            infer_schema_length=None,
            glob=False,
        )
    return LabeledTable(with_nulls(frame.select(frame[name] for name in names)))
