import runpy
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import moim
from moim.features.encoding import Features
from moim.features.text import tone
from moim.features.text.boilerplate import Boilerplate
from moim.features.text.encoder import Encoded, TextEncoder
from moim.features.text.tone import Tone, Weights, plainness, shipped
from moim.features.text.tone_learning import learn_tone
from moim.features.text.tone_terms import key_of

# Model-written. Bars part the spans, and a sign gives the tone of each.
CASES = {
    "맛은 좋은데| 배달이 늦어요": "+-",
    "배송은 느렸지만| 품질은 최고예요": "-+",
    "직원이 친절하지 않아요": "-",
    "직원이 안 친절해요": "-",
    "비위생적이에요": "-",
    "별로예요": "-",
    "별로 안 비싸요": "+",
    "전혀 불편하지 않습니다": "+",
    "맛이 없어요": "-",
    "불편함이 없어요": "+",
    "오류가 안 나요": "+",
    "로그인 안됨": "-",
    "양이 많아요.| 대기 줄이 길어요": "+-",
    "포장이 깔끔했으면 좋겠어요": "-",
    "주차 무료인가요?": "0",
    "맛있어요.| 주차는 어디에 하나요?": "+0",
    "토요일 오후에 들렀습니다": "0",
    "The food was great| but the delivery was slow": "+-",
    "Not bad": "+",
    "The towels were not so clean": "-",
    "Not only clean| but also quiet": "++",
    "The staff weren't very friendly": "-",
    "No, it was great": "+",
    "The room could be cleaner": "-",
    "Couldn't be better": "+",
    "I wish it were faster": "-",
    "The cake was too rich": "-",
    "The price is high.| The quality is high.": "-+",
    "Is the breakfast good?": "0",
    "Why is the site so slow?": "-",
    "I made an order for my car": "0",
    "Please send me the brochure": "0",
    "  Lovely   room,<br><br> call 010-1234-5678.|\n\nThe   shower was  filthy": "+-",
    "👍": "+",
    # A Korean negation does not reach ahead as "not" does.
    "국물이 짜지 않아서 좋았습니다": "+",
    "소파가 안 꺼지고| 편안해요": "++",
    # Requests and suggestions
    "더 깔끔한 화면을 원합니다": "0",
    "메뉴를 보기 쉽게 만들어 주세요": "0",
    "사장님이 친절해요.| 포장은 좀 깔끔하게 해 주세요": "+-",
    "강사님이 동작을 쉽게 설명해 주세요": "+",
    "버튼을 아래로 옮기면 편리할 것 같아요": "-",
    "아이와 함께 가시면 즐거울 것 같아요": "+",
    "숙소는 깨끗해야 하는데": "-",
    "검색이 빠르고| 정확했으면 좋겠어요": "--",
    "A lighter theme would be lovely": "-",
    "I would love to come back": "+",
    # The past, rivals and hearsay
    "예전 포장이 훨씬 예뻐요.| 이번 것은 촌스러워요": "--",
    "예전이 더 좋아요": "-",
    "예전보다 훨씬 좋아요": "+",
    "예전에는 불편했는데| 지금은 정말 편하고| 좋아요": "+++",
    "검색이 편했는데| 요즘은 너무 느려요": "--",
    "국물은 맛있었는데| 배달이 늦었어요": "+-",
    "다른 가게는 친절한데| 여기는 무례해요": "--",
    "다른 가게보다 친절해요": "+",
    "맛있다길래 주문했는데| 너무 짜고| 비싸요": "---",
    "Last time the soup was delicious.| Today it was cold and bland.": "--",
    "Last time the soup was delicious": "+",
    "The old version was better": "-",
    "Much easier than the previous one": "+",
    "The menu was nicer last year": "-",
    "Great app, I prefer it to other apps": "+",
    "It beats other apps with faster transfers": "+",
    "Delivery is usually faster": "+",
    "Other apps are easy to use.| Yours is a mess.": "--",
    # A name, and lukewarm words
    "간편 송금을 눌렀는데| 오류가 나요": "--",
    "빵은 맛있어요.| 커피는 무난해요": "+0",
    "가격은 보통이에요.| 직원이 불친절해요": "0-",
    "평범하고| 비싸요": "0-",
}


def read(texts):
    answers, batch = TextEncoder("other", (), boilerplate=Boilerplate.of([]))._read(texts, None)
    return Encoded(**vars(answers), matrix=np.empty(0), tokens=batch.tokens)


def signs(cases, judge=None):
    ends = [np.cumsum([0, *map(len, case.split("|"))]) for case in cases]
    rows = np.repeat(np.arange(len(cases)), [len(each) - 1 for each in ends])
    spans = np.vstack([np.column_stack([each[:-1], each[1:]]) for each in ends])
    found = (judge or Tone()).of(read([case.replace("|", "") for case in cases]), rows, spans)
    return ["".join("0+-"[sign] for sign in found[rows == row]) for row in range(len(cases))]


@pytest.mark.parametrize("case", CASES)
def test_negation_contrast_wishes_and_questions(case):
    assert signs([case]) == [CASES[case]]


def test_no_tone_depends_on_the_batch(monkeypatch):
    assert signs([*CASES, "", "없음", *CASES]) == [*CASES.values(), "0", "0", *CASES.values()]
    monkeypatch.setattr(tone, "_BLOCK_WORDS", 20)
    assert signs([*CASES][::-1]) == [*CASES.values()][::-1]
    assert signs(["", "없음"]) == ["0", "0"]


def test_a_span_is_plain_only_by_its_own_unhedged_words():
    texts = ["Friendly staff", "Friendly staff. Dirty room.", "Friendly staff and dirty rooms", "Is it good?"]
    texts += ["Last time it was great", "We came on Monday. Lovely!"]
    spans = np.array([[0, text.find(".") if "." in text else len(text)] for text in texts])
    strength, opposed = plainness(read(texts), spans, 1)
    assert (strength > 1.5).tolist() == [True, True, False, False, False, False]
    assert opposed.tolist() == [0, 1, 1, 0, 0, 0]


def learnt(texts, ratings=None):
    comments = read(texts)
    frame = pl.DataFrame({"stars": pl.Series(ratings or [None] * len(texts), dtype=pl.Float64)})
    return learn_tone(Features(frame, comments.matrix, comments.inverse, comments), "stars")


def numbered(*texts):
    return [f"{text} {number}" for text in texts for number in range(100)]


def test_ratings_teach_words_that_five_comments_share():
    texts = [*numbered("muy rico", "muy malo"), *(f"asqueroso {i}" for i in range(4)), *["secreto"] * 50]
    judge = learnt(texts, [5] * 100 + [1] * 154)
    assert signs(["rico", "malo", "muy"]) == ["0", "0", "0"]
    assert signs(["rico", "malo", "muy"], Tone.from_state(judge.state())) == ["+", "-", "0"]
    assert not {key_of("asqueroso"), key_of("secreto")} & set(judge.learnt.keys.tolist())


@pytest.mark.parametrize("ratings", [[5] * 100 + [1] * 100, [1] * 100 + [5] * 100, [1, 5] * 100, [3] * 200, None])
def test_the_known_words_teach_new_ones_whatever_the_ratings_mean(ratings):
    judge = learnt(numbered("excellent and zorpy", "terrible and blarg"), ratings)
    assert signs(["zorpy", "blarg"], judge) == ["+", "-"]


def test_a_stray_rating_does_not_silence_the_others():
    judge = learnt([*numbered("muy rico", "muy malo"), "sin nota"], [5] * 100 + [1] * 100 + [99])
    assert signs(["rico", "malo"], judge) == ["+", "-"]


def test_texts_that_seldom_judge_teach_nothing():
    plain = numbered(*(f"the {thing} is on shelf" for thing in ("cup", "pen", "hat", "map")))
    assert not len(learnt([*numbered("excellent", "terrible"), *plain]).learnt.keys)


@pytest.mark.parametrize("weights", [[1.0], [np.nan, 1.0]])
def test_damaged_weights_are_refused(weights):
    with pytest.raises(ValueError, match="tone"):
        Tone.from_state({"keys": np.arange(2), "weights": np.array(weights)})


def test_a_saved_model_gives_the_tones_of_its_fit(comments, tmp_path):
    result = moim.analyze(comments)
    assert len(result.model.coder.tone.learnt.keys) and {"positive", "negative"} <= set(result.mentions["tone"])
    again = moim.load(result.save(tmp_path / "model.moim")).assign(comments.head(50)).mentions
    assert again["row", "tone"].equals(result.mentions.filter(pl.col("row") < 50)["row", "tone"])


def test_the_shipped_weights_are_what_the_script_learns():
    weights, compounds = runpy.run_path(str(Path(__file__).parents[3] / "training/tone/learn.py"))["learn"]()
    fresh = Weights.summed(np.array(list(map(key_of, weights))), -np.array(list(weights.values())))
    assert compounds == shipped().compounds and np.abs((fresh + shipped().weights).values).max() < 0.11
