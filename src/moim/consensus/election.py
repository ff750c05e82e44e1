"""The vote on where each row belongs, once the number of groups is known."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from moim.cluster.agglomerative import cut_tree
from moim.cluster.mixture import gaussian_mixture
from moim.consensus.ballots import Ballots, one_hot, renumbered
from moim.consensus.evidence import cut_shares
from moim.consensus.landmarks import draw_landmarks, n_parted, vote_tree
from moim.consensus.members import Vote
from moim.consensus.views import FEW_ROWS, Views
from moim.core.threads import map_tasks
from moim.core.types import Array

# A row on which less than this much of the weight voted follows its neighbours, not the few members who did.
QUORUM = 0.1
# Graph members draw ragged borders through overlapping groups, and cut fewer edges by doing so. A Gaussian mixture's
# smooth borders replace them if they cut at most this many times as much, at the tight and at the loose scale.
MIXTURE_ALLOWANCE = (2.0, 1.2)
# A mixture with this adjusted Rand index to the vote has only moved borders, and may cut this much.
BORDERS_ONLY = 0.85
BORDER_ALLOWANCE = (6.0, 1.2)
# A part of the graph with no edge to the rest is a rare group if it has at least this many rows and at most this
# share of them. More than a few such parts, or many rows in them, are just how the data is.
ISLAND_ROWS = 15
ISLAND_SHARE = 0.025
MOST_ISLANDS = 8
MOST_ISLAND_SHARE = 0.1
# When k is chosen, a group with fewer than ISLAND_ROWS rows and less than this share of them is dissolved.
TINY_SHARE = 0.004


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
    unheard = ballots.H @ ballots.weights[ballots.owner] < QUORUM
    return _fill_in(views, labels, unheard)


def _fill_in(views: Views, labels: Array, unknown: Array) -> Array:
    """The `unknown` rows follow their nearest neighbour that has a group."""
    labels, near = labels.copy(), views.graph.indices
    while len(rows := np.flatnonzero(unknown & ~unknown[near].all(axis=1))):
        labels[rows] = labels[near[rows, unknown[near[rows]].argmin(axis=1)]]
        unknown[rows] = False
    return renumbered(labels)


def mixture_or_vote(views: Views, labels: Array, other_start: Array) -> Array:
    """The better of two Gaussian mixtures in place of `labels`, where the graph has nothing against it."""
    if len(labels) <= FEW_ROWS:
        return labels
    fits = map_tasks(lambda start: gaussian_mixture(views.axes, start, views.mass), (labels, other_start))
    cuts, vote = cut_shares(views, labels).mean(axis=0), Ballots.of([labels])
    if views.X.shape[1] > views.axes.shape[1]:  # the mixture has not seen every column, so it must cut no more
        cuts[1] /= MIXTURE_ALLOWANCE[1]
    for mixture, _ in sorted(fits, key=lambda fit: -fit[1]):
        mixture = renumbered(mixture)
        allowance = BORDER_ALLOWANCE if vote.agreement(mixture, views.mass) > BORDERS_ONLY else MIXTURE_ALLOWANCE
        if mixture.max() == labels.max() and (cut_shares(views, mixture).mean(axis=0) <= cuts * allowance).all():
            return mixture
    return labels


def without_tiny_groups(views: Views, labels: Array) -> Array:
    """Hand the rows of groups too small to tell anyone anything to their neighbours."""
    sizes = np.bincount(labels, views.mass)
    return _fill_in(views, labels, (sizes < min(ISLAND_ROWS, TINY_SHARE * sizes.sum()))[labels])


def with_islands(views: Views, labels: Array) -> Array:
    """Give rare, detached groups their own label: they are too small to move any mean that chooses the level."""
    parts = connected_components(views.affinities[0], connection="strong")[1]
    shares = np.bincount(parts, views.mass) / views.mass.sum()
    rare = (shares <= ISLAND_SHARE) & (np.bincount(parts) >= ISLAND_ROWS)
    if rare.sum() > MOST_ISLANDS or shares[rare].sum() > MOST_ISLAND_SHARE:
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
