"""Lays a chart out with matplotlib: title, legend, panels and small print."""

import io
import math
import textwrap
from typing import Any

# Python lets a thread import a submodule while another is still importing its package, which
# matplotlib does not survive. Importing from the package first waits for that thread.
from matplotlib import image
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from flowmill.charting import formatting, ticks
from flowmill.charting.chart import Chart
from flowmill.charting.maps import draw_map
from flowmill.charting.marks import MARKERS, PAINTERS, Panel
from flowmill.charting.style import LIGHT, Look, drawing_in, use_fonts_for
from flowmill.charting.zoom import WHOLE, Zoom

DPI = 96
_MARGIN = 10
_UNDATED: dict[str, dict[str, Any]] = {
    "png": {"Software": None},
    "svg": {"Date": None, "Creator": None, "Type": None, "Format": None},
    "pdf": {"CreationDate": None},
}


def render(chart: Chart, format: str, width: int, height: int) -> bytes:
    """Draw a chart as the bytes of a PNG, SVG or PDF file."""
    if chart.kind == "picture" and format == "png":
        return chart.png
    file = io.BytesIO()
    with drawing_in(LIGHT):
        figure, _ = draw(chart, LIGHT, width, height)
        figure.savefig(file, format=format, dpi=2 * DPI, metadata=_UNDATED[format])
    return file.getvalue()


def natural_height(chart: Chart, width: int) -> int:
    """Choose the height of a chart on a page of this width."""
    if chart.kind == "picture":
        across, down = (int.from_bytes(chart.png[at : at + 4]) for at in (16, 20))
        return min(round(width * down / max(across, 1)), 800) or 300
    if chart.kind == "map":
        return min(round(0.65 * width), 800)
    rows, _ = _grid(len(chart.panels.labels), width, 500)
    listed = chart.x if chart.horizontal else chart.y
    lanes = 1 if chart.stacked else min(max(len(chart.colours.labels), 1), 2)
    least = 100 if chart.horizontal else 210 if rows == 1 else 160
    panel = max(22 * len(listed.labels) * lanes, least)
    return min(110 + rows * panel, 800)


def draw(
    chart: Chart, look: Look, width: float, height: float, zoom: Zoom = WHOLE
) -> tuple[Figure, list[Panel]]:
    """Lay a chart out as a figure. Call this, and use the figure, inside `drawing_in`."""
    use_fonts_for(chart.model_dump_json(exclude={"series", "png", "regions"}))
    look = look.with_palette(chart.palette)
    figure = Figure((width / DPI, height / DPI), DPI)
    FigureCanvasAgg(figure)
    if chart.kind == "picture":
        axes = figure.add_axes((0, 0, 1, 1))
        axes.imshow(image.imread(io.BytesIO(chart.png), "png"))
        axes.set_axis_off()
        _zoom_in(axes, zoom)
        return figure, [Panel(chart, look, axes, {}, (width, height))]
    top, bottom = _add_title_and_note(figure, chart, look, width, height)
    if not any(value is not None for each in chart.series for value in each.values or each.y):
        figure.text(0.5, 0.5, "Nothing to draw", ha="center", color=look.muted, size=11)
        return figure, []
    side = _add_legend(figure, chart, look, width, height, top)
    inner = width - side - _MARGIN, max(height - top - bottom, 40)
    figure.set_layout_engine(
        "constrained", rect=(4 / width, bottom / height, inner[0] / width, inner[1] / height)
    )
    return figure, _add_panels(figure, chart, look, inner, zoom)


def _add_title_and_note(
    figure: Figure, chart: Chart, look: Look, width: float, height: float
) -> tuple[float, float]:
    """Write the title and the small print, and give the height in pixels of each."""
    title = textwrap.wrap(formatting.printable(chart.title), max(int(width / 10), 9), max_lines=2)
    note = textwrap.wrap(formatting.printable(chart.note), max(int(width / 6.1), 9))
    left = _MARGIN / width
    figure.text(left, 1 - 8 / height, "\n".join(title), va="top", size=11, weight="bold")
    figure.text(left, 5 / height, "\n".join(note), va="bottom", size=7.5, color=look.muted)
    return 12 + 19 * len(title), 6 + 13 * len(note)


def _add_legend(
    figure: Figure, chart: Chart, look: Look, width: float, height: float, top: float
) -> float:
    """Add the legend at the right, and give its width in pixels."""
    is_pie = chart.kind == "pie"
    axis = chart.x if is_pie else chart.colours
    if not axis.labels or (len(axis.labels) == 1 and not axis.column):
        return 0
    labels = [formatting.shortened(text, 26 if width > 600 else 14) for text in axis.labels]
    if is_pie and len(chart.series) == 1:
        for x, y in zip(chart.series[0].x, chart.series[0].y, strict=True):
            if y is not None:
                labels[int(x)] += f": {formatting.mark_labels([y], chart.y.format)[0]}"
    has_shapes = chart.kind in ("line", "scatter", "map")
    handles = [
        Line2D(
            [],
            [],
            color=look.colour(axis, index),
            marker=MARKERS[index % len(MARKERS)] if has_shapes else "s",
            markersize=5 if has_shapes else 8,
            linestyle="-" if chart.kind == "line" else "",
        )
        for index in range(len(labels))
    ]
    legend = figure.legend(
        handles,
        labels,
        title=formatting.shortened(axis.title, 26),
        loc="center right" if is_pie else "upper right",
        bbox_to_anchor=(1, 0.5 if is_pie else 1 - top / height),
        alignment="left",
        handlelength=1.4,
        handletextpad=0.5,
        borderaxespad=0.6,
        labelspacing=0.5 if height > 260 else 0.2,
    )
    legend.set_in_layout(False)
    legend.get_title().set_color(look.muted)
    taken = min(legend.get_window_extent().width, width / 2)
    if is_pie and len(chart.panels.labels) < 2:
        # The pie and its legend stay together in the middle.
        spare = max(width - taken - height - 20, 0)
        legend.set_bbox_to_anchor((1 - spare / 2 / width, 0.5))
    return float(taken) + 4


def _grid(count: int, width: float, height: float) -> tuple[int, int]:
    """Choose the rows and columns in which panels come out largest."""
    count = max(count, 1)
    shapes = ((math.ceil(count / columns), columns) for columns in range(1, count + 1))
    return max(shapes, key=lambda shape: min(height / shape[0], width / shape[1] / 1.3))


def _add_panels(
    figure: Figure, chart: Chart, look: Look, inner: tuple[float, float], zoom: Zoom
) -> list[Panel]:
    names = chart.panels.labels or [""]
    rows, columns = _grid(len(names), *inner)
    size = max(inner[0] - 70, 30) / columns, max(inner[1] - 45, 30) / rows - 20 * (rows > 1)
    size = size[0], max(size[1], 10)
    panels: list[Panel] = []
    for number, name in enumerate(names):
        first = panels[0].axes if panels else None
        axes = figure.add_subplot(rows, columns, number + 1, sharex=first, sharey=first)
        axes.set_title(formatting.shortened(name, max(int(size[0] / 7.5), 6)))
        series = {i: each for i, each in enumerate(chart.series) if each.panel == number}
        panels.append(Panel(chart, look, axes, series, size))
    shades: Any = None
    if chart.kind == "map":
        shades = draw_map(panels[0])
        _zoom_in(panels[0].axes, zoom)
    else:
        for panel in panels:
            PAINTERS[chart.kind](panel)
        if chart.kind != "pie":
            _scale(panels, zoom, columns)
        if chart.kind == "heat_map":
            shades = panels[0].axes.collections[0]
    if shades is not None:
        every = [panel.axes for panel in panels]
        bar = figure.colorbar(shades, ax=every, pad=0.015, aspect=size[1] * rows / 12)
        bar.formatter = ticks.NumberLabels(code=chart.value_format)
        bar.set_label(formatting.shortened(chart.value_title or chart.y.title, int(inner[1] / 7)))
        bar.outline.set_visible(False)
    return panels


def _scale(panels: list[Panel], zoom: Zoom, columns: int) -> None:
    chart, look, first = panels[0].chart, panels[0].look, panels[0].axes
    across, upward = (chart.y, chart.x) if chart.horizontal else (chart.x, chart.y)
    if across.logarithmic:
        first.set_xscale("log")
    if upward.logarithmic:
        first.set_yscale("log")
    first.autoscale_view()
    if across.scale == "category":
        first.set_xlim(-0.5, len(across.labels) - 0.5)
    if upward.scale == "category":
        first.set_ylim(len(upward.labels) - 0.5, -0.5)
    xs, ys = ([p for each in chart.series for p in getattr(each, side)] for side in "xy")
    if chart.horizontal:
        xs, ys = ys, xs
    for axis, places, limits, limit in (
        (across, xs, first.get_xlim, first.set_xlim),
        (upward, ys, first.get_ylim, first.set_ylim),
    ):
        if axis.scale == "moment":
            # Matplotlib knows no dates outside the years 1 to 9999.
            low, high = limits() if len(set(places)) > 1 else (places[0] - 1, places[0] + 1)
            limit(max(low, -719_162), min(high, 2_932_896))
    _zoom_in(first, zoom)
    width, height = panels[0].size
    for number, panel in enumerate(panels):
        axes = panel.axes
        ticks.label_axis(axes.xaxis, across, width, [] if across.bins else xs)
        ticks.label_axis(axes.yaxis, upward, height, ys)
        is_lowest, is_leftmost = number + columns >= len(panels), number % columns == 0
        axes.tick_params(labelbottom=is_lowest, labelleft=is_leftmost)
        axes.xaxis.get_offset_text().set_visible(is_lowest)
        # In a low picture, labels that speak for themselves go without a title.
        is_plain = height < 130 and across.scale != "number" and chart.kind != "heat_map"
        if number >= (len(panels) - 1) // columns * columns and not is_plain:
            axes.set_xlabel(formatting.shortened(across.title, max(int(width / 7), 8)))
        if is_leftmost:
            lines = textwrap.wrap(
                formatting.printable(upward.title),
                max(int(height / 6.5), 12),
                max_lines=2,
                placeholder="…",
            )
            axes.set_ylabel("\n".join(lines))
        axes.yaxis.grid(upward.scale != "category")
        axes.xaxis.grid(chart.horizontal or chart.kind == "scatter")
        axes.spines["bottom"].set_visible(upward.scale != "category")
        if chart.guide != "none":
            slope = float(chart.guide == "diagonal")
            axes.axline((0, 0), slope=slope, color=look.muted, lw=0.9, ls="--")


def _zoom_in(axes: Any, zoom: Zoom) -> None:
    """Apply a zoom. This also fixes the limits, so that a guide line does not widen them."""
    for line, limit, span in (
        (axes.xaxis, axes.set_xlim, zoom.across),
        (axes.yaxis, axes.set_ylim, zoom.upward),
    ):
        scale = line.get_transform()
        low, high = scale.transform(line.get_view_interval())
        limit(*scale.inverted().transform([low + (high - low) * share for share in span]))
