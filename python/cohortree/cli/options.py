"""The options that several commands take."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from cohortree.errors import InputError
from cohortree.runtime import MAX_THREADS

Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Write report.html, the tables and the figures here."),
]
Excel = Annotated[bool, typer.Option("--excel", help="Also write all tables to tables.xlsx.")]
Membership = Annotated[
    Literal["csv", "xlsx", "parquet", "dta", "sav"] | None,
    typer.Option(show_default=False, help="Also write the membership in this format, with labels."),
]
Threads = Annotated[
    int | None,
    typer.Option(min=1, max=MAX_THREADS, show_default="every core", help="Threads to use."),
]
Quiet = Annotated[
    bool, typer.Option("--quiet", "-q", help="Print no summary, progress or notices.")
]
Json = Annotated[
    bool, typer.Option("--json", help="Print the settings and every table as one JSON object.")
]
Replicates = Annotated[
    int | None,
    typer.Option(
        min=0,
        metavar="N",
        show_default="200, or fewer for large data",
        help="How often to cluster again, for each null and for stability. 0 for none.",
    ),
]
Dask = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run the repeated work on this Dask scheduler's workers."),
]


def export_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """The further files that a command's parameters ask `save` for."""
    exports = {name: given[name] for name in ("excel", "membership") if given.get(name)}
    if exports and not given["out"]:
        raise InputError(f"--{next(iter(exports))} needs --out.")
    return exports
