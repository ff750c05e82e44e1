import json

import numpy as np
import polars as pl
import pytest

import moim
from moim.core.errors import MoimError
from moim.tables.read import as_table
from moim.tables.roles import Roles, choose_roles

SIZES = np.random.default_rng(0).normal(50, 5, 60).round(1).tolist()


def fitted(cells, name="a"):
    """The roles of one column, as a model file gives them back."""
    roles = choose_roles(as_table({name: cells}), columns=[name])
    return Roles.from_state(json.loads(json.dumps(roles.state())))


def read(roles, cells, name="a"):
    return roles.typed(as_table({name: cells}))[name].to_list()


@pytest.mark.parametrize(
    "cells",
    [
        {"950": 950, "14.6K": 14_600, "1.1k": 1100, "2.5M": 2.5e6, "3m": 3e6, "1.2B": 1.2e9, "4 million": 4e6},
        {"950": 950, "2.5M": 2.5e6},
        {"14,6K": 14_600, "2,5": 2.5, "1.200": 1200},
        {"800": 800, "3만": 30_000, "1.2억": 1.2e8, "5천": 5000, "2천만": 2e7, "1조": 1e12},
        {
            "1억 2천만": 1.2e8,
            "3만5천": 35_000,
            "2천5백만": 2.5e7,
            "1억 2,345만 6789": 123_456_789,
            "-1억 5천만": -1.5e8,
        },
        {"3만원": 30_000, "3만 원": 30_000, "₩5,000": 5000, "1억 2천만 원": 1.2e8, "700": 700, "KRW 20": 20},
        {"1.2만명": 12_000, "300명": 300, "3만 명": 30_000},
        {"$1.2M": 1.2e6, "$300": 300, "5K USD": 5000, "($2k)": -2000, "$3m": 3e6},
        {"5 kg": 5, "7KG": 7, "300 g": 0.3, "1.5t": 1500, "2": 2},
        {"1.75m": 1.75, "1.8 m": 1.8, "165cm": 1.65, "1.7": 1.7},
        {"500ml": 500, "330 mL": 330, "1.5L": 1500},
        {"45분": 45, "20분": 20, "2시간": 120, "1시간 30분": 90, "30초": 0.5},
        {"45m": 45, "20m": 20, "2h": 120, "1h 30m": 90},
        {"0:01:30": 90, "0:00:05.5": 5.5, "30:00:00": 108_000, "없음": None},
        {"39%": 0.39, "0.46": 0.46, "5%": 0.05, "1": 1},
        {"39%": 39, "46": 46, "0.5%": 0.5},
        {"0.3%": 0.3, "0.46": 0.46, "0.5%": 0.5},
        {"1명": 1, "3명": 3, "4명 이상": 4, "5+": 5, "6 or more": 6, "≥7": 7},
        {"20세 미만": 19.5, "20세": 20, "21~24세": 22.5, "25세 이상": 25},
        {"under 10": 9.5, "10~19": 14.5, "20-29": 24.5, "30 to 39": 34.5, "over 39": 39.5},
        {"100~200만원": 1.5e6, "5천만원~1억원": 7.5e7, "200만원 이상 300만원 미만": 2.5e6, "1억원 이상": 1e8},
        {"6개월~1년": 0.75, "1~3년": 2, "3년 이상": 3},
        {"$10,000-$19,999": 14_999.5, "$20,000 or more": 20_000},
    ],
    ids=lambda cells: "|".join(cells),
)
def test_one_scale_for_a_column_and_the_same_for_each_cell_alone(cells):
    roles = fitted(list(cells))
    assert read(roles, list(cells)) == list(cells.values())
    assert [read(roles, [cell])[0] for cell in cells] == list(cells.values())


@pytest.mark.parametrize(
    "cells", [["555-0143", "555-1234"], ["101-203", "102-1104"], ["2026-03", "2026-11"], ["3-1"], ["1A", "2B"]]
)
def test_codes_are_no_ranges_and_no_billions(cells):
    assert choose_roles(as_table({"a": cells * 10, "b": SIZES[: 10 * len(cells)]})).columns[0].kind != "number"


@pytest.mark.parametrize("seed", range(5))
def test_any_korean_amount_reads_back(seed):
    def spelt(value):
        groups = [(value // 10**8, "억"), (value // 10**4 % 10**4, "만"), (value % 10**4, "")]
        return " ".join(f"{n:,}{power}" for n, power in groups if n) + "원"

    rng = np.random.default_rng(seed)
    values = (rng.integers(1, 10**4, 50) * 10 ** rng.integers(0, 8, 50)).tolist()
    cells = list(map(spelt, values))
    assert read(fitted(cells, "금액"), cells, "금액") == values


def test_a_unit_in_the_name_is_the_columns():
    assert read(fitted(SIZES, "weight (kg)"), ["300 g"], "weight (kg)") == [0.3]
    assert read(fitted(SIZES, "매출(만원)"), ["300", "1.2억", "3만원"], "매출(만원)") == [300, 12_000, 3]


def test_percentages_under_a_model_of_fractions():
    assert read(fitted([0.46, 0.1, 0.9]), ["39%"]) == [0.39]
    assert read(fitted([46, 10, 90.5]), ["39%"]) == [39]


def test_a_model_without_a_unit_takes_one_unit_as_written():
    assert read(fitted(SIZES), ["1.75m", "2K"]) == [1.75, 2000]
    assert read(fitted([0.46, 0.1, 0.9]), ["$0.50"]) == [0.5]
    assert read(fitted(SIZES, "price_min"), ["$5"], "price_min") == [5]
    with pytest.raises(MoimError, match="'a' mixes g and kg"):
        read(fitted(SIZES), ["5 kg", "300 g"])


def test_two_currencies_are_never_mixed():
    won, dollars = [f"₩{i},000" for i in range(1, 10)], [f"${i}" for i in range(1, 10)]
    assert read(fitted([*won, "$5"]), ["5,000원", "$5", "₩7"]) == [5000, None, 7]
    assert "not numbers in ₩" in choose_roles(as_table({"a": [*won, "$5"]})).notes[0]
    halves = choose_roles(as_table({"a": won + dollars, "b": SIZES[:18]}))
    assert halves.columns[0].kind != "number" and "mixes $ and ₩" in halves.notes[0]
    with pytest.raises(MoimError, match="'a' should hold numbers in ₩"):
        read(fitted(won), dollars)
    with pytest.raises(MoimError, match=r"'a' mixes \$ and ₩"):
        read(fitted(SIZES), won + dollars)


def test_a_column_saved_without_a_unit_is_read_as_it_was_fitted():
    column = {"name": "a", "kind": "number", "role": "feature", "reason": "detected", "style": "."}
    roles = Roles.from_state({"columns": [column]})
    assert read(roles, ["14.6K", "2K", "7", "300 g", "-999"]) == [14.6, 2, 7, None, -999]


@pytest.mark.parametrize(
    ("values", "sentinels"),
    [
        ([*SIZES, -999], [-999]),
        ([*SIZES, -999, -999, 9999, 9999], [-999, 9999]),
        ([size * 1000 for size in range(40)] + [-99] * 3, [-99]),
        ([1, 2, 3, 4, 5] * 9 + [98, 99] * 3, [98, 99]),
        ([0, 1] * 20 + [-999] * 5, [-999]),
        ([*range(18, 80, 2), 99, 99], []),
        ([5, 12, 20] * 9 + [99] * 9, []),
        ([size * 40 - 2000 for size in SIZES] + [-999] * 2, []),
    ],
)
def test_sentinels_are_missing_and_real_nines_are_not(values, sentinels):
    for cells in (values, list(map(str, values))):
        assert [value is None for value in read(fitted(cells), cells)] == [value in sentinels for value in values]


def test_a_quiet_pixel_keeps_its_99():
    pixels = np.random.default_rng(0).integers(0, 256, (50, 20))
    pixels[:, 0] = [0, 1, 2, 3, 99] * 10
    assert not any(column.sentinels for column in choose_roles(as_table(pixels)).columns)


def test_a_model_keeps_its_units_and_sentinels(tmp_path):
    rng = np.random.default_rng(0)
    heavy = np.arange(300) % 2
    weight, age = (rng.normal(1 + 4 * heavy, 0.3).round(2), rng.normal(30 + 20 * heavy, 3).round())
    age[rng.random(300) < 0.15] = -999
    result = moim.analyze({"weight": [f"{w} kg" for w in weight], "age": age})
    assert result.groups.height == 2
    model = moim.load(result.save(tmp_path / "model.moim"))

    def placed(weights, ages):
        return model.assign(pl.DataFrame({"weight": weights, "age": ages})).rows.select("group", "x", "y").row(0)

    expected = placed(["0.9 kg", "5 kg"], [None, 50])
    assert placed(["900 g"], [-999]) == placed(["900 g", "5 kg", "4 kg"], [-999, 50, 51]) == expected
