import datetime as dt
import json
import re
import subprocess
import sys
import zipfile

import numpy as np
import polars as pl
import pytest

import moim
from moim.core.errors import MoimError
from moim.tables.read import as_table
from moim.tables.roles import choose_roles

N = 120
RNG = np.random.default_rng(0)
WHO = np.arange(N) % 6
SIZES = {"size": RNG.normal(size=N) + 8 * (WHO % 2), "weight": RNG.normal(size=N) - 8 * (WHO % 2)}
TOPICS = ["배송이 {}일이나 늦어서 택배를 계속 기다렸어요", "앱 로그인이 {}번이나 안 되고 비밀번호 오류가 떠요"]
COMMENTS = [TOPICS[i % 2].format(i) for i in range(N)]
BIRTHS = [dt.date(1958, 3, 14), dt.date(1971, 11, 2), dt.date(1979, 6, 23), dt.date(1985, 1, 30), dt.date(1993, 8, 9)]

# Model-written, as are all the names here. Each is found under a header that says nothing.
PEOPLE = {
    "korean": "김가람|최라온|이누리|박서준|정하윤|한도현",
    "rarer_surnames": "오세훈|한지민|송하늘|배수지",
    "short": "김철|이준|박솔|최민수",
    "two_people": "김민수|이서연",
    "with_team": "정마루(콜센터)|김가람(콜센터)|최라온(영업)",
    "with_title": "김민수 과장|오세훈 대리|남궁민수 팀장",
    "starred": "김*수|박*호|이*연",
    "english": "Orla Finchley|Tobin Marsh|Priya Nair|James Okonkwo|Emma Lindqvist|Zed Quill",
    "surname_first": "Smith, Tobin|Garcia, Inez|Lindqvist, Emma",
    "given": "Sarah|Kevin|Priya|Tobin",
    "romanised": "KIM MINSU|Park Jiyeon|Choi Daeho|Haneul Lee",
    "flats": "101동 1203호|102동 804호|105동 1501호",
    "doors": "1203호|1804호|1501호",
    "short_flats": "101-1203|102-1804|105-1501",
    "english_flats": "Apt 4B|Flat 12|Unit 305",
    "streets": "테헤란로 152, 1203호|서울 마포구 월드컵로 212|판교로 256번길 14",
    "logins": "jsmith|minsu.kim|emmaw|sarah_k|dpatel",
    "numbered_logins": "sunny77|bluesky1004|hoya0312|dragon88|mint_tea21|rlaalstn99",
    "hidden_logins": "abcd****|qwer****|sunn****",
    "ips": "203.0.113.88|198.51.100.7|192.0.2.146",
    "ipv6": "2001:db8::8a2e:370:7334|2001:db8:0:1:1:1:1:1",
    "gps": "37.56653, 126.97796|35.17955, 129.07564",
    "passports": "M71203846|M48820173|M123A4567",
    "phones": "(202)-555-0143|(415)-555-0199",
    "plates": "12가 3456|245호7781",
    "births": "|".join(map(str, BIRTHS)),
    "births_in_digits": "|".join(f"{day:%Y%m%d}" for day in BIRTHS),
    "births_in_six_digits": "|".join(f"{day:%y%m%d}" for day in BIRTHS),
}
THINGS = [
    *("장유동|정왕동|조원동|이도동", "이동식|고정식|조립식", "Pearl White|Jet Black|Forest Green|Steel Gray"),
    *("강남점|홍대점|신촌점|이태원점", "김포시|이천시|안산시|고양시", "서울|강원도|전라도|경기도|제주도"),
    *("정자동|서현동|이매동|백현동|구미동", "고구마|오징어|양배추|장조림|오미자", "신도림|이태원|노량진|강남역|왕십리"),
    *("김치찌개|이삭토스트|박카스|최고급", "정회원|준회원|비회원"),
    *("배송중|배송완료|주문취소|반품중", "정규직|임시직|계약직"),
    *("이마트|홈플러스|코스트코|하나로", "신한은행|우리은행|하나은행"),
    *("김밥천국|홍길동 국밥|박승철 헤어", "고위험|중위험|저위험"),
    *("Hyde Park|Central Park|Regent Park", "Austin|Dallas|Houston|Boston", "Basic|Pro|Max", "April|May|June|July"),
    *("iphone13|galaxy22|pixel7", "Nike|Adidas|Puma|Calvin Klein"),
    *("1.2.3.4|1.2.4.0|2.0.0.1", "White|Brown|Green|Black"),
    *("Galaxy S24|iPhone 15 Pro|Pixel 8", "AB-100|AB-200|CD-300", "1호선|2호선|9호선", "north|south|east|west"),
]  # fmt: skip


def repeated(values):
    return (values.split("|") * N)[:N]


def used(data, **options):
    roles = choose_roles(as_table(data), **options)
    return {column.name for column in roles.columns if column.role != "unused"}


@pytest.mark.parametrize("kind", PEOPLE)
def test_people_are_told_by_their_values(kind):
    column = {"a": repeated(PEOPLE[kind])}
    assert used(column | SIZES) == set(SIZES)
    assert used(column | {"내용": COMMENTS}) == {"내용"}
    assert used(column | SIZES, columns=["a", "size"]) == {"a", *SIZES}
    assert used(column | SIZES, columns=["size"]) == set(SIZES)  # the other columns describe, but not this one
    assert "a" in used(column | SIZES, label="a")


@pytest.mark.parametrize("values", THINGS)
def test_things_are_not_people(values):
    assert "a" in used({"a": repeated(values)} | SIZES)


@pytest.mark.parametrize(
    ("header", "values", "passes"),
    [
        ("Writer", "졸린감자|배고픈고래|작은수달", False),
        ("assignee", "Xq|Zv|Wk", False),
        ("상담사", "20417|20533|20981", False),
        ("호수", "101|1203|804", False),
        ("Agent", "Zed|Bram|Inez", False),
        ("담당", "민수|서연|지훈", False),
        ("Employee", "Zed Quill|Bram Ox", False),
        ("DOB (child)", "2018-03-04|2020-01-02", False),
        ("email", "Subscribed|Bounced", True),
        ("처리 담당", "배송팀|환불팀|고객센터", True),
        ("작성자", "고객|상담사", True),
        ("customer", "new|returning", True),
        ("owner", "First Owner|Second Owner", True),
        ("login", "success|failed", True),
        ("How polite was the agent", "Very|Somewhat|Not at all", True),
        ("brand", "Calvin Klein|Tommy Hilfiger|Ralph Lauren|Michael Kors", True),
        ("city", "Charlotte|Austin|Madison", True),
        ("매장", "김가네|이철수|박준영", True),
        ("매장", "010-1234-5678|010-2222-3333", False),
        ("개봉일", PEOPLE["births"], True),
    ],
)
def test_the_header_tips_the_balance(header, values, passes):
    assert (header in used({header: repeated(values)} | SIZES)) == passes


def test_the_next_date_is_taken_when_the_first_is_a_birth_date():
    days = {"d": BIRTHS * (N // 5), "e": [dt.date(2026, 1, 1) + dt.timedelta(i) for i in range(N)]}
    assert choose_roles(as_table(days | SIZES)).date == "e"
    assert choose_roles(as_table(days | SIZES), date="d").date == "d"


def test_an_old_series_is_no_list_of_births_and_a_crowd_is():
    months = [dt.date(1960 + i // 4, 1 + 3 * (i % 4), 1) for i in range(N)]
    assert choose_roles(as_table({"d": months} | SIZES)).date == "d"
    crowd = np.datetime64("1960-01-01") + RNG.integers(15_000, size=60_000)
    assert choose_roles(as_table({"d": crowd, "a": RNG.normal(size=60_000)})).date is None


def test_no_note_quotes_an_ambiguous_birth_date():
    roles = choose_roles(as_table({"d": repeated("03/04/1961|05/06/1978|11/02/1985|01/12/1994")} | SIZES))
    assert not roles.notes and roles.date is None


@pytest.mark.parametrize(
    "numbers",
    [RNG.integers(1_020_000_000, 1_099_999_999, N), RNG.integers(447_400_000_000, 447_999_999_999, N)],
)
def test_a_phone_among_numbered_columns(numbers):
    answers = {f"q{j}": RNG.integers(1, 6, N) for j in range(20)}
    assert used(answers | {"q20": numbers}) == set(answers)
    assert used(answers | {"q20": [f"0{number}" for number in numbers]}) == set(answers)


def test_flat_numbers_are_not_amounts():
    assert used({"a": RNG.integers(1, 20, N) * 100 + RNG.integers(1, 5, N), "b": RNG.integers(101, 2000, N)}) == {"b"}


@pytest.mark.parametrize(
    ("names", "lat", "lon"),
    [(("LocationLatitude", "LocationLongitude"), 1, 3), (("위도", "경도"), 5, 9), ("yx", 37, 127), ("ab", 51, -0.4)],
)
def test_positions_are_clustered_only_when_there_is_nothing_else(names, lat, lon):
    place = dict(zip(names, (RNG.uniform(0, 0.5, (2, N)) + np.array([[lat], [lon]])).round(6), strict=True))
    assert used(place | SIZES) == set(SIZES)
    assert used(place | {"내용": COMMENTS}) == {"내용"}
    assert used(place | {"id": np.arange(N), "who": repeated(PEOPLE["korean"])}) == set(place)
    assert choose_roles(as_table(place | SIZES), columns=list(place)).features == tuple(place)
    assert used(place | SIZES, columns=["size"]) == set(SIZES)


def test_measurements_are_not_positions():
    columns = {"경도": RNG.normal(50, 5, N), "temp": RNG.normal(36.6, 0.2, N).round(1), "bp": RNG.normal(127, 1, N)}
    assert used(columns) == set(columns)


def test_names_are_not_taken_for_comments_and_the_refusal_quotes_none():
    with pytest.raises(MoimError, match="No column is left") as refusal:
        choose_roles(as_table({"a": repeated(PEOPLE["english"])}))
    assert "Orla" not in str(refusal.value)


def test_people_who_turn_up_in_new_rows_are_withheld_too():
    roles = choose_roles(as_table({"내용": COMMENTS, "담당": repeated("배송팀|환불팀")}))
    later = roles.typed(as_table({"내용": COMMENTS, "담당": repeated(PEOPLE["korean"])}))
    assert roles.context == ("담당",) and later["담당"].count() == 0


def test_a_complaint_about_new_rows_quotes_nobody():
    with pytest.raises(MoimError, match="'size' now holds details of people") as refusal:
        choose_roles(as_table(SIZES)).typed(as_table(SIZES | {"size": repeated(PEOPLE["korean"])}))
    assert "김가람" not in str(refusal.value)


def everything_but_rows(folder):
    """The text of every output that gets forwarded, and of every member of the model's archive."""
    texts = []
    for path in folder.iterdir():
        if zipfile.is_zipfile(path) and path.stem != "rows":
            with zipfile.ZipFile(path) as archive:
                texts += [archive.read(name) for name in archive.namelist()]
        elif path.stem != "rows":
            texts.append(path.read_bytes())
    assert len(texts) >= 4
    text = b"\n".join(texts).decode(errors="replace")
    return re.sub(r"\\u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), text)


# Values that are long enough not to turn up in a report by chance.
CROWD = pl.DataFrame({f"c{chr(97 + j)}": repeated(values) for j, values in enumerate(PEOPLE.values())})
SECRETS = [value for values in PEOPLE.values() for value in values.split("|") if not re.fullmatch(r"\d{6}|..", value)]


@pytest.mark.parametrize("rest", [SIZES, {"내용": COMMENTS}], ids=["table", "comments"])
def test_no_output_but_the_rows_holds_a_person(tmp_path, rest):
    CROWD.with_columns(**{name: pl.Series(values) for name, values in rest.items()}).write_csv(tmp_path / "a.csv")
    command = [sys.executable, "-m", "moim", "analyze", tmp_path / "a.csv", "--output", tmp_path / "out"]
    run = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    shown = everything_but_rows(tmp_path / "out") + run.stdout + run.stderr
    assert "about people" in run.stdout
    assert not [value for value in SECRETS if value in shown]
    assert "김가람" in (tmp_path / "out" / "rows.csv").read_text(encoding="utf-8")


def test_a_named_column_makes_and_names_the_groups(tmp_path):
    moim.analyze({"상담사": repeated(PEOPLE["two_people"])} | SIZES, columns=["상담사", "size"]).write(tmp_path)
    assert "상담사: 김민수" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "김민수" in json.dumps(json.loads((tmp_path / "summary.json").read_bytes()), ensure_ascii=False)


def test_what_is_masked_in_comments_reaches_no_output_and_names_no_topic(tmp_path):
    details = {
        "윤서아 상담사님께 말했어요": "윤서아",
        "서울 마포구 월드컵로 212, 305동 1404호입니다": "월드컵로",
        "제 이름은 곽재민입니다": "곽재민",
        "접속 203.0.113.88 차량 12가 3456": "203.0.113",
        "@sleepy_potato https://shop.example/r?token=zq81kfw0": "sleepy",
    }
    comments = [f"{comment} {list(details)[i % 5]}" for i, comment in enumerate(COMMENTS)]
    result = moim.analyze({"내용": comments})
    result.write(tmp_path)
    shown = everything_but_rows(tmp_path)
    assert not [secret for secret in [*details.values(), "zq81kfw0", "1404호"] if secret in shown]
    assert "*" not in "".join([*result.groups["name"], *result.groups["keywords"]])


@pytest.mark.parametrize("values", ["Dr. Patel|Dr. Okonkwo", "101동 1203호|102동 804호", "203.0.113.88|198.51.100.7"])
def test_a_named_column_makes_groups_of_values_that_a_comment_would_lose(values):
    result = moim.analyze({"a": repeated(values), "b": repeated("x|y")}, columns=["a", "b"])
    assert sorted(result.model.coder.encoder.layout.categories["a"]) == sorted(values.split("|"))
    for shown in ("name", "traits"):
        assert all(f"a: {value}" in " ".join(result.groups[shown]) for value in values.split("|"))


def test_campaign_codes_are_not_logins():
    assert "a" in used({"a": repeated("summer24|winter24|spring25|welcome10|save20|launch2025")} | SIZES)
    assert "a" not in used({"a": repeated("minsu24|emma25|sarah20|kevin22|james10")} | SIZES)
