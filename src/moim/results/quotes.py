"""The comments to quote for each topic's complaints and praise."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from moim.codebook.corpus import Corpus
from moim.codebook.mentions import Mentions
from moim.core.types import Array
from moim.features.text.tone import plainness
from moim.features.text.tone_learning import scale_ends
from moim.results.run import Run

N_QUOTES = 3
# A clause of about this many bytes, in Korean as in English, says something and still reads at a glance.
_BEST_BYTES = 65
_SHORTLIST = 200  # of each topic: the mentions whose words are read
_KEYWORDS = 5
_FINALISTS = 25  # of each topic: those whose tone is read again. More find plainer quotes, and take longer
_WORDS = 150_000  # of all topics' finalists together, which bounds the time for long comments
# A rating in this part of its range, from the quote's own end, agrees with it: 4 and 5 of five stars, or 1 and 2.
_AGREES = 0.3
_PLAIN = 1.5  # the score that a span needs by itself. A plain word of opinion has about 2, and a bare wish less


def telling_rows(
    run: Run, mentions: Mentions, keywords: Sequence[Sequence[tuple[str, float]]], tone: int
) -> list[list[int]]:
    """For each group, rows that mention it in this tone: surely, briefly, in its own words, and no two alike.

    A quote is clear if its own words take the side and its rating, if any, agrees. Others are quoted only where none is
    clear. A comment that leans the same way throughout is less likely to have had its tone misread.
    """
    found: list[list[int]] = [[] for _ in keywords]
    if (texts := run.column(run.roles.text)) is None or not (mentions.tone == tone).any():
        return found
    table = _clearest(run, _on_topic(_shortlist(run, mentions, texts, tone), keywords), tone)
    taken: set[int] = set()
    for group, rows in _best_first(table).group_by("group").agg("row").sort("group").iter_rows():
        found[group] = sorted(rows, key=taken.__contains__)[:N_QUOTES]
        taken.update(found[group])
    return found


def _best_first(table: pl.DataFrame) -> pl.DataFrame:
    return table.sort("score", "span", "row", descending=[True, True, False])


def _shortlist(run: Run, mentions: Mentions, texts: pl.Series, tone: int) -> pl.DataFrame:
    """Each group's best mentions by all but their words, with a score and whether their rating agrees."""
    lines, n_lines = mentions[mentions.tone == tone], np.bincount(mentions.row)
    score = lines.confidence + (np.bincount(mentions.row, mentions.tone * tone) / n_lines.clip(1))[lines.row]
    score = score - 0.3 * np.log(n_lines[lines.row]) - run.found.outliers[lines.row]
    agrees = np.ones(len(lines.row), bool)
    if (stars := run.column(run.roles.rating)) is not None and stars.count():
        height = _heights(stars.cast(pl.Float64).to_numpy(), mentions)[lines.row] * tone
        score += 0.5 * np.nan_to_num(height)
        agrees = ~(height < 1 - 2 * _AGREES)
    cells = {"group": lines.group, "row": lines.row, "start": lines.start, "end": lines.end, "agrees": agrees}
    span = pl.col("text").str.slice("start", pl.col("end") - pl.col("start"))
    length = (pl.col("span").str.len_bytes().clip(1) / _BEST_BYTES).log().abs()
    table = pl.DataFrame(cells | {"text": texts.gather(lines.row), "score": score}).with_columns(span=span)
    table = table.with_columns(pl.col("score") - length).drop("text")
    table = table.filter(pl.col("score") >= pl.col("score").top_k(_SHORTLIST).min().over("group"))  # fewer to sort
    return _best_first(table).group_by("group").head(_SHORTLIST)


def _on_topic(table: pl.DataFrame, keywords: Sequence[Sequence[tuple[str, float]]]) -> pl.DataFrame:
    """The finalists, once spans have gained by their group's keywords."""
    words = [[word.removesuffix("다").lower() for word, _ in each[:_KEYWORDS]] for each in keywords]
    spans = zip(table["group"], table["span"].fill_null("").str.to_lowercase(), strict=True)
    said = ([word in span for word in words[group]] for group, span in spans)
    gain = pl.Series([min(sum(each), 2) + sum(each[:1]) for each in said])
    table = _best_first(table.with_columns(pl.col("score") + 0.5 * gain))
    return table.unique(["group", "span"], keep="first", maintain_order=True).group_by("group").head(_FINALISTS)


def _clearest(run: Run, table: pl.DataFrame, tone: int) -> pl.DataFrame:
    """Each group's clearest kind of quote, where plain words count for more than a rating that agrees."""
    strength, opposed = np.zeros((2, table.height))
    if run.corpus and (read := _worth_reading(run.corpus, table)).size:
        comments, spans = run.corpus.encoded(table["row"].to_numpy()[read]), table["start", "end"].to_numpy()[read]
        strength[read], opposed[read] = plainness(comments, spans, tone)
    clarity = pl.col("agrees") + pl.Series(2 * (strength >= _PLAIN))
    table = table.with_columns(pl.col("score") + 0.2 * strength - 0.5 * opposed.clip(0, 2), clarity=clarity)
    return table.filter(pl.col("clarity") == pl.col("clarity").max().over("group"))


def _worth_reading(corpus: Corpus, table: pl.DataFrame) -> Array:
    """Lines of the table: every group's best, then every group's second, and so on while words remain."""
    place, comment = table.select(pl.int_range(pl.len()).over("group")).to_series(), corpus.inverse[table["row"]]
    lines = np.lexsort((table["group"], place))
    lines = lines[comment[lines] >= 0]
    return np.asarray(lines[np.cumsum(np.diff(corpus.tokens.bounds)[comment[lines]]) <= _WORDS])


def _heights(stars: Array, mentions: Mentions) -> Array:
    """Ratings from -1 at the end of their scale that complains to 1; NaN where there is none, or all are alike."""
    rated = np.isfinite(stars)
    if not (ends := scale_ends(stars[rated])):
        return np.full(len(stars), np.nan)
    height = np.interp(np.where(rated, stars, np.nan), [min(ends[0], 1), ends[1]], [-1, 1])  # scales start by 1
    # A scale may run either way, as where 1 is "very satisfied".
    lean = np.nansum((height - np.nanmean(height))[mentions.row] * (mentions.tone - mentions.tone.mean()))
    return -height if lean < 0 else height
