"""A chart as pixels for a screen, with the place of each mark for pointing at it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import path

from flowmill._util.messages import counted
from flowmill.charting import formatting
from flowmill.charting.chart import Axis, Chart
from flowmill.charting.drawing import DPI, draw
from flowmill.charting.positions import MarkId
from flowmill.charting.style import Look, drawing_in
from flowmill.charting.zoom import Zoom

# Left, top, right and bottom, in pixels from the picture's top left corner.
Rectangle = tuple[float, float, float, float]
_REACH = 14


@dataclass(frozen=True, eq=False)
class Picture:
    """A drawn chart, with the outline of each mark."""

    chart: Chart
    zoom: Zoom
    # Rows of red, green, blue and alpha bytes.
    pixels: Any
    panels: list[Rectangle]
    # The corners of each mark in view, or its one point.
    outlines: dict[MarkId, Any]
    # A Rectangle for each of the outlines, in their order.
    bounds: Any

    def mark_at(self, x: float, y: float) -> MarkId | None:
        if not self.outlines:
            return None
        marks, (left, top, right, bottom) = list(self.outlines), self.bounds.T
        distances = np.hypot(x - np.clip(x, left, right), y - np.clip(y, top, bottom))
        if self.chart.kind == "pie" or (self.chart.kind == "map" and self.chart.x.labels):
            under = (m for m in marks if path.Path(self.outlines[m]).contains_point((x, y)))
            return next(under, None)
        if self.chart.kind == "area":
            # The layer under the pointer is the one whose upper edge is next above it.
            nearest = abs(left - x) <= abs(left - x).min() + 0.01
            distances = np.where(nearest & (top <= y), (y - top) / 1000, distances)
        closest = int(distances.argmin())
        return marks[closest] if distances[closest] <= _REACH else None

    def marks_in(self, area: Rectangle) -> set[MarkId]:
        touched = _touching(self.bounds, area)
        return {mark for mark, is_in in zip(self.outlines, touched, strict=True) if is_in}


def _touching(bounds: Any, area: Rectangle) -> Any:
    left, top, right, bottom = bounds.T
    return (right >= area[0]) & (bottom >= area[1]) & (left <= area[2]) & (top <= area[3])


def picture_of(
    chart: Chart, look: Look, width: int, height: int, sharpness: float, zoom: Zoom
) -> Picture:
    """Draw a chart for a screen that has `sharpness` device pixels for each logical one."""
    with drawing_in(look):
        figure, panels = draw(chart, look, width, height, zoom)
        figure.set_dpi(DPI * sharpness)
        canvas: Any = figure.canvas
        canvas.draw()
    areas: list[Rectangle] = []
    outlines, bounds = {}, []
    for panel in panels:
        left, bottom, right, top = np.array(panel.axes.bbox.extents) / sharpness
        areas.append((left, height - top, right, height - bottom))
        if not panel.outlines:
            continue
        starts = np.cumsum([0, *map(len, panel.outlines.values())])
        corners = [point for outline in panel.outlines.values() for point in outline]
        points = panel.axes.transData.transform(corners) / sharpness * (1, -1) + (0, height)
        around = np.hstack(
            [edge.reduceat(points, starts[:-1]) for edge in (np.minimum, np.maximum)]
        )
        marks = list(panel.outlines)
        seen = np.flatnonzero(_touching(around + np.array([-1, -1, 1, 1]), areas[-1]))
        outlines.update({marks[i]: points[starts[i] : starts[i + 1]] for i in seen})
        bounds.append(around[seen].clip(areas[-1][:2] * 2, areas[-1][2:] * 2))
    pixels = np.array(canvas.buffer_rgba())
    return Picture(chart, zoom, pixels, areas, outlines, np.vstack([np.empty((0, 4)), *bounds]))


def described(chart: Chart, mark: MarkId) -> str:
    """Describe a mark's values, one to a line."""
    series, index = chart.series[mark[0]], mark[1]
    x, y = series.x[index], series.y[index] or 0
    facts = [
        (axis.title, _place_text(axis, at))
        for axis, at in ((chart.panels, series.panel), (chart.colours, series.colour), (chart.x, x))
        if axis.labels or axis.scale != "category"
    ]
    if series.boxes:
        box = series.boxes[index]
        facts += [
            ("Upper whisker", _number(box.upper_whisker, chart.y.format)),
            ("Upper quartile", _number(box.upper_quartile, chart.y.format)),
            ("Median", _number(y, chart.y.format)),
            ("Lower quartile", _number(box.lower_quartile, chart.y.format)),
            ("Lower whisker", _number(box.lower_whisker, chart.y.format)),
        ]
    else:
        facts.append((chart.y.title, _place_text(chart.y, y)))
    if series.values:
        facts.append((chart.value_title, _number(series.values[index] or 0, chart.value_format)))
    if chart.kind == "pie":
        facts.append(("Share", f"{y / sum(value or 0 for value in series.y):.1%}"))
    lines = [f"{name}: {value}" if name else value for name, value in dict.fromkeys(facts) if value]
    if series.rows and series.rows[index] > 1 and chart.y.title != "Number of rows":
        lines.append(counted(series.rows[index], "row"))
    return "\n".join(lines)


def _place_text(axis: Axis, place: float) -> str:
    if axis.scale == "category":
        return axis.labels[int(place)]
    # Ranges of 1 around whole numbers hold just that number.
    if axis.bins and (axis.bins.width, axis.bins.start % 1) != (1, 0.5):
        half = axis.bins.width / 2
        ends = (
            (place / 10**half, place * 10**half)
            if axis.logarithmic
            else (place - half, place + half)
        )
        return " to ".join(_value_text(axis, round(end, 12)) for end in ends)
    return _value_text(axis, place)


def _number(value: float, code: str) -> str:
    return formatting.in_format([value], code)[0] if code else formatting.number(value)


def _value_text(axis: Axis, value: float) -> str:
    if axis.format:
        write = formatting.moments_in_format if axis.scale == "moment" else formatting.in_format
        return write([value], axis.format)[0]
    if axis.scale == "moment":
        return ("Week of " if axis.period == "week" else "") + formatting.moment(value, axis.period)
    if formatting.is_label(axis.column):
        return f"{value:z.15g}"
    if axis.percent:
        return f"{formatting.number(value * 100)}%"
    has_more_digits = abs(value) < 1000 and abs(round(value, 2) - value) > abs(value) * 1e-9
    return f"{value:.6g}" if has_more_digits else formatting.number(value)
