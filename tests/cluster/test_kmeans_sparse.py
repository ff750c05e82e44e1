import tracemalloc
import warnings

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_rand_score

from moim import KMeans
from moim.core.threads import thread_limit


def documents(n=600, words=300, seed=0):
    """TF-IDF of short texts on ten subjects, with empty rows and copies."""
    rng = np.random.default_rng(seed)
    rows = np.arange(n).repeat(rng.integers(0, 8, n))
    columns = (rng.zipf(1.5, len(rows)) + rows % 10 * (words // 10)) % words
    counts = sparse.csr_array((np.ones(len(rows)), (rows.astype(np.int32), columns.astype(np.int32))), (n, words))
    return sparse.csr_array(TfidfTransformer().fit_transform(counts))


@pytest.mark.parametrize("k", [1, 8, 21])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_attributes_and_methods_agree(k, dtype):
    X, weights = documents().astype(dtype), np.random.default_rng(k).integers(0, 3, 600)
    fit = KMeans(k, random_state=0).fit(X, sample_weight=weights)
    distances = cdist(X.toarray(), fit.cluster_centers_)
    assert fit.cluster_centers_.dtype == dtype
    assert np.array_equal(fit.predict(X), fit.labels_)
    assert np.allclose(fit.transform(X), distances, atol=1e-3)
    assert np.allclose(distances[np.arange(600), fit.labels_], distances.min(axis=1))
    assert fit.inertia_ == pytest.approx(weights @ distances.min(axis=1) ** 2) == -fit.score(X, sample_weight=weights)
    assert np.array_equal(fit.predict(X[:3]), fit.labels_[:3])


def test_zero_tolerance_leaves_no_row_that_gains_by_moving():
    X, weights = documents(), np.random.default_rng(0).uniform(0.1, 3, 600)
    fit = KMeans(12, tol=0, random_state=0).fit(X, sample_weight=weights)
    members = (fit.labels_ == np.arange(12)[:, None]) * weights
    mass = members.sum(axis=1)
    assert np.allclose(fit.cluster_centers_, members @ X / mass[:, None])
    costs = cdist(fit.cluster_centers_, X.toarray(), "sqeuclidean") * mass[:, None]
    costs /= mass[:, None] + np.where(members > 0, -weights, weights)
    assert np.allclose(costs[fit.labels_, np.arange(600)], costs.min(axis=0))


@pytest.mark.parametrize("seed", range(3))
def test_inertia_is_below_sklearns(seed):
    X = documents(2000, seed=seed)
    assert KMeans(20, random_state=seed).fit(X).inertia_ < cluster.KMeans(20, random_state=seed).fit(X).inertia_


def test_each_of_many_blobs_and_each_far_row_gets_a_centre():
    X, y = make_blobs(1500, centers=np.indices((5, 5)).reshape(2, -1).T, cluster_std=0.1, random_state=0)
    assert adjusted_rand_score(y, KMeans(25, random_state=0).fit_predict(sparse.csr_array(X))) > 0.999
    X = sparse.block_diag([documents(), 30 * np.eye(25)])
    labels = KMeans(35, random_state=0).fit_predict(X)
    assert (np.bincount(labels)[labels[600:]] == 1).all()


@pytest.mark.parametrize("init", ["random", lambda X, k, random_state: X[:k].toarray(), np.eye(6, 40)])
def test_other_starts_run_lloyds_iteration_as_sklearn_does(init):
    X, weights = sparse.random_array((300, 40), density=0.4, format="csr", rng=0), np.linspace(1, 2, 300)
    ours, theirs = (K(6, init=init, random_state=1).fit(X, sample_weight=weights) for K in (KMeans, cluster.KMeans))
    assert np.array_equal(ours.labels_, theirs.labels_)
    assert np.allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert (ours.inertia_, ours.n_iter_) == (pytest.approx(theirs.inertia_), theirs.n_iter_)


def test_storage_and_threads_change_nothing():
    X = documents(8000)
    halves = sparse.csr_array((X.data.repeat(2) / 2, X.indices.repeat(2), 2 * X.indptr), X.shape)
    wide_indices = sparse.csr_array((X.data, X.indices.astype(np.int64), X.indptr.astype(np.int64)), X.shape)
    with thread_limit(1):
        expected = KMeans(30, random_state=0).fit(X).cluster_centers_
    with thread_limit(5):
        for same in (X.tocoo(), sparse.csc_matrix(X), halves, wide_indices):
            assert np.array_equal(KMeans(30, random_state=0).fit(same).cluster_centers_, expected)
    assert halves.nnz == 2 * X.nnz


def test_a_huge_vocabulary_costs_little_more_than_the_centres():
    KMeans(4).fit(documents())
    X = documents(words=2**20)
    tracemalloc.start()
    centers = KMeans(4, random_state=0).fit(X).cluster_centers_
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * centers.nbytes


@pytest.mark.parametrize("rows", [np.zeros((1, 3)), np.tri(3, k=-1) / 7])
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_fewer_distinct_rows_than_clusters(rows, init):
    with pytest.warns(ConvergenceWarning, match="duplicate rows"):
        fit = KMeans(5, init=init, random_state=0).fit(sparse.csr_array(rows.repeat(10, axis=0)))
    assert adjusted_rand_score(fit.labels_, np.arange(len(rows)).repeat(10)) == 1
    assert fit.inertia_ < 1e-12
    assert fit.n_iter_ < 10


def test_as_many_clusters_as_rows():
    for n in (1, 2, 40):
        assert sorted(KMeans(n, random_state=0).fit_predict(sparse.eye_array(n))) == list(range(n))


@pytest.mark.parametrize("weights", [np.arange(600) < 4, np.logspace(-30, 30, 600)])
def test_a_few_rows_hold_all_the_weight(weights):
    X = sparse.random_array((600, 20), density=0.5, rng=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fit = KMeans(20, random_state=0).fit(X, sample_weight=weights)
    assert len(set(fit.labels_[np.argsort(weights)[-4:]])) == 4
