"""A k-d tree with 64 rows to a leaf, so that a set of a leaf's rows is one integer and two leaves make one tile."""

from typing import NamedTuple

import numpy as np

from moim.core.distances import VECTOR_BYTES
from moim.core.simd import lean_kernel
from moim.core.threads import map_blocks
from moim.core.types import Array

LEAF = 64
# Nodes of at most this many rows are finished by one thread each, and stay in its cache.
_SUBTREE = 1 << 13
# Rows of a node that choose its split column.
_PROBES = 16


class KDTree(NamedTuple):
    """Node 1 is the root, node i has children 2i and 2i + 1, and the second half of the nodes are the leaves."""

    exact: Array  # the rows as given
    order: Array  # leaf j holds rows order[64 * j : 64 * j + 64]
    points: Array  # the rows in that order, as they are searched: usually moved and narrowed to float32
    panels: Array  # the same, packed for `tile`
    boxes: Array  # (node, 2, column): lows and highs; an empty node's box is infinitely far from everything


@lean_kernel
def _write_keys(points: Array, bits: Array, keys: Array, span: int, moments: Array) -> None:
    """In each run of `span` keys, put above the row number the row's value in the run's widest column, sortably."""
    n, d = keys.shape[0], points.shape[1]
    for start in range(0, n, span):
        stop = start + span if start + span < n else n
        first = keys[start] & 0xFFFFFFFF
        for f in range(d):
            moments[0, f] = moments[1, f] = 0
        for probe in range(_PROBES):
            row = keys[start + (stop - start) * probe // _PROBES] & 0xFFFFFFFF
            for f in range(d):
                gap = points[row, f] - points[first, f]
                moments[0, f] += gap
                moments[1, f] += gap * gap
        column, widest = 0, -1.0
        for f in range(d):
            spread = moments[1, f] - moments[0, f] * moments[0, f] / _PROBES
            if spread > widest:
                column, widest = f, spread
        run = keys[start:stop]
        for i in range(run.shape[0]):
            row = run[i] & 0xFFFFFFFF
            value = np.int64(bits[row, np.uint64(column)])
            run[i] = (value ^ (value >> 63 & 0x7FFFFFFF)) << 32 | row


@lean_kernel
def _fill_leaves(points: Array, panels: Array, boxes: Array) -> None:
    width = panels.shape[2]
    for panel in range(-(-points.shape[0] // width)):
        leaf, rows = panel * width // LEAF, points[panel * width : panel * width + width]
        for f in range(points.shape[1]):
            low, high = boxes[leaf, 0, f], boxes[leaf, 1, f]
            for lane in range(rows.shape[0]):
                value = panels[panel, f, lane] = rows[lane, f]
                low, high = value if value < low else low, value if value > high else high
            boxes[leaf, 0, f], boxes[leaf, 1, f] = low, high


def _split(points: Array, keys: Array, span: int) -> None:
    """Split each run of `span` keys at its middle."""
    _write_keys(points, points.view(np.int32), keys, span, np.empty((2, points.shape[1]), np.float32))
    whole = len(keys) // span * span
    keys[:whole].reshape(-1, span).partition(span // 2)
    if len(keys) - whole > span // 2:
        keys[whole:].partition(span // 2)


def build_tree(exact: Array, points: Array) -> KDTree:
    """The tree over C-contiguous rows, by median splits: O(n log n)."""
    (n, d), width = points.shape, VECTOR_BYTES // points.itemsize
    used = -(-n // LEAF)
    leaves = 1 << (used - 1).bit_length()
    rough = points if points.dtype == np.float32 else np.clip(points, -1e18, 1e18).astype(np.float32)
    order, ordered = np.arange(n, dtype=np.int64), np.empty_like(points)
    panels = np.empty((used * LEAF // width, d, width), points.dtype)
    panels[n // width :] = np.inf
    boxes = np.empty((2 * leaves, 2, d), points.dtype)
    boxes[:, 0], boxes[:, 1] = np.inf, -np.inf

    span, subtree = leaves * LEAF, max(_SUBTREE, leaves * LEAF // 32)
    while span > subtree:
        map_blocks(lambda start, stop, span=span: _split(rough, order[start:stop], span), n, span)  # type: ignore[misc]
        span //= 2

    def finish(start: int, stop: int) -> None:
        keys, size = order[start:stop], span
        while size > LEAF:
            _split(rough, keys, size)
            size //= 2
        keys &= 0xFFFFFFFF
        points.take(keys, axis=0, out=ordered[start:stop], mode="clip")
        _fill_leaves(ordered[start:stop], panels[start // width :], boxes[leaves + start // LEAF :])

    if n <= span:
        finish(0, n)
    else:
        map_blocks(finish, n, span)
    while leaves > 1:
        left, right = boxes[leaves : 2 * leaves : 2], boxes[leaves + 1 : 2 * leaves : 2]
        boxes[leaves // 2 : leaves, 0] = np.minimum(left[:, 0], right[:, 0])
        boxes[leaves // 2 : leaves, 1] = np.maximum(left[:, 1], right[:, 1])
        leaves //= 2
    return KDTree(exact, order, ordered, panels, boxes)
