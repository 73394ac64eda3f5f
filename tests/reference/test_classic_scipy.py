"""Measures, cuts and exports against SciPy, wherever SciPy has them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

import cohortree as ct

QUANTITIES = [
    *("euclidean", "sqeuclidean", "seuclidean", "mahalanobis", "cityblock", "chebyshev"),
    *("canberra", "braycurtis", "cosine", "correlation"),
]
BINARY = ["jaccard", "dice", "hamming", "rogerstanimoto", "russellrao", "sokalsneath", "yule"]
WEIGHTED = sorted(set(QUANTITIES) - {"seuclidean", "mahalanobis"})
METHODS = ["single", "complete", "average", "weighted", "centroid", "median", "ward"]


def normal(rows, columns):
    return np.random.default_rng(columns).normal(size=(rows, columns))


@pytest.mark.parametrize("columns", [3, 17, 70])
@pytest.mark.parametrize("metric", QUANTITIES)
def test_measures_of_quantities(metric, columns):
    rows = normal(90, columns)
    assert_allclose(ct.distances(rows, metric).condensed, pdist(rows, metric), 1e-9, 1e-14)


@pytest.mark.parametrize("p", [0.5, 1, 1.5, 3, 7])
def test_minkowski(p):
    rows = normal(40, 5)
    found = ct.distances(rows, "minkowski", p=p).condensed
    assert_allclose(found, pdist(rows, "minkowski", p=p), rtol=1e-12)


@pytest.mark.parametrize("columns", [30, 64, 200])
@pytest.mark.parametrize("metric", BINARY)
def test_binary_measures(metric, columns):
    rows = normal(50, columns) > 0.2
    assert_allclose(ct.distances(rows, metric).condensed, pdist(rows, metric), 1e-12, 1e-15)


@pytest.mark.parametrize("metric", WEIGHTED + BINARY)
def test_column_weights(metric):
    rows, weights = normal(30, 40), np.linspace(0.2, 3, 40)
    rows = rows > 0 if metric in BINARY else rows
    found = ct.distances(rows, metric, column_weights=weights).condensed
    assert_allclose(found, pdist(rows, metric, w=weights), 1e-10, 1e-14)


@pytest.mark.parametrize("method", METHODS)
def test_trees_and_what_follows_from_them(method):
    rows = normal(60, 4)
    tree, expected = ct.linkage(rows, method), hierarchy.linkage(rows, method)
    assert_allclose(tree.to_scipy(), expected, rtol=1e-10)
    correlation, cophenetic = hierarchy.cophenet(expected, pdist(rows))
    assert_allclose(tree.cophenetic().condensed, cophenetic, rtol=1e-10)
    assert tree.cophenetic_correlation() == pytest.approx(correlation)
    assert_array_equal(tree.reordered("scipy").order, hierarchy.leaves_list(expected))
    if hierarchy.is_monotonic(expected):
        for k in (2, 5, 23):
            assert_array_equal(
                tree.cut(k, style="scipy"), hierarchy.fcluster(expected, k, "maxclust")
            )
