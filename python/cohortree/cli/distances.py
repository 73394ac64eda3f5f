"""`cohortree distances`."""

from typing import TYPE_CHECKING, Annotated

import typer

from cohortree.cli import reading
from cohortree.cli import table_options as table
from cohortree.cli.options import Excel, Json, Out, Quiet, Threads
from cohortree.cli.run import running

if TYPE_CHECKING:
    from cohortree.report.document import Report


def distances(
    context: typer.Context,
    file: table.File,
    columns: table.Columns = None,
    row_names: table.RowNames = None,
    kinds: table.Kinds = None,
    present: table.Present = None,
    weights: table.Weights = None,
    column_weights: table.ColumnWeights = None,
    missing: table.Missing = None,
    metric: table.Metric = None,
    p: table.P = None,
    r: table.R = None,
    transform: table.Transform = None,
    scale: table.Scale = None,
    scale_by: table.ScaleBy = None,
    axis: table.Axis = None,
    similarities: Annotated[
        bool, typer.Option("--similarities", help="Give similarities, as Stata and SPSS do.")
    ] = False,
    as_rows: table.AsRows = False,
    separator: reading.Separator = None,
    decimal: reading.Decimal = None,
    encoding: reading.Encoding = None,
    header_row: reading.HeaderRow = None,
    sheet: reading.Sheet = None,
    out: Out = None,
    excel: Excel = False,
    threads: Threads = None,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Measure the distance between each pair of a table's rows.

    Example: cohortree distances symptoms.csv --metric jaccard --out results
    """
    with running(context) as run, table.speaking_of_options() as notices:
        from cohortree.report.cluster.summary import distances_summary
        from cohortree.workflows.proximities import measure_file
        from cohortree.workflows.source import read_source

        source = read_source(file, reading.reading_options(context.params))
        options = table.measuring_options(context.params, source.table)
        result = measure_file(source, options, similarities=similarities)

        def report() -> "Report":
            from cohortree.report.cluster.distances import distances_report

            return distances_report(result, notices())

        run.conclude(distances_summary(result), report)
