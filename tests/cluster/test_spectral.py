import numpy as np
import pytest
from scipy import linalg, sparse
from scipy.sparse.linalg import aslinearoperator
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import load_iris, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.estimator_checks import parametrize_with_checks

from moim.cluster.spectral import SpectralClustering, spectral_embedding
from moim.core.errors import MoimError
from moim.core.threads import thread_limit

BLOBS = make_blobs(450, 3, centers=[[0, 0, 0], [4, 0, 0], [0, 4, 1]], random_state=0)[0]


def graph_of(X, k=8):
    half = kneighbors_graph(X, k)
    return sparse.csr_array(half + half.T)


def by_neighbors(k, **options):
    return SpectralClustering(k, affinity="nearest_neighbors", random_state=0, **options)


@parametrize_with_checks([SpectralClustering(2, n_init=2), by_neighbors(2, n_init=2)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n", [120, 600])
@pytest.mark.parametrize("form", [sparse.csr_array, np.array, aslinearoperator])
@pytest.mark.parametrize("factorise", [False, True])
def test_the_embedding_holds_lapacks_eigenvectors(n, form, factorise):
    X = np.random.default_rng(n).random((n, 2))
    X[: n // 3] += 5
    dense = graph_of(X).toarray()
    degrees = np.diag(dense.sum(axis=1))
    vectors = spectral_embedding(form(dense), 13, factorise=factorise)
    expected = linalg.eigvalsh(dense, degrees)[::-1][:13]
    np.testing.assert_allclose(vectors.T @ degrees @ vectors, np.eye(13), atol=1e-8)
    np.testing.assert_allclose(vectors.T @ dense @ vectors, np.diag(expected), atol=1e-6)
    assert np.ptp(vectors[:, 0]) == 0


def test_a_long_path_is_solved_although_its_eigenvalues_crowd():
    n = 5000
    path = sparse.diags_array([np.ones(n - 1)] * 2, offsets=[-1, 1])
    for wave, vector in enumerate(spectral_embedding(path, 4).T[1:], 1):
        assert abs(np.corrcoef(vector, np.cos(np.linspace(0, wave * np.pi, n)))[0, 1]) > 0.9999


@pytest.mark.parametrize("n", [1, 3, 500])
def test_a_graph_without_edges_gives_finite_values(n):
    assert np.isfinite(spectral_embedding(sparse.csr_array((n, n)), 3)).all()
    assert np.isfinite(spectral_embedding(np.zeros((n, n)), 3)).all()


@pytest.mark.parametrize(
    ("options", "X"),
    [
        ({}, BLOBS),
        ({"gamma": 0.2, "eigen_solver": "arpack", "n_components": 2}, BLOBS),
        ({"affinity": "laplacian", "eigen_tol": 1e-6}, BLOBS[:150]),
        ({"affinity": "nearest_neighbors", "eigen_solver": "lobpcg"}, BLOBS),
        ({"affinity": "nearest_neighbors", "n_neighbors": 20}, sparse.csr_matrix(BLOBS)),
        ({"affinity": "nearest_neighbors", "assign_labels": "cluster_qr"}, BLOBS),
        ({"affinity": "precomputed"}, sparse.csr_matrix(graph_of(BLOBS))),
        ({"affinity": "precomputed_nearest_neighbors"}, cdist(BLOBS, BLOBS)),
        ({"affinity": lambda a, b, s: 1 / (1 + s * ((a - b) ** 2).sum()), "kernel_params": {"s": 2}}, BLOBS[:40]),
    ],
)
def test_it_agrees_with_scikit_learn(options, X):
    ours, theirs = (
        kind(3, random_state=0, **options).fit(X) for kind in (SpectralClustering, cluster.SpectralClustering)
    )
    assert abs(ours.affinity_matrix_ - theirs.affinity_matrix_).max() < 1e-10
    assert adjusted_rand_score(ours.labels_, theirs.labels_) > 0.99


def test_iris_by_ten_neighbours_and_by_votes():
    X, y = load_iris(return_X_y=True)
    labels = by_neighbors(3).fit_predict(X)
    assert (round(adjusted_rand_score(y, labels), 2), round(silhouette_score(X, labels), 4)) == (0.76, 0.5542)
    others = cluster.KMeans(3, n_init=10, random_state=0), cluster.AgglomerativeClustering(3)
    votes = sum(member[:, None] == member for member in [labels, *(other.fit_predict(X) for other in others)])
    for matrix, expected in ((votes, (0.7445, 0.5535)), (votes > 0, (0.7455, 0.5553))):
        labels = SpectralClustering(3, affinity="precomputed", random_state=0).fit_predict(matrix)
        assert (adjusted_rand_score(y, labels), silhouette_score(X, labels)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("rows", [15, 150])
@pytest.mark.parametrize("affinity", ["nearest_neighbors", "rbf"])
@pytest.mark.parametrize("k", [2, 3, 4])
def test_far_blobs_are_not_split(rows, affinity, k):
    X, y = make_blobs(4 * rows, 3, centers=100 * np.eye(4, 3), cluster_std=0.5, random_state=0)
    labels = SpectralClustering(k, affinity=affinity, n_neighbors=5, random_state=0).fit_predict(X)
    assert len(set(zip(y, labels, strict=True))) == 4
    assert len(set(labels)) == k


@pytest.mark.parametrize("affinity", ["nearest_neighbors", "rbf"])
def test_an_offset_the_thread_count_and_copies_change_nothing(affinity):
    model = SpectralClustering(3, affinity=affinity, random_state=0)
    X = (BLOBS * 16).round().astype(np.float32) / 16
    with thread_limit(1):
        labels = model.fit_predict(X)
    with thread_limit(3):
        np.testing.assert_array_equal(model.fit_predict(X), labels)
    assert adjusted_rand_score(model.fit_predict(X + np.float32(500_000)), labels) == 1
    assert len(set(model.set_params(n_clusters=8).fit_predict(np.vstack([np.ones((500, 3)), X[:50]]))[:500])) == 1


def test_too_few_distinct_rows_give_fewer_groups_and_the_reason():
    with pytest.warns(ConvergenceWarning, match="only 3 distinct rows"):
        labels = by_neighbors(5).fit_predict(np.tile(BLOBS[:3], (10, 1)))
    assert labels.tolist() == [0, 1, 2] * 10


def test_a_kernel_too_narrow_for_the_rows_is_reported():
    with pytest.warns(ConvergenceWarning, match="no affinity"):
        SpectralClustering(3).fit(1000 * BLOBS)


def test_fewer_rows_than_neighbours():
    assert set(by_neighbors(2).fit_predict(BLOBS[:5])) == {0, 1}


@pytest.mark.parametrize(
    ("options", "X", "cause"),
    [
        ({}, BLOBS[:2], "n_samples=2"),
        ({"affinity": "precomputed"}, BLOBS, "square"),
        ({"affinity": "nearest"}, BLOBS, "affinity='nearest'"),
        ({"eigen_solver": "qr"}, BLOBS, "eigen_solver"),
        ({}, np.zeros((30_001, 1)), "nearest_neighbors"),
    ],
)
def test_mistakes_are_named(options, X, cause):
    with pytest.raises(MoimError, match=cause):
        SpectralClustering(**options).fit(X)


def test_one_far_row_leaves_the_other_affinities_alone():
    X = np.random.default_rng(0).normal(size=(50, 3))
    near = SpectralClustering(2).fit(X).affinity_matrix_
    X[0] = 1e12
    assert np.allclose(SpectralClustering(2).fit(X).affinity_matrix_[1:, 1:], near[1:, 1:])
