"""Excel workbooks."""

import datetime as dt
import logging
import re
import zipfile
from pathlib import Path

import fastexcel
import polars as pl

from moim.core.errors import MoimError
from moim.tables import words
from moim.tables.cells import as_text
from moim.tables.dates import clock_text
from moim.tables.header import HEAD_ROWS, find_header, under_header
from moim.tables.table import MAX_WORKBOOK_BYTES, Table, check_memory

# A sheet with fewer cells than this share of the largest is a cover or a legend.
_COVER_SHARE = 0.2
_CELL_BYTES = 32  # of the reader's grid, which has a place for every cell up to the farthest
_DAY = r"\d{4}-\d\d-\d\d"
_NUMBER, _MOMENT = r"^-?(?:0|[1-9]\d{0,14})(?:\.\d+)?$", rf"^{_DAY} \d\d:\d\d:\d\d(?:\.\d+)?$"
# The first days of the calendars of Windows and of old Macs. A cell in them holds a time or a duration.
_NO_DAYS = ((dt.date(1899, 12, 31), dt.date(1900, 2, 28)), (dt.date(1904, 1, 1), dt.date(1904, 1, 1)))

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


def _typed(book: fastexcel.ExcelReader, name: str, skip: int, text: pl.DataFrame) -> pl.DataFrame:
    """The rows after the first `skip`, in the types of their cells.

    The reader gives up on a column with a #NAME? or with words among durations, and is then told its type.
    """
    dtypes: dict[str | int, fastexcel.DType] = {}
    while True:
        try:
            sheet = book.load_sheet(name, header_row=None, skip_rows=skip, schema_sample_rows=None, dtypes=dtypes)
            return sheet.to_polars()
        except (fastexcel.CalamineCellError, fastexcel.UnsupportedColumnTypeCombinationError) as error:
            column = re.search(r"for column (\w+)", str(error))
            if not column or column[1] in dtypes:
                raise
            cells = text[column[1]].drop_nulls()
            numbers, moments = cells.str.contains(_NUMBER).all(), cells.str.contains(_MOMENT).all()
            dtypes[column[1]] = "float" if numbers else "datetime" if moments else "string"


def _since_day_zero(moments: pl.Series) -> pl.Series:
    """The time of day or the duration that a cell holds, which the reader gives as a moment after Excel's first day."""
    moment = pl.first()
    since = pl.coalesce(pl.when(moment.dt.date().is_between(*days)).then(moment - pl.lit(days[0])) for days in _NO_DAYS)
    return moments.to_frame().select(since).to_series().alias(moments.name)


def _restored(column: pl.Series, text: pl.Series) -> pl.Series:
    """Excel keeps whole numbers as floats and days as midnights, and the reader drops an N/A among either."""
    if column.dtype == pl.String and not column.str.contains(_MOMENT).any():
        return column.fill_null(text)
    if column.dtype == pl.Float64 and column.count() < text.count():
        return as_text(column).fill_null(text)
    if column.dtype == pl.String or column.count() < text.count():
        moments = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="ms", strict=False)
        return clock_text(_since_day_zero(moments)).fill_null(text.str.replace(f"^({_DAY}) 00:00:00$", "$1"))
    if column.dtype == pl.Float64 and ((column == column.round()) & (column.abs() < 2**53)).all():
        return column.cast(pl.Int64)
    if column.dtype == pl.Datetime and (since := _since_day_zero(column)).count() == column.count() > 0:
        return column.dt.time() if (since < dt.timedelta(days=1)).all() else since
    if column.dtype == pl.Datetime and (column == column.dt.truncate("1d")).all():
        return column.dt.date()
    return column


def read_workbook(path: Path, sheet: str | None, header_row: int | None) -> Table:
    _check_size(path)
    book = fastexcel.read_excel(path.read_bytes())
    chosen = _choose(book, sheet)
    name, text = chosen.name, chosen.to_polars()
    del chosen  # its grid is large, and the next read makes another
    head = text.head(HEAD_ROWS).rows()
    if not any(cell and cell.strip() for row in head for cell in row):
        raise MoimError(f"Sheet {name!r} of {path.name} is empty. Pick a sheet with data by --sheet.")
    header = find_header(head, header_row)
    if header.skip >= text.height:
        return Table(pl.DataFrame(), path.name, "xlsx")
    text = text[header.skip :]
    body = pl.DataFrame(map(_restored, _typed(book, name, header.skip, text), text, strict=True))
    frame, origins, notes = under_header(body, header)
    if others := [other for other in book.sheet_names if other != name]:
        notes = (f"Read sheet {name!r}; --sheet picks another ({', '.join(map(repr, others))}).", *notes)
    return Table(frame, path.name, "xlsx", notes, origins=origins)
