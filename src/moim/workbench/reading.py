"""A result at one moment and level, laid out so that searching and paging all its rows take no time."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from moim.codebook.mentions import Mentions
from moim.core.errors import MoimError
from moim.core.types import Array
from moim.discovery.similar import telling_words
from moim.features.text.tone import TONES
from moim.report.redact import redact
from moim.report.spans import shown_span
from moim.results.result import Result
from moim.workbench.search import holding, shown_columns

PAGE_ROWS = 30
_SUGGESTED = 30  # words
_NEIGHBOURS = 60  # of a comment on the map, whose topics it may share


@dataclass(frozen=True, kw_only=True)
class Query:
    topic: int | None = None
    search: str = ""
    tone: str = ""
    rows: Array | None = None  # only these, such as a lasso's
    file: int | None = None  # a position in the reading's `files`
    corrected: bool = False
    order: str = "typical"  # or doubtful, newest or file


class Reading:
    """Nothing edits `result`, and its edited run is taken at once, so any thread may read while the next is made."""

    def __init__(self, result: Result[Any]) -> None:
        self.model, self.run = result.model, result.run
        self.corrected, self._drafted = result.corrected, result.drafted
        self.lines: Mentions = self.model.counted(self.run.found.mentions)
        topics = self.model.grouping.numbers
        self.numbers = [*topics, *range(topics[-1] + 1, topics[-1] + 1 + len(self.run.themes))]

    def _position(self, topic: int) -> int:
        if topic not in self.numbers:
            raise MoimError(f"There is no group {topic!r}.")
        return self.numbers.index(topic)

    def find(self, query: Query) -> Array:
        """The rows that match, in order."""
        lines, keep = self.lines, ~self.run.found.empty
        if query.topic is not None:
            lines = lines[lines.group == self._position(query.topic)]
        if query.tone:
            lines = lines[lines.tone == {name: sign for sign, name in TONES.items()}[query.tone]]
        for wanted in (lines.row if query.tone or query.topic is not None else None, query.rows):
            if wanted is not None:
                keep = keep & (np.bincount(wanted, minlength=len(keep)) > 0)
        if query.file is not None and (origins := self.run.table.origins) is not None:
            keep = keep & (origins[:, 0] == query.file)
        if query.search.strip():
            keep = keep & holding(self._drafted, query.search)
        rows = np.flatnonzero(keep & self.corrected if query.corrected else keep)
        if query.order == "newest":
            latest, days = rows[::-1], self.run.column(self.run.roles.date)
            if days is None:
                return latest
            return latest[days.gather(latest).arg_sort(descending=True, nulls_last=True).to_numpy()]
        if query.order == "file" or query.topic is None:
            return rows
        sure = np.zeros(len(keep), np.float32)
        sure[lines.row] = lines.confidence
        if query.order == "doubtful":
            return rows[np.argsort(sure[rows], kind="stable")]
        return rows[np.argsort(-(sure[rows] + self._readable[rows]), kind="stable")]

    @cached_property
    def _readable(self) -> Array:
        """Among comments that are as sure, those of a sentence or two about this topic alone come first."""
        if (corpus := self.run.corpus) is None:
            return np.zeros(self.run.frame.height)
        length = corpus.cells.str.len_bytes().fill_null(1).clip(1).to_numpy()
        topics = np.bincount(self.lines.row, minlength=len(length))
        copy = corpus.first[corpus.inverse] != np.arange(len(length))
        return np.asarray(-0.05 * np.abs(np.log(length / 100)) - 0.05 * topics - 0.5 * copy)

    def page(self, query: Query, *, start: int, kept: list[int] | None = None) -> dict[str, Any]:
        """From `start`, or else the rows that are `kept` on the screen while they are being corrected.

        Those may have left the list or moved in it, so `next` is found from the ones that were not touched.
        """
        found = self.find(query)
        if not 0 <= start < len(found):  # an edit has shortened the list
            start = max(len(found) - 1, 0) // PAGE_ROWS * PAGE_ROWS
        rows = found[start : start + PAGE_ROWS] if kept is None else np.array(kept[:PAGE_ROWS])
        places = np.flatnonzero(np.isin(found, rows))
        if kept is not None and query.order in ("typical", "doubtful") and query.topic is not None:
            places = places[~self.corrected[found[places]] | (places < start + PAGE_ROWS)]
        shown = [each | {"matches": bool(ok)} for each, ok in zip(self.shown(rows), np.isin(rows, found), strict=True)]
        return {"total": len(found), "start": start, "next": int(places.max(initial=start - 1)) + 1, "rows": shown}

    def around(self, inside: list[int], outside: list[int], view: str) -> Array:
        """The rows of a lasso. A large map draws a sample, and each other row goes with the nearest drawn one."""
        plane = self.run.descriptions.plane.points if view == "pca" else None
        points = self.run.found.coordinates if plane is None else plane
        drawn = np.array([*inside, *outside], int)
        if self.run.positions is not None:  # these rows are themselves a sample of a folder's
            drawn = np.searchsorted(self.run.positions, drawn)
        others = np.setdiff1d(np.flatnonzero(~np.isnan(points[:, 0])), drawn)
        nearest = KDTree(points[drawn]).query(points[others])[1]
        return np.union1d(drawn[: len(inside)], others[nearest < len(inside)])

    def shown(self, rows: Array) -> list[dict[str, Any]]:
        """These rows as the report would show them: masked, and without the columns that are left out."""
        run, lines = self.run, self.lines.take(rows)
        frame = [cells.gather(rows) for cells in shown_columns(run)]
        texts = run.corpus.cells.gather(rows).to_list() if run.corpus else [None] * len(rows)
        shown: list[dict[str, Any]] = [
            {
                "row": row,
                **self._origin(row),
                "text": redact(text),
                "cells": [[redact(cells.name), _cell(cells[i])] for cells in frame if cells[i] is not None],
                "corrected": bool(self.corrected[row]),
                "mentions": [],
            }
            for i, (row, text) in enumerate(zip(rows.tolist(), texts, strict=True))
        ]
        table = np.column_stack([lines.row, lines.group, lines.start, lines.end, lines.tone])
        for i, group, start, end, tone in table.tolist():
            if group >= 0:
                span = shown_span(texts[i], start, end) if texts[i] else ()
                shown[i]["mentions"].append({"topic": self.numbers[group], "tone": TONES[tone], "span": span})
        return shown

    @cached_property
    def files(self) -> list[str]:
        """Their names, if the rows are known to come from several."""
        names = [redact(PurePath(file).name) for file in self.run.table.files]
        return names if len(names) > 1 and self.run.table.origins is not None else []

    def _origin(self, row: int) -> dict[str, Any]:
        """The row's number as Excel shows it, and its file."""
        if (origins := self.run.table.origins) is None:
            return {"number": int(row if self.run.positions is None else self.run.positions[row]) + 1}
        file, number = origins[row].tolist()
        return {"number": number, "file": self.files[file] if 0 <= file < len(self.files) else ""}

    def likely(self, row: int) -> list[int]:
        """The topics of the rows nearest on the map, commonest first."""
        x, y = (self.run.found.coordinates - self.run.found.coordinates[row]).T
        nearest = np.argpartition(x * x + y * y, min(_NEIGHBOURS, len(x) - 1))[:_NEIGHBOURS]
        groups = self.lines.take(nearest).group
        counts = np.bincount(groups[groups >= 0], minlength=len(self.numbers))
        return [self.numbers[i] for i in np.argsort(-counts, kind="stable") if counts[i]]

    def telling(self, rows: Array) -> list[str]:
        """The words that set these rows apart."""
        if (corpus := self.run.corpus) is None:
            return []
        found = telling_words(corpus.clauses, corpus.comments_of(rows), corpus.language, _SUGGESTED)
        return [word.written for word in found]

    def changed_since(self, before: Reading) -> Array:
        """The rows whose topics or tones differ."""

        def keys(each: Reading) -> Array:
            lines, key = each.lines, np.zeros(len(each.corrected), np.uint64)
            said = pl.Series(np.array([*each.numbers, -1])[lines.group] * 3 + lines.tone).hash().to_numpy()
            np.add.at(key, lines.row, said)
            return key

        return np.flatnonzero(keys(self) != keys(before))


def _cell(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) and abs(value) < 1e6 else redact(str(value).removesuffix(".0"))
