import multiprocessing
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from sklearn import cluster, datasets
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.utils.estimator_checks import parametrize_with_checks

from moim import ConsensusClustering, MoimError
from moim.consensus import sample
from moim.core.threads import thread_limit


def blobs(n=300, d=5, k=4, seed=0):
    return datasets.make_blobs(n, d, centers=k, random_state=seed)


def slanted():
    X, y = datasets.make_blobs(100, random_state=170)
    return X @ [[0.6, -0.6], [-0.4, 0.8]], y


@parametrize_with_checks([ConsensusClustering()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("data", "least"),
    [
        (datasets.make_circles(100, factor=0.5, noise=0.01, random_state=0), 1),
        (datasets.make_moons(100, noise=0.01, random_state=0), 1),
        (slanted(), 0.94),
        (blobs(), 1),
    ],
)
def test_shapes_come_out_right_with_no_parameters(data, least):
    X, y = data
    fit = ConsensusClustering().fit(X)
    assert fit.n_clusters_ == len(set(y))
    assert adjusted_rand_score(y, fit.labels_) >= least
    assert fit.verdict_ != "none"


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.random((400, 2)),
        lambda rng: rng.normal(size=(400, 60)),
        lambda rng: rng.normal(size=(400, 8)) @ rng.normal(size=(8, 8)),
        lambda rng: rng.lognormal(size=(400, 5)),
        lambda rng: rng.integers(1, 6, (2000, 3)),
        lambda rng: np.hstack([np.eye(k)[rng.integers(k, size=400)] for k in (3, 4)] + [rng.normal(size=(400, 2))]),
    ],
)
def test_structureless_data_gets_none(draw):
    assert ConsensusClustering().fit(draw(np.random.default_rng(0))).verdict_ == "none"


@pytest.mark.parametrize("numbers", [True, False])
def test_a_category_that_agrees_does_not_hide_the_groups(numbers):
    X, y = datasets.make_blobs(120, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    fit = ConsensusClustering().fit(np.hstack([X if numbers else np.eye(3)[y], 3 * np.eye(3)[y]]))
    assert (fit.n_clusters_, fit.verdict_) == (3, "clear")


def test_a_category_that_shifts_the_numbers_is_weak_structure():
    X, y = datasets.make_blobs(400, centers=[[0, 0, 0, 0], [1, 1, 1, 1]], random_state=0)
    assert ConsensusClustering().fit(np.column_stack([X, 2 * y])).verdict_ == "weak"


@pytest.mark.parametrize("seed", range(3))
def test_one_column(seed):
    X, y = datasets.make_blobs([80, 40], centers=[[0], [9]], random_state=seed)
    assert adjusted_rand_score(y, ConsensusClustering().fit_predict(X)) == 1


def test_digits_confidence_and_seeds():
    X, y = datasets.load_digits(return_X_y=True)
    first, second = (ConsensusClustering(random_state=seed).fit(X) for seed in (0, 1))
    right = contingency_matrix(first.labels_, y).argmax(axis=1)[first.labels_] == y
    assert first.verdict_ == "clear"
    assert roc_auc_score(right, first.confidence_) >= 0.8
    assert adjusted_rand_score(first.labels_, second.labels_) >= 0.9
    assert (np.diff(np.bincount(first.labels_)) <= 0).all()
    assert sum(member["weight"] for member in first.scoreboard_) == pytest.approx(1)
    assert {"k-means", "DBSCAN", "spectral", "Ward", "communities"} <= {member["name"] for member in first.scoreboard_}


@pytest.mark.parametrize("columns", [2, 10])
def test_levels_nest_and_follow_the_data(columns):
    centers = np.zeros((9, columns))
    centers[:, :2] = [(x + step, y) for x, y in ((0, 0), (200, 0), (0, 200)) for step in (0, 14, 28)]
    X, y = datasets.make_blobs(450, centers=centers, random_state=0)
    fit = ConsensusClustering().fit(X)
    assert {3, 9} <= set(fit.levels_.values())
    assert adjusted_rand_score(y // 3, fit.labels_at(3)) == adjusted_rand_score(y, fit.labels_at(9)) == 1
    assert adjusted_rand_score(y // 3, ConsensusClustering(3).fit_predict(X)) == 1
    for k in range(1, 20):
        assert (np.count_nonzero(contingency_matrix(fit.labels_at(k + 1), fit.labels_at(k)), axis=1) == 1).all()


def test_a_wrong_member_does_no_harm():
    X, y = datasets.make_circles(300, factor=0.4, noise=0.03, random_state=0)
    members = [
        cluster.KMeans(2),
        cluster.KMeans(2, init="random"),
        cluster.AgglomerativeClustering(2),
        cluster.DBSCAN(0.2),
    ]
    fit = ConsensusClustering(members=members).fit(X)
    assert adjusted_rand_score(y, fit.labels_) == 1
    assert [member["name"] for member in fit.scoreboard_] == ["KMeans", "KMeans 2", "AgglomerativeClustering", "DBSCAN"]
    assert not hasattr(members[0], "labels_")


def test_rows_that_every_member_calls_noise_join_their_neighbours():
    X, y = blobs(k=3, d=2, seed=8)
    member = cluster.DBSCAN(0.6)
    assert (member.fit_predict(X) < 0).any()
    assert adjusted_rand_score(y, ConsensusClustering(3, [member]).fit_predict(X)) > 0.95


def test_an_outlier_is_flagged_and_keeps_a_group():
    X, _ = blobs()
    X[0] = X[0] * 3
    fit = ConsensusClustering().fit(X)
    assert np.flatnonzero(fit.outliers_).tolist()[:1] == [0]
    assert fit.outliers_.mean() < 0.02
    assert fit.n_clusters_ == 4


def test_order_threads_offset_and_scale_change_nothing():
    X = datasets.make_blobs(500, 6, centers=5, cluster_std=4, random_state=1)[0].round(0).astype(np.float32)
    order = np.random.default_rng(0).permutation(len(X))
    with thread_limit(1):
        expected = ConsensusClustering().fit_predict(X)
    with thread_limit(3):
        assert np.array_equal(ConsensusClustering().fit_predict(X[order]), expected[order])
    for changed in (X + np.float32(500_000), X.astype(float) * 1e100, X.astype(float) * 1e-100):
        assert adjusted_rand_score(ConsensusClustering(5).fit_predict(changed), expected) > 0.9


@pytest.mark.parametrize("n", [1, 2, 3, 5, 12, 31])
@pytest.mark.parametrize("k", [None, 1, 2, 40])
def test_tiny_inputs(n, k):
    fit = ConsensusClustering(k).fit(np.random.default_rng(n).normal(size=(n, 4)))
    assert set(fit.labels_) == set(range(fit.n_clusters_))
    assert k is None or fit.n_clusters_ == min(k, n)
    assert ((fit.confidence_ >= 0) & (fit.confidence_ <= 1)).all()


@pytest.mark.parametrize("k", [None, 5])
def test_few_distinct_rows(k):
    fit = ConsensusClustering(k).fit(np.repeat([[0, 0], [5, 1], [9, 9]], 10, axis=0))
    assert adjusted_rand_score(fit.labels_, np.repeat([0, 1, 2], 10)) == 1
    assert any("3 distinct rows" in note for note in fit.notes_) == bool(k)


def test_repeated_rows_show_the_groups_of_a_full_grid():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=20_000)
    X = np.clip(rng.normal(np.where(y, 2, 4)[:, None], 0.8, (len(y), 4)).round(), 1, 5)
    fit = ConsensusClustering().fit(X)
    assert fit.n_clusters_ == 2
    assert adjusted_rand_score(y, fit.labels_) > 0.9


def test_more_groups_than_the_first_vote_looks_at():
    X, y = datasets.make_blobs(800, 10, centers=200, center_box=(-30, 30), random_state=0)
    fit = ConsensusClustering(200).fit(X)
    assert adjusted_rand_score(y, fit.labels_) == 1
    assert np.median(fit.stability_) > 0.7 and fit.labels_at(50).max() == 49


def test_arms_that_lie_closer_than_their_own_twentieth_neighbour():
    turn, y = np.tile(np.linspace(2, 9, 100), 3), np.repeat([0, 1, 2], 100)
    X = turn[:, None] * np.column_stack([np.cos(turn + 2.1 * y), np.sin(turn + 2.1 * y)])
    assert adjusted_rand_score(y, ConsensusClustering().fit_predict(X)) == 1


def test_a_rare_detached_group_is_kept():
    X, y = datasets.make_blobs([600, 600, 600, 25], 8, random_state=3)
    assert adjusted_rand_score(y, ConsensusClustering().fit_predict(X)) == 1


def test_rows_past_the_sample_and_new_rows_follow_their_neighbours(monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 300)
    X, y = blobs(3000)
    fit = pickle.loads(pickle.dumps(ConsensusClustering().fit(X[:2000])))
    assert np.array_equal(fit.predict(X[:2000]), fit.labels_)
    assert adjusted_rand_score(y, fit.predict(X)) > 0.99


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_wide_data(kind):
    X, y = blobs(200, 300)
    assert adjusted_rand_score(y, ConsensusClustering().fit_predict(kind(X))) == 1


def test_narrow_sparse_rows_are_read_as_dense_ones():
    X = np.column_stack([blobs()[0], np.random.default_rng(0).normal(size=len(blobs()[0]))])
    dense, spread = ConsensusClustering().fit(X), sparse.coo_matrix(np.pad(X, ((0, 0), (200, 0))))
    fit = ConsensusClustering().fit(spread)
    assert np.array_equal(fit.labels_, dense.labels_)
    assert np.array_equal(fit.noise_columns_, dense.noise_columns_ + 200)


def test_hashed_words_in_any_order():
    rng = np.random.default_rng(0)
    y, order = np.arange(240) % 3, rng.permutation(240)
    words = (rng.zipf(1.3, (240, 30)) % 80 + 80 * y[:, None]) * 4001
    X = sparse.csr_array((np.ones(words.size), words.ravel(), np.arange(241) * 30), (240, 2**20))
    fit, shuffled = ConsensusClustering().fit(X), ConsensusClustering().fit(X[order])
    assert adjusted_rand_score(y, fit.labels_) == 1
    assert np.array_equal(shuffled.confidence_, fit.confidence_[order])
    assert np.array_equal(fit.predict(X[:4].toarray()), fit.labels_[:4])
    assert np.array_equal(fit.predict(X.tocsc()), fit.labels_)
    assert len(pickle.dumps(fit)) < 1e6
    assert ConsensusClustering().fit(X * 0).n_clusters_ == 1


def fit_blobs(_=None):
    return ConsensusClustering().fit_predict(blobs()[0])


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
def test_two_threads_and_a_forked_child():
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(fit_blobs, range(2))
    assert np.array_equal(first, second)
    child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(int((fit_blobs() != first).any())))
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


@pytest.mark.parametrize(
    "options", [{"n_clusters": 0}, {"members": []}, {"members": ["kmeans"]}, {"random_state": "a"}]
)
def test_bad_parameters_are_named(options):
    with pytest.raises(MoimError):
        ConsensusClustering(**options).fit(blobs()[0])
