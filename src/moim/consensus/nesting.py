"""The tree round the elected groups: the votes of every granularity split them below and join them above."""

import numpy as np

from moim.cluster.agglomerative import cut_tree
from moim.consensus.ballots import Ballots, one_hot
from moim.consensus.landmarks import draw_landmarks, n_parted, vote_tree
from moim.consensus.tree import Tree, average_linkage
from moim.core.types import Array

# Added to the distance between groups, where votes give at most 1: no join across groups comes before one within.
_WALL = 1e6


def nest(ballots: Ballots, labels: Array, mass: Array, most: int) -> tuple[Array, Tree]:
    """Each row's leaf, and a tree of up to `most` leaves, one of whose cuts is `labels`."""
    k, landmarks = int(labels.max()) + 1, draw_landmarks(mass, labels)
    sample, groups = ballots.rows(landmarks), labels[landmarks]
    together = sample.together()
    below = vote_tree(1 - together + _WALL * (groups[:, None] != groups), "ward")
    n_leaves = max(k, min(most, n_parted(below)))
    leaves = cut_tree(below, n_leaves)
    home = np.empty(n_leaves, np.intp)
    home[leaves] = groups

    # Each node keeps a number in the new tree: the cut's leaves first, then the joins that remain within groups.
    n, done = len(landmarks), len(landmarks) - n_leaves
    node = np.concatenate([leaves, np.zeros(done, np.intp), np.arange(n_leaves, 2 * n_leaves - 1)])
    children = below[:, :2].astype(np.intp)
    for step in range(done):
        node[n + step] = node[children[step, 0]]
    merges = node[children[done : n - k]]
    top, group_of = np.empty(k, np.intp), list(home)
    for left, _ in merges:
        group_of.append(group_of[left])
    top[group_of] = np.arange(len(group_of))

    gather, sizes = one_hot(groups), np.bincount(groups)
    above = average_linkage((gather.T @ together @ gather) / np.outer(sizes, sizes), np.bincount(labels, mass)).merges
    above = np.append(top, np.arange(len(group_of), len(group_of) + k - 1))[above]

    leaf = np.where(home == labels[:, None], ballots.support(sample.overlap(leaves)), -1).argmax(axis=1)
    leaf[landmarks] = leaves
    return leaf, Tree(np.concatenate([merges, above]).astype(np.int32))
