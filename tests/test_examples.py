"""Runs the tutorial's examples and checks the values that it quotes."""

import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs an example as from the command line, and returns its variables."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    plt.switch_backend("agg")

    def run_example(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        variables = runpy.run_path(str(EXAMPLES / f"{name}.py"))
        assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        return variables

    yield run_example
    plt.close("all")


@pytest.fixture
def mnist(data_file):
    return data_file("large/mnist.npz")


def test_kmeans_finds_five_blobs(run):
    found = run("01_kmeans")
    assert found["kmeans"].labels_.max() == 4
    assert adjusted_rand_score(found["truth"], found["kmeans"].labels_) > 0.9


def test_kmeans_cuts_across_the_shapes_and_the_consensus_does_not(run):
    for (method, shape), ari in run("02_kmeans_fails")["ari"].items():
        assert ari < 0.7 if method == "k-means" else ari > 0.9, (method, shape)


def test_dbscan_follows_the_shapes(run):
    found = run("03_dbscan")
    assert list(found["n_groups"].values()) == [2, 2, 3]
    assert list(found["noise"].values()) == [[], [], [56, 70, 79, 94]]


def test_every_size_is_timed_in_both_libraries(run):
    times = run("04_time_and_size", 300)["times"]
    assert np.array(list(times.values())).shape == (4, 2)


def test_pca_before_an_svm(run):
    assert list(run("05_pca_before_svm")["right"].values()) == [52, 44, 55, 54, 43]


def test_pca_of_mnist(run, mnist):
    assert run("06_pca_mnist", mnist)["pca"].explained_variance_ratio_.round(3).tolist() == [0.096, 0.073]


def test_tsne_separates_the_digits_and_pca_does_not(run, mnist):
    accuracy = run("07_tsne_mnist", mnist)["accuracy"]
    assert accuracy["PCA"] < 0.5 < 0.9 < accuracy["t-SNE"]


def test_pca_by_hand_equals_moims_and_more_axes_rebuild_better(run, mnist):
    found = run("08_pca_by_hand", mnist)
    assert found["difference"] < 1e-6
    errors = [np.mean((digits - found["pixels"][:12]) ** 2) for digits in found["rebuilt"]]
    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < 0.01


def test_consensus_on_iris_and_its_traps(run):
    found = run("09_consensus_iris")
    assert {name: (round(ari, 2), round(silhouette, 4)) for name, (ari, silhouette) in found["scores"].items()} == {
        "k-means": (0.73, 0.5528),
        "spectral": (0.76, 0.5542),
        "Ward": (0.73, 0.5543),
        "votes counted": (0.74, 0.5535),
        "any member agrees": (0.75, 0.5553),
        "k-means, one start": (0.72, 0.5512),
    }
    assert round(found["scores"]["votes counted"][0], 4) == 0.7445
    assert round(found["members"]["k-means"].inertia_, 2) == 78.85


def test_the_comments_walk_through(run, tmp_path):
    found = run("10_comments")
    spring, june = found["result"], found["june"]
    assert spring.verdict != "none"
    assert june.groups["name"][: len(spring.groups)].to_list() == spring.groups["name"].to_list()
    late = june.rows.filter(june.labels == found["delivery"])
    assert set(late["group_name"]) == {"배송 불만"}
    assert late["의견"].str.contains("배송|택배|도착|출고").mean() > 0.7
    assert "달라진 점" in (tmp_path / "june.html").read_text("utf-8")
