"""The flowchart as plain shapes, drawn in a few calls: for the minimap, and for a crowded view."""

from collections import defaultdict

from propcache import cached_property
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from flowmill_app.window import theme
from flowmill_app.window.canvas.scene import Diagram


class Overview:
    """A snapshot of the diagram as rectangles and lines. Create a new one after each change."""

    def __init__(self, diagram: Diagram) -> None:
        self._diagram = diagram

    @cached_property
    def extent(self) -> QRectF:
        """The approximate bounds of the level, taken from the nodes' centres."""
        xs, ys = zip(*self._centres or [(0, 0)], strict=True)
        nodes = QRectF(min(xs), min(ys), max(xs) - min(xs) + 1, max(ys) - min(ys) + 1)
        return nodes.united(self._diagram.extent(self._diagram.notes.values()))

    @cached_property
    def _centres(self) -> list[tuple[float, float]]:
        return [(item.point.x(), item.point.y()) for item in self._diagram.nodes.values()]

    def count_within(self, rect: QRectF) -> int:
        left, top, right, bottom = rect.left(), rect.top(), rect.right(), rect.bottom()
        return sum(left < x < right and top < y < bottom for x, y in self._centres)

    @cached_property
    def _shapes(self) -> tuple[dict[str, list[QRectF]], list[QRectF], list[QLineF], list[QLineF]]:
        tiles: dict[str, list[QRectF]] = defaultdict(list)
        selected, crosses = [], []
        for item in self._diagram.nodes.values():
            tile = item.tile.translated(item.point)
            tiles[item.info.section].append(tile)
            if item.is_selected:
                selected.append(tile.adjusted(-14, -14, 14, 14))
            if item.status.state == "failed":
                wide = tile.adjusted(-20, -20, 20, 20)
                crosses.append(QLineF(wide.topLeft(), wide.bottomRight()))
                crosses.append(QLineF(wide.topRight(), wide.bottomLeft()))
        return tiles, selected, crosses, [item.line for item in self._diagram.links.values()]

    def paint(self, painter: QPainter) -> None:
        colours = theme.colours()
        tiles, selected, crosses, links = self._shapes
        painter.setPen(Qt.PenStyle.NoPen)
        for note in self._diagram.notes.values():
            tint = QColor(note.colour)
            tint.setAlphaF(0.16)
            painter.fillRect(note.body, tint)
        if links:
            painter.setPen(_screen_pen(colours.link, 1))
            painter.drawLines(links)
        painter.setPen(Qt.PenStyle.NoPen)
        for section, rects in tiles.items():
            painter.setBrush(theme.section_colour(section))
            painter.drawRects(rects)
        if selected:
            painter.setPen(_screen_pen(colours.accent, 1))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRects(selected)
        if crosses:
            painter.setPen(_screen_pen(colours.error, 2))
            painter.drawLines(crosses)


def _screen_pen(colour: QColor, pixels: float) -> QPen:
    pen = QPen(colour, pixels)
    pen.setCosmetic(True)
    return pen
