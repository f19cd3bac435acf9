"""Keeps the scene's items equal to one level of the project, touching only what differs."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from PySide6.QtCore import QObject, QPointF, QRectF, QTimer, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QGraphicsScene

from flowmill._util.messages import counted
from flowmill.planning.plan import Ref
from flowmill.project.layout import COLUMN_WIDTH, only_moved
from flowmill.project.model import (
    INPUTS,
    OUTPUTS,
    Graph,
    Link,
    NodeSpec,
    Project,
    join_id,
    split_id,
)
from flowmill.project.paths import FlowPath, paths_of
from flowmill.store.stored_table import StoredTable
from flowmill_app.window import theme
from flowmill_app.window.canvas import shapes
from flowmill_app.window.canvas.item import Item
from flowmill_app.window.canvas.link_item import LinkItem
from flowmill_app.window.canvas.link_router import LinkRouter, link_ends
from flowmill_app.window.canvas.node_appearance import Socket, StatusInfo, node_info, status_info
from flowmill_app.window.canvas.node_item import NodeItem
from flowmill_app.window.canvas.note_item import NoteItem
from flowmill_app.window.workspace import Workspace

_PROGRESS_MS = 60
_OFF_PATH_OPACITY = 0.35


class Diagram(QObject):
    """The items that show one level of the project, by their names within that level."""

    # Something is drawn differently.
    changed = Signal()

    def __init__(self, workspace: Workspace, scene: QGraphicsScene) -> None:
        super().__init__(scene)
        self.workspace, self._scene = workspace, scene
        self.nodes: dict[str, NodeItem] = {}
        self.links: dict[Link, LinkItem] = {}
        self.notes: dict[str, NoteItem] = {}
        self.paths: list[FlowPath] = []
        self.shows_order = self._is_far = self._is_distant = False
        # The workspace holds the selected nodes; links and notes concern the canvas alone.
        self.selected_link: Link | None = None
        self.selected_notes: frozenset[str] = frozenset()
        self.lit_link: Link | None = None
        self._level = ""
        self._shown: Project | None = None
        self._specs: Mapping[str, NodeSpec] = {}
        self._links_of: dict[str, list[Link]] = {}
        self._path_colours: dict[str, QColor] = {}
        self._link_styles: dict[Link, tuple[QColor, bool, str, float]] = {}
        self._router = LinkRouter()
        self._ticker = QTimer(self, interval=_PROGRESS_MS, timeout=self._show_progress)

    @property
    def graph(self) -> Graph:
        return self.workspace.project.graph(self.workspace.level)

    @property
    def selected_nodes(self) -> list[str]:
        names = (split_id(node_id)[1] for node_id in self.workspace.selection)
        return [name for name in names if name in self.nodes]

    def id_of(self, name: str) -> str:
        return join_id(self.workspace.level, name)

    def select(
        self, nodes: Iterable[str] = (), notes: Iterable[str] = (), link: Link | None = None
    ) -> None:
        ids = [self.id_of(name) for name in nodes if name not in (INPUTS, OUTPUTS)]
        self.workspace.select(ids)
        self.selected_notes, self.selected_link = frozenset(notes), link
        self.show_selection()
        self.workspace.actions.update()

    # Finding what is where.

    def near(self, point: QPointF) -> list[NodeItem]:
        x, y = point.x(), point.y()
        close = (item for item in self.nodes.values() if abs(item.point.x() - x) < 100)
        items = [item for item in close if abs(item.point.y() - y) < item.info.height / 2 + 70]
        return sorted(items, key=lambda item: (item.point - point).manhattanLength())

    def node_at(self, point: QPointF) -> NodeItem | None:
        for item in self.near(point):
            local = point - item.point
            on_words = local.y() > item.tile.bottom() and item.body.contains(point)
            if on_words or item.tile.adjusted(-4, -4, 4, 4).contains(local):
                return item
        return None

    def socket_at(self, point: QPointF, reach: float = 11) -> tuple[NodeItem, Socket] | None:
        hits = ((item, item.socket_at(point, reach)) for item in self.near(point))
        return next(((item, socket) for item, socket in hits if socket), None)

    def link_at(self, point: QPointF, reach: float = 7) -> Link | None:
        return next((k for k, item in self.links.items() if item.is_near(point, reach)), None)

    def note_at(self, point: QPointF) -> NoteItem | None:
        items = [item for item in self.notes.values() if item.is_handle(point)]
        return max(reversed(items), key=lambda item: item.zValue(), default=None)

    def links_of(self, name: str) -> list[Link]:
        return self._links_of.get(name, [])

    def extent(self, items: Iterable[Item] | None = None) -> QRectF:
        rect = QRectF()
        for item in (*self.nodes.values(), *self.notes.values()) if items is None else items:
            rect = rect.united(item.body)
        return rect

    # Following the project.

    def clear(self) -> None:
        for items in (self.nodes, self.links, self.notes):
            for item in items.values():
                self._scene.removeItem(item)
            items.clear()
        self._shown, self._specs, self._link_styles = None, {}, {}
        self._router = LinkRouter()
        self.selected_link, self.selected_notes = None, frozenset()

    def show_project(self) -> None:
        if self._level != self.workspace.level:
            self._level = self.workspace.level
            self.clear()
        graph, before, self._shown = self.graph, self._shown, self.workspace.project
        if before and only_moved(before, self._shown):
            self._show_places(graph)
            return
        self._links_of = defaultdict(list)
        for link in graph.links:
            self._links_of[link.source].append(link)
            self._links_of[link.target].append(link)
        self._show_nodes(graph)
        self._show_links(graph)
        self._show_notes(graph)
        self.show_paths()

    def _show_places(self, graph: Graph) -> None:
        moved = {n: at for n, at in self._places(graph).items() if at != self.nodes[n].point}
        for name, point in moved.items():
            self.nodes[name].place(point)
        self.route_around_nodes()
        self._specs = graph.nodes
        self._show_notes(graph)
        self.changed.emit()

    def _places(self, graph: Graph) -> dict[str, QPointF]:
        places = {name: QPointF(*spec.position or (0, 0)) for name, spec in graph.nodes.items()}
        if self._level:
            xs = [point.x() for point in places.values()] or [0]
            places[INPUTS] = self._edge_place(INPUTS, min(xs) - COLUMN_WIDTH * 1.3, places)
            places[OUTPUTS] = self._edge_place(OUTPUTS, max(xs) + COLUMN_WIDTH * 1.3, places)
        return places

    def _show_nodes(self, graph: Graph) -> None:
        places = self._places(graph)
        for name in self.nodes.keys() - places.keys():
            self._scene.removeItem(self.nodes.pop(name))
        for name, point in places.items():
            item, spec, links = self.nodes.get(name), graph.nodes.get(name), self.links_of(name)
            linked = frozenset(
                (k.source_port, True) if k.source == name else (k.target_port, False) for k in links
            )
            if item is None:
                info = node_info(self.workspace.project, self.id_of(name))
                item = self.nodes[name] = NodeItem(name, info)
                self._scene.addItem(item)
            # A node of an unknown type has whichever ports its links name.
            elif spec is None or spec is not self._specs.get(name) or linked != item.linked:
                item.set_info(node_info(self.workspace.project, self.id_of(name)))
            item.show_as(linked=linked, shows_order=self.shows_order)
            item.show_as(is_far=self._is_far, is_distant=self._is_distant)
            if point != item.point:
                item.place(point)
        types = Counter(item.info.type_title for item in self.nodes.values())
        for item in self.nodes.values():
            item.show_as(has_twin=types[item.info.type_title] > 1)
        self._specs = graph.nodes

    def _edge_place(self, name: str, x: float, places: Mapping[str, QPointF]) -> QPointF:
        """Place a component's inner edge level with the highest node that it is linked to."""
        partners = [k.target if name == INPUTS else k.source for k in self.links_of(name)]
        heights = [places[n].y() for n in partners or places if n in self.graph.nodes]
        first = node_info(self.workspace.project, self.id_of(name)).sockets[0]
        return QPointF(x, min(heights, default=0) - first.y)

    def _show_links(self, graph: Graph) -> None:
        for link in self.links.keys() - set(graph.links):
            self._scene.removeItem(self.links.pop(link))
            self._link_styles.pop(link, None)
        for link in graph.links:
            if link not in self.links:
                self.links[link] = LinkItem(link.is_order)
                self._scene.addItem(self.links[link])
        self.route_around_nodes()
        if self.selected_link not in self.links:
            self.selected_link = None

    def route_around_nodes(self) -> None:
        self._router.route(self.nodes, self.links)

    def route_directly(self, links: Iterable[Link]) -> None:
        """Draw links as plain curves, while one of their nodes is dragged."""
        for link in links:
            self._router.forget(link)
            start, end = link_ends(self.nodes, link)
            self.links[link].route(QPointF(*start), QPointF(*end))

    def _show_notes(self, graph: Graph) -> None:
        for name in self.notes.keys() - graph.notes.keys():
            self._scene.removeItem(self.notes.pop(name))
        for name, note in graph.notes.items():
            if name in self.notes:
                self.notes[name].set_note(note)
            else:
                self.notes[name] = NoteItem(name, note)
                self._scene.addItem(self.notes[name])
        self.selected_notes = self.selected_notes.intersection(graph.notes)

    def show_paths(self) -> None:
        self.paths = paths_of(self.workspace.project)
        shown = [] if self._level else [p for p in self.paths if p.is_named or len(p.nodes) > 1]
        is_plain = len(shown) == 1 and not shown[0].is_named
        self._path_colours, tags = {}, {}
        for index, path in enumerate([] if is_plain else shown):
            colour = shapes.path_colour(index)
            self._path_colours.update(dict.fromkeys(path.nodes, colour))
            if path.is_named:
                tags[path.anchor] = path.name, colour
        current = self.workspace.path
        on_path = next((p.nodes for p in self.paths if current in (p.name, p.anchor)), None)

        def opacity(name: str) -> float:
            return 1 if self._level or on_path is None or name in on_path else _OFF_PATH_OPACITY

        for name, item in self.nodes.items():
            item.show_as(path_tag=tags.get(name))
            item.setOpacity(opacity(name))
        for link, link_item in self.links.items():
            link_item.setOpacity(opacity(link.target))
        self.show_selection()

    def show_states(self) -> None:
        workspace, in_stream = self.workspace, self._is_streamed()
        diagnosis = workspace.diagnosis
        for name, item in self.nodes.items():
            node_id = self.id_of(name)
            if name == INPUTS:
                item.show_as(
                    status=StatusInfo(rows=self._rows_coming_in(item), in_stream=in_stream)
                )
            elif diagnosis.view.project.has_node(node_id):
                changed = workspace.changed_sources.get(node_id, ())
                status = diagnosis.status(node_id)
                lacks_input = status.state == "blocked" and diagnosis.lacks_input(node_id)
                item.show_as(status=status_info(item.info, status, changed, in_stream, lacks_input))
        self._show_progress()
        self.style_links()

    def _rows_coming_in(self, edge: NodeItem) -> dict[str, int]:
        view, node_id = self.workspace.view, self.id_of(INPUTS)
        stored = {
            s.name: view.stored(Ref(node_id, s.name))
            for s in edge.info.sockets
            if s.kind == "table"
        }
        return {
            port: table.rows for port, table in stored.items() if isinstance(table, StoredTable)
        }

    def _is_streamed(self) -> bool:
        level = self._level
        while level:
            if self.workspace.project.node(level).settings.get("job_manager") == "simple_streaming":
                return True
            level = split_id(level)[0]
        return False

    def show_selection(self, nodes: Iterable[str] | None = None) -> None:
        """Highlight the selection, or `nodes` in its place while a rubber band is dragged."""
        selected = set(self.selected_nodes if nodes is None else nodes)
        for items, names in ((self.nodes, selected), (self.notes, self.selected_notes)):
            for name, item in items.items():
                item.show_as(is_selected=name in names)
        self.style_links()

    def show_far(self, is_far: bool, is_distant: bool) -> None:
        if (is_far, is_distant) != (self._is_far, self._is_distant):
            self._is_far, self._is_distant = is_far, is_distant
            for item in self.nodes.values():
                item.show_as(is_far=is_far, is_distant=is_distant)

    def light(self, link: Link | None) -> None:
        """Mark the link that a drop would insert a node into."""
        if link != self.lit_link:
            self.lit_link = link
            self.style_links()

    def style_links(self) -> None:
        colours = theme.colours()
        for link, item in self.links.items():
            status, is_bold = (
                self.nodes[link.source].status,
                link in (self.selected_link, self.lit_link),
            )
            colour = colours.warning if item.is_order else self._path_colours.get(link.source)
            rows = status.rows.get(link.source_port) if status.in_stream else None
            label = "" if rows is None else counted(rows, "row")
            # The label keeps clear of the port's name.
            is_named = label and self.nodes[link.source].socket(link.source_port, True).label
            colour = colours.accent if is_bold else colour or colours.link
            style = colour, is_bold, label, 0.75 if is_named else 0.5
            if style != self._link_styles.get(link):
                self._link_styles[link] = style
                item.style(*style)
        self.changed.emit()

    def _show_progress(self) -> None:
        running = [item for item in self.nodes.values() if item.status.state == "running"]
        for item in running:
            progress = self._progress(self.id_of(item.key))
            task = self.workspace.session.tasks.get(self.id_of(item.key))
            phase = time.monotonic() if progress is None else 0.0
            item.show_as(progress=progress, phase=phase, round=task.round if task else 0)
        if not running:
            self._ticker.stop()
        elif not self._ticker.isActive():
            self._ticker.start()

    def _progress(self, node_id: str) -> float | None:
        """Return a node's progress. A component's is the share of its steps that is done."""
        tasks, view = self.workspace.session.tasks, self.workspace.view
        steps = [step.id for step in view.plan.steps_of(node_id)]
        if len(steps) < 2:
            return next((tasks[step].progress for step in steps if step in tasks), None)
        done = [view.states[step].is_usable and step not in view.queued for step in steps]
        shares = [
            tasks[s].progress or 0 if s in tasks else d for s, d in zip(steps, done, strict=True)
        ]
        return sum(shares) / len(steps) or None
