"""Handles, links with tokens, IP addresses, coordinates, number plates, birth dates and booking codes."""

import re
from collections.abc import Iterator

_START, _END = "(?<![A-Za-z0-9])", "(?![A-Za-z0-9])"

_HANDLE = re.compile(r"(?<![A-Za-z0-9@*])@(?![A-Z]{3}\b)(-?[A-Za-z](?:[-.]{0,2}[A-Za-z0-9]){2,30})")
# Whom a complaint is addressed to is part of its topic. A company with a handle of any other form is masked.
_COMPANY = re.compile(
    r"(?i:.*(?:airlines?|airways|support|help|assist|cares|official|bank|store|shop|team|news|service|hotels?|mobile"
    r"|korea|railway|energy|insurance)|.+-(?:air|app|care|hq|inc|uk|us|kr)"
    r"|(?:amazon|american|apple|british|google|microsoft|samsung|southwest|spotify|uber|united|verizon|virgin)[a-z]*"
    r"|airbnb|att|chase|comcast|costco|coupang|delta|dhl|easyjet|ebay|emirates|facebook|fedex|hilton|ikea|instagram"
    r"|jetblue|kakao|lufthansa|lyft|marriott|mcdonalds|naver|netflix|nike|paypal|ryanair|starbucks|target|tesco|tesla"
    r"|twitter|ups|usps|walmart|xbox|youtube"
    r"|all|everyone|gate|here|home|least|night|noon|that|the|this|work)"
    r"|.+(?:Air|App|Care|HQ|Inc|UK|US|USA)|Ask[A-Z].*"
)
_LINK = re.compile(r"(?:https?://|(?<![A-Za-z0-9.@-])(?:[a-z0-9-]{1,40}+\.){1,4}[a-z]{2,12}/)[!#-&(-;=?-~]++")
# A value in the query, a user and password, a page of one person's, or a long run of letters and digits mixed.
_TOKEN = re.compile(
    r"[?&#](?!(?:utm-[a-z]+|lang|hl|page|q|tab|sort)=)[\w-]{1,40}=[^&]{4}|@"
    r"|/(?:u|users?|profile|in|reset|invite|verify|orders?)/\w|(?:instagram|facebook|open\.kakao|blog\.naver)\.com/\w"
    r"|(?<![A-Za-z0-9])(?=[A-Za-z]{0,40}\d)(?=\d{0,40}[A-Za-z])[A-Za-z0-9]{7}|\d{8}"
)

_BYTE = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_HEX = "[0-9a-fA-F]{1,4}"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = (
    r"(?<!\d)(?:\d{1,4} ?[-./년] ?\d\d? ?[-./월] ?\d{1,4}일?|\d\d?월 ?\d\d?일|\d{8}|\d{6}"
    rf"|{_DAY} (?:of )?{_MONTH}(?:,? \d{{4}})?|{_MONTH} {_DAY}(?:,? \d{{4}})?)(?!\d)"
)
_IS = r"(?:[\s:#=(▶-]|(?<=[Nn][Oo]|\.[Bb]|ef)\.|[은는이가]|is\b|was\b){0,8}"
_CODE = r"(?=[A-Za-z-]{0,12}\d)[A-Za-z0-9](?:-?[A-Za-z0-9]){4,24}"
_IN_CODE = r"[-A-Za-z\d]"
_DEGREES = r"""\d{1,3}(?:\.\d{1,8})? ?° ?(?:\d\d?(?:\.\d{1,6})?['′] ?(?:\d\d?(?:\.\d{1,6})?["″] ?)?)?"""

# Each is a quick search, and the pattern that is worth trying if it finds something. The last group is what is hidden.
_SHAPES = [
    (re.compile(hint), re.compile(pattern))
    for hint, pattern in (
        (  # IP addresses. Four small numbers are a version.
            r"\.\d{1,3}\.\d",
            r"(?<![\d.vV])(?<![Vv]ersion )(?<!버전 )(?<!버전)(?!\d\.\d\d?\.\d\d?\.)"
            rf"((?:{_BYTE}\.){{3}}{_BYTE})(?!\.?\d)",
        ),
        (
            r":[0-9a-fA-F]{0,4}:",
            rf"{_START}((?:{_HEX}:){{5,7}}{_HEX}|[0-9a-fA-F]{{4}}(?::{_HEX}){{0,5}}::{_HEX}(?::{_HEX}){{0,5}}){_END}",
        ),
        (  # Coordinates
            r"\.\d{3}|°",
            r"(?<![\d.])(\d\d?\.\d{4,16}°? ?[NS]?[,/ ]{1,3}[-+]?1?\d\d?\.\d{4,16})"
            rf"|(?<![\d.])({_DEGREES}[NS][, ]{{0,3}}{_DEGREES}[EW])"
            rf"|(?:위도|경도|\b(?i:lat|latitude|lon|lng|long|longitude)\b){_IS}(\d{{1,3}}\.\d{{3,16}})",
        ),
        (  # Korean number plates
            r"\d ?[가-힣] ?\d{4}",
            r"(?<![\d,.])(\d{2,3} ?[가나다라마거너더러머버서어저고노도로모보소오조구누두루무부수우주바사아자배하허호]"
            r" ?\d{4})(?![\d,]\d|\d| ?[원년명개])",
        ),
        (  # British and other number plates
            r"\d [A-Z]{3}|[Pp]late|[Rr]eg",
            r"\b([A-Z]{2}[0-27][0-9] (?!USD|GBP|EUR|AND|THE|FOR|WAS)[A-Z]{3})\b"
            rf"|\b(?i:plates?|reg|registration)(?: (?i:number|no))?{_IS}"
            r"(?=[A-Z -]{0,5}\d)(?=[\d -]{0,5}[A-Z])([A-Z0-9]{2,4}[- ]?[A-Z0-9]{3,4})\b",
        ),
        (  # Birth dates
            r"생|[Bb](?:irth|orn)|BIRTH|[Dd]\.?[Oo]\.?[Bb]",
            r"(?:생년 ?월일|생일|출생일?|주민(?:등록)?번호 ?앞 ?자리"
            r"|\b(?i:birth ?(?:day|date)?|d\.?o\.?b|born(?: on)?)\b)"
            rf"{_IS}({_DATE})|({_DATE}) ?(?:생(?![가-힣])|생[이입으인]|출생)",
        ),
        (  # Booking, order and membership codes, passports and logins, told by the word before them
            rf"\d(?:{'|'.join(f'(?<={_IN_CODE * i}){_IN_CODE * (5 - i)}' for i in range(1, 6))})",  # in a run of five
            r"(?:(?:예약|예매|주문|접수|송장|회원|고객|증권|여권|확인|티켓) ?(?:번호|코드)|사번|학번|아이디|\b(?i:"
            r"(?:booking|reservation|confirmation|conf|order|tracking|ticket|case|member(?:ship)?|customer|policy|claim)"
            r"(?: (?:code|number|num|no|id|ref|reference))?|reference(?: number)?|ref|pnr|locator"
            r"|passport(?: number| no)?"
            rf"|user ?(?:name|id))\b){_IS}(?!\d+(?:[a-z]{{1,7}}\b|원|-[a-z])|\d{{4}}-\d\d-\d\d\b(?!-))({_CODE}){_END}",
        ),
    )
]
# An airline's code may have no digit.
_LOCATOR = re.compile(
    r"(?:예약 ?(?:번호|코드)|\b(?i:(?:booking|reservation|confirmation|conf)(?: code| number| ref| reference| ?#)|pnr"
    rf"|locator)){_IS}(?!(?:PLEASE|NUMBER|FAILED)\b)([A-Z]{{6}}){_END}"
)
_DIGIT, _CAPITALS = re.compile(r"\d"), re.compile("[A-Z]{6}")


def spans(text: str) -> Iterator[tuple[int, int]]:
    if "@" in text:
        yield from (found.span(1) for found in _HANDLE.finditer(text) if not _COMPANY.fullmatch(found[1]))
    if "/" in text:
        yield from (found.span() for found in _LINK.finditer(text) if _TOKEN.search(found[0]))
    if _CAPITALS.search(text):
        yield from (found.span(1) for found in _LOCATOR.finditer(text))
    if _DIGIT.search(text):
        for hint, pattern in _SHAPES:
            if hint.search(text):
                yield from (found.span(found.lastindex or 0) for found in pattern.finditer(text))
