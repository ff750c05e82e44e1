"""Text files: bytes to text, and CSV with any common separator. Every cell stays the string that it was."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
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
from moim.tables.table import Table, check_width

_ENCODINGS = ["utf_8", "utf_16", "cp949", "cp1252"]
_SEPARATORS = "\t;,|"  # on a tie the earlier wins: commas also occur inside numbers and sentences
_NO_SEPARATOR = "\x1f"
_HEAD_CHARS = 2_000_000


def read_text(path: Path, encoding: str | None) -> str:
    """The file's text, without a byte-order mark or the code fence of something pasted from a chat."""
    raw = path.read_bytes()
    if encoding:
        try:
            text = raw.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise MoimError(f"{path.name} cannot be read as {encoding} ({error}). Give another --encoding.") from None
    else:
        # Comments are messy, so no amount of mess rules an encoding out, and bytes are never valid UTF-8 by chance.
        found = charset_normalizer.from_bytes(raw, threshold=1e9, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
        best = min(found, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
        text = str(best)
        if best is None or text.count("\0", 0, 40) * 4 > len(text[:40]):
            raise MoimError(
                f"{path.name} is not text in UTF-8, UTF-16, CP949 or Windows-1252. If it is text, name its --encoding."
            )
        if not best.encoding.startswith(("utf", "ascii")):
            notice(f"Read {path.name} as {best.encoding.upper()}; --encoding names another.")
    text = text.removeprefix("\ufeff")
    fenced = re.fullmatch(r"```\w*\r?\n(.*\n)```\s*", text, re.DOTALL)
    return fenced[1] if fenced else text


def _records(text: str, separator: str) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=_is_spaced(text, separator))


def _is_spaced(text: str, separator: str) -> bool:
    """Whether a space comes between separators and opening quotes, as in `1, "a, b"`."""
    head = text[:20_000]
    return f'{separator}"' not in head and bool(re.search(f'{re.escape(separator)} "[^"]+"[,;|\t\r\n]', head))


def _is_aligned(lines: list[str]) -> bool:
    """Whether these are rows of numbers with spaces between, as NumPy and instruments write them."""
    numeric = all(re.fullmatch(r"[-+.\deE ]+", line) for line in lines)
    grouped = all(re.fullmatch(r"\d{1,3}( \d{3,4})+", line) for line in lines)  # thousands, or phone numbers
    return numeric and not grouped and len({len(line.split()) for line in lines} | {1}) == 2 and " " in lines[0].strip()


def _separator(head: str) -> str:
    """The separator that cuts most rows, a header among them, into the same number of cells."""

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


def _body(text: str, separator: str, width: int, skip: int, name: str) -> pl.DataFrame:
    """The rows after the first `skip`. Polars is fast but strict, and does not say which row it objects to."""
    top = text[:_HEAD_CHARS]
    above = _records(top, separator)
    list(islice(above, skip))
    start = sum(map(len, islice(io.StringIO(top, newline=""), above.line_num)))
    if not _is_spaced(text, separator):
        with suppress(pl.exceptions.PolarsError):
            numbered = f"{separator.join(map(str, range(width)))}\n{text[start:]}"
            return pl.read_csv(numbered.encode(), separator=separator, infer_schema=False)
    return _hand_written(text, separator, width, skip, name)


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    """Whether a cell runs on through whole rows and into one more, where a second stray quote closed it."""
    *rows, last = cell.split("\n")[1:]
    return separator in last and all(row.count(separator) >= width - 1 for row in rows)


def _hand_written(text: str, separator: str, width: int, skip: int, name: str) -> pl.DataFrame:
    """Read as a spreadsheet would, which forgives stray quotes, or name the row at fault."""
    end = "\ue000"  # a last line that an unclosed quote would swallow
    rows = list(islice(_records(f"{text}\n{end}", separator), skip, None))
    if not rows or rows.pop() != [end]:
        raise MoimError(
            f'Row {skip + len(rows) + 1} of {name} opens a quote (") that never closes. Close or remove it.'
        )
    for number, row in enumerate(rows, skip + 1):
        if width > 1 and any(_holds_rows(cell, separator, width) for cell in row if "\n" in cell):
            raise MoimError(
                f'Row {number} of {name} opens a quote (") that swallows the next rows. Close or remove it.'
            )
        if any(cell.strip() for cell in row[width:]):
            raise MoimError(
                f"Row {number} of {name} has {len(row)} cells where the table has {width}. "
                f"Put quotes around cells that contain {separator!r}."
            )
    columns = {str(j): [row[j] or None if j < len(row) else None for row in rows] for j in range(width)}
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.String))


def read_delimited(path: Path, encoding: str | None) -> Table:
    text = read_text(path, encoding)
    if "\n" not in text:
        text = text.replace("\r", "\n")
    if declared := re.match(r'"?sep=(.)"?\r?\n', text):  # Excel's own hint
        text = text[declared.end() :]
    if _is_aligned(text[:_HEAD_CHARS].splitlines()[1:20]):
        text = "\n".join("\t".join(line.split()) for line in text.removeprefix("#").splitlines())
    top = text[:_HEAD_CHARS]
    separator = declared[1] if declared else _separator(top)
    head = list(islice(_records(top, separator), HEAD_ROWS))
    if not any(cell.strip() for row in head for cell in row):
        raise MoimError(f"{path.name} is empty. Give a file with a header and at least one row.")
    check_width(max(map(len, head)))
    header = find_header(head)
    width, below = len(header.cells) or len(head[header.skip]), head[header.skip :]
    if header.cells and len(below) > 1 and all(len(row) == width + 1 for row in below) and below[0][-1].strip():
        header, width = replace(header, cells=[None, *header.cells]), width + 1  # R's row names have no name
    frame, notes = under_header(_body(text, separator, width, header.skip, path.name), header)
    return Table(frame, path.name, "tsv" if path.suffix.lower() == ".tsv" else "csv", notes, separator)
