"""Tables with categories, and rows with gaps."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

import cohortree as ct
from cohortree.associations.reproduction import reproducing_columns
from cohortree.features.filling import fill_gaps
from simulations import mixed_table

pytestmark = pytest.mark.filterwarnings("ignore::cohortree.CohortreeWarning")

METHODS = {
    "ward": lambda table, **how: ct.linkage(table, **how).model(3),
    "divide": lambda table, **how: ct.divide(table, 3, **how).model(3),
    "kmeans": lambda table, **how: ct.kmeans(table, 3, **how).model(),
    "kmedians": lambda table, **how: ct.kmedians(table, 3, **how).model(),
    "kmedoids": lambda table, **how: ct.kmedoids(table, 3, **how).model(),
}


def simulated(seed=0, rows=300):
    table, member = mixed_table(np.random.default_rng(seed), rows)
    return pl.DataFrame(table), member


def with_gaps(table, share, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        [
            column.clone().scatter(np.flatnonzero(rng.random(len(column)) < share), None)
            for column in table
        ]
    )


def ari(labels, member):
    return ct.agreement(labels.drop_nulls(), member[labels.is_not_null().to_numpy()]).adjusted_rand


def test_the_default_finds_the_groups_beside_unrelated_categories():
    tables = [simulated(seed) for seed in range(30)]
    assert np.mean([ari(ct.linkage(table).cut(3), member) for table, member in tables]) >= 0.8


@pytest.mark.parametrize(
    ("metric", "kernel", "height"),
    [(None, "euclidean", 0.5**0.5), ("mixed_cityblock", "cityblock", 0.5)],
)
def test_the_measure_is_of_z_scores_and_indicators(metric, kernel, height):
    table, _ = simulated(rows=40)
    numbers = table.drop("sex", "region").to_numpy()
    scores = (numbers - numbers.mean(axis=0)) / numbers.std(axis=0, ddof=1)
    indicators = table["sex", "region"].to_dummies().to_numpy() * height
    assert_allclose(ct.distances(table, metric).condensed, pdist(np.c_[scores, indicators], kernel))


@pytest.mark.parametrize("scale", [None, "auto"])
@pytest.mark.parametrize("dropped", [[], ["region"]])
def test_spelling_and_idle_columns_change_nothing_even_with_ties(scale, dropped):
    table = simulated()[0].drop(dropped).with_columns(pl.col(pl.Float64).round())
    is_male = pl.col("sex") == "M"
    spellings = [
        *(is_male, ~is_male, is_male.cast(int), 2 - is_male.cast(int)),
        pl.when(is_male).then(pl.lit("no")).otherwise(pl.lit("yes")),
        pl.when(is_male).then(pl.lit("Boy")).otherwise(pl.lit("Girl")),
    ]
    comments = [f"remark {row}" if row % 3 else "none" for row in range(table.height)]
    others = [table.with_columns(sex=spelling) for spelling in spellings]
    others.append(table.with_columns(language=pl.lit("EN"), wave=7, said=pl.Series(comments)))
    expected = ct.linkage(table, scale=scale).cut([3, 12])
    for other in others:
        assert ct.linkage(other, scale=scale).cut([3, 12]).equals(expected)


def test_a_chosen_scale_treats_two_words_as_it_does_0_and_1():
    table = simulated()[0].drop("region")
    words, digits = (
        ct.linkage(own, scale="z") for own in (table, table.with_columns(pl.col("sex") == "M"))
    )
    assert_allclose(words.heights, digits.heights)
    assert_allclose(ct.linkage(table, **words.arguments).heights, words.heights)


def test_constant_text_leaves_a_table_of_numbers_as_it_is():
    numbers = simulated()[0].drop("sex", "region")
    with pytest.warns(ct.CohortreeWarning, match="constant.*'language'"):
        tree = ct.linkage(numbers.with_columns(language=pl.lit("EN")))
    assert_allclose(tree.heights, ct.linkage(numbers).heights)


def test_rare_categories_form_no_cluster():
    table, member = simulated(rows=900)
    rng, rows = np.random.default_rng(1), np.arange(900)
    rare = {
        "twin": rows < 4,
        "born": np.where(rows % 150, "here", np.array(list("abc"))[rows // 300]),
    }
    rare["town"] = np.char.add("town ", rng.integers(0, 100, 900).astype(str))
    with pytest.warns(ct.CohortreeWarning, match="'town' has 100 categories"):
        tree = ct.linkage(table.with_columns(**rare))
    assert tree.cut(8).unique_counts().min() > 20
    assert ari(tree.cut(3), member) > 0.75


def test_symptoms_outweigh_an_unrelated_age():
    rng = np.random.default_rng(0)
    member = rng.integers(0, 3, 300)
    ticks = {f"tick{j}": rng.random(300) < np.where(member == j % 3, 0.92, 0.05) for j in range(6)}
    table = pl.DataFrame(ticks | {"age": rng.uniform(20, 80, 300)})
    with pytest.warns(ct.CohortreeWarning, match="2 apart"):
        assert ari(ct.kmeans(table, 3).labels, member) > 0.85
    assert ari(ct.kmeans(table, 3, column_weights={"age": 1}).labels, member) < 0.7


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("options", [{}, {"column_weights": {"region": 0.5}}])
def test_every_method_saves_a_model_that_takes_gaps(name, options, tmp_path):
    (table, _), (new, member) = simulated(), simulated(1)
    new = with_gaps(new, 0.05)
    too_empty = new.select(pl.sum_horizontal(pl.all().is_null()) > 3).to_series()
    for fitted in (table, with_gaps(table, 0.05)):
        model = METHODS[name](fitted, **options)
        model.save(tmp_path / "model.json")
        labels = ct.load(tmp_path / "model.json").predict(new)
        assert labels.equals(model.predict(new))
        assert labels.is_null().equals(too_empty)
        assert ari(labels, member) > 0.7


def test_centers_hold_shares_and_can_start_another_fit():
    table, _ = simulated()
    fit = ct.kmeans(table, 3)
    shares = (
        table.group_by(fit.labels)
        .agg(pl.col("x0").mean(), (pl.col("region") == "N").mean(), (pl.col("sex") == "F").mean())
        .sort("cluster")
    )
    assert_allclose(fit.centers["x0", "region: N", "sex: F"], shares.drop("cluster"))
    assert ct.kmeans(table, init=fit.centers, max_iter=1).labels.equals(fit.labels)
    assert ct.kmeans(table, init=table.head(3)).k == 3
    assert fit.anova()["column"].to_list() == table.columns[:5]


def test_rows_with_gaps_go_by_the_values_that_they_have():
    # The far group is small, so a mean in the gaps would draw its rows to the other.
    rng, member = np.random.default_rng(0), (np.arange(400) < 40).astype(int)
    values = 8.0 * member[:, np.newaxis] + rng.normal(size=(400, 4))
    values[::4, :2], values[1, :3] = np.nan, np.nan
    table = pl.DataFrame(values, nan_to_null=True)
    with pytest.warns(ct.CohortreeWarning) as notices:
        labels = ct.linkage(table).cut(2)
    assert ["Left out 1 of 400" in str(n.message) for n in notices] == [True, False]
    assert "Placed 100 rows" in str(notices[1].message)
    assert (labels.is_null().arg_true().to_list(), ari(labels, member)) == ([1], 1)
    for dropping in (
        ct.linkage(table, missing="drop"),
        ct.linkage(values),
        ct.linkage(table, metric="L2"),
    ):
        assert dropping.cut(2).null_count() == 101


@pytest.mark.parametrize(("count", "unit"), [(1, 1), (7, 1e200), (33, 1e-200), (64, 1)])
def test_gaps_are_filled_from_the_nearest_point_on_the_other_columns(count, unit):
    rng = np.random.default_rng(count)
    values, weights = rng.normal(size=(9000, 5)), rng.uniform(0.2, 5, 5)
    points, gifts = rng.normal(size=(2, count, 5))
    values[rng.random(values.shape) < 0.2] = np.nan
    nearest = np.nansum((values[:, np.newaxis] - points) ** 2 * weights, axis=2).argmin(axis=1)
    expected = np.where(np.isnan(values), gifts[nearest], values * unit)
    assert (fill_gaps(values * unit, points * unit, gifts, weights) == expected).all()


def test_gaps_owe_nothing_to_the_order_and_the_fit_can_be_repeated():
    table = with_gaps(simulated()[0], 0.1)
    fit, order = ct.kmeans(table, 3), np.random.default_rng(0).permutation(table.height)
    assert ct.kmeans(table[order], 3).labels.equals(fit.labels[order])
    assert fit.predict(table).equals(fit.labels)
    assert ct.kmeans(table, **fit.arguments).labels.equals(fit.labels)


def test_the_checks_and_figures_take_a_mixed_table():
    table, _ = simulated(rows=200)
    tree = ct.linkage(with_gaps(table, 0.03))
    assert ct.choose_k(tree, references=3).k == 3
    assert ct.assess(tree, 3, replicates=39).structure["beats_null"].all()
    names = [label.get_text() for label in tree.plot_heat_map(3).get_xticklabels()]
    assert {"x0", "region: N"} <= set(names)
    assert "Component 1" in ct.kmeans(table, 3).plot().get_xlabel()


def test_a_few_columns_that_reproduce_the_clusters_are_found():
    rng = np.random.default_rng(0)
    answers, numbers = rng.integers(0, 2, (600, 8)), rng.normal(size=(600, 3))
    assert reproducing_columns(answers, 2 * answers[:, 1] + answers[:, 5]) == ((1, 5), 1, 1)
    assert reproducing_columns(numbers, np.digitize(numbers[:, 2], [-1, 0.5])).columns == (2,)
    assert reproducing_columns(answers, answers.sum(axis=1) > 4) is None
    assert reproducing_columns(np.arange(600)[:, None], answers[:, 0], unordered=[0]) is None
