"""A run's groups as a table, and the whole run as JSON values."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from moim import __version__
from moim.codebook.codebook import Codebook
from moim.core.privacy import mask, mask_contacts
from moim.describe.facts import CategoryTrait, NumberTrait
from moim.report.words import number, percent
from moim.results.groups import groups, scoreboard
from moim.results.run import Run

_KEYWORDS = 10
_TRENDS = {1: "rising", -1: "falling", 0: "steady"}


def groups_frame(run: Run, codebook: Codebook) -> pl.DataFrame:
    """A row for each group. A column that the data gives no cause for is left out."""
    listed, totals, grouping = groups(run, codebook), run.totals, codebook.grouping
    mentions = totals.mentions.at(grouping, codebook.level).with_themes(len(grouping))
    frame = pl.DataFrame(
        {
            "group": [group.number for group in listed],
            "name": [group.name for group in listed],
            "size": totals.rows_in(mentions, len(listed), main=True),
            "share": np.array([group.size for group in listed]) / max(totals.n_rows - totals.n_empty, 1),
            "stability": pl.Series([group.stability for group in listed], dtype=pl.Float64),
        }
    )
    more: dict[str, Sequence[object]] = {}
    if run.roles.text is not None:
        more["mentions"] = totals.rows_in(mentions, len(listed)).tolist()
    if any(group.general for group in listed):
        more["general"] = [group.general for group in listed]
    if run.fit is None:
        more |= {"share_before": [group.share_before for group in listed], "new": [group.new for group in listed]}
    if coarser := codebook.coarser():
        parents, themes = [coarser.topics[parent] for parent in codebook.parents()], [None] * len(run.themes)
        more["parent"] = [*(parent.number for parent in parents), *themes]
        more["parent_name"] = [*(parent.name for parent in parents), *themes]
    more["rating"] = [group.ratings[0].inside if group.ratings else None for group in listed]
    more["money_share"] = [group.money and group.money.share for group in listed]
    more["trend"] = [group.trend and _TRENDS[group.trend.direction] for group in listed]
    more["words"] = [", ".join(group.words) or None for group in listed]
    more["keywords"] = [", ".join(word for word, _ in group.keywords[:_KEYWORDS]) or None for group in listed]
    chosen = set(run.roles.chosen)
    more["traits"] = ["; ".join(_worded(t, t.column in chosen) for t in group.traits) or None for group in listed]
    if (texts := run.column(run.roles.text)) is not None:
        more["example"] = [mask(texts[group.typical[0]]) if group.typical else None for group in listed]
    return frame.with_columns(pl.Series(k, v) for k, v in more.items() if any(value is not None for value in v))


def _worded(trait: NumberTrait | CategoryTrait, chosen: bool) -> str:
    if isinstance(trait, NumberTrait):
        return f"{trait.column} {number(trait.inside[1])} (overall {number(trait.overall[1])})"
    value = (mask_contacts if chosen else mask)(trait.value)
    return f"{trait.column}: {value} {percent(trait.inside)} (overall {percent(trait.overall)})"


def summarise(run: Run, codebook: Codebook) -> dict[str, Any]:
    """What `summary.json` holds. It quotes no comment."""
    table = groups_frame(run, codebook).drop("example", strict=False).to_dicts()
    for line, group in zip(table, groups(run, codebook), strict=True):
        if group.keywords:
            line["keywords"] = {word: round(float(weight), 4) for word, weight in group.keywords}
        if group.trend:
            line["shares"] = dict(zip(group.trend.periods, group.trend.shares, strict=True))
    summary = {
        "moim": __version__,
        "run": "analyze" if run.fit else "assign",
        "source": run.table.name,
        "verdict": codebook.verdict,
        "n_rows": run.totals.n_rows,
        "n_empty": run.totals.n_empty,
        "n_outliers": run.totals.n_outliers,
        "n_groups": codebook.levels[codebook.level],
        "level": codebook.level,
        "levels": codebook.levels,
        "notes": list(run.notes),
        "groups": table,
    }
    if run.fit is None:
        return summary | {"new_themes": list(run.themes)}
    board = scoreboard(run, codebook)
    return summary | {
        "structure": run.fit.diagnostics.structure,
        "reference": run.fit.diagnostics.reference,
        "ari": board[0].ari,
        "ami": board[0].ami,
        "scoreboard": [asdict(line) for line in board],
        "columns": [asdict(column) for column in run.fit.columns],
        "settings": asdict(run.fit.options),
    }
