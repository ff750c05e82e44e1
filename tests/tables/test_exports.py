"""Model-written exports in the layouts of survey and chat tools."""

import datetime as dt
import json
import sys

import openpyxl
import polars as pl
import pytest

from moim.core.errors import MoimError
from moim.tables.read import as_table
from moim.tables.roles import choose_roles

COMMENTS = [f"배송이 {i}일이나 늦었어요" for i in range(20)]


@pytest.fixture(params=["csv", "xlsx"])
def save(request, tmp_path):
    def save(rows, stem="a"):
        path = tmp_path / f"{stem}.{request.param}"
        if request.param == "csv":
            lines = (",".join('"' + str(cell).replace('"', '""') + '"' if cell else "" for cell in row) for row in rows)
            path.write_text("\n".join(lines), encoding="utf-8")
        else:
            book = openpyxl.Workbook()
            for row in rows:
                book.active.append(row)
            book.save(path)
        return path

    return save


@pytest.fixture
def read(tmp_path):
    def read(*lines, name="a.csv"):
        (tmp_path / name).write_text("\r\n".join(lines), encoding="utf-8", newline="")
        return as_table(tmp_path / name)

    return read


@pytest.mark.parametrize("height", [2, 3])
def test_qualtrics(save, height):
    codes = ["StartDate", "ResponseId", "Q1_1", "Q2", "Q3", "Q4"]
    questions = ["Start Date", "Response ID", "Rate us - Price", "Why?", "Why?", "Anything\nelse?"]
    header = [codes, questions, [json.dumps({"ImportId": code}) for code in codes]][:height]
    frame = as_table(save([*header, *(["2026-02-04", f"R_{i}", 1 + i, "a", "b", "c"] for i in range(9))])).frame
    assert frame.columns == [*questions[:3], "Why? - Q2", "Why? - Q3", "Anything else?"]
    assert frame["Response ID"].to_list() == [f"R_{i}" for i in range(9)]


def test_surveymonkey(save):
    upper = ["Respondent ID", "Do you cook?", "Which do you own?", None, "Why?"]
    lower = [None, "Response", "Oven", "Grill", "Open-Ended Response"]
    frame = as_table(save([upper, lower, *([100 + i, "Yes", "Oven", None, "To save"] for i in range(9))])).frame
    assert frame.columns == [*upper[:2], "Which do you own? - Oven", "Which do you own? - Grill", "Why?"]
    assert frame.height == 9


@pytest.mark.parametrize(
    "question",
    [
        "가장 아쉬웠던 점을 하나만 고르세요",
        "이용 후 느낀 점을 입력하세요.",
        "오늘 방문은 어떠셨나요?",
        "Please describe your last visit to us.",
    ],
)
def test_a_question_or_an_instruction_is_a_header(read, question):
    assert read(question, *COMMENTS).frame.columns == [question]
    assert read(f"지역,{question}", *(f"서울,{comment}" for comment in COMMENTS)).frame.columns == ["지역", question]


def test_a_customers_request_is_no_header(read):
    assert read("제발 빨리 환불 좀 해 주세요", *COMMENTS).frame.height == 21


def test_the_header_row_can_be_named(save):
    path = save([[], ["a", "b"], ["c", "d"], ["e", "f"]])
    assert as_table(path, header_row=3).frame.to_dicts() == [{"c": "e", "d": "f"}]
    assert as_table(path, header_row=0).frame["column_2"].to_list() == ["b", "d", "f"]
    for row in (1, 9, -1):
        with pytest.raises(MoimError, match="cannot be the header"):
            as_table(path, header_row=row)
    with pytest.raises(MoimError, match="only in a CSV file or a workbook"):
        as_table(["a"], header_row=1)


def test_each_line_quoted_as_one_cell(read):
    table = read('"age,""job"",loan"', '"28,""clerk, senior"",no"', '"27,""driver"",no"', '"61,""nurse"",yes"')
    assert table.frame.row(0, named=True) == {"age": "28", "job": "clerk, senior", "loan": "no"}
    assert table.frame.height == 3 and "one cell" in table.notes[0]
    assert read('"Likes, dislikes"', '"a, b"', '"c, d"', '"e, f"').frame.width == 1
    assert read('"1,200"', '"3,400"', '"5,600"', '"7,800"').frame.width == 1


CHATS = {
    "windows": """--------------- 2026년 3월 2일 월요일 ---------------
이누리님이 들어왔습니다.
[정마루] [오전 12:17] 배송이 늦어요
[급함] 확인 : 부탁해요
[이누리] [오후 1:05] 사진
--------------- 2026년 3월 3일 화요일 ---------------
[정마루] [오후 12:30] 왔어요""",
    "android": """2026년 3월 2일 오전 12:10
2026년 3월 2일 오전 12:10, 이누리님이 들어왔습니다.
2026년 3월 2일 오전 12:17, 정마루 : 배송이 늦어요
[급함] 확인 : 부탁해요
2026년 3월 2일 오후 1:05, 이누리 : 사진

2026년 3월 3일 오후 12:30
2026년 3월 3일 오후 12:30, 정마루 : 왔어요""",
    "ios": """2026년 3월 2일 월요일
2026. 3. 2. 00:10: 이누리님이 들어왔습니다.
2026. 3. 2. 00:17, 정마루 : 배송이 늦어요
[급함] 확인 : 부탁해요
2026. 3. 2. 13:05, 이누리 : 사진

2026년 3월 3일 화요일
2026. 3. 3. 12:30, 정마루 : 왔어요""",
}


@pytest.mark.parametrize("chat", CHATS.values(), ids=CHATS)
def test_kakaotalk(read, chat):
    table = read("모임 님과 카카오톡 대화", "저장한 날짜 : 2026-03-09 10:00:00", "", *chat.split("\n"), name="a.txt")
    assert table.frame.rows() == [
        (dt.date(2026, 3, 2), dt.time(0, 17), "정마루", "배송이 늦어요\n[급함] 확인 : 부탁해요", None),
        (dt.date(2026, 3, 2), dt.time(13, 5), "이누리", None, "사진"),
        (dt.date(2026, 3, 3), dt.time(12, 30), "정마루", "왔어요", None),
    ]


def test_a_chats_messages_are_the_comments_and_its_speakers_are_not_used(read):
    said = (f"2026. 3. {i + 1}. 13:05, {'가나'[i % 2]} : {comment}" for i, comment in enumerate(COMMENTS))
    roles = choose_roles(read(*said, name="a.txt"))
    assert (roles.text, roles.date, roles.context) == ("내용", "날짜", ())


def test_spss(tmp_path):
    pyreadstat = pytest.importorskip("pyreadstat")
    frame = pl.DataFrame({"q1": [1.0, 2, 9], "q2": [1.0, 3, 5], "q3": [1.5, 2, None], "q4": ["좋아요", "", "늦어요"]})
    pyreadstat.write_sav(
        frame,
        str(path := tmp_path / "a.sav"),
        column_labels={"q1": "성별", "q2": "만족도"},
        variable_value_labels={"q1": {1: "남", 2: "여", 9: "무응답"}, "q2": {1: "낮음", 5: "높음"}},
        missing_ranges={"q1": [9]},
    )
    expected = {"성별": ["남", "여", None], "만족도": [1, 3, 5], "q3": [1.5, 2, None], "q4": ["좋아요", "", "늦어요"]}
    assert as_table(path).frame.to_dict(as_series=False) == expected
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(MoimError, match=r"Cannot read a\.sav"):
        as_table(path)


def test_spss_without_its_extra(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(MoimError, match=r'pip install "\.\[spss\]"'):
        read("$FL2", name="a.sav")


def test_several_files_are_one_table(save):
    march = save([["Note", "n", "code"], ["a", 1, 7], ["b", 2, 8]], "march")
    april = save([["n", "code", "note "], [2.5, "x", "c"]], "april")
    for paths in ([march, april], [str(march), str(april)]):
        frame = as_table(paths).frame.cast({"n": float})
        assert frame.to_dict(as_series=False) == {"Note": ["a", "b", "c"], "n": [1, 2, 2.5], "code": ["7", "8", "x"]}
    with pytest.raises(MoimError, match=r"Only one of march.* and may.* has 'code'"):
        as_table([march, save([["Note", "n"], ["d", 3]], "may")])
    with pytest.raises(MoimError, match=r"Cannot open 'june\.csv'"):
        as_table([str(march), "june.csv"])
    assert as_table(["june.csv", "july.csv"]).frame["text"].to_list() == ["june.csv", "july.csv"]


@pytest.mark.parametrize(
    ("day", "none"),
    [
        *((20260304, none) for none in (0, 10101, 19000101, 99991231, 99999999)),
        *(("2026-03-04", none) for none in ("0000-00-00", "1900-01-01 00:00:00", "9999-12-31")),
        ("20260304", "00000000"),
        (dt.date(2026, 3, 4), dt.date(9999, 12, 31)),
    ],
)
def test_dates_with_placeholders_are_dates(day, none):
    table = as_table({"open_date": [day, none] * 10, "a": [i * 1.5 for i in range(20)]})
    assert choose_roles(table).typed(table)["open_date"].to_list() == [dt.date(2026, 3, 4), None] * 10
