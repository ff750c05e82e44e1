"""Excel workbooks."""

import logging
import re
import zipfile
from pathlib import Path

import fastexcel
import polars as pl

from moim.core.errors import MoimError
from moim.tables import words
from moim.tables.header import HEAD_ROWS, find_header, under_header
from moim.tables.kinds import as_text
from moim.tables.table import MAX_WORKBOOK_BYTES, Table, check_memory

# A sheet with fewer cells than this share of the largest is a cover or a legend.
_COVER_SHARE = 0.2
_CELL_BYTES = 32  # of the reader's grid, which has a place for every cell up to the farthest

logging.getLogger("fastexcel").addHandler(logging.NullHandler())  # it would report every empty column on stderr


def _check_size(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > MAX_WORKBOOK_BYTES:
            raise MoimError(
                f"{path.name} unpacks to {size / 1e9:.1f} GB and the limit is {MAX_WORKBOOK_BYTES / 1e9:.0f} GB. "
                "Save the sheet as CSV."
            )
        check_memory(size)
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            with archive.open(name) as sheet:
                claimed = re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
            # The claim counts cells that are only formatted, so a large one needs a look at the filled cells.
            if _too_large(claimed) and _too_large(re.findall(rb'r="([A-Z]+)(\d+)"[^>/]*><[vif]', archive.read(name))):
                raise MoimError(
                    f"{path.name} has a stray cell far outside its table. Find it by Ctrl+End and delete it."
                )


def _too_large(cells: list[tuple[bytes, bytes]]) -> bool:
    """Whether the grid that reaches these (column letters, row) cells is past the limit."""
    letters = max((column.rjust(3, b"@") for column, _ in cells), default=b"")
    columns = sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(letters)))
    return columns * max((int(row) for _, row in cells), default=0) * _CELL_BYTES > 2 * MAX_WORKBOOK_BYTES


def _as_text(book: fastexcel.ExcelReader, name: str) -> fastexcel.ExcelSheet:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")


def _choose(book: fastexcel.ExcelReader, wanted: str | None) -> fastexcel.ExcelSheet:
    """The sheet asked for by name or number, or else of the first visible one that holds a table."""
    names = book.sheet_names
    if wanted is not None:
        numbered = [name for number, name in enumerate(names, 1) if str(number) == wanted]
        found = [name for name in names if words.key(name) == words.key(wanted)] + numbered
        if not found:
            raise MoimError(f"There is no sheet {wanted!r}. The sheets are: {', '.join(map(repr, names))}.")
        return _as_text(book, wanted if wanted in names else found[0])
    if len(names) == 1:
        return _as_text(book, names[0])
    sheets = (_as_text(book, name) for name in names)
    sizes = [sheet.total_height * sheet.width * (sheet.visible == "visible") for sheet in sheets]
    return _as_text(book, next(n for n, size in zip(names, sizes, strict=True) if size >= _COVER_SHARE * max(sizes)))


def _restored(column: pl.Series, text: pl.Series) -> pl.Series:
    """Excel keeps whole numbers as floats and days as midnights, and the reader drops an N/A among either."""
    if column.count() < text.count():
        return as_text(column).fill_null(text)
    if column.dtype == pl.Float64 and ((column == column.round()) & (column.abs() < 2**53)).all():
        return column.cast(pl.Int64)
    if column.dtype == pl.Datetime and (column == column.dt.truncate("1d")).all():
        return column.dt.date()
    return column


def read_workbook(path: Path, sheet: str | None) -> Table:
    _check_size(path)
    book = fastexcel.read_excel(path.read_bytes())
    chosen = _choose(book, sheet)
    name, text = chosen.name, chosen.to_polars()
    del chosen  # its grid is large, and the next read makes another
    head = text.head(HEAD_ROWS).rows()
    if not any(cell and cell.strip() for row in head for cell in row):
        raise MoimError(f"Sheet {name!r} of {path.name} is empty. Pick a sheet with data by --sheet.")
    header = find_header(head)
    if header.skip >= text.height:
        return Table(pl.DataFrame(), path.name, "xlsx")
    body = book.load_sheet(name, header_row=None, skip_rows=header.skip, schema_sample_rows=None).to_polars()
    frame, notes = under_header(pl.DataFrame(map(_restored, body, text[header.skip :])), header)
    if others := [other for other in book.sheet_names if other != name]:
        notes = (f"Read sheet {name!r}; --sheet picks another ({', '.join(map(repr, others))}).", *notes)
    return Table(frame, path.name, "xlsx", notes)
