"""Renders a report as one HTML file that needs nothing else.

The words, bars and tables are plain HTML, so they also show in a mail preview that runs no script. The script adds
the map, on a 2-D canvas, which needs no WebGL and prints.
"""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import escape

from moim import __version__
from moim.describe.chance import SMALL_BASE
from moim.describe.facts import NumberTrait
from moim.report.assets import import_map, style
from moim.report.atlas import group_colours
from moim.report.brief import brief, is_sure, top_groups, verdict_sentence
from moim.report.cells import pictures, row_numbers, shown_cells
from moim.report.changes import directions, moves
from moim.report.data import Level, ReportData
from moim.report.ordering import by_size, heaviest, kin_order, treated_alike
from moim.report.payload import MAX_BYTES, drawn_rows, pack, to_json
from moim.report.segments import Line, side_by_side
from moim.report.spans import quote
from moim.report.translation import for_reader
from moim.report.words import apart, axis_top, mean, number, percent, ratio_top, signed

# A notebook keeps every output inside its own file, so a displayed result carries fewer rows.
_NOTEBOOK_BYTES = 1_500_000
_SIDE_LINES = 20


def render(data: ReportData, lang: str | None = None, *, max_bytes: int = MAX_BYTES) -> str:
    """The report's HTML, in "ko" or "en"; by default in the data's language. `max_bytes` bounds the map's rows."""
    return templates().get_template("page.html").render(page_values(data, lang, max_bytes=max_bytes))


def page_values(data: ReportData, lang: str | None = None, *, max_bytes: int = MAX_BYTES) -> dict[str, Any]:
    """What `page.html`, or a template that extends it, is rendered with; all masked. `payload` is the scripts' data."""
    if lang and data.command.startswith("moim "):
        data = replace(data, command=f"{data.command} --lang {lang}")
    data, words = for_reader(data, lang)
    colours, positions = group_colours(data), drawn_rows(data, max_bytes)
    return {
        "data": data,
        "t": words,
        "verdict": data.verdict,
        "colours": colours,
        "n_grouped": data.n_grouped,
        "n_drawn": len(positions),
        "examples": _examples(data),
        "quote": partial(quote, data),
        "briefs": {level.key: brief(data, level, words) for level in data.levels},
        "sides": {level.key: _telling_columns(data, level) for level in data.levels},
        "verdict_sentence": partial(verdict_sentence, data, t=words),
        "directions": None if data.evidence else directions(data),
        "payload": pack(data, positions, colours) | {"words": words.for_script()},
    }


def notebook_html(data: ReportData, lang: str | None = None) -> str:
    """The report in a frame, which keeps its styles and script apart from the notebook's."""
    page = escape(render(data, lang, max_bytes=_NOTEBOOK_BYTES))
    return (
        '<iframe title="moim" sandbox="allow-scripts allow-downloads" '
        f'style="width:100%;height:820px;border:0" srcdoc="{page}"></iframe>'
    )


@cache
def templates(*packages: str) -> Environment:
    """The report's templates, and those in the `templates` folders of `packages`, which may extend them."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (*packages, "moim.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": percent,
        "number": number,
        "count": "{:,}".format,
        "mean": mean,
        "signed": signed,
        "json": to_json,
    }
    environment.globals |= {
        "apart": apart,
        "moves": moves,
        "percent": percent,
        "number": number,
        "axis_top": axis_top,
        "ratio_top": ratio_top,
        "top_groups": top_groups,
        "small_base": SMALL_BASE,
        "style": style,
        "import_map": import_map,
        "version": __version__,
    }
    environment.tests["sure"] = is_sure
    environment.filters |= {order.__name__: order for order in (by_size, kin_order, heaviest, treated_alike)}
    environment.tests["number_trait"] = lambda trait: isinstance(trait, NumberTrait)
    return environment


def _telling_columns(data: ReportData, level: Level) -> list[Line]:
    """Of a table whose groups are real."""
    if data.rows.text is not None or data.verdict == "none" or len(level.groups) < 2:
        return []
    traits = [trait for group in level.groups for trait in group.traits]
    told = {(trait.column, getattr(trait, "value", None)) for trait in traits}
    lines = side_by_side(data, level, {trait.column for trait in traits})
    return [line for line in lines if (line.column, line.value) in told][:_SIDE_LINES]


def _examples(data: ReportData) -> dict[int, dict[str, Any]]:
    """The typical and borderline rows of every group, by position."""
    wanted = {row for level in data.levels for group in level.groups for row in (*group.typical, *group.borderline)}
    positions = np.array(sorted(wanted), dtype=np.int64)
    columns, images = shown_cells(data, positions), pictures(data.rows.images, positions)
    return {
        position: {
            "number": int(row_number),
            "cells": {column.name: column.values[i] for column in columns},
            "picture": images[i] if images else None,
        }
        for i, (position, row_number) in enumerate(zip(positions, row_numbers(data, positions), strict=True))
    }
