"""A table's groups side by side: each column's median, or the share of each of its commonest values."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from moim.report.data import Level, ReportData
from moim.report.redact import redact

_VALUES = 6  # of a category
_COLUMNS = 200


@dataclass(frozen=True)
class Line:
    column: str
    value: str | None  # None for a number's median
    figures: Sequence[float | None]  # for each group
    overall: float | None


def side_by_side(data: ReportData, level: Level, only: Collection[str] | None = None) -> list[Line]:
    """Those columns first that set groups apart. A share is of all the group's rows, blank or not."""
    telling = {trait.column for group in level.groups for trait in group.traits}
    cells, lines = data.rows.cells.select(~pl.selectors.temporal()), list[Line]()
    names = {name: redact(name) for name in cells.columns}
    wanted = sorted((n for n in names if only is None or names[n] in only), key=lambda n: names[n] not in telling)
    for name in wanted[:_COLUMNS]:
        rows = pl.DataFrame({"cell": cells[name], "group": level.labels}).filter(pl.col("group") >= 0)
        figures: dict[str | None, pl.Expr] = {None: pl.col("cell").cast(pl.Float64).median()}
        if not cells[name].dtype.is_numeric():
            counts = rows["cell"].drop_nulls().value_counts().sort("count", "cell", descending=[True, False])
            figures = {value: pl.col("cell").eq_missing(value).mean() for value in counts["cell"][:_VALUES]}
        for value, figure in figures.items():
            found = dict(rows.group_by("group").agg(figure).iter_rows())
            each = [found.get(i) for i in range(len(level.groups))]
            lines.append(Line(names[name], redact(value), each, rows.select(figure).item()))
    return lines
