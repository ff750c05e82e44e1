"""The columns' roles under the user's options, said aloud before the long work starts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from moim.core.privacy import mask
from moim.core.progress import decision
from moim.report.words import strings
from moim.results.options import Options
from moim.tables.columns import Column
from moim.tables.roles import Roles, choose_roles
from moim.tables.table import Table

_LISTED, _NAME_LENGTH = 8, 40
_OFFERED = 20
_KEPT_OUT = ("personal", "position", "id", "excluded", "open_question", "other_text")
_COULD_BE_COMMENTS = ("detected", "open_question", "other_text")
_TITLES = {
    "text": "Comments",
    "feature": "Grouped by",
    "rating": "Rating",
    "context": "Explained by",
    "date": "Dates",
    "label": "Scored against",
}


def decide_roles(table: Table, options: Options) -> Roles:
    roles = choose_roles(
        table,
        text=options.text,
        label=options.label,
        date=options.date,
        rating=options.rating,
        columns=_listed(options.columns, table.frame.columns),
        exclude=[*_listed(options.exclude, table.frame.columns), *filter(None, [options.coded])],
    )
    if options.coded:  # it would explain every topic by itself
        coded = roles.find(options.coded)
        roles = replace(
            roles, columns=tuple(replace(c, reason="coded") if c.name == coded else c for c in roles.columns)
        )
    asked = {roles.find(name) for name in _listed(options.by, table.frame.columns)}
    roles = replace(roles, columns=tuple(_let_in(c) if c.name in asked else c for c in roles.columns))
    comparable(roles, options.by)
    for role, title in _TITLES.items():
        if columns := [c for c in roles.columns if role == ("rating" if c.name == roles.rating else c.role)]:
            decision(f"{title:<15} {_names(columns)}")
    unused = [column for column in roles.columns if column.role == "unused"]
    for i, reason in enumerate(dict.fromkeys(column.reason for column in unused)):
        names = _names([column for column in unused if column.reason == reason])
        decision(f"{'' if i else 'Left out':<15} {names} ({strings('en')['codes'].get(reason, reason)})")
    return replace(roles, notes=(*roles.notes, *_other_jobs(roles, table, options)))


def _listed(names: Sequence[str], known: Sequence[str]) -> list[str]:
    """Commas separate names, unless a column has them in its own."""
    return [part for name in names for part in ([name] if name in known else name.split(",")) if part]


def _let_in(column: Column) -> Column:
    """A column to compare by explains the groups, unless the gate or the user keeps it out. The gate still watches."""
    if column.role != "unused" or column.reason in _KEPT_OUT or column.kind in ("id", "other", "date"):
        return column
    return replace(column, kind="number" if column.kind == "number" else "category", role="context", reason="explains")


def comparable(roles: Roles, names: Sequence[str]) -> tuple[str, ...]:
    """The columns to compare by, under their own names."""
    return tuple(dict.fromkeys(map(roles.shown, _listed(names, [column.name for column in roles.columns]))))


def _other_jobs(roles: Roles, table: Table, options: Options) -> list[str]:
    """Which job was done, where the file allows several and the user picked none, and the command for each other."""
    if options.text or options.columns:
        return []
    questions = [column.name for column in roles.columns if column.reason == "open_question"][:_OFFERED]
    jobs = {f"find the topics in {name!r}": replace(options, text=name) for name in questions}
    if roles.text and roles.is_survey:
        prose = [c.name for c in roles.columns if c.kind == "text" and c.reason in _COULD_BE_COMMENTS]
        plain = replace(options, exclude=(*options.exclude, *prose), model=None, words=(), stop_words=())
        jobs["group the rows by the closed questions"] = plain
    done = f"These are the topics in {roles.text!r}." if roles.text else "The rows were grouped, and no text was read."
    notes = [f"To {job}, run: {other.command(table.files, table.flags)}" for job, other in jobs.items()]
    return [f"{done} {note}" for note in notes[:1]] + notes[1:]


def _names(columns: Sequence[Column]) -> str:
    counts = Counter(column.source or column.name for column in columns)
    names = [
        _clipped(" ".join(mask(name).split())) + f" ({n} options)" * (n > 1)
        for name, n in list(counts.items())[:_LISTED]
    ]
    return ", ".join(names) + f" and {len(counts) - len(names):,} more" * (len(counts) > len(names))


def _clipped(name: str) -> str:
    """Without its middle, since the questions of a grid differ only in their ends."""
    half = _NAME_LENGTH // 2
    return name if len(name) <= _NAME_LENGTH else f"{name[: half - 1]}…{name[-half:]}"
