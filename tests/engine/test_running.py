"""The engine as a guest in someone's program: interrupts, forks, threads and progress."""

import multiprocessing
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cohortree as ct

LONG_JOBS = {
    "ward": lambda: ct.linkage(table(40_000, 60), "ward"),
    "centroid": lambda: ct.linkage(table(40_000, 60), "centroid"),
    "single": lambda: ct.linkage(table(40_000, 60), "single", "canberra"),
    "average": lambda: ct.linkage(table(40_000, 60), "average", "canberra"),
    "flexible": lambda: ct.linkage(table(4_000, 400), "flexible", "minkowski", p=1.5),
    "diana": lambda: ct.linkage(table(4_000, 400), "diana", "minkowski", p=1.5),
    "distances": lambda: ct.distances(table(4_000, 400), "minkowski", p=1.5),
}


def table(rows, columns=4):
    return np.random.default_rng(0).normal(size=(rows, columns))


def top_height(rows):
    return ct.linkage(table(rows)).heights[-1]


@pytest.mark.parametrize("name", LONG_JOBS)
def test_r2_ctrl_c_stops_a_job_that_is_far_from_done(name):
    shares = []

    def interrupt_once(_, done):
        shares.append(done)
        if len(shares) == 1:
            threading.Thread(target=signal.raise_signal, args=[signal.SIGINT]).start()
            time.sleep(0.01)

    with ct.settings(progress=interrupt_once), pytest.raises(KeyboardInterrupt):
        LONG_JOBS[name]()
    assert max(shares) < 0.5
    assert top_height(2000) > 0


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_r3_a_forked_child_clusters_after_its_parent_has():
    expected = top_height(3000)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(top_height, [3000]).get(timeout=30) == expected


def test_python_threads_cluster_at_once():
    sizes = [50, 1500, 2000, 2500] * 3
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(top_height, sizes)) == [top_height(rows) for rows in sizes]


@pytest.mark.parametrize("method", ["ward", "average"])
def test_progress_rises_to_one(method):
    shares = []
    with ct.settings(threads=1, progress=lambda _, done: shares.append(done)):
        ct.linkage(table(12_000, 24), method)
    assert shares == sorted(shares)
    assert any(0 < done < 1 for done in shares)
    assert shares[-1] == 1


def test_r1_a_matrix_that_cannot_fit_is_refused_with_the_alternatives():
    with pytest.raises(ct.TooLargeError, match=r"needs 4000\.0 GB.*Single linkage needs none"):
        ct.linkage(table(1_000_000, 1), "flexible")


@pytest.mark.parametrize("method", ["ward", "single", "centroid"])
def test_r1_some_methods_need_no_matrix(method):
    assert ct.linkage(table(150_000, 2), method).n_leaves == 150_000
