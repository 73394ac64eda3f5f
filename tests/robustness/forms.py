"""One table, and the many ways in which people save it."""

import csv
import gzip
import io
from datetime import date, timedelta

import numpy as np
import polars as pl
import pyreadstat
import xlsxwriter

import cohortree as ct
from cohortree.io import LabeledTable

PLACES = ["Zürich", "Genève", "São Paulo"]
YEARS = 80
NUMERIC = ["year", "cases", "population", "share", "bmi"]


def table():
    """More rows than any reader samples at the top, and a gap in two columns."""
    random, size = np.random.default_rng(7), len(PLACES) * YEARS
    year = np.tile(np.arange(1941, 1941 + YEARS), len(PLACES))
    frame = pl.DataFrame(
        {
            "id": [f"{number:05}" for number in range(size)],
            "place": np.repeat(PLACES, YEARS),
            "year": year,
            "cases": random.poisson(1500 + 9 * abs(year - 1990)),
            "population": random.integers(1_000_000, 1_100_000, size),
            "share": random.uniform(5, 60, size).round(1),
            "bmi": random.normal(26, 4, size).round(2),
            "ill": random.choice(["yes", "no"], size),
        }
    )
    gap = pl.int_range(size) % 37 == 5
    return frame.with_columns(pl.when(~gap).then(pl.col("bmi", "cases")))


def text(frame, separator=",", *, end="\n", encoding="utf-8", absent="", above=(), below=(), **how):
    rows = [[absent if cell is None else cell for cell in row] for row in frame.rows()]
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=separator, lineterminator=end, **how)
    writer.writerows([*above, frame.columns, *rows, *below])
    return stream.getvalue().encode(encoding)


def respelled(frame, names, spell):
    return frame.with_columns(
        pl.Series(name, [None if value is None else spell(value) for value in frame[name]])
        for name in names
    )


def continental(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def answered(frame, *spellings):
    pairs = [spellings[row % len(spellings)].split("/") for row in range(frame.height)]
    answers = [pair[value == "no"] for pair, value in zip(pairs, frame["ill"], strict=True)]
    return frame.with_columns(ill=pl.Series(answers))


def spaced(frame):
    lines = text(frame).decode().splitlines()
    lines[100:100] = ["", "," * (frame.width - 1)]
    return "".join(f"{line.replace(',', ',,', 1)},,\n" for line in ["", *lines, "", ""]).encode()


def workbook(frame, *, cover=False, notes=False):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"default_date_format": "yyyy"}) as book:
        if cover:
            book.add_worksheet("About").write(0, 0, "Exported from the registry")
        sheet = book.add_worksheet("Data")
        rows = [frame.columns, *frame.rows()]
        for place, row in enumerate([*TITLE, *rows, *NOTES] if notes else rows):
            sheet.write_row(place, int(notes), row)
    return stream.getvalue()


def written(write, ending):
    def form(frame, folder):
        write(frame, folder / f"draft.{ending}")
        return (folder / f"draft.{ending}").read_bytes()

    return form


def write_labeled(frame, path):
    """Categories as codes, with yes as 1 and no as 2."""
    labels = {"place": dict(enumerate(sorted(PLACES), 1)), "ill": {1: "Yes", 2: "No"}}
    codes = frame.with_columns(
        pl.col("place").replace_strict(sorted(PLACES), [1, 2, 3]),
        pl.col("ill").replace_strict({"yes": 1, "no": 2}),
    )
    ct.write(LabeledTable(codes, {"bmi": "Body mass index"}, labels, tuple(labels)), path)


def write_user_missing(frame, path):
    coded = frame.with_columns(pl.col("bmi", "cases").fill_null(-9))
    pyreadstat.write_sav(coded, path, missing_ranges={"bmi": [-9], "cases": [-9]})


TITLE = [["Table 1. Cases by place, 1941-2020"], []]
NOTES = [[], ["Source: the registry"], ["Note: counts are provisional, and may change."]]

TEXT_FORMS = {
    "semicolons": lambda t: text(respelled(t, NUMERIC[3:], continental), ";"),
    "points between thousands": lambda t: text(respelled(t, NUMERIC[1:], continental), ";"),
    "commas between thousands": lambda t: text(respelled(t, NUMERIC[1:], "{:,}".format)),
    "percent signs": lambda t: text(respelled(t, ["share"], "{}%".format)),
    "tabs": lambda t: text(t, "\t"),
    "bars": lambda t: text(t, "|"),
    "all quoted": lambda t: text(t, quoting=csv.QUOTE_ALL),
    "byte-order mark": lambda t: text(t, encoding="utf-8-sig"),
    "UTF-16": lambda t: text(t, "\t", end="\r\n", encoding="utf-16"),
    "Windows-1252": lambda t: text(t, end="\r\n", encoding="cp1252"),
    "old Mac line ends": lambda t: text(t, end="\r"),
    "title": lambda t: text(t, above=TITLE),
    "notes": lambda t: text(t, below=NOTES),
    "empty rows and columns": spaced,
    "padded cells": lambda t: text(respelled(t, t.columns, " {} ".format).rename(" {} ".format)),
    "capitals": lambda t: text(t.rename(str.upper)),
    **{f"missing as {m}": lambda t, m=m: text(t, absent=m) for m in ["NA", ".", "N/A", "#N/A"]},
    "mixed yes and no": lambda t: text(answered(t, "Yes/No", "Y/N", "TRUE/false", "1/0", "yes/NO")),
    "true and false": lambda t: text(answered(t, "TRUE/FALSE")),
    "ja and nein": lambda t: text(answered(t, "Ja/Nein")),
    "2001.0": lambda t: text(respelled(t, NUMERIC[:3], float)),
    "years as 1 January": lambda t: text(respelled(t, ["year"], "1/1/{}".format)),
    "years as 1 July": lambda t: text(respelled(t, ["year"], "01/07/{}".format)),
    "years as 31 December": lambda t: text(respelled(t, ["year"], "{}-12-31".format)),
    "years at midnight": lambda t: text(respelled(t, ["year"], "1/1/{} 0:00".format)),
    "gzip": lambda t: gzip.compress(text(t)),
    "everything at once": lambda t: text(
        respelled(answered(t, "Ja/Nein"), NUMERIC[1:], continental).rename(str.title),
        ";",
        end="\r\n",
        encoding="cp1252",
        absent="#N/A",
        above=TITLE,
        below=NOTES,
    ),
}


def as_serial_date(year):
    return date(1899, 12, 30) + timedelta(year)


# Each gives a file's ending, and what makes its bytes from the table and a scratch folder.
FORMS = {
    **{name: ("csv", lambda t, _, form=form: form(t)) for name, form in TEXT_FORMS.items()},
    "Excel": ("xlsx", lambda t, _: workbook(t)),
    "Excel among notes": ("xlsx", lambda t, _: workbook(t, cover=True, notes=True)),
    "Excel's years as dates": (
        "xlsx",
        lambda t, _: workbook(respelled(t, ["year"], as_serial_date)),
    ),
    "Parquet": ("parquet", written(pl.DataFrame.write_parquet, "parquet")),
    "Arrow": ("arrow", written(pl.DataFrame.write_ipc, "arrow")),
    "labeled Stata": ("dta", written(write_labeled, "dta")),
    "labeled SPSS": ("sav", written(write_labeled, "sav")),
    "user-missing codes": ("sav", written(write_user_missing, "sav")),
    "zsav": ("zsav", written(lambda t, p: pyreadstat.write_sav(t, p, compress=True), "zsav")),
    "transport": ("xpt", written(pyreadstat.write_xport, "xpt")),
    "gzipped transport": (
        "xpt.gz",
        lambda t, folder: gzip.compress(written(pyreadstat.write_xport, "xpt")(t, folder)),
    ),
}
