"""Groups by the values of another column, such as a store or a brand, and which differences are beyond chance."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from moim.core.types import Array
from moim.describe.chance import FALSE_ALARMS, SMALL_BASE, fisher, likelihood_ratio
from moim.describe.facts import Crosstab, Membership
from moim.describe.trends import PERIODS

_FEW_NUMBERS = 12  # a number with more values than this is compared by its quarters
_MOST_VALUES = 200  # a column with more is compared only on request
_LEAST_RATIO = 1.1  # of a share to that among the other rows: smaller differences are real but of no interest
_TELLING = 2  # how many columns are compared when the user names none


def crosstab(
    column: pl.Series, members: Membership, tone: Array, *, tested: Array, n_columns: int = 1, period: str = "month"
) -> Crosstab:
    """Each value's rows against all the others that have a value, by Fisher's test with Bonferroni's correction.

    `tone` is that of each of `members`' lines, and `tested` says which groups may be marked. The correction also
    covers the `n_columns` that this one is looked at among. Blank cells come last, and are counted but not tested.
    """
    values, code = _segments(column, members.base, period)
    shape, cell = (members.k, len(values)), members.group.astype(np.int64) * len(values) + code[members.row]
    counts, positive, negative = (
        np.bincount(cell[lines], minlength=np.prod(shape)).reshape(shape) for lines in (slice(None), tone > 0, tone < 0)
    )
    bases, known = np.bincount(code[members.base], minlength=len(values)), np.array([v is not None for v in values])
    rest, others = counts[:, known].sum(axis=1, keepdims=True) - counts, bases[known].sum() - bases
    testable = tested[:, None] & known & (np.minimum(bases, others) >= SMALL_BASE)
    own, other = counts / np.maximum(bases, 1), rest / np.maximum(others, 1)
    group, value = np.nonzero(testable & (np.maximum(own, other) >= _LEAST_RATIO * np.minimum(own, other)))
    tables = counts[group, value], bases[value], rest[group, value], others[value]
    beyond = fisher(*tables) < FALSE_ALARMS / max(1, testable.sum() * n_columns)
    marks = np.zeros(shape, np.int8)
    marks[group, value] = np.sign(own - other)[group, value] * beyond
    strength = float(likelihood_ratio(*tables)[beyond].sum())
    return Crosstab(column.name, values, bases, counts, positive, negative, marks, bool(tested.any()), strength)


def compared(
    columns: pl.DataFrame,
    by: Sequence[str],
    members: Membership,
    tone: Array,
    *,
    tested: Array,
    grouped_by: Sequence[str] = (),
    period: str = "month",
) -> list[Crosstab]:
    """By the columns named, or else by those categories in which the groups differ most.

    A column that the groups were made from differs between them by construction, so it is not tested.
    """
    names = list(by) or [c.name for c in columns if c.name not in grouped_by and is_category(c)]
    found = [
        crosstab(
            columns[name], members, tone, tested=tested & (name not in grouped_by), n_columns=len(names), period=period
        )
        for name in names
    ]
    if by:
        return found
    found.sort(key=lambda each: -each.strength)
    return [replace(each, among=len(names)) for i, each in enumerate(found[:_TELLING]) if each.strength or not i]


def is_category(column: pl.Series) -> bool:
    """Whether it has a few values, of which at least two have enough rows to test."""
    if column.dtype != pl.String:
        return False
    counts = column.drop_nulls().unique_counts()
    return len(counts) <= _MOST_VALUES and (counts >= SMALL_BASE).sum() > 1


def _segments(column: pl.Series, base: Array, period: str) -> tuple[list[str | None], Array]:
    """The values among the `base` rows, and each row's position in them. Categories come largest first."""
    if column.dtype == pl.Date:
        labels = column.dt.truncate(PERIODS[period][0]).dt.to_string(PERIODS[period][1])
        order = labels.gather(base).drop_nulls().unique().sort()
    elif column.dtype.is_numeric():
        numbers = column.cast(pl.Float64).fill_nan(None)
        known = numbers.gather(base).drop_nulls().to_numpy()
        lows = tops = distinct = np.unique(known)
        if len(distinct) > _FEW_NUMBERS:
            tops = np.unique(np.quantile(known, [0.25, 0.5, 0.75, 1], method="lower"))
            lows = distinct[np.append(0, np.searchsorted(distinct, tops[:-1], "right"))]
        names = [f"{low:.12g}" + f"–{top:.12g}" * bool(top > low) for low, top in zip(lows, tops, strict=True)]
        order = pl.Series(names, dtype=pl.String).unique(maintain_order=True)
        labels = pl.Series([*names, None], dtype=pl.String).gather(np.searchsorted(tops, numbers.to_numpy()))
    else:
        labels = column.cast(pl.String).alias("value")
        counts = labels.gather(base).drop_nulls().value_counts()
        order = counts.sort("count", "value", descending=[True, False])["value"]
    code = labels.cast(pl.Enum(order), strict=False).to_physical().cast(pl.Int64).fill_null(len(order)).to_numpy()
    return [*order, *[None] * bool((code[base] == len(order)).any())], code
