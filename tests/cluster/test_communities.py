import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

from moim.cluster.communities import communities


def modularity(dense, labels):
    degrees = dense.sum(axis=1)
    return ((dense - np.outer(degrees, degrees) / dense.sum()) * (labels[:, None] == labels)).sum() / dense.sum()


@pytest.mark.parametrize("seed", range(4))
def test_planted_blocks_are_found(seed):
    truth = np.arange(400) // 50
    edges = np.triu(np.random.default_rng(seed).random((400, 400)) < np.where(truth[:, None] == truth, 0.3, 0.02), 1)
    dense = (edges | edges.T).astype(float)
    labels = communities(sparse.csr_array(dense), seed=seed)
    assert adjusted_rand_score(truth, labels) > 0.97
    assert modularity(dense, labels) >= modularity(dense, truth) - 1e-3


def test_weights_decide():
    path = sparse.diags_array([[9.0, 1, 9, 9, 1, 9]], offsets=[1], shape=(7, 7))
    assert adjusted_rand_score(communities(path + path.T), [0, 0, 1, 1, 1, 2, 2]) == 1


def test_communities_are_connected_repeatable_and_finer_at_a_higher_resolution():
    graph = kneighbors_graph(np.random.default_rng(0).random((1500, 2)), 6)
    graph = (graph + graph.T).tocsr()
    coarse, fine = communities(graph, 0.2), communities(graph, 3)
    assert 2 * coarse.max() < fine.max()
    np.testing.assert_array_equal(fine, communities(graph, 3))
    assert all(connected_components(graph[fine == label][:, fine == label])[0] == 1 for label in range(fine.max() + 1))


@pytest.mark.parametrize("n", [1, 4])
def test_nodes_without_edges_stay_alone(n):
    assert communities(sparse.csr_array((n, n))).tolist() == list(range(n))
