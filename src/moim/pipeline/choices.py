"""The columns' roles under the user's options, said aloud before the long work starts."""

from collections.abc import Sequence

from moim.core.privacy import mask
from moim.core.progress import decision
from moim.report.words import strings
from moim.results.options import Options
from moim.tables.columns import Column
from moim.tables.roles import Roles, choose_roles
from moim.tables.table import Table

_LISTED, _NAME_LENGTH = 8, 40
_TITLES = {
    "text": "Comments",
    "feature": "Grouped by",
    "rating": "Rating",
    "context": "Explained by",
    "date": "Dates",
    "label": "Scored against",
}


def decide_roles(table: Table, options: Options) -> Roles:
    def listed(names: Sequence[str]) -> list[str]:
        """Commas separate names, unless a column has them in its own."""
        return [part for name in names for part in ([name] if name in table.frame else name.split(",")) if part]

    roles = choose_roles(
        table,
        text=options.text,
        label=options.label,
        date=options.date,
        rating=options.rating,
        columns=listed(options.columns),
        exclude=listed(options.exclude),
    )
    for role, title in _TITLES.items():
        if columns := [c for c in roles.columns if role == ("rating" if c.name == roles.rating else c.role)]:
            decision(f"{title:<15} {_names(columns)}")
    unused = [column for column in roles.columns if column.role == "unused"]
    for i, reason in enumerate(dict.fromkeys(column.reason for column in unused)):
        names = _names([column for column in unused if column.reason == reason])
        decision(f"{'' if i else 'Left out':<15} {names} ({strings('en')['codes'].get(reason, reason)})")
    return roles


def _names(columns: Sequence[Column]) -> str:
    names = [_clipped(mask(column.name)) for column in columns[:_LISTED]]
    return ", ".join(names) + f" and {len(columns) - len(names):,} more" * (len(columns) > len(names))


def _clipped(name: str) -> str:
    """Without its middle, since the questions of a grid differ only in their ends."""
    half = _NAME_LENGTH // 2
    return name if len(name) <= _NAME_LENGTH else f"{name[: half - 1]}…{name[-half:]}"
