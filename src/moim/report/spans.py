"""Where a mention's words are in a comment as the report shows it. Masking moves no character."""

import numpy as np
import polars as pl

from moim.core.types import Array
from moim.report.data import Level, ReportData
from moim.report.redact import CELL_LENGTH, redact

# A quote is cut to this many characters, of which at most this many come before its marked words.
_LENGTH, _LEAD = 240, 80
# A short quote has about this many bytes: two lines of a narrow card, in Korean as in English.
_SHORT_BYTES = 120


def quote(data: ReportData, level: Level, group: int, row: int, short: bool = False) -> tuple[str, str, str]:
    """A comment of a group, masked: the text before the words that mention it, those words, and the rest."""
    text, spans = redact(cell := _comments(data)[row] or ""), []
    if level.mentions is not None:
        lines = level.mentions.take(np.array([row]))
        spans = np.column_stack([lines.start, lines.end])[lines.group == group].tolist()
    start, end = next(filter(None, (shown_span(cell, *span) for span in spans)), (0, len(text) * short))
    length = _SHORT_BYTES * len(text) // max(1, len(text.encode())) if short else _LENGTH
    lead = max(0, length - (end - start)) // 2 if short else _LEAD
    first = max(0, min(start - lead, len(text) - length))
    if first and " " in text[first:start]:
        first = text.index(" ", first) + 1
    last = max(first + length, min(end, first + 2 * length) * short)
    if last < len(text) and " " in text[max(end, first + length // 2) : last + 1]:
        last = text.rindex(" ", 0, last + 1)
    return (
        "…" * (first > 0) + text[first:start],
        text[start : min(end, last)],
        text[end:last] + "…" * (last < len(text)),
    )


def _comments(data: ReportData) -> pl.Series:
    return next(cells for cells in data.rows.cells if redact(cells.name) == data.rows.text)


def shown_mentions(data: ReportData, level: Level, positions: Array) -> dict[int, list[tuple[int, ...]]]:
    """By index among `positions`: each mention's group and, if it is only a part of the comment, its start and end.

    A row is left out if its label says all this.
    """
    if level.mentions is None:
        return {}
    mentions, texts = level.mentions.take(positions), _comments(data).gather(positions)
    partial = (mentions.start > 0) | (mentions.end < texts.str.len_chars().to_numpy()[mentions.row])
    lines = mentions[np.isin(mentions.row, mentions.row[partial | (mentions.rank > 0)])]
    found: dict[int, list[tuple[int, ...]]] = {}
    cells = texts.to_list()
    for row, group, start, end in np.column_stack([lines.row, lines.group, lines.start, lines.end]).tolist():
        found.setdefault(row, []).append((group, *shown_span(cells[row], start, end)))
    return found


def shown_span(text: str, start: int, end: int) -> tuple[int, ...]:
    """Nothing if the span is the whole comment, or ends past the cut."""
    return (start, end) if start < end <= CELL_LENGTH and text[start:end].strip() != text.strip() else ()
