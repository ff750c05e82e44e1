"""From a table to the matrix that is clustered, whether it holds comments or measurements."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from moim.cluster.columns import Columns
from moim.core.errors import MoimError
from moim.core.types import Array, State
from moim.features.table import TableEncoder
from moim.features.text.encoder import Encoded, TextEncoder
from moim.tables.read import as_table
from moim.tables.roles import Roles

type Encoder = TableEncoder | TextEncoder


@dataclass(frozen=True)
class Features:
    """`frame` has the parsed columns of every input row, and `inverse` each one's row of `matrix`, or -1 if empty."""

    frame: pl.DataFrame
    matrix: Array
    inverse: Array
    encoded: Encoded | None = None
    texts: pl.Series | None = None  # the comments as they came, one for each input row
    table: TableEncoder | None = None  # what encoded the rows, if they are not comments

    @cached_property
    def counts(self) -> Array:
        """How many input rows each matrix row stands for."""
        return np.bincount(self.inverse + 1, minlength=len(self.matrix) + 1)[1:]

    @property
    def first(self) -> Array:
        """An input row for each matrix row."""
        return np.flatnonzero(self.inverse >= 0) if self.encoded is None else self.encoded.first

    def column(self, name: str | None) -> pl.Series | None:
        """New rows need not have the label, date or rating that the fitted ones had."""
        return self.frame.get_column(name, default=None) if name else None

    def columns(self, rows: Array) -> Columns | None:
        """Some rows of a table's matrix, with its numbers and categories kept apart."""
        return self.table.columns(self.frame[self.first[rows]]) if self.table else None

    def spread(self, values: Array, empty: float) -> Array:
        """From a value for each matrix row to one for each input row."""
        return np.concatenate([values, np.full((1, *values.shape[1:]), empty, values.dtype)])[self.inverse]


def encode(frame: pl.DataFrame, roles: Roles, encoder: Encoder, vectors: Any = None) -> Features:
    """No row's features depend on the other rows."""
    if isinstance(encoder, TextEncoder):
        texts = frame[str(roles.text)]
        encoded = encoder.encode(texts.to_list(), read_vectors(vectors))
        return Features(frame, encoded.matrix, encoded.inverse, encoded, texts)
    if vectors is not None:
        raise MoimError("This model was fitted on a table and takes no vectors. Leave them out.")
    matrix, empty = encoder.transform(frame), encoder.empty(frame)
    inverse = np.where(empty, -1, np.cumsum(~empty) - 1)
    return Features(frame, matrix[~empty] if empty.any() else matrix, inverse, table=encoder)


def encoder_from_state(state: State, roles: Roles, width: int) -> Encoder:
    """A saved encoder, which must read the roles' columns and give rows of this width."""
    encoder: Encoder
    if roles.text is None:
        encoder = TableEncoder.from_state(state)
        schema = {c.name: pl.Float64 if c.kind == "number" else pl.String for c in roles.columns if c.role == "feature"}
        blank = encoder.transform(pl.DataFrame(schema=schema).clear(1))
        numbers = {name for name in schema if schema[name] == pl.Float64}
        fits = (
            blank.shape[1] == width
            and np.isfinite(blank).all()
            and numbers == set(encoder.layout.numbers) - encoder.layout.scales.keys()
        )
    else:
        encoder = TextEncoder.from_state(state)
        fits = sum(block.view.width for block in encoder.blocks) == width
    if not fits:
        raise ValueError("the encoder does not fit the anchors")
    return encoder


def read_vectors(vectors: Any) -> Any:
    if not isinstance(vectors, str | os.PathLike):
        return vectors
    table = as_table(vectors)
    return table.frame.drop(table.aside).to_numpy()
