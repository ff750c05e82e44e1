"""A bounded number of rows that stand for all, so that the vote matrix can be formed and turned into a tree."""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from moim.consensus.ballots import one_hot
from moim.core.types import Array

# More landmarks resolve smaller groups, at a cost that grows with their square.
LANDMARKS = 1000
# Mixtures and the verdict see this many rows. More would find fainter groups, and split real ones for small flaws.
JUDGED_ROWS = 3000


def draw_landmarks(mass: Array, covering: Array | None = None, most: int = LANDMARKS) -> Array:
    """Evenly spaced draws by mass from shuffled rows, so a heavy row repeats; and one from each `covering` cluster."""
    total = mass.sum()
    count = min(most, round(total))
    drawn = np.searchsorted(np.cumsum(mass), np.arange(count) * total / count, "right")
    if covering is None:
        return drawn
    clusters, firsts = np.unique(covering, return_index=True)
    return np.append(drawn, firsts[~np.isin(clusters, covering[drawn])])


def vote_tree(apart: Array, method: str) -> Array:
    """The linkage of landmarks by the share of votes that part them, which is a squared Euclidean distance."""
    distances = squareform(apart, checks=False).astype(np.float64)
    distances[distances < 1e-5] = 0  # rounding in a sum of all the weights
    return linkage(np.sqrt(distances) if method == "ward" else distances, method)


def n_parted(tree: Array) -> int:
    """How many sets of landmarks some vote tells apart. No cut of their tree should have more groups."""
    return 1 + int(np.count_nonzero(tree[:, 2] > 1e-6))


def silhouette(distances: Array, labels: Array) -> float:
    """The mean silhouette from ready distances, which many cuts of one tree share. Abstentions are left out."""
    if labels.min() < 0:
        distances, labels = distances[np.ix_(labels >= 0, labels >= 0)], labels[labels >= 0]
    sizes, rows = np.bincount(labels), np.arange(len(labels))
    if np.count_nonzero(sizes) < 2:
        return 0.0
    sums = one_hot(labels).T @ distances
    within = sums[labels, rows] / np.maximum(sizes[labels] - 1, 1)
    sums /= np.maximum(sizes, 1)[:, None]
    sums[labels, rows], sums[sizes == 0] = np.inf, np.inf
    between = sums.min(axis=0)
    return float(np.mean((between - within) / np.maximum(np.maximum(within, between), 1e-30) * (sizes[labels] > 1)))
