"""The facts about one column that the rules go by. Each is worked out when it is first asked for."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from moim.tables import ratings, words
from moim.tables.answers import MultiSelect, find_options
from moim.tables.cells import as_categories, as_text
from moim.tables.columns import holds_numbers, mixture, native, without
from moim.tables.dates import Days, are_times_of_day, read_days, without_placeholders
from moim.tables.numbers import Numbers, common_mark, find_sentinels, is_missing, plain_unit, read_numbers
from moim.tables.table import Table
from moim.tables.units import is_known

FEW = 20  # no more values than this may be a closed list, whatever they look like
_MOST_FLAGS = 30  # past this many, two-valued columns are a matrix of numbers and not single categories
_SAMPLE = 1000  # cells that stand for a column's wording
_TEXTS = (pl.String, pl.Categorical, pl.Enum, pl.Time)
_GRAMMAR = (
    r"[가-힣](?:요|니다|[는었았했였겠한하된좋없있같싶]다|죠|는데|지만|[아어해]서|[없있좋했됐]음|[안불편]됨)(?:[^가-힣]|$)|"
    r"[가-힣][은는을를] |(?i)\b(?:the|is|was|are|were|i|it|my|we|you|they|not|no|but|very|too|to|have|has|\w+n't)\b"
)
# Lists, JSON, tagged or split morphemes, and orders such as `김밥/1(단무지(많이))+만두/2`.
_MACHINE_MADE = r"""^\s*[\[{(]+["'{(]|\)\)|\S/\d+[(+,]|\S/[A-Z][A-Za-z]{1,5} | (?:은|는|을|를|어요|습니다|n't) """


@dataclass(frozen=True)
class Profile:
    """`values` are the `cells` as numbers if they are numbers, read with the decimal mark `style` in `unit`."""

    cells: pl.Series
    values: pl.Series | None
    style: str
    unit: str
    sentinels: str
    n_rows: int  # of the data, of which the cells may be a sample
    unusable: bool  # nested, binary, or a time of day
    in_block: bool  # of a long numbered series
    unnamed: bool  # of an array
    in_survey: bool
    is_flag: bool  # has two neighbouring values, as few of the table's columns do
    is_lone: bool  # has one value and blanks
    beside_lone: bool

    @cached_property
    def key(self) -> str:
        return words.key(self.cells.name)

    def named(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(self.key))

    @property
    def is_question(self) -> bool:
        return bool(words.QUESTION.search(self.cells.name))

    @property
    def is_reply(self) -> bool:
        return self.named(words.REPLY) and not self.is_question

    @property
    def is_words(self) -> bool:
        return self.values is None and not self.unusable and not self.cells.dtype.is_temporal()

    @cached_property
    def present(self) -> pl.Series:
        """The numbers, or the text that says something."""
        if self.values is not None:
            return self.values.drop_nulls()
        text = self.cells.cast(pl.String).drop_nulls()
        return text.filter(~is_missing(text))

    @cached_property
    def counts(self) -> pl.Series:
        """How often each value occurs. Among words, 없음 and None are values."""
        if self.values is not None:
            return self.present.unique_counts()
        text = self.cells.cast(pl.String).drop_nulls()
        counts = text.unique_counts()
        return as_categories(text).drop_nulls().unique_counts() if len(counts) <= _SAMPLE else counts

    @cached_property
    def distinct(self) -> int:
        return self.present.n_unique() if self.values is not None else len(self.counts)

    @property
    def filled(self) -> int:
        return len(self.present)

    @property
    def is_varied(self) -> bool:
        return self.distinct > self.filled / 2

    @property
    def has_many(self) -> bool:
        return self.distinct > FEW or (self.is_varied and self.filled > 1)

    def covered(self, values: int) -> float:
        """The share of the filled cells that so many of the commonest values take."""
        return float(self.counts.top_k(values).sum()) / max(float(self.counts.sum()), 1)

    @cached_property
    def bounds(self) -> tuple[float, float]:
        return float(self.present.min()), float(self.present.max())  # type: ignore[arg-type]

    @cached_property
    def is_whole(self) -> bool:
        if self.values is None or not self.values.dtype.is_float():
            return self.values is not None
        return all((part == part.round()).all() for part in (self.present.head(100), self.present))

    @cached_property
    def days(self) -> Days:
        return read_days(self.cells)

    @cached_property
    def sample(self) -> pl.Series:
        """The start of some filled cells, whatever the rows' order."""
        cells = as_text(self.cells).drop_nulls()
        if len(cells) > 2 * _SAMPLE:
            cells = cells.gather(cells.hash().arg_sort().gather_every(len(cells) // _SAMPLE))
        return cells.filter(~is_missing(cells)).str.head(1000).str.normalize("NFC")

    def share(self, pattern: str) -> float:
        return float(self.sample.str.contains(pattern).sum()) / max(len(self.sample), 1)

    def share_that(self, test: Callable[[str], bool]) -> float:
        """For a column of few values, and 0 for any other."""
        counts = self.sample.alias("cell").value_counts().rows()
        passed = sum(count for cell, count in counts if test(cell)) if len(counts) <= 5 * FEW else 0
        return passed / max(len(self.sample), 1)

    @cached_property
    def length(self) -> float:
        return n_words(self.sample)

    @cached_property
    def written(self) -> float:
        """The share of cells that read as somebody's sentences, in Korean or English."""
        return self.share(_GRAMMAR) * (1 - self.machine_made)

    @cached_property
    def machine_made(self) -> float:
        return self.share(_MACHINE_MADE)

    @cached_property
    def options(self) -> MultiSelect:
        return find_options(self.sample)

    @cached_property
    def ratings(self) -> pl.Series:
        return ratings.read_ratings(self.cells) if self.values is None else self.values


def n_words(cells: pl.Series) -> float:
    """About how many words a cell has. Scripts written without spaces count a word in every three letters."""
    dense = cells.str.count_matches(r"[\p{Hangul}\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]") / 3
    spaced = cells.str.count_matches(r"\S*\p{L}\S*").cast(pl.Float64)
    return float(dense.zip_with(dense > spaced, spaced).mean() or 0)  # type: ignore[arg-type]


def profiles(table: Table) -> tuple[dict[str, Profile], list[str]]:
    """Each column's profile, and notes on the cells that count as missing."""
    keys = {name: words.key(name) for name in table.frame.columns}
    frame = table.frame.with_columns(_as_dated(table.frame[name]) for name in keys if words.DATE.search(keys[name]))
    block = words.series_names(frame.columns)
    unusable = {
        s.name for s in frame if s.dtype.is_nested() or s.dtype in (pl.Binary, pl.Object) or are_times_of_day(s)
    }
    measured, notes = _measured(frame.drop(unusable), block, table.separator)
    codes = _sentinels({name: values for name, (values, _, _) in measured.items()}, block)
    if coded := [f"{code.replace(' ', ' and ')} in {name!r}" for name, code in codes.items() if code]:
        notes.append(
            f"Codes far from all other values count as missing: {', '.join(coded[:5])}{', ...' * (len(coded) > 5)}."
        )
    values = {name: without(numbers, codes[name]) for name, (numbers, _, _) in measured.items()}
    unnamed = not table.separator and all(name == f"column_{j}" for j, name in enumerate(keys, 1))
    flags = {name for name in values if not (unnamed or name in block) and _two_valued(values[name])}
    lone = [not (unnamed or s.name in unusable) and _is_lone(values.get(s.name, s)) for s in frame]
    in_survey = any(map(words.SURVEY.search, keys.values())) or sum(bool(words.QUESTION.search(n)) for n in keys) >= 3
    found = {}
    for j, cells in enumerate(frame):
        name = cells.name
        _, style, unit = measured.get(name, (None, "", ""))
        found[name] = Profile(
            cells=cells,
            values=values.get(name),
            style=style,
            unit=unit,
            sentinels=codes.get(name, ""),
            n_rows=table.drawn_from or len(cells),
            unusable=name in unusable,
            in_block=name in block,
            unnamed=unnamed,
            in_survey=in_survey,
            is_flag=name in flags and len(flags) <= _MOST_FLAGS,
            is_lone=lone[j],
            beside_lone=any(lone[max(j - 1, 0) : j] + lone[j + 1 : j + 2]),
        )
    return found, notes


def _measured(
    frame: pl.DataFrame, block: set[str], separator: str | None
) -> tuple[dict[str, tuple[pl.Series, str, str]], list[str]]:
    """The values, decimal mark and unit of each column of numbers, and notes on them."""
    numbers = {cells.name: read_numbers(cells.cast(pl.String)) for cells in frame if cells.dtype in _TEXTS}
    numbers = {name: read for name, read in numbers.items() if not _are_answers(frame[name], read)}
    common, measured, notes = common_mark(numbers.values()), {}, []
    for cells in frame:
        name, read = cells.name, numbers.get(cells.name)
        if holds_numbers(cells):
            values = cells if name in block and cells.dtype != pl.Duration else native(cells)
            measured[name] = values, "", "s" if cells.dtype == pl.Duration else plain_unit(values)
        elif read and read.readable:
            style = read.mark or common or ("," if separator == ";" and read.ambiguous else ".")
            measured[name] = read.values[style], style, read.unit
            if read.ambiguous and not common and (style == "," or separator == ";"):
                notes.append(f"Numbers in {name!r} are ambiguous; {style!r} was read as the decimal mark.")
            if slips := read.filled - read.read(style):
                wanted = f"numbers in {read.unit}" if read.foreign else "numbers"
                notes.append(f"{slips:,} of the cells in {name!r} are not {wanted} and count as missing.")
        elif read and read.foreign > read.filled / 5 and all(map(is_known, read.symbols)):
            notes.append(f"{mixture(name, read)}, so it was not read as numbers.")
    return measured, notes


def _are_answers(cells: pl.Series, read: Numbers) -> bool:
    """Whether what looks like numbers with some slips or decimal commas is a scale or lists of options."""
    if not read.readable or read.read(".") == read.filled:
        return False
    distinct = as_text(cells).drop_nulls().unique()
    distinct = distinct.filter(~is_missing(distinct))
    if distinct.str.contains(r"^\d\d?(?:[,;|] ?\d\d?)*$").all():  # 1,3 is a figure unless 1,3,4 or the header says not
        return bool(distinct.str.contains("[;|]|,.+,|, ").any() or words.MULTIPLE.search(words.key(cells.name)))
    return len(distinct) <= FEW and (any(map(ratings.is_labelled, distinct)) or all(map(ratings.is_drawn, distinct)))


def _as_dated(cells: pl.Series) -> pl.Series:
    """A column named like a date, without its placeholders if the rest of it is dates."""
    if not (cells.dtype == pl.String or cells.dtype.is_numeric()):
        return cells
    rest = without_placeholders(cells)
    return rest if cells.count() > rest.count() > 0 and read_days(rest).first.count() > rest.count() / 2 else cells


def _sentinels(columns: dict[str, pl.Series], block: set[str]) -> dict[str, str]:
    """The columns of a block share a scale: 99 is no code in a quiet pixel if other pixels reach 255."""
    found = {name: find_sentinels(values) for name, values in columns.items()}
    members = block & columns.keys()
    if any(found[name] for name in members):
        reach = max(float(without(columns[name], found[name]).abs().max() or 0) for name in members)  # type: ignore[arg-type]
        found |= {name: " ".join(c for c in found[name].split() if not 0 < float(c) <= reach) for name in members}
    return found


def _two_valued(values: pl.Series) -> bool:
    low, high = values.min(), values.max()
    return values.count() >= 20 and high - low == 1 and values.drop_nulls().n_unique() == 2  # type: ignore[operator]


def _is_lone(cells: pl.Series) -> bool:
    if cells.dtype.is_numeric():
        return 0 < cells.count() < len(cells) and cells.min() == cells.max() != 0
    if cells.dtype.is_temporal() or cells.head(_SAMPLE).n_unique() > 5:
        return False
    labels = as_categories(cells)
    return labels.has_nulls() and labels.n_unique() == 2 and labels.drop_nulls()[0].lower() != "false"
