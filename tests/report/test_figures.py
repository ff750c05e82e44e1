import plotly.graph_objects as go
import pytest

from moim.core.errors import MoimError
from moim.report.figures import figure


@pytest.mark.parametrize("kind", ["map", "pca", "sizes", "trend", "agreement", "scores", "variance"])
def test_figures_are_plotlys_with_text_masked_and_literal(make_data, kind):
    chart = figure(make_data(n=60, tag="<i>010-9876-5432"), kind)
    assert isinstance(chart, go.Figure)
    assert len(chart.data) == (6 if kind in ("map", "pca", "trend") else 1)
    assert "9876-5432" not in chart.to_json()
    assert "<i>" not in str(chart.to_plotly_json())


def test_the_map_draws_each_row_in_its_group(make_data):
    data = make_data(n=60)
    trace = figure(data).data[1]
    assert trace.name == "환불 요청"
    assert list(trace.x) == list(data.rows.coordinates[1::6, 0])
    assert trace.text[0].startswith("Row 2<br>환불 요청 문의 no1.")


def test_a_figure_that_cannot_be_had_says_why(make_assigned):
    for kind, cure in [("pie", "choose one of map"), ("scores", "analyze"), ("agreement", "analyze")]:
        with pytest.raises(MoimError, match=cure):
            figure(make_assigned([0.1] * 6), kind)
