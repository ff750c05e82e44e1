"""Each column's kind and style, and its cells parsed accordingly."""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import polars as pl

from moim.core.errors import MoimError
from moim.tables import words
from moim.tables.dates import read_days
from moim.tables.kinds import Kind, as_categories, as_text, is_numbers, kind_of_numbers, kind_of_text, series_names
from moim.tables.numbers import Numbers, read_numbers
from moim.tables.table import Table, check_width

Role: TypeAlias = Literal["feature", "text", "label", "date", "context", "unused"]

_MOST_FLAGS = 30  # past this many, two-valued columns are a matrix of numbers and not single categories


@dataclass(frozen=True)
class Column:
    """`reason` is one of: chosen, detected, excluded, not_chosen, id, constant, empty, other, other_text, other_date,
    ambiguous_date, period, many_levels, sparse, aside, explains. `style` is the decimal mark or the order of a date."""

    name: str
    kind: Kind
    role: Role
    reason: str
    style: str = ""


def holds_numbers(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype == pl.Duration


def _native(column: pl.Series) -> pl.Series:
    """A numeric column in its own width, since widening a large array would cost more than the rest of the run."""
    if column.dtype == pl.Duration:
        return column.dt.total_seconds(fractional=True)
    if column.dtype in (pl.Decimal, pl.Int128, pl.Float16):
        column = column.cast(pl.Float64)
    if column.dtype.is_float() and not (finite := column.is_finite()).all():
        return column.set(~finite.fill_null(True), None)
    return column


def _common_mark(numbers: dict[str, Numbers]) -> str | None:
    """The decimal mark of the columns that show theirs, if they agree."""
    marks = {column.mark for column in numbers.values() if is_numbers(column)} - {None}
    return marks.pop() if len(marks) == 1 else None


def _typed(column: Column, cells: pl.Series, numbers: Numbers | None, mark: str | None) -> pl.Series:
    if numbers is not None:
        values = numbers.values[numbers.mark or mark or column.style or "."]
        if column.role == "feature" and values.count() < numbers.filled / 2:
            example = cells.filter(values.is_null()).drop_nulls()[0]
            raise MoimError(f"Column {column.name!r} should hold numbers but has {str(example)[:40]!r}. Correct it.")
        return values
    if column.kind == "number":
        return _native(cells)
    if column.kind == "date":
        days = read_days(cells)
        if days.ambiguous and column.style not in days.readings:
            raise MoimError(ambiguous_date(cells))
        return days.readings.get(column.style, days.first)
    return as_text(cells) if column.kind == "text" else as_categories(cells)


def ambiguous_date(cells: pl.Series) -> str:
    return (
        f"Day and month are ambiguous in column {cells.name!r}, as in {cells.drop_nulls()[0]!r}. "
        "Write the dates year first, like 2026-03-04."
    )


def survey(table: Table, notes: list[str]) -> dict[str, Column]:
    """Every column's kind and style, with no role yet."""
    frame = table.frame
    block = series_names(frame.columns)
    anonymous = all(name == f"column_{j}" for j, name in enumerate(frame.columns, 1)) and not table.separator
    numbers = {
        s.name: read_numbers(s.cast(pl.String)) for s in frame if s.dtype in (pl.String, pl.Categorical, pl.Enum)
    }
    common = _common_mark(numbers)
    found, flags = {}, []
    for cells in frame:
        name, style, values = cells.name, "", None
        if holds_numbers(cells):
            values = cells if name in block else _native(cells)
        elif name in numbers and is_numbers(read := numbers[name]):
            style = read.mark or common or ("," if table.separator == ";" and read.ambiguous else ".")
            values = read.values[style]
            if read.ambiguous and not common and (style == "," or table.separator == ";"):
                notes.append(f"Numbers in {name!r} are ambiguous; {style!r} was read as the decimal mark.")
            if slips := read.filled - values.count():
                notes.append(f"{slips:,} of the cells in {name!r} are not numbers and count as missing.")
        kind: Kind
        if values is not None:
            kind = "number" if name in block else kind_of_numbers(values, cells, table.drawn_from or len(cells))
            if anonymous and kind == "id":
                kind = "number"
            elif kind == "number" and name not in block and not anonymous and _two_valued(values):
                flags.append(name)
        elif cells.dtype in (pl.Date, pl.Datetime):
            kind = "id" if words.PERSONAL.search(words.key(name)) else "date" if cells.count() else "empty"
        elif cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object, pl.Time):
            kind = "other"
        else:
            kind = kind_of_text(cells)
        found[name] = Column(name, kind, "unused", kind, style)
    if len(flags) <= _MOST_FLAGS:
        found |= {name: replace(found[name], kind="category") for name in flags}
    return found


def _two_valued(values: pl.Series) -> bool:
    low, high = values.min(), values.max()
    return values.count() >= 20 and high - low == 1 and values.drop_nulls().n_unique() == 2  # type: ignore[operator]


def parsed(cells: dict[Column, pl.Series]) -> pl.DataFrame:
    """Numbers as a numeric type with null for missing, dates as Date, and the rest as String."""
    numbers = {
        c.name: read_numbers(as_text(s)) for c, s in cells.items() if c.kind == "number" and not holds_numbers(s)
    }
    mark = _common_mark(numbers)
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
