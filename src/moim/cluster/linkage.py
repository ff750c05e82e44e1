"""The tree of any linkage, by Euclidean or cosine distance, of dense or sparse rows.

All work is on squared Euclidean distances, of which a cosine distance is half that between unit vectors. What `ward`
and `spanning` cannot do in linear memory is done here, on the matrix of all pairs.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.cluster import hierarchy

from moim.cluster.spanning import merge_along_spanning_tree
from moim.cluster.ward import SCIPY_ROWS, condensed_squares, linkage_matrix, merge_centroids, ward_tree
from moim.core.distances import pack, squared_lengths, squared_to_packed, unit_rows
from moim.core.rows import distinct_rows
from moim.core.simd import LANES64, below, lean_inline, lean_kernel, load
from moim.core.threads import map_blocks
from moim.core.types import Array, Arrays

LINKAGES = ("ward", "average", "complete", "single")
_WARD, _AVERAGE, _COMPLETE, _SINGLE = range(4)

# Rows measured in one go, and the cells of the rows that they meet at a time: more save calls, fewer stay in cache.
_BAND, _CHUNK_CELLS = 64, 1 << 15

Band = Callable[[int, int], Array]  # the squared distances from rows start..stop to rows 0..stop


def _bands(X: Any) -> Band:
    if isinstance(X, np.ndarray):
        panels, step = pack(X), LANES64 * max(_CHUNK_CELLS // (X.shape[1] + 16) // LANES64, 1)

        def dense(start: int, stop: int) -> Array:
            out = np.empty((stop - start, stop))
            for a in range(0, stop, step):
                b = min(a + step, stop)
                out[:, a:b] = squared_to_packed(X[start:stop], panels[a // LANES64 : -(-b // LANES64)])[:, : b - a]
            return out

        return dense

    lengths, columns = squared_lengths(X), X.T.tocsr()

    def sparse(start: int, stop: int) -> Array:
        out = -2 * (X[start:stop] @ columns).toarray()[:, :stop]
        out += lengths[start:stop, None] + lengths[:stop]
        return np.maximum(out, 0, out=out)

    return sparse


@lean_inline
def _joined(rule: int, to_a: float, to_b: float, apart: float, size_a: float, size_b: float, size: float) -> float:
    """The distance from a cluster of `size` to the union of a and b (Lance and Williams, 1967)."""
    if rule == _COMPLETE:
        return to_a if to_a > to_b else to_b
    if rule == _SINGLE:
        return to_a if to_a < to_b else to_b
    if rule == _AVERAGE:
        return (size_a * to_a + size_b * to_b) / (size_a + size_b)
    return ((size_a + size) * to_a + (size_b + size) * to_b - size * apart) / (size_a + size_b + size)


@lean_kernel
def _chain(matrix: Array, sizes: Array, rule: int, scratch: Arrays, merges: Array) -> None:
    """Follow nearest neighbours until two are each other's, and merge those (Murtagh, 1983). O(n²).

    Writing a column would miss the cache at every cell, so a row catches up on the merges only when it is read. A line
    of `merges` ends with the sizes of its two sides for that purpose.
    """
    chain, links, seen, chained = scratch
    length = done = first = 0
    while done < merges.shape[0]:
        if length == 0:
            while sizes[first] == 0:
                first += 1
            chain[0], links[0], chained[first], length = first, np.inf, True, 1
        for position in range(length - 2 if length > 1 else 0, length):
            top = chain[position]
            row = matrix[top]
            for m in range(seen[top], done):
                a, b = np.uint64(merges[m, 0]), np.uint64(merges[m, 1])
                row[a] = _joined(rule, row[a], row[b], merges[m, 2], merges[m, 3], merges[m, 4], sizes[top])
                row[b] = np.inf
            seen[top] = done
        top, apart = chain[length - 1], links[length - 1]
        row, nearest, least = matrix[top], top, apart
        for lanes in range(0, matrix.shape[1], LANES64):
            if below(load(row, lanes, LANES64), least):
                for j in range(lanes, lanes + LANES64):
                    if row[j] < least and not chained[j]:  # only rounding could lead back into the chain
                        nearest, least = j, row[j]
        if nearest != top:
            chain[length], links[length], chained[nearest] = nearest, least, True
            length += 1
            continue
        length -= 2
        other = chain[length]
        merges[done, 0], merges[done, 1], merges[done, 2] = top, other, apart
        merges[done, 3], merges[done, 4] = size_a, size_b = sizes[top], sizes[other]
        for j in range(sizes.shape[0]):
            row[j] = _joined(rule, row[j], matrix[other, j], apart, size_a, size_b, sizes[j])
        row[top] = row[other] = np.inf
        done += 1
        sizes[top], sizes[other], seen[top], chained[top] = size_a + size_b, 0, done, False


def _merge_by_matrix(band: Band, sizes: Array, rule: int, *, squared: bool) -> Array:
    n = len(sizes)
    matrix = np.empty((n, -(-n // LANES64) * LANES64))

    def fill(start: int, stop: int) -> None:
        values = band(start, stop)
        if rule == _WARD:
            values *= 2 / (1 / sizes[start:stop, None] + 1 / sizes[:stop])
        matrix[start:stop, :stop] = values if squared else np.sqrt(values, out=values)
        matrix[:start, start:stop] = values[:, :start].T

    map_blocks(fill, n, _BAND)
    matrix[:, n:] = np.inf
    np.fill_diagonal(matrix, np.inf)
    merges = np.empty((n - 1, 5))
    _chain(matrix, sizes, rule, (np.empty(n, np.intp), np.empty(n), np.zeros(n, np.intp), np.zeros(n, bool)), merges)
    return merges


def linkage_tree(X: Any, linkage: str, *, cosine: bool = False) -> Array:
    """The tree of two or more rows as a SciPy linkage matrix. For `cosine`, no row may be all zeros."""
    dense = isinstance(X, np.ndarray)
    if dense and linkage == "ward":
        return ward_tree(X)
    X = unit_rows(X) if cosine else X.astype(np.float64, copy=False)
    if dense and len(X) <= SCIPY_ROWS:
        squares = condensed_squares(X)
        return hierarchy.linkage(squares / 2 if cosine else np.sqrt(squares), linkage)

    distinct = distinct_rows(X)
    X, sizes = X[distinct.first], distinct.counts.astype(np.float64)
    squared = cosine or linkage != "average"  # a mean of distances does not follow from their squares
    if dense and linkage == "single":
        merges = merge_along_spanning_tree(X)
    elif dense and cosine and linkage == "average":
        merges = merge_centroids(X, sizes, average=True)
    else:
        merges = _merge_by_matrix(_bands(X), sizes, LINKAGES.index(linkage), squared=squared)
    costs = merges[:, 2]
    return linkage_matrix(distinct, merges, costs / 2 if cosine else np.sqrt(costs) if squared else costs)
