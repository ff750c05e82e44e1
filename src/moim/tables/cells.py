"""Any column's cells as text, or as the values of a category."""

import polars as pl

from moim.tables.levels import spelling
from moim.tables.numbers import MISSING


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
