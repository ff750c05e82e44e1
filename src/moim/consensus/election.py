"""The vote on where each row belongs, once the number of groups is known."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.sparse.csgraph import connected_components

from moim.cluster.agglomerative import cut_tree
from moim.consensus.ballots import Ballots, one_hot, renumbered
from moim.consensus.grid import MOST_GROUPS
from moim.consensus.landmarks import draw_landmarks, n_parted, vote_tree
from moim.consensus.members import Vote
from moim.consensus.views import Views
from moim.core.threads import map_tasks
from moim.core.types import Array

# A group with less than this share of the rows is too small to move any mean that chooses the level.
RARE_SHARE = 0.025
# Rows with no groups are cut into this many, for those who must divide them anyway.
TIERS = 3


def elect(views: Views, votes: Sequence[Vote], ballots: Ballots, k: int) -> Array:
    """The labels with up to k groups that agree best with the weighted votes, from the best vote or a tree of them."""
    mass, sizes = views.mass, np.array([vote.n_groups for vote in votes])
    best = votes[np.lexsort((ballots.weights, sizes == k))[-1]].labels
    starts = [np.maximum(best, 0)] * int(best.max() < k)
    if k <= MOST_GROUPS or not starts:  # more groups would need too many landmarks
        sample = ballots.rows(draw_landmarks(mass, best))
        for tree in map_tasks(partial(vote_tree, 1 - sample.together()), ("average", "ward")):
            starts.append(ballots.support(sample.overlap(cut_tree(tree, min(k, n_parted(tree))))).argmax(axis=1))

    def settled(start: Array) -> tuple[int, float, Array]:
        labels = ballots.settle(renumbered(start), mass)
        return labels.max(), float(ballots.agreement(labels, mass) @ ballots.weights), labels

    labels = max(map_tasks(settled, starts), key=lambda result: result[:2])[2]
    return _fill_in(views, labels, unknown=~has_quorum(ballots))


def has_quorum(ballots: Ballots) -> Array:
    """The rows on which at least the weight of an average member voted. The few who did may be the wrong ones."""
    return ballots.H @ ballots.weights[ballots.owner] > 1 / (len(ballots.weights) + 1)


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
    """Hand the rows of rare groups to their neighbours, if chance makes clumps as large: about log n rows."""
    sizes = np.bincount(labels, views.mass)
    return _fill_in(views, labels, (sizes < min(np.log(sizes.sum()), RARE_SHARE * sizes.sum()))[labels])


def with_islands(views: Views, labels: Array) -> Array:
    """Give rare, detached parts of the graph their own label, unless they outnumber the groups."""
    parts = connected_components(views.affinity, connection="strong")[1]
    rare = np.bincount(parts, views.mass) <= RARE_SHARE * views.mass.sum()
    if rare.sum() > labels.max() + 1:
        return labels
    return renumbered(np.where(rare[parts], labels.max() + 1 + parts, labels))


def confidence_in(views: Views, ballots: Ballots, labels: Array) -> Array:
    """The share of the vote that puts a row with its group, averaged with the same share among its neighbours."""
    rows = np.arange(len(labels))
    support = ballots.support(ballots.overlap(labels, views.mass))
    own = support[rows, labels]
    around = (views.affinity @ one_hot(labels, own))[rows, labels] / views.affinity.sum(axis=1)
    return np.clip((own + around) / 2, 0, 1)
