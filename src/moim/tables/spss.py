"""SPSS files, with their questions for names and their value labels for answers."""

from collections import Counter
from pathlib import Path
from typing import Any

import polars as pl

from moim.core.errors import MoimError
from moim.tables.cells import as_text
from moim.tables.table import Table, column_names


def read_spss(path: Path, encoding: str | None) -> Table:
    """Values that the file declares missing are blank."""
    try:
        import pyreadstat
    except ImportError:
        raise MoimError(
            f'{path.name} is an SPSS file. To read it, run in moim\'s folder: pip install ".[spss]"'
        ) from None
    try:
        frame, about = pyreadstat.read_sav(str(path), encoding=encoding, output_format="polars")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise MoimError(f"Cannot read {path.name} ({error}). Save it again, or name its --encoding.") from None
    frame = pl.DataFrame([_labelled(column, about.variable_value_labels.get(column.name, {})) for column in frame])
    labels = [label or name for name, label in zip(about.column_names, about.column_labels, strict=True)]
    counts = Counter(labels)
    frame.columns = column_names(
        label if counts[label] == 1 else f"{label} - {name}" for name, label in zip(frame.columns, labels, strict=True)
    )
    return Table(frame, path.name, "xlsx")


def _labelled(column: pl.Series, labels: dict[Any, str]) -> pl.Series:
    """Labels on a few values only, such as the two ends of a scale, leave the column its numbers."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
    if labels and set(column.drop_nulls().unique()) <= labels.keys():
        return as_text(column.replace_strict(labels, default=None))
    whole = column.dtype.is_float() and ((column == column.round()) & (column.abs() < 2**53)).all()
    return column.cast(pl.Int64) if whole else column
