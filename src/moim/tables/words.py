"""What a column's name says about it, in English and Korean. Patterns apply to the name's `key`."""

import re
import unicodedata
from collections.abc import Sequence


def key(name: str) -> str:
    """Lower-case words with single spaces, so that `Body_Mass (g)` and `bodyMass(g)` are one name."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return " ".join(re.findall(r"[^\W_]+|[#%]", spaced.lower()))


def series_names(names: Sequence[str]) -> set[str]:
    """The names that belong to a long numbered series, which is one block of measurements."""
    return numbered_names(names, 16)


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
REVIEW = re.compile(r"\breviews?( text| body| content)?$|(리뷰|후기|구매평|상품평) ?(내용|본문|상세내용)?$")
SUBJECT = re.compile(r"^(ticket )?(subject|description)$")  # of a support ticket
TITLE = re.compile(r"(^| )(title|headline|subject)$|제목$")
DERIVED = re.compile(r"token|clean|process|stem|lemma|noun|morph|translat|normali|토큰|형태소|명사|전처리|정제|번역")
OTHER_BOX = re.compile(r"please specify|(^| )other( text| \d)?$|(^| )기타( ?(직접 ?입력|응답|내용|text))?$")
MULTIPLE = re.compile(
    r"all that apply|selected choice$|(select|choose|check|pick) (all|up to)|복수|중복|다중|모두 (선택|고르|골라)"
)
# For the header itself, whose key has no punctuation.
QUESTION = re.compile(r"[?？]|^[Qq]\d|^문항? ?\d|^\d+[.)] |(세요|십시오|니까|나요|가요|[가-힣]다)\W*$|.\[.+\]$")
# What only a survey tool writes, and what is no answer in any file or in one of theirs.
SURVEY = re.compile(r"^(respon(se|dent) ?id|collector ?id|recorded ?date|submitdate|타임스탬프|응답 ?(일시|자? ?id))$")
TIMER = re.compile(
    r"(first|last) click|page submit|timing click count|display order|^duration in seconds$|recaptcha|"
    r"^q (relevant|ballot|data ?policy)|since epoch$|^summation column$|(응답|설문) ?소요 ?시간"
)
PARADATA = re.compile(
    r"^(progress|finished|complete[d]?|status|response (type|status|time)|distribution channel|(user|start) ?language|"
    r"collector ?id|custom data( \d)?|external (data )?reference|duration( \w+)?|time (taken|spent|to complete)( \w+)?|"
    r"interview ?time|last ?page|seed|(survey|sampling) weight|"
    r"진행[률율]|완료( ?여부)?|(소요|응답) ?시간( \w+)?|응답 ?(유형|상태)|배포 ?채널|사용자 ?언어|기간 초|가중치)$|"
    r"meta info (browser|version|operating system|resolution)$"
)
# From the surest sign of a rating to the weakest.
RATINGS = (
    re.compile(r"^((review|star|user|overall) )?(ratings?|stars?)$|^(리뷰|구매자|고객)? ?(별점|평점)$"),
    re.compile(r"overall (satisf|rating|score|experience)|^overall$|(전반적|종합|전체).*(만족|평점|점수)"),
    re.compile(r"\b(ratings?|stars?$|nps|csat|(would|do) you rate|recommend)\b|별점|평점|추천.*(의향|가능성|점수|겠)"),
    re.compile(r"\b(scores?|satisfaction|satisfied)\b|점수|만족"),
)
NOT_RATING = re.compile(
    r"\b(rank(ing|ed)?|count|cnt|num(ber)?|total|votes?|avg|average|mean|sentiment|confidence|credit|helpful(ness)?|id)\b|"
    r"^n |순위|등수|평균|감성|신용|(?<!점)수$"
)
DATE = re.compile(
    r"\b(date|datetime|timestamp|created|updated|posted|joined|registered|signup|dt|ts)\b| at$|^(at|time|day)$|"
    r"날짜|일자|일시|[^요]일$"
)
EDITED = re.compile(r"\b(update|modif|edit|due|expir|end\b)|수정|갱신|만료|종료")
PERIOD = re.compile(r"^(year|yr|month|quarter|연도|년도|년|월|분기)$")
IDENTIFIER = re.compile(
    r"(^| )(id|uuid|guid|no|number|code|cd|key|seq|sku|zip|zipcode|postcode|phone|tel|#)$|^id |"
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
    r"(^| )(region|channel|type|category|class|group|segment|gender|sex|status|state|country|city|branch|store|label|"
    r"brand|occupation|gb|tp)$|(지역|채널|유형|구분|종류|분류|성별|상태|지점|브랜드|직업)$"
)
# Stands for a thing and not for a row or a person, so it is a category however many its values, if they repeat.
CODE = re.compile(
    r"(?<!zip )(?<!post )(?<!postal )\b(code|cd|sku)$|(?<!우편)코드$|"
    r"^(product|item|store|shop|branch|category|brand|app) ?(id|no|number)$|^(상품|제품|매장|지점) ?(번호|id)$"
)

# For the gate. A person, unless the values are teams or kinds of people.
PERSON = re.compile(
    r"(^| )((?<!user )agent|technician|cashier|waiter|"
    r"writer|author|reviewer|commenter|assignee|requester|submitter|reporter|respondent|recipient|sender|"
    r"sales ?(person|rep)|rep|counsell?or|login|handle|screen ?name|nick|surname|"
    r"(created|updated|handled|closed|resolved|posted|written|submitted|reviewed|served) by|assigned to|"
    r"(given|family|middle|display|your|contact|agent|staff|employee|manager|owner|driver|guest|client|passenger|"
    r"student|doctor) name)( name| id)?$|"
    r"(작성|담당|처리|접수|등록|응답|신청|예약|주문|구매|수령|보호|대표|검토|승인|답변|참가|참여)자( ?(명|이름|id))?$|"
    r"(상담[사원]|민원인|신청인|수취인|예금주|글쓴이|별명|[받보][는낸] ?(사람|분|이))( ?(명|이름|id))?$|"
    r"(직원|사원|기사|강사|학생)( ?이름|명)$|담당 ?(매니저|직원|기사|강사|트레이너|의|교사)$"
)
# A person if the values are many or look somewhat like names.
MAYBE_PERSON = re.compile(
    r"(^| )(customer|client|user|member|guest|patient|passenger|student|employee|staff|manager|owner|"
    r"driver|doctor|teacher|operator|person|contact|who)$|^(name|from|by)$|"
    r"(^| )(담당|고객|회원|직원|사원|기사|강사|환자|학생|매니저|사용자|이용자|트레이너|선생님)$|(담당|[송달치] ?기사)$"
)
CONTACT = re.compile(
    r"(^| )(address( line)?|addr|street|flat|apt|apartment|(unit|house|door) (no|number)|ip|ipv[46]|e ?mail|"
    r"phone( number)?|passport( no| number)?|ssn|licen[cs]e plate|plate( number)?|gps|coordinates)( ?\d)?$|"
    r"(주소|배송지|동 ?호수?|호실|아이피|이메일|연락처|(전화|휴대폰|여권|차량|주민|주민등록|면허) ?번호|"
    r"여권|좌표)( ?\d)?$|^호수$"
)
# Things, which may be named after people.
THING = re.compile(
    r"(^| )(brand|product|item|model|store|shop|branch|company|vendor|supplier|maker?|manufacturer|city|town|county|"
    r"state|country|region|district|station|colou?r|category|species|variety|plan|menu|title|hotel|"
    r"restaurant|school|campaign|device|app|version|sku|goods|prod|package|course|book|movie|game|business|"
    r"service|option)( name| nm)?$|"
    r"(브랜드|상품|제품|품목|모델|매장|지점|점포|가게|업체|회사|제조사|지역|도시|시군구|[정면]동|(?<!내)역|색상|카테고리|"
    r"품종|메뉴|제목|학교|기종|옵션|강좌|강의|과목|도서|영화|서비스|프로그램|병원|기관|숙소|식당|앱)( ?이름|명)?$|"
    r"^(품명|상호명?|동|구)$"
)
KIND_OF_PEOPLE = re.compile(
    r"(^| )(team|desk|support|sales|billing|dept|department|tier \d|level \d|customers?|agents?|staff|admin|system|bot|"
    r"owner|human|member|guest|user|new|returning|anonymous|unassigned|unknown|other|yes|no|y|n|true|false|none|self|"
    r"good|bad|poor|fair|excellent|neutral|(dis)?satisfied|(dis)?agree|success|fail(ed|ure)?|"
    r"google|apple|email|web|app|(in|out)bound)$|"
    r"(팀|센터|본부|[가-힣]{2}[부과실]|파트|고객|회원|관리자|판매자|구매자|상담[사원]|직원|시스템|봇|본인|가족|대리인|익명|기타|미정|"
    r"미배정|신규|기존|일반|개인|법인|만족|불만|보통|친절|동의|있음|없음|[남여][성자]?)$|^(예|네|아니[요오]|o|x|유|무)$"
)
POSITION = re.compile(r"latitude|longitude|(^| )gps [xy]$|위도|좌표")
# Only as a pair: alone they may be a latency, a length or a hardness.
LATITUDE = re.compile(r"(^| )lat( deg| ?\d)?$|latitude|위도")
LONGITUDE = re.compile(r"(^| )(lon|lng|long)( deg| ?\d)?$|longitude|경도")
BIRTH = re.compile(r"birth|\b(dob|born|bday)\b|생일|생년|출생")
# The date of something else than a birth, however old.
EVENT = re.compile(
    r"\b(order|purchase|release|publi|found|open|built|hire|start|end|join|creat|regist|issue|sale|trade|event|visit)|"
    r"주문|구매|개봉|출시|발행|설립|개업|준공|입사|가입|등록|작성|접수|시작|종료|거래|발생|관측"
)
