"""Days as people write them. A time of day or a zone after the day is ignored."""

import re
from dataclasses import dataclass

import polars as pl

from moim.tables.figures import CLOCK

_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTHS = {name: str(number) for number, name in enumerate(_MONTH_NAMES, 1)}
_AFTER = r"(?:$|[t\s.,_(])"
_FORMS = (
    rf"^(?<y>\d{{4}})\s*[-./년]\s*(?<m>\d\d?)\s*[-./월]\s*(?<d>\d\d?)(?:\s*일|{_AFTER})",
    r"^(?<y>\d\d)(?:년|\. )\s*(?<m>\d\d?)[월.]\s*(?<d>\d\d?)[일.]",
    rf"^(?:[a-z]+,? )?(?<d>\d\d?)(?:st|nd|rd|th|\.)?[- ](?<m>[a-z]{{3}})[a-z]*[.,]?[- ](?<y>\d{{4}}|\d\d){_AFTER}",
    rf"^(?:[a-z]+,? )?(?<m>[a-z]{{3}})[a-z]*\.? (?<d>\d\d?)(?:st|nd|rd|th)?,? (?<y>\d{{4}}){_AFTER}",
    r"^(?<y>(?:19|20)\d\d)(?:[-/]|년\s*)(?<m>\d\d?)월?(?<d>)$",
)
_THREE_NUMBERS = r"^(?<a>\d\d?)[-./] ?(?<b>\d\d?)[-./] ?(?<c>\d{4}|\d\d)(?:$|[t\s,]|\.$)"
_ORDERS = {"dmy": "cba", "mdy": "cab", "ymd": "abc"}  # which of the three numbers are the year, month and day
_LONGEST = 48  # bytes in a date with its time
_PLACEHOLDER = (
    r"^(?:0+|10101|9{8}|0000\D?00\D?00|(?:0001|1753|1900)\D?01\D?01|1899\D?12\D?3[01]|[29]999\D?12\D?31)(?:$|\.0$|[ T])"
)
_DURATION = re.compile(r"(?i)duration|elapsed|length|spent|wait|(소요|체류|통화|대기|근무|이용|처리|재생) ?시간|기간")
_EARLY_HOUR = 3  # a column of clock readings that are mostly earlier than this holds durations


@dataclass(frozen=True)
class Days:
    """The readings of a column that make a day of the most cells, by order. Several, if they disagree."""

    readings: dict[str, pl.Series]

    @property
    def first(self) -> pl.Series:
        return next(iter(self.readings.values()))

    @property
    def ambiguous(self) -> bool:
        return not all(reading.equals(self.first) for reading in self.readings.values())


def _day(year: pl.Series, month: pl.Series, day: pl.Series) -> pl.Series:
    number = year.cast(pl.Int32, strict=False)
    number += (number < 100).cast(pl.Int32) * 1900 + (number < 69).cast(pl.Int32) * 100
    text = number.cast(pl.String) + "-" + month.replace(_MONTHS) + "-" + day.replace("", "1")
    return text.str.to_date("%Y-%m-%d", strict=False)


def without_placeholders(column: pl.Series) -> pl.Series:
    """The column less the dates that databases write for none, such as 0000-00-00, 1900-01-01 and 99991231."""
    text = column.dt.date() if column.dtype == pl.Datetime else column
    unknown = text.cast(pl.String).str.contains(_PLACEHOLDER).fill_null(False)
    return column.set(unknown, None) if unknown.any() else column


def read_days(column: pl.Series) -> Days:
    column = without_placeholders(column)
    if column.dtype in (pl.Date, pl.Datetime):
        return Days({"": column.dt.date() if column.dtype == pl.Datetime else column})
    if column.dtype.is_numeric():
        return Days({"": days_of_numbers(column)})
    column = column.cast(pl.String).str.replace(r"[T ]\d\d?:\d\d(?::\d\d)?(?:[.Z+-]\S*)?$", "")  # far fewer to parse
    cells = column.filter(column.str.len_bytes() <= _LONGEST).unique()
    clean = cells.str.normalize("NFKC").str.strip_chars().str.to_lowercase()
    days = days_of_numbers(clean.cast(pl.Float64, strict=False))
    for form in _FORMS:
        if days.has_nulls():
            parts = clean.str.extract_groups(form).struct.unnest()
            days = days.fill_null(_day(parts["y"], parts["m"], parts["d"]))
    readings = {"": days}
    if days.has_nulls() and (parts := clean.str.extract_groups(_THREE_NUMBERS).struct.unnest())["a"].count():
        orders = ["dmy", "mdy"] if (parts["c"].str.len_bytes() == 4).any() else list(_ORDERS)
        if "ymd" in orders and re.search("[가-힣]", column.name) and not clean.str.contains(r"^\d+[-/]").any():
            orders = ["ymd"]  # Korean writes 26.03.04 no other way
        readings = {order: days.fill_null(_day(*(parts[part] for part in _ORDERS[order]))) for order in orders}
    most = max(reading.count() for reading in readings.values())
    return Days(
        {
            order: column.replace_strict(cells, reading, default=None, return_dtype=pl.Date)
            for order, reading in readings.items()
            if reading.count() == most
        }
    )


def days_of_numbers(column: pl.Series) -> pl.Series:
    """20260304, Excel's day count, or seconds or milliseconds since 1970: their ranges do not overlap."""
    x = pl.first().cast(pl.Float64)
    count = (
        pl.when(x.is_between(20_000, 80_000))
        .then(x - 25_569)
        .when(x.is_between(1e8, 5e9))
        .then(x / 86_400)
        .when(x.is_between(1e11, 5e12))
        .then(x / 86_400_000)
    )
    digits = (
        pl.when(x.is_between(19e6, 21e6)).then(x).cast(pl.Int64).cast(pl.String).str.to_date("%Y%m%d", strict=False)
    )
    days = pl.coalesce(count.floor().cast(pl.Int32).cast(pl.Date), digits)
    return column.to_frame().select(days).to_series().alias(column.name)


def are_times_of_day(column: pl.Series) -> bool:
    """Whether the column holds readings such as 09:30:00 that are not durations, which look the same."""
    if column.dtype not in (pl.Time, pl.String):
        return False
    text = column.drop_nulls().cast(pl.String)
    if not text.head(200).str.contains(CLOCK).any():
        return False
    hours = text.str.extract(CLOCK).cast(pl.Float64).drop_nulls().to_numpy()
    lasting = hours.max() > 24 or (hours < _EARLY_HOUR).mean() > 0.5 or _DURATION.search(column.name)
    return len(hours) > len(text) / 2 and not lasting


def clock_text(durations: pl.Series) -> pl.Series:
    """As a spreadsheet shows them: 0:01:30, or 30:00:00 for a day and a quarter."""
    micros = pl.first().dt.total_microseconds()
    rest = (micros.abs() % 3_600_000_000 * 1000).cast(pl.Time).dt.to_string("%M:%S%.f")
    sign = pl.when(micros < 0).then(pl.lit("-")).otherwise(pl.lit(""))
    text = pl.format("{}{}:{}", sign, micros.abs() // 3_600_000_000, rest)
    return durations.to_frame().select(text).to_series().alias(durations.name)
