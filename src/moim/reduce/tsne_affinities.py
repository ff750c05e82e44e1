"""t-SNE's input: how strongly each row holds to each of its neighbours."""

from typing import Any

import numpy as np
from scipy.sparse.csgraph import reverse_cuthill_mckee

from moim.core.neighbors import Neighbors, edge_matrix
from moim.core.threads import map_blocks
from moim.core.types import Array

_BLOCK_CELLS = 1 << 16
_ENTROPY_TOLERANCE = 1e-4  # the perplexity is met to within this share
_MOST_STEPS = 40  # for rows whose ties put the perplexity out of reach
_ORDERING_NEIGHBORS = 6  # few keep a breadth-first front narrow, and so its rows close


def _calibrate(distances: Array, perplexity: float) -> Array:
    """Newton's method on each row's log precision, all rows at once."""
    tiny = np.finfo(np.float32).tiny
    gaps = np.square(distances / np.maximum(distances[:, -1:], tiny))
    gaps -= gaps[:, :1]
    typical = gaps[:, min(int(perplexity), gaps.shape[1] - 1)]
    precision = 3 / np.maximum(typical, 1e-12)
    shares = np.empty_like(gaps)
    rows = np.arange(len(gaps))
    for step in range(_MOST_STEPS):
        energy = np.minimum(gaps[rows] * precision[:, None], 40)  # the cap keeps slow denormal numbers out
        weights = np.exp(-energy)
        total = np.einsum("ij->i", weights)
        weights /= total[:, None]
        shares[rows] = weights
        weights *= energy
        mean = np.einsum("ij->i", weights)
        excess = np.log(total) + mean - np.float32(np.log(perplexity))
        slope = np.einsum("ij,ij->i", weights, energy) - mean * mean
        limit = 2 * 0.9**step  # a shrinking step cannot cycle
        precision = precision * np.exp(np.clip(excess / np.maximum(slope, 1e-12), -limit, limit))
        unsettled = np.abs(excess) > _ENTROPY_TOLERANCE
        rows, precision = rows[unsettled], precision[unsettled]
        if not len(rows):
            break
    return shares


def conditional_affinities(distances: Array, perplexity: float) -> Array:
    """Gaussian weights on each row's ascending distances that sum to 1 and have this perplexity, or the nearest one."""
    n, k = distances.shape
    blocks = map_blocks(lambda a, b: _calibrate(distances[a:b], perplexity), n, _BLOCK_CELLS // k + 1)
    return np.concatenate(blocks)


def reordered(neighbors: Neighbors) -> tuple[Neighbors, Array, Array]:
    """The graph renumbered so that neighbours lie close in memory, its rows' old numbers, and their inverse."""
    nearest = neighbors.indices[:, :_ORDERING_NEIGHBORS]
    order = reverse_cuthill_mckee(edge_matrix(nearest, np.ones(nearest.shape)))
    rank = np.argsort(order).astype(np.int32)
    return Neighbors(rank[neighbors.indices[order]], neighbors.distances[order]), order, rank


def joint_affinities(neighbors: Neighbors, perplexity: float) -> Any:
    """The symmetric float32 CSR matrix P of van der Maaten and Hinton (2008), which sums to 1."""
    shares = conditional_affinities(neighbors.distances, perplexity) / np.float32(2 * len(neighbors.indices))
    half = edge_matrix(neighbors.indices, shares)
    return half + half.T
