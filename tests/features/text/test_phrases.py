import pytest

from moim.features.text.encoder import fit_text
from moim.features.text.words import english_share, stem


def phrases(text, **options):
    return {phrase.text: phrase.key for phrase in fit_text([text], model="none", **options)[1].phrases(0)}


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("신분증 촬영 오류가 계속 납니다", "신분증 촬영 오류"),
        ("로그인이 잘 되지 않아요", "로그인 안 됨"),
        ("배송이 너무 빨라요", "배송 빠름"),
        ("빠른 배송 감사합니다", "빠른 배송"),
        ("직원이 친절하지 않아요", "직원 친절하지 않음"),
        ("직원이 불친절해요", "직원 불친절함"),
        ("시간이 아까워요", "시간 아까움"),
        ("배송이빠르고맛도좋아요", "맛 좋음"),
        ("OTP 등록을 못 해요", "OTP 등록 못 함"),
        ("사진을 찍을 수가 없어요", "사진 못 찍음"),
        ("옷이 작아요", "옷"),
        ("My card still hasn't arrived!", "card not arrived"),
        ("My ID won't be verified", "ID will not be verified"),
        ("I can't top up", "cannot top up"),
        ("How do I top up?", "top up"),
        ("el envío llegó tarde", "envío llegó tarde"),
        ("डिलीवरी देर से आई", "डिलीवरी देर"),
        ("配送太慢", "配送太慢"),
    ],
)
def test_a_comment_offers_the_phrase_a_heading_would_use(text, phrase):
    assert phrase in phrases(text)


def test_inflections_and_word_orders_count_together():
    assert phrases("배송이 빨라요")["배송 빠름"] == phrases("빠른 배송")["빠른 배송"]
    assert phrases("pending transfers")["pending transfers"] == phrases("my transfer is pending")["transfer pending"]


def test_a_negated_phrase_is_never_offered_as_a_positive_one():
    assert not {"배송 빠름", "빠른 배송", "빠름"} & {*phrases("배송이 빠르지 않아요"), *phrases("안 빠른 배송")}
    assert "사진 찍음" not in phrases("사진을 찍을 수 없어요")
    assert "friend not transfer" not in phrases("my friend has not got the transfer")
    assert "card work" not in phrases("my card doesn't work")


def test_no_phrase_holds_personal_details():
    found = " ".join([*phrases("환불 010-1234-5678 kim@example.com 주문 AB123456"), *phrases("order 99887766 refund")])
    assert "환불" in found
    assert not any(part in found for part in ("1234", "kim", "example", "9988"))


def test_stop_words_leave_with_their_inflections():
    assert set(phrases("late deliveries", stop_words=["delivery"])) == {"late"}
    assert set(phrases("배송이 늦어요", stop_words=["늦다"])) == {"배송"}


def test_listed_words_stay_whole():
    assert "가자마트" in phrases("가자마트에서 샀어요", words=["가자마트"])


@pytest.mark.parametrize(
    "forms", ["charge charges charged charging", "verify verifies verified", "stop stopped", "fee fees"]
)
def test_inflections_share_a_stem(forms):
    assert len({stem(form) for form in forms.split()}) == 1


def test_english_is_told_from_other_latin_text():
    assert english_share(["slow delivery", "the café was closed", "bad app"]) == 1
    assert english_share(["el envío llegó tarde", "muy buena calidad", "die App ist nicht gut", "malo"]) < 0.3
