import numpy as np
from sklearn.datasets import make_blobs, make_circles
from sklearn.metrics import adjusted_rand_score

from moim.cluster.modes import Modes
from moim.core.neighbors import neighbor_graph


def modes_of(X):
    graph = neighbor_graph(X, 15)
    return Modes(graph, graph.distances[:, -1], np.ones(len(X)))


def test_touching_peaks_are_parted_at_the_valley_and_stand_out():
    X, y = make_blobs(900, centers=[[0, 0], [5, 0], [0, 5]], random_state=0)
    modes = modes_of(X)
    assert adjusted_rand_score(y, modes.cut(3)) > 0.9
    assert modes.prominence[1] > 3 * modes.prominence[2]


def test_every_cut_has_k_parts_even_on_a_broken_graph():
    X, y = make_circles(400, factor=0.3, noise=0.02, random_state=0)
    modes = modes_of(X)
    assert adjusted_rand_score(y, modes.cut(2)) == 1
    assert [modes.cut(k).max() + 1 for k in (1, 7, 400)] == [1, 7, 400]
