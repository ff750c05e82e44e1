"""What a column's name says about it, in English and Korean. Patterns apply to the name's `key`."""

import re
import unicodedata


def key(name: str) -> str:
    """Lower-case words with single spaces, so that `Body_Mass (g)` and `bodyMass(g)` are one name."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return " ".join(re.findall(r"[^\W_]+|[#%]", spaced.lower()))


COMMENT = re.compile(
    r"\b((review|comment|message) (text|body)|(comment|review|text|feedback|message|content|body|opinion|answer|"
    r"response|complaint|document|sentence|verbatim)s?|voc)\b|"
    r"(리뷰|문의|상담|고객)? ?(내용|리뷰|의견|댓글|후기|본문|텍스트|응답|코멘트|문장)"
)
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
PERSONAL = re.compile(
    r"(^| )(name|username|nickname|author|reviewer|address|email|url)$|(이름|성명|고객명|작성자|닉네임|주소|이메일)$"
)
CODED = re.compile(
    r"(^| )(region|channel|type|category|class|group|segment|gender|sex|status|state|country|city|branch|store|label)$|"
    r"(지역|채널|유형|구분|종류|분류|성별|상태|지점)$"
)
