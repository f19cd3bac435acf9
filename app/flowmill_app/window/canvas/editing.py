"""Actions on the selection: the clipboard, deleting, renaming, disabling, linking and notes."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtCore import QPoint, QPointF, QRect, Qt
from PySide6.QtGui import QGuiApplication, QKeySequence
from PySide6.QtWidgets import QMenu

from flowmill.messages import FlowmillError
from flowmill.project import edits
from flowmill.project.model import INPUTS, Link, Note, Point, Project, split_id
from flowmill.session import Session
from flowmill_app.window.actions import Action, Place
from flowmill_app.window.canvas import changes, gestures
from flowmill_app.window.canvas.adding import Adding
from flowmill_app.window.canvas.node_item import TEXT_WIDTH, NodeItem
from flowmill_app.window.canvas.text_entry import TextEntry
from flowmill_app.window.canvas.viewer import Viewer
from flowmill_app.window.connections.admitting import admit, vouch_for
from flowmill_app.window.widgets import literal

EDIT, NODE, CANVAS = Place.EDIT_MENU, Place.NODE_CONTEXT_MENU, Place.CANVAS_CONTEXT_MENU
_KEYS = QKeySequence.StandardKey
_MOST_OFFERED = 25


class Editing:
    def __init__(self, viewer: Viewer, adding: Adding) -> None:
        self._viewer, self._adding = viewer, adding
        self._mirror, self._workspace = viewer.mirror, viewer.mirror.workspace
        self._declare_adding()
        self._declare_clipboard()
        self._declare_changes()

    def _when(self, holds: Callable[[], object]) -> Callable[[], bool]:
        return lambda: not self._workspace.read_only and bool(holds())

    def _declare_adding(self) -> None:
        workspace, mirror, always = self._workspace, self._mirror, self._when(lambda: True)
        workspace.actions.add(
            Action(
                "node.add",
                "Add node…",
                self._adding.pick,
                (Place.NODE_MENU, NODE, CANVAS),
                30,
                icon="plus-box-outline",
                shortcut="Ctrl+K",
                enabled=always,
            ),
            Action(
                "note.comment",
                "Add comment",
                self._add_comment,
                (EDIT, CANVAS),
                30,
                icon="comment-outline",
                enabled=always,
            ),
            Action(
                "note.frame",
                "Add frame",
                self._add_frame,
                (EDIT, CANVAS),
                30,
                icon="crop-free",
                enabled=always,
                tip="A labelled frame around the selection",
            ),
            Action(
                "note.frame_selection",
                "Put in a frame",
                self._add_frame,
                (NODE,),
                70,
                "Arrange",
                icon="crop-free",
                enabled=always,
            ),
            Action(
                "link.insert",
                "Insert node…",
                self._adding.pick,
                (),
                icon="plus-box-outline",
                enabled=self._when(lambda: mirror.chosen_link and not mirror.chosen_link.is_order),
            ),
            Action(
                "link.unlink",
                "Unlink",
                self._delete,
                (),
                icon="link-off",
                enabled=self._when(lambda: mirror.chosen_link),
            ),
        )

    def _declare_clipboard(self) -> None:
        mirror = self._mirror

        def has_things() -> bool:
            return bool(self._workspace.selection or mirror.chosen_notes)

        self._workspace.actions.add(
            Action(
                "edit.cut",
                "Cut",
                self._cut,
                (EDIT,),
                icon="content-cut",
                shortcut=_KEYS.Cut,
                enabled=self._when(has_things),
            ),
            Action(
                "edit.copy",
                "Copy",
                self._copy,
                (EDIT, NODE),
                icon="content-copy",
                shortcut=_KEYS.Copy,
                enabled=has_things,
            ),
            Action(
                "edit.paste",
                "Paste",
                self._paste,
                (EDIT, CANVAS),
                icon="content-paste",
                shortcut=_KEYS.Paste,
                enabled=self._when(lambda: True),
            ),
            Action(
                "edit.duplicate",
                "Duplicate",
                self._duplicate,
                (EDIT, NODE),
                icon="content-duplicate",
                shortcut="Ctrl+D",
                enabled=self._when(has_things),
            ),
            Action(
                "edit.delete",
                "Delete",
                self._delete,
                (EDIT, NODE),
                icon="trash-can-outline",
                shortcut="Del",
                enabled=self._when(lambda: has_things() or mirror.chosen_link),
            ),
            Action(
                "edit.delete_reconnect",
                "Delete and reconnect",
                lambda: self._delete(True),
                (EDIT, NODE),
                icon="ray-start-end",
                shortcut="Ctrl+Del",
                enabled=self._when(lambda: self._workspace.selection),
            ),
            Action(
                "edit.select_all",
                "Select all",
                lambda: mirror.choose(mirror.nodes, mirror.notes),
                (EDIT, CANVAS),
                icon="select-all",
                shortcut=_KEYS.SelectAll,
            ),
            within=self._viewer,
        )

    def _declare_changes(self) -> None:
        workspace, mirror, places = self._workspace, self._mirror, (Place.NODE_MENU, NODE)
        workspace.actions.add(
            Action(
                "edit.rename",
                "Rename",
                self._rename,
                places,
                45,
                icon="pencil-outline",
                shortcut="F2",
                enabled=self._when(
                    lambda: len(workspace.selection) + len(mirror.chosen_notes) == 1
                ),
            ),
            Action(
                "node.disable",
                "Disabled",
                self._toggle_disabled,
                places,
                45,
                shortcut="Ctrl+E",
                enabled=self._when(lambda: workspace.selection),
                checked=self._all_disabled,
                tip="A disabled node is not executed, and passes its input on",
            ),
            Action(
                "link.offer",
                "Link…",
                self._offer_links,
                (Place.NODE_MENU,),
                45,
                icon="link",
                shortcut="Ctrl+L",
                enabled=self._when(lambda: len(workspace.selection) in (1, 2)),
                tip="Link the selected node to another, or unlink it",
            ),
            within=self._viewer,
        )

    # The clipboard holds the text of a project, so it works between projects and windows.

    def _copied(self) -> str:
        workspace, (nodes, notes) = self._workspace, gestures.carried(self._mirror)
        ids, names = [self._mirror.id_of(n.key) for n in nodes], [note.key for note in notes]
        return changes.copy(
            workspace.project, workspace.level, ids, names, workspace.session.folder
        )

    def _copy(self) -> None:
        self._workspace.commit_requested.emit()
        QGuiApplication.clipboard().setText(text := self._copied())
        vouch_for(self._workspace, text)

    def _cut(self) -> None:
        self._copy()
        nodes, notes = gestures.carried(self._mirror)
        self._mirror.choose([node.key for node in nodes], [note.key for note in notes])
        self._delete(label="Cut")

    def _paste(self) -> None:
        text = QGuiApplication.clipboard().text()
        if '"format"' in text and '"nodes"' in text:
            at = self._adding.open_point()
            admit(self._viewer, self._workspace, [text], lambda: self._insert("Paste", text, at))
        else:
            self._workspace.notice.emit("info", "The clipboard holds no nodes. Copy some first.")

    def _duplicate(self) -> None:
        self._workspace.commit_requested.emit()
        nodes, notes = gestures.carried(self._mirror)
        points = [item.point for item in nodes or notes]
        left, top = min(p.x() for p in points), min(p.y() for p in points)
        below = top + self._mirror.extent([*nodes, *notes]).height() + 46
        self._insert("Duplicate", self._copied(), changes.snapped((left, below)))

    def _insert(self, label: str, text: str, at: Point) -> None:
        mirror = self._mirror

        def change(session: Session) -> None:
            project, nodes, notes = changes.paste(session.project, self._workspace.level, text, at)
            session.apply(label, project)
            mirror.choose(nodes, notes)
            if first := [*(mirror.nodes[n] for n in nodes[:1]), *(mirror.notes[n] for n in notes)]:
                self._viewer.reveal(first[0].body)

        self._workspace.attempt(change)

    def _delete(self, reconnect: bool = False, label: str = "Delete") -> None:
        workspace, mirror = self._workspace, self._mirror
        ids, links = workspace.selection, [mirror.chosen_link] if mirror.chosen_link else []
        workspace.edit(
            "Unlink" if links else label,
            lambda p: changes.remove(
                p, workspace.level, ids, links, mirror.chosen_notes, reconnect
            ),
        )

    # Nodes.

    def _rename(self) -> None:
        if not (node_id := self._workspace.current):
            self.write_note(*self._mirror.chosen_notes)
            return
        item = self._mirror.nodes[split_id(node_id)[1]]
        shown = item.face.title

        def keep(title: str) -> None:
            if title != shown:
                self._workspace.edit("Rename", lambda p: p.with_changes(node_id, title=title))

        self.ask_at(item, "Title", shown, keep)

    def ask_at(self, item: NodeItem, name: str, text: str, keep: Callable[[str], None]) -> None:
        """Let the user type a line where a node's title stands."""
        self._viewer.reveal(item.body)
        middle = self._viewer.to_view(item.point + QPointF(0, item.tile.bottom() + 4))
        area = QRect(middle.x() - TEXT_WIDTH // 2, middle.y(), TEXT_WIDTH, 26)
        TextEntry(self._viewer, area, name, text, keep)

    def _all_disabled(self) -> bool:
        project, ids = self._workspace.project, self._workspace.selection
        return bool(ids) and all(project.has_node(id) and project.node(id).disabled for id in ids)

    def _toggle_disabled(self) -> None:
        disabled = not self._all_disabled()

        def edit(project: Project) -> Project:
            for node_id in self._workspace.selection:
                project = project.with_changes(node_id, disabled=disabled)
            return project

        self._workspace.edit("Disable" if disabled else "Enable", edit)

    def _offer_links(self) -> None:
        """A menu of the links that the first selected node could get, and of those it has."""
        mirror, workspace, level = self._mirror, self._workspace, self._workspace.level
        item, *chosen = (mirror.nodes[name] for name in mirror.chosen_nodes)
        others = chosen or sorted(
            (other for other in mirror.nodes.values() if other is not item),
            key=lambda other: (other.point - item.point).manhattanLength(),
        )
        menu = QMenu(self._viewer.parentWidget())
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

        def offer(verb: str, link: Link, change: Callable[[Project, str, Link], Project]) -> None:
            choice = menu.addAction(literal(f"{verb} {self._words(link)}"))
            choice.triggered.connect(lambda: workspace.edit(verb, lambda p: change(p, level, link)))

        for other in others[: _MOST_OFFERED * 2]:
            for link in self._possible_links(item, other, both_ways=bool(chosen)):
                if len(menu.actions()) < _MOST_OFFERED:
                    offer("Link", link, changes.add_link)
        menu.addSeparator()
        for link in mirror.links_of(item.key):
            offer("Unlink", link, edits.remove_link)
        if all(action.isSeparator() for action in menu.actions()):
            menu.addAction("No nearby node has a free port that fits").setEnabled(False)
        menu.popup(self._viewer.to_global(item.body.center()))
        menu.setActiveAction(next(a for a in menu.actions() if not a.isSeparator()))

    def _possible_links(self, item: NodeItem, other: NodeItem, both_ways: bool) -> list[Link]:
        pairs = [(item, other), *[(other, item)] * (both_ways or other.key == INPUTS)]
        wanted = (
            Link(source.key, output.name, target.key, input_.name)
            for source, target in pairs
            for output in source.sockets
            for input_ in target.sockets
            if output.is_output and not input_.is_output
        )
        possible = []
        for link in (link for link in wanted if link not in self._mirror.links):
            try:
                changes.add_link(self._workspace.project, self._workspace.level, link)
            except FlowmillError:
                continue
            possible.append(link)
        return possible

    def _words(self, link: Link) -> str:
        def end(name: str, port: str, is_output: bool) -> str:
            item = self._mirror.nodes[name]
            label = "order" if link.is_order else item.socket(port, is_output).label
            return item.face.title + f" ({label})" * bool(label)

        return f"{end(*link[:2], True)} → {end(*link[2:], False)}"

    # Notes.

    def _add_comment(self) -> None:
        self._add_note(Note(position=self._adding.open_point()))

    def _add_frame(self) -> None:
        frame = Note(kind="frame", position=self._adding.open_point(), size=(420, 240))
        places = changes.places_of(self._mirror.graph)
        held = [places[name] for name in self._mirror.chosen_nodes]
        self._add_note(changes.around(frame, held) if held else frame)

    def _add_note(self, note: Note) -> None:
        project, name = changes.put_note(self._workspace.project, self._workspace.level, note)
        if self._workspace.edit(f"Add {note.kind}", lambda _: project, f"note {name}"):
            self.write_note(name, f"note {name}")

    def write_note(self, name: str, merge_key: str = "") -> None:
        workspace, item, level = self._workspace, self._mirror.notes[name], self._workspace.level
        self._mirror.choose(notes=[name])
        if workspace.read_only:
            return

        def written(project: Project, text: str) -> Project:
            note = project.graph(level).notes.get(name)
            return (
                changes.put_note(project, level, note.changed(text=text), name)[0]
                if note
                else project
            )

        self._viewer.reveal(item.text_area)
        corners: list[QPoint] = [
            self._viewer.to_view(corner)
            for corner in (item.text_area.topLeft(), item.text_area.bottomRight())
        ]
        TextEntry(
            self._viewer,
            QRect(*corners),
            "Label" if item.is_frame else "Comment",
            item.note.text,
            lambda text: workspace.edit("Write", lambda p: written(p, text), merge_key),
            lines=not item.is_frame,
        )

    def colour_notes(self, colour: str) -> None:
        def edit(project: Project) -> Project:
            for name in self._mirror.chosen_notes:
                note = self._mirror.notes[name].note.changed(colour=colour)
                project, _ = changes.put_note(project, self._workspace.level, note, name)
            return project

        self._workspace.edit("Change colour", edit)
