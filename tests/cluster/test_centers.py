import pickle

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist
from scipy.stats import f_oneway

import cohortree as ct
from cluster.samples import answers, blobs, column, squares
from cohortree.cluster.partitions.centers import START_NAMES

pytestmark = pytest.mark.filterwarnings("ignore:Column .* holds .* of the variance")


def plain_steps(rows, centers, passes, center=np.mean, metric="sqeuclidean"):
    for _ in range(passes):
        labels = cdist(rows, centers, metric).argmin(axis=1)
        centers = np.array([center(rows[labels == c], axis=0) for c in range(len(centers))])
    return cdist(rows, centers, metric).argmin(axis=1), centers


@pytest.mark.filterwarnings("ignore:kmeans stopped")
@pytest.mark.parametrize(
    ("count", "columns", "k"),
    [(50, 1, 3), (3000, 9, 5), (20_000, 3, 33), (4000, 35, 50), (99, 130, 2)],
)
def test_given_centers_take_lloyds_steps(count, columns, k):
    rows = blobs(count, columns, 7)
    labels, centers = plain_steps(rows, rows[:k], 12)
    for threads, simd in enumerate(ct.simd_levels(), 1):
        with ct.settings(threads=threads, simd=simd):
            fit = ct.kmeans(rows, init=rows[:k], max_iter=12)
        assert (fit.labels.to_numpy() == labels + 1).all()
        np.testing.assert_allclose(fit.centers.to_numpy(), centers, atol=1e-12)
        assert fit.loss == pytest.approx(((rows - centers[labels]) ** 2).sum())


@pytest.mark.filterwarnings("ignore:kmeans stopped")
@pytest.mark.parametrize("apart", [1e-2, 1, 1e5])
@pytest.mark.parametrize(("count", "columns", "k"), [(900, 2, 6), (3000, 33, 20)])
def test_gaps_too_fine_for_the_filter_are_settled_in_double(apart, count, columns, k):
    rows = blobs(count, columns) * 1e-4
    rows[::2] += apart
    fit = ct.kmeans(rows, init=rows[:k], max_iter=5)
    assert (fit.labels.to_numpy() == plain_steps(rows, rows[:k], 5)[0] + 1).all()


@pytest.mark.parametrize("metric", ["cityblock", "euclidean"])
def test_kmedians_takes_the_plain_steps(metric):
    rows = blobs(2001, 11, 5, spread=1)
    fit = ct.kmedians(rows, init=rows[:4], metric=metric)
    labels, centers = plain_steps(rows, rows[:4], fit.iterations, np.median, metric)
    assert (fit.labels.to_numpy() == labels + 1).all()
    np.testing.assert_array_equal(fit.centers.to_numpy(), centers)
    assert fit.loss == pytest.approx(cdist(rows, centers, metric).min(axis=1).sum())


@given(st.lists(st.tuples(st.integers(-5, 5), st.integers(1, 4)), min_size=1, max_size=12))
def test_a_weighted_median_is_that_of_the_repeated_values(pairs):
    values, times = np.array(pairs).T
    fit = ct.kmedians(column(*values), 1, weights=times / 10, init="firstk")
    assert fit.centers.item() == np.median(values.repeat(times))


@given(
    arrays(np.uint8, st.tuples(st.integers(4, 40), st.integers(1, 3)), elements=st.integers(0, 3)),
    st.integers(1, 5),
)
def test_no_single_move_improves_the_default(rows, k):
    distinct, which = np.unique(rows, axis=0, return_inverse=True)
    fit = ct.kmeans(rows, k := min(k, len(distinct)), as_rows=True, starts=2)
    labels = fit.labels.to_numpy()
    assert len(set(labels)) == k
    assert fit.loss == pytest.approx(squares(rows, labels), abs=1e-9)
    assert fit.predict(rows).equals(fit.labels)
    for point in range(len(distinct)):
        for other in range(1, k + 1):
            assert squares(rows, np.where(which == point, other, labels)) > fit.loss - 1e-9


@pytest.mark.parametrize("method", [ct.kmeans, ct.kmedians])
@pytest.mark.parametrize("rows", [answers(500), blobs(34_000, 2)], ids=["answers", "sampled"])
def test_order_threads_and_simd_change_nothing(method, rows):
    fit, order = method(rows, 4, starts=3), np.random.default_rng(0).permutation(len(rows))
    assert (fit.sample is None) == (len(rows) == 500)
    assert method(rows[order], 4, starts=3).labels.equals(fit.labels[order])
    assert fit.predict(rows).equals(fit.labels)
    for threads, simd in enumerate(ct.simd_levels(), 1):
        with ct.settings(threads=threads, simd=simd):
            again = method(rows, 4, starts=3)
        assert again.labels.equals(fit.labels)
        assert (again.loss, again.references.tobytes()) == (fit.loss, fit.references.tobytes())


def test_given_centers_are_free_of_the_order_to_the_last_bit():
    rows = blobs(30_000) * 1e3 + 0.1
    forward, backward = (ct.kmeans(table, init=rows[:5]) for table in (rows, rows[::-1]))
    assert forward.references.tobytes() == backward.references.tobytes()


@pytest.mark.parametrize("method", [ct.kmeans, ct.kmedians])
@pytest.mark.parametrize("init", START_NAMES.names)
def test_every_start_ends_with_each_row_at_its_nearest_center(method, init):
    rows = blobs(90)
    fit = method(rows, 5, init=init, max_iter=200)
    metric = "euclidean" if method is ct.kmeans else "cityblock"
    gaps = cdist(rows, fit.centers.to_numpy(), metric)
    assert fit.converged
    assert fit.sizes.min() > 0
    assert (fit.labels.to_numpy() == gaps.argmin(axis=1) + 1).all()
    np.testing.assert_allclose(fit.distances.to_numpy(), gaps.min(axis=1), atol=1e-12)
    assert method(rows, **fit.arguments).labels.equals(fit.labels)


@pytest.mark.parametrize(
    ("start", "centers"),
    [
        ({"init": "firstk"}, [0, 1]),
        ({"init": "lastk"}, [9, 20]),
        ({"init": "everykth"}, [11 / 3, 9]),
        ({"init": "segments"}, [1, 35 / 3]),
        ({"groups": "g"}, [1.5, 10]),
        ({"init": "spss"}, [0, 20]),
    ],
)
def test_starts_by_position(start, centers):
    table = pl.DataFrame({"x": [0.0, 1, 2, 6, 9, 20], "g": ["b", "a", "a", None, None, "b"]})
    fit = ct.kmeans(table if "groups" in start else table[["x"]], 2, **start)
    assert fit.initial_centers["x"].to_list() == pytest.approx(centers)


def test_excluded_starting_rows_get_no_cluster():
    fit = ct.kmeans(column(0, 50, 1, 2, 40), 2, init="firstk", exclude=True)
    assert fit.labels.to_list() == [None, None, 1, 1, 2]
    assert fit.centers.to_series().to_list() == [1.5, 40]


@pytest.mark.parametrize(
    "options",
    [
        {"scale": "z"},
        {"metric": "mahalanobis"},
        {"scale": "range", "column_weights": {"b": 3}},
        {"transform": {"a": "log"}},
    ],
)
def test_centers_are_in_the_tables_units_and_can_start_another_fit(options):
    rows = blobs(200, 2)
    table = pl.DataFrame({"a": np.exp(rows[:, 0] / 4), "b": rows[:, 1] * 100, "c": rows[:, 0] > 1})
    fit = ct.kmeans(table, 3, **options)
    means = table.group_by(fit.labels).agg(pl.mean("b", "c")).sort("cluster")
    np.testing.assert_allclose(fit.centers[["b", "c"]], means[["b", "c"]], atol=1e-9)
    again = ct.kmeans(table, init=fit.centers, **options)
    assert again.labels.equals(fit.labels)
    assert again.history["change"].max() < 1e-9


@pytest.mark.parametrize(("factor", "offset"), [(1e-200, 0), (1e140, 0), (1, 1e15)])
def test_extreme_units_change_nothing(factor, offset):
    rows = np.column_stack([column(0, 1, 10, 12, 30) * factor + offset, np.full(5, 1e300)])
    fit = ct.kmeans(rows, 3)
    assert fit.labels.to_list() == fit.predict(rows).to_list() == [1, 1, 2, 2, 3]
    assert (fit.centers[:, 0].to_numpy() - offset) / factor == pytest.approx([0.5, 11, 30])


def test_tol_stops_once_the_centers_barely_move():
    rows = blobs(5000, 2, 1)
    fit = ct.kmeans(rows, init=rows[:2], tol=0.02)
    largest = fit.history.group_by("iteration").max().sort("iteration")["change"]
    assert largest[-1] <= 0.02 * np.linalg.norm(rows[0] - rows[1]) < largest[:-1].min()
    assert fit.converged


def test_anova_is_the_one_way_analysis():
    rows = blobs(60)
    fit = ct.kmeans(rows, 3)
    expected = f_oneway(*(rows[fit.assigned == c] for c in range(3)))
    np.testing.assert_allclose(fit.anova()[["f", "p"]], np.transpose(expected), rtol=1e-9)


def test_a_result_prints_pickles_and_clusters_columns():
    fit = ct.kmeans(column(0, 1, 10, 11), 2)
    assert repr(pickle.loads(pickle.dumps(fit))) == (
        "<Partition of 4 rows by kmeans into 2 clusters of 2, 2: loss 1; "
        "10 of 10 starts reached it>"
    )
    by_column = ct.kmeans(np.array([[0, 0, 9], [1, 2, 9.0]]), 2, axis="columns")
    assert by_column.labels.to_list() == [1, 1, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Say how many clusters"),
        ({"k": 2.5}, "k must be a whole number"),
        ({"k": 3, "init": [[0, 0], [1, 1]]}, "k is 3, but the start has 2 centers"),
        ({"init": [[0], [1]]}, "The array has 1 column"),
        ({"init": [[0, np.nan]]}, "Center 1 of init has no usable value for 'column_2'"),
        ({"k": 2, "init": "frstk"}, "Did you mean 'firstk'"),
        ({"k": 2, "init": "spss", "starts": 3}, "only one"),
        ({"k": 2, "exclude": True}, "exclude is for"),
        ({"k": 2, "tol": -1}, "tol must be"),
        ({"k": 2, "max_iter": 0}, "max_iter must be"),
        ({"k": 2, "metric": "cosine"}, "kmedoids takes any metric"),
        ({"groups": [1, 2]}, "groups has 2 values for 9 rows"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(ct.InputError, match=message):
        ct.kmeans(blobs(9, 2), **arguments)


@pytest.mark.parametrize("outlier", [1e15, 9.97e36, 1e150])
def test_a_fill_value_leaves_the_other_means_exact(outlier):
    rows = blobs(300, 2)
    spoiled = np.vstack([rows, [outlier, -outlier]])
    fit, plain = ct.kmeans(spoiled, init=spoiled[[0, 1, 2, -1]]), ct.kmeans(rows, init=rows[:3])
    np.testing.assert_allclose(fit.references[:3], plain.references, rtol=1e-13)
    assert ct.divide(spoiled, 5).cut(5).head(300).equals(ct.divide(rows, 4).cut(4))
