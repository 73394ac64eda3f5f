"""`cohortree assign`."""

from pathlib import Path
from typing import Annotated

import typer

from cohortree.cli import reading
from cohortree.cli import table_options as table
from cohortree.cli.options import Excel, Membership, Quiet, Threads, export_options
from cohortree.cli.terminal import running, say, show_table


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
) -> None:
    """Give new rows the clusters of a saved model or study, with its scaling and thresholds.

    Example: cohortree assign results/model.json next_wave.csv --out assigned
    """
    with running(threads=threads, quiet=quiet), table.speaking_of_options() as notices:
        from cohortree.assigning import assign_file
        from cohortree.report.assignment import assignment_report, summary

        exports = export_options(context.params)
        result = assign_file(model, files, reading.reading_options(context.params))
        lines, header, rows = summary(result)
        page = out and assignment_report(result, notices()).save(
            out, inputs=result.inputs, **exports
        )
    if not quiet:
        for line in [*lines, ""]:
            say(line)
        show_table(header, rows)
        say()
        say(f"Report: {page}" if out else "Add --out DIR to write membership.csv and the report.")
