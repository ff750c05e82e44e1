"""Each column's kind and style, and its cells parsed accordingly."""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import polars as pl

from moim.core.errors import MoimError
from moim.tables import words
from moim.tables.dates import are_times_of_day, read_days, without_placeholders
from moim.tables.kinds import Kind, as_categories, as_text, is_numbers, kind_of_numbers, kind_of_text, series_names
from moim.tables.numbers import Numbers, find_sentinels, plain_unit, read_numbers
from moim.tables.table import Table, check_width
from moim.tables.units import AS_WRITTEN, is_known

Role: TypeAlias = Literal["feature", "text", "label", "date", "context", "unused"]

_MOST_FLAGS = 30  # past this many, two-valued columns are a matrix of numbers and not single categories
_TEXTS = (pl.String, pl.Categorical, pl.Enum, pl.Time)
_USABLE = ("number", "category")


@dataclass(frozen=True)
class Column:
    """`reason` is one of: chosen, detected, excluded, not_chosen, id, constant, empty, other, other_text, other_date,
    ambiguous_date, period, many_levels, sparse, aside, explains. `style` is the decimal mark or the order of a date.

    Numbers are converted to `unit`. `sentinels` lists, between spaces, the codes that count as missing.
    """

    name: str
    kind: Kind
    role: Role
    reason: str
    style: str = ""
    unit: str = AS_WRITTEN
    sentinels: str = ""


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
        if column.role == "feature" and column.unit == "" and len(numbers.symbols) > 1:
            raise MoimError(
                f"{_mixture(column.name, numbers)}, and the fitted numbers had no unit. Write all in theirs."
            )
        if column.role == "feature" and values.count() < numbers.filled / 2:
            example = str(cells.filter(values.is_null()).drop_nulls()[0])[:40]
            wanted = f"numbers in {column.unit}" if column.unit and numbers.foreign else "numbers"
            raise MoimError(f"Column {column.name!r} should hold {wanted} but has {example!r}. Correct it.")
        return _without(values, column.sentinels)
    if column.kind == "number":
        return _without(_native(cells), column.sentinels)
    if column.kind == "date":
        days = read_days(cells)
        if days.ambiguous and column.style not in days.readings:
            raise MoimError(ambiguous_date(cells))
        return days.readings.get(column.style, days.first)
    return as_text(cells) if column.kind == "text" else as_categories(_without(cells, column.sentinels))


def _without(cells: pl.Series, sentinels: str) -> pl.Series:
    if not sentinels:
        return cells
    numbers = as_text(cells).str.strip_chars() if not cells.dtype.is_numeric() else cells
    codes = pl.Series(sentinels.split()).cast(cells.dtype if cells.dtype.is_float() else pl.Float64, strict=False)
    return cells.set(numbers.cast(codes.dtype, strict=False).is_in(codes.implode()).fill_null(False), None)


def _mixture(name: str, numbers: Numbers) -> str:
    return f"Column {name!r} mixes {' and '.join(numbers.symbols[:3])}"


def ambiguous_date(cells: pl.Series) -> str:
    return (
        f"Day and month are ambiguous in column {cells.name!r}, as in {cells.drop_nulls()[0]!r}. "
        "Write the dates year first, like 2026-03-04."
    )


def survey(table: Table, notes: list[str]) -> dict[str, Column]:
    """Every column's kind and style, with no role yet."""
    frame = table.frame
    dated = [_as_dated(frame[name]) for name in frame.columns if words.DATE.search(words.key(name))]
    frame = frame.with_columns(dated)
    block = series_names(frame.columns)
    anonymous = all(name == f"column_{j}" for j, name in enumerate(frame.columns, 1)) and not table.separator
    times = {cells.name for cells in frame if are_times_of_day(cells)}
    numbers = {s.name: read_numbers(s.cast(pl.String)) for s in frame if s.dtype in _TEXTS and s.name not in times}
    common = _common_mark(numbers)
    measured: dict[str, tuple[pl.Series, str, str]] = {}  # the values, decimal mark and unit
    for cells in frame:
        name, read = cells.name, numbers.get(cells.name)
        if holds_numbers(cells):
            native = cells if name in block and cells.dtype != pl.Duration else _native(cells)
            measured[name] = native, "", "s" if cells.dtype == pl.Duration else plain_unit(native)
        elif read and is_numbers(read):
            style = read.mark or common or ("," if table.separator == ";" and read.ambiguous else ".")
            measured[name] = read.values[style], style, read.unit
            if read.ambiguous and not common and (style == "," or table.separator == ";"):
                notes.append(f"Numbers in {name!r} are ambiguous; {style!r} was read as the decimal mark.")
            if slips := read.filled - read.read(style):
                wanted = f"numbers in {read.unit}" if read.foreign else "numbers"
                notes.append(f"{slips:,} of the cells in {name!r} are not {wanted} and count as missing.")
        elif read and read.foreign > read.filled / 5 and all(map(is_known, read.symbols)):
            notes.append(f"{_mixture(name, read)}, so it was not read as numbers.")
    codes = _sentinels({name: values for name, (values, _, _) in measured.items()}, block)
    found, flags = {}, []
    for cells in frame:
        name, sentinels = cells.name, codes.get(cells.name, "")
        values, style, unit = measured.get(name, (None, "", ""))
        kind: Kind
        if values is not None:
            values = _without(values, sentinels)
            kind = "number" if name in block else kind_of_numbers(values, cells, table.drawn_from or len(cells))
            if anonymous and kind == "id":
                kind = "number"
            elif kind == "number" and name not in block and not anonymous and _two_valued(values):
                flags.append(name)
        elif cells.dtype in (pl.Date, pl.Datetime):
            kind = "id" if words.PERSONAL.search(words.key(name)) else "date" if cells.count() else "empty"
        elif cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object) or name in times:
            kind = "other"
        else:
            kind = kind_of_text(cells)
        found[name] = Column(name, kind, "unused", kind, style, unit, sentinels if kind in _USABLE else "")
    coded = [column for column in found.values() if column.sentinels]
    if coded:
        shown = ", ".join(f"{c.sentinels.replace(' ', ' and ')} in {c.name!r}" for c in coded[:5])
        notes.append(f"Codes far from all other values count as missing: {shown}{', ...' * (len(coded) > 5)}.")
    if len(flags) <= _MOST_FLAGS:
        found |= {name: replace(found[name], kind="category") for name in flags}
    return found


def _as_dated(cells: pl.Series) -> pl.Series:
    """A column named like a date, without its placeholders if the rest of it is dates."""
    if not (cells.dtype == pl.String or cells.dtype.is_numeric()):
        return cells
    rest = without_placeholders(cells)
    return rest if cells.count() > rest.count() > 0 and read_days(rest).first.count() > rest.count() / 2 else cells


def _sentinels(columns: dict[str, pl.Series], block: set[str]) -> dict[str, str]:
    """The columns of a block share a scale: 99 is no code in a quiet pixel if other pixels reach 255."""
    found = {name: find_sentinels(values) for name, values in columns.items()}
    members = block & columns.keys()
    if any(found[name] for name in members):
        reach = max(float(_without(columns[name], found[name]).abs().max() or 0) for name in members)  # type: ignore[arg-type]
        found |= {name: " ".join(c for c in found[name].split() if not 0 < float(c) <= reach) for name in members}
    return found


def _two_valued(values: pl.Series) -> bool:
    low, high = values.min(), values.max()
    return values.count() >= 20 and high - low == 1 and values.drop_nulls().n_unique() == 2  # type: ignore[operator]


def parsed(cells: dict[Column, pl.Series]) -> pl.DataFrame:
    """Numbers as a numeric type with null for missing, dates as Date, and the rest as String."""
    numbers = {
        c.name: read_numbers(as_text(s), c.unit)
        for c, s in cells.items()
        if c.kind == "number" and not holds_numbers(s)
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
