"""Paints a value so that nothing about it is hidden or misleading."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QFont, QFontMetrics, QPainter

from flowmill.values.types import NUMERIC, TypeName
from flowmill_app.window import theme

PADDING = 7
_MOST_ALIGNED_DECIMALS = 6
MISSING = "missing"
LEFT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft
RIGHT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight
# Spaces at either end, control characters, and those that show as nothing or reorder the text.
_UNSEEN = re.compile(
    r"(^ +|(?<! ) +\Z|[\x00-\x1f\x7f-\xa0\u200b\u2028-\u202f\u2066-\u2069\ufeff]+)"
)
_MARKS = {" ": "·", "\n": "¶", "\r": "¶", "\t": "→", "\xa0": "°", "\u202f": "°"}


def marked_parts(text: str) -> list[str]:
    """The text in parts. Every second one is marks for characters that could not be seen."""
    parts = _UNSEEN.split(text)
    for index in range(1, len(parts), 2):
        unseen = parts[index].replace("\r\n", "\n")
        parts[index] = "".join(_MARKS.get(character, "¤") for character in unseen)
    return parts


def one_line(text: str) -> str:
    return "".join(marked_parts(text))


def decimals_in(texts: Iterable[str | None]) -> int:
    """The decimal places at which a column's numbers line up, or 0 if they have too many."""
    most = max((len(text.partition(".")[2]) for text in texts if text), default=0)
    return most if most <= _MOST_ALIGNED_DECIMALS else 0


def _indent(text: str, decimals: int, metrics: QFontMetrics) -> int:
    _, point, fraction = text.partition(".")
    lacking = ("" if point or not decimals else ".") + "0" * (decimals - len(fraction))
    return metrics.horizontalAdvance(lacking)


def fitted_number(text: str, metrics: QFontMetrics, width: int) -> str:
    """Only decimal places may be cut off. A number that would lose more is not shown at all."""
    if metrics.horizontalAdvance(text) <= width:
        return text
    cut = metrics.elidedText(text, Qt.TextElideMode.ElideRight, width)
    return cut if "." in cut and "e" not in text else "###"


def width_for(texts: Sequence[str | None], kind: TypeName, metrics: QFontMetrics) -> int:
    shown = sorted((MISSING if text is None else text for text in texts), key=len)[-4:]
    if kind in NUMERIC and (decimals := decimals_in(texts)):
        whole = max(len(text.partition(".")[0]) for text in texts if text)
        shown.append(f"{'0' * whole}.{'0' * decimals}")
    widths = (metrics.horizontalAdvance(one_line(text[:80])) for text in shown)
    return max(widths, default=0) + 2 * PADDING + 4


class CellPainter:
    def __init__(self, painter: QPainter, font: QFont) -> None:
        self._painter, self._font, self._metrics = painter, font, QFontMetrics(font)
        self._italic, self._colours = QFont(font), theme.colours()
        self._italic.setItalic(True)
        painter.setFont(font)

    def paint(self, cell: QRect, text: str | None, kind: TypeName, decimals: int) -> None:
        painter, inside = self._painter, cell.adjusted(PADDING, 0, -PADDING, 0)
        if text is None:
            painter.setFont(self._italic)
            painter.setPen(self._colours.muted)
            painter.drawText(inside, RIGHT if kind in NUMERIC else LEFT, MISSING)
            painter.setFont(self._font)
        elif kind in NUMERIC:
            spare = max(inside.width() - self._metrics.horizontalAdvance(text), 0)
            inside.adjust(0, 0, -min(_indent(text, decimals, self._metrics), spare), 0)
            painter.setPen(self._colours.text)
            painter.drawText(inside, RIGHT, fitted_number(text, self._metrics, inside.width()))
        else:
            self._paint_text(inside, marked_parts(text) if text else ["", '""'])

    def _paint_text(self, room: QRect, parts: list[str]) -> None:
        for index, part in enumerate(parts):
            shown = self._metrics.elidedText(part, Qt.TextElideMode.ElideRight, room.width())
            self._painter.setPen(self._colours.warning if index % 2 else self._colours.text)
            self._painter.drawText(room, LEFT, shown)
            if shown != part or index + 1 == len(parts):
                return
            room.setLeft(room.left() + self._metrics.horizontalAdvance(part))
