"""Edits a project's typed variables, a row for each."""

from __future__ import annotations

import typing
from collections.abc import Mapping

from PySide6.QtWidgets import (
    QComboBox,
    QFrame,
    QLineEdit,
    QScrollArea,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from flowmill import FlowmillError
from flowmill.project.model import DeclaredVariable
from flowmill.values.types import TypeName
from flowmill_app.window import theme, typed_text
from flowmill_app.window.widgets import button, label, row

_TYPES: tuple[TypeName, ...] = typing.get_args(TypeName)


class VariableRow(QWidget):
    def __init__(self, name: str, declared: DeclaredVariable) -> None:
        super().__init__()
        self._declared = declared
        self.name = QLineEdit(name, placeholderText="Name")
        self.type = QComboBox()
        self.type.addItems(_TYPES)
        self.value = QLineEdit(typed_text.to_text(declared.value))
        self.description = QLineEdit(declared.description, placeholderText="Description")
        self.description.setCursorPosition(0)
        self.remove = QToolButton(autoRaise=True, icon=theme.icon("close", "muted"))
        parts = {
            "Name": self.name,
            "Type": self.type,
            "Value": self.value,
            "Description": self.description,
            "Remove variable": self.remove,
        }
        for title, part in parts.items():
            part.setAccessibleName(title)
        self.setLayout(layout := row(*parts.values()))
        layout.setContentsMargins(0, 0, 0, 0)
        self.type.setCurrentText(declared.type)
        self.type.currentTextChanged.connect(self._show_example)
        self._show_example()

    def declared(self) -> DeclaredVariable:
        was, type_name = self._declared, _TYPES[self.type.currentIndex()]
        value, text = was.value, self.value.text()
        if (type_name, text) != (was.type, typed_text.to_text(was.value)):
            value = typed_text.from_text(self.name.text(), type_name, text)
        return was.changed(type=type_name, value=value, description=self.description.text())

    def _show_example(self) -> None:
        self.value.setPlaceholderText(typed_text.EXAMPLES.get(self.type.currentText(), "Value"))


class VariablesEditor(QScrollArea):
    def __init__(self, variables: Mapping[str, DeclaredVariable]) -> None:
        super().__init__(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
        self.rows: list[VariableRow] = []
        self.add = button("Add variable", self._add_empty)
        self._list = QVBoxLayout()
        hint = "Any setting or formula can use a variable. Changing it resets only those nodes."
        self.setWidget(content := QWidget())
        layout = QVBoxLayout(content)
        layout.addWidget(label(hint, "muted", wrap=True))
        layout.addLayout(self._list)
        layout.addLayout(row(self.add, None))
        layout.addStretch()
        for name, declared in variables.items():
            self._add(name, declared)

    def variables(self) -> dict[str, DeclaredVariable]:
        variables = {}
        for line in self.rows:
            name = line.name.text().strip()
            if name in variables:
                raise FlowmillError(f'Two variables are named "{name}". Rename or remove one.')
            if name:
                variables[name] = line.declared()
            elif line.value.text():
                raise FlowmillError("A variable has no name. Give it one, or remove it.")
        return variables

    def _add(self, name: str, declared: DeclaredVariable) -> None:
        line = VariableRow(name, declared)
        line.remove.clicked.connect(lambda: self._remove(line))
        self.rows.append(line)
        self._list.addWidget(line)

    def _add_empty(self) -> None:
        self._add("", DeclaredVariable(type="text", value=""))
        self.rows[-1].name.setFocus()

    def _remove(self, line: VariableRow) -> None:
        self.rows.remove(line)
        line.deleteLater()
