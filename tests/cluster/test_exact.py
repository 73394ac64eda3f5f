"""Every tree is one that merging the closest pair, step by step, could give.

The sizes are chosen to reach each of the engine's routes: small tables go straight to a matrix,
and long ones through the index or the lists of neighbors.
"""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

import cohortree as ct
from replay import replay

pytestmark = pytest.mark.filterwarnings("ignore::cohortree.CohortreeWarning")

SCIPY_METHODS = ["single", "complete", "average", "weighted", "centroid", "median", "ward"]
METHODS = [*SCIPY_METHODS, "within", "flexible"]


def blobs(rows, columns):
    rng = np.random.default_rng(rows + columns)
    return rng.normal(0, 2, (8, columns))[rng.integers(0, 8, rows)] + rng.normal(
        size=(rows, columns)
    )


def tied_tables():
    rng = np.random.default_rng(5)
    return {
        "zero-one": (rng.random((620, 14)) < 0.3).astype(float),
        "few patterns": (rng.random((300, 4)) < 0.3).astype(float),
        "ratings": rng.integers(1, 6, (560, 5)).astype(float),
        "grid": np.indices((23, 23)).reshape(2, -1).T * 0.1,
        "evenly spaced": np.arange(450.0)[:, np.newaxis],
        "equal distances": np.eye(70),
    }


def awkward_tables():
    rng = np.random.default_rng(6)
    return {
        "chain": np.arange(600.0)[:, np.newaxis] ** 2 + rng.random((600, 1)),
        "hub": np.eye(120) * np.linspace(1, 2, 120)[:, np.newaxis],
        "heavy tails": rng.standard_cauchy((900, 6)),
        "uneven rows": rng.normal(size=(800, 30)) * rng.lognormal(0, 1, (800, 1)),
        "far apart": rng.normal(size=(700, 3)) + 1e7 * rng.integers(0, 2, (700, 1)),
        "sorted": np.sort(rng.normal(size=(700, 2)), axis=0),
    }


TIED, AWKWARD = tied_tables(), awkward_tables()


def at_every_level(*arguments, **options):
    """The tree, which must have the same bits at every SIMD level and on any number of threads."""
    tree = ct.linkage(*arguments, **options)
    for number, level in enumerate(ct.simd_levels()):
        with ct.settings(simd=level, threads=1 + number % 3):
            other = ct.linkage(*arguments, **options)
        assert np.array_equal(other.to_scipy(), tree.to_scipy()), level
    return tree


def assert_same_as_scipy(tree, expected):
    ours = tree.to_scipy()
    np.testing.assert_array_equal(ours[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    np.testing.assert_allclose(ours[:, 2], expected[:, 2], rtol=1e-9)


@pytest.mark.parametrize(
    "shape", [(2, 1), (40, 3), (90, 50), (1500, 2), (1500, 5), (1200, 10), (900, 40), (2600, 30)]
)
@pytest.mark.parametrize("method", SCIPY_METHODS)
def test_equals_scipy_where_nothing_ties(method, shape):
    table = blobs(*shape)
    expected = hierarchy.linkage(table, method)
    assert_same_as_scipy(at_every_level(table, method), expected)
    given = ct.Distances.from_condensed(pdist(table))
    assert_same_as_scipy(at_every_level(given, method), expected)


@pytest.mark.parametrize(
    ("method", "metric"),
    [(method, "euclidean") for method in ("average", "complete", "weighted")]
    + [("average", "cityblock"), ("ward", "cityblock")],
)
def test_equals_scipy_through_several_stages_of_groups(method, metric):
    table = blobs(3500, 3)
    expected = hierarchy.linkage(condensed := pdist(table, metric), method)
    options = {"treat_as": "euclidean"} if method == "ward" else {}
    assert_same_as_scipy(at_every_level(table, method, metric, **options), expected)
    given = ct.Distances.from_condensed(condensed)
    assert_same_as_scipy(ct.linkage(given, method, **options), expected)


@pytest.mark.parametrize(
    ("method", "metric", "offset"),
    [
        ("average", "euclidean", 0),
        ("complete", "euclidean", 1e9),
        ("weighted", "euclidean", 1e9),
        ("complete", "cosine", 0),
    ],
)
def test_equals_scipy_where_the_centers_of_groups_bound_their_costs(method, metric, offset):
    table = blobs(7000, 3) + offset
    expected = hierarchy.linkage(table, method, metric)
    ours = at_every_level(table, method, metric).to_scipy()
    np.testing.assert_array_equal(ours[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    # SciPy's cosine distances lose digits near zero.
    np.testing.assert_allclose(ours[:, 2], expected[:, 2], rtol=1e-9, atol=1e-15)


@pytest.mark.parametrize("method", ["average", "complete", "weighted", "ward"])
def test_replays_through_stages_of_tied_groups(method):
    table = np.random.default_rng(3).integers(0, 6, (1300, 5))
    condensed = pdist(table)
    replay(at_every_level(table, method), condensed)
    replay(ct.linkage(ct.Distances.from_condensed(condensed), method), condensed)


@pytest.mark.parametrize("columns", [1, 2, 3, 5, 7])
@pytest.mark.parametrize("seed", range(3))
def test_single_linkage_of_a_long_tied_table_joins_rows_at_scipys_heights(columns, seed):
    """Ties allow other trees, but no other height for any pair of rows."""
    levels = round(5000 ** (1 / columns)) + 1
    table = np.random.default_rng(seed).integers(0, levels, (2000, columns)) ** (1 + seed % 2)
    expected = hierarchy.cophenet(hierarchy.linkage(table, "single"))
    for data in (table, ct.Distances.from_condensed(pdist(table))):
        tree = at_every_level(data, "single", seed=seed)
        np.testing.assert_allclose(hierarchy.cophenet(tree.to_scipy()), expected, rtol=1e-12)


@pytest.mark.parametrize("method", ["single", "average", "complete", "weighted", "ward"])
def test_equals_scipy_on_a_long_chain(method):
    table = 1.01 ** np.arange(1400.0)[:, np.newaxis]
    expected = hierarchy.linkage(table, method)
    assert_same_as_scipy(at_every_level(table, method), expected)
    assert_same_as_scipy(ct.linkage(ct.Distances.from_condensed(pdist(table)), method), expected)


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("method", SCIPY_METHODS)
def test_equals_scipy_on_awkward_shapes(method, name):
    table = AWKWARD[name]
    tree = at_every_level(table, method, as_rows=True)
    assert_same_as_scipy(tree, hierarchy.linkage(table, method))


@pytest.mark.parametrize(
    "metric", ["cityblock", "cosine", "correlation", "canberra", "sqeuclidean"]
)
@pytest.mark.parametrize("method", ["single", "complete", "average", "weighted"])
def test_equals_scipy_on_other_measures(method, metric):
    table = np.abs(blobs(700, 12))  # Opposite signs would tie Canberra at its maximum.
    tree = at_every_level(table, method, metric)
    assert_same_as_scipy(tree, hierarchy.linkage(table, method, metric))


@pytest.mark.parametrize("shape", [(1500, 3), (1300, 12), (1100, 60)])
@pytest.mark.parametrize("metric", ["cosine", "correlation", "sqeuclidean"])
@pytest.mark.parametrize("method", ["average", "weighted"])
def test_equals_scipy_on_long_tables_of_squared_distances(method, metric, shape):
    table = blobs(shape[0], shape[1] + 1) * np.random.default_rng(0).lognormal(size=(shape[0], 1))
    tree = at_every_level(table, method, metric)
    assert_same_as_scipy(tree, hierarchy.linkage(table, method, metric))


@pytest.mark.parametrize("method", ["average", "weighted"])
def test_replays_on_a_long_tied_table_of_squared_distances(method):
    table = np.random.default_rng(4).integers(0, 6, (1300, 5))
    replay(at_every_level(table, method, "sqeuclidean"), pdist(table, "sqeuclidean"))


@pytest.mark.parametrize("name", TIED)
@pytest.mark.parametrize("method", METHODS)
def test_replays_on_tied_data(method, name):
    table = TIED[name]
    replay(at_every_level(table, method, as_rows=True), pdist(table))


@pytest.mark.parametrize("method", METHODS)
def test_replays_from_a_tied_matrix(method):
    condensed = pdist(TIED["zero-one"][:480])
    replay(at_every_level(ct.Distances.from_condensed(condensed), method), condensed)


@pytest.mark.parametrize("method", ["single", "complete", "average", "weighted", "within"])
def test_replays_on_jaccard(method):
    table = TIED["zero-one"][:520]
    replay(at_every_level(table, method, "jaccard"), pdist(table, "jaccard"))


@pytest.mark.parametrize("method", METHODS)
def test_replays_under_the_spss_rule(method):
    table = TIED["ratings"][:150, :3]
    replay(ct.linkage(table, method, ties="spss"), pdist(table))


@given(
    arrays(np.int8, st.tuples(st.integers(2, 30), st.integers(1, 4)), elements=st.integers(0, 3)),
    st.sampled_from(METHODS),
    st.integers(0, 5),
)
def test_replays_on_any_small_table(table, method, seed):
    replay(ct.linkage(table, method, seed=seed, as_rows=True), pdist(table))


def test_the_replay_rejects_a_wrong_tree():
    table, average = blobs(30, 2), ct.cluster.method_named("average")
    with pytest.raises(AssertionError, match="step"):
        replay(replace(ct.linkage(table, "complete"), specification=average), pdist(table))


@pytest.mark.parametrize("rows", [25, 600])
@pytest.mark.parametrize("method", [*METHODS, "diana"])
def test_whole_weights_mean_repeated_rows(method, rows):
    table = blobs(rows, 3)
    weights = np.random.default_rng(1).integers(1, 4, rows)
    repeated = ct.linkage(table.repeat(weights, axis=0), method)
    weighted = ct.linkage(table, method, weights=weights)
    np.testing.assert_allclose(weighted.heights, repeated.heights[-(rows - 1) :], rtol=1e-12)
    assert np.array_equal(weighted.cut(7).to_numpy().repeat(weights), repeated.cut(7))


@pytest.mark.parametrize("name", ["zero-one", "ratings", "grid"])
@pytest.mark.parametrize("method", [*METHODS, "diana"])
def test_shuffling_the_rows_changes_no_cluster(method, name):
    table = TIED[name]
    order = np.random.default_rng(2).permutation(len(table))
    tree, shuffled = ct.linkage(table, method), ct.linkage(table[order], method)
    assert np.array_equal(tree.heights, shuffled.heights)
    for k in (2, 9, 100):
        assert np.array_equal(tree.cut(k).to_numpy()[order], shuffled.cut(k))


def test_another_seed_gives_another_valid_tree():
    table = TIED["zero-one"]
    other = ct.linkage(table, seed=1)
    assert not np.array_equal(other.cut(20), ct.linkage(table).cut(20))
    replay(other, pdist(table))


@pytest.mark.parametrize("factor", [1e-200, 1e200])
@pytest.mark.parametrize("method", SCIPY_METHODS)
def test_heights_scale_with_the_values(method, factor):
    table = blobs(500, 4)
    expected = hierarchy.linkage(table, method) * [1, 1, factor, 1]
    assert_same_as_scipy(ct.linkage(table * factor, method), expected)
