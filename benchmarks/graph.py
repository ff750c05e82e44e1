"""The neighbour graph, communities, SpectralClustering and TSNE beside their peers.

    python benchmarks/graph.py [neighbors communities spectral tsne tsne-growth small] [--rows N ...] [--cache DIR]

openTSNE sets the divergence to match and is slow. With --cache it runs once per size, untimed, and its map is kept.
"""

import argparse
import warnings
from functools import cache, partial
from importlib import import_module
from pathlib import Path

import numpy as np
from corners import blobs
from harness import compare, fashion, measure
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.datasets import make_circles
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from moim.cluster.communities import communities
from moim.core.neighbors import neighbor_graph
from moim.reduce.tsne_affinities import joint_affinities
from moim.reduce.tsne_descent import Objective


@cache
def fashion50():
    return PCA(50, random_state=0).fit_transform(fashion())


def fit(module, name, X, **options):
    """The labels or the map from an estimator that is imported only in the process that times it."""
    warnings.simplefilter("ignore")  # scikit-learn warns of disconnected graphs
    fitted = getattr(import_module(module), name)(random_state=0, **options).fit(X)
    return fitted.labels_ if hasattr(fitted, "labels_") else np.array(getattr(fitted, "embedding_", fitted))


def faiss_graph(X, k):
    import faiss

    index = faiss.index_factory(X.shape[1], f"IVF{int(len(X) ** 0.5)},Flat")
    index.cp.niter, index.cp.min_points_per_centroid, index.cp.max_points_per_centroid, index.nprobe = 6, 1, 40, 8
    index.train(X)
    index.add(X)
    return index.search(X, k + 1)[1][:, 1:]


def recall(X, indices, _):
    distances = cdist(X[:300], X)
    limits = np.sort(distances, axis=1)[:, indices.shape[1], None]
    return f"recall {(np.take_along_axis(distances, indices[:300], axis=1) <= limits).mean():.3f}"


def neighbors(arguments):
    for n in arguments.rows or [70_000]:
        X = fashion50()[:n]
        contestants = {"moim": lambda X: neighbor_graph(X, 15).indices, "faiss IVF": partial(faiss_graph, k=15)}
        compare(f"15 neighbours, {n:,} x 50", X, contestants, partial(recall, X), patience=2)
    X = np.random.default_rng(0).normal(size=(200_000, 2))
    contestants = {
        "moim": lambda X: neighbor_graph(X, 15).indices,
        "SciPy k-d tree": lambda X: KDTree(X).query(X, 16, workers=-1)[1][:, 1:],
    }
    compare("15 neighbours, 200,000 x 2", X, contestants, partial(recall, X), patience=1)


def graph_communities(arguments):
    for n in arguments.rows or [20_000]:
        indices = neighbor_graph(fashion50()[:n], 15).indices
        half = sparse.csr_matrix((np.ones(indices.size), indices.ravel(), np.arange(n + 1) * 15), (n, n))
        graph = half + half.T

        def modularity(labels, _, graph=graph):
            edges = graph.tocoo()
            shares = np.bincount(labels[edges.row], edges.data) / edges.sum()
            inside = edges.data[labels[edges.row] == labels[edges.col]].sum() / edges.sum()
            return f"modularity {inside - shares @ shares:.4f}"

        leiden = lambda graph: import_module("sknetwork.clustering").Leiden().fit_predict(graph)  # noqa: E731
        contestants = {"moim": communities, "scikit-network Leiden": leiden}
        compare(f"Communities, {n:,} x 15", graph, contestants, modularity, warm_up=graph[:2000, :2000], patience=1)


def compare_spectral(title, X, solvers, **options):
    contestants = {"moim": partial(fit, "moim", "SpectralClustering", **options)}
    for solver in solvers:
        peer = partial(fit, "sklearn.cluster", "SpectralClustering", eigen_solver=solver, **options)
        contestants[f"scikit-learn, {solver}"] = peer

    def agreement(labels, results):
        return f"ARI {adjusted_rand_score(labels, list(results.values())[1]):.3f}"

    compare(f"Spectral, {title}", X, contestants, agreement, warm_up=X[:1200], patience=1)


def spectral(arguments):
    for n in arguments.rows or [10_000, 40_000]:
        compare_spectral(f"{n:,} x 50", fashion50()[:n], ["lobpcg"], n_clusters=10, affinity="nearest_neighbors")
    X = make_circles(20_000, factor=0.5, noise=0.08, random_state=0)[0]
    compare_spectral("circles, 20,000 x 2", X, ["arpack"], n_clusters=2, affinity="nearest_neighbors")


def compare_tsne(X, peers, reference=None):
    affinities = joint_affinities(neighbor_graph(X, 90, exact=True), 30)
    objective = Objective(affinities, angle=0)

    def divergence(embedding):
        return objective.divergence(np.ascontiguousarray(embedding.T, np.float32))

    def quality(embedding, _):
        beside = "" if reference is None else f" (openTSNE {divergence(reference):.3f})"
        return f"KL {divergence(embedding):.3f}{beside}"

    contestants = {peer: partial(fit, peer, "TSNE", n_jobs=-1) for peer in ["moim", *peers]}
    compare(f"t-SNE, {len(X):,} x 50", X, contestants, quality, warm_up=X[:1100], patience=1.5)


def tsne(arguments):
    for n in arguments.rows or [10_000, 70_000]:
        X = fashion50()[:n]
        if arguments.cache is None:
            compare_tsne(X, ["sklearnex.manifold", "openTSNE"])
            continue
        if not (path := arguments.cache / f"opentsne-{n}.npy").exists():
            arguments.cache.mkdir(parents=True, exist_ok=True)
            np.save(path, measure(partial(fit, "openTSNE", "TSNE", n_jobs=-1), X, warm_up=X[:100], repeats=1).result)
        compare_tsne(X, ["sklearnex.manifold"], np.load(path))


def tsne_growth(arguments):
    print("\n| t-SNE of blobs | Seconds | Ratio | Peak MB | KL |\n|---|--:|--:|--:|--:|")
    seconds = []
    for n in arguments.rows or [60_000, 600_000]:
        run = measure(lambda X: import_module("moim").TSNE(random_state=0).fit(X).kl_divergence_, blobs(n, 16))
        seconds.append(run.seconds)
        ratio = run.seconds / seconds[0]
        print(f"| {n:,} x 16 | {run.seconds:.3g} | {ratio:.1f} | {run.megabytes:.0f} | {run.result:.3f} |", flush=True)


def small(arguments):
    for n in arguments.rows or [100, 1000, 5000]:
        X = fashion50()[:n]
        compare_spectral(f"{n:,} x 50", X, ["arpack", "lobpcg"], n_clusters=10, affinity="nearest_neighbors")
        compare_spectral(f"RBF, {n:,} x 50", X, ["arpack"], n_clusters=10, gamma=0.02)
        compare_tsne(X, ["sklearn.manifold"])


if __name__ == "__main__":
    parts = {
        "neighbors": neighbors,
        "communities": graph_communities,
        "spectral": spectral,
        "tsne": tsne,
        "tsne-growth": tsne_growth,
        "small": small,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--rows", type=int, nargs="+", help="sizes to run instead of the usual ones")
    parser.add_argument("--cache", type=Path, help="a folder that keeps openTSNE's maps")
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments)
