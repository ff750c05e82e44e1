"""What `analyze`, `assign` and `open` return."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from moim.codebook.codebook import Codebook, file_path
from moim.core.errors import MoimError
from moim.core.forks import fork_safe
from moim.core.types import Array
from moim.results import editing
from moim.results.correcting import Change, Tones, Topics, correct, corrected, to_review
from moim.results.edited import edited
from moim.results.folder import check_folder, write_edits, write_folder, write_report
from moim.results.groups import report_data, scoreboard
from moim.results.rows import added_columns, beside, codebook_frame, labels, mentions_frame
from moim.results.run import Run
from moim.results.summary import crosstab_frame, groups_frame, summarise
from moim.tables.outputs import check_not_input
from moim.tables.write import write_table


@dataclass(frozen=True, eq=False, repr=False)
class Result[C: Codebook]:
    """The groups of some rows. Every array has one entry for each input row, in input order."""

    model: C
    drafted: Run  # before any edit

    @property
    def run(self) -> Run:
        return edited(self.drafted, self.model)

    @property
    def labels(self) -> Array:
        """Each row's main group, or -1 if it has none, as an empty row does. In a fit, 0 is the largest."""
        return labels(self.model, self.run.found)

    @property
    def confidence(self) -> Array:
        """From 0 to 1: how firmly the votes put each row in its group at the recommended level."""
        mentions = self.run.found.mentions.at(self.model.grouping, self.model.level)
        return mentions.per_row(len(self.outliers), "confidence", missing=0)

    @property
    def outliers(self) -> Array:
        """The rows that are far from every group. They still have the nearest one."""
        return self.run.found.outliers

    @property
    def coordinates(self) -> Array:
        """Each row's place on the map, as (n, 2). An empty row has none, and gets NaN."""
        return self.run.found.coordinates

    @property
    def new_themes(self) -> Array:
        """After `assign`, the number of each row's new theme in `groups`, or -1."""
        theme = self.run.found.mentions.theme_of(len(self.outliers))
        return np.where(theme >= 0, self.model.grouping.numbers[-1] + 1 + theme, -1)

    @property
    def verdict(self) -> str:
        """ "clear", "weak" or "none": how far the fitted groups stand out from those found in structureless data."""
        return self.model.verdict

    @property
    def levels(self) -> dict[str, int]:
        """The number of groups at each level that the data has."""
        return self.model.levels

    @property
    @fork_safe
    def groups(self) -> pl.DataFrame:
        """A row for each group: its number, name, size, share and stability, and what is known about it."""
        return groups_frame(self.run, self.model)

    @property
    @fork_safe
    def rows(self) -> pl.DataFrame:
        """Every input column untouched, and beside them each row's group, confidence, outlier flag and place."""
        return beside(self.run.table.frame, added_columns(self.model, self.run.found, self.run.shown_themes))

    @property
    @fork_safe
    def mentions(self) -> pl.DataFrame:
        """A line for each group of each row, its main one first, with its span, confidence and tone."""
        return mentions_frame(self.model, self.run.found, self.run.shown_themes)

    @property
    @fork_safe
    def codebook(self) -> pl.DataFrame:
        """A row for each topic: number, name, description, words, not_words, examples and parent."""
        return codebook_frame(self.model)

    @property
    @fork_safe
    def scoreboard(self) -> pl.DataFrame:
        """The consensus and each member of a fit, with ARI and AMI if it had a label."""
        board = pl.DataFrame([asdict(line) for line in scoreboard(self.run, self.model)])
        return board.select(column.name for column in board if column.count())

    @property
    @fork_safe
    def summary(self) -> dict[str, Any]:
        """What `summary.json` says of the run."""
        return summarise(self.run, self.model)

    @fork_safe
    def crosstab(self, column: str) -> pl.DataFrame:
        """A line for each group and each value of a column: its count and share, marked if that is beyond chance."""
        return crosstab_frame(self.run, self.model, column)

    def at(self, level: str) -> Self:
        """The same rows at another level, with no refit: "coarse", "recommended" or "fine"."""
        return replace(self, model=self.model.at(level))

    def rename(self, names: Mapping[int | str, str]) -> Self:
        """Rename groups, given by number or by name, here and in `model`: `result.rename({0: "Late delivery"})`."""
        self.model.rename(names)
        return self

    def merge(self, *groups: int | str, name: str | None = None) -> Self:
        """Merge groups, here and in `model`, under the lowest of their numbers. The other groups keep theirs."""
        self.model.merge(*groups, name=name)
        return self

    def drop(self, group: int | str) -> Self:
        """Drop a group at every level. Rows that are left with none go to a general group."""
        self.model.drop(group)
        return self

    def move(self, group: int | str, parent: int | str | None) -> Self:
        """Put a group under one of the next coarser level. A new name makes a new parent, and None leaves it alone."""
        self.model.move(group, parent)
        return self

    def add(
        self,
        name: str,
        description: str | None = None,
        words: Sequence[str] = (),
        examples: Sequence[str] = (),
        *,
        not_words: Sequence[str] = (),
        rows: Sequence[int] | None = None,
    ) -> Self:
        """Add a topic. It is found by its `words` or, without any, by what its name, description and examples say.

        The comments at the positions `rows` have it for sure. Without `words`, it is learnt from them.
        """
        code = editing.code(name, description=description, words=words, not_words=not_words, examples=examples)
        editing.add(self.drafted, self.model, code, None if rows is None else np.atleast_1d(rows).tolist())
        return self

    def reword(
        self,
        group: int | str,
        *,
        words: Sequence[str] | None = None,
        not_words: Sequence[str] | None = None,
        description: str | None = None,
        examples: Sequence[str] | None = None,
    ) -> Self:
        """Replace what `codebook` lists for a topic. Comments come and go with its `words` and `not_words`."""
        given = {"words": words, "not_words": not_words, "description": description, "examples": examples}
        editing.reword(self.drafted, self.model, group, {key: v for key, v in given.items() if v is not None})
        return self

    def split(self, group: int | str, words: Sequence[str] = (), name: str | None = None) -> Self:
        """Split a group into its subgroups, or split off under `name` its comments that hold one of `words`."""
        editing.split(self.drafted, self.model, group, words=words, name=name)
        return self

    def adopt(self, theme: int | str, name: str | None = None) -> Self:
        """Make a new theme, given by its number or name in `groups`, a topic of the model."""
        editing.adopt(self.drafted, self.model, theme, name)
        return self

    def correct(
        self,
        row: int | Sequence[int],
        topics: Topics | None = None,
        *,
        add: Topics = (),
        remove: Topics = (),
        tone: Tones | None = None,
        similar: bool = True,
    ) -> Self:
        """Correct a comment, or several. With nothing to change, it is marked as right. Its copies follow.

        Args:
            row: Positions, from 0.
            topics: Just these, the main one first. By default it keeps its own.
            add: Topics that it gains.
            remove: Topics that it loses.
            tone: "positive", "negative" or "neutral", for all its topics or by topic.
            similar: Whether similar comments follow a change of topics.
        """
        change = Change.of(self.model.grouping, topics, add, remove, tone)
        correct(self.drafted, self.model, dict.fromkeys(np.atleast_1d(row).tolist(), change), similar=similar)
        return self

    @property
    def corrected(self) -> Array:
        """The rows that were corrected, marked as right, or coded."""
        return corrected(self.drafted, self.model)

    @fork_safe
    def to_review(self, n: int = 50) -> pl.DataFrame:
        """The uncorrected comments most worth a look: each one's `row`, the `group` in doubt, and a `reason`."""
        return to_review(self.drafted, self.model, n)

    def undo(self) -> Self:
        """Take back the last edit, also one that was made before the results were written."""
        self.model.undo()
        return self

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the model, for `moim.load`."""
        check_not_input([file_path(path)], self.run.inputs)
        return self.model.save(path)

    def save_edits(self, folder: str | os.PathLike[str]) -> Self:
        """Keep the edits in the folder that holds these results. It is quick, and leaves the report and tables."""
        write_edits(self.drafted, self.model, Path(folder).expanduser())
        return self

    @fork_safe
    def report(self, path: str | os.PathLike[str] = "report.html", lang: str | None = None) -> Path:
        """Write the report: one HTML file that needs no network. `lang` is "ko" or "en", by default the data's."""
        write_report(self.run, self.model, path := file_path(path), lang)
        return path

    @fork_safe
    def figure(self, kind: str = "map", lang: str | None = None) -> Any:
        """A plotly figure: "map", "pca", "sizes", "trend", "agreement", "scores" or "variance"."""
        from moim.report.figures import figure

        return figure(report_data(self.run, self.model), kind, lang)

    @fork_safe
    def write(self, folder: str | os.PathLike[str], format: str | None = None, lang: str | None = None) -> Path:
        """Write the report, tables, summary and model, all or none. `format` is by default the input's."""
        return self.write_over(Path(folder).expanduser(), (), format=format, lang=lang)

    def rows_for(self, format: str) -> pl.DataFrame:
        """`rows`, as they are written in that format."""
        run = self.run
        return beside(run.roles.for_writing(run.table, format), added_columns(self.model, run.found, run.shown_themes))

    def write_over(self, folder: Path, taken_in: Sequence[str], *, format: str | None, lang: str | None) -> Path:
        """`write`, once the user's changes to some of the folder's tables have been taken in."""
        run = self.run
        if run.is_sample:
            raise MoimError("This result holds a sample of a folder's rows. To write them all, use assign_folder.")
        kind = format or run.table.format or "csv"

        def write_rows(scratch: Path) -> None:
            write_table(self.rows_for(kind), scratch / f"rows.{kind}")
            if run.roles.text is not None:
                write_table(self.mentions, scratch / f"mentions.{kind}")

        check_folder(folder, format=kind, inputs=self.run.inputs, edits=self.model.known_edits, taken_in=taken_in)
        write_folder(self.drafted, self.model, folder, write_rows=write_rows, format=kind, lang=lang, taken_in=taken_in)
        return folder

    def _repr_html_(self) -> str:
        from moim.report.html import notebook_html

        return notebook_html(report_data(self.run, self.model))

    def __repr__(self) -> str:
        groups, rows = self.levels[self.model.level], self.run.totals.n_rows
        return f"<moim.Result: verdict {self.verdict!r}, {groups} groups of {rows:,} rows, {self.model.level} level>"
