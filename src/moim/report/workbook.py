"""The brief as a workbook, whose tables and charts can be pasted into slides."""

import datetime as dt
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from moim.describe.chance import SMALL_BASE
from moim.describe.facts import Crosstab
from moim.report.atlas import PALETTE
from moim.report.brief import TOP, Brief, brief, move_sentence, top_groups, verdict_sentence
from moim.report.cells import row_numbers
from moim.report.data import Group, ReportData
from moim.report.ordering import by_size
from moim.report.segments import side_by_side
from moim.report.sheets import (
    CHART_ROWS,
    COUNT,
    HEAD,
    MEAN,
    NOTE,
    SHARE,
    SIGNED,
    TITLE,
    Cell,
    Sheet,
    Style,
    save_with_flags,
)
from moim.report.spans import quote
from moim.report.translation import for_reader
from moim.report.words import Words
from moim.tables.write import EXCEL_ROWS

_CHARTED = 10  # bars in a chart
_VALUES = 500  # the most values or periods side by side
_FLAG_CELLS = 30_000_000  # a sheet with more is too slow to open
_COLOURS = {"negative": "#cf3f2e", "positive": "#1f7fb8"}
# A mark is part of the number's format, so the cell stays a number.
_MARKED: dict[int, Style] = {
    1: {"num_format": '0.0%" ▲"', "bold": True, "font_color": "#9a3f00", "bg_color": "#fdebdc"},
    -1: {"num_format": '0.0%" ▼"', "font_color": "#1d4aa6", "bg_color": "#eef3fd"},
    0: SHARE,
}


def write_workbook(data: ReportData, path: Path, lang: str | None = None) -> None:
    """Of the level that opens."""
    from xlsxwriter import Workbook

    data, t = for_reader(data, lang)
    buffer, level = io.BytesIO(), data.main
    found, order = brief(data, level, t), by_size(level.groups)
    n_flagged = min(len(level.labels), EXCEL_ROWS, _FLAG_CELLS // len(order))
    with Workbook(buffer, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        book.set_properties({"created": dt.datetime(2000, 1, 1)})  # the same results give the same file
        summary = _summary(book, data, found, t)
        if data.rows.text is None:
            _segments(summary, data, t)
        _rankings(summary, data, found, t)
        _groups(book, data, found, t)
        for number, table in enumerate(level.crosstabs if data.verdict != "none" else (), 1):
            _comparison(
                Sheet(book, t("sheet_compare", number), [34, *[16] * min(len(table.values) + 1, _VALUES + 1)]),
                data,
                table,
                t,
            )
        _periods(book, data, found, t)
        if data.rows.text is not None:
            _quotes(book, data, t)
        summary.row += 1
        whole = n_flagged == data.n_rows
        summary.line([t("flags_help" if whole else "flags_part", n_flagged, sheet=t("sheet_flags"))], NOTE)
        flagged = Sheet(book, t("sheet_flags"), [8, *[14] * len(order)])
        flagged.line([t("row"), *(level.groups[i].name for i in order)], HEAD)
        flagged.sheet.freeze_panes(1, 1)
        flagged.sheet.hide_gridlines(0)
        flagged.sheet.print_area(0, 0, min(n_flagged, 50), len(order))
    lines = (
        (level.mentions.row, level.mentions.group) if level.mentions else (np.arange(len(level.labels)), level.labels)
    )
    kept, flags = (lines[0] < n_flagged) & (lines[1] >= 0), np.zeros((n_flagged, len(order)), np.int8)
    flags[lines[0][kept], np.argsort(order)[lines[1][kept]]] = 1
    numbers = row_numbers(data, np.arange(n_flagged))
    save_with_flags(buffer, path, sheet=len(book.worksheets()), numbers=numbers, flags=flags)


def _summary(book: Any, data: ReportData, found: Brief, t: Words) -> Sheet:
    sheet = Sheet(book, t("sheet_summary"), [34, *[16] * (4 if data.rows.text else len(data.main.groups) + 1)])
    verdict = verdict_sentence(data, data.main, t) if data.evidence else t("n_rows", data.n_grouped)
    sheet.sheet.set_portrait()
    sheet.line([found.headline or verdict], TITLE)
    key = data.verdict_key
    said = [data.source, t(f"verdict_{key}"), *[verdict] * bool(found.headline), t(f"advice_{key}")]
    sheet.line([" · ".join(said)], NOTE)
    for sentence in (*data.mismatches, *found.sentences):
        sheet.line([sentence])
    if found.headline:
        sheet.line([t("tone_help")], NOTE)
    return sheet


def _bars(sheet: Sheet, title: str, top: int, colour: str, numbers: str, **more: object) -> None:
    """A chart of the first two columns of the table just written, beside it."""
    last = sheet.row - 1
    series = {"categories": sheet.cells(top + 1, 0, last), "values": sheet.cells(top + 1, 1, last), "gap": 45}
    series |= {"name": sheet.cells(top, 1), "fill": {"color": colour}, "data_labels": {"value": not more}}
    sheet.chart("bar", title, [series | more], (top - 1, 5), numbers=numbers)
    sheet.row = max(sheet.row, top + CHART_ROWS - 1)


def _rankings(sheet: Sheet, data: ReportData, found: Brief, t: Words) -> None:
    groups = data.main.groups
    largest = [i for i in by_size(groups) if not groups[i].general]
    for counted, ranked in (("negative", found.complaints), ("positive", found.praise), ("size", largest)):
        if counts := [(groups[i].name, getattr(groups[i], counted)) for i in ranked[:_CHARTED]]:
            title = t(f"most_{counted}" if counted != "size" else "arbitrary" if data.verdict == "none" else "largest")
            lines = ([name, Cell(n, COUNT), Cell(n / data.n_grouped, SHARE)] for name, n in counts)
            top = sheet.table(title, [t("group_name"), t("row_count"), t("share")], lines)
            _bars(sheet, title, top, _COLOURS.get(counted, "#596273"), "#,##0")
        if counted == "positive" and found.impacts:
            _impacts(sheet, groups, found, t)


def _impacts(sheet: Sheet, groups: Sequence[Group], found: Brief, t: Words) -> None:
    shown, title = found.extremes(7, 3), t("impact_title", column=found.impacts[0][1].column)
    lines = ([groups[i].name, Cell(r.impact, SIGNED), Cell(r.margin, MEAN), Cell(r.rated, COUNT)] for i, r in shown)
    top = sheet.table(title, [t("group_name"), t("impact"), t("margin"), t("rated")], lines)
    if shown:
        margins = f"='{sheet.sheet.name}'!$C${top + 2}:$C${sheet.row}"
        errors = {"type": "custom", "plus_values": margins, "minus_values": margins}
        points = [{"fill": {"color": _COLOURS["negative" if (r.impact or 0) < 0 else "positive"]}} for _, r in shown]
        _bars(sheet, title, top, _COLOURS["negative"], SIGNED["num_format"], y_error_bars=errors, points=points)
    sheet.line([t("impact_help")], NOTE)


def _segments(sheet: Sheet, data: ReportData, t: Words) -> None:
    order = by_size(data.main.groups)
    groups = [data.main.groups[i] for i in order]
    lines: list[list[object]] = [
        [t("row_count"), *(Cell(n, COUNT) for n in (data.n_grouped, *(group.size for group in groups)))],
        [t("share"), Cell(1, SHARE), *(Cell(group.size / data.n_grouped, SHARE) for group in groups)],
    ]
    for money in filter(None, [groups[0].money]):
        shares = (Cell(group.money and group.money.share, SHARE) for group in groups)
        lines.append([t("share_of", column=money.column), Cell(1, SHARE), *shares])
    for line in side_by_side(data, data.main):
        name, style = (line.column, {}) if line.value is None else (f"{line.column}: {line.value}", SHARE)
        lines.append([name, *(Cell(figure, style) for figure in (line.overall, *(line.figures[i] for i in order)))])
    sheet.table(t("side_by_side"), ["", t("overall"), *(group.name for group in groups)], lines)
    sheet.line([t("side_help") + f" {t('from_sample', len(data.main.labels))}" * data.is_sample], NOTE)


def _groups(book: Any, data: ReportData, found: Brief, t: Words) -> None:
    groups = [(i, data.main.groups[i]) for i in by_size(data.main.groups)]
    ratings = [group.ratings[0] if group.ratings else None for _, group in groups]
    findings = dict(found.impacts)
    columns: dict[str, list[object]] = {
        t("group_name"): [group.name for _, group in groups],
        t("row_count"): [Cell(group.size, COUNT) for _, group in groups],
        t("share"): [Cell(group.size / data.n_grouped, SHARE) for _, group in groups],
    }
    if not data.evidence:
        columns[t("share_before")] = [Cell(group.share_before, SHARE) for _, group in groups]
    for tone in ("negative", "positive") if data.rows.text is not None else ():
        columns[t(tone)] = [Cell(getattr(group, tone), COUNT) for _, group in groups]
    if rated := next(filter(None, ratings), None):
        columns[t("rated")] = [Cell(rating.rated if rating else 0, COUNT) for rating in ratings]
        columns[t("mean_of", column=rated.column)] = [Cell(rating and rating.inside, MEAN) for rating in ratings]
        columns[t("impact")] = [Cell(getattr(findings.get(i), "impact", None), SIGNED) for i, _ in groups]
        columns[t("margin")] = [Cell(getattr(findings.get(i), "margin", None), MEAN) for i, _ in groups]
    measure = "quality" if data.evidence and data.evidence.codes else "stability"
    columns[t(measure)] = [Cell(getattr(group, measure), MEAN) for _, group in groups]
    if found.moves:
        told = [[move_sentence(move, group, t) for move in found.moves if move.group == i] for i, group in groups]
        columns[t("change")] = [Cell(" ".join(each) or None, {"indent": 1}) for each in told]
    sheet = Sheet(book, t("groups_title"), [34, *[13] * (len(columns) - 1 - bool(found.moves)), 100])
    sheet.table(t("groups_title"), list(columns), zip(*columns.values(), strict=True))
    sheet.sheet.freeze_panes(2, 1)


def _comparison(sheet: Sheet, data: ReportData, table: Crosstab, t: Words) -> None:
    level, values, title = data.main, range(min(len(table.values), _VALUES)), t("by_column", column=table.column)
    order, small = by_size(level.groups), table.bases < SMALL_BASE
    heads = [t("group_name"), t("overall"), *(t("blank") if v is None else v for v in table.values[:_VALUES])]
    sheet.line([title], TITLE)
    sheet.line([f"{t('crosstab_help')} {t('marks_help' if table.tested else 'untested', SMALL_BASE)}"], NOTE)
    if data.is_sample:
        sheet.line([t("from_sample", int(table.bases.sum()))], NOTE)
    if len(table.values) > _VALUES:
        sheet.line([t("first_values", _VALUES, all=f"{len(table.values):,}")], NOTE)
    flagged = NOTE | {"italic": True, "num_format": f'#,##0" ({t("small_base")})"', "shrink": True}
    bases = [
        t("base"),
        Cell(table.bases.sum(), COUNT),
        *(Cell(table.bases[j], flagged if small[j] else COUNT) for j in values),
    ]
    shares, overall = table.shares, table.overall

    def share_line(i: int) -> list[object]:
        styles = (SHARE | NOTE | {"italic": True} if small[j] else _MARKED[table.marks[i, j]] for j in values)
        return [level.groups[i].name, Cell(overall[i], SHARE), *map(Cell, shares[i, :_VALUES], styles, strict=True)]

    chart_at, sheet.row = sheet.row + 1, sheet.row + CHART_ROWS + 1
    top = sheet.table(t("share"), heads, [bases, *map(share_line, order)])
    last = top + 1 + max(1, min(TOP, sum(not group.general for group in level.groups)))
    series = [
        {"name": sheet.cells(top, j + 2), "categories": sheet.cells(top + 2, 0, last), "gap": 80}
        | {"values": sheet.cells(top + 2, j + 2, last), "fill": {"color": colour}}
        for j, colour in zip([j for j in values if not small[j]] or values, PALETTE[:6], strict=False)
    ]
    sheet.chart("column", title, series, (chart_at, 0), numbers="0%")
    tops = [[*(level.groups[i].name for i in top_groups(level, table, j)), *[None] * TOP] for j in values]
    wrapped = {"text_wrap": True, "valign": "top", "align": "right"}
    ranks = (
        [Cell(str(rank + 1), {"valign": "top"}), None, *(Cell(each[rank], wrapped) for each in tops)]
        for rank in range(TOP)
    )
    sheet.table(t("top_five"), ["", "", *heads[2:]], ranks)
    counted = {"row_count": table.counts, "negative": table.negative, "positive": table.positive}
    for key, counts in counted.items() if data.rows.text is not None else [("row_count", table.counts)]:
        lines = (
            [level.groups[i].name, *(Cell(n, COUNT) for n in (counts[i].sum(), *counts[i, :_VALUES]))] for i in order
        )
        sheet.table(t(key), heads, lines)


def _periods(book: Any, data: ReportData, found: Brief, t: Words) -> None:
    """Periods run down the sheet, since there may be thousands of days."""
    groups = data.main.groups
    trends = {i: trend for i in by_size(groups) if (trend := groups[i].trend)}
    if not trends:
        return
    first, sheet = next(iter(trends.values())), Sheet(book, t("sheet_periods"), [14] * (len(trends) + 2))
    title, heads = t(f"share_by_{first.unit}"), ["", t("base"), *(groups[i].name for i in trends)]
    sheet.line([title], TITLE)
    sheet.line([t("thin_help")], NOTE)
    sheet.row += CHART_ROWS + 1
    drawn, periods = set(first.drawn), list(enumerate(zip(first.periods, first.bases, strict=True)))
    shares = (
        [name, Cell(base, COUNT), *(Cell(trend.counts[j] / base, SHARE) for trend in trends.values() if j in drawn)]
        for j, (name, base) in periods
    )
    top = sheet.table(t("share"), heads, shares)
    charted = dict.fromkeys([*(move.group for move in found.moves), *(i for i in trends if not groups[i].general)])
    series = [
        {"name": sheet.cells(top, column), "categories": sheet.cells(top + 1, 0, sheet.row - 1)}
        | {"values": sheet.cells(top + 1, column, sheet.row - 1), "line": {"color": colour, "width": 2}}
        for column, colour in zip((2 + list(trends).index(i) for i in charted or trends), PALETTE[:TOP], strict=False)
    ]
    sheet.chart("line", title, series, (3, 0), numbers="0%")
    counts = (
        [name, *(Cell(n, COUNT) for n in (base, *(each.counts[j] for each in trends.values())))]
        for j, (name, base) in periods
    )
    sheet.table(t("row_count"), heads, counts)


def _quotes(book: Any, data: ReportData, t: Words) -> None:
    sheet, level = Sheet(book, t("sheet_quotes"), [34, 13, 8, 110]), data.main
    sheet.line([t("group_name"), t("tone"), t("row"), t("quote")], HEAD)
    sheet.sheet.freeze_panes(1, 0)
    wrapped = {"text_wrap": True, "valign": "top"}
    for i in by_size(level.groups):
        group = level.groups[i]
        toned = [
            (tone, row) for tone, rows in (("negative", group.complaints), ("positive", group.praise)) for row in rows
        ]
        for tone, row in [] if group.general else toned or [("typical", row) for row in group.typical[:3]]:
            before, words, after = quote(data, level, i, row)
            number = int(row_numbers(data, np.array([row]))[0])
            sheet.line(
                [group.name, t(tone), Cell(number, wrapped | {"align": "center"}), before + words + after], wrapped
            )
            if words and (before or after):
                parts = [part for part in (before, sheet.format({"bold": True}), words, after) if part]
                sheet.sheet.write_rich_string(sheet.row - 1, 3, *parts, sheet.format(wrapped))
