"""The menus of a column's header and of a cell, as far as they change only the grid."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QApplication, QMenu

from flowmill_app.window import theme
from flowmill_app.window.results.dialogs import ask_filter
from flowmill_app.window.results.grid import Cell
from flowmill_app.window.results.view_state import SortKey
from flowmill_app.window.widgets import add_entry, popup_menu

if TYPE_CHECKING:
    from flowmill_app.window.results.viewer import TableViewer


def column_menu(viewer: TableViewer, column: int) -> QMenu:
    rows, menu = viewer.grid.rows, _menu(viewer)
    assert rows
    name = rows.columns[column]

    def sort(descending: bool) -> None:
        viewer.arrange(replace(viewer.view_state, sort=(SortKey(name, descending),)))

    filter_by = partial(ask_filter, viewer, name, rows.types[name], viewer.add_filter)

    add_entry(menu, "Sort ascending", lambda: sort(False), "arrow-up")
    add_entry(menu, "Sort descending", lambda: sort(True), "arrow-down")
    tick_values = partial(viewer.ask_values, name, viewer.add_filter)
    add_entry(menu, "Filter by values…", tick_values, "format-list-checks")
    add_entry(menu, "Filter…", filter_by, "filter-outline")
    more = menu.addMenu(theme.icon("dots-horizontal"), "More")
    add_entry(more, "Copy name", lambda: QApplication.clipboard().setText(name), "content-copy")
    more.addAction(viewer.commands["profiles"])
    return menu


def cell_menu(viewer: TableViewer, cell: Cell) -> QMenu:
    filter_by = partial(viewer.filter_for, cell, take=viewer.add_filter)
    menu = _menu(viewer)
    menu.addActions([viewer.commands[id] for id in ("copy", "copy_headers", "select_all")])
    add_entry(menu, "Show whole value", lambda: viewer.show_value(cell), "text-long")
    menu.addActions([viewer.commands["go_to"], viewer.commands["save"]])
    menu.addSeparator()
    add_entry(menu, "Show only this value", lambda: filter_by(True), "filter-outline")
    add_entry(menu, "Hide this value", lambda: filter_by(False), "filter-remove-outline")
    return menu


def _menu(viewer: TableViewer) -> QMenu:
    menu = popup_menu(viewer)
    # Its entries are about the rows that it was opened on.
    viewer.grid.rows_replaced.connect(menu.close)
    return menu
