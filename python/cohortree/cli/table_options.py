"""The options of the commands that measure a table's rows, and how they become Python's."""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import cohortree
from cohortree.cli import reading
from cohortree.errors import CohortreeError, CohortreeWarning, InputError, notify

if TYPE_CHECKING:
    from cohortree.cluster.tables import Table


def option(
    panel: str,
    metavar: str | None,
    text: str,
    default: str | None = None,
    choices: Callable[[], Sequence[str]] | None = None,
) -> Any:
    """An option in a panel of the help. The shell completes its `choices`."""
    return typer.Option(
        metavar=metavar,
        help=text,
        show_default=default or False,
        rich_help_panel=panel,
        autocompletion=choices and (lambda: list(choices())),
    )


_COLUMNS, _MEASURE = "Columns", "Measure"

File = Annotated[
    Path, reading.file_argument("FILE", "A CSV, Excel, Stata, SPSS, SAS or Parquet file.")
]
Columns = Annotated[
    list[str] | None,
    option(_COLUMNS, "A,B", "The columns to use.", "all but names, identifiers and dates"),
]
RowNames = Annotated[str | None, option(_COLUMNS, "COLUMN", "The column that names the rows.")]
Kinds = Annotated[
    list[str] | None,
    option(
        _COLUMNS,
        "[COLUMN=]KIND",
        "numeric, binary, asymmetric, ordinal, nominal, or an order such as size=low,mid,high.",
    ),
]
Present = Annotated[
    list[str] | None, option(_COLUMNS, "[COLUMN=]VALUE", "The value or values that mean yes.")
]
Weights = Annotated[str | None, option(_COLUMNS, "COLUMN", "How many times each row counts.")]
ColumnWeights = Annotated[
    list[str] | None, option(_COLUMNS, "COLUMN=N", "How many times a column counts.")
]
Missing = Annotated[
    str | None, option(_COLUMNS, "POLICY", "drop, error or pairwise.", "drop; pairwise for gower")
]
Metric = Annotated[
    str | None,
    option(
        _MEASURE,
        "NAME",
        "euclidean, cityblock, correlation, jaccard, gower and many more; see docs/measures.md.",
        "euclidean; gower with categories",
        lambda: cohortree.cluster.METRICS,
    ),
]
P = Annotated[float | None, option(_MEASURE, "N", "The exponent of minkowski and power.")]
R = Annotated[float | None, option(_MEASURE, "N", "The root of power.")]
Transform = Annotated[
    list[str] | None, option(_MEASURE, "[COLUMN=]LOG", "log, log1p, log2 or log10.")
]
Scale = Annotated[
    str | None,
    option(
        _MEASURE,
        "NAME",
        "none, z, range, rescale, max, mean, sd or mean_deviation.",
        "z where units matter",
    ),
]
ScaleBy = Annotated[
    str | None, option(_MEASURE, "WHAT", "Scale each column or each row.", "column")
]
Axis = Annotated[str | None, option(_MEASURE, "WHAT", "Compare the rows or the columns.", "rows")]
AsRows = Annotated[
    bool,
    typer.Option(
        "--as-rows",
        help="It only looks like a matrix of distances.",
        rich_help_panel=reading.READING,
    ),
]

_PLAIN = ("metric", "p", "r", "row_names", "weights", "missing", "scale", "scale_by", "axis")
_MOST_COUNTS = 200
_IN_MESSAGES = "|".join(
    [
        *reading.NAMES,
        *_PLAIN[:1],
        *_PLAIN[3:],
        *("columns", "kinds", "present", "column_weights", "transform", "method", "treat_as"),
        *("min_size", "k", "height", "style", "order", "describe", "cut_ties"),
        *("starts", "init", "groups", "max_iter", "tol", "sample", "max_k", "criterion", "beta"),
        *("x", "rate", "se", "count", "population", "by", "age", "standard", "labels", "combine"),
        *("exclude", "min_count", "model", "variance", "zeros", "jump", "ratio", "compare"),
        *("max_joinpoints", "intervals"),
    ]
)
_PYTHON_SPELLINGS = [
    (r"`ties`", "--ties"),
    (r"(?:Pass )?distances as Distances\.from_square\(matrix\)", "Use --matrix distances"),
    (r"Pass similarities as Distances\.from_similarities\(matrix\)", "Use --matrix similarities"),
    (r"as Distances\.from_square\(matrix\)", "with --matrix distances"),
    (r"a table of rows with as_rows=True", "--as-rows for a table of rows"),
    (r"\bties='(\w+)'", r"--cut-ties \1"),
    (r"kinds=\{('[^']*'): '(\w+)'\}", r"--kinds \1=\2"),
    (r"kinds=\{('[^']*'): \['low', 'mid', 'high'\]\}", r"--kinds \1=low,mid,high"),
]
_KEYWORD = re.compile(rf"`({_IN_MESSAGES})`|(?<![\w'])({_IN_MESSAGES})=(?:'(\w+)')?")


def measuring_options(given: Mapping[str, Any], table: "Table") -> dict[str, Any]:
    """The options of `distances` among a command's parameters, for this table."""
    from cohortree.cluster.roles import pick_columns

    columns = column_list(given["columns"], table.names)
    options = {name: given[name] for name in _PLAIN} | {
        "as_rows": given["as_rows"] or None,
        "columns": columns or None,
        "kinds": _by_column(given["kinds"], "kinds", _one_or_several),
        "present": _by_column(given["present"], "present", _one_or_several),
        "transform": _by_column(given["transform"], "transform", str),
        "column_weights": _by_column(given["column_weights"], "column-weights", _weight),
    }
    if isinstance(options["column_weights"], float):
        raise InputError("--column-weights takes a column and its weight, as in age=2.")
    if columns and not options["row_names"]:
        options["row_names"] = pick_columns(table, keep=columns).row_names
    return {name: value for name, value in options.items() if value is not None}


def column_list(given: Sequence[str] | None, names: Sequence[str]) -> list[str]:
    """Names separated by commas, unless the commas are part of a column's name."""
    return [name for text in given or () for name in ([text] if text in names else _split(text))]


def cluster_counts(text: str | None) -> list[int]:
    """The numbers that "3", "2-5" or "3,6,12" stand for."""
    counts: list[int] = []
    for part in [] if text is None else _split(text) or [text]:
        found = re.fullmatch(r"([0-9]{1,9})(?:\s*[-/:]\s*([0-9]{1,9}))?", part)
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
        if not span:
            raise InputError(f"--k takes counts such as 3, 2-5 or 3,6,12, or auto, not {text!r}.")
        if len(counts) + len(span) > _MOST_COUNTS:
            raise InputError(f"--k takes at most {_MOST_COUNTS} counts.")
        counts += span
    return list(dict.fromkeys(counts))


@contextmanager
def speaking_of_options() -> Iterator[Callable[[], list[str]]]:
    """Reword errors and notices for the command line. Yields what lists the notices so far."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", CohortreeWarning)

            def notices() -> list[str]:
                return list(dict.fromkeys(_reworded(str(found.message)) for found in caught))

            yield notices
    except CohortreeError as error:
        raise type(error)(_reworded(str(error))) from error
    for message in notices():
        notify(message)


def _reworded(message: str) -> str:
    def flag_for(found: re.Match[str]) -> str:
        flag = "--" + (found[1] or found[2]).replace("_", "-")
        return flag if found[1] else f"{flag} {found[3] or ''}"

    for pattern, replacement in _PYTHON_SPELLINGS:
        message = re.sub(pattern, replacement, message)
    return _KEYWORD.sub(flag_for, message)


def _split(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _one_or_several(text: str) -> str | list[str]:
    return _split(text) if "," in text else text.strip()


def _weight(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"--column-weights takes numbers, as in age=2, not {text!r}.") from None


def _by_column(given: Sequence[str] | None, flag: str, parse: Callable[[str], object]) -> object:
    """One value for all columns, or values by column from "a=1,b=2" or a repeated option."""
    if not given:
        return None
    if len(given) == 1 and "=" not in given[0]:
        return parse(given[0])
    settings = [part for text in given for part in re.split(r",(?=[^,=]+=)", text)]
    if bare := [setting for setting in settings if "=" not in setting]:
        raise InputError(f"--{flag} {bare[0]} needs its column, as in COLUMN={bare[0]}.")
    pairs = (setting.split("=", 1) for setting in settings)
    return {name.strip(): parse(value) for name, value in pairs}
