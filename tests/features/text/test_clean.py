import unicodedata

import numpy as np
import pytest

from moim.features.text.clean import MAX_CHARS, Cleaner, clean

EMPTY = [
    None,
    "",
    " \t\n",
    "...",
    "?!",
    "-",
    "\0",
    "\u200b",
    "없음",
    "없어요.",
    "딱히 없습니다",
    "해당 사항 없음",
    "모름",
]
EMPTY += ["N/A", "none", "No comment.", "nothing to add", "X", "010-1234-5678", "\ud800"]


@pytest.mark.parametrize("text", EMPTY, ids=ascii)
def test_answers_that_say_nothing_are_empty(text):
    assert clean(text) == ""


@pytest.mark.parametrize(
    "text", ["맛", "맛없음", "재고 없음", "no refund", "ㅋㅠ", "👍", "+1", "=_= 별로", "好", "</b>x"]
)
def test_short_answers_stay_as_they_are(text):
    assert clean(text) == text


def test_spellings_of_one_text_meet():
    assert clean(unicodedata.normalize("NFD", "환불 요청")) == clean(" 환불\r\n\f요청\0") == "환불 요청"
    assert clean("ＡＴＭ isn’t") == "ATM isn't"


def test_a_number_cut_by_the_length_limit_is_masked_first():
    assert "1234" not in clean("가" * (MAX_CHARS - 10) + " 010-1234-5678")


def test_distinct_answers_ignore_input_order():
    texts = ["b", "a ", None, "a", "없음", "c", "b"]
    answers = Cleaner(texts, None).answers(None, 0)
    assert answers.texts == Cleaner(texts[::-1], None).answers(None, 0).texts
    assert [answers.texts[i] if i >= 0 else None for i in answers.inverse] == ["b", "a", None, "a", None, "c", "b"]
    assert dict(zip(answers.texts, answers.counts, strict=True)) == {"a": 2, "b": 2, "c": 1}
    assert np.array_equal(answers.inverse[answers.first], range(3))


def test_a_polite_or_playful_none_is_empty_but_a_missing_thing_is_not():
    nones = "없습니당,없어용ㅎㅎ,없어요😊,없습니다 감사합니다,없었어요"
    nones += ",없을 것 같습니다,아직까지는 없습니다,개선사항 없음,아니요,無,ㅇㅇ"
    assert [text for text in nones.split(",") if clean(text)] == []
    assert all(map(clean, ["감사합니다", "ㅋㅋ", "😊", "재고가 없었어요", "개선이 필요해요", "크게 불편해요"]))
