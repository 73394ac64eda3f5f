"""The figures that a `Tree` draws of itself."""

from functools import partial

from matplotlib.axes import Axes

from cohortree.arguments import one_of
from cohortree.cluster.features import Features
from cohortree.cluster.tree import Tree
from cohortree.errors import InputError
from cohortree.report import axes
from cohortree.report.cluster import heat_map
from cohortree.report.cluster.dendrogram import ROOM, dendrogram_size, draw_dendrogram
from cohortree.report.cluster.icicle import draw_icicle
from cohortree.report.cluster.view import tree_view
from cohortree.report.notebook import Picture, card


def notebook_card(tree: Tree) -> str:
    view = tree_view(tree, room=ROOM["vertical"])
    draw, size = partial(draw_dendrogram, view, "vertical"), dendrogram_size(view, "vertical")
    return card(tree, Picture(axes.svg(draw, "dendrogram", size), "Dendrogram"))


def plot_dendrogram(
    tree: Tree,
    k: int | None,
    height: float | None,
    min_size: float | None,
    style: str | None,
    orientation: str,
    max_leaves: int | None,
    ax: Axes | None,
) -> Axes:
    orientation = one_of(orientation, "orientation", ROOM)
    view = tree_view(tree, k, height, min_size, style, max_leaves, room=ROOM[orientation])
    size = dendrogram_size(view, orientation)
    return axes.plot(partial(draw_dendrogram, view, orientation), ax, size)


def plot_icicle(
    tree: Tree,
    k: int | None,
    height: float | None,
    min_size: float | None,
    style: str | None,
    max_leaves: int | None,
    ax: Axes | None,
) -> Axes:
    view = tree_view(tree, k, height, min_size, style, max_leaves, room=ROOM["vertical"])
    return axes.plot(partial(draw_icicle, view), ax, dendrogram_size(view, "vertical"))


def plot_heat_map(
    tree: Tree,
    k: int | None,
    height: float | None,
    min_size: float | None,
    style: str | None,
    cluster_columns: bool,
    ax: Axes | None,
) -> Axes:
    if not isinstance(tree.source, Features):
        raise InputError("A heat map shows a table's values, but this tree came from a matrix.")
    view = tree_view(tree, k, height, min_size, style, room=heat_map.ROOM)
    draw = partial(heat_map.draw_heat_map, view, tree.source.unchanged(), cluster_columns)
    return axes.plot(draw, ax, heat_map.heat_map_size(view))
