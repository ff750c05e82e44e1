import numpy as np
import polars as pl
import pytest

from moim.features.mismatch import mismatches
from moim.features.table import TableEncoder


def customers(seed, n=400):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "weight": rng.normal(70, 10, n),
            "spend": rng.lognormal(10, 1.3, n),
            "change": rng.normal(0, 3, n),
            "visits": rng.poisson(3, n),
            "refunds": rng.integers(1, 900, n) * (rng.random(n) < 0.1),
            "bonus": pl.Series(np.where(rng.random(n) < 0.3, rng.normal(size=n), np.nan), nan_to_null=True),
            "plan": rng.choice(["free", "pro"], n),
        }
    )


ENCODER = TableEncoder.from_state(TableEncoder.fit(customers(0)).state())


def problems(frame, encoder=ENCODER):
    found = mismatches(encoder, frame)
    assert all(repr(mismatch.column) in mismatch.sentence for mismatch in found)
    return {mismatch.column: mismatch.problem for mismatch in found}


@pytest.mark.parametrize("seed", range(1, 9))
def test_more_of_the_same_and_one_end_of_it_match(seed):
    frame = customers(seed)
    assert not problems(frame)
    for name in ("weight", "spend", "visits"):
        assert not problems(frame.sort(name).head(130)) and not problems(frame.sort(name).tail(130))


@pytest.mark.parametrize("name", ["weight", "spend", "change", "visits"])
@pytest.mark.parametrize("factor", [1000, 0.001, 100])
def test_a_changed_unit_is_named(name, factor):
    assert problems(customers(1).with_columns(pl.col(name) * factor)) == {name: "scale"}


def test_the_sentence_gives_the_factor():
    (found,) = mismatches(ENCODER, customers(1).with_columns(pl.col("weight") * 1000))
    assert "about 1,000 times larger" in found.sentence


def test_pounds_blanks_and_unseen_values_are_named():
    frame = customers(1)
    assert problems(frame.with_columns(pl.col("weight") * 2.2)) == {"weight": "range"}
    assert problems(frame.with_columns(plan=pl.lit("무료"))) == {"plan": "unseen"}
    blank = frame.with_columns(plan=pl.lit(None, pl.String), spend=pl.lit(None, pl.Float64))
    assert problems(blank) == {"spend": "blank", "plan": "blank"}


def test_a_model_saved_without_its_filled_shares():
    state = {key: value for key, value in ENCODER.state().items() if key != "filled"}
    assert problems(customers(1), TableEncoder.from_state(state)) == {"bonus": "blank"}
