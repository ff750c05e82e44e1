"""Anchors that are each the mean of several comments, so that a saved model holds no single one."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from moim.consensus.anchors import VOTERS, Anchors, fence_of
from moim.consensus.ballots import one_hot
from moim.core.neighbors import NeighborIndex
from moim.core.types import Array


def without_small(X: Array, leaf: Array, parent: Array, smallest: int) -> Array:
    """Each leaf's successor: itself or, if it has too few rows, the nearest leaf, of the same `parent` if any is."""
    sizes, sums = np.bincount(leaf, minlength=len(parent)), one_hot(leaf, width=len(parent)).T @ X
    successor = np.arange(len(parent))
    while len(alive := np.unique(successor)) > 1 and sizes[small := alive[sizes[alive].argmin()]] < smallest:
        others = alive[alive != small]
        if (parent[others] == parent[small]).any():
            others = others[parent[others] == parent[small]]
        centers = sums / np.maximum(sizes, 1)[:, None]
        heir = others[np.linalg.norm(centers[others] - centers[small], axis=1).argmin()]
        sizes[heir], sums[heir] = sizes[heir] + sizes[small], sums[heir] + sums[small]
        successor[successor == small] = heir
    return successor


def _cells(X: Array, rows: Array, smallest: int) -> Iterator[Array]:
    """`rows` in sets of at least `smallest` and under twice that, by 2-means again and again."""
    pending = [rows]
    while pending:
        if len(rows := pending.pop()) < 2 * smallest:
            yield rows
            continue
        points = X[rows] - X[rows].mean(axis=0)
        along = points @ points[np.square(points).sum(axis=1).argmax()]
        for _ in range(4):
            along = points @ (np.sign(along) @ points)
        order = np.argsort(along, kind="stable")
        least = max(smallest, len(rows) // 8)  # peeling off a few at a time would take quadratic time
        pending += np.split(rows[order], [np.clip(np.sum(along < 0), least, len(rows) - least)])


def pooled(
    X: Array, *, leaf: Array, group: Array, confidence: Array, coordinates: Array, smallest: int
) -> tuple[Anchors, Array]:
    """Anchors for rows that each have a leaf, group, confidence and place on the map; and the anchors' places.

    This is microaggregation (Domingo-Ferrer and Mateo-Sanz 2002) within leaves. Every leaf must have `smallest` rows,
    unless it is the only one: then its anchor says nothing at all.
    """
    cells = [cell for each in np.unique(leaf) for cell in _cells(X, np.flatnonzero(leaf == each), smallest)]
    cell = np.empty(len(X), np.intp)
    cell[np.concatenate(cells)] = np.repeat(np.arange(len(cells)), list(map(len, cells)))
    mean, first = one_hot(cell, 1 / np.bincount(cell)[cell]).T, [rows[0] for rows in cells]
    points = mean @ X * (len(X) >= smallest)
    index = NeighborIndex.build(points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12))
    near = index.query(X, VOTERS)
    reach = near.distances.mean(axis=1)
    spacing = mean @ reach
    anchors = Anchors(index, leaf[first].astype(np.int32), group[first].astype(np.int32), mean @ confidence, spacing, 1)
    # The mean place of a cell that lies on two islands of the map would be in the sea between them.
    middles = [rows[cdist(coordinates[rows], coordinates[rows]).sum(axis=1).argmin()] for rows in cells]
    return replace(anchors, fence=fence_of(reach, spacing[near.indices]), n_pooled=len(X)), coordinates[middles]
