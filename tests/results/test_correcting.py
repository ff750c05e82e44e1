import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import moim
from moim.core.errors import MoimError


def said(result, row):
    return dict(result.mentions.filter(row=row)["group", "tone"].rows())


def holding(result, word):
    return result.run.frame["의견"].str.contains(word).arg_true().to_list()


@pytest.fixture
def result(fitted):
    return fitted("korean")


def test_a_tone_is_corrected_counted_and_kept_by_later_corrections(result):
    row = result.mentions.filter(group=0, tone="negative")["row"][0]
    before, topics = result.groups.row(0, named=True), said(result, row)
    result.correct(row, tone={0: "positive"})
    assert said(result, row) == topics | {0: "positive"}
    after = result.groups.row(0, named=True)
    assert (after["positive"], after["negative"]) == (before["positive"] + 1, before["negative"] - 1)
    assert said(result.correct(row, [0, 3]), row)[0] == "positive"
    assert set(said(result.correct(row, tone="neutral"), row).values()) == {"neutral"}
    assert said(result.undo().undo().undo(), row) == topics


def test_many_comments_gain_and_lose_a_topic_and_keep_their_others(result):
    rows = np.flatnonzero(result.labels == 1)[:20].tolist()
    before, others = {row: set(said(result, row)) for row in rows}, result.mentions.filter(~pl.col("row").is_in(rows))
    result.correct(rows, add=2, remove=[1], similar=False)
    assert {row: set(said(result, row)) for row in rows} == {row: had - {1} | {2} for row, had in before.items()}
    assert_frame_equal(result.mentions.filter(~pl.col("row").is_in(rows)), others)
    assert np.flatnonzero(result.corrected).tolist() == rows


@pytest.mark.parametrize("words", [(), ["택배"]])
def test_a_topic_made_of_rows_has_them_all_and_leaves_their_other_topics(words, result, comments):
    rows, before = holding(result, "환불"), result.groups["group", "mentions"]
    result.add("Mine", words=words, rows=rows)
    mine = set(result.mentions.filter(group_name="Mine")["row"])
    assert mine >= {*rows, *(holding(result, "택배") if words else ())} and len(mine) < comments.height / 3
    assert result.groups["group", "mentions"][:-1].equals(before) and not result.corrected.any()
    later = result.model.assign([f"{words[0] if words else '환불'} 때문에 너무 답답합니다"])
    assert "Mine" in later.mentions["group_name"]


def test_saved_edits_open_again_and_leave_excel_changes_readable(result, tmp_path):
    result.correct(3, 1).write(tmp_path, "csv")
    tables = (tmp_path / "rows.csv").read_bytes()
    result.undo().correct(0, [2], tone="positive").add("Mine", rows=[5]).rename({0: "First"}).save_edits(tmp_path)
    assert_frame_equal(moim.open(tmp_path).mentions, result.mentions)
    assert (tmp_path / "rows.csv").read_bytes() == tables
    with pytest.raises(MoimError, match="corrected rows"):
        moim.load(tmp_path).assign(["배송이 늦어요"]).write(tmp_path, "csv")
    typed = pl.read_csv(tables).with_columns(
        group_name=pl.when(pl.int_range(pl.len()) == 9).then(pl.lit("Mine")).otherwise("group_name")
    )
    typed.write_csv(tmp_path / "rows.csv")
    assert sum(change.startswith("Corrected") for change in moim.learn(tmp_path)) == 1
    assert said(moim.open(tmp_path), 0) == {2: "positive"}


def test_edits_are_saved_only_over_their_own_results(result, fitted, comments, tmp_path):
    result.write(tmp_path, "csv")
    for other in (fitted("table"), result.model.assign(comments[:50])):
        with pytest.raises(MoimError, match="other results"):
            other.save_edits(tmp_path)
    moim.open(tmp_path).rename({0: "Theirs"}).save_edits(tmp_path)
    with pytest.raises(MoimError, match="would erase"):
        result.rename({0: "Ours"}).save_edits(tmp_path)


def test_the_review_takes_topics_in_turn_and_drops_what_was_looked_at(result):
    queue = result.to_review(12)
    assert queue["row"].n_unique() == 12 and queue["group"].n_unique() > 3
    assert result.confidence[queue.filter(reason="unsure")["row"]].mean() < result.confidence.mean()
    before = result.mentions.drop("confidence")
    result.correct(queue["row"][:5].to_list())
    assert_frame_equal(result.mentions.drop("confidence"), before)
    assert set(result.to_review(1000)["row"]).isdisjoint(queue["row"][:5])


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda result: result.correct(0, tone="angry"), "no tone 'angry'"),
        (lambda result: result.add("Mine", rows=[10**6]), "no row"),
        (lambda result: result.add("Mine", rows=[]), "one or more"),
    ],
)
def test_a_bad_correction_is_named(edit, cause, result):
    with pytest.raises(MoimError, match=cause):
        edit(result)
    assert not result.model.edits
