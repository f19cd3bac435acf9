"""The dialog in which the user types a few values of a new column, and gets its formula."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import cast

from PySide6.QtCore import QEvent, QModelIndex, QObject, QPersistentModelIndex, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QKeySequence, QPalette
from PySide6.QtWidgets import (
    QLineEdit,
    QPlainTextEdit,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from flowmill import FlowmillError, counted
from flowmill.inspection.from_examples.sample import Sample, Texts
from flowmill.inspection.from_examples.search import Suggestion, suggest
from flowmill.inspection.visible_rows import Rows
from flowmill.table.names import unused_name
from flowmill_app.window import theme
from flowmill_app.window.background import Background
from flowmill_app.window.dialogs import Dialog
from flowmill_app.window.results.cells import one_line
from flowmill_app.window.widgets import ENTER_KEYS, label, pack, row

Index = QModelIndex | QPersistentModelIndex
_TYPING_PAUSE_MS, _LONGEST_SHOWN = 250, 200
_PROMPT = "Type the value that you want for one row, in the first column."
_NO_FIT = (
    "No formula fits these examples. Check them for typing mistakes. A formula can take parts of "
    "text, change case, join columns, and format dates and numbers."
)


class _ExampleCells(QStyledItemDelegate):
    """Draws the typed examples in bold, and the formula's values in the other cells."""

    # Kept out of the model, where a change would overwrite the cell that is being typed in.
    suggested: Texts = ()

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        option.backgroundBrush = theme.colours().accent_soft
        if index.data():
            option.font.setBold(True)
        elif self.suggested:
            value = self.suggested[index.row()]
            option.features |= QStyleOptionViewItem.ViewItemFeature.HasDisplay
            option.text = "missing" if value is None else one_line(value[:_LONGEST_SHOWN])
            option.font.setItalic(value is None)
            if value is None:
                option.palette.setColor(QPalette.ColorRole.Text, theme.colours().muted)

    def createEditor(
        self, parent: QWidget | None, option: QStyleOptionViewItem, index: Index
    ) -> QWidget:
        editor = QLineEdit(parent, accessibleName="Example")
        editor.setStyleSheet("padding: 0 2px; border-radius: 0")
        editor.textEdited.connect(self._commit)
        return editor

    def eventFilter(self, editor: QObject, event: QEvent) -> bool:
        # The table closes the editor at Enter, and Qt would then commit an editor that is gone.
        is_enter = isinstance(event, QKeyEvent) and event.key() in ENTER_KEYS
        return not is_enter and super().eventFilter(editor, event)

    def _commit(self) -> None:
        self.commitData.emit(cast(QWidget, self.sender()))

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        # Each key commits the text, and setting it again would move the cursor.
        if editor.property("text") != (index.data() or ""):
            super().setEditorData(editor, index)


class _ExampleTable(QTableWidget):
    """The new column, which takes examples, beside the columns that it can be made from."""

    def __init__(self) -> None:
        super().__init__(accessibleName="Examples", tabKeyNavigation=False, wordWrap=False)
        self.cells = _ExampleCells(self)
        self.setItemDelegateForColumn(0, self.cells)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setEditTriggers(self.editTriggers() | self.EditTrigger.SelectedClicked)
        self.horizontalHeader().setDefaultSectionSize(160)
        self.horizontalHeader().setDefaultAlignment(
            Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
        )
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)

    def show_sample(self, sample: Sample) -> None:
        self.setRowCount(sample.frame.height)
        self.setColumnCount(len(sample.texts) + 1)
        self.setHorizontalHeaderLabels(["Wanted value", *map(one_line, sample.texts)])
        self.setColumnWidth(0, 220)
        for column, texts in enumerate(sample.texts.values(), 1):
            for place, text in enumerate(texts):
                item = QTableWidgetItem(one_line((text or "")[:_LONGEST_SHOWN]))
                item.setFlags(Qt.ItemFlag.ItemIsEnabled)
                self.setItem(place, column, item)
        self.setCurrentCell(0, 0)

    @property
    def examples(self) -> dict[int, str]:
        items = ((place, self.item(place, 0)) for place in range(self.rowCount()))
        return {place: item.text() for place, item in items if item and item.text()}

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_KEYS:
            # As in a spreadsheet. It must not add a column that the user has yet to see.
            if editor := self.indexWidget(self.currentIndex()):
                self.closeEditor(editor, QStyledItemDelegate.EndEditHint.NoHint)
            self.setCurrentCell(min(self.currentRow() + 1, self.rowCount() - 1), 0)
        elif event.matches(QKeySequence.StandardKey.Delete) or event.key() == Qt.Key.Key_Backspace:
            self.model().setData(self.model().index(self.currentRow(), 0), "")
        else:
            super().keyPressEvent(event)


class ExamplesDialog(Dialog):
    """Finds a formula as examples are typed, and hands `add` the column's name and formula."""

    def __init__(
        self, parent: QWidget, rows: Rows, chosen: Sequence[str], add: Callable[[str, str], object]
    ) -> None:
        super().__init__(parent, "Column from examples", "Add column")
        self._taken, self._add = rows.columns, add
        self._sample: Sample | None = None
        self._suggestion: Suggestion | None = None
        self._work = Background(self)
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self.table = _ExampleTable()
        self.status = label("Reading the rows…", wrap=True)
        self.formula = QPlainTextEdit(readOnly=True, accessibleName="Formula", tabChangesFocus=True)
        self.formula.setFixedHeight(self.fontMetrics().height() * 2 + 20)
        self.name = QLineEdit(unused_name("New column", rows.columns), accessibleName="Name")
        self.add_button = self.buttons.buttons()[0]
        self.add_button.setEnabled(False)
        naming = row(label("Name of the new column"), self.name)
        pack(self.body, self.status, (self.table, 1), label("Formula"), self.formula, naming)
        self.status.setMinimumHeight(self.fontMetrics().lineSpacing() * 2)
        self.resize(820, 540)
        self.table.setFocus()
        self._typing.timeout.connect(self._search)
        self.finished.connect(self._stop)
        self._work.start(lambda _: Sample.of(rows, chosen), self._show_sample, self._fail)

    @property
    def is_settled(self) -> bool:
        return not (self._work.is_busy or self._typing.isActive())

    def _stop(self) -> None:
        self._typing.stop()
        self._work.cancel()

    def _show_sample(self, sample: Sample) -> None:
        self._sample = sample
        self.table.show_sample(sample)
        self.table.itemChanged.connect(self._on_typing)
        self.status.setText(_PROMPT if sample.frame.height else "There are no rows to learn from.")

    def _on_typing(self) -> None:
        self._work.cancel()
        self._suggestion = None
        self.add_button.setEnabled(False)
        self._typing.start()

    def _search(self) -> None:
        sample, examples = self._sample, self.table.examples
        assert sample
        self.status.setText("Looking for a formula…")
        self._work.start(lambda stop: suggest(sample, examples, stop), self._show, self._fail)

    def _show(self, suggestion: Suggestion | None) -> None:
        self._suggestion = suggestion
        self.formula.setPlainText(suggestion.formula if suggestion else "")
        self.table.cells.suggested = suggestion.values if suggestion else ()
        self.table.viewport().update()
        self.add_button.setEnabled(suggestion is not None)
        if suggestion is None:
            self.status.setText(_NO_FIT if self.table.examples else _PROMPT)
            return
        text = "Check the other rows. If one is wrong, type the right value over it."
        if empty := [
            n for n, value in enumerate(suggestion.values, 1) if not (value or "").strip()
        ]:
            rows = counted(len(suggestion.values), "row")
            text += f" The value is empty in {len(empty)} of these {rows}, first in row {empty[0]}."
        self.status.setText(text)

    def _fail(self, error: FlowmillError) -> None:
        self._show(None)
        self.status.setText(str(error))

    def apply(self) -> None:
        name = self.name.text().strip()
        if self._suggestion is None:
            raise FlowmillError("There is no formula yet.")
        if not name:
            raise FlowmillError("Type a name for the new column.")
        if name in self._taken:
            raise FlowmillError(f'There is a column "{name}" already. Type another name.')
        self._add(name, self._suggestion.formula)
