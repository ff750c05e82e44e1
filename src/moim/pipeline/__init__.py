"""Fit and assign, over a frame or a folder of Parquet files."""
