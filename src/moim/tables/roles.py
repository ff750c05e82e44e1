"""Which columns are clustered, which explain the groups, and which are left out."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Literal, TypeAlias

import polars as pl

from moim.core.errors import MoimError
from moim.core.types import State
from moim.tables import words
from moim.tables.dates import read_days
from moim.tables.kinds import (
    Kind,
    as_categories,
    as_text,
    is_numbers,
    kind_of_numbers,
    kind_of_text,
    prose_size,
    series_names,
)
from moim.tables.numbers import Numbers, plain_numbers, read_numbers
from moim.tables.table import Table

Role: TypeAlias = Literal["feature", "text", "label", "date", "context", "unused"]

_MEASURED = 8  # with this many columns of numbers, a file is a table even if it has a column of prose
_MOST_LEVELS = 200  # a category with more values than this is too fine to cluster by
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


@dataclass(frozen=True)
class Roles:
    columns: tuple[Column, ...]
    notes: tuple[str, ...] = field(default=(), compare=False)

    def _named(self, role: Role) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns if column.role == role)

    @property
    def features(self) -> tuple[str, ...]:
        return self._named("feature")

    @property
    def context(self) -> tuple[str, ...]:
        return self._named("context")

    @property
    def text(self) -> str | None:
        return next(iter(self._named("text")), None)

    @property
    def label(self) -> str | None:
        return next(iter(self._named("label")), None)

    @property
    def date(self) -> str | None:
        return next(iter(self._named("date")), None)

    @property
    def rating(self) -> str | None:
        """The context column of numbers that is named like a rating."""
        numbers = (column.name for column in self.columns if (column.role, column.kind) == ("context", "number"))
        return next((name for name in numbers if words.RATING.search(words.key(name))), None)

    def typed(self, table: Table) -> pl.DataFrame:
        """The columns in use, matched by name: numbers numeric with null for missing, dates Date, the rest String.

        The text and the features must be there; any other column is left out if it is not.
        """
        frame, used = table.frame, [column for column in self.columns if column.role != "unused"]
        finder = _Finder(frame.columns)
        cells = {}
        for column in used:
            name = finder.get(column.name)
            if name is None and column.role == "text" and frame.width == 1:
                name = frame.columns[0]
            if name is not None or column.role in ("feature", "text"):
                cells[column] = frame[name or finder.find(column.name)].alias(column.name)
        numbers = {c.name: read_numbers(as_text(s)) for c, s in cells.items() if c.kind == "number" and not _numeric(s)}
        mark = _common_mark(numbers)
        return pl.DataFrame(
            [_typed(column, series, numbers.get(column.name), mark) for column, series in cells.items()]
        )

    def for_writing(self, table: Table, format: str) -> pl.DataFrame:
        """The table's cells. A CSV file's are all text, so for a format with types its plain numbers become numbers."""
        frame = table.frame
        if table.separator is None or format in ("csv", "tsv"):
            return frame
        numbers = (c.name for c in self.columns if c.kind == "number" and c.style != "," and c.name in frame)
        return frame.with_columns(plain_numbers(frame[name]) for name in numbers)

    def state(self) -> State:
        return {"columns": [asdict(column) for column in self.columns if column.role != "unused"]}

    @classmethod
    def from_state(cls, state: State) -> "Roles":
        return cls(tuple(Column(**column) for column in state["columns"]))


class _Finder:
    """Finds a column by its exact name, or else by a spelling that differs in case, spacing or Unicode form."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = dict.fromkeys(names)
        self.by_key: dict[str, list[str]] = {}

    def get(self, name: str) -> str | None:
        if name in self.names:
            return name
        if not self.by_key:
            for known in self.names:
                self.by_key.setdefault(words.key(known).replace(" ", ""), []).append(known)
        found = self.by_key.get(words.key(name).replace(" ", ""), [])
        return found[0] if len(found) == 1 else None

    def find(self, name: str) -> str:
        if found := self.get(str(name)):
            return found
        shown = ", ".join(repr(known[:40]) for known in list(self.names)[:30]) + ", ..." * (len(self.names) > 30)
        raise MoimError(f"There is no column {name!r}. The columns are: {shown}.")


def _numeric(column: pl.Series) -> bool:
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
            raise MoimError(_ambiguous_date(cells))
        return days.readings.get(column.style, days.first)
    return as_text(cells) if column.kind == "text" else as_categories(cells)


def _ambiguous_date(cells: pl.Series) -> str:
    return (
        f"Day and month are ambiguous in column {cells.name!r}, as in {cells.drop_nulls()[0]!r}. "
        "Write the dates year first, like 2026-03-04."
    )


def _survey(table: Table, notes: list[str]) -> dict[str, Column]:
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
        if _numeric(cells):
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
            kind = "date" if cells.count() else "empty"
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


def _find_text(frame: pl.DataFrame, free: list[Column]) -> str | None:
    """The column of comments, if the file is about them."""
    numbers = sum(column.kind == "number" for column in free)
    prose = [column.name for column in free if column.kind == "text"]
    if not prose and not numbers and sum(column.kind == "category" for column in free) < 2:
        # With nothing else to go by, even short or repeated answers are the comments.
        strings = [c.name for c in free if c.kind in ("category", "id", "constant") and not c.style]
        prose = [name for name in strings if frame[name].dtype == pl.String]
        if len(free) > 1:
            prose = [n for n in prose if words.COMMENT.search(words.key(n)) or prose_size(frame[n]) > 1]
    scores = {}
    for name in prose:
        cells = frame[name].cast(pl.String)
        filled = (cells.str.len_bytes() > 1).sum() / len(cells)
        named = bool(words.COMMENT.search(words.key(name)))
        if numbers < 3 or (filled >= 0.5 and (named or numbers < _MEASURED)):
            scores[name] = min(prose_size(cells), 20) * (cells.n_unique() / len(cells)) ** 0.5 * (1 + 2 * named)
    return max(scores, key=scores.__getitem__, default=None)


def _default_role(column: Column, cells: pl.Series, comments: bool, aside: bool) -> tuple[Role, str]:
    if column.kind not in ("number", "category"):
        return "unused", {"text": "other_text", "date": "other_date"}.get(column.kind, column.kind)
    if comments or aside:
        return "context", "aside" if aside else "explains"
    if column.kind == "category":
        if words.PERIOD.search(words.key(column.name)):
            return "context", "period"
        levels = as_categories(cells)
        if levels.n_unique() > _MOST_LEVELS:
            return "context", "many_levels"
        if levels.count() < len(levels) / 4:
            return "context", "sparse"
    return "feature", "detected"


def choose_roles(
    table: Table,
    *,
    text: str | None = None,
    label: str | None = None,
    date: str | None = None,
    columns: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
) -> Roles:
    """A role for every column. `columns` names the only ones to cluster by, or with `text` to explain topics by."""
    frame, finder = table.frame, _Finder(table.frame.columns)
    notes: list[str] = []
    found = _survey(table, notes)
    settled: dict[str, Column] = {}

    def settle(name: str, role: Role, reason: str, kind: Kind | None = None, style: str | None = None) -> None:
        name = finder.find(name)
        if name in settled:
            raise MoimError(f"Column {name!r} is named in two options. Give each column one role.")
        old = found[name]
        if old.kind == "other" and role != "unused":
            raise MoimError(f"Column {name!r} holds {frame[name].dtype} values, which cannot be used. Pick another.")
        settled[name] = Column(name, kind or old.kind, role, reason, old.style if style is None else style)

    def free() -> list[Column]:
        return [column for name, column in found.items() if name not in settled]

    for name in dict.fromkeys([exclude] if isinstance(exclude, str) else exclude or ()):
        settle(name, "unused", "excluded")
    if label is not None:
        settle(label, "label", "chosen", "category")
    if text is not None:
        settle(text, "text", "chosen", "text")
    for name in [finder.find(date)] if date is not None else [c.name for c in free() if c.kind == "date"]:
        days = read_days(frame[name])
        if date is not None and not days.first.count():
            raise MoimError(f"Column {name!r} holds no dates. Write them like 2026-03-04, or pick another column.")
        if not days.ambiguous:
            settle(name, "date", "detected" if date is None else "chosen", "date", next(iter(days.readings)))
            break
        if date is not None:
            raise MoimError(_ambiguous_date(frame[name]))
        settle(name, "unused", "ambiguous_date")
        notes.append(f"{_ambiguous_date(frame[name])} Until then there are no trends.")
    chosen = dict.fromkeys(map(finder.find, [columns] if isinstance(columns, str) else columns or ()))
    if text is None and (text := _find_text(frame, [c for c in free() if c.name in chosen or not chosen])):
        settle(text, "text", "detected", "text")
    for name in chosen:
        if name not in settled or settled[name].role in ("unused", "label"):
            kind: Kind = "number" if found[name].style or _numeric(frame[name]) else "category"
            settle(name, "context" if text else "feature", "chosen", kind if found[name].kind != "category" else None)
    for column in free():
        role, reason = _default_role(column, frame[column.name], bool(text), column.name in table.aside)
        settle(column.name, *(("unused", "not_chosen") if chosen else (role, reason)))  # type: ignore[arg-type]
    if not text and not any(column.role == "feature" for column in settled.values()):
        # Rows that are all alike are one group, which is an answer and not a mistake.
        alike = [name for name, column in settled.items() if column.reason == "constant"]
        if not alike:
            listed = ", ".join(f"{column.name!r} ({column.reason})" for column in list(settled.values())[:12])
            raise MoimError(f"No column is left to cluster by: {listed}. Name some with --columns or --text.")
        for name in alike:
            kind = "number" if found[name].style or _numeric(frame[name]) else "category"
            settled[name] = replace(settled[name], kind=kind, role="feature")
    return Roles(tuple(settled[name] for name in found), tuple(notes))
