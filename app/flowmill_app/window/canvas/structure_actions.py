"""Actions on components, metanodes, paths and execution order."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QWidget

from flowmill._util.messages import counted
from flowmill.planning.fold import convert_to_component, fold
from flowmill.project import components, copy_paste, paths
from flowmill.project.model import COMPONENT, METANODE, split_id
from flowmill.project.node_types import title_of
from flowmill.session import Session
from flowmill_app.window import file_dialogs
from flowmill_app.window.canvas import project_edits
from flowmill_app.window.canvas.component_setup import ComponentSetup
from flowmill_app.window.canvas.selection_actions import SelectionActions
from flowmill_app.window.canvas.viewer import Viewer
from flowmill_app.window.connections.paste_question import mark_trusted
from flowmill_app.window.dialogs import Dialog
from flowmill_app.window.widgets import label, pack


class _NameDialog(Dialog):
    def __init__(self, parent: QWidget, count: int) -> None:
        super().__init__(parent, "Create Component", "Create")
        self.name = QLineEdit(placeholderText="Name", accessibleName="Name of the component")
        about = f"Fold {counted(count, 'node')} into one. Ctrl+double-click opens it."
        pack(self.body, label(about, wrap=True), self.name)
        self.name.setFocus()


class StructureActions:
    """The actions that create, open and expand components and name paths."""

    def __init__(self, viewer: Viewer, selection: SelectionActions) -> None:
        self._viewer, self._selection = viewer, selection
        self._diagram, self._workspace = viewer.diagram, viewer.diagram.workspace
        self._declare_folding()
        self._declare_submenu(COMPONENT, "save", self._ask_where_to_save)
        self._declare_submenu(METANODE, "convert", self._convert)

    def _declare_folding(self) -> None:
        workspace, add = self._workspace, self._workspace.actions.add
        on_nodes = workspace.if_editable(lambda: workspace.selection)
        on_one_node = workspace.if_editable(lambda: workspace.current)
        add("component.create", self._ask_for_name, enabled=on_nodes)
        add("metanode.create", lambda: self._fold(METANODE), enabled=on_nodes)
        add("path.name", self._name_path, enabled=on_one_node, applies=lambda: not workspace.level)
        inside = partial(add, applies=lambda: bool(workspace.level))
        inside("level.setup", lambda: self._set_up(workspace.level), enabled=workspace.can_edit)
        inside("level.leave", self._leave, within=self._viewer)
        add("view.order_ports", self._toggle_order, checked=lambda: self._diagram.shows_order)
        add(
            "level.enter",
            self._open,
            enabled=lambda: self._current_type() in (COMPONENT, METANODE),
            within=self._viewer,
        )

    def _declare_submenu(self, kind: str, own_id: str, run_own: Callable[[], None]) -> None:
        workspace = self._workspace
        add = partial(workspace.actions.add, applies=lambda: self._current_type() == kind)
        change = partial(add, enabled=workspace.can_edit)
        add(f"{kind}.open", self._open)
        change(f"{kind}.setup", lambda: self._set_up(workspace.selection[0]))
        change(f"{kind}.{own_id}", run_own)
        change(f"{kind}.expand", self._expand)

    def _current_type(self) -> str:
        project, node_id = self._workspace.project, self._workspace.current
        return project.node(node_id).type if node_id and project.has_node(node_id) else ""

    def _ask_for_name(self) -> None:
        dialog = _NameDialog(self._viewer, len(self._workspace.selection))
        dialog.accepted.connect(lambda: self._fold(COMPONENT, dialog.name.text().strip()))
        dialog.open()

    def _fold(self, kind: str, title: str = "") -> None:
        workspace = self._workspace

        def change(session: Session) -> None:
            project, node_id, moved = fold(session.project, workspace.selection, kind, title)
            session.apply(f"Create {kind}", project, keep_results=moved)
            workspace.select([node_id])

        workspace.commit_requested.emit()
        workspace.attempt(change)

    def _expand(self) -> None:
        workspace = self._workspace

        def change(session: Session) -> None:
            project, moved = components.expand(session.project, workspace.selection[0])
            names = [name for at, name in map(split_id, moved.values()) if at == workspace.level]
            project = project_edits.uncovered(project, workspace.level, names)
            session.apply("Expand", project, keep_results=moved)
            self._diagram.select(names)

        workspace.commit_requested.emit()
        workspace.attempt(change)

    def _convert(self) -> None:
        node_id = self._workspace.selection[0]

        def change(session: Session) -> None:
            project = convert_to_component(session.project, node_id)
            session.apply("Convert to component", project, keep_results={node_id: node_id})

        self._workspace.attempt(change)

    def _open(self) -> None:
        self._workspace.open_level(self._workspace.selection[0])

    def _leave(self) -> None:
        self._workspace.select([self._workspace.level])

    def _set_up(self, node_id: str) -> None:
        self._workspace.commit_requested.emit()
        ComponentSetup(self._workspace, node_id, self._viewer.parentWidget()).open()

    def _ask_where_to_save(self) -> None:
        workspace, folder = self._workspace, components.library_folder()
        node_id = workspace.selection[0]
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError:
            folder = workspace.session.folder
        name = file_dialogs.file_name(title_of(workspace.project, node_id)) + components.SUFFIX
        file_dialogs.choose_target(
            self._viewer.parentWidget(),
            "Save component",
            folder / name,
            {components.SUFFIX: "Flowmill components"},
            lambda path: self._save(node_id, path),
        )

    def _save(self, node_id: str, path: Path) -> None:
        workspace, folder = self._workspace, self._workspace.session.folder
        if workspace.edit(
            "Save component", lambda p: components.save_component(p, node_id, path, folder)
        ):
            mark_trusted(workspace, copy_paste.copy_nodes(workspace.project, [node_id], folder))
            listed = " It is listed under Nodes now." * (path.parent == components.library_folder())
            workspace.notice.emit("info", f'Saved "{path.name}".{listed}')

    def _name_path(self) -> None:
        workspace, node_id = self._workspace, self._workspace.selection[0]
        path = next(path for path in self._diagram.paths if node_id in path.nodes)

        def keep(name: str) -> None:
            if any(p.name == name and p.is_named and p != path for p in self._diagram.paths):
                workspace.notice.emit(
                    "error", f'Another path is named "{name}". Choose another name.'
                )
            else:
                workspace.edit("Name path", lambda p: paths.name_path(p, node_id, name))

        self._selection.ask_at(
            self._diagram.nodes[node_id], "Name of the path", path.name * path.is_named, keep
        )

    def _toggle_order(self) -> None:
        self._diagram.shows_order = not self._diagram.shows_order
        self._diagram.show_project()
