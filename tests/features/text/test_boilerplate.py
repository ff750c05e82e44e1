import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import moim
from moim.features.text.boilerplate import Boilerplate
from moim.features.text.clean import clean
from moim.features.text.spans import source_spans

QUOTE = "\n\nOn Tue, Mar 19, 2026 at 4:58 PM Orla Finchley wrote:\n> Thanks for getting in touch."


def left(text, boilerplate=None):
    return clean((boilerplate or Boilerplate()).blanked(text))


@pytest.mark.parametrize(
    ("text", "content"),
    [
        ('<p class="a"><span style="color:red">배송이 늦어요</span></p>&nbsp;', "배송이 늦어요"),
        ("<style>p {margin: 0}</style><b>Fish &amp; chips</b> were cold", "Fish & chips were cold"),
        ("RT @norvia: @kestrel late again https://example.com/a?b=1", "late again"),
        (f"Hi team,\n\nIt is late.\n\nKind regards,\nOrla Finchley\nHead of Buying, Bramble Ltd{QUOTE}", "It is late."),
        ("It is late. Sent from my iPhone", "It is late."),
        ("안녕하세요. 환불이 안 돼요.\n\n감사합니다.\n구매팀 홍길동 드림", "환불이 안 돼요."),
        ("환불해 주세요\n-----원본 메시지-----\n보낸 사람: 상담팀\n접수되었습니다", "환불해 주세요"),
        ("@norvia https://example.com", ""),
    ],
)
def test_what_a_comment_carries_is_dropped(text, content):
    assert left(text) == content


@pytest.mark.parametrize(
    "text",
    [
        "<Titanic> was long, and 3 < 5 > 2",
        "Best hotel ever",
        "Hello Kitty mug arrived broken",
        "Great room.\nThanks\nBut the shower was broken.",
        "맛있어요\n감사합니다\n그런데 배달이 늦어요",
        ">_< 좋아요 R&D;",
        "Flew\nFrom: Denver and it was late",
    ],
)
def test_a_customers_words_stay(text):
    assert left(text) == clean(text)


def test_a_templates_sentence_goes_and_a_stock_complaint_stays(korean):
    own, template = korean[0], " 이 리뷰는 {}월 체험단 활동으로 작성되었습니다."
    stock = "주문한 상품이 아직까지도 도착하지 않았습니다."
    texts = [f"{text}.{template.format(i % 12)}" for i, text in enumerate(own)]
    learnt = Boilerplate.of([*texts, *(f"{stock} {'!' * i}" for i in range(20))])
    assert (left(texts[0], learnt), left(stock, learnt)) == (f"{own[0]}.", stock)


def test_a_prefix_goes_only_if_it_says_nothing_of_the_rest(english):
    rng = np.random.default_rng(0)
    texts = [(f"{text} {i}", subject) for i in range(6) for text, subject in zip(*english, strict=True)]
    brands = [f"{rng.choice(['Norvia', 'Kestrel Air'])} {text}" for text, _ in texts]
    assert Boilerplate.of(brands).prefixes == ("Kestrel Air", "Norvia")
    assert Boilerplate.of([f"{['Post', 'Menu', 'Apps'][subject]} {text}" for text, subject in texts]).prefixes == ()


def test_a_prefix_that_names_a_person_is_not_kept(english):
    rng = np.random.default_rng(0)
    texts = [f"{rng.choice(['Norvia', 'Mrs. Okonkwo:'])} {text} {i}" for i in range(6) for text in english[0]]
    assert Boilerplate.of(texts).prefixes == ("Norvia",)


PIECES = [
    "a",
    "가",
    "é",
    "e\u0301",
    "\u1100\u1161",
    " ",
    "\n",
    "\u200b",
    "<br>",
    "<b>",
    "&amp;",
    "@x ",
    "😀",
    "Ａ",
    ".",
]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), st.data())
def test_a_span_of_the_cleaned_text_is_the_same_words_in_the_source(text, data):
    source = Boilerplate().blanked(text)
    cleaned = clean(source, lines=True)
    span = sorted(data.draw(st.integers(0, len(cleaned))) for _ in range(2))
    ((start, end),) = source_spans([cleaned], [source], np.array([0]), np.array([span]))
    assert len(source) == len(text)
    assert clean(f"zz {source[start:end]}").split() == clean(f"zz {cleaned[slice(*span)]}").split()


def test_mail_and_markup_name_no_topic(korean):
    wrapped = [f'<div style="margin:{i % 3}px">{text}</div>' if i % 2 else text for i, text in enumerate(korean[0])]
    assert moim.analyze(wrapped).groups["name", "size"].equals(moim.analyze(korean[0]).groups["name", "size"])
