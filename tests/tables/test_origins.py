import pytest
import xlsxwriter

import moim
from moim.codebook.archive import read_archive, write_archive
from moim.tables.read import as_table

ROWS = [[], ["Sales"], [], ["store", "n"], ["a", 1], [], ["b", 2], ["소계", 3], ["store", "n"], ["c", 4], ["d", 5]]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_rows_keep_the_numbers_that_excel_shows(tmp_path, suffix):
    rows, path = [*ROWS[:5], *[["e", 6]] * 8, *ROWS[5:], ["Total", 12], ["※ made up"]], tmp_path / f"sales.{suffix}"
    if suffix == "csv":
        path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows), "utf-8")
    else:
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for i, row in enumerate(rows):
                sheet.write_row(i, 1, row)
    table = as_table([path, path])
    numbers = [number for number, row in enumerate(rows, 1) if row and len(row[0]) == 1]
    assert table.frame["store"].to_list() == [rows[number - 1][0] for number in numbers] * 2
    assert table.origins.tolist() == [[file, number] for file in (0, 1) for number in numbers]


def test_a_quoted_line_break_is_no_row_and_an_empty_line_is_one(tmp_path):
    (path := tmp_path / "one.csv").write_text('comment\n"two\nlines"\n\nlast\n')
    assert as_table(path).origins[:, 1].tolist() == [2, 4]


def test_a_result_stored_without_origins_opens_and_takes_more_rows(fitted, customers, tmp_path):
    folder = fitted("table").write(tmp_path / "out")
    state = read_archive(folder / "rows.moim", dict, "result")
    del state["origins"]
    write_archive(state, folder / "rows.moim", kind="result")
    customers(20, seed=1).write_csv(more := tmp_path / "more.csv")
    moim.append(folder, more)
    assert moim.open(folder).run.table.origins[[0, 239, 240]].tolist() == [[0, 1], [0, 240], [1, 2]]
