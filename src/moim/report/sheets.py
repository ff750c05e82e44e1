"""Cells, tables and charts on a workbook's sheets, through XlsxWriter."""

import re
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from textwrap import wrap
from typing import IO, Any

import polars as pl

from moim.core.types import Array

Style = dict[str, Any]
TITLE: Style = {"bold": True, "font_size": 15}
HEADING: Style = {"bold": True, "font_size": 12}
NOTE: Style = {"font_color": "#596273"}
HEAD: Style = {"bold": True, "bg_color": "#eef0f4", "bottom": 1, "text_wrap": True, "valign": "vcenter"}
COUNT: Style = {"num_format": "#,##0"}
SHARE: Style = {"num_format": "0.0%"}
MEAN: Style = {"num_format": "#,##0.00"}
SIGNED: Style = {"num_format": "+0.00;-0.00;0.00"}

CHART_ROWS = 16
_FLAG_CELLS = 1_000_000  # are turned into XML at a time


@dataclass(frozen=True)
class Cell:
    value: Any
    style: Style


class Sheet:
    """Filled from the top down. Text is always written as text."""

    def __init__(self, book: Any, name: str, widths: Sequence[float]) -> None:
        self.book, self.sheet, self.row = book, book.add_worksheet(name), 0
        self._widths = widths
        self._formats: dict[tuple[Any, ...], Any] = {}
        for column, width in enumerate(widths):
            self.sheet.set_column(column, column, width)
        self.sheet.hide_gridlines(2)
        self.sheet.set_landscape()
        self.sheet.fit_to_pages(1 + len(widths) // 20, 0)

    def format(self, style: Style) -> Any:
        if (key := tuple(style.items())) not in self._formats:
            self._formats[key] = self.book.add_format(style)
        return self._formats[key]

    def line(self, values: Iterable[object], style: Style | None = None) -> None:
        n_lines = 1
        for column, given in enumerate(values):
            cell = given if isinstance(given, Cell) else Cell(given, style or {})
            if isinstance(cell.value, str):
                # XlsxWriter takes a string in these tags for its own markup, and would not escape it.
                text = cell.value + " " * cell.value.endswith("</r>")
                self.sheet.write_string(self.row, column, text, self.format(cell.style))
                if cell.style.get("text_wrap"):  # not every program fits a row to its text
                    width = self._widths[min(column, len(self._widths) - 1)]
                    n_lines = max(n_lines, len(wrap(re.sub("[가-힣]", "xx", text), int(0.9 * width))))
            elif cell.value is not None:
                self.sheet.write_number(self.row, column, cell.value, self.format(cell.style))
        if n_lines > 1:
            self.sheet.set_row(self.row, 15 * n_lines + 2)
        self.row += 1

    def table(self, title: str, heads: Sequence[str], lines: Iterable[Iterable[object]]) -> int:
        """Returns the row of the heads."""
        self.row += self.row > 0
        self.line([title], HEADING)
        top = self.row
        self.line([Cell(heads[0], HEAD), *heads[1:]], HEAD | {"align": "right"})
        for line in lines:
            self.line(line)
        return top

    def cells(self, top: int, left: int, bottom: int | None = None, right: int | None = None) -> list[object]:
        return [self.sheet.name, top, left, top if bottom is None else bottom, left if right is None else right]

    def chart(self, kind: str, title: str, series: Sequence[Style], at: tuple[int, int], *, numbers: str) -> None:
        """One of Excel's own, which follows its cells and can be restyled on a slide."""
        chart = self.book.add_chart({"type": kind})
        for each in series:
            chart.add_series(each)
        values = {"num_format": numbers, "line": {"none": True}}
        values |= {"major_gridlines": {"visible": True, "line": {"color": "#e3e6eb"}}}
        labels = {"reverse": kind == "bar", "label_position": "low", "major_tick_mark": "none"}
        chart.set_x_axis(values if kind == "bar" else labels)
        chart.set_y_axis(labels if kind == "bar" else values)
        # The space keeps a title that holds a user's "=" or "!A1" from being read as a formula.
        chart.set_title({"name": f" {title.replace('!', '! ')}", "name_font": {"size": 12}})
        chart.set_legend({"none": len(series) == 1 and kind == "bar", "position": "bottom"})
        chart.set_size({"width": 620, "height": 20 * CHART_ROWS})
        self.sheet.insert_chart(*at, chart)


def save_with_flags(book: IO[bytes], path: Path, *, sheet: int, numbers: Array, flags: Array) -> None:
    """Copy the workbook to `path`, with a line for each of `numbers` and its `flags` under one sheet's heads.

    A call for each cell would take minutes for the millions of them, so their XML is made by the column.
    """
    with zipfile.ZipFile(book) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target:
        for name in source.namelist():
            with target.open(name, "w") as part:
                if name != f"xl/worksheets/sheet{sheet}.xml":
                    part.write(source.read(name))
                    continue
                head, end, tail = source.read(name).partition(b"</sheetData>")
                part.write(re.sub(rb'(<dimension ref="A1:[A-Z]+)1"', rb'\g<1>%d"' % (len(numbers) + 1), head, count=1))
                step = max(1, _FLAG_CELLS // flags.shape[1])
                for first in range(0, len(numbers), step):
                    block = pl.DataFrame(flags[first : first + step], orient="row")
                    cells = pl.concat_str(
                        pl.Series(numbers[first : first + step]), pl.all(), separator="</v></c><c><v>"
                    )
                    row = pl.format('<row r="{}"><c><v>{}</v></c></row>', pl.int_range(pl.len()) + first + 2, cells)
                    part.write(block.select(row.str.join("")).item().encode())
                part.write(end + tail)
