import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array, csc_matrix, csr_array
from scipy.spatial.distance import cdist
from sklearn import metrics

from moim import MoimError, silhouette_samples, silhouette_score


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("n", "d", "k"), [(3, 1, 2), (300, 4, 3), (1100, 150, 2), (1500, 9, 40), (2100, 3, 1700)])
def test_matches_sklearn(n, d, k, metric):
    rng = np.random.default_rng(n)
    labels = rng.permutation(np.append(np.arange(k), rng.integers(0, k, n - k))) - 1
    X = rng.normal(size=(n, d)) + labels[:, None] % 3
    X[0] = 0
    expected = metrics.silhouette_samples(X, labels, metric=metric)
    np.testing.assert_allclose(silhouette_samples(X, labels, metric=metric), expected, atol=1e-5)


@pytest.mark.parametrize(("d", "k"), [(30, 4), (5000, 200)])
@pytest.mark.parametrize("convert", [csr_array, csc_matrix, coo_array])
def test_sparse_cosine_with_empty_rows_and_copies(d, k, convert):
    rng = np.random.default_rng(d)
    X = (rng.integers(-1, 4, (400, d)) * (rng.random((400, d)) < 3 / d))[rng.integers(0, 400, 1100)]
    labels = rng.integers(0, k, len(X))
    expected = metrics.silhouette_samples(csr_array(X), labels, metric="cosine")
    np.testing.assert_allclose(silhouette_samples(convert(X), labels, metric="cosine"), expected, atol=1e-12)


def test_offsets_and_far_groups():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 4, 1200)
    X = np.round(rng.normal(size=(1200, 8)) * 32) / 32 + labels[:, None]
    shifted = silhouette_samples((X + 500_000).astype(np.float32), labels)
    np.testing.assert_allclose(shifted, metrics.silhouette_samples(X, labels), atol=1e-5)
    X[labels > 1] += 1e8
    expected = metrics.silhouette_samples(cdist(X, X), labels, metric="precomputed")
    np.testing.assert_allclose(silhouette_samples(X, labels), expected, atol=1e-5)


def test_equal_rows_score_zero():
    assert not silhouette_samples(np.ones((40, 2)), np.arange(40) % 2).any()


@pytest.mark.parametrize(
    ("convert", "options"),
    [
        (np.asarray, {}),
        (csr_array, {}),
        (np.asarray, {"metric": "minkowski", "p": 3}),
        (lambda X: cdist(X, X), {"metric": "precomputed"}),
    ],
)
def test_sampled_score_with_named_labels(convert, options):
    X, labels = convert(np.random.default_rng(0).normal(size=(90, 3))), list("abc") * 30
    ours, theirs = (
        score(X, labels, sample_size=50, random_state=3, **options)
        for score in (silhouette_score, metrics.silhouette_score)
    )
    assert ours == pytest.approx(theirs)


@pytest.mark.parametrize("labels", [[0, 0, 0], [0, 1, 2], [0, 1], [0, 0, np.nan], ["a", "a", None]])
def test_unusable_labels_are_refused(labels):
    with pytest.raises(MoimError, match="label"):
        silhouette_score(np.eye(3), labels)


def test_sparse_frame():
    X, labels = np.random.default_rng(0).normal(size=(30, 2)), np.arange(30) % 3
    frame = pd.DataFrame(X).astype(pd.SparseDtype(float, 0))
    assert np.allclose(silhouette_samples(frame, labels), silhouette_samples(X, labels))
