"""k-means: the array function and the estimator."""

import warnings
from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import euclidean_distances
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from moim.cluster.kmeans_search import Effort, search
from moim.cluster.kmeans_sparse import SparseRows
from moim.cluster.lloyd import KMeansResult, Lloyd
from moim.core.distances import contiguous, spaced_rows, squared_distances
from moim.core.errors import MoimError
from moim.core.types import Array
from moim.core.validation import as_matrix, as_weights, check_choice, check_number, check_seed, plain_errors

# Centres this many spreads from the origin are kept in float64: float32 would round them by a thousandth of a spread.
_FAR = 1e4


def _widened(X: Array) -> Array:
    """X, as float64 if float32 cannot hold its means or its squares."""
    if X.dtype == np.float64:
        return X
    sample = spaced_rows(X)
    size, spread = float(np.abs(sample).max()), float(np.abs(sample - sample[0]).max())
    return X.astype(np.float64) if size > _FAR * spread or not 1e-12 < spread < 1e12 else X


def _least_shift(X: Array, tol: float) -> float:
    """scikit-learn's meaning of `tol`: a share of the mean variance of the columns, judged on a sample."""
    sample = spaced_rows(X, 8192)
    centered = np.subtract(sample, sample[0], dtype=np.float64)
    means = np.einsum("ij->j", centered) / len(sample)
    return tol * max(float(np.einsum("ij,ij", centered, centered) / sample.size - np.square(means).mean()), 0.0)


def _weights_of(X: Any, sample_weight: Any) -> Array:
    weights = as_weights(sample_weight, X.shape[0])
    return np.ones(X.shape[0]) if weights is None else weights


def kmeans(
    X: Array,
    k: int,
    *,
    weights: Array | None = None,
    init: Array | None = None,
    n_init: int = 1,
    seed: int = 0,
    max_iter: int = 300,
    tol: float = 1e-4,
    thorough: bool = False,
) -> KMeansResult:
    """The best of `n_init` searches for `k` centres, or Lloyd's iteration from the centres `init`.

    `thorough` searches harder where that is cheap. With fewer distinct rows than `k`, some labels go unused.
    """
    X = _widened(contiguous(X, np.float32 if X.dtype == np.float32 else np.float64))
    weights = np.ones(len(X)) if weights is None else contiguous(weights, np.float64)
    if init is not None:
        return Lloyd(X, weights, init).run(max_iter, least_shift=_least_shift(X, tol)).result()
    effort = Effort(starts=n_init, thorough=thorough, max_iter=max_iter, tol=tol)
    return search(X, weights, min(k, len(X)), np.random.default_rng(seed), effort)


class KMeans(cluster.KMeans):
    """k-means with the parameters and attributes of `sklearn.cluster.KMeans`.

    The default start follows k-means++ with a local search, so it seldom needs `n_init`. Any other `init` runs Lloyd's
    iteration alone.

    >>> from sklearn.datasets import load_iris
    >>> round(KMeans(3).fit(load_iris().data).inertia_, 2)
    78.85
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> KMeans:
        """Find the centres of the rows of X."""
        self._check_parameters()
        X = as_matrix(self, X, sparse=True)
        weights, k = _weights_of(X, sample_weight), int(self.n_clusters)
        if X.shape[0] < k:
            raise MoimError(f"n_samples={X.shape[0]} should be >= n_clusters={k}; ask for fewer clusters.")
        self._n_features_out = k
        found = self._best_run(X, k, weights)
        self.labels_, self.cluster_centers_ = found.labels, found.centers
        self.inertia_, self.n_iter_ = found.inertia, found.n_iter
        if self.verbose:
            print(f"Stopped after {found.n_iter} iterations with inertia {found.inertia}.")
        if (used := np.count_nonzero(np.bincount(found.labels))) < k:
            message = f"Number of distinct clusters ({used}) found smaller than n_clusters ({k}): X has duplicate rows."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _check_parameters(self) -> None:
        check_number("n_clusters", self.n_clusters, 1, whole=True)
        check_number("n_init", self.n_init, 1, whole=True, also=["auto"])
        check_number("max_iter", self.max_iter, 1, whole=True)
        check_number("tol", self.tol, 0)
        check_choice("algorithm", self.algorithm, ["lloyd", "elkan"])
        check_choice("copy_x", self.copy_x, [True, False])
        check_number("verbose", self.verbose, 0, whole=True)
        check_seed(self.random_state)
        if np.isscalar(self.init) or self.init is None:
            check_choice("init", self.init, ["k-means++", "random"])

    def _best_run(self, X: Any, k: int, weights: Array) -> KMeansResult:
        searches = isinstance(self.init, str) and self.init == "k-means++"
        n_init = 1 if self.n_init == "auto" else self.n_init
        limits = {"max_iter": self.max_iter, "tol": self.tol}
        if searches and not issparse(X):
            return kmeans(X, k, weights=weights, n_init=n_init, seed=self._seed(), thorough=True, **limits)
        if not issparse(X):
            runs = (kmeans(X, k, weights=weights, init=start, **limits) for start in self._starts(X, k, weights))
        elif searches:
            rows, rng = SparseRows(X, weights), np.random.default_rng(self._seed())
            runs = (rows.search(k, rng, **limits) for _ in range(n_init))
        else:
            rows = SparseRows(X, weights)
            runs = (rows.lloyd(start, **limits) for start in self._starts(X, k, weights))
        return min(runs, key=lambda found: found.inertia)

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)  # seeding a RandomState would take a fifth as long as a small fit
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _starts(self, X: Any, k: int, weights: Array) -> Iterator[Array]:
        """The initial centres that `init` asks for, drawn as scikit-learn draws them."""
        count = 10 if self.n_init == "auto" else self.n_init
        with plain_errors():
            random = check_random_state(self.random_state)
            if isinstance(self.init, str):
                draws = (random.choice(len(weights), k, False, weights / weights.sum()) for _ in range(count))
                yield from (X[rows].toarray() if issparse(X) else X[rows] for rows in draws)
                return
        if callable(self.init):
            starts = [self.init(X, k, random_state=random) for _ in range(count)]
        else:
            starts = [self.init]
            if self.n_init not in ("auto", 1):
                warnings.warn(f"init gives the centres, so n_init={self.n_init} is run as 1.", RuntimeWarning, 5)
        for start in starts:
            centers = as_matrix(None, start.toarray() if issparse(start) else start)
            if centers.shape != (k, X.shape[1]):
                raise MoimError(f"init has shape {centers.shape}; give n_clusters x n_features = {(k, X.shape[1])}.")
            yield centers

    def _with_centers(self, X: Any) -> tuple[Any, Array]:
        """New rows and the centres, in one type that holds both."""
        check_is_fitted(self)
        X = as_matrix(self, X, reset=False, sparse=True)
        dtype = np.result_type(X.dtype, self.cluster_centers_.dtype)
        return X.astype(dtype, copy=False), contiguous(self.cluster_centers_, dtype)

    def predict(self, X: Any) -> Array:
        """The nearest centre of each row."""
        X, centers = self._with_centers(X)
        if isinstance(X, np.ndarray):
            return Lloyd(X, np.ones(len(X)), centers).labels
        return SparseRows(X, np.ones(X.shape[0])).around(centers).labels

    def transform(self, X: Any) -> Array:
        """The distance from each row to each centre."""
        X, centers = self._with_centers(X)
        return np.sqrt(squared_distances(X, centers)) if isinstance(X, np.ndarray) else euclidean_distances(X, centers)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """`fit`, then `transform`."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of X around the fitted centres."""
        X, centers = self._with_centers(X)
        weights = _weights_of(X, sample_weight)
        if isinstance(X, np.ndarray):
            return -Lloyd(X, weights, centers).result().inertia
        return -SparseRows(X, weights).around(centers).inertia
