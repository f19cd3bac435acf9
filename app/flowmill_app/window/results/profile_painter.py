"""Paints a column's profile in its header, and tells what a click on it points at."""

from PySide6.QtCore import QPoint, QRect, QRectF, Qt
from PySide6.QtGui import QFontMetrics, QPainter

from flowmill.inspection.figures import figure_text
from flowmill.inspection.profiles import Profile
from flowmill.values.types import NUMERIC, TypeName
from flowmill_app.window import theme
from flowmill_app.window.results.cells import LEFT, RIGHT, one_line
from flowmill_app.window.results.view_state import Filter, value_filter

LINES = 8
_GAP = 6
_LONGEST_TEXT = 80


def widest_line(kind: TypeName) -> str:
    """Return a line as wide as those that a profile of this type usually has."""
    return "from  2024-12-31 00:00:00" if kind == "datetime" else "median  0,000,000.00"


def short(value: str) -> str:
    return one_line(value[:_LONGEST_TEXT]) or '""'


def facts(profile: Profile) -> dict[str, str]:
    """Return a profile's figures by name, from the top line to the bottom one."""
    ends = {"from": profile.minimum, "to": profile.maximum}
    about = "" if profile.distinct_is_exact else "about "
    return {
        **{name: short(value) for name, value in ends.items() if value is not None},
        **{name: figure_text(value) for name, value in profile.figures.items()},
        "distinct": f"{about}{profile.distinct:,}",
        "missing": f"{profile.missing:,}",
    }


def _chart_lines(kind: TypeName) -> int:
    # A number's range takes one line and its sum, mean and median three. Other ranges take two.
    return 2 if kind in NUMERIC else 4


def filter_at(
    point: QPoint, line: QRect, profile: Profile, column: str, kind: TypeName
) -> Filter | None:
    """Return the filter for the bar, value or count of missing values at a point."""
    row = (point.y() - line.top()) // line.height()
    if row == LINES - 1 and profile.missing:
        return value_filter(column, kind, None)
    if not 0 <= row < _chart_lines(kind):
        return None
    if row < len(profile.top):
        return value_filter(column, kind, profile.top[row][0])
    bar = (point.x() - line.left()) * len(profile.histogram) // max(line.width(), 1)
    if bar not in profile.bar_ends:
        return None
    low, high = profile.bar_ends[bar]
    return value_filter(column, kind, low) if low == high else Filter(column, "between", low, high)


def paint_line(painter: QPainter, room: QRect, text: str, at_right: str = "") -> None:
    metrics = painter.fontMetrics()
    left = room.width() - (metrics.horizontalAdvance(at_right) + 4 if at_right else 0)
    painter.drawText(room, LEFT, metrics.elidedText(text, Qt.TextElideMode.ElideRight, left))
    painter.drawText(room, RIGHT, at_right)


def paint_profile(painter: QPainter, line: QRect, profile: Profile | None, kind: TypeName) -> None:
    colours, metrics = theme.colours(), painter.fontMetrics()
    painter.setPen(colours.muted)
    if profile is None:
        paint_line(painter, line, "Counting…")
        return
    _paint_chart(painter, line, profile, _chart_lines(kind))
    lines = facts(profile)
    if kind in NUMERIC and "from" in lines:
        # The parts' widths are rounded, so together they may be a little wider.
        half = (line.width() - metrics.horizontalAdvance(" to ")) // 2 - 2
        ends = lines.pop("from"), lines.pop("to")
        if metrics.horizontalAdvance("".join(ends)) > 2 * half:
            ends = fitted(ends[0], kind, metrics, half), fitted(ends[1], kind, metrics, half)
        lines = {" to ".join(ends): "", **lines}
    for row, (name, value) in enumerate(lines.items(), LINES - len(lines)):
        painter.setPen(colours.warning if name == "missing" and profile.missing else colours.muted)
        room = line.width() - metrics.horizontalAdvance(name) - _GAP
        shown = value if name in ("distinct", "missing") else fitted(value, kind, metrics, room)
        paint_line(painter, line.translated(0, row * line.height()), name, shown)


def fitted(value: str, kind: TypeName, metrics: QFontMetrics, width: int) -> str:
    """Shorten a value to a width, never in the middle of a date or of a number's whole part."""
    if kind == "text":
        return metrics.elidedText(value, Qt.TextElideMode.ElideRight, width)
    shorter = [value]
    if kind in NUMERIC and value:
        whole, point, places = value.partition(".")
        if "e" not in value:
            shorter += [f"{whole}{point}{places[:n]}…" for n in (4, 2, 1) if n < len(places)]
        shorter += [f"≈{float(value.replace(',', '')):.{digits}g}" for digits in (3, 1)]
    elif kind == "datetime":
        shorter += [value[:19], f"{value[:16]}…", value[:10]]
    else:
        shorter.append(f"{value.partition('.')[0]}…")
    return next((text for text in shorter if metrics.horizontalAdvance(text) <= width), "…")


def _paint_chart(painter: QPainter, line: QRect, profile: Profile, lines: int) -> None:
    colours, step = theme.colours(), line.height()
    ink = colours.accent.toRgb()
    ink.setAlpha(150 if profile.histogram else 60)
    tallest, height = max(profile.histogram, default=0), lines * step - 3
    for index, rows in enumerate(profile.histogram):
        width = line.width() / len(profile.histogram)
        # A bar of a few rows among millions must still be seen.
        bar = max(height * rows / tallest, 1.5) if rows else 0
        box = QRectF(line.left() + index * width, line.top() + height - bar, width - 1, bar)
        painter.fillRect(box, ink)
    painter.setPen(colours.text)
    for index, (value, rows) in enumerate(profile.top[:lines]):
        room = line.translated(0, index * step)
        width = max(room.width() * rows / profile.rows, 1)
        painter.fillRect(QRectF(room.left(), room.top() + 1, width, step - 2), ink)
        paint_line(painter, room, short(value), _share(rows, profile.rows))


def _share(rows: int, total: int) -> str:
    percent = 100 * rows / total
    return "<1%" if percent < 1 else ">99%" if 99 < percent < 100 else f"{percent:.0f}%"
