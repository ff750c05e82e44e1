"""DBSCAN."""

from sklearn.cluster import DBSCAN

__all__ = ["DBSCAN"]
