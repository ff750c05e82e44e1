import numpy as np
import polars as pl
import pytest

from moim.describe.facts import Membership
from moim.describe.profiles import over_represented, profile_table

RNG = np.random.default_rng(0)
LABELS = np.repeat([0, 1, 2], 100)
NOISE = RNG.normal(size=(4, 300))


def test_names_and_traits_are_in_the_columns_own_units():
    spend = 5000 + 1000 * (LABELS - 1) + 50 * NOISE[0]
    frame = pl.DataFrame({"spend": spend, "noise": NOISE[1], "plan": np.where(LABELS == 1, "pro", "free")})
    profiles = profile_table(frame, LABELS, 3)
    assert [p.name for p in profiles] == ["Low spend, plan: free", "plan: pro", "High spend, plan: free"]
    assert profiles[0].traits[0].inside == pytest.approx(np.quantile(spend[:100], [0.25, 0.5, 0.75]))
    assert (profiles[1].traits[0].inside, profiles[1].traits[0].overall) == pytest.approx((1, 1 / 3))
    assert profile_table(frame.select(지출="spend"), LABELS, 3, "ko")[2].name == "지출 높음"


def test_no_two_names_are_alike_even_for_empty_or_equal_groups():
    names = [p.name for p in profile_table(pl.DataFrame({"a": NOISE[0], "b": [None] * 299 + [1.0]}), LABELS, 5)]
    assert len(set(names)) == 5


def test_names_hold_no_phone_number():
    frame = pl.DataFrame({"desk": np.where(LABELS == 0, "010-1234-5678", "none")})
    assert "1234" not in profile_table(frame, LABELS, 3)[0].name


def test_pixels_do_not_name_groups():
    assert profile_table(pl.DataFrame(RNG.random((300, 64))), LABELS, 3)[1].name == "Group 1"


def test_only_real_excesses_are_over_represented():
    os = np.where(RNG.random(300) < np.where(LABELS == 2, 0.8, 0.2), "ios", "android")
    found = over_represented(
        pl.DataFrame({"os": os, "city": RNG.choice(list("abcdefgh"), 300)}), Membership.of(LABELS, 3)
    )
    assert [trait.value for trait in found[2]] == ["ios"]
    assert {trait.column for traits in found for trait in traits} == {"os"}


def test_a_categorys_share_is_of_all_the_groups_rows():
    labels = np.repeat([0, 1], 100)
    plan = ["gold"] * 30 + ["basic"] * 4 + [None] * 66 + ["basic"] * 100
    (trait,) = over_represented(pl.DataFrame({"plan": plan}), Membership.of(labels, 2))[0]
    assert (trait.value, trait.inside, trait.overall) == ("gold", 0.3, 0.15)
