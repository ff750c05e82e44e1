"""Quotes as people and databases write them in a CSV file, to the standard ones that a strict parser takes."""

import re

from moim.core.errors import MoimError

_DOUBLED = r'"(?:[^"]++|"")*+"'
_BACKSLASHED = r'"(?:[^"\\]++|\\.)*+"'


def standard_quotes(text: str, separator: str, name: str) -> str:
    """The text with each cell that has stray or backslashed quotes written again. Stray quotes stay in their cell."""
    sep = re.escape(separator)
    end = rf"(?={sep}|\r?\n|\r?\Z)"
    # No standard cell has a backslash and one quote in its middle. After one that has, \", no longer ends a cell.
    backslashes = '\\"' in text and re.search(rf'\\"[^"{sep}\r\n]', text)
    quoted = rf'(?!"[^"]*\\"){_DOUBLED}' if backslashes else _DOUBLED
    standard = re.compile(rf'(?:[^"]*+(?<![^{sep}\n]){quoted}{end})*+[^"]*+')
    padding = "" if separator == "\t" else " *"
    other = re.compile(
        rf"{padding}(?P<backslashed>{_BACKSLASHED}){end}|{padding}(?P<doubled>{_DOUBLED}) *{end}"
        rf'|(?P<stray>(?:{_DOUBLED}|(?!"))[^{sep}\n]*?){end}',
        re.DOTALL,
    )
    pieces: list[str] = []
    done = 0
    while (quote := standard.match(text, done).end()) < len(text):  # type: ignore[union-attr]
        start = max(done, text.rfind(separator, done, quote) + 1, text.rfind("\n", done, quote) + 1)
        cell = other.match(text, start)
        if cell is None or _holds_rows(cell["stray"] or "", separator):
            row = re.sub(_DOUBLED, "", "".join(pieces) + text[done:start]).count("\n") + 1
            fault = "swallows the next rows" if cell else "never closes"
            raise MoimError(f'Row {row} of {name} opens a quote (") that {fault}. Close or remove it.')
        content = cell["stray"] or re.sub(r'\\(["\\])', r"\1", (cell["backslashed"] or "")[1:-1])
        pieces += [text[done:start], cell["doubled"] or '"' + content.replace('"', '""') + '"']
        done = cell.end()
    return "".join([*pieces, text[done:]])


def _holds_rows(cell: str, separator: str) -> bool:
    """Whether a cell runs on through whole rows and into one more, where a second stray quote closed it."""
    below = cell.split("\n")[1:]
    return bool(below) and (below[-1].startswith('"') or all(separator in line for line in below if line.strip()))
