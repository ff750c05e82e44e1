"""Agglomerative clustering: the estimator, and cuts of a tree."""

import warnings
from heapq import heappush, heappushpop
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_memory

from moim.cluster.linkage import LINKAGES, linkage_tree
from moim.core.distances import squared_lengths
from moim.core.errors import MoimError
from moim.core.types import Array
from moim.core.validation import as_matrix, check_choice, check_number, plain_errors


def cut_tree(linkage: Array, k: int) -> Array:
    """Labels of the groups left when the last k - 1 merges are undone, numbered as scikit-learn numbers them."""
    n, children = len(linkage) + 1, linkage[:, :2].astype(np.intp)
    done = n - min(k, n)
    heads = [2 - 2 * n]  # negated, so that the heap yields the latest merge
    for left, right in children[done:][::-1].tolist():
        heappush(heads, -left)
        heappushpop(heads, -right)
    top = np.arange(2 * n - 1)
    top[children[:done]] = np.arange(n, n + done)[:, None]
    while not np.array_equal(higher := top[top], top):
        top = higher
    number = np.empty(2 * n - 1, np.intp)
    number[np.negative(heads)] = np.arange(len(heads))
    return number[top[:n]]


class AgglomerativeClustering(cluster.AgglomerativeClustering):
    """Hierarchical clustering with the parameters and attributes of `sklearn.cluster.AgglomerativeClustering`.

    It also takes sparse rows. Metrics other than Euclidean and cosine, and a `connectivity`, run in scikit-learn.

    >>> AgglomerativeClustering(2).fit_predict([[0.0], [1.0], [9.0]])
    array([0, 0, 1])
    """

    def fit(self, X: Any, y: Any = None) -> AgglomerativeClustering:
        """Build the tree over the rows of X and cut it."""
        if self._needs_sklearn():
            if issparse(X):
                raise MoimError(
                    "Sparse X needs metric='euclidean' or 'cosine' and no connectivity; or use X.toarray()."
                )
            with plain_errors():
                return super().fit(X)

        self._check_parameters()
        X = as_matrix(self, X, sparse=True)
        n, needed, cosine = X.shape[0], max(2, self.n_clusters or 0), self.metric == "cosine"
        if n < needed:
            raise MoimError(f"n_samples={n} is too few; give at least {needed} rows, or ask for fewer clusters.")
        if cosine and (zeros := np.count_nonzero(squared_lengths(X) == 0)):
            raise MoimError(f"X contains zero vectors ({zeros} of {n} rows), which have no cosine distance; drop them.")
        with plain_errors():
            build = linkage_tree if self.memory is None else check_memory(self.memory).cache(linkage_tree)
        linkage = build(X, self.linkage, cosine=cosine)
        self.children_, self.n_leaves_, self.n_connected_components_ = linkage[:, :2].astype(np.intp), n, 1
        if self.compute_distances or self.distance_threshold is not None:
            self.distances_ = linkage[:, 2].copy()
        self.n_clusters_ = self.n_clusters or int(np.count_nonzero(self.distances_ >= self.distance_threshold)) + 1
        if self.n_clusters and (distinct := int(np.count_nonzero(linkage[:, 2])) + 1) < self.n_clusters:
            message = f"X has only {distinct} distinct rows, so there are fewer groups than n_clusters."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
            self.n_clusters_ = distinct
        self.labels_ = cut_tree(linkage, self.n_clusters_)
        return self

    def _needs_sklearn(self) -> bool:
        rare_metric = self.linkage != "ward" and self.metric not in ("euclidean", "l2", "cosine")
        return rare_metric or self.connectivity is not None

    def _check_parameters(self) -> None:
        check_choice("linkage", self.linkage, LINKAGES)
        check_number("n_clusters", self.n_clusters, 1, whole=True, also=[None])
        check_number("distance_threshold", self.distance_threshold, 0, also=[None])
        check_choice("compute_distances", self.compute_distances, [True, False])
        check_choice("compute_full_tree", self.compute_full_tree, ["auto", True, False])
        if self.linkage == "ward" and self.metric not in ("euclidean", "l2"):
            raise MoimError(f"Ward's linkage is Euclidean; for metric={self.metric!r} use linkage='average'.")
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise MoimError("Exactly one of n_clusters and distance_threshold has to be set; make the other None.")
        if self.distance_threshold is not None and not self.compute_full_tree:
            raise MoimError("compute_full_tree must be True if distance_threshold is set.")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = not self._needs_sklearn()
        return tags
