"""`cohortree assign`."""

from pathlib import Path
from typing import Annotated

import typer

from cohortree.cli import reading
from cohortree.cli import table_options as table
from cohortree.cli.options import Excel, Json, Membership, Quiet, Threads
from cohortree.cli.run import running


def assign(
    context: typer.Context,
    model: Annotated[
        Path,
        typer.Argument(
            metavar="MODEL", help="A model.json, or the folder of results that holds it."
        ),
    ],
    files: Annotated[
        list[Path],
        reading.file_argument(
            "FILE...", "The new rows. A study takes several files, or their folder."
        ),
    ],
    separator: reading.Separator = None,
    decimal: reading.Decimal = None,
    encoding: reading.Encoding = None,
    header_row: reading.HeaderRow = None,
    sheet: reading.Sheet = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write membership.csv, sizes.csv and report.html here."),
    ] = None,
    excel: Excel = False,
    membership: Membership = None,
    threads: Threads = None,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Give new rows the clusters of a saved model or study, with its scaling and thresholds.

    Example: cohortree assign results/model.json next_wave.csv --out assigned
    """
    with running(context) as run, table.speaking_of_options() as notices:
        from cohortree.report.assignment import assignment_report, summary
        from cohortree.workflows.assigning import assign_file

        result = assign_file(model, files, reading.reading_options(context.params))
        run.conclude(summary(result), lambda: assignment_report(result, notices()))
