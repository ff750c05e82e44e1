"""Each group's share of the rows over time, and whether it is rising or falling beyond chance."""

import numpy as np
import polars as pl
from scipy import special

from moim.core.types import Array
from moim.describe.facts import Membership, Trend

_UNITS = {"1d": "%Y-%m-%d", "1w": "%Y-%m-%d", "1mo": "%Y-%m", "1q": "%Y Q%q", "1y": "%Y"}
_MOST_PERIODS = 36
_ROWS_PER_PERIOD = 30  # thinner periods make a jagged line
_FALSE_ALARMS = 0.05  # the chance that any group of a steady file is marked
_BORROWED_PERIODS = 12  # how many periods of its own the other groups' burstiness counts for
_LEAST_RATIO = 1.25  # of shares: in a large file, smaller changes are real but of no interest


def trends(days: pl.Series, members: Membership, counts: Array | None = None) -> list[Trend | None]:
    """One trend for each group, or None for all if the rows span fewer than two periods.

    A null day leaves its row out. With `counts`, each row stands for that many.
    """
    k, (row, group) = members.k, members.with_base()
    weight = np.ones(len(row)) if counts is None else counts[row]
    rows = pl.DataFrame({"day": days.gather(row), "group": group, "count": weight})
    rows = rows.drop_nulls().group_by("day", "group").agg(pl.col("count").sum())
    most = np.clip(float(rows.filter(group=k)["count"].sum()) / _ROWS_PER_PERIOD, 6, _MOST_PERIODS)
    unit = next((unit for unit in _UNITS if rows["day"].dt.truncate(unit).n_unique() <= most), "1y")
    starts, period = np.unique(rows["day"].dt.truncate(unit).cast(pl.Int32).to_numpy(), return_inverse=True)
    if len(starts) < 2:
        return [None] * k
    table = np.zeros((k + 1, len(starts)))
    np.add.at(table, (rows["group"].to_numpy(), period), rows["count"].to_numpy())
    table, totals = table[:k], table[k]
    periods = tuple(pl.Series(starts).cast(pl.Date).dt.to_string(_UNITS[unit]))
    curves = [_logistic(hits, totals) for hits in table]
    scatter = [_pearson(hits, totals, curve) for hits, curve in zip(table, curves, strict=True)]
    # Comments come in bursts, after an outage or a sale, which a plain binomial test would take for trends.
    usual = max(1.0, float(np.median(scatter)) / max(1.0, special.chdtri(max(1, len(starts) - 2), 0.5)))
    alpha = _FALSE_ALARMS / (3 * k)  # Bonferroni, over three tests a group

    def direction(hits: Array, curve: Array) -> int:
        """A break in the last period or the last quarter of the periods, or else a drift over them all."""
        for last in (1, max(1, len(hits) // 4)):
            parts = slice(None, -last), slice(-last, None)
            steps = np.concatenate([np.full(len(hits[p]), hits[p].sum() / totals[p].sum()) for p in parts])
            if sign := _change(hits, totals, steps, usual, alpha):
                return sign
        return _change(hits, totals, curve, usual, alpha)

    return [
        Trend(periods, tuple((hits / totals).tolist()), direction(hits, curve))
        for hits, curve in zip(table, curves, strict=True)
    ]


def _logistic(hits: Array, totals: Array) -> Array:
    """The shares on the best logistic curve through the periods, by Newton's method with short steps."""
    design = np.column_stack([np.ones(len(hits)), np.linspace(-1, 1, len(hits))])
    slopes = np.array([special.logit((hits.sum() + 0.5) / (totals.sum() + 1)), 0])
    for _ in range(15):
        shares = special.expit(design @ slopes)
        information = design.T * (totals * shares * (1 - shares)) @ design + 1e-6 * np.eye(2)
        slopes += np.linalg.solve(information, design.T @ (hits - totals * shares)).clip(-2, 2)
    return special.expit(design @ slopes)


def _pearson(hits: Array, totals: Array, shares: Array) -> float:
    return float(np.sum((hits - totals * shares) ** 2 / np.maximum(totals * shares * (1 - shares), 0.5)))


def _change(hits: Array, totals: Array, shares: Array, usual: float, alpha: float) -> int:
    """Which way the fitted `shares` go, if they beat a constant share in a quasi-binomial likelihood-ratio test.

    The group's own overdispersion is drawn towards that of the `usual` group, as in Smyth (2004), because a few
    periods say little about it.
    """
    if max(shares[0], shares[-1]) <= _LEAST_RATIO * min(shares[0], shares[-1]):
        return 0

    def likelihood(p: Array) -> float:
        return float(np.sum(special.xlogy(hits, p) + special.xlog1py(totals - hits, -p)))

    gain = 2 * (likelihood(shares) - likelihood(hits.sum() / totals.sum()))
    freedom = _BORROWED_PERIODS + len(hits) - 2
    dispersion = max(1.0, (_BORROWED_PERIODS * usual + _pearson(hits, totals, shares)) / freedom)
    return int(np.sign(shares[-1] - shares[0])) if special.fdtrc(1, freedom, gain / dispersion) < alpha else 0
