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


def test_shares_by_period():
    days = pl.Series([dt.date(2026, 1, 5), dt.date(2026, 1, 5), dt.date(2026, 1, 6), None, dt.date(2026, 1, 6)])
    first = trends(days, np.array([0, 1, 0, 1, -1]), 2)[0]
    assert (first.periods, first.shares, first.direction) == (("2026-01-05", "2026-01-06"), (0.5, 1.0), 0)
    assert trends(days[:2], np.array([0, 1]), 2) == trends(days[:0], np.array([], int), 2) == [None, None]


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
    assert alarms <= 5
