import numpy as np
import pytest
from scipy.sparse import csr_array

from moim.core.rows import distinct_rows, row_hashes


@pytest.mark.parametrize("seed", range(5))
def test_matches_numpy_and_ignores_row_order(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(-2, 3, (400, 3)) * rng.choice([-1.0, 1.0], (400, 3))
    rows = distinct_rows(X)
    assert len(rows.first) == len(np.unique(X + 0.0, axis=0))
    assert np.array_equal(X[rows.first][rows.inverse], X)
    shuffled = np.asfortranarray(rng.permutation(X), dtype=np.float32)
    assert np.array_equal(shuffled[distinct_rows(shuffled).first], X[rows.first])


def test_sparse_rows_hash_as_dense_ones_do():
    X = csr_array(np.random.default_rng(0).integers(-1, 2, (200, 3)).astype(np.float32))
    X.data[::5] = -0.0
    assert np.array_equal(row_hashes(X, 7), row_hashes(X.toarray(), 7))
