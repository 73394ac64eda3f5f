"""The report's section on the tree: its figures, its soundness, and its schedule."""

import math
from functools import partial

import polars as pl

from cohortree.cluster.features import Features
from cohortree.cluster.tree import Tree
from cohortree.errors import count
from cohortree.report import axes
from cohortree.report.blocks import Block, Bullets, Details, Figure, Section, Table
from cohortree.report.cluster import dendrogram, heat_map
from cohortree.report.cluster.icicle import draw_icicle
from cohortree.report.cluster.view import TreeView, tree_view
from cohortree.report.wording import fixed, quantity
from cohortree.workflows.analysis import Analysis

_STAGES_SHOWN = 150
# The correlation takes every pair of rows, which past this would outlast the clustering.
_MOST_COMPARED = 20_000
_SCHEDULE = [
    *("Stage", "Cluster 1", "Cluster 2", "Coefficient"),
    *("Cluster 1 built at", "Cluster 2 built at", "Next stage"),
]


def tree_tables(analysis: Analysis) -> dict[str, pl.DataFrame]:
    tree, style = analysis.tree, analysis.request.style
    return {"schedule": tree.schedule(style), "leaves": tree.leaves(style)}


def tree_section(analysis: Analysis, schedule: pl.DataFrame) -> Section:
    tree, request = analysis.tree, analysis.request
    k = analysis.k if request.height is None else None
    shown = partial(tree_view, tree, k, request.height, request.min_size, request.style)
    view = shown(room=dendrogram.ROOM["vertical"])
    is_long = tree.row_names and view.is_trimmed and tree.n_leaves <= dendrogram.ROOM["horizontal"]
    orientation = "horizontal" if is_long else "vertical"
    main = shown(room=tree.n_leaves) if is_long else view
    blocks: list[Block] = [_dendrogram(main, orientation, analysis.k), Bullets(_soundness(tree))]
    if isinstance(tree.source, Features):
        blocks.append(_heat_map(main, tree.source))
    blocks.append(Details("Icicle plot", [_icicle(view)]))
    if schedule.height:
        blocks.append(Details("Agglomeration schedule", [_schedule(view, schedule)]))
    return Section("The tree", blocks)


def _dendrogram(view: TreeView, orientation: str, k: int) -> Figure:
    draw = partial(dendrogram.draw_dendrogram, view, orientation)
    line = "" if view.level is None else " The dashed line is the cut."
    return Figure(
        "dendrogram",
        "Dendrogram",
        axes.svg(draw, "dendrogram", dendrogram.dendrogram_size(view, orientation)),
        alt=f"Dendrogram of {count(view.tree.n_leaves, view.tree.unit)} in {count(k, 'cluster')}.",
        note=f"The nearer to the leaves two branches join, the more alike they are.{line}",
    )


def _heat_map(view: TreeView, table: Features) -> Figure:
    draw = partial(heat_map.draw_heat_map, view, table, True)
    note = "The values as they were clustered. Above, the columns are joined by average linkage."
    if view.tree.n_leaves > heat_map.MOST_BANDS:
        note += f" Neighbors in the tree are averaged into {heat_map.MOST_BANDS} bands."
    svg = axes.svg(draw, "heat_map", heat_map.heat_map_size(view))
    return Figure("heat_map", "Heat map", svg, "Heat map of the values, in the tree’s order.", note)


def _icicle(view: TreeView) -> Figure:
    size = dendrogram.dendrogram_size(view, "vertical")
    return Figure(
        "icicle",
        "Icicle plot",
        axes.svg(partial(draw_icicle, view), "icicle", size),
        alt="Icicle plot of the clusters at each count.",
        note="Read across at any number of clusters: each unbroken run is one cluster.",
    )


def _soundness(tree: Tree) -> list[str]:
    items = []
    if tree.n_leaves <= _MOST_COMPARED and not math.isnan(r := tree.cophenetic_correlation()):
        items.append(
            f"The cophenetic correlation is {fixed(r)}. At 1, the heights at which pairs join "
            "would follow their distances exactly."
        )
    items.append(
        f"Chaining is {fixed(tree.chaining)}, on a scale from 0, where every merge joins equal "
        f"halves, to 1, where every merge adds a single {tree.unit}."
    )
    if reversals := len(tree.reversals):
        items.append(
            f"The tree has {count(reversals, 'reversal')}: a merge lower than one that it builds "
            "on. Cuts follow the order of the merges."
        )
    return items


def _schedule(view: TreeView, schedule: pl.DataFrame) -> Table:
    last = schedule.tail(_STAGES_SHOWN)
    typical = float(last.select(pl.col("coefficient").abs().median()).item())
    rows = [
        [quantity(cell, typical / 10) if isinstance(cell, float) else str(cell) for cell in row]
        for row in last.iter_rows()
    ]
    note = (
        f"Coefficient: {dendrogram.height_title(view)}. A cluster goes by the number of its first "
        f"{view.tree.unit}, and one built at stage 0 is that {view.tree.unit} alone."
    )
    if schedule.height > last.height:
        note += f" These are the last {last.height} of {schedule.height:,} stages."
    return Table("Agglomeration schedule", _SCHEDULE, rows, "schedule", note)
