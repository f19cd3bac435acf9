"""The menus of a column's header and of a cell, as far as they change only the grid."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication, QMenu

from flowmill_app.window import theme
from flowmill_app.window.results.arrangement import SortKey
from flowmill_app.window.results.dialogs import ask_filter
from flowmill_app.window.results.grid import Cell

if TYPE_CHECKING:
    from flowmill_app.window.results.viewer import TableViewer


def column_menu(viewer: TableViewer, column: int) -> QMenu:
    rows, menu = viewer.grid.rows, _menu(viewer)
    assert rows
    name = rows.columns[column]

    def sort(descending: bool) -> None:
        viewer.arrange(replace(viewer.arrangement, sort=(SortKey(name, descending),)))

    def filter_by() -> None:
        ask_filter(viewer, name, rows.types[name], viewer.add_filter)

    add(menu, "arrow-up", "Sort ascending", lambda: sort(False))
    add(menu, "arrow-down", "Sort descending", lambda: sort(True))
    add(menu, "filter-outline", "Filter…", filter_by)
    menu.addSeparator()
    add(menu, "table-column", "Select column", lambda: viewer.grid.select_column(column))
    add(menu, "content-copy", "Copy name", lambda: QApplication.clipboard().setText(name))
    menu.addAction(viewer.commands["profiles"])
    return menu


def cell_menu(viewer: TableViewer, cell: Cell) -> QMenu:
    def filter_by(keep: bool) -> None:
        viewer.filter_for(cell, keep, viewer.add_filter)

    menu = _menu(viewer)
    menu.addActions([viewer.commands[id] for id in ("copy", "copy_headers", "select_all")])
    add(menu, "text-long", "Show whole value", lambda: viewer.show_value(cell))
    menu.addActions([viewer.commands["go_to"], viewer.commands["save"]])
    menu.addSeparator()
    add(menu, "filter-outline", "Show only this value", lambda: filter_by(True))
    add(menu, "filter-remove-outline", "Hide this value", lambda: filter_by(False))
    return menu


def add(
    menu: QMenu, icon: str, title: str, run: Callable[[], object], enabled: bool = True
) -> None:
    action = menu.addAction(theme.icon(icon) if icon else QIcon(), title)
    action.triggered.connect(lambda: run())
    action.setEnabled(enabled)


def _menu(viewer: TableViewer) -> QMenu:
    menu = QMenu(viewer)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    # Its entries are about the rows that it was opened on.
    viewer.grid.rows_replaced.connect(menu.close)
    return menu
