import numpy as np
import pytest

from moim.consensus import sample
from moim.consensus.fit import fit_consensus


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 800)


def fit(X):
    sizes = []

    def vote(rows, counts):
        sizes.append(len(rows))
        return fit_consensus(X[rows].astype(np.float32), counts=counts)

    consensus, placement = sample.fit_rows(X.astype(np.float32), vote)
    return consensus.tree.cut(consensus.levels["recommended"])[placement.leaf], sizes


def blobs(sizes, columns=5):
    rng = np.random.default_rng(0)
    return np.vstack([rng.normal(size=(size, columns)) + 14 * np.eye(columns)[i] for i, size in enumerate(sizes)])


def test_a_group_too_rare_for_the_sample_is_found_by_a_second_vote():
    labels, sizes = fit(blobs([10_000, 10_000, 70]))
    assert len(sizes) == 2 and np.flatnonzero(labels == labels[-1]).tolist() == list(range(20_000, 20_070))


@pytest.mark.parametrize("columns", [1, 2])
def test_a_long_tail_is_not_a_rare_group(columns):
    assert fit(np.random.default_rng(0).lognormal(size=(60_000, columns)))[1] == [800]


def test_a_much_repeated_row_is_drawn_with_its_share_of_the_weight():
    counts = np.ones(80_000, int)
    counts[-1] = 80_000
    drawn, weights = sample.draw_sample(counts, sample.SAMPLE_ROWS)
    assert len(drawn) == 800 and drawn[-1] == 79_999
    assert weights[-1] / weights.sum() == pytest.approx(0.5, abs=0.01)
