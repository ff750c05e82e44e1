"""k-means."""

from dataclasses import dataclass

from sklearn.cluster import KMeans

from moim.core.types import Array


@dataclass(frozen=True)
class Partition:
    labels: Array
    centers: Array
    inertia: float
    n_iter: int


def kmeans(X: Array, k: int, *, weights: Array | None = None, n_init: int = 1, seed: int = 0) -> Partition:
    """The best of `n_init` starts."""
    fit = KMeans(k, n_init=n_init, random_state=seed).fit(X, sample_weight=weights)
    return Partition(fit.labels_, fit.cluster_centers_, fit.inertia_, fit.n_iter_)
