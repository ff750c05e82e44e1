import numpy as np
import pytest

from moim.consensus.anchors import Anchors
from moim.consensus.novelty import new_themes
from moim.core.neighbors import neighbor_graph


def blobs(sizes, seed, columns=8):
    rng = np.random.default_rng(seed)
    parts = [rng.normal(size=(size, columns)) + 7 * np.eye(columns)[i] for i, size in enumerate(sizes)]
    return np.vstack(parts).astype(np.float32)


@pytest.fixture(scope="module")
def themes_of():
    X, zeros = blobs([200, 200, 50], seed=0), np.zeros(450, int)
    anchors = Anchors.build(X, neighbor_graph(X, 30), zeros, zeros, np.ones(450))
    return lambda X: new_themes(X, anchors.assign(X), anchors)


@pytest.mark.parametrize("sizes", [[100, 100, 25], [50, 50, 400], [0, 300], [3], [9_000, 9_000, 2_000]])
def test_known_groups_are_not_new_however_they_grow(sizes, themes_of):
    assert (themes_of(blobs(sizes, seed=1)) == -1).all()


@pytest.mark.parametrize("known", [0, 150, 20_000])
def test_two_new_groups_are_two_themes_in_a_batch_of_any_size(known, themes_of):
    X = blobs([known, 0, 0, 80, 80], seed=2)
    old, first, second = np.split(themes_of(X), [known, known + 80])
    assert (old >= 0).sum() <= known / 1_000
    assert sorted(np.median(theme) for theme in (first, second)) == [0, 1]
    assert min((theme == np.median(theme)).mean() for theme in (first, second)) > 0.85


def test_neither_order_nor_repetition_makes_a_theme(themes_of):
    X = blobs([100, 100, 0, 40], seed=3)
    order = np.random.default_rng(0).permutation(len(X))
    assert np.array_equal(themes_of(X[order]), themes_of(X)[order])
    assert (themes_of(np.vstack([X[:200], np.repeat(X[-1:], 500, axis=0)])) == -1).all()
