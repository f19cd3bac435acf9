"""A table view that moves a window over any number of rows, and reads them in the background."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractItemView, QApplication, QFrame, QScrollBar, QTableView

from flowmill import FlowmillError
from flowmill.inspection.visible_rows import Rows
from flowmill_app.window.background import Background
from flowmill_app.window.results import cells
from flowmill_app.window.results.headers import ColumnHeader, RowHeader
from flowmill_app.window.results.pages import Page, VisibleRowsModel, read_page

_ROWS_AROUND, _COLUMNS_AROUND = 60, 10
_WIDEST_FITTED = 320
_NARROW_COLUMN = 70
_NO_PAGE = Page()
# A scroll bar counts in 32 bits.
_BAR_STEPS = 2**30


class ScrollingView(QTableView):
    """A table view that keeps its cells on screen until the next ones have been read."""

    rows_replaced = Signal()
    page_shown = Signal()
    failed = Signal(str)

    def __init__(self) -> None:
        super().__init__(frameShape=QFrame.Shape.NoFrame, autoScroll=False)
        self.cells = VisibleRowsModel(self)
        self.header, self._numbers = ColumnHeader(self.cells), RowHeader(self.cells)
        self.setHorizontalHeader(self.header)
        self.setVerticalHeader(self._numbers)
        self.setModel(self.cells)
        self.setStyleSheet("QTableCornerButton::section { background: palette(window); border: 0 }")
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.horizontalScrollBar().setSingleStep(30)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        # Its owner puts this beside the view.
        self.row_bar = QScrollBar(Qt.Orientation.Vertical, maximum=0, accessibleName="Rows")
        self._reader = Background(self)
        self._coming: Rows | None = None
        self._is_urgent = self._is_arranging = False
        self._top, self._wheel = 0, 0.0
        self._widths: dict[str, int] = {}
        self._set_by_user: set[str] = set()
        self.row_bar.valueChanged.connect(self._on_row_bar)
        self.horizontalScrollBar().valueChanged.connect(self.refresh)
        self.header.sectionResized.connect(self._on_column_resized)
        self.header.sectionHandleDoubleClicked.connect(self._fit_column)

    @property
    def rows(self) -> Rows | None:
        return self.cells.rows

    @property
    def is_settled(self) -> bool:
        """Whether the cells in view are those that were last asked for."""
        return self._coming is None and not self._is_urgent

    @property
    def whole_rows(self) -> int:
        return max(self.viewport().height() // self._numbers.defaultSectionSize(), 1)

    @property
    def columns_in_view(self) -> range:
        first, last = self.columnAt(0), self.columnAt(self.viewport().width() - 1)
        return range(max(first, 0), last + 1 if last >= 0 else self.cells.columnCount())

    def show_rows(
        self,
        rows: Rows,
        *,
        same_columns: bool = False,
        same_rows: bool = False,
        column: int | None = None,
    ) -> None:
        """Show other rows, with `column` scrolled into view.

        `same_columns` and `same_rows` keep the widths, and the position in each direction.
        """
        top = min(self._top, max(rows.count - self.whole_rows, 0)) if same_rows else 0
        first = self.columns_in_view.start if same_columns else 0
        fitting = self.width() // _NARROW_COLUMN + 1
        if column is not None and not (same_columns and column in self.columns_in_view):
            first = max(column - fitting + 1, 0)
        places, columns = self._places(rows, top), range(len(rows.columns))[first : first + fitting]

        def swap(page: Page) -> None:
            bar = self.horizontalScrollBar()
            left = bar.value() if same_columns else 0
            at_end = 0 < left == bar.maximum()
            if not same_columns:
                self._widths, self._set_by_user = {}, set()
            self._is_arranging, self._coming, self._top = True, None, top
            self.cells.replace_rows(rows)
            self._numbers.fit(rows.total)
            for place, name in enumerate(rows.columns):
                if name in self._widths:
                    self.setColumnWidth(place, self._widths[name])
            self.cells.move(page, places)
            # The headers get their marks now, which the widths must allow for.
            self.rows_replaced.emit()
            self.fit_columns()
            self.updateGeometries()
            bar.setValue(bar.maximum() if at_end else left)
            if column is not None:
                self.reveal(None, column)
            self._is_arranging = False
            self.refresh()

        self._coming, self._is_urgent = rows, False
        self._reader.start(
            lambda stop: read_page(rows, places, columns, _NO_PAGE, stop), swap, self._on_failure
        )

    def clear(self) -> None:
        self._reader.cancel()
        self._coming, self._is_urgent, self._top = None, False, 0
        self.cells.page = _NO_PAGE
        self.cells.replace_rows(None)
        self.row_bar.setMaximum(0)
        self.rows_replaced.emit()

    def scroll_to_row(self, top: int) -> None:
        self._top = top
        self.refresh()

    def reveal(self, place: int | None, column: int) -> None:
        bar, left = self.horizontalScrollBar(), self.header.sectionPosition(column)
        right = left + self.columnWidth(column) - self.viewport().width()
        bar.setValue(min(max(bar.value(), right), left))
        if place is not None:
            self.scroll_to_row(min(max(self._top, place - self.whole_rows + 1), place))

    def refresh(self) -> None:
        """Show the rows that were scrolled to, and read what is lacking or will be soon."""
        rows, page = self.rows, self.cells.page
        if rows is None or self._coming or self._is_arranging:
            return
        last_top = max(rows.count - self.whole_rows, 0)
        self._top = min(max(self._top, 0), last_top)
        self._set_row_bar(last_top)
        places, columns = self._places(rows, self._top), self.columns_in_view
        if not page.holds(places, columns):
            # A read that is under way is left to finish, or a long drag would show nothing.
            if not self._is_urgent:
                same_rows = page.holds(places, range(0))
                self._read(rows, page.places if same_rows else places, columns, urgent=True)
            return
        self._move(page, places)
        self.page_shown.emit()
        near = _around(places, _ROWS_AROUND // 2, rows.count)
        beside = _around(columns, _COLUMNS_AROUND // 2, len(rows.columns))
        if not page.holds(near, beside) and not self._reader.is_busy:
            wide = _around(places, _ROWS_AROUND, rows.count)
            beside = _around(columns, _COLUMNS_AROUND, len(rows.columns))
            self._read(rows, page.places if page.holds(near, range(0)) else wide, beside, False)

    def _move(self, page: Page, places: range) -> None:
        if page is not self.cells.page or places != self.cells.places:
            self.cells.move(page, places)
            self.viewport().update()
            self._numbers.viewport().update()

    def _places(self, rows: Rows, top: int) -> range:
        return range(top, min(top + self.whole_rows + 1, rows.count))

    def _read(self, rows: Rows, places: range, columns: range, urgent: bool) -> None:
        old, top = self.cells.page, self._top

        def take(page: Page) -> None:
            self._is_urgent = False
            self._move(page, self._places(rows, top if urgent else self.cells.top))
            self.fit_columns(unless_in=old)
            self.refresh()

        self._is_urgent = urgent
        self._reader.start(
            lambda stop: read_page(rows, places, columns, old, stop), take, self._on_failure
        )

    def _on_failure(self, error: FlowmillError) -> None:
        self.clear()
        self.failed.emit(str(error))

    def fit_columns(self, afresh: bool = False, unless_in: Page = _NO_PAGE) -> None:
        """Widen columns to fit: numbers whenever needed, text at first and then into spare room."""
        if (rows := self.rows) is None:
            return
        if afresh:
            self._widths = {name: self._widths[name] for name in self._set_by_user}
        bar, was_arranging = self.horizontalScrollBar(), self._is_arranging
        at_end, first = 0 < bar.maximum() == bar.value(), self.columns_in_view.start
        offset, self._is_arranging = self.columnViewportPosition(first), True
        for column, texts in self.cells.page.texts.items():
            name = rows.columns[column]
            if name in self._set_by_user or (
                name in self._widths and texts is unless_in.texts.get(column)
            ):
                continue
            width = max(min(self.header.width_for(name), _WIDEST_FITTED), self._widths.get(name, 0))
            widest = _WIDEST_FITTED
            if rows.types[name] == "text" and name in self._widths:
                widest = min(widest, width + self.viewport().width() - self.header.length())
            if width < widest:
                width = max(width, min(self._content_width(column), widest))
            self._widths[name] = width
            self.setColumnWidth(column, width)
        self.updateGeometries()
        bar.setValue(bar.maximum() if at_end else self.header.sectionPosition(first) - offset)
        self._is_arranging = was_arranging

    def _content_width(self, column: int) -> int:
        assert self.rows
        if formatted := self.cells.page.formatted.get(column):
            return cells.width_for(formatted, "text", self.fontMetrics())
        kind = self.rows.types[self.rows.columns[column]]
        return cells.width_for(self.cells.page.texts[column], kind, self.fontMetrics())

    def _fit_column(self, column: int) -> None:
        if self.rows and column in self.cells.page.texts:
            width = self._content_width(column)
            self.setColumnWidth(
                column, max(width, self.header.width_for(self.rows.columns[column]))
            )

    def _on_column_resized(self, column: int, _: int, width: int) -> None:
        if self.rows and not self._is_arranging:
            self._widths[self.rows.columns[column]] = width
            self._set_by_user.add(self.rows.columns[column])
            self.refresh()

    def sizeHintForColumn(self, column: int) -> int:
        return self.columnWidth(column)

    def _set_row_bar(self, last_top: int) -> None:
        steps = min(last_top, _BAR_STEPS)
        with QSignalBlocker(self.row_bar):
            self.row_bar.setMaximum(steps)
            self.row_bar.setPageStep(self.whole_rows)
            self.row_bar.setValue(self._top * steps // max(last_top, 1))

    def _on_row_bar(self, value: int) -> None:
        if self.rows:
            last_top = self.rows.count - self.whole_rows
            self.scroll_to_row(value * last_top // max(self.row_bar.maximum(), 1))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.refresh()

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn = event.angleDelta()
        if abs(turn.x()) > abs(turn.y()) or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            bar = self.horizontalScrollBar()
            bar.setValue(bar.value() - max(turn.x(), turn.y(), key=abs))
            return
        # A touchpad sends fractions of a row.
        self._wheel -= turn.y() / 120 * QApplication.wheelScrollLines()
        whole = int(self._wheel)
        self._wheel -= whole
        self.scroll_to_row(self._top + whole)


def _around(middle: range, margin: int, end: int) -> range:
    return range(max(middle.start - margin, 0), min(middle.stop + margin, end))
