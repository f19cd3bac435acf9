"""After an edit that renamed columns, offers to update the later nodes that use them."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from flowmill import Message, counted
from flowmill.inspection.column_renames import Names, Renaming, follow_renames
from flowmill.inspection.trial import NodeRecipe
from flowmill.planning.plan import Ref
from flowmill.project.model import Link, Project, join_id
from flowmill.project.node_types import title_of
from flowmill_app.window.background import Background
from flowmill_app.window.forms.notices import Notice
from flowmill_app.window.results.grid_steps import inserted
from flowmill_app.window.widgets import button, pack, stack
from flowmill_app.window.workspace import Workspace


class RenameOffer(QWidget):
    """The offer to update later nodes. It stays when another node is selected."""

    # Sent before it hides, so that the focus need not fall to whatever field is next.
    answered = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._finder = workspace, Background(self)
        # The node that is being edited, and the project that later nodes were written for.
        self._watched: tuple[str, Project] | None = None
        self._renaming: Renaming | None = None
        self.accept_button = button("Update them", self._accept, "primary")
        self.notice = Notice(Message("info", ""), self.accept_button, button("Leave", self._leave))
        pack(stack(self, margins=(10, 4, 10, 4)), self.notice)
        self.hide()
        workspace.renaming_started.connect(self.watch)
        workspace.project_changed.connect(self._look)
        workspace.selection_changed.connect(self._forget_if_idle)
        workspace.session_replaced.connect(self.forget)

    def watch(self, node_id: str) -> None:
        """Remember the project as it is before this node's settings change."""
        if not self._watched or self._watched[0] != node_id:
            self._watched = node_id, self._workspace.project

    def forget(self) -> None:
        self._watched = None
        self._finder.cancel()
        self._offer(None)

    def _forget_if_idle(self) -> None:
        if not self._renaming and not self._finder.is_busy:
            self.forget()

    def _look(self) -> None:
        session, project = self._workspace.session, self._workspace.project
        if not self._watched:
            return
        node_id, before = self._watched
        if self._workspace.read_only or not project.has_node(node_id):
            self.forget()
            return
        # An offer that was worked out for another project would undo the edits made since.
        self.accept_button.setEnabled(False)
        self._finder.start(
            lambda stop: follow_renames(
                session.view_of, session.inspector, node_id, before, project, stop, _rename_on_link
            ),
            self._offer,
            lambda _: self.forget(),
        )

    def _offer(self, renaming: Renaming | None) -> None:
        self._renaming = renaming
        self.setVisible(renaming is not None)
        if not renaming:
            return
        (old, new), *others = renaming.names.items()
        renamed = f'"{old}" is now "{new}"'
        if others:
            renamed += f", and {counted(len(others), 'other column')} changed too"
        titles = [title_of(renaming.project, node_id) for node_id in renaming.nodes]
        listed = ", ".join(titles[:4]) + (f" and {len(titles) - 4} more" if titles[4:] else "")
        text = f"{renamed}. The old name is still used by: {listed}."
        if renaming.stacking:
            merge = title_of(renaming.project, renaming.stacking[0])
            text += f' "{merge}" will not match the two names. Updating renames its other inputs.'
        self.notice.note.tell(Message("warning" if renaming.stacking else "info", text))
        self.accept_button.setText(f"Update {counted(len(titles), 'node')}")
        self.accept_button.setEnabled(True)

    def _leave(self) -> None:
        self.answered.emit()
        self.forget()

    def _accept(self) -> None:
        if renaming := self._renaming:
            self._leave()
            self._workspace.edit("Update renamed columns", lambda _: renaming.project)


def _rename_on_link(project: Project, level: str, link: Link, names: Names) -> tuple[Project, Ref]:
    columns = [{"column": old, "name": new} for old, new in names.items()]
    output = Ref(join_id(level, link.source), link.source_port)
    return inserted(project, output, NodeRecipe("rename", {"columns": columns}), [link])
