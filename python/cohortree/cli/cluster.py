"""`cohortree cluster`."""

from typing import Annotated

import typer

from cohortree.cli import reading
from cohortree.cli import table_options as table
from cohortree.cli.options import Excel, Membership, Out, Quiet, Threads, export_options
from cohortree.cli.terminal import running, say, show_table

_TREE, _CUT, _REPORT = "Tree", "Cut", "Report"
_LINKING = ("method", "beta", "treat_as", "ties", "seed")


def cluster(
    context: typer.Context,
    file: table.File,
    method: Annotated[
        str | None,
        table.option(
            _TREE,
            "NAME",
            "single, complete, average, weighted, centroid, median, ward, within, flexible "
            "or diana.",
            "ward; average where Ward cannot take the metric",
        ),
    ] = None,
    beta: Annotated[float | None, table.option(_TREE, "N", "For flexible.", "-0.25")] = None,
    treat_as: Annotated[
        str | None,
        table.option(
            _TREE,
            "NAME",
            "Let ward, centroid or median take any metric, as euclidean or sqeuclidean.",
        ),
    ] = None,
    ties: Annotated[
        str | None, table.option(_TREE, "RULE", "What settles tied merges: hash or spss.", "hash")
    ] = None,
    seed: Annotated[
        int | None, table.option(_TREE, "N", "Another seed settles ties another way.", "0")
    ] = None,
    k: Annotated[
        str | None, table.option(_CUT, "COUNTS", "How many clusters: 3, 2-5 or 3,6,12.", "2-6")
    ] = None,
    height: Annotated[float | None, table.option(_CUT, "N", "Or cut at this height.")] = None,
    min_size: Annotated[
        int | None, table.option(_CUT, "N", "Smaller clusters form the residual group 0.")
    ] = None,
    cut_ties: Annotated[
        str,
        table.option(
            _CUT,
            "POLICY",
            "If ties allow no such cut: notice, error, skip, fewer or more.",
            "notice",
        ),
    ] = "notice",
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
    style: Annotated[
        str | None,
        table.option(_REPORT, "NAME", "Heights, order and numbers as in scipy, stata or spss."),
    ] = None,
    order: Annotated[
        str | None, table.option(_REPORT, "optimal", "Put like leaves next to each other.")
    ] = None,
    describe: Annotated[
        list[str] | None, table.option(_REPORT, "A,B", "Compare the clusters on these columns too.")
    ] = None,
    agreement: Annotated[
        float, table.option(_REPORT, "SHARE", "What counts as one voice on a question.", "0.85")
    ] = 0.85,
    matrix: Annotated[
        str | None,
        table.option(
            reading.READING, "KIND", "FILE is a square matrix: distances or similarities."
        ),
    ] = None,
    as_rows: table.AsRows = False,
    separator: reading.Separator = None,
    decimal: reading.Decimal = None,
    encoding: reading.Encoding = None,
    header_row: reading.HeaderRow = None,
    sheet: reading.Sheet = None,
    out: Out = None,
    excel: Excel = False,
    membership: Membership = None,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Cluster the rows of a table, and describe the clusters.

    Example: cohortree cluster counties.csv --k 3 --out results
    """
    given = context.params
    with running(threads=threads, quiet=quiet), table.speaking_of_options() as notices:
        from cohortree.cluster.analysis import Request, analyze
        from cohortree.cluster.source import read_source
        from cohortree.report.cluster.summary import summary

        exports = export_options(context.params)
        counts = table.cluster_counts(k)
        source = read_source(file, reading.reading_options(given), matrix)
        options = table.measuring_options(given, source.table)
        options |= {name: given[name] for name in _LINKING if given[name] is not None}
        others = table.column_list(describe, source.table.names)
        request = Request(counts, height, min_size, cut_ties, style, order, others, agreement)
        result = analyze(source, request, options)
        lines, header, rows = summary(result)
        if out:
            from cohortree.report.cluster.outline import cluster_report

            page = cluster_report(result, notices()).save(out, inputs=[file], **exports)
    if not quiet:
        for line in [*lines, ""]:
            say(line)
        show_table(header, rows)
        say()
        say(f"Report: {page}" if out else "Add --out DIR to write the report and membership.csv.")
