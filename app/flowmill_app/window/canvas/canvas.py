"""The canvas as the window sees it: the viewer, its input, its actions and the controls on it."""

from pathlib import Path

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QGridLayout, QWidget

from flowmill.project.model import split_id
from flowmill_app.window import theme
from flowmill_app.window.canvas import overlays
from flowmill_app.window.canvas.keyboard import Keyboard
from flowmill_app.window.canvas.layout_actions import LayoutActions
from flowmill_app.window.canvas.node_adder import NodeAdder
from flowmill_app.window.canvas.note_actions import NoteActions
from flowmill_app.window.canvas.pointer import Pointer
from flowmill_app.window.canvas.selection_actions import SelectionActions
from flowmill_app.window.canvas.structure_actions import StructureActions
from flowmill_app.window.canvas.viewer import Viewer
from flowmill_app.window.widgets import label
from flowmill_app.window.workspace import Workspace

_HOW_TO_BEGIN = (
    "Drop a data file here to begin\n\nOr drag a node from Nodes, or click here and type its name."
)
# The window lays its dropdown of iterations in the top left corner.
_CORNER_WIDTH = 290
_ZOOM_STEP = 1.25
_MINIMAP_NODES = 40
# On opening, a flowchart too large for this shows its beginning rather than all of itself.
_SMALLEST_READABLE_ZOOM, _READABLE_ZOOM = 0.38, 0.7


class Canvas(QWidget):
    """The widget in which the user edits one level of the flowchart."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        viewer = self._viewer = Viewer(workspace, self)
        self._diagram = viewer.diagram
        self.viewport: QWidget = viewer.viewport()
        self.setFocusProxy(viewer)
        self.setMinimumSize(360, 160)
        self._adder = NodeAdder(viewer)
        self.likely_next = self._adder.likely_next
        notes = NoteActions(viewer, self._adder)
        selection = SelectionActions(viewer, self._adder, notes)
        self._pointer = Pointer(viewer, self._adder, notes)
        self._controllers = (
            Keyboard(viewer, self._adder, self._pointer),
            LayoutActions(viewer),
            StructureActions(viewer, selection),
        )
        # The zoom and the middle of each level that has been left, to return to.
        self._views: dict[str, tuple[float, QPointF]] = {}
        self._level = workspace.level
        self._needs_framing = True
        # Until the user decides, a large level has one unless all of it is in view.
        self._wants_minimap: bool | None = None
        self._minimap, self._find = overlays.Minimap(viewer), overlays.FindField(viewer)
        self._breadcrumb, self._paths = overlays.Breadcrumb(viewer), overlays.PathChoice(viewer)
        self._hint = label(_HOW_TO_BEGIN, "muted", wrap=True)
        self._declare_actions()
        self._lay_out()
        workspace.session_replaced.connect(self._forget)
        workspace.level_changed.connect(self._show_level)
        workspace.project_changed.connect(self._show_project)
        workspace.states_changed.connect(self._diagram.show_states)
        workspace.selection_changed.connect(self._show_selection)
        workspace.node_requested.connect(lambda name: self._adder.add_type(name))
        workspace.reveal_requested.connect(self._reveal)
        theme.notifier().changed.connect(self._restyle)
        viewer.view_changed.connect(self._show_minimap)
        self._show_project()
        self._diagram.show_states()

    def node_point(self, node_id: str) -> QPoint:
        """Return the middle of a node's icon, in the viewport."""
        return self._viewer.to_view(self._diagram.nodes[split_id(node_id)[1]].point)

    def add_component(self, path: str | Path) -> None:
        """Add a component from its file, after the selected node if it fits."""
        self._adder.add_files([Path(path)], self._adder.next_spot())

    def zoom_to_fit(self) -> None:
        if self._diagram.nodes or self._diagram.notes:
            self._viewer.fit(self._diagram.extent())

    def _declare_actions(self) -> None:
        viewer, add = self._viewer, self._workspace.actions.add
        add("view.zoom_in", lambda: viewer.zoom_to(viewer.zoom * _ZOOM_STEP))
        add("view.zoom_out", lambda: viewer.zoom_to(viewer.zoom / _ZOOM_STEP))
        add("view.zoom_actual", lambda: viewer.zoom_to(1))
        add("view.zoom_fit", self.zoom_to_fit)
        add("view.minimap", self._toggle_minimap, checked=lambda: not self._minimap.isHidden())
        add("edit.find", self._find.start, within=viewer)

    def _lay_out(self) -> None:
        self._hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._hint.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        grid, side = QGridLayout(self), Qt.AlignmentFlag
        grid.setSizeConstraint(QGridLayout.SizeConstraint.SetNoConstraint)
        grid.setContentsMargins(8, 8, 8, 8)
        grid.setRowStretch(1, 1)
        grid.setColumnStretch(1, 1)
        grid.addWidget(self._hint, 0, 0, 3, 3)
        grid.addWidget(self._find, 0, 1, 1, 2, side.AlignRight | side.AlignTop)
        grid.addWidget(self._minimap, 1, 2, side.AlignRight | side.AlignBottom)
        grid.addWidget(self._paths, 2, 0, side.AlignLeft | side.AlignBottom)
        grid.addWidget(overlays.ZoomBar(self._viewer), 2, 2, side.AlignRight)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._viewer.resize(event.size())
        self._place_breadcrumb()
        self._frame_if_needed()

    def showEvent(self, _event: QShowEvent) -> None:
        self._frame_if_needed()

    def _place_breadcrumb(self) -> None:
        self._breadcrumb.adjustSize()
        fits_beside = _CORNER_WIDTH + self._breadcrumb.width() < self.width()
        self._breadcrumb.move(*((_CORNER_WIDTH, 8) if fits_beside else (8, 48)))

    # Following the workspace.

    def _show_project(self) -> None:
        self._pointer.cancel()
        self._diagram.show_project()
        self._paths.refresh()
        self._breadcrumb.refresh()
        self._place_breadcrumb()
        self._hint.setVisible(not (self._diagram.nodes or self._diagram.notes))

    def _forget(self) -> None:
        self._pointer.cancel()
        self._diagram.clear()
        self._views, self._level, self._wants_minimap = {}, "/", None

    def _show_level(self) -> None:
        viewer = self._viewer
        self._views[self._level] = viewer.zoom, viewer.shown.center()
        self._level, self._adder.pointed_at = self._workspace.level, None
        self._show_project()
        self._diagram.show_states()
        if earlier := self._views.get(self._level):
            viewer.zoom_to(earlier[0])
            viewer.centre_on(earlier[1])
        else:
            self._needs_framing = True
            self._frame_if_needed()

    def _frame_if_needed(self) -> None:
        if not (self._needs_framing and self.isVisible()):
            return
        self._needs_framing, viewer = False, self._viewer
        viewer.zoom_to(1)
        viewer.centre_on(QPointF(viewer.shown.width(), viewer.shown.height()) / 2)
        self.zoom_to_fit()
        if viewer.zoom < _SMALLEST_READABLE_ZOOM:
            viewer.zoom_to(_READABLE_ZOOM)
            whole, shown = self._diagram.extent(), viewer.shown
            top = whole.top() - 110 + shown.height() / 2
            viewer.centre_on(
                QPointF(whole.left() - 60 + shown.width() / 2, min(top, whole.center().y()))
            )

    def _show_selection(self) -> None:
        diagram = self._diagram
        diagram.selected_link, diagram.selected_notes = None, frozenset()
        diagram.show_selection()
        selected = [diagram.nodes[name].description for name in diagram.selected_nodes[-1:]]
        self._viewer.setAccessibleDescription("".join(selected))

    def _reveal(self, node_id: str) -> None:
        if self._workspace.project.has_node(node_id):
            level, name = split_id(node_id)
            self._workspace.open_level(level)
            if self._viewer.is_crowded:
                self._viewer.zoom_to(1)
            self._viewer.reveal(self._diagram.nodes[name].extent)

    def _restyle(self) -> None:
        self._diagram.show_paths()
        for item in self._diagram.nodes.values():
            item.update()
        self.viewport.update()

    def _toggle_minimap(self) -> None:
        self._wants_minimap = self._minimap.isHidden()
        self._show_minimap()

    def _show_minimap(self) -> None:
        is_visible = self._wants_minimap
        if is_visible is None:
            is_large, viewer = len(self._diagram.nodes) > _MINIMAP_NODES, self._viewer
            is_visible = is_large and not viewer.shown.contains(viewer.overview.extent)
        if is_visible == self._minimap.isHidden():
            self._minimap.setVisible(is_visible)
            self._workspace.actions["view.minimap"].setChecked(is_visible)
