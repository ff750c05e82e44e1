"""A run's groups as a table, and the whole run as JSON values."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from moim import __version__
from moim.codebook.codebook import Codebook
from moim.core.errors import MoimError
from moim.core.privacy import mask, mask_contacts
from moim.describe.chance import SMALL_BASE
from moim.describe.facts import CategoryTrait, NumberTrait, Trend
from moim.report.words import apart, percent
from moim.results.groups import crosstabs, groups, scoreboard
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
        for name, tone in (("positive", 1), ("negative", -1)):
            more[name] = totals.rows_in(mentions[mentions.tone == tone], len(listed)).tolist()
    if any(group.general for group in listed):
        more["general"] = [group.general for group in listed]
    if run.fit and run.themes:
        more["new"] = [group.new for group in listed]
    if run.fit is None:
        more |= {"share_before": [group.share_before for group in listed], "new": [group.new for group in listed]}
    if run.drifted:
        drifted = {grouping.of_leaf[leaf] for leaf in run.drifted if leaf < codebook.n_leaves}
        more["drifted"] = [position in drifted for position in range(len(listed))]
    if coarser := codebook.coarser():
        parents, themes = [coarser.topics[parent] for parent in codebook.parents()], [None] * len(run.themes)
        more["parent"] = [*(parent.number for parent in parents), *themes]
        more["parent_name"] = [*(parent.name for parent in parents), *themes]
    more["quality"] = [group.quality for group in listed]
    if any(ratings := [group.ratings[0] if group.ratings else None for group in listed]):
        more["rating"] = [rating and rating.inside for rating in ratings]
        more["rating_before"] = [group.rating_before for group in listed]
        more["rated"] = [rating.rated if rating else 0 for rating in ratings]
        more["impact"] = [rating and rating.impact for rating in ratings]
        more["impact_margin"] = [rating and rating.margin for rating in ratings]
    more["trend"] = [group.trend and _course(group.trend) for group in listed]
    more["money_share"] = [group.money and group.money.share for group in listed]
    more["words"] = [", ".join(group.words) or None for group in listed]
    more["keywords"] = [", ".join(word for word, _ in group.keywords[:_KEYWORDS]) or None for group in listed]
    chosen = set(run.roles.chosen)
    more["traits"] = ["; ".join(_worded(t, t.column in chosen) for t in group.traits) or None for group in listed]
    if (texts := run.column(run.roles.text)) is not None:
        more["example"] = [mask(texts[group.typical[0]]) if group.typical else None for group in listed]
    return frame.with_columns(pl.Series(k, v) for k, v in more.items() if any(value is not None for value in v))


def _course(trend: Trend) -> str:
    return "spike" if trend.spike and not trend.shift else _TRENDS[trend.direction]


def crosstab_frame(run: Run, codebook: Codebook, column: str) -> pl.DataFrame:
    """A line for each group and value. Its `mark` is what a report with only this comparison would show."""
    if (name := run.roles.shown(column)) not in run.frame:
        raise MoimError(f"These rows have no column {name!r}. Compare by one that they have.")
    listed, (table,) = groups(run, codebook), crosstabs(run, codebook, [name])
    group, value = np.indices(table.counts.shape).reshape(2, -1)
    hide = mask_contacts if name in run.roles.chosen else mask
    frame = pl.DataFrame(
        {
            "group": pl.Series([each.number for each in listed]).gather(group),
            "name": pl.Series([each.name for each in listed]).gather(group),
            "value": pl.Series([each and hide(each) for each in table.values], dtype=pl.String).gather(value),
            "base": table.bases[value],
            "count": table.counts.ravel(),
            "share": table.shares.ravel(),
            "overall": table.overall[group],
            "positive": table.positive.ravel(),
            "negative": table.negative.ravel(),
            "mark": pl.Series(["lower", None, "higher"]).gather(table.marks.ravel() + 1),
            "small_base": table.bases[value] < SMALL_BASE,
        }
    )
    frame = frame.drop("positive", "negative") if run.roles.text is None else frame
    return frame.with_columns(from_sample=True) if run.frame.height < run.totals.n_rows else frame


def _worded(trait: NumberTrait | CategoryTrait, chosen: bool) -> str:
    if isinstance(trait, NumberTrait):
        return "{} {} (overall {})".format(trait.column, *apart(trait.inside[1], trait.overall[1]))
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
            line["bases"] = dict(zip(group.trend.periods, group.trend.bases, strict=True))
    summary: dict[str, Any] = {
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
    if run.fit.diagnostics.quality:
        summary |= {"new_themes": list(run.themes), "code_next": list(run.fit.diagnostics.code_next)}
    return summary | {
        "structure": run.fit.diagnostics.structure,
        "reference": run.fit.diagnostics.reference,
        "ari": board[0].ari,
        "ami": board[0].ami,
        "scoreboard": [asdict(line) for line in board],
        "columns": [asdict(column) for column in run.fit.columns],
        "settings": asdict(run.fit.options),
    }
