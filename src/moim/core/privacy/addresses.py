"""Street addresses and flat numbers. A town or a street without a number stays: it may be what a comment is about."""

import re
from collections.abc import Iterator

_PROVINCE = (
    r"(?:서울|부산|대구|인천|광주|대전|울산|세종|경기|강원|제주|충[남북]|전[남북]|경[남북]|(?:충청|전라|경상)[남북])"
    r"(?:특별자치[시도]|특별시|광역시|시|도)?"
)
_DISTRICT = r"(?!(?:[다역혹잠동당즉표택무임수항]시|반드시|[친입출도가연요문]구|남자친구|여자친구) )[가-힣]{1,4}[시군구]"
_AREA = (
    rf"(?:{_PROVINCE} {{1,2}}(?:{_DISTRICT} {{1,2}}){{0,2}}|(?:{_DISTRICT} {{1,2}}){{1,2}})(?:[가-힣]{{1,4}}[읍면동] )?"
)
# 로 is also a particle (카드로 3만원), so the number must end its word, or be followed by a particle in turn.
_NUMBER = r"\d{1,4}(?:-\d{1,4})?(?:번지|(?![\w%]|[-.,:/]\d)|(?=으?로|에|[이입인]|까지|예요|[은는을를]\b))"
_ROAD = r"\w{1,10}(?<!으)[로길] ?(?:\d{1,4}[번가나안]?길 ?)?"
_LOT = r"[가-힣]{1,5}\d?[동리가] ?(?:산 ?)?"
_DOOR = r"[A-B]?\d{1,4} ?호(?!선|점|차|기|봉|텔)"
_BLOCK = r"(?:\d{1,4}|[A-Za-z가나다라]) ?동"
_PART = rf"제?(?:{_BLOCK}(?!안)|(?:지하 ?|B)?\d{{1,3}}층|{_DOOR}|\d{{1,2}}단지|\d{{3}}-\d{{3,4}}(?![-\d]))"
_BUILDING = r"[가-힣A-Za-z0-9]{1,12}(?:아파트|빌라|오피스텔|맨션|타워|빌딩|주공|마을|타운|청사|스퀘어|플라자|프라자)"
_INSIDE = (
    rf"(?:,? {{0,2}}(?:[가-힣A-Za-z]\w{{1,15}} ){{0,2}}?{_PART}){{0,4}}(?:,? {_BUILDING})?"
    r"(?: ?\([가-힣\d]{1,6}[동가리](?:[, ][\w ]{1,20})?\))?"
)
_KOREAN = re.compile(
    rf"(?<![가-힣])(?:{_AREA}(?:{_ROAD}|{_LOT}){_NUMBER}"
    rf"|\w{{1,10}}로 ?\d{{1,4}}번?길 ?{_NUMBER}|[가-힣]{{1,5}}\d?[동리] ?\d{{1,4}}(?:-\d{{1,4}})?번지"
    rf"|(?:{_ROAD}|{_LOT}){_NUMBER}(?=,? (?:\w{{2,16}} )?{_PART})"
    rf"|(?:[가-힣]{{2,6}}(?<![그절제반맘음뜻은는던한])대로|[가-힣]{{2,4}}동(?= ?\d+-\d)) ?{_NUMBER}"
    rf"|{_BUILDING}(?= ?(?:{_BLOCK}|{_DOOR}|\d{{3}}-\d))){_INSIDE}"
    rf"|(?<![\dA-Za-z]){_BLOCK} ?(?:\d{{1,2}}층 ?)?(?:{_DOOR}|\d{{3,4}}(?![\w,]))"
    rf"|(?<![\d제-])(?<!제 )(?=\d{{3}}){_DOOR}"
)
_KOREAN_HINT = re.compile(r"\d(?:(?<=[로길동리가산트].)|(?<=[로길동리가산트] .)| ?[호동])")

_WAY = (
    "Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Drive|Dr|Court|Ct|Place|Pl|Terrace|Way|Close|Crescent|Circle"
    "|Gardens|Grove|Parkway|Pkwy|Highway|Hwy|Square|Trail|Row|Mews"
)
# "5 minutes down the road" and "a 2 lane road" are no addresses.
_COUNTED = (
    r"(?i:min(?:ute)?s?|h(?:ou)?rs?|days?|weeks?|months?|years?|nights?|times?|miles?|km|blocks?|stars?|stops?|people"
    r"|dollars?|pounds?|percent|[ap]m|gb|tb|lane|way|the|a|an|of|on|in|at|to|for|from|and|or|but|is|was|with|off|down"
    r"|across|by|per|out)\b"
)
_FLAT = (
    r"(?i:apt|apartment|flat|(?:unit|suite)(?! \d\b)|p\.? ?o\.? box)\.? ?(?:(?i:no\.?|number) )?#? ?"
    rf"[A-Z]?\d{{1,5}}[A-Za-z]?\b(?![%$]|[.,/]\d| {_COUNTED}(?<!\b(?:in|at|on|is|to))(?<!\b(?:and|was|but|for)))"
)
_POSTCODE = r"[A-Z]{1,2}\d[A-Z\d]? \d[ABD-HJLNP-UW-Z]{2}\b"
_TOWN = rf",? {{1,2}}(?:[A-Z][a-z]{{1,15}},? {{1,2}}){{0,3}}(?:[A-Z]{{2}} \d{{5}}(?:-\d{{4}})?\b|{_POSTCODE})"
_ENGLISH = re.compile(
    rf"(?<![\w$£€.,:/-])\d{{1,5}}(?:-\d{{1,4}})?[A-Za-z]?,? (?:"
    rf"(?:(?!{_COUNTED})(?:[A-Z][A-Za-z'.]{{0,15}}|\d{{1,3}}(?:st|nd|rd|th)) ){{1,3}}(?:{_WAY}|{_WAY.upper()})"
    rf"|(?:(?!{_COUNTED})[A-Za-z]{{1,15}} ){{1,2}}(?:street|st|avenue|ave|road|rd|boulevard|blvd|lane|crescent)"
    rf"|[A-Z][a-z]{{2,15}}-(?:daero|ro|gil)"
    rf")\b(?: [NS][EW]\b)?(?:\.?,? (?:{_FLAT}|#\d{{1,5}}))?(?:\.?{_TOWN})?"
    rf"|\b{_FLAT}|\b{_POSTCODE}"
)
_ENGLISH_HINT = re.compile(r"\d[A-Za-z]?,? [A-Za-z\d]|[A-Za-z][. #]{0,3}\d")
_DIGIT = re.compile(r"\d")


def spans(text: str) -> Iterator[tuple[int, int]]:
    if _DIGIT.search(text):
        for hint, pattern in ((_KOREAN_HINT, _KOREAN), (_ENGLISH_HINT, _ENGLISH)):
            if hint.search(text):
                yield from (found.span() for found in pattern.finditer(text))
