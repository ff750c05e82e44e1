"""Many labelings of the same rows as one sparse matrix, and the arithmetic of voting on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import entr

from moim.core.types import Array

# Rounds of moving every row to the group that its clusters favour. It has all but stopped after three.
SETTLE_ROUNDS = 3
# Labelings with this adjusted Rand index show the same groups.
SAME_GROUPS = 0.8


def renumbered(labels: Array) -> Array:
    """Labels from 0 with no gaps, in the same order. Negative ones become -1."""
    present = np.bincount(np.maximum(labels, -1) + 1, minlength=1) > 0
    present[0] = False
    return (np.cumsum(present, dtype=np.int32) - 1)[np.maximum(labels, -1) + 1]


def by_size(labels: Array, weights: Array | None = None) -> Array:
    """The new number of each group when 0 is the largest."""
    return np.argsort(np.argsort(-np.bincount(labels, weights), kind="stable"))


def one_hot(labels: Array, weights: Array | None = None, width: int = 0) -> sparse.csr_array:
    """Rows by groups, holding each row's weight."""
    values = np.ones(len(labels), np.float32) if weights is None else weights.astype(np.float32)
    return sparse.csr_array((values, labels, np.arange(len(labels) + 1)), (len(labels), width or labels.max() + 1))


@dataclass(frozen=True)
class Ballots:
    """`H` is rows by the clusters of all ballots, `owner` is each cluster's ballot, and a ballot has a weight.

    The vote matrix is H diag(weights[owner]) Hᵀ, which is only ever formed for a bounded number of rows.
    """

    H: sparse.csr_array
    owner: Array
    weights: Array

    @classmethod
    def of(cls, labelings: Sequence[Array], weights: Array | None = None) -> Ballots:
        """Labels run from 0, and -1 abstains."""
        labels = np.stack(labelings, axis=1).astype(np.int32)
        sizes = np.maximum(labels.max(axis=0) + 1, 1)
        cast = labels >= 0
        columns = (labels + (np.cumsum(sizes) - sizes).astype(np.int32))[cast]
        starts = np.append(0, np.cumsum(cast.sum(axis=1)))
        H = sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), (len(labels), sizes.sum()))
        weights = np.ones(len(sizes)) if weights is None else weights
        return cls(H, np.repeat(np.arange(len(sizes)), sizes), weights / weights.sum())

    def rows(self, chosen: Array) -> Ballots:
        return Ballots(self.H[chosen], self.owner, self.weights)

    def reweighted(self, weights: Array) -> Ballots:
        """With other weights, and without the clusters of ballots that then count for next to nothing."""
        kept = np.flatnonzero(weights[self.owner] > 1e-3 * weights.max())
        return Ballots(self.H[:, kept], self.owner[kept], weights / weights.sum())

    def labels_of(self, ballot: int) -> Array:
        """One ballot's labels, with its abstentions in group 0."""
        clusters = self.H[:, self.owner == ballot]
        return renumbered((clusters @ np.arange(clusters.shape[1])).astype(np.intp))

    def per_ballot(self, values: Array) -> Array:
        return np.bincount(self.owner, values, len(self.weights))

    def together(self) -> Array:
        """The weighted share of ballots that put each pair of rows in one cluster."""
        weights = self.weights[self.owner].astype(np.float32)
        used = (weights > 1e-3 * weights.max()) & (self.H.sum(axis=0) > 1)
        dense = self.H[:, used].toarray() * np.sqrt(weights[used])
        together = np.minimum(dense @ dense.T, 1)
        np.fill_diagonal(together, 1)
        return together

    def overlap(self, labels: Array, mass: Array | None = None) -> Array:
        """Clusters by groups: the mass that they share."""
        return (one_hot(labels, mass).T.tocsr() @ self.H).toarray().T.astype(np.float64)

    def agreement(self, labels: Array, mass: Array | None = None) -> Array:
        """Each ballot's adjusted Rand index with `labels`, over the rows that it voted on."""
        table = self.overlap(labels, mass)
        groups = one_hot(self.owner, width=len(self.weights)).T @ table
        both = self.per_ballot(np.square(table).sum(axis=1))
        ours, theirs = np.square(groups).sum(axis=1), self.per_ballot(np.square(table.sum(axis=1)))
        chance = ours * theirs / np.maximum(np.square(groups.sum(axis=1)), 1e-12)
        room = (ours + theirs) / 2 - chance
        return np.divide(both - chance, room, out=np.zeros(len(room)), where=room > 1e-9 * chance)

    def information(self, labels: Array) -> Array:
        """Each ballot's normalised mutual information with `labels`, over the rows that it voted on."""
        table = self.overlap(labels)
        groups = one_hot(self.owner, width=len(self.weights)).T @ table
        rows = np.maximum(groups.sum(axis=1), 1)
        joint, theirs = (self.per_ballot(entr(t).sum(axis=1)) for t in (table, table.sum(axis=1, keepdims=True)))
        apart = theirs + entr(groups).sum(axis=1) - 2 * entr(rows)
        return np.clip(2 * (apart - joint + entr(rows)) / np.maximum(apart, 1e-9), 0, 1)

    def support(self, table: Array) -> Array:
        """Rows by groups: each ballot's weight, divided among groups as its cluster's rows are in `overlap`."""
        shares = table * (self.weights[self.owner] / np.maximum(table.sum(axis=1), 1e-12))[:, None]
        return self.H @ shares.astype(np.float32)

    def settle(self, labels: Array, mass: Array | None = None) -> Array:
        """Move rows to the groups that support them most, for as long as that empties no group."""
        for _ in range(SETTLE_ROUNDS):
            support = self.support(self.overlap(labels, mass))
            moved = np.where(support.any(axis=1), support.argmax(axis=1), labels)
            if np.array_equal(moved, labels) or not np.bincount(moved, minlength=support.shape[1]).all():
                break
            labels = moved
        return labels
