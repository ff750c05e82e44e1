import random
import re
import unicodedata

import polars as pl
import pytest

from moim.core.privacy import mask
from moim.core.privacy.english_names import GIVEN

NUMBERS = """010-1234-5678|01012345678|010 1234 5678|010.1234.5678|010 - 1234 - 5678|010-12345678|011-234-5678
010–1234–5678|010ㅡ1234ㅡ5678|010_1234_5678|010/1234/5678|010)1234-5678|０１０-１２３４-５６７８|0 1 0 1 2 3 4 5 6 7 8
+82 10-1234-5678|+821012345678|+82 (0)10 1234 5678|82-10-1234-5678|+82-2-345-6789|02-345-6789|02)3456-7890|0234567890
(02) 3456-7890|031-123-4567|070-1234-5678|0505-123-4567|1588-1234|(415) 555-2671|415-555-2671|415.555.2671|415 555 2671
4155552671|1-800-555-0199|+1 (415) 555-2671|+44 20 7946 0958|07911 123456|020 7946 0958|06 12 34 56 78|+33 6 12 34 56 78
900101-1234567|9001011234567|900101 2234567|900101 - 1234567|900101-1******|050315-4234567|200101-3234567|123456-1234567
4111-1111-1111-1111|4111 1111 1111 1111|4111111111111111|1234-5678-9012-3456|1234 5678 9012 3456|5310.1234.5678.9012
3782 822463 10005|378282246310005|5310-12**-****-9012|123-45-6789|110-123-456789|3333-01-1234567"""
KEPT = """2026-03-04|2026.03.04|2026. 3. 4.|20260304|2026-03-04 12:30:45|2026-03-04-1230|202603041230|20260304123045
03/04/2026|03.04.2026 10:30|01-02-2026 1030|04.03.26 1200|2026-03-04~2026-03-10|20260304-20260310|2026년 3월 4일
09:00-18:00|0900-1800|15,000원|1,234,567,890원|5000000000원|2345678901원|$2345678901|₩1,012,345,678|10000-20000원
1500-2000|1600-2000|1800-1900|1592-1598|1000 2000 3000 4000|2021 2022 2023 2024|200 300 1000|1000000000000000|+100000000
3.14159265358979|0.0123456789|+37.56653512|-122.4194155|v10.2.1234|1.2.10.4|1920x1080|오류 코드 50012|00123|010
5@3.50|@me|thanks @united|ㅠ@ㅠ|영일만 친구|look at amazon.com|100000-200000"""


@pytest.mark.parametrize("number", re.split(r"[|\n]", NUMBERS))
def test_numbers_are_hidden_however_they_are_typed(number):
    for before, after in [("", ""), ("연락처는", "로 주세요"), ("call ", "."), ("tel:", ", 3시")]:
        masked = mask(before + number + after)
        assert masked == before + re.sub(r"[\dㅡ]", "*", number) + after


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("메일은kim_a.b+c@naver.com으로", "메일은***_*.*+*@*****.***으로"),
        ("josé@mail.example.co.uk.", "****@****.*******.**.**."),
        ("KIM＠GMAIL.COM", "***＠*****.***"),
        ("kim @ daum . net 입니다", "*** @ **** . *** 입니다"),
        ("kim[at]gmail[dot]com", "***[**]*****[***]***"),
        ("mail kim at yahoo dot com", "mail *** ** ***** *** ***"),
        ("kim골뱅이네이버닷컴", "***********"),
        ("답장은 홍길동@example.com", "답장은 ***@*******.***"),
        ("kim@naver 로", "***@***** 로"),
        ("o1o-1234-5678, 10-1234-5678", "***-****-****, **-****-****"),
        ("공일공-일이삼사-5678로", "***-****-****로"),
        ("010-1234-5678,010-2222-3333 01044445555원래", "***-****-****,***-****-**** ***********원래"),
        ("2026-03-04 010-1234-5678", "2026-03-04 ***-****-****"),
    ],
)
def test_addresses_and_spelled_numbers(text, masked):
    assert mask(text) == masked


@pytest.mark.parametrize("text", re.split(r"[|\n]", KEPT))
def test_dates_prices_and_codes_stay(text):
    assert mask(f"어제 {text} 입니다") == f"어제 {text} 입니다"


def test_only_stars_are_written_and_a_mobile_number_never_survives():
    rng = random.Random(0)
    for _ in range(2000):
        noise = ["".join(rng.choices("0123456789 -.@a가\ud800\0", k=rng.randrange(20))) for _ in range(2)]
        text = f"{noise[0]} 번호 010-{rng.randrange(10**4):04}-7391 끝 {noise[1]}"
        masked = mask(text)
        assert all(new in (old, "*") for old, new in zip(text, masked, strict=True))
        assert "번호 ***-****-**** 끝" in masked


@pytest.mark.parametrize(
    "unit",
    ["1", "a", "가", "a.", "1-", "0 ", "a@", "+1", "김민수 ", "Mr ", "Ann ", "1동 ", "a.co/", "서울시 1", "1 A "],
)
def test_long_runs_finish(unit):
    # A quadratic search would need hours here.
    assert mask(unit * 100_000 + " @ 010-1234-5678").endswith("***-****-****")


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("국민 12345678901234로 환불", "국민 **************로 환불"),
        ("카카오뱅크 3333012345678", "카카오뱅크 *************"),
        ("계좌번호는 1002 123 456789", "계좌번호는 **** *** ******"),
        ("여권 M12345678, 통관부호 P123456789012", "여권 M********, 통관부호 P************"),
        ("면허 11-22-123456-78", "면허 **-**-******-**"),
        ("계좌에 12345678900원, 은행 2026-03-04 12시", "계좌에 12345678900원, 은행 2026-03-04 12시"),
    ],
)
def test_account_and_document_numbers(text, masked):
    assert mask(text) == masked


# Model-written. What is in ⟦⟧ is hidden, and nothing else.
PERSONAL = """⟦김민수⟧ 과장님이 친절했어요|상담사 ⟦윤서아⟧가 끊었어요
⟦박지훈님⟧, ⟦박지훈⟧은 어디에|⟦민수씨⟧ 고마워요|⟦김⟧ 대리님 최고
안녕하세요 ⟦이수빈⟧입니다|제 이름은 ⟦임꺽정⟧입니다|성명: ⟦권혁⟧
환불 부탁드립니다. ⟦정유미⟧|⟦남궁민수 드림⟧|총무팀 ⟦남기훈⟧
⟦서울특별시 마포구 월드컵북로 235, 102동 1504호 (성산동, 성산아이파크⟧)로|⟦성남시 분당구 판교로 256번길 14⟧에 삽니다
⟦유성구 봉명동 612-4⟧ 앞|⟦한빛아파트 101동 1203호⟧인데요|⟦1203호⟧ 소음|⟦테헤란로 152, 7층⟧
⟦Mr. Okonkwo⟧ was late|my name is ⟦Tobin Marsh⟧ and|my name is ⟦sarah⟧
our server ⟦Josh⟧ was great|I spoke to ⟦Julie⟧ today
Kind regards, ⟦Orla Finchley⟧ Head of Purchasing|at 4:58 PM ⟦Orla Finchley⟧ wrote:
Fix it. - ⟦Kevin⟧|⟦Ann⟧ at the front desk
I live at ⟦221B Baker Street, London NW1 6XE⟧.|⟦1600 N Oak Ave, Apt 4B, Salem, OR 97301⟧
to ⟦12 elm road⟧|⟦Flat 12⟧ is cold
@united ask @⟦john.doe⟧ and @⟦sleepy_potato⟧|from ⟦203.0.113.88⟧.|⟦2001:db8::8a2e:370:7334⟧|at ⟦37.56653, 126.97796⟧
⟦37°33'59"N 126°58'41"E⟧|차량 ⟦12가 3456⟧입니다|car ⟦AB12 CDE⟧
plate ⟦7ABC123⟧|생년월일 ⟦1988년 11월 3일⟧|⟦880412⟧생입니다
DOB: ⟦04/12/1988⟧|born on ⟦4 March 1971⟧|예약번호 ⟦AB12345⟧로|confirmation code ⟦QXZPLM⟧
booking ref ⟦X7K2PQ⟧|⟦(202)-555-0143⟧
see ⟦https://shop.example/reset?token=zq81kfw0⟧ now|⟦shop.example/t/a8Kq2Lm9x⟧"""
HARMLESS = """정중한 상담사님 감사합니다|고마운 기사님|우리 사장님 최고
날씨가 좋아요|고민중입니다|이용자 입장에서|상품명: 오미자|지역: 강남구
다시 카드로 3만원 결제|친구 집으로 2번 갔어요|2호선 강남역 3호점|운동 30분|서울 강남구 테헤란로 근처|사용자 편의성 최고
@AmericanAir @united @JetBlue @AskPayPal @ 5pm @JFK|Dr Pepper and MS Office|my name is wrong on the ticket|Thanks, Delta
the manager will call|5 minutes down the road|a flat 20% fee|a 10 minute drive|https://shop.example/help/returns
version 10.2.30.4|order 12 items|booking 2026-03-04|I am Very upset|20대 3000원"""


@pytest.mark.parametrize("marked", re.split(r"[|\n]", PERSONAL))
def test_people_and_their_details(marked):
    masked = re.sub("⟦(.*?)⟧", lambda found: re.sub(r"[^\W_]", "*", found[1]), marked)
    text = re.sub("[⟦⟧]", "", marked)
    assert mask(text) == masked == mask(masked)
    # Comments are read on one line and in NFC, and shown as they were typed.
    assert re.sub(r"\*+", "*", unicodedata.normalize("NFC", mask(unicodedata.normalize("NFD", text)))) == re.sub(
        r"\*+", "*", masked
    )
    assert mask(text.replace(", ", ",\n")) == masked.replace(", ", ",\n")


@pytest.mark.parametrize("text", re.split(r"[|\n]", HARMLESS))
def test_words_that_only_look_personal_stay(text):
    assert mask(text) == text


def test_any_mixture_keeps_its_length_and_is_masked_once_for_all():
    rng, pieces = random.Random(0), re.split(r"[|\n]", re.sub("[⟦⟧]", "", f"{PERSONAL}|{HARMLESS}|{NUMBERS}"))
    for _ in range(1000):
        text = rng.choice(["", " ", "\n"]).join(rng.choices(pieces, k=4))
        masked = mask(text)
        assert all(new in (old, "*") for old, new in zip(text, masked, strict=True))
        assert mask(masked) == masked


@pytest.mark.parametrize("half", [0, 1], ids=["tuned_on", "held_out"])
def test_nine_in_ten_names_and_addresses_are_masked_whole(data_file, half):
    hidden = {"person": [], "address": []}
    for text, spans in pl.read_parquet(data_file("raw/ko_names_model_written.parquet"))[half::2].rows():
        masked = mask(text)
        for span in spans:
            hidden[span["kind"]].append(not any(map(str.isalnum, masked[span["start"] : span["end"]])))
    assert all(sum(found) >= 0.9 * len(found) > 0 for found in hidden.values())


@pytest.mark.parametrize("name", ["en_cebab", "en_fabsa", "en_hotels", "ko_bank", "ko_fitness", "ko_restaurants"])
def test_under_one_comment_in_a_hundred_loses_a_word_that_is_not_personal(data_file, name):
    """Every loss counts but a listed name, the word after one, and a number of six digits or more."""
    texts, losses = pl.read_parquet(data_file(f"mentions/{name}.parquet"))["text"], 0
    for text in texts:
        runs = [(run[0], text[slice(*run.span())]) for run in re.finditer(r"\*+(?: \*+)?", mask(text))]
        lost = [was.lower().split() for stars, was in runs if stars != was]
        losses += any(GIVEN.isdisjoint(words) and not re.search(r"\d{6}", words[0]) for words in lost)
    assert losses < len(texts) / 100
