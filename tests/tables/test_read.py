import csv
import datetime as dt
import io
import json
import random
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from moim.core.errors import MoimError
from moim.tables import table as limits
from moim.tables import workbook
from moim.tables.read import as_table
from moim.tables.roles import choose_roles
from moim.tables.write import write_table

ROWS = [
    ("00123", "똠얌꿍이 맛있어요, 또 올게요", "5"),
    ("00124", "배송이 너무\n늦어요", "1"),
    ("00007", '"환불" 해 주세요', "2"),
] * 3
HEADER = ("번호", "내용", "별점")


def as_csv(rows, **dialect):
    text = io.StringIO(newline="")
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return as_table(tmp_path / name, **options)

    return read


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("encoding", "separator"), [("utf-8", ","), ("utf-8-sig", ";"), ("cp949", ","), ("utf-16", "\t"), ("utf-8", "|")]
)
def test_encodings_and_separators(read, encoding, separator):
    frame = read(as_csv([HEADER, *ROWS], delimiter=separator).encode(encoding)).frame
    assert (tuple(frame.columns), frame.rows()) == (HEADER, ROWS)


def test_windows_1252_and_the_encoding_option(read):
    text = "name,note\nZoë,The café’s crème brûlée was très bon\nMüller,Größe paßt für mich\n"
    assert read(text.encode("cp1252")).frame["name"].to_list() == ["Zoë", "Müller"]
    assert read("名前\n東京\n".encode("shift_jis"), encoding="shift_jis").frame["名前"].to_list() == ["東京"]
    with pytest.raises(MoimError, match="--encoding"):
        read(text, encoding="klingon")


def test_valid_utf8_is_never_taken_for_another_encoding(read):
    assert read("a,b\n" + "East,−549.4\nNorth,691.0\n" * 30).frame["b"][0] == "−549.4"


@pytest.mark.parametrize(
    "rows",
    [
        [["고객 의견"], [], HEADER, *ROWS],
        [["3월 리뷰", "", ""], HEADER, *ROWS],
        [["작성", "홍보팀"], ["기간", "2026-03"], [], HEADER, *ROWS],
        [HEADER, *ROWS[:2], [], ["", "", ""], [" "], *ROWS[2:], [], []],
        [HEADER, *ROWS, ["합계", "", "24"]],
        [HEADER, ["", "", "(점)"], *ROWS],
        [["", *row, ""] for row in (HEADER, *ROWS)],
    ],
    ids=["title", "padded title", "details", "empty rows", "total", "units", "empty columns"],
)
def test_the_table_is_found_on_the_sheet(read, tmp_path, rows):
    for table in read(as_csv(rows)), as_table(save_workbook(tmp_path / "a.xlsx", data=rows)):
        assert (tuple(table.frame.columns), table.frame.rows()) == (HEADER, ROWS)


def test_repeated_and_empty_names(read):
    assert read("a,a,,a_2\nx,y,z,w\n").frame.columns == ["a", "a_3", "column_3", "a_2"]
    assert read("a,b\nr1,1,2\nr2,3,4\n").frame.rows(named=True)[0] == {"column_1": "r1", "a": "1", "b": "2"}


def test_a_first_row_of_numbers_is_data_unless_it_counts(read):
    assert read("5.1,3.5,setosa\n4.9,3.0,setosa\n").frame.height == 2
    assert read("0,1,2\n4.9,3.0,1\n").frame.columns == ["0", "1", "2"]
    assert read("매출\n지역,2024,2025\n서울,10,20\n부산,30,41\n").frame.columns == ["지역", "2024", "2025"]


def test_one_column_keeps_its_commas_and_empty_answers(read):
    assert read('내용\n싸고, 좋아요\n\n""\n빠르고, 친절해요\n').frame["내용"].to_list() == [
        "싸고, 좋아요",
        "",
        "빠르고, 친절해요",
    ]
    assert read("price\n1,200\n3,400\n5,600\n").frame["price"].to_list() == ["1,200", "3,400", "5,600"]


def test_plain_text_has_a_row_for_each_line(read):
    assert read('a, "b\r\n\r\nc\x0cd\r\n', "a.txt").frame["text"].to_list() == ['a, "b', "", "c\x0cd"]


def test_numbers_between_spaces_are_a_table(tmp_path):
    np.savetxt(tmp_path / "a.txt", [[1.5, -2], [3, 4], [5, 6]], header="a b")
    assert as_table(tmp_path / "a.txt").frame.cast(float).to_dict(as_series=False) == {
        "a": [1.5, 3, 5],
        "b": [-2, 4, 6],
    }


def test_one_column_under_a_title_or_with_no_name(read):
    assert read("3월 고객의 소리\n\n불만사항\n느려요\n비싸요\n").frame.columns == ["불만사항"]
    assert read("배송이 너무 늦어서 화가 나요\n비싸요\n").frame.height == 2


def test_stray_quotes_join_no_rows(read):
    assert read('a,b\nx,5" screen\ny,7" screen\nz,"so" good\n').frame["b"].to_list()[:2] == ['5" screen', '7" screen']


@pytest.mark.parametrize("seed", range(60))
def test_any_written_csv_reads_back(read, seed):
    rng = random.Random(seed)
    pieces = ["환불", "good", " ", ",", ";", "\t", '"', "\n", "\r\n", "|", "=", "'", "\\", "😀", "NA", "12"]
    width = rng.randint(2, 6)
    header = [f"열{letter}" for letter in "abcdef"[:width]]
    rows = [
        (f"r{i}", *("".join(rng.choices(pieces, k=rng.randint(0, 5))) for _ in header[1:]))
        for i in range(rng.randint(1, 40))
    ]
    dialect = {"delimiter": rng.choice(",;\t"), "quoting": rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])}
    text = as_csv([["제목"], []] * rng.randint(0, 1) + [header, *rows], **dialect)
    frame = read(text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))).frame
    assert (frame.columns, frame.fill_null("").rows()) == (header, rows)


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.xlsx", "a.parquet", "a.npz"])
def test_damaged_files_are_read_or_refused(read, tmp_path, name):
    frame, path = pl.DataFrame(ROWS, HEADER, orient="row"), tmp_path / name
    writers = {".csv": frame.write_csv, ".jsonl": frame.write_ndjson, ".xlsx": frame.write_excel}
    writers |= {".parquet": frame.write_parquet, ".npz": lambda path: np.savez(path, X=np.eye(9))}
    writers[path.suffix](path)
    whole, rng, messages = path.read_bytes(), random.Random(0), []
    for _ in range(25):
        at = rng.randrange(len(whole))
        try:
            assert read(whole[:at] + rng.choice([b"", rng.randbytes(3) + whole[at + 3 :]]), name).frame.height
        except MoimError as error:
            messages.append(str(error))
    assert messages and all(name in message and "\n" not in message for message in messages)


def test_a_workbook_loses_no_late_cell_and_names_its_sheet(tmp_path):
    rows = [["n", "day", "late"], *([i, dt.date(2026, 3, 4), None] for i in range(1500)), [0, None, "끝"]]
    path = save_workbook(tmp_path / "a.xlsx", cover=[["About"], ["this file"]], data=rows)
    table = as_table(path)
    assert table.frame.row(0) == (0, dt.date(2026, 3, 4), None) and table.frame["late"][-1] == "끝"
    assert "'data'" in table.notes[0]
    assert as_table(path, sheet="cover").frame.rows() == as_table(path, sheet=1).frame.rows() == [("this file",)]
    with pytest.raises(MoimError, match="'cover', 'data'"):
        as_table(path, sheet="other")


RECORDS = [{"a": 1, "b": "x"}, {"a": 2, "b": "y"}]


@pytest.mark.parametrize(
    "text",
    [json.dumps(RECORDS), json.dumps({"count": 2, "items": RECORDS}), "\n".join(map(json.dumps, RECORDS))]
    + [pd.DataFrame(RECORDS).to_json(orient=orient) for orient in ("columns", "split", "table", "index")],
)
def test_shapes_of_json(read, text):
    assert read(text, "a.json").frame.select("a", "b").to_dicts() == RECORDS


def test_json_keeps_late_mixed_and_nested_fields(read):
    frame = read('{"a": 1}\n' * 200 + '{"a": "x\\ud800", "b": {"c": 2}}', "a.jsonl").frame
    assert frame.row(0) == ("1", None) and frame.row(-1, named=True) == {"a": "x?", "b.c": 2}


def test_arrays(tmp_path):
    images = np.arange(24, dtype=np.uint8).reshape(6, 2, 2)
    np.savez(tmp_path / "a.npz", X=images, y=np.arange(6))
    table = as_table(tmp_path / "a.npz")
    assert table.aside == ("y",) and np.array_equal(table.frame.drop("y").to_numpy(), images.reshape(6, 4))
    np.save(tmp_path / "a.npy", np.array([{"a": 1}]), allow_pickle=True)
    with pytest.raises(MoimError, match="pickles are never opened"):
        as_table(tmp_path / "a.npy")


def test_data_in_memory_keeps_every_row():
    assert as_table(["a", None, float("nan"), "\ud800", 3]).frame["text"].to_list() == ["a", None, None, "?", "3"]
    assert as_table([[1, 2.5], [3, 4]]).frame.rows() == [(1, 2.5), (3, 4.0)]
    mixed = pd.DataFrame([[1.5, "a", 1], [np.nan, 2, None]], columns=["x", "x", 0]).astype({0: "Int64"})
    assert as_table(mixed).frame.to_dict(as_series=False) == {"x": [1.5, None], "x_2": ["a", "2"], "0": [1, None]}
    assert as_table(pd.Series(["a", None], dtype="category")).frame["text"].to_list() == ["a", None]


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "a.csv", "is empty"),
        ("\n \n", "a.csv", "is empty"),
        ("a,b\n", "a.csv", "header but no rows"),
        (b"\x89PNG\r\n\x1a\n" + bytes(99), "a.csv", "picture"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "a.csv", "Row 4 .* 3 cells"),
        ('a,b\n1,2\n3,"x\n4,5\n', "a.csv", "Row 3 .* never closes"),
        ('{"a": 1}\n{"a": }', "a.jsonl", "Line 2"),
        ("a,b\n1,2\n", "a.xlsx", "not a .xlsx file"),
    ],
)
def test_refusals_name_the_cause(read, content, name, cause):
    with pytest.raises(MoimError, match=cause):
        read(content, name)


def test_limits(read, tmp_path, monkeypatch):
    with pytest.raises(MoimError, match="limit is 50,000"):
        as_table(np.zeros((2, 50_001)))
    with pytest.raises(MoimError, match="limit is 10,000,000"):
        as_table(["x" * 10_000_001])
    with pytest.raises(MoimError, match="Parquet files in a folder"):
        limits.check_memory(10**15)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(MoimError, match="stray cell"):
        as_table(tmp_path / "far.xlsx")
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(2000))
    monkeypatch.setattr(workbook, "MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(MoimError, match="unpacks to"):
        as_table(tmp_path / "big.xlsx")


def test_an_error_cell_or_a_word_among_durations_spoils_no_workbook(tmp_path):
    rows = [[i + 0.5, dt.timedelta(minutes=i, seconds=30), dt.date(2026, 3, i + 1), f"0{i}"] for i in range(9)]
    odd = [["#NAME?", "없음", "#NAME?", "#NAME?"], [1, dt.timedelta(hours=30), dt.date(2026, 4, 1), "x"]]
    table = as_table(save_workbook(tmp_path / "a.xlsx", data=[["n", "took", "day", "code"], *rows, *odd]))
    assert table.frame.row(1) == (1.5, "0:01:30", dt.date(2026, 3, 2), "01")
    assert table.frame.row(-2) == (None, "없음", None, None)
    assert choose_roles(table).typed(table)["took"].to_list()[-3:] == [510, None, 108_000]


def test_times_of_day_are_no_dates_and_are_written_back_as_times(tmp_path):
    rows = [(dt.time(9 + i, 7), dt.date(2026, 3, i + 1), dt.timedelta(hours=i**3), i + 0.5) for i in range(9)]
    table = as_table(save_workbook(tmp_path / "a.xlsx", data=[["time", "day", "took", "n"], *rows]))
    roles = choose_roles(table)
    assert (roles.date, roles.features) == ("day", ("took", "n"))
    assert as_table(write_table(table.frame, tmp_path / "b.xlsx")).frame.rows() == rows
    again = as_table(write_table(table.frame, tmp_path / "b.csv"))
    assert again.frame.row(3) == ("12:07:00", "2026-03-04", "27:00:00", "3.5")
    assert choose_roles(again).features == roles.features


@pytest.mark.parametrize(
    ("lines", "cells"),
    [
        (
            ['"27\\" 모니터"', '"32\\", 40\\" 티비"', '"끝 \\""', '"a, b"'],
            ['27" 모니터', '32", 40" 티비', '끝 "', "a, b"],
        ),
        (['"C:\\"', '"a ""b"""'], ["C:\\", 'a "b"']),
        (['"총알배송"이라더니 늦어요', '"두\n줄"', '5" 화면'], ['"총알배송"이라더니 늦어요', "두\n줄", '5" 화면']),
    ],
    ids=["backslashes", "a backslash that escapes nothing", "stray"],
)
@pytest.mark.parametrize(("separator", "newline"), [(",", "\n"), ("\t", "\r\n")])
def test_quotes_that_are_not_standard_lose_no_row_and_no_quote(read, lines, cells, separator, newline):
    rows = [("별점", "리뷰"), *(("1", line) for line in lines), ("2", "좋아요")]
    for order in (1, -1):
        frame = read(newline.join(separator.join(row[::order]) for row in rows)).frame
        assert frame["리뷰"].to_list() == [*cells, "좋아요"]


def test_a_space_after_each_separator(read):
    assert read("n, t\n1, a\n").frame.columns == ["n", "t"]
    assert read('"n", "t"\n1, "a, b"\n2, "c"\n').frame.to_dict(as_series=False) == {"n": ["1", "2"], "t": ["a, b", "c"]}


@pytest.mark.parametrize("encoding", ["cp949", "utf-8"])
@pytest.mark.parametrize("filler", ["배송이 늦어요", "late delivery"])
def test_a_character_cut_in_half(read, encoding, filler):
    whole = ("리뷰,별점\n" + f"{filler},2\n" * 50).encode(encoding)
    raw = whole + "환불해 주세요".encode(encoding)[:-1] + b",3\n"
    with pytest.raises(MoimError, match=r"broken characters.*--encoding cp949"):
        read(raw)
    table = read(raw, encoding=encoding)
    assert table.frame.row(-1) == ("환불해 주세\ufffd", "3") and "(1)" in table.notes[0]


@pytest.mark.parametrize(
    ("encoding", "cell"), [("cp1252", "it’s"), ("cp1252", "Müller"), ("cp949", "좋아요"), ("utf-8", "café")]
)
@pytest.mark.parametrize("row", [0, 137, 999])
def test_one_word_outside_ascii_among_english_comments(read, encoding, cell, row):
    comments = [f"the room on floor {i} was clean and the staff were kind" for i in range(1000)]
    comments[row] += f" {cell}"
    assert read("\n".join(["comment", *comments]).encode(encoding)).frame["comment"].to_list() == comments


def test_a_wrong_encoding_is_refused(read):
    with pytest.raises(MoimError, match="is not in utf-8"):
        read(as_csv([HEADER, *ROWS]).encode("cp949"), encoding="utf-8")
    with pytest.raises(MoimError, match="--encoding"):
        read("name,note\nZoe,good\n".encode("utf-16-le"))
