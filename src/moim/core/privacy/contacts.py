"""Phone, registration, card and account numbers, and e-mail addresses."""

import re
from collections.abc import Iterator

_LATIN = "A-Za-z0-9À-ɏ"
_GAP = r"[-. /]{0,3}"
_SPELLED = "[0-9공영일이삼사오육륙칠팔구]"
_DATE = (
    r"(?:(?:19|20)\d\d[-./ ]{0,2}(?:0[1-9]|1[0-2])[-./ ]{0,2}(?:[0-2]\d|3[01])"
    r"|\d\d?[-./ ]\d\d?[-./ ](?:19|20)\d\d(?!\d)|\d\d(?P<mark>[-./])\d\d(?P=mark)\d\d(?!\d|(?P=mark)\d))"
)
# Shapes that nothing else has.
_CERTAIN = (
    rf"(?:(?:\+ ?|00\d?[- ]?)?82\)?{_GAP}(?:\(0\) ?|0)?|0)1[016789][-. /,)]{{0,3}}\d{{3,4}}[-. /,]{{0,3}}\d{{4}}",
    r"0 1 0(?:[- ]{1,3}\d){8}|10-\d{4}-\d{4}|[0oO][1l][0oO][-. ]{0,3}\d{4}[-. ]{0,3}\d{4}",
    r"\d\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])(?: ?- ?[1-8][*xX●○]{6}|[-. /]{1,3}[1-8]\d{6})",  # resident registration
    r"\d{4}(?: ?- ?[\d*]{4}){3}(?:-\d{3})?",  # card
    r"3\d{3}[- ]\d{6}[- ]\d{4,5}",
    r"\(\d{2,4}\)[-. ]{0,3}\d{3,4}[-. ]{1,3}\d{4}|\([2-9]\d\d\) ?\d{7}",
    r"[12]\d-\d\d-\d{6}-\d\d|(?<=[Pp])\d{12}",  # driving licence, personal customs code
)
# Shapes that a date or an amount can have too.
_LIKELY = (
    r"(?!(?:(?:19|20)\d\d\D{1,3}){3}|(?:\d\d00\D{1,3}){3})\d{4}(?:[-. /]{1,3}\d{4}){3}",  # card, not years or prices
    r"(?!\d+0{6})(?:\d{16}|3[47]\d{13}|3[068]\d{12}|[46]\d{18})",
    r"(?!\d+0{6})\d\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])[1-8]\d{6}",
    r"\d{6} ?- ?\d{7}",
    r"\+ ?(?!\d+0{5}|\d+\.\d+(?![-. ]?\d))[1-9](?:[-. ()]{0,2}\d){8,14}",  # any country's phone
    r"(?:1[-. ])?[2-9]\d\d(?:[-.]\d{3}[-.]| \d{3}-| (?!\d00 \d\d00)\d{3} )\d{4}",  # North America
    r"(?!\d+0{4})1?[2-9]\d\d[2-9]\d{6}",
    rf"0[1-9]\d{{0,3}}\)?{_GAP}\d{{3,4}}{_GAP}\d{{3,4}}(?<=[-. /\d]{{7}})",  # a national number with its area code
    r"0[1-9](?:[-. ]\d\d){4}",
    r"1(?:5(?:22|33|44|66|77|88|99)|6(?:00|44|6[0168]|70|88)|8(?:00|11|33|55|77|99))-(?!1[5-9]\d\d|[12]\d00)\d{4}",
    r"\d{3}-\d\d-\d{4}|(?=(?:-?\d){11})\d{3,6}-\d{2,6}-\d{2,7}(?:-\d{1,3})?",  # social security, bank account
)
_NOT_MONEY = r"(?! ?(?:원(?![래하해합활인본])|만 ?원|달러|%|(?i:won|krw|usd|dollars?)\b))"
_NUMBER = re.compile(
    r"(?=[\d+(공영]|[oO][1l])(?:"  # how every shape starts, which spares trying each at every letter
    rf"(?<!\d)(?:{'|'.join(_CERTAIN)})(?!\d)"
    rf"|(?<!\d)(?P<date>{_DATE})"  # matched only to be stepped over
    rf"|(?<![\d$₩€£¥])(?<!\d\.)(?:{'|'.join(_LIKELY)})(?!-?\d){_NOT_MONEY}"
    rf"|(?<!\d)[공영0][일1][공영0](?:[-. ]{{0,3}}{_SPELLED}){{8}}(?!\d))"
)
# Numbers of no fixed shape, told by the word before them.
_ANNOUNCED = re.compile(
    r"(?:계좌|은행|뱅크|국민|신한|우리|하나|농협|기업|우체국|새마을|(?i:account|acct))\D{0,8}"
    rf"(?!{_DATE}\D)(?P<number>\d(?:[- ]?\d){{9,15}}+){_NOT_MONEY}"
    r"|(?:여권|(?i:passport))\D{0,12}(?P<passport>\d[\dA-Z]{6,8})"
)

# Each local part starts only at the start of its run, which keeps the search linear.
_LOCAL = rf"(?:(?<![{_LATIN}.%+'-])[{_LATIN}.%+'-]++|(?<![가-힣])[가-힣]++(?=@))"
_DOT = r"(?: ?[.,] ?| ?[(\[]dot[)\]] ?| dot | ?[닷점] ?)"
_ENDING = "(?:(?:com|net|org|edu|kr)(?![a-z])|컴|넷|한국)"
_EMAIL = re.compile(
    rf"{_LOCAL}(?:@(?:[{_LATIN}-]{{1,63}}+\.){{1,8}}[a-z]{{2,24}}"
    rf"| ?(?:@|[(\[]at[)\]]|골뱅이) ?(?:[{_LATIN}가-힣-]{{1,63}}?{_DOT}){{1,3}}{_ENDING}"
    rf"| at (?:(?:[{_LATIN}-]{{1,63}} dot ){{1,3}}|(?:gmail|yahoo|hotmail|outlook|naver)\.){_ENDING}"
    r"|@(?:naver|gmail|hanmail|daum|nate|kakao|네이버|지메일))",
    re.IGNORECASE,
)

# Most comments hold nothing of the kind and leave after this one search.
_HINT = re.compile(r"@|골뱅이|[(\[ ][aA][tT][)\] ]|[공영0][일1][공영0]|\d(?:\D{0,3}\d){5}")


def spans(text: str) -> Iterator[tuple[int, int]]:
    if _HINT.search(text):
        for pattern in (_EMAIL, _NUMBER, _ANNOUNCED):
            yield from (
                found.span(found.lastgroup or 0) for found in pattern.finditer(text) if found.lastgroup != "date"
            )
