"""Latent classes: the likelihood, its maximum, its standard errors, and the promises."""

import math
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import special, stats

import cohortree as ct
from cohortree.cluster.classes.engine import COVARIANCES
from cohortree.cluster.classes.ratio_tests import quadratic_tail

pytestmark = pytest.mark.filterwarnings("ignore::cohortree.CohortreeWarning")

DESIGN = ct.Survey(weight="weight", stratum="stratum", psu="psu")


def answers(people=600, items=6, seed=0):
    rng = np.random.default_rng(seed)
    chances = np.where(rng.random((people, 1)) < 0.35, 0.8, 0.2)
    return 1.0 * (rng.random((people, items)) < chances)


def mixed(people=300, seed=0):
    """Two classes on two yes/no items, a nominal one and three numbers, each with gaps."""
    rng = np.random.default_rng(seed)
    is_second = rng.random((people, 1)) < 0.4
    columns = {f"q{at}": rng.random(people) < 0.25 + 0.5 * is_second[:, 0] for at in (1, 2)}
    columns["place"] = np.array(list("abc"))[rng.binomial(2, 0.3 + 0.4 * is_second[:, 0])]
    numbers = rng.normal(size=(people, 3)) + 0.5 * rng.normal(size=(people, 1)) + 2.5 * is_second
    table = pl.DataFrame(columns | dict(zip("xyz", (numbers * [1, 10, 0.1] + 50).T, strict=True)))
    return pl.DataFrame([c.scatter(np.flatnonzero(rng.random(people) < 0.1), None) for c in table])


def designed(table, seed=0):
    rng = np.random.default_rng(seed)
    unit = rng.integers(0, 24, table.height)
    return table.with_columns(
        weight=rng.lognormal(5, 0.5, table.height), stratum=unit // 3, psu=unit % 3
    )


def log_joint(table, shares, probabilities, means, matrices):
    """log P(class, answers) for each row of `mixed`, straight from the model's definition."""
    numbers, found = table["x", "y", "z"].to_numpy(), np.tile(np.log(shares), (table.height, 1))
    names = {"true": "yes", "false": "no"}
    for number, column, category, chance in probabilities:
        given = table[column].cast(pl.String).replace(names) == category
        found[given.fill_null(False).to_numpy(), number - 1] += math.log(chance)
    for given in np.unique(~np.isnan(numbers), axis=0):
        rows = (~np.isnan(numbers) == given).all(axis=1)
        for at in range(len(shares) * given.any()):
            normal = stats.multivariate_normal(means[at, given], matrices[at][np.ix_(given, given)])
            found[rows, at] += normal.logpdf(numbers[np.ix_(rows, given)])
    return found


def estimates(fit):
    matrices = np.zeros((fit.k, 3, 3))
    for number, first, second, value in fit.covariances[:, :4].iter_rows():
        a, b = "xyz".index(first), "xyz".index(second)
        matrices[number - 1, [a, b], [b, a]] = value
    means = fit.means["estimate"].to_numpy().reshape(fit.k, 3)
    return fit.shares["estimate"].to_numpy(), fit.probabilities[:, :4].rows(), means, matrices


@pytest.mark.parametrize("covariance", COVARIANCES)
def test_a_mixed_table_with_gaps_and_weights_is_at_a_maximum_of_its_likelihood(covariance):
    table = designed(mixed())
    fit = ct.latent_classes(table, 2, covariance=covariance, survey=DESIGN)
    weights = table["weight"].to_numpy() / table["weight"].mean()
    shares, probabilities, means, matrices = estimates(fit)
    joint = log_joint(table, shares, probabilities, means, matrices)
    assert fit.labels.count() == fit.n == table.height
    assert fit.log_likelihood == pytest.approx(weights @ special.logsumexp(joint, 1), abs=1e-8)
    np.testing.assert_allclose(fit.posterior, special.softmax(joint, 1), atol=1e-10)
    np.testing.assert_allclose(weights @ fit.posterior.to_numpy() / fit.n, shares, atol=1e-7)
    for step in (-1e-3, 1e-3):
        for moved in ((means + step * np.eye(2, 3), matrices), (means, matrices * (1 + step))):
            joint = log_joint(table, shares, probabilities, *moved)
            assert weights @ special.logsumexp(joint, 1) < fit.log_likelihood


@pytest.mark.parametrize("covariance", ["equal_diagonal", "diagonal", "equal_full", "full"])
def test_the_information_of_numbers_with_gaps_is_the_likelihoods_curvature(covariance):
    rng = np.random.default_rng(0)
    values = rng.normal(3 * rng.integers(0, 2, (300, 1)), [1, 2, 1.5])
    values[rng.random(values.shape) < 0.15] = np.nan
    model = ct.latent_classes(values, 2, covariance=covariance)._comparison.information(2)
    patterns, layout, steps = model.sample.patterns, model.layout, rng.normal(size=model.size)
    move = np.zeros(model.table.size)
    for step, (rising, falling) in zip(steps, model._entries, strict=True):
        move[rising] += step
        move[falling] -= step
    move = move.reshape(model.table.shape)
    for row in move if layout.is_full else ():
        layout.matrix(row)[:] += np.triu(layout.matrix(row), 1).T
    low, middle, high = (
        patterns.expect(model.table + length * move)[1] @ patterns.weights
        for length in (-1e-4, 0, 1e-4)
    )
    curvature = steps @ np.linalg.solve(model.inverse, steps)
    assert (2 * middle - low - high) / 1e-8 == pytest.approx(curvature, rel=1e-4)


def test_the_errors_are_a_jackknifes_over_the_psus():
    table = designed(mixed(3000))
    fit = ct.latent_classes(table, 2, covariance="full", survey=DESIGN, starts=2)
    parts = ("shares", "probabilities", "means", "covariances")

    def stacked(fit, name):
        return np.concatenate([getattr(fit, part)[name] for part in parts])

    squares = 0
    for stratum, psu in np.ndindex(8, 3):
        is_near = pl.col("stratum") == stratum
        rest = table.filter(~is_near | (pl.col("psu") != psu))
        rest = rest.with_columns(pl.col("weight") * (1 + is_near / 2))
        again = ct.latent_classes(rest, 2, covariance="full", survey=DESIGN, starts=2)
        squares += 2 / 3 * (stacked(again, "estimate") - stacked(fit, "estimate")) ** 2
    np.testing.assert_allclose(stacked(fit, "se"), np.sqrt(squares), rtol=0.04)
    reach = (fit.means["upper"] - fit.means["estimate"]) / fit.means["se"]
    assert reach.to_list() == pytest.approx([stats.t.ppf(0.975, 16)] * 6)


def test_frequencies_are_repeated_rows():
    rows, counts = np.unique(answers(), axis=0, return_counts=True)
    long = ct.latent_classes(answers(), [1, 2], replicates=9)
    short = ct.latent_classes(rows, [1, 2], replicates=9, weights=counts)
    assert_frame_equal(short.selection, long.selection)
    assert_frame_equal(short.probabilities, long.probabilities)


def test_the_scale_of_sampling_weights_changes_nothing():
    table = designed(pl.DataFrame(answers()))
    fit = ct.latent_classes(table, survey=DESIGN)
    again = ct.latent_classes(table.with_columns(pl.col("weight") * 1000), survey=DESIGN)
    assert_frame_equal(again.selection["k", "bic"], fit.selection["k", "bic"])
    assert fit.bic == pytest.approx(-2 * fit.log_likelihood + 13 * math.log(600))


def test_the_bic_chooses_and_the_tests_agree():
    fit = ct.latent_classes(answers(), replicates=39)
    assert fit.selection["selected"].to_list() == [False, True, False, False]
    assert fit.selection["blrt_p"][1] == 1 / 40
    assert fit.selection["blrt_p"][2] > 0.05 > fit.selection["vlmr_p"][1]
    assert fit.at(3).log_likelihood == ct.latent_classes(answers(), 3).log_likelihood


def test_an_executor_changes_no_bootstrap_test():
    with ThreadPoolExecutor(2) as pool:
        shared = ct.latent_classes(mixed(), [2, 3], replicates=12, executor=pool)
    assert_frame_equal(
        shared.selection, ct.latent_classes(mixed(), [2, 3], replicates=12).selection
    )


def test_a_design_gets_no_bootstrap_test_and_the_reason():
    with pytest.warns(ct.CohortreeWarning, match="simple random samples"):
        fit = ct.latent_classes(designed(mixed()), [1, 2], survey=DESIGN, replicates=9)
    assert fit.selection["blrt_p", "vlmr_p"].count().row(0) == (0, 1)


@pytest.mark.parametrize("df", [1, 2, 7, 40])
def test_the_tail_of_a_quadratic_form_is_chi_squares(df):
    for p in (0.9, 0.05, 0.001):
        found = quadratic_tail(3 * stats.chi2.isf(p, df), np.full(df, 3.0))
        assert found == pytest.approx(p, abs=1e-5)


def test_the_residuals_name_the_pair_that_is_related_within_classes():
    rows = answers(2000, 8)
    assert not ct.latent_classes(rows, 2).residuals["dependent"].any()
    rows[:500, 5] = rows[:500, 2]
    worst = ct.latent_classes(rows, 2).residuals.row(0, named=True)
    assert (worst["first"], worst["second"], worst["dependent"]) == ("column_3", "column_6", True)


def ratings(rng, centers):
    return np.rint(1 + 4 * centers + rng.normal(size=centers.shape)).clip(1, 5)


def rare_answers(rng, centers):
    return rng.random(centers.shape) < centers * [1, 1, 0.1, 0.1, 1, 0.05, 1, 1]


@pytest.mark.parametrize("draw", [ratings, rare_answers])
def test_answers_that_are_rare_in_a_class_make_no_pair_dependent(draw):
    centers = np.array([[0.1] * 8, [0.85] * 4 + [0.15] * 4, [0.15] * 2 + [0.85] * 6])
    tables = [draw(rng, centers[rng.choice(3, 800)]) for rng in np.random.default_rng(0).spawn(8)]
    found = [ct.latent_classes(table, 3, starts=5).residuals for table in tables]
    assert sum(each["dependent"].any() for each in found) <= 2
    assert 0.005 < (pl.concat(found)["p"] < 0.05).mean() < 0.09


def test_a_column_that_repeats_another_is_named():
    table = mixed().with_columns(reversed=~pl.col("q1"), inches=pl.col("x") / 2.54 + 1)
    named = "Column 'reversed' repeats 'q1', 'inches' repeats 'x'\\."
    with pytest.warns(ct.CohortreeWarning, match=named):
        ct.latent_classes(table, 1)


def test_columns_that_differ_in_one_row_are_no_copies(recwarn):
    rows = answers(2000)
    rows[:, 1], rows[1, :2] = rows[:, 0], [0, 1]
    ct.latent_classes(rows, 1)
    assert not recwarn.list


def test_more_parameters_than_people_are_said():
    with pytest.warns(ct.CohortreeWarning, match=r"more parameters \(13\) than people \(10\)"):
        ct.latent_classes(answers(10), 2)


def test_whole_weights_that_are_not_taken_for_people_are_said():
    with pytest.warns(ct.CohortreeWarning, match="look like sampling weights"):
        assert ct.latent_classes(answers(), 2, weights=2 + np.arange(600) % 5).n == 600


def test_one_class_gets_its_verdict():
    fit = ct.latent_classes(np.random.default_rng(0).random((500, 6)) < 0.4)
    found = ct.assess(fit)
    assert (fit.k, found.verdict, found.replicates) == (1, "unrelated", 0)
    assert "only one cluster" in repr(found)


def test_choose_k_stops_two_past_the_classes():
    assert ct.choose_k(ct.latent_classes(answers()), references=0).table["k"].max() == 4


@pytest.mark.parametrize(
    ("items", "k", "reason"), [(2, 2, "can identify 3"), (4, 3, "only 13 of its 14")]
)
def test_a_model_that_is_not_identified_is_never_selected(items, k, reason):
    with pytest.warns(ct.CohortreeWarning, match=reason):
        fit = ct.latent_classes(answers(5000, items), range(1, k + 1))
    assert fit.k == k - 1
    assert not fit.at(k).shares["se"].count()
    assert not ct.latent_classes(answers(5000, items), k).selection["selected"].any()


def test_a_probability_of_0_is_said_and_has_no_error():
    rows = answers(2000, 8)
    rows[rows[:, 1:].sum(axis=1) < 5, 0] = 0
    with pytest.warns(ct.CohortreeWarning, match="probability of 'column_1' is 0 or 1"):
        found = ct.latent_classes(rows, 2).probabilities
    assert found.filter("boundary")["class", "column"].unique().rows() == [(1, "column_1")]
    assert found["se"].is_null().equals(found["boundary"])


def test_a_variance_that_collapses_is_said_and_not_selected():
    values = np.r_[np.zeros(200), np.random.default_rng(0).normal(6, 1, 200)]
    with pytest.warns(ct.CohortreeWarning, match="collapses"):
        fit = ct.latent_classes(values[:, None], [1, 2], covariance="diagonal")
    assert fit.k == 1


@pytest.mark.parametrize("row", [0, 1, -1])
def test_a_number_stays_a_number_wherever_its_gap_is(row):
    values = np.random.default_rng(0).normal(size=(300, 1))
    values[row] = np.nan
    fit = ct.latent_classes(np.c_[values, answers(300)], 1)
    assert fit.means["estimate"].to_list() == pytest.approx([np.nanmean(values)])


def test_a_long_tail_is_named():
    rows = np.random.default_rng(0).normal(size=(500, 2))
    rows[:, 1] = np.exp(rows[:, 1])
    with pytest.warns(ct.CohortreeWarning, match="of 'column_2' are very skewed"):
        ct.latent_classes(rows, 2)


AWKWARD = {
    "one row": [[1.0, 0.0, 2.5]],
    "equal rows": np.ones((30, 4)),
    "a copied number": np.random.default_rng(0).normal(size=(60, 1)).repeat(3, axis=1),
    "a copied item": answers(60, 1).repeat(5, axis=1),
    "more columns than rows": np.random.default_rng(0).normal(size=(5, 12)),
    "an outlier": np.r_[np.random.default_rng(0).normal(size=(60, 2)), [[1e9, 0]]],
    "columns that never meet": np.where(np.eye(2).repeat(30, 0), np.arange(60.0)[:, None], np.nan),
}


@pytest.mark.parametrize("covariance", COVARIANCES)
@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_an_awkward_table_gets_every_table_and_no_nonsense(name, covariance):
    fit = ct.latent_classes(AWKWARD[name], covariance=covariance, starts=4, replicates=3, max_k=3)
    assert fit.posterior.sum_horizontal().to_list() == pytest.approx([1] * len(AWKWARD[name]))
    assert fit.predict(AWKWARD[name]).equals(fit.labels)
    parts = "selection shares probabilities means covariances classification residuals"
    for part in parts.split():
        for column in getattr(fit, part).select(pl.col(pl.Float64)):
            assert column.drop_nulls().is_finite().all(), (part, column.name)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "k"),
        ({"k": []}, "no number of classes"),
        ({"covariance": "round"}, "equal_diagonal"),
        ({"tol": -1}, "tol"),
        ({"scale": "range"}, "as they are"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ct.InputError, match=message):
        ct.latent_classes(answers(), **options)


TABLES = {
    "items": lambda: pl.DataFrame(answers(500, 12)),
    "many patterns": lambda: pl.DataFrame(answers(20_000, 70)),
    "mixed": mixed,
    "design": lambda: designed(mixed()),
}


def fitted(table, covariance="full"):
    survey = DESIGN if "psu" in table.columns else None
    return ct.latent_classes(table, 3, covariance=covariance, survey=survey, starts=4)


@pytest.mark.parametrize("name", TABLES)
def test_the_order_of_the_rows_changes_no_bit(name):
    table = TABLES[name]()
    order = np.random.default_rng(1).permutation(table.height)
    fit, shuffled = fitted(table), fitted(table[order])
    assert shuffled.log_likelihood == fit.log_likelihood
    assert shuffled.posterior.equals(fit.posterior[order])


@pytest.mark.parametrize(
    ("name", "covariance"), [*((name, "full") for name in TABLES), ("mixed", "equal_diagonal")]
)
def test_threads_and_simd_change_no_bit(name, covariance):
    table, found = TABLES[name](), set()
    for threads, simd in enumerate(ct.simd_levels(), 1):
        with ct.settings(threads=threads, simd=simd):
            fit = fitted(table, covariance)
            found.add((fit.ends.tobytes(), fit.memberships.tobytes(), fit.model().to_json()))
    assert len(found) == 1


def test_copies_of_rows_take_no_memory_for_each_class():
    rows = np.tile(answers(100, 10).astype(np.uint8), (3000, 1))
    peaks = []
    for k in (2, 2, 12):
        tracemalloc.start()
        assert ct.latent_classes(rows, k, starts=1).classification.height == k
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 8 * len(rows)


def test_a_saved_model_gives_the_posteriors_and_a_pickle_the_errors(tmp_path):
    fit = fitted(table := designed(mixed()))
    fit.save(tmp_path / "model.json")
    found = ct.load(tmp_path / "model.json").assign(table[:, :6].reverse()[:, ::-1]).reverse()
    assert found["cluster"].equals(fit.labels)
    assert_frame_equal(found[:, 2:], fit.posterior)
    assert_frame_equal(pickle.loads(pickle.dumps(fit)).means, fit.means)


def test_a_new_category_counts_as_a_gap():
    model, row = ct.latent_classes(mixed(), 2).model(), mixed().drop_nulls()[:1]
    with pytest.warns(ct.CohortreeWarning, match="'elsewhere'"):
        found = model.assign(row.with_columns(place=pl.lit("elsewhere")))
    assert_frame_equal(found, model.assign(row.with_columns(place=pl.lit(None, pl.String))))


@pytest.mark.parametrize("table", [answers(), mixed(), designed(mixed())], ids=range(3))
def test_assess_finds_clear_classes_stable(table):
    fit = ct.latent_classes(table, 2, survey=DESIGN if table.shape[1] > 6 else None)
    assert ct.assess(fit, replicates=19).clusters["stable"].all()


def test_the_profile_plot_and_the_criteria_are_drawn():
    fit = ct.latent_classes(mixed())
    assert "place: a" in {text.get_text() for text in fit.plot().texts}
    assert "Adjusted BIC" in {text.get_text() for text in fit.plot_selection().texts}
