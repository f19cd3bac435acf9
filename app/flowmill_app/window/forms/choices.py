"""Editors of one of a few fixed choices: a dropdown, or a row of buttons."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetrics, QKeyEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QComboBox, QFrame

from flowmill.sdk.settings_schema import Schema
from flowmill_app.window.forms.editor import Editor
from flowmill_app.window.forms.labels import readable
from flowmill_app.window.widgets import button, literal, strip

_MOST_BUTTONS = 4
_BUTTON_PADDING = 10
# The pixels beside a title, and on a whole line, in a panel of the usual width.
_BESIDE_TITLE, _WHOLE_LINE = 198, 300
_STEPS = {Qt.Key.Key_Left: -1, Qt.Key.Key_Up: -1, Qt.Key.Key_Right: 1, Qt.Key.Key_Down: 1}


def _options(schema: Schema) -> list[Any]:
    return [*([None] if schema.get("x-nullable") else []), *schema.get("enum", (True, False))]


def _label(schema: Schema, value: Any) -> str:
    if value is None:
        return "Automatic" if schema.get("default") is None else "None"
    return readable(value) or "None"


def _button_widths(schema: Schema) -> list[int]:
    metrics = QFontMetrics(QApplication.font())
    labels = (_label(schema, option) for option in _options(schema))
    return [metrics.horizontalAdvance(text) + _BUTTON_PADDING for text in labels]


def fits_buttons(schema: Schema, value: Any) -> bool:
    """Tell whether a choice fits on one line. An automatic one needs room for what was found."""
    options = _options(schema)
    return (
        value in options
        and len(options) <= _MOST_BUTTONS
        and schema.get("default") != "automatic"
        and sum(_button_widths(schema)) <= _WHOLE_LINE
    )


class _Dropdown(QComboBox):
    def __init__(self) -> None:
        super().__init__(maxVisibleItems=20)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        # Whether the last choice came from the open list, and not from a key.
        self.was_opened = False

    def showPopup(self) -> None:
        self.was_opened = True
        super().showPopup()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self.was_opened = False
        super().keyPressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class ChoiceEditor(Editor):
    """A dropdown of fixed choices."""

    def build(self) -> None:
        self.choices = _Dropdown()
        self.choices.activated.connect(self._choose)
        self._values: list[Any] = []
        self.box.addWidget(self.choices)
        self.take_focus_in(self.choices)

    def _choose(self, index: int) -> None:
        self.enter(self._values[index])
        if self.choices.was_opened:
            self.move_on(by_click=True)

    def show_value(self, value: Any) -> None:
        self._values = _options(self.schema)
        if value is not None and value not in self._values:
            self._values.append(value)
        self.choices.clear()
        self.choices.setPlaceholderText("Choose…")
        self.choices.addItems([self._label(each) for each in self._values])
        self.choices.setCurrentIndex(self._values.index(value) if value in self._values else -1)
        widest = max(self.fontMetrics().horizontalAdvance(self._label(v)) for v in self._values)
        self.choices.view().setMinimumWidth(widest + 40)

    def show_surroundings(self) -> None:
        super().show_surroundings()
        default = self.schema.get("default")
        if default in self._values:
            is_detected = self.detected not in (None, default)
            text = self._label(default) + (f": {readable(self.detected)}" if is_detected else "")
            self.choices.setItemText(self._values.index(default), text)

    def shows_detected(self) -> bool:
        return True

    def units(self) -> int:
        text = self.choices.currentText()
        # Most choices take four, so that the rows of a list line up.
        return 2 if len(text) == 1 else max(4, self.units_for(text or "Choose…", 36))

    def _label(self, value: Any) -> str:
        return _label(self.schema, value)


class _ButtonRow(QFrame):
    """Buttons that are one stop for Tab. The arrow keys and first letters choose among them."""

    def __init__(self, editor: "ChoiceButtons") -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setProperty("role", "choices")
        self._editor = editor

    def keyPressEvent(self, event: QKeyEvent) -> None:
        buttons, typed = self._editor.buttons, event.text().casefold()
        at = next(place for place, each in enumerate(buttons) if each.isChecked())
        later = [(at + step) % len(buttons) for step in range(1, len(buttons) + 1)]
        named = [place for place in later if buttons[place].text()[0].casefold() == typed]
        if step := _STEPS.get(Qt.Key(event.key())):
            self._editor.choose((at + step) % len(buttons))
        elif named:
            self._editor.choose(named[0])
        else:
            super().keyPressEvent(event)


class ChoiceButtons(Editor):
    """A row of buttons that shows every choice, and takes one in a single click."""

    def build(self) -> None:
        self._values, widths = _options(self.schema), _button_widths(self.schema)
        self.is_under_title = sum(widths) > _BESIDE_TITLE
        row = _ButtonRow(self)
        line = strip(row, spacing=0)
        self.buttons = []
        for place, (value, width) in enumerate(zip(self._values, widths, strict=True)):
            title = literal(_label(self.schema, value))
            each = button(title, partial(self._click, place), checkable=True, autoExclusive=True)
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            each.setMinimumWidth(1)
            line.addWidget(each, width)
            self.buttons.append(each)
        self.box.addWidget(row)
        self.take_focus_in(row)

    def show_value(self, value: Any) -> None:
        self.buttons[self._values.index(value)].setChecked(True)

    def choose(self, place: int) -> None:
        self.buttons[place].setChecked(True)
        self.enter(self._values[place])

    def _click(self, place: int) -> None:
        self.choose(place)
        self.move_on(by_click=True)


def first_to_fill(editors: Sequence[Editor]) -> Editor:
    """Return the first editor, but pass over choices that are made, which typing would change."""
    is_made = (isinstance(e, ChoiceEditor | ChoiceButtons) and e.value is not None for e in editors)
    return next((e for e, made in zip(editors, is_made, strict=True) if not made), editors[0])
