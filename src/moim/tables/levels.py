"""The values of a category: how many count, and when two are the same."""

import polars as pl

LEVELS = 30  # a category's commonest values, which get an indicator each


def spelling(values: pl.Series) -> pl.Series:
    """What the values of a category are matched by: neither case, nor width, nor a full stop at the end."""
    return values.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
