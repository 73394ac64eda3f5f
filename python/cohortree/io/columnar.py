"""Parquet and Arrow files."""

from collections.abc import Iterator
from contextlib import contextmanager
from gzip import GzipFile

import polars as pl

from cohortree.io.labels import LabeledTable
from cohortree.io.names import literal_names
from cohortree.io.source import Source
from cohortree.io.values import with_nulls

_ARROW_FILE_SIGNATURE = b"ARROW1"


def column_names(source: Source) -> list[str]:
    with _scan(source) as table:
        return table.collect_schema().names()


def read(source: Source) -> LabeledTable:
    with _scan(source) as table:
        names = source.pick(table.collect_schema().names())
        frame = table.select(pl.selectors.by_name(names)).collect()
    return LabeledTable(pl.DataFrame(map(with_nulls, frame)))


@contextmanager
def _scan(source: Source) -> Iterator[pl.LazyFrame]:
    complaints = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
    with source.open() as file, source.parsing(*complaints):
        is_plain = source.path.is_file() and not isinstance(file, GzipFile)
        data = source.path if is_plain else file.read()
        file.seek(0)
        if source.suffix in (".parquet", ".pq"):
            table = pl.scan_parquet(data, glob=False, hive_partitioning=False)
        elif file.read(len(_ARROW_FILE_SIGNATURE)) == _ARROW_FILE_SIGNATURE:
            table = pl.scan_ipc(data, glob=False, hive_partitioning=False)
        else:
            table = pl.read_ipc_stream(data).lazy()
        yield table.rename(literal_names(table.collect_schema().names()))
