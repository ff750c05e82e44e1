"""Spectral clustering."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from sklearn import cluster
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels
from sklearn.utils import Tags, check_random_state, check_symmetric

from moim.cluster.kmeans import kmeans
from moim.cluster.spectral_solver import TOLERANCE, next_eigenvectors
from moim.core.distances import middle
from moim.core.errors import MoimError
from moim.core.neighbors import edge_matrix
from moim.core.neighbors_metric import MetricSearch, copies_in
from moim.core.threads import map_blocks, thread_limit
from moim.core.types import Array
from moim.core.validation import as_matrix, check_choice, check_number, plain_errors

_PRECOMPUTED = ("precomputed", "precomputed_nearest_neighbors")
_MOST_DENSE_ROWS = 30_000  # an affinity between all pairs of so many rows takes 7 GB, and the solver as much again
_LEAST_DEGREE = 1e-14  # of the largest: a node held more weakly goes to the centre, rather than to a huge coordinate


def _constant_vectors(affinity: Any, degrees: Array, most: int) -> Array:
    """Up to `most` orthonormal vectors that are constant on each connected part, the first of them everywhere."""
    columns = np.ones((len(degrees), 1))
    if sparse.issparse(affinity):
        # On a symmetric graph the strong components are the components, and SciPy finds them without transposing.
        parts = csgraph.connected_components(affinity, connection="strong")[1]
        volumes = np.bincount(parts, degrees)
        real = int(np.count_nonzero(volumes > 1e4 * _LEAST_DEGREE * degrees.max()))
        largest = np.argsort(-volumes, kind="stable")[: max(min(most, real) - 1, 0)]
        columns = np.column_stack([columns, parts[:, None] == largest])
    root = np.sqrt(degrees)[:, None]
    return columns @ np.linalg.inv(np.linalg.qr(columns * root, mode="r"))


def spectral_embedding(
    affinity: Any, n_components: int, seed: int = 0, *, tolerance: float = TOLERANCE, factorise: bool = True
) -> Array:
    """The leading eigenvectors of D⁻¹A as columns, the constant one first (Shi and Malik 2000); at most one per node.

    `affinity` is symmetric and not negative: sparse, dense or a LinearOperator. Its diagonal counts, so a node can
    stand for several rows. With as many connected parts as components or more, the columns are constant on each part.
    """
    n = affinity.shape[0]
    if sparse.issparse(affinity):
        affinity = sparse.csr_array(affinity, dtype=np.float64, copy=True)
        affinity.sum_duplicates()
        affinity.eliminate_zeros()
    elif isinstance(affinity, np.ndarray):
        affinity = np.asarray(affinity, np.float64)
    degrees = np.asarray(affinity @ np.ones(n))
    degrees = np.maximum(degrees, _LEAST_DEGREE * degrees.max() or 1)
    vectors = _constant_vectors(affinity, degrees, n_components)
    if count := min(n_components, n) - vectors.shape[1]:
        rest = next_eigenvectors(affinity, degrees, vectors, count, seed=seed, tolerance=tolerance, factorise=factorise)
        vectors = np.hstack([vectors, rest])
    return vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])])


def _rbf(X: Array, gamma: float) -> Array:
    """exp(-gamma |x - y|²), on float64 rows about their median, so that no offset or outlier cancels the digits."""
    rows = np.subtract(X, middle(X), dtype=np.float64) * np.sqrt(2 * gamma)
    halves = np.einsum("ij,ij->i", rows, rows) / 2
    affinity = np.empty((len(X), len(X)))

    def block(start: int, stop: int) -> None:
        out = np.matmul(rows[start:stop], rows.T, out=affinity[start:stop])
        out -= halves[start:stop, None] + halves
        seen = out > -700  # exp is slow where it underflows
        np.exp(np.clip(out, -700, 0, out=out), out=out)
        out *= seen

    map_blocks(block, len(X), 64)
    np.fill_diagonal(affinity, 1)
    return affinity


def _between_distinct(affinity: Any, inverse: Array) -> Any:
    """The graph without loops, as scikit-learn reads it, and then with each set of equal rows as one node."""
    if sparse.issparse(affinity):
        graph = affinity - sparse.diags_array(affinity.diagonal(), dtype=np.float64)
    else:
        graph = affinity.astype(np.float64)
        np.fill_diagonal(graph, 0)
    if inverse.max() + 1 == len(inverse):
        return graph
    gather = sparse.csr_array((np.ones(len(inverse)), (inverse, np.arange(len(inverse)))))
    return gather @ (gather @ graph).T


@dataclass(eq=False, repr=False)
class SpectralClustering(ClusterMixin, BaseEstimator):
    """k-means on a graph's leading eigenvectors, with the parameters of `sklearn.cluster.SpectralClustering`.

    Equal rows share a group, and a connected part of the graph is split only if there are more groups than parts. The
    neighbours of a large input are approximate unless `exact_neighbors` is set.

    >>> from sklearn.datasets import make_moons
    >>> X, _ = make_moons(200, noise=0.02, random_state=0)
    >>> np.bincount(SpectralClustering(2, affinity="nearest_neighbors").fit_predict(X)).tolist()
    [100, 100]
    """

    n_clusters: int = 8
    _: KW_ONLY
    eigen_solver: str | None = None
    n_components: int | None = None
    random_state: Any = None
    n_init: int = 10
    gamma: float = 1.0
    affinity: Any = "rbf"
    n_neighbors: int = 10
    eigen_tol: float | str = "auto"
    assign_labels: str = "kmeans"
    degree: float = 3
    coef0: float = 1
    kernel_params: dict[str, Any] | None = None
    n_jobs: int | None = None
    verbose: bool = False
    exact_neighbors: bool = False

    def fit(self, X: Any, y: Any = None) -> SpectralClustering:
        """Group the rows of X, or the nodes of a precomputed matrix, into `labels_`."""
        self._check_parameters()
        X = as_matrix(self, X, sparse=True)
        n = X.shape[0]
        if n < max(self.n_clusters, 2):
            raise MoimError(
                f"n_samples={n} is too few for n_clusters={self.n_clusters}; give more rows or fewer groups."
            )
        if self.affinity in _PRECOMPUTED and X.shape[1] != n:
            raise MoimError(f"X has shape {X.shape}; with affinity={self.affinity!r} give a square matrix.")
        with thread_limit(self.n_jobs), plain_errors():
            self.affinity_matrix_ = self._affinity(X)
            first, inverse = (np.arange(n),) * 2 if self.affinity in _PRECOMPUTED else copies_in(X)
            if len(first) < self.n_clusters:
                message = f"X has only {len(first)} distinct rows, so there are fewer groups than n_clusters."
                warnings.warn(message, ConvergenceWarning, stacklevel=2)
            labels = self._labels(first, inverse) if len(first) > self.n_clusters else np.arange(len(first))
        self.labels_ = labels[inverse].astype(np.int32)
        return self

    def _check_parameters(self) -> None:
        for name in ("n_clusters", "n_init", "n_neighbors"):
            check_number(name, getattr(self, name), 1, whole=True)
        check_number("n_components", self.n_components, 1, whole=True, also=[None])
        check_number("gamma", self.gamma, 0)
        check_number("degree", self.degree, 0)
        check_number("coef0", self.coef0, -np.inf)
        check_number("eigen_tol", self.eigen_tol, 0, also=["auto"])
        check_number("n_jobs", self.n_jobs, -np.inf, whole=True, also=[None])
        check_choice("eigen_solver", self.eigen_solver, [None, "arpack", "lobpcg", "amg"])
        check_choice("assign_labels", self.assign_labels, ["kmeans", "discretize", "cluster_qr"])
        if not callable(self.affinity):
            check_choice("affinity", self.affinity, ["nearest_neighbors", *_PRECOMPUTED, *kernel_metrics()])

    def _affinity(self, X: Any) -> Any:
        n = X.shape[0]
        if self.affinity == "precomputed":
            return X
        if self.affinity in ("nearest_neighbors", "precomputed_nearest_neighbors"):
            k = min(self.n_neighbors, n)  # a row is the first of its own neighbours
            if self.affinity in _PRECOMPUTED:
                indices = MetricSearch(X, "precomputed").neighbors(k, X).indices
            else:
                others = MetricSearch(X, exact=self.exact_neighbors).neighbors(max(k - 1, 1)).indices
                indices = np.column_stack([np.arange(n), others])[:, :k]
            half = sparse.csr_matrix(edge_matrix(np.sort(indices), np.full(k, 0.5)))
            return half + half.T
        if n > _MOST_DENSE_ROWS:
            raise MoimError(
                f"affinity={self.affinity!r} holds all pairs of rows, so takes at most {_MOST_DENSE_ROWS:,} rows, not "
                f"{n:,}; use affinity='nearest_neighbors'."
            )
        if self.affinity == "rbf" and not sparse.issparse(X):
            return _rbf(X, self.gamma)
        named = {} if callable(self.affinity) else {"gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}
        params = (self.kernel_params or {}) | named
        return pairwise_kernels(X.astype(np.float64), metric=self.affinity, filter_params=True, **params)

    def _labels(self, first: Array, inverse: Array) -> Array:
        """The group of each distinct row."""
        affinity = self.affinity_matrix_
        if self.affinity == "precomputed":
            affinity = check_symmetric(affinity)
        if self.assign_labels != "kmeans" or self.eigen_solver == "amg" or affinity.min() < 0:
            options = self.get_params() | {"affinity": "precomputed"}
            del options["exact_neighbors"]
            return cluster.SpectralClustering(**options).fit_predict(affinity)[first]
        graph = _between_distinct(affinity, inverse)
        degrees = graph.sum(axis=1)
        if np.median(np.asarray(degrees)) <= _LEAST_DEGREE * degrees.max():
            cure = "scale X, lower gamma or use affinity='nearest_neighbors'"
            warnings.warn(f"Most rows have no affinity to any other; {cure}.", ConvergenceWarning, stacklevel=3)
        seed = check_random_state(self.random_state).randint(2**31)
        embedding = spectral_embedding(
            graph,
            self.n_components or self.n_clusters,
            seed,
            tolerance=TOLERANCE if self.eigen_tol == "auto" else float(self.eigen_tol),
            factorise=self.eigen_solver != "lobpcg",
        )
        if self.verbose:
            print("Computing label assignment using kmeans")
        weights = np.bincount(inverse).astype(np.float64) if len(first) < len(inverse) else None
        return kmeans(embedding, self.n_clusters, weights=weights, n_init=self.n_init, seed=seed).labels

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.affinity in _PRECOMPUTED
        tags.input_tags.sparse = True
        return tags
