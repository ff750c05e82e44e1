import numpy as np
import pytest

from moim.core.rows import distinct_rows


@pytest.mark.parametrize("seed", range(5))
def test_matches_numpy_and_ignores_row_order(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(-2, 3, (400, 3)) * rng.choice([-1.0, 1.0], (400, 3))
    rows = distinct_rows(X)
    assert len(rows.first) == len(np.unique(X + 0.0, axis=0))
    assert np.array_equal(X[rows.first][rows.inverse], X)
    shuffled = np.asfortranarray(rng.permutation(X), dtype=np.float32)
    assert np.array_equal(shuffled[distinct_rows(shuffled).first], X[rows.first])
