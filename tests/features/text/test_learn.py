import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

from moim.features.text import korean, learn
from moim.features.text.bags import Bag


def test_ridge_matches_scikit_learn():
    rows = sparse.random_array((40, 90), density=0.1, rng=0, dtype=np.float32, format="csr") / 2
    targets = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)
    expected = Ridge(alpha=learn._PENALTY, fit_intercept=False).fit(rows.toarray(), targets).coef_.T
    assert learn._ridge(rows, targets) == pytest.approx(expected, abs=0.01)


def test_the_rows_read_cover_rare_terms_within_budget():
    term = np.r_[np.zeros(900, int), np.repeat(np.arange(1, 21), 5)]
    bag = Bag(np.arange(21), sparse.csr_array((np.ones(1000), (np.arange(1000), term))))
    read = learn.informative_rows(bag, np.ones(1000), 60)
    assert len(read) <= 60
    assert len(set(term[read])) == 21


def test_recovered_vectors_have_the_cosines_that_kiwi_reports():
    numbers = [morpheme[2] for morpheme in next(korean.morphemes(["환불 반품 배터리 영화"], (), korean.BEAM))[1]]
    vectors = korean.similarities(numbers, korean.landmarks()) @ korean.similarities_to_vectors()
    expected = [[korean._kiwi().morpheme_similarity(a, b) for b in numbers] for a in numbers]
    assert vectors @ vectors.T == pytest.approx(np.array(expected), abs=0.05)
