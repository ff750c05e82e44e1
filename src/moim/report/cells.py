"""The cells and pictures of chosen rows, masked and ready to show."""

import base64
import math
import struct
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from moim.core.types import Array
from moim.report.data import ReportData
from moim.report.redact import redact

# More columns than this make the file heavier without making a row easier to read.
MAX_COLUMNS = 30
# Pictures show as thumbnails, so wider ones are thinned to this many pixels.
MAX_SIDE = 64


@dataclass(frozen=True)
class ShownColumn:
    """One column's values in the chosen rows."""

    name: str
    kind: str  # "text", "label", "category", "number" or "date"
    values: list[Any]
    range: tuple[str, str] | None = None  # of dates: the first and last day in any row


def shown_cells(data: ReportData, positions: Array) -> list[ShownColumn]:
    """The columns worth showing: the comments and the label, then the others in the input's order."""
    frame = data.rows.cells
    kinds = {name: _kind(dtype) for name, dtype in frame.schema.items()}
    lead = {name: kind for kind in ("text", "label") for name in kinds if redact(name) == getattr(data.rows, kind)}
    telling = {trait.column for group in data.main.groups for trait in group.traits}
    others = [name for name in kinds if name not in lead and (data.rows.images is None or kinds[name] != "number")]
    kept = set(sorted(others, key=lambda name: (kinds[name] == "number", name not in telling))[:MAX_COLUMNS])
    shown = lead | {name: kinds[name] for name in others if name in kept}
    return [
        ShownColumn(
            redact(name), kind, _values(frame[name].gather(positions)), _days(frame[name]) if kind == "date" else None
        )
        for name, kind in shown.items()
    ]


def input_positions(data: ReportData, positions: Array) -> Array:
    """Each chosen row's position in the result, of which `data.rows` may be a sample."""
    return positions if data.rows.positions is None else data.rows.positions[positions]


def row_numbers(data: ReportData, positions: Array) -> Array:
    """Each chosen row's number as Excel shows it. Where the input has none, its position from 1."""
    return input_positions(data, positions) + 1 if data.rows.origins is None else data.rows.origins[positions, 1]


def pictures(images: Array | None, positions: Array) -> list[str]:
    """The chosen rows as grey PNG data URLs; none if the rows are not pictures."""
    if images is None or not len(positions):
        return []
    side = math.isqrt(images.shape[1])
    step = math.ceil(side / MAX_SIDE)
    pixels = images[positions].reshape(-1, side, side)[:, ::step, ::step].astype(np.float32)
    pixels = np.nan_to_num(pixels, posinf=0, neginf=0)
    pixels -= pixels.min()
    # Sixteen greys look the same at this size and compress far better.
    greys = (pixels * (15 / (pixels.max() or 1))).round().astype(np.uint8) * 17
    lines = np.pad(greys, ((0, 0), (0, 0), (1, 0)))  # each line of a PNG starts with its filter, 0
    header = b"\x89PNG\r\n\x1a\n" + _chunk(b"IHDR", struct.pack(">IIB4x", *greys.shape[1:], 8))
    pngs = (header + _chunk(b"IDAT", zlib.compress(image.tobytes())) + _chunk(b"IEND", b"") for image in lines)
    return ["data:image/png;base64," + base64.b64encode(png).decode() for png in pngs]


def _chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def _kind(dtype: pl.DataType) -> str:
    return "number" if dtype.is_numeric() else "date" if dtype in (pl.Date, pl.Datetime) else "category"


def _days(dates: pl.Series) -> tuple[str, str]:
    return str(dates.min())[:10], str(dates.max())[:10]


def _values(column: pl.Series) -> list[Any]:
    if column.dtype.is_numeric():
        # By way of text, so that a float32 0.1 does not become 0.10000000149.
        numbers = column.cast(pl.String).cast(pl.Float64).to_list()
        return [None if x is None or not math.isfinite(x) else int(x) if x.is_integer() else x for x in numbers]
    texts = column.cast(pl.String).to_list()
    masked = {text: redact(text) for text in set(texts)}
    return [masked[text] for text in texts]
