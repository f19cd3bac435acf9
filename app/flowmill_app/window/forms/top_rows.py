"""The top of a source's file as it is written. A click on a row makes it the header."""

from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem, QWidget

from flowmill_app.window import theme
from flowmill_app.window.forms.state import FormState
from flowmill_app.window.widgets import label, stack

_MOST_ROWS_IN_SIGHT = 9
_WIDEST_COLUMN = 110


class TopRows(QWidget):
    """A grid of the rows that a source reports as `top_rows`, with their part in the table."""

    def __init__(self, state: FormState, parent: QWidget) -> None:
        super().__init__(parent)
        self._state = state
        self._rows: Sequence[Mapping[str, Any]] = ()
        self.grid = grid = QTableWidget(self)
        grid.setAccessibleName("Top of the file")
        grid.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        grid.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        grid.setHorizontalScrollMode(QTableWidget.ScrollMode.ScrollPerPixel)
        grid.setTabKeyNavigation(False)
        grid.setWordWrap(False)
        grid.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        # PySide never frees the wrapper of Qt's own header once one of its signals is connected.
        grid.setVerticalHeader(QHeaderView(Qt.Orientation.Vertical, grid))
        grid.verticalHeader().setSectionsClickable(True)
        grid.horizontalHeader().hide()
        grid.horizontalHeader().setMaximumSectionSize(_WIDEST_COLUMN)
        grid.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        grid.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        for signal in (grid.cellClicked, grid.cellActivated, grid.verticalHeader().sectionClicked):
            signal.connect(self._choose)
        hint = "Click a row to make it the header. Rows that are struck out go to Problems."
        box = stack(self, 4, margins=(0, 8, 0, 0))
        for widget in (label("Top of the file", "heading"), label(hint, "muted", wrap=True), grid):
            box.addWidget(widget)
        theme.notifier().changed.connect(self._fill)
        self.hide()

    def refresh(self) -> None:
        rows = self._state.detected.get("top_rows", ())
        self.setVisible(bool(rows))
        if rows != self._rows:
            self._rows = rows
            self._fill()

    def _fill(self) -> None:
        grid, rows = self.grid, self._rows
        grid.clear()
        grid.setRowCount(len(rows))
        grid.setColumnCount(max((len(row["cells"]) for row in rows), default=0))
        grid.setVerticalHeaderLabels([str(row["line"]) for row in rows])
        for at, row in enumerate(rows):
            cells = [*row["cells"], *[""] * grid.columnCount()]
            for column in range(grid.columnCount()):
                grid.setItem(at, column, _item(cells[column], row))
        grid.resizeColumnsToContents()
        height = min(len(rows), _MOST_ROWS_IN_SIGHT) * grid.verticalHeader().defaultSectionSize()
        bar = grid.horizontalScrollBar().sizeHint().height()
        grid.setFixedHeight(height + bar + 2 * grid.frameWidth())
        headers = [at for at, row in enumerate(rows) if row["role"] == "header"]
        if headers:
            # The grid may have no size yet, so name the first row in sight and not the last.
            top = grid.model().index(max(headers[-1] + 3 - _MOST_ROWS_IN_SIGHT, 0), 0)
            grid.scrollTo(top, QTableWidget.ScrollHint.PositionAtTop)

    def _choose(self, at: int, _column: int = 0) -> None:
        row = self._rows[at]
        if row["role"] != "header" and any(map(str.strip, row["cells"])):
            self._state.put(("header_row",), row["line"])


def _item(text: str, row: Mapping[str, Any]) -> QTableWidgetItem:
    item, colours = QTableWidgetItem(text), theme.colours()
    font = item.font()
    font.setBold(row["role"] == "header")
    font.setStrikeOut(row["role"] == "aside")
    item.setFont(font)
    if row["role"] == "header":
        item.setBackground(colours.accent_soft)
        item.setToolTip("This row names the columns.")
    elif row["role"] == "aside":
        item.setForeground(colours.muted)
        item.setToolTip(f"This row {row['why']}.")
    return item
