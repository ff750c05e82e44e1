import polars as pl
import pytest

import moim
from moim.cli.commands import main
from moim.tables.read import as_table
from moim.tables.write import write_table


def change(path, edit):
    write_table(edit(as_table(path).frame), path)


def put(column, where, value):
    return lambda frame: frame.with_columns(pl.when(where).then(pl.lit(value)).otherwise(column).alias(column))


def number(value):
    return pl.col("number").cast(pl.Int64) == value


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_the_codebook_file_is_taken_in(kind, fitted, tmp_path):
    start = fitted("korean")
    path, names = start.write(tmp_path, kind) / f"codebook.{kind}", start.groups["name"]
    change(path, put("name", number(0), "=느린 배송"))
    change(path, put("name", number(2), names[1]))
    change(path, put("parent", number(4), "새 묶음"))
    change(path, put("words", number(5), "가격"))
    new = pl.DataFrame({"name": ["택배"], "words": ["택배, 기사"]})
    change(path, lambda frame: pl.concat([frame.filter(~number(3)), new], how="diagonal").reverse())
    edited = path.read_bytes()
    changes = moim.learn(tmp_path)
    assert [line.split()[0] for line in changes] == ["Changed", "Dropped", "Renamed", "Merged", "Added", "Moved"]
    start.reword(5, words="가격").drop(3).merge(1, 2).rename({0: "=느린 배송"}).add("택배", words="택배, 기사")
    assert moim.open(tmp_path).groups.equals(start.move(4, "새 묶음").groups)
    assert (tmp_path / f"codebook.1.{kind}").read_bytes() == edited
    change(path, lambda frame: frame.reverse())
    assert moim.learn(tmp_path) == []


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet"])
def test_rows_may_be_sorted_and_filtered(kind, fitted, comments, tmp_path):
    start = fitted("korean")
    path, names = start.write(tmp_path, kind) / f"rows.{kind}", start.groups["name"]
    first, second = start.rows.with_row_index().filter(pl.col("second_group").is_null(), group=0)["index"][:2]
    change(
        path, put("group_name", pl.col("의견") == comments["의견"][first], f" {names[1]}; {names[2].replace(' ', '')}")
    )
    change(path, put("group_name", pl.col("의견") == comments["의견"][second], None))
    change(path, lambda frame: frame.filter(pl.col("group").cast(pl.Int64) < 3).sort("의견").drop("x", "채널"))
    assert sum(line.startswith("Corrected") for line in moim.learn(tmp_path)) == 2
    result = moim.open(tmp_path)
    assert result.mentions.filter(row=first)["group"].to_list() == [1, 2]
    assert result.rows["group_name"][second] == "기타" and as_table(path).frame.height == comments.height
    assert (result.labels == start.labels)[start.labels != 0].all()


def test_rows_saved_by_excel_in_another_format_and_encoding(fitted, tmp_path):
    result = fitted("korean").model.assign(["환불이 안 돼요 😡", "배송이 늦어요 😭", "배송이 늦어요"])
    rows = as_table(result.write(tmp_path, "xlsx") / "rows.xlsx").frame
    rows = put("group_name", pl.int_range(3) == 0, result.groups["name"][5])(rows)
    (tmp_path / "rows.csv").write_bytes(rows.write_csv().encode("cp949", "replace"))
    assert len(moim.learn(tmp_path)) == 1 and moim.open(tmp_path).labels.tolist() == [5, *result.labels[1:]]
    assert not (tmp_path / "rows.csv").exists() and (tmp_path / "rows.1.csv").exists()


def test_a_wrong_name_is_answered_with_the_nearest_and_changes_nothing(fitted, tmp_path, capsys):
    path = fitted("korean").rename({2: "환불"}).write(tmp_path) / "rows.csv"
    change(tmp_path / "codebook.csv", put("name", number(0), "Late"))
    change(path, put("group_name", pl.int_range(pl.len()) == 1, "환볼"))
    before = contents(tmp_path)
    assert main(["learn", str(tmp_path)]) == 2 and "nearest is '환불'" in capsys.readouterr().err
    assert main(["undo", str(tmp_path)]) == 2 and "moim learn" in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_files_older_than_the_model_do_not_undo_its_edits(fitted, tmp_path):
    names = fitted("korean").groups["name"]
    path = fitted("korean").write(tmp_path) / "rows.csv"
    assert main(["rename", str(tmp_path), "0", "Mine"]) == main(["merge", str(tmp_path), "3", "4"]) == 0
    change(path, put("group_name", pl.int_range(pl.len()) == 1, names[4]))
    change(tmp_path / "codebook.csv", put("name", number(1), "Other"))
    moim.learn(tmp_path)
    result = moim.open(tmp_path)
    assert result.groups["name"][:2].to_list() == ["Mine", "Other"] and result.labels[1] == 3


def test_commands_split_drop_and_undo(fitted, tmp_path):
    folder = str(fitted("table").merge(0, 1).write(tmp_path))
    before = contents(tmp_path)
    assert main(["split", folder, "0"]) == main(["drop", folder, "2"]) == 0
    assert pl.read_csv(tmp_path / "groups.csv")["group"].to_list() == [0, 3, 4]
    assert main(["undo", folder]) == main(["undo", folder]) == 0 and contents(tmp_path) == before


def test_another_changed_output_is_kept_and_does_not_stand_in_the_way(fitted, tmp_path):
    (fitted("table").write(tmp_path) / "brief.xlsx").write_bytes(b"with my notes")
    assert moim.learn(tmp_path) == [] and (tmp_path / "brief.1.xlsx").read_bytes() == b"with my notes"
