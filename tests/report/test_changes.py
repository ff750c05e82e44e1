from dataclasses import replace

import numpy as np

from moim.report.changes import directions


def test_only_changes_beyond_chance_and_large_enough_count(make_assigned):
    before = [0.3, 0.05, 0.14, 0.16, 0.35, None]
    assert directions(make_assigned(before)) == [-1, 1, 0, 0, -1, 0]
    assert directions(make_assigned(before, n=60_000, n_rows_before=10**6)) == [-1, 1, 1, 0, -1, 0]


def test_two_draws_of_the_same_shares_seldom_raise_an_alarm(make_assigned):
    rng, data, alarms = np.random.default_rng(0), make_assigned([0] * 6, n_rows_before=10_000), 0
    shares = 1 / np.arange(1, 61)  # a long tail, whose smallest groups expect two rows
    for _ in range(200):
        before, now = rng.multinomial([10_000, 600], shares / shares.sum())
        groups = [replace(data.main.groups[0], size=int(n), share_before=b / 10_000) for b, n in np.c_[before, now]]
        alarms += any(directions(replace(data, levels=[replace(data.main, groups=groups)])))
    assert alarms / 200 <= 0.05
