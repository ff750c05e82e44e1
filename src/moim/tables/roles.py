"""Which columns are clustered, which explain the groups, and which are left out."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace

import polars as pl

from moim.core.errors import MoimError
from moim.core.privacy import mask, mask_contacts
from moim.core.types import State
from moim.tables import words
from moim.tables.columns import Column, Role, ambiguous_date, parsed, vector_parts
from moim.tables.gate import withheld
from moim.tables.numbers import plain_numbers
from moim.tables.picks import find_comments, find_rating, is_survey, rank_dates
from moim.tables.profile import Profile, profiles
from moim.tables.rules import ruled
from moim.tables.table import Table, column_names

_RATING_OF_OLD_MODELS = re.compile(r"\b(rating|stars?|score|nps|csat|satisfaction)\b|별점|평점|점수|만족도")


@dataclass(frozen=True)
class Roles:
    columns: tuple[Column, ...]
    rating: str | None = None
    notes: tuple[str, ...] = field(default=(), compare=False)
    is_survey: bool = field(default=False, compare=False)  # its closed questions could be grouped by themselves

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

    def find(self, name: str) -> str:
        """The column's own name, given one that may differ in case or spacing."""
        return _Finder([column.name for column in self.columns]).find(name)

    def shown(self, name: str) -> str:
        """`find` for a column whose values are to be listed."""
        name = self.find(name)
        if name == self.text:
            raise MoimError(f"Column {name!r} holds the comments. Compare by a column such as a store or a product.")
        if name in self._named("unused"):
            raise MoimError(f"Column {name!r} is left out, so it cannot be shown. To let it in, list it in --columns.")
        return name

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
            name = finder.get(column.source or column.name)
            if name is None and column.role == "text" and frame.width == 1:
                name = frame.columns[0]
            if name is not None or column.role in ("feature", "text"):
                cells[column] = frame[name or finder.find(column.source or column.name)].alias(column.name)
        # Next month's file may have people in a column that had none, and an old model may not have looked.
        shown = [c for c in cells if c.role in ("context", "date") and c.reason != "chosen" and not c.form]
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
        return {
            "columns": [asdict(column) for column in self.columns if column.role != "unused"],
            "rating": self.rating,
        }

    @classmethod
    def from_state(cls, state: State) -> Roles:
        columns = tuple(Column(**column) for column in state["columns"])
        if any(column.form not in ("", "rating") and column.kind != "category" for column in columns):
            raise ValueError("a column's form does not fit its kind")
        numbers = (column.name for column in columns if (column.role, column.kind) == ("context", "number"))
        named = next((name for name in numbers if _RATING_OF_OLD_MODELS.search(words.key(name))), None)
        return cls(columns, state.get("rating", named))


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
    """A role for every column: the user's or the rules', then the gate, then the picks of date, text and rating.

    `columns` names the only ones to cluster by, or with `text` to explain topics by.
    """
    columns, exclude = ([names] if isinstance(names, str) else list(names or ()) for names in (columns, exclude))
    seen, notes = profiles(table)
    found = {name: ruled(profile) for name, profile in seen.items()}
    prose = [n for n, c in found.items() if c.kind == "text" and n not in exclude and (n in columns or not columns)]
    if text is None and not prose and any(column.kind == "other" for column in found.values()):
        table, columns = _with_vectors(table, columns, exclude)
        seen, notes = profiles(table)
        found = {name: ruled(profile) for name, profile in seen.items()}

    find = _Finder(table.frame.columns).find
    text, label, date, rating = (None if name is None else find(name) for name in (text, label, date, rating))
    chosen, excluded = dict.fromkeys(map(find, columns)), dict.fromkeys(map(find, exclude))
    named = _checked(found, table, excluded=excluded, chosen=chosen, single=(text, label, date), rating=rating)
    found |= {name: replace(found[name], role="unused", reason="excluded") for name in excluded}
    closed = _behind_gate(seen, [c for name, c in found.items() if name not in named], alone=not (text or chosen))
    found |= {name: replace(found[name], role="unused", reason=reason) for name, reason in closed.items()}
    free = [name for name in found if name not in closed and name not in excluded and name not in (text, label)]

    dates = [date] if date else rank_dates([seen[name] for name in free if found[name].kind == "date"])
    found |= _dated(seen, dates, notes, given=bool(date))
    free = [name for name in free if found[name].role != "date" and (name in chosen or name == rating or not chosen)]
    candidates = [(seen[name], found[name]) for name in free if name != rating]
    comments, others = (text, []) if text else find_comments(candidates, beside=bool(closed) and not chosen)
    for name, column in found.items():
        if name == label:
            found[name] = replace(column, kind="category", role="label", reason="chosen", form="")
        elif name == comments:
            found[name] = Column(name, "text", "text", "chosen" if text else "detected")
        elif name in chosen and column.role != "date":
            found[name] = replace(
                _usable(seen[name], column), role="context" if comments else "feature", reason="chosen"
            )
        elif name in others:
            found[name] = replace(column, reason="open_question")
        elif chosen and column.role != "date" and name not in closed and name not in excluded:
            describes = column.role in ("feature", "context") and not comments
            found[name] = replace(column, role="context" if describes else "unused", reason="not_chosen")
        elif column.role in ("feature", "context") and (comments or name in table.aside):
            found[name] = replace(column, role="context", reason="aside" if name in table.aside else "explains")
    if rating is None and comments:
        rating = find_rating([seen[name] for name, column in found.items() if column.role == "context"])
    if rating is not None:
        found[rating] = _as_rating(seen[rating], found[rating], given=rating in named)
    if not comments and not any(column.role == "feature" for column in found.values()):
        found |= _constants(seen, found)
    return Roles(_with_options(seen, found), rating, tuple(notes), is_survey(candidates))


def _checked(
    found: dict[str, Column],
    table: Table,
    *,
    excluded: Iterable[str],
    chosen: Iterable[str],
    single: tuple[str | None, str | None, str | None],
    rating: str | None,
) -> set[str]:
    """The columns that the options name. Only the text, the date and the rating may also be among `chosen`."""
    text, label, date = single
    for names in ([*excluded, text, label, date, rating], [*excluded, label, *chosen]):
        for name, count in Counter(filter(None, names)).items():
            if count > 1:
                raise MoimError(f"Column {name!r} is named in two options. Give each column one role.")
    used = set(filter(None, [*single, rating, *chosen]))
    for name in sorted(used):
        if found[name].kind == "other":
            dtype = table.frame[name].dtype
            raise MoimError(f"Column {name!r} holds {dtype} values, which cannot be used. Pick another.")
    return used | set(excluded)


def _behind_gate(seen: dict[str, Profile], columns: list[Column], *, alone: bool) -> dict[str, str]:
    """The columns that the gate withholds, and why. Positions pass if they are all that there is to cluster."""
    closed = withheld(pl.DataFrame([profile.cells for profile in seen.values()]), columns)
    for column in columns:
        if column.form == "option":  # each option is shown by itself, so it is judged by itself
            closed |= withheld(pl.DataFrame({column.name: seen[column.name].options.labels}), [column])
    if alone and not any(c.kind == "text" or c.role == "feature" for c in columns if c.name not in closed):
        closed = {name: reason for name, reason in closed.items() if reason != "position"}
    return {c.name: "id" if c.kind == "id" else closed[c.name] for c in columns if c.name in closed}


def _dated(seen: dict[str, Profile], names: list[str], notes: list[str], *, given: bool) -> dict[str, Column]:
    """The first of these columns whose days are certain, and those before it."""
    found: dict[str, Column] = {}
    for name in names:
        days, cells = seen[name].days, seen[name].cells
        if given and not days.first.count():
            raise MoimError(f"Column {name!r} holds no dates. Write them like 2026-03-04, or pick another column.")
        if not days.ambiguous:
            style = next(iter(days.readings))
            return found | {name: Column(name, "date", "date", "chosen" if given else "detected", style)}
        if given:
            raise MoimError(ambiguous_date(cells))
        found[name] = Column(name, "date", "unused", "ambiguous_date")
        notes.append(f"{ambiguous_date(cells)} Until then there are no trends.")
    return found


def _usable(profile: Profile, column: Column) -> Column:
    """As a number or a category, whatever the rules made of it."""
    if column.kind in ("number", "category"):
        return column
    return replace(column, kind="category" if profile.values is None else "number")


def _as_rating(profile: Profile, column: Column, *, given: bool) -> Column:
    if not profile.ratings.count():
        raise MoimError(f"Column {column.name!r} holds no ratings such as 4, 4/5, ★★★★ or Satisfied. Pick another.")
    if given and column.reason != "chosen":
        column = replace(column, role="context", reason="chosen")
    # Whatever form next month's ratings take, they are read, unless these are no ordinary ones.
    plain = profile.values is not None and not (
        profile.unit == "" and 0 <= profile.bounds[0] <= profile.bounds[1] <= 100
    )
    return replace(column, kind="number", form="" if plain else "rating")


def _constants(seen: dict[str, Profile], found: dict[str, Column]) -> dict[str, Column]:
    """Rows that are all alike are one group, which is an answer and not a mistake."""
    alike = [name for name, column in found.items() if column.reason == "constant"]
    if not alike:
        listed = ", ".join(f"{column.name!r} ({column.reason})" for column in list(found.values())[:12])
        raise MoimError(f"No column is left to cluster by: {listed}. Name some with --columns or --text.")
    return {name: replace(_usable(seen[name], found[name]), role="feature") for name in alike}


def _with_options(seen: dict[str, Profile], found: dict[str, Column]) -> tuple[Column, ...]:
    """The columns, with a yes or no for each option in place of each multi-select question that is used."""
    columns = []
    for name, column in found.items():
        if column.form != "option" or column.role == "unused":
            columns.append(column)
            continue
        options, hide = seen[name].options, mask_contacts if column.reason == "chosen" else mask
        labels = [label for label in options.labels if hide(label) == label]
        names = column_names([*found, *(c.name for c in columns if c.source), *(f"{name} - {x}" for x in labels)])
        for own, label in zip(names[len(names) - len(labels) :], labels, strict=True):
            columns.append(replace(column, name=own, source=name, option=label, separator=options.separator))
    return tuple(columns)
