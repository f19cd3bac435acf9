"""A table to look through: the grid, with sorting, filtering, search, profiles, copy and save."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData, QPoint, QSize, Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication, QLineEdit, QMenu, QToolButton, QWidget

from flowmill import FlowmillError, counted, pl
from flowmill.inspection.clipboard import Copied, copy_cells
from flowmill.inspection.new_columns import Changes
from flowmill.inspection.trial import rows_after
from flowmill.inspection.visible_rows import Rows
from flowmill.store.stored_table import StoredTable
from flowmill_app.window import theme
from flowmill_app.window.actions import Actions
from flowmill_app.window.background import Background
from flowmill_app.window.results import dialogs, menus
from flowmill_app.window.results.chips import ChipBar
from flowmill_app.window.results.go_to import ask_where
from flowmill_app.window.results.grid import Cell, Grid
from flowmill_app.window.results.profile_loader import ProfileLoader
from flowmill_app.window.results.save_rows import RowSaver
from flowmill_app.window.results.selection_line import SelectionLine
from flowmill_app.window.results.view_state import Filter, ViewState, value_filter
from flowmill_app.window.widgets import button, label, pack, row, stack

_TYPING_PAUSE_MS = 250


class TableViewer(QWidget):
    """The grid with its tools and chips."""

    notice = Signal(str, str)
    # For the owner to add entries to.
    column_menu_opening = Signal(QMenu, str)
    cell_menu_opening = Signal(QMenu, Cell)
    rename_requested = Signal(int)
    # In pixels, and negative when the profiles go.
    header_grew = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.grid, self.chips, self.saver = Grid(), ChipBar(), RowSaver(self)
        self.selection_line = SelectionLine(self.grid)
        self.view_state = ViewState()
        # What Save suggests.
        self.name, self.folder = "Table", Path.cwd()
        self._whole: Rows | None = None
        # That of the rows in the grid. None while they are of an earlier table.
        self._applied: ViewState | None = None
        self._changes: Changes = {}
        self._is_preview = self._shows_profiles = False
        self._arranger, self._fetcher = Background(self), Background(self)
        self._profiler = ProfileLoader(self.grid)
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self.commands = self._declare_actions()
        self._lay_out()
        self._connect()
        self.clear()

    def _declare_actions(self) -> Actions:
        grid, actions = self.grid, Actions(self)
        add = partial(actions.add, within=grid)
        on_cells = partial(add, enabled=lambda: grid.has_cells)
        on_cells("copy", lambda: self._copy(False))
        on_cells("copy_headers", lambda: self._copy(True))
        on_cells("select_all", grid.selectAll)
        on_cells("select_column", lambda: grid.select_column(grid.current.column))
        on_cells("value", lambda: self.show_value(grid.current))
        on_cells("go_to", lambda: ask_where(grid))
        add("search", lambda: self.search.setFocus())
        add("column_menu", self._open_current_column_menu)
        add("save", self._save, enabled=self._can_save)
        add("profiles", self._toggle_profiles, checked=lambda: self._shows_profiles)
        return actions

    def _lay_out(self) -> None:
        self.size_label = label(role="muted")
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True, maximumWidth=150)
        self.search.setAccessibleName("Search the table")
        self.search.addAction(
            theme.icon("magnify", "muted"), QLineEdit.ActionPosition.LeadingPosition
        )
        self.stop_saving = button("Stop saving", self.saver.stop)
        self.to_change = button("", self._go_to_change, flat=True)
        self.to_change.setToolTip("Go to the columns that this node made")
        bar = row(None, self.size_label, self.to_change, self.stop_saving, self.search)
        bar.setContentsMargins(6, 2, 6, 2)
        # An owner may take this into a line of its own.
        self.tools = QWidget()
        self.tools.setLayout(bar)
        self._bar = bar
        for id in ("profiles", "go_to", "save"):
            self.add_tool(id)
        cells = row(self.grid, self.grid.row_bar)
        # Chips above the grid would push a header away between two clicks on it.
        pack(stack(self, 0), self.tools, (cells, 1), self.chips, self.selection_line)
        self.setFocusProxy(self.grid)
        self.chips.to_nodes.hide()

    def add_tool(self, id: str) -> None:
        tool = QToolButton(autoRaise=True, iconSize=QSize(18, 18))
        tool.setDefaultAction(self.commands[id])
        tool.setAccessibleName(self.commands[id].text())
        self._bar.addWidget(tool)

    def _connect(self) -> None:
        grid = self.grid
        self.search.textChanged.connect(lambda: self._typing.start())
        self.search.returnPressed.connect(self._search)
        self._typing.timeout.connect(self._search)
        self.chips.state_chosen.connect(self.arrange)
        self.chips.stop_requested.connect(self._go_back)
        self.saver.notice.connect(self.notice)
        self.saver.changed.connect(self._update_status)
        grid.header.clicked_with.connect(self._on_header_click)
        grid.header.sort_requested.connect(self._sort_by)
        grid.header.double_clicked.connect(self.rename_requested)
        grid.header.filter_requested.connect(self.add_filter)
        bar = grid.horizontalScrollBar()
        grid.header.dragged_beyond.connect(lambda pixels: bar.setValue(bar.value() + pixels))
        grid.header.menu_requested.connect(self._open_column_menu)
        grid.menu_requested.connect(self._open_cell_menu)
        grid.cell_opened.connect(lambda: self.show_value(grid.current))
        grid.rows_replaced.connect(self._update_status)
        grid.failed.connect(lambda text: self.notice.emit("error", text))

    @property
    def is_settled(self) -> bool:
        is_busy = self._arranger.is_busy or self._fetcher.is_busy or self._typing.isActive()
        return self.grid.is_settled and not is_busy and not self.selection_line.work.is_busy

    def show_table(self, table: StoredTable | pl.DataFrame) -> None:
        self.show_rows(Rows(table))

    def show_rows(
        self,
        whole: Rows,
        changes: Changes | None = None,
        *,
        is_preview: bool = False,
        is_update: bool = False,
    ) -> None:
        """Show a table. An update of the one on show keeps its order, filters and position."""
        before, kept, changes = self._whole, ViewState(), changes or {}
        if is_update and before:
            kept = self.view_state.fitted(before.types, whole.types)
        # Someone who is typing a formula wants to see its column.
        seen = self._changes if is_update and self._is_preview else {}
        fresh = (whole.columns.index(name) for name in changes if name not in seen)
        column = next(fresh, None) if is_preview else None
        self._whole, self._is_preview, self._changes = whole, is_preview, changes
        self._arranger.cancel()
        self._applied = None
        self._set_view_state(kept)
        # A preview is arranged so soon that showing it unarranged first would only flicker.
        if not (kept and is_preview):
            self._applied = ViewState()
            self._profiler.follow(whole)
            self.grid.show_rows(whole, same_columns=is_update, same_rows=is_update, column=column)
        if kept:
            self._compute(whole, kept, column)

    def highlight(self, changes: Changes) -> None:
        self._changes = changes
        self._update_status()
        self.grid.viewport().update()

    def clear(self) -> None:
        self._arranger.cancel()
        self._profiler.follow(None)
        self._whole, self._applied = None, ViewState()
        self._set_view_state(ViewState())
        self.grid.clear()

    def stop(self) -> None:
        """End all work in the background."""
        self.saver.stop()
        self._fetcher.cancel()
        self.clear()

    # Sorting, filtering and searching.

    def arrange(self, view_state: ViewState) -> None:
        if self._whole is None:
            return
        self._arranger.cancel()
        self._set_view_state(view_state)
        if view_state == self._applied:
            return
        if view_state:
            self._compute(self._whole, view_state)
        else:
            self._show(self._whole, view_state)

    def filter_for(self, cell: Cell, keep: bool, take: Callable[[Filter], None]) -> None:
        """Hand over the filter that keeps, or drops, the rows with a cell's value."""
        if rows := self.grid.rows:
            name = rows.columns[cell.column]
            self._fetch_value(
                rows, cell, lambda text: take(value_filter(name, rows.types[name], text, keep))
            )

    def with_value(self, cell: Cell, take: Callable[[str | None], None]) -> None:
        """Hand over a cell's whole value."""
        if rows := self.grid.rows:
            self._fetch_value(rows, cell, take)

    def ask_values(self, column: str, take: Callable[[Filter], None]) -> None:
        """Let the user tick values of the rows on show, and hand over their filter."""
        if rows := self.grid.rows:
            dialogs.ValuesDialog(self, rows, column, take).open()

    def columns_with(self, column: str) -> list[str]:
        """Return the selected columns if this is one of them, and else this one alone."""
        assert self.grid.rows
        picked = [self.grid.rows.columns[place] for place in self.grid.header.picked]
        return picked if column in picked else [column]

    def add_filter(self, added: Filter) -> None:
        filters = tuple(dict.fromkeys([*self.view_state.filters, added]))
        self.arrange(replace(self.view_state, filters=filters))

    def _compute(self, whole: Rows, view_state: ViewState, column: int | None = None) -> None:
        def refuse(error: FlowmillError) -> None:
            self._go_back()
            self._complain(error)

        recipes = view_state.recipes(whole.types)
        self._arranger.start(
            lambda stop: rows_after(whole, recipes, stop),
            lambda rows: self._show(rows, view_state, column),
            refuse,
        )
        self._update_status()

    def _go_back(self) -> None:
        self.arrange(self._applied or ViewState())

    def _show(self, rows: Rows, applied: ViewState, column: int | None = None) -> None:
        if self._applied is None or replace(applied, sort=()) != replace(self._applied, sort=()):
            self._profiler.follow(rows)
        self._applied = applied
        self.grid.show_rows(rows, same_columns=True, column=column)

    def _set_view_state(self, view_state: ViewState) -> None:
        if view_state.search != self.view_state.search or not view_state:
            self.search.setText(view_state.search)
            self._typing.stop()
        self.view_state = view_state
        self.chips.show_state(view_state)
        self._update_status()

    def _search(self) -> None:
        self._typing.stop()
        if self.search.text() != self.view_state.search:
            self.arrange(replace(self.view_state, search=self.search.text()))

    def _on_header_click(self, column: int, modifiers: Qt.KeyboardModifier) -> None:
        self.grid.setFocus()
        if modifiers & Qt.KeyboardModifier.ShiftModifier:
            self.grid.select_columns_to(column)
        elif modifiers & Qt.KeyboardModifier.ControlModifier:
            self.grid.toggle_column(column)
        else:
            self.grid.select_column(column)

    def _sort_by(self, column: int, modifiers: Qt.KeyboardModifier) -> None:
        assert self.grid.rows
        self.grid.setFocus()
        with_shift = bool(modifiers & Qt.KeyboardModifier.ShiftModifier)
        self.arrange(self.view_state.sorted_further(self.grid.rows.columns[column], with_shift))

    def _update_status(self) -> None:
        rows, header, is_busy = self.grid.rows, self.grid.header, self._arranger.is_busy
        header.sort = self.view_state.sort
        header.filtered = {each.column for each in self.view_state.filters}
        if rows and self._whole and rows.table is self._whole.table:
            header.changes = self._changes
        header.viewport().update()
        size = matches = ""
        if rows and self._whole:
            size = counted(len(rows.columns), "column")
            matches = f"{rows.count:,} of {counted(self._whole.count, 'row')}"
        self.size_label.setText(f"Saving {self.saver.path.name}…" if self.saver.path else size)
        kinds = Counter(header.changes.values() if rows else ())
        self.to_change.setText(", ".join(f"{count:,} {kind}" for kind, count in kinds.items()))
        self.to_change.setVisible(bool(kinds))
        self.stop_saving.setVisible(self.saver.path is not None)
        self.chips.status.setText("Working…" if is_busy else matches)
        self.chips.stop.setVisible(is_busy)
        self.commands.update()

    # Menus.

    def _open_current_column_menu(self) -> None:
        if self.grid.cells.columnCount():
            column = self.grid.current.column
            self._open_column_menu(column, self.grid.header.point_below(column))

    def _open_column_menu(self, column: int, at: QPoint) -> None:
        assert self.grid.rows
        picked = self.grid.header.picked
        self.grid.select_columns(picked if column in picked else [column], column)
        self.grid.setFocus()
        menu = menus.column_menu(self, column)
        self.column_menu_opening.emit(menu, self.grid.rows.columns[column])
        menu.popup(at)

    def _open_cell_menu(self, cell: Cell, at: QPoint) -> None:
        menu = menus.cell_menu(self, cell)
        self.cell_menu_opening.emit(menu, cell)
        menu.popup(at)

    # Actions.

    def _fetch_value(self, rows: Rows, cell: Cell, take: Callable[[str | None], None]) -> None:
        """Read a cell's whole value, since the page holds only the start of a long text."""
        place, name = range(cell.place, cell.place + 1), rows.columns[cell.column]
        self._fetcher.start(
            lambda _: rows.texts(place, name)[0],
            lambda text: take(text) if self._whole and self._whole.table is rows.table else None,
            self._complain,
        )

    def show_value(self, cell: Cell) -> None:
        def show(text: str | None) -> None:
            assert rows
            size = "missing" if text is None else counted(len(text), "character")
            title = f"{rows.columns[cell.column]}, row {rows.number_of(cell.place) + 1:,} ({size})"
            dialogs.show_value(self, title, text or "")

        if rows := self.grid.rows:
            self._fetch_value(rows, cell, show)

    def _copy(self, headers: bool) -> None:
        rows, (places, columns) = self.grid.rows, self.grid.selected
        assert rows
        names = [rows.columns[column] for column in columns]

        def take(copied: Copied) -> None:
            data = QMimeData()
            data.setText(copied.text)
            data.setHtml(copied.html)
            QApplication.clipboard().setMimeData(data)
            text = f"Copied {counted(len(places) * len(names), 'cell')}."
            if copied.guarded:
                texts = counted(copied.guarded, "text")
                text += f" An apostrophe was put before {texts} that a spreadsheet would run."
            self.notice.emit("warning" if copied.guarded else "info", text)

        self._fetcher.start(
            lambda stop: copy_cells(rows, places, names, headers, stop), take, self._complain
        )

    def _complain(self, error: FlowmillError) -> None:
        self.notice.emit("error", str(error))

    def _go_to_change(self) -> None:
        """Go to the next new or changed column."""
        assert self.grid.rows
        changed = [
            at for at, name in enumerate(self.grid.rows.columns) if name in self.grid.header.changes
        ]
        column = next((at for at in changed if at > self.grid.current.column), changed[0])
        self.grid.go_to(Cell(self.grid.cells.top, column))

    def _can_save(self) -> bool:
        is_final = not (self._is_preview or self._arranger.is_busy)
        return self.grid.rows is not None and is_final and self.saver.path is None

    def _save(self) -> None:
        assert self.grid.rows
        self.saver.ask(self.grid.rows, self.name, self.folder)

    def _toggle_profiles(self) -> None:
        self._shows_profiles = not self._shows_profiles
        before = self.grid.header.height()
        self._profiler.show(self._shows_profiles)
        self.header_grew.emit(self.grid.header.height() - before)
