import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import moim
from moim.codebook.archive import VERSIONS, read_archive, write_archive


def assert_same(a, b):
    for name in ("rows", "groups", "mentions"):
        assert_frame_equal(getattr(a, name), getattr(b, name))
    assert a.summary == b.summary


@pytest.mark.parametrize("kind", ["table", "korean"])
def test_an_opened_result_is_the_one_that_was_written(kind, fitted, tmp_path):
    result = fitted(kind).rename({0: "First"})
    opened = moim.open(result.write(tmp_path / "a"))
    for level in result.levels:
        assert_same(opened.at(level), result.at(level))
    opened.write(tmp_path / "b")
    for path in (tmp_path / "a").iterdir():
        assert path.read_bytes() == (tmp_path / "b" / path.name).read_bytes(), path.name
    opened.merge(1, 2).write(tmp_path / "a", format="parquet")
    assert_same(moim.open(tmp_path / "a"), result.merge(1, 2))
    assert not list((tmp_path / "a").glob("*.csv"))


def test_an_opened_result_has_the_edits_made_to_its_model_since(fitted, comments, tmp_path):
    result = fitted("korean").model.assign(comments[:50])
    moim.load(result.write(tmp_path)).merge(0, 1, name="Both").save(tmp_path / "model.moim")
    assert_same(moim.open(tmp_path), result.merge(0, 1, name="Both"))
    assert result.mentions.equals(moim.load(tmp_path).assign(comments[:50]).mentions)


def test_what_cannot_be_opened_is_named(fitted, tmp_path, monkeypatch):
    with pytest.raises(moim.MoimError, match=r"no rows\.moim"):
        moim.open(tmp_path)
    path = fitted("table").write(tmp_path) / "rows.moim"
    with pytest.raises(moim.MoimError, match="overwrite"):
        fitted("table").save(path)
    fitted("english").save(tmp_path / "model.moim")
    with pytest.raises(moim.MoimError, match="another model"):
        moim.open(tmp_path)
    with monkeypatch.context() as later:
        later.setitem(VERSIONS, "result", VERSIONS["result"] + 1)
        write_archive({}, path, kind="result")
    with pytest.raises(moim.MoimError, match="Upgrade"):
        moim.open(tmp_path)


def test_groups_and_rows_agree_with_the_mentions(fitted, comments):
    result = fitted("korean").merge(0, 1)
    mentions, rows = result.mentions, result.rows
    by_row = mentions.group_by("row", maintain_order=True).agg("group")
    assert by_row["group"].list.first().equals(rows["group"].gather(by_row["row"]))
    assert by_row["group"].list.get(1, null_on_oob=True).equals(rows["second_group"].gather(by_row["row"]))
    assert mentions["group"].value_counts().sort("group").rows() == result.groups["group", "mentions"].rows()
    assert mentions.height > by_row.height and not mentions["row", "group"].is_duplicated().any()
    assert (mentions["end"] == comments["의견"].str.len_chars().gather(mentions["row"])).all()


def test_no_output_replaces_the_input(customers, tmp_path):
    customers().write_csv(path := tmp_path / "rows.csv")
    before, result = path.read_bytes(), moim.analyze(path, label=np.arange(240) % 2)
    from_memory = moim.analyze(pl.read_csv(path))
    for write in (result.report, result.save, from_memory.report, from_memory.save):
        with pytest.raises(moim.MoimError, match="overwrite"):
            write(path)
    for each in (result, from_memory):
        with pytest.raises(moim.MoimError, match=r"rows\.csv"):
            each.write(tmp_path)
    assert path.read_bytes() == before


def test_each_of_several_files_counts_as_an_input(fitted, tmp_path):
    fitted("table").rows.write_csv(tmp_path / "more.csv")
    result = fitted("table").model.assign([fitted("table").write(tmp_path) / "rows.csv", tmp_path / "more.csv"])
    with pytest.raises(moim.MoimError, match="overwrite the input"):
        result.write(tmp_path)


def test_an_edited_model_is_saved_with_the_rows_that_it_assigned(fitted, customers, tmp_path):
    fitted("table").write(tmp_path)
    moim.load(tmp_path).rename({0: "Students"}).assign(customers(seed=1)).write(tmp_path)
    assert moim.load(tmp_path).groups["name"][0] == pl.read_csv(tmp_path / "groups.csv")["name"][0] == "Students"
    with pytest.raises(moim.MoimError, match="erase"):
        fitted("table").write(tmp_path)
    fitted("table").rename({0: "Students"}).write(tmp_path)  # the same script, run again


def test_a_model_without_a_log_of_its_edits_is_kept(fitted, tmp_path):
    state = read_archive(path := fitted("table").rename({0: "Mine"}).save(tmp_path / "model.moim"), dict)
    write_archive({key: value for key, value in state.items() if key not in ("edits", "draft")}, path)
    fitted("table").write(tmp_path)
    assert moim.load(tmp_path / "model.1.moim").groups["name"][0] == "Mine"


def test_an_unused_column_gives_no_value_to_any_output_but_the_rows(customers, tmp_path):
    table = customers().with_columns(secret=pl.col("kind").replace("student", "zq-secret"))
    moim.analyze(table, exclude=["secret", "kind"]).write(tmp_path)
    holders = {path.stem for path in tmp_path.iterdir() if b"zq-secret" in path.read_bytes()}
    assert holders == {"rows"}
