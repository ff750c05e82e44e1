import numpy as np
import pytest
from scipy.spatial.distance import cdist

from moim.core.distances import narrowed, squared_distances, tile_error


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("n", "m", "d"), [(1, 1, 1), (7, 17, 3), (258, 48, 200)])
def test_tiles_keep_their_relative_precision_far_from_the_origin(n, m, d, dtype):
    rng = np.random.default_rng(0)
    X, Y = (rng.normal(500_000, 1, (rows, d)).astype(dtype) for rows in (n, m))
    np.testing.assert_allclose(squared_distances(X, Y), cdist(X, Y, "sqeuclidean"), rtol=tile_error(d, X.dtype))


@pytest.mark.parametrize("size", [1e-60, 1, 1e60])
def test_narrowing_stays_within_its_bound(size):
    X = np.random.default_rng(0).normal(1e6, 1, (50, 4)) * size
    rough, scale, error = narrowed(X)
    assert np.abs(cdist(rough, rough) - scale * cdist(X, X)).max() <= error < 1e-5 * scale * size
