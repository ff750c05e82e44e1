import numpy as np
import polars as pl
import pytest

import moim
from moim.cli.commands import main
from moim.codebook.drift import Centroids
from moim.codebook.topics import Grouping, Topic
from moim.features.text.views import unit


def test_months_add_up_to_all_their_rows_and_keep_their_edits(comments, tmp_path):
    early, late = comments.filter(pl.col("작성일") < "2026-05"), comments.filter(pl.col("작성일") >= "2026-05")
    first = moim.analyze(early).correct(1, 0)
    folder = first.write(tmp_path / "out", "xlsx")
    pl.concat([early[-5:], late]).write_csv(csv := tmp_path / "late.csv")
    late.with_columns(pl.col("작성일").str.to_date()).reverse().write_excel(again := tmp_path / "late.xlsx")
    assert main(["assign", str(folder), str(csv), "--append"]) == 0
    before = (folder / "rows.moim").read_bytes()
    assert main(["assign", str(folder / "model.moim"), str(csv), "--append"]) == 0
    assert moim.append(folder, again) is None and (folder / "rows.moim").read_bytes() == before
    history, whole = moim.open(folder), first.model.assign(pl.concat([early, late]))
    assert history.rows["의견", "평점"].equals(whole.rows["의견", "평점"])
    assert np.array_equal(history.labels, np.append(first.labels, whole.labels[early.height :]))
    assert list(history.summary["groups"][0]["shares"]) == list(whole.summary["groups"][0]["shares"])
    added = [each.add("택배", words="택배").mentions.filter(group_name="택배") for each in (history, whole)]
    assert added[0].equals(added[1]) and added[0]["row"].max() >= early.height
    assert history.groups.filter(name="택배")["share_before"].item() > 0
    assert whole.groups.filter(name="택배")["share_before"].item() is None
    assert history.undo().undo().labels[1] == first.undo().labels[1]


def test_rows_without_dates_that_recur_by_chance_are_kept(fitted, english, tmp_path):
    model = fitted("english").model
    assert moim.append(tmp_path, english[:50], model=model)
    assert moim.append(tmp_path, [*english[45:100], english[99]]) and not moim.append(tmp_path, english[50:100])
    assert moim.open(tmp_path).rows.height == 106


def test_a_small_month_of_mostly_stock_answers_is_kept_whole(english, tmp_path):
    moim.analyze([*english, *["Good"] * 20], model="none", n_groups=3).write(tmp_path)
    assert len(moim.append(tmp_path, ["Good"] * 6 + ["The parcel is late again", "No refund yet"]).labels) == 8


def test_a_table_has_a_history_too(fitted, customers, tmp_path):
    fitted("table").drop(2).write(tmp_path)
    latest = moim.append(tmp_path, customers(seed=1).with_columns(extra=1))
    history = moim.open(tmp_path)
    assert np.array_equal(history.labels[240:], latest.labels) and history.rows["extra"].count() == 240
    with pytest.raises(moim.MoimError, match="another model"):
        moim.append(tmp_path, ["parcel"], model=fitted("english").model)


def test_a_topic_that_fills_with_other_comments_is_flagged(fitted, comments):
    model = fitted("korean").model
    assert "drifted" not in model.assign(comments[::2]).groups
    rows = fitted("korean").rows
    praised = rows.group_by("group").agg(pl.col("평점").mean()).sort("평점")["group"][-1]
    soured = rows.with_columns(평점=pl.when(group=praised).then(1).otherwise("평점")).select(comments.columns)
    result = model.assign(soured)
    assert result.groups.filter("drifted")["group"].to_list() == [praised]
    assert any("no longer resemble" in note and "to 1." in note for note in result.summary["notes"])


def test_the_cosine_of_two_wordings_is_freed_of_noise():
    rng = np.random.default_rng(0)
    old, new, grouping = (
        np.eye(20)[[0, 1]],
        np.eye(20)[[0, 2]],
        Grouping(np.arange(2), (Topic(0, "a", 1), Topic(1, "b", 1))),
    )

    def wording(centers):
        points = unit(centers[:, None].repeat(40, axis=1).reshape(80, 20) + rng.normal(0, 0.4, (80, 20)))
        return Centroids(np.array([40, 40]), points.reshape(2, 40, 20).sum(axis=1))

    assert wording(old).cosines(wording(new), grouping) == pytest.approx([1, 0], abs=0.25)
