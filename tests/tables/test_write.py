import csv
import datetime as dt

import openpyxl
import polars as pl
import pytest

from moim.core.progress import listening
from moim.tables.read import as_table
from moim.tables.write import FORMATS, write_table

TEXTS = ["=_= 별로", "+1", "@me", "-_-", "{=1+1}", "a\x0cb", "https://example.com", "<r>x</r>", "00123", "_x000D_"]


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_reads_back(tmp_path, format):
    frame = pl.DataFrame({"번호": ["00123", "007"], "내용": ['한글, "따옴표"\n줄', None], "값": ["-1.50", "-"]})
    assert as_table(write_table(frame, tmp_path / f"rows.{format}")).frame.equals(frame)


def test_text_stays_text_in_a_workbook(tmp_path):
    path = write_table(pl.DataFrame({"=h": TEXTS}), tmp_path / "rows.xlsx")
    assert {cell.data_type for (cell,) in openpyxl.load_workbook(path).active} == {"s"}
    assert as_table(path).frame["=h"].to_list() == TEXTS


def test_text_stays_text_in_a_csv_that_excel_opens(tmp_path):
    frame = pl.DataFrame({"=h": TEXTS[:4], "phone": ["+82-10-1234-5678"] * 4, "n": ["-1.5", "-", "-3%", "a"]})
    raw = write_table(frame, tmp_path / "rows.csv").read_bytes()
    header, *rows = csv.reader(raw.decode("utf-8-sig").splitlines())
    assert raw.startswith(b"\xef\xbb\xbf") and header[0] == "'=h"
    assert rows == [[f"'{text}", *rest] for text, *rest in frame.rows()]


def test_a_workbook_changes_no_value(tmp_path):
    frame = pl.DataFrame({"id": [2**60 + 1], "x": [float("inf")], "day": [dt.date(2026, 3, 4)], "tags": [["가"]]})
    back = as_table(write_table(frame, tmp_path / "rows.xlsx")).frame
    assert back.row(0) == (str(2**60 + 1), "inf", dt.date(2026, 3, 4), '["가"]')
    rows = [("n", "ok", "at", "t"), (1e-9, True, dt.datetime(2026, 3, 4, 9, 30), " a&b"), (-2.5, None, None, None)]
    path = write_table(pl.DataFrame(rows[1:], rows[0], orient="row"), tmp_path / "rows.xlsx")
    sheet = openpyxl.load_workbook(path).active
    assert list(sheet.values) == rows and sheet["A1"].font.b and sheet["C2"].number_format == "yyyy-mm-dd hh:mm:ss"


def test_numbers_around_an_na_stay_numbers(tmp_path):
    frame = pl.DataFrame({"a": ["1.5", "N/A", "2"], "b": [1, 2, 3]})
    path = write_table(frame, tmp_path / "rows.xlsx")
    assert [cell.value for cell in openpyxl.load_workbook(path).active["A"]] == ["a", 1.5, "N/A", 2]
    assert as_table(path).frame.equals(frame)


@pytest.mark.parametrize("cells", [["😀" * 17_000], pl.repeat("a", 1_048_576, eager=True)], ids=["cell", "rows"])
def test_what_excel_cannot_hold_is_not_cut(tmp_path, cells):
    said = []
    with listening(lambda _, message: said.append(message)):
        path = write_table(pl.DataFrame({"text": cells}), tmp_path / "rows.xlsx")
    assert path.name == "rows.csv" and "Excel's" in said[0]
    assert pl.read_csv(path).equals(pl.DataFrame({"text": cells}))
