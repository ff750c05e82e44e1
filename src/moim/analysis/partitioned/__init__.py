"""Folders of Parquet files of any size: pure tasks over partitions, run one after another or on Dask."""
