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
    taken: set[int] = set()
    for (group,), part in table.group_by("group").head(_SHORTLIST).sort("group").group_by("group", maintain_order=True):
        words = [word.removesuffix("다").lower() for word, _ in keywords[group][:_KEYWORDS]]
        said = sum(part["span"].str.to_lowercase().str.contains(word, literal=True).cast(pl.Int8) for word in words)
        part = part.with_columns(pl.col("score") + 0.5 * np.minimum(said, 2)).sort("score", "span", descending=True)
        fresh = part.filter(pl.col("span").is_first_distinct()).sort(pl.col("row").is_in(taken), maintain_order=True)
        found[group] = fresh["row"][:N_QUOTES].to_list()
        taken.update(found[group])
    return found
