import numpy as np
import polars as pl

import moim
from moim.tables.read import as_table


def test_a_repeated_header_is_not_a_row(tmp_path):
    (path := tmp_path / "two.csv").write_text("plan,age\nfree,31\nplan,40\nplan,age\npro,52\n")
    table = as_table(path)
    assert table.frame["plan"].to_list() == ["free", "plan", "pro"]
    assert any("Repeats of the header (1)" in note for note in table.notes)


def test_a_phone_number_among_a_categorys_values_is_not_saved(tmp_path):
    rng = np.random.default_rng(0)
    route = rng.choice(["app", "web", "store", "010-1234-5678"], 100)
    result = moim.analyze(pl.DataFrame({"route": route, "age": rng.normal(size=100), "spend": rng.normal(size=100)}))
    saved = result.save(tmp_path / "model.moim").read_bytes()
    assert b'"store"' in saved
    assert b"1234-5678" not in saved
