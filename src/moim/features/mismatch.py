"""The columns of new rows that are not what a table's model was fitted on."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from moim.core.types import Array
from moim.features.table import TableEncoder
from moim.features.table_layout import TAIL

_FEWEST = 5  # values; fewer may all be odd by chance, and are left to be flagged as outliers
_LARGER, _FAR = 5.0, 2.0  # a median this many times the usual value, and this many standard scores out, is a unit
_STAYED = 0.05  # the share of rows with usual values that shows the unit to be the same; fewer may be slips
_TIGHT = 0.5  # of the fitted spread. Higher would take a column that has only moved for a new group
_SMALLER = 20.0  # lower would blame the unit when all rows come from a group of small values


@dataclass(frozen=True)
class Mismatch:
    """`scale` is a likely change of unit, and `range` values far from the fitted ones with no such factor."""

    column: str
    problem: Literal["blank", "unseen", "scale", "range"]
    sentence: str


def mismatches(encoder: TableEncoder, frame: pl.DataFrame) -> list[Mismatch]:
    """The features in which most of the typed frame's cells differ from the fitted ones. No sentence quotes a cell."""
    layout, found = encoder.layout, []
    cells = dict(zip(layout.spans, layout.cells(frame), strict=True))
    for name, span in layout.spans.items():
        is_number, filled = name not in layout.categories, frame[name].count()
        if is_number:
            usable = 1.0 if encoder.filled is None else encoder.filled[span.start]
        else:
            usable = encoder.mean[span].sum()
        if filled < usable * frame.height / 2:
            what = "hold no number" if is_number else "are blank"
            sentence = f"Most cells of {name!r} {what}, so the other columns placed those rows."
            found.append(Mismatch(name, "blank", sentence))
        elif is_number:
            found += _shift(encoder, span.start, cells[name])
        elif (cells[name] >= 0).sum() < usable * filled / 2:
            what = "hold values that the model has not seen"
            sentence = f"Most cells of {name!r} {what}, so the other columns placed those rows."
            found.append(Mismatch(name, "unseen", sentence))
    return found


def _shift(encoder: TableEncoder, j: int, values: Array) -> list[Mismatch]:
    """How the values of number j have moved as a whole, if they have."""
    layout, values = encoder.layout, values[~np.isnan(values)].astype(float)
    if len(values) < _FEWEST:
        return []
    name, knee = layout.numbers[j], layout.knee[j]

    def fitted(score: float) -> float:
        bent = (encoder.mean[j] + score) * layout.scale[j] + layout.center[j]
        return float(layout.origin[j] + (knee * np.sinh(bent) if knee else bent))

    sizes, usual = np.abs(values), abs(fitted(0))
    median, high = np.quantile(sizes, [0.5, 0.95])
    reach = max(abs(fitted(-_FAR)), abs(fitted(_FAR)))
    if fitted(-1) < 0 < fitted(1) and layout.origin[j] < 0:  # around zero, the mean says nothing of the size
        usual = max(usual, reach / 3)
    larger = median > max(_LARGER * usual, 2 * reach) and usual > 0
    below_all = not layout.shared_unit and high * _LARGER < layout.origin[j]
    smaller = median > 0 and (below_all or high * _SMALLER < usual)
    if larger or smaller:
        factor = float(f"{max(median / usual, usual / median):.0e}")
        sentence = (
            f"The values of {name!r} are about {factor:,.0f} times {'larger' if larger else 'smaller'} than those that "
            "the model was fitted on. If the unit has changed, convert the column and assign again."
        )
        return [Mismatch(name, "scale", sentence)]
    tail = 4 * TAIL if layout.shared_unit else TAIL
    far, unusual = (np.mean((values < fitted(-z)) | (values > fitted(z))) for z in (tail, tail / 2))
    # A unit moves every row, and stretches their spread with them. A new group either leaves the other rows where
    # they were, with a gap between, or is much tighter than all the fitted rows.
    apart = 1 - unusual > max(_STAYED, 4 * (unusual - far))
    spread = np.ptp(np.quantile(values, [0.16, 0.84])) / (fitted(1) - fitted(-1))
    tight = spread < _TIGHT * (min(1, median / usual) if usual else 1)
    if far > 0.5 and not (apart or tight):
        sentence = f"Most values of {name!r} lie far outside those that the model was fitted on. Check their unit."
        return [Mismatch(name, "range", sentence)]
    return []
