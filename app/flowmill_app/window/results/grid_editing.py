"""Turns menus, keys and drags in the grid into steps of the flowchart."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QApplication, QComboBox, QLineEdit, QMenu, QPlainTextEdit

from flowmill.inspection.trial import NodeRecipe
from flowmill.inspection.visible_rows import Rows
from flowmill.planning.plan import Ref
from flowmill.values.settings import stored_path
from flowmill_app.window.results import save_rows
from flowmill_app.window.results.grid import Cell
from flowmill_app.window.results.grid_steps import StepPlace
from flowmill_app.window.results.name_editor import NameEditor
from flowmill_app.window.results.step_menus.column_menu import fill_column_menu
from flowmill_app.window.results.step_menus.selection import Selection
from flowmill_app.window.results.view_state import SortKey, ViewState
from flowmill_app.window.results.viewer import TableViewer


class _Step(NamedTuple):
    """A new step's output, and what the grid showed before it."""

    ref: Ref
    rows: Rows
    column: int
    sort: tuple[SortKey, ...]
    is_named: bool
    then_export: bool = False


class GridEditing(QObject):
    """The gestures of a viewer that edit the flowchart. `place` tells where, if anywhere."""

    def __init__(self, viewer: TableViewer, place: Callable[[], StepPlace | None]) -> None:
        super().__init__(viewer)
        self._viewer, self._grid, self._place = viewer, viewer.grid, place
        self._awaited: _Step | None = None
        grid, add = viewer.grid, viewer.commands.add
        add("remove_columns", self._remove_columns, within=grid)
        add("rename_column", lambda: self._open_editor(grid.current.column), within=grid)
        add("export", self._ask_export, enabled=lambda: grid.header.allows_editing, within=grid)
        viewer.add_tool("export")
        viewer.chips.nodes_requested.connect(self._add_view_as_nodes)
        viewer.column_menu_opening.connect(self._extend_column_menu)
        viewer.rename_requested.connect(self._open_editor)
        grid.header.column_moved.connect(self._move_column)
        grid.rows_replaced.connect(self._show_step, Qt.ConnectionType.QueuedConnection)

    def follow(self, ref: Ref, is_named: bool) -> None:
        """Go to the column that a step made or worked on, once its result is on show."""
        if rows := self._grid.rows:
            column, sort = self._grid.current.column, self._viewer.view_state.sort
            self._awaited = _Step(ref, rows, column, sort, is_named)

    def _show_step(self) -> None:
        place, rows = self._place(), self._grid.rows
        if not (self._awaited and place and rows) or rows is self._awaited.rows:
            return
        (ref, before, column, sort, is_named, then_export), self._awaited = self._awaited, None
        if place.ref != ref:
            return
        fresh = [at for at, name in enumerate(rows.columns) if name not in before.types]
        if not fresh and before.columns[column] in rows.types:
            column = rows.columns.index(before.columns[column])
        self._grid.go_to(Cell(self._grid.cells.top, fresh[0] if fresh else column))
        only_adds = bool(fresh) and before.types.keys() <= rows.types.keys()
        if sort and only_adds:
            # A running total makes sense only in the order that it was made in.
            self._viewer.arrange(replace(self._viewer.view_state, sort=sort))
        # The grid lost the focus if it was hidden while the step ran.
        if not isinstance(QApplication.focusWidget(), QLineEdit | QPlainTextEdit | QComboBox):
            self._grid.setFocus()
            if only_adds and len(fresh) == 1 and not (is_named or QApplication.activePopupWidget()):
                self._open_editor(fresh[0], is_offered=True)
        if then_export:
            self._ask_export()

    def _extend_column_menu(self, menu: QMenu, column: str) -> None:
        if place := self._place():
            fill_column_menu(menu, Selection(self._viewer, place, column))

    def _add_view_as_nodes(self) -> None:
        place = self._place()
        if place and place.insert(self._viewer.view_state.recipes(place.types)):
            self._viewer.arrange(ViewState())

    def _move_column(self, old: int, new: int) -> None:
        """Add the step that moves a column. It names few, so that later ones pass through."""
        if place := self._place():
            names = list(place.types)
            names.insert(new, names.pop(old))
            self._grid.select(Cell(self._grid.current.place, old))
            place.add("filter_columns", move_first=names[: new + 1 if new < old else new])

    def _remove_columns(self) -> None:
        if not (place := self._place()):
            return
        names, picked = list(place.types), self._grid.header.picked
        if not picked:
            self._viewer.notice.emit("info", "To remove a column, click its header first.")
        elif len(picked) == len(names):
            self._viewer.notice.emit("error", "No column would be left. Keep at least one.")
        else:
            place.add("filter_columns", remove=[names[column] for column in picked])

    def _open_editor(self, column: int, is_offered: bool = False) -> None:
        if (place := self._place()) and place.types:
            old, grid = list(place.types)[column], self._grid
            grid.go_to(Cell(grid.cells.top, column))
            NameEditor(grid, column, lambda new: self._rename(place.ref, old, new), is_offered)

    def _rename(self, ref: Ref, old: str, typed: str) -> bool:
        """Rename a column if it is still on show, and tell whether the field may close."""
        place, new = self._place(), typed.strip()
        if not place or place.ref != ref or old not in place.types or typed == old or not new:
            return True
        if new in place.types:
            problem = f'There is a column "{new}" already. Type another name.'
            self._viewer.notice.emit("error", problem)
            return False
        place.add("rename", columns=[{"column": old, "name": new}])
        return True

    def _ask_export(self) -> None:
        # The button takes no focus, and a name that is being typed belongs in the file.
        earlier = self._awaited
        self._grid.setFocus()
        if self._awaited and self._awaited is not earlier:
            self._awaited = self._awaited._replace(then_export=True)
            return
        if not (place := self._place()):
            return
        steps, session = self._viewer.view_state.recipes(place.types), place.workspace.session

        def add(node_type: str, path: Path) -> None:
            settings = {"path": stored_path(path, session.folder)}
            if path.exists():
                settings["if_exists"] = "replace"
            place.export([*steps, NodeRecipe(node_type, settings)])

        name = session.path.stem if session.path else "result"
        folder = (not session.path and place.workspace.data_folder()) or session.folder
        save_rows.ask_file(self._viewer, "Add an export step", name, folder, add)
