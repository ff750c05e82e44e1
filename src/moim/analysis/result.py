"""What `analyze` and `assign` return, and the folder that it writes."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from moim.analysis.archive import write_archive
from moim.analysis.forks import fork_safe
from moim.analysis.model import Model, file_path
from moim.analysis.run import Run
from moim.analysis.summary import groups_frame, summarise
from moim.core.errors import MoimError
from moim.core.progress import stage
from moim.core.types import Array
from moim.tables.outputs import check_not_input, staged
from moim.tables.write import FORMATS, write_table

_TABLES = [f"{name}.{kind}" for name in ("rows", "groups") for kind in FORMATS]


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The groups of some rows. Every array has one entry for each input row, in input order."""

    model: Model
    run: Run

    @property
    def labels(self) -> Array:
        """Each row's group, or -1 for an empty row. In a fit, 0 is the largest."""
        return self.model.grouping.labels(self.run.placed.leaf)

    @property
    def confidence(self) -> Array:
        """From 0 to 1: how firmly the votes put each row in its group at the recommended level."""
        return self.run.placed.confidence

    @property
    def outliers(self) -> Array:
        """The rows that are far from every group. They still have the nearest one."""
        return self.run.placed.outliers

    @property
    def coordinates(self) -> Array:
        """Each row's place on the map, as (n, 2). An empty row has none, and gets NaN."""
        return self.run.placed.coordinates

    @property
    def new_themes(self) -> Array:
        """After `assign`, the number of each row's new theme in `groups`, or -1."""
        shown = self.model.grouping.with_themes(self.run.theme_names).labels(self.run.leaf)
        return np.where(shown > self.model.grouping.numbers[-1], shown, -1)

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
        return beside(self.run.table.frame, self._added())

    @property
    @fork_safe
    def scoreboard(self) -> pl.DataFrame:
        """The consensus and each member of a fit, with ARI and AMI if it had a label."""
        board = pl.DataFrame([asdict(line) for line in self.run.scoreboard(self.model)])
        return board.select(column.name for column in board if column.count())

    @property
    @fork_safe
    def summary(self) -> dict[str, Any]:
        """What `summary.json` says of the run."""
        return summarise(self.run, self.model)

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

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the model, for `moim.load`."""
        return self.model.save(path)

    @fork_safe
    def report(self, path: str | os.PathLike[str] = "report.html", lang: str | None = None) -> Path:
        """Write the report: one HTML file that needs no network. `lang` is "ko" or "en", by default the data's."""
        path, page = file_path(path), self._page(lang)
        with staged(path.parent, inputs=self.run.inputs) as scratch:
            (scratch / path.name).write_bytes(page)
        return path

    @fork_safe
    def figure(self, kind: str = "map", lang: str | None = None) -> Any:
        """A plotly figure: "map", "pca", "sizes", "trend", "agreement", "scores" or "variance"."""
        from moim.report.figures import figure

        return figure(self.run.report_data(self.model), kind, lang)

    @fork_safe
    def write(self, folder: str | os.PathLike[str], format: str | None = None, lang: str | None = None) -> Path:
        """Write the report, rows, groups, summary and model, all or none. `format` is by default the input's."""
        if self.run.table.frame.height < self.run.totals.n_rows:
            raise MoimError("This result holds a sample of a folder's rows. To write them all, use assign_folder.")
        folder, format = Path(folder).expanduser(), format or self.run.table.format or "csv"
        check_outputs(folder, format, [source for source in self.run.inputs if source != self.model.path])
        with staged(folder, inputs=self.run.inputs, stale=earlier_tables(folder)) as scratch:
            stage("Writing the rows")
            cells = self.model.roles.for_writing(self.run.table, format)
            write_table(beside(cells, self._added()), scratch / f"rows.{format}")
            self.write_findings(scratch, folder, format, lang)
        return folder

    def write_findings(self, scratch: Path, folder: Path, format: str, lang: str | None) -> None:
        """Put the other outputs beside the rows in `scratch`, on their way to `folder`."""
        stage("Writing the report")
        (scratch / "report.html").write_bytes(self._page(lang))
        write_table(self.groups.with_columns(pl.selectors.float().round(4)), scratch / f"groups.{format}")
        tables = [name for name in _TABLES if (scratch / name).exists()]
        summary = json.dumps(self.summary | {"tables": tables}, ensure_ascii=False, indent=2)
        (scratch / "summary.json").write_bytes(f"{summary}\n".encode(errors="backslashreplace"))
        if self.model.path is None or self.model.path.resolve() != (folder / "model.moim").resolve():
            write_archive(self.model.state(), scratch / "model.moim")

    def _added(self) -> pl.DataFrame:
        added = self.model.annotate(self.run.features, self.run.placed)
        if self.run.theme is None:
            return added
        return added.with_columns(new_theme=pl.Series([*self.run.theme_names, None], dtype=pl.String)[self.run.theme])

    def _page(self, lang: str | None) -> bytes:
        from moim.report.html import render

        return render(self.run.report_data(self.model), lang).encode(errors="replace")

    def _repr_html_(self) -> str:
        from moim.report.html import notebook_html

        return notebook_html(self.run.report_data(self.model))

    def __repr__(self) -> str:
        groups, rows = self.levels[self.model.level], self.run.totals.n_rows
        return f"<moim.Result: verdict {self.verdict!r}, {groups} groups of {rows:,} rows, {self.model.level} level>"


def beside(frame: pl.DataFrame, added: pl.DataFrame) -> pl.DataFrame:
    """An added column whose name the input has already is called moim_group, moim_x and so on."""
    taken = set(frame.columns)

    def free(name: str) -> str:
        return free(f"moim_{name}") if name in taken else name

    return frame.hstack(added.rename(free))


def earlier_tables(folder: Path) -> list[str]:
    """The tables that the last run wrote here, which must not outlive it. A user's own copy of one is left alone."""
    try:
        listed = json.loads((folder / "summary.json").read_bytes())["tables"]
        return [name for name in _TABLES if name in listed]
    except (OSError, ValueError, KeyError, TypeError):
        return []


def check_outputs(folder: Path, format: str | None, inputs: list[Path]) -> None:
    """Refuse what `Result.write` would refuse, before the work is done. With no `format` the inputs' is meant."""
    if format is not None and format not in FORMATS:
        raise MoimError(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}.")
    if any(place.is_file() for place in (folder, *folder.parents)):
        raise MoimError(f"Cannot make the folder {folder}, since a file is in the way. Choose another with -o.")
    suffixes = {f".{format}"} if format else {source.suffix for source in inputs}
    tables = [name for name in _TABLES if Path(name).suffix in suffixes]
    check_not_input([folder / name for name in ("report.html", "summary.json", "model.moim", *tables)], inputs)
