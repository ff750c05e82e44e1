import numpy as np
import pytest
from scipy.special import logsumexp
from sklearn.datasets import make_blobs, make_circles
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from moim.cluster import mixture
from moim.cluster.columns import Columns, Measured
from moim.cluster.mixture_check import is_gaussian
from moim.cluster.mixture_search import search


def fitted(shape, X, labels):
    columns = Columns.of(X)
    return shape(columns, Measured.of(columns.numbers, columns.levels)).fit(mixture.as_shares(labels))


def best(X):
    return search(Columns.of(X), np.arange(len(X))).best()


@pytest.mark.parametrize(
    ("shape", "kind"), [(mixture.Ellipses, "full"), (mixture.LatentClasses, "diag"), (mixture.SharedFactors, "tied")]
)
def test_gaussians_agree_with_scikit_learn_where_rows_are_plenty(shape, kind):
    X, y = make_blobs(6000, centers=[[0, 0], [7, 0], [0, 7]], cluster_std=[1, 2, 1], random_state=0)
    X = X @ [[1, 0.4], [0, 1]]
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    fit, peer = fitted(shape, X, y), GaussianMixture(3, covariance_type=kind, tol=1e-5, random_state=0).fit(X)
    assert adjusted_rand_score(fit.shares.argmax(axis=0), peer.predict(X)) > 0.97
    assert -2 * fit.evidence == pytest.approx(peer.bic(X), rel=1e-3)


def test_latent_classes_have_the_likelihood_of_their_frequencies():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=3000)
    X = np.column_stack([4 * y + rng.integers(size, size=3000) for size in (2, 3, 4)]).astype(float)
    expected = 3000 * -np.log(2 * 2 * 3 * 4)
    fit = fitted(mixture.LatentClasses, X, y)
    assert fit.log_likelihood == pytest.approx(expected, rel=2e-3)
    assert np.allclose(fit.posterior(Columns.of(X)), fit.shares)


def test_the_leanings_are_summed_as_the_full_table_would_be():
    rng = np.random.default_rng(0)
    terms, coefficients = rng.normal(size=(50, 6)), rng.normal(size=(4, 6))
    joint = rng.normal(size=(3, len(mixture.LEANINGS)))
    scores = coefficients @ terms.T
    logs = scores[:3, None] + mixture.LEANINGS[:, None] * scores[3] + joint[:, :, None]
    full = np.exp(logs - logsumexp(logs, axis=(0, 1)))
    shares, leaning, sizes, likelihood = mixture._expect_leaning(coefficients, joint, terms)
    assert np.allclose(shares, full.sum(axis=1), atol=1e-6) and np.allclose(sizes, full.sum(axis=2))
    assert np.allclose(leaning, mixture.LEANINGS @ full.sum(axis=0))
    assert likelihood == pytest.approx(logsumexp(logs, axis=(0, 1)).sum())


@pytest.mark.parametrize("seed", range(2))
def test_agreeing_with_everything_is_no_group(seed):
    rng = np.random.default_rng(seed)
    y, leaning = rng.integers(3, size=600), rng.normal(size=(600, 1))
    profiles = np.tile([[1, -1, 0], [0, 1, -1], [-1, 0, 1]], 4)
    fit = best(np.clip(np.rint(profiles[y] + leaning + rng.normal(0, 0.6, (600, 12))), -2, 2))
    assert (fit.shape.name, fit.n_groups) == ("leaning classes", 3)
    assert adjusted_rand_score(y, fit.shares.argmax(axis=0)) > 0.9


def test_a_skewed_group_is_not_taken_for_two():
    X, y = make_blobs(1500, centers=[[0, 0, 0], [6, 0, 6], [0, 6, 6]], random_state=0)
    assert adjusted_rand_score(y, best(np.exp(X / 4)).shares.argmax(axis=0)) > 0.98


def test_only_gaussian_groups_pass_the_check():
    rng, y = np.random.default_rng(0), np.arange(1000) % 2
    kinds = {
        "gaussian": rng.normal(size=(1000, 3)) + 9 * y[:, None],
        "slabs": rng.random((1000, 3)) + 2 * y[:, None],
        "tails": rng.standard_t(3, (1000, 3)) + 20 * y[:, None],
        "rings": make_circles(1000, noise=0.02, random_state=0)[0] + 5 * y[:, None],
    }
    assert [name for name, X in kinds.items() if is_gaussian(Columns.of(X), mixture.as_shares(y))] == ["gaussian"]


def test_one_hot_columns_are_one_category_and_keep_their_distances():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=60), 2 * np.eye(3)[np.arange(60) % 3], np.arange(60) % 2, np.ones(60)])
    columns = Columns.of(X)
    assert (columns.numbers.shape[1], columns.levels.tolist()) == (1, [3, 2])
    points = columns.matrix()
    assert np.allclose(np.linalg.norm(points - points[0], axis=1), np.linalg.norm(X - X[0], axis=1), atol=1e-5)
