"""Python, NumPy and pandas values to polars frames."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from moim.core.errors import MoimError
from moim.core.types import Array
from moim.tables.table import check_width, column_names


def _text(value: object) -> str | None:
    if value is None:
        return None
    text = json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict | bool) else str(value)
    return text.encode(errors="replace").decode()  # a lone surrogate has no UTF-8 form


def series_of(name: str, values: Sequence[Any]) -> pl.Series:
    """A column of the values' one type. Mixed types become text, so that no cell is lost."""
    types = set(map(type, values)) - {type(None)}
    if float in types and types <= {int, float}:
        return pl.Series(name, values, pl.Float64, strict=False).fill_nan(None)
    if float in types:  # pandas marks any missing cell with NaN
        values = [None if isinstance(value, float) and value != value else value for value in values]
        types = set(map(type, values)) - {type(None)}
    if len(types) == 1 and types != {dict}:
        with suppress(TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            series = pl.Series(name, values)
            if series.dtype != pl.Object:
                return series
    return pl.Series(name, [_text(value) for value in values], pl.String)


def _flat(record: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat.update(_flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value})
    return flat


def from_columns(columns: Mapping[Any, Sequence[Any]]) -> pl.DataFrame:
    check_width(len(columns))
    if len({len(values) for values in columns.values()}) > 1:
        raise MoimError("The columns differ in length. Give every column one value for each row.")
    return pl.DataFrame([series_of(*pair) for pair in zip(column_names(columns), columns.values(), strict=True)])


def from_items(items: Sequence[Any]) -> pl.DataFrame:
    """Records (nested keys become `outer.inner`), rows of values, or single comments or numbers."""
    if any(isinstance(item, Mapping) for item in items):
        if not all(isinstance(item, Mapping) for item in items):
            raise MoimError("Some rows are records with named fields and some are not. Make them all records.")
        records = [_flat(item) if dict in map(type, item.values()) else item for item in items]
        keys = dict.fromkeys(key for record in records for key in record)
        check_width(len(keys))
        return from_columns({key: [record.get(key) for record in records] for key in keys})
    if items and all(isinstance(item, list | tuple | np.ndarray) for item in items):
        if len({len(item) for item in items}) > 1:
            raise MoimError("The rows differ in length. Give every row one value for each column.")
        return from_columns({f"column_{j}": values for j, values in enumerate(zip(*items, strict=True), 1)})
    series = series_of("text", items)
    return series.rename("value" if series.dtype.is_numeric() else "text").to_frame()


def from_array(array: Array) -> pl.DataFrame:
    """One row for each item of the first axis, so a stack of images becomes rows of pixels."""
    if array.dtype.names:
        return from_columns({name: array[name].tolist() for name in array.dtype.names})
    if array.ndim == 0 or array.dtype.kind == "c":
        raise MoimError("The array must hold rows of real numbers or text. Give a 2-D array, one row for each item.")
    if array.dtype.kind not in "biuf":
        return from_items(array.tolist())
    array = array.reshape(len(array), int(np.prod(array.shape[1:])))
    check_width(array.shape[1])
    dtype = array.dtype.newbyteorder("=") if array.dtype != np.float16 else np.dtype(np.float32)
    columns = np.empty(array.shape[::-1], dtype)
    for start in range(0, len(array), 512):  # a transpose in strips stays in the cache
        columns[:, start : start + 512] = array[start : start + 512].T
    return pl.DataFrame([pl.Series(f"column_{j}", values) for j, values in enumerate(columns, 1)])


def from_pandas(frame: Any) -> pl.DataFrame:
    """Column by column, which needs no pyarrow and accepts repeated names and mixed cells. The index is left out."""
    check_width(frame.shape[1])
    columns = []
    for name, (_, column) in zip(column_names(frame.columns), frame.items(), strict=True):
        if getattr(column.dtype, "tz", None):
            column = column.dt.tz_localize(None)
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            columns.append(pl.Series(name, column.to_numpy(), nan_to_null=True))
        elif column.dtype.kind == "M":
            columns.append(pl.Series(name, column.to_numpy("datetime64[us]")))
        else:
            columns.append(series_of(name, column.astype(object).where(column.notna(), None).tolist()))
    return pl.DataFrame(columns)
