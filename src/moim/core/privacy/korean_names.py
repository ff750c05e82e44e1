"""Korean names. Many words have a name's shape, so the less a word looks like one, the more its neighbours must say."""

import re
from collections.abc import Iterator

from moim.core.privacy.lists import listed

COMMON_SURNAMES = "김이박최정강조윤장임"
_SURNAMES = (
    f"{COMMON_SURNAMES}한오서신권황안송류전홍고문양손배백허유남심노하곽성차주우구민나진지엄채원천방공현함변염여"
    "추도소석선설마길연위표명기반라왕금옥육인맹제모탁국어은편용예경봉"
)
# The start of a word. The letter comes before the look behind it, which lets a search skip ahead quickly.
_SURNAME = f"[{_SURNAMES}](?<![가-힣].)(?:(?<=남)궁|(?<=황)보|(?<=제)갈)?"
# The syllables that given names usually start and end with, and those that they sometimes have.
_FIRST = (
    "가건경광규금기나남다대덕도동두라명문미민범병보복본봉상새서석선성세소수숙순슬승시아애여연영예오옥용우원유윤은의인일"
    "자재정종주준중지진찬창채철춘충태하한해향혁현형혜호홍화환효훈희"
)
_LAST = (
    "건경구국권규균근기길나남녀늘담덕동라란람래량련렬록룡률름리린림만모무문미민배범별복봄봉비빈상서석선섭성솔송수숙순슬"
    "승식실아안애양언엽연열영예오옥완용우욱운웅원유윤율은인일임자재정조종주준지진찬창채철춘태택표필하학혁헌현형혜호홍화"
    "환효후훈휘희"
)
_RARE = (
    "강겸관광교군금노누단달대도두든랑령례로론루마말명목묵백병보분빛산삼샘세소솜신심온왕이익장전제중천초출탁평풍해행향"
    "협흥"
)
_TYPICAL = re.compile(f"{_SURNAME}[{_FIRST}][{_LAST}]")
_POSSIBLE = re.compile(f"{_SURNAME}[{_FIRST}{_LAST}{_RARE}][{_LAST}{_RARE}]")
_WORDS = listed("korean_words.txt")  # that would pass for names
_ENDINGS = "이도로만나지중해"  # more often a particle or a verb's ending than the end of a name

_TITLES = (
    "고객|회원|환자|선생|쌤|샘|기사|사장|대표|이사|상무|전무|부장|차장|과장|대리|주임|사원|팀장|실장|원장|점장|센터장|소장"
    "|계장|반장|회장|국장|매니저|책임|선임|수석|연구원|상담사|상담원|담당자|직원|행원|주무관|사무관|조사관|간호사|약사|의사"
    "|전문의|교수|박사|교사|강사|코치|트레이너|디자이너|판사|검사|변호사|세무사|노무사|법무사|설계사|중개사|복지사|치료사"
    "|엔지니어|승무원|기자|학생|어르신|여사|셰프|인턴|경위|경사|순경|비서|점주|후보|조교|위원"
)
_ROLES = (
    f"{_TITLES}|담당|총무|간사|예금주|세대주|차주|명의|서명|전결|본인|원고|피고|주치의|집도의|전공의"
    "|아들|딸|남편|아내|배우자|어머니|아버지|엄마|아빠|며느리|자녀|동생|누나|언니|오빠|친구|[모부]친"
    "|(?:작성|신청|계약|예약|주문|구매|수령|보호|운전|소유|대표|피해|가해|가입|지원|보험|수검|신고|접수|참석|근로|채무|채권"
    "|명의|입금|책임|관리|대상|이용|사용)자|(?:받는|보내는|보낸) ?(?:분|사람|이)"
    "|(?:신청|민원|수취|수령|청구|임대|임차|대리|보증|매도|매수|고소|신고|발신|수신|피고|상속)인"
)
_NAME_IS = (
    r"(?:(?:성 {0,4}명|성함|(?<![가-힣])(?<!상품 |제품 |메뉴 |가게 |매장 |영화 |회사 |파일 )이름|실명|서명|예금주"
    r"|(?:고객|환자|회원|승객|예금주|[가-힣]{2}[자인])명)(?:\(\w{2,4}\))? {0,3}[:▶=|┃] {0,3}|(?:제|내|저의) ?이름은 )"
)
_ROLE_BEFORE = re.compile(
    rf"(?:{_ROLES}|성명|성함|[/,] 이름|이름은|저는|제가|나는|(?<![가-힣])[저모부])(?:님|분|\([가-힣]{{1,4}})?[은는인]?"
    r"[ :▶=/()\[\]\"'-]{1,8}$"
)
# A form's field, a department, a greeting, a personal number or a date.
_HINT_BEFORE = re.compile(
    r"(?:[자인원사장의관생객당성신상]\)? ?[:▶]|[가-힣A-Z\d]{2}(?:팀|센터|지점)|[학내외무정취계]과|[서무]실|[업무사리]부"
    r"|@|안녕하세요[.,!]?|\d{4}\)?|\*{3}[,/·.)]?|[\d*] ?\(|[A-Za-z] \(|\d{4}년 \d\d?월 \d\d?일) {0,8}$"
)
_PARTICLE = (
    r"(?:[이가은는을를의과와도만께]|에게|한테|께서|이?랑|이?라[고는]|이고|이며|입니다|이에요|예요|이?요|인데요?|으?로)"
)
_WORD_END = rf"{_PARTICLE}{{0,2}}(?![가-힣])"
_ENDS = re.compile(_WORD_END)
_TITLE_AFTER = re.compile(
    rf" {{0,2}}(?:님|(?<![솜날글])씨{_WORD_END}|(?:[가-힣]{{2}})?(?:{_TITLES})(?:님|분|{_WORD_END})"
    r"|(?:드림|올림|배상|귀하)(?![가-힣])|\((?:인|印|서명)\))"
)
_HINT_AFTER = re.compile(
    r" ?(?:입니다|인데요|이?라고 ?(?:합니다|해요|하는)|이?라는 (?:사람|분|직원))| [군양](?![가-힣])"
    r"| (?:명의|앞으로|본인)"
    r"|[ ,/(]{1,4}(?:\*{3}|0\d\d?[-. ]?\d{3}|\d{6}|(?:만 ?)?\d\d?세|\d\d(?:\d\d)?년생|(?:19|20)\d\d[-.]\d|[남여MF][,/)]"
    r"|생년|주민|사번|연락처|\w{2,8}(?:팀|본부)\b)"
)
# Alone in a field of a list, or at the end as a signature.
_FIELD_START, _FIELD_END = re.compile(r"(?:[/|(]|\d[.)]) {0,4}$"), re.compile(r" {0,4}[/|()→]")
_SIGNED = re.compile(r"(?:[.!?] | -|[다요] ) {0,4}$")
_ANNOUNCED = re.compile(
    rf"{_NAME_IS}(?:({_SURNAME}[가-힣]{{1,2}}?)(?:(?![가-힣])|(?=입니다|이에요|이고|인데|예요|님))"
    r"|([가-힣]{2,7}(?: [가-힣]{1,5}){0,2})(?= ?\([A-Z*]))"
)
_SHORT = re.compile(  # 김 과장님, 민수 씨
    rf"(?<![가-힣])(?:(?:[김박최윤]|[정강조장임](?= ?[과차부팀실]장| ?대리))(?= ?(?:{_TITLES}|씨)(?:님|{_WORD_END}))"
    rf"|[{_FIRST}김박최][{_LAST}](?= ?[씨쌤]{_WORD_END}| ?(?:트레이너|코치|매니저|선생)님))"
)
_SHORT_HINT = re.compile("[씨쌤님]|[과차부팀실]장|대리|주임")
_HONORIFIC = re.compile(rf" {{0,2}}(?:님|(?:씨|드림|올림|배상|귀하)(?={_WORD_END}))")
_REACH = 20  # the characters before a name that are read for a cue


def likeness(word: str) -> int:
    """2 for a typical full name, 1 for a possible one and 0 for any other word."""
    return 0 if word in _WORDS else 2 if _TYPICAL.fullmatch(word) else 1 if _POSSIBLE.fullmatch(word) else 0


def is_given_name(word: str) -> bool:
    return len(word) == 2 and word[0] in _FIRST and word[1] in _LAST and word not in _WORDS


def _is_name(text: str, start: int, end: int) -> bool:
    word = text[start:end]
    if word in _WORDS:
        return False
    if _TITLE_AFTER.match(text, end):
        return True
    typical = _TYPICAL.fullmatch(word)
    if not (typical or word[-1] not in _ENDINGS) or not _ENDS.match(text, end):
        return False
    before = text[max(0, start - _REACH) : start]
    if _ROLE_BEFORE.search(before):
        return bool(typical) or word[0] in COMMON_SURNAMES or ":" in before[-3:]
    if not typical and word[0] not in COMMON_SURNAMES:
        return False
    if _HINT_AFTER.match(text, end) or _HINT_BEFORE.search(before):
        return True
    alone = _FIELD_END.match(text, end) and _FIELD_START.search(before)
    return bool(typical and (alone or (len(text) - end < 3 and _SIGNED.search(before))))


def spans(text: str) -> Iterator[tuple[int, int]]:
    """With its honorific, which left alone would become a keyword."""
    for start, end in () if text.isascii() else _names(text):
        honorific = _HONORIFIC.match(text, end)
        yield start, honorific.end() if honorific else end


def _names(text: str) -> Iterator[tuple[int, int]]:
    """A name that is told once is hidden wherever the text repeats it."""
    if candidates := list(_POSSIBLE.finditer(text)):
        names = {found[0] for found in candidates if _is_name(text, *found.span())}
        yield from (found.span() for found in candidates if found[0] in names)
    if "명" in text or "이름" in text or "성함" in text or "예금주" in text:
        told = ((found, found.lastindex or 0) for found in _ANNOUNCED.finditer(text))
        yield from (found.span(group) for found, group in told if found[group] not in _WORDS)
    if _SHORT_HINT.search(text):
        yield from (found.span() for found in _SHORT.finditer(text) if found[0] not in _WORDS)
