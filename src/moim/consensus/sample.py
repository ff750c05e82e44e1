"""The consensus of any number of rows: a bounded sample votes, and every row follows its nearest voters."""

from collections.abc import Callable

import numpy as np

from moim.consensus.anchors import Placement
from moim.consensus.fit import SAMPLE_ROWS, Consensus
from moim.consensus.novelty import SECOND_LOOK_ROWS, rare_groups, stranded_anchors
from moim.core.progress import stage
from moim.core.rows import distinct_rows
from moim.core.types import Array

# How many rows of a rare group join the sample: enough to win votes, too few to reshape the other groups.
RECRUITS = 300


def draw_sample(counts: Array, size: int) -> tuple[Array, Array]:
    """Which distinct rows vote, given how often each occurs in hash order, and how many rows each stands for.

    Priority sampling (Duffield, Lund and Thorup 2007): a row is as likely to be drawn as its copies together.
    """
    if len(counts) <= size:
        return np.arange(len(counts)), counts
    priority = np.arange(1, len(counts) + 1) / counts
    cutoff = np.partition(priority, size)[size]
    drawn = np.flatnonzero(priority < cutoff)
    return drawn, np.maximum(1, np.rint(counts[drawn] * (cutoff / len(counts)))).astype(counts.dtype)


def suspects(placement: Placement, stranded: Array) -> Array:
    """The rows that deserve a second look, given `stranded_anchors` of the same fit."""
    return placement.outlier | stranded[placement.neighbors.indices[:, 0]]


def recruits(X: Array, consensus: Consensus, stranded: Array) -> Array:
    """The positions of those suspects (distinct, in hash order) that should join the sample for a second fit."""
    anchors, found = consensus.anchors, [np.empty(0, np.intp)]
    for rows in rare_groups(X[:SECOND_LOOK_ROWS], anchors, stranded):
        nearest = anchors.index.query(X[rows[:RECRUITS]], 1)
        near = nearest.indices[:, 0]
        has_own_group = stranded[np.isin(anchors.group, anchors.group[near])].all()
        if not has_own_group:
            found.append(rows[:RECRUITS][nearest.distances[:, 0] > 0])
    return np.concatenate(found)[:SAMPLE_ROWS]


def fit_rows(
    X: Array,
    fit: Callable[[Array, Array], Consensus],
    *,
    counts: Array | None = None,
    size: int | None = None,
    seed: int = 0,
) -> tuple[Consensus, Placement]:
    """`fit(positions, counts)` on a sample of X's distinct rows that misses no rare group, and where X falls."""
    distinct = distinct_rows(X, seed)
    drawn, weights = draw_sample(np.bincount(distinct.inverse, counts).astype(int), size or SAMPLE_ROWS)
    voters = distinct.first[drawn]
    consensus = fit(voters, weights)
    stage("Assigning rows")
    placement = consensus.anchors.assign(X)
    if len(voters) < len(distinct.first):
        stranded = stranded_anchors(consensus.graph, consensus.anchors.fence)
        doubtful = distinct.first[suspects(placement, stranded)[distinct.first]][:SECOND_LOOK_ROWS]
        added = doubtful[recruits(X[doubtful], consensus, stranded)]
        if len(added):
            stage("Voting again, with a rare group that the sample had missed")
            consensus = fit(np.concatenate([voters, added]), np.concatenate([weights, np.ones_like(added)]))
            placement = consensus.anchors.assign(X)
    return consensus, placement
