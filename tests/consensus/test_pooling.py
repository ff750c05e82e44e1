import numpy as np
import pytest
from sklearn.preprocessing import normalize

from moim.consensus.pooling import _cells, pooled, without_small


@pytest.mark.parametrize("n", [5, 9, 10, 11, 64, 500])
def test_cells_hold_every_row_once_and_at_least_five(n):
    rng = np.random.default_rng(n)
    for X in (rng.normal(size=(n, 6)) ** 3, np.ones((n, 6))):
        cells = list(_cells(X, np.arange(n), 5))
        assert sorted(np.concatenate(cells)) == list(range(n))
        assert all(5 <= len(cell) < 10 for cell in cells)


def test_pooled_anchors_give_rows_their_leaf_and_are_none_of_them():
    rng, leaf = np.random.default_rng(0), np.repeat([0, 1, 2], [200, 60, 6])
    X = normalize(np.eye(12)[leaf] + 0.12 * rng.normal(size=(len(leaf), 12))).astype(np.float32)
    anchors, _ = pooled(X, leaf=leaf, group=leaf, confidence=np.ones(len(X)), coordinates=X[:, :2], smallest=5)
    placement = anchors.assign(X)
    assert np.array_equal(placement.leaf, leaf) and placement.neighbors.distances.min() > 0.1


def test_a_small_leaf_joins_the_nearest_of_its_parent():
    leaf = np.repeat([0, 1, 2, 3], [6, 6, 2, 2])
    X = np.array([0.0, 10, 9, 8])[leaf, None]
    assert without_small(X, leaf, np.array([0, 1, 0, 2]), 5).tolist() == [0, 1, 0, 1]
