"""Tables to files in which text stays text."""

import json
from pathlib import Path

import polars as pl

from moim.core.errors import MoimError
from moim.core.progress import notice
from moim.tables.dates import clock_text
from moim.tables.sheet import write_sheet

FORMATS = ("csv", "tsv", "xlsx", "parquet", "json", "jsonl")
EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CELL = 1_048_575, 16_384, 32_767

_FORMULA = r"^(?:\s*[=+\-@＝＋－＠]|[\t\r])"
_NEGATIVE = r"^\s*-(?:\p{Sc}?[0-9.,:]+(?:[eE][-+]?[0-9]+|[%\p{Sc}원])?)?\s*$"
_FIGURES = r"^[-+0-9\s.,%()]*$"


def excel_obstacle(frame: pl.DataFrame) -> str | None:
    """Why a sheet cannot hold the frame, if it cannot."""
    if frame.height > EXCEL_ROWS:
        return f"{frame.height:,} rows are more than Excel's {EXCEL_ROWS:,}"
    if frame.width > EXCEL_COLUMNS:
        return f"{frame.width:,} columns are more than Excel's {EXCEL_COLUMNS:,}"
    for column in _flat(frame).select(pl.col(pl.String)):
        long = column.filter(column.str.len_bytes() > EXCEL_CELL)
        if (long.str.len_chars() + long.str.count_matches(r"[\x{10000}-\x{10FFFF}]") > EXCEL_CELL).any():
            return f"column {column.name!r} has a cell longer than Excel's {EXCEL_CELL:,} characters"
    return None


def write_table(frame: pl.DataFrame, path: Path) -> Path:
    """Write in the format of the suffix and return the path. What a sheet cannot hold goes to a .csv, with a notice."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise MoimError(f"Cannot write {path.name}. Use one of these formats: {', '.join(FORMATS)}.")
    if kind == "xlsx" and (obstacle := excel_obstacle(frame)):
        notice(f"Writing {path.stem}.csv instead of {path.name}: {obstacle}.")
        kind, path = "csv", path.with_suffix(".csv")
    if kind == "xlsx":
        write_sheet(_flat(frame), path)
    elif kind in ("csv", "tsv"):
        safe = pl.DataFrame([_defused(clock_text(c) if c.dtype == pl.Duration else c) for c in _flat(frame)])
        safe.columns = _defused(pl.Series(frame.columns)).to_list()
        safe.write_csv(path, include_bom=True, separator="," if kind == "csv" else "\t", time_format="%H:%M:%S%.f")
    elif kind == "parquet":
        frame.write_parquet(path)
    else:
        frame = frame.with_columns(pl.col(pl.Binary).bin.encode("hex"))
        frame.write_json(path) if kind == "json" else frame.write_ndjson(path)
    return path


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Columns that a cell cannot hold as they are, as text."""

    def flat(column: pl.Series) -> pl.Series:
        if column.dtype.is_nested():
            cells = [None if v is None else json.dumps(v, ensure_ascii=False, default=str) for v in column.to_list()]
            return pl.Series(column.name, cells, pl.String)
        if column.dtype == pl.Binary:
            return column.bin.encode("hex")
        if column.dtype == pl.Object:
            return pl.Series(column.name, [None if v is None else str(v) for v in column], pl.String)
        return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum, pl.Null) else column

    return pl.DataFrame([flat(column) for column in frame])


def _defused(column: pl.Series) -> pl.Series:
    """An apostrophe before each cell that a spreadsheet would run. Negative numbers and phone columns are spared."""
    if column.dtype != pl.String or not (risky := column.str.contains(_FORMULA)).any():
        return column
    risky = risky.fill_null(False) & ~column.str.contains(_NEGATIVE)
    if risky.any():
        figures = column.str.contains(_FIGURES)
        if figures.sum() > 0.8 * column.count():
            risky &= ~figures
    return ("'" + column).zip_with(risky.fill_null(False), column).alias(column.name)


def unguarded(cells: pl.Series) -> pl.Series:
    """Text that is read back: without the apostrophes that kept it from being formulas, and with plain line ends."""
    return cells.str.replace(r"^'(\s*[=+\-@＝＋－＠])", "$1").str.replace_all("\r\n", "\n")
