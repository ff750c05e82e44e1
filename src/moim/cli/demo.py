"""The demo's two data sets, which need no network."""

from importlib.resources import as_file, files

import polars as pl
from sklearn.datasets import load_digits

from moim.pipeline.api import analyze
from moim.results.result import Result
from moim.tables.table import Table


def comments() -> Result:
    """Korean comments on an imaginary online shop. They are model-written: no customer wrote them."""
    with as_file(files("moim.cli") / "demo_data" / "model_written_comments.csv") as path:
        return analyze(path)


def digits() -> Result:
    """scikit-learn's 8 x 8 handwritten digits (Alpaydin and Kaynak), scored against the digit that each shows."""
    data = load_digits()
    frame = pl.DataFrame(data.data, data.feature_names).with_columns(digit=data.target)
    return analyze(Table(frame, "digits"), label="digit")
