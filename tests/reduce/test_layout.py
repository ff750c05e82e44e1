import numpy as np
from sklearn.datasets import make_blobs
from sklearn.metrics import silhouette_score
from sklearn.neighbors import kneighbors_graph

from moim.reduce.layout import graph_layout


def test_groups_draw_apart_from_a_random_start_and_a_seed_repeats():
    X, y = make_blobs(400, 20, centers=4, cluster_std=6, random_state=0)
    edges = kneighbors_graph(X, 8)
    start = np.random.default_rng(0).normal(size=(400, 2))
    layout = graph_layout((edges + edges.T) / 2, start)
    assert silhouette_score(layout, y) > silhouette_score(X, y) + 0.3
    assert np.array_equal(layout, graph_layout((edges + edges.T) / 2, start))
