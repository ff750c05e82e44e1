from itertools import product

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import load_iris, load_wine, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from moim import KMeans, MoimError
from moim.cluster.kmeans import kmeans
from moim.cluster.kmeans_swaps import _optima


@pytest.mark.parametrize(("n", "d", "k"), [(300, 2, 5), (2000, 70, 50), (1500, 4, 150), (129, 9, 17), (40, 1, 1)])
def test_from_given_centres_every_step_is_lloyds(n, d, k):
    rng = np.random.default_rng(n)
    X, weights = rng.normal(size=(n, d)), rng.uniform(0.1, 3, n)
    ours = KMeans(k, init=X[:k]).fit(X, sample_weight=weights)
    theirs = cluster.KMeans(k, init=X[:k]).fit(X, sample_weight=weights)
    assert np.array_equal(ours.labels_, theirs.labels_)
    assert np.allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert (ours.inertia_, ours.n_iter_) == (pytest.approx(theirs.inertia_), theirs.n_iter_)


@pytest.mark.parametrize("init", ["random", lambda X, k, random_state: X[random_state.permutation(len(X))[:k]]])
def test_other_starts_are_drawn_as_in_sklearn(init):
    X = np.random.default_rng(0).normal(size=(200, 3))
    ours, theirs = (K(6, init=init, n_init=3, random_state=1).fit(X) for K in (KMeans, cluster.KMeans))
    assert np.array_equal(ours.labels_, theirs.labels_)


@pytest.mark.parametrize(("load", "best"), [(load_iris, 78.8514), (load_wine, 2370689.69)])
def test_default_finds_the_best_optimum_of_small_data(load, best):
    X = load().data
    assert [KMeans(3, random_state=seed).fit(X).inertia_ for seed in range(25)] == pytest.approx([best] * 25, rel=2e-6)


def test_default_gives_each_of_many_blobs_a_centre():
    X, y = make_blobs(3000, centers=np.indices((7, 7)).reshape(2, -1).T, cluster_std=0.1, random_state=0)
    assert all(adjusted_rand_score(y, KMeans(49, random_state=seed).fit_predict(X)) > 0.999 for seed in range(5))


@pytest.mark.parametrize(("n", "k"), [(30, 2), (2000, 2), (2000, 3), (9000, 2)])
def test_few_centres_divide_uneven_groups_in_the_best_way(n, k):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        groups = rng.choice(7, n, p=rng.dirichlet(np.ones(7)))
        X = rng.normal(size=(7, 5))[groups] + 0.01 * rng.normal(size=(n, 5))
        members = np.array(list(product(range(k), repeat=7)))[:, None] == np.arange(k)[:, None]
        sums, sizes = members @ (np.eye(7)[groups].T @ X), members @ np.bincount(groups, minlength=7)
        best = np.square(X).sum() - (np.square(sums).sum(axis=2) / np.maximum(sizes, 1)).sum(axis=1).max()
        assert KMeans(k, random_state=seed).fit(X).inertia_ < 1.001 * best


@pytest.mark.parametrize(("m", "d", "k"), [(5, 1, 2), (33, 2, 3), (70, 40, 16)])
def test_each_swap_reports_the_inertia_of_its_labels(m, d, k):
    rng = np.random.default_rng(m)
    points, weights = rng.normal(size=(m, d)), rng.dirichlet(np.ones(m))
    for labels, total in zip(*_optima(points, weights, k, rng), strict=True):
        means = [np.average(points[labels == c], axis=0, weights=weights[labels == c]) for c in labels]
        assert total == pytest.approx(weights @ np.square(points - means).sum(axis=1))


def test_replicates_beat_a_single_search_and_sklearns_average():
    X = np.random.default_rng(0).lognormal(size=(20_000, 6))
    single, replicates = ([kmeans(X, 17, seed=s, thorough=t).inertia for s in range(6)] for t in (False, True))
    assert np.mean(replicates) < np.mean(single)
    assert max(replicates) < 1.003 * np.mean([cluster.KMeans(17, random_state=s).fit(X).inertia_ for s in range(6)])


def test_a_few_heavy_rows_do_not_starve_the_sample():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(13_000, 17)) * (rng.random((13_000, 1)) < 0.02)
    weights = rng.lognormal(0, 4, len(X))
    ours, theirs = (
        np.mean([K(33, random_state=seed).fit(X, sample_weight=weights).inertia_ for seed in range(4)])
        for K in (KMeans, cluster.KMeans)
    )
    assert ours < 1.003 * theirs


@pytest.mark.parametrize("far", [1e3, 1e5, 1e12])
def test_a_far_row_does_not_blur_the_others(far):
    X, y = make_blobs(500, centers=np.indices((3, 3)).reshape(2, -1).T, cluster_std=0.05, random_state=0)
    assert adjusted_rand_score(y, KMeans(10, random_state=0).fit_predict(np.vstack([X, [far, 0]]))[:-1]) == 1


def test_sampling_misses_no_small_far_group():
    X = make_blobs(30_000, 6, centers=10, random_state=0)[0].astype(np.float32)
    X[:3] = [[400] * 6, [-400] * 6, [400, -400] * 3]
    sizes = np.bincount(KMeans(13, random_state=0).fit_predict(X))
    assert sorted(sizes)[:3] == [1, 1, 1]


@pytest.mark.parametrize("n", [500, 20_000])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("k", [5, 40])
def test_attributes_and_methods_agree(n, dtype, k):
    rng = np.random.default_rng(1)
    X, weights = rng.integers(0, 6, (n, 40)).astype(dtype), rng.integers(0, 3, n)
    fit = KMeans(k, random_state=0, max_iter=10).fit(X, sample_weight=weights)
    distances = cdist(X, fit.cluster_centers_)
    assert fit.cluster_centers_.dtype == dtype
    assert np.array_equal(fit.predict(X), fit.labels_)
    assert np.allclose(fit.transform(X), distances, atol=1e-4)
    assert np.allclose(distances[np.arange(n), fit.labels_], distances.min(axis=1))
    assert fit.inertia_ == pytest.approx(weights @ distances.min(axis=1) ** 2) == -fit.score(X, sample_weight=weights)


def test_zero_tolerance_ends_at_a_fixed_point():
    X = np.random.default_rng(0).normal(size=(8000, 2))
    fit = KMeans(4, tol=0, random_state=0).fit(X)
    assert np.allclose(fit.cluster_centers_, [X[fit.labels_ == c].mean(axis=0) for c in range(4)], atol=1e-12)


@pytest.mark.parametrize("change", [lambda X: X + 500_000, lambda X: X * 2.0**-90, lambda X: X * 2.0**90])
def test_float32_offset_and_scale_change_nothing(change):
    X = (np.round(make_blobs(2000, 3, centers=4, cluster_std=2, random_state=0)[0] * 32) / 32).astype(np.float32)
    fit = KMeans(4, random_state=0).fit(change(X))
    assert adjusted_rand_score(fit.labels_, KMeans(4, random_state=0).fit_predict(X)) == 1
    assert np.array_equal(fit.predict(change(X)), fit.labels_)


@pytest.mark.parametrize(("distinct", "copies"), [(3, 10), (1, 40), (3, 5000)])
@pytest.mark.parametrize("weighted", [False, True])
def test_fewer_distinct_rows_than_clusters(distinct, copies, weighted):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(distinct, 2)).repeat(copies, axis=0)
    with pytest.warns(ConvergenceWarning, match="duplicate rows"):
        fit = KMeans(5, random_state=0).fit(X, sample_weight=rng.random(len(X)) if weighted else None)
    assert adjusted_rand_score(fit.labels_, np.arange(distinct).repeat(copies)) == 1
    assert fit.n_iter_ < 10
    assert np.isfinite(fit.cluster_centers_).all()


def test_empty_cluster_takes_the_worst_row():
    assert kmeans(np.array([[0.0], [1], [2], [9]]), 2, init=np.array([[1.0], [99]])).labels.tolist() == [0, 0, 0, 1]


def test_tiny_inputs():
    for n in (1, 2, 5):
        assert sorted(KMeans(n).fit_predict(np.eye(n))) == list(range(n))
    with pytest.raises(MoimError, match="fewer clusters"):
        KMeans(3).fit(np.eye(2))


def test_sparse_and_dense_rows_mix():
    X = load_iris().data
    dense, sparse = KMeans(3).fit(X), KMeans(3, random_state=0).fit(csr_array(X))
    assert np.array_equal(dense.predict(csr_array(X)), dense.labels_)
    assert np.array_equal(sparse.predict(X), sparse.labels_)
    assert sparse.score(csr_array(X)) == pytest.approx(-dense.inertia_)
