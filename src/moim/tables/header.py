"""Finds the table on a sheet: below any title, above any total, without the empty rows and columns."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from moim.core.errors import MoimError
from moim.core.types import Array
from moim.tables import words
from moim.tables.numbers import MISSING
from moim.tables.surveys import survey_header
from moim.tables.table import column_names, numbered

HEAD_ROWS = 200  # rows that the search looks at
_TITLE_ROWS = 20  # how far down the header may be

_VALUE = re.compile(r"[-+(₩$€£]{0,2}\.?\d[\d.,:/ T-]*([eE][-+]?\d+)?[%)원]?")  # a number or a date
_TOTAL = re.compile(r"(grand )?totals?|sum|합\s*계|총\s*계|총\s*합계?|계", re.IGNORECASE)
_SUBTOTALS = ("소계", "소 계", "Subtotal", "subtotal", "SUBTOTAL")
_POLITE_ENDING = re.compile(r"([어아해예에네세돼져려와워나라데고군]요|니다)[\Wㄱ-ㅣ]*$")
_CASUAL = re.compile(r"[ㄱ-ㅣ\U0001F300-\U0001FAFF]|([!~]|\^\^|\.\.)$")  # as no header is written
_REQUEST = re.compile(r"(주세요|바랍니다|부탁드립니다|나요|가요)\W*$")
# What a questionnaire asks and a customer hardly does.
_INSTRUCTION = re.compile(
    r"(고르|골라|선택|체크|표시|입력|기입|기재|작성|적어|적으|평가)(하여|해|하)? ?주?"
    r"(세요|십시오|시오|시기 바랍니다)\W*(\(.*\))?$|(복수|중복) ?(응답|선택)|^Q\d+\W|"
    r"(?i:^(\d+\W+)?(please )?(describe|tell us|select|choose|rate|explain|specify|share|list) |all that apply)"
)

type Cells = Sequence[str | None]


@dataclass(frozen=True)
class Header:
    """The cells that name the columns, and how many rows of the sheet come before the data."""

    cells: Cells
    skip: int
    notes: tuple[str, ...]


def _filled(row: Cells) -> dict[int, str]:
    return {j: text for j, cell in enumerate(row) if cell and (text := cell.strip())}


def _has_values(row: dict[int, str]) -> bool:
    return any(_VALUE.fullmatch(cell) for cell in row.values())


def _top(rows: list[dict[int, str]]) -> int:
    """The first row of the table proper."""
    used = [i for i, row in enumerate(rows) if row]
    width = int(np.quantile([len(rows[i]) for i in used], 0.75, method="higher"))
    near = used[:_TITLE_ROWS]
    if width == 1:  # a title looks like any other row, so it takes a known name or a gap to tell
        named = (i for i in near[:5] if len(rows[i]) > 1 or words.COMMENT.fullmatch(words.key(*rows[i].values())))
        sizes = [len(max(rows[i].values())) for i in used[:2]]
        titled = (
            len(used) > 2 and used[1] > used[0] + 1 and all(rows[used[1] : used[-1]]) and sizes[1] < min(sizes[0], 16)
        )
        return next(named, used[titled])
    top = next((i for i in near if len(rows[i]) > width / 2), used[0])
    if len(rows[top]) <= 2 and (len(rows[top]) < width or _has_values(rows[top]) or top > used[0]):
        # Lines such as "Exported, 2026-03-04" end at an empty row, which a full row of names follows.
        after = next((i for i in near if i > top and (not rows[i - 1] or len(rows[i]) > 2)), None)
        if after and not rows[after - 1] and len(rows[after]) >= width and not _has_values(rows[after]):
            return after
        # With no empty row, the names are the first full row, if they stand over numbers or include a known one.
        full = next((i for i in near if len(rows[i]) >= width), top)
        if full > top and not _has_values(rows[full]):
            over = [rows[full].get(j, "").lower() for j in _value_columns([rows[i] for i in near if i > full])]
            known = any(words.COMMENT.fullmatch(words.key(cell)) for cell in rows[full].values())
            if known or (over and MISSING.isdisjoint(over)):
                return full
    return top


def _value_columns(body: list[dict[int, str]]) -> list[int]:
    """The columns that mostly hold numbers or dates."""
    balance: dict[int, int] = {}
    for row in body:
        for j, cell in row.items():
            if cell.lower() not in MISSING:
                balance[j] = balance.get(j, 0) + (1 if _VALUE.fullmatch(cell) else -4)
    return sorted(j for j, votes in balance.items() if votes > 0)


def _is_data(row: dict[int, str], columns: list[int]) -> bool:
    """Whether the row has numbers where the rows below do, other than a run such as 0, 1, 2 or 2024, 2025."""
    cells = [row[j] for j in columns if j in row and row[j].lower() not in MISSING]
    if not cells or not all(_VALUE.fullmatch(cell) for cell in cells):
        return False
    if len(cells) > 3 and all(re.match(r"\d{4}[-./]\d\d?($|[-./])", cell) for cell in cells):
        return cells != sorted(set(cells))
    if len(cells) >= 12 and all(re.fullmatch(r"\d+(\.\d+)?", cell) for cell in cells):  # such as wavelengths
        return abs(np.sign(np.diff([float(cell) for cell in cells])).sum()) < len(cells) - 1
    if not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        return True
    steps = set(np.diff([int(cell) for cell in cells]).tolist())
    return not (len(steps) == 1 and min(steps) > 0 and (len(cells) > 3 or cells[0] == "0" or len(cells[0]) == 4))


def _is_sentence(cell: str) -> bool:
    """A comment, and not a name or a survey's question."""
    named = words.COMMENT.search(words.key(cell))
    if _POLITE_ENDING.search(cell) and not cell.endswith("?"):
        return not (named and _REQUEST.search(cell))
    return len(cell.split()) > 3 and cell[-1] in ".!요다" and not named


def _is_name(cell: str) -> bool:
    named = (pattern.search(words.key(cell)) for pattern in (words.COMMENT, words.TITLE, words.NAME, words.CODED))
    return any(named) or bool(words.QUESTION.search(cell) or re.fullmatch(r"[a-z]+(_\w+)+", cell))


def _has_comment(row: dict[int, str], body: list[dict[int, str]]) -> bool:
    """Whether a row is somebody's answer. A survey's statement ("만족합니다") has few different answers below it."""
    if any(map(_INSTRUCTION.search, row.values())):
        return False
    if len(row) == 1:
        (cell,) = row.values()
        return _is_sentence(cell) or (not _is_name(cell) and (row in body or bool(_CASUAL.search(cell))))
    stated = (j for j, cell in row.items() if _POLITE_ENDING.search(cell) and not _REQUEST.search(cell))
    varied = (j for j in stated if len({below.get(j) for below in body}) > max(8, len(body) / 2))
    return any(_is_sentence(row[j]) for j in varied)


def _is_heading(row: dict[int, str], columns: list[int], width: int) -> bool:
    """Whether the row has no number, and has either names over most columns of numbers or units and nothing else."""
    if not row or _has_values(row):
        return False
    names = {cell for j, cell in row.items() if j in columns and cell.lower() not in MISSING}
    units = all(cell == "-" or (j in columns and cell.lower() not in MISSING) for j, cell in row.items())
    bracketed = all(cell[0] in "([" for cell in row.values())
    return len(names) >= max(2, len(columns) / 2) or bool(columns and (bracketed or (units and len(row) < width)))


def find_header(head: Sequence[Cells], header_row: int | None = None) -> Header:
    """The header among the first rows of a sheet, some of which must be filled."""
    rows = [_filled(row) for row in head]
    if header_row is not None:
        if not 0 <= header_row <= len(rows) or (header_row and not rows[header_row - 1]):
            raise MoimError(
                f"Row {header_row} cannot be the header. Give a filled row from 1 to {len(rows)}, or 0 for none."
            )
        return Header(head[header_row - 1] if header_row else [], header_row, ())
    top = _top(rows)
    for start in range(top + 1):
        if survey := survey_header(rows[start:]):
            questions, end = survey[0], start + survey[1]
            note = f"Rows {start + 1} to {end} are a survey's header, and were joined into the questions' names."
            return Header([questions.get(j) for j in range(max(questions) + 1)], end, (note,))
    notes = []
    if any(rows[:top]):
        notes.append(f"The table starts on row {top + 1}; the rows above it were taken as a title.")
    body = [row for row in rows[top + 1 :] if row][:30]
    columns = _value_columns(body[1:] or body)
    if _is_data(rows[top], columns) or (not columns and _has_comment(rows[top], body)):
        return Header([], top, (*notes, "The first row holds data, not names, so the columns are numbered."))
    if len(body) > 3 and _is_heading(rows[top + 1], columns, len(rows[top])):
        upper, lower = rows[top], rows[top + 1]
        names = lower if len(set(lower.values())) > len(set(upper.values())) else upper
        cells = [names.get(j) or upper.get(j) or lower.get(j) for j in range(max(*upper, *lower) + 1)]
        return Header(cells, top + 2, (*notes, f"Rows {top + 1} and {top + 2} were both taken as the header."))
    if len(rows[top]) == 1 and not columns and all(len(row) == 1 for row in body) and not _is_name(*rows[top].values()):
        notes.append("The first line was taken as the column's name. If it is an answer, add --header-row 0.")
    return Header(head[top], top + 1, tuple(notes))


def _blank(column: pl.Series) -> pl.Series:
    return (column.str.strip_chars() == "").fill_null(True) if column.dtype == pl.String else column.is_null()


def under_header(body: pl.DataFrame, header: Header) -> tuple[pl.DataFrame, Array, tuple[str, ...]]:
    """The rows below the header as a named table, their origins, and the notes on what was left out."""
    cells = [*header.cells, *[None] * body.width][: body.width]
    kept = [j for j, column in enumerate(body) if (cells[j] or "").strip() or not _blank(column).all()]
    frame = body[:, kept]
    frame.columns = column_names(cells[j] for j in kept)
    if frame.width == 1:  # here an empty string, unlike an empty line, is somebody's empty answer
        rows, notes = np.flatnonzero(frame.to_series().is_not_null()), list[str]()
    else:
        names = {name: cells[j] or "" for name, j in zip(frame.columns, kept, strict=True)}
        filled = _without(frame, np.arange(frame.height), _blank)
        own = _without(frame, filled, lambda column: column.cast(pl.String).fill_null("") == names[column.name])
        rows, notes = _without_totals(frame, own)
        if repeats := len(filled) - len(own):
            notes.insert(0, f"Repeats of the header ({repeats:,}) were left out.")
    return frame[rows] if len(rows) < frame.height else frame, numbered(rows + header.skip + 1), (*header.notes, *notes)


def _without(frame: pl.DataFrame, rows: Array, test: Callable[[pl.Series], pl.Series]) -> Array:
    """These rows, less those whose every cell passes the test."""
    passing = rows
    for column in frame:
        if len(passing):
            passing = passing[test(column.gather(passing)).to_numpy()]
    return np.setdiff1d(rows, passing, assume_unique=True)


def _without_totals(frame: pl.DataFrame, rows: Array) -> tuple[Array, list[str]]:
    """These rows without the footnotes, total and subtotals, and a note on each."""
    notes = []
    while len(rows) > 2 and _is_footnote(frame.row(rows[-1])):
        rows = rows[:-1]
        notes = ["The lines below the table that start with ※ were taken as footnotes and left out."]
    if len(rows) > 2:
        for name, cell in list(frame.row(rows[-1], named=True).items())[:2]:
            if isinstance(cell, str) and _TOTAL.fullmatch(cell.strip()) and (frame[name][rows] == cell).sum() == 1:
                rows = rows[:-1]
                notes.append(f"The last row, {cell.strip()!r}, is a total and was left out.")
    for name in frame.columns[:2]:
        if frame[name].dtype == pl.String:
            subtotal = frame[name].is_in(_SUBTOTALS).fill_null(False).to_numpy()[rows]
            if 0 < subtotal.sum() <= len(rows) / 3:
                rows = rows[~subtotal]
                notes.append(f"{subtotal.sum():,} rows are subtotals and were left out.")
    return rows, notes


def _is_footnote(row: tuple[object, ...]) -> bool:
    return str(row[0]).startswith("※") and not any(cell not in (None, "") for cell in row[1:])
