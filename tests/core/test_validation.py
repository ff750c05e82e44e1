"""What the estimators promise alike: scikit-learn's checks, frames, plain errors, and any way of being run."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import moim
from moim import DBSCAN, PCA, AgglomerativeClustering, KMeans, MoimError, silhouette_samples
from moim.core.threads import thread_limit

ESTIMATORS = [KMeans(2), DBSCAN(), DBSCAN("auto"), AgglomerativeClustering(), PCA()]
RANDOM_START = {
    f"check_sample_weight_equivalence_on_{kind}_data": "the start is random; scikit-learn's KMeans fails it too"
    for kind in ("dense", "sparse")
}


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.filterwarnings("ignore")
def test_sklearn_checks(estimator):
    name = type(estimator).__name__
    estimator_checks.check_estimator(estimator, expected_failed_checks=RANDOM_START if name == "KMeans" else None)
    estimator_checks.check_dataframe_column_names_consistency(name, estimator)
    if hasattr(estimator, "transform"):
        estimator_checks.check_transformer_get_feature_names_out_pandas(name, estimator)
        estimator_checks.check_set_output_transform_pandas(name, estimator)
        estimator_checks.check_set_output_transform_polars(name, estimator)


def test_a_parameter_that_sklearn_adds_is_noticed():
    known = {
        KMeans: "algorithm copy_x init max_iter n_clusters n_init random_state tol verbose",
        DBSCAN: "algorithm eps leaf_size metric metric_params min_samples n_jobs p",
        AgglomerativeClustering: "compute_distances compute_full_tree connectivity distance_threshold linkage memory"
        " metric n_clusters",
        PCA: "copy iterated_power n_components n_oversamples power_iteration_normalizer random_state svd_solver tol"
        " whiten",
    }
    assert {kind: " ".join(kind().get_params()) for kind in known} == known


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_search_over_a_pipeline_on_frames(frame):
    X = frame(dict(zip("abcd", load_iris().data.T, strict=True)))
    pipeline = make_pipeline(PCA(2).set_output(transform="polars"), KMeans(random_state=0))
    best = GridSearchCV(pipeline, {"kmeans__n_clusters": [2, 3]}, cv=2).fit(X).best_estimator_
    assert best[-1].feature_names_in_.tolist() == ["pca0", "pca1"]
    assert np.array_equal(best.predict(X), best[-1].labels_)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.parametrize("X", [[1.0, 2.0], [[1, np.nan]] * 3, [[1, np.inf]] * 3, [["a"]] * 3, np.eye(3) * 1e200, [[]]])
def test_bad_input_gets_one_line(estimator, X):
    with pytest.raises(MoimError, match=r"\A.+\Z"):
        estimator.fit(X)


@pytest.mark.parametrize("kind", [KMeans, DBSCAN, AgglomerativeClustering, PCA])
def test_bad_parameters_are_refused_by_name(kind):
    for name in kind().get_params():
        with pytest.raises(MoimError, match=name):
            kind(**{name: -1.5}).fit(np.eye(9))


def test_a_refit_on_an_array_forgets_the_column_names():
    fit = PCA(1).fit(pd.DataFrame(np.eye(3), columns=list("abc"))).fit(np.eye(4))
    assert (fit.n_features_in_, hasattr(fit, "feature_names_in_")) == (4, False)


def everything(seed=0):
    X = np.random.default_rng(seed).normal(size=(12_000, 24)).astype(np.float32) * 0.7 ** np.arange(24, dtype="f")
    fit = KMeans(40, random_state=0, max_iter=8).fit(X)
    parts = (
        fit.cluster_centers_,
        KMeans(7, random_state=0).fit(X).cluster_centers_,
        DBSCAN(0.45).fit_predict(X),
        AgglomerativeClustering().fit(X[:2000]).children_,
        AgglomerativeClustering(linkage="average", metric="cosine").fit(X[:2000]).children_,
        AgglomerativeClustering(linkage="complete").fit(X[:700]).children_,
        PCA(5).fit_transform(X),
        silhouette_samples(X[:3000], fit.labels_[:3000]),
    )
    return b"".join(part.tobytes() for part in parts)


def test_same_bits_on_any_thread_count_and_side_by_side():
    with thread_limit(1):
        expected = everything()
    with thread_limit(5):
        assert everything() == expected
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(everything, [0, 0])) == [expected] * 2


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
def test_fit_in_a_forked_child():
    expected = everything()
    with warnings.catch_warnings(action="ignore"), multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(everything).get(60) == expected


def test_read_only_install_and_home(tmp_path):
    """A file stands where each cache folder would go, since permissions do not stop root."""
    package = shutil.copytree(Path(moim.__file__).parent, tmp_path / "moim", ignore=lambda *_: ["__pycache__"])
    for blocked in [tmp_path / "home", *(path.with_name("__pycache__") for path in package.rglob("__init__.py"))]:
        blocked.touch()
    before = set(tmp_path.rglob("*"))
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "XDG_"))}
    script = """
from moim import *
from moim.core.distances import tile
X = PCA(1).fit_transform([[0.0], [1.0], [4.0]])
print(silhouette_samples(X, AgglomerativeClustering().fit_predict(X)).round(2).tolist(), tile.stats.cache_path)
"""
    command, environment["HOME"] = [sys.executable, "-W", "error", "-c", script], str(tmp_path / "home")
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert (run.stdout, run.stderr) == ("[0.75, 0.67, 0.0] None\n", "")
    assert set(tmp_path.rglob("*")) == before
