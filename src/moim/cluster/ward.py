"""Ward's tree of weighted rows, and average linkage on their squared distances, exactly and in linear memory.

Both follow from the clusters' centroids. Ward's cost is the rise in the sum of squares. The mean squared distance
between two clusters is that between their centroids plus the variance of each; `variances` is empty for Ward's cost.

A merge never brings a cluster nearer to a third, so a cost once computed stays a lower bound, and two clusters that are
each other's nearest can be merged out of turn (Murtagh, 1983). A merge is recorded as (kept row, absorbed row, cost).
"""

import numpy as np
from scipy.cluster.hierarchy import ward
from scipy.spatial.distance import pdist, squareform

from moim.core.distances import (
    EPS32,
    contiguous,
    map_work,
    middle,
    pack,
    squared_distances,
    squared_lengths,
    tile,
    tile_error,
)
from moim.core.rows import Distinct, distinct_rows
from moim.core.simd import at_most, item, lean_exact_kernel, lean_kernel, load, lowest_bit
from moim.core.types import Array, Arrays

# Up to this many rows, SciPy's chain over the whole distance matrix is the quickest.
SCIPY_ROWS = 600
# Rows x rows x (columns + 16) up to which one pair at a time is quicker than setting up tiles and compiling them.
_SMALL_WORK = 4_000_000
# Searches allowed per merge of the round before. When a hub merges, everyone's nearest changes, but few will need it.
_SEARCHES_PER_MERGE = 8
# A round searches for at most this share of the clusters, or this many column differences: fewer waste fewer searches,
# but take more rounds.
_SEARCHED_SHARE, _ROUND_WORK = 0.04, 64_000_000
# The share of merged-away rows at which copying the rest is cheaper than scanning past them.
_DEAD_SHARE = 0.12
_STALE = -1


@lean_kernel
def _cost(centers: Array, weights: Array, variances: Array, a: int, b: int) -> float:
    squared = 0.0
    for f in range(centers.shape[1]):
        gap = centers[a, f] - centers[b, f]
        squared += gap * gap
    if variances.shape[0]:
        return squared + (variances[a] + variances[b])
    return squared * (weights[a] * weights[b] / (weights[a] + weights[b]))


@lean_kernel
def _absorb(centers: Array, weights: Array, variances: Array, a: int, b: int, cost: float) -> None:
    weights[a] += weights[b]
    share = weights[b] / weights[a]
    for f in range(centers.shape[1]):
        centers[a, f] += (centers[b, f] - centers[a, f]) * share
    if variances.shape[0]:
        variances[a] = (1 - share) * ((1 - share) * variances[a] + share * cost) + share * share * variances[b]
    weights[b] = 0.0


@lean_kernel
def _merge_in_turn(centers: Array, weights: Array, cost: Array, nearest: Array, merges: Array) -> None:
    """The generic algorithm of Müllner (2011): search only when a stale bound is the least. About 3 n² distances."""
    n, done, variances = centers.shape[0], 0, cost[:0]
    while done < merges.shape[0]:
        a = 0
        for i in range(n):
            a = i if cost[i] < cost[a] else a
        b = nearest[a]
        if b == _STALE:
            cost[a] = np.inf
            for i in range(n):
                if i != a and weights[i] > 0:
                    candidate = _cost(centers, weights, variances, a, i)
                    if candidate < cost[a]:
                        cost[a], nearest[a] = candidate, i
            continue
        merges[done, 0], merges[done, 1], merges[done, 2] = a, b, cost[a]
        done += 1
        _absorb(centers, weights, variances, a, b, cost[a])
        cost[b] = np.inf
        for i in range(n):
            if nearest[i] == a or nearest[i] == b:
                nearest[i] = _STALE


def merge_cheapest(centers: Array, weights: Array, count: int) -> Array:
    """Make Ward's `count` cheapest merges among a few float64 rows, in place. Absorbed rows are left with weight 0."""
    merges = np.empty((count, 3))
    _merge_in_turn(centers, weights, np.zeros(len(centers)), np.full(len(centers), _STALE), merges)
    return merges


@lean_exact_kernel
def _search(rows: Array, clusters: Arrays, margin: float, cost: Array, nearest: Array, scratch: Arrays) -> None:
    """The cheapest partner of each of `rows`: float32 tiles rule out nearly all, and float64 decides among the rest."""
    (centers, weights, variances, rough, panels, inverse, added, slack), (limit, out) = clusters, scratch
    n, start = centers.shape[0], 0
    while start < n:
        stop = start + out.shape[1] if start + out.shape[1] < n else n
        tile(rough, rows, rows.shape[0], panels, start, stop, out)
        for r in range(rows.shape[0]):
            a, j = rows[r], start
            while j < stop:
                reach = item(limit, r) * (item(inverse, a) + load(inverse, j, 16)) + 1e-36
                squares = load(out, r * out.shape[1] + j - start, 16)
                candidates = at_most(squares + load(added, j, 16) + item(added, a), reach)
                while candidates:
                    b = j + lowest_bit(candidates)
                    candidates &= candidates - 1
                    candidate = _cost(centers, weights, variances, a, b)
                    # A tie goes by the rows' numbers, such that equidistant rows pair off rather than queue for one.
                    if b != a and (candidate < cost[a] or (candidate == cost[a] and a ^ b < a ^ nearest[a])):
                        cost[a], nearest[a] = candidate, b
                        root = candidate**0.5 + slack[a]
                        limit[r] = root * root * margin
                j += 16
        start = stop


@lean_kernel
def _merge_mutual(clusters: Arrays, cost: Array, nearest: Array, changed: Array, merges: Array) -> int:
    """Merge every pair in which neither has a cheaper partner, and mark as stale whoever pointed at one."""
    (centers, weights, variances), done = clusters, 0
    for a in range(centers.shape[0]):
        b = nearest[a]
        if b != _STALE and cost[a] <= cost[b] and not changed[a] and not changed[b]:
            merges[done, 0], merges[done, 1], merges[done, 2] = a, b, cost[a]
            done += 1
            _absorb(centers, weights, variances, a, b, cost[a])
            changed[a] = changed[b] = True
    for a in range(centers.shape[0]):
        if changed[a] or changed[nearest[a]]:
            nearest[a] = _STALE
    return done


class _Clusters:
    """The clusters not yet absorbed, each with its cheapest partner or a lower bound on that cost.

    In float32 either cost is (squared distance + `added` of both) / (`inverse` of both). `slack` is how far rounding
    the centroids to float32 can move the square root of a cost.
    """

    def __init__(self, centers: Array, weights: Array, *, average: bool) -> None:
        n = len(centers)
        self.centers, self.weights, self.names = centers, weights, np.arange(n)
        self.average, self.variances = average, np.zeros(n if average else 0)
        self.cost, self.nearest = np.zeros(n), np.full(n, _STALE)
        self.compact()

    def compact(self) -> None:
        live = self.weights > 0
        place = np.append(np.cumsum(live) - 1, _STALE)
        self.centers, self.weights, self.names = self.centers[live], self.weights[live], self.names[live]
        self.cost, self.nearest = self.cost[live], place[self.nearest[live]]
        self.variances = self.variances[live] if self.average else self.variances
        self.rough = self.centers.astype(np.float32)
        self.panels, self.slack = pack(self.rough), np.empty(len(self.rough))
        self.inverse = np.full(len(self.panels) * 16, np.nan, np.float32)  # NaN fails every comparison
        self.added = np.zeros_like(self.inverse)
        self._summarise(slice(len(self.rough)))

    def _summarise(self, rows: Array | slice) -> None:
        if self.average:
            self.inverse[rows], self.added[rows] = 0.5, self.variances[rows]
        else:
            self.inverse[rows] = 1 / self.weights[rows]
        self.slack[rows] = 2 * EPS32 * np.sqrt(squared_lengths(self.centers[rows]) / self.inverse[rows])

    def search(self, most: int) -> None:
        """Find partners for up to `most` stale clusters: first those that another waits for, then the lowest bounds.

        This grows many chains of nearest neighbours at once, and leaves alone those whose answer would soon be stale.
        """
        n, d = self.centers.shape
        most = min(most, max(int(n * _SEARCHED_SHARE), _ROUND_WORK // (n * (d + 8)), 32))
        stale = np.flatnonzero((self.nearest == _STALE) & (self.weights > 0))
        if len(stale) > most:
            priority = np.append(self.cost, 0)  # the last cell is the one that _STALE points at
            priority[self.nearest] = -1
            stale = stale[np.argpartition(priority[stale], most)[:most]]
        self.cost[stale] = np.inf
        known = (
            self.centers,
            self.weights,
            self.variances,
            self.rough,
            self.panels,
            self.inverse,
            self.added,
            self.slack,
        )
        margin = 1 + 2 * tile_error(d, self.rough.dtype)

        def block(start: int, stop: int) -> None:
            out = np.empty((48, 128), np.float32)
            for first in range(start, stop, len(out)):
                rows = stale[first : min(first + len(out), stop)]
                _search(rows, known, margin, self.cost, self.nearest, (np.full(len(rows), np.inf, np.float32), out))

        map_work(block, len(stale), n * (d + 8), least=16)

    def merge(self) -> Array:
        n = len(self.centers)
        clusters, merges = (self.centers, self.weights, self.variances), np.empty((n // 2, 3))
        merges = merges[: _merge_mutual(clusters, self.cost, self.nearest, np.zeros(n, bool), merges)]
        kept, absorbed = pairs = merges[:, :2].T.astype(np.intp)
        merges[:, :2] = self.names[pairs.T]
        if np.count_nonzero(self.weights) < (1 - _DEAD_SHARE) * n and n > 128:
            self.compact()
        else:
            self.panels[kept // 16, :, kept % 16] = self.rough[kept] = self.centers[kept]
            self.inverse[absorbed] = np.nan
            self._summarise(kept)
        return merges


def merge_centroids(X: Array, weights: Array, *, average: bool = False) -> Array:
    """Every merge of distinct rows, each after those that formed its two sides."""
    n, d = X.shape
    centers = np.subtract(X, middle(X), dtype=np.float64, order="C")
    unit, heaviest = 2.0 ** int(np.frexp(np.abs(centers).max())[1]), weights.max()  # so that float32 holds the squares
    centers /= unit
    if n == 1 or (not average and n * n * (d + 16) <= _SMALL_WORK):
        rounds = [merge_cheapest(centers, weights / heaviest, n - 1)]
    else:
        clusters, rounds, most = _Clusters(centers, weights / heaviest, average=average), [], n
        while n > 1:
            clusters.search(most)
            rounds.append(clusters.merge())
            n -= len(rounds[-1])
            most = _SEARCHES_PER_MERGE * len(rounds[-1]) or min(2 * most, n)
    return np.concatenate(rounds) * [1, 1, unit * unit * (1 if average else heaviest)]


def linkage_matrix(distinct: Distinct, merges: Array, heights: Array) -> Array:
    """Merges of distinct rows as SciPy names them, lowest first, after those that join each row with its copies."""
    n, original = len(distinct.inverse), distinct.first[distinct.inverse]
    copies = np.flatnonzero(original != np.arange(n))
    kept, absorbed = np.hstack([[original[copies], copies], distinct.first[merges[:, :2].T.astype(np.intp)]])
    heights = np.append(np.zeros(len(copies)), heights)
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


def condensed_squares(X: Array) -> Array:
    """The squared distances between a few rows, as SciPy's `pdist` lists them."""
    X = contiguous(X, np.float64)
    small = len(X) * X.size <= _SMALL_WORK / 4
    return pdist(X, "sqeuclidean") if small else squareform(squared_distances(X, X), checks=False)


def ward_tree(X: Array, weights: Array | None = None) -> Array:
    """Ward's tree as a SciPy linkage matrix. A row of weight w > 0 counts as w copies, but as one leaf."""
    if weights is None and 1 < len(X) <= SCIPY_ROWS:
        return ward(np.sqrt(condensed_squares(X)))
    distinct = distinct_rows(X)
    merges = merge_centroids(X[distinct.first], np.bincount(distinct.inverse, weights).astype(np.float64))
    return linkage_matrix(distinct, merges, np.sqrt(2 * merges[:, 2]))
