"""The field in a column's header in which a new name is typed."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QLineEdit

from flowmill_app.window.results.grid import Grid
from flowmill_app.window.widgets import ENTER_KEYS, discard

_LEAST_WIDTH = 200
_ENDING_KEYS = (Qt.Key.Key_Escape, *ENTER_KEYS)
_HISTORY_KEYS = (QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo)
# The field stays while its own menu or another window has the focus.
_PASSING = (Qt.FocusReason.PopupFocusReason, Qt.FocusReason.ActiveWindowFocusReason)


class NameEditor(QLineEdit):
    """A field that hands over its text at Return or when it is left. Escape gives it up.

    If `take` refuses the text at Return, the field stays open. A field that `is_offered` has
    opened unasked, so it lets clicks and shortcuts pass until something is typed.
    """

    def __init__(
        self, grid: Grid, column: int, take: Callable[[str], bool], is_offered: bool
    ) -> None:
        assert grid.rows
        super().__init__(grid.rows.columns[column], grid, accessibleName="Column name")
        self._grid, self._column, self._name = grid, column, self.text()
        self._take, self._is_open = take, True
        # The usual padding would cover half of the type below.
        self.setStyleSheet("QLineEdit { padding: 0 4px; min-height: 0; }")
        grid.rows_replaced.connect(self._follow_column)
        grid.header.sectionResized.connect(self._follow_column)
        grid.horizontalScrollBar().valueChanged.connect(self._follow_column)
        self.textEdited.connect(lambda: self._set_offered(False))
        self._set_offered(is_offered)
        self.show()
        self.selectAll()
        self.setFocus()

    def _set_offered(self, is_offered: bool) -> None:
        self._is_offered = is_offered
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents, is_offered)
        self._follow_column()

    def _follow_column(self) -> None:
        """Stay on the column's header, and close if the column has gone."""
        grid, column = self._grid, self._column
        if not grid.rows or self._name not in grid.rows.columns[column : column + 1]:
            self._close()
            return
        place = grid.header.title_rect(column)
        beside_menu = place.width() - grid.header.button_rect(column, "menu").width()
        width = beside_menu + 2 if self._is_offered else max(place.width(), _LEAST_WIDTH)
        # A narrow column's field is widened to the left where there is no room on the right.
        left = min(place.left(), max(grid.width(), place.right() + 1) - width)
        self.setGeometry(left, place.top(), width, place.height() + 1)

    def _close(self) -> None:
        self._is_open = False
        if self.hasFocus():
            self._grid.setFocus()
        discard(self)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            if not self._is_offered or event.key() in _ENDING_KEYS:
                event.accept()
                return True
            if any(map(event.matches, _HISTORY_KEYS)):
                return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._close()
        elif event.key() in ENTER_KEYS:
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
