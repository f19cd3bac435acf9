"""The field in a column's header in which a new name is typed."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QRect, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from flowmill_app.window.widgets import discard

_LEAST_WIDTH = 200
# The field stays while its own menu or another window has the focus.
_PASSING = (Qt.FocusReason.PopupFocusReason, Qt.FocusReason.ActiveWindowFocusReason)


class NameEditor(QLineEdit):
    """A field that hands over its text at Return or when it is left. Escape gives it up.

    If `take` refuses the text at Return, the field stays open.
    """

    def __init__(
        self, owner: QWidget, place: QRect, name: str, take: Callable[[str], bool]
    ) -> None:
        super().__init__(name, owner, accessibleName="Column name")
        self._owner, self._take, self._is_open = owner, take, True
        width = min(max(place.width(), _LEAST_WIDTH), owner.width())
        left = max(min(place.left(), owner.width() - width), 0)
        self.setGeometry(left, place.top(), width, self.sizeHint().height())
        self.show()
        self.selectAll()
        self.setFocus()

    def _close(self) -> None:
        self._is_open = False
        if self.hasFocus():
            self._owner.setFocus()
        discard(self)

    def event(self, event: QEvent) -> bool:
        # No key that is typed here may reach a shortcut of the grid or the window.
        if event.type() == QEvent.Type.ShortcutOverride:
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._close()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._is_open = False
            if self._take(self.text()):
                self._close()
            else:
                self._is_open = True
        else:
            super().keyPressEvent(event)
        event.accept()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if self._is_open and event.reason() not in _PASSING:
            self._close()
            self._take(self.text())
