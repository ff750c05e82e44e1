"""Where a mention's words are in a comment as the report shows it, which masking may have made longer or shorter."""

import numpy as np

from moim.core.types import Array
from moim.report.data import Level, ReportData
from moim.report.redact import redact


def shown_mentions(data: ReportData, level: Level, positions: Array) -> dict[int, list[tuple[int, ...]]]:
    """By index among `positions`: each mention's group and, if it is only a part of the comment, its start and end.

    A row is left out if its label says all this.
    """
    if level.mentions is None:
        return {}
    column = next(cells for cells in data.rows.cells if redact(cells.name) == data.rows.text)
    mentions, texts = level.mentions.take(positions), column.gather(positions)
    partial = (mentions.start > 0) | (mentions.end < texts.str.len_chars().to_numpy()[mentions.row])
    lines = mentions[np.isin(mentions.row, mentions.row[partial | (mentions.rank > 0)])]
    found: dict[int, list[tuple[int, ...]]] = {}
    for row, group, start, end in np.column_stack([lines.row, lines.group, lines.start, lines.end]).tolist():
        found.setdefault(row, []).append((group, *_shown_span(texts[row], start, end)))
    return found


def _shown_span(text: str, start: int, end: int) -> tuple[int, ...]:
    """Nothing if the span is the whole comment, lies past the cut, or cuts through something masked."""
    words = text[start:end]
    if not words or words.strip() == text.strip():
        return ()
    if (shown := redact(text)) != text:
        words, near = redact(words), len(redact(text[:start]))
        start = near if shown.startswith(words, near) else shown.find(words)
    return (start, start + len(words)) if start >= 0 else ()
