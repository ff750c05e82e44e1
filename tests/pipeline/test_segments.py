"""Customer tables and surveys, from the file to the names. The files in `segments/` are model-written."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import moim

CASES = Path(__file__).parent / "segments"
AGREEMENT = np.array(["전혀 그렇지 않다", "그렇지 않다", "보통이다", "그렇다", "매우 그렇다"])


def frame_of(X):
    return pl.DataFrame({f"item {chr(97 + j // 26)}{chr(97 + j % 26)}": column for j, column in enumerate(X.T)})


def answers(scores):
    return frame_of(AGREEMENT[np.clip(np.rint(scores), -2, 2).astype(int) + 2])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_groups_are_found_beside_fifty_columns_of_noise_which_are_named(rng):
    y = rng.integers(3, size=600)
    X = np.hstack([8 * np.eye(3)[y, :2], np.zeros((600, 50))]) + rng.normal(size=(600, 52))
    result = moim.analyze(frame_of(X))
    assert (result.verdict, adjusted_rand_score(y, result.labels)) == ("clear", 1)
    assert any("noise" in note and "'item ac'" in note and "42 more" in note for note in result.run.notes)
    assert moim.ConsensusClustering().fit(X).noise_columns_.tolist() == list(range(2, 52))


def test_a_survey_is_grouped_by_opinion_and_its_model_reads_the_words_again(rng, tmp_path):
    y = rng.integers(3, size=500)
    profiles = np.tile([[1, -1, 0], [0, 1, -1], [-1, 0, 1]], 4)
    survey = answers(profiles[y] + rng.normal(0, 0.9, (500, 1)) + rng.normal(0, 0.6, (500, 12)))
    survey = survey.select(pl.when(pl.Series(rng.random(500) > 0.03)).then(name) for name in survey.columns)
    result = moim.analyze(survey)
    assert adjusted_rand_score(y, result.labels) > 0.9
    result.model.save(tmp_path / "model.moim")
    assert np.array_equal(moim.load(tmp_path / "model.moim").assign(survey).labels, result.labels)


def test_many_blanks_in_few_columns_do_not_hide_the_groups(rng):
    y, blank = rng.integers(3, size=400), rng.random((400, 3)) < 0.3
    result = moim.analyze(
        frame_of(np.where(blank, np.nan, 7 * np.eye(3)[y] + rng.normal(size=(400, 3)))).fill_nan(None)
    )
    whole = ~blank.any(axis=1)
    assert result.verdict != "none" and adjusted_rand_score(y[whole], result.labels[whole]) == 1


def test_yes_and_no_answers_make_as_many_groups_as_were_planted(rng):
    y = rng.integers(4, size=700)
    result = moim.analyze(frame_of(np.where(rng.random((700, 20)) < rng.choice([0.1, 0.9], (4, 20))[y], "yes", "no")))
    assert result.groups.height == 4 and adjusted_rand_score(y, result.labels) > 0.95


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: frame_of(rng.integers(1, 11, (600, 3))),
        lambda rng: frame_of(rng.poisson(3, (600, 5))),
        lambda rng: answers(rng.normal(size=(600, 1)) + rng.normal(0.3, 0.7, (600, 8))),
    ],
)
def test_a_table_without_groups_gets_even_tiers_that_say_so(rng, draw):
    result = moim.analyze(draw(rng))
    assert (result.verdict, result.levels) == ("none", {"recommended": 3})
    assert result.groups["share"].to_list() == pytest.approx([1 / 3] * 3, abs=0.03)
    assert all("(tier)" in name for name in result.groups["name"])
    assert any("convenience" in note for note in result.run.notes)


def test_columns_left_out_still_describe_and_money_is_shared_out(customers):
    frame = customers(240)
    result = moim.analyze(frame, columns=["age", "visits"])
    spent = frame.group_by(group=pl.Series(result.labels)).agg(pl.sum("spend")).sort("group")["spend"]
    assert result.groups["money_share"].to_list() == pytest.approx((spent / spent.sum()).to_list())
    assert all("kind: " in traits for traits in result.groups["traits"])
    assert any("spend" in traits for traits in result.groups["traits"])


def test_groups_that_repeat_a_column_say_so(customers):
    result = moim.analyze(customers(240))
    assert result.groups.height == 3 and any("repeat the column 'kind'" in note for note in result.run.notes)


def test_the_wholesale_file_opens_below_its_channels(data_file):
    result = moim.analyze(data_file("raw/wholesale_customers.csv"))
    assert (result.levels["recommended"], result.model.level, result.verdict) == (2, "fine", "weak")
    assert any("repeat the column 'Channel'" in note for note in result.run.notes)


def test_drop_outs_are_named_for_not_answering():
    groups = moim.analyze(CASES / "dropouts_named_by_one_row.csv").groups
    assert groups.filter(size=50)["name"].to_list() == ["Left most questions unanswered"]
    assert "shoplifted: yes" not in groups.filter(size=50)["traits"][0]


def test_those_who_disagree_are_named_for_it():
    assert sum("그렇지 않다 이하" in name for name in moim.analyze(CASES / "likert_only.csv").groups["name"]) == 1


def test_names_give_the_value_of_a_number_that_has_few():
    rows = moim.analyze(CASES / "numbered_names.csv").rows
    assert all(name.startswith(f"Star: {stars}") for stars, name in rows.select("Star", "group_name").rows())
