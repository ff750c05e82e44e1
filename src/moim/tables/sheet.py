"""Writes an Excel sheet. XlsxWriter makes the workbook, and Polars its rows, a column at a time and not a cell."""

import datetime as dt
import io
import re
import zipfile
from collections.abc import Collection
from pathlib import Path

import polars as pl

from moim.tables.numbers import is_missing

_BLOCK_CELLS = 500_000
_SHEET = "xl/worksheets/sheet1.xml"
# A workbook numbers its styles from 1, in the order of their first use.
_STYLES = ({"bold": True}, {"num_format": "yyyy-mm-dd"}, {"num_format": "yyyy-mm-dd hh:mm:ss"})
_BOLD, _DAY, _MOMENT = 1, 2, 3
_PLAIN = r"^-?(?:0|[1-9][0-9]{0,10})(?:\.[0-9]*[1-9])?$"
_DAY_ZERO = dt.datetime(1899, 12, 30)
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"} | {
    chr(code): f"_x{code:04X}_" for code in (*range(9), *range(11, 32), 0xFFFE, 0xFFFF)
}


def write_sheet(frame: pl.DataFrame, path: Path) -> None:
    """Text is written as text, never as a formula or a link. The frame must fit Excel's limits and have flat cells."""
    from xlsxwriter.utility import xl_col_to_name

    frame = pl.DataFrame([_for_sheet(column) for column in frame])
    letters = [xl_col_to_name(j) for j in range(frame.width)]
    header = pl.DataFrame([frame.columns], dict.fromkeys(letters, pl.String), orient="row")
    mixed = {j for j, column in enumerate(frame) if _is_mixed(column)}
    large = frame.estimated_size() * 6 + frame.height * frame.width * 80 > 2**31
    with (
        zipfile.ZipFile(_empty_workbook(frame, path.stem)) as empty,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
    ):
        for name in empty.namelist():
            if name != _SHEET:
                book.writestr(name, empty.read(name))
        before, after = re.split(r"(?<=<sheetData>).*(?=</sheetData>)", empty.read(_SHEET).decode())
        before = re.sub(r'(?<=<dimension ref=")[^"]*', f"A1:{letters[-1]}{frame.height + 1}", before)
        with book.open(_SHEET, "w", force_zip64=large) as sheet:
            sheet.write(before.encode() + _rows(header, letters, 1, text_style=_BOLD))
            step = max(2_000, _BLOCK_CELLS // frame.width)
            for start in range(0, frame.height, step):
                sheet.write(_rows(frame.slice(start, step), letters, start + 2, mixed))
            sheet.write(after.encode())


def _empty_workbook(frame: pl.DataFrame, name: str) -> io.BytesIO:
    import xlsxwriter

    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        sheet = book.add_worksheet(name[:31] if name.isalnum() else None)
        for row, style in enumerate(_STYLES):
            sheet.write_number(row, 0, 0, book.add_format(style))
        for j, column in enumerate(frame):
            longest = max(len(str(cell).encode()) for cell in (column.name, *column.head(100)))
            sheet.set_column(j, j, min(60, max(longest, 6) + 3))
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, frame.height, frame.width - 1)
    return buffer


def _rows(
    frame: pl.DataFrame, letters: list[str], first: int, mixed: Collection[int] = (), text_style: int = 0
) -> bytes:
    numbers = pl.int_range(first, first + frame.height, eager=True).cast(pl.String)
    cells = [
        pl.format(f'<c r="{letter}{{}}"{{}}</c>', pl.lit(numbers), _content(pl.nth(j), dtype, j in mixed, text_style))
        for j, (letter, dtype) in enumerate(zip(letters, frame.dtypes, strict=True))
    ]
    rows = pl.concat_str(pl.format('<row r="{}">', pl.lit(numbers)), *cells, pl.lit("</row>"), ignore_nulls=True)
    return bytes(frame.select(rows.str.join().cast(pl.Binary)).item())


def _content(cell: pl.Expr, dtype: pl.DataType, mixed: bool, text_style: int) -> pl.Expr:
    """The rest of a cell's tag, and its value."""
    if dtype == pl.String:
        text = cell.str.replace_all("_(x[0-9A-Fa-f]{4}_)", "_x005F_${1}").str.replace_many(_ESCAPES)
        text = pl.format(f' s="{text_style}" t="inlineStr"><is><t xml:space="preserve">{{}}</t></is>', text)
        return pl.when(cell.str.contains(_PLAIN)).then(pl.format("><v>{}</v>", cell)).otherwise(text) if mixed else text
    if dtype == pl.Boolean:
        return pl.format(' t="b"><v>{}</v>', cell.cast(pl.Int8))
    if dtype.is_temporal():
        days = (cell.cast(pl.Datetime) - _DAY_ZERO).dt.total_days(fractional=True)
        return pl.format(f' s="{_DAY if dtype == pl.Date else _MOMENT}"><v>{{}}</v>', days)
    return pl.format("><v>{}</v>", cell)


def _is_mixed(column: pl.Series) -> bool:
    """Whether the column is text only because of an N/A among its numbers."""
    if column.dtype != pl.String:
        return False
    others = column.filter(~column.str.contains(_PLAIN))
    return 0 < len(others) < column.count() and bool(is_missing(others).all())


def _for_sheet(column: pl.Series) -> pl.Series:
    """Excel has 15 digits, no infinity, no time zone and no day before 1900. What it would change goes as text."""
    dtype = column.dtype
    if dtype.is_float():
        column = column.fill_nan(None)
        fits = not column.is_infinite().any()
    elif dtype.is_numeric():
        fits = not (column.cast(pl.Float64).abs() >= 1e15).any()
    elif dtype in (pl.Date, pl.Datetime):
        fits = not getattr(dtype, "time_zone", None) and column.dt.year().is_between(1901, 9999).all()
    else:
        fits = dtype == pl.Boolean
    return column if fits else column.cast(pl.String)
