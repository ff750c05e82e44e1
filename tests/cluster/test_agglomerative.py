import numpy as np
import pytest
from scipy.cluster.hierarchy import is_valid_linkage, linkage, ward
from scipy.sparse import coo_matrix, csr_array
from scipy.spatial.distance import pdist, squareform
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

from moim import AgglomerativeClustering, MoimError
from moim.cluster.agglomerative import cut_tree
from moim.cluster.linkage import linkage_tree
from moim.cluster.ward import ward_tree

SHAPES = {
    "noise": lambda rng: rng.normal(size=(1500, 20)),
    "wide": lambda rng: rng.normal(size=(200, 300)),
    "offset": lambda rng: rng.normal(size=(900, 3)) + 500_000,
    "far apart": lambda rng: rng.normal(size=(900, 3)) + 1e6 * rng.integers(0, 2, (900, 1)),
    "tiny": lambda rng: rng.normal(size=(700, 3)) * 1e-40,
    "chain": lambda rng: np.cumsum(np.sort(rng.random(700)))[:, None],
    "hub": lambda rng: rng.normal(size=(700, 60)) * rng.random((700, 1)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_tree_is_scipys(shape):
    X = SHAPES[shape](np.random.default_rng(0))
    np.testing.assert_allclose(ward_tree(X), ward(X), rtol=1e-7)


KINDS = [(name, metric) for name in ("average", "complete", "single") for metric in ("euclidean", "cosine")]


@pytest.mark.parametrize(("name", "metric"), KINDS)
@pytest.mark.parametrize("shape", ["noise", "wide", "tiny", "hub"])
def test_other_trees_are_scipys(shape, name, metric):
    X = SHAPES[shape](np.random.default_rng(0))
    np.testing.assert_allclose(linkage_tree(X, name, cosine=metric == "cosine"), linkage(X, name, metric), rtol=1e-7)


@pytest.mark.parametrize("name", ["average", "complete", "single"])
def test_offsets_and_narrow_angles_cost_no_precision(name):
    X = SHAPES["offset"](np.random.default_rng(0))
    np.testing.assert_allclose(linkage_tree(X, name), linkage(X, name), rtol=1e-7)
    halved_squares = pdist(X / np.linalg.norm(X, axis=1, keepdims=True), "sqeuclidean") / 2
    np.testing.assert_allclose(linkage_tree(X, name, cosine=True), linkage(halved_squares, name), rtol=1e-5)


@pytest.mark.parametrize(("name", "metric"), [*KINDS, ("ward", "euclidean")])
def test_sparse_rows_with_copies_give_the_dense_tree(name, metric):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(150, 30)) * (rng.random((150, 30)) < 0.5))[rng.integers(0, 150, 300)]
    ours = AgglomerativeClustering(9, linkage=name, metric=metric, compute_distances=True).fit(coo_matrix(X))
    theirs = cluster.AgglomerativeClustering(**ours.get_params()).fit(X)
    np.testing.assert_allclose(ours.distances_, theirs.distances_, atol=1e-12)
    assert adjusted_rand_score(ours.labels_, theirs.labels_) == 1


@pytest.mark.parametrize(("name", "metric"), KINDS)
@pytest.mark.parametrize("convert", [np.asarray, csr_array])
def test_among_ties_each_merge_is_a_cheapest_one(name, metric, convert):
    X = np.random.default_rng(0).integers(1, 5, (620, 4)).astype(float)
    distances, sizes, place = squareform(pdist(X, metric)) + np.diag([np.inf] * 620), np.ones(620), list(range(620))
    for left, right, height, _ in linkage_tree(convert(X), name, cosine=metric == "cosine"):
        a, b = place[int(left)], place[int(right)]
        assert abs(height - distances[a, b]) + abs(height - distances.min()) < 1e-9
        pair = distances[[a, b]]
        joined = {"average": np.average(pair, 0, sizes[[a, b]]), "complete": pair.max(0), "single": pair.min(0)}[name]
        distances[a] = distances[:, a] = joined
        distances[b] = distances[:, b] = distances[a, a] = np.inf
        sizes[a] += sizes[b]
        place.append(a)


def test_what_cannot_be_measured_is_refused():
    for X in (np.tri(3, k=-1), csr_array(np.tri(3, k=-1))):
        with pytest.raises(MoimError, match="zero vectors"):
            AgglomerativeClustering(linkage="average", metric="cosine").fit(X)
    with pytest.raises(MoimError, match="Sparse X"):
        AgglomerativeClustering(linkage="average", metric="manhattan").fit(csr_array(np.eye(3)))


@pytest.mark.parametrize("n", [2, 60, 600])
def test_a_weight_is_so_many_copies(n):
    rng = np.random.default_rng(n)
    X, counts = rng.normal(size=(n, 4)).astype(np.float32), rng.integers(1, 4, n)
    weighted, repeated = ward_tree(X, counts), ward(X.repeat(counts, axis=0))
    assert np.allclose(weighted[:, 2], repeated[1 - n :, 2])
    assert adjusted_rand_score(cut_tree(weighted, 2).repeat(counts), cut_tree(repeated, 2)) == 1


def test_copies_and_ties_give_a_valid_tree_in_any_order():
    rng = np.random.default_rng(0)
    X, order = rng.integers(0, 5, (3000, 5)).astype(float), rng.permutation(3000)
    tree = ward_tree(X)
    assert is_valid_linkage(tree)
    assert (tree[:, 2] ** 2).sum() / 2 == pytest.approx(X.var(axis=0).sum() * len(X))
    assert adjusted_rand_score(cut_tree(tree, 9)[order], cut_tree(ward_tree(X[order]), 9)) == 1
    for name, metric in [*KINDS, ("ward", "euclidean")]:
        assert not linkage_tree(np.ones((700, 2)), name, cosine=metric == "cosine")[:, 2].any()


@pytest.mark.parametrize(
    "options",
    [
        {"n_clusters": 7, "compute_distances": True},
        {"n_clusters": None, "distance_threshold": 6},
        {"n_clusters": 4, "connectivity": lambda X: kneighbors_graph(X, 10), "compute_distances": True},
        {"linkage": "average", "metric": "manhattan"},
        {"linkage": "average", "metric": "cosine", "n_clusters": None, "distance_threshold": 0.3},
        {"linkage": "complete", "n_clusters": 5, "compute_distances": True},
    ],
)
def test_attributes_are_sklearns(options):
    X = np.random.default_rng(0).normal(size=(650, 3))
    ours, theirs = AgglomerativeClustering(**options).fit(X), cluster.AgglomerativeClustering(**options).fit(X)
    assert vars(ours).keys() == vars(theirs).keys()
    for name in (name for name in vars(theirs) if name.endswith("_")):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name))


def test_memory_caches_the_tree(tmp_path):
    AgglomerativeClustering(memory=str(tmp_path)).fit(np.eye(5))
    assert list(tmp_path.rglob("output.pkl"))


def test_tiny_inputs():
    assert cut_tree(ward_tree(np.ones((1, 2))), 3).tolist() == [0]
    assert sorted(AgglomerativeClustering(2).fit_predict(np.eye(2))) == [0, 1]
    with pytest.raises(MoimError, match="too few"):
        AgglomerativeClustering(6).fit(np.eye(5))


@pytest.mark.parametrize("copies", [10, 300])
def test_equal_rows_are_not_parted_to_reach_n_clusters(copies):
    X = np.random.default_rng(0).normal(size=(3, 2)).repeat(copies, axis=0)
    with pytest.warns(ConvergenceWarning, match="3 distinct rows"):
        labels = AgglomerativeClustering(5).fit_predict(X).reshape(3, copies)
    assert sorted(labels[:, 0]) == [0, 1, 2]
    assert (labels == labels[:, :1]).all()
