"""Dropped files, kept until they are analysed, and what moim makes of their columns."""

import shutil
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import fastexcel
import polars as pl

from moim.core.errors import MoimError
from moim.pipeline.choices import decide_roles
from moim.pipeline.given import read_codebook
from moim.report.redact import redact
from moim.results.options import Options
from moim.tables.cells import as_text
from moim.tables.gate import withheld
from moim.tables.read import as_table
from moim.tables.roles import Roles
from moim.tables.table import Table
from moim.workbench.shelf import safe_name

# Of the files dropped together: about a million comments with thirty other columns.
MAX_BYTES = 500_000_000
_BATCHES = 4  # are kept, so that a few tabs can each have one
_ROWS, _COLUMNS, _CELL = 5, 200, 120  # of a preview


class TooLarge(MoimError):
    def __init__(self) -> None:
        super().__init__(f"The limit for dropped files is {MAX_BYTES // 10**6} MB. For more, run moim analyze.")


@dataclass(frozen=True)
class Uploads:
    """A batch is the files of one run. The page numbers it."""

    root: Path

    async def store(self, batch: int, name: str, chunks: AsyncIterator[bytes], size: int) -> str:
        """Returns the name that the file is kept under. `size` is what the sender claims."""
        path = self.root / str(batch) / safe_name(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        older = sorted(set(self.root.iterdir()) - {path.parent}, key=lambda folder: -folder.stat().st_mtime)
        for folder in older[_BATCHES - 1 :]:
            shutil.rmtree(folder, ignore_errors=True)
        room = MAX_BYTES - sum(other.stat().st_size for other in path.parent.iterdir() if other != path)
        if size > room:
            raise TooLarge
        try:
            with path.open("wb") as file:
                async for chunk in chunks:
                    if (room := room - file.write(chunk)) < 0:
                        raise TooLarge
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        return path.name

    def paths(self, batch: int, names: Sequence[str]) -> list[Path]:
        paths = [self.root / str(int(batch)) / safe_name(name) for name in names]
        if not paths or not all(path.is_file() for path in paths):
            raise MoimError("The dropped file is no longer here. Drop it again.")
        return paths


@lru_cache(maxsize=1)
def _read(
    files: tuple[tuple[Path, int], ...], sheet: str | None, encoding: str | None, header_row: int | None
) -> Table:
    """Each file comes with its time, so that one which is dropped again is read again."""
    return as_table([path for path, _ in files], sheet=sheet, encoding=encoding, header_row=header_row)


def _outline(files: Sequence[Path], options: Options) -> tuple[Table, dict[str, Any]]:
    stamped = tuple((path, path.stat().st_mtime_ns) for path in files)
    table = _read(stamped, options.sheet, options.encoding, options.header_row)
    is_workbook = table.format == "xlsx" and not files[0].suffix.lower().endswith("sav")
    sheets = fastexcel.read_excel(files[0].read_bytes()).sheet_names if is_workbook else []
    return table, {"n_rows": table.frame.height, "sheets": sheets, "format": table.format, "notes": table.notes}


def has_comments(files: Sequence[Path], options: Options) -> bool:
    return decide_roles(_outline(files, options)[0], options).text is not None


def preview(files: Sequence[Path], options: Options, codebook: Path | None) -> dict[str, Any]:
    """The first rows and each column's role, as a run with these options would have them."""
    table, outline = _outline(files, options)
    roles = decide_roles(table, options)
    by_source = {column.source or column.name: column for column in reversed(roles.columns)}
    columns = {name: by_source[name] for name in table.frame.columns if name in by_source}
    shown = dict(list(columns.items())[:_COLUMNS])
    left_out = [column for column in shown.values() if column.role == "unused"]
    hidden = {*withheld(table.frame, left_out), *(column.name for column in left_out if column.kind == "id")}
    special = {roles.rating: "rating", options.coded: "coded"} | dict.fromkeys(options.by, "by")
    return outline | {
        # The page has its own way to pick another job than these notes' commands.
        "notes": [*table.notes, *(note for note in roles.notes if "run: moim" not in note)],
        "n_columns": len(columns),
        "features": [name for name, column in columns.items() if column.role == "feature"],
        "codes": codebook and redact([code.name for code in read_codebook(codebook).codes]),
        "columns": [
            _column(table.frame[name], special.get(name, column.role), column.reason, hidden=name in hidden)
            for name, column in shown.items()
        ],
    }


def preview_onto(files: Sequence[Path], options: Options, roles: Roles) -> dict[str, Any]:
    """Of the columns that some results use. Rows that lack an essential one are refused here."""
    table, outline = _outline(files, options)
    frame, role = roles.typed(table), {c.name: c.role for c in roles.columns} | {str(roles.rating): "rating"}
    missing = [c.name for c in roles.columns if c.role != "unused" and c.name not in frame]
    return outline | {
        "notes": [*table.notes, *(f"The file has no column {redact(name)!r}." for name in missing)],
        "n_columns": frame.width,
        "columns": [_column(cells, role[cells.name]) for cells in frame.get_columns()[:_COLUMNS]],
    }


def _column(cells: pl.Series, role: str, reason: str = "", *, hidden: bool = False) -> dict[str, Any]:
    head = cells.head(_ROWS)
    texts = [str(cell or "") for cell in (head.to_list() if head.dtype.is_nested() else as_text(head))]
    shown = ["***" if hidden else (text := redact(cell))[:_CELL] + "…" * (len(text) > _CELL) for cell in texts]
    return {"name": cells.name, "title": redact(cells.name), "role": role, "reason": reason, "cells": shown}
