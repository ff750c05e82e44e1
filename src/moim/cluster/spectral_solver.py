"""The leading eigenvectors of a random walk on a graph, by filtered subspace iteration.

A block of vectors is passed through a filter that damps all but the leading ones, then rotated onto them (Zhou and
Saad 2007). A block finds repeated eigenvalues, which clustered graphs are full of and Lanczos' method can miss. The
filter is a Chebyshev polynomial, or the inverse Laplacian where a polynomial would be slow and factors are cheap.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import splu

from moim.core.jit import kernel
from moim.core.simd import item, load, splat, store
from moim.core.threads import map_blocks, serial_blas
from moim.core.types import Array

TOLERANCE = 1e-3
"""The share of an eigenvector that may lie outside the block. Labels stop changing well above it."""

_LANES = 16  # a block's width is a multiple of this
_SPARE = 5  # vectors beyond those wanted, at least: the gap to the last sets the rate of convergence
_DIRECT_ROWS = 350  # up to here LAPACK on the dense matrix is about as fast, and nothing is compiled
_BLOCK_EDGES = 150_000  # per task
_GROWTH = 1e3  # a filter may favour one vector over another this much before float32 loses the other
_MOST_PRODUCTS = 4000  # vectors still mixed after this many are so alike that any mixture splits the graph as well
_MOST_ROUNDS = 60
_CROWDED = 0.9  # the inverse parts eigenvalues faster than a polynomial only above this
_SLOW_DEGREE = 700  # of a polynomial that takes about as long as factorising a flat graph
_FLAT_GROWTH = 5  # between a plane's 4 and a volume's 8
_SHIFT = 1e-8  # keeps the Laplacian invertible


@kernel
def _recur(
    graph: tuple[Array, Array, Array], now: Array, before: Array, a: float, b: float, start: int, stop: int
) -> None:
    """`before = a * walk @ now + b * now - before` on some rows, 16 columns to a vector. Cost: edges x columns."""
    indptr, indices, steps = graph
    width = now.shape[1]
    for row in range(start, stop):
        for column in range(0, width, _LANES):
            mean = splat(0, _LANES)
            for edge in range(item(indptr, row), item(indptr, row + 1)):
                mean += item(steps, edge) * load(now, item(indices, edge) * width + column, _LANES)
            at = row * width + column
            store(before, at, a * mean + b * load(now, at, _LANES) - load(before, at, _LANES))


class _Walk:
    """The matrix D⁻¹A. Unlike the symmetric form, it keeps its precision at nodes of low degree."""

    def __init__(self, affinity: Any, degrees: Array) -> None:
        self.affinity, self.degrees = affinity, degrees
        self.dtype = np.float32 if sparse.issparse(affinity) else np.float64
        if sparse.issparse(affinity):
            steps = (affinity.data / np.repeat(degrees, np.diff(affinity.indptr))).astype(np.float32)
            steps[steps < 1e-20] = 0  # denormal products are slow
            self._graph = affinity.indptr.astype(np.int64), affinity.indices.astype(np.int32), steps

    def recur(self, now: Array, before: Array, a: float, b: float) -> Array:
        """Overwrite `before` with `a * walk @ now + b * now - before`."""
        if sparse.issparse(self.affinity):
            rows = _BLOCK_EDGES * len(now) // (self.affinity.nnz + 1) + 1
            map_blocks(partial(_recur, self._graph, now, before, a, b), len(now), rows)
        else:
            np.subtract(self._product(now) * (a / self.degrees[:, None]) + b * now, before, out=before)
        return before

    def _product(self, block: Array) -> Array:
        if not isinstance(self.affinity, np.ndarray):
            return self.affinity @ block
        return np.concatenate(map_blocks(lambda a, b: self.affinity[a:b] @ block, len(block), 512))

    def chebyshev(self, block: Array, edge: float, degree: int) -> Array:
        """Damp the eigenvalues from -1 to `edge`."""
        a, b = 4 / (1 + edge), 2 * (1 - edge) / (1 + edge)
        before = block.astype(self.dtype)
        now = self.recur(before, np.zeros_like(before), a / 2, b / 2)
        for _ in range(degree - 1):
            before, now = now, self.recur(now, before, a, b)
        return now

    def factors_beat(self, degree: float) -> bool:
        """Whether factorising takes less than a polynomial of this degree."""
        if not sparse.issparse(self.affinity):
            return isinstance(self.affinity, np.ndarray) and degree > len(self.degrees) / 100
        if degree < _SLOW_DEGREE:
            return False
        # Twice the hops reach 2 ** dimension times the nodes, and only a flat graph has small factors.
        ball = self.affinity[:: len(self.degrees) // 32 + 1]
        sizes = []
        for _ in range(3):
            ball = (ball + ball @ self.affinity).sign()
            sizes.append(ball.nnz)
        return sizes[2] < _FLAT_GROWTH * sizes[0]

    def inverse(self) -> Callable[[Array], Array]:
        """Factorise the Laplacian, and return the filter that applies its inverse."""
        root = np.sqrt(self.degrees)[:, None]
        if sparse.issparse(self.affinity):
            scale = sparse.diags_array(1 / root[:, 0])
            laplacian = (1 + _SHIFT) * sparse.eye_array(len(root)) - scale @ self.affinity @ scale
            options = {"SymmetricMode": True}
            solve = splu(laplacian.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options).solve
        else:
            laplacian = self.affinity / -root
            laplacian /= root.T
            laplacian[laplacian > -1e-30] = 0  # denormal products are slow
            laplacian.flat[:: len(root) + 1] += 1 + _SHIFT
            factor = linalg.cho_factor(laplacian.T, lower=True, overwrite_a=True, check_finite=False)
            solve = partial(linalg.cho_solve, factor, check_finite=False)
        return lambda block: solve(block * root) / root


def _rotate(walk: _Walk, block: Array, known: Array, exact: bool) -> tuple[Array, Array, Array]:
    """Rayleigh-Ritz beside the `known` vectors: eigenvalues from the largest, their vectors and residual norms."""
    degrees = walk.degrees[:, None]
    block = block - known @ ((known * degrees).T @ block)
    gram = (block * degrees).T @ block
    norms = np.sqrt(gram.diagonal())
    spread, axes = np.linalg.eigh(gram / norms / norms[:, None])
    block = block @ (axes / norms[:, None] / np.sqrt(np.maximum(spread, 1e-15)))
    if exact:
        moved = walk.affinity @ block / degrees
    else:
        moved = walk.recur(block.astype(walk.dtype, copy=False), np.zeros(block.shape, walk.dtype), 1.0, 0.0)
    values, turn = np.linalg.eigh((block * degrees).T @ moved)
    values, turn = values[::-1], np.ascontiguousarray(turn[:, ::-1])
    block, moved = block @ turn, moved @ turn
    moved -= block * values
    return values, block, np.sqrt(walk.degrees @ np.square(moved, out=moved))


def _direct(affinity: Any, degrees: Array, known: Array, count: int) -> Array:
    n, root = len(degrees), np.sqrt(degrees)[:, None]
    dense = affinity.toarray() if sparse.issparse(affinity) else affinity
    dense = dense if isinstance(dense, np.ndarray) else dense @ np.eye(n)
    deflated = dense / root / root.T - 3 * (known * root) @ (known * root).T
    vectors = linalg.eigh(deflated, subset_by_index=(n - count, n - 1), check_finite=False)[1]
    if vectors.shape[1] < count:  # LAPACK's search for a subset can come back short when eigenvalues coincide
        vectors = np.linalg.eigh(deflated)[1][:, n - count :]
    return vectors[:, ::-1] / root


def _iterate(walk: _Walk, known: Array, block: Array, count: int, *, tolerance: float, factorise: bool) -> Array:
    """Filter and rotate until the first `count` vectors settle, choosing each polynomial from the last rotation."""
    inverse: Callable[[Array], Array] | None = None
    products, edge, degree, previous = 0, 0.5, 5, np.inf
    for _ in range(_MOST_ROUNDS):
        with serial_blas():
            block = inverse(block) if inverse else walk.chebyshev(block, edge, degree)
            values, block, residuals = _rotate(walk, block, known, exact=inverse is not None)
        products += degree
        edge = float(np.clip(values[-1], -0.5, 1 - 1e-6))
        gaps = np.maximum(values[:count] - values[-1], 0.1 * (1 - values[:count]))
        floor = 1e-9 if inverse or walk.dtype == np.float64 else 5e-7
        excess = residuals[:count] / np.maximum(tolerance * gaps, floor)
        worst = residuals[:count].max()
        at_rounding = 0.8 * previous < worst < 20 * floor
        if excess.max() <= 1 or at_rounding or (products > _MOST_PRODUCTS and not inverse):
            break
        previous = worst
        if inverse:
            continue
        rates = np.arccosh(1 + 2 * np.r_[gaps + 1e-12, 1 - edge] / (1 + edge))  # of growth per degree, as logarithms
        needed = float(np.max(np.log(2 * np.maximum(excess, 1)) / rates[:-1]))
        degree = int(np.clip(min(needed, np.log(2 * _GROWTH) / rates[-1]), 1, 1000)) + 1
        if factorise and edge > _CROWDED and walk.factors_beat(products + needed):
            inverse = walk.inverse()
    return block[:, :count]


def next_eigenvectors(
    affinity: Any, degrees: Array, known: Array, count: int, *, seed: int, tolerance: float, factorise: bool
) -> Array:
    """The `count` leading eigenvectors of D⁻¹A after the `known` ones, all orthonormal under the weights D.

    Without `factorise`, memory stays linear in the edges.
    """
    n, width = len(degrees), -(-(count + _SPARE) // _LANES) * _LANES
    if n <= max(_DIRECT_ROWS, 4 * (width + known.shape[1])):
        with serial_blas():
            return _direct(affinity, degrees, known, count)
    start = np.random.default_rng(seed).random((n, width)) - 0.5
    if not sparse.issparse(affinity):
        return _iterate(_Walk(affinity, degrees), known, start, count, tolerance=tolerance, factorise=factorise)
    order = csgraph.reverse_cuthill_mckee(affinity, symmetric_mode=True)  # neighbours close in memory stay in cache
    walk = _Walk(affinity[order][:, order], degrees[order])
    return _iterate(walk, known[order], start, count, tolerance=tolerance, factorise=factorise)[np.argsort(order)]
