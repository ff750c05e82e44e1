"""Puts what other layers wrote into the page's language: notes, periods, and moim's own words in groups' names.

A result stores them as text, and any result can be shown in either language, so they are recognised by their form.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache

import polars as pl

from moim.describe.facts import CategoryTrait, Crosstab, Trend
from moim.describe.profiles import PHRASES
from moim.report.data import Group, Level, ReportData
from moim.report.redact import redact
from moim.report.words import Words, strings


def for_reader(data: ReportData, lang: str | None) -> tuple[ReportData, Words]:
    """The data as a reader may see it, masked and in one language, and that language's words."""
    data = redact(data)
    words = Words(data, lang)
    lang, names = words.lang, Names(data.rows.cells, words.lang, is_table=data.rows.text is None)

    def group(each: Group) -> Group:
        traits = [
            replace(trait, value=names.value(trait.value)) if isinstance(trait, CategoryTrait) else trait
            for trait in each.traits
        ]
        name = each.name if each.named_by_user else names.name(each.name)
        return replace(each, name=name, traits=traits, trend=each.trend and _trend(each.trend, lang))

    def crosstab(table: Crosstab) -> Crosstab:
        if data.rows.cells.schema.get(table.column) != pl.Date:
            return table
        return replace(table, values=[value and _period(value, lang) for value in table.values])

    def level(each: Level) -> Level:
        return replace(each, groups=list(map(group, each.groups)), crosstabs=list(map(crosstab, each.crosstabs)))

    return replace(
        data,
        source=sentence(data.source, lang),
        levels=list(map(level, data.levels)),
        notes=[sentence(note, lang) for note in data.notes],
        mismatches=[sentence(note, lang) for note in data.mismatches],
    ), words


def sentence(english: str, lang: str, more: Mapping[str, str] | None = None) -> str:
    """As `more` or the language's `[notes]` have it, or else unchanged."""
    for form, translation in (*(more or {}).items(), *strings(lang)["notes"].items()):
        if found := _pattern(form).fullmatch(english):
            blanks = found.groupdict().items()
            return str(translation.format(**{k: sentence(v, lang, more) if k.endswith("_") else v for k, v in blanks}))
    return english


@cache
def _pattern(form: str) -> re.Pattern[str]:
    """What matches a format string, once it is filled in. Blanks called n, m and k hold numbers."""

    def blank(name: str) -> str:
        return f"(?P<{name or 'only'}>{'[-0-9.,]+' if name in ('n', 'm', 'k') else '.+?'})"

    pieces = enumerate(re.split(r"\{(\w*)\}", form))
    return re.compile("".join(blank(piece) if i % 2 else re.escape(piece) for i, piece in pieces), re.DOTALL)


def _period(name: str, lang: str) -> str:
    return re.sub(r"^(\d{4}) Q(\d)$", strings(lang)["names"]["quarter"].format(r"\1", r"\2"), name)


def _trend(trend: Trend, lang: str) -> Trend:
    shift = trend.shift and replace(trend.shift, since=_period(trend.shift.since, lang))
    return replace(trend, periods=[_period(name, lang) for name in trend.periods], shift=shift)


class Names:
    """Turns the other language's phrases into this one's. Columns, cells and comments' words stay as they are."""

    def __init__(self, cells: pl.DataFrame, lang: str, *, is_table: bool) -> None:
        self.cells, self.is_table = cells, is_table
        self.own, self.other = (
            PHRASES[each] | strings(each)["names"] for each in (lang, "en" if lang == "ko" else "ko")
        )

    def name(self, name: str) -> str:
        if not self.is_table:
            return self._swapped(name, "general", "other", "stray", "sample") or name
        if found := re.fullmatch(r"(.+)( \(\d+\)| \+)", name):  # what tells twins apart
            return self.name(found[1]) + found[2]
        if inner := self._blank(name, "tier"):
            return str(self.own["tier"].format(self.name(inner)))
        if (number := self._blank(name, "group")) and number.isdecimal():
            return str(self.own["group"].format(number))
        parts = name.split(", ")
        if (inner := self._blank(name, "often")) and not self._height(parts[-1]):
            return str(self.own["often"].format(self._answer(inner)))
        translated = (self._height(part, first=not i) or self._answer(part) for i, part in enumerate(parts))
        return self._swapped(name, "skipped", "answered", "plain", "other") or ", ".join(translated)

    def value(self, value: str) -> str:
        """Such as "no answer" or "Agree or higher", unless a cell says just that."""
        swapped = self._swapped(value, "blank", "up", "down")
        in_cells = swapped and any((column == value).any() for column in self.cells.select(pl.col(pl.String)))
        return value if in_cells or not swapped else swapped

    def _height(self, part: str, first: bool = False) -> str | None:
        """Of a part such as "high age", if there is such a column."""
        for key in ("high", "low", "mid"):
            column = self._blank(part, key) or self._blank(part[:1].lower() + part[1:], key)
            if column and any(column.rstrip("…") in " ".join(name.split()) for name in self.cells.columns):
                return str((self.own[key].capitalize() if first else self.own[key]).format(column))
        return None

    def _answer(self, part: str) -> str:
        """Of a part such as "age: no answer"."""
        column, colon, value = part.rpartition(": ")
        return column + colon + self.value(value) if colon else part

    def _blank(self, text: str, key: str) -> str | None:
        found = _pattern(self.other[key]).fullmatch(text)
        return found["only"] if found else None

    def _swapped(self, text: str, *keys: str) -> str | None:
        """By the first of these phrases that is the whole text."""
        matches = ((key, _pattern(self.other[key]).fullmatch(text)) for key in keys)
        return next((self.own[key].format(*found.groups()) for key, found in matches if found), None)
