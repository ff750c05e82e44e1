"""A run's groups as a table, and the whole run as JSON values."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import polars as pl

from moim import __version__
from moim.analysis.model import Model
from moim.analysis.run import Run
from moim.core.privacy import mask
from moim.report.data import CategoryTrait, NumberTrait
from moim.report.words import number, percent

_KEYWORDS = 10
_TRENDS = {1: "rising", -1: "falling", 0: "steady"}


def groups_frame(run: Run, model: Model) -> pl.DataFrame:
    """A row for each group. A column that the data gives no cause for is left out."""
    groups, grouped = run.groups(model), run.totals.n_rows - run.totals.n_empty
    frame = pl.DataFrame(
        {
            "group": [group.number for group in groups],
            "name": [group.name for group in groups],
            "size": [group.size for group in groups],
            "share": [group.size / max(grouped, 1) for group in groups],
            "stability": [group.stability for group in groups],
        }
    )
    more: dict[str, Sequence[object]] = {}
    if run.fit is None:
        more |= {"share_before": [group.share_before for group in groups], "new": [group.new for group in groups]}
    if coarser := model.coarser():
        parents, themes = model.grouping.parents(coarser, model.leaf_sizes), [None] * len(run.theme_names)
        more["parent"] = [coarser.numbers[parent] for parent in parents] + themes
        more["parent_name"] = [coarser.names[parent] for parent in parents] + themes
    more["rating"] = [group.ratings[0].inside if group.ratings else None for group in groups]
    more["trend"] = [group.trend and _TRENDS[group.trend.direction] for group in groups]
    more["keywords"] = [", ".join(word for word, _ in group.keywords[:_KEYWORDS]) or None for group in groups]
    more["traits"] = ["; ".join(map(_worded, group.traits)) or None for group in groups]
    if (texts := run.features.column(model.roles.text)) is not None:
        more["example"] = [mask(texts[group.typical[0]]) if group.typical else None for group in groups]
    return frame.with_columns(pl.Series(k, v) for k, v in more.items() if any(value is not None for value in v))


def _worded(trait: NumberTrait | CategoryTrait) -> str:
    if isinstance(trait, NumberTrait):
        return f"{trait.column} {number(trait.inside[1])} (overall {number(trait.overall[1])})"
    return f"{trait.column}: {mask(trait.value)} {percent(trait.inside)} (overall {percent(trait.overall)})"


def summarise(run: Run, model: Model) -> dict[str, Any]:
    """What `summary.json` holds. It quotes no comment."""
    table = groups_frame(run, model).drop("example", strict=False).to_dicts()
    for line, group in zip(table, run.groups(model), strict=True):
        if group.keywords:
            line["keywords"] = {word: round(float(weight), 4) for word, weight in group.keywords}
        if group.trend:
            line["shares"] = dict(zip(group.trend.periods, group.trend.shares, strict=True))
    summary = {
        "moim": __version__,
        "run": "analyze" if run.fit else "assign",
        "source": run.table.name,
        "verdict": model.verdict,
        "n_rows": run.totals.n_rows,
        "n_empty": run.totals.n_empty,
        "n_outliers": run.totals.n_outliers,
        "n_groups": model.levels[model.level],
        "level": model.level,
        "levels": model.levels,
        "notes": list(run.notes),
        "groups": table,
    }
    if run.fit is None:
        return summary | {"new_themes": list(run.theme_names)}
    board = run.scoreboard(model)
    return summary | {
        "structure": float(run.fit.consensus.structure),
        "reference": float(run.fit.consensus.reference),
        "ari": board[0].ari,
        "ami": board[0].ami,
        "scoreboard": [asdict(line) for line in board],
        "columns": [asdict(column) for column in run.columns(model)],
        "settings": asdict(run.fit.options),
    }
