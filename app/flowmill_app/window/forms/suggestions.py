"""The list that drops from a field while one types in it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from PySide6.QtCore import (
    QAbstractListModel,
    QEvent,
    QModelIndex,
    QObject,
    QPointF,
    QRect,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import (
    QApplication,
    QCompleter,
    QListView,
    QWidget,
)

from flowmill.inspection.preview import Columns
from flowmill.values.types import type_name
from flowmill_app.window import theme
from flowmill_app.window.forms.state import FormState
from flowmill_app.window.widgets import DETAIL, ENTER_KEYS, ROOT, DetailDelegate, Index

_TYPE_ICONS = {
    "text": "format-letter-case",
    "integer": "numeric",
    "number": "decimal",
    "decimal": "decimal",
    "boolean": "checkbox-marked-outline",
    "date": "calendar-blank-outline",
    "datetime": "calendar-clock-outline",
    "time": "clock-outline",
    "duration": "timer-sand",
}


class Suggestion(NamedTuple):
    """One line in a list of suggestions."""

    text: str
    # What taking it enters.
    value: object
    detail: str = ""
    icon: str = ""


def column_suggestions(state: FormState, port: str, only: Sequence[str] = ()) -> list[Suggestion]:
    return suggestions_of(state.offered_at(port), only)


def suggestions_of(columns: Columns, only: Sequence[str] = ()) -> list[Suggestion]:
    typed = ((name, type_name(dtype)) for name, dtype in columns.items())
    return [Suggestion(n, n, t, _TYPE_ICONS[t]) for n, t in typed if not only or t in only]


def column_icon(state: FormState, port: str, name: str) -> tuple[str, str]:
    """Return the icon and colour of a column's type, or an alert if the input lacks it."""
    columns = state.columns_at(port)
    if columns is None or not name:
        return "table-column", "muted"
    if name not in columns:
        return "alert-circle", "error"
    return _TYPE_ICONS[type_name(columns[name])], "muted"


def matching(typed: str, suggestions: Iterable[Suggestion]) -> list[Suggestion]:
    """Keep the suggestions that contain the text: an equal one first, then those it starts."""
    folded = typed.casefold()

    def rank(suggestion: Suggestion) -> tuple[bool, bool, bool]:
        text = suggestion.text.casefold()
        return suggestion.text != typed, text != folded, not text.startswith(folded)

    return sorted((s for s in suggestions if folded in s.text.casefold()), key=rank)


class _Model(QAbstractListModel):
    items: Sequence[Suggestion] = ()

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.items)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        item = self.items[index.row()]
        if role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.EditRole):
            return item.text
        if role == Qt.ItemDataRole.DecorationRole and item.icon:
            return theme.icon(item.icon, "muted")
        return item.detail if role == DETAIL else None


def _repeat_click(window: QWidget, release: QMouseEvent) -> None:
    """Send a window the whole click that an open list has caught."""
    handle, place, button = window.windowHandle(), release.globalPosition(), release.button()
    for kind, held in ((QEvent.Type.MouseButtonPress, button), (release.type(), release.buttons())):
        at = handle.mapFromGlobal(place)
        QApplication.postEvent(
            handle, QMouseEvent(kind, at, place, button, held, release.modifiers())
        )


class Suggestions(QObject):
    """The popup list of a field's suggestions."""

    taken = Signal(Suggestion)
    # Follows `taken` after a click (True) or Enter. Tab moves the focus by itself.
    finished = Signal(bool)
    # Enter has closed the list with no line marked, so the typed text is meant.
    declined = Signal()
    # A click elsewhere is about to close the list.
    clicked_away = Signal()

    def __init__(self, field: QWidget) -> None:
        super().__init__(field)
        self._field = field
        self._model = _Model(self)
        # Where a mouse button went down outside the list, until it comes up.
        self._pressed_at: QPointF | None = None
        # Made on first use: a form has many fields, and most lists never open.
        self._completer: QCompleter | None = None

    @property
    def items(self) -> Sequence[Suggestion]:
        return self._model.items if self.is_open else ()

    @property
    def is_open(self) -> bool:
        return self._completer is not None and self.popup.isVisible()

    @property
    def popup(self) -> QListView:
        if self._completer is None:
            self._completer = QCompleter(self._model, self, maxVisibleItems=12)
            self._completer.setWidget(self._field)
            self._completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
            self._completer.activated[QModelIndex].connect(self._click)
            view = QListView(uniformItemSizes=True, iconSize=QSize(16, 16))
            view.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
            view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            self._completer.setPopup(view)
            view.setItemDelegate(DetailDelegate(view))
            view.installEventFilter(self)
        popup = self._completer.popup()
        assert isinstance(popup, QListView)
        return popup

    def show(self, items: Sequence[Suggestion], current: int = -1, at: QRect | None = None) -> None:
        if not items:
            self.close()
            return
        popup = self.popup
        assert self._completer
        self._model.beginResetModel()
        self._model.items = items
        self._model.endResetModel()
        place = QRect(at or self._field.rect())
        place.setWidth(max(place.width(), 280))
        self._completer.complete(place)
        popup.setCurrentIndex(popup.model().index(current, 0))

    def close(self) -> None:
        if self.is_open:
            self.popup.hide()

    def handles(self, event: QKeyEvent) -> bool:
        """Handle a key for the open list, and tell whether it did. Enter and Tab take a line."""
        if not self.is_open:
            return False
        if event.key() == Qt.Key.Key_Escape:
            self.close()
            return True
        if event.key() in (*ENTER_KEYS, Qt.Key.Key_Tab):
            marked = self.popup.currentIndex()
            self.close()
            if marked.isValid():
                self.taken.emit(self._model.items[marked.row()])
                if event.key() in ENTER_KEYS:
                    self.finished.emit(False)
                return True
            if event.key() in ENTER_KEYS:
                self.declined.emit()
        return False

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Let a click outside the list reach what it was aimed at, and not only close the list."""
        if not isinstance(event, QMouseEvent):
            return False
        if event.type() == QEvent.Type.MouseButtonPress:
            is_outside = not self.popup.rect().contains(event.position().toPoint())
            self._pressed_at = event.globalPosition() if is_outside else None
        elif event.type() == QEvent.Type.MouseButtonRelease and self._pressed_at is not None:
            place, self._pressed_at = self._pressed_at, None
            self.clicked_away.emit()
            self.close()
            if (
                event.globalPosition() - place
            ).manhattanLength() < QApplication.startDragDistance():
                _repeat_click(self._field.window(), event)
            return True
        return self._pressed_at is not None

    def _click(self, index: QModelIndex) -> None:
        # While the list is open, the field would not learn that it has lost the focus.
        self.close()
        self.taken.emit(self._model.items[index.row()])
        self.finished.emit(True)
