"""Stata, SPSS and SAS files, through pyreadstat."""

from io import BytesIO
from typing import Any

import polars as pl
import pyreadstat

from cohortree.io.labels import Code, LabeledTable, is_category
from cohortree.io.source import Source
from cohortree.io.values import with_nulls

_READERS: dict[str, Any] = {
    ".xpt": pyreadstat.read_xport,
    ".xport": pyreadstat.read_xport,
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".dta": pyreadstat.read_dta,
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".por": pyreadstat.read_por,
}


def column_names(source: Source) -> list[str]:
    with source.open() as file:
        return list(_parse(source, file, metadataonly=True)[1].column_names)


def read(source: Source) -> LabeledTable:
    names = source.pick(column_names(source))
    with source.open() as file:
        frame, about = _parse(source, BytesIO(file.read()), usecols=names)
    frame = with_nulls(frame.select(frame[name] for name in names))
    value_labels: dict[str, dict[Code, str]] = {
        name: labels
        for name in names
        if (
            labels := {
                code: label
                for code, label in about.variable_value_labels.get(name, {}).items()
                if isinstance(code, str) == (frame[name].dtype == pl.String)
            }
        )
    }
    categories = [name for name, labels in value_labels.items() if is_category(frame[name], labels)]
    ordinal = tuple(name for name in categories if about.variable_measure[name] == "ordinal")
    return LabeledTable(
        frame,
        {name: label for name, label in about.column_names_to_labels.items() if label},
        value_labels,
        tuple(name for name in categories if name not in ordinal),
        ordinal,
    )


def _parse(source: Source, file: object, **options: object) -> Any:
    with source.parsing(pyreadstat.ReadstatError, pyreadstat.PyreadstatError):
        return _READERS[source.suffix](file, output_format="polars", **options)
