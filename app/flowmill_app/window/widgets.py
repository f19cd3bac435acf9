"""Small widgets that the window's panels and dialogs share."""

from __future__ import annotations

import html
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QApplication,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QPushButton,
    QWidget,
)

from flowmill_app.window import theme

_LIST_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """Never reads its text as HTML. The roles are those of the theme's style sheet."""
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setProperty("role", role)
    return made


def tooltip(text: str) -> str:
    """Qt would read a tooltip that looks like HTML as HTML."""
    return f'<p style="white-space: pre-wrap">{html.escape(text)}</p>' if text else ""


def literal(text: str) -> str:
    """For menus and buttons, where a single ampersand marks a shortcut."""
    return text.replace("&", "&&")


def button(title: str, clicked: Callable[[], object], role: str = "") -> QPushButton:
    made = QPushButton(title, autoDefault=False)
    made.setProperty("role", role)
    made.clicked.connect(lambda: clicked())
    return made


def row(*widgets: QWidget | None) -> QHBoxLayout:
    """None stands for the space that is left over."""
    layout = QHBoxLayout()
    for widget in widgets:
        if widget is None:
            layout.addStretch()
        else:
            layout.addWidget(widget)
    return layout


class SearchField(QLineEdit):
    """The arrow keys move through the list that it filters, while typing goes on."""

    def __init__(self, prompt: str, matches: QAbstractItemView) -> None:
        super().__init__(placeholderText=prompt, clearButtonEnabled=True)
        self.setAccessibleName(prompt)
        self.addAction(theme.icon("magnify", "muted"), QLineEdit.ActionPosition.LeadingPosition)
        self._matches = matches

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _LIST_KEYS:
            QApplication.sendEvent(self._matches, event)
        else:
            super().keyPressEvent(event)
