"""Spectral clustering."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from moim.cluster.spectral_solver import TOLERANCE, slowest_modes
from moim.core.types import Array

_LEAST_DEGREE = 1e-14  # of the largest: a node held more weakly goes to the centre, rather than to a huge coordinate


def _constant_modes(affinity: Any, degrees: Array, most: int) -> Array:
    """Up to `most` orthonormal vectors that are constant on each connected part, the first of them everywhere."""
    columns = np.ones((len(degrees), 1))
    if sparse.issparse(affinity):
        # On a symmetric graph the strong components are the components, and SciPy finds them without transposing.
        parts = csgraph.connected_components(affinity, connection="strong")[1]
        volumes = np.bincount(parts, degrees)
        real = np.count_nonzero(volumes > 1e4 * _LEAST_DEGREE * degrees.max())
        largest = np.argsort(-volumes, kind="stable")[: min(most, real) - 1]
        columns = np.column_stack([columns, parts[:, None] == largest])
    root = np.sqrt(degrees)[:, None]
    return columns @ np.linalg.inv(np.linalg.qr(columns * root, mode="r"))


def spectral_embedding(
    affinity: Any, n_components: int, seed: int = 0, *, tolerance: float = TOLERANCE, factorise: bool | None = None
) -> Array:
    """The leading eigenvectors of D⁻¹A as columns, the constant one first (Shi and Malik 2000); at most one per node.

    `affinity` is symmetric and not negative: sparse, dense or a LinearOperator. Its diagonal counts, so a node can stand
    for several rows. With as many connected parts as components or more, the columns are constant on each part.
    """
    n = affinity.shape[0]
    if sparse.issparse(affinity):
        affinity = sparse.csr_array(affinity, dtype=np.float64, copy=True)
        affinity.sum_duplicates()
        affinity.eliminate_zeros()
    elif isinstance(affinity, np.ndarray):
        affinity = np.asarray(affinity, np.float64)
    degrees = np.asarray(affinity @ np.ones(n))
    degrees = np.maximum(degrees, _LEAST_DEGREE * degrees.max() or 1)
    modes = _constant_modes(affinity, degrees, n_components)
    if count := min(n_components, n) - modes.shape[1]:
        modes = np.hstack([modes, slowest_modes(affinity, degrees, modes, count, seed, tolerance, factorise)])
    return modes * np.sign(modes[np.abs(modes).argmax(axis=0), np.arange(modes.shape[1])])
