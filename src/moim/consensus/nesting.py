"""The tree round the elected groups: the votes of every granularity split them below and join them above."""

import numpy as np

from moim.cluster.agglomerative import cut_tree
from moim.consensus.ballots import Ballots
from moim.consensus.landmarks import draw_landmarks, n_parted, vote_tree
from moim.consensus.tree import Tree, average_linkage
from moim.core.types import Array


def nest(ballots: Ballots, labels: Array, mass: Array, most: int) -> tuple[Array, Tree]:
    """Each row's leaf, and a tree of up to `most` leaves (or one a group), one of whose cuts is `labels`."""
    k, sizes = int(labels.max()) + 1, np.bincount(labels, mass)
    shares = (ballots.overlap(labels, mass) / sizes).astype(np.float32)
    above = average_linkage((shares.T * ballots.weights[ballots.owner].astype(np.float32)) @ shares, sizes)
    if k >= most:
        return labels, above

    landmarks = draw_landmarks(mass, labels)
    sample, groups, n = ballots.rows(landmarks), labels[landmarks], len(landmarks)
    # Votes part two rows by at most 1, so a join within a group costs Ward under n, and comes before any across.
    below = vote_tree(1 - sample.together() + n * (groups[:, None] != groups), "ward")
    n_leaves = max(k, min(most, n_parted(below)))
    leaves = cut_tree(below, n_leaves)
    home = np.empty(n_leaves, np.intp)
    home[leaves] = groups

    # Each node keeps a number in the new tree: the cut's leaves first, then the joins that remain within groups.
    done = n - n_leaves
    node = np.concatenate([leaves, np.zeros(done, np.intp), np.arange(n_leaves, 2 * n_leaves - 1)])
    children = below[:, :2].astype(np.intp)
    for step in range(done):
        node[n + step] = node[children[step, 0]]
    merges = node[children[done : n - k]]
    top, group_of = np.empty(k, np.intp), list(home)
    for left, _ in merges:
        group_of.append(group_of[left])
    top[group_of] = np.arange(len(group_of))

    joins = np.append(top, np.arange(len(group_of), len(group_of) + k - 1))[above.merges]

    leaf = np.where(home == labels[:, None], ballots.support(sample.overlap(leaves)), -1).argmax(axis=1)
    leaf[landmarks] = leaves
    return leaf, Tree(np.concatenate([merges, joins]).astype(np.int32))
