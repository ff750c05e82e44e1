"""The one decision on which columns are about people, and so are neither clustered nor shown nor saved."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, Literal

import polars as pl

from moim.tables import people, words
from moim.tables.cells import as_text
from moim.tables.columns import Column
from moim.tables.dates import read_days
from moim.tables.numbers import is_missing, read_numbers

type Reason = Literal["personal", "position"]

_JUDGED = 200  # the commonest values of a column stand for it: they are the ones that a report would show
_MARKED = 0.25  # with personal details in more of its values a column is withheld; in fewer, they are masked
_CROWD = 12  # under a header such as "customer", more values than this are people and fewer may be kinds of them


def withheld(frame: pl.DataFrame, columns: Sequence[Column]) -> dict[str, Reason]:
    """Those of `columns` that are about people, by their values or their header. The rows' order does not matter."""
    series = words.series_names(frame.columns)
    found: dict[str, Reason] = {}
    numbers = {}
    for column in columns:
        if column.kind in ("empty", "other"):
            continue
        cells, name = frame[column.name], words.key(column.name)
        personal = bool(words.PERSONAL.search(name))
        if column.kind == "date":
            personal = personal or _are_birth_dates(cells, name)
        elif cells.dtype.is_numeric() or column.style:
            values = cells if cells.dtype.is_numeric() else read_numbers(as_text(cells)).values[column.style]
            numbers[column.name] = values
            flats = cells.dtype == pl.String and cells.str.contains(r"\d{3} ?호").sum() > cells.count() / 2
            personal = personal or flats or _are_personal_numbers(values, name, numbered=column.name in series)
        if column.kind not in ("date", "number") and cells.dtype in (pl.String, pl.Categorical, pl.Enum):
            personal = personal or _are_personal_words(_commonest(cells), name, prose=column.kind == "text")
        if personal:
            found[column.name] = "personal"
    return found | dict.fromkeys(_positions(numbers, series), "position")


def _are_birth_dates(cells: pl.Series, name: str) -> bool:
    if words.BIRTH.search(name):
        return True
    if words.EVENT.search(name) or not people.are_birth_dates(read_days(cells).first):
        return False
    timed = cells.cast(pl.String).str.contains(r"\d:(?:[1-9]\d|0[1-9])")
    return timed.sum() <= cells.count() / 2


def _are_personal_words(values: Sequence[str], name: str, *, prose: bool) -> bool:
    if not values:
        return False
    prose = prose or bool(words.COMMENT.search(name))
    thing = words.THING.search(name)
    if people.personal_share(values, prose=prose) > (0.5 if prose or thing else _MARKED):
        return True
    question = len(name.split()) > 3  # "how polite was the agent" does not ask who it was
    if words.CONTACT.search(name) and not (question or words.COMMENT.search(name)) and not _are_answers(values):
        return True
    if thing:
        return False
    named, maybe = words.PERSON.search(name), words.MAYBE_PERSON.search(name)
    if people.are_names(values, expected=bool(named or maybe)) or people.are_logins(values):
        return True
    if name == "name" and people.are_goods(values):
        return False
    return bool(named or (maybe and (len(values) > _CROWD or people.are_full_names(values)))) and not (
        prose or question or _are_kinds(values)
    )


def _commonest(cells: pl.Series) -> list[str]:
    counts = as_text(cells).alias("cell").drop_nulls().value_counts()
    # Ties are broken by a hash, since the alphabet would pick only one surname.
    top = counts.top_k(_JUDGED, by=["count", pl.col("cell").hash()])["cell"].str.head(300)
    return top.filter(~is_missing(top)).str.normalize("NFKC").str.strip_chars().unique().sort().to_list()


def _are_answers(values: Sequence[str]) -> bool:
    """Whether these are a few plain words, such as Subscribed and Bounced under "email"."""
    return _are_kinds(values) or (len(values) <= 4 and all(value.isalpha() for value in values))


def _are_kinds(values: Sequence[str]) -> bool:
    """Whether the values are teams, kinds of people or answers."""
    return sum(bool(words.KIND_OF_PEOPLE.search(words.key(value))) for value in values) > 0.6 * len(values)


def _are_personal_numbers(values: pl.Series, name: str, *, numbered: bool) -> bool:
    some = values.head(100).cast(pl.Float64).drop_nans()  # settles most columns of a wide table at no cost
    if not (some == some.round()).all() or words.AMOUNT.search(name) or not 100 <= _number(values.max()) < 1e18:
        return False
    thinned = _thinned(values)
    if not (thinned == thinned.round()).all():
        return False
    whole = thinned.cast(pl.Int64, strict=False).drop_nulls().unique()
    named = words.CONTACT.search(name) or words.PERSON.search(name)
    if named and len(name.split()) <= 2 and _number(whole.quantile(0.1)) >= 100:
        return True  # 호수 1203 and 상담사 20417, but not a count of e-mails
    # Numbered columns are taken for measurements unseen, so their long codes are not yet known as IDs.
    return people.are_personal_numbers(whole) or (numbered and people.are_long_codes(whole, name))


def _positions(numbers: Mapping[str, pl.Series], series: Collection[str]) -> list[str]:
    """Columns that are named as coordinates, and neighbours whose values are a latitude and a longitude."""
    keys = {name: words.key(name) for name in numbers}
    found = [name for name, key in keys.items() if words.POSITION.search(key)]
    degrees = {name: values for name, values in numbers.items() if values.dtype.is_float()}
    axes = [[name for name in degrees if axis.search(keys[name])] for axis in (words.LATITUDE, words.LONGITUDE)]
    if all(axes):
        found += axes[0] + axes[1]
    latitudes = {name for name, values in degrees.items() if 10 <= abs(_number(values.mean())) <= 70}
    thinned = cache(lambda name: _thinned(degrees[name]))
    for one, other in pairwise(degrees):
        if latitudes & {one, other} and people.are_positions(thinned(one), thinned(other), numbered=one in series):
            found += one, other
    return found


def _number(value: Any) -> float:
    return float(value or 0)


def _thinned(values: pl.Series) -> pl.Series:
    """About a thousand of the values, picked by their hash so that the order of the rows does not matter."""
    values = values.drop_nulls()
    picked = values.filter(values.hash() % (len(values) // 1000 + 1) == 0)
    return (picked if picked.n_unique() >= 100 else values.unique()).cast(pl.Float64).drop_nans()
