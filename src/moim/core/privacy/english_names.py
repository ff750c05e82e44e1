"""Names in Latin letters: any capitalised word after a sure cue, and a known name after a loose one."""

import re
from collections.abc import Iterator

from moim.core.privacy.lists import listed

GIVEN, SURNAMES = listed("given_names.txt"), listed("surnames.txt")
# Names that are plain words too count only with a capital, and not at the start of a sentence.
_ALSO_WORDS = re.compile(
    "will|may|mark|bill|pat|sue|rob|don|dawn|grace|hope|joy|rose|ray|max|jack|frank|april|june|art|guy|amber|crystal"
    "|drew|chase|carol|penny|holly|ruby|nick|chuck|faith|summer|lily|ivy|young|long|white|black|brown|green|gray|king"
    "|park|price|cook|hill|wood|bell|ward|hall|baker|fisher|hunter|song|moon|oh|an|no|min|rice|west|stone|miles|dean"
)
_NOT_NAMES = re.compile(
    "i|a|an|the|and|but|or|so|not|no|on|in|at|to|of|for|from|with|is|was|has|had|it|he|she|we|they|you|my|our|your|this"
    "|that|there|please|thanks?|sent|very|still|wrong|spel(?:led|t)|incorrect|missing|who|when|if|as|all|also|again"
    "|team|customer|support|service|manager|head|senior|director|sales|sir|madam|dear|hi|hello|best|kind|regards"
    "|mr|mrs|ms|dr|phone|tel|email|date|subject|passport|nationality|address|order|none|unknown|i'm|i've"
    "|(?:mon|tues|wednes|thurs|fri|satur|sun)day|pepper|martens|oetker|seuss|clean|muscle|selfridge|kipling|porter|bean|developer"
)
_STAFF = (
    "waiter|waitress|server|bartender|host|hostess|chef|owner|manager|supervisor|agent|rep|representative|advis[eo]r"
    "|assistant|associate|driver|courier|technician|engineer|nurse|doctor|receptionist|concierge|attendant|captain"
    "|cashier|trainer|instructor|teacher|guide|stylist|consultant|employee|colleague|staff|member|lady|gentleman|guy"
    "|wife|husband|son|daughter|mother|father|friend|customer|passenger|guest|officer|operator"
)
_TITLE = re.compile(r"(?:mrs?|ms|mx|dr|prof)(?:\. ?| )")
_CUE = re.compile(
    r"(?=[-a-z성이객자인영]|.[사인자원객])(?:"  # how every cue starts, which spares trying each at every Korean letter
    rf"(?<![a-z'])(?:(?P<sure>{_TITLE.pattern}|(?:my|his|her|whose) name(?: is| was|'s) "
    r"|(?:full|first|last|customer|passenger|guest|patient|contact) name ?: {0,4}"
    r"|(?:regards|sincerely|faithfully|best wishes|yours truly)[,.]? {1,8}"
    rf"|(?:{_STAFF}|man|woman|girl|someone),? (?:named|by the name of) )"
    r"|(?P<form>(?:성명|이름|[객자인]명|영문명?)[\w()]{0,6} ?: {0,4}|(?<![a-z] )name ?: {0,4})"
    r"|[가-힣][사인자원객]\)?:? {1,3}"
    rf"|(?:{_STAFF})(?: was| is)?[ ,:(]{{1,3}}|(?:named|called|this is|i am|i'm|miss|professor|ask for|signed|attn:?) "
    r"|(?:thanks?(?: you)?|cheers|best|kudos|shout ?out|hi|hello|hey|dear|yours|from:|to:|cc:)(?: to)?[,.!]? {1,8}"
    r"|(?:spoke|spoken|speak|speaking|talked|talking|chatted|dealt) (?:to|with) |(?:served|helped|assisted|greeted) by "
    r"|(?:service|help|call|email) (?:from|of) |well done,? )"
    r"|(?<=[ .!])- ?(?=[a-z]+(?: [a-z]+\.?)? *$))"
)
_WORD = re.compile(r"[A-Za-zÀ-ɏ]{1,24}(?:[-'][A-Za-zÀ-ɏ]{2,24})?(?![A-Za-zÀ-ɏ0-9])")
_BETWEEN = re.compile(r" / | |(?<=\b[A-Z])\. ")
# The capital comes before the look behind it, which lets a search skip ahead quickly.
_CAPITALISED = r"[A-Z](?<!\w.)[a-z]{1,20}(?: [A-Z][a-z]{1,20})?"
_CUE_AFTER = re.compile(
    rf"{_CAPITALISED}(?=(?P<writer> (?:<[^<>]{{1,60}}> )?wrote:| ?(?:님|고객님|씨))| here\b"
    rf"|,? \(?(?:the|our|my|your) (?:[a-z]{{1,12}} ){{0,2}}(?:{_STAFF})\b"
    r"| (?:at|from|in|on) (?:the )?(?:front desk|desk|reception|check-?in|gate|customer|support|billing|sales)"
    r"| (?:was|is|has been) (?:[a-z]{2,12} )?(?:helpful|rude|polite|friendly|patient|professional)| helped (?:me|us))"
)
_NO_TITLE = re.compile(r"ms |MS |DR\. [A-Z][a-z]")  # 5 ms, MS Office, a holiday in the DR.
_LATIN = re.compile("[A-Za-z]{3}")
_LOWER = {capital: capital + 32 for capital in range(ord("A"), ord("Z") + 1)}  # str.lower can change the length
_MOST_WORDS = 4


def _is_known(word: str, names: frozenset[str]) -> bool:
    lower = word.lower()
    return lower.partition("-")[0] in names and (word.istitle() or not _ALSO_WORDS.fullmatch(lower))


def _name_at(text: str, start: int, *, sure: bool, free_words: int = 2) -> list[re.Match[str]]:
    """The words of the name that starts here, if one does."""
    words: list[re.Match[str]] = []
    while len(words) < _MOST_WORDS and (found := _WORD.match(text, start)):
        word = found[0]
        known = _is_known(word, GIVEN) or _is_known(word, SURNAMES)
        # A third word must follow an initial or be known, or else a signature's next line would be taken too.
        free = len(words) < free_words or len(words[1][0]) == 1 or word.isupper()
        initial = word.isupper() and text.startswith(". ", found.end()) and len(word) == 1
        if (_NOT_NAMES.fullmatch(word.lower()) and not initial) or not (known or (word[0].isupper() and free)):
            break
        words.append(found)
        if not (gap := _BETWEEN.match(text, found.end())):
            break
        start = gap.end()
    if sure or not words or _is_known(words[0][0], GIVEN):
        return words
    last = words[-1][0]
    return words if len(words) > 1 and _is_known(last, SURNAMES) and not _ALSO_WORDS.fullmatch(last.lower()) else []


def spans(text: str) -> Iterator[tuple[int, int]]:
    """A name that is told once is hidden wherever the text repeats it."""
    if not _LATIN.search(text):
        return
    words = []
    for cue in _CUE.finditer(text.translate(_LOWER)):
        if not _NO_TITLE.match(text, cue.start()):
            free_words = 3 if cue.lastgroup == "form" else 2
            name = _name_at(text, cue.end(), sure=cue.lastgroup is not None, free_words=free_words)
            words += name
            if name and _TITLE.fullmatch(cue[0]):  # left alone it would become a keyword
                yield cue.span()
    for found in _CUE_AFTER.finditer(text):
        start = found.start() + (found[0].index(" ") + 1 if " " in found[0] else 0)
        sure = found.lastgroup is not None
        words += _name_at(text, found.start(), sure=sure) or _name_at(text, start, sure=sure)
    yield from (word.span() for word in words)
    if names := {word[0] for word in words if len(word[0]) > 2 and not _ALSO_WORDS.fullmatch(word[0].lower())}:
        repeats = (word.start() for word in _WORD.finditer(text) if word[0] in names)
        yield from (word.span() for start in repeats for word in _name_at(text, start, sure=True))
