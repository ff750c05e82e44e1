import ast
import re
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest

import moim
from moim.cluster.mixture import Shape
from moim.discovery.topics import GENERAL
from moim.report.translation import for_reader, sentence
from moim.report.words import Words, strings


def renamed(data, name, lang, **changes):
    groups = [replace(data.main.groups[0], name=name, **changes)]
    return for_reader(replace(data, levels=[replace(data.main, groups=groups)]), lang)[0].main.groups[0].name


@pytest.fixture
def table(make_data):
    data = make_data(n=6)
    cells = pl.DataFrame({"Age": range(6), "매출 비중": range(6), "Group size": ["3년 이상", "high school"] * 3})
    return replace(data, rows=replace(data.rows, cells=cells, text=None, label=None))


@pytest.mark.parametrize(
    ("english", "korean"),
    [
        ("High Age, low 매출 비중 (2)", "Age 높음, 매출 비중 낮음 (2)"),
        ("High 매출 비중", "매출 비중 높음"),
        ("More often Age: no answer", "Age: 무응답 비중 높음"),
        ("Q1: Agree or higher, mid Age (tier)", "Q1: Agree 이상, Age 중간 (편의상 구간)"),
        ("Near the average", "평균에 가까움"),
        ("Group 3", "그룹 3"),
        ("Group size: 3년 이상", "Group size: 3년 이상"),
        ("Group size: high school", "Group size: high school"),
    ],
)
def test_only_moims_words_in_a_tables_names_change(table, english, korean):
    for name in (english, korean):
        assert (renamed(table, name, "en"), renamed(table, name, "ko")) == (english, korean)


def test_topics_keep_their_comments_words_and_users_names_stay_whole(make_data):
    data = make_data(n=6)
    pairs = [("배송 etc.", "배송 등"), ("other (fee · card)", "기타 (fee · card)"), (GENERAL["en"], GENERAL["ko"])]
    for english, korean in pairs:
        assert (renamed(data, korean, "en"), renamed(data, english, "ko")) == (english, korean)
    assert renamed(data, "배송 등", "en", named_by_user=True) == "배송 등"


@pytest.mark.parametrize(
    "note",
    [
        "Read in this order: 가 (1,200 rows), 나 (3 rows).",
        "가: The table starts on row 3; the rows above it were taken as a title.",
        "2 or 5 groups fit about as well as 3. Ask for that number to compare.",
        "Codes far from all other values count as missing: -99 and 999 in '가', 99 in '나', ....",
        "Found to be noise, and given no weight: '가', '나' and 4 more. Each goes with no other column.",
        "The new comments of '가' no longer resemble its old ones: they use other words, and their rating went from "
        "4.1 to 2.0, and their tone is far more negative. Read some.",
        "Most cells of '가' are blank, so the other columns placed those rows.",
    ],
)
def test_notes_made_of_parts_are_translated_whole(note):
    assert not re.search("[a-z]", korean := sentence(note, "ko"))
    assert sorted(re.findall(r"\d+", korean)) == sorted(re.findall(r"\d+", note))
    assert sentence(note, "en") == note


def test_every_translated_note_is_still_what_the_code_says():
    trees = (ast.parse(path.read_text("utf-8")) for path in Path(moim.__file__).parent.rglob("*.py"))
    said = "\n".join(str(node.value) for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    # Where the code puts these together from smaller pieces.
    joined = re.compile(r"\{\w+\}|, and |, run|^To |find the|group the|rows$| in '|, so it was| Until|(?<=-04\.) ")
    pieces = {piece.strip(" .,:;'") for form in strings("ko")["notes"] for piece in joined.split(form)}
    assert [piece for piece in pieces if piece not in said] == []


def test_every_model_that_votes_has_a_korean_name(make_data):
    words, shapes = Words(make_data(n=6), "ko"), Shape.__subclasses__()
    shapes += [kind for shape in shapes for kind in shape.__subclasses__()]
    assert shapes and not re.search("[a-z]", " ".join(words.member(getattr(shape, "name", "")) for shape in shapes))
