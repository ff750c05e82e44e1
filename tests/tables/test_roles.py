import datetime as dt
import json
import unicodedata
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from moim.core.errors import MoimError
from moim.tables.read import as_table
from moim.tables.roles import Roles, choose_roles

N = 60
RNG = np.random.default_rng(0)
SIZES = RNG.normal(size=N)
COMMENTS = [f"배송이 {i}일이나 늦어서 너무 화가 납니다" for i in range(N)]


def typed(data, **options):
    table = as_table(data)
    return choose_roles(table, **options).typed(table)


def kinds(columns):
    return {column.name: column.kind for column in choose_roles(as_table(columns)).columns}


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234", "12", "1,234,567.5"], [1234, 12, 1234567.5]),
        (["1,5", "1.234,25", "1.000"], [1.5, 1234.25, 1000]),
        (["1\u00a0234,5", "2", "3"], [1234.5, 2, 3]),
        (["12%", "7.5 %", "100%"], [12, 7.5, 100]),
        (["₩5,000", "\\7,000", "300원"], [5000, 7000, 300]),
        (["(30)", "−4", "5-", "-$6", "１２"], [-30, -4, -5, -6, 12]),
        (["1e-9", " 2 ", "NA", "-", "N/A", "#DIV/0!", "inf", ""], [1e-9, 2, *[None] * 6]),
        (["5 kg", "7 kg", "9kg", "2 kg", "300 g"], [5, 7, 9, 2, 0.3]),
    ],
)
def test_numbers_as_people_write_them(cells, values):
    assert typed({"a": cells})["a"].to_list() == values


@pytest.mark.parametrize("seed", range(12))
def test_any_formatted_numbers_read_back(seed):
    rng = np.random.default_rng(seed)
    values = (rng.normal(size=40) * 10.0 ** rng.integers(0, 8, 40)).round(2)
    marks = str.maketrans(",.", rng.choice([",.", ".,", " ,", "'."]))
    form = rng.choice(["{}", "{}%", "€{}", "{} 원"])
    assert typed({"a": [form.format(f"{v:,.2f}".translate(marks)) for v in values]})["a"].to_list() == values.tolist()


def test_other_columns_settle_an_ambiguous_mark():
    assert typed({"a": ["1.234", "5.678"], "b": ["1,5", "2,25"]})["a"].to_list() == [1234, 5678]
    assert typed({"a": ["1,234", "5,678"], "b": ["1,5", "2,25"]})["a"].to_list() == [1.234, 5.678]
    assert typed({"a": ["1.234", "5.678"], "b": ["1,234", "5,678"]}).row(0) == (1.234, 1234)
    assert "ambiguous" in choose_roles(replace(as_table({"a": ["1,234", "5,678"]}), separator=";")).notes[0]


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-03-04", "2026.03.04", "2026. 3. 4.", "2026년 3월 4일", "2026/3/4 오후 11:30", "26. 3. 4."),
        *("2026-03-04T23:30:00-08:00", "4 March 2026", "Mar 4, 2026", "20260304", 20260304, 46085, 1772600000),
        dt.datetime(2026, 3, 4, 9),
    ],
)
def test_dates(cell):
    assert typed({"date": [cell] * 3, "a": [1.5, 2, 3]})["date"].to_list() == [dt.date(2026, 3, 4)] * 3


def test_day_and_month_are_never_guessed():
    assert typed({"d": ["04/03/2026", "25/03/2026"], "a": [1.5, 2]})["d"][0] == dt.date(2026, 3, 4)
    assert typed({"d": ["04/03/2026", "03/25/2026"], "a": [1.5, 2]})["d"][0] == dt.date(2026, 4, 3)
    table = as_table({"d": ["04/03/2026", "05/03/2026"], "a": [1.5, 2]})
    roles = choose_roles(table)
    assert roles.date is None and "ambiguous" in roles.notes[0]
    with pytest.raises(MoimError, match="ambiguous in column 'd'"):
        choose_roles(table, date="d")


def test_identifiers_are_left_out():
    ids = {
        "a": [f"{i:05}" for i in RNG.integers(9999, size=N)],
        "b": RNG.permutation(N) + 1,
        "c": [f"010-{i}-5678" for i in RNG.integers(1000, 1020, N)],
        "d": RNG.integers(1_020_000_000, 1_099_999_999, N),
        "e": [f"u{i:x}z" for i in RNG.integers(2**40, size=N)],
        "customerId": RNG.integers(500, size=N),
        "Name": [f"Family{i}, Mr. Given Middle" for i in range(N)],
    }
    measures = {"income": RNG.integers(10**4, 10**6, N), "body mass index": RNG.integers(15, 45, N), "size": SIZES}
    assert kinds(ids | measures) == dict.fromkeys(ids, "id") | dict.fromkeys(measures, "number")


def test_row_numbers_are_told_in_a_sample():
    table = as_table({"n": RNG.choice(10**6, 500, replace=False), "size": RNG.normal(size=500)})
    assert choose_roles(table).features == ("n", "size")
    assert choose_roles(replace(table, drawn_from=10**6)).features == ("size",)


@pytest.mark.parametrize(("name", "top"), [("points", 300), ("score", 66)])
def test_distinct_scores_are_numbers_in_any_order(name, top):
    scores = RNG.choice(top, N, replace=False)
    for ordered in (scores, np.sort(scores), np.sort(scores)[::-1]):
        assert kinds({name: ordered, "size": SIZES})[name] == "number"


def test_a_constant_is_dropped_and_a_tiny_scale_kept():
    assert kinds({"a": [7.3] * N, "b": SIZES * 1e-9, "c": [None] * N}) == {"a": "constant", "b": "number", "c": "empty"}


def test_comments_are_found_and_the_rest_explains_them():
    table = as_table({"제목": ["배송 문의", "환불"] * 30, "내용": COMMENTS, "별점": RNG.integers(1, 6, N)})
    roles = choose_roles(table)
    assert (roles.text, roles.features, roles.context, roles.rating) == ("내용", (), ("제목", "별점"), "별점")
    assert choose_roles(as_table(["맛", "값", "맛"])).text == "text"


def test_a_sparse_column_of_remarks_does_not_take_over_a_table():
    table = as_table({name: RNG.normal(size=N) for name in "abcd"} | {"comments": COMMENTS[:20] + [None] * 40})
    assert choose_roles(table).features == tuple("abcd")
    assert choose_roles(table, text="comments").context == tuple("abcd")


def test_a_column_of_vectors_is_clustered_unless_there_are_comments():
    vectors = RNG.normal(size=(N, 3))
    assert np.array_equal(typed({"id": np.arange(N), "v": vectors.tolist()}).to_numpy(), vectors)
    assert typed(pl.DataFrame({"text": COMMENTS, "v": vectors})).columns == ["text"]
    assert typed(pl.DataFrame({"text": COMMENTS, "v": vectors}), columns=["v"]).columns == ["v_0", "v_1", "v_2"]


def test_a_category_of_many_rare_values_only_explains():
    assert choose_roles(as_table({"town": [f"t{i}" for i in range(100)] * 3, "a": RNG.normal(size=300)})).context == (
        "town",
    )


def test_options_and_their_mistakes():
    table = as_table({"a": SIZES, "b": -SIZES, "id": np.arange(N), "kind": ["x", "y"] * 30})
    assert choose_roles(table, label="kind", exclude=["b"]).features == ("a",)
    assert choose_roles(table, columns=["id", "kind"]).features == ("id", "kind")
    with pytest.raises(MoimError, match=r"no column 'c'\. The columns are: 'a', 'b', 'id', 'kind'"):
        choose_roles(table, text="c")
    with pytest.raises(MoimError, match="two options"):
        choose_roles(table, label="a", columns=["a"])
    with pytest.raises(MoimError, match="No column is left"):
        choose_roles(table, exclude=["a", "b", "kind"])


def test_spellings_of_a_category_are_one():
    cells = ["North", "North", " north", "NORTH.", "환불", unicodedata.normalize("NFD", "환불"), "N/A"]
    assert typed({"c": cells, "a": SIZES[:7]})["c"].to_list() == ["North"] * 4 + ["환불"] * 2 + [None]


def test_saved_roles_match_next_months_columns():
    roles = choose_roles(as_table({"환불 금액": ["1,5", "2,25"], "id": ["a", "b"], "day": ["25/03/2026"] * 2}))
    saved = Roles.from_state(json.loads(json.dumps(roles.state())))
    later = as_table({"day": ["04/03/2026"], unicodedata.normalize("NFD", "환불_금액 "): ["1,250"]})
    assert saved.typed(later).rows(named=True) == [{"환불 금액": 1.25, "day": dt.date(2026, 3, 4)}]
    with pytest.raises(MoimError, match="no column '환불 금액'"):
        saved.typed(as_table({"a": [1]}))
    with pytest.raises(MoimError, match="should hold numbers"):
        saved.typed(as_table({"환불 금액": ["많이"]}))


def test_numbers_of_a_csv_are_written_as_numbers_where_a_format_has_them():
    table = replace(as_table({"id": ["007", "008"], "a": ["1.50", "2"], "b": ["1.5", "NA"]}), separator=",")
    roles = choose_roles(table)
    assert roles.for_writing(table, "xlsx").dtypes == [pl.String, pl.Float64, pl.String]
    assert roles.for_writing(table, "csv").equals(table.frame)


def test_the_raw_penguins(data_file):
    roles = choose_roles(as_table(data_file("raw/penguins-raw.csv")))
    unused = {column.name for column in roles.columns if column.role == "unused"}
    assert (roles.text, roles.date, unused) == (None, "Date Egg", {"Sample Number", "Region", "Stage", "Individual ID"})


@pytest.mark.parametrize(("people", "rows"), [(5, 5), (10, 60), (60, 60)])
def test_personal_columns_are_ids_however_few_the_people(people, rows):
    rng, who = np.random.default_rng(1), np.arange(rows) % people
    personal = {
        "회원번호": 7_731_000 + 17 * who,
        "이름": [f"김{chr(0xBBFC + i)}수" for i in who],
        "a": rng.integers(1_020_000_000, 1_099_999_999, people)[who],
        "b": (rng.integers(1, 99, people) * 10**11 + 3_121_000_000 + rng.integers(10**6, size=people))[who],
        "계좌": rng.integers(10**10, 10**14, people)[who],
        "c": [f"서울시 마포구 월드컵로 {i + 1} 행복아파트 {i}호" for i in who],
        "생년월일": [dt.date(1970 + i % 30, 3, 4) for i in who],
        "생일": 900_101 + who % 28,
    }
    amounts = {
        "매출": rng.integers(10**11, 10**12, rows),
        "회원(명)": rng.integers(900, size=rows),
        "gdp": (10 ** rng.uniform(9, 13, rows)).astype(int),
        "집값": rng.integers(1000, 1100, rows) * 10**6,
        "전화": rng.integers(0, 9, rows) * 3,
    }
    assert kinds(personal | amounts) == dict.fromkeys(personal, "id") | dict.fromkeys(amounts, "number")
    assert typed(personal | amounts | {"d": [f"김 010-2222-{3000 + i}" for i in who]}).columns == list(amounts)


def test_values_that_never_repeat_are_no_category_even_in_a_tiny_table():
    assert kinds({"who": ["Ann", "Bo", "Cy", "Di"], "plan": ["a", "b", "a", "b"]}) == {"who": "id", "plan": "category"}


def test_the_customers_words_are_the_comments():
    others = {
        "상품명": [f"국내산 유기농 햇 사과 선물용 박스 특대 무료 배송 {i % 25}호" for i in range(N)],
        "답변내용": [f"고객님, 불편을 드려 죄송합니다. {comment} 건은 확인 후 안내하겠습니다" for comment in COMMENTS],
    }
    for name in ("문의내용", "구매평", "4. 개선할 점을 적어 주세요."):
        assert choose_roles(as_table(others | {name: COMMENTS})).text == name
    assert choose_roles(as_table(others)).text == "답변내용"


@pytest.mark.parametrize("answers", [["좋아요", "굿", "배송 빨라요"] * 20, ["없음"] * 54 + COMMENTS[:6]])
def test_repeated_comments_beside_a_rating_are_comments(answers):
    assert choose_roles(as_table({"별점": RNG.integers(1, 6, N), "기타 의견": answers})).text == "기타 의견"
    assert choose_roles(as_table({name: RNG.normal(size=N) for name in "abcd"} | {"기타 의견": answers})).text is None
    assert choose_roles(as_table({"나이": SIZES, "의견": ["찬성", "반대", "기권"] * 20})).text is None


def test_a_short_korean_date_starts_with_its_year():
    assert typed({"등록일": ["26.03.04.", "26.03.05"], "a": [1.5, 2]})["등록일"][0] == dt.date(2026, 3, 4)
    assert choose_roles(as_table({"등록일": ["04/03/26", "05/03/26"], "a": [1.5, 2]})).date is None


@pytest.mark.parametrize(
    ("first", "is_comment"),
    [
        *(("배송이 늦어요", True), ("리뷰 보고 샀는데 별로예요ㅠㅠ", True), ("빨리 환불해 주세요", True)),
        *(("개선할 점을 자유롭게 적어 주세요.", False), ("무엇이 불편했나요?", False), ("상품 개요", False)),
    ],
)
def test_the_first_line_of_one_column_is_a_comment_or_a_question(tmp_path, first, is_comment):
    (tmp_path / "a.csv").write_text("\n".join([first, *COMMENTS]), encoding="utf-8")
    assert as_table(tmp_path / "a.csv").frame.height == N + is_comment


def test_repeated_korean_names_are_left_out_and_places_are_not():
    people, places = (
        ["김민수", "이서연", "박*호", "정하윤", "강도현"],
        ["김포시", "이천시", "안산시", "고양시", "하남시"],
    )
    assert choose_roles(as_table({"고객": people * 6, "곳": places * 6})).features == ("곳",)
