import multiprocessing
import os
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import moim
from moim.core.threads import thread_limit


def test_a_mixed_table_is_grouped_and_scored(fitted, customers):
    result, table = fitted("table"), customers()
    assert result.verdict == "clear"
    assert adjusted_rand_score(table["kind"], result.labels) == 1
    assert result.groups["size"].to_list() == np.bincount(result.labels).tolist()
    assert result.groups["size"].is_sorted(descending=True)
    assert result.groups["name"].is_unique().all()
    assert result.coordinates.shape == (240, 2) and np.isfinite(result.coordinates).all()
    assert result.outliers.dtype == bool and 0 <= result.confidence.min() <= result.confidence.max() <= 1
    assert result.rows.select(table.columns).equals(table)
    assert not {"kind", "customer_id"} & set(result.model.coder.roles.features)


def test_the_scoreboard_has_the_consensus_beside_its_members(customers):
    table = customers().with_columns(pl.col("kind").replace("retired", "family"))
    result = moim.analyze(table, label="kind", n_groups=3)
    board = result.scoreboard
    assert board["name"][0] == "consensus" and board.height > 4
    assert board["ari"][0] == pytest.approx(adjusted_rand_score(table["kind"], result.labels))
    assert board["ami"][0] == pytest.approx(adjusted_mutual_info_score(table["kind"], result.labels))
    assert board["ari"].null_count() == 0 and board["weight"][1:].null_count() == 0
    assert np.array_equal(result.labels, moim.analyze(table.drop("kind"), n_groups=3).labels)


@pytest.mark.parametrize("kind", ["table", "korean"])
def test_row_order_and_thread_count_change_nothing(kind, fitted):
    result = fitted(kind)
    order = np.random.default_rng(1).permutation(len(result.labels))
    with thread_limit(1):
        shuffled = moim.analyze(result.run.table.frame[order], label=result.model.coder.roles.label)
    assert np.array_equal(shuffled.labels, result.labels[order])
    assert np.array_equal(shuffled.coordinates, result.coordinates[order], equal_nan=True)
    assert shuffled.groups["name"].equals(result.groups["name"])


def test_pandas_and_a_path_give_the_same_groups(fitted, customers, tmp_path):
    customers().write_csv(tmp_path / "customers.csv")
    for data in (pd.DataFrame(customers().to_dict(as_series=False)), tmp_path / "customers.csv"):
        assert np.array_equal(moim.analyze(data, label="kind").labels, fitted("table").labels)


def test_levels_nest_and_name_their_parents(fitted):
    result = fitted("korean")
    names = list(result.levels)
    assert len(names) > 1
    coarse, fine = result.at(names[0]), result.at(names[1])
    assert np.array_equal(np.append(fine.groups["parent"], -1)[fine.labels], coarse.labels)
    assert set(fine.groups["parent_name"]) == set(coarse.groups["name"])
    with pytest.raises(moim.MoimError, match="recommended"):
        result.at("finest")


def test_comments_become_named_topics_with_ratings_and_second_topics(fitted, comments):
    result = fitted("korean")
    names = " ".join(result.groups["name"])
    assert all(word in names for word in ("배송", "환불", "쿠폰", "사이즈", "결제"))
    assert comments["의견"].filter(result.labels < 0).sort().to_list() == [".", "없습니다", "없음", "없음"]
    assert result.summary["n_empty"] == 4 and "없" not in names
    assert result.groups["rating"][0] == pytest.approx(
        comments["평점"].gather(result.mentions.filter(group=0)["row"]).mean()
    )
    both = result.rows.filter(pl.col("의견") == "사이즈가 작아서 반품했는데 환불이 늦네요").row(0, named=True)
    assert all(word in both["group_name"] + both["second_group_name"] for word in ("사이즈", "환불"))


def test_own_vectors_and_stop_words(english, tmp_path):
    hidden = np.arange(150) % 2
    np.save(tmp_path / "vectors.npy", np.eye(8)[hidden] + np.random.default_rng(0).normal(0, 0.05, (150, 8)))
    result = moim.analyze(english, vectors=tmp_path / "vectors.npy", n_groups=2, stop_words="parcel")
    assert adjusted_rand_score(hidden, result.labels) == 1
    assert "parcel" not in " ".join(result.groups["keywords"].drop_nulls())
    with pytest.raises(moim.MoimError, match="vectors"):
        result.model.assign(english)


def test_a_large_offset_and_a_tiny_scale_change_nothing():
    X, truth = make_blobs(150, centers=[(0, 0), (20, 0), (0, 20)], random_state=0)
    assert adjusted_rand_score(truth, moim.analyze((X + 500_000).astype(np.float32)).labels) == 1
    result = moim.analyze(pl.DataFrame({"same": np.full(150, 7.3), "tiny": X[:, 0] * 1e-9, "plain": X[:, 1]}))
    assert adjusted_rand_score(truth, result.labels) == 1
    assert [column["role"] for column in result.summary["columns"]] == ["unused", "feature", "feature"]


def test_fewer_distinct_rows_than_groups_is_explained():
    result = moim.analyze(np.repeat([[0.0, 1], [5, 2], [9, 7]], 10, axis=0), n_groups=5)
    assert result.groups["size"].to_list() == [10, 10, 10]
    assert "3 distinct rows" in result.summary["notes"][0]


def test_copies_share_a_group_and_a_place():
    result = moim.analyze(np.vstack([np.ones((500, 3)), np.random.default_rng(0).normal(size=(50, 3))]))
    assert len(set(result.labels[:500])) == len(np.unique(result.coordinates[:500], axis=0)) == 1
    assert np.isfinite(result.coordinates).all()


@pytest.mark.parametrize(
    "data",
    [
        *(np.random.default_rng(0).normal(size=(n, 3)) for n in (1, 2, 5)),
        np.ones((40, 3)),
        ["배송이 늦어요"],
        ["배송이 늦어요", "환불해 주세요", ""],
    ],
    ids=["1 row", "2 rows", "5 rows", "equal rows", "1 comment", "2 comments"],
)
def test_tiny_inputs_give_whole_results(data, tmp_path):
    result = moim.analyze(data)
    assert len(result.labels) == len(data) and result.labels[0] >= 0 and result.verdict == "none"
    again = moim.load(result.write(tmp_path)).assign(data)
    assert np.array_equal(again.labels, result.labels) and (again.write(tmp_path / "again") / "report.html").exists()


def test_an_empty_row_is_kept_without_a_group():
    X = make_blobs(60, centers=2, random_state=0)[0]
    X[3], X[4, 0] = np.nan, np.nan
    result = moim.analyze(X)
    assert np.flatnonzero(result.labels < 0).tolist() == [3]
    assert result.rows.row(3)[2:] == (-1, None, 0, False, None, None)


def test_awkward_comments_finish_and_stay_text(comments, tmp_path):
    awkward = [
        "환불 " * 50_000,
        "👨‍👩‍👧",
        "배송\ud800 지연",
        "a\0b",
        "</script><b>x</b>",
        "=_= 별로",
        None,
        "  ",
        "OK 배송 fast",
    ]
    pair = [unicodedata.normalize(form, "환불이 늦어요") for form in ("NFC", "NFD")]
    result = moim.analyze([*pair, *awkward, *comments["의견"][:80]])
    assert result.labels[0] == result.labels[1] >= 0 and len(result.labels) == 91
    result.write(tmp_path)
    assert "<b>x" not in (tmp_path / "report.html").read_text("utf-8")
    assert "\n=_=" not in (tmp_path / "rows.csv").read_text("utf-8")


def _sizes(seed):
    return moim.analyze(make_blobs(90, centers=3, cluster_std=0.3, random_state=seed)[0]).groups["size"].to_list()


def test_two_threads_at_once():
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(_sizes, [1, 1])) == [[30, 30, 30]] * 2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_finishes(fitted, customers):
    expected, table = fitted("table").labels, pl.concat([customers()[:99], customers()[99:]], rechunk=False)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_equal(moim.analyze(table, label="kind").labels, expected)
    )
    child.start()
    child.join(200)
    child.kill()
    assert child.exitcode == 0


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_pools_worker_finishes_and_passes_errors_on(fitted):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(getattr, (result := fitted("table"), "summary")).get(200) == result.summary
        with pytest.raises(moim.MoimError, match="Cannot open"):
            pool.apply_async(moim.load, ("no such model",)).get(200)


def test_a_label_may_be_an_array():
    X, truth = make_blobs(60, centers=[(0, 0), (20, 20)], random_state=0)
    result = moim.analyze(X, label=truth)
    assert result.summary["ari"] == 1 and len(result.model.coder.roles.features) == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_groups": 0}, "1 or more"),
        ({"n_groups": 2.5}, "1 or more"),
        ({"random_state": -1}, "seed"),
        ({"level": "medium"}, "coarse, recommended, fine"),
        ({"label": "missing"}, "'spend'"),
        ({"label": [0, 1]}, "240 values"),
        ({"words": ["x"]}, "--text"),
    ],
)
def test_a_bad_option_names_its_cure(options, cause, customers):
    with pytest.raises(moim.MoimError, match=cause):
        moim.analyze(customers(), **options)


def test_penguins(data_file):
    result = moim.analyze(data_file("raw/penguins.csv"), label="species", n_groups=3)
    assert (result.labels >= 0).sum() == 344 and result.summary["ari"] >= 0.7


def test_bank_reviews_give_topics_to_act_on(data_file):
    groups = moim.analyze(data_file("raw/ko_bank_app_reviews.csv")).groups
    assert [
        word for word in ("신분증", "배터리", "지문", "인증서", "알림") if word not in " ".join(groups["name"])
    ] == []
    assert groups["size"].max() <= 0.25 * groups["size"].sum()
    assert groups.sort("mentions")["name"][-1].startswith("실행 안 됨")


def test_next_months_codes_may_lose_their_zeros_and_unusable_columns_are_named():
    sizes = np.random.default_rng(0).normal(size=60) + np.repeat([0, 9], 30)
    table = {"size": sizes, "weight": sizes[::-1], "region": ["01", "02"] * 30}
    fit = moim.analyze(table)
    later = fit.model.assign(table | {"region": [1, 2] * 30})
    assert np.array_equal(later.coordinates, fit.coordinates) and not later.summary["notes"]
    notes = fit.model.assign(table | {"region": ["north", "south"] * 30, "weight": [None] * 60}).summary["notes"]
    assert "'weight' hold no number" in notes[0] and "'region' hold values that the model has not seen" in notes[1]
