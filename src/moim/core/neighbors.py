"""Nearest neighbours: the graph of a data set, and an index that new rows are looked up in."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from moim.core.cells import Cells, choose_centers
from moim.core.types import Array, State

EXACT_ROWS = 8192
"""Up to this many points, or up to `EXACT_COLUMNS` columns, a search is exact."""
EXACT_COLUMNS = 4

_EXACT_REACH = 1.01  # the margin covers float32 rounding in the distance to a cell's wall
_RECALL = 0.99  # the share of true neighbours that an approximate search is set to find
_PROBES = 256  # rows searched exactly to set the reach
_OPENED_PER_ROOT = 32  # points opened per query over the root of the row count, at most: bounds the time on pure noise
_INDEX_NEIGHBORS = 15  # the k that an index's reach is set for
_LARGEST = 2.0**50  # scaled values stay below this, so that float32 holds their squared distances


@dataclass(frozen=True)
class Neighbors:
    """For each row, its nearest points (int32) and their Euclidean distances (float32), nearest first."""

    indices: Array
    distances: Array


def edge_matrix(indices: Array, weights: Array) -> sparse.csr_array:
    """The directed graph from each row to its `indices`, with a weight for each edge, or one for each rank."""
    n, k = indices.shape
    # Before 1.17.1, SciPy's spanning tree refuses 64-bit indices.
    starts = np.arange(n + 1, dtype=sparse.get_index_dtype(maxval=2 * n * k)) * k
    values = weights.ravel() if weights.ndim == 2 else np.tile(weights, n)
    return sparse.csr_array((values, indices.astype(starts.dtype).ravel(), starts), (n, n))


def origin_of(X: Array) -> Array:
    """What to subtract from X before rounding it to float32, so that an offset goes rather than the digits."""
    if X.dtype == np.float32:
        return np.zeros(X.shape[1], np.float32)
    return np.median(X[:: len(X) // 64 + 1], axis=0).astype(np.float64)


def _scale_of(points: Array) -> float:
    """A power of two that brings the largest value to about 2**30, where neither it nor fine detail is lost squared."""
    largest = max(float(points.max()), -float(points.min()))
    return 2.0 ** int(np.clip(30 - np.frexp(largest)[1], -1000, 120 if points.dtype == np.float32 else 1000))


def _reach(cells: Cells, points: Array, k: int, allowance: int = 0) -> float:
    """How far past its own cell a query must look, as a share of its k-th distance, measured on a sample.

    With many columns a neighbour is rarely straight across a wall, so a small share finds nearly all of them.
    `allowance` is a number of points that a query may open however few rows there are.
    """
    probes = points[np.random.default_rng(0).choice(len(points), _PROBES, replace=False)]
    indices, squared = cells.search(probes, k, _EXACT_REACH)
    needed = cells.walls(probes) / np.maximum(np.sqrt(squared[:, -1:]), 1e-6, dtype=np.float64)
    enough = np.quantile(np.take_along_axis(needed, cells.homes[indices], axis=1), _RECALL)
    order = np.argsort(needed, axis=None)
    opened = np.cumsum(np.bincount(cells.homes, minlength=needed.shape[1])[order % needed.shape[1]])
    budget = _PROBES * max(_OPENED_PER_ROOT * len(points) ** 0.5, 16 * k, allowance)
    affordable = needed.flat[order[min(int(np.searchsorted(opened, budget)), len(order) - 1)]]
    return max(min(float(enough), float(affordable), _EXACT_REACH), 0.01)


def _is_small(points: Array) -> bool:
    return len(points) <= EXACT_ROWS or points.shape[1] <= EXACT_COLUMNS


def neighbor_graph(X: Array, k: int, *, exact: bool | None = None) -> Neighbors:
    """Each row's k nearest other rows, or all of them if there are fewer.

    Past `EXACT_ROWS` rows and `EXACT_COLUMNS` columns the search is approximate unless `exact` is true. It aims at 99%
    of the true neighbours, and finds fewer on data with so little structure that this would take quadratic time.
    """
    n, k = len(X), min(k, len(X) - 1)
    if k < 1:
        return Neighbors(np.empty((n, 0), np.int32), np.empty((n, 0), np.float32))
    if X.dtype != np.float32:
        X = X - origin_of(X)
    scale = _scale_of(X)
    points = np.multiply(X, scale, out=np.empty(X.shape, np.float32))
    cells = Cells.build(points, choose_centers(points))
    exact = n <= _PROBES or (_is_small(points) if exact is None else exact)
    reach = _EXACT_REACH if exact else _reach(cells, points, k + 1, EXACT_ROWS)
    indices, squared = cells.search(points, k + 1, reach, cells.homes)
    # Column 0 is the row itself or a copy of it, which then takes the row's own place further along.
    copied = np.flatnonzero(indices[:, 0] != np.arange(n))
    indices[copied] = np.where(indices[copied] == copied[:, None], indices[copied, :1], indices[copied])
    return Neighbors(indices[:, 1:].copy(), _unscaled(squared[:, 1:], scale))


def _unscaled(squared: Array, scale: float) -> Array:
    with np.errstate(over="ignore"):
        return np.divide(np.sqrt(squared), np.float64(scale), out=np.empty(squared.shape, np.float32))


class NeighborIndex:
    """Points to look rows up in. A row's answer never depends on its batch, and a point finds itself at distance 0."""

    def __init__(self, points: Array, centers: Array, reach: float) -> None:
        self.points = points
        self._centers = centers
        self._reach = reach
        self._scale = _scale_of(points)
        self._cells = Cells.build(self._scaled(points), self._scaled(centers))

    @classmethod
    def build(cls, points: Array, *, exact: bool | None = None) -> NeighborIndex:
        """Index one or more points, as float32. `exact` is as in `neighbor_graph`."""
        points = np.ascontiguousarray(points, np.float32)
        scale = _scale_of(points)
        scaled = points * scale
        index = cls(points, choose_centers(scaled) / scale, _EXACT_REACH)
        if len(points) > _PROBES and not (_is_small(points) if exact is None else exact):
            index._reach = _reach(index._cells, scaled, _INDEX_NEIGHBORS)
        return index

    def _scaled(self, X: Array) -> Array:
        with np.errstate(over="ignore"):
            scaled = np.multiply(X, self._scale, out=np.empty(X.shape, np.float32))
        return np.fmax(np.fmin(scaled, _LARGEST, out=scaled), -_LARGEST, out=scaled)

    def query(self, X: Array, k: int) -> Neighbors:
        """Each row's k nearest points, or all of them if there are fewer."""
        if X.shape[1] != self.points.shape[1]:
            raise ValueError(f"the rows have {X.shape[1]} columns and the index has {self.points.shape[1]}")
        indices, squared = self._cells.search(self._scaled(X), min(k, len(self.points)), self._reach)
        return Neighbors(indices, _unscaled(squared, self._scale))

    def state(self) -> State:
        """What `from_state` needs to give the same answers."""
        return {"points": self.points, "centers": self._centers, "reach": self._reach}

    @classmethod
    def from_state(cls, state: State) -> NeighborIndex:
        points, centers = (np.asarray(state[name], np.float32) for name in ("points", "centers"))
        reach = float(state["reach"])
        fits = points.ndim == 2 and points.size and centers.shape[1:] == points.shape[1:]
        if not (fits and 0 < len(centers) <= 4 * len(points) ** 0.5 and 0 < reach < 2):
            raise ValueError("the neighbour index has parts that do not fit together")
        if not (np.isfinite(points).all() and np.isfinite(centers).all()):
            raise ValueError("the neighbour index holds values that are not finite")
        return cls(points, centers, reach)
