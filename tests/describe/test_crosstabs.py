import datetime as dt

import numpy as np
import polars as pl
import pytest
from scipy import stats

from moim.describe.chance import FALSE_ALARMS, fisher, likelihood_ratio
from moim.describe.crosstabs import compared, crosstab
from moim.describe.facts import Membership
from moim.describe.profiles import over_represented
from moim.describe.trends import trends


def members_of(holds):
    return Membership(*np.nonzero(holds), holds.shape[1], np.arange(len(holds)))


def table_of(column, holds):
    return crosstab(pl.Series("c", column), members_of(holds), np.zeros(holds.sum()), tested=holds[0] | True)


def test_the_tests_match_scipys():
    for a, b, c, d in np.random.default_rng(0).integers(1, 60, (30, 4)):
        tails = [stats.fisher_exact([[a, b], [c, d]], side).pvalue for side in ("less", "greater")]
        assert fisher(a, a + b, c, c + d) == pytest.approx(min(1, 2 * min(tails)), rel=1e-6, abs=0.0)
        expected = stats.chi2_contingency([[a, b], [c, d]], lambda_="log-likelihood").statistic
        assert likelihood_ratio(a, a + b, c, c + d) == pytest.approx(expected, abs=1e-9)


def test_a_real_difference_is_marked_and_small_bases_and_blanks_are_not_tested():
    store = np.repeat(["a", "b", "tiny", None], [300, 200, 29, 100])
    holds = np.random.default_rng(0).random((len(store), 2)) < 0.1
    holds[350:, 0] = True
    found = table_of(store.tolist(), holds)
    assert (found.values, found.bases.tolist()) == (["a", "b", "tiny", None], [300, 200, 29, 100])
    assert found.marks.tolist() == [[-1, 1, 0, 0], [0, 0, 0, 0]]
    assert found.counts[1].tolist() == [holds[store == value, 1].sum() for value in found.values]


def test_many_numbers_are_compared_by_quarters_and_dates_by_periods():
    holds = np.ones((101, 1), bool)
    found = table_of([*range(1, 101), None], holds)
    assert (found.values, found.bases.tolist()) == (["1–25", "26–50", "51–75", "76–100", None], [25] * 4 + [1])
    assert table_of([5, 1] * 50 + [10], holds).values == ["1", "5", "10"]
    assert table_of([dt.date(2026, 2, 1)] * 100 + [dt.date(2026, 1, 9)], holds).values == ["2026-01", "2026-02"]
    assert table_of(pl.Series([None] * 101, dtype=pl.Float64), holds).values == [None]


def test_the_most_telling_column_comes_first_and_one_that_made_the_groups_is_not_tested():
    rng = np.random.default_rng(0)
    columns = pl.DataFrame({name: rng.choice(["x", "y"], 600) for name in ("noise", "brand", "made")})
    holds = np.c_[rng.random(600) < np.where(columns["brand"] == "x", 0.5, 0.1), columns["made"] == "x"]
    rest = {"members": members_of(holds), "tone": np.zeros(holds.sum()), "tested": np.ones(2, bool)}
    assert [each.column for each in compared(columns, (), **rest, grouped_by=["made"])] == ["brand"]
    (made,) = compared(columns, ["made"], **rest, grouped_by=["made"])
    assert not made.tested
    assert not made.marks.any()


@pytest.mark.parametrize(("n", "n_days"), [(400, 180), (3000, 700)])
def test_where_nothing_differs_at_most_one_run_in_twenty_marks_anything(n, n_days):
    """Changes, trends, spikes, comparisons and traits together, with a long tail of topics that share comments."""
    rng, shares, runs, alarms = np.random.default_rng(0), 0.4 / np.arange(1, 31), 100, 0
    for _ in range(runs):
        earlier, holds = rng.random((2, n, 30)) < shares * rng.uniform(0.3, 1.7, (2, n, 1))
        members, days = members_of(holds), pl.Series(20_000 + rng.integers(0, n_days, n), dtype=pl.Int32).cast(pl.Date)
        columns = pl.DataFrame({f"c{k}": rng.integers(0, k, n).astype(str) for k in (2, 5, 12)})
        tables = compared(columns, columns.columns, members, np.zeros(holds.sum()), tested=shares > 0)
        alarms += bool(
            any(table.marks.any() for table in tables)
            or any(trend.shift or trend.spike for trend in trends(days, members))
            or any(over_represented(columns, members))
            or (fisher(holds.sum(axis=0), n, earlier.sum(axis=0), n) < FALSE_ALARMS / 30).any()
        )
    assert alarms <= runs / 20
