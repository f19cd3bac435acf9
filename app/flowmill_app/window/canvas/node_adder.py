"""Brings nodes onto the canvas: from the palette, the picker, a file or a component file."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData, QPointF

from flowmill._util.messages import FlowmillError
from flowmill.project import components, copy_paste, edits, file
from flowmill.project.layout import COLUMN_WIDTH, ROW_HEIGHT
from flowmill.project.model import Link, Point, Project, split_id
from flowmill.project.node_types import type_of_node
from flowmill.sdk import registry
from flowmill.sdk.files import refusal_of
from flowmill.sdk.registry import NodeType
from flowmill.sdk.settings_schema import initial_settings
from flowmill.session import Session
from flowmill_app.window.canvas import project_edits
from flowmill_app.window.canvas.node_appearance import Socket
from flowmill_app.window.canvas.viewer import Viewer
from flowmill_app.window.connections.paste_question import confirm_paste
from flowmill_app.window.node_picker import NodePicker
from flowmill_app.window.palette import COMPONENT_MIME, NODE_MIME
from flowmill_app.window.workspace import adding_key

# Puts a node into a project at a place, and gives its id.
NodeFactory = Callable[[Project, Point], tuple[Project, str]]


@dataclass(frozen=True)
class Spot:
    """The position of a new node, and the link that it gets if it fits."""

    point: Point
    # A link whose empty end is the new node.
    link: Link | None = None
    # A link that is to run through it.
    within: Link | None = None


class NodeAdder:
    """The helper that chooses a place for each new node, adds it and links it."""

    def __init__(self, viewer: Viewer) -> None:
        self._viewer, self._diagram = viewer, viewer.diagram
        self._workspace = viewer.diagram.workspace
        self.pointed_at: QPointF | None = None

    # Choosing a place.

    def open_point(self) -> Point:
        """Return a free place near the pointer, or else in the left part of the view."""
        shown, point = self._viewer.shown, self.pointed_at
        if point is None or not shown.contains(point):
            point = QPointF(shown.left() + shown.width() * 0.2, shown.top() + shown.height() * 0.35)
        return project_edits.free_place(self._diagram.graph, (point.x(), point.y()))

    def next_spot(self) -> Spot:
        """Choose a spot in the selected link, after the selected node, or at the open point."""
        diagram = self._diagram
        if link := diagram.selected_link:
            middle = diagram.links[link].line.center()
            return Spot(project_edits.snapped((middle.x(), middle.y())), within=link)
        if len(diagram.selected_nodes) == 1:
            return self._after(diagram.selected_nodes[0])
        return Spot(self.open_point())

    def _after(self, name: str) -> Spot:
        point = self._diagram.nodes[name].point
        beside = point.x() + COLUMN_WIDTH, point.y()
        return Spot(project_edits.free_place(self._diagram.graph, beside), Link(name, "", "", ""))

    def _drop_spot(self, point: QPointF) -> Spot:
        if (item := self._diagram.node_at(point)) and not item.info.is_edge:
            return self._after(item.key)
        return Spot(project_edits.snapped((point.x(), point.y())), within=self.link_under(point))

    def link_under(self, point: QPointF) -> Link | None:
        link = None if self._diagram.node_at(point) else self._diagram.link_at(point, 22)
        return None if link is None or link.is_order else link

    # Adding nodes.

    def add_type(self, name: str, spot: Spot | None = None) -> None:
        node_type, level = registry.find(name), self._workspace.level
        if spot is None:
            spot = self.next_spot()
            if (
                node_type
                and not node_type.inputs
                and spot.link
                and not self._leads(spot.link.source)
            ):
                # A second source stands under the selected node, not after it.
                x, y = spot.point
                spot = Spot(project_edits.free_place(self._diagram.graph, (x - COLUMN_WIDTH, y)))
        settings = initial_settings(node_type.settings_model) if node_type else {}
        added = self._add(
            lambda p, at: edits.add_node(p, name, settings, level=level, position=at), [spot]
        )
        if added and node_type and node_type.settings_model.model_fields:
            self._workspace.node_added.emit(added[0])

    def _leads(self, name: str) -> bool:
        return type_of_node(self._workspace.project, self._diagram.id_of(name)).hints.leads_path

    def add_files(self, paths: Sequence[Path], spot: Spot) -> None:
        x, y = spot.point
        spots = [spot, *(Spot((x, y + ROW_HEIGHT * row)) for row in range(1, len(paths)))]
        remaining = iter(paths)

        def add() -> None:
            self._add(lambda project, at: self._from_file(project, next(remaining), at), spots)

        files = (path for path in paths if path.name.endswith(components.SUFFIX))
        confirm_paste(self._viewer, self._workspace, map(components.read_component, files), add)

    def _from_file(self, project: Project, path: Path, at: Point) -> tuple[Project, str]:
        level = self._workspace.level
        if path.name.endswith(components.SUFFIX):
            text, folder = components.read_component(path), self._workspace.session.folder
            project, [node_id] = copy_paste.paste(project, text, level=level, at=at, folder=folder)
            return project, node_id
        if path.suffix == file.SUFFIX:
            raise FlowmillError(f'"{path.name}" is a project. Open it with File > Open.')
        source = registry.source_for(path)
        if source is None:
            if refusal := refusal_of(path):
                raise FlowmillError(" ".join(refusal))
            endings = ", ".join(sorted({end for t in registry.all_types() for end in t.opens}))
            raise FlowmillError(f'No source node opens "{path.name}". They open: {endings}.')
        settings = {"path": path.as_posix()}
        return edits.add_node(project, source.type, settings, level=level, position=at)

    def _add(self, make: NodeFactory, spots: Sequence[Spot]) -> list[str]:
        """Add and select a node at each spot, and return their ids."""
        workspace, added = self._workspace, []

        def change(session: Session) -> None:
            project = session.project
            for spot in spots:
                project, node_id = make(project, spot.point)
                added.append(node_id)
                # A node that does not fit is added all the same, unlinked.
                with contextlib.suppress(FlowmillError):
                    project = _linked(project, node_id, spot)
            session.apply("Add node", project, merge_key=adding_key(added[0]))

        workspace.commit_requested.emit()
        if not workspace.attempt(change):
            return []
        names = [split_id(node_id)[1] for node_id in added]
        self._diagram.select(names)
        self._viewer.reveal(self._diagram.nodes[names[0]].extent)
        self._viewer.setFocus()
        return added

    def _ports_before(self, spot: Spot) -> list[Socket]:
        """List the data ports of the node that a new one at this spot would follow."""
        link = spot.within or spot.link
        sockets = self._diagram.nodes[link.source].info.sockets if link else ()
        return [socket for socket in sockets if socket.kind != "order"]

    def _fits(self, spot: Spot, node_type: NodeType) -> bool:
        kinds = {socket.kind for socket in self._ports_before(spot) if socket.is_output}
        if kinds and spot.link:
            source = type_of_node(self._workspace.project, self._diagram.id_of(spot.link.source))
            if project_edits.lacks_report(source, node_type):
                return True
        goes_on = bool(node_type.outputs) or not spot.within
        return not kinds or (goes_on and any(port.kind in kinds for port in node_type.inputs))

    def likely_next(self) -> Callable[[NodeType], bool]:
        """Return a test for the types that suit the selection, which a search puts first."""
        spot = self.next_spot()
        # "csv" after a step most likely means an export, but after a source another source.
        is_step = any(not socket.is_output for socket in self._ports_before(spot))
        return lambda node_type: self._fits(spot, node_type) or not (is_step or node_type.inputs)

    def pick(self, typed: str = "") -> None:
        """Open the node picker. Unless text was typed, it offers only nodes that can be linked."""
        spot = self.next_spot()
        accepts = None if typed else partial(self._fits, spot)
        picker = NodePicker(self._viewer.parentWidget(), accepts, self.likely_next())
        picker.picked.connect(lambda name: self.add_type(name, None if spot.link else spot))
        self._open_picker(picker, spot, typed)

    def pick_for_port(self, name: str, socket: Socket, point: QPointF) -> None:
        """Offer the nodes that could be linked to a port."""

        def fits(node_type: NodeType) -> bool:
            ports = node_type.inputs if socket.is_output else node_type.outputs
            if socket.is_output and not ports and self._leads(name):
                return True
            return socket.kind == "order" or any(socket.kind in (p.kind, "spare") for p in ports)

        ends = (name, socket.name, "", "") if socket.is_output else ("", "", name, socket.name)
        x = point.x() + (30 if socket.is_output else -30)
        spot = Spot(project_edits.snapped((x, point.y())), Link(*ends))
        picker = NodePicker(self._viewer.parentWidget(), fits)
        picker.picked.connect(lambda picked: self.add_type(picked, spot))
        self._open_picker(picker, spot, "")

    def _open_picker(self, picker: NodePicker, spot: Spot, typed: str) -> None:
        point, shown = QPointF(*spot.point) - QPointF(30, 20), self._viewer.shown
        picker.popup(
            self._viewer.to_global(point if shown.contains(point) else shown.center()), typed
        )

    # Dropping.

    def accepts(self, data: QMimeData) -> bool:
        is_known = data.hasFormat(NODE_MIME) or bool(_files(data))
        return is_known and not self._workspace.read_only

    def drop(self, data: QMimeData, point: QPointF) -> None:
        if data.hasFormat(NODE_MIME):
            self.add_type(_text(data, NODE_MIME), self._drop_spot(point))
        else:
            self.add_files(_files(data), self._drop_spot(point))


def _linked(project: Project, node_id: str, spot: Spot) -> Project:
    level, name = split_id(node_id)
    if spot.within and spot.within in project.graph(level).links:
        project = project_edits.insert_on_link(project, node_id, spot.within)
        return project_edits.uncovered(project, level, [name])
    if link := spot.link:
        link = link._replace(source=link.source or name, target=link.target or name)
        return project_edits.add_link(project, level, link)
    return project


def _text(data: QMimeData, kind: str) -> str:
    return bytes(data.data(kind).data()).decode()


def _files(data: QMimeData) -> list[Path]:
    if data.hasFormat(COMPONENT_MIME):
        return [Path(_text(data, COMPONENT_MIME))]
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]
