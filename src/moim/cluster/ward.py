"""Ward's tree of weighted rows, exactly and in linear memory.

Merging two clusters costs the rise in the sum of squares, which their centroids and weights determine. A merge never
brings a cluster nearer to a third, so a cost once computed stays a lower bound, and two clusters that are each other's
nearest can be merged out of turn (Murtagh, 1983). A merge is recorded as (kept row, absorbed row, cost).
"""

import numpy as np
from scipy.cluster.hierarchy import ward
from scipy.spatial.distance import squareform

from moim.core.distances import EPS32, contiguous, map_work, middle, pack, squared_distances, tile, tile_error
from moim.core.rows import distinct_rows
from moim.core.simd import at_most, item, lean_exact_kernel, lean_kernel, load, lowest_bit
from moim.core.types import Array, Arrays

# Up to this many rows, SciPy's chain over the whole distance matrix is the quickest.
_SCIPY_ROWS = 600
# Rows x rows x (columns + 16) up to which one pair at a time is quicker than setting up tiles and compiling them.
_SMALL_WORK = 4_000_000
# Searches allowed per merge of the round before. When a hub merges, everyone's nearest changes, but few will need it.
_SEARCHES_PER_MERGE = 8
# The share of merged-away rows at which copying the rest is cheaper than scanning past them.
_DEAD_SHARE = 0.12
_STALE = -1


@lean_kernel
def _cost(centers: Array, weights: Array, a: int, b: int) -> float:
    squared = 0.0
    for f in range(centers.shape[1]):
        gap = centers[a, f] - centers[b, f]
        squared += gap * gap
    return squared * (weights[a] * weights[b] / (weights[a] + weights[b]))


@lean_kernel
def _absorb(centers: Array, weights: Array, a: int, b: int) -> None:
    weights[a] += weights[b]
    for f in range(centers.shape[1]):
        centers[a, f] += (centers[b, f] - centers[a, f]) * (weights[b] / weights[a])
    weights[b] = 0.0


@lean_kernel
def _merge_in_turn(centers: Array, weights: Array, cost: Array, nearest: Array, merges: Array) -> None:
    """The generic algorithm of Müllner (2011): search only when a stale bound is the least. About 3 n² distances."""
    n, done = centers.shape[0], 0
    while done < merges.shape[0]:
        a = 0
        for i in range(n):
            a = i if cost[i] < cost[a] else a
        b = nearest[a]
        if b == _STALE:
            cost[a] = np.inf
            for i in range(n):
                if i != a and weights[i] > 0:
                    candidate = _cost(centers, weights, a, i)
                    if candidate < cost[a]:
                        cost[a], nearest[a] = candidate, i
            continue
        merges[done, 0], merges[done, 1], merges[done, 2] = a, b, cost[a]
        done += 1
        _absorb(centers, weights, a, b)
        cost[b] = np.inf
        for i in range(n):
            if nearest[i] == a or nearest[i] == b:
                nearest[i] = _STALE


def merge_cheapest(centers: Array, weights: Array, count: int) -> Array:
    """Make the `count` cheapest merges among a few float64 rows, in place. Absorbed rows are left with weight 0."""
    merges = np.empty((count, 3))
    _merge_in_turn(centers, weights, np.zeros(len(centers)), np.full(len(centers), _STALE), merges)
    return merges


@lean_exact_kernel
def _search(rows: Array, clusters: Arrays, margin: float, cost: Array, nearest: Array, scratch: Arrays) -> None:
    """The cheapest partner of each of `rows`: float32 tiles rule out nearly all, and float64 decides among the rest."""
    (centers, weights, rough, panels, inverse, slack), (limit, out) = clusters, scratch
    n, start = centers.shape[0], 0
    while start < n:
        stop = start + out.shape[1] if start + out.shape[1] < n else n
        tile(rough, rows, rows.shape[0], panels, start, stop, out)
        for r in range(rows.shape[0]):
            a, j = rows[r], start
            while j < stop:
                reach = item(limit, r) * (item(inverse, a) + load(inverse, j, 16)) + 1e-36
                candidates = at_most(load(out, r * out.shape[1] + j - start, 16), reach)
                while candidates:
                    b = j + lowest_bit(candidates)
                    candidates &= candidates - 1
                    candidate = _cost(centers, weights, a, b)
                    # A tie goes by the rows' numbers, such that equidistant rows pair off rather than queue for one.
                    if b != a and (candidate < cost[a] or (candidate == cost[a] and a ^ b < a ^ nearest[a])):
                        cost[a], nearest[a] = candidate, b
                        root = candidate**0.5 + slack[a]
                        limit[r] = root * root * margin
                j += 16
        start = stop


@lean_kernel
def _merge_mutual(centers: Array, weights: Array, cost: Array, nearest: Array, changed: Array, merges: Array) -> int:
    """Merge every pair in which neither has a cheaper partner, and mark as stale whoever pointed at one."""
    done = 0
    for a in range(centers.shape[0]):
        b = nearest[a]
        if b != _STALE and cost[a] <= cost[b] and not changed[a] and not changed[b]:
            merges[done, 0], merges[done, 1], merges[done, 2] = a, b, cost[a]
            done += 1
            _absorb(centers, weights, a, b)
            changed[a] = changed[b] = True
    for a in range(centers.shape[0]):
        if changed[a] or changed[nearest[a]]:
            nearest[a] = _STALE
    return done


class _Clusters:
    """The clusters not yet absorbed, each with its cheapest partner or a lower bound on that cost."""

    def __init__(self, centers: Array, weights: Array) -> None:
        n = len(centers)
        self.centers, self.weights, self.names = centers, weights, np.arange(n)
        self.cost, self.nearest = np.zeros(n), np.full(n, _STALE)
        self.compact()

    def compact(self) -> None:
        live = self.weights > 0
        place = np.append(np.cumsum(live) - 1, _STALE)
        self.centers, self.weights, self.names = self.centers[live], self.weights[live], self.names[live]
        self.cost, self.nearest = self.cost[live], place[self.nearest[live]]
        self.rough = self.centers.astype(np.float32)
        self.panels = pack(self.rough)
        self.inverse = np.full(len(self.panels) * 16, np.nan, np.float32)  # NaN fails every comparison
        self.inverse[: len(self.weights)] = 1 / self.weights
        self.slack = self._slack(slice(None))

    def _slack(self, rows: Array | slice) -> Array:
        """How far rounding the centroids to float32 can move the square root of a cost."""
        centers = self.centers[rows]
        return 2 * EPS32 * np.sqrt(np.einsum("ij,ij->i", centers, centers) * self.weights[rows])

    def search(self, most: int) -> None:
        """Find partners for the `most` stale clusters with the lowest bounds."""
        stale = np.flatnonzero((self.nearest == _STALE) & (self.weights > 0))
        if len(stale) > most:
            stale = stale[np.argpartition(self.cost[stale], most)[:most]]
        self.cost[stale] = np.inf
        n, d = self.centers.shape
        known = (self.centers, self.weights, self.rough, self.panels, self.inverse, self.slack)
        margin = 1 + 2 * tile_error(d, self.rough.dtype)

        def block(start: int, stop: int) -> None:
            out = np.empty((48, 128), np.float32)
            for first in range(start, stop, len(out)):
                rows = stale[first : min(first + len(out), stop)]
                _search(rows, known, margin, self.cost, self.nearest, (np.full(len(rows), np.inf, np.float32), out))

        map_work(block, len(stale), n * (d + 8), least=16)

    def merge(self) -> Array:
        n = len(self.centers)
        merges = np.empty((n // 2, 3))
        merges = merges[: _merge_mutual(self.centers, self.weights, self.cost, self.nearest, np.zeros(n, bool), merges)]
        kept, absorbed = pairs = merges[:, :2].T.astype(np.intp)
        merges[:, :2] = self.names[pairs.T]
        if np.count_nonzero(self.weights) < (1 - _DEAD_SHARE) * n and n > 128:
            self.compact()
        else:
            self.panels[kept // 16, :, kept % 16] = self.rough[kept] = self.centers[kept]
            self.inverse[kept], self.inverse[absorbed] = 1 / self.weights[kept], np.nan
            self.slack[kept] = self._slack(kept)
        return merges


def _merge_all(centers: Array, weights: Array) -> Array:
    """Every merge, each after those that formed its two sides."""
    n, d = centers.shape
    if n * n * (d + 16) <= _SMALL_WORK:
        return merge_cheapest(centers, weights, n - 1)
    clusters, rounds, most = _Clusters(centers, weights), [], n
    while n > 1:
        clusters.search(most)
        rounds.append(clusters.merge())
        n -= len(rounds[-1])
        most = _SEARCHES_PER_MERGE * len(rounds[-1]) or min(2 * most, n)
    return np.concatenate(rounds)


def _linkage(kept: Array, absorbed: Array, heights: Array) -> Array:
    """Merges renamed as SciPy names them, lowest first."""
    n = len(heights) + 1
    node, size, top, rows = list(range(n)), [1] * n, [0.0] * n, []
    for i, (a, b, height) in enumerate(zip(kept.tolist(), absorbed.tolist(), heights.tolist(), strict=True)):
        size[a] += size[b]
        top[a] = max(height, top[a], top[b])  # rounding must not put a parent below its child
        rows.append((node[a], node[b], top[a], size[a]))
        node[a] = n + i
    linkage = np.array(rows, np.float64).reshape(-1, 4)
    order = np.argsort(linkage[:, 2], kind="stable")
    renamed = np.arange(2 * n - 1)
    renamed[n + order] = np.arange(n, 2 * n - 1)
    linkage[:, :2] = np.sort(renamed[linkage[:, :2].astype(np.intp)], axis=1)
    return linkage[order]


def ward_tree(X: Array, weights: Array | None = None) -> Array:
    """Ward's tree as a SciPy linkage matrix. A row of weight w > 0 counts as w copies, but as one leaf."""
    n, d = X.shape
    if weights is None and 1 < n <= _SCIPY_ROWS:
        X = contiguous(X, np.float64)
        return ward(X if n * n * d <= _SMALL_WORK / 4 else np.sqrt(squareform(squared_distances(X, X), checks=False)))
    distinct = distinct_rows(X)
    mass = np.bincount(distinct.inverse, weights).astype(np.float64)
    centers = np.subtract(X[distinct.first], middle(X), dtype=np.float64, order="C")
    unit, heaviest = 2.0 ** int(np.frexp(np.abs(centers).max())[1]), mass.max()  # so that float32 holds the squares
    merges = _merge_all(centers / unit, mass / heaviest)

    original = distinct.first[distinct.inverse]
    copies = np.flatnonzero(original != np.arange(n))
    kept, absorbed = distinct.first[merges[:, :2].T.astype(np.intp)]
    heights = np.append(np.zeros(len(copies)), np.sqrt(2 * heaviest * merges[:, 2]) * unit)
    return _linkage(np.append(original[copies], kept), np.append(copies, absorbed), heights)
