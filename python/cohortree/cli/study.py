"""`cohortree study`."""

from pathlib import Path
from typing import Annotated

import typer

import cohortree
from cohortree.cli import reading
from cohortree.cli.options import (
    Dask,
    Excel,
    Membership,
    Out,
    Quiet,
    Replicates,
    Threads,
    export_options,
)
from cohortree.cli.terminal import running, say, show_table


def study(
    context: typer.Context,
    plan: Annotated[Path, typer.Argument(metavar="PLAN", help="The study plan, a TOML file.")],
    data: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            show_default="the plan's folder",
            help="Where the plan's files are; or one file, or -, in their place.",
            parser=reading.input_file,
        ),
    ] = None,
    separator: reading.Separator = None,
    decimal: reading.Decimal = None,
    encoding: reading.Encoding = None,
    header_row: reading.HeaderRow = None,
    sheet: reading.Sheet = None,
    out: Out = None,
    replicates: Replicates = None,
    dask: Dask = None,
    excel: Excel = False,
    membership: Membership = None,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Run a risk-factor study from a plan.

    Example: cohortree study study.toml --data survey --out results
    """
    with running(threads=threads, quiet=quiet):
        from cohortree.executors import dask_executor
        from cohortree.risk.loading import with_reading

        exports = export_options(context.params)
        settled = with_reading(plan, reading.reading_options(context.params))
        with dask_executor(dask) as executor:
            result = cohortree.study(settled, data, replicates=replicates, executor=executor)
        report = result.save(out, **exports) if out else None
    if not quiet:
        show_study(result, report)


def show_study(result: "cohortree.Study", report: Path | None) -> None:
    from cohortree.report.study.summary import summary

    opening, header, rows = summary(result)
    for line in [*opening, ""]:
        say(line)
    show_table(header, rows)
    say()
    say(f"Report: {report}" if report else "Add --out DIR to write the report and its tables.")
