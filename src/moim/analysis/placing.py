"""Where rows fall among a model's anchors. Fitted and new rows take this same path."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from moim.analysis.encoding import Features
from moim.consensus.anchors import Placement
from moim.core.types import Array
from moim.reduce.tsne import place

_DAYS = pl.Schema({"day": pl.Date, "leaf": pl.Int32, "count": pl.Int64})


@dataclass(frozen=True)
class Placed:
    """Per input row. An empty row has leaf and anchor -1, confidence 0 and NaN coordinates."""

    leaf: Array
    anchor: Array  # the nearest one
    confidence: Array
    outliers: Array
    coordinates: Array

    @classmethod
    def of(cls, features: Features, placement: Placement, anchor_coordinates: Array) -> "Placed":
        return cls(
            features.spread(placement.leaf, -1),
            features.spread(placement.neighbors.indices[:, 0], -1),
            features.spread(np.clip(placement.confidence, 0, 1).astype(np.float32), 0),
            features.spread(placement.outlier, False),
            features.spread(place(placement.neighbors, anchor_coordinates), np.nan),
        )


@dataclass(frozen=True)
class Totals:
    """Counts over some rows. Those of the parts of a data set add up to those of the whole."""

    leaf_sizes: Array
    n_empty: int
    n_outliers: int
    days: pl.DataFrame  # day, leaf, count

    @classmethod
    def of(cls, leaf: Array, outliers: Array, n_leaves: int, dates: pl.Series | None = None) -> "Totals":
        counts = np.bincount(leaf + 1, minlength=n_leaves + 1)
        days = pl.DataFrame({"day": dates, "leaf": leaf, "count": 1} if dates is not None else None, _DAYS)
        return cls(counts[1:], int(counts[0]), int(outliers.sum()), _summed(days))

    @property
    def n_rows(self) -> int:
        return int(self.leaf_sizes.sum()) + self.n_empty

    def __add__(self, other: "Totals") -> "Totals":
        days = _summed(pl.concat([self.days, other.days]))
        sizes = self.leaf_sizes + other.leaf_sizes
        return Totals(sizes, self.n_empty + other.n_empty, self.n_outliers + other.n_outliers, days)


def _summed(days: pl.DataFrame) -> pl.DataFrame:
    return days.group_by("day", "leaf").sum()
