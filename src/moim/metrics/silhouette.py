"""The silhouette."""

from sklearn.metrics import silhouette_samples, silhouette_score

__all__ = ["silhouette_samples", "silhouette_score"]
