"""Single linkage from the minimum spanning tree, exactly and in linear memory."""

import numpy as np

from moim.core.distances import narrowed, pack, tile_error
from moim.core.simd import LANES64, at_most, below, full, item, lean_kernel, load, lowest_bit
from moim.core.types import Array, Arrays

_STRIDE = 64  # rows measured at once: four panels, so that no sum waits for the one before


@lean_kernel
def _grow(X: Array, rough: Array, error: float, margin: float, outside: Arrays, order: Array, links: Array) -> None:
    """Prim (1957): add the nearest outside row, in `order`, by squared `links`. Cost: n²d / 2.

    The outside rows are kept at the front of their arrays. Float32 rules out nearly every new link, by `limits`.
    """
    panels, names, nearest, limits = outside
    (n, d), slot = X.shape, 0
    for step in range(n):
        new, last = names[slot], n - 1 - step
        order[step], links[step] = new, nearest[slot]
        names[slot], nearest[slot], limits[slot] = names[last], nearest[last], limits[last]
        nearest[last], limits[last] = np.inf, -1
        for f in range(d):
            panels[slot >> 4, f, slot & 15] = rough[names[slot], f]
        for first in range(0, last, _STRIDE):
            a = b = c = e = full(rough, 0.0)
            for f in range(d):
                value, at = item(rough, new * d + f), first * d + 16 * f
                gap = load(panels, at, 16) - value
                a += gap * gap
                gap = load(panels, at + 16 * d, 16) - value
                b += gap * gap
                gap = load(panels, at + 32 * d, 16) - value
                c += gap * gap
                gap = load(panels, at + 48 * d, 16) - value
                e += gap * gap
            hits = at_most(a, load(limits, first, 16)) | at_most(b, load(limits, first + 16, 16)) << 16
            hits |= at_most(c, load(limits, first + 32, 16)) << 32 | at_most(e, load(limits, first + 48, 16)) << 48
            while hits:
                j, square = first + lowest_bit(hits), 0.0
                hits &= hits - 1
                for f in range(d):
                    difference = item(X, new * d + f) - item(X, item(names, j) * d + f)
                    square += difference * difference
                if square < nearest[j]:
                    root = np.sqrt(square) + error
                    nearest[j], limits[j] = square, root * root * margin + 1e-36
        slot, least = 0, np.inf
        for first in range(0, last, LANES64):
            if below(load(nearest, first, LANES64), least):
                for j in range(first, first + LANES64):
                    if nearest[j] < least:
                        slot, least = j, nearest[j]


def merge_along_spanning_tree(X: Array) -> Array:
    """Single linkage of float64 rows as (kept row, absorbed row, squared distance), shortest first.

    Every cluster is a run of rows in the order in which Prim's algorithm adds them (Müllner, 2011).
    """
    n, (rough, scale, error) = len(X), narrowed(X)
    padded = n + -n % _STRIDE
    limits = np.where(np.arange(padded) < n, np.float32(np.inf), np.float32(-1))
    outside = pack(np.pad(rough, ((0, padded - n), (0, 0)))), np.arange(n), np.full(padded, np.inf), limits
    order, links = np.empty(n, np.intp), np.empty(n)
    _grow(X * scale, rough, error, 1 + 2 * tile_error(X.shape[1], rough.dtype), outside, order, links)

    other_end, kept, joints = list(range(n)), [], 1 + np.argsort(links[1:], kind="stable")
    for joint in joints.tolist():
        start, end = other_end[joint - 1], other_end[joint]
        other_end[start], other_end[end] = end, start
        kept.append(start)
    return np.column_stack([order[kept], order[joints], links[joints] / scale / scale])
