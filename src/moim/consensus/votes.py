"""The consensus of label arrays from anywhere."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

from moim.cluster.agglomerative import cut_tree
from moim.cluster.kmeans import kmeans
from moim.cluster.spectral import spectral_embedding
from moim.consensus.ballots import Ballots, by_size, renumbered
from moim.consensus.landmarks import draw_landmarks, vote_tree
from moim.core.errors import MoimError
from moim.core.rows import distinct_rows
from moim.core.types import Array
from moim.core.validation import check_number

MATRIX_ROWS = 20_000
"""The most rows for which `co_association` forms its matrix, which then takes 1.6 GB."""


def _coded(labelings: Iterable[Any]) -> list[Array]:
    """Each labeling as numbers from 0, where -1, NaN and None abstain."""
    coded: list[Array] = []
    for labels in map(np.asarray, labelings):
        if labels.ndim != 1 or not labels.size or (coded and len(labels) != len(coded[0])):
            raise MoimError("labelings must be a list of label arrays of one length, each with one label a row.")
        cast = labels >= 0 if labels.dtype.kind in "iuf" else np.ones(len(labels), bool)
        if labels.dtype.kind in "OU":
            labels = labels.astype(str)
            cast = ~np.isin(labels, ["-1", "None", "nan", "<NA>"])
        codes = np.full(len(labels), -1, np.int32)
        codes[cast] = np.unique(labels[cast], return_inverse=True)[1]
        coded.append(codes)
    if not coded:
        raise MoimError("labelings is empty; give at least one array of labels.")
    return coded


def co_association(labelings: Iterable[Any]) -> Array:
    """For each pair of rows, how many labelings put them in one group. -1 abstains.

    >>> co_association([[0, 0, 1], [0, 1, 1], [2, 2, -1]]).tolist()
    [[3, 2, 0], [2, 3, 1], [0, 1, 2]]
    """
    coded = _coded(labelings)
    if (n := len(coded[0])) > MATRIX_ROWS:
        raise MoimError(f"{n:,} rows are too many for a matrix ({MATRIX_ROWS:,} at most); use combine or a sample.")
    counts = np.zeros((n, n), np.int32)
    for labels in coded:
        counts += labels[:, None] == np.where(labels < 0, -2, labels)
    return counts


def combine(labelings: Iterable[Any], n_clusters: int | None = None) -> Array:
    """One labeling from many, in memory linear in the rows. Group 0 is the largest.

    With `n_clusters` this is spectral clustering of `co_association(labelings)`. Without, it is the cut of the votes'
    tree that agrees best with the labelings. -1 abstains, and a row on which all abstain stays -1. Rows with the same
    votes are never parted, so there may be fewer groups than asked for.

    >>> combine([[0, 0, 0, 1, 1], [1, 1, 1, 0, 0], [0, 0, 1, 1, -1]]).tolist()
    [0, 0, 0, 1, 1]
    """
    check_number("n_clusters", n_clusters, 1, whole=True, also=[None])
    table = np.stack(_coded(labelings), axis=1)
    heard, result = (table >= 0).any(axis=1), np.full(len(table), -1)
    if heard.any():
        table = table[heard]
        rows = distinct_rows(table)
        ballots, counts = Ballots.of(list(table[rows.first].T)), rows.counts.astype(np.float64)
        labels = _best_cut(ballots, counts) if n_clusters is None else _spectral(ballots, counts, n_clusters)
        result[heard] = by_size(labels, counts)[labels][rows.inverse]
    return result


def _spectral(ballots: Ballots, counts: Array, k: int) -> Array:
    """Rows with the same votes are one node; a row's votes for itself are left out, as scikit-learn leaves them."""
    if k >= len(counts):
        return np.arange(len(counts))
    nodes = aslinearoperator(sparse.diags_array(counts) @ ballots.H)
    selves = aslinearoperator(sparse.diags_array(counts * ballots.H.sum(axis=1)))
    points = np.ascontiguousarray(spectral_embedding(nodes @ nodes.T - selves, k))
    return renumbered(kmeans(points, k, weights=counts, n_init=10).labels)


def _best_cut(ballots: Ballots, counts: Array) -> Array:
    landmarks = draw_landmarks(counts)
    if len(landmarks) == 1:
        return np.zeros(len(counts), np.intp)
    sample = ballots.rows(landmarks)
    tree = vote_tree(1 - sample.together(), "average")
    most = min(len(np.unique(landmarks)), 2 * int(np.bincount(ballots.owner).max()))
    cuts = (cut_tree(tree, k) for k in range(1, most + 1))
    best = max(cuts, key=lambda labels: sample.agreement(labels).sum())
    support = ballots.support(sample.overlap(best))
    # Rows that share no cluster with any landmark are grouped by their first vote.
    first = best.max() + 1 + ballots.H.indices[ballots.H.indptr[:-1]]
    return renumbered(np.where(support.any(axis=1), support.argmax(axis=1), first))
