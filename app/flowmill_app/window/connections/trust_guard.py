"""Keeps a project from elsewhere inside its folder until the user has seen what it does."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QPlainTextEdit, QPushButton, QTreeWidget, QTreeWidgetItem, QWidget

from flowmill.portability import trust
from flowmill.project.file import read_project
from flowmill.project.model import Project
from flowmill.session import Session
from flowmill.store.store import Store
from flowmill_app.window import dialogs
from flowmill_app.window.files import documents
from flowmill_app.window.running.questions import Request
from flowmill_app.window.widgets import label, pack
from flowmill_app.window.workspace import Workspace
from flowmill_resources import examples

_MOST_NAMED = 8


class TrustGuard(QObject):
    """The check of whether the open project is trusted. Create it before any panel."""

    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        super().__init__(window)
        self._window, self._workspace = window, workspace
        self._saved: Project = workspace.session.project
        workspace.session_replaced.connect(self._judge)
        workspace.project_changed.connect(self._follow_saving)
        self._judge()

    @property
    def is_trusted(self) -> bool:
        return not self._workspace.session.inspector.confined

    def ask(self, then: Callable[[], object] = bool, answer: str = "Trust") -> None:
        """Call `then` if the project is trusted, asking the user first if it is not yet."""
        session = self._workspace.session

        def agreed() -> None:
            if session is self._workspace.session:
                session.inspector.confined = False
                self._remember()
                self._workspace.states_changed.emit()
                then()

        if self.is_trusted:
            then()
        elif capabilities := trust.capabilities(session.view):
            origin = f'"{documents.project_name(session.path)}" was made or changed elsewhere'
            dialog = TrustDialog(self._window, "Trust this project?", origin, capabilities, answer)
            dialog.accepted.connect(agreed)
            dialog.open()
        else:
            agreed()

    def question(self, _: QWidget, request: Request, go_on: Callable[[Request], None]) -> None:
        """Ask for trust, and then whether to repeat what cannot be undone."""
        store = self._workspace.session.store
        self.ask(
            lambda: confirm_repeating(self._window, request, store, go_on), "Trust and execute"
        )

    def _judge(self) -> None:
        session = self._workspace.session
        self._saved = session.project
        is_trusted = session.path is None or trust.is_trusted(session.path, session.project)
        session.inspector.confined = not (
            is_trusted or not trust.capabilities(session.view) or _is_own_example(session)
        )

    def _follow_saving(self) -> None:
        session = self._workspace.session
        if not session.is_modified:
            self._saved = session.project
            self._remember()

    def _remember(self) -> None:
        if self.is_trusted and (path := self._workspace.session.path):
            try:
                trust.trust(path, self._saved)
            except OSError as error:
                text = f"Your trust in this project could not be noted: {error.strerror}."
                self._workspace.notice.emit("warning", text)


def _is_own_example(session: Session) -> bool:
    """Tell whether this is an unchanged example, wherever it was copied to."""
    name = session.path.name if session.path else ""
    originals = (read_project(e.project) for e in examples() if e.project.name == name)
    is_unchanged = trust.fingerprint(session.project) in map(trust.fingerprint, originals)
    return is_unchanged and trust.stays_in_folder(session.view)


class TrustDialog(dialogs.Dialog):
    """The list of what untrusted nodes would do, with a button to trust them."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        origin: str,
        capabilities: Sequence[trust.Capability],
        answer: str,
    ) -> None:
        super().__init__(parent, title, answer)
        words = (
            f"{origin}. Executing it does the following, with your files and your connections. "
            "Go on only if you trust where it came from."
        )
        self.capabilities = QTreeWidget(rootIsDecorated=False, uniformRowHeights=True)
        self.capabilities.setAccessibleName("What the project does")
        self.capabilities.setHeaderLabels(["Node", "Does", "With"])
        for capability in capabilities:
            texts = [
                " ".join(text.split())
                for text in (capability.title, capability.what, capability.summary)
            ]
            QTreeWidgetItem(self.capabilities, texts).setData(
                0, Qt.ItemDataRole.UserRole, capability.details
            )
        self.capabilities.setColumnWidth(0, 170)
        self.capabilities.resizeColumnToContents(1)
        self.details = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.details.setAccessibleName("The chosen node's settings")
        self.details.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.capabilities.currentItemChanged.connect(self._show_details)
        self.capabilities.setCurrentIndex(self.capabilities.model().index(0, 0))
        pack(self.body, label(words, wrap=True), (self.capabilities, 1), (self.details, 1))
        # A stray Enter must not be taken for trust.
        for button in self.buttons.findChildren(QPushButton):
            button.setAutoDefault(False)
            button.setDefault(button.property("role") != "primary")
        self.resize(720, 480)

    def _show_details(self, item: QTreeWidgetItem) -> None:
        self.details.setPlainText(item.data(0, Qt.ItemDataRole.UserRole))


def confirm_repeating(
    parent: QWidget, request: Request, store: Store, go_on: Callable[[Request], None]
) -> None:
    """Ask if the run would send again, or send what a trigger will. No preference turns it off."""
    view = request.view
    repeated = trust.repeated_sends(view, request.steps, store)
    early, cautions = trust.sends_behind_triggers(view, request.steps)
    sends = {node.step.id: node for node in (*repeated, *early)}
    if not sends:
        go_on(request)
        return
    lines = [
        f"• {capability.title}: {capability.summary}".removesuffix(": ")
        for capability in map(trust.capability_of, list(sends.values())[:_MOST_NAMED])
    ]
    if len(sends) > _MOST_NAMED:
        lines.append(f"and {len(sends) - _MOST_NAMED:,} more")
    again = " again" if repeated else ""
    parts = [f"This sends or writes{again} what cannot be undone:", "\n".join(lines), *cautions]
    if repeated and request.command.kind == "continue":
        parts.append("What has already gone out with the same content is left out.")
    answer = "Send again" if repeated else "Send now"
    agreed = replace(request, agreed_sends=frozenset(sends))
    answers = {answer: lambda: go_on(agreed)}
    dialogs.ask(parent, f"{answer}?", "\n\n".join(parts), answers, is_risky=True)
