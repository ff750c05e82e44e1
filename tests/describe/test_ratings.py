import numpy as np
import pytest

from moim.describe.facts import Membership
from moim.describe.ratings import ratings


def of(stars, labels, k):
    stars = np.array(stars, float)[:, None]
    return ratings("stars", Membership.of(np.array(labels), k), np.where(stars == stars, stars ** np.arange(3), 0))


def test_a_mean_says_how_many_rows_it_is_of():
    first, second, third = of([1, 2, None, 5, 5], [0, 0, 0, 1, -1], 3)
    assert (first.inside, first.rated, first.rated_overall, second.rated, third) == (1.5, 2, 3, 1, None)
    assert first.impact == pytest.approx(8 / 3 - 5)
    assert of([1, 2], [0, 0], 1)[0].impact is None


@pytest.mark.parametrize(("n", "share"), [(2000, 0.2), (300, 0.05)])
def test_the_margin_covers_the_true_impact_19_times_in_20(n, share):
    rng, low, high = np.random.default_rng(0), [0.6, 0.2, 0.1, 0.05, 0.05], [0.1, 0.1, 0.1, 0.2, 0.5]
    true, covered = share * (np.subtract(low, high) @ np.arange(1, 6)), 0
    for _ in range(400):
        inside = rng.random(n) < share
        found = of(1 + np.where(inside, rng.choice(5, n, p=low), rng.choice(5, n, p=high)), 1 - inside, 2)[0]
        covered += abs(found.impact - true) <= found.margin
    assert 0.925 <= covered / 400 <= 0.98
