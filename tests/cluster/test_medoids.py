import numpy as np
import pytest

import cohortree as ct
from cluster.samples import answers, blobs, patients


@pytest.mark.parametrize(
    ("rows", "metric", "k"),
    [
        (blobs(70), "euclidean", 5),
        (blobs(45, 20), "cityblock", 1),
        (blobs(60), "cosine", 3),
        # Gains that single precision cannot see beside the loss, and values beyond its range.
        (np.vstack([blobs(70), blobs(70)[:30] + 1e7]), "euclidean", 1),
        (blobs(70) * 1e60, "euclidean", 4),
        (answers(80), "jaccard", 6),
        (patients(50)[0], "gower", 4),
    ],
)
def test_no_swap_lowers_the_loss(rows, metric, k):
    fit, square = ct.kmedoids(rows, k, metric), ct.distances(rows, metric).square()
    medoids = list(fit.medoids)
    assert fit.loss == pytest.approx(square[medoids].min(axis=0).sum())
    np.testing.assert_allclose(fit.distances.to_numpy(), square[medoids].min(axis=0), atol=1e-12)
    assert fit.labels[medoids].to_list() == list(range(1, k + 1))
    assert fit.predict(rows).equals(fit.labels)
    for out in range(k):
        rest = np.delete(square[medoids], out, axis=0).min(axis=0, initial=np.inf)
        assert np.minimum(square, rest).sum(axis=1).min() > fit.loss * (1 - 1e-9)


@pytest.mark.parametrize("sample", [None, 300])
def test_order_threads_and_simd_change_nothing(sample):
    rows, order = blobs(1300).round(), np.random.default_rng(0).permutation(1300)
    fit = ct.kmedoids(rows, 6, sample=sample)
    assert ct.kmedoids(rows[order], 6, sample=sample).labels.equals(fit.labels[order])
    for threads, simd in enumerate(ct.simd_levels(), 1):
        with ct.settings(threads=threads, simd=simd):
            again = ct.kmedoids(rows, 6, sample=sample)
        assert (again.medoids, again.loss) == (fit.medoids, fit.loss)


@pytest.mark.parametrize("sample", [None, 10])
def test_counts_that_are_searched_together_end_as_they_do_alone(sample):
    rows = blobs(400)
    alone = [ct.kmedoids(rows, k, sample=sample) for k in (1, 2, 5, 9)]
    together = alone[0].specification._fits(alone[0].source, [1, 2, 5, 9])
    for fit, other in zip(alone, together, strict=True):
        assert (fit.medoids, fit.iterations) == (other.medoids, other.iterations)
        assert np.array_equal(fit.ends, other.ends)


def test_a_sample_comes_close_and_its_loss_is_over_all_rows():
    rows = blobs(3000)
    whole, sampled = ct.kmedoids(rows, 4), ct.kmedoids(rows, 4, sample=500)
    assert (whole.sample, sampled.sample) == (None, 500)
    assert whole.loss <= sampled.loss < 1.04 * whole.loss
    assert sampled.loss == pytest.approx(sampled.distances.sum())


def test_starts_that_share_out_a_sample_end_as_low_as_a_full_search():
    rows = blobs(6000)
    whole, sampled = ct.kmedoids(rows, 4), ct.kmedoids(rows, 4, sample=5000)
    assert (sampled.sample, len(sampled.ends)) == (5000, 8)
    assert sampled.loss == pytest.approx(whole.loss, rel=1e-3)
    together = list(sampled.specification._fits(sampled.source, [2, 4, 30]))
    assert together[1].medoids == sampled.medoids


def test_a_sample_does_not_miss_a_few_far_rows():
    rows = blobs(5000)
    rows[:3] += 1e5
    for seed in range(5):
        assert ct.kmedoids(rows, 3, sample=100, seed=seed).sizes.min() == 3


def test_a_matrix_gives_what_its_rows_give():
    rows, times = blobs(90), np.arange(90) % 3 + 1
    matrix = ct.Distances.from_square(ct.distances(rows).square())
    fit = ct.kmedoids(matrix, 4, weights=times)
    assert set(fit.medoids) == set(ct.kmedoids(rows, 4, weights=times).medoids)
    assert fit.loss == pytest.approx(ct.kmedoids(rows.repeat(times, 0), 4).loss)
    with pytest.raises(ct.InputError, match="came from a matrix"):
        fit.predict(rows)


@pytest.mark.filterwarnings("ignore::cohortree.CohortreeWarning")
@pytest.mark.parametrize("metric", ["gower", "cityblock"])
def test_gaps_are_skipped_pair_by_pair(metric):
    rows = blobs(40, 4)
    rows[np.arange(12), np.arange(12) % 4] = np.nan
    fit = ct.kmedoids(rows, 3, metric, missing="pairwise")
    square = ct.distances(rows, metric, missing="pairwise").square()[list(fit.medoids)]
    assert fit.loss == pytest.approx(square.min(axis=0).sum())
    assert (fit.assigned == square.argmin(axis=0)).all()


def test_centers_are_the_tables_own_rows():
    table, kind = patients(120)
    fit = ct.kmedoids(table, 3)
    assert fit.centers.equals(table[list(fit.medoids)])
    assert ct.agreement(fit, kind).adjusted_rand > 0.95
