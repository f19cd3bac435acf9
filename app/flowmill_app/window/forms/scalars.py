"""Editors of one text, number or switch."""

import contextlib
import json
import math
from typing import Any

from PySide6.QtWidgets import QCheckBox, QLineEdit

from flowmill_app.window.forms.editor import Editor
from flowmill_app.window.forms.labels import detected_text
from flowmill_app.window.forms.state import UNSET
from flowmill_app.window.widgets import literal

_FORMATS = {"date": "2024-01-31", "date-time": "2024-01-31T09:30", "time": "09:30"}


def number_or_text(text: str) -> float | str:
    """Parse a number. Other text is kept as typed, for the node to say what is wrong."""
    for kind in (int, float):
        with contextlib.suppress(ValueError, OverflowError):
            if math.isfinite(number := kind(text)):
                return number
    return text


class TextEditor(Editor):
    """An editor of one line of text."""

    takes_typing = True

    def make_line(self) -> QLineEdit:
        return QLineEdit()

    def build(self) -> None:
        self.line = self.make_line()
        self.line.setMaxLength(2**31 - 1)
        if self.schema.get("format") == "password":
            self.line.setEchoMode(QLineEdit.EchoMode.Password)
        self.line.textEdited.connect(self.typed)
        self.line.editingFinished.connect(self.state.settled)
        self.line.returnPressed.connect(self.move_on)
        self.box.addWidget(self.line)
        self.take_focus_in(self.line)

    def typed(self, text: str) -> None:
        self.enter_text(text)

    def show_value(self, value: Any) -> None:
        self.line.setText("" if value is None else str(value))
        self.line.setCursorPosition(0)

    def show_surroundings(self) -> None:
        self.line.setReadOnly(self.state.read_only)
        automatic = "" if self.detected is None else f"Automatic: {detected_text(self.detected)}"
        self.line.setPlaceholderText(automatic or self.placeholder())

    def placeholder(self) -> str:
        return self.prompt or _FORMATS.get(self.schema.get("format", ""), "")

    def shows_detected(self) -> bool:
        return not self.line.text()


class NumberEditor(TextEditor):
    """An editor of a number."""

    def typed(self, text: str) -> None:
        empty = None if self.schema.get("x-nullable") else UNSET
        self.enter(number_or_text(text) if text.strip() else empty, typing=True)

    def show_value(self, value: Any) -> None:
        super().show_value(str(value).removesuffix(".0") if isinstance(value, float) else value)

    def placeholder(self) -> str:
        default = self.schema.get("default")
        return self.prompt if default is None or self.schema.get("x-nullable") else str(default)


class RawEditor(TextEditor):
    """An editor of JSON, for a value that no other editor could show without changing it."""

    def typed(self, text: str) -> None:
        try:
            self.enter(json.loads(text, parse_constant=str), typing=True)
        except ValueError:
            self.enter(text or UNSET, typing=True)

    def show_value(self, value: Any) -> None:
        super().show_value(None if value is None else json.dumps(value, ensure_ascii=False))


class SwitchEditor(Editor):
    """A check box."""

    def build(self) -> None:
        self.switch = QCheckBox(literal(self.title))
        self.switch.clicked.connect(lambda: self.enter(self.switch.isChecked()))
        self.box.addWidget(self.switch)
        self.take_focus_in(self.switch)

    def show_value(self, value: Any) -> None:
        self.switch.setChecked(bool(value))

    def units(self) -> int:
        return self.units_for(self.title, 28)
