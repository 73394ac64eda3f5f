"""The rows on two axes, colored by cluster."""

import numpy as np
from matplotlib.axes import Axes

from cohortree.partition.views import Shown
from cohortree.report.axes import literal
from cohortree.report.canvas import WIDTH
from cohortree.report.cluster.palette import cluster_color
from cohortree.report.colors import INK, QUIET, WHITE

MAP_SIZE = (WIDTH, 440.0)

_MOST_LABELED = 40


def draw_map(shown: Shown, ax: Axes) -> None:
    clusters, is_crowded = np.unique(shown.clusters), len(shown.values) > 300
    for cluster in clusters.tolist():
        members, color = shown.clusters == cluster, cluster_color(cluster)
        x, y = shown.values[members].T
        ax.plot(
            x,
            y,
            "o",
            color=color,
            markersize=3.2 if is_crowded else 5.5,
            markeredgewidth=0,
            alpha=0.55 if is_crowded else 0.85,
        )
        if cluster and len(clusters) <= _MOST_LABELED:
            middle = tuple(np.average(shown.values[members], 0, shown.weights[members]))
            box = {
                "boxstyle": "round,pad=0.3",
                "facecolor": WHITE,
                "edgecolor": color,
                "linewidth": 1.5,
            }
            # A label on a cluster of one or two would hide it.
            ax.annotate(
                literal(shown.title(cluster)[:24]),
                middle,
                (-11, 11) if members.sum() < 3 else (0, 0),
                textcoords="offset points",
                color=INK,
                weight="bold",
                ha="center",
                va="center",
                bbox=box,
            )
    for name, place in zip(shown.names or (), shown.values, strict=False):
        ax.annotate(
            literal(name[:24]),
            place,
            (5, -2),
            textcoords="offset points",
            color=QUIET,
            fontsize="small",
        )
    for axis, title in zip(("xlabel", "ylabel"), shown.axes, strict=False):
        ax.set(**{axis: "\n".join(map(literal, title.split("\n", 1)))})
    ax.margins(0.08)
    ax.set_aspect("equal", "datalim")
