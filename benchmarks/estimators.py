"""k-means, DBSCAN, linkages, PCA and the silhouette beside their peers.

python benchmarks/estimators.py                       # everything
python benchmarks/estimators.py kmeans ward-20k       # workloads whose names start so
python benchmarks/estimators.py dbscan --only moim dbscan
"""

import argparse
import time
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from itertools import product
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from harness import compare, fashion
from scipy.sparse import issparse
from scipy.spatial import KDTree
from sklearn.datasets import make_blobs, make_circles
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import pairwise_distances_argmin_min

DATA = Path("../shared/data")
KOREAN, ENGLISH = "large/ko_movie_reviews.parquet", "*/en_*.parquet"

Workload = tuple[Any, dict[str, Callable[..., Any]], Callable[..., str]]


def blobs(n, d, centers, spread=1.0, dtype=np.float32):
    return make_blobs(n, d, centers=centers, cluster_std=spread, random_state=0)[0].astype(dtype)


def circles(n):
    return make_circles(n, factor=0.5, noise=0.01, random_state=0)[0]


@cache
def fashion50():
    return PCA(50).fit_transform(fashion())


def tfidf(pattern, **options):
    """Up to 100,000 comments of the evaluation data, in random order."""
    texts = pl.concat(pl.read_parquet(path)["text"] for path in sorted(DATA.glob(pattern))).drop_nulls()
    return TfidfVectorizer(**options).fit_transform(texts.shuffle(0).head(100_000))


def estimators(name, package, attribute, libraries=("moim", "sklearn", "sklearnex"), **parameters):
    """The same estimator from each library, as functions that fit it and return what `attribute` picks."""

    def fit(library, X):
        module = import_module(library if library == "moim" else f"{library}.{package}")
        return attribute(getattr(module, name)(**parameters).fit(X))

    return {library: partial(fit, library) for library in libraries}


def kmeans(X, k) -> Workload:
    def faiss(X):
        model = import_module("faiss").Kmeans(X.shape[1], k, min_points_per_centroid=1)
        model.train(X)
        model.assign(X)
        return model.centroids

    def inertia(centers):
        return np.square(pairwise_distances_argmin_min(X, centers.astype(X.dtype))[1], dtype=float).sum()

    def quality(centers, results):
        own = inertia(centers)
        return f"inertia {own:.6g}" + (
            f" ({own / inertia(results['sklearn']) - 1:+.2%})" if "sklearn" in results else ""
        )

    fits = estimators("KMeans", "cluster", lambda fit: fit.cluster_centers_, n_clusters=k, random_state=0)
    return X, {name: fits[name] for name in ("moim", "sklearn")} if issparse(X) else fits | {"faiss": faiss}, quality


def dbscan(X, eps, min_samples=5, peers=("sklearn", "sklearnex", "dbscan")) -> Workload:
    """Without an `eps`, one is used that makes about four rows in five core rows."""
    if eps is None:
        eps = float(f"{np.quantile(KDTree(X).query(X[:300], min_samples)[0][:, -1], 0.8):.3g}")

    def package(X):
        labels, is_core = import_module("dbscan").DBSCAN(X, eps, min_samples)
        return labels, np.flatnonzero(is_core)

    def quality(result, results):
        (labels, core), (peer_labels, peer_core) = result, results.get("sklearn", results["moim"])
        pairs = np.unique(np.stack([labels[peer_core], peer_labels[peer_core]]), axis=1).shape[1]
        same = np.array_equal(core, peer_core) and pairs == labels.max() + 1 == peer_labels.max() + 1
        verdict = f"{'as' if same else 'NOT as'} {'sklearn' if 'sklearn' in results else 'moim'}"
        return f"eps {eps}: {labels.max() + 1} groups, {len(core)} core rows, {verdict}"

    fits = estimators(
        "DBSCAN", "cluster", lambda fit: (fit.labels_, fit.core_sample_indices_), eps=eps, min_samples=min_samples
    )
    return X, {name: fit for name, fit in (fits | {"dbscan": package}).items() if name in ("moim", *peers)}, quality


def tree(X, linkage="ward", metric="euclidean", libraries=("moim", "sklearn")) -> Workload:
    def fastcluster(X):
        method = "linkage_vector" if linkage in ("ward", "single") else "linkage"
        return getattr(import_module("fastcluster"), method)(X, linkage, metric)[:, :2]

    def quality(children, results):
        same = np.sort(children, axis=1) == np.sort(results["moim"], axis=1)
        return f"{same.all(axis=1).mean():.2%} of merges as moim"

    options = {"linkage": linkage, "metric": metric}
    fits = estimators("AgglomerativeClustering", "cluster", lambda fit: fit.children_, libraries, **options)
    return X, fits | {"fastcluster": fastcluster}, quality


def linkage(name, metric) -> Workload:
    return tree(PCA(256).fit_transform(fashion()[:15_000]), name, metric, ["moim"])


def pca(X, k) -> Workload:
    exact = np.linalg.eigvalsh(np.cov(X.T))[::-1][:k]
    fits = estimators("PCA", "decomposition", lambda fit: fit.explained_variance_, n_components=k)
    return X, fits, lambda variances, _: f"variances off by {np.abs(variances / exact - 1).max():.1e}"


def silhouette(X, k, metric="euclidean") -> Workload:
    labels = pairwise_distances_argmin_min(X, X[:k])[0]

    def score(module, X):
        return import_module(module).silhouette_samples(X, labels[: X.shape[0]], metric=metric)

    fits = {"moim": partial(score, "moim"), "sklearn": partial(score, "sklearn.metrics")}
    return X, fits, lambda scores, results: f"within {np.abs(scores - results['moim']).max():.0e} of moim"


WORKLOADS: dict[str, Callable[[], Workload]] = {
    "kmeans-1Mx16-k64": lambda: kmeans(blobs(1_000_000, 16, 64, 4.0), 64),
    "kmeans-fashion-k100": lambda: kmeans(fashion(), 100),
    "kmeans-fashion50-k10": lambda: kmeans(fashion50(), 10),
    "kmeans-noise-200kx8-k30": lambda: kmeans(blobs(200_000, 8, 1, dtype=np.float64), 30),
    "dbscan-circles-50k": lambda: dbscan(circles(50_000), 0.2),
    "dbscan-circles-1M": lambda: dbscan(circles(1_000_000), 0.2, peers=["dbscan"]),
    "dbscan-300kx3": lambda: dbscan(blobs(300_000, 3, 20, dtype=np.float64), None, peers=["sklearn", "dbscan"]),
    "dbscan-200kx8": lambda: dbscan(blobs(200_000, 8, 20, dtype=np.float64), None, peers=["sklearn", "dbscan"]),
    "dbscan-30kx50": lambda: dbscan(fashion50()[:30_000], None, peers=["sklearn", "sklearnex"]),
    "ward-20kx50": lambda: tree(fashion50()[:20_000]),
    "ward-20kx5": lambda: tree(blobs(20_000, 5, 20)),
    **{
        f"linkage-{name}-{metric}": partial(linkage, name, metric)
        for metric in ("cosine", "euclidean")
        for name in ("average", "complete", "single")
    },
    "pca-fashion": lambda: pca(fashion(), 50),
    "pca-1Mx50": lambda: pca(blobs(1_000_000, 50, 20, dtype=np.float64), 10),
    "silhouette-30kx50": lambda: silhouette(fashion50()[:30_000], 10),
    "silhouette-10kx784": lambda: silhouette(fashion()[:10_000], 10),
    "sparse-kmeans-ko-words": lambda: kmeans(tfidf(KOREAN), 50),
    "sparse-kmeans-ko-common-words": lambda: kmeans(tfidf(KOREAN, min_df=5), 50),
    "sparse-kmeans-en-words": lambda: kmeans(tfidf(ENGLISH, min_df=2, stop_words="english"), 50),
    "sparse-silhouette-20k": lambda: silhouette(tfidf(KOREAN, min_df=5)[:20_000], 50, "cosine"),
}


def best_time(fit, X):
    fit(X)  # a first call loads code, and would leave time for only one more
    times = []
    while len(times) < 2 or (sum(times) < 0.05 and len(times) < 30):
        start = time.perf_counter()
        fit(X)
        times.append(time.perf_counter() - start)
    return min(times)


def small():
    """scikit-learn's time over moim's on small inputs, in one process."""
    makers = {
        "k-means, k=3": lambda X: kmeans(X, 3),
        "k-means, k=20": lambda X: kmeans(X, 20),
        "DBSCAN": lambda X: dbscan(X, None),
        "Ward": tree,
        "average, cosine": lambda X: tree(X, "average", "cosine"),
        "complete": lambda X: tree(X, "complete"),
        "single": lambda X: tree(X, "single"),
        "PCA": lambda X: pca(X, 2),
        "silhouette": lambda X: silhouette(X, 8),
    }
    print(f"\n| Rows x columns | {' | '.join(makers)} |\n|---|{'--:|' * len(makers)}")
    for n, d in [(n, d) for n in (100, 500, 5000) for d in (2, 20, 200)]:
        X = blobs(n, d, 8, 3.0, np.float64)
        contests = [make(X)[1] for make in makers.values()]
        ratios = [best_time(fits["sklearn"], X) / best_time(fits["moim"], X) for fits in contests]
        print(f"| {n} x {d} | {' | '.join(f'{ratio:.1f}' for ratio in ratios)} |", flush=True)


def seeds(count=10):
    """How often k-means ends above scikit-learn's inertia for the same seed, on the public numeric and shape sets."""
    sets = [np.load(path)["X"][:10_000].astype(np.float64) for path in sorted(DATA.glob("[ns]*/*.npz"))]
    print("\n| Centres | Fits | Mean inertia | Over 0.3% worse | Worst | Over 0.3% better |\n|---|--:|--:|--:|--:|--:|")
    for sizes in ((2, 3, 5), (8, 12, 16), (20, 30, 50)):
        excess = []
        for X, k, seed in product(sets, sizes, range(count)):
            fits = estimators("KMeans", "cluster", attrgetter("inertia_"), n_clusters=k, random_state=seed)
            excess.append(fits["moim"](X) / fits["sklearn"](X) - 1)
        worse, better = np.mean(np.greater(excess, 0.003)), np.mean(np.less(excess, -0.003))
        figures = f"{len(excess):,} | {np.mean(excess):+.1%} | {worse:.1%} | {max(excess):+.1%} | {better:.0%}"
        print(f"| {sizes[0]} to {sizes[-1]} | {figures} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=[""], help=f"starts of: small, seeds, {', '.join(WORKLOADS)}")
    parser.add_argument("--only", nargs="+", help="contestants to run beside moim")
    arguments = parser.parse_args()
    for name, make in WORKLOADS.items():
        if name.startswith(tuple(arguments.names)):
            X, fits, quality = make()
            chosen = {key: fit for key, fit in fits.items() if key in ("moim", *(arguments.only or fits))}
            compare(name, X, chosen, quality)
    for table in (small, seeds):
        if table.__name__.startswith(tuple(arguments.names)):
            table()


if __name__ == "__main__":
    main()
