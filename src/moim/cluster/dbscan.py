"""DBSCAN (Ester et al., 1996): the array function, the choice of eps, and the estimator."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, eye_array, issparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist, squareform
from sklearn import cluster
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.validation import check_is_fitted

from moim.cluster.dbscan_search import Limits, components, count_neighbors, lowest_label_near
from moim.cluster.dbscan_tree import build_tree
from moim.core.distances import narrowed, tile_error
from moim.core.rows import distinct_rows
from moim.core.threads import thread_limit
from moim.core.types import Array
from moim.core.validation import adopt, as_matrix, as_weights, check_choice, check_number, plain_errors

# Rows x rows x (columns + 8) up to which the whole distance matrix is quicker than a tree, and needs no compiling.
_SMALL_WORK = 3_000_000
# float32 searches while its rounding stays under this share of eps: every pair that close to eps is checked again.
_ROUNDING_SHARE = 0.01
# Rows whose neighbour distances choose eps.
_EPS_ROWS = 1000
# How far eps may pass the knee: further keeps thin shapes whole, but joins groups that nearly touch.
_PAST_KNEE = 1.3
# Rows above which thin edges shed enough chance groups to repay the further fits that absorb them.
_FRAGMENTING_ROWS = 25_000
# The share of the rows that may lose their group in one such fit: more absorbs rougher edges, and real small groups.
_FRAGMENT_SHARE = 0.05


def _searchable(X: Array, eps: float) -> tuple[Array, Limits]:
    """The rows in the narrowest type that resolves `eps`, and the limits that allow for its rounding."""
    points, scale, error = narrowed(X)
    radius = min(eps * scale, 1e17)  # beyond any distance between narrowed rows
    if error > _ROUNDING_SHARE * radius or radius < 1e-15:
        points, radius, error = X.astype(np.float64, copy=False), min(eps, 1e153), 0.0
    margin = tile_error(X.shape[1], points.dtype)
    return points, Limits((radius - error) ** 2 * (1 - margin), (radius + error) ** 2 * (1 + margin), eps * eps)


def _numbered(component: Array, rows: Array) -> Array:
    """The components of `rows`, numbered in the order of their first rows."""
    first = np.full(len(rows), len(rows))
    np.minimum.at(first, component, rows)
    found = np.flatnonzero(first < len(rows))
    first[found[np.argsort(first[found])]] = np.arange(len(found))
    return first[component]


def _from_matrix(X: Array, eps: float, min_samples: int, weights: Array | None) -> tuple[Array, Array]:
    near = squareform(pdist(X, "sqeuclidean")) <= eps * eps
    core = np.flatnonzero((near.sum(axis=1) if weights is None else near @ weights) >= min_samples)
    near = near[:, core]
    _, component = connected_components(csr_array(near[core]), connection="strong")
    lowest = np.where(near, _numbered(component, np.arange(len(core))), len(X)).min(axis=1, initial=len(X))
    return np.where(lowest < len(X), lowest, -1), core


def dbscan(X: Array, eps: float, min_samples: int, weights: Array | None = None) -> tuple[Array, Array]:
    """Labels (-1 for noise) and the indices of the core rows. A border row joins its lowest-numbered neighbour."""
    n, d = X.shape
    if n * n * (d + 8) <= _SMALL_WORK:
        return _from_matrix(X, eps, min_samples, weights)
    points, limits = _searchable(X, eps)
    tree = build_tree(X, points)
    counts = count_neighbors(tree, limits, weights, min_samples)
    thin = counts < min_samples
    rest, is_core = tree.order[thin & (counts > 1) if weights is None else thin], np.ones(n, bool)
    is_core[tree.order[thin]] = False
    labels, core = np.full(n, -1), np.flatnonzero(is_core)
    if not len(core):
        return labels, core
    if len(core) < n:
        tree = build_tree(X.take(core, axis=0), points.take(core, axis=0))
    labels[core[tree.order] if len(core) < n else tree.order] = _numbered(components(tree, limits), tree.order)
    if len(rest):
        labels[rest] = lowest_label_near(build_tree(X[rest], points[rest]), tree, labels[core], limits)
    return labels, core


def _knee(distances: Array) -> float:
    """A radius at, or a little past, the bend in the sorted distances: where the curve is farthest below its chord."""
    distances = np.sort(distances)
    knee = distances[np.argmax(np.linspace(distances[0], distances[-1], len(distances)) - distances)]
    radius = float(np.clip(2 * np.median(distances), 1.001 * knee, _PAST_KNEE * knee))
    beyond = distances[distances > radius]  # so many rows are a thinner group rather than noise
    return _knee(beyond) if len(beyond) > 0.45 * len(distances) else radius


def _doublings(X: Array, eps: float, min_samples: int, weights: Array | None) -> int:
    """How often `eps` can double while that leaves fewer groups, and absorbs none of more than √n rows."""
    labels, core = dbscan(X, eps, min_samples, weights)
    count = 0
    while labels.max() > 0:
        wider, wider_core = dbscan(X, eps * 2 ** (count + 1), min_samples, weights)
        sizes, host = np.bincount(labels[core]), np.empty(labels.max() + 1, np.intp)
        host[labels[core]] = wider[core]
        falling = np.argsort(-sizes)
        absorbed = np.delete(sizes[falling], np.unique(host[falling], return_index=True)[1])
        if wider.max() >= labels.max() or absorbed.max() > len(X) ** 0.5 or absorbed.sum() > _FRAGMENT_SHARE * len(X):
            break
        labels, core, count = wider, wider_core, count + 1
    return count


class DBSCAN(cluster.DBSCAN):
    """DBSCAN with the parameters, attributes and labels of `sklearn.cluster.DBSCAN`, in linear memory.

    It adds `eps="auto"` (the value used is `eps_`) and `predict`. Metrics other than Euclidean and cosine, and sparse
    input, run in scikit-learn.

    >>> DBSCAN(eps=2, min_samples=3).fit([[0.0], [2.0], [4.0], [9.0]]).predict([[1.0], [7.0]])
    array([ 0, -1])
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> DBSCAN:
        """Find the dense groups among the rows of X."""
        self._check_parameters()
        X = as_matrix(self, X, sparse=True)
        weights = as_weights(sample_weight, X.shape[0], signed=True)
        self.eps_ = self._choose_eps(X, weights) if isinstance(self.eps, str) else float(self.eps)
        euclidean = self._as_euclidean(X)
        if euclidean is None or (weights is not None and weights.min() < 0):
            with plain_errors():
                adopt(self, cluster.DBSCAN(**self.get_params() | {"eps": self.eps_}).fit(X, sample_weight=weights))
            return self
        rows, radius = euclidean
        with thread_limit(self.n_jobs):
            if self.eps == "auto" and len(rows) > _FRAGMENTING_ROWS:
                factor = 2 ** _doublings(rows, radius, self.min_samples, weights)
                radius, self.eps_ = radius * factor, self.eps_ * factor ** (2 if self.metric == "cosine" else 1)
            self.labels_, self.core_sample_indices_ = dbscan(rows, radius, self.min_samples, weights)
        self.components_ = X.take(self.core_sample_indices_, axis=0)
        return self

    def predict(self, X: Any) -> Array:
        """The group of a core row within `eps_` of each row, or -1. On the fitted rows this is `labels_`."""
        check_is_fitted(self)
        X = as_matrix(self, X, reset=False, sparse=True)
        labels, n = self.labels_[self.core_sample_indices_], X.shape[0]
        if not len(labels):
            return np.full(n, -1)
        dense = not issparse(X) and not issparse(self.components_) and self.metric != "precomputed"
        if dense and (euclidean := self._as_euclidean(np.concatenate([X, self.components_]))):
            exact, (points, limits) = euclidean[0], _searchable(*euclidean)
            with thread_limit(self.n_jobs):
                trees = build_tree(exact[:n], points[:n]), build_tree(exact[n:], points[n:])
                return lowest_label_near(*trees, labels, limits)
        with plain_errors():
            if self.metric == "precomputed":
                index, X = self._index(eye_array(len(labels), format="csr")), X[:, self.core_sample_indices_]
            else:
                index = self._index(self.components_)
            near = index.radius_neighbors(X, self.eps_, return_distance=False)
        return np.array([labels[rows].min() if len(rows) else -1 for rows in near])

    def _check_parameters(self) -> None:
        check_number("eps", self.eps, np.finfo(float).tiny, also=["auto"])
        check_number("min_samples", self.min_samples, 1, whole=True)
        check_number("leaf_size", self.leaf_size, 1, whole=True)
        check_number("p", self.p, 0, also=[None])
        check_number("n_jobs", self.n_jobs, -np.inf, whole=True, also=[None])
        check_choice("algorithm", self.algorithm, ["auto", "ball_tree", "kd_tree", "brute"])

    def _as_euclidean(self, X: Any) -> tuple[Array, float] | None:
        """Rows and a radius that pose the same problem in Euclidean terms, if there are any."""
        if issparse(X) or self.metric_params:
            return None
        if self.metric in ("euclidean", "l2") or (self.metric == "minkowski" and self.p in (None, 2)):
            return X, self.eps_
        if self.metric == "cosine" and (lengths := np.linalg.norm(X.astype(np.float64), axis=1)).all():
            return X / lengths[:, None], (2 * self.eps_) ** 0.5
        return None

    def _index(self, X: Any) -> NearestNeighbors:
        options = {name: value for name, value in self.get_params().items() if name not in ("eps", "min_samples")}
        return NearestNeighbors(**options | {"p": 2 if self.p is None else self.p}).fit(X)

    def _choose_eps(self, X: Any, weights: Array | None) -> float:
        """The knee of the distances within which rows find `min_samples` neighbours."""
        mass = np.ones(X.shape[0]) if weights is None else weights
        if not issparse(X) and self.metric != "precomputed":
            distinct = distinct_rows(X)  # in an order that ignores the input's
            X, mass = X[distinct.first], np.bincount(distinct.inverse, mass)
        n = X.shape[0]
        with plain_errors():
            distances, rows = self._index(X).kneighbors(X[:: -(-n // _EPS_ROWS)], min(self.min_samples + 1, n))
        needed = (mass[rows[:, :-1]].cumsum(axis=1) < max(self.min_samples, 2)).sum(axis=1)
        if not needed.any():  # every row is dense in its own copies, so keep distinct rows apart
            return float(distances[:, 1].min()) / 2 or 1.0 if n > 1 else 1.0
        return _knee(distances[np.arange(len(rows)), needed][needed > 0]) or 1.0
