"""Small widgets that the window's panels and dialogs share."""

import datetime as dt
import html
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from PySide6.QtCore import QLocale, QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QAction, QIcon, QKeyEvent, QPainter
from PySide6.QtWidgets import (
    QAbstractItemView,
    QApplication,
    QBoxLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QMenu,
    QPushButton,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolButton,
    QVBoxLayout,
    QWidget,
    QWidgetAction,
)

from flowmill import Message
from flowmill_app.window import theme

SECOND_LINE = DETAIL = Qt.ItemDataRole.UserRole
Index = QModelIndex | QPersistentModelIndex
Box = TypeVar("Box", bound=QBoxLayout)
LayoutItem = QWidget | QLayout | tuple[QWidget | QLayout | None, int] | None
Margins = tuple[int, int, int, int]
_NO_MARGINS, _STYLE_MARGINS = (0, 0, 0, 0), (-1, -1, -1, -1)
ROOT = QModelIndex()
ENTER_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
_LIST_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


def label(text: str = "", role: str = "", *, wrap: bool = False, **properties: Any) -> QLabel:
    """Create a label that never reads its text as HTML. Roles are those of the style sheet."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap, **properties)
    widget.setProperty("role", role)
    return widget


def tooltip(text: str) -> str:
    """Escape a text for a tooltip, which Qt might otherwise read as HTML."""
    return f'<p style="white-space: pre-wrap">{html.escape(text)}</p>' if text else ""


def literal(text: str) -> str:
    """Escape a text for a menu or a button, where a single ampersand marks a shortcut."""
    return text.replace("&", "&&")


def duration_text(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else str(dt.timedelta(seconds=round(seconds)))


def size_text(size: int) -> str:
    return QLocale.c().formattedDataSize(size, 1, QLocale.DataSizeFormat.DataSizeTraditionalFormat)


def gravest_first(messages: Iterable[Message]) -> list[Message]:
    return sorted(messages, key=lambda message: ("error", "warning", "info").index(message.level))


def button(
    title: str, clicked: Callable[[], object], role: str = "", **properties: Any
) -> QPushButton:
    widget = QPushButton(title, autoDefault=False, **properties)
    widget.setProperty("role", role)
    widget.clicked.connect(lambda: clicked())
    return widget


def icon_button(
    icon: str, name: str, clicked: Callable[[], object], colour: str = "muted"
) -> QToolButton:
    widget = QToolButton(autoRaise=True, icon=theme.icon(icon, colour), accessibleName=name)
    widget.setToolTip(tooltip(name))
    widget.clicked.connect(lambda: clicked())
    return widget


def popup_menu(parent: QWidget) -> QMenu:
    """Create a menu that deletes itself when it closes. Show it with `popup`."""
    menu = QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return menu


def add_entry(
    menu: QMenu, title: str, run: Callable[[], object], icon: str = "", enabled: bool = True
) -> QAction:
    # PySide never frees an object that Qt made once one of its signals is connected from Python.
    action = QAction(theme.icon(icon) if icon else QIcon(), literal(title), menu, enabled=enabled)
    action.triggered.connect(lambda: run())
    menu.addAction(action)
    return action


def start_section(menu: QMenu, heading: str) -> None:
    """Begin a group of entries, under a heading."""
    menu.addSeparator()
    # The text of a disabled entry would be too faint to read.
    title, entry = label(heading, "muted"), QWidgetAction(menu)
    title.setContentsMargins(16, 2, 16, 2)
    entry.setDefaultWidget(title)
    entry.setEnabled(False)
    menu.addAction(entry)


def discard(widget: QWidget) -> None:
    """Delete a widget, safely even from inside one of its own slots."""
    widget.hide()
    widget.deleteLater()


def stack(
    owner: QWidget | None = None, spacing: int = 3, margins: Margins = _NO_MARGINS
) -> QVBoxLayout:
    """Create a vertical layout, by default without margins."""
    layout = QVBoxLayout(owner) if owner else QVBoxLayout()
    layout.setContentsMargins(*margins)
    layout.setSpacing(spacing)
    return layout


def strip(
    owner: QWidget | None = None, spacing: int = 4, margins: Margins = _NO_MARGINS
) -> QHBoxLayout:
    """Create a horizontal layout, by default without margins."""
    layout = QHBoxLayout(owner) if owner else QHBoxLayout()
    layout.setContentsMargins(*margins)
    layout.setSpacing(spacing)
    return layout


def pack(layout: Box, *items: LayoutItem) -> Box:
    """Append widgets and layouts to a layout, and return it.

    `(item, 1)` gives an item that share of the spare room, and None leaves the spare room empty.
    """
    for item in items:
        child, stretch = item if isinstance(item, tuple) else (item, 0)
        if child is None:
            layout.addStretch(stretch)
        elif isinstance(child, QWidget):
            layout.addWidget(child, stretch)
        else:
            layout.addLayout(child, stretch)
    return layout


def row(*items: LayoutItem, spacing: int = -1, margins: Margins = _STYLE_MARGINS) -> QHBoxLayout:
    """Pack items side by side, by default with the style's spacing and margins."""
    return pack(strip(None, spacing, margins), *items)


def pile(*items: LayoutItem, spacing: int = -1, margins: Margins = _STYLE_MARGINS) -> QVBoxLayout:
    """Pack items from top to bottom, by default with the style's spacing and margins."""
    return pack(stack(None, spacing, margins), *items)


class SearchField(QLineEdit):
    """A search field whose arrow keys move through the list that it filters."""

    def __init__(self, prompt: str, matches: QAbstractItemView) -> None:
        super().__init__(placeholderText=prompt, clearButtonEnabled=True, accessibleName=prompt)
        self.addAction(theme.icon("magnify", "muted"), QLineEdit.ActionPosition.LeadingPosition)
        self._matches = matches

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _LIST_KEYS:
            QApplication.sendEvent(self._matches, event)
        else:
            super().keyPressEvent(event)


class TwoLineDelegate(QStyledItemDelegate):
    """A delegate that draws an item's SECOND_LINE, muted, under its text."""

    def __init__(self, view: QAbstractItemView, padding: int = 3) -> None:
        super().__init__(view)
        self._view, self._padding = view, padding

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        lines = 2 if index.data(SECOND_LINE) else 1
        return QSize(100, self._view.fontMetrics().height() * lines + 2 * self._padding + 1)

    def paint(self, painter: QPainter, option: Any, index: Index) -> None:
        if not index.data(SECOND_LINE):
            super().paint(painter, option, index)
            return
        self.initStyleOption(option, index)
        option.text = ""
        self._view.style().drawControl(
            QStyle.ControlElement.CE_ItemViewItem, option, painter, self._view
        )
        edge = self._padding
        area = option.rect.adjusted(option.decorationSize.width() + 8 + edge, edge, -edge, -edge)
        for text, colour, place in (
            (index.data(), theme.colours().text, Qt.AlignmentFlag.AlignTop),
            (index.data(SECOND_LINE), theme.colours().muted, Qt.AlignmentFlag.AlignBottom),
        ):
            fitting = option.fontMetrics.elidedText(text, Qt.TextElideMode.ElideRight, area.width())
            painter.setPen(colour)
            painter.drawText(area, place, fitting)


class DetailDelegate(QStyledItemDelegate):
    """A delegate that writes a muted detail to the right of each item."""

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        """Fix the height, which the style sheet would change once the list is shown."""
        return QSize(super().sizeHint(option, index).width(), option.fontMetrics.height() + 7)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        metrics = option.fontMetrics
        room = option.rect.adjusted(metrics.horizontalAdvance(index.data()) + 40, 0, -6, 0)
        detail = metrics.elidedText(index.data(DETAIL), Qt.TextElideMode.ElideRight, room.width())
        painter.save()
        painter.setPen(theme.colours().muted)
        painter.drawText(room, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, detail)
        painter.restore()
