"""What is decided about a column, and its cells parsed accordingly."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from moim.core.errors import MoimError
from moim.tables.answers import read_option, read_ticks
from moim.tables.cells import as_categories, as_text
from moim.tables.dates import read_days
from moim.tables.numbers import Numbers, common_mark, read_numbers
from moim.tables.ratings import read_ratings
from moim.tables.table import check_width
from moim.tables.units import AS_WRITTEN

type Kind = Literal["number", "category", "date", "text", "id", "constant", "empty", "other"]
type Role = Literal["feature", "text", "label", "date", "context", "unused"]
type Form = Literal["", "rating", "tick", "option"]


@dataclass(frozen=True)
class Column:
    """`reason` is a code that the report's strings put in words. `style` is the decimal mark or the order of a date.

    Numbers are converted to `unit`. `sentinels` lists, between spaces, the codes that count as missing. Cells of
    a special `form` have their own reader. An option is yes where the column `source` lists it between `separator`s.
    """

    name: str
    kind: Kind
    role: Role
    reason: str
    style: str = ""
    unit: str = AS_WRITTEN
    sentinels: str = ""
    form: Form = ""
    source: str = ""
    option: str = ""
    separator: str = ""


def holds_numbers(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype == pl.Duration


def native(column: pl.Series) -> pl.Series:
    """A numeric column in its own width, since widening a large array would cost more than the rest of the run."""
    if column.dtype == pl.Duration:
        return column.dt.total_seconds(fractional=True)
    if column.dtype in (pl.Decimal, pl.Int128, pl.Float16):
        column = column.cast(pl.Float64)
    if column.dtype.is_float() and not (finite := column.is_finite()).all():
        return column.set(~finite.fill_null(True), None)
    return column


def _typed(column: Column, cells: pl.Series, numbers: Numbers | None, mark: str | None) -> pl.Series:
    if column.form == "rating":
        return without(read_ratings(cells), column.sentinels)
    if column.form:
        return read_option(cells, column.option, column.separator) if column.source else read_ticks(cells)
    if numbers is not None:
        values = numbers.values[numbers.mark or mark or column.style or "."]
        if column.role == "feature" and column.unit == "" and len(numbers.symbols) > 1:
            raise MoimError(
                f"{mixture(column.name, numbers)}, and the fitted numbers had no unit. Write all in theirs."
            )
        if column.role == "feature" and values.count() < numbers.filled / 2:
            example = str(cells.filter(values.is_null()).drop_nulls()[0])[:40]
            wanted = f"numbers in {column.unit}" if column.unit and numbers.foreign else "numbers"
            raise MoimError(f"Column {column.name!r} should hold {wanted} but has {example!r}. Correct it.")
        return without(values, column.sentinels)
    if column.kind == "number":
        return without(native(cells), column.sentinels)
    if column.kind == "date":
        days = read_days(cells)
        if days.ambiguous and column.style not in days.readings:
            raise MoimError(ambiguous_date(cells))
        return days.readings.get(column.style, days.first)
    return as_text(cells) if column.kind == "text" else as_categories(without(cells, column.sentinels))


def without(cells: pl.Series, sentinels: str) -> pl.Series:
    if not sentinels:
        return cells
    numbers = as_text(cells).str.strip_chars() if not cells.dtype.is_numeric() else cells
    codes = pl.Series(sentinels.split()).cast(cells.dtype if cells.dtype.is_float() else pl.Float64, strict=False)
    return cells.set(numbers.cast(codes.dtype, strict=False).is_in(codes.implode()).fill_null(False), None)


def mixture(name: str, numbers: Numbers) -> str:
    return f"Column {name!r} mixes {' and '.join(numbers.symbols[:3])}"


def ambiguous_date(cells: pl.Series) -> str:
    return (
        f"Day and month are ambiguous in column {cells.name!r}, as in {cells.drop_nulls()[0]!r}. "
        "Write the dates year first, like 2026-03-04."
    )


def parsed(cells: dict[Column, pl.Series]) -> pl.DataFrame:
    """Numbers as a numeric type with null for missing, dates as Date, and the rest as String."""
    numbers = {
        c.name: read_numbers(as_text(s), c.unit)
        for c, s in cells.items()
        if c.kind == "number" and not (c.form or holds_numbers(s))
    }
    mark = common_mark(numbers.values())
    return pl.DataFrame([_typed(column, series, numbers.get(column.name), mark) for column, series in cells.items()])


def vector_parts(frame: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """Each column of equally long lists of numbers, such as embeddings, as columns name_0, name_1 and so on."""
    parts = {}
    for column in frame:
        if isinstance(column.dtype, pl.List | pl.Array) and column.dtype.inner.is_numeric():
            lengths = column.list.len().drop_nulls().unique() if column.dtype == pl.List else [column.dtype.size]  # type: ignore[union-attr]
            if len(lengths) == 1 and lengths[0] >= (2 if column.dtype.inner.is_float() else 8):  # else tags
                check_width(lengths[0])
                names = [f"{column.name}_{j}" for j in range(lengths[0])]
                arrays = column.cast(pl.Array(column.dtype.inner, len(names)))
                if not set(names) & set(frame.columns):
                    parts[column.name] = arrays.arr.to_struct(names).struct.unnest()
    return parts
