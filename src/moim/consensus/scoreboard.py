"""How the members voted: each beside the consensus, and how far they bear out each group."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist, squareform

from moim.consensus.ballots import Ballots, one_hot
from moim.consensus.evidence import weights_at
from moim.consensus.landmarks import draw_landmarks, silhouette
from moim.consensus.members import Vote
from moim.core.types import Array


@dataclass(frozen=True)
class MemberScore(Vote):
    """`agreement` is the adjusted Rand index with the consensus, and the weights of all members add up to 1."""

    silhouette: float
    agreement: float
    weight: float


def scoreboard(X: Array, mass: Array, votes: list[Vote], ballots: Ballots, labels: Array) -> tuple[MemberScore, ...]:
    """The members of the final vote, with silhouettes on the landmarks."""
    landmarks = draw_landmarks(mass)
    distances = squareform(pdist(X[landmarks]))
    scores = zip(votes, ballots.agreement(labels, mass).tolist(), ballots.weights.tolist(), strict=True)
    return tuple(
        MemberScore(vote.name, vote.labels, silhouette(distances, vote.labels[landmarks]), agreement, weight)
        for vote, agreement, weight in scores
    )


@dataclass(frozen=True)
class Tally:
    """The mass that every cluster of every vote shares with every leaf: enough to judge any cut of the tree."""

    shared: Array
    owner: Array
    weights: Array
    leaf_mass: Array

    @classmethod
    def of(cls, ballots: Ballots, leaf: Array, mass: Array) -> Tally:
        return cls(ballots.overlap(leaf, mass), ballots.owner, ballots.weights, np.bincount(leaf, mass))

    def _at(self, groups: Array) -> tuple[Array, Array, Array]:
        """The shared mass by group, the groups' mass, and each vote's weight at a level of this many groups."""
        weights = weights_at(self.weights, np.bincount(self.owner), groups.max() + 1)
        return self.shared @ one_hot(groups), np.bincount(groups, self.leaf_mass), weights

    def stability(self, groups: Array) -> Array:
        """The mean over votes of the Jaccard index with the best-matching cluster (Hennig 2007)."""
        shared, sizes, weights = self._at(groups)
        jaccard = shared / (shared.sum(axis=1, keepdims=True) + sizes - shared)
        firsts = np.searchsorted(self.owner, np.arange(len(weights)))
        return np.minimum(weights @ np.maximum.reduceat(jaccard, firsts), 1)

    def agreement(self, groups: Array) -> Array:
        shared, sizes, weights = self._at(groups)
        shares = (shared / sizes * np.sqrt(weights[self.owner, None]))[weights[self.owner] > 1e-9]
        return np.minimum(shares.T @ shares, 1)
