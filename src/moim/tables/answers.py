"""Answers to "tick all that apply": a column for each box, or the ticked options listed in one cell."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from moim.tables.cells import as_categories, as_text
from moim.tables.levels import LEVELS

_SEPARATORS = (";", "|", "\n", ",")
_JOINT = "\x1f"
_COVERED = 0.8  # of what the cells list, the share that must be options. The rest was typed under "Other"
_COMBINED = 0.05  # the least share of cells with several options. Lower takes in comments that repeat a phrase


@dataclass(frozen=True)
class MultiSelect:
    separator: str = ""
    labels: tuple[str, ...] = ()


def read_ticks(cells: pl.Series) -> pl.Series:
    labels = as_categories(cells).str.to_lowercase()
    return _yes_or_no((~labels.is_in(["0", "false"])).fill_null(False))


def read_option(cells: pl.Series, option: str, separator: str) -> pl.Series:
    """Whether each cell lists the option. A blank cell has skipped the question."""
    cells = as_text(cells)
    distinct = cells.unique()
    distinct = distinct.filter(as_categories(distinct).is_not_null())
    listed, wanted = (
        _JOINT + _pieces(each, separator).list.join(_JOINT).str.to_lowercase() + _JOINT
        for each in (distinct, pl.Series([option]))
    )
    found = listed.str.contains(wanted[0], literal=True)
    return _yes_or_no(cells.replace_strict(distinct, found, default=None, return_dtype=pl.Boolean))


def _yes_or_no(ticked: pl.Series) -> pl.Series:
    yes, no = ("예", "아니요") if re.search("[가-힣ᄀ-ᇿ]", ticked.name) else ("yes", "no")
    return ticked.replace_strict({True: yes, False: no}, default=None, return_dtype=pl.String)


def _pieces(cells: pl.Series, separator: str) -> pl.Series:
    """Each cell as a list. Inside brackets, a separator is part of an option."""
    found = cells.str.normalize("NFC").str.extract_all(rf"(?:\([^()]*\)|[^{separator}])+")
    piece = pl.element().str.replace_all(r"\s+", " ").str.strip_chars(" .")
    return found.list.eval(piece.filter(piece != ""))


def find_options(cells: pl.Series) -> MultiSelect:
    """The options that these filled cells combine, commonest first, or none if they are no such lists."""
    for separator in _SEPARATORS:
        if cells.str.contains(separator, literal=True).sum() < max(2, _COMBINED * len(cells)):
            continue
        lists = _rejoined(_pieces(cells, separator).to_list(), separator)
        counts = Counter(piece for pieces in lists for piece in pieces)
        ranked = sorted(counts, key=lambda piece: (-counts[piece], piece))[:LEVELS]
        labels = {piece: None for piece in ranked if counts[piece] >= max(2, len(cells) / 100)}
        combined = [pieces for pieces in lists if sum(piece in labels for piece in pieces) > 1]
        # In "Yes, often" and "Austin, TX" each piece keeps its place. An option's place depends on the others.
        places = defaultdict(set)
        for pieces in lists:
            for place, piece in enumerate(pieces):
                places[piece].add(place)
        if (
            sum(map(counts.__getitem__, labels)) >= _COVERED * counts.total()
            and len(combined) >= _COMBINED * len(cells)
            and sum(len(places[label]) > 1 for label in labels) >= max(2, len(labels) / 3)
        ):
            return MultiSelect(separator, tuple(labels))
    return MultiSelect()


def _rejoined(lists: list[list[str]], separator: str) -> list[list[str]]:
    """Pieces that only ever come together are one option with the separator in it."""
    counts = Counter(piece for pieces in lists for piece in pieces)
    pairs = Counter(pair for pieces in lists for pair in pairwise(pieces))
    joined = []
    for pieces in lists:
        whole = pieces[:1]
        for before, piece in pairwise(pieces):
            if separator == "," and counts[before] == counts[piece] == pairs[before, piece] > 2:
                whole[-1] += f", {piece}"
            else:
                whole.append(piece)
        joined.append(whole)
    return joined
