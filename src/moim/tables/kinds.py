"""What a column holds, judged by its cells and its name, and its cells as values of that kind."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import polars as pl

from moim.tables import words
from moim.tables.dates import read_days
from moim.tables.levels import spelling
from moim.tables.numbers import MISSING, Numbers, is_missing
from moim.tables.people import PERSONAL_NUMBER

Kind: TypeAlias = Literal["number", "category", "date", "text", "id", "constant", "empty", "other"]

READABLE = 0.8  # the share of filled cells that must be numbers, or dates, for the rest to count as slips
_FEW_CODES = 20  # a column named like an ID but with no more values than this is a category
_SERIES = 16  # this many names that differ only in a number are one block of measurements
# Distinct whole numbers count the rows if their range is at most this many times the rows; higher takes in scores.
# That they are in order says nothing, since a file may be sorted by a score.
_GAPPY = 1.2
_CONTACT = (
    r"^\s*(?:\S+@\S+\.\S+|https?://\S+|\+?\(?[0-9]{2,4}\)?[-. ][0-9]{2,4}[-. ][-0-9 ]{4,}|[0-9]{6}-[0-9*]{7})\s*$"
)
_ADDRESS = (
    r"^[\W\d]*(?:\S+ )?\S+[시군구] (?:\S+ ){0,2}\S+[로길동읍면리가] ?\d|"
    r"(?i)^\d+ (?:\S+ ){1,3}(?:street|st|avenue|ave|road|rd|boulevard|blvd|lane|ln|drive|dr)\b"
)


def series_names(names: Sequence[str]) -> set[str]:
    """The names that belong to a long numbered series, such as pixel0 to pixel783."""
    return words.numbered_names(names, _SERIES)


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def as_categories(column: pl.Series) -> pl.Series:
    """Trimmed NFC text. Spellings that differ only in case, width or a full stop become the commonest of them."""
    text = as_text(column)
    counts = text.alias("cell").drop_nulls().value_counts().sort("count", "cell", descending=True)
    clean = pl.col("cell").str.normalize("NFC").str.replace_all(r"\s+", " ").str.strip_chars()
    counts = counts.with_columns(clean=clean.str.replace(r"^(-?[0-9]+)[.,]0+$", "$1"))
    lower = pl.col("clean").str.to_lowercase()
    counts = counts.with_columns(key=spelling(counts["clean"]))
    # "None" is a real answer to questions such as which plan or which allergy.
    levels = counts.select(pl.when(~lower.is_in(list(MISSING - {"none"}))).then(pl.col("clean").first().over("key")))
    return text.replace_strict(counts["cell"], levels.to_series(), default=None, return_dtype=pl.String)


def prose_size(column: pl.Series) -> float:
    """About how many words a filled cell has. Scripts written without spaces count a word in every three letters."""
    cells = column.drop_nulls().str.head(300)
    if len(cells) > 2000:
        cells = cells.gather(cells.hash().arg_sort().gather_every(len(cells) // 1000))
    cells = cells.filter(~is_missing(cells))
    dense = cells.str.count_matches(r"[\p{Hangul}\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]") / 3
    spaced = cells.str.count_matches(r"\S*\p{L}\S*").cast(pl.Float64)
    return float(dense.zip_with(dense > spaced, spaced).mean() or 0)  # type: ignore[arg-type]


def is_numbers(numbers: Numbers) -> bool:
    return max(numbers.read("."), numbers.read(",")) >= max(1, READABLE * numbers.filled)


def are_long_codes(values: pl.Series, name: str) -> bool:
    """Whether whole numbers are phone, account or registration numbers. Amounts vary in length or are round."""
    long = values.filter((values >= 1e7) & (values < 1e18))
    if len(long) < READABLE * len(values) or values.dtype == pl.Float32 or words.AMOUNT.search(name):
        return False
    digits = long.cast(pl.Int64).unique().cast(pl.String)
    if words.ACCOUNT.search(name):
        return True
    if digits.str.ends_with("000").sum() > len(digits) / 2:
        return False
    lengths = digits.str.len_bytes()
    alike = len(digits) >= 8 and lengths.n_unique() == 1 and lengths[0] >= 11
    return bool(alike or digits.str.contains(PERSONAL_NUMBER).sum() >= max(2, READABLE * len(digits)))


def kind_of_numbers(values: pl.Series, cells: pl.Series, n_rows: int) -> Kind:
    """`values` are the column's `cells` as numbers, and those may be a sample of `n_rows`."""
    values = values.drop_nulls()
    if values.is_empty():
        return "empty"
    low, high, name = float(values.min()), float(values.max()), words.key(cells.name)  # type: ignore[arg-type]
    if words.PERSONAL.search(name):
        return "id"
    if words.DATE.search(name) and read_days(values).first.count() == len(values):
        return "date"
    if high - low <= 1e-15 * abs(high) and len(cells) > 1 and high < 2**53:
        return "constant"
    if values.dtype.is_float() and not (values == values.round()).all():
        return "number"
    if high >= 1e7 and are_long_codes(values, name):
        return "id"
    distinct = values.n_unique()
    padded = cells.dtype == pl.String and cells.str.contains(r"^\s*(?:0[0-9]+|\+[0-9]{9,})\s*$").sum() > 0.05 * len(
        values
    )
    if padded or words.IDENTIFIER.search(name):
        return "category" if distinct <= min(_FEW_CODES, len(values) / 3) else "id"
    if distinct >= max(8, 0.99 * len(values)):
        span = (high - low + 1) / (distinct * n_rows / len(cells))  # 1 for row numbers, more once rows are deleted
        counting = 0.9 < span < _GAPPY and not (words.RATING.search(name) or words.AMOUNT.search(name))
        long_code = low >= 1e8 and len(f"{low:.0f}") == len(f"{high:.0f}") and high - low < 0.1 * high
        huge = high >= 1e15 and not (cells.dtype.is_float() or as_text(cells).str.contains("[eE.]").any())
        if counting or long_code or huge:
            return "id"
    coded = distinct <= _FEW_CODES and (words.CODED.search(name) or words.PERIOD.search(name))
    return "category" if coded else "number"


def kind_of_text(column: pl.Series) -> Kind:
    """For a column that does not hold numbers."""
    column = column.cast(pl.String)
    short = column.filter(column.str.len_bytes() < 12).str.strip_chars().str.to_lowercase()
    filled = column.count() - int(short.is_in(list(MISSING)).sum())
    if not filled:
        return "empty"
    name = words.key(column.name)
    if words.PERSONAL.search(name):
        return "id"
    if column.str.contains(r"^.{0,16}\d\d").sum() >= READABLE * filled <= read_days(column).first.count():
        return "date"
    size, distinct = prose_size(column), column.drop_nulls().n_unique()
    if distinct <= 1000:
        distinct = as_categories(column).drop_nulls().n_unique()
    if distinct == 1 and len(column) > 1:
        return "constant"
    many = distinct > min(_FEW_CODES, filled / 2)
    if column.str.contains(f"{_CONTACT}|{_ADDRESS}").sum() > filled / 2:
        return "id"
    if many and (words.IDENTIFIER.search(name) or (words.NAME.search(name) and distinct > filled / 10)):
        return "id"
    if words.COMMENT.search(name) and size >= 1.5 and (many or (size >= 3 and filled > len(column) / 2)):
        return "text"
    if many and size >= (2.5 if distinct > filled / 2 else 4) and not words.NAME.search(name):
        return "text"
    if distinct > max(filled / 2, 5) or distinct == filled > 2:
        return "id"
    return "category"
