"""Packs the drawn rows as JSON columns for the report's script."""

import json
from typing import Any

import numpy as np

from moim.core.types import Array
from moim.report.atlas import PALETTE, RAMP, name_spots, sample_rows
from moim.report.cells import ShownColumn, input_positions, pictures, row_numbers, shown_cells
from moim.report.data import ReportData
from moim.report.spans import shown_mentions

# More points than this add no visible detail, and make zooming stutter.
MAX_POINTS = 50_000
# Each picture is compressed on its own, which is slower than copying a row.
MAX_PICTURES = 15_000
# Rows are dropped until about this many bytes remain, so that the file still goes through e-mail.
MAX_BYTES = 10_000_000
# Steps along the map's longer side: still finer than a pixel at the deepest zoom.
_GRID = 50_000
_PROBE_ROWS = 500


def drawn_rows(data: ReportData, max_bytes: int) -> Array:
    """The rows that the map draws: all of them if they fit."""
    probe = sample_rows(data, _PROBE_ROWS)
    row_bytes = len(to_json(_row_columns(data, probe)).encode()) / len(probe)
    fitting = int(float(f"{max_bytes / row_bytes:.2g}"))  # a round number reads better
    return sample_rows(data, min(fitting, MAX_POINTS if data.rows.images is None else MAX_PICTURES))


def pack(data: ReportData, positions: Array, colours: dict[str, list[str]]) -> dict[str, Any]:
    """Everything that the script knows."""
    levels = {
        level.key: {
            "names": [group.name for group in level.groups],
            "ids": [i if group.number is None else int(group.number) for i, group in enumerate(level.groups)],
            "parents": [None if group.parent is None else int(group.parent) for group in level.groups],
            "sizes": [int(group.size) for group in level.groups],
            "colours": colours[level.key],
            "spots": {view: name_spots(level, points, positions) for view, points in _views(data).items()},
        }
        for level in data.levels
    }
    return {"levels": levels, "level": data.level, "palette": PALETTE, "ramp": RAMP} | _row_columns(data, positions)


def to_json(value: object) -> str:
    """JSON that cannot end the script element that holds it."""
    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c")


def _views(data: ReportData) -> dict[str, Array]:
    return {"tsne": data.rows.coordinates} | ({} if data.rows.pca is None else {"pca": data.rows.pca})


def _row_columns(data: ReportData, positions: Array) -> dict[str, Any]:
    rows = data.rows
    in_file = rows.origins[positions, 0].tolist() if rows.origins is not None and len(rows.files) > 1 else None
    return {
        "positions": input_positions(data, positions).tolist(),
        "numbers": row_numbers(data, positions).tolist(),
        "files": in_file and {"distinct": rows.files, "codes": in_file},
        "labels": {level.key: level.labels[positions].tolist() for level in data.levels},
        "mentions": {level.key: shown_mentions(data, level, positions) for level in data.levels},
        "views": {view: _on_grid(points[positions]) for view, points in _views(data).items()},
        "confidence": np.round(rows.confidence[positions] * 100).astype(int).tolist(),
        "outliers": rows.outliers[positions].astype(int).tolist(),
        "columns": [_column(cells) for cells in shown_cells(data, positions)],
        "pictures": pictures(rows.images, positions),
    }


def _on_grid(points: Array) -> list[list[int]]:
    points = points.astype(float) - points.min(0)
    return list((points * (_GRID / (points.max() or 1))).round().astype(int).T.tolist())


def _column(cells: ShownColumn) -> dict[str, Any]:
    column: dict[str, Any] = {"name": cells.name, "kind": cells.kind}
    if cells.kind in ("text", "number"):
        return column | {"values": cells.values}
    codes = {value: code for code, value in enumerate(dict.fromkeys(cells.values))}
    column |= {"range": cells.range} if cells.range else {}
    return column | {"distinct": list(codes), "codes": [codes[value] for value in cells.values]}
