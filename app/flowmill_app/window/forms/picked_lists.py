"""Several columns or choices: those taken, in order, above a field that adds more."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import QDropEvent, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QApplication, QListWidget, QListWidgetItem

from flowmill._util.messages import Message, no_such_column
from flowmill_app.window import theme
from flowmill_app.window.forms.editor import Editor
from flowmill_app.window.forms.labels import readable
from flowmill_app.window.forms.pickers import NodeChoices, PickerLine
from flowmill_app.window.forms.suggestions import (
    Suggestion,
    column_icon,
    column_suggestions,
    matching,
)
from flowmill_app.window.widgets import DETAIL, DetailDelegate, pack

_PLACE = Qt.ItemDataRole.UserRole + 1
_MOST_LINES = 7
_CROSS_WIDTH = 26


class _PickedItems(QListWidget):
    # The places that the remaining items had, in their new order.
    rearranged = Signal(list)

    def __init__(self) -> None:
        super().__init__(uniformItemSizes=True, iconSize=QSize(16, 16))
        self.setItemDelegate(DetailDelegate(self))
        self.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.setDragDropMode(QListWidget.DragDropMode.InternalMove)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setToolTip("Drag, or press Alt+Up and Alt+Down, to reorder. Delete removes.")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        places, at = list(range(self.count())), self.currentRow()
        step = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1}.get(Qt.Key(event.key()))
        if event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            gone = {index.row() for index in self.selectedIndexes()} or {at}
            self.rearranged.emit([place for place in places if place not in gone])
            self.setCurrentRow(min(at, self.count() - 1))
        elif step and event.modifiers() & Qt.KeyboardModifier.AltModifier:
            if at in places and at + step in places:
                places.insert(at + step, places.pop(at))
                self.rearranged.emit(places)
                self.setCurrentRow(at + step)
        else:
            super().keyPressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        at = self.indexAt(event.position().toPoint()).row()
        on_cross = event.position().x() > self.viewport().width() - _CROSS_WIDTH
        if on_cross and event.button() == Qt.MouseButton.LeftButton:
            self.rearranged.emit([place for place in range(self.count()) if place != at])

    def dropEvent(self, event: QDropEvent) -> None:
        super().dropEvent(event)
        places = [self.item(row).data(_PLACE) for row in range(self.count())]
        # The drag must end before the list is filled anew.
        QTimer.singleShot(0, self, lambda: self.rearranged.emit(places))


class PickedList(Editor):
    """An editor of an ordered selection from a fixed set of names."""

    is_wide = True
    takes_typing = True
    adding = "Add…"
    # Whether any typed text is an entry, which is then shown as it is.
    accepts_typed = False

    def build(self) -> None:
        self.taken = _PickedItems()
        self.taken.setAccessibleName(f"{self.title}, chosen")
        self.taken.rearranged.connect(self._rearrange)
        self.line = PickerLine(self._offer, marks_first=True)
        self.line.add_arrow()
        self.line.suggestions.taken.connect(self._take)
        self.line.editingFinished.connect(self.finish_typing)
        self.line.returnPressed.connect(self._on_enter)
        # The field stands first, so that it and its list stay put while the chosen ones grow.
        pack(self.box, self.line, self.taken)
        self.take_focus_in(self.line)
        self.line.setAccessibleDescription("Hold Ctrl to pick several from the list.")

    def offered(self) -> Sequence[Suggestion]:
        return [Suggestion(readable(name), name) for name in self.schema["items"]["enum"]]

    def show_value(self, value: Any) -> None:
        self.taken.clear()
        for place, each in enumerate(value or ()):
            item = QListWidgetItem(str(each) if self.accepts_typed else readable(each), self.taken)
            item.setData(DETAIL, "✕")
            item.setData(_PLACE, place)
        self.taken.setVisible(bool(value))

    def show_surroundings(self) -> None:
        super().show_surroundings()
        self.line.setPlaceholderText(f"{self.prompt}: add…" if self.prompt else self.adding)
        lines = min(self.taken.count(), _MOST_LINES)
        self.taken.setFixedHeight(lines * max(self.taken.sizeHintForRow(0), 0) + 4)

    def finish_typing(self) -> None:
        """Add the typed text, unless it was only a search of the list."""
        typed = self.line.text()
        matches = matching(typed, self.offered()) if typed else []
        if not matches or matches[0].text == typed:
            self._take_typed()

    def _on_enter(self) -> None:
        if self.line.text():
            self._take_typed()
        else:
            self.move_on()

    def _take_typed(self) -> None:
        if (typed := self.line.text()) and self.accepts_typed:
            self._add([typed])

    def _offer(self, typed: str) -> list[Suggestion]:
        have = set(self.value or ())
        matches = matching(typed, (s for s in self.offered() if s.value not in have))
        if len(matches) > 2:
            everything = [suggestion.value for suggestion in matches]
            matches.append(
                Suggestion(f"Add all {len(matches):,}", everything, icon="playlist-plus")
            )
        return matches

    def _take(self, suggestion: Suggestion) -> None:
        value = suggestion.value
        self._add(value if isinstance(value, list) else [value])
        if QApplication.keyboardModifiers() & Qt.KeyboardModifier.ControlModifier:
            QTimer.singleShot(0, self.line, self._offer_more)

    def _offer_more(self) -> None:
        if self.line.hasFocus():
            self.line.suggest("")

    def _add(self, items: list[Any]) -> None:
        self.line.setText("")
        self.state.put(self.location, list(dict.fromkeys([*(self.value or ()), *items])))
        self.taken.scrollToBottom()

    def _rearrange(self, places: list[int]) -> None:
        self.state.put(self.location, [self.value[place] for place in places])


class NodeChoiceList(PickedList):
    """An editor of several of the choices that the node suggests."""

    accepts_typed = True

    def build(self) -> None:
        super().build()
        self._choices = NodeChoices(self, self.line)

    def offered(self) -> Sequence[Suggestion]:
        return self._choices.items


class ColumnList(PickedList):
    """An editor of several column names."""

    adding = "Add a column…"
    accepts_typed = True
    _iconed: object = None

    def offered(self) -> Sequence[Suggestion]:
        return column_suggestions(self.state, self.hints["port"], self.hints["only"])

    def show_value(self, value: Any) -> None:
        super().show_value(value)
        self._iconed = None

    def show_surroundings(self) -> None:
        if self._iconed is not self.state.columns:
            self._iconed = self.state.columns
            for item in map(self.taken.item, range(self.taken.count())):
                item.setIcon(theme.icon(*column_icon(self.state, self.hints["port"], item.text())))
        super().show_surroundings()

    def problem(self) -> Message | None:
        columns = self.state.columns_at(self.hints["port"])
        lacking = (name for name in self.value or () if columns is not None and name not in columns)
        name = next(lacking, None)
        return None if name is None else Message("error", str(no_such_column(name, columns or ())))
