"""The choices that shape an analysis."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Integral

from moim.codebook.topics import LEVELS
from moim.core.errors import MoimError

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

    def command(self, files: Sequence[str]) -> str:
        """A shell command that repeats the run on those files, or without any a Python call."""
        if not files:
            return f"moim.analyze({', '.join(['data', *(f'{k}={v!r}' for k, v in self.chosen().items())])})"
        words = ["moim", "analyze", *files]
        for name, value in self.chosen().items():
            for item in value if isinstance(value, tuple) else (value,):
                words += [_FLAGS.get(name, f"--{name}"), str(item)]
        return shlex.join(words)
