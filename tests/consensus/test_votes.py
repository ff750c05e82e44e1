import numpy as np
import pytest
from sklearn import cluster
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score

import moim


def noisy_votes(seed, n=200, k=4, members=7):
    rng = np.random.default_rng(seed)
    truth = rng.integers(k, size=n)
    wrong = rng.random((members, n)) < 0.2
    return truth, np.where(wrong, rng.integers(-1, k, (members, n)), truth)


def test_consensus_on_iris():
    X, y = load_iris(return_X_y=True)
    members = [
        moim.KMeans(3, random_state=0),
        moim.SpectralClustering(3, affinity="nearest_neighbors", n_neighbors=10, random_state=0),
        moim.AgglomerativeClustering(3),
    ]
    votes = [member.fit_predict(X) for member in members]
    assert [round(adjusted_rand_score(y, labels), 2) for labels in votes] == [0.73, 0.76, 0.73]
    assert [round(moim.silhouette_score(X, labels), 4) for labels in votes] == [0.5528, 0.5542, 0.5543]
    labels = moim.combine(votes, 3)
    assert (round(adjusted_rand_score(y, labels), 4), round(moim.silhouette_score(X, labels), 4)) == (0.7445, 0.5535)
    either = moim.SpectralClustering(3, affinity="precomputed", random_state=0).fit_predict(
        moim.co_association(votes) > 0
    )
    assert (round(adjusted_rand_score(y, either), 2), round(moim.silhouette_score(X, either), 4)) == (0.75, 0.5553)


@pytest.mark.parametrize("seed", range(4))
def test_combine_is_spectral_clustering_of_the_vote_counts(seed):
    _, votes = noisy_votes(seed, n=200 + 500 * (seed == 3), members=7 + seed)
    counts = sum((v[:, None] == v) & (v >= 0) for v in votes)
    assert np.array_equal(moim.co_association(votes), counts)
    expected = cluster.SpectralClustering(4, affinity="precomputed", random_state=0).fit_predict(counts)
    assert adjusted_rand_score(expected, moim.combine(votes, 4)) == 1


@pytest.mark.parametrize("seed", range(4))
def test_combine_chooses_k_and_beats_its_members(seed):
    truth, votes = noisy_votes(seed, n=3000)
    labels = moim.combine(votes)
    assert labels.max() == 3
    assert adjusted_rand_score(truth, labels) > 0.97 > max(adjusted_rand_score(truth, v) for v in votes)


@pytest.mark.parametrize("k", [None, 2, 9])
def test_names_abstentions_and_equal_votes(k):
    assert moim.combine([["a", "a", "a", "b", None], [7, 7, 7, 10**12, -1]], k).tolist() == [0, 0, 0, 1, -1]
    assert moim.combine([[-1, -1]], k).tolist() == [-1, -1]
    assert moim.combine([[3, 3]], k).tolist() == [0, 0]


def test_many_rows_need_no_matrix():
    truth, votes = noisy_votes(0, n=100_000, members=3)
    assert adjusted_rand_score(truth, moim.combine(votes, 4)) > 0.8
    with pytest.raises(moim.MoimError, match="too many"):
        moim.co_association(votes)


@pytest.mark.parametrize("votes", [[], [[0, 1], [0]], [0, 1], [[]]])
def test_bad_labelings(votes):
    with pytest.raises(moim.MoimError, match="labelings"):
        moim.combine(votes)
