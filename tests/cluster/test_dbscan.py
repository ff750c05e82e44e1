import tracemalloc

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

from moim import DBSCAN


def assert_as_sklearn(X, weights=None, algorithm="kd_tree", **options):
    ours = DBSCAN(**options).fit(X, sample_weight=weights)
    theirs = cluster.DBSCAN(algorithm=algorithm, **options).fit(X, sample_weight=weights)
    assert np.array_equal(ours.core_sample_indices_, theirs.core_sample_indices_)
    assert np.array_equal(ours.labels_, theirs.labels_)
    assert np.array_equal(ours.predict(X), theirs.labels_)
    return ours


def test_classic_shapes():
    circles = make_circles(100, factor=0.5, noise=0.01, random_state=0)[0]
    moons = make_moons(100, noise=0.01, random_state=0)[0]
    stretched = make_blobs(100, random_state=170)[0] @ [[0.6, -0.6], [-0.4, 0.8]]
    found = [DBSCAN(e, min_samples=3).fit_predict(X) for X, e in ((circles, 0.2), (moons, 0.4), (stretched, 0.7))]
    assert [labels.max() + 1 for labels in found] == [2, 2, 3]
    assert np.flatnonzero(found[2] == -1).tolist() == [56, 70, 79, 94]


@pytest.mark.parametrize("seed", range(24))
def test_random_problems(seed):
    rng = np.random.default_rng(seed)
    n, d, min_samples = rng.integers(50, 2500), rng.choice([1, 2, 3, 8, 30]), rng.choice([1, 2, 5, 20, 100])
    X = make_blobs(n, d, centers=6, cluster_std=rng.uniform(0.3, 3, 6), random_state=seed)[0]
    eps = np.quantile(np.sort(cdist(X[:50], X))[:, min(min_samples, n - 1)], rng.uniform(0.1, 1)) * 1.01
    weights = rng.integers(0, 4, n) if seed % 3 == 0 else None
    assert_as_sklearn(X.astype(np.float32) if seed % 2 else X, weights, eps=eps, min_samples=min_samples)


@pytest.mark.parametrize("n", [200, 3000])
@pytest.mark.parametrize("eps", [0.1, 0.2, 0.1 * 2**0.5])
def test_distances_at_eps_fall_as_in_sklearn(n, eps):
    assert_as_sklearn(np.random.default_rng(0).integers(0, n**0.5, (n, 2)) / 10, eps=eps, min_samples=4)


def test_eps_and_the_row_itself_count():
    assert DBSCAN(2, min_samples=3).fit_predict([[0], [2], [4]]).tolist() == [0, 0, 0]


def test_offsets_and_outliers():
    X = np.random.default_rng(0).normal(size=(1500, 2))
    assert_as_sklearn((X + 500_000).astype(np.float32), eps=0.125)
    assert_as_sklearn(X * 1e-30, eps=1e-31)
    X[:500] += 1e9
    assert_as_sklearn(X, eps=0.1)


@pytest.mark.parametrize(
    "options", [{"metric": "cosine", "eps": 0.008}, {"metric": "manhattan"}, {"metric": "minkowski", "p": 3}]
)
def test_metrics(options):
    fit = assert_as_sklearn(np.random.default_rng(0).normal(size=(700, 3)), algorithm="brute", **options)
    assert fit.labels_.max() > 0


def test_precomputed_sparse_and_negative_weights():
    X = np.random.default_rng(0).normal(size=(200, 2))
    assert_as_sklearn(cdist(X, X), algorithm="brute", metric="precomputed", eps=0.3)
    assert_as_sklearn(csr_array(X), algorithm="brute", eps=0.3)
    assert_as_sklearn(X, np.tile([2, -1], 100), eps=0.5)


def test_all_rows_within_eps_take_linear_memory():
    X = np.random.default_rng(0).random((50_000, 2))
    DBSCAN(2).fit(X[:2000])
    tracemalloc.start()
    labels = DBSCAN(2).fit_predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert not labels.any()
    assert peak < 200 * len(X)


def test_predict_on_new_rows():
    X = np.random.default_rng(0).normal(size=(2000, 2))
    fit, new = DBSCAN(0.1).fit(X[:1000]), X[1000:]
    near = cdist(new, fit.components_) <= 0.1
    labels = fit.labels_[fit.core_sample_indices_]
    assert fit.predict(new).tolist() == [labels[row].min() if row.any() else -1 for row in near]


def test_auto_eps_finds_shapes_at_any_scale_and_in_any_order():
    X, y = make_moons(1500, noise=0.04, random_state=0)
    fit = DBSCAN("auto").fit(X)
    assert adjusted_rand_score(y, fit.labels_) > 0.95
    assert DBSCAN("auto").fit(X[::-1]).eps_ == fit.eps_
    assert DBSCAN("auto").fit(X * 1000).eps_ == pytest.approx(1000 * fit.eps_, rel=0.2)


@pytest.mark.parametrize(("n", "noise"), [(200_000, 0.01), (30_000, 0.05), (500, None)])
def test_auto_eps_finds_two_circles(n, noise):
    X, y = make_circles(n, factor=0.5, noise=noise, random_state=0)
    fit = DBSCAN("auto").fit(X)
    assert fit.labels_.max() == 1
    assert adjusted_rand_score(y, fit.labels_) > 0.98
    assert np.array_equal(DBSCAN(fit.eps_).fit_predict(X), fit.labels_)


def test_auto_eps_keeps_many_small_groups_apart():
    X, y = make_blobs(30_000, centers=np.indices((20, 20)).reshape(2, -1).T, cluster_std=0.07, random_state=0)
    assert adjusted_rand_score(y, DBSCAN("auto").fit_predict(X)) > 0.9


def test_auto_eps_on_copies_and_tiny_inputs():
    assert DBSCAN("auto").fit_predict(np.eye(3).repeat(10, axis=0)).tolist() == np.arange(3).repeat(10).tolist()
    assert not DBSCAN("auto").fit_predict(np.ones((40, 2))).any()
    assert [DBSCAN("auto").fit_predict(np.eye(n)).tolist() for n in (1, 2, 5)] == [[-1], [-1] * 2, [0] * 5]
