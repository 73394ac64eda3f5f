import numpy as np
import pytest
from matplotlib.figure import Figure

import cohortree as ct
from cluster.samples import answers, blobs, patients, squares

RANDOM = np.random.default_rng(5)
NOISE = {
    "normal": RANDOM.normal(size=(200, 4)),
    "correlated": RANDOM.normal(size=(200, 1)) * 3 + RANDOM.normal(size=(200, 3)),
    "skewed": RANDOM.lognormal(size=(200, 2)),
    "even": RANDOM.random((200, 2)),
    "coins": RANDOM.random((200, 6)) < 0.4,
}
SQUARE = np.array([[0, 0], [0, 9], [9, 0], [9, 9]]).repeat(40, 0) + RANDOM.normal(size=(160, 2))


@pytest.mark.parametrize(
    "method", ["ward", "average", "divisive", "kmeans", "kmedians", "kmedoids"]
)
def test_four_clusters_are_found(method):
    choice = ct.choose_k(SQUARE, 7, method=method, references=5)
    assert choice.k == 4
    assert set(choice.favorites.values()) == {4}
    assert choice.reason.startswith("4 clusters are suggested")


@pytest.mark.parametrize("seed", range(6))
def test_the_gap_of_k_medoids_does_not_hang_on_which_two_medoids_win(seed):
    """One corner against three is as good as two against two, but not by the sum of squares."""
    choice = ct.choose_k(SQUARE, 5, method="kmedoids", references=20, seed=seed)
    assert choice.favorites["gap"] == 4


@pytest.mark.parametrize("name", NOISE)
def test_one_population_has_no_clusters(name):
    choice = ct.choose_k(NOISE[name], 6, references=3)
    assert not choice.has_clusters
    assert choice.reason.startswith("No clusters are evident")
    assert choice.best > 1


def test_mixed_columns_and_a_bare_matrix():
    table = patients(150)[0]
    assert ct.choose_k(table, 6).k == ct.choose_k(ct.twostep(table), 5).k == 3
    choice = ct.choose_k(ct.linkage(ct.Distances.from_condensed(ct.distances(SQUARE).condensed)))
    assert (choice.k, choice.p, choice.table["explained"].count()) == (4, None, 0)


def test_the_indexes_follow_their_definitions():
    rows, times = blobs(50), np.arange(50) % 3 + 1
    tree = ct.linkage(rows, weights=times)
    row = ct.choose_k(tree, [3], references=0).table.row(0, named=True)
    rows, labels, finer = (np.repeat(a, times, 0) for a in (rows, tree.cut(3), tree.cut(4)))
    total, within = squares(rows, np.zeros(len(rows))), squares(rows, labels)
    means = np.array([rows[labels == c].mean(0) for c in (1, 2, 3)])
    radii = [np.linalg.norm(rows[labels == c] - means[c - 1], axis=1).mean() for c in (1, 2, 3)]
    worst = [
        max((radii[a] + radii[b]) / np.linalg.norm(means[a] - means[b]) for b in {0, 1, 2} - {a})
        for a in range(3)
    ]
    split = next(labels == c for c in (1, 2, 3) if len(set(finer[labels == c])) > 1)
    whole, parts = squares(rows[split], labels[split]), squares(rows[split], finer[split])
    expected = {
        "explained": 1 - within / total,
        "calinski_harabasz": (total - within) / 2 / (within / (len(rows) - 3)),
        "davies_bouldin": np.mean(worst),
        "duda_hart": parts / whole,
        "pseudo_t2": (whole - parts) / (parts / (split.sum() - 2)),
        "silhouette": ct.silhouette(rows, labels).mean(),
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)


def test_the_gap_of_even_rows_is_nil_and_that_of_two_points_is_known():
    even = ct.choose_k(np.random.default_rng(1).random(400), 4).table
    assert (even["gap"].abs() < 2 * even["gap_se"]).all()
    # Two ends have a variance of 1/4, and an even spread between them 1/12.
    ends = ct.choose_k(np.arange(400) % 2, 1).table
    assert ends["gap"].item() == pytest.approx(np.log(1 / 3), abs=0.03)


def test_a_large_table_is_sampled_whatever_its_order():
    rows = SQUARE.repeat(70, 0) + np.random.default_rng(0).normal(0, 0.3, (11_200, 2))
    choice, again = (ct.choose_k(ct.divide(t), 5, references=2) for t in (rows, rows[::-1]))
    assert (choice.k, len(choice.notes)) == (4, 2)
    assert (again.p, again.favorites) == (choice.p, choice.favorites)
    np.testing.assert_allclose(again.table.drop("note"), choice.table.drop("note"), atol=1e-9)
    exact = ct.silhouette(rows, ct.divide(rows).cut(4)).mean()
    assert choice.table["silhouette"][3] == pytest.approx(exact, abs=0.005)


@pytest.mark.parametrize(
    "rows", [[[1.0, 2.0]], np.ones((5, 2)), [[0.0], [1.0]], answers(12, columns=2)]
)
def test_tiny_tables_get_an_answer(rows):
    choice = ct.choose_k(rows, references=2)
    assert choice.k in choice.table["k"]
    assert repr(choice).startswith(choice.reason)
    choice.plot(Figure().add_subplot())


def test_the_figures_show_the_numbers():
    fit, choice = ct.kmeans(SQUARE, 4), ct.choose_k(SQUARE, 6, references=0)
    panels = {
        panel.get_title("left") or panel.get_title(): panel
        for panel in choice.plot(Figure().add_subplot()).child_axes
    }
    assert panels["Silhouette (high is good)"].lines[-1].get_xydata().tolist() == [
        [4, choice.table["silhouette"][3]]
    ]
    bands = fit.plot_silhouette(Figure().add_subplot()).patches
    assert sorted(np.concatenate([band.get_data().values for band in bands])) == sorted(
        ct.silhouette(fit)
    )
    for metric in ("euclidean", "minkowski(2.000001)"):
        ax = ct.plot_clusters(SQUARE, fit, metric, ax=Figure().add_subplot())
        places = np.concatenate([line.get_xydata() for line in ax.lines])
        expected = ct.distances(SQUARE[np.argsort(fit.assigned, kind="stable")]).condensed
        np.testing.assert_allclose(ct.distances(places).condensed, expected, atol=1e-3)


def test_mistakes_are_named():
    with pytest.raises(ct.InputError, match="fixes the number of clusters"):
        ct.choose_k(ct.kmeans(SQUARE, init=SQUARE[:2]))
    with pytest.raises(ct.InputError, match="already clustered"):
        ct.choose_k(ct.linkage(SQUARE), scale="z")
    with pytest.raises(ct.InputError, match="Did you mean 'kmeans'"):
        ct.choose_k(SQUARE, method="kmens")


@pytest.mark.parametrize("metric", ["euclidean", "russellrao"])
def test_counts_that_share_their_distances_have_the_silhouettes_of_each_alone(metric):
    random = np.random.default_rng(0)
    rows, weights = random.random((400, 9)) < 0.4, random.integers(1, 4, 400)
    options = {"metric": metric, "weights": weights}
    choice = ct.choose_k(rows, range(2, 7), method="kmedoids", references=0, **options)
    for k, shared in choice.table["k", "silhouette"].rows():
        alone = ct.indexes(ct.kmedoids(rows, k, **options))["silhouette"].item()
        assert shared == pytest.approx(alone, abs=1e-12)
