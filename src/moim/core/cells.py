"""Points sorted into the Voronoi cells of a rough k-means, and the search for nearest points among them.

Distances are summed in a fixed order, so a copy is at distance 0, and a row's answer is the same to the bit whatever is
searched beside it.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from moim.core.distances import four_to_panel, pack, squared_to_packed
from moim.core.simd import below, item, lean_inline, lean_kernel, lowest_bit, store
from moim.core.threads import map_blocks
from moim.core.types import Array, Arrays

_PANEL = 16  # float32 points that `pack` stores side by side, one to a vector lane
_BLOCK = 512  # queries to a task: more share each cell's trip from memory, fewer keep their candidates in cache
_CELLS_PER_ROOT = 1.0  # cells over the root of the row count: more cells mean fewer points but more centres to measure
_TRAINING_ROWS = 24  # per cell; with _TRAINING_ROUNDS, trades time to build against rounder cells
_TRAINING_ROUNDS = 4
_ONE_CELL_ROWS = 1000  # up to here, measuring every point costs less than making cells


@lean_inline
def _keep_least(keys: Array, row: int, count: int, k: int) -> None:
    """Quickselect without branches on the data: the k least of a row's distinct keys go first, the greatest last."""
    low, high = 0, count - 1
    while low < high:
        middle = (low + high) >> 1
        pivot = keys[row, middle]
        keys[row, middle] = keys[row, high]
        split = low
        for i in range(low, high):
            key = keys[row, np.uint64(i)]
            keys[row, np.uint64(i)] = keys[row, np.uint64(split)]
            keys[row, np.uint64(split)] = key
            split += key < pivot
        keys[row, high] = keys[row, split]
        keys[row, split] = pivot
        if split >= k - 1:
            high = split - 1
        if split <= k - 1:
            low = split + 1


@lean_kernel
def _search(
    queries: Array, homes: Array, to_centers: Array, cells: Arrays, reach: float, k: int, keys: Array, scratch: Arrays
) -> None:
    """Leave each query's k nearest points first in its row of `keys`, as (squared distance's bits, index).

    An inverted file (Sivic and Zisserman 2003) probed adaptively: queries that share a home cell visit the others from
    near to far, and each opens a cell only if the wall between that cell and its home is nearer than `reach` times its
    k-th distance so far. Candidates pile up unsorted and are thinned when the row fills. Cost: columns x points opened.
    """
    panels, members, starts, routes, apart = cells
    limits, counts, visitors, tile, tile_bits = scratch
    full = keys.shape[1] - _PANEL
    first = 0
    while first < queries.shape[0]:
        home, stop, horizon = homes[first], first, np.inf
        while stop < queries.shape[0] and homes[stop] == home:
            stop += 1
        for turn in range(routes.shape[1]):
            cell = routes[home, turn]
            span = 4 * reach * reach * apart[home, cell]
            if turn & (turn - 1) == 0:  # now and then: walls are at least half way, so farther cells cannot matter
                horizon = 0.0
                for q in range(first, stop):
                    across = 2 * (np.sqrt(to_centers[q, home]) + reach * np.sqrt(limits[q]))
                    horizon = across * across if across * across > horizon else horizon
            if apart[home, cell] > horizon:
                break
            n = 0
            for q in range(first, stop):
                lead = np.float64(to_centers[q, cell] - to_centers[q, home])
                visitors[n] = q
                n += (limits[q] == np.inf) | (lead * lead < span * limits[q])
            for group in range(0, n, 4):
                size = min(4, n - group)
                a, b = visitors[group], visitors[group + (size > 1)]
                c, d = visitors[group + 2 * (size > 2)], visitors[group + size - 1]
                for panel in range(starts[cell], starts[cell + 1]):
                    to_a, to_b, to_c, to_d = four_to_panel(queries, a, b, c, d, panels, panel * _PANEL)
                    hits = below(to_a, item(limits, a)) | below(to_b, item(limits, b)) << 16
                    hits |= below(to_c, item(limits, c)) << 32 | below(to_d, item(limits, d)) << 48
                    hits &= (2 << (16 * size - 1)) - 1
                    if hits == 0:
                        if limits[a] + limits[b] + limits[c] + limits[d] == 0:  # k copies each: none can be nearer
                            break
                        continue
                    store(tile, 0, to_a)
                    store(tile, 16, to_b)
                    store(tile, 32, to_c)
                    store(tile, 48, to_d)
                    while hits:
                        lane = lowest_bit(hits)
                        hits &= hits - 1
                        q = item(visitors, group + (lane >> 4))
                        key = np.int64(item(tile_bits, lane)) << 32 | item(members, panel * _PANEL + (lane & 15))
                        keys[np.uint64(q), np.uint64(item(counts, q))] = key
                        counts[np.uint64(q)] += 1
                    for slot in range(group, group + size):
                        q = item(visitors, slot)
                        if item(counts, q) >= full:
                            _keep_least(keys, q, counts[q], k)
                            counts[q] = k
                            tile_bits[0] = keys[q, k - 1] >> 32
                            limits[q] = tile[0]
        first = stop


def _nearest(queries: Array, panels: Array) -> Array:
    parts = map_blocks(lambda a, b: squared_to_packed(queries[a:b], panels).argmin(axis=1), len(queries), 2 * _BLOCK)
    return np.concatenate(parts)


def _by_cell(homes: Array) -> Array:
    return np.argsort(homes.astype(np.min_scalar_type(homes.max())), kind="stable")  # a radix sort, up to 16 bits


def choose_centers(points: Array) -> Array:
    """Centres that cut float32 points into cells of similar size: a few rounds of k-means on a sample.

    On 20,000 x 50 the rounds cut a graph's CPU time by 23% against random centres. `cluster.kmeans` would do as well,
    but adds 1.4 s of compiling to the 1.6 s of a first search, and lies in a layer above this one.
    """
    if len(points) <= _ONE_CELL_ROWS:
        return points[:1]
    count = int(_CELLS_PER_ROOT * len(points) ** 0.5) // _PANEL * _PANEL
    sample = points[np.random.default_rng(0).permutation(len(points))[: count * _TRAINING_ROWS]]
    centers = sample[:count]
    for _ in range(_TRAINING_ROUNDS):
        homes = _nearest(sample, pack(centers))
        sizes = np.bincount(homes)
        sums = sparse.csc_array((np.ones(len(homes)), homes, np.arange(len(homes) + 1))) @ sample
        centers = (sums[sizes > 0] / sizes[sizes > 0, None]).astype(np.float32)
    return centers


@dataclass(frozen=True)
class Cells:
    """Float32 points, each in the cell of its nearest centre."""

    homes: Array  # each point's cell
    centers: Array  # packed in panels
    panels: Array  # the points, packed cell after cell
    members: Array  # the point in each lane of `panels`, or -1 for padding
    starts: Array  # each cell's first panel
    routes: Array  # for each cell, all cells from near to far
    apart: Array  # squared distances between centres

    @classmethod
    def build(cls, points: Array, centers: Array) -> Cells:
        packed = pack(centers)
        homes = _nearest(points, packed)
        sizes = np.bincount(homes, minlength=len(centers))
        starts = np.r_[0, np.cumsum(-(-sizes // _PANEL))]
        members = np.full(starts[-1] * _PANEL, -1, np.int32)
        shift = starts[:-1] * _PANEL - (np.cumsum(sizes) - sizes)
        members[np.arange(len(points)) + np.repeat(shift, sizes)] = _by_cell(homes)
        apart = squared_to_packed(centers, packed)[:, : len(centers)].copy()
        routes = np.argsort(apart - np.eye(len(centers), dtype=np.float32), axis=1, kind="stable").astype(np.int32)
        padded = points[members]
        padded[members < 0] = np.inf
        return cls(homes, packed, pack(padded), members, starts, routes, apart)

    def walls(self, queries: Array) -> Array:
        """For each query and cell, the distance to the wall between its home and that cell: no member is nearer."""
        squared = squared_to_packed(queries, self.centers)[:, : len(self.apart)]
        lead = squared - squared.min(axis=1, keepdims=True)
        return lead / np.maximum(2 * np.sqrt(self.apart[squared.argmin(axis=1)]), np.finfo(np.float32).tiny)

    def search(self, queries: Array, k: int, reach: float, homes: Array | None = None) -> tuple[Array, Array]:
        """Indices and squared distances of each query's k nearest points, ascending. Exact if `reach` is 1 or more."""
        indices, squared = np.empty((len(queries), k), np.int32), np.empty((len(queries), k), np.float32)
        if not len(queries):
            return indices, squared
        home = _nearest(queries, self.centers) if homes is None else homes
        order = _by_cell(home)

        def block(start: int, stop: int) -> None:
            rows = order[start:stop]
            if len(self.apart) == 1 and len(self.homes) <= _ONE_CELL_ROWS:
                keys = squared_to_packed(queries[rows], self.panels).view(np.int32).astype(np.int64) << 32
                keys |= np.arange(keys.shape[1])
                keys = np.partition(keys, k - 1, axis=1)[:, :k]
            else:
                keys = self._candidates(queries[rows], home[rows], k, reach)
            best = np.sort(keys, axis=1)[:, :k]
            indices[rows] = best
            squared[rows] = (best >> 32).astype(np.int32).view(np.float32)

        map_blocks(block, len(queries), _BLOCK)
        return indices, squared

    def _candidates(self, queries: Array, homes: Array, k: int, reach: float) -> Array:
        n = len(queries)
        keys = np.empty((n, k + max(k // 2, 6) + _PANEL), np.int64)
        counts, tile = np.zeros(n, np.int64), np.empty(4 * _PANEL, np.float32)
        scratch = np.full(n, np.inf, np.float32), counts, np.empty(n + 1, np.int64), tile, tile.view(np.int32)
        cells = self.panels, self.members, self.starts, self.routes, self.apart
        _search(queries, homes, squared_to_packed(queries, self.centers), cells, reach, k, keys, scratch)
        keys[np.arange(keys.shape[1]) >= counts[:, None]] = np.iinfo(np.int64).max
        return keys
