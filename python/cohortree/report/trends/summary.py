"""What the command prints: a few lines and one table. It loads nothing that draws."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cohortree.report.blocks import Cell, Section, Table
from cohortree.report.document import Report
from cohortree.report.trends import sentences, tables
from cohortree.trends import ClusteredTrends, Trends, compress_groups
from cohortree.trends.options import FitOptions


def summary(result: Trends | ClusteredTrends) -> tuple[list[str], Table]:
    trends = result if isinstance(result, Trends) else result.trends
    lines = [sentences.subject(trends)]
    if isinstance(result, ClusteredTrends):
        lines += sentences.partitions(result)
    return lines, tables.segments(trends)


def preview(file: Path, arguments: Mapping[str, Any]) -> tuple[list[str], Table, Report]:
    """The merged groups, for the arguments of `cluster_trends`."""
    unused = FitOptions.__optional_keys__ | {"max_clusters", "madwd"}
    merged = compress_groups(file, **{n: v for n, v in arguments.items() if n not in unused})
    lines = ["The groups that clustering would start from."]
    if reasons := merged["reason"].drop_nulls().to_list():
        lines.append(f"Some cohorts cannot be used. {reasons[0]}")
    table, title = tables.compression(merged), "Merged groups"
    sections, files = [Section(title, [table])], {"compression": merged}
    report = Report(title, " ".join(lines), sections, files, inputs=[file], settings=arguments)
    return lines, table, report


def plain(table: Table, most: int) -> tuple[list[str], list[list[str]]]:
    """The header and first rows as text."""
    header, *rows = (
        [cell.text if isinstance(cell, Cell) else cell for cell in row]
        for row in [table.header, *table.rows[:most]]
    )
    return header, rows + [["…"] * len(header)] * (len(table.rows) > most)
