"""What can be said of a group, as plain values, and who is in it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from moim.core.types import Array


@dataclass(frozen=True)
class Membership:
    """Row `row[i]` is in group `group[i]`, from 0 to k - 1. A row may be in several groups, or in none."""

    row: Array
    group: Array
    k: int
    base: Array  # the rows that shares are out of

    @classmethod
    def of(cls, labels: Array, k: int) -> "Membership":
        """From one group for each row, or -1 for a row to leave out."""
        rows = np.flatnonzero(labels >= 0)
        return cls(rows, labels[rows], k, rows)

    def with_base(self) -> tuple[Array, Array]:
        """Rows and their groups, with the base as a further group, k."""
        return np.append(self.row, self.base), np.append(self.group, np.full(len(self.base), self.k))


@dataclass(frozen=True)
class NumberTrait:
    """A numeric column that sets a group apart, in the column's own units."""

    column: str
    inside: tuple[float, float, float]  # the group's lower quartile, median and upper quartile
    overall: tuple[float, float, float]  # the same over all rows


@dataclass(frozen=True)
class CategoryTrait:
    """A category that is commoner in a group than overall."""

    column: str
    value: str
    inside: float  # share of the group's rows
    overall: float  # share of all rows


@dataclass(frozen=True)
class Rating:
    """The mean of a rating column."""

    column: str
    inside: float
    overall: float


@dataclass(frozen=True)
class Money:
    """A group's share of the total of a column of money."""

    column: str
    share: float


@dataclass(frozen=True)
class Trend:
    """A group's share of the rows in each period."""

    periods: Sequence[str]  # as they are shown, such as "2026-03"
    shares: Sequence[float]
    direction: int = 0  # 1 rising, -1 falling, 0 neither beyond chance


@dataclass(frozen=True)
class Description:
    """What a group's own rows say of it."""

    name: str
    keywords: Sequence[tuple[str, float]] = ()  # heaviest first
    traits: Sequence[NumberTrait | CategoryTrait] = ()
    typical: Sequence[int] = ()  # rows to read
    borderline: Sequence[int] = ()
