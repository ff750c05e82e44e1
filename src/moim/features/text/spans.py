"""From spans of cleaned comments to spans of the comments as they came.

Cleaning keeps the number and order of the letters that boilerplate has left, so a span is found by counting them.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np

from moim.core.types import Array
from moim.features.text.clean import is_blank

_BLANK, _JOINED, _LETTER = range(3)
_BLOCK = 2_000


@cache
def _kinds() -> Array:
    """Of each character. NFC may fold a joined one into the letter before it. All past the table are letters."""

    def kind(c: str) -> int:
        joined = unicodedata.category(c)[0] == "M" or "\u1160" <= c <= "\u11ff"
        return _BLANK if is_blank(c) else _JOINED if joined else _LETTER

    return np.array([kind(chr(code)) for code in range(0x10001)], np.uint8)


def _laid_out(texts: Sequence[str]) -> tuple[Array, Array]:
    """The kind of each character of the texts end to end, and where each text starts."""
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
    return _kinds().take(codes, mode="clip"), np.cumsum([0, *map(len, texts)])


def _moved(cleaned: Sequence[str], sources: Sequence[str], row: Array, spans: Array) -> Array:
    kinds, starts = _laid_out(cleaned)
    before = np.append(0, np.cumsum(kinds == _LETTER))
    letters = before[starts[row, None] + spans] - before[starts[row], None]
    kinds, starts = _laid_out(sources)
    shown = np.flatnonzero(kinds != _BLANK)
    openers = np.flatnonzero(kinds[shown] == _LETTER)
    found = np.append(openers, len(shown))[
        np.minimum(np.searchsorted(shown[openers], starts[row])[:, None] + letters, len(openers))
    ]
    moved = np.column_stack([np.append(shown, len(kinds))[found[:, 0]], np.append(0, shown + 1)[found[:, 1]]])
    return np.sort((moved - starts[row, None]).clip(0, np.diff(starts)[row, None]), axis=1)


def source_spans(cleaned: Sequence[str], sources: Sequence[str], row: Array, spans: Array) -> Array:
    """`spans` (n, 2) of `cleaned[row]`, as spans of `sources[row]` without blanks at their ends. `row` ascends."""
    moved = np.empty_like(spans)
    for first in range(0, len(cleaned), _BLOCK):
        rows, lines = slice(first, first + _BLOCK), slice(*np.searchsorted(row, [first, first + _BLOCK]))
        moved[lines] = _moved(cleaned[rows], sources[rows], row[lines] - first, spans[lines])
    return moved
