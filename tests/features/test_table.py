from functools import reduce
from operator import add

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import skew
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from moim.features import table_moments
from moim.features.table import TableEncoder
from moim.features.table_layout import Layout
from moim.features.table_moments import Moments


def encode(columns):
    frame = pl.DataFrame(columns, nan_to_null=True)
    encoder = TableEncoder.fit(frame)
    return encoder, encoder.transform(frame)


def mixed(seed, width):
    rng = np.random.default_rng(seed)
    group = rng.integers(3, size=400)
    X = (rng.normal(size=(3, width))[group] * 3 + rng.normal(size=(400, width))) * 10.0 ** rng.integers(-6, 6, width)
    X[:, 0] = rng.lognormal(0, 1.5, 400)
    X[rng.random(X.shape) < 0.05] = np.nan
    kinds = {"kind": np.array(list("abc"))[group], "coin": rng.choice(["heads", "tails"], 400)}
    return pl.DataFrame(X).fill_nan(None).with_columns(**kinds)


def test_plain_numbers_are_z_scored():
    X = np.random.default_rng(0).uniform(size=(200, 4)) * [1e-9, 1, 50, 1e200] + [0, 5, -1e6, 0]
    assert np.allclose(encode(X)[1], scale(X / [1e-9, 1, 1, 1e200]), atol=2e-3)


@pytest.mark.parametrize("width", [2, 6, 64])
def test_a_shift_changes_nothing(width):
    X = (np.random.default_rng(0).lognormal(size=(300, width)) + 500_000).astype(np.float32)
    assert np.allclose(encode(X)[1], encode(X - np.float32(500_000))[1], atol=1e-4)


def test_a_heavy_tail_is_logged_but_a_small_far_group_is_not():
    rng = np.random.default_rng(0)
    encoder, X = encode(
        {"spend": rng.lognormal(0, 1.5, 2000), "two": rng.normal(size=2000) + 20 * (rng.random(2000) < 0.1)}
    )
    assert encoder.steps == {"spend": ("log", "z_score"), "two": ("z_score",)}
    assert abs(skew(X[:, 0])) < 1


def test_one_wild_value_does_not_flatten_its_column():
    X = encode({"age": np.append(np.random.default_rng(0).normal(40, 10, 300), 1e9)})[1][:, 0]
    assert X[:-1].std() > 0.7 and 5 < X[-1] < 25


def test_a_category_weighs_what_it_tells_about_the_rest():
    encoder = TableEncoder.fit(mixed(0, 5))
    gap = {name: encoder.weight[span][0] * 2**0.5 for name, span in encoder.layout.spans.items()}
    assert gap["coin"] < 0.03 and gap["kind"] > 1


def test_another_spelling_of_a_value_is_the_same_value():
    encoder, X = encode({"a": ["North", "South"]})
    assert np.array_equal(encoder.transform(pl.DataFrame({"a": ["NORTH."]})), X[:1])


def test_categories_alone_still_spread_the_rows():
    X = encode({"a": ["x", "y", "x", "y"], "b": ["p", "p", "q", "q"]})[1]
    assert pdist(X).min() == pytest.approx(1)


def test_a_missing_number_follows_the_rest_of_its_row():
    a = np.repeat([-5.0, 5.0], 50) + np.random.default_rng(0).normal(size=100)
    encoder, X = encode({"a": a, "b": np.append(np.nan, 2 * a[1:]), "c": ["x", "y"] * 50})
    assert X[0, 1] == pytest.approx(X[0, 0], abs=0.2)
    new = pl.DataFrame({"a": [None, None], "b": [None, None], "c": ["unseen", None]}).cast({"a": float, "b": float})
    assert np.isfinite(encoder.transform(new)).all() and encoder.empty(new).tolist() == [False, True]


def test_pixels_share_one_unit_and_are_reduced_as_pca_would():
    pixels = load_digits().data
    encoder, X = encode(pixels)
    reference = PCA(50, svd_solver="full").fit(pixels)
    assert encoder.image_side == 8 and encoder.steps["column_9"] == ("shared_unit", "pca")
    assert np.allclose(encoder.variance, reference.explained_variance_ratio_, atol=1e-4)
    assert np.allclose(np.abs(X[:, :5]) * 4, np.abs(reference.transform(pixels)[:, :5]), atol=0.01)


def test_embeddings_share_a_unit_and_measurements_do_not():
    encoder = encode(np.random.default_rng(0).normal(size=(300, 256)) * np.linspace(1, 3, 256))[0]
    assert encoder.layout.shared_unit and encoder.image_side is None
    assert not encode(np.random.default_rng(0).normal(size=(99, 60)) * np.arange(1, 61) ** 2)[0].layout.shared_unit
    assert not encode(load_breast_cancer().data)[0].layout.shared_unit


def test_a_table_too_wide_for_a_covariance_gets_the_same_distances(monkeypatch):
    frame = mixed(0, 80).head(40).drop("kind", "coin").fill_null(0)
    expected = pdist(encode(frame)[1])
    monkeypatch.setattr(table_moments, "WIDEST", 60)
    assert np.allclose(pdist(encode(frame)[1]), expected, atol=0.02)


@pytest.mark.parametrize(("seed", "width"), [(0, 1), (1, 5), (2, 30), (3, 70)])
def test_no_bit_depends_on_order_batch_partitions_or_saving(seed, width):
    frame = mixed(seed, width)
    encoder, X = encode(frame)
    parts = [Moments.of(Layout.of(frame), part) for part in frame.iter_slices(77)]
    for other in (
        TableEncoder.fit(frame.sample(fraction=1, shuffle=True, seed=seed)),
        TableEncoder.fit(frame, reduce(add, parts)),
        TableEncoder.from_state(encoder.state()),
    ):
        assert np.array_equal(other.transform(frame), X)
    assert np.array_equal(np.vstack([encoder.transform(row) for row in frame.head(30).iter_slices(1)]), X[:30])


@pytest.mark.parametrize(
    "columns", [{"a": [1.0]}, {"a": [7.3] * 40, "b": ["x"] * 40}, {"a": list("abcdefghijklmnopqrstu")}]
)
def test_rows_with_nothing_to_tell_them_apart(columns):
    X = encode(columns)[1]
    assert X.shape[1] and not X.any()
