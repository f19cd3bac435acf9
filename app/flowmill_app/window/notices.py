"""Brief notices at the window's lower right, and banners for what holds until it is changed."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QPoint, Qt, QTimer
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent, QMouseEvent
from PySide6.QtWidgets import QFrame, QToolButton, QWidget

from flowmill_app.window import theme
from flowmill_app.window.widgets import button, discard, label, row

_MOST_AT_ONCE = 3
_WIDEST_TEXT = 320
_SHORTEST_MS = {"info": 2000, "warning": 5000, "error": 6000}
_MS_PER_LETTER = 40
_MARGIN = 16


def _picture(level: str) -> QToolButton:
    # Unlike a label's pixmap, a button's icon follows the theme and the screen's density.
    picture = QToolButton(autoRaise=True, icon=theme.level_icon(level), accessibleName=level)
    picture.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    picture.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
    return picture


class Toast(QFrame):
    """A notice that goes after its reading time or a click, and stays while it is pointed at."""

    def __init__(self, parent: QWidget, level: str, text: str, gone: Callable[[Toast], None]):
        super().__init__(parent)
        self.level, self.text, self._gone = level, text, gone
        self.setProperty("role", "card")
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents, level == "info")
        words = label(text, wrap=True)
        words.setFixedWidth(min(words.fontMetrics().horizontalAdvance(text) + 8, _WIDEST_TEXT))
        self.setLayout(row(_picture(level), words))
        self.adjustSize()
        reading_ms = _SHORTEST_MS[level] + _MS_PER_LETTER * len(text)
        QTimer(self, interval=reading_ms, timeout=self._expire).start()

    def _expire(self) -> None:
        if not self.underMouse():
            self._gone(self)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._gone(self)


class Notices(QObject):
    """The stack of toasts at the window's lower right."""

    def __init__(self, over: QWidget, beside: QWidget) -> None:
        super().__init__(over)
        self._over, self._form = over, beside
        self.toasts: list[Toast] = []
        over.installEventFilter(self)

    def show(self, level: str, text: str) -> None:
        for place, toast in enumerate(reversed(self.toasts.copy()), start=1):
            if toast.text == text or place >= _MOST_AT_ONCE:
                self._remove(toast)
        toast = Toast(self._over, level, text, self._remove)
        self.toasts.append(toast)
        self._arrange()
        toast.show()
        QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(toast, text))

    def withdraw(self, text: str) -> None:
        """Take back a notice that no longer holds."""
        for toast in [toast for toast in self.toasts if toast.text == text]:
            self._remove(toast)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._arrange()
        return False

    def _remove(self, toast: Toast) -> None:
        if toast in self.toasts:
            self.toasts.remove(toast)
            discard(toast)
            self._arrange()

    def _arrange(self) -> None:
        edge, form = self._over.width(), self._form
        form_left = self._over.mapFromGlobal(form.mapToGlobal(QPoint())).x()
        # Beside the form, whose foot holds its messages and its Execute button.
        right = form_left if form.isVisible() and edge / 2 < form_left < edge else edge
        bottom = self._over.height() - _MARGIN
        for toast in reversed(self.toasts):
            toast.move(right - toast.width() - _MARGIN, bottom - toast.height())
            toast.raise_()
            bottom -= toast.height() + 6


class Banner(QFrame):
    """A line of text across the window, with an optional button."""

    def __init__(self, level: str, way_out: str = "", leave: Callable[[], object] = bool) -> None:
        super().__init__()
        self.setProperty("role", level)
        self.words = label(wrap=True)
        self.setLayout(layout := row(_picture(level), (self.words, 1), margins=(6, 3, 6, 3)))
        if way_out:
            layout.addWidget(button(way_out, leave))
        self.hide()

    def say(self, text: str, when: bool = True) -> None:
        """Show a text if `when` holds. An empty text hides the banner."""
        self.words.setText(text)
        self.setVisible(when and bool(text))
