"""Each group's share of the rows over time, and whether it is rising or falling beyond chance."""

import numpy as np
import polars as pl
from scipy import special

from moim.core.types import Array
from moim.report.data import Trend

_UNITS = {"1d": "%Y-%m-%d", "1w": "%Y-%m-%d", "1mo": "%Y-%m", "1q": "%Y Q%q", "1y": "%Y"}
_MOST_PERIODS = 36
_ROWS_PER_PERIOD = 30  # thinner periods make a jagged line
_FALSE_ALARMS = 0.05  # the chance that any group of a steady file is marked
_LEAST_RATIO = 1.25  # of shares: in a large file, smaller changes are real but of no interest


def trends(days: pl.Series, labels: Array, k: int, counts: Array | None = None) -> list[Trend | None]:
    """One trend for each of `k` groups, or None for all if the rows span fewer than two periods.

    A label of -1 or a null day leaves its row out. With `counts`, each row stands for that many.
    """
    rows = pl.DataFrame({"day": days, "group": labels, "count": np.ones(len(labels)) if counts is None else counts})
    rows = rows.drop_nulls().filter(pl.col("group") >= 0).group_by("day", "group").agg(pl.col("count").sum())
    most = np.clip(rows["count"].sum() / _ROWS_PER_PERIOD, 6, _MOST_PERIODS)
    unit = next((unit for unit in _UNITS if rows["day"].dt.truncate(unit).n_unique() <= most), "1y")
    starts, period = np.unique(rows["day"].dt.truncate(unit).cast(pl.Int32).to_numpy(), return_inverse=True)
    if len(starts) < 2:
        return [None] * k
    table = np.zeros((k, len(starts)))
    np.add.at(table, (rows["group"].to_numpy(), period), rows["count"].to_numpy())
    totals = table.sum(axis=0)
    periods = tuple(pl.Series(starts).cast(pl.Date).dt.to_string(_UNITS[unit]))
    alpha = _FALSE_ALARMS / (3 * k)  # Bonferroni, over three tests a group
    return [Trend(periods, tuple((hits / totals).tolist()), _direction(hits, totals, alpha)) for hits in table]


def _direction(hits: Array, totals: Array, alpha: float) -> int:
    """A break in the last period or the last quarter of the periods, or else a drift over them all."""
    if hits.sum() in (0, totals.sum()):
        return 0
    recent = (_break(hits, totals, last, alpha) for last in (1, max(1, len(hits) // 4)))
    return next(filter(None, recent), 0) or _drift(hits, totals, alpha)


def _dispersion(hits: Array, expected: Array, share: float, freedom: int) -> tuple[float, float]:
    """How much more the periods vary than chance would have them, and the degrees of freedom of that estimate.

    Comments come in bursts, after an outage or a sale, which a plain binomial test would take for trends.
    """
    pearson = float(np.sum((hits - expected) ** 2 / np.maximum(expected * (1 - share), 0.5)))
    if freedom < 1 or special.chdtrc(freedom, pearson) > 0.2:
        return 1.0, 1e6
    return pearson / freedom, freedom


def _break(hits: Array, totals: Array, last: int, alpha: float) -> int:
    """A quasi-binomial likelihood-ratio test of the `last` periods against those before."""
    found = np.array([hits[:-last].sum(), hits[-last:].sum()])
    rows = np.array([totals[:-last].sum(), totals[-last:].sum()])
    (before, after), share = found / rows, found.sum() / rows.sum()
    if max(before, after) < _LEAST_RATIO * min(before, after):
        return 0
    dispersion, freedom = _dispersion(hits[:-last], totals[:-last] * before, before, len(hits) - last - 1)
    deviance = 2 * (special.rel_entr(found, rows * share) + special.rel_entr(rows - found, rows * (1 - share))).sum()
    return int(np.sign(after - before)) if special.fdtrc(1, freedom, deviance / dispersion) < alpha else 0


def _drift(hits: Array, totals: Array, alpha: float) -> int:
    """The Cochran-Armitage test for trend, allowing for overdispersion."""
    time = np.arange(len(hits)) - np.average(np.arange(len(hits)), weights=totals)
    share, spread = hits.sum() / totals.sum(), totals @ time**2
    slope = hits @ time / spread
    line = np.clip(share + slope * time, share / 10, 1)
    if line.max() < _LEAST_RATIO * line.min() or hits.sum() < 10:
        return 0
    dispersion, freedom = _dispersion(hits, totals * line, share, len(hits) - 2)
    statistic = slope**2 * spread / (share * (1 - share) * dispersion)
    return int(np.sign(slope)) if special.fdtrc(1, freedom, statistic) < alpha else 0
