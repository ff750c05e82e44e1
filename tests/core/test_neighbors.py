import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from moim.core.neighbors import NeighborIndex, neighbor_graph
from moim.core.neighbors_metric import MetricSearch, copies_in
from moim.core.threads import thread_limit


def sheet(n, columns, seed=0):
    """Rows near a curved six-dimensional surface, as real data tends to be."""
    rng = np.random.default_rng(seed)
    return np.tanh(rng.normal(size=(n, 6)) @ rng.normal(size=(6, columns)) / 2).astype(np.float32)


def true_distances(X, k, rows=300, metric="euclidean"):
    distances = cdist(X[:rows], X, metric)
    np.fill_diagonal(distances, np.inf)
    return distances, np.sort(distances, axis=1)[:, :k]


def assert_exact(X, k, **options):
    graph = neighbor_graph(X, k, **options)
    distances, nearest = true_distances(X, min(k, len(X) - 1))
    tolerance = {"rtol": 1e-4, "atol": 1e-5 * np.median(nearest)}
    np.testing.assert_allclose(graph.distances[:300], nearest, **tolerance)
    np.testing.assert_allclose(np.take_along_axis(distances, graph.indices[:300], axis=1), nearest, **tolerance)
    assert (np.diff(np.sort(graph.indices), axis=1) > 0).all()
    assert graph.indices.min() >= 0


@pytest.mark.parametrize("seed", range(16))
def test_any_shape_is_exact_with_ties_or_without(seed):
    rng = np.random.default_rng(seed)
    n, columns, k = (2, 3, 5, 17, 999, 1001, 1500, 2503)[seed % 8], rng.integers(1, 40), rng.integers(1, 120)
    X = rng.normal(size=(n, columns))
    assert_exact(X.round() if seed >= 8 else X.astype(np.float32), k)


def test_one_row_has_no_neighbours():
    assert neighbor_graph(np.zeros((1, 3)), 5).indices.shape == (1, 0)


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X + np.float32(500_000),
        lambda X: X.astype(np.float64) + 1e9,
        lambda X: X * np.float32(1e-25),
        lambda X: X * np.float32(1e25),
        lambda X: X + np.float32(1e5) * (np.arange(len(X), dtype=np.float32) % 3)[:, None],
    ],
)
def test_offsets_scales_and_far_blobs_lose_nothing(change):
    assert_exact(change(sheet(1500, 8)), 7)


def test_large_inputs_are_exact_in_few_columns_or_on_request():
    assert_exact(sheet(10_000, 2), 10)
    assert_exact(sheet(10_000, 20), 10, exact=True)


def test_the_approximate_graph_finds_nearly_all_and_ignores_the_thread_count():
    X = sheet(12_000, 30)
    with thread_limit(1):
        graph = neighbor_graph(X, 15)
    with thread_limit(3):
        np.testing.assert_array_equal(neighbor_graph(X, 15).indices, graph.indices)
    distances, nearest = true_distances(X, 15)
    assert (np.take_along_axis(distances, graph.indices[:300], axis=1) <= nearest[:, -1:]).mean() > 0.98


def test_copies_are_neighbours_but_a_row_is_not_its_own():
    X = np.repeat(sheet(3, 5), 4000, axis=0)
    graph = neighbor_graph(X, 5)
    assert not graph.distances.any()
    assert (graph.indices != np.arange(len(X))[:, None]).all()
    assert (graph.indices // 4000 == np.arange(len(X))[:, None] // 4000).all()


@pytest.mark.parametrize("n", [1, 40, 9000])
def test_an_answer_depends_on_neither_the_batch_nor_saving(n):
    X = sheet(n + 700, 12)
    index = NeighborIndex.build(X[:n])
    found = index.query(X, 6)
    np.testing.assert_array_equal(found.indices[:n, 0], np.arange(n))
    assert not found.distances[:n, 0].any()
    loaded = NeighborIndex.from_state(index.state())
    for rows in (slice(n, n + 1), slice(n + 3, None, 7), slice(0, 0)):
        part = loaded.query(X[rows], 6)
        np.testing.assert_array_equal(part.indices, found.indices[rows])
        np.testing.assert_array_equal(part.distances, found.distances[rows])


def test_a_wild_query_still_gets_real_points():
    found = NeighborIndex.build(sheet(2000, 5)).query(np.float32([[3e38] * 5, [-np.inf] * 5]), 200)
    assert found.indices.min() >= 0
    assert found.indices.max() < 2000


@pytest.mark.parametrize(
    "damage",
    [{"centers": np.zeros((1, 3))}, {"centers": np.zeros((99, 4))}, {"reach": -1}, {"points": np.full((9, 4), np.nan)}],
)
def test_a_damaged_state_is_refused(damage):
    with pytest.raises(ValueError, match="neighbour index"):
        NeighborIndex.from_state(NeighborIndex.build(sheet(9, 4)).state() | damage)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
def test_two_threads_and_a_forked_child_agree():
    X = sheet(3000, 10)
    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(neighbor_graph, [X, X], [5, 5])
    with multiprocessing.get_context("fork").Pool(1) as pool:
        forked = pool.apply_async(neighbor_graph, (X, 5)).get(60)
    np.testing.assert_array_equal(first.indices, second.indices)
    np.testing.assert_array_equal(first.indices, forked.indices)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "cityblock"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_other_metrics_and_sparse_rows(metric, container):
    X = sheet(200, 9).astype(np.float64) + 0.5
    search = MetricSearch(container(X), metric)
    nearest = true_distances(X, 4, metric=metric)[1]
    np.testing.assert_allclose(search.neighbors(4).distances, nearest, rtol=1e-3)
    np.testing.assert_allclose(search.neighbors(5, container(X[:9])).distances[:, 1:], nearest[:9], rtol=1e-3)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_copies_are_found_in_input_order(container):
    first, inverse = copies_in(container(np.array([[1.0, 0], [0, 0], [1, 0], [0, 1], [0, 0]])))
    assert (first.tolist(), inverse.tolist()) == ([0, 1, 3], [0, 1, 0, 2, 1])
