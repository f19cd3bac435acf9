"""Asks the questions of the Input Form nodes in a run, all in one dialog."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QWidget

from flowmill.execution.resolving import Resolved
from flowmill.variables import Question
from flowmill_app.window import typed_text
from flowmill_app.window.dialogs import Dialog
from flowmill_app.window.widgets import label


class InputFormDialog(Dialog):
    def __init__(self, parent: QWidget, asking: Sequence[Resolved]) -> None:
        super().__init__(parent, "Values for this run", "Execute")
        self.answers: dict[str, dict[str, Any]] = {}
        self._fields: list[tuple[str, Question, QLineEdit | QCheckBox]] = []
        form = QFormLayout()
        self.body.addLayout(form)
        for found in asking:
            assert found.configured.settings
            form.addRow(label(found.step.title, "heading"))
            earlier = found.result.given if found.result else {}
            for question in found.step.node_type.questions(found.configured.settings):
                text = typed_text.to_text(earlier.get(question.name, question.default))
                field = _field_for(question, text)
                field.setAccessibleName(question.label)
                form.addRow(label(question.label), field)
                self._fields.append((found.step.id, question, field))
        self._fields[0][2].setFocus()

    def apply(self) -> None:
        for node_id, question, field in self._fields:
            field.setFocus()
            self.answers.setdefault(node_id, {})[question.name] = (
                field.isChecked()
                if isinstance(field, QCheckBox)
                else typed_text.from_text(question.name, question.type, field.text())
            )


def _field_for(question: Question, text: str) -> QLineEdit | QCheckBox:
    if question.type == "boolean":
        box = QCheckBox()
        box.setChecked(text.casefold() in ("true", "yes", "1"))
        return box
    return QLineEdit(text, placeholderText=typed_text.EXAMPLES.get(question.type, ""))
