"""The order of answer words, such as "strongly disagree" to "strongly agree" or 전혀 그렇지 않다 to 매우 그렇다."""

import re
from collections.abc import Mapping

import polars as pl

from moim.tables.levels import LEVELS, spelling

# Every pattern is matched in full, against an answer with no spaces or punctuation.
_NO_OPINION = re.compile(
    r"(i)?(dont|donot)know|notsure|unsure|noopinion|na|notapplicable|prefernotto(say|answer)|noanswer|"
    r"(잘)?(모름|모르겠(다|음|습니다|어요)|모른다)|해당(사항)?없(음|다)|무응답|응답거부"
)
_NEUTRAL = re.compile(
    r"neutral|neither\w+nor\w+|undecided|fair|average|ok(ay)?|soso|medium|moderate|(about)?thesame|sometimes|"
    r"(보통|중립|중간|반반)(이다|임|입니다|이에요|적)?|그저그(렇다|럼|렇습니다|래요)|(가끔|때때로)\w{0,4}"
)
# Words with a place of their own, on the scale of the others: 1 is plain assent, and 2 strong assent.
_PLACES = {
    -2.5: r"terrible|awful",
    -2.0: r"never|none|no|notatall|전혀",
    -1.5: r"almostnever|hardlyever|veryrarely|yearly",
    -1.0: r"rarely|seldom|alittle|belowaverage|드물게\w{0,4}",
    -0.5: r"occasionally|monthly",
    0.5: r"some|somewhat|aboveaverage|종종\w{0,4}",
    1.0: r"often|frequently|weekly|quiteabit|자주(한다|함|있다|있음|그렇다|이용\w{0,2})?",
    1.5: r"usually|veryoften|mostofthetime|almostalways|(매우|아주)자주\w{0,4}|거의(항상|매일)\w{0,4}",
    2.0: r"always|alot|verymuch|agreatdeal|daily|everyday|(항상|매일|늘)(한다|함|이용\w{0,2})?",
    3.0: r"excellent|outstanding",
}
_DEGREES = {
    0.3: r"slightly|alittle",
    0.5: r"somewhat|tendto|partly|약간|다소|조금|어느정도",
    0.7: r"moderately|fairly|mostly|quite|notvery|notso|nottoo|대체로|대체적으로|비교적|별로|그다지|거의",
    2.0: r"strongly|very|notatall|매우|아주|정말|전혀|항상|적극|상당히",
    3.0: r"extremely|completely|totally|전적으로|완전히?|절대",
}
_FOR = (
    r"agree|satisfied|likely|important|happy|helpful|useful|interested|comfortable|familiar|confident|concerned|"
    r"effective|clear|approve|support|good|easy|high|positive|better|true|"
    r"그렇|그런|그럼|만족|동의|찬성|중요|필요|도움|추천|친절|편리|긍정|좋|많|높|쉽|쉬움|쉬운|있"
)
_AGAINST = (
    r"bad|poor|difficult|hard|low|negative|worse|oppose|false|"
    r"아니|아님|아닌|불만|반대|불편|부정|나쁘|나쁨|나쁜|싫|적|낮|어렵|어려움|어려운|없|안[한함]"
)
_GRADED = re.compile(
    rf"(?P<degree>{'|'.join(_DEGREES.values())})?(?P<opposite>not|dis|un|in|[불비안])?((?P<yes>{_FOR})|{_AGAINST})"
    r"(?P<ending>[다음함임됨한하는은지이적스럽러운움되된될편요어아해합습입니않안못았었였했]*)"
)


def _place(answer: str) -> float | None:
    """Where an answer lies between dissent and assent, or None if it is no such answer."""
    if _NEUTRAL.fullmatch(answer):
        return 0.0
    for place, words in _PLACES.items():
        if re.fullmatch(words, answer):
            return place
    if not (found := _GRADED.fullmatch(answer)):
        return None
    degree, ending = found["degree"] or "", found["ending"]
    strength = next((s for s, words in _DEGREES.items() if re.fullmatch(words, degree)), 0.7 if "편" in ending else 1.0)
    reversals = [not found["yes"], found["opposite"], degree.startswith("not"), re.search("[않안못]", ending)]
    return strength * (-1) ** sum(map(bool, reversals))


def _places(column: pl.Series) -> dict[str, float] | None:
    """The place of each answer by its spelling, if the column is a scale. "Don't know" has no place."""
    answers = column.cast(pl.String).drop_nulls().unique()
    if len(answers) > LEVELS:
        return None
    places: dict[str, float | None] = {}
    numbers: dict[str, float] = {}
    for answer in spelling(answers):
        words = re.sub(r"\d+ ?점?|[\W_]", "", answer)
        if not _NO_OPINION.fullmatch(words):
            if digits := re.findall(r"-?\d+", answer):
                numbers[answer] = float(digits[0])
            if words or not digits:
                places[answer] = _place(words)
    known = {answer: place for answer, place in places.items() if place is not None}
    if not known or len(known) < len(places):
        return None
    # Only the ends of a numbered scale may have words.
    scale = known if numbers.keys() <= known.keys() else numbers if known.keys() <= numbers.keys() else {}
    return scale if len(set(scale.values())) > 2 else None


def answer_scales(frame: pl.DataFrame) -> dict[str, dict[str, int]]:
    """For each column of ordered answers, the rank of each. Columns with like answers share one scale."""
    found = {c.name: places for c in frame if not c.dtype.is_numeric() and (places := _places(c))}
    scales = {}
    for name, own in found.items():
        shared = dict(own)
        for other in found.values():
            if len(own.items() & other.items()) > 1:
                shared = other | shared
        steps = sorted(set(shared.values()))
        scales[name] = {answer: steps.index(place) for answer, place in sorted(shared.items())}
    return scales


def ranks_of(column: pl.Series, scale: Mapping[str, int]) -> pl.Series:
    """Null for a blank, and for an answer that is not on the scale."""
    column = column.cast(pl.String)
    answers = column.unique()
    return column.replace_strict(answers, [scale.get(a) for a in spelling(answers)], return_dtype=pl.Float32)
