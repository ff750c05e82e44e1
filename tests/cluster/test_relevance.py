import numpy as np
import pytest
from sklearn.datasets import make_circles

from moim.cluster.relevance import noise_columns, sample_rows


def noise_in(X, codes=None):
    rows = sample_rows(X.T)
    codes = np.empty((len(X), 0)) if codes is None else codes
    return np.flatnonzero(noise_columns(X[rows], codes[rows], lambda j: X[:, j])).tolist()


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def test_uncorrelated_columns_that_go_together_are_kept(rng):
    X = np.hstack([make_circles(600, noise=0.05, factor=0.5, random_state=0)[0], rng.normal(size=(600, 10))])
    assert noise_in(X) == list(range(2, 12))


def test_a_lone_column_with_a_valley_is_kept_and_whole_numbers_have_none(rng):
    X = np.column_stack([rng.normal(size=900) + 8 * rng.integers(3, size=900), rng.integers(30, size=(900, 5))])
    assert noise_in(X) == [1, 2, 3, 4, 5]


def test_a_group_too_rare_for_the_sample_keeps_its_column(rng):
    X = rng.normal(size=(100_000, 5))
    X[:, 1] += X[:, 0]
    X[:40, 4] += 15
    assert noise_in(X) == [2, 3]


def test_categories_are_judged_too(rng):
    y = rng.integers(3, size=500)
    X = rng.normal(size=(500, 2)) + np.outer(y, [2, 0])
    assert noise_in(X, np.column_stack([y, rng.integers(4, size=500)])) == [1, 3]


def test_nothing_is_noise_where_everything_is(rng):
    assert noise_in(rng.normal(size=(500, 30))) == []


def test_the_sample_does_not_depend_on_the_order(rng):
    X = rng.integers(9, size=(8000, 4))
    shuffled = rng.permutation(X)
    assert np.array_equal(X[sample_rows(X.T)], shuffled[sample_rows(shuffled.T)])
