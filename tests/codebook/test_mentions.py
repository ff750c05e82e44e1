from collections import Counter
from functools import reduce
from operator import add

import numpy as np
import polars as pl
import pytest

from moim.codebook.mentions import Mentions, Totals
from moim.codebook.topics import LEVELS, Grouping, Topic


@pytest.mark.parametrize("seed", range(10))
def test_totals_of_any_parts_count_a_row_once_in_each_group(seed):
    rng, n = np.random.default_rng(seed), 300
    rows = np.repeat(np.arange(n), rng.integers(0, 5, n))
    leaf, level = rng.integers(8, size=len(rows)), rng.choice([-1, -1, 0, 1], len(rows))
    mentions, days = Mentions.of(rows, leaf, level=level), pl.Series(rng.integers(3, size=n)).cast(pl.Date)
    outliers = rng.random(n) < 0.1
    totals = reduce(
        add,
        (
            Totals.of(mentions.take(part), empty=np.zeros(len(part), bool), outliers=outliers[part], dates=days[part])
            for part in np.array_split(rng.permutation(n), 4)
        ),
    )
    assert (totals.n_rows, totals.n_outliers) == (n, outliers.sum()) and len(totals.count) < n
    for position, key in enumerate(LEVELS):
        grouping = Grouping(rng.integers(3, size=8), tuple(Topic(i, "", 1) for i in range(3)))
        held = np.isin(level, (-1, position))
        groups = [grouping.of_leaf[leaf[held & (rows == row)]].tolist() for row in range(n)]
        mentioned, main = Counter(g for own in groups for g in set(own)), Counter(own[0] for own in groups if own)
        for each in (totals, totals.undated()):
            lines = each.mentions.at(grouping, key)
            assert each.rows_in(lines, 3).tolist() == [mentioned[g] for g in range(3)]
            assert each.rows_in(lines, 3, main=True).tolist() == [main[g] for g in range(3)]
        second = [[*dict.fromkeys(own), -1, -1][1] for own in groups]
        assert mentions.at(grouping, key).per_row(n, rank=1).tolist() == second
