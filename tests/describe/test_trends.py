import datetime as dt

import numpy as np
import polars as pl
import pytest

from moim.describe import trends as module
from moim.describe.facts import Membership

K = 10
MONTHS = pl.date_range(dt.date(2026, 1, 1), dt.date(2026, 12, 1), "1mo", eager=True)


def trends(days, labels, k, counts=None):
    return module.trends(days, Membership.of(labels, k), counts)


def directions(weights, rng, rows=400):
    counts = np.array([rng.multinomial(rows, month / month.sum()) for month in weights])
    found = trends(MONTHS.gather(np.repeat(np.arange(12), K)), np.tile(np.arange(K), 12), K, counts.ravel())
    return [trend.direction for trend in found]


def daily(hits, totals, start=dt.date(2025, 1, 1), **options):
    """The trends of groups that each have `hits` of a day's `totals` rows."""
    k, n = np.shape(hits)
    days = pl.Series([start + dt.timedelta(day) for day in range(n)] * (k + 1))
    members = Membership(np.arange(k * n), np.repeat(np.arange(k), n), k, k * n + np.arange(n))
    return module.trends(days, members, np.append(hits, totals), **options)


def test_shares_by_period():
    days = pl.Series([dt.date(2026, 1, 5), dt.date(2026, 1, 5), dt.date(2026, 1, 6), None, dt.date(2026, 1, 6)])
    first = trends(days, np.array([0, 1, 0, 1, -1]), 2)[0]
    assert (first.periods, first.shares, first.direction) == (("2026-01-05", "2026-01-06"), [0.5, 1.0], 0)
    assert trends(days[:2], np.array([0, 1]), 2) == trends(days[:0], np.array([], int), 2) == [None, None]


def test_a_period_with_one_row_is_counted_and_not_drawn():
    (trend,) = daily([[1] * 91], [5] * 90 + [1], period="month")
    assert (trend.periods[-1], trend.counts[-1], trend.bases[-1]) == ("2025-04", 1, 1)
    assert trend.drawn == (0, 1, 2)
    assert daily([[1] * 91], [5] * 91, period="quarter")[0].periods == ("2025 Q1", "2025 Q2")


@pytest.mark.parametrize("day", [100, 175, 179])
def test_a_burst_of_one_day_is_a_spike_and_no_rise(day):
    rng, totals = np.random.default_rng(0), np.full(180, 10)
    hits = rng.binomial(totals, 0.1, (K, 180))
    hits[0, day] += 80
    totals[day] += 80
    found = daily(hits, totals)
    assert [trend.direction for trend in found] == [0] * K
    assert (found[0].spike.day, found[0].spike.base) == (str(dt.date(2025, 1, 1) + dt.timedelta(day)), 90)


@pytest.mark.parametrize("course", [np.linspace(0.38, 0.08, 6), [0.38, 0.15, 0.2, 0.1, 0.12, 0.08]])
def test_a_long_fall_is_marked_although_other_groups_move(course):
    rng, totals = np.random.default_rng(0), np.full(546, 2)
    shares = np.vstack([course, rng.uniform(0.05, 0.25, (K, 6))]).repeat(91, axis=1)
    shift = daily(rng.binomial(totals, shares), totals, period="quarter")[0].shift
    assert shift.before > 2 * shift.after


def test_a_mark_agrees_with_the_ends_of_its_line():
    rng, totals, marked = np.random.default_rng(0), np.full(360, 10), 0
    for _ in range(10):
        for trend in daily(rng.binomial(totals, rng.beta(1, 6, (K, 4)).repeat(90, axis=1)), totals):
            marked += abs(trend.direction)
            assert trend.direction in (0, np.sign(trend.shares[trend.drawn[-1]] - trend.shares[trend.drawn[0]]))
    assert marked > 30


@pytest.mark.parametrize(
    ("course", "direction"),
    [
        (np.linspace(0.4, 1.5, 12), 1),
        (np.linspace(1.5, 0.4, 12), -1),
        ([0] * 11 + [0.3], 1),
        ([0.5] * 9 + [1.2] * 3, 1),
    ],
    ids=["drift", "decline", "new", "step"],
)
def test_changes_are_marked(course, direction):
    weights = np.ones((12, K))
    weights[:, 0] = course
    assert directions(weights, np.random.default_rng(0))[0] == direction


def test_a_surge_that_curves_is_not_taken_for_bursts():
    hits, totals = np.array([0, 2, 1, 9, 9, 27]), np.array([57, 50, 65, 62, 63, 76])
    counts = np.concatenate([hits, *[(totals - hits) // 8] * 8])
    assert trends(pl.concat([MONTHS[:6]] * 9), np.repeat(np.arange(9), 6), 9, counts)[0].direction == 1


@pytest.mark.parametrize("burstiness", [0, 0.25])
def test_steady_groups_are_rarely_marked(burstiness):
    rng = np.random.default_rng(0)
    alarms = sum(any(directions(rng.lognormal(0, burstiness, (12, K)), rng)) for _ in range(50))
    assert alarms <= 2
