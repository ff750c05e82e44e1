"""The vote on where each row belongs, once the number of groups is known."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from moim.cluster.agglomerative import cut_tree
from moim.consensus.ballots import Ballots, one_hot, renumbered
from moim.consensus.landmarks import draw_landmarks, n_parted, vote_tree
from moim.consensus.members import Vote
from moim.consensus.views import Views
from moim.core.threads import map_tasks
from moim.core.types import Array

# A row on which less than this much of the weight voted follows its neighbours, not the few members who did.
QUORUM = 0.1
# A part of the graph with no edge to the rest is a rare group if it has at least this many rows and at most this
# share of them. Where such parts hold four times that share in all, they are just how the data is.
ISLAND_ROWS = 15
ISLAND_SHARE = 0.025
# When k is chosen, a group with fewer than ISLAND_ROWS rows and less than this share of them is dissolved.
TINY_SHARE = 0.004
# Rows with no groups are cut into this many, for those who must divide them anyway.
TIERS = 3


def elect(views: Views, votes: Sequence[Vote], ballots: Ballots, k: int) -> Array:
    """The labels with up to k groups that agree best with the weighted votes, out of three starts."""
    mass, best = views.mass, votes[int(ballots.weights.argmax())].labels
    landmarks = draw_landmarks(mass, best)
    sample = ballots.rows(landmarks)
    apart = 1 - sample.together()

    def from_tree(method: str) -> Array:
        tree = vote_tree(apart, method)
        return ballots.support(sample.overlap(cut_tree(tree, min(k, n_parted(tree))))).argmax(axis=1)

    def settled(start: str) -> tuple[int, float, Array]:
        labels = ballots.settle(renumbered(np.maximum(best, 0) if start == "best vote" else from_tree(start)), mass)
        return -abs(k - 1 - labels.max()), float(ballots.agreement(labels, mass) @ ballots.weights), labels

    starts = ["average", "ward"] + ["best vote"] * int(best.max() < k)
    labels = max(map_tasks(settled, starts), key=lambda result: result[:2])[2]
    return _fill_in(views, labels, unknown=ballots.H @ ballots.weights[ballots.owner] < QUORUM)


def _fill_in(views: Views, labels: Array, unknown: Array) -> Array:
    """The `unknown` rows follow their nearest neighbour that has a group."""
    labels, near = labels.copy(), views.graph.indices
    while len(rows := np.flatnonzero(unknown & ~unknown[near].all(axis=1))):
        labels[rows] = labels[near[rows, unknown[near[rows]].argmin(axis=1)]]
        unknown[rows] = False
    return renumbered(labels)


def even_tiers(views: Views, counts: Array) -> Array:
    """Equal slices along the direction in which the rows differ most. A handful of distinct rows are one each."""
    if len(counts) < 2 * TIERS:
        return np.arange(len(counts))
    order, tiers = np.argsort(views.axes[:, 0], kind="stable"), np.empty(len(counts), np.intp)
    tiers[order] = TIERS * (np.cumsum(counts[order]) - counts[order] / 2) / counts.sum()
    return renumbered(tiers)


def without_tiny_groups(views: Views, labels: Array) -> Array:
    """Hand the rows of groups too small to tell anyone anything to their neighbours."""
    sizes = np.bincount(labels, views.mass)
    return _fill_in(views, labels, (sizes < min(ISLAND_ROWS, TINY_SHARE * sizes.sum()))[labels])


def with_islands(views: Views, labels: Array) -> Array:
    """Give rare, detached groups their own label: they are too small to move any mean that chooses the level."""
    parts = connected_components(views.affinities[0], connection="strong")[1]
    shares = np.bincount(parts, views.mass) / views.mass.sum()
    rare = (shares <= ISLAND_SHARE) & (np.bincount(parts) >= ISLAND_ROWS)
    if shares[rare].sum() > 4 * ISLAND_SHARE:
        return labels
    return renumbered(np.where(rare[parts], labels.max() + 1 + parts, labels))


def confidence_in(views: Views, ballots: Ballots, labels: Array) -> Array:
    """The share of the vote that puts a row with its group, averaged with the same share among its neighbours."""
    rows = np.arange(len(labels))
    support = ballots.support(ballots.overlap(labels, views.mass))
    affinity = views.affinities[0]
    own = support[rows, labels]
    around = ((affinity @ one_hot(labels, own)).toarray()[rows, labels]) / affinity.sum(axis=1)
    return np.clip((own + around) / 2, 0, 1)
