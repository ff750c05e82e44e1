"""Each piece of arithmetic against a slow, obvious version."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score, silhouette_score

from moim.consensus import evidence
from moim.consensus.ballots import Ballots
from moim.consensus.election import elect
from moim.consensus.landmarks import silhouette
from moim.consensus.members import Vote
from moim.consensus.nesting import nest
from moim.consensus.policy import ROWS
from moim.consensus.scoreboard import Tally
from moim.consensus.tree import average_linkage
from moim.consensus.verdict import Structure
from moim.consensus.views import build_views


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def test_average_linkage_is_scipys(rng):
    distances = pdist(rng.normal(size=(40, 3)))
    tree, expected = average_linkage(-squareform(distances), np.ones(40)), linkage(distances, "average")
    assert all(adjusted_rand_score(tree.cut(k), fcluster(expected, k, "maxclust")) == 1 for k in range(1, 40))


def test_agreement_is_the_adjusted_rand_index_without_abstentions(rng):
    labels = rng.integers(4, size=3000)
    votes = np.where(rng.random((5, 3000)) < 0.3, rng.integers(-1, 6, (5, 3000)), labels)
    expected = [adjusted_rand_score(labels[v >= 0], v[v >= 0]) for v in votes]
    assert Ballots.of(votes).agreement(labels) == pytest.approx(expected, abs=2e-3)


def test_information_is_the_normalised_mutual_information_without_abstentions(rng):
    labels = rng.integers(4, size=500)
    votes = np.where(rng.random((5, 500)) < 0.3, rng.integers(-1, 6, (5, 500)), labels)
    expected = [normalized_mutual_info_score(labels[v >= 0], v[v >= 0]) for v in votes]
    assert Ballots.of(votes).information(labels) == pytest.approx(expected, abs=1e-5)


def test_silhouette_is_scikit_learns(rng):
    X, labels = rng.normal(size=(60, 3)), np.append(rng.integers(-1, 4, size=59), 6)
    expected = silhouette_score(X[labels >= 0], labels[labels >= 0])
    assert silhouette(squareform(pdist(X)), labels) == pytest.approx(expected)


def test_a_slight_lead_is_not_clear_however_sure():
    assert not Structure(0.070, 0.059, 0.005).is_wide and Structure(0.170, 0.059, 0.005).is_wide


def test_the_learnt_metric_discounts_what_varies_within_groups(rng):
    y = np.arange(300) % 2
    X = rng.normal(size=(300, 12)) * np.repeat([1, 0.05], [3, 9]) + np.outer(y, np.repeat([0, 0.25], [3, 9]))
    views = build_views(X, np.ones(300), ROWS, 0)
    given, learnt = (np.mean(y[graph.indices] != y[:, None]) for graph in (views.given_graph, views.graph))
    assert learnt < 0.7 * given


def test_conductances(rng):
    edges = build_views(rng.normal(size=(100, 4)), rng.integers(1, 4, 100), ROWS, 0).closeness
    labels, dense = rng.integers(-1, 3, size=100), edges.toarray()
    cuts = np.array([dense[labels == g][:, labels != g].sum() for g in range(3)]) + evidence.LEAST_CUT
    volumes = np.array([dense[labels == g].sum() for g in range(3)]) + evidence.LEAST_CUT
    assert evidence.conductances(edges, labels) == pytest.approx(cuts / volumes, rel=1e-5)


def test_rows_on_which_only_a_slight_member_votes_follow_their_neighbours():
    X, y = make_blobs(300, centers=[[0, 0], [20, 0]], random_state=0)
    votes = [Vote("sure", np.where(np.arange(300) % 10, y, -1)), Vote("wrong", (X[:, 1] > 0).astype(int))]
    ballots = Ballots.of([vote.labels for vote in votes], np.array([0.9, 0.1]))
    assert adjusted_rand_score(y, elect(build_views(X, np.ones(300), ROWS, 0), votes, ballots, 2)) == 1


def test_the_tree_holds_the_elected_groups_and_no_empty_leaf(rng):
    votes = [rng.integers(k, size=1500) for k in (2, 5, 9)]
    labels = np.append(rng.integers(4, size=1499), 4)
    leaf, tree = nest(Ballots.of(votes), labels, np.ones(1500), 20)
    assert adjusted_rand_score(tree.cut(5)[leaf], labels) == 1
    assert sorted(set(leaf)) == list(range(20))
    assert sorted(tree.merges.ravel()) == list(range(38))


def test_stability_falls_for_the_group_that_members_dispute():
    _, y = make_blobs(300, centers=3, random_state=0)
    disputed = np.where((y == 1) & (np.arange(300) % 2 == 0), 2, y)
    tally = Tally.of(Ballots.of([y, disputed]), y, np.ones(300))
    moved = np.count_nonzero(disputed != y)
    assert tally.stability(np.arange(3)) == pytest.approx([1, 1 - moved / 200, (1 + 100 / (100 + moved)) / 2])
    assert tally.agreement(np.arange(3))[1] == pytest.approx(
        [0, (1 + (moved**2 + (100 - moved) ** 2) / 1e4) / 2, moved / 200]
    )
