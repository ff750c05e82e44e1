"""Writes an Excel sheet in which no value has changed."""

import datetime as dt
import errno
from pathlib import Path

import polars as pl

from moim.tables.dates import clock_text
from moim.tables.numbers import is_missing

_PLAIN = r"^-?(?:0|[1-9][0-9]{0,10})(?:\.[0-9]*[1-9])?$"
_DAY_ZERO = dt.datetime(1899, 12, 30)
_FORMATS = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss", pl.Duration: "[h]:mm:ss"}


def write_sheet(frame: pl.DataFrame, path: Path) -> None:
    """Text is written as text, never as a formula or a link. The frame must fit Excel's limits and have flat cells."""
    from rustpy_xlsxwriter import Format, write_worksheet

    frame = pl.DataFrame([_for_sheet(column) for column in frame])
    formats = {c.name: Format().set_num_format(_FORMATS[type(c.dtype)]) for c in frame if c.dtype.is_temporal()}
    widths = {c.name: max(len(str(cell).encode()) for cell in (c.name, *c.head(100))) for c in frame}
    frame = frame.with_columns(_in_days(frame[name]) for name in formats)
    mixed = [column for column in frame if _is_mixed(column)]
    # A frame is written fastest, but only records can hold a number and a text in one column.
    frame = frame.with_columns(map(_numbers_and_text, mixed))
    try:
        with path.open("wb") as file:
            write_worksheet(
                frame.iter_rows(named=True) if mixed else frame,
                file,
                sheet_name=path.stem[:31] if path.stem.isalnum() else None,
                freeze_row=1,
                bold_headers=True,
                autofilter=True,
                column_widths={name: min(60, max(width, 6) + 3) for name, width in widths.items()},
                column_formats=formats,
            )
    except RuntimeError as error:  # how the library reports a full or missing temporary folder
        raise OSError(errno.EIO, str(error), str(path)) from None


def _in_days(column: pl.Series) -> pl.Series:
    """Excel keeps every date, time and duration as a number of days."""
    if column.dtype in (pl.Date, pl.Datetime):
        return (column.cast(pl.Datetime) - _DAY_ZERO).dt.total_days(fractional=True)
    return (column.cast(pl.Duration("ns")) if column.dtype == pl.Time else column).dt.total_days(fractional=True)


def _is_mixed(column: pl.Series) -> bool:
    """Whether the column is text only because of an N/A among its numbers."""
    if column.dtype != pl.String:
        return False
    others = column.filter(~column.str.contains(_PLAIN))
    return 0 < len(others) < column.count() and bool(is_missing(others).all())


def _numbers_and_text(column: pl.Series) -> pl.Series:
    numbers = column.str.extract(_PLAIN, 0).cast(pl.Float64)
    cells = [text if number is None else number for text, number in zip(column, numbers, strict=True)]
    return pl.Series(column.name, cells, pl.Object)


def _for_sheet(column: pl.Series) -> pl.Series:
    """Excel has 15 digits, no infinity, no time zone and no day before 1900. What it would change goes as text."""
    dtype = column.dtype
    if dtype.is_numeric():
        # By way of text, a float32 0.1 stays 0.1.
        numbers = (column.cast(pl.String) if dtype == pl.Float32 else column).cast(pl.Float64).fill_nan(None)
        changed = numbers.is_infinite() if dtype.is_float() else numbers.abs() >= 1e15
        return column.cast(pl.String).set(numbers.is_null(), None) if changed.any() else numbers
    if dtype in (pl.Date, pl.Datetime):
        fits = not getattr(dtype, "time_zone", None) and column.dt.year().is_between(1901, 9999).all()
        return column if fits else column.cast(pl.String)
    if dtype == pl.Duration and (column < dt.timedelta(0)).any():
        return clock_text(column)
    return column
