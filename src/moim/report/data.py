"""What a report shows, as plain values. Texts come in unmasked; rendering masks, samples and formats them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from moim.codebook.mentions import Mentions
from moim.core.types import Array
from moim.describe.facts import CategoryTrait, Crosstab, Money, NumberTrait, Rating, Trend


@dataclass(frozen=True)
class Group:
    """One group. Labels and parents refer to it by its position in the level."""

    name: str
    size: int  # the rows that mention it
    number: int | None = None  # as the user knows it, where a merge has left gaps; otherwise its position
    stability: float | None = None
    quality: float | None = field(default=None, kw_only=True)  # of a user's code: kappa on held-back coded comments
    parent: int | None = None  # its group in the next coarser level
    named_by_user: bool = False  # so no word of its name is translated
    general: bool = False  # it holds what says nothing specific: listed last, and not a finding
    words: Sequence[str] = ()  # that put a comment in it
    keywords: Sequence[tuple[str, float]] = ()  # heaviest first
    traits: Sequence[NumberTrait | CategoryTrait] = ()
    ratings: Sequence[Rating] = ()
    money: Money | None = None
    positive: int = 0  # the rows that praise it
    negative: int = 0  # and that complain of it
    trend: Trend | None = None
    typical: Sequence[int] = ()  # positions in `Rows`
    borderline: Sequence[int] = ()
    praise: Sequence[int] = ()
    complaints: Sequence[int] = ()
    # In an assign run:
    share_before: float | None = None  # its share of the rows that the model was fitted on
    rating_before: float | None = None
    new: bool = False  # a new theme, listed after the model's groups


@dataclass(frozen=True)
class Score:
    """A line of the scoreboard. The consensus is the one without a weight."""

    name: str
    n_groups: int
    silhouette: float | None = None
    agreement: float | None = None
    weight: float | None = None
    ari: float | None = None
    ami: float | None = None


@dataclass(frozen=True)
class Level:
    """One cut of the tree."""

    key: str  # "coarse", "recommended" or "fine"
    groups: Sequence[Group]
    labels: Array  # each of `Rows`' main group, as a position in `groups`; -1 if it has none
    agreement: Array | None = None  # (k, k) mean share of votes that join two groups' rows
    mentions: Mentions | None = None  # of `groups` by `Rows`, where `labels` do not say it all
    crosstabs: Sequence[Crosstab] = ()  # of `Rows`
    scoreboard: Sequence[Score] = ()


@dataclass(frozen=True)
class Rows:
    """The input's rows in order, or a sample of them where they do not fit in memory."""

    cells: pl.DataFrame  # parsed columns to show, so no IDs; may have no columns
    coordinates: Array  # (n, 2) t-SNE; NaN for an empty row
    confidence: Array
    outliers: Array
    pca: Array | None = None  # (n, 2)
    text: str | None = None  # the column of `cells` that holds the comments
    label: str | None = None  # the column of `cells` that the groups are scored against
    images: Array | None = None  # (n, side * side) pixels on any scale
    positions: Array | None = None  # of a sample: each row's position in the input
    origins: Array | None = None  # (n, 2) each row's place in `files`, or -1, and its number there
    files: Sequence[str] = ()


@dataclass(frozen=True)
class Treatment:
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
    scores: Mapping[int, float] = field(default_factory=dict)  # number of groups -> score
    shuffled: bool = field(default=False, kw_only=True)  # that data was the same words, shuffled among the comments
    codes: str | None = field(default=None, kw_only=True)  # of a user's codes: "clear", "weak" or "unchecked"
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
    n_misfits: int = 0  # and how many rows are outliers or in a new theme
    mismatches: Sequence[str] = ()  # and how the rows differ from what the model can read
    columns: Sequence[Treatment] = ()
    settings: Mapping[str, object] = field(default_factory=dict)  # option -> value
    command: str = ""  # a shell command or Python call that repeats the run
    notes: Sequence[str] = ()
    language: str = "en"  # of the data; the interface follows it by default
    by_words: bool = False  # a comment is in a topic by what it says, and not by being nearest to it

    @property
    def verdict(self) -> str | None:
        return self.evidence.verdict if self.evidence else self.verdict_before

    @property
    def verdict_key(self) -> str | None:
        """Of the verdict's words. A user's codes are tested against their coding, and not against chance."""
        return f"codes_{self.evidence.codes}" if self.evidence and self.evidence.codes else self.verdict

    @property
    def n_grouped(self) -> int:
        """The rows that shares are out of."""
        return self.n_rows - self.n_empty

    @property
    def is_sample(self) -> bool:
        """Whether `rows` are only some of the input's."""
        return len(self.main.labels) < self.n_rows

    @property
    def main(self) -> Level:
        """The level that opens."""
        return next(level for level in self.levels if level.key == self.level)
