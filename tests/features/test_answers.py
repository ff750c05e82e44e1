import polars as pl
import pytest

from moim.features.answers import answer_scales, ranks_of

SCALES = """
Strongly disagree|Disagree|Somewhat disagree|Neither agree nor disagree|Somewhat agree|Agree|Strongly Agree
Very dissatisfied|Dissatisfied|Neutral|Satisfied|Very satisfied
Not at all important|Slightly important|Moderately important|Very important|Extremely important
Very unlikely|Unlikely|Likely|Very likely
Never|Rarely|Occasionally|Sometimes|Often|Usually|Always
Very poor|Poor|Fair|Good|Very good|Excellent
low|medium|high
1 - Strongly disagree|2|3|4|5 - Strongly agree
전혀 그렇지 않다|그렇지 않다|보통이다|그렇다|매우 그렇다
전혀 그렇지 않다|별로 그렇지 않다|그저 그렇다|약간 그렇다|매우 그렇다
전혀 아니다|아닌 편이다|보통|그런 편이다|항상 그렇다
① 매우 불만족|② 불만족|③ 보통|④ 만족|⑤ 매우 만족
매우 불만|다소 불만|대체로 만족|매우 만족한다
전혀 동의하지 않음|동의하지 않음|중립|동의함|매우 동의함
매우 나쁨|나쁨|보통|좋음|매우 좋음
전혀 도움이 되지 않았다|도움이 되지 않았다|도움이 되었다|매우 도움이 되었다
전혀 없다|거의 없다|가끔 있다|자주 있다|항상 있다
전혀 안 함|가끔|자주|매일
"""


@pytest.mark.parametrize("line", SCALES.strip().splitlines())
def test_answers_are_put_in_order(line):
    answers = pl.Series("q", line.split("|"))
    assert ranks_of(answers, answer_scales(answers.sort().to_frame())["q"]).to_list() == list(range(len(answers)))


@pytest.mark.parametrize(
    "line", ["yes|no|maybe", "1. 서울|2. 부산|3. 대구", "good|bad|ugly", "적금|예금|없음", "agree|disagree"]
)
def test_other_categories_have_no_order(line):
    assert answer_scales(pl.DataFrame({"q": line.split("|")})) == {}


def test_no_opinion_is_a_blank_and_like_questions_share_their_steps():
    frame = pl.DataFrame({"a": ["불만족", "만족", "매우 만족", "잘 모르겠다"], "b": ["불만족", "보통", "만족", None]})
    scales = answer_scales(frame)
    assert ranks_of(frame["a"], scales["a"]).to_list() == [0, 2, 3, None]
    assert scales["a"] == scales["b"]
