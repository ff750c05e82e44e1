"""Text files: bytes to text, and CSV with any common separator. Every cell stays the string that it was."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import charset_normalizer
import polars as pl

from moim.core.errors import MoimError
from moim.tables.header import HEAD_ROWS, find_header, under_header
from moim.tables.table import Table, check_width

_ENCODINGS = ["utf_8", "utf_16", "cp949", "cp1252"]
_SEPARATORS = "\t;,|"  # on a tie the earlier wins: commas also occur inside numbers and sentences
_NO_SEPARATOR = "\x1f"
_HEAD_CHARS = 4_000_000


def read_text(path: Path, encoding: str | None) -> str:
    raw = path.read_bytes()
    try:
        if encoding:
            return raw.decode(encoding).removeprefix("\ufeff")
        match = charset_normalizer.from_bytes(raw, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    except (LookupError, UnicodeError) as error:
        raise MoimError(f"{path.name} cannot be read as {encoding} ({error}). Give another --encoding.") from None
    if match is None:
        raise MoimError(
            f"{path.name} is not text in UTF-8, UTF-16, CP949 or Windows-1252. If it is text, name its --encoding."
        )
    return str(match).removeprefix("\ufeff")


def _records(text: str, separator: str) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=_is_spaced(text, separator))


def _is_spaced(text: str, separator: str) -> bool:
    """Whether a space comes between separators and opening quotes, as in `1, "a, b"`."""
    head = text[:20_000]
    return f'{separator}"' not in head and bool(re.search(f'{re.escape(separator)} "[^"]+"[,;|\t\r\n]', head))


def _separator(head: str) -> str:
    """The separator that cuts most rows, a header among them, into the same number of cells."""

    def fit(separator: str) -> tuple[float, int]:
        rows = [row for row in islice(_records(head, separator), HEAD_ROWS) if row]
        widths = [len(row) for row in rows]
        width, count = max(Counter(widths).items(), key=lambda item: item[::-1], default=(1, 0))
        if width == 1:
            return 0, 0
        first = widths.index(width)
        # Below a one-cell header, commas belong to the sentences or numbers of a single column.
        if first and widths[0] == 1 and any(cell[:1].isdigit() or len(cell) > 40 for cell in rows[first]):
            return 0, 0
        return round(count / (len(rows) - min(first, 5)), 1), -first

    best = max(_SEPARATORS, key=fit)
    if fit(best)[0] >= 0.5:
        return best
    # Rows may leave out their empty last cells, in which case only the header shows the separator.
    best = max(_SEPARATORS, key=lambda separator: len(next(_records(head, separator), [])))
    return best if len(next(_records(head, best), [])) > 1 else _NO_SEPARATOR


def _hand_written(text: str, separator: str, width: int, skip: int, name: str) -> pl.DataFrame:
    """Read as a spreadsheet would, which forgives stray quotes, or name the line at fault."""
    end = "\ue000"  # a last line that an unclosed quote would swallow
    rows = list(islice(_records(f"{text}\n{end}", separator), skip, None))
    if not rows or rows.pop() != [end]:
        raise MoimError(
            f'Row {skip + len(rows) + 1} of {name} opens a quote (") that never closes. Close or remove it.'
        )
    for number, row in enumerate(rows, skip + 1):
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
    separator = declared[1] if declared else _separator(text[:_HEAD_CHARS])
    reader = _records(text[:_HEAD_CHARS], separator)
    head = list(islice(reader, HEAD_ROWS))
    if not any(cell.strip() for row in head for cell in row):
        raise MoimError(f"{path.name} is empty. Give a file with a header and at least one row.")
    check_width(max(map(len, head)))
    header = find_header(head)
    width = len(header.cells) or len(head[header.skip])
    if header.cells and all(len(row) == width + 1 for row in head[header.skip :]) and len(head) > header.skip + 1:
        if any(row[-1] for row in head[header.skip :]):  # R writes row names without a name above them
            header, width = type(header)([None, *header.cells], header.skip, header.notes), width + 1
    try:
        if _is_spaced(text, separator):
            raise pl.exceptions.ComputeError
        above = _records(text[:_HEAD_CHARS], separator)
        list(islice(above, header.skip))
        start = sum(map(len, islice(io.StringIO(text[:_HEAD_CHARS], newline=""), above.line_num)))  # type: ignore[attr-defined]
        names = separator.join(map(str, range(width)))
        body = pl.read_csv(f"{names}\n{text[start:]}".encode(), separator=separator, infer_schema=False)
    except pl.exceptions.PolarsError:
        body = _hand_written(text, separator, width, header.skip, path.name)
    frame, notes = under_header(body, header)
    return Table(frame, path.name, "tsv" if path.suffix.lower() == ".tsv" else "csv", notes, separator)
