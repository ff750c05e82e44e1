"""The report's charts as plotly figures, for notebooks and slides."""

from collections.abc import Callable
from html import escape
from textwrap import wrap

import numpy as np
import plotly.graph_objects as go

from moim.core.errors import MoimError
from moim.core.types import Array
from moim.report.atlas import PALETTE, group_colours, name_spots, sample_rows
from moim.report.cells import row_numbers, shown_cells
from moim.report.data import Evidence, ReportData
from moim.report.ordering import by_size, kin_order
from moim.report.translation import for_reader
from moim.report.words import Words, number

# A figure is stored in the notebook with its hover texts, so it draws fewer rows than the report.
MAX_POINTS = 20_000
# SVG works everywhere and exports sharply, but past this many points only WebGL stays quick.
_SVG_POINTS = 5_000
# A figure cannot move names out of each other's way, so only the largest groups are named or given a trend line.
_NAMED = len(PALETTE)
_GREY = "#d3d7df"


def figure(data: ReportData, kind: str = "map", lang: str | None = None) -> go.Figure:
    """One chart of the opening level: "map", "pca", "sizes", "trend", "agreement", "scores" or "variance"."""
    if kind not in _CHARTS:
        raise MoimError(f"There is no figure {kind!r}; choose one of {', '.join(_CHARTS)}.")
    chart = _CHARTS[kind](*for_reader(data, lang))
    return chart.update_layout(template="plotly_white", margin={"t": 56, "r": 24, "b": 48, "l": 48})


def _literal(text: str) -> str:
    """plotly reads some markup in its texts."""
    return escape(text, quote=False)


def _names(data: ReportData) -> list[str]:
    return [_literal(group.name) for group in data.main.groups]


def _hover_texts(data: ReportData, words: Words, positions: Array) -> Array:
    columns = shown_cells(data, positions)[:8]
    texts = []
    for i, row in enumerate(row_numbers(data, positions)):
        lines = [words("row_n", row)]
        for column in columns:
            value = number(column.values[i])
            lines += wrap(value, 50, max_lines=5) if column.kind == "text" else [f"{column.name}: {value[:50]}"]
        texts.append("<br>".join(map(_literal, lines)))
    return np.array(texts, dtype=object)


def _scatter(data: ReportData, words: Words, points: Array, title: str) -> go.Figure:
    positions = sample_rows(data, MAX_POINTS)
    labels, hover = data.main.labels[positions], _hover_texts(data, words, positions)
    names, drawn = _names(data), points[positions]
    size = float(np.clip(60 / len(positions) ** 0.3, 3, 9))
    trace = go.Scatter if len(positions) <= _SVG_POINTS else go.Scattergl
    traces = []
    for group, colour in enumerate(group_colours(data)[data.level]):
        own = labels == group
        symbols = np.where(data.rows.outliers[positions[own]], 4, 0)  # plotly's cross and circle
        marker = {"color": colour, "size": size, "opacity": 0.8, "symbol": symbols}
        x, y = drawn[own].T
        traces.append(trace(x=x, y=y, mode="markers", name=names[group], marker=marker, text=hover[own]))
    if (loose := labels < 0).any():
        x, y = drawn[loose].T
        marker = {"color": _GREY, "size": size}
        traces.append(
            trace(x=x, y=y, mode="markers", name=words.for_script()["no_group"], marker=marker, text=hover[loose])
        )
    spots = name_spots(data.main, points, positions)
    annotations = [
        {"x": drawn[spot, 0], "y": drawn[spot, 1], "text": names[group], "showarrow": False, "bgcolor": "white"}
        for group in by_size(data.main.groups)[:_NAMED]
        if (spot := spots[group]) is not None
    ]
    if len(positions) < (total := data.n_grouped):
        title += "<br>" + words("sampled", len(positions), total=words("n_rows", total))
    layout = {"title": {"text": title, "font_size": 12}, "annotations": annotations, "height": 620}
    return go.Figure(traces, layout).update_traces(hoverinfo="text").update_layout(legend_itemsizing="constant")


def _map(data: ReportData, words: Words) -> go.Figure:
    chart = _scatter(data, words, data.rows.coordinates, words("tsne_warning"))
    return chart.update_xaxes(visible=False).update_yaxes(visible=False)


def _pca(data: ReportData, words: Words) -> go.Figure:
    if data.rows.pca is None:
        raise MoimError("This result has no PCA view; ask for the figure 'map'.")
    chart = _scatter(data, words, data.rows.pca, words("pca_note"))
    return chart.update_xaxes(title=words("axis_1")).update_yaxes(title=words("axis_2"), scaleanchor="x")


def _sizes(data: ReportData, words: Words) -> go.Figure:
    groups, names, colours = data.main.groups, _names(data), group_colours(data)[data.level]
    order = by_size(groups)
    sizes = [groups[i].size for i in order]
    bars = go.Bar(
        x=sizes, orientation="h", marker_color=[colours[i] for i in order], text=sizes, textposition="outside"
    )
    axis = {"tickvals": list(range(len(order))), "ticktext": [names[i] for i in order], "autorange": "reversed"}
    return go.Figure(bars, {"title": words("largest"), "yaxis": axis, "height": 160 + 26 * len(order)})


def _trend(data: ReportData, words: Words) -> go.Figure:
    names, colours = _names(data), group_colours(data)[data.level]
    lines = [
        go.Scatter(
            x=np.take(trend.periods, trend.drawn),
            y=np.take(trend.shares, trend.drawn),
            name=names[i],
            line_color=colours[i],
        )
        for i in by_size(data.main.groups)
        if (trend := data.main.groups[i].trend) and trend.drawn
    ]
    if not lines:
        raise MoimError("This result has no trend; analyse data that spans several dates, with date=COLUMN.")
    for line in lines[_NAMED:]:
        line.visible = "legendonly"
    return go.Figure(lines, {"title": words("trend"), "xaxis_type": "category", "yaxis_tickformat": ".0%"})


def _evidence(data: ReportData) -> Evidence:
    if data.evidence is None:
        raise MoimError("Assigned rows have no evidence of their own; ask the result of analyze for this figure.")
    return data.evidence


def _agreement(data: ReportData, words: Words) -> go.Figure:
    if (agreement := data.main.agreement) is None:
        raise MoimError("This result has no votes to show; ask the result of analyze for this figure.")
    order, names = kin_order(agreement), _names(data)
    cells = go.Heatmap(z=agreement[np.ix_(order, order)], zmin=0, zmax=1, colorscale=["#f7f8fa", "#1d4aa6"])
    axis = {"tickvals": list(range(len(order))), "ticktext": [names[i] for i in order]}
    layout = {"title": words("heat_title"), "xaxis": axis, "yaxis": axis | {"autorange": "reversed"}, "height": 620}
    return go.Figure(cells, layout)


def _scores(data: ReportData, words: Words) -> go.Figure:
    scores = _evidence(data).scores
    colours = [PALETTE[0] if k == len(data.main.groups) else _GREY for k in scores]
    bars = go.Bar(x=list(scores), y=list(scores.values()), marker_color=colours)
    return go.Figure(bars, {"title": words("why_k"), "xaxis_title": words("k_axis")})


def _variance(data: ReportData, words: Words) -> go.Figure:
    bars = go.Bar(x0=1, y=_evidence(data).variance, marker_color=PALETTE[0])
    layout = {"title": words("variance_title"), "xaxis_title": words("variance_axis"), "yaxis_tickformat": ".0%"}
    return go.Figure(bars, layout)


_CHARTS: dict[str, Callable[[ReportData, Words], go.Figure]] = {
    "map": _map,
    "pca": _pca,
    "sizes": _sizes,
    "trend": _trend,
    "agreement": _agreement,
    "scores": _scores,
    "variance": _variance,
}
