"""The table of mentions, from which every count is derived, and its totals over any number of rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from moim.codebook.topics import LEVELS, Grouping
from moim.core.types import Array, State

EVERY_LEVEL = -1
_NO_DAY = np.iinfo(np.int32).min


@dataclass(frozen=True)
class Mentions:
    """A line for each topic that a row raises, sorted by row. A row's main mention is its first; it may have none."""

    row: Array
    group: Array  # a leaf of the tree or, after `at`, a position among a level's topics; -1 if it only has a theme
    confidence: Array
    start: Array  # the characters of the input's cell that say so
    end: Array
    level: Array  # the position in LEVELS of the only level that has this line, or EVERY_LEVEL
    theme: Array  # its new theme, or -1
    tone: Array  # 1 for praise, -1 for a complaint, 0 for neither and in a table

    @classmethod
    def of(
        cls,
        row: Array,
        group: ArrayLike,
        *,
        confidence: ArrayLike = 1,
        start: ArrayLike = 0,
        end: ArrayLike = 0,
        level: ArrayLike = EVERY_LEVEL,
        theme: ArrayLike = -1,
        tone: ArrayLike = 0,
    ) -> Mentions:
        """A single value stands for every line's."""
        columns = zip((row, group, confidence, start, end, level, theme, tone), "iifiibib", strict=True)
        return cls(*(np.broadcast_to(np.asarray(values, kind), len(row)) for values, kind in columns))

    @classmethod
    def joined(cls, parts: Sequence[Mentions]) -> Mentions:
        """A row's lines come in the order of the parts."""
        lines = cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
        return lines[np.argsort(lines.row, kind="stable")]

    def __getitem__(self, lines: Array) -> Mentions:
        lines = np.flatnonzero(lines) if lines.dtype == bool else lines  # once, where each column would search the mask
        return Mentions(*(column[lines] for column in vars(self).values()))

    def take(self, rows: Array) -> Mentions:
        """The mentions of these rows, which are numbered anew from 0. A row may repeat, and -1 has none."""
        rows = np.asarray(rows, self.row.dtype)  # or a search for one row would convert every line
        first = np.searchsorted(self.row, rows)
        counts = np.searchsorted(self.row, rows, "right") - first
        lines = np.repeat(first - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
        return replace(self[lines], row=np.repeat(np.arange(len(rows), dtype=np.int32), counts))

    @property
    def rank(self) -> Array:
        """0 for a row's main mention, 1 for its second, and so on."""
        lines = np.arange(len(self.row))
        return lines - np.maximum.accumulate(lines * (np.diff(self.row, prepend=-1) > 0))

    def per_row(self, n_rows: int, column: str = "group", *, rank: int = 0, missing: float = -1) -> Array:
        """A column's value in each row's mention of this rank."""
        values, lines = getattr(self, column), self.rank == rank
        found = np.full(n_rows, missing, values.dtype)
        found[self.row[lines]] = values[lines]
        return found

    def theme_of(self, n_rows: int) -> Array:
        """Each row's new theme, or -1."""
        theme = np.full(n_rows, -1, np.int64)
        np.maximum.at(theme, self.row, self.theme)
        return theme

    def at(self, grouping: Grouping, level: str | None) -> Mentions:
        """The mentions of a level's topics. With no `level`, lines that belong to one level only are left out.

        A row is in the general group only if it has no other mention.
        """
        held = np.isin(self.level, (EVERY_LEVEL, LEVELS.index(level) if level else EVERY_LEVEL))
        lines = self if held.all() else self[held]
        lines = lines._regrouped(np.append(grouping.of_leaf, -1)[lines.group])
        general = np.array([*(topic.general for topic in grouping.topics), False])[lines.group] & (lines.theme < 0)
        spare = general & (np.bincount(lines.row, ~general & (lines.group >= 0)) > 0)[lines.row]
        return lines[~spare] if spare.any() else lines

    def with_themes(self, n_topics: int) -> Mentions:
        """After `at`: a mention of a new theme counts under the theme, and themes follow the level's topics."""
        themed = self.theme >= 0
        return self._regrouped(np.where(themed, n_topics + self.theme, self.group)) if themed.any() else self

    def _regrouped(self, group: Array) -> Mentions:
        """A row mentions a group once, in the place and with the confidence of its first line there.

        Tone and span are those of its first complaint, or else of its first praise, so that a merge hides no complaint.
        """
        lines = replace(self, group=group)
        if np.diff(self.row).all():
            return lines
        within = np.where(group >= 0, group, -1 - self.theme)
        keys = (self.row.astype(np.int64) << 32) + within
        order = np.argsort(keys, kind="stable")
        starts = np.flatnonzero(np.diff(keys[order], prepend=keys.min() - 1))
        if len(starts) == len(keys):
            return lines
        urgency = np.where(self.tone, self.tone, 2).astype(np.int64)[order]
        by_place = np.argsort(order[starts], kind="stable")
        told = np.minimum.reduceat(urgency * len(keys) + order, starts)[by_place] % len(keys)
        return replace(lines[order[starts[by_place]]], start=self.start[told], end=self.end[told], tone=self.tone[told])


@dataclass(frozen=True)
class Totals:
    """Rows that are alike in all that is counted, kept as one row and its `count`.

    Which leaves a row mentions together is kept, so that it counts once in a group at any level and after any merge.
    """

    mentions: Mentions
    count: Array
    empty: Array
    outlier: Array
    day: Array  # since 1970
    ratings: Array  # (n, 3): how many of the rows have one, their sum, and the sum of their squares

    @classmethod
    def counted(cls, mentions: Mentions, count: Array, ratings: Array | None = None) -> Totals:
        """Of rows of which nothing but their mentions, and perhaps their ratings, is known."""
        no = np.zeros(len(count), bool)
        ratings = np.zeros((len(count), 3)) if ratings is None else ratings.astype(float).reshape(len(count), 3)
        return cls(mentions, count, no, no, np.full(len(count), _NO_DAY, np.int32), ratings)

    @classmethod
    def of(
        cls,
        mentions: Mentions,
        *,
        empty: Array,
        outliers: Array,
        dates: pl.Series | None = None,
        ratings: pl.Series | None = None,
    ) -> Totals:
        day = np.full(len(empty), _NO_DAY, np.int32) if dates is None else dates.cast(pl.Int32).fill_null(_NO_DAY)
        stars = np.full(len(empty), np.nan) if ratings is None else ratings.cast(pl.Float64).to_numpy()
        moments = np.where(np.isfinite(stars)[:, None], stars[:, None] ** np.arange(3), 0)
        return cls(mentions, np.ones(len(empty), np.int64), empty, outliers, np.asarray(day), moments)._collapsed()

    def __add__(self, other: Totals) -> Totals:
        mentions = Mentions.joined([self.mentions, replace(other.mentions, row=other.mentions.row + len(self.count))])
        names = ("count", "empty", "outlier", "day", "ratings")
        columns = (np.concatenate([vars(self)[name], vars(other)[name]]) for name in names)
        return Totals(mentions, *columns)._collapsed()

    def undated(self) -> Totals:
        """The mentions and ratings alone, of the rows that are not empty. Themes are a run's, and are left out."""
        mentions = self.mentions.take(rows := np.flatnonzero(~self.empty))
        mentions = replace(mentions, theme=np.full_like(mentions.theme, -1))
        return Totals.counted(mentions, self.count[rows], self.ratings[rows])._collapsed()

    def shifted(self, shift: Totals, sign: int = 1) -> Totals:
        """With the counts of `shift`, which may be negative, added or taken away. No count of 0 is kept."""
        whole = self + replace(shift, count=sign * shift.count, ratings=sign * shift.ratings)
        rows = np.flatnonzero((whole.count != 0) | (np.abs(whole.ratings) > 1e-6).any(axis=1))
        return Totals.counted(whole.mentions.take(rows), whole.count[rows], whole.ratings[rows])

    def undated_state(self) -> State:
        lines = self.mentions
        state = {"row": lines.row, "leaf": lines.group, "level": lines.level, "tone": lines.tone}
        return state | {"count": self.count, "ratings": self.ratings}

    @classmethod
    def from_undated_state(cls, state: State) -> Totals:
        lines = Mentions.of(state["row"], state["leaf"], level=state["level"], tone=np.sign(state.get("tone", 0)))
        return cls.counted(lines, state["count"].astype(np.int64, casting="safe"), state.get("ratings"))

    def _collapsed(self) -> Totals:
        mentions, key = self.mentions, np.zeros(len(self.count), np.uint64)
        place = (mentions.rank * (len(LEVELS) + 1) + mentions.level + 1) * 3 + mentions.tone + 1
        lines = pl.Series((place << 48) + ((mentions.theme + np.int64(1)) << 32) + mentions.group + 1)
        np.add.at(key, mentions.row, lines.hash().hash().to_numpy())
        alike = {"key": key, "empty": self.empty, "outlier": self.outlier, "day": self.day}
        moments = dict(zip(("rated", "sum", "squares"), self.ratings.T, strict=True))
        rows = pl.DataFrame(alike | {"count": self.count} | moments).with_row_index()
        rows = rows.group_by(*alike).agg(pl.col("index").first(), pl.col("count", *moments).sum()).sort(*alike)
        kept = mentions.take(rows["index"].to_numpy().astype(np.int32))
        count, empty, outlier, day = (rows[name].to_numpy() for name in ("count", "empty", "outlier", "day"))
        kept = Mentions.of(kept.row, kept.group, level=kept.level, theme=kept.theme, tone=kept.tone)
        return Totals(kept, count, empty, outlier, day, rows.select(*moments).to_numpy())

    def rows_in(self, mentions: Mentions, n_groups: int, *, main: bool = False) -> Array:
        """How many rows mention each group, or have it as their main one. `mentions` are this object's, at a level."""
        lines = (mentions.group >= 0) & (mentions.rank == 0 if main else True)
        return np.bincount(mentions.group[lines], self.count[mentions.row[lines]], n_groups).astype(np.int64)

    @property
    def days(self) -> pl.Series:
        return pl.Series(self.day).replace(_NO_DAY, None).cast(pl.Date)

    @property
    def n_rows(self) -> int:
        return int(self.count.sum())

    @property
    def n_empty(self) -> int:
        return int(self.count[self.empty].sum())

    @property
    def n_outliers(self) -> int:
        return int(self.count[self.outlier].sum())

    @property
    def n_misfits(self) -> int:
        """The rows that are outliers or in a new theme."""
        return int(self.count[self.outlier | (self.mentions.theme_of(len(self.count)) >= 0)].sum())
