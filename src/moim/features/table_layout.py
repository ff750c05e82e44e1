"""The first half of encoding a table: each column on its own, to standard scores or indicators."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from scipy import special

from moim.cluster.columns import FEW_VALUES
from moim.core.privacy import mask, mask_contacts
from moim.core.threads import map_tasks
from moim.core.types import Array
from moim.features.answers import answer_scales, ranks_of
from moim.tables.levels import LEVELS, spelling
from moim.tables.words import numbered_names

# Standard scores past this grow as a logarithm: a far row stays far without squeezing all the others together.
TAIL = 4.0
# A column is logged if that makes it this much likelier as a Gaussian, in nats a row. Lower bends lopsided mixtures.
_LOG_GAIN = 0.1
# Leaving most answers blank is a feature if this share of the rows did, of at least so many questions.
_SKIPPING, _QUESTIONS = 0.02, 3
_QUANTILES = 10_000  # this many stand for a long column when its shape is judged
_COARSE = 5  # a number with no more values than this can split rows as a category does


@dataclass(frozen=True)
class Layout:
    """A number x becomes (bend(x - origin) - center) / scale, where bend is asinh(x / knee) if it has a knee."""

    numbers: tuple[str, ...]
    origin: Array
    knee: Array
    center: Array
    scale: Array
    step: Array  # between the values of a coarse number, in standard scores; 0 for the others
    categories: dict[str, list[str]]
    shared_unit: bool
    scales: dict[str, dict[str, int]] = field(default_factory=dict)  # for numbers written as words, each word's rank
    questions: tuple[int, ...] = ()  # if any, a last score marks the rows in which most of these numbers are blank

    @classmethod
    def of(cls, frame: pl.DataFrame, chosen: Collection[str] = ()) -> Layout:
        """From all rows or a sample of them, in any order. `chosen` columns were let in by the user."""
        scales = answer_scales(frame)
        frame = frame.with_columns(ranks_of(frame[name], scale) for name, scale in scales.items())
        numeric = frame.select(pl.selectors.numeric())
        names = tuple(numeric.columns)
        low, high = (np.nan_to_num(end.to_numpy().astype(float).ravel()) for end in (numeric.min(), numeric.max()))
        categories = {c.name: _levels(c, c.name in chosen) for c in frame if not c.dtype.is_numeric()}
        if unit := _shared_unit(names, low, high):
            zeros = np.zeros(len(names))
            layout = cls(names, (low + high) / 2, zeros, zeros, zeros + unit, zeros, categories, True)
        else:
            origin, knee, center, scale, step = np.array(map_tasks(_scaling, numeric)).reshape(-1, 5).T.copy()
            layout = cls(names, origin, knee, center, scale, step, categories, False)
        return replace(layout, scales=scales, questions=_often_skipped(numeric))

    @property
    def spans(self) -> dict[str, slice]:
        """The rows of `scores` that each column becomes."""
        sizes = dict.fromkeys(self.numbers, 1) | {name: len(levels) for name, levels in self.categories.items()}
        ends = np.cumsum(list(sizes.values())).tolist()
        return {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}

    @property
    def width(self) -> int:
        return len(self.numbers) + sum(map(len, self.categories.values())) + bool(self.questions)

    def cells(self, frame: pl.DataFrame) -> list[Array]:
        """The frame's columns as arrays, mostly without a copy: the numbers, then each category's level or -1."""
        codes = []
        for name, levels in self.categories.items():
            column = frame[name].cast(pl.String)
            values = column.unique()
            known = {level: code for code, level in enumerate(spelling(pl.Series(levels, dtype=pl.String)))}
            # A spreadsheet turns the code 01 into 1.
            known = {level.lstrip("0") or "0": code for level, code in known.items() if level.isdecimal()} | known
            found = [known.get(value, -1) for value in spelling(values)]
            codes.append(column.replace_strict(values, found, default=-1, return_dtype=pl.Int16))
        numbers = (ranks_of(frame[n], self.scales[n]) if n in self.scales else frame[n] for n in self.numbers)
        return [column.to_numpy() for column in (*numbers, *codes)]

    def scores(self, cells: list[Array], start: int, stop: int) -> Array:
        """A run of rows as a (width, rows) array, NaN where a number is missing."""
        count = len(self.numbers)
        scores = np.empty((self.width, stop - start))
        numbers = scores[:count]
        if count:
            np.stack([column[start:stop] for column in cells[:count]], out=numbers)
        with np.errstate(over="ignore"):
            numbers -= self.origin[:, None]
            if not self.shared_unit:
                for j in np.flatnonzero(self.knee):
                    numbers[j] = np.arcsinh(numbers[j] / self.knee[j])
                numbers -= self.center[:, None]
            numbers /= self.scale[:, None]
        limit = 4 * TAIL if self.shared_unit else TAIL
        far = np.flatnonzero((numbers > limit) | (numbers < -limit))
        values = numbers.ravel()[far]
        numbers.ravel()[far] = np.copysign(limit + np.log1p(np.minimum(np.abs(values) - limit, 1e6)), values)
        for codes, levels in zip(cells[count:], self.categories.values(), strict=True):
            scores[count : count + len(levels)] = codes[start:stop] == np.arange(len(levels))[:, None]
            count += len(levels)
        if self.questions:
            scores[-1] = np.isnan(numbers[list(self.questions)]).mean(axis=0) > 0.5
        return scores


def _often_skipped(numeric: pl.DataFrame) -> tuple[int, ...]:
    """The ordered answers that have blanks, if enough rows left most of them blank, as drop-outs do."""
    least = _SKIPPING * numeric.height
    asked = [j for j, c in enumerate(numeric) if c.null_count() > least and c.n_unique() <= FEW_VALUES]
    if len(asked) < _QUESTIONS:
        return ()
    blank = np.mean([numeric[:, j].is_null().to_numpy() for j in asked], axis=0)
    # Blanks that fall at random would leave few rows with so many.
    by_chance = special.bdtrc(len(asked) // 2, len(asked), blank.mean())
    return tuple(asked) if np.mean(blank > 0.5) > _SKIPPING + by_chance else ()


def _levels(column: pl.Series, chosen: bool) -> list[str]:
    """The commonest values, which the model saves, so none with a phone number or the like in it.

    In all but a tiny table a value seen once is left out too: it may be somebody's name.
    """
    counts = column.cast(pl.String).alias("level").drop_nulls().value_counts()
    counts = counts.filter(pl.col("count") > (len(column) >= 20)).sort("count", "level", descending=[True, False])
    return [level for level in counts["level"].head(LEVELS) if (mask_contacts if chosen else mask)(level) == level]


def _shared_unit(names: tuple[str, ...], low: Array, high: Array) -> float:
    """The one unit of pixels, embeddings, answers on one scale or plain coordinates, and 0 for other columns."""
    spread = (high - low)[high > low]
    if len(spread) < 2:
        return 0.0
    widest, typical = spread.max(), np.median(spread)
    middle = ((low + high) / 2)[high > low]
    numbered = bool(numbered_names(names, 0.9 * len(names)))
    if len(names) <= 3:
        alike = (numbered or {name.lower() for name in names} <= set("xyz")) and widest <= 4 * spread.min()
    elif numbered and len(names) >= 48:
        floored = np.mean(low == low.min()) >= 0.5  # as pixels are, some of which hardly vary
        even = floored or np.quantile(spread, 0.1) >= typical / 3
        alike = even and widest <= 8 * typical and np.ptp(middle) <= 8 * widest
    else:
        bounds = (low == low.min()) & (high == high.max())
        alike = len(names) >= 8 and bounds.mean() >= 0.5
    return float(typical) / 4 if alike else 0.0


def _scaling(column: pl.Series) -> tuple[float, float, float, float, float]:
    """A column's origin, knee, center, scale and step. Sorting first makes them independent of the rows' order."""
    values = np.sort(column.drop_nulls().to_numpy())
    if len(values) > _QUANTILES:
        values = values[np.linspace(0, len(values) - 1, _QUANTILES).astype(int)]
    values = values.astype(float)
    if not len(values) or values[0] == values[-1]:
        return values[0] if len(values) else 0.0, 0.0, 0.0, 1.0, 0.0
    origin = values[len(values) // 100]
    values -= origin
    unit = np.abs(values[[0, -1]]).max()  # keeps squares of huge or tiny values in range
    knee = _knee(values / unit) * unit
    origin, values = origin - 2 * knee, values + 2 * knee
    bent, unit = (np.arcsinh(values / knee), 1.0) if knee else (values / unit, unit)
    bent = _fenced(bent)
    center, scale = bent.mean() * unit, bent.std() * unit
    changes = np.count_nonzero(values[1:] != values[:-1])
    coarse = changes < _COARSE and len(values) >= 10 * _COARSE
    return origin, knee, center, scale, np.ptp(bent) * unit / changes / scale if coarse else 0.0


def _fenced(ordered: Array) -> Array:
    """The values with the wildest pulled in, so that one slip of the keyboard does not set a column's scale."""
    cut = math.ceil(len(ordered) / 100) if len(ordered) >= 10 else 0
    low, high = ordered[cut], ordered[-1 - cut]
    return np.clip(ordered, 2 * low - high, 2 * high - low) if high > low else ordered


def _knee(ordered: Array) -> float:
    """Half the offset c for which log(x + c) evens a heavy right tail, as of money or counts; 0 if none does.

    A small far group also skews a column, but it leaves a gap before it.
    """
    above = _fenced(ordered)[np.searchsorted(ordered, 0, "right") :]
    if len(above) < 30 or np.count_nonzero(np.diff(above)) < FEW_VALUES:
        return 0.0
    ladder = np.quantile(above, np.arange(0.5, 100) / 100)
    # A group of log-normal values starts about as far from 0 as its lowest tenth is wide. The likeliest offset is no
    # guide where there are several groups.
    logs = np.log(ladder + ladder[10])
    gain = np.log(ladder.std()) - np.log(logs.std()) - logs.mean()
    has_gap = (logs[2:-2] - logs[:-4]).max() > 0.3 * np.ptp(logs[:-2])
    return float(ladder[10]) / 2 if gain > _LOG_GAIN and not has_gap else 0.0
