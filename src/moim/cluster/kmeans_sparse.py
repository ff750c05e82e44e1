"""k-means on CSR rows, at a cost of the stored cells times the centres for each pass.

Among many columns a row mostly resembles itself, so it clings to whichever mean it is part of and Lloyd's iteration
stalls early. Hartigan's rule (1975) discounts that, and moving one row changes only that row's columns of two sums.
"""

from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array

from moim.cluster.kmeans_search import seed_centers
from moim.cluster.lloyd import KMeansResult, Lloyd
from moim.cluster.ward import merge_cheapest
from moim.core.distances import contiguous, map_work, squared_lengths
from moim.core.simd import LANES64, full, item, lean_kernel, load, minimum, smallest, store
from moim.core.threads import serial_blas
from moim.core.types import Array, Arrays

# The start clusters up to this many rough principal axes, seeded from this many rows a centre: more gain little.
_SKETCH_AXES, _SEEDING_ROWS = 16, 100
# It has this many times the clusters, merged down after this many passes. That gains about 0.5% on TF-IDF.
_SURPLUS, _SURPLUS_PASSES = 1.5, 2
# A difference below this share of the rows' squared lengths is rounding.
_ROUNDING = 1e-14
_EMPTY = 1e-100  # the mass of a cluster without rows, whose centre is then the origin


@lean_kernel
def _visit(rows: Arrays, clusters: Arrays, start: int, stop: int, labels: Array, costs: Array, scratch: Array) -> float:
    """Move each row to the cluster where it adds least to the inertia, and return the fall in inertia.

    A cluster is a column of `sums`, its `mass`, and its `energy`: the squared length of the sum over the mass. A row of
    weight 0 changes none of them, so it goes to the nearest centre, and its cost is the squared distance.
    """
    (indptr, indices, values, lengths, weights), (sums, mass, energy) = rows, clusters
    width, gain = sums.shape[1], 0.0
    for i in range(start, stop):
        length, w, own = lengths[i], weights[i], labels[i]
        if mass[own] < 1.000001 * w:
            continue
        for c in range(0, width, LANES64):
            store(scratch, c, full(sums, 0.0))
        for e in range(indptr[i], indptr[i + 1]):
            value, at = item(values, e), item(indices, e) * width
            for c in range(0, width, LANES64):
                store(scratch, c, load(scratch, c, LANES64) + value * load(sums, at + c, LANES64))
        own_product, scratch[own], least = scratch[own], -np.inf, full(sums, np.inf)
        for c in range(0, width, LANES64):
            masses = load(mass, c, LANES64)
            joining = (masses * length + load(energy, c, LANES64) - 2 * load(scratch, c, LANES64)) / (masses + w)
            store(scratch, width + c, joining)
            least = minimum(joining, least)
        staying, cheapest = (mass[own] * length + energy[own] - 2 * own_product) / (mass[own] - w), smallest(least)
        costs[i] = staying
        if not cheapest < staying:
            continue
        new = 0
        while scratch[width + new] != cheapest:
            new += 1
        labels[i], costs[i] = new, cheapest
        if w > 0:
            gain += w * (staying - cheapest)
            energy[own] += w * (staying - length)
            energy[new] += w * (length - cheapest)
            mass[own] -= w
            mass[new] += w
            for e in range(indptr[i], indptr[i + 1]):
                sums[indices[e], own] -= w * values[e]
                sums[indices[e], new] += w * values[e]
    return gain


def _padded(k: int) -> int:
    return k + -k % LANES64


def _totals(mass: Array, energy: Array) -> tuple[Array, Array]:
    """Mass and energy, padded to whole vectors with clusters that no row would join."""
    spare = -len(mass) % LANES64
    return np.append(mass, np.ones(spare)), np.append(energy, np.full(spare, np.inf))


def _rough_labels(points: Array, weights: Array, k: int, rng: np.random.Generator) -> Array:
    """Two steps of k-means on centred points, seeded from a sample that favours far ones."""
    squares = weights * squared_lengths(points)
    chances = np.minimum(_SEEDING_ROWS * k / 2 * (weights / weights.sum() + squares / (squares.sum() or 1)), 1)
    rows = np.flatnonzero(rng.random(len(points)) < chances)
    sample, sample_weights = points[rows], weights[rows] / chances[rows]
    seeds = seed_centers(sample, sample_weights, min(k, len(rows)), rng)[0]  # Hartigan's rule fills unused labels
    return Lloyd(points, weights, Lloyd(sample, sample_weights, seeds).run(2).centers).labels


class SparseRows:
    """Weighted CSR rows. A *table* has a line for each column that they use, and a padded column for each cluster."""

    def __init__(self, X: Any, weights: Array) -> None:
        self._heaviest = float(weights.max())  # divided out, so that the squares of weighted sums stay finite
        self._X, self._weights, self._lengths = X, weights / self._heaviest, squared_lengths(X)
        # In order of first use, the lines of rare words are read from memory one after another.
        places = np.full(X.shape[1], -1, np.int64)
        np.put(places, X.indices[::-1], np.arange(X.nnz)[::-1])
        self._columns = X.indices[np.sort(places[places >= 0])] if X.nnz else np.zeros(1, np.intp)
        places[self._columns] = np.arange(len(self._columns))
        indices = places.take(X.indices).astype(np.int32)
        self._cells = X.indptr.astype(np.int64), indices, contiguous(X.data, np.float64), self._lengths

    def _sums(self, labels: Array, k: int, weights: Array) -> Array:
        """The table of the clusters' weighted sums."""
        (indptr, indices, values, _), width = self._cells, _padded(k)
        counts, shape = np.diff(indptr), (len(self._columns), width)
        return coo_array((values * weights.repeat(counts), (indices, labels.repeat(counts))), shape).toarray()

    def _shares(self, labels: Array) -> Array:
        """Each row's share of its cluster's weight."""
        return self._weights / np.maximum(np.bincount(labels, self._weights), _EMPTY)[labels]

    def _nearest(self, table: Array, lengths: Array) -> tuple[Array, Array]:
        n, width = len(self._weights), table.shape[1]
        rows, clusters = (*self._cells, np.zeros(n)), (table, *_totals(np.ones(len(lengths)), lengths))
        labels, squares = np.zeros(n, np.int32), np.empty(n)
        work = 8 * width * (self._X.nnz / n + 4)
        map_work(lambda a, b: _visit(rows, clusters, a, b, labels, squares, np.empty(2 * width)), n, work)
        return labels, np.maximum(squares, 0)

    def _table(self, centers: Array) -> Array:
        table = np.zeros((len(self._columns), _padded(len(centers))))
        table[:, : len(centers)] = centers.take(self._columns, axis=1).T
        return table

    def around(self, centers: Array, n_iter: int = 0) -> KMeansResult:
        """Each row given to the nearest of `centers`."""
        labels, squares = self._nearest(self._table(centers), squared_lengths(centers))
        return KMeansResult(labels, centers, self._heaviest * float((self._weights * squares).sum()), n_iter)

    def _result(self, labels: Array, k: int, n_iter: int) -> KMeansResult:
        X, counts = self._X, np.diff(self._X.indptr)
        cells = X.data * self._shares(labels).repeat(counts), (labels.repeat(counts), X.indices)
        return self.around(coo_array(cells, (k, X.shape[1])).toarray().astype(X.dtype, copy=False), n_iter)

    def lloyd(self, centers: Array, max_iter: int, tol: float) -> KMeansResult:
        """Lloyd's iteration from `centers`, with scikit-learn's meaning of `tol`."""
        (n, d), k, means, n_iter = self._X.shape, len(centers), self._table(centers), 0
        variance = (self._lengths.mean() - np.square(np.bincount(*self._cells[1:3]) / n).sum()) / d
        lengths, shift = squared_lengths(centers), np.inf
        while n_iter < max_iter and shift > max(tol * variance, 0):
            labels, squares = self._nearest(means, lengths)
            if len(empty := np.flatnonzero(np.bincount(labels, self._weights, k) == 0)):
                worst = np.argsort(-squares * self._weights)[: len(empty)]
                worst = worst[squares[worst] > _ROUNDING * self._lengths[worst]]
                labels[worst] = empty[: len(worst)]
            moves, means, n_iter = means, self._sums(labels, k, self._shares(labels)), n_iter + 1
            moves -= means
            lengths, shift = squared_lengths(means.T)[:k], np.einsum("ij,ij", moves, moves)
        return self._result(labels, k, n_iter)

    def _hartigan(self, labels: Array, k: int, max_iter: int, tol: float) -> tuple[Array, Array, int]:
        """Improve `labels` until a pass gains under `tol` of the inertia. Returns the sums, masses and passes."""
        sums, mass = self._sums(labels, k, self._weights), np.bincount(labels, self._weights, k)
        energy = squared_lengths(sums.T)[:k] / np.maximum(mass, _EMPTY)
        total, rows, clusters = self._weights @ self._lengths, (*self._cells, self._weights), _totals(mass, energy)
        inertia, gain, passes = total - energy.sum(), np.inf, 0
        while passes < max_iter and gain > max(tol * inertia, _ROUNDING * total):
            scratch = np.empty(len(labels)), np.empty(2 * _padded(k))
            gain = _visit(rows, (sums, *clusters), 0, len(labels), labels, *scratch)
            inertia, passes = inertia - gain, passes + 1
        return sums[:, :k], clusters[0][:k], passes

    def _sketch(self, count: int, rng: np.random.Generator) -> Array:
        """The rows along a few axes of high variance, by one power iteration (Halko, Martinsson and Tropp, 2011)."""
        indptr, indices, values, _ = self._cells
        X = csr_array((values, indices, indptr), (len(self._weights), len(self._columns)))

        def along(axes: Array) -> Array:
            scores = X @ axes
            scores -= self._weights @ scores / self._weights.sum()
            return np.divide(scores, max(scores.max(), -scores.min()) or 1, out=scores)

        scores = along(rng.random((X.shape[1], count)) - 0.5)
        axes = X.T @ (scores * self._weights[:, None])
        axes /= max(axes.max(), -axes.min()) or 1
        squares, turn = np.linalg.eigh(axes.T @ axes)  # to make them orthonormal, ten times as fast as QR
        return along(axes @ (turn / np.sqrt(np.maximum(squares, _ROUNDING * max(squares[-1], 1))))).astype(np.float32)

    @serial_blas()
    def search(self, k: int, rng: np.random.Generator, max_iter: int, tol: float) -> KMeansResult:
        """One start: too many clusters of a sketch, settled in all columns, merged by Ward's cost and settled again."""
        many = min(int(_SURPLUS * k) + 1, len(self._weights))
        labels = _rough_labels(self._sketch(min(k + 1, _SKETCH_AXES), rng), self._weights, many, rng)
        sums, mass, _ = self._hartigan(labels, many, _SURPLUS_PASSES, 0)
        mass = np.maximum(mass, _EMPTY)
        means = np.divide(sums, mass, out=sums)
        squares, axes = np.linalg.eigh(means.T @ means)  # points as far apart as the means, in few columns
        kept = np.arange(many)
        for a, b, _ in merge_cheapest(contiguous(axes * np.sqrt(squares.clip(0))), mass, many - k)[::-1]:
            kept[int(b)] = kept[int(a)]
        del sums, means
        labels = np.unique(kept, return_inverse=True)[1].astype(np.int32)[labels]
        passes = self._hartigan(labels, k, max_iter, tol)[-1]
        return self._result(labels, k, passes)
