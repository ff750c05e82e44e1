"""Dimensionality reduction and graph layouts."""
