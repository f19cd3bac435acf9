"""Turns the mouse's events on the canvas into gestures, menus and tooltips."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QMimeData, QObject, QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QContextMenuEvent, QDropEvent, QHelpEvent, QMouseEvent
from PySide6.QtWidgets import QApplication, QMenu, QToolTip

from flowmill.planning.commands import Command
from flowmill_app.window import theme
from flowmill_app.window.action_table import Place
from flowmill_app.window.canvas import gestures
from flowmill_app.window.canvas.item import Item
from flowmill_app.window.canvas.node_adder import NodeAdder
from flowmill_app.window.canvas.node_appearance import Socket
from flowmill_app.window.canvas.node_item import NodeItem
from flowmill_app.window.canvas.note_actions import NoteActions
from flowmill_app.window.canvas.note_item import COLOURS, NoteItem
from flowmill_app.window.canvas.viewer import Viewer
from flowmill_app.window.importing import is_workflow
from flowmill_app.window.palette import NODE_MIME
from flowmill_app.window.preferences import window_preferences
from flowmill_app.window.widgets import add_entry, popup_menu, tooltip

_ADDING_KEYS = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier
_EDGE_STEP = 14


class Pointer(QObject):
    """The event filter that handles the viewer's mouse and drop events."""

    def __init__(self, viewer: Viewer, adder: NodeAdder, notes: NoteActions) -> None:
        super().__init__(viewer)
        self._viewer, self._adder, self._notes = viewer, adder, notes
        self._diagram, self._workspace = viewer.diagram, viewer.diagram.workspace
        self.space_is_down = False
        self._gesture: gestures.Gesture | None = None
        self._button = Qt.MouseButton.NoButton
        self._pressed_at = self._last = QPointF()
        self._has_moved = False
        self._hovered: NodeItem | None = None
        self._edge_timer = QTimer(self, interval=16, timeout=self._pan_at_edge)
        viewer.viewport().installEventFilter(self)

    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        kind = event.type()
        if isinstance(event, QMouseEvent):
            if kind == QEvent.Type.MouseMove:
                self._move(event.position())
            elif kind == QEvent.Type.MouseButtonRelease:
                self._release(event)
            elif (
                kind == QEvent.Type.MouseButtonPress or event.button() != Qt.MouseButton.LeftButton
            ):
                self._press(event)
            else:
                self._double_click(event)
        elif isinstance(event, QContextMenuEvent):
            self.show_menu(event.pos())
        elif isinstance(event, QDropEvent):
            self._drop(event)
        elif isinstance(event, QHelpEvent) and kind == QEvent.Type.ToolTip:
            point = self._viewer.to_scene(event.pos())
            tip = next(filter(None, (n.tip_at(point) for n in self._diagram.near(point))), "")
            QToolTip.showText(event.globalPos(), tooltip(tip), self._viewer)
        else:
            if kind in (QEvent.Type.DragLeave, QEvent.Type.Leave):
                self._unlight()
                self._diagram.light(None)
            return False
        return True

    def cancel(self) -> bool:
        """End the drag that is under way, if any, without changing anything."""
        if gesture := self._end():
            gesture.abandon()
        return gesture is not None

    def _end(self) -> gestures.Gesture | None:
        gesture, self._gesture = self._gesture, None
        self._edge_timer.stop()
        if gesture:
            gesture.tidy()
        return gesture

    def _press(self, event: QMouseEvent) -> None:
        if self.cancel():
            return
        self._unlight()
        self._viewer.setFocus()
        self._workspace.commit_requested.emit()
        self._button, self._pressed_at, self._has_moved = event.button(), event.position(), False
        point = self._adder.pointed_at = self._viewer.to_scene(event.position())
        pans = self.space_is_down or event.modifiers() & Qt.KeyboardModifier.AltModifier
        if event.button() == Qt.MouseButton.MiddleButton or pans:
            self._gesture = gestures.PanGesture(self._viewer, point)
        elif event.button() == Qt.MouseButton.LeftButton:
            self._gesture = self._gesture_at(point, bool(event.modifiers() & _ADDING_KEYS))

    def _gesture_at(self, point: QPointF, adds: bool) -> gestures.Gesture | None:
        viewer, diagram = self._viewer, self._diagram
        if hit := self._socket_at(point):
            return gestures.LinkGesture(viewer, point, *hit, self._adder)
        item = diagram.node_at(point)
        if item is None and (link := diagram.link_at(point, 6 / min(viewer.zoom, 1))):
            diagram.select(link=link)
            return None
        target = item or diagram.note_at(point)
        if target is None or (item and item.info.is_edge):
            return gestures.BandGesture(viewer, point, adds)
        if adds or not target.is_selected:
            self._select(target, adds)
        if adds:
            return None
        if isinstance(target, NoteItem) and target.is_grip(point) and not self._workspace.read_only:
            return gestures.ResizeGesture(viewer, point, target)
        return gestures.MoveGesture(viewer, point, target)

    def _socket_at(self, point: QPointF) -> tuple[NodeItem, Socket] | None:
        """Find the port at a point, with a longer reach when the view is zoomed out."""
        reach = min(max(11, 8 / self._viewer.zoom), 20)
        return None if self._viewer.is_crowded else self._diagram.socket_at(point, reach)

    def _select(self, item: Item, toggles: bool = False) -> None:
        nodes = self._diagram.selected_nodes if toggles else []
        notes = list(self._diagram.selected_notes) if toggles else []
        names = nodes if isinstance(item, NodeItem) else notes
        (names.remove if item.key in names else names.append)(item.key)
        self._diagram.select(nodes, notes)

    def _move(self, position: QPointF) -> None:
        self._last, point = position, self._viewer.to_scene(position)
        if self._gesture is None:
            self._hover(point)
            return
        distance = (position - self._pressed_at).manhattanLength()
        self._has_moved |= distance >= QApplication.startDragDistance() / 2
        if self._has_moved:
            self._gesture.drag(point)
            if self._gesture.pans_at_edges and not self._edge_timer.isActive():
                self._edge_timer.start()

    def _pan_at_edge(self) -> None:
        size, at = self._viewer.viewport().size(), self._last
        across = (at.x() >= size.width()) - (at.x() < 0)
        down = (at.y() >= size.height()) - (at.y() < 0)
        if self._gesture and (across or down):
            self._viewer.pan(QPointF(across, down) * _EDGE_STEP)
            self._gesture.drag(self._viewer.to_scene(at))

    def _hover(self, point: QPointF) -> None:
        item, socket = self._socket_at(point) or (None, None)
        if self._hovered is not item:
            self._unlight()
        self._hovered, shape = item, Qt.CursorShape.ArrowCursor
        if item:
            item.show_as(lit=socket)
            shape = Qt.CursorShape.CrossCursor
        elif (note := self._diagram.note_at(point)) and note.is_grip(point):
            shape = Qt.CursorShape.SizeFDiagCursor
        self._viewer.viewport().setCursor(shape)

    def _unlight(self) -> None:
        if self._hovered:
            self._hovered.show_as(lit=None)
        self._hovered = None

    def _release(self, event: QMouseEvent) -> None:
        gesture = self._gesture
        if gesture and event.button() == self._button:
            self._move(event.position())
            self._end()
            if self._has_moved:
                gesture.finish(self._viewer.to_scene(event.position()))
            else:
                gesture.click()

    def _double_click(self, event: QMouseEvent) -> None:
        self.cancel()
        # The first click may have been on the welcome view, and have opened the project.
        reach = QApplication.styleHints().mouseDoubleClickDistance()
        if (event.position() - self._pressed_at).manhattanLength() > 2 * reach:
            return
        point, workspace = self._viewer.to_scene(event.position()), self._workspace
        if item := self._diagram.node_at(point):
            node_id = self._diagram.id_of(item.key)
            if item.info.is_edge:
                workspace.actions["level.setup"].trigger()
                return
            self._select(item)
            is_metanode = workspace.project.node(node_id).type == "metanode"
            opens = is_metanode or event.modifiers() & Qt.KeyboardModifier.ControlModifier
            if item.info.has_inside and opens:
                workspace.open_level(node_id)
            elif window_preferences().double_click_executes:
                workspace.execute(Command("execute", (node_id,)))
            else:
                workspace.settings_requested.emit(node_id)
        elif note := self._diagram.note_at(point):
            self._notes.write(note.key)
        elif not self._diagram.socket_at(point):
            workspace.actions["node.add"].trigger()

    def _drop(self, event: QDropEvent) -> None:
        data, point = event.mimeData(), self._viewer.to_scene(event.position())
        if not self._adder.accepts(data):
            event.ignore()
            return
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        is_dropped = event.type() == QEvent.Type.Drop
        inserts = data.hasFormat(NODE_MIME) and not is_dropped
        self._diagram.light(self._adder.link_under(point) if inserts else None)
        if is_dropped and not self._import(data):
            self._adder.drop(data, point)

    def _import(self, data: QMimeData) -> bool:
        """Ask for a dropped Alteryx workflow to be imported, and tell whether there was one."""
        paths = [Path(url.toLocalFile()) for url in data.urls()]
        if not any(map(is_workflow, paths)):
            return False
        workspace = self._diagram.workspace
        if len(paths) == 1:
            workspace.import_requested.emit(paths[0])
        else:
            text = "Drop one workflow by itself. For several, use File > Import Folder."
            workspace.notice.emit("warning", text)
        return True

    # Menus.

    def show_menu(self, position: QPoint) -> None:
        """Select what is at a point of the viewport, and show its menu."""
        self.cancel()
        diagram, point = self._diagram, self._viewer.to_scene(position)
        self._adder.pointed_at = point
        item = diagram.node_at(point)
        link = None if item else diagram.link_at(point, 7 / min(self._viewer.zoom, 1))
        target = None if link else item or diagram.note_at(point)
        if target is None:
            diagram.select(link=link)
        elif not target.is_selected:
            self._select(target)
        self.show_selection_menu(position)

    def show_selection_menu(self, position: QPoint) -> None:
        actions, diagram = self._workspace.actions, self._diagram
        parent = self._viewer.parentWidget()
        if diagram.selected_nodes:
            menu = actions.context_menu(Place.NODE_CONTEXT_MENU, parent)
        elif diagram.selected_link or diagram.selected_notes:
            menu = popup_menu(parent)
            if diagram.selected_link:
                menu.addActions([actions["link.unlink"], actions["link.insert"]])
            else:
                self._fill_note_menu(menu)
        else:
            menu = actions.context_menu(Place.CANVAS_CONTEXT_MENU, parent)
        menu.popup(self._viewer.viewport().mapToGlobal(position))

    def _fill_note_menu(self, menu: QMenu) -> None:
        actions = self._workspace.actions
        menu.addAction(actions["edit.rename"])
        colours = menu.addMenu("Colour")
        colours.setEnabled(not self._workspace.read_only)
        for name, colour in COLOURS.items():
            choice = add_entry(colours, name.capitalize(), partial(self._notes.colour, name))
            choice.setIcon(theme.icon("circle", colour))
        menu.addSeparator()
        menu.addActions([actions[f"edit.{id}"] for id in ("cut", "copy", "duplicate", "delete")])
