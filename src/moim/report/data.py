"""What a report shows, as plain values. Texts come in unmasked; rendering masks, samples and formats them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from moim.core.types import Array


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
class Trend:
    """A group's share of the rows in each period."""

    periods: Sequence[str]  # as they are shown, such as "2026-03"
    shares: Sequence[float]
    direction: int = 0  # 1 rising, -1 falling, 0 neither beyond chance


@dataclass(frozen=True)
class Group:
    """One group. Labels and parents refer to it by its position in the level."""

    name: str
    size: int
    number: int | None = None  # as the user knows it, where a merge has left gaps; otherwise its position
    stability: float | None = None
    parent: int | None = None  # its group in the next coarser level
    keywords: Sequence[tuple[str, float]] = ()  # heaviest first
    traits: Sequence[NumberTrait | CategoryTrait] = ()
    ratings: Sequence[Rating] = ()
    trend: Trend | None = None
    typical: Sequence[int] = ()  # positions in `Rows`
    borderline: Sequence[int] = ()
    # In an assign run:
    share_before: float | None = None  # its share of the rows that the model was fitted on
    new: bool = False  # a new theme, listed after the model's groups


@dataclass(frozen=True)
class Level:
    """One cut of the tree."""

    key: str  # "coarse", "recommended" or "fine"
    groups: Sequence[Group]
    labels: Array  # each of `Rows`' position in `groups`; -1 for an empty row
    agreement: Array | None = None  # (k, k) mean share of votes that join two groups' rows


@dataclass(frozen=True)
class Rows:
    """The input's rows in order, or a sample of them where they do not fit in memory."""

    cells: pl.DataFrame  # parsed columns to show, so no IDs; may have no columns
    coordinates: Array  # (n, 2) t-SNE
    confidence: Array
    outliers: Array
    pca: Array | None = None  # (n, 2)
    text: str | None = None  # the column of `cells` that holds the comments
    label: str | None = None  # the column of `cells` that the groups are scored against
    images: Array | None = None  # (n, side * side) pixels on any scale
    numbers: Array | None = None  # of a sample: each row's position in the input


@dataclass(frozen=True)
class Member:
    """A line of the scoreboard. The consensus is the one without a weight."""

    name: str
    n_groups: int
    silhouette: float | None = None
    agreement: float | None = None
    weight: float | None = None
    ari: float | None = None
    ami: float | None = None


@dataclass(frozen=True)
class Column:
    """What was done to an input column. All but the name are codes that `strings/*.toml` put into words."""

    name: str
    kind: str
    role: str
    steps: Sequence[str] = ()  # the reason for its role, then the encoder's steps


@dataclass(frozen=True)
class Evidence:
    """Why a fit's groups should be believed, or not."""

    verdict: str  # "clear", "weak" or "none"
    structure: float
    reference: float  # `structure` on data without groups
    members: Sequence[Member] = ()
    scores: Mapping[int, float] = field(default_factory=dict)  # number of groups -> score
    k_given: bool = False  # the user chose the number of groups
    variance: Sequence[float] = ()  # share explained by each principal axis
    loadings: Mapping[str, Sequence[float]] = field(default_factory=dict)  # feature -> weight on the first two axes


@dataclass(frozen=True)
class ReportData:
    """A whole report: of a fit if it has `evidence`, otherwise of an assign run."""

    source: str  # the input's name, without its folder
    n_rows: int  # of the whole input, as are the next two and the groups' sizes
    n_empty: int
    n_outliers: int
    rows: Rows
    levels: Sequence[Level]  # coarsest first
    level: str = "recommended"  # the key of the level that opens
    evidence: Evidence | None = None
    n_rows_before: int | None = None  # in an assign run: how many rows the model was fitted on
    verdict_before: str | None = None  # and its verdict on them
    columns: Sequence[Column] = ()
    settings: Mapping[str, object] = field(default_factory=dict)  # option -> value
    command: str = ""  # a shell command or Python call that repeats the run
    notes: Sequence[str] = ()
    language: str = "en"  # of the data; the interface follows it by default

    @property
    def main(self) -> Level:
        """The level that opens."""
        return next(level for level in self.levels if level.key == self.level)
