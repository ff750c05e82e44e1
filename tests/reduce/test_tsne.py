import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.stats import entropy
from sklearn import manifold
from sklearn.datasets import load_digits, make_blobs
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from moim.core.errors import MoimError
from moim.core.neighbors import Neighbors, neighbor_graph
from moim.core.threads import thread_limit
from moim.reduce import tsne_sample
from moim.reduce.tsne import TSNE, map_of_graph, place
from moim.reduce.tsne_affinities import conditional_affinities, joint_affinities
from moim.reduce.tsne_descent import Objective

DIGITS, DIGIT = load_digits(return_X_y=True)
SMALL = DIGITS[:120]


def accuracy(fitted, labels, placed, truth):
    return KNeighborsClassifier().fit(fitted, labels).score(placed, truth)


@parametrize_with_checks([TSNE(max_iter=50)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("perplexity", [2, 10, 45])
@pytest.mark.parametrize("spread", [0.01, 1, 3])
def test_each_row_gets_its_perplexity(perplexity, spread):
    distances = np.sort(np.random.default_rng(0).lognormal(20, spread, (200, 50)).astype(np.float32))
    shares = conditional_affinities(distances, perplexity)
    np.testing.assert_allclose(shares.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(np.exp(entropy(shares, axis=1)), perplexity, rtol=1e-3)


@pytest.mark.parametrize(("n", "angle", "error"), [(37, 0.5, 1e-4), (1003, 0, 1e-4), (1003, 0.5, 0.03)])
@pytest.mark.parametrize("scale", [0.05, 5])
def test_forces_and_divergence_match_their_formulas(n, angle, error, scale):
    P = joint_affinities(neighbor_graph(DIGITS[:n], 21), 7)
    Y = (scale * make_blobs(n, centers=7, random_state=0)[0]).astype(np.float32)
    w = (1 - np.eye(n)) / (1 + cdist(Y, Y, "sqeuclidean"))
    objective = Objective(P, angle)
    objective.forces(Y.T + np.float32(scale) * np.random.default_rng(0).random((2, n), np.float32))
    pull, push, _, normaliser = objective.forces(Y.T.copy(), rebuild=False)
    for found, springs, bound in ((pull, P.toarray() * w, 1e-4), (push, w * w, error)):
        expected = springs.sum(axis=1)[:, None] * Y - springs @ Y
        assert np.linalg.norm(found.T - expected) < bound * np.linalg.norm(expected)
    assert normaliser == pytest.approx(w.sum(), rel=error / 5)
    assert objective.divergence(Y.T.copy()) == pytest.approx(entropy(P.toarray().ravel(), w.ravel()), abs=error / 5)


def test_a_tree_is_rebuilt_only_once_its_leaves_overlap():
    P, (Y, scattered) = (
        joint_affinities(neighbor_graph(DIGITS, 5), 2),
        np.random.default_rng(0).random((2, 2, 1797), "f"),
    )
    for moved, is_rebuilt in ((Y + scattered / 500, False), (scattered, True)):
        objective = Objective(P, 0.5)
        objective.forces(50 * Y)
        push = objective.forces(50 * moved, rebuild=False)[1]
        assert np.array_equal(push, Objective(P, 0.5).forces(50 * moved)[1]) == is_rebuilt


@pytest.mark.parametrize("n_components", [1, 2])
def test_a_head_start_from_a_sample_ends_about_as_low(monkeypatch, n_components):
    whole = TSNE(n_components, random_state=0).fit(DIGITS)
    monkeypatch.setattr(tsne_sample, "_LARGE_ROWS", 1000)
    quick = TSNE(n_components, random_state=0).fit(DIGITS)
    assert quick.n_iter_ < whole.n_iter_ / 2
    assert quick.kl_divergence_ < 1.08 * whole.kl_divergence_
    assert accuracy(quick.embedding_[::2], DIGIT[::2], quick.embedding_[1::2], DIGIT[1::2]) > 0.95


def test_the_divergence_is_as_low_as_scikit_learns():
    ours, theirs = (kind(random_state=0, method="exact").fit(SMALL) for kind in (TSNE, manifold.TSNE))
    assert 0.8 < ours.kl_divergence_ / theirs.kl_divergence_ < 1.03


def test_digits_separate_on_any_thread_count_and_new_ones_land_among_their_kind():
    X, y = DIGITS[:1300], DIGIT[:1300]
    model = TSNE(random_state=0, n_jobs=1).fit(X)
    np.testing.assert_array_equal(TSNE(random_state=0, n_jobs=3).fit_transform(X), model.embedding_)
    np.testing.assert_array_equal(model.transform(X), model.embedding_)
    assert manifold.trustworthiness(X, model.embedding_) > 0.99
    assert accuracy(model.embedding_, y, model.transform(DIGITS[1300:]), DIGIT[1300:]) > 0.94


@pytest.mark.parametrize(
    ("options", "prepare"),
    [
        ({}, lambda X: X.astype(np.float32) + np.float32(500_000)),
        ({}, lambda X: X + 1e10),
        ({}, sparse.csr_array),
        ({"metric": "cosine"}, np.asarray),
        ({"metric": "minkowski", "metric_params": {"w": np.ones(64)}}, np.asarray),
        ({"metric": "precomputed", "init": "random"}, lambda X: cdist(X, SMALL)),
        ({"init": SMALL[:, 20:22], "learning_rate": 1e6}, np.asarray),
        ({"n_components": 1}, np.asarray),
        ({"n_components": 3, "max_iter": 300}, np.asarray),
    ],
)
def test_inputs_and_options(options, prepare):
    model = TSNE(perplexity=10, random_state=0, **options).fit(prepare(SMALL))
    assert model.embedding_.shape == (120, model.n_components)
    assert manifold.trustworthiness(SMALL, model.embedding_) > 0.85
    np.testing.assert_allclose(model.transform(prepare(SMALL)), model.embedding_, atol=1e-3)


def test_frames_in_and_out():
    frame = pd.DataFrame(SMALL, index=range(5, 125)).add_prefix("pixel")
    mapped = TSNE().set_output(transform="pandas").fit_transform(frame)
    assert (list(mapped.columns), mapped.index[0]) == (["tsne0", "tsne1"], 5)


def test_the_run_stops_as_told(capsys):
    assert TSNE(max_iter=70, verbose=1).fit(SMALL).n_iter_ == 70
    assert "after 50 iterations" in capsys.readouterr().out
    assert TSNE(max_iter=1000, min_grad_norm=1.0).fit(SMALL).n_iter_ < 310
    assert TSNE(max_iter=3000, min_grad_norm=0, n_iter_without_progress=50).fit(SMALL[:40]).n_iter_ < 3000


@pytest.mark.parametrize("X", [np.vstack([np.ones((500, 64)), DIGITS[:50]]), np.ones((40, 3))])
def test_copies_share_a_position(X):
    mapped = TSNE().fit_transform(X)
    assert np.isfinite(mapped).all()
    assert len(np.unique(mapped, axis=0)) == len(np.unique(X, axis=0))


@pytest.mark.parametrize("n", [1, 2, 3, 5, 30])
@pytest.mark.parametrize("columns", [1, 4])
def test_tiny_inputs_get_a_map(n, columns):
    X = np.random.default_rng(n).random((n, columns))
    for mapped in TSNE(random_state=0).fit_transform(X), map_of_graph(neighbor_graph(X, 30), X):
        assert mapped.shape == (n, 2)
        assert np.abs(mapped).max() < 1000
        assert len(np.unique(mapped, axis=0)) == n


def test_far_blobs_stay_apart_and_keep_their_points_apart_from_any_start():
    X, y = make_blobs(900, 5, centers=6, center_box=(-1e4, 1e4), random_state=0)
    for start in X, np.zeros((900, 2)):
        with thread_limit(1):
            mapped = map_of_graph(neighbor_graph(X, 30), start)
        assert accuracy(mapped, y, mapped, y) == 1
        assert np.median(neighbor_graph(mapped, 1).distances) > 0.1


def test_all_pairs_of_a_large_input_are_refused():
    with pytest.raises(MoimError, match="at most 15,000 rows"):
        TSNE(method="exact").fit(np.zeros((15_001, 2)))


def test_a_row_between_two_groups_is_placed_in_one():
    coordinates = np.float32([[0, 0], [50, 0], [1, 0], [51, 0], [50, 1]])
    neighbors = Neighbors(np.int32([range(5)] * 2), np.float32([[1] * 5, [0, 0, 1, 1, 1]]))
    between, copy = place(neighbors, coordinates)
    np.testing.assert_allclose(between, [50.3, 0.3], atol=0.1)
    assert copy.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"perplexity": 0}, "perplexity"),
        ({"angle": 2}, "angle"),
        ({"init": np.zeros((3, 2))}, "init has shape"),
        ({"metric": "precomputed"}, "init="),
        ({"metric": "precomputed", "init": "random"}, "square"),
        ({"metric": "nearest"}, "metric"),
        ({"n_components": 4}, "n_components"),
    ],
)
def test_mistakes_are_named(options, cause):
    with pytest.raises(MoimError, match=cause):
        TSNE(**options).fit(SMALL)


@pytest.mark.parametrize("scale", [2.0**-200, 2.0**200])
def test_scales_beyond_float32_change_nothing(scale):
    X = np.random.default_rng(0).normal(size=(80, 3))
    plain, scaled = (TSNE(init="random", random_state=0).fit(X[:60] * s).transform(X * s) for s in (1, scale))
    assert np.allclose(scaled, plain)


@pytest.mark.parametrize(("metric", "scale"), [("manhattan", 1e60), ("correlation", np.arange(20)[:, None])])
def test_unusable_distances_are_refused(metric, scale):
    with pytest.raises(MoimError, match="distances"):
        TSNE(metric=metric).fit(np.random.default_rng(0).normal(size=(20, 3)) * scale)


@pytest.mark.parametrize("options", [{}, {"method": "exact"}, {"n_components": 3}])
def test_a_metric_with_negative_distances_is_refused(options):
    X = np.random.default_rng(0).normal(size=(30, 4))
    with pytest.raises(MoimError, match=r"(?i)negative"):
        TSNE(perplexity=5, metric=lambda a, b: -a @ b, **options).fit(X)


def test_a_distance_that_only_rounding_made_negative_is_zero():
    X = np.random.default_rng(0).normal(size=(30, 4))
    X = np.vstack([X, 3 * X])

    def cosine(a, b):
        return 1 - a @ b / np.linalg.norm(a) / np.linalg.norm(b)

    assert min(map(cosine, X[:30], X[30:], strict=True)) < 0
    assert np.isfinite(TSNE(perplexity=5, metric=cosine).fit_transform(X)).all()
