"""What a column's name says about it, in English and Korean. Patterns apply to the name's `key`."""

import re
import unicodedata
from collections.abc import Sequence


def key(name: str) -> str:
    """Lower-case words with single spaces, so that `Body_Mass (g)` and `bodyMass(g)` are one name."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return " ".join(re.findall(r"[^\W_]+|[#%]", spaced.lower()))


def numbered_names(names: Sequence[str], at_least: float) -> set[str]:
    """The names in each series of `at_least` that differ only in their digits, such as pixel0 to pixel783."""
    series: dict[str, list[str]] = {}
    for name in names:
        series.setdefault(re.sub(r"\d+", "", name), []).append(name)
    return {name for members in series.values() if len(members) >= at_least for name in members}


COMMENT = re.compile(
    r"\b((review|comment|message) (text|body)|(comment|review|text|feedback|message|content|body|opinion|answer|"
    r"response|complaint|document|sentence|verbatim)s?|voc)\b|"
    r"(리뷰|문의|상담|고객)? ?(내용|리뷰|의견|댓글|후기|본문|텍스트|응답|코멘트|문장|"
    r"소감|주관식|(구매|상품|한 ?줄 ?)평\b)|"
    r"(건의|개선|불만|불편) ?사항|자유롭게|(적어|써|작성해|남겨|말씀해) ?주(세요|십시오)"
)
REPLY = re.compile(r"\b(reply|replies|resolution|agent|owner|seller)\b|답변|답글|회신|처리|조치")  # what staff wrote
RATING = re.compile(r"\b(rating|stars?|score|nps|csat|satisfaction)\b|별점|평점|점수|만족도")
DATE = re.compile(
    r"\b(date|datetime|timestamp|created|updated|posted|joined|registered|signup|dt|ts)\b| at$|^(at|time|day)$|"
    r"날짜|일자|일시|[^요]일$"
)
PERIOD = re.compile(r"^(year|yr|month|quarter|연도|년도|년|월|분기)$")
IDENTIFIER = re.compile(
    r"(^| )(id|uuid|guid|no|number|code|key|seq|sku|zip|zipcode|postcode|phone|tel|#)$|^id |"
    r"^(index|idx|row|unnamed 0)$|^(user|customer|cust|order|item|product|member|row)id$|"
    r"(번호|코드|아이디|순번|연번|사번|학번|연락처|[가-힣]id)$"
)
# Of anything: an ID if its values are many, a category if they are few, and never comments.
NAME = re.compile(r"(^| )(name|author|reviewer|address|email|url)$|(이름|[^설]명|작성자|주소|이메일)$")
# An ID however often its values repeat, as those of a few regular customers do.
PERSONAL = re.compile(
    r"(^| )((user|customer|member|patient) ?(id|name|no|number)|(first|last|full|nick) ?name|"
    r"birth ?(day|date)|date of birth|dob)$|"
    r"^(id|이름|아이디)$|(고객|회원|환자|사용자)( ?(번호|id|아이디|이름)|명)$|(주문|구매|수령|수취|예약|신청)[자인]명$|"
    r"(^| )(성명|닉네임|사번|생일)$|성함|생년월일"
)
AMOUNT = re.compile(r"\b(amount|revenue|sales|price|assets|budget|krw|usd)\b|[가-힣]액|매출|자산|예산|가격|이익| 원$")
# An ID if its numbers are long: 전화 may also count calls.
ACCOUNT = re.compile(r"(^| )(phone|mobile|tel|account|ssn)$|(전화|휴대폰|핸드폰|연락처|주민|계좌|송장|번호)( ?\d)?$")
CODED = re.compile(
    r"(^| )(region|channel|type|category|class|group|segment|gender|sex|status|state|country|city|branch|store|label)$|"
    r"(지역|채널|유형|구분|종류|분류|성별|상태|지점)$"
)
