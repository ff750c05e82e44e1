"""The comments to quote for each topic's complaints and praise."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from moim.codebook.mentions import Mentions
from moim.results.run import Run

N_QUOTES = 3
# A clause of about this many bytes, in Korean as in English, says something and still reads at a glance.
_BEST_BYTES = 65
_SHORTLIST = 200  # of each topic: the mentions whose words are read
_KEYWORDS = 5


def telling_rows(
    run: Run, mentions: Mentions, keywords: Sequence[Sequence[tuple[str, float]]], tone: int
) -> list[list[int]]:
    """For each group, rows that mention it in this tone: surely, briefly, in its own words, and no two alike.

    A comment whose rating and other mentions lean the same way is less likely to have had its tone misread.
    """
    found: list[list[int]] = [[] for _ in keywords]
    if (texts := run.column(run.roles.text)) is None or not (own := mentions.tone == tone).any():
        return found
    lines, n_lines = mentions[own], np.bincount(mentions.row)
    score = lines.confidence + (np.bincount(mentions.row, mentions.tone * tone) / n_lines.clip(1))[lines.row]
    score = score - 0.3 * np.log(n_lines[lines.row]) - run.found.outliers[lines.row]
    if (stars := run.column(run.roles.rating)) is not None and stars.count():
        score += tone * ((stars.rank() - 0.5) / stars.count() - 0.5).fill_null(0).to_numpy()[lines.row]
    cells = {"group": lines.group, "row": lines.row, "start": lines.start, "end": lines.end}
    span = pl.col("text").str.slice("start", pl.col("end") - pl.col("start"))
    length = (pl.col("span").str.len_bytes().clip(1) / _BEST_BYTES).log().abs()
    table = pl.DataFrame(cells | {"text": texts.gather(lines.row), "score": score}).with_columns(span=span)
    table = table.with_columns(pl.col("score") - length).sort("score", "span", descending=[True, False])
    table = table.group_by("group").head(_SHORTLIST)
    words = [[word.removesuffix("다").lower() for word, _ in each[:_KEYWORDS]] for each in keywords]
    own_words = pl.lit(pl.Series(words, dtype=pl.List(pl.String))).gather(pl.col("group"))
    said = pl.sum_horizontal(
        pl.col("span").str.to_lowercase().str.contains(own_words.list.get(i, null_on_oob=True), literal=True)
        for i in range(_KEYWORDS)
    )
    table = table.with_columns(pl.col("score") + 0.5 * said.clip(0, 2)).sort("score", "span", descending=True)
    fresh = table.unique(["group", "span"], keep="first", maintain_order=True).group_by("group").agg("row")
    taken: set[int] = set()
    for group, rows in fresh.sort("group").iter_rows():
        found[group] = sorted(rows, key=taken.__contains__)[:N_QUOTES]
        taken.update(found[group])
    return found
