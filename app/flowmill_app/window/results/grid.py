"""The grid: paints the cells in view, and keeps a selection that may reach far beyond them."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QEvent, QItemSelectionModel, QPoint, QRect, Qt, QTimer, Signal
from PySide6.QtGui import (
    QAction,
    QContextMenuEvent,
    QHelpEvent,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
)
from PySide6.QtWidgets import QAbstractItemView, QApplication, QToolTip

from flowmill.values.types import NUMERIC
from flowmill_app.window import theme
from flowmill_app.window.results import cells
from flowmill_app.window.results.scrolling_view import ScrollingView
from flowmill_app.window.widgets import tooltip

_SHIFT, _CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier
_FAR = 2**40
_DRAG_SCROLL_MS = 40


class Cell(NamedTuple):
    """A cell, by its row's place among the rows shown and its column's index."""

    place: int
    column: int


class Grid(ScrollingView):
    """A scrolling view whose selection is a rectangle of cells, or some whole columns."""

    menu_requested = Signal(Cell, QPoint)
    cell_opened = Signal()
    selection_moved = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Table")
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setTabKeyNavigation(False)
        # The selection is the rectangle between these two.
        self.current = self._corner = Cell(0, 0)
        self._dragged_to = QPoint()
        self._drag_timer = QTimer(self, interval=_DRAG_SCROLL_MS, timeout=self._drag)
        self.verticalHeader().sectionPressed.connect(self._select_row)
        self.rows_replaced.connect(lambda: self.select(Cell(self.cells.top, self.current.column)))
        self.page_shown.connect(self._tell_screen_readers)

    @property
    def has_cells(self) -> bool:
        return bool(self.rows and self.rows.count and self.rows.columns)

    @property
    def selected(self) -> tuple[range, Sequence[int]]:
        """The places of the rows, and of the columns."""
        if not self.has_cells:
            return range(0), range(self.cells.columnCount())
        places, columns = (
            range(min(ends), max(ends) + 1) for ends in zip(self.current, self._corner, strict=True)
        )
        return places, sorted(self.header.picked) or columns

    def text_at(self, place: int, column: str) -> str | None:
        """The text of a cell in view; None if its value is missing."""
        assert self.rows
        return self.cells.page.shown(place, self.rows.columns.index(column))

    def cell_rect(self, place: int, column: int) -> QRect:
        left = self.columnViewportPosition(column)
        top = self.rowHeight(0) * (place - self.cells.top)
        return QRect(left, top, self.columnWidth(column), self.rowHeight(0))

    def select(self, current: Cell, corner: Cell | None = None, picked: Sequence[int] = ()) -> None:
        self.header.pick(picked)
        self.current, self._corner = self._within(current), self._within(corner or current)
        self.viewport().update()
        self._tell_screen_readers()
        self.selection_moved.emit()

    def go_to(self, cell: Cell, extend: bool = False) -> None:
        cell = self._within(cell)
        self.select(self.current if extend else cell, cell)
        self.reveal(*cell)

    def selectAll(self) -> None:
        self.select(Cell(0, 0), Cell(_FAR, _FAR))

    def select_column(self, column: int) -> None:
        self.select_columns([column], column)

    def toggle_column(self, column: int) -> None:
        """Add a column to the selected ones, or take it out."""
        picked = self.header.picked
        others = [each for each in picked if each != column]
        self.select_columns(others if column in picked else [*others, column], column)

    def select_columns_to(self, column: int) -> None:
        start = self.current.column
        step = 1 if start <= column else -1
        self.select_columns(range(start, column + step, step), start)

    def select_columns(self, columns: Sequence[int], current: int) -> None:
        self.select(Cell(0, current), Cell(_FAR if columns else 0, current), columns)

    def _select_row(self, section: int) -> None:
        place, extend = self.cells.top + section, QApplication.keyboardModifiers() & _SHIFT
        self.select(Cell(self.current.place if extend else place, 0), Cell(place, _FAR))
        self.setFocus()

    def _within(self, cell: Cell) -> Cell:
        height, width = self.rows.count if self.rows else 0, self.cells.columnCount()
        return Cell(max(min(cell.place, height - 1), 0), max(min(cell.column, width - 1), 0))

    def _cell_at(self, point: QPoint) -> Cell:
        column = self.columnAt(point.x())
        column = column if column >= 0 else 0 if point.x() < 0 else _FAR
        return Cell(
            self.cells.top + point.y() // self.verticalHeader().defaultSectionSize(), column
        )

    def _tell_screen_readers(self) -> None:
        row = self.current.place - self.cells.top
        if self.current.place in self.cells.places:
            index = self.cells.index(row, self.current.column)
            self.selectionModel().setCurrentIndex(index, QItemSelectionModel.SelectionFlag.NoUpdate)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), theme.colours().surface)
            if self.has_cells and self.cells.rowCount():
                self._paint_cells(painter, event.rect())
            elif self.rows:
                painter.setPen(theme.colours().muted)
                text = "No row matches." if self.rows.count < self.rows.total else "No rows."
                painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, text)

    def _paint_cells(self, painter: QPainter, area: QRect) -> None:
        rows, page, colours = self.rows, self.cells.page, theme.colours()
        assert rows
        places = self.cells.places
        chosen_places, chosen_columns = self.selected
        is_range = self.current != self._corner
        writer, tint = cells.CellPainter(painter, self.font()), colours.accent.toRgb()
        tint.setAlpha(14)
        for column in self.columns_in_view:
            name, box = rows.columns[column], self.cell_rect(places.start, column)
            strip = QRect(box.left(), 0, box.width(), box.height() * len(places))
            if not strip.intersects(area):
                continue
            kind = rows.types[name]
            numbers = page.texts.get(column, ()) if kind in NUMERIC else ()
            decimals = None
            if column not in page.formatted:
                decimals = cells.decimals_within(box.width(), numbers, self.fontMetrics())
            for place in places:
                if is_range and column in chosen_columns and place in chosen_places:
                    painter.fillRect(box, colours.accent_soft)
                elif place % 2:
                    painter.fillRect(box, colours.alternate)
                if page.has_cell(place, column):
                    writer.paint(box, page.shown(place, column), kind, decimals)
                box.translate(0, box.height())
            if name in self.header.changes:
                painter.fillRect(strip, tint)
            painter.setPen(colours.grid)
            painter.drawLine(strip.topRight(), strip.bottomRight())
        if self.current.place in places:
            painter.setPen(QPen(colours.accent if self.hasFocus() else colours.disabled, 1))
            painter.drawRect(self.cell_rect(*self.current).adjusted(0, 0, -1, -1))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._dragged_to = event.position().toPoint()
        cell, (places, columns) = self._within(self._cell_at(self._dragged_to)), self.selected
        if event.button() == Qt.MouseButton.LeftButton:
            self.select(self.current if event.modifiers() & _SHIFT else cell, cell)
        elif cell.place not in places or cell.column not in columns:
            self.select(cell)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self._dragged_to = event.position().toPoint()
            self.select(self.current, self._cell_at(self._dragged_to))
            if self.viewport().rect().contains(self._dragged_to):
                self._drag_timer.stop()
            elif not self._drag_timer.isActive():
                self._drag_timer.start()

    def _drag(self) -> None:
        self.go_to(self._cell_at(self._dragged_to), extend=True)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._drag_timer.stop()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.has_cells and event.button() == Qt.MouseButton.LeftButton:
            self.mousePressEvent(event)
            self.cell_opened.emit()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if not self.has_cells:
            return
        if event.reason() == QContextMenuEvent.Reason.Keyboard:
            cell = self.current
            self.reveal(*cell)
            at = self.viewport().mapToGlobal(self.cell_rect(*cell).center())
        else:
            at = event.globalPos()
            cell = self._within(self._cell_at(self.viewport().mapFromGlobal(at)))
        self.menu_requested.emit(cell, at)

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        cell, page = self._cell_at(event.pos()), self.cells.page
        text = page.text(*cell) if page.has_cell(*cell) else None
        QToolTip.showText(event.globalPos(), tooltip(text or ""), self)
        return True

    def event(self, event: QEvent) -> bool:
        # While the grid has the focus, its keys win over the window's.
        is_asked = event.type() == QEvent.Type.ShortcutOverride
        if is_asked and isinstance(event, QKeyEvent) and self._action_for(event):
            event.accept()
            return True
        return super().event(event)

    def _action_for(self, event: QKeyEvent) -> QAction | None:
        keys = QKeySequence(event.keyCombination())
        return next((action for action in self.actions() if keys in action.shortcuts()), None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        extend = bool(event.modifiers() & _SHIFT)
        far = _FAR if event.modifiers() & _CONTROL else 0
        steps = {
            Qt.Key.Key_Up: (-far or -1, 0),
            Qt.Key.Key_Down: (far or 1, 0),
            Qt.Key.Key_Left: (0, -far or -1),
            Qt.Key.Key_Right: (0, far or 1),
            Qt.Key.Key_PageUp: (-self.whole_rows, 0),
            Qt.Key.Key_PageDown: (self.whole_rows, 0),
            Qt.Key.Key_Home: (-far, -_FAR),
            Qt.Key.Key_End: (far, _FAR),
        }
        if action := self._action_for(event):
            action.trigger()
        elif self.has_cells and (step := steps.get(Qt.Key(event.key()))):
            place, column = self._corner if extend else self.current
            self.go_to(Cell(place + step[0], column + step[1]), extend)
        else:
            event.ignore()
