import numpy as np

from moim.describe.facts import Description
from moim.describe.parents import name_parents


def named(name, parts):
    descriptions = [Description(part, [(word, 1) for word in words.split()]) for part, words, _ in parts]
    return name_parents([name], descriptions, np.zeros(len(parts)), np.array([size for *_, size in parts]))[0]


def test_a_parent_named_for_smaller_parts_takes_its_largest():
    parts = [("환불", "", 45), ("배송 지연 · 택배", "", 90), ("결제 오류", "", 46), ("기타 (쿠폰)", "", 60)]
    assert named("결제 · 환불", parts) == "배송 지연 · 쿠폰 등"
    assert named("exchange", [("exchange", "", 55), ("close account etc.", "", 44)]) == "exchange · close account"


def test_a_name_that_fits_the_whole_stays():
    parts = [("late delivery", "", 50), ("shipping fee", "delivery cost", 40), ("courier", "rude", 10)]
    assert named("delivery", parts) == "delivery"
    assert named("anything", parts[:1]) == "anything"
