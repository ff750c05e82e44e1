import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn import decomposition

from moim import PCA


def fading(n, d):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, d)) * 0.9 ** np.arange(d) @ np.linalg.qr(rng.normal(size=(d, d)))[0] + 3


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize(
    ("n", "d", "options"),
    [
        (100, 5, {}),
        (30, 80, {"n_components": 5}),
        (6000, 60, {"n_components": 0.9}),
        (6000, 60, {"n_components": 4}),
        (510, 300, {"n_components": 2, "random_state": 0}),
        (60, 6, {"n_components": "mle"}),
        *((80, 12, {"n_components": 3, "svd_solver": s}) for s in ("full", "covariance_eigh", "arpack", "randomized")),
    ],
)
def test_matches_a_full_svd(n, d, options, whiten):
    X = fading(n, d)
    ours = PCA(whiten=whiten, **options)
    theirs = decomposition.PCA(options.get("n_components"), whiten=whiten, svd_solver="full").fit(X)
    scores = ours.fit_transform(X)
    for name in (name for name in vars(theirs) if name.endswith("_")):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-7, err_msg=name)
    assert np.allclose(scores, theirs.transform(X), atol=1e-6)
    assert np.allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-6)
    assert ours.score(X) == pytest.approx(theirs.score(X))


def test_wide_rows_get_a_whole_orthonormal_basis():
    X = fading(20, 50)
    fit = PCA().fit(X)
    assert np.allclose(fit.components_ @ fit.components_.T, np.eye(20))
    assert np.allclose(fit.inverse_transform(fit.transform(X)), X)


def test_sparse_equals_dense():
    X = fading(100, 12)
    assert np.allclose(PCA(3).fit_transform(csr_array(X)), PCA(3).fit_transform(X))


@pytest.mark.parametrize(("n", "d", "solver"), [(20_000, 20, "auto"), (30, 60, "auto"), (500, 20, "full")])
def test_float32_offset_changes_nothing(n, d, solver):
    X = (np.round(fading(n, d) * 32) / 32).astype(np.float32)
    near, far = PCA(4, svd_solver=solver), PCA(4, svd_solver=solver)
    assert np.allclose(near.fit_transform(X), far.fit_transform(X + 500_000), atol=1e-3)
    assert np.allclose(near.components_, far.components_, atol=1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_constant_column_beside_a_tiny_one(dtype):
    X = np.column_stack([np.full(1000, 7.3), np.random.default_rng(0).normal(size=1000) * 1e-9]).astype(dtype)
    fit = PCA(whiten=True).fit(X)
    assert fit.components_[0].tolist() == [0, 1]
    assert fit.transform(X).std(axis=0, ddof=1) == pytest.approx([1, 0])


@pytest.mark.parametrize("n", [200, 300_000])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_dependent_column_in_any_row_order(n, dtype):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(n, 2)) @ [[2, 0, 2], [0, 1, 1]]).astype(dtype)
    first = PCA(whiten=True).fit(X)
    for _ in range(4):
        assert np.allclose(PCA().fit(X[rng.permutation(n)]).components_, first.components_, atol=1e-4)
    assert first.transform(X).std(axis=0, dtype=float) == pytest.approx([1, 1, 0], abs=0.01)


def test_tiny_and_constant_inputs_stay_finite():
    for X in (np.ones((1, 3)), np.eye(2), np.ones((40, 3))):
        fit = PCA(whiten=True).fit(X)
        assert np.isfinite(fit.transform(X)).all()
        assert np.isfinite(fit.explained_variance_ratio_).all()


@pytest.fixture(scope="module")
def mnist(data_file):
    return np.load(data_file("large/mnist.npz"))["X"]


def test_mnist_variance_shares(mnist):
    X = mnist[np.random.RandomState(30).permutation(len(mnist))[:10_000]] / 255
    assert (100 * PCA(2).fit(X).explained_variance_ratio_).round(1).tolist() == [9.6, 7.3]


def test_mnist_from_first_principles(mnist):
    X = mnist[:15_000].astype(float)
    X = (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    expected = X @ np.linalg.eigh(np.cov(X.T))[1][:, :-3:-1]
    fit = PCA().fit(X)
    scores = fit.transform(X[:500])
    assert np.allclose(scores[:, :2] * np.sign(scores[0, :2] * expected[0]), expected[:500])
    assert np.allclose(fit.inverse_transform(scores), X[:500])


@pytest.mark.parametrize("scale", [1e-25, 1e20])
@pytest.mark.parametrize("shape", [(60, 3), (8, 20)])
def test_whitening_where_float32_cannot_hold_the_variances(scale, shape):
    X = (np.random.default_rng(0).normal(size=shape) * scale).astype(np.float32)
    assert np.allclose(PCA(2, whiten=True).fit_transform(X).std(axis=0, ddof=1), 1)
