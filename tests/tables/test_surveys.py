import json
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import moim
from moim.cli.commands import main
from moim.core.errors import MoimError
from moim.pipeline.choices import decide_roles
from moim.results.options import Options
from moim.tables.read import as_table
from moim.tables.roles import Roles, choose_roles
from moim.tables.rules import RULES

EXPORTS = Path(__file__).parent / "exports"
OVERALL, RECOMMEND = "전반적으로 얼마나 만족하시나요?", "How likely are you to recommend us to a friend?"
N = 120
RNG = np.random.default_rng(0)
SIZES = {"size": RNG.normal(size=N), "weight": RNG.normal(size=N)}
COMMENTS = [f"배송이 {i}일이나 늦어서 너무 화가 났어요." for i in range(N)]


def repeated(values):
    return (values * N)[:N]


def decided(data, **options):
    """The roles as a model file gives them back, and the typed cells."""
    table = as_table(EXPORTS / data if isinstance(data, str) else data)
    roles = Roles.from_state(json.loads(json.dumps(choose_roles(table, **options).state())))
    return roles, roles.typed(table)


def test_the_manual_prints_the_rules():
    outcomes = {"tick": "Yes or no", "option": "Yes or no for each option", "text": "Text", "date": "Date"}
    outcomes |= {"unused": "Left out", "context": "Category that only describes"}

    def outcome(rule):
        return next((outcomes[key] for key in (rule.form, rule.kind, rule.role) if key in outcomes), rule.kind.title())

    rows = [f"| {i} | {rule.when.replace('|', r'&#124;')} | {outcome(rule)} |" for i, rule in enumerate(RULES, 1)]
    table = "\n".join(["| | The column | Is |", "|--:|---|---|", *rows, "", ""])
    assert table in (Path(__file__).parents[2] / "docs/tables.md").read_text("utf-8"), table


def test_qualtrics_answers_are_the_only_features():
    roles, frame = decided("qualtrics_three_header_rows.csv")
    assert (frame.height, roles.features) == (120, ("Rate us - Price", "Rate us - Speed", "Rate us - Staff"))
    assert not roles.context


def test_surveymonkey_is_a_table_with_tick_boxes():
    roles, frame = decided("surveymonkey_two_header_rows.csv")
    assert roles.text is None and len(roles.features) == 11 and "Education" in roles.features
    assert frame["Which do you own? - Oven"].head(3).to_list() == ["yes", "no", "no"]


def test_a_multi_select_question_has_a_feature_for_each_option():
    roles, frame = decided("multi_select.csv")
    question = "이용하는 방법은 무엇인가요? (복수 선택)"
    assert roles.text is None and len(roles.features) == 8
    lists = as_table(EXPORTS / "multi_select.csv").frame[question].str.split(";")
    for option in lists.explode().unique():
        assert (frame[f"{question} - {option}"] == "예").to_list() == lists.list.contains(option).to_list()


def test_top_coded_answers_and_codes():
    assert decided("top_coded_answer.csv")[1]["자녀 수"].head(2).to_list() == [4, 2]
    kinds = {column.name: column.kind for column in decided("code_columns.csv")[0].columns}
    assert kinds == {"reason_cd": "category", "open_date": "date", "age": "number", "calls": "number"}
    assert decided("each_line_in_one_cell.csv")[0].features == ("age", "job", "balance", "loan")


@pytest.mark.parametrize(
    ("file", "text", "rating", "date"),
    [
        ("menu_beats_review.csv", "column_5", None, "column_2"),
        ("kakaotalk.txt", "내용", None, "날짜"),
        ("rating_plural.csv", "comment", "ratings", None),
        ("rating_false.csv", "comment", None, None),
        ("google_forms.csv", "가장 불편했던 점을 자유롭게 적어 주세요", OVERALL, "타임스탬프"),
        ("naver_form.xlsx", None, None, "응답일시"),
        ("qualtrics.csv", "What is the main reason for your score?", RECOMMEND, "Start Date"),
        ("surveymonkey.csv", None, None, "Start Date"),
        ("zendesk.csv", "Subject", "Satisfaction Score", "Created at"),
        ("play_console.csv", "Review Text", "Star Rating", "Review Submit Date and Time"),
    ],
)  # fmt: skip
def test_the_comments_rating_and_date_of_an_export(file, text, rating, date):
    roles, _ = decided(file)
    assert (roles.text, roles.rating, roles.date) == (text, rating, date)


@pytest.mark.parametrize("file", ["naver_form.xlsx", "surveymonkey.csv"])
def test_an_export_of_closed_questions_gives_its_two_kinds_of_people_again_and_again(file, tmp_path):
    result = moim.analyze(EXPORTS / file)
    assert all(len(set(np.flatnonzero(result.labels == group) % 2)) == 1 for group in result.groups["group"])
    assert result.verdict != "none" and result.groups["name"].is_unique().all()
    assert not result.groups["name"].str.contains("모두 골라|that apply").any()
    few = as_table(EXPORTS / file).frame.head(3)
    assert moim.load(result.save(tmp_path / "a.moim")).assign(few).labels.tolist() == result.labels[:3].tolist()


@pytest.mark.parametrize("file", ["google_forms.csv", "play_console.csv", "qualtrics.csv", "zendesk.csv"])
def test_an_export_of_comments_gives_topics_with_ratings(file, request, tmp_path):
    if file in ("qualtrics.csv", "zendesk.csv"):
        request.getfixturevalue("english_model")
    result = moim.analyze(EXPORTS / file)
    result.write(tmp_path)
    written = result.labels >= 0
    assert all(len(set(np.flatnonzero(result.labels == group) % 3)) == 1 for group in set(result.labels[written]))
    assert result.groups["rating"].is_between(0, 10).all()
    assert moim.open(tmp_path).groups["rating"].equals(result.groups["rating"])
    assert "example.com/" not in (tmp_path / "summary.json").read_text("utf-8")


def test_the_open_question_is_named_with_a_command_that_works(monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(EXPORTS)
    assert main(["analyze", "open_question_left_out.csv", "-o", str(tmp_path / "a")]) == 0
    command = 'moim analyze open_question_left_out.csv --text "바라는 점을 적어주세요"'  # as cmd.exe takes it too
    assert command in capsys.readouterr().out
    assert main([*shlex.split(command)[1:], "-o", str(tmp_path / "b")]) == 0
    assert moim.open(tmp_path / "b").run.roles.text == "바라는 점을 적어주세요"


def test_each_other_job_is_offered():
    table = as_table(EXPORTS / "google_forms.csv")
    other, closed = (shlex.split(note.partition("run: ")[2])[3:] for note in decide_roles(table, Options()).notes)
    assert other == ["--text", "새로 나왔으면 하는 상품이 있나요?"]
    roles = decide_roles(table, Options(exclude=closed[1::2]))
    assert roles.text is None and len(roles.features) == 9 and not roles.notes


@pytest.mark.parametrize("mark", ["Oven", "1", 1, "x", "O", True])
def test_a_label_or_a_blank_is_yes_or_no(mark):
    roles, frame = decided({"Oven": repeated([mark, None, None])} | SIZES)
    assert frame["Oven"].head(3).to_list() == ["yes", "no", "no"]
    assert roles.typed(as_table({"Oven": [None], "size": [1], "weight": [1]}))["Oven"].to_list() == ["no"]


def test_a_constant_with_gaps_is_no_tick_box():
    assert decided({"country": repeated(["Korea"] * 9 + [None])} | SIZES)[0].features == tuple(SIZES)


@pytest.mark.parametrize("separator", [";", "; ", ",", ", ", "|", "\n"])
@pytest.mark.parametrize(
    "options",
    [["App", "App store", "Shop (mall, outlet)", "Phone, fax or post", "C++"], ["1", "2", "3", "4", "11"]],
    ids=["words", "codes"],
)
def test_any_multi_select_reads_back(separator, options):
    ticked = np.random.default_rng(1).random((N, 5)) < 0.4
    cells = [separator.join(np.array(options)[row]) or None for row in ticked]
    roles, frame = decided({"Where": cells} | SIZES)
    expected = {f"Where - {option}": ticked[:, j] for j, option in enumerate(options)}
    assert set(roles.features) == {*expected, *SIZES}
    for name, column in expected.items():
        assert frame[name].to_list() == [
            None if not c else "yes" if t else "no" for c, t in zip(cells, column, strict=True)
        ]
    later = roles.typed(
        as_table({"where": [f"something new{separator}{options[1].upper()}"], "size": [1], "weight": [1]})
    )
    assert [later[name][0] for name in expected] == ["no", "yes", "no", "no", "no"]


@pytest.mark.parametrize(
    "values", [["Yes, often", "Yes, rarely", "No, never", "No"], ["Austin, TX", "Dallas, TX", "Miami, FL", "Tampa, FL"]]
)
def test_a_comma_in_a_single_answer_makes_no_options(values):
    assert decided({"a": repeated(values)} | SIZES)[0].features == ("a", *SIZES)


def test_lists_of_people_make_no_options():
    names = np.array(["김가람", "최라온", "이누리", "박서준", "정하윤"])
    cells = [";".join(names[RNG.random(5) < 0.6]) for _ in range(N)]
    assert decided({"a": cells} | SIZES)[0].features == tuple(SIZES)


def test_progress_is_an_answer_outside_a_survey():
    columns = {"Progress": RNG.integers(0, 101, N), "duration": RNG.integers(30, 60, N)} | SIZES
    assert len(decided(columns)[0].features) == 4
    assert decided(columns | {"Response ID": [f"R_{i}" for i in range(N)]})[0].features == tuple(SIZES)


def test_codes_and_products_are_categories_however_many():
    goods = [f"국내산 유기농 햇 사과 {i}kg 선물 박스" for i in range(40)]
    columns = {
        "branch_cd": repeated(list(range(700, 740))),
        "a": repeated([10001, 10002, 10007]),
        "상품명": repeated(goods),
        "product_name": [f"Kettle model {i % 70}" for i in range(N)],
        "name": repeated([f"Fire HD {i} Tablet with Alexa" for i in range(40)]),
    }
    roles, _ = decided(columns | {"내용": COMMENTS})
    assert {c.name: c.kind for c in roles.columns if c.role == "context"} == dict.fromkeys(columns, "category")


def test_row_numbers_with_gaps_are_no_feature():
    assert decided({"a": RNG.choice(4 * N, N, replace=False)} | SIZES)[0].features == tuple(SIZES)
    assert "a" in decided({"a": RNG.choice(4 * N, N)} | SIZES)[0].features


RIVALS = {
    "tokens": [str(comment.split()) for comment in COMMENTS],
    "review_clean": [comment.rstrip(".") for comment in COMMENTS],
    "b": [f"배송 이 {i} 일 이나 늦 어서 너무 화 가 나 았 어요 ." for i in range(N)],
    "c": [f"배송 {i} 늦다 너무 화 나다" for i in range(N)],
    "response": repeated([f"I would {x} buy from this shop again if it were any cheaper" for x in "abcd"]),
    "Other (please specify)": [f"It was my {i}th cousin who told me of it" if i % 5 < 1 else None for i in range(N)],
}  # fmt: skip


@pytest.mark.parametrize("rival", RIVALS)
def test_what_is_freely_written_wins(rival):
    assert decided({rival: RIVALS[rival], "a": COMMENTS})[0].text == "a"


@pytest.mark.parametrize("rival", ["response", "Other (please specify)"])
def test_a_closed_question_or_an_other_box_does_not_take_over_a_survey(rival):
    assert decided({rival: RIVALS[rival], "a": repeated(["x", "y"]), "b": repeated(["p", "q", "r"])})[0].text is None


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("a", {"★★★☆☆": 3, "★": 1, "⭐️⭐️⭐️⭐️⭐️": 5, "★★★½": 3.5}),
        ("a", {"4/5": 4, "1 / 5": 1, "4.5/5": 4.5}),
        ("a", {"4.0 out of 5 stars": 4, "Rated 2 out of 5": 2}),
        ("a", {"5 stars": 5, "4 stars": 4, "3 stars": 3, "2 stars": 2, "1 star": 1}),
        ("a", {"별표 5개 만점에 1개를 받았습니다.": 1, "별표 5개 만점에 4개": 4, "5점 만점에 3점": 3}),
        ("a", {"width: 80%": 4, "width:100%;": 5, "width: 20%": 1}),
        ("a", {"매우 만족": 5, "만족": 4, "보통이다": 3, "불만족": 2, "매우불만족": 1}),
        ("a", {"1. 매우 만족": 5, "2. 만족": 4, "5. 매우 불만족": 1}),
        ("a", {"Very satisfied": 5, "Neither satisfied nor dissatisfied": 3, "Somewhat dissatisfied": 2}),
        ("Satisfaction Score", {"Good": 4, "Bad": 2, "Not Offered": None, "Offered": None}),
        (RECOMMEND, {"0 - Not likely": 0, **{str(i): i for i in range(1, 10)}, "10 - Extremely likely": 10}),
        ("지인에게 추천할 의향이 있으신가요?", {0: 0, 7: 7, 10: 10}),
        ("별점", {"5점": 5, "1점": 1}),
        ("reviews.rating", {4: 4, 5: 5}),
    ],
)  # fmt: skip
def test_ratings_in_any_form(name, cells):
    roles, frame = decided({name: repeated(list(cells)), "내용": COMMENTS})
    assert roles.rating == name and frame[name].head(len(cells)).to_list() == list(cells.values())


@pytest.mark.parametrize("name", ["rating_count", "Star rank", "평점 순위", "추천수", "sentiment score", "avg_rating"])
def test_what_is_no_rating(name):
    columns = {name: repeated([1, 2, 5]), "내용": COMMENTS}
    assert decided(columns)[0].rating is None
    assert decided(columns, rating=name)[0].rating == name


def test_the_rating_can_be_named_and_changes_its_form():
    columns = {
        "별점": repeated([1, 2, 5]),
        "mood": repeated(["good", "bad"]),
        "shop": repeated(["a", "b"]),
        "내용": COMMENTS,
    }
    assert decided(columns, rating="MOOD", columns=["mood", "shop", "내용"])[0].rating == "mood"
    assert decided(columns)[0].typed(as_table({"별점": ["★★", "4/5"], "내용": ["a", "b"]}))["별점"].to_list() == [2, 4]
    with pytest.raises(MoimError, match="'shop' holds no ratings"):
        decided(columns, rating="shop")


def test_a_model_from_before_ratings_were_saved_keeps_its_own():
    column = {"name": "Star rank", "kind": "number", "role": "context", "reason": "explains", "style": "."}
    assert Roles.from_state({"columns": [column]}).rating == "Star rank"


@pytest.mark.parametrize("file", ["google_forms.csv", "surveymonkey.csv", "zendesk.csv"])
def test_the_order_of_the_rows_changes_no_role(file):
    frame = pl.concat([as_table(EXPORTS / file).frame] * 30)
    assert decided(frame)[0] == decided(frame.sample(fraction=1, shuffle=True, seed=0))[0]


@pytest.mark.parametrize("file", ["qualtrics.csv", "surveymonkey.csv"])
def test_a_title_above_a_surveys_header(file, tmp_path):
    (tmp_path / file).write_bytes(b"Spring survey\n\n" + (EXPORTS / file).read_bytes())
    assert as_table(tmp_path / file).frame.equals(as_table(EXPORTS / file).frame)


def test_a_reply_and_its_date_never_stand_in_for_the_review():
    frame = as_table(EXPORTS / "play_console.csv").frame
    assert decided(frame.select(frame.columns[::-1]))[0].date == "Review Submit Date and Time"
    assert decided(frame.with_columns(pl.lit(None, pl.String).alias("Review Text")))[0].text is None


@pytest.mark.parametrize(("first", "rows", "noted"), [("굿 ㅎㅎ", 5, False), ("별로", 5, False), ("배송", 4, True)])
def test_a_short_first_line_is_kept_or_noted(tmp_path, first, rows, noted):
    (tmp_path / "a.csv").write_text("\n".join([first, "별로", *COMMENTS[:3]]), encoding="utf-8")
    table = as_table(tmp_path / "a.csv")
    assert (table.frame.height, "--header-row 0" in " ".join(table.notes)) == (rows, noted)
