"""Text files: bytes to text, and CSV with any common separator. Every cell stays the string that it was."""

import csv
import io
import re
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import polars as pl

from moim.core.errors import MoimError
from moim.core.progress import notice
from moim.tables import words
from moim.tables.header import HEAD_ROWS, find_header, under_header
from moim.tables.quotes import standard_quotes
from moim.tables.table import Table, check_width

_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp949", "cp1252"]
_SEPARATORS = "\t;,|"  # on a tie the earlier wins: commas also occur inside numbers and sentences
_NO_SEPARATOR = "\x1f"
_HEAD_CHARS = 2_000_000
_MOST_BROKEN = 0.2  # of the characters outside ASCII. Past this share the encoding is wrong, and not the file
_SPARE_COLUMNS = 50  # how far past the table's width a row is searched for cells


def read_text(path: Path, encoding: str | None) -> tuple[str, tuple[str, ...]]:
    """The text, without a byte-order mark or the code fence of something pasted from a chat, and any note on it."""
    raw, notes = path.read_bytes(), []
    if encoding:
        try:
            text = raw.decode(encoding, errors="replace")
        except LookupError:
            raise MoimError(f"There is no encoding {encoding!r}. Give another --encoding, such as cp949.") from None
        if "\ufffd" in text and (broken := text.count("\ufffd") - raw.decode(encoding, "ignore").count("\ufffd")):
            if broken > max(3, _MOST_BROKEN * (len(text) - len(text.encode("ascii", "ignore")))):
                raise MoimError(
                    f"{path.name} is not in {encoding}: {broken:,} characters fail. Give another --encoding."
                )
            notes.append(f"Broken characters in {path.name} ({broken:,}) were read as \ufffd.")
    else:
        # Comments are messy, so much mess is allowed. Wide chunks reach the few accents of an English file.
        best = charset_normalizer.from_bytes(
            raw, chunk_size=1_000_000, threshold=1.0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
        ).best()
        if best is None or (text := str(best)).count("\0", 0, 8) > 2:
            raise MoimError(
                f"{path.name} has broken characters, or is not text in UTF-8, UTF-16, CP949 or Windows-1252. "
                "Name its encoding to read it all the same: --encoding cp949 for Korean Excel, or --encoding utf-8."
            )
        if not best.encoding.startswith(("utf", "ascii")):
            notice(f"Read {path.name} as {best.encoding.upper()}; --encoding names another.")
    text = text.removeprefix("\ufeff")
    fenced = re.fullmatch(r"```\w*\r?\n(.*\n)```\s*", text, re.DOTALL)
    return fenced[1] if fenced else text, tuple(notes)


def _records(text: str, separator: str) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator)


def _is_aligned(lines: list[str]) -> bool:
    """Whether these are rows of numbers with spaces between, as NumPy and instruments write them."""
    numeric = all(re.fullmatch(r"[-+.\deE ]+", line) for line in lines)
    grouped = all(re.fullmatch(r"\d{1,3}( \d{3,4})+", line) for line in lines)  # thousands, or phone numbers
    return numeric and not grouped and len({len(line.split()) for line in lines} | {1}) == 2 and " " in lines[0].strip()


def _separator(head: str) -> str:
    """The separator that cuts most rows, a header among them, into the same number of cells.

    `csv.Sniffer` is misled by titles and quoted cells, and CleverCSV cuts a single column of comments at its commas.
    """

    def fit(separator: str) -> tuple[float, int]:
        rows = [row for row in islice(_records(head, separator), HEAD_ROWS) if row]
        widths = [len(row) for row in rows]
        width, count = max(Counter(widths).items(), key=lambda item: item[::-1], default=(1, 0))
        if width == 1:
            return 0, 0
        first = widths.index(width)
        share = count / (len(rows) - min(first, 5))
        if widths[0] == 1 and separator == ",":  # a title, or the name of one column whose cells have commas
            line = ",".join(rows[first])
            prose = ", " in line and (share < 1 or words.COMMENT.fullmatch(words.key(rows[0][0])))
            if prose or (share < 0.9 and width < 4) or re.fullmatch(r"\W*[\d,.]+\W*", line):
                return 0, 0
        return round(share, 1), -first

    best = max(_SEPARATORS, key=fit)
    if fit(best)[0] >= 0.5:
        return best
    # Rows may leave out their empty last cells, in which case only the header shows the separator.
    best = max(_SEPARATORS, key=lambda separator: len(next(_records(head, separator), [])))
    return best if len(next(_records(head, best), [])) > 1 else _NO_SEPARATOR


def _unwrapped(text: str) -> str | None:
    """The table inside a single column of quoted lines, as Excel saves a CSV file that it failed to split."""
    cells = ["".join(row) for row in islice(_records(text[:_HEAD_CHARS], _NO_SEPARATOR), HEAD_ROWS) if row]
    separator = _separator(head := "\n".join(cells))
    rows = list(_records(head, separator))
    if len(rows) < 3 or len(rows[0]) < 2 or any(len(row) != len(rows[0]) for row in rows[:-1]):
        return None
    if any(name.startswith(" ") or name.isdecimal() for name in rows[0]):  # a sentence, or 1,200
        return None
    return "\n".join("".join(row) for row in _records(text, _NO_SEPARATOR))


def _body(text: str, separator: str, width: int, skip: int, name: str) -> pl.DataFrame:
    """The rows after the first `skip`."""

    def read(spare: int) -> pl.DataFrame:
        numbered = f"{separator.join(map(str, range(width + spare)))}\n{text[start:]}".encode()
        return pl.read_csv(numbered, separator=separator, infer_schema=False, truncate_ragged_lines=spare > 0)

    top = text[:_HEAD_CHARS]
    above = _records(top, separator)
    list(islice(above, skip))
    start = sum(map(len, islice(io.StringIO(top, newline=""), above.line_num)))
    try:
        return read(0)
    except pl.exceptions.PolarsError:  # a row is too long, and Polars does not say which
        frame = read(_SPARE_COLUMNS)
    extra = frame[:, width:].select(pl.all().str.strip_chars().fill_null("") != "")
    for row in extra.select(pl.any_horizontal(pl.all()).arg_true().head(1)).to_series():
        raise MoimError(
            f"Row {skip + row + 1} of {name} has {width + _SPARE_COLUMNS - extra.row(row)[::-1].index(True)} cells "
            f"where the table has {width}. Put quotes around cells that contain {separator!r}."
        )
    return frame[:, :width]


def read_delimited(path: Path, encoding: str | None, header_row: int | None) -> Table:
    text, decoding = read_text(path, encoding)
    if "\n" not in text:
        text = text.replace("\r", "\n")
    if declared := re.match(r'"?sep=(.)"?\r?\n', text):  # Excel's own hint
        text = text[declared.end() :]
    if _is_aligned(text[:_HEAD_CHARS].splitlines()[1:20]):
        text = "\n".join("\t".join(line.split()) for line in text.removeprefix("#").splitlines())
    separator = declared[1] if declared else _separator(text[:_HEAD_CHARS])
    text = standard_quotes(text, separator, path.name)
    if separator == _NO_SEPARATOR and (inner := _unwrapped(text)):
        separator = _separator(inner[:_HEAD_CHARS])
        text = standard_quotes(inner, separator, path.name)
        decoding += ("Each line was quoted as one cell, and was split into its columns.",)
    head = list(islice(_records(text[:_HEAD_CHARS], separator), HEAD_ROWS))
    if not any(cell.strip() for row in head for cell in row):
        raise MoimError(f"{path.name} is empty. Give a file with a header and at least one row.")
    check_width(max(map(len, head)))
    header = find_header(head, header_row)
    if sum((cell or "").startswith(" ") for cell in header.cells) >= len(header.cells) / 2:  # as in `a, b`
        header = replace(header, cells=[(cell or "").lstrip() for cell in header.cells])
    below = head[header.skip :]
    width = len(header.cells) or (max(map(len, below)) if header_row == 0 else len(below[0]))
    if header.cells and len(below) > 1 and all(len(row) == width + 1 for row in below) and below[0][-1].strip():
        header, width = replace(header, cells=[None, *header.cells]), width + 1  # R's row names have no name
    frame, origins, notes = under_header(_body(text, separator, width, header.skip, path.name), header)
    kind = "tsv" if path.suffix.lower() == ".tsv" else "csv"
    return Table(frame, path.name, kind, decoding + notes, separator, origins=origins)
