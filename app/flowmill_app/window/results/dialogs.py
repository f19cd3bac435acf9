"""The small questions that the grid asks."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialogButtonBox,
    QLineEdit,
    QListWidget,
    QPlainTextEdit,
    QWidget,
)

from flowmill import FlowmillError
from flowmill.inspection.visible_rows import Rows
from flowmill.values.types import TypeName
from flowmill_app.window.dialogs import Dialog
from flowmill_app.window.results.cells import one_line
from flowmill_app.window.results.value_list import ValueList
from flowmill_app.window.results.view_state import Filter, values_filter
from flowmill_app.window.widgets import button, label, pack

# Laying out more than this would stall the window.
LONGEST_SHOWN = 100_000
_ORDERED = ("greater_than", "at_least", "less_than", "at_most", "between")
_TEXTUAL = ("contains", "does_not_contain", "starts_with", "ends_with", "matches_regex")
_EQUALITY = ("equals", "does_not_equal")
_PRESENCE = ("is_missing", "is_not_missing")
_EXAMPLES: dict[TypeName, str] = {
    "integer": "1234",
    "number": "1234.5",
    "decimal": "1234.5",
    "date": "2024-01-31",
    "datetime": "2024-01-31 14:30",
    "time": "14:30",
    "duration": "1:30:00",
}


class QuestionDialog(Dialog):
    """A dialog that stays open, with the reason, while `answer` raises FlowmillError."""

    def __init__(
        self, parent: QWidget, title: str, fields: list[QWidget], answer: Callable[[], object]
    ) -> None:
        super().__init__(parent, title)
        self._answer = answer
        pack(self.body, *fields, None)

    def apply(self) -> None:
        self._answer()


def ask_text(
    parent: QWidget, title: str, prompt: str, text: str, answer: Callable[[str], None]
) -> None:
    field = QLineEdit(text, accessibleName=prompt)
    QuestionDialog(
        parent, title, [label(prompt, wrap=True), field], lambda: answer(field.text())
    ).open()
    field.setFocus()
    field.selectAll()


def ask_column(parent: QWidget, names: Sequence[str], answer: Callable[[str], object]) -> None:
    """Ask for one of many columns, from a list that can be searched."""
    search = QLineEdit(accessibleName="Search the columns", placeholderText="Search")
    choices = QListWidget(accessibleName="Column", uniformItemSizes=True)
    listed: list[str] = []

    def list_matches() -> None:
        listed[:] = [name for name in names if search.text().casefold() in name.casefold()]
        choices.clear()
        choices.addItems([one_line(name) for name in listed])
        choices.setCurrentRow(0)

    def take() -> None:
        if not listed:
            raise FlowmillError("No column has this in its name.")
        answer(listed[choices.currentRow()])

    question = QuestionDialog(parent, "Choose a column", [search, choices], take)
    search.textChanged.connect(list_matches)
    choices.itemDoubleClicked.connect(question.accept)
    list_matches()
    question.open()
    search.setFocus()


def ask_replacement(
    parent: QWidget, is_text: bool, answer: Callable[[str, str, bool], None]
) -> None:
    """Ask what to find, what to put in its place, and whether only whole values count."""
    find, replace = QLineEdit(accessibleName="Find"), QLineEdit(accessibleName="Replace with")
    whole = QCheckBox("Only whole values", checked=not is_text, enabled=is_text)
    fields = [label("Find"), find, label("Replace with"), replace, whole]
    QuestionDialog(
        parent, "Replace", fields, lambda: answer(find.text(), replace.text(), whole.isChecked())
    ).open()
    find.setFocus()


class ValuesDialog(Dialog):
    """A dialog that keeps or excludes the values that are ticked in a column's list."""

    def __init__(
        self, parent: QWidget, rows: Rows, column: str, take: Callable[[Filter], None]
    ) -> None:
        super().__init__(parent, f'Values of "{one_line(column)}"', "Keep")
        self._column, self._kind, self._take, self._keeps = column, rows.types[column], take, True
        self.values = ValueList(self)
        self.values.count(lambda: (rows, ""), column)
        self.body.addWidget(self.values)
        exclude = button("Exclude", self._exclude)
        self.buttons.addButton(exclude, QDialogButtonBox.ButtonRole.ActionRole)
        self.finished.connect(self.values.stop)
        self.resize(420, 440)
        self.values.search.setFocus()

    def _exclude(self) -> None:
        self._keeps = False
        self.accept()
        self._keeps = True

    def apply(self) -> None:
        values = self.values
        # With nothing ticked, a search stands for all that it lists.
        searched = values.listed if values.search.text() and values.is_complete else []
        if not (chosen := values.ticked or searched):
            raise FlowmillError("Tick at least one value.")
        self._take(values_filter(self._column, self._kind, chosen, self._keeps))


def ask_filter(
    parent: QWidget, column: str, kind: TypeName, take: Callable[[Filter], None]
) -> None:
    by_kind = {"text": (*_TEXTUAL, *_EQUALITY, *_ORDERED), "boolean": ("is_true", "is_false")}
    operators = QComboBox(accessibleName="Test")
    for name in (*by_kind.get(kind, (*_EQUALITY, *_ORDERED)), *_PRESENCE):
        operators.addItem(name.replace("_", " "), name)
    example = f"such as {_EXAMPLES[kind]}" if kind in _EXAMPLES else ""
    value = QLineEdit(accessibleName="Value", placeholderText=example)
    upper = QLineEdit(accessibleName="Upper end", placeholderText="and")

    def show_fields() -> None:
        value.setHidden(operators.currentData().startswith("is_"))
        upper.setHidden(operators.currentData() != "between")

    def answer() -> None:
        texts = [field.text() for field in (value, upper) if not field.isHidden()]
        if not all(texts):
            raise FlowmillError("Type a value.")
        low, high, *_ = *texts, "", ""
        take(Filter(column, operators.currentData(), low, high))

    prompt = label(f'Show the rows in which "{one_line(column)}"', wrap=True)
    question = QuestionDialog(parent, "Filter", [prompt, operators, value, upper], answer)
    operators.currentIndexChanged.connect(show_fields)
    show_fields()
    (operators if value.isHidden() else value).setFocus()
    question.open()


def shortened(text: str) -> str:
    if (left_out := len(text) - LONGEST_SHOWN) <= 0:
        return text
    half = LONGEST_SHOWN // 2
    return f"{text[:half]}\n\n[{left_out:,} characters are not shown]\n\n{text[-half:]}"


def text_view(text: str, name: str) -> QPlainTextEdit:
    view = QPlainTextEdit(readOnly=True, accessibleName=name, tabChangesFocus=True)
    view.setPlainText(shortened(text))
    return view


def show_value(parent: QWidget, title: str, text: str) -> None:
    dialog = Dialog(parent, title, confirm="")
    dialog.body.addWidget(text_view(text, "Value"))
    dialog.resize(520, 300)
    dialog.open()
