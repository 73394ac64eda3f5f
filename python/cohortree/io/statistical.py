"""Stata, SPSS and SAS files, through pyreadstat."""

from collections.abc import Mapping
from functools import partial
from io import BufferedIOBase, BytesIO
from typing import Any

import polars as pl
import pyreadstat

from cohortree.errors import InputError, notify
from cohortree.io.catalog import catalogs_beside, format_name
from cohortree.io.labels import Code, LabeledTable, is_category
from cohortree.io.numerals import narrowed
from cohortree.io.source import Source
from cohortree.io.transport import check_whole
from cohortree.io.trial import crashes
from cohortree.io.values import with_nulls

# The other endings that lead here are those of SAS transport files.
_READERS: dict[str, Any] = {
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".sas7bcat": pyreadstat.read_sas7bcat,
    ".dta": pyreadstat.read_dta,
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".por": pyreadstat.read_por,
}


def column_names(source: Source) -> list[str]:
    with source.open() as file:
        return list(_describe(source, file).column_names)


def read(source: Source) -> LabeledTable:
    with source.open() as file:
        data = file.read()
    about = _describe(source, BytesIO(data))
    names = source.pick(about.column_names)
    if source.suffix not in _READERS:
        check_whole(data, sum(about.variable_storage_width.values()), source)
    stored, found = _parse(source, BytesIO(data), usecols=names)
    frame = pl.DataFrame(_tidy(stored[name], about) for name in names)

    listed = _catalog_labels(source, about) or found.variable_value_labels
    labels = {c.name: _value_labels(c, listed.get(c.name, {}), about) for c in frame}
    levels = about.variable_measure
    categories = [name for name in names if is_category(frame[name], labels[name], levels[name])]
    return LabeledTable(
        frame,
        variable_labels={
            name: label for name in names if (label := about.column_names_to_labels[name])
        },
        value_labels={name: labels[name] for name in names if labels[name]},
        nominal=tuple(name for name in categories if levels[name] != "ordinal"),
        ordinal=tuple(name for name in categories if levels[name] == "ordinal"),
    )


def _describe(source: Source, file: BufferedIOBase) -> Any:
    if source.suffix not in (".sav", ".zsav"):
        return _parse(source, file, metadataonly=True)[1]
    data = file.read()
    # pyreadstat reports user-missing codes only when told to keep them.
    describe = partial(_parse, source, metadataonly=True, user_missing=True, output_format="dict")
    if crashes(lambda: describe(BytesIO(data))):
        raise source.damaged("its list of variables is broken")
    return describe(BytesIO(data))[1]


def _parse(source: Source, file: BufferedIOBase, **options: object) -> Any:
    if source.encoding and source.suffix != ".por":
        options["encoding"] = source.encoding
    reader = _READERS.get(source.suffix, pyreadstat.read_xport)
    # A damaged file can raise nearly any built-in error from inside pyreadstat.
    with source.parsing(Exception):
        try:
            return reader(file, **{"output_format": "polars", **options})
        except UnicodeDecodeError as error:
            raise InputError(
                f"The text in {source.path} is not UTF-8. Name its encoding, "
                "as in encoding='windows-1252'."
            ) from error


def _tidy(column: pl.Series, about: Any) -> pl.Series:
    if column.dtype == pl.Null:
        is_text = about.readstat_variable_types[column.name] == "string"
        return column.cast(pl.String if is_text else pl.Int64)
    return narrowed(with_nulls(column))


def _catalog_labels(source: Source, about: Any) -> dict[str, Mapping[Code, str]]:
    used = {name: format_name(text) for name, text in about.original_variable_types.items() if text}
    labels: dict[str, Mapping[Code, str]] = {}
    for path in catalogs_beside(source.path) if source.suffix == ".sas7bdat" and used else ():
        catalog = Source(path, encoding=source.encoding)
        with catalog.open() as file:
            sets = _parse(catalog, file)[1].value_labels
        formats = {format_name(name): labeled for name, labeled in sets.items()}
        if found := {column: formats[name] for column, name in used.items() if name in formats}:
            notify(f"The value labels of {source.path} were taken from {path.name}.")
            labels = found | labels
    return labels


def _value_labels(column: pl.Series, listed: Mapping[Code, str], about: Any) -> dict[Code, str]:
    """The labels of the codes that can occur: not user-missing ones, nor Stata's .a to .z."""
    is_text = column.dtype == pl.String
    if not is_text and not column.dtype.is_numeric():
        return {}
    missing = about.missing_ranges.get(column.name, [])
    labels = {
        int(code) if isinstance(code, float) and code.is_integer() else code: label.strip()
        for code, label in listed.items()
        if isinstance(code, str) == is_text
        and not any(span["lo"] <= code <= span["hi"] for span in missing)
    }
    return dict(sorted(labels.items()))
