"""Each group's share of the rows over time, and whether it rose, fell or spiked beyond chance."""

import numpy as np
import polars as pl
from scipy import special

from moim.core.types import Array
from moim.describe.chance import FALSE_ALARMS, SMALL_BASE, fisher, likelihood_ratio
from moim.describe.facts import Membership, Shift, Spike, Trend

PERIODS = {
    "day": ("1d", "%Y-%m-%d"),
    "week": ("1w", "%Y-%m-%d"),
    "month": ("1mo", "%Y-%m"),
    "quarter": ("1q", "%Y Q%q"),
    "year": ("1y", "%Y"),
}
_MOST_PERIODS = 36
_FEWEST_ROWS = 10  # a period with fewer is never drawn, nor one with a small base and under a third of the usual
_BLOCKS = 36  # the runs of days among which burstiness is measured: more see shorter bursts, fewer see longer ones
_BORROWED_BLOCKS = 12  # how many blocks of its own the other groups' burstiness counts for
_LEAST_RATIO = 1.25  # of shares: in a large file, smaller changes are real but of no interest
_SPIKE_RATIO = 3  # of a day's share to that of the other days


def trends(
    days: pl.Series,
    members: Membership,
    counts: Array | None = None,
    *,
    moments: Array | None = None,
    period: str | None = None,
) -> list[Trend | None]:
    """One trend for each group, or None for all if the rows span fewer than two periods.

    A null day leaves its row out. With `counts`, each row stands for that many; `moments` are those of its ratings.
    """
    k, (row, group) = members.k, members.with_base()
    dated = days.is_not_null().to_numpy()[row]
    row, group = row[dated], group[dated]
    numbers, day = np.unique(days.cast(pl.Int32).fill_null(0).to_numpy()[row], return_inverse=True)
    dates = pl.Series(numbers).cast(pl.Date)

    def by_day(weights: Array | None) -> Array:
        cells = np.bincount(group * len(dates) + day, None if weights is None else weights[row], (k + 1) * len(dates))
        return cells.reshape(k + 1, -1)

    table = by_day(counts).astype(np.int64)
    most = np.clip(table[k].sum() / SMALL_BASE, 6, _MOST_PERIODS)
    fitting = (name for name, (unit, _) in PERIODS.items() if dates.dt.truncate(unit).n_unique() <= most)
    period = period or next(fitting, "year")
    starts = dates.dt.truncate(PERIODS[period][0])
    first = np.flatnonzero(starts.is_first_distinct().to_numpy())  # each period's first day
    if len(first) < 2:
        return [None] * k
    names, by_period = tuple(starts.gather(first).dt.to_string(PERIODS[period][1])), np.add.reduceat(table, first, 1)
    drawn = by_period[k] >= np.clip(np.median(by_period[k]) / 3, _FEWEST_ROWS, SMALL_BASE)
    # Where rows are dated by their week or month, a date is no single day.
    peaks = _spikes(table[:k], table[k]) if np.median(np.diff(numbers)) < 7 else np.full(k, -1)
    calm = np.arange(len(dates)) != peaks[:, None]
    splits = _splits(table[:k] * calm, table[k] * calm, first, drawn)
    rated, sums = (by_day(each) for each in moments.T[:2]) if moments is not None else (0 * table, 0 * table)

    def shift(i: int, split: int) -> Shift:
        sides = slice(None, first[split]), slice(first[split], None)
        before, after = (float(table[i, side].sum() / table[k, side].sum()) for side in sides)
        means = (float(sums[i, side].sum() / n) if (n := rated[i, side].sum()) else None for side in sides)
        return Shift(names[split], before, after, *means)

    return [
        Trend(
            period,
            names,
            tuple(by_period[i].tolist()),
            tuple(by_period[k].tolist()),
            tuple(np.flatnonzero(drawn).tolist()),
            shift(i, splits[i]) if splits[i] else None,
            Spike(str(dates[peak]), int(table[i, peak]), int(table[k, peak])) if peak >= 0 else None,
        )
        for i, peak in enumerate(peaks.tolist())
    ]


def _spikes(hits: Array, totals: Array) -> Array:
    """For each group, the day on which it was several times as common as on all the others, or -1."""
    rest, others = hits.sum(axis=1, keepdims=True) - hits, totals.sum() - totals
    high = (hits * others >= _SPIKE_RATIO * rest * totals) & (others > totals)
    peak = (likelihood_ratio(hits, totals, rest, others) * high).argmax(axis=1)
    at = np.arange(len(hits)), peak
    chance = fisher(hits[at], totals[peak], rest[at], others[peak])
    return np.where(high[at] & (chance < FALSE_ALARMS / hits.size), peak, -1)


def _splits(hits: Array, totals: Array, first: Array, drawn: Array) -> list[int]:
    """For each group, the period from which its share has been higher or lower than before, or 0 if there is none.

    `hits` and `totals` are groups by days. The best step must pass a quasi-binomial likelihood-ratio test, with
    Bonferroni's correction for every group and step. Comments come in bursts, which a binomial test would take for
    trends, so each group's overdispersion is measured, and drawn towards the usual group's as in Smyth (2004).
    """
    if drawn.sum() < 2:
        return [0] * len(hits)
    x, n = np.add.reduceat(hits, first, 1), np.add.reduceat(totals, first, 1)
    x0, n0 = x.cumsum(axis=1) - x, n.cumsum(axis=1) - n
    x1, n1 = x.sum(axis=1, keepdims=True) - x0, n.sum(axis=1, keepdims=True) - n0
    before, after, shares = x0 / np.maximum(n0, 1), x1 / np.maximum(n1, 1), (x / np.maximum(n, 1))[:, drawn]
    gain = likelihood_ratio(x1, n1, x0, n0) * (np.minimum(n0, n1) >= SMALL_BASE)
    # The line that a reader sees must go the same way, and must not have gone back since.
    way, start, end = np.sign(after - before), shares[:, :1], shares[:, -1:]
    shown = (way * (end - start) > 0) & (way * (end - before) > np.abs(after - before) / 3)
    shown &= np.maximum(before, after) > _LEAST_RATIO * np.minimum(before, after)
    best, volume = (gain * shown).argmax(axis=1), totals.max(axis=0)
    block = (volume.cumsum() - volume) * _BLOCKS // volume.sum()
    edges = np.flatnonzero(np.diff(block, prepend=-1))
    scatter = np.empty(len(hits))
    for i, step in enumerate(np.where(shown.any(axis=1), best, gain.argmax(axis=1))):
        share = np.where(np.arange(hits.shape[1]) < first[step], before[i, step], after[i, step])
        excess = np.add.reduceat(hits[i] - totals[i] * share, edges)
        # Differences between neighbours leave out what a gradual drift adds to the scatter about a step.
        scaled = excess / np.sqrt(np.maximum(np.add.reduceat(totals[i] * share * (1 - share), edges), 0.5))
        scatter[i] = min(np.sum(scaled**2), np.sum(np.diff(scaled) ** 2) / 2)
    own = max(1, len(edges) - 2)
    usual = max(1.0, float(np.median(scatter) / special.chdtri(own, 0.5)))
    dispersion = np.maximum(1, (_BORROWED_BLOCKS * usual + scatter) / (_BORROWED_BLOCKS + own))
    chance = special.fdtrc(1, _BORROWED_BLOCKS + own, (gain * shown).max(axis=1) / dispersion)
    return list((best * (chance < FALSE_ALARMS / (len(hits) * (len(first) - 1)))).tolist())
