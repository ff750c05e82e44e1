"""The interface's words and number formats, in Korean and English."""

import math
import re
import tomllib
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

from moim.core.errors import MoimError
from moim.report.data import ReportData

LANGUAGES = ("ko", "en")


@cache
def strings(lang: str) -> dict[str, Any]:
    """One language's file."""
    return tomllib.loads(files("moim.report").joinpath(f"strings/{lang}.toml").read_text(encoding="utf-8"))


class Words:
    """Sentences about comments and topics, or about rows and groups, as the data calls for."""

    def __init__(self, data: ReportData, lang: str | None) -> None:
        self.lang = lang or ("ko" if data.language == "ko" else "en")
        if self.lang not in LANGUAGES:
            raise MoimError(f"The report has no language {lang!r}; choose {' or '.join(LANGUAGES)}.")
        self._strings = strings(self.lang)
        self._nouns = self._strings["nouns"]["table" if data.rows.text is None else "text"]
        self._recommends = data.verdict != "none"

    def __call__(self, key: str, n: int = 0, /, **values: object) -> str:
        """The sentence `key`, filled in. A pair of sentences is the singular and the plural for `n`."""
        sentence = self._strings["page"][key]
        if isinstance(sentence, list):
            sentence = sentence[n != 1]
        return str(sentence.format(n=f"{n:,}", **self._nouns, **values))

    def code(self, code: str) -> str:
        """The words for another layer's code, or the code itself if there are none."""
        return str(self._strings["codes"].get(code, code))

    def level(self, key: str) -> str:
        """A level's name. Of an arbitrary split, none is recommended."""
        return self.code("middle" if key == "recommended" and not self._recommends else key)

    def member(self, name: str) -> str:
        """A voter's name, such as "clauses (broad)", with each part that has a translation translated."""
        return re.sub(r"[^()]*[^() ]", lambda part: self._strings["members"].get(part[0], part[0]), name)

    def for_script(self) -> dict[str, str]:
        """The sentences that the browser completes; `$name` marks its blanks."""
        return {key: sentence.format(**self._nouns) for key, sentence in self._strings["script"].items()}


def percent(share: float) -> str:
    """A share as a percentage that never rounds to nothing or to everything."""
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1:
        return ">99.9%"
    return f"{share:.0%}" if share == 0 or share == 1 or 0.0995 <= share < 0.995 else f"{share:.1%}"


def number(value: object) -> str:
    """A cell or a statistic, to about three figures. Four digits take no comma, since they may be a year."""
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return "–"
    if not isinstance(value, int | float):
        return str(value)
    if 1000 <= abs(value) < 1e15:
        return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.0f}"
    return f"{value:.4g}" if abs(value) >= 100 else f"{value:.3g}"


def apart(first: float, second: float, show: Callable[[float], str] = number) -> tuple[str, str]:
    """Two figures that stand side by side, with as many more decimals as it takes to tell them apart."""
    shown, (scale, unit) = (show(first), show(second)), (100, "%") if show is percent else (1, "")
    decimals = len(shown[0].rstrip("%").partition(".")[2])
    while shown[0] == shown[1] and not math.isclose(first, second, rel_tol=1e-6) and decimals < 12:
        decimals += 1
        shown = f"{first * scale:.{decimals}f}{unit}", f"{second * scale:.{decimals}f}{unit}"
    return shown


def mean(value: float) -> str:
    """A mean rating."""
    return f"{value:.1f}" if 1 <= abs(value) < 100 else number(value)


def signed(value: float) -> str:
    """An impact on a rating."""
    text = f"{value:+.2f}"
    return text.replace("-", "−") if float(text) else "0.00"


def axis_top(share: float) -> float:
    """The first round percentage that is at least this share, and whose half is round too."""
    return next((top / 100 for top in (1, 2, 4, 6, 10, 16, 20, 30, 40, 50, 60, 80) if top / 100 >= share), 1.0)


def ratio_top(ratio: float) -> float:
    """The first round number that is at least this ratio and 2, and whose half is round too."""
    unit = 10 ** math.floor(math.log10(max(ratio, 2)))
    return next(step * unit for step in (2, 4, 6, 8, 10) if step * unit >= ratio)
