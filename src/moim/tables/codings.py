"""A column in which a user has coded some comments, as people type it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

import polars as pl

from moim.core.errors import MoimError
from moim.core.privacy import mask
from moim.tables.cells import as_text
from moim.tables.numbers import MISSING

NO_TOPIC = -1
_NONE = frozenset({"none", "notopic", "nocode", "nothing", "없음", "해당없음", "해당사항없음", "주제없음"})
_OTHER = frozenset({"other", "others", "misc", "miscellaneous", "etc", "generalcomments", "기타", "그외", "일반의견"})
_SEPARATORS = re.compile(r"[,;|\n、]")
_PIECES = re.compile(r"[^\W_]+|[,;|\n、]")
_JOINERS = frozenset({",", "and", "및"})
_MOST_CODES, _LONGEST_NAME, _LISTED = 500, 100, 5


def _pieces(text: str) -> list[str]:
    found = _PIECES.findall(unicodedata.normalize("NFKC", text).casefold())
    return [piece if piece.isalnum() else "," for piece in found]


def code_key(name: str) -> str:
    """What spellings of a name share that differ only in case, spacing, width or punctuation other than commas."""
    return "".join(_pieces(name)).strip(",")


def is_catch_all(name: str) -> bool:
    """Whether the name stands for whatever has no other code."""
    return code_key(name) in _OTHER | _NONE


def coded_cells(column: pl.Series) -> pl.Series:
    """As text, with a line for each item of a list. Null is not yet coded, and "" is no topic."""
    if column.dtype == pl.Object:
        cells = ["\n".join(map(str, c)) or "[]" if isinstance(c, list | tuple | set) else c for c in column]
        column = pl.Series(column.name, [cell if cell is None else str(cell) for cell in cells], pl.String)
    if isinstance(column.dtype, pl.List | pl.Array):
        return column.cast(pl.List(pl.String)).list.join("\n").str.replace_all(r"(?m)^(\d+)\.0$", "$1")
    if column.dtype.is_nested():
        raise MoimError(f"Column {column.name!r} holds {column.dtype} values. Give codes as text or as lists.")
    text = as_text(column).str.strip_chars()
    blank = text.str.to_lowercase().is_in(list(MISSING - {"none"})).fill_null(True)
    return text.str.replace(r"^\[\s*\]$", "").set(blank, None)


def names_in(cells: pl.Series) -> list[str]:
    """The codes that `coded_cells` use, each as it is most often spelt."""

    def split(cell: str) -> Iterable[str]:
        listed = cell.startswith("[") and cell.endswith("]")  # a list that was saved as text
        parts = _SEPARATORS.split(cell[1:-1] if listed else cell)
        return (" ".join(unicodedata.normalize("NFC", part).split()).strip(" '\"#.") for part in parts)

    counts: Counter[str] = Counter()
    for cell, count in cells.drop_nulls().alias("cell").value_counts().rows():
        counts.update({name: count for name in split(cell) if code_key(name) not in _NONE | {""}})
    spelt: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        spelt.setdefault(code_key(name), name)
    for key, name in list(spelt.items()):  # 배송/가격 is two codes if both are used alone; 교환/환불 is otherwise one
        parts = [code_key(part) for part in re.split("[/+&]", name)]
        if len(parts) > 1 and all(part in spelt for part in parts):
            del spelt[key]
    if len(spelt) > _MOST_CODES or any(len(name) > _LONGEST_NAME for name in spelt.values()):
        raise MoimError(f"Column {cells.name!r} holds free text rather than codes. Name the column with your codes.")
    return [spelt[key] for key in sorted(spelt)]


@dataclass(frozen=True)
class Coding:
    """How to read the user's column: each way of writing a code, with the code's position or NO_TOPIC."""

    column: str
    codes: Mapping[str, int]

    @cached_property
    def _keys(self) -> dict[str, int]:
        keys = dict.fromkeys(_NONE | _OTHER, NO_TOPIC)
        keys |= {code_key(name).replace(",", ""): code for name, code in self.codes.items()}
        return keys | {code_key(name): code for name, code in self.codes.items()}

    def _read(self, cell: str) -> list[int] | None:
        """The longest names that spell the cell, whatever is between them; None if some of it is no name."""
        pieces, at, found = _pieces(cell), 0, []
        while at < len(pieces):
            ends = range(min(len(pieces), at + _LONGEST_NAME), at, -1)
            if end := next((end for end in ends if "".join(pieces[at:end]) in self._keys), 0):
                found.append(self._keys["".join(pieces[at:end])])
            elif pieces[at] not in _JOINERS:
                return None
            at = end or at + 1
        return [code for code in dict.fromkeys(found) if code != NO_TOPIC]

    def read(self, column: pl.Series) -> pl.Series:
        """A list of codes for each row, in the user's order, or null if it is not coded."""
        cells = coded_cells(column)
        found = {cell: self._read(cell) for cell in cells.drop_nulls().unique(maintain_order=True)}
        if unread := [cell for cell, codes in found.items() if codes is None]:
            raise MoimError(self._complaint(unread))
        lists = pl.Series([*found.values(), None], dtype=pl.List(pl.Int32))
        places = cells.replace_strict(list(found), range(len(found)), default=len(found), return_dtype=pl.Int64)
        return lists.gather(places)

    def _complaint(self, cells: list[str]) -> str:
        parts = (part.strip(" []'\"") for cell in cells for part in _SEPARATORS.split(cell))
        unknown = [part for part in dict.fromkeys(parts) if self._read(part) is None]
        names = {code_key(name): name for name in self.codes}

        def beside_nearest(name: str) -> str:
            nearest = get_close_matches(code_key(name), names, 1, 0.3)
            return repr(mask(name)[:_LONGEST_NAME]) + "".join(f" (nearest: {names[key]!r})" for key in nearest)

        listed = ", ".join(map(beside_nearest, unknown[:_LISTED]))
        more = f" and {len(unknown) - _LISTED:,} more" * (len(unknown) > _LISTED)
        return (
            f"Column {self.column!r} has names that match no code: {listed}{more}. "
            "Correct those cells, or add the names to the codebook."
        )
