"""Neighbours for the estimators, which also take sparse input and any of scikit-learn's metrics."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from moim.core.distances import unit_rows
from moim.core.errors import MoimError
from moim.core.neighbors import NeighborIndex, Neighbors, neighbor_graph, origin_of
from moim.core.rows import distinct_rows
from moim.core.types import Array
from moim.core.validation import plain_errors


def copies_in(X: Any) -> tuple[Array, Array]:
    """The first of each set of equal rows of a dense or CSR matrix, in input order, and each row's place among them."""
    distinct = distinct_rows(X)
    first = np.sort(distinct.first)
    return first, np.searchsorted(first, distinct.first)[distinct.inverse]


class MetricSearch:
    """Searches the rows of X. Dense Euclidean and cosine searches are moim's, and the rest scikit-learn's.

    Distances are right up to one factor, which brings dense rows of any scale within the range of float32.
    """

    def __init__(self, X: Any, metric: Any = "euclidean", params: Any = None, *, exact: bool = False) -> None:
        self._metric, self._exact = metric, exact or None
        self._other = None
        if sparse.issparse(X) or params or metric not in ("euclidean", "l2", "cosine"):
            with plain_errors():
                self._other = NearestNeighbors(metric=metric, metric_params=params).fit(X)
        else:
            self._origin = origin_of(X)
            exponent = int(np.frexp(float(np.abs(X - self._origin).max()))[1])
            self._unit = 2.0**exponent if X.dtype == np.float64 and abs(exponent) > 64 else 1.0
            self._points = self._prepared(X)

    def _prepared(self, X: Array) -> Array:
        if self._metric != "cosine":
            return (X - self._origin) / self._unit
        unit = unit_rows(X)
        # A column of their own puts zero rows at cosine distance 1 from the others.
        return np.column_stack([unit, ~unit.any(axis=1)]).astype(np.float32)

    def _in_metric(self, found: Neighbors) -> Neighbors:
        return Neighbors(found.indices, np.square(found.distances) / 2) if self._metric == "cosine" else found

    @cached_property
    def _index(self) -> NeighborIndex:
        return NeighborIndex.build(self._points, exact=self._exact)

    def neighbors(self, k: int, queries: Any = None) -> Neighbors:
        """The k nearest rows to each query or, without queries, to each row other than itself."""
        if self._other is not None:
            with plain_errors():
                distances, indices = self._other.kneighbors(queries, k)
            if not distances.max() < np.finfo(np.float32).max:
                raise MoimError("Some distances are undefined or beyond 3e38; scale X down, or choose another metric.")
            if distances.min() < -1e-6 * distances.max():  # more than rounding
                raise MoimError("The metric gave a negative distance; give one that is never below 0.")
            return Neighbors(indices.astype(np.int32), distances.clip(0).astype(np.float32))
        if queries is None:
            return self._in_metric(neighbor_graph(self._points, k, exact=self._exact))
        dense = queries.toarray() if sparse.issparse(queries) else queries
        return self._in_metric(self._index.query(self._prepared(dense), k))
