"""Partitions, the divided tree and the silhouette, beside their peers."""

import warnings
from functools import partial

import kmedoids as fasterpam
import numpy as np
from sklearn.cluster import BisectingKMeans, KMeans
from sklearn.metrics import pairwise_distances, silhouette_samples

import datasets as data
from cohortree import CohortreeWarning, divide, kmeans, kmedoids, silhouette
from harness import Case

PASSES = 20

warnings.simplefilter("ignore", CohortreeWarning)


def title(what, make, count, columns, k):
    return f"{what}, {make.__name__} {count:,} x {columns}, k = {k}"


def squares(table_and_labels):
    table, labels = table_and_labels
    parts = (table[np.asarray(labels) == label] for label in np.unique(labels))
    return sum(((part - part.mean(axis=0)) ** 2).sum() for part in parts)


def no_higher(ours, theirs):
    """One run of a random search, so a thousandth is allowed. benches/quality.py has the means."""
    return ours <= theirs * 1.001


def steps_of(estimator, k, table):
    return estimator(k, init=table[:k], n_init=1, max_iter=PASSES, tol=0).fit(table).labels_


def steps_of_intelex(k, table):
    from sklearnex.cluster import KMeans

    return steps_of(KMeans, k, table)


def steps_of_faiss(k, table):
    import faiss

    table = table.astype(np.float32)
    fit = faiss.Kmeans(table.shape[1], k, niter=PASSES, max_points_per_centroid=len(table))
    fit.train(table, init_centroids=table[:k])
    return fit.assign(table)[1]


def same_steps(make, count, columns, k, goal, peers="scikit-learn"):
    exact = {"scikit-learn": partial(steps_of, KMeans, k)}
    fast = {
        "scikit-learn-intelex": partial(steps_of_intelex, k),
        "faiss": partial(steps_of_faiss, k),
    }
    return Case(
        title(f"k-means, {PASSES} passes, {peers}", make, count, columns, k),
        partial(make, count, columns),
        lambda table: kmeans(table, init=table[:k], max_iter=PASSES).assigned,
        exact if peers == "scikit-learn" else fast,
        lambda labels: np.asarray(labels, np.uint16),
        # faiss works in single precision, so some of its rows drift.
        np.array_equal if peers == "scikit-learn" else lambda a, b: np.mean(a == b) > 0.9,
        goal,
    )


def search(make, count, columns, k):
    return Case(
        title("k-means, ten starts", make, count, columns, k),
        partial(make, count, columns),
        lambda table: (table, kmeans(table, k).assigned),
        {
            "scikit-learn": lambda table: (
                table,
                KMeans(k, n_init=10, random_state=0).fit_predict(table),
            )
        },
        squares,
        no_higher,
        2,
    )


def division(make, count, columns, k):
    def bisect(table):
        return table, BisectingKMeans(k, n_init=10, random_state=0).fit_predict(table)

    return Case(
        title("divide", make, count, columns, k),
        partial(make, count, columns),
        lambda table: (table, divide(table, k).cut(k).to_numpy()),
        {"BisectingKMeans": bisect},
        squares,
        # Both are greedy, so a better split now can leave a worse one later.
        lambda ours, theirs: ours <= theirs * 1.02,
        3,
    )


def medoids(make, count, columns, k, goal=2):
    return Case(
        title("k-medoids", make, count, columns, k),
        partial(make, count, columns),
        partial(kmedoids, k=k),
        {
            "kmedoids": lambda table: fasterpam.fasterpam(
                pairwise_distances(table), k, random_state=0
            )
        },
        lambda fit: fit.loss,
        no_higher,
        goal,
    )


def silhouettes(count, columns, k, goal):
    def labeled():
        table = data.blobs(count, columns)
        return table, kmeans(table, k).assigned

    return Case(
        title("silhouette", data.blobs, count, columns, k),
        labeled,
        lambda given: silhouette(*given),
        {"scikit-learn": lambda given: silhouette_samples(*given)},
        np.asarray,
        partial(np.allclose, atol=1e-7),
        goal,
    )


SHAPES = [(1_000_000, 10, 12), (200_000, 64, 100)]
CASES = [
    *(same_steps(make, *shape, 2) for shape in SHAPES for make in (data.blobs, data.gaussian)),
    *(
        same_steps(make, *shape, None, "others")
        for shape in SHAPES
        for make in (data.blobs, data.gaussian)
    ),
    same_steps(data.blobs, 150, 4, 3, 1),
    search(data.blobs, 150, 4, 3),
    search(data.blobs, 200_000, 10, 12),
    search(data.gaussian, 20_000, 64, 36),
    division(data.blobs, 150, 4, 3),
    division(data.zero_one, 4_000, 19, 36),
    division(data.blobs, 200_000, 10, 12),
    division(data.gaussian, 200_000, 10, 12),
    division(data.blobs, 20_000, 64, 36),
    medoids(data.blobs, 150, 4, 3, 1),
    medoids(data.blobs, 10_000, 10, 10),
    medoids(data.gaussian, 5_000, 64, 50),
    silhouettes(150, 4, 3, 1),
    silhouettes(20_000, 10, 8, 8),
    silhouettes(10_000, 128, 8, 2),
]
