import pytest

from moim.core.errors import MoimError
from moim.tables.read import as_table

COMMENTS = [f"배송이 {i}일이나 늦었어요" for i in range(20)]
ROWS = [f"{i},{comment},{i % 5}" for i, comment in enumerate(COMMENTS)]


@pytest.fixture
def read(tmp_path):
    def read(*lines):
        (tmp_path / "a.csv").write_text("\n".join(lines), encoding="utf-8")
        return as_table(tmp_path / "a.csv")

    return read


def test_export_details_right_above_the_header(read):
    table = read("3월 현황,,", "기간,2026.03.01~03.31,", "작성자,홍길동,", "번호,말,별점", *ROWS)
    assert table.frame.equals(read("번호,말,별점", *ROWS).frame)


def test_a_header_under_merged_cells_with_no_numbers(read):
    table = read("고객 정보,,응답", "이름,지역,의견", *(f"홍길동,서울,{comment}" for comment in COMMENTS))
    assert (table.frame.columns, table.frame.height) == (["이름", "지역", "의견"], 20)


def test_a_first_row_with_a_comment_is_kept_and_a_survey_statement_is_a_name(read):
    assert read(*(f"서울,{comment}" for comment in COMMENTS)).frame.height == 20
    assert read("지역,배송에 만족합니다", *["서울,그렇다", "부산,아니다"] * 10).frame.columns[0] == "지역"


def test_subtotals_and_a_total_above_footnotes_are_left_out(read):
    table = read("번호,말,별점", *ROWS[:10], "소계,,20", *ROWS[10:], "소계,,20", "합계,,40", "※ 대외비,,")
    assert table.frame.equals(read("번호,말,별점", *ROWS).frame)
    assert len(table.notes) == 3


def test_two_stray_quotes_do_not_swallow_the_rows_between_them(read):
    with pytest.raises(MoimError, match=r"Row 5 .* opens a quote"):
        read("번호,말,별점", *ROWS[:3], '3,"최고,5', *ROWS[4:9], '9,"최고" 배송,5', *ROWS[10:])
    assert read("번호,말,별점", *ROWS, '20,"첫 줄\n둘째, 줄",5').frame.height == 21
