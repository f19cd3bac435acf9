"""The dialog for a component's name, description, ports and parameters."""

from __future__ import annotations

import typing
from collections.abc import Sequence
from typing import Any, NamedTuple

from PySide6.QtWidgets import (
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPlainTextEdit,
    QScrollArea,
    QTabWidget,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from flowmill.messages import FlowmillError
from flowmill.node import PortKind
from flowmill.project import components
from flowmill.project.kinds import title_of
from flowmill.project.model import COMPONENT, DeclaredVariable, Project
from flowmill.table.names import unused_name
from flowmill.values.types import TypeName
from flowmill.variables import as_json, typed_value
from flowmill_app.window import theme
from flowmill_app.window.dialogs import Dialog
from flowmill_app.window.widgets import button, label, row
from flowmill_app.window.workspace import Workspace


class Entry(NamedTuple):
    """A port or a parameter as it stands in the dialog."""

    old_name: str
    name: str
    kind: Any
    extras: Sequence[str]


class EntryList(QWidget):
    """A line per entry: its name, its kind, and a text for each of `extras`."""

    def __init__(self, noun: str, kinds: Sequence[str], extras: Sequence[str], hint: str) -> None:
        super().__init__()
        self._noun, self._kinds, self._extras = noun, kinds, extras
        self._lines: dict[QWidget, tuple[str, QComboBox, list[QLineEdit]]] = {}
        lines = QWidget()
        self._column = QVBoxLayout(lines)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.addStretch()
        scroller = QScrollArea(widgetResizable=True, frameShape=QScrollArea.Shape.NoFrame)
        scroller.setWidget(lines)
        layout = QVBoxLayout(self)
        layout.addWidget(label(hint, "muted", wrap=True))
        layout.addWidget(scroller)
        layout.addLayout(row(button(f"Add {noun}", self._add_new), None))

    def add(
        self, name: str, kind: str, extras: Sequence[str] = (), is_new: bool = False
    ) -> QLineEdit:
        line, choice = QWidget(), QComboBox(accessibleName=f"Type of {self._noun}")
        choice.addItems(self._kinds)
        choice.setCurrentText(kind)
        prompts = [f"Name of {self._noun}", *self._extras]
        fields = [QLineEdit(placeholderText=prompt, accessibleName=prompt) for prompt in prompts]
        for field, text in zip(fields, [name, *extras], strict=False):
            field.setText(text)
        remove = QToolButton(
            autoRaise=True, accessibleName=f"Remove {self._noun}", toolTip="Remove"
        )
        remove.setIcon(theme.icon("close", "muted"))
        remove.clicked.connect(lambda: self._remove(line))
        layout = QHBoxLayout(line)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (fields[0], choice, *fields[1:], remove):
            layout.addWidget(widget)
        self._column.insertWidget(len(self._lines), line)
        self._lines[line] = "" if is_new else name, choice, fields
        return fields[0]

    def _add_new(self) -> None:
        name = unused_name(self._noun, [fields[0].text() for *_, fields in self._lines.values()])
        field = self.add(name, self._kinds[0], is_new=True)
        field.selectAll()
        field.setFocus()

    def _remove(self, line: QWidget) -> None:
        del self._lines[line]
        line.hide()
        self._column.removeWidget(line)
        line.deleteLater()

    def entries(self) -> list[Entry]:
        found: dict[str, Entry] = {}
        for old_name, choice, fields in self._lines.values():
            name, *extras = (field.text() for field in fields)
            if (name := name.strip()) in found:
                raise FlowmillError(f'Two {self._noun}s are named "{name}". Rename one.')
            found[name] = Entry(old_name, name, choice.currentText(), extras)
        return list(found.values())


class ComponentSetup(Dialog):
    def __init__(self, workspace: Workspace, node_id: str, parent: QWidget) -> None:
        spec = self._spec = workspace.project.node(node_id)
        super().__init__(parent, f"{spec.type.capitalize()} Setup")
        self._workspace, self._node_id = workspace, node_id
        self.resize(620, 460)
        self._title = QLineEdit(spec.title, placeholderText=title_of(workspace.project, node_id))
        self._description = QPlainTextEdit(spec.description, tabChangesFocus=True)
        self._description.setPlaceholderText("Its help. The first line shows under the icon.")
        self._description.setFixedHeight(72)
        kinds, hint = (
            typing.get_args(PortKind),
            "Links follow a renamed port, and go with a removed one.",
        )
        self._inputs, self._outputs = (
            EntryList(noun, kinds, (), hint) for noun in ("input", "output")
        )
        self._parameters = EntryList(
            "parameter",
            typing.get_args(TypeName),
            ("Default value", "Description"),
            "Each is a field of the component's form, and a variable for the nodes inside.",
        )
        for ports, entries in ((spec.inputs, self._inputs), (spec.outputs, self._outputs)):
            for name, kind in ports.items():
                entries.add(name, kind)
        for name, declared in spec.parameters.items():
            default = "" if declared.value is None else str(declared.value)
            self._parameters.add(name, declared.type, (default, declared.description))
        self._lay_out()

    def _lay_out(self) -> None:
        tabs = QTabWidget()
        tabs.addTab(self._inputs, "Inputs")
        tabs.addTab(self._outputs, "Outputs")
        tabs.setTabVisible(
            tabs.addTab(self._parameters, "Parameters"), self._spec.type == COMPONENT
        )
        form = QFormLayout()
        form.addRow("&Name", self._title)
        form.addRow("&Description", self._description)
        self.body.addLayout(form)
        self.body.addWidget(tabs, 1)

    def apply(self) -> None:
        project = self._edited(self._workspace.project)
        self._workspace.edit("Set up component", lambda _: project)

    def _edited(self, project: Project) -> Project:
        inputs, outputs = self._inputs.entries(), self._outputs.entries()
        parameters, spec = self._parameters.entries(), self._spec
        new_names = {entry.old_name: entry.name for entry in parameters}
        project = project.with_changes(
            self._node_id,
            title=self._title.text().strip(),
            description=self._description.toPlainText().strip(),
            settings={
                new_names.get(name, name): value
                for name, value in spec.settings.items()
                if name in new_names or name not in spec.parameters
            },
        )
        return components.set_interface(
            project,
            self._node_id,
            inputs={entry.name: entry.kind for entry in inputs},
            outputs={entry.name: entry.kind for entry in outputs},
            parameters={entry.name: _declared(entry) for entry in parameters},
            renamed_inputs=_new_names(spec.inputs, inputs),
            renamed_outputs=_new_names(spec.outputs, outputs),
        )


def _declared(entry: Entry) -> DeclaredVariable:
    default, description = entry.extras
    value = as_json(typed_value(entry.name, entry.kind, default or None))
    return DeclaredVariable(type=entry.kind, value=value, description=description)


def _new_names(old_names: typing.Iterable[str], entries: Sequence[Entry]) -> dict[str, str]:
    # A removed port's links must not pass to another port that takes its name.
    return dict.fromkeys(old_names, "\0removed") | {e.old_name: e.name for e in entries}
