"""The nested groups of one fit."""

from dataclasses import dataclass

import numpy as np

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
        top = np.arange(2 * self.n_leaves - 1)
        for i in reversed(range(self.n_leaves - min(n_groups, self.n_leaves))):
            top[self.merges[i]] = top[self.n_leaves + i]
        return np.unique(top[: self.n_leaves], return_inverse=True)[1]
