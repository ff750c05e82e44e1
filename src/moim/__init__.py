"""moim finds the groups in unlabelled data, names them, and says how far to trust them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import moim.core.forks  # noqa: F401  (must be watching before any fork)

__version__ = "0.4.0"

# Each name loads its module on first use, so that `import moim` costs nothing.
_HOMES = {
    "analyze": "pipeline.api",
    "Result": "results.result",
    "Model": "pipeline.api",
    "load": "pipeline.api",
    "open": "pipeline.api",
    "learn": "pipeline.api",
    "append": "pipeline.api",
    "analyze_folder": "pipeline.api",
    "assign_folder": "pipeline.api",
    "ConsensusClustering": "consensus.estimator",
    "combine": "consensus.votes",
    "co_association": "consensus.votes",
    "KMeans": "cluster.kmeans",
    "DBSCAN": "cluster.dbscan",
    "AgglomerativeClustering": "cluster.agglomerative",
    "SpectralClustering": "cluster.spectral",
    "PCA": "reduce.pca",
    "TSNE": "reduce.tsne",
    "silhouette_score": "metrics.silhouette",
    "silhouette_samples": "metrics.silhouette",
    "MoimError": "core.errors",
}
__all__ = [name for name in _HOMES if name != "open"]  # which `import *` would put over the built-in

if TYPE_CHECKING:
    from moim.cluster.agglomerative import AgglomerativeClustering as AgglomerativeClustering
    from moim.cluster.dbscan import DBSCAN as DBSCAN
    from moim.cluster.kmeans import KMeans as KMeans
    from moim.cluster.spectral import SpectralClustering as SpectralClustering
    from moim.consensus.estimator import ConsensusClustering as ConsensusClustering
    from moim.consensus.votes import co_association as co_association
    from moim.consensus.votes import combine as combine
    from moim.core.errors import MoimError as MoimError
    from moim.metrics.silhouette import silhouette_samples as silhouette_samples
    from moim.metrics.silhouette import silhouette_score as silhouette_score
    from moim.pipeline.api import Model as Model
    from moim.pipeline.api import analyze as analyze
    from moim.pipeline.api import analyze_folder as analyze_folder
    from moim.pipeline.api import append as append
    from moim.pipeline.api import assign_folder as assign_folder
    from moim.pipeline.api import learn as learn
    from moim.pipeline.api import load as load
    from moim.pipeline.api import open as open
    from moim.reduce.pca import PCA as PCA
    from moim.reduce.tsne import TSNE as TSNE
    from moim.results.result import Result as Result


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'moim' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"moim.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted([*_HOMES, "__version__"])
