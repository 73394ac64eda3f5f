"""The sections of the report of `cohortree cluster`, in order, and the tables behind them."""

from collections.abc import Sequence

import polars as pl

from cohortree.cluster.analysis import Analysis
from cohortree.errors import count
from cohortree.report.blocks import Aside, Block, Code, Facts, Paragraph, Section, Table
from cohortree.report.cluster.preparation import columns_block, columns_table
from cohortree.report.cluster.profiles import profile_section, profile_tables
from cohortree.report.cluster.sentences import call, method_name
from cohortree.report.cluster.summary import clusters_table, summary
from cohortree.report.cluster.tree import tree_section, tree_tables
from cohortree.report.document import Report

_MOST_CLUSTERS = 50


def cluster_report(analysis: Analysis, notices: Sequence[str]) -> Report:
    tree, agreement = analysis.tree, analysis.request.agreement
    tables = {"membership": analysis.membership(), "sizes": analysis.sizes} | tree_tables(analysis)
    sections = [clusters_section(analysis, notices), tree_section(analysis, tables["schedule"])]
    if analysis.profile:
        tables |= profile_tables(analysis.profile, agreement)
        sections.append(profile_section(analysis.profile, agreement))
    if tree.recipe:
        tables["columns"] = columns_table(tree.recipe)
    sections.append(methods_section(analysis, tables.get("columns")))
    subtitle = f"{count(tree.n_leaves, tree.unit)}, clustered by {method_name(tree.method)}."
    title = f"Clusters in {analysis.source.path.name}"
    return Report(title, subtitle, sections, tables, origin=analysis.source.table.stored)


def clusters_section(analysis: Analysis, notices: Sequence[str]) -> Section:
    tree = analysis.tree
    facts = [(f"{tree.n_leaves:,}", f"{tree.unit}s clustered"), (f"{analysis.k:,}", "clusters")]
    if tree.used is not None:
        facts.insert(1, (f"{len(tree.used) - tree.n_leaves:,}", "rows left out"))
    if tree.columns and tree.unit == "row":
        facts.insert(-1, (f"{len(tree.columns):,}", "columns used"))
    header, rows = clusters_table(analysis, _MOST_CLUSTERS, names=12)
    words = [0, len(header) - 1] if tree.row_names else [0]
    note = f"membership.csv gives each {tree.unit}’s cluster at every cut."
    return Section(
        "The clusters",
        [
            Facts(facts),
            Paragraph(" ".join(summary(analysis)[0])),
            Table("The clusters’ sizes", header, rows, "sizes", note, words),
            *([Aside("Notices", notices)] if notices else []),
        ],
    )


def methods_section(analysis: Analysis, columns: pl.DataFrame | None) -> Section:
    blocks: list[Block] = [] if columns is None else [columns_block(columns)]
    blocks += [Paragraph("This gives the same clusters in Python:"), Code(python_code(analysis))]
    return Section("Methods", blocks)


def python_code(analysis: Analysis) -> str:
    request, lines = analysis.request, ["import cohortree as ct", ""]
    lines.append(call("tree = ct.linkage", analysis.source.code(), options=analysis.tree.arguments))
    if request.order:
        lines.append("tree = tree.reordered('optimal')")
    counts = [int(name.removeprefix("k")) for name in analysis.cuts.columns]
    options = {"height": request.height, "min_size": request.min_size, "style": request.style}
    options["ties"] = None if request.cut_ties == "notice" else request.cut_ties
    where = [repr(counts)] if request.height is None else []
    return "\n".join([*lines, call("clusters = tree.cut", *where, options=options)])
