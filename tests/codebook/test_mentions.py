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
    tone, days = rng.integers(-1, 2, len(rows)), pl.Series(rng.integers(3, size=n)).cast(pl.Date)
    mentions = Mentions.of(rows, leaf, level=level, tone=tone, start=tone + 1)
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
        held, pairs = np.isin(level, (-1, position)), np.array([rows, grouping.of_leaf[leaf]])
        groups = [grouping.of_leaf[leaf[held & (rows == row)]].tolist() for row in range(n)]
        mentioned, main = Counter(g for own in groups for g in set(own)), Counter(own[0] for own in groups if own)
        for each in (totals, totals.undated()):
            lines = each.mentions.at(grouping, key)
            assert each.rows_in(lines, 3).tolist() == [mentioned[g] for g in range(3)]
            assert each.rows_in(lines, 3, main=True).tolist() == [main[g] for g in range(3)]
            for sign in (-1, 1):
                raised = {(row, g) for row, g in zip(*pairs[:, held & (tone == sign)], strict=True)}
                raised -= {(row, g) for row, g in zip(*pairs[:, held & (tone == -1) & (sign == 1)], strict=True)}
                assert each.rows_in(lines[lines.tone == sign], 3).tolist() == [
                    sum(g == group for _, g in raised) for group in range(3)
                ]
        assert (mentions.at(grouping, key).start == mentions.at(grouping, key).tone + 1).all()
        second = [[*dict.fromkeys(own), -1, -1][1] for own in groups]
        assert mentions.at(grouping, key).per_row(n, rank=1).tolist() == second


@pytest.mark.parametrize("seed", range(5))
def test_joined_mentions_keep_the_first_place_and_the_most_urgent_tone(seed):
    rng = np.random.default_rng(seed)
    row, leaf, tone = np.sort(rng.integers(40, size=150)), rng.integers(8, size=150), rng.integers(-1, 2, size=150)
    mentions = Mentions.of(row, leaf, tone=tone, start=np.arange(150), confidence=np.arange(150))
    grouping = Grouping(np.arange(8) % 3, tuple(Topic(number, "", 1, general=number == 2) for number in range(3)))
    lines = {}
    for line, key in enumerate(zip(row, leaf % 3, strict=True)):
        lines.setdefault(key, []).append(line)
    expected = [
        (r, group, own[0], told, tone[told])
        for (r, group), own in lines.items()
        for told in [min(own, key=lambda line: [-1, 1, 0].index(tone[line]))]
        if group != 2 or not {(r, 0), (r, 1)} & lines.keys()
    ]
    found = mentions.at(grouping, "recommended")
    assert list(zip(found.row, found.group, found.confidence, found.start, found.tone, strict=True)) == expected
