"""Fields that take any text and suggest some: columns, variables, choices, and files."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QAction, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QFileDialog, QLineEdit

from flowmill._util.messages import FlowmillError, Message, no_such_column
from flowmill.connections import Connections
from flowmill.project.file_names import absolute
from flowmill.sdk.settings_schema import variable_in
from flowmill_app.window import file_dialogs, theme
from flowmill_app.window.background import Background
from flowmill_app.window.forms.editor import Editor, tool
from flowmill_app.window.forms.scalars import TextEditor
from flowmill_app.window.forms.suggestions import (
    Suggestion,
    Suggestions,
    column_icon,
    column_suggestions,
    matching,
    suggestions_of,
)
from flowmill_app.window.widgets import pack, strip


class PickerLine(QLineEdit):
    """A line with suggestions. A click or the Down key lists them all; typing narrows them."""

    opening = Signal()

    def __init__(self, offer: Callable[[str], Sequence[Suggestion]], marks_first: bool) -> None:
        super().__init__()
        self._offer, self._marks_first = offer, marks_first
        self.suggestions = Suggestions(self)
        self.suggestions.clicked_away.connect(self._take_only_match)
        self.textEdited.connect(self.suggest)

    def _take_only_match(self) -> None:
        items = self.suggestions.items
        if self._marks_first and len(items) == 1 and self.text() and not self.hasSelectedText():
            self.suggestions.taken.emit(items[0])

    def add_arrow(self) -> None:
        self.add_icon("menu-down", QLineEdit.ActionPosition.TrailingPosition, self.open)

    def add_icon(
        self, icon: str, place: QLineEdit.ActionPosition, clicked: Callable[[], None]
    ) -> QAction:
        action = QAction(self, icon=theme.icon(icon, "muted"))
        action.triggered.connect(clicked)
        self.addAction(action, place)
        return action

    def open(self) -> None:
        if not self.isReadOnly():
            self.setFocus()
            self.selectAll()
            self.opening.emit()
            self.suggest("")

    def suggest(self, typed: str) -> None:
        items = self._offer(typed)
        same = next((n for n, item in enumerate(items) if item.text == self.text()), -1)
        self.suggestions.show(items, 0 if typed and self._marks_first else same)

    def event(self, event: QEvent) -> bool:
        # Tab never reaches keyPressEvent.
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            if self.suggestions.handles(event) and event.key() != Qt.Key.Key_Tab:
                event.accept()
                return True
            if event.key() == Qt.Key.Key_Down and not self.suggestions.is_open:
                self.open()
                return True
        return super().event(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        is_part_selected = self.selectedText() not in ("", self.text())
        if event.button() == Qt.MouseButton.LeftButton and not is_part_selected:
            self.open()


class NodeChoices:
    """The node's suggestions, fetched in the background whenever the list opens."""

    def __init__(self, editor: Editor, line: PickerLine) -> None:
        self.items: list[Suggestion] = []
        self._editor, self._line, self._background = editor, line, Background(editor)
        line.opening.connect(self.ask)

    def ask(self) -> None:
        state = self._editor.state
        choices, values = state.choices, state.values
        name = next(step for step in reversed(self._editor.location) if isinstance(step, str))
        self._background.start(lambda _: choices(values, name), self._show)

    def _show(self, texts: Sequence[str]) -> None:
        before, self.items = self.items, [Suggestion(text, text) for text in texts]
        if before != self.items and self._line.hasFocus():
            self._line.suggest("" if self._line.hasSelectedText() else self._line.text())


class ColumnValues(NodeChoices):
    """The values in the column that the same row of the list names."""

    _asked: object = None

    def ask(self) -> None:
        state = self._editor.state
        column, values_of = state.get((*self._editor.location[:-1], "column")), state.column_values
        if self._asked != (column, state.columns):
            self._asked, self.items = (column, state.columns), []
            self._background.start(lambda _: values_of(str(column)), self._show)


class Picker(TextEditor):
    """A text editor with a list of suggestions, which subclasses supply in `offered`."""

    # Whether Enter completes what is typed to its best match.
    completes = False

    def offered(self) -> Sequence[Suggestion]:
        return ()

    def make_line(self) -> QLineEdit:
        self.picker = PickerLine(lambda typed: matching(typed, self.offered()), self.completes)
        self.picker.suggestions.taken.connect(self._take)
        self.picker.suggestions.finished.connect(self._finish)
        if self.has_arrow():
            self.picker.add_arrow()
        return self.picker

    def has_arrow(self) -> bool:
        return True

    def is_choosing(self) -> bool:
        return self.picker.suggestions.is_open

    def _take(self, suggestion: Suggestion) -> None:
        self.line.setText(suggestion.text)
        if self.fontMetrics().horizontalAdvance(suggestion.text) > self.line.width():
            # Of a long choice, the start tells most.
            self.line.home(False)
        self.typed(suggestion.text)
        self.state.settled.emit()

    def _finish(self, by_click: bool) -> None:
        self.move_on(by_click=by_click)


class ColumnPicker(Picker):
    """A picker of one input column."""

    completes = True
    _units = 5

    def build(self) -> None:
        super().build()
        place = QLineEdit.ActionPosition.LeadingPosition
        self._type = self.picker.add_icon("table-column", place, self.picker.open)

    def has_arrow(self) -> bool:
        """Leave the arrow out in a list's row, where the name needs the room."""
        return len(self.location) == 1

    def offered(self) -> Sequence[Suggestion]:
        return column_suggestions(self.state, self.hints["port"], self.hints["only"])

    def offer(self) -> None:
        if not self.value:
            self.picker.open()

    def placeholder(self) -> str:
        return self.prompt or "Choose a column"

    def units(self) -> int:
        """Grow to show the whole name, except while it is being typed."""
        name = self.line.text()
        is_whole = name in (self.state.columns_at(self.hints["port"]) or ())
        if not self.is_choosing() and (is_whole or not self.line.hasFocus()):
            self._units = max(5, self.units_for(name, 46))
        return self._units

    def show_surroundings(self) -> None:
        super().show_surroundings()
        name = "" if self.is_choosing() else self.line.text()
        self._type.setIcon(theme.icon(*column_icon(self.state, self.hints["port"], name)))

    def problem(self) -> Message | None:
        columns, name = self.state.columns_at(self.hints["port"]), self.line.text()
        if columns is None or not name or name in columns or self.line.hasFocus():
            return None
        # The default of a node that has not been set up is no mistake.
        return Message("error" if self.state.values else "info", str(no_such_column(name, columns)))


class NamePicker(Picker):
    """A picker that suggests the existing columns and accepts any other name too."""

    def offered(self) -> Sequence[Suggestion]:
        if self.schema["x-suggests"] == "own_columns":
            return suggestions_of(self.state.own_columns)
        return column_suggestions(self.state, "")

    def units(self) -> int:
        return 8


class NodeChoicePicker(Picker):
    """A picker of one of the choices that the node suggests."""

    asks = NodeChoices

    def build(self) -> None:
        self.completes = "listed" in self.hints.get("only", ())
        super().build()
        self._choices = self.asks(self, self.picker)
        if self.completes:
            self.line.textEdited.connect(self._ask_at_first_letter)

    def _ask_at_first_letter(self) -> None:
        if len(self.line.text()) == 1:
            self._choices.ask()

    def offered(self) -> Sequence[Suggestion]:
        return self._choices.items


class ValuePicker(NodeChoicePicker):
    """A picker of a value that occurs in a column."""

    asks = ColumnValues

    def build(self) -> None:
        super().build()
        self.line.textEdited.connect(self._choices.ask)


class ConnectionPicker(Picker):
    """A picker of one of the user's connections."""

    def build(self) -> None:
        super().build()
        place = QLineEdit.ActionPosition.TrailingPosition
        self.manage = self.picker.add_icon("cog-outline", place, self._manage)
        self.manage.setText("Add, change or test a connection")

    def offered(self) -> Sequence[Suggestion]:
        try:
            return [Suggestion(name, name) for name in Connections.load().names(self.hints["only"])]
        except FlowmillError:
            return ()

    def placeholder(self) -> str:
        return "Choose or add"

    def _manage(self) -> None:
        # That dialog is itself made of forms.
        from flowmill_app.window.connections.manager import manage_connections

        manage_connections(self, self.line.text(), self.hints["only"], self._use)

    def _use(self, name: str) -> None:
        if not self.line.isReadOnly() and any(name == item.text for item in self.offered()):
            self._take(Suggestion(name, name))


class VariablePicker(Picker):
    """A picker of the variable that a setting is taken from."""

    completes = True

    def build(self) -> None:
        super().build()
        place = QLineEdit.ActionPosition.LeadingPosition
        self.line.addAction(theme.icon("variable", "accent"), place)

    def offered(self) -> Sequence[Suggestion]:
        return [
            Suggestion(name, name, str(variable.shown) if variable.known else variable.origin)
            for name, variable in self.state.variables.items()
        ]

    def placeholder(self) -> str:
        return "Choose a variable"

    def typed(self, text: str) -> None:
        self.enter({"variable": text}, typing=True)

    def show_value(self, value: Any) -> None:
        super().show_value(variable_in(value))


class PathPicker(TextEditor):
    """An editor of a file or folder, with a Browse button."""

    is_wide = True

    def build(self) -> None:
        super().build()
        self._browse = tool("folder-open-outline", "Browse…", self._open_dialog)
        self.box.removeWidget(self.line)
        self.box.addLayout(pack(strip(), (self.line, 1), self._browse))

    def show_value(self, value: Any) -> None:
        super().show_value(value)
        # Of a long path, the file's name tells most.
        self.line.end(False)

    def show_surroundings(self) -> None:
        super().show_surroundings()
        self._browse.setEnabled(not self.state.read_only)

    def _open_dialog(self) -> None:
        start = Path(os.path.expanduser(absolute(self.line.text(), self.state.folder)))
        if not self.line.text():
            start = self.state.data_folder() or start
        if self.hints["kind"] == "folder":
            file_dialogs.choose_folder(self, self.title, start, self._take)
            return
        endings = self.hints["only"]
        patterns = " ".join(f"*{ending}" for ending in endings)
        filters = [f"Suitable files ({patterns})", "All files (*)"] if endings else []
        dialog = file_dialogs.chooser(self, self.title, start, filters, self._take)
        if self.hints["kind"] == "input_file":
            dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        else:
            # Choosing replaces nothing. The export asks when it is about to.
            dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
            dialog.setDefaultSuffix(endings[0] if endings else "")
        dialog.open()

    def _take(self, path: Path) -> None:
        self.state.put(self.location, path.as_posix())
