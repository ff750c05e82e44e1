"""The nested groups of one fit."""

from dataclasses import dataclass

import numpy as np

from moim.cluster.agglomerative import cut_tree
from moim.core.types import Array


@dataclass(frozen=True)
class Tree:
    """Leaves joined two at a time, in SciPy's numbering: merge i makes node `n_leaves + i`."""

    merges: Array  # (n_leaves - 1, 2)

    @property
    def n_leaves(self) -> int:
        return len(self.merges) + 1

    def cut(self, n_groups: int) -> Array:
        """Each leaf's group when `n_groups` remain (at most one a leaf). Cuts nest; the numbers are in no order."""
        return cut_tree(self.merges, n_groups)


def average_linkage(similarity: Array, sizes: Array) -> Tree:
    """Join the two most similar groups again and again, averaging by size. For a few hundred leaves."""
    similarity, sizes, n = similarity.astype(np.float64), sizes.astype(np.float64), len(sizes)
    np.fill_diagonal(similarity, -np.inf)
    nodes, merges = np.arange(n), np.empty((n - 1, 2), np.int32)
    partner = similarity.argmax(axis=1)
    for step in range(n - 1):
        a = similarity[np.arange(n), partner].argmax()
        b = partner[a]
        merges[step] = nodes[a], nodes[b]
        nodes[a] = n + step
        similarity[a] = similarity[:, a] = (sizes[a] * similarity[a] + sizes[b] * similarity[b]) / (sizes[a] + sizes[b])
        similarity[b] = similarity[:, b] = -np.inf
        sizes[a] += sizes[b]
        stale = (partner == a) | (partner == b)
        partner[stale] = similarity[stale].argmax(axis=1)
    return Tree(merges)
