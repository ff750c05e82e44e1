"""Clauses whose words of praise are no verdict: wishes, requests, and what is said of the past or of a rival."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from moim.core.types import Array
from moim.features.text import lexicon
from moim.features.text.clauses import Clauses
from moim.features.text.words import FORM, LOWER, TAG, is_ascii

_LONGEST = 3
# The lists hold forms, and runs of two or three. "Could be better" complains; "please send the form" need not.
_WISHES = lexicon.listed(
    """wish wished hoped hoping should needs would+be would+have would+prefer could+be could+have could+use
    could+do if+only used+to supposed+to 좋+겠 었+으면 았+으면 으면+하 면+하 면+좋 으면+좋 면+더+좋
    으면+더+좋 요망 터+이 어야+하+는데 어야+되+는데 어야죠 어야지+요 더+낫+겠"""
)
_REQUESTS = lexicon.listed(
    """please pls plz hope hopefully would+like 바라 부탁 원하+ᆸ니다 원하+어요 건의 주+시+ᆸ시오
    주+십시오 주+기+ᆯ 주+시+면 주+어라 주+라 없+기+를 없+기+ᆯ"""
)
# 알려 주세요 asks, unless the comment speaks of someone with respect: then it tells what they do.
_MAY_REQUEST = lexicon.listed("주+세요 주+세여 주+세용 주+세+ᆷ 시+기+ᆯ")
_RESPECT = lexicon.listed("께서 님+이 님+은 님+도 님+들 분+이 분+들 분+도 쌤 선생 시+고 시+구 시+어서 으시+고")
# With a word that urges, these ask whoever is spoken of: 신경 좀 써 줘요.
_URGING, _URGED = lexicon.listed("좀 제발"), lexicon.listed("세요 세여 주+어 주+어요 어라")
# A condition and a guess make a suggestion: 바꾸면 편할 것 같아요.
_CONDITIONS = lexicon.listed("면 으면 다면 ᆫ다면 는다면")
_GUESSES = lexicon.listed("ᆯ+것+같 을+것+같 ᆯ+거+같 을+거+같 ᆯ+꺼+같 을+꺼+같 ᆯ+듯 을+듯")
# Advice to other customers is no suggestion to the seller: 아이와 가면 좋을 것 같아요.
_ADVICE = lexicon.listed("가+면 오+면 먹+으면 시+면 으시+면 분 추천")

# Kiwi may read 전 것 as 저는 것.
_FORMER = lexicon.listed(
    """예전 이전 옛날 기존 과거 종전 초기+버전 구+버전 구버전 전+에+ᆫ 전+에+는 전+에+가 전+이 전+버전 전+까지 전+것
    저+ᆫ+것 처음+에+ᆫ 처음+에+는 첨+에 작년 지난번 저번 in+the+past previously formerly previous
    last+time last+year years+ago at+first old+version old+app old+one old+design old+site old+website
    before+the+update"""
)
_RIVALS = lexicon.listed(
    """other+apps other+places other+sites other+companies other+brands other+restaurants other+hotels other+banks
    elsewhere competitor competitors"""
)
_MAY_RIVAL = lexicon.listed("다른 딴 타 타사 타행 경쟁사")  # if they are the subject: 다른 곳은, and not 다른 곳에
# Beside these, the past or a rival is only what the subject is measured by.
_MEASURES = lexicon.listed(
    """보다 비하 비교 달리 대비 처럼 만큼 부터 여기 지금 이제 than compared unlike like as now this over vs versus beats
    after since to+other to+the+old to+the+previous to+previous to+competitors"""
)
_PREFERS = lexicon.listed("이+더 가+더 이+훨씬 가+훨씬 이+훨 가+훨 이+낫 가+낫 prefer preferred")
# These prefer the past or a rival only if that comes first, or says when or where: "it was better last year".
_BETTER = lexicon.listed("better nicer easier faster")
_THEN_OR_THERE = lexicon.listed("elsewhere previously in+the+past last+time last+year years+ago before+the+update")
_USUALLY = lexicon.listed("usually normally")
_DENIALS = lexicon.listed("not no never")  # "you will not find better elsewhere" prefers no rival
_HEARSAY = lexicon.listed(
    """다길래 대서 다고+하+어서 다+하+어서 다고+하+길래 줄+알+었 려고 으려고 다는+리뷰 다는+후기 다는+말 expecting
    i+heard we+heard reviews+said"""
)
# 편했는데 is praise that has ended only if the comment goes on to tell of a change.
_MAY_END = lexicon.listed("었+는데 았+는데 였+는데 었었 더니 던데 되+다가 있+다가 하+다가")
_CHANGES = lexicon.listed("지금 이제 요즘 요새 최근 갑자기 이번 오늘 업데이트 업뎃 업댓 이후 바뀌 변하")

MOOD_LISTS = (
    *(_WISHES, _REQUESTS, _MAY_REQUEST, _RESPECT, _URGING, _URGED, _CONDITIONS, _GUESSES, _ADVICE),
    *(_FORMER, _RIVALS, _MAY_RIVAL, _MEASURES, _PREFERS, _BETTER, _THEN_OR_THERE, _USUALLY),
    *(_DENIALS, _HEARSAY, _MAY_END, _CHANGES),
)


@dataclass(frozen=True, kw_only=True)
class Moods:
    """A value for each clause."""

    wishes: Array  # also by a suggestion, or by preferring the past or a rival
    requests: Array
    unreal_from: Array  # the token from which its praise is only wished for; past the last if none is
    aside: Array  # it may be about something else: the past, a rival, hearsay, or the wish that it leads up to


class Phrases:
    """Finds any of these lists within clauses. All share one pass over the tokens, which few of them survive."""

    def __init__(self, clauses: Clauses, *lists: frozenset[str]) -> None:
        tokens, clause = clauses.tokens, clauses.of_token
        numbers, opening, self._tables = _tables(lists)
        form = tokens.of_words(LOWER.replace_strict(numbers, default=0, return_dtype=pl.Int16))
        self._at = np.flatnonzero(opening[form].take(tokens.ids))
        ahead = self._at + np.arange(_LONGEST)[:, None]
        within = (ahead < len(clause)) & (clause.take(ahead, mode="clip") == clause[self._at])
        self._runs = form[tokens.ids.take(ahead, mode="clip")].astype(np.intp) * within

    def starts(self, phrases: frozenset[str]) -> Array:
        """The positions of the tokens that start one."""
        own, opening, table = self._tables[phrases]
        found = np.flatnonzero(opening.take(self._runs[0]))
        return np.asarray(self._at[found[table[tuple(own[self._runs[:, found]])]]])


@cache
def _tables(lists: tuple[frozenset[str], ...]) -> tuple[dict[str, int], Array, dict[frozenset[str], tuple[Array, ...]]]:
    """Numbered forms, and which open a phrase. For each list: its own numbers, its openers, and its runs of those."""
    forms = sorted({form for phrases in lists for each in phrases for form in each.split("+")})
    numbers, tables = {form: i for i, form in enumerate(forms, 1)}, dict[frozenset[str], tuple[Array, ...]]()
    for phrases in lists:
        runs = [[numbers[form] for form in each.split("+")] for each in phrases]
        used, own = np.unique(np.concatenate(runs)), np.zeros(len(forms) + 1, np.intp)
        own[used] = 1 + np.arange(len(used))
        table = np.zeros((len(used) + 1,) * _LONGEST, bool)
        for run in runs:
            table[tuple(own[run])] = True
        tables[phrases] = own, table.any(axis=(1, 2)).take(own), table
    return numbers, np.any([opening for _, opening, _ in tables.values()], axis=0), tables


def moods(clauses: Clauses, phrases: Phrases) -> Moods:
    """`phrases` must know `MOOD_LISTS`."""
    tokens, of_token, comment = clauses.tokens, clauses.of_token, clauses.comment

    def holding(at: Array) -> Array:
        return np.bincount(of_token[at], minlength=len(comment)) > 0

    def has(listed: frozenset[str]) -> Array:
        return holding(phrases.starts(listed))

    def shared(marked: Array, by: Array) -> Array:
        return np.asarray(np.bincount(by, marked)[by] > 0)

    def here_or_later(marked: Array) -> Array:
        last = np.full(len(tokens), -1)
        np.maximum.at(last, comment[marked], np.flatnonzero(marked))
        return np.asarray(np.arange(len(comment)) <= last[comment])

    def first(at: Array) -> Array:
        """Each clause's earliest of these tokens; past the last token if it has none."""
        earliest = np.full(len(comment), len(of_token))
        np.minimum.at(earliest, of_token[at], at)
        return earliest

    better, other = phrases.starts(_BETTER), first(np.append(phrases.starts(_FORMER), phrases.starts(_RIVALS)))
    prefers = has(_PREFERS) | holding(better[better > other[of_token[better]]]) | holding(better) & has(_THEN_OR_THERE)
    prefers &= ~has(_DENIALS)
    subject = prefers | holding(tokens.flags((TAG == "JX") & FORM.is_in(["은", "는", "ᆫ"])))
    others = (has(_FORMER) | has(_RIVALS) | has(_MAY_RIVAL) & subject) & ~has(_MEASURES)
    implied = has(_CONDITIONS) & has(_GUESSES) & ~has(_ADVICE) | others & prefers
    asked = has(_MAY_REQUEST) & ~shared(has(_RESPECT), comment) | has(_URGING) & has(_URGED)

    # An English wish governs what follows it, and a Korean one all that it ends.
    wishes, requests = phrases.starts(_WISHES), phrases.starts(_REQUESTS)
    unreal_from = first(marks := np.append(wishes, requests))
    whole = holding(marks[~tokens.of_words(is_ascii(FORM))[tokens.ids[marks]]]) | implied | asked
    unreal_from[whole] = 0

    # After -고, a clause with no subject of its own is one thought with the clause before: 빠르고 편했으면.
    goes_on = np.roll(holding(tokens.flags((TAG == "EC") & FORM.is_in(["고", "구"]))), 1)
    goes_on &= ~holding(tokens.flags(TAG.is_in(["JKS", "JX"]))) & (np.diff(comment, prepend=-1) == 0)
    thought = np.cumsum(~goes_on)
    others |= has(_USUALLY) & ~has(_MEASURES)
    aside = shared(others | has(_HEARSAY) | has(_MAY_END) & here_or_later(has(_CHANGES)), thought)
    aside = (aside | shared(whole, thought)) & ~whole
    return Moods(
        wishes=holding(wishes) | implied, requests=holding(requests) | asked, unreal_from=unreal_from, aside=aside
    )
