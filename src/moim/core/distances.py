"""Squared Euclidean distances, a tile at a time.

Distances are sums of squared differences. Unlike the |x|² - 2xy + |y|² of a matrix product they keep their relative
precision however far the rows are from the origin, so float32 suffices and its error has a simple bound.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from moim.core.simd import VECTOR_BYTES, full, item, lean_exact_kernel, lean_inline, load, store, width_of
from moim.core.threads import map_blocks
from moim.core.types import Array

EPS32 = float(np.finfo(np.float32).eps)
# Column differences that repay waking a thread: about a third of a millisecond.
_TASK_WORK = 8_000_000


def map_work[R](function: Callable[[int, int], R], size: int, work_per_item: float, least: int = 1) -> list[R]:
    """`map_blocks` in blocks of at least `least` items that are worth a thread each; small jobs run in place."""
    block = max(least, int(_TASK_WORK / work_per_item), size // 32)
    if size <= block:
        return [function(0, size)]
    return map_blocks(function, size, -(-size // (2 * -(-size // (2 * block)))))  # an even number of equal blocks


def contiguous(X: Array, dtype: Any = None) -> Array:
    """X in C order and writeable, copied only if need be: any other layout would compile the kernels anew."""
    return np.require(X, dtype, ["C", "A", "W"])


def spaced_rows(X: Array, count: int = 64) -> Array:
    """At most `count` evenly spaced rows: enough to judge where the data lie and on what scale."""
    return X[:: -(-len(X) // count)]


def middle(X: Array) -> Array:
    """A point amid the rows, unmoved by outliers. Its values occur in X, so it cancels a constant column exactly."""
    sample = np.sort(spaced_rows(X), axis=0)
    return sample[len(sample) // 2]


def squared_lengths(X: Any) -> Array:
    """The squared length of each dense or CSR row, in float64."""
    if isinstance(X, np.ndarray):
        return np.einsum("ij,ij->i", X, X, dtype=np.float64)
    return csr_array((np.square(X.data, dtype=np.float64), X.indices, X.indptr), X.shape).sum(axis=1)


def unit_rows(X: Any) -> Any:
    """Dense or CSR rows scaled to length 1, in float64. A row of zeros stays one."""
    lengths = np.sqrt(squared_lengths(X))
    lengths[lengths == 0] = 1
    if isinstance(X, np.ndarray):
        return X / lengths[:, None]
    return csr_array((X.data / lengths.repeat(np.diff(X.indptr)), X.indices, X.indptr), X.shape)


def narrowed(X: Array) -> tuple[Array, float, float]:
    """X as float32, the factor by which its distances were scaled, and a bound on their absolute error once scaled."""
    moved = X - middle(X) if X.dtype != np.float32 else X
    largest = max(float(moved.max()), -float(moved.min()))
    scale = 1.0 if 1e-6 < largest < 1e12 else 2.0 ** -int(np.frexp(largest)[1])  # squares must fit in float32
    if scale != 1.0:
        moved = moved * np.float64(scale)
    error = 0.0 if X.dtype == np.float32 else EPS32 * largest * scale * X.shape[1] ** 0.5
    return np.ascontiguousarray(moved, np.float32), scale, error


def tile_error(columns: int, dtype: np.dtype) -> float:
    """A bound on the relative error of a squared distance from `tile`."""
    return (columns + 8) * float(np.finfo(dtype).eps)


def pack(X: Array) -> Array:
    """The rows as panels, shaped (panel, column, lane), padded to a multiple of 16 rows with infinitely far ones."""
    (n, d), width = X.shape, VECTOR_BYTES // X.itemsize
    count, whole = -(-n // 16) * 16 // width, n // width
    memory = np.empty((count * d + 1) * width, X.dtype)
    skip = -memory.ctypes.data % VECTOR_BYTES // X.itemsize if whole > 2 else 0  # loads stay within cache lines
    panels = memory[skip : skip + count * d * width].reshape(count, d, width)
    if whole:
        panels[:whole] = X[: whole * width].reshape(whole, width, d).transpose(0, 2, 1)
    if whole < count:
        panels[whole:] = np.inf
        panels[whole, :, : n - whole * width] = X[whole * width :].T
    return panels


@lean_inline
def four_to_panel(X: Array, a: int, b: int, c: int, e: int, panels: Array, first: int) -> Any:
    """Squared distances from four rows of X to the panel that starts with packed row `first`, a vector for each.

    All sums stay in registers, as in a BLAS micro-kernel (Goto and van de Geijn, 2008).
    """
    d, width, f = X.shape[1], width_of(X), 0
    to_a = to_b = to_c = to_e = full(X, 0.0)
    while f < d:
        column = load(panels, first * d + f * width, width)
        gap = column - item(X, a * d + f)
        to_a += gap * gap
        gap = column - item(X, b * d + f)
        to_b += gap * gap
        gap = column - item(X, c * d + f)
        to_c += gap * gap
        gap = column - item(X, e * d + f)
        to_e += gap * gap
        f += 1
    return to_a, to_b, to_c, to_e


@lean_exact_kernel
def tile(X: Array, rows: Array, count: int, panels: Array, start: int, stop: int, out: Array) -> None:
    """`out[r, j - start]` = squared distance from `X[rows[r]]` to packed row j, for r < count and start <= j < stop.

    `start` is a whole number of panels, and `out` has room for rows in fours and for whole panels.
    """
    r, last, stride = 0, count - 1, out.shape[1]
    while r < count:
        a, b = rows[r], rows[r + 1 if r < last else last]
        c, e = rows[r + 2 if r + 1 < last else last], rows[r + 3 if r + 2 < last else last]
        j = start
        while j < stop:
            to_a, to_b, to_c, to_e = four_to_panel(X, a, b, c, e, panels, j)
            at = r * stride + j - start
            store(out, at, to_a)
            store(out, at + stride, to_b)
            store(out, at + 2 * stride, to_c)
            store(out, at + 3 * stride, to_e)
            j += width_of(X)
        r += 4


def squared_to_packed(X: Array, panels: Array) -> Array:
    """The matrix from a few rows to all that are packed in `panels`, padding included."""
    out = np.empty((len(X) + 3, panels.shape[0] * panels.shape[2]), X.dtype)
    tile(contiguous(X), np.arange(len(X)), len(X), panels, 0, out.shape[1], out)
    return out[: len(X)]


def squared_distances(X: Array, Y: Array) -> Array:
    """The whole matrix from the rows of X to those of Y, for a Y of few rows and of the same type."""
    panels, result = pack(Y), np.empty((len(X), len(Y)), X.dtype)

    def block(start: int, stop: int) -> None:
        for first in range(start, stop, 1024):
            rows = slice(first, min(first + 1024, stop))
            result[rows] = squared_to_packed(X[rows], panels)[:, : len(Y)]

    map_work(block, len(X), len(Y) * (X.shape[1] + 16))
    return result
