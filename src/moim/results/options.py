"""The choices that shape an analysis."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Integral
from pathlib import Path

from moim.codebook.topics import LEVELS
from moim.core.errors import MoimError
from moim.describe.trends import PERIODS

# The command's spelling, where it is not the option's own name.
_FLAGS = {
    "n_groups": "-k",
    "random_state": "--seed",
    "stop_words": "--stop-words",
    "header_row": "--header-row",
}


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keyword arguments of `analyze`, which documents them."""

    text: str | None = None
    label: str | None = None
    date: str | None = None
    rating: str | None = None
    codebook: str | None = None  # the name of its file, if it has one
    coded: str | None = None
    by: Sequence[str] = ()
    period: str | None = None
    n_groups: int | None = None
    random_state: int = 0
    level: str = "recommended"
    columns: Sequence[str] = ()
    exclude: Sequence[str] = ()
    model: str | None = None
    words: Sequence[str] = ()
    stop_words: Sequence[str] = ()
    sheet: str | None = None
    encoding: str | None = None
    header_row: int | None = None

    def __post_init__(self) -> None:
        if self.n_groups is not None and not (isinstance(self.n_groups, Integral) and self.n_groups >= 1):
            raise MoimError(f"The number of groups cannot be {self.n_groups!r}. Give 1 or more, or leave it out.")
        if not (isinstance(self.random_state, Integral) and 0 <= self.random_state < 2**32):
            raise MoimError(f"The seed cannot be {self.random_state!r}. Give a whole number from 0 to 4294967295.")
        if self.level not in LEVELS:
            raise MoimError(f"There is no level {self.level!r}. Choose from {', '.join(LEVELS)}.")
        if self.period not in (None, *PERIODS):
            raise MoimError(f"There is no period {self.period!r}. Choose from {', '.join(PERIODS)}.")
        for field in fields(self):
            value = getattr(self, field.name)
            if field.default == ():
                value = (value,) if isinstance(value, str) else tuple(map(str, () if value is None else value))
            elif isinstance(value, Integral):
                value = int(value) if field.name in ("n_groups", "random_state", "header_row") else str(value)
            object.__setattr__(self, field.name, value)

    def chosen(self) -> dict[str, object]:
        """The options that differ from their defaults."""
        return {f.name: getattr(self, f.name) for f in fields(self) if getattr(self, f.name) != f.default}

    def command(self, files: Sequence[str], flags: Sequence[str] = ()) -> str:
        """A shell command that repeats the run on those files, or without any a Python call."""
        if not files:
            return f"moim.analyze({', '.join(['data', *(f'{k}={v!r}' for k, v in self.chosen().items())])})"
        given = dict(zip(flags[::2], flags[1::2], strict=True))
        vectors = ["--vectors", given["--vectors"]] if "--vectors" in given else []
        return shell_command(["moim", "analyze", *files, *self.flags(), *vectors])

    def flags(self) -> list[str]:
        """The command's words for the options that differ from their defaults."""
        words = []
        for name, value in self.chosen().items():
            for item in value if isinstance(value, tuple) else (value,):
                words += [_FLAGS.get(name, f"--{name}"), str(item)]
        return words


def shell_command(words: Sequence[str]) -> str:
    """With double quotes where they will do, since Windows's command prompt knows no others."""

    def quoted(word: str) -> str:
        if re.fullmatch(r"[\w./:-]+", word):
            return word
        return shlex.quote(word) if re.search(r'["$`\\!]', word) else f'"{word}"'

    return " ".join(map(quoted, words))


def as_typed(path: Path) -> str:
    """The way to a file from the working folder, or only its name if the way would show the user's own folders."""
    path, here = path.absolute().parent.resolve() / path.name, Path.cwd()
    if path.is_relative_to(here):
        return path.relative_to(here).as_posix()
    beside = path.is_relative_to(here.parent) and not Path.home().is_relative_to(here)
    return f"../{path.relative_to(here.parent).as_posix()}" if beside else path.name
