import numpy as np

from moim.codebook.second import second_topics, topic_centers
from moim.describe.topics import describe_topics
from moim.features.text.encoder import fit_text

# Model-written.
CARD = [
    "My card has not arrived",
    "card still hasn't arrived!",
    "Why has the card not arrived?",
    "card not arrived, help",
]
RATE = [
    "Wrong exchange rate",
    "I got the wrong exchange rate",
    "the exchange rate is wrong",
    "wrong exchange rate abroad",
]
PHOTO = [
    "신분증 촬영 오류가 나요",
    "신분증 촬영 오류 좀 고쳐요",
    "또 신분증 촬영 오류입니다",
    "가입 중 신분증 촬영 오류",
]
TASTE = ["맛이 좋아요", "맛은 그저 그래요", "맛이 변했어요", "이 맛 뭐죠"]


def describe(groups, n_topics=None, **options):
    encoded = fit_text([text for group in groups.values() for text in group], model="none")[1]
    labels = np.repeat(list(groups), [len(group) for group in groups.values()])[encoded.first]
    confidence = np.array([0.2 if "?" in text else 1.0 for text in encoded.texts])
    return encoded, describe_topics(encoded, labels, confidence, n_topics or max(groups) + 1, **options)


def names(groups, **options):
    return [topic.name for topic in describe(groups, **options)[1]]


def test_names_are_the_phrases_that_people_wrote():
    assert names({0: CARD, 1: RATE}) == ["card not arrived", "wrong exchange rate"]
    assert names({0: PHOTO, 1: TASTE}) == ["신분증 촬영 오류", "맛"]


def test_a_name_takes_a_side_only_where_the_comments_do():
    slow = ["배송이 느려요", "배송 느림", "배송이 너무 느리네요", "또 배송이 느립니다"]
    assert names({0: slow, 1: PHOTO})[0] == "배송 느림"
    assert names({0: [*slow, "배송이 빨라요", "배송 빠름", "빠른 배송"], 1: PHOTO})[0] == "배송"


def test_a_name_says_what_is_wrong_rather_than_what_kind():
    paying = ["카드 결제 때문에요", "카드 결제 문의", "결제 오류 나요", "또 결제 오류", "결제 좀 고쳐요", "결제가 문제"]
    # Three of each, since a name's words must be in five comments.
    paying, taste = ([text + "!" * i for text in texts for i in range(3)] for texts in (paying, TASTE))
    assert names({0: paying, 1: taste})[0] == "결제 오류"


def test_a_name_has_two_parts_only_for_two_subjects():
    first, second = names({0: CARD + RATE, 1: PHOTO})[0].split(" · ")
    assert first == "card not arrived" and second.endswith("exchange rate")
    assert names({0: [f"{text} courier" for text in CARD], 1: RATE})[0].count("·") == 0


def test_a_lone_comment_gives_one_phrase():
    assert names({0: ["배송이 너무 늦어요 김민수"]}) == ["배송 늦음"]


def test_a_topic_without_words_is_named_in_the_language_of_the_comments():
    assert names({0: ["ㅋㅋㅋ", "ㅠㅠ"]}) == ["기타"]


def test_a_topic_of_leftovers_says_so():
    words = [f"zu{a}{b}ka" for a in "bcdfghjk" for b in "aeiou"]
    assert names({0: words + [f"{word}!" for word in words], 1: RATE})[0].startswith("other (")


def test_repeating_a_comment_does_not_rename_its_topic():
    assert names({0: CARD + ["free crypto"] * 500, 1: RATE})[0] == "card not arrived"


def test_no_two_names_are_alike_even_for_topics_that_are():
    found = names({i: ["refund" + "!" * i, "refund" + "." * (i + 1)] for i in range(4)}, n_topics=6, taken=["Refund"])
    assert len({*found, "refund"}) == 7


def test_unlabelled_comments_are_only_contrast():
    assert names({-1: RATE, 0: CARD}) == ["card not arrived"]


def test_a_lone_topic_is_named_by_what_it_says_most():
    assert names({0: RATE}) == ["wrong exchange rate"]


def test_what_one_comment_alone_says_is_no_keyword():
    keywords = describe({0: [*CARD, "card for Zelda Quimby"], 1: RATE})[1][0].keywords
    assert keywords[0][1] == 1
    assert [weight for _, weight in keywords] == sorted((weight for _, weight in keywords), reverse=True)
    assert not any("zelda" in word.lower() or "rate" in word for word, _ in keywords)


def test_typical_comments_are_not_copies_and_borderline_ones_are_doubtful():
    group = [f"card not arrived{'!' * i}" for i in range(9)] + ["card lost by the courier", "is the postman late?"]
    group += [f"card {words}" for words in ("delivery slow", "shipping delayed", "missing envelope", "tracking number")]
    encoded, (topic, _) = describe({0: group, 1: RATE})
    typical = [encoded.texts[row] for row in topic.typical]
    assert len(typical) == 5
    assert sum(text.startswith("card not arrived") for text in typical) == 1
    assert encoded.texts[topic.borderline[0]] == "is the postman late?"


def test_only_a_comment_about_two_things_has_a_second_topic():
    encoder, encoded = fit_text(PHOTO + TASTE + ["배송이 늦어요", "배송 지연", "배송이 느려요", "배송 언제 와요"])
    centers = topic_centers(encoded.matrix, np.repeat(range(3), 4)[encoded.first], 3)
    new = encoder.encode(["배송은 늦고 맛은 좋아요", "배송이 늦네요", "신분증 촬영 오류"])
    assert second_topics(new.matrix[new.inverse], np.array([2, 2, 0]), centers)[0].tolist() == [1, -1, -1]
