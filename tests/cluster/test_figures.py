import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.cluster import hierarchy

import cohortree as ct

pytestmark = pytest.mark.filterwarnings("error")

ROWS = np.random.default_rng(0).normal(size=(1000, 4))


@pytest.fixture
def ax():
    return Figure().add_subplot()


def texts(labels):
    return [label.get_text() for label in labels]


@pytest.mark.parametrize("orientation", ["vertical", "horizontal"])
def test_the_merges_stand_where_scipy_draws_them(ax, orientation):
    tree = ct.linkage(ROWS[:30], "centroid")
    assert tree.plot(style="scipy", orientation=orientation, ax=ax) is ax
    bars = np.array(ax.collections[0].get_segments())[-29:]
    across, along = bars.T if orientation == "vertical" else bars.T[::-1]
    expected = hierarchy.dendrogram(tree.to_scipy(), no_plot=True)
    places = zip(expected["icoord"], expected["dcoord"], strict=True)
    assert_allclose(
        sorted(zip(along[0], *across, strict=True)),
        sorted((y[1], (x[0] - 5) / 10, (x[3] - 5) / 10) for x, y in places),
    )
    (marks,) = ax.lines
    assert len(marks.get_xdata()) == len(tree.reversals) > 0


def test_a_large_tree_is_trimmed_and_keeps_its_clusters(ax):
    tree = ct.linkage(ROWS)
    tree.plot(4, ax=ax)
    assert sum(int(size.strip("()")) for size in texts(ax.get_xticklabels())) == 1000
    assert texts(sorted(ax.texts, key=lambda badge: badge.get_position())) == list("1234")
    assert tree.heights[-4] < ax.lines[0].get_ydata()[0] < tree.heights[-3]


def test_similarities_fall_toward_the_root(ax):
    ct.linkage(ROWS[:20], metric="cosine").plot(style="stata", ax=ax)
    assert (ax.yaxis_inverted(), ax.get_ylabel()) == (True, "Similarity at the merge")


def test_each_row_of_the_icicle_crosses_that_cut(ax):
    tree = ct.linkage(ROWS[:15])
    blocks = [path.get_extents() for path in tree.plot_icicle(ax=ax).collections[0].get_paths()]
    for k in range(1, 16):
        crossed = sorted((block.x0, block.x1) for block in blocks if block.y0 < k < block.y1)
        sizes = [round(end) - round(start) + 1 for start, end in crossed]
        assert sizes == np.bincount(tree.cut(k))[1:].tolist()


def test_the_heat_map_shows_each_value_under_its_names(ax):
    ct.linkage(ROWS[:12]).plot_heat_map(3, ax=ax)
    rows = [int(name) - 1 for name in texts(ax.get_yticklabels())]
    columns = [int(name[-1]) - 1 for name in texts(ax.get_xticklabels())]
    (mesh,) = (part for part in ax.collections if part.get_array() is not None)
    assert_allclose(mesh.get_array(), ROWS[np.ix_(rows, columns)])


def test_a_large_heat_map_averages_neighbors(ax):
    tree = ct.linkage(ROWS[:800])
    mesh = tree.plot_heat_map(cluster_columns=False, ax=ax).collections[0]
    assert_allclose(mesh.get_array(), ROWS[tree.order].reshape(400, 2, 4).mean(axis=1))


def test_a_matrix_has_no_heat_map(ax):
    with pytest.raises(ct.InputError, match="came from a matrix"):
        ct.linkage(ct.Distances.from_condensed([1, 2, 3])).plot_heat_map(ax=ax)


def test_the_consistency_chart_prints_each_share(ax):
    table = {"pet": [1, 0, 1, 0], "$car$": [1, 1, 0, 0]}
    ct.profile(table, [1, 1, 2, 2]).plot_consistency(ax=ax)
    assert texts(ax.get_yticklabels()) == [r"\$car\$", "pet"]
    assert texts(ax.texts) == ["100%", "0%", "50%", "50%"]


def test_without_axes_a_pyplot_figure_is_made():
    from matplotlib import pyplot

    figure = ct.linkage(ROWS[:5]).plot(2).figure
    assert figure is pyplot.gcf()
    pyplot.close(figure)
