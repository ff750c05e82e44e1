"""Renders a report as one HTML file that needs nothing else.

The words, bars and tables are plain HTML, so they also show in a mail preview that runs no script. The script adds
the map, on a 2-D canvas, which needs no WebGL and prints.
"""

from functools import cache, partial
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import escape

from moim import __version__
from moim.describe.facts import NumberTrait
from moim.report.atlas import group_colours
from moim.report.cells import pictures, row_numbers, shown_cells
from moim.report.changes import directions
from moim.report.data import Level, ReportData
from moim.report.ordering import by_size, heaviest, kin_order, treated_alike
from moim.report.payload import MAX_BYTES, drawn_rows, pack, to_json
from moim.report.redact import redact
from moim.report.spans import shown_mentions
from moim.report.words import Words, number, package_text, percent

_STYLES = ("base", "overview", "groups", "evidence", "print")
_SCRIPTS = ("data", "colours", "paint", "names", "map", "gestures", "list", "page")
# A notebook keeps every output inside its own file, so a displayed result carries fewer rows.
_NOTEBOOK_BYTES = 1_500_000
# A quote is cut to this many characters, of which at most this many come before its marked words.
_QUOTE_LENGTH, _QUOTE_LEAD = 240, 80


def render(data: ReportData, lang: str | None = None, *, max_bytes: int = MAX_BYTES) -> str:
    """The report's HTML, in "ko" or "en"; by default in the data's language. `max_bytes` bounds the map's rows."""
    data = redact(data)
    words, colours, positions = Words(data, lang), group_colours(data), drawn_rows(data, max_bytes)
    payload = pack(data, positions, colours) | {"words": words.for_script()}
    examples = _examples(data)
    template = _environment().get_template("page.html")
    return template.render(
        data=data,
        t=words,
        verdict=data.evidence.verdict if data.evidence else data.verdict_before,
        colours=colours,
        n_grouped=data.n_rows - data.n_empty,
        n_drawn=len(positions),
        examples=examples,
        quote=partial(_quote, data, examples),
        directions=None if data.evidence else directions(data),
        payload=to_json(payload),
        style="".join(package_text(f"static/{name}.css") for name in _STYLES),
        script="".join(package_text(f"static/{name}.js") for name in _SCRIPTS),
        version=__version__,
    )


def notebook_html(data: ReportData, lang: str | None = None) -> str:
    """The report in a frame, which keeps its styles and script apart from the notebook's."""
    page = escape(render(data, lang, max_bytes=_NOTEBOOK_BYTES))
    return (
        '<iframe title="moim" sandbox="allow-scripts allow-downloads" '
        f'style="width:100%;height:820px;border:0" srcdoc="{page}"></iframe>'
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("moim.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "number": number, "count": "{:,}".format}
    environment.filters |= {order.__name__: order for order in (by_size, kin_order, heaviest, treated_alike)}
    environment.tests["number_trait"] = lambda trait: isinstance(trait, NumberTrait)
    return environment


def _quote(data: ReportData, examples: dict[int, Any], level: Level, group: int, row: int) -> tuple[str, str, str]:
    """An example of a group: the text before the words that mention it, those words, and the rest."""
    text = examples[row]["cells"].get(data.rows.text) or ""
    mentions = shown_mentions(data, level, np.array([row])).get(0, ())
    start, end = next((span for own, *span in mentions if own == group and span), (0, 0))
    first = max(0, start - _QUOTE_LEAD) if len(text) > _QUOTE_LENGTH else 0
    last = first + _QUOTE_LENGTH
    return (
        "…" * (first > 0) + text[first:start],
        text[start : min(end, last)],
        text[end:last] + "…" * (last < len(text)),
    )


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
