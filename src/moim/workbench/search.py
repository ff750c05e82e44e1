"""Finds words in all the rows of a run, and only in what may be shown of them."""

import unicodedata

import numpy as np
import polars as pl

from moim.core.types import Array
from moim.report.cells import MAX_COLUMNS
from moim.report.redact import redact
from moim.results.run import Run

_BESIDE_COMMENT = 12  # columns: more would bury the comment


def shown_columns(run: Run) -> list[pl.Series]:
    """Other than the comments."""
    others = [cells for cells in run.frame if cells.name != run.roles.text]
    return others[: _BESIDE_COMMENT if run.corpus else MAX_COLUMNS]


def searched(run: Run) -> pl.Series:
    """In lower case: the distinct masked comments, or the shown cells of a table's rows. `run` is as drafted."""
    if "searched" not in run.cache:
        columns = [pl.Series(run.corpus.texts, dtype=pl.String)] if run.corpus else map(_masked, shown_columns(run))
        joined = pl.DataFrame(list(columns)).select(pl.concat_str(pl.all(), separator="\n", ignore_nulls=True))
        run.cache["searched"] = joined.to_series().str.to_lowercase()
    return pl.Series(run.cache["searched"])


def holding(run: Run, search: str) -> Array:
    """Which rows hold all of its words."""
    words = unicodedata.normalize("NFC", search).lower().split()
    hits = np.all([searched(run).str.contains(word, literal=True).to_numpy() for word in words], axis=0)
    return np.asarray(np.append(hits, False)[run.corpus.inverse] if run.corpus else hits)


def _masked(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.cast(pl.String)
    distinct = cells.drop_nulls().unique()
    return cells.replace(distinct, redact(distinct.to_list()))
