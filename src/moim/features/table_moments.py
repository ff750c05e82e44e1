"""Sums over rows that are exact, so that neither the rows' order nor how they are partitioned changes one bit."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
import polars as pl

from moim.core.threads import map_blocks, n_threads
from moim.core.types import Array
from moim.features.table_layout import Layout

WIDEST = 2048  # past this many scores, only their squares are summed and not every product
# Scores are counted in steps of 1 / _GRID. They are then whole numbers, which BLAS adds without rounding.
_GRID = 1024.0


def block_rows(width: int) -> int:
    """Narrow blocks fit the cache; wide ones are long enough to repay a Python step for each column."""
    return max(min(2048, (1 << 23) // max(width, 1)), (1 << 17) // max(width, 1))


@dataclass(frozen=True)
class Moments:
    """Of a layout's scores, in which a missing one counts as 0. Add those of two sets of rows to get their union's."""

    count: int
    missing: Array
    sums: Array
    products: Array

    @classmethod
    def of(cls, layout: Layout, frame: pl.DataFrame) -> Moments:
        cells, rows = layout.cells(frame), block_rows(layout.width)

        def block(start: int, stop: int) -> Moments:
            scores = layout.scores(cells, start, stop)
            np.rint(np.multiply(scores, _GRID, out=scores), out=scores)
            sums, missing = scores.sum(axis=1), np.zeros(len(scores), np.int64)
            for j in np.flatnonzero(np.isnan(sums)):
                gaps = np.isnan(scores[j])
                scores[j, gaps] = 0
                sums[j], missing[j] = scores[j].sum(), gaps.sum()
            products = scores @ scores.T if len(scores) <= WIDEST else np.einsum("ij,ij->i", scores, scores)
            return cls(stop - start, missing, sums.astype(np.int64), products.astype(np.int64))

        def share(start: int, stop: int) -> Moments:
            return reduce(add, (block(at, min(at + rows, stop)) for at in range(start, stop, rows)))

        return reduce(add, map_blocks(share, frame.height, -(-frame.height // n_threads())))

    def __add__(self, other: Moments) -> Moments:
        return Moments(*(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def mean(self) -> Array:
        return self.sums / (_GRID * np.maximum(self.count - self.missing, 1))

    @property
    def variance(self) -> Array:
        """Among the rows that have the score."""
        squares = self.products if self.products.ndim == 1 else np.diag(self.products)
        return np.maximum(squares / (_GRID**2 * np.maximum(self.count - self.missing, 1)) - self.mean**2, 0)

    @property
    def covariance(self) -> Array | None:
        """None if the layout is too wide."""
        if self.products.ndim == 1:
            return None
        mean = self.sums / (_GRID * self.count)
        return self.products / (_GRID**2 * self.count) - np.outer(mean, mean)
