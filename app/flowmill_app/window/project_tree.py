"""The project's nodes as a tree, with their states and the same menu as on the canvas."""

from typing import Any

from PySide6.QtCore import QItemSelectionModel, QPoint, QSignalBlocker, Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from flowmill.execution.freshness import changed_text
from flowmill.inspection.diagnosis import may_fail, would_fail
from flowmill.project.model import split_id
from flowmill.project.node_types import title_of, type_of_node
from flowmill_app.window import theme
from flowmill_app.window.action_table import Place
from flowmill_app.window.widgets import tooltip
from flowmill_app.window.workspace import Workspace

_Role = Qt.ItemDataRole
_NAME, _STATE = 0, 1
_OWN_ROLES = (_Role.DisplayRole, _Role.DecorationRole, _Role.ToolTipRole, _Role.AccessibleTextRole)


class _NodeItem(QTreeWidgetItem):
    """A row that reads the workspace when it is painted, so that hidden rows cost nothing."""

    def __init__(self, parent: QTreeWidgetItem, workspace: Workspace, node_id: str) -> None:
        super().__init__(parent)
        self._workspace, self.node_id = workspace, node_id

    def data(self, column: int, role: int) -> Any:
        project = self._workspace.project
        if role not in _OWN_ROLES or not project.has_node(self.node_id):
            return None
        if role == _Role.DisplayRole:
            remark = " (out of date)" * (self.node_id in self._workspace.changed_sources)
            return title_of(project, self.node_id) + remark if column == _NAME else None
        if role == _Role.DecorationRole and column == _NAME:
            node_type = type_of_node(project, self.node_id)
            return theme.section_icon(node_type.icon, node_type.section)
        status = self._workspace.diagnosis.status(self.node_id)
        changed = self._workspace.changed_sources.get(self.node_id) if status.has_result else None
        icon, words = theme.state_icon(status.state), str(status.state)
        if status.state == "unconfigured":
            words = "needs setting up"
        elif status.state == "blocked" and self._workspace.diagnosis.lacks_input(self.node_id):
            icon, words = theme.icon("link-variant", "muted"), "needs an input"
        if changed:
            icon, words = theme.icon("refresh", "accent"), "out of date"
        elif would_fail(status) or may_fail(status):
            icon = theme.level_icon("error" if would_fail(status) else "warning")
            words = "check settings"
        if role == _Role.DecorationRole:
            return icon
        heading = f"{title_of(project, self.node_id)}: {words}"
        if role == _Role.AccessibleTextRole:
            return heading
        lines = [heading, changed_text(changed)] if changed else [heading]
        return tooltip("\n".join([*lines, *(message.text for message in status.messages)]))


class ProjectTree(QTreeWidget):
    """The Project panel."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(headerHidden=True, columnCount=2, indentation=14, uniformRowHeights=True)
        self._workspace = workspace
        self.items_by_id: dict[str, _NodeItem] = {}
        self.setAccessibleName("Project tree")
        self.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(_NAME, QHeaderView.ResizeMode.Stretch)
        self.header().setMinimumSectionSize(26)
        self.header().resizeSection(_STATE, 26)
        self.itemSelectionChanged.connect(self._announce_selection)
        self.itemActivated.connect(lambda item: workspace.settings_requested.emit(item.node_id))
        self.customContextMenuRequested.connect(self._show_menu)
        workspace.project_changed.connect(self._fill)
        workspace.states_changed.connect(lambda: self.viewport().update())
        workspace.selection_changed.connect(self._follow_selection)
        self._fill()

    def _fill(self) -> None:
        ids = [node_id for node_id, _ in self._workspace.project.walk()]
        if ids == list(self.items_by_id):
            return
        expanded = {id for id, item in self.items_by_id.items() if item.isExpanded()}
        scrolled = self.verticalScrollBar().value()
        with QSignalBlocker(self):
            self.clear()
            self.items_by_id = {}
            for id in ids:
                parent = self.items_by_id.get(split_id(id)[0], self.invisibleRootItem())
                self.items_by_id[id] = _NodeItem(parent, self._workspace, id)
            for id in expanded & self.items_by_id.keys():
                self.items_by_id[id].setExpanded(True)
        self.setRootIsDecorated(any("/" in id for id in ids))
        self.verticalScrollBar().setValue(scrolled)
        self._follow_selection()

    def _selected_ids(self) -> list[str]:
        return [item.node_id for item in self.selectedItems() if isinstance(item, _NodeItem)]

    def _announce_selection(self) -> None:
        ids = self._selected_ids()
        # The canvas shows one level at a time: that of the node chosen last.
        self._workspace.select(id for id in ids if split_id(id)[0] == split_id(ids[-1])[0])
        if self._workspace.current:
            self._workspace.reveal_requested.emit(self._workspace.current)

    def _follow_selection(self) -> None:
        ids = [id for id in self._workspace.selection if id in self.items_by_id]
        if set(ids) == set(self._selected_ids()):
            return
        with QSignalBlocker(self):
            self.clearSelection()
            for id in ids:
                self.items_by_id[id].setSelected(True)
            if ids:
                last = self.items_by_id[ids[-1]]
                self.setCurrentItem(last, _NAME, QItemSelectionModel.SelectionFlag.NoUpdate)
                self.scrollToItem(last)

    def _show_menu(self, at: QPoint) -> None:
        place = Place.NODE_CONTEXT_MENU if self.itemAt(at) else Place.CANVAS_CONTEXT_MENU
        self._workspace.actions.context_menu(place, self).popup(self.viewport().mapToGlobal(at))
