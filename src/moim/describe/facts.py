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
    def of(cls, labels: Array, k: int) -> Membership:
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
    """The mean of a rating column, over the rows that have a rating."""

    column: str
    inside: float
    overall: float
    rated: int  # the group's rows that have one
    rated_overall: int
    impact: float | None = None  # the overall mean less the mean without the group; None if it has every rating
    margin: float | None = None  # half the width of the impact's 95% interval


@dataclass(frozen=True)
class Shift:
    """A group's share and mean rating before a period, and from it on."""

    since: str
    before: float
    after: float
    rating_before: float | None = None
    rating_after: float | None = None


@dataclass(frozen=True)
class Spike:
    """One day on which a group was far commoner than usual."""

    day: str
    count: int
    base: int


@dataclass(frozen=True)
class Money:
    """A group's share of the total of a column of money."""

    column: str
    share: float


@dataclass(frozen=True)
class Trend:
    """A group's rows in each period that has any rows at all."""

    unit: str  # "day", "week", "month", "quarter" or "year"
    periods: Sequence[str]  # as they are shown, such as "2026-03"
    counts: Sequence[int]
    bases: Sequence[int]
    drawn: Sequence[int]  # the periods with rows enough for a point on a line
    shift: Shift | None = None  # if it is beyond chance, even without the day of a spike
    spike: Spike | None = None

    @property
    def shares(self) -> list[float]:
        return [count / base for count, base in zip(self.counts, self.bases, strict=True)]

    @property
    def direction(self) -> int:
        """1 rising, -1 falling, 0 neither."""
        return int(np.sign(self.shift.after - self.shift.before)) if self.shift else 0


@dataclass(frozen=True)
class Crosstab:
    """The rows of each group that have each value of a column. The tables are groups by values."""

    column: str
    values: Sequence[str | None]  # None for a blank cell
    bases: Array  # the rows with each value
    counts: Array
    positive: Array
    negative: Array
    marks: Array  # 1 where the share is higher than among the other values beyond chance, -1 where it is lower
    tested: bool = True
    strength: float = 0  # the sum of the marked cells' G statistics
    among: int = 0  # how many columns it was picked from, if the user named none

    @property
    def shares(self) -> Array:
        return self.counts / self.bases

    @property
    def overall(self) -> Array:
        return np.asarray(self.counts.sum(axis=1) / self.bases.sum())


@dataclass(frozen=True)
class Description:
    """What a group's own rows say of it."""

    name: str
    keywords: Sequence[tuple[str, float]] = ()  # heaviest first
    traits: Sequence[NumberTrait | CategoryTrait] = ()
    typical: Sequence[int] = ()  # rows to read
    borderline: Sequence[int] = ()
