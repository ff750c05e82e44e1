"""A table as it was read, and the limits on what is read."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import psutil

from moim.core.errors import MoimError
from moim.core.types import Array

MAX_COLUMNS = 50_000
MAX_CELL_BYTES = 10_000_000
MAX_WORKBOOK_BYTES = 2_000_000_000
# A run holds the data about this many times: as read, parsed, encoded and on its way out.
_COPIES_IN_MEMORY = 3


@dataclass(frozen=True)
class Table:
    """`frame` holds the cells untouched, for writing back. `format` is the suffix to write it with, None for data
    that came from memory. `notes` say what reading decided, such as the sheet or a skipped title. `aside` names
    columns that came with the data but are no part of it, such as the `y` of an .npz file. If the rows are
    a sample, `drawn_from` is how many there are in all. `parts` are the files as a command would name them, and `flags`
    are the command's words for the options that they were read with. `origins` are each row's place in `files` and
    its number there as Excel shows it, where that is not simply its position from 1."""

    frame: pl.DataFrame
    name: str = "data"
    format: str | None = None
    notes: tuple[str, ...] = ()
    separator: str | None = None
    aside: tuple[str, ...] = ()
    drawn_from: int | None = None
    parts: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    origins: Array | None = None  # (n, 2)

    @property
    def files(self) -> tuple[str, ...]:
        return self.parts or ((self.name,) if self.format else ())

    def take(self, rows: Array) -> Table:
        """These rows, which keep their numbers."""
        return replace(self, frame=self.frame[rows], origins=joined_origins([self])[rows])


def numbered(numbers: Array) -> Array:
    """The origins of one file's rows."""
    return np.column_stack([np.zeros_like(numbers), numbers]).astype(np.int32)


def joined_origins(tables: Iterable[Table]) -> Array:
    """Of one table after another. A file that is not known is -1."""
    parts, n_files = [], 0
    for table in tables:
        own = numbered(np.arange(table.frame.height) + 1) if table.origins is None else table.origins.copy()
        unknown = (own[:, 0] < 0) | (table.origins is None and len(table.files) > 1)
        own[:, 0] = np.where(unknown, -1, own[:, 0] + n_files)
        parts.append(own)
        n_files += max(len(table.files), 1)
    return np.concatenate(parts)


def column_names(header: Iterable[object]) -> list[str]:
    """Distinct names: an empty one becomes column_3 by its position, and a repeat gets _2."""
    given = ["" if cell is None else str(cell).encode(errors="replace").decode() for cell in header]
    given = [f"{cell} " if re.fullmatch(r"\*|\^.*\$", cell) else cell for cell in given]  # patterns to Polars
    reserved, names = set(given), dict[str, None]()
    for position, cell in enumerate(given, 1):
        name = base = cell if cell.strip() else f"column_{position}"
        copy = 1
        while name in names or (name != cell and name in reserved):
            copy += 1
            name = f"{base}_{copy}"
        names[name] = None
    return list(names)


def check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise MoimError(f"The data has {width:,} columns and the limit is {MAX_COLUMNS:,}. Keep fewer columns.")


def check_memory(size: int) -> None:
    """Refuse data of `size` bytes that this machine could not analyse."""
    memory = psutil.virtual_memory().total
    if size * _COPIES_IN_MEMORY > memory:
        raise MoimError(
            f"The data takes {size / 1e9:.1f} GB, too much for this machine's {memory / 1e9:.1f} GB of memory. "
            "Save it as Parquet files in a folder and give the folder, which is read piece by piece."
        )


def check_cells(frame: pl.DataFrame) -> None:
    for column in frame.select(pl.col(pl.String).str.len_bytes().max()):
        if (column.item() or 0) > MAX_CELL_BYTES:
            raise MoimError(
                f"Column {column.name!r} has a cell of {column.item():,} bytes and the limit is {MAX_CELL_BYTES:,}. "
                "Split that text into shorter ones."
            )
