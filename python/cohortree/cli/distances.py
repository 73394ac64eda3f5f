"""`cohortree distances`."""

from typing import Annotated

import typer

from cohortree.cli import reading
from cohortree.cli import table_options as table
from cohortree.cli.options import Excel, Out, Quiet, Threads, export_options
from cohortree.cli.terminal import running, say, show_table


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
) -> None:
    """Measure the distance between each pair of a table's rows.

    Example: cohortree distances symptoms.csv --metric jaccard --out results
    """
    with running(threads=threads, quiet=quiet), table.speaking_of_options() as notices:
        from cohortree.cluster.proximities import measure_file
        from cohortree.cluster.source import read_source
        from cohortree.report.cluster.summary import distances_summary

        exports = export_options(context.params)
        source = read_source(file, reading.reading_options(context.params))
        options = table.measuring_options(context.params, source.table)
        result = measure_file(source, options, similarities=similarities)
        lines, header, rows = distances_summary(result)
        if out:
            from cohortree.report.cluster.distances import distances_report

            page = distances_report(result, notices()).save(out, inputs=[file], **exports)
    if not quiet:
        for line in [*lines, ""]:
            say(line)
        show_table(header, rows)
        say()
        say(f"Report: {page}" if out else "Add --out DIR to write the report and the matrix.")
