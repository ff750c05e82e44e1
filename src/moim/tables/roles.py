"""Which columns are clustered, which explain the groups, and which are left out."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace

import polars as pl

from moim.core.errors import MoimError
from moim.core.privacy import mask
from moim.core.types import State
from moim.tables import words
from moim.tables.columns import Column, Role, ambiguous_date, holds_numbers, parsed, survey, vector_parts
from moim.tables.dates import read_days
from moim.tables.gate import withheld
from moim.tables.kinds import Kind, as_categories, prose_size
from moim.tables.levels import LEVELS
from moim.tables.numbers import is_missing, plain_numbers
from moim.tables.table import Table

_MEASURED = 8  # with this many columns of numbers, a file is a table even if it has a column of prose
_COVERED = 2 / 3  # a category whose commonest values cover less of its rows than this is too fine to cluster by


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
    def chosen(self) -> tuple[str, ...]:
        """The columns that the user named, which may show people."""
        return tuple(column.name for column in self.columns if column.reason == "chosen")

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
        if given := [column.name for column in self.columns if column.reason == "rating"]:
            return given[0]
        numbers = (column.name for column in self.columns if (column.role, column.kind) == ("context", "number"))
        return next((name for name in numbers if words.RATING.search(words.key(name))), None)

    def typed(self, table: Table) -> pl.DataFrame:
        """The columns in use, matched by name: numbers numeric with null for missing, dates Date, the rest String.

        The text and the features must be there; any other column is left out if it is not, and blank if the gate
        withholds it. Whatever is clustered, shown or saved comes from here.
        """
        frame, used = table.frame, [column for column in self.columns if column.role != "unused"]
        if self.text is None:
            frame = pl.concat([frame, *vector_parts(frame).values()], how="horizontal")
        finder = _Finder(frame.columns)
        cells = {}
        for column in used:
            name = finder.get(column.name)
            if name is None and column.role == "text" and frame.width == 1:
                name = frame.columns[0]
            if name is not None or column.role in ("feature", "text"):
                cells[column] = frame[name or finder.find(column.name)].alias(column.name)
        # Next month's file may have people in a column that had none, and an old model may not have looked.
        shown = [c for c in cells if c.role in ("context", "date") and c.reason != "chosen"]
        closed = withheld(pl.DataFrame([cells[column] for column in shown]), shown)
        try:
            return parsed({c: values.clear(len(values)) if c.name in closed else values for c, values in cells.items()})
        except MoimError as error:
            raise MoimError(_unquoted(error, cells)) from None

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


def _unquoted(error: MoimError, cells: dict[Column, pl.Series]) -> str:
    """The complaint about a cell, without that cell if its column now holds people, as when columns have slipped."""
    blamed = [replace(c, kind="category", style="") for c in cells if f"olumn {c.name!r}" in str(error)]
    for name in withheld(pl.DataFrame(list(cells.values())), blamed):
        return f"Column {name!r} now holds details of people. Check that each column is under its own header."
    return mask(str(error))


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
        shown = ", ".join(repr(mask(known)[:40]) for known in list(self.names)[:30]) + ", ..." * (len(self.names) > 30)
        raise MoimError(f"There is no column {name!r}. The columns are: {shown}.")


def _are_short_comments(cells: pl.Series) -> bool:
    """For answers that repeat as a category's values do: the name ends like comments, and not all are one word."""
    name = words.key(cells.name)
    named = any(found.end() == len(name) for found in words.COMMENT.finditer(name))
    return named and cells.dtype == pl.String and cells.n_unique() > 2 and prose_size(cells.unique()) > 1


def _find_text(frame: pl.DataFrame, free: list[Column], *, beside: bool) -> str | None:
    """The column of comments, if the file is about them. `beside` says that it has columns about people too."""
    numbers = sum(column.kind == "number" for column in free)
    categories = [column.name for column in free if column.kind == "category"]
    prose = [column.name for column in free if column.kind == "text"]
    if not prose and numbers < 3 and len(categories) < _MEASURED:
        prose = [name for name in categories if _are_short_comments(frame[name])]
    if not prose and not numbers and len(categories) < 2:
        # With nothing else to go by, even short or repeated answers are the comments.
        strings = [c.name for c in free if c.kind in ("category", "id", "constant") and not c.style]
        prose = [name for name in strings if frame[name].dtype == pl.String]
        if len(free) > 1 or beside:
            prose = [n for n in prose if words.COMMENT.search(words.key(n)) or prose_size(frame[n]) > 1]
    own = [name for name in prose if not words.REPLY.search(words.key(name))]
    if any(words.COMMENT.search(words.key(name)) for name in own):
        prose = own  # staff write more than customers do
    scores = {}
    for name in prose:
        cells = frame[name].cast(pl.String)
        filled = ((cells.str.len_bytes() > 1) & ~is_missing(cells)).sum() / len(cells)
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
        levels = as_categories(cells).drop_nulls()
        if levels.unique_counts().top_k(LEVELS).sum() < _COVERED * len(levels):
            return "context", "many_levels"
        if len(levels) < len(cells) / 4:
            return "context", "sparse"
    return "feature", "detected"


def _behind_gate(frame: pl.DataFrame, columns: list[Column], *, alone: bool) -> dict[str, str]:
    """The columns that the gate withholds, and why. Positions pass if they are all that there is to cluster."""
    closed = withheld(frame, columns)
    rest = (c for c in columns if c.name not in closed)
    if not alone or any(
        c.kind == "text" or _default_role(c, frame[c.name], False, False)[0] == "feature" for c in rest
    ):
        return dict(closed)
    return {name: reason for name, reason in closed.items() if reason != "position"}


def _with_vectors(table: Table, columns: list[str], exclude: list[str]) -> tuple[Table, list[str]]:
    """The table with its vectors spread over columns, and `columns` with a vector's name replaced by theirs."""
    parts = {name: part for name, part in vector_parts(table.frame).items() if name not in exclude}
    frame = pl.concat([table.frame.drop(parts), *parts.values()], how="horizontal") if parts else table.frame
    return replace(table, frame=frame), [
        n for name in columns for n in (parts[name].columns if name in parts else [name])
    ]


def choose_roles(
    table: Table,
    *,
    text: str | None = None,
    label: str | None = None,
    date: str | None = None,
    rating: str | None = None,
    columns: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
) -> Roles:
    """A role for every column. `columns` names the only ones to cluster by, or with `text` to explain topics by."""
    columns, exclude = ([names] if isinstance(names, str) else list(names or ()) for names in (columns, exclude))
    notes: list[str] = []
    found = survey(table, notes)
    has_prose = any(
        c.kind == "text" and c.name not in exclude and (c.name in columns or not columns) for c in found.values()
    )
    if text is None and not has_prose and any(column.kind == "other" for column in found.values()):
        table, columns = _with_vectors(table, columns, exclude)
        found = survey(table, notes := [])
    frame, finder = table.frame, _Finder(table.frame.columns)
    settled: dict[str, Column] = {}

    def settle(name: str, role: Role, reason: str, kind: Kind | None = None, style: str | None = None) -> None:
        name = finder.find(name)
        if name in settled:
            raise MoimError(f"Column {name!r} is named in two options. Give each column one role.")
        old = found[name]
        if old.kind == "other" and role != "unused":
            raise MoimError(f"Column {name!r} holds {frame[name].dtype} values, which cannot be used. Pick another.")
        style = old.style if style is None else style
        settled[name] = replace(old, kind=kind or old.kind, role=role, reason=reason, style=style)

    def free() -> list[Column]:
        return [column for name, column in found.items() if name not in settled]

    for name in dict.fromkeys(exclude):
        settle(name, "unused", "excluded")
    if label is not None:
        settle(label, "label", "chosen", "category")
    if text is not None:
        settle(text, "text", "chosen", "text")
    if rating is not None:
        settle(rating, "context", "rating", "number")
    chosen = dict.fromkeys(map(finder.find, columns))
    named = {*chosen, finder.find(date)} if date is not None else set(chosen)
    closed = _behind_gate(frame, [c for c in free() if c.name not in named], alone=not (text or chosen))
    for name, reason in closed.items():
        settle(name, "unused", "id" if found[name].kind == "id" else reason)
    for name in [finder.find(date)] if date is not None else [c.name for c in free() if c.kind == "date"]:
        days = read_days(frame[name])
        if date is not None and not days.first.count():
            raise MoimError(f"Column {name!r} holds no dates. Write them like 2026-03-04, or pick another column.")
        if not days.ambiguous:
            settle(name, "date", "detected" if date is None else "chosen", "date", next(iter(days.readings)))
            break
        if date is not None:
            raise MoimError(ambiguous_date(frame[name]))
        settle(name, "unused", "ambiguous_date")
        notes.append(f"{ambiguous_date(frame[name])} Until then there are no trends.")
    candidates = [c for c in free() if c.name in chosen or not chosen]
    if text is None and (text := _find_text(frame, candidates, beside=bool(closed) and not chosen)):
        settle(text, "text", "detected", "text")
    for name in chosen:
        if name not in settled or settled[name].role in ("unused", "label"):
            kind: Kind = "number" if found[name].style or holds_numbers(frame[name]) else "category"
            settle(name, "context" if text else "feature", "chosen", kind if found[name].kind != "category" else None)
    for column in free():
        role, reason = _default_role(column, frame[column.name], bool(text), column.name in table.aside)
        settle(column.name, *(("unused", "not_chosen") if chosen else (role, reason)))
    if not text and not any(column.role == "feature" for column in settled.values()):
        # Rows that are all alike are one group, which is an answer and not a mistake.
        alike = [name for name, column in settled.items() if column.reason == "constant"]
        if not alike:
            listed = ", ".join(f"{column.name!r} ({column.reason})" for column in list(settled.values())[:12])
            raise MoimError(f"No column is left to cluster by: {listed}. Name some with --columns or --text.")
        for name in alike:
            kind = "number" if found[name].style or holds_numbers(frame[name]) else "category"
            settled[name] = replace(settled[name], kind=kind, role="feature")
    return Roles(tuple(settled[name] for name in found), tuple(notes))
