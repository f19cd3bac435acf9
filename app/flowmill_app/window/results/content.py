"""The page that shows one port: its result, a preview, or why there is neither."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from flowmill import Artifact, FlowmillError, Message, pl
from flowmill._util.messages import counted
from flowmill.execution.freshness import out_of_date
from flowmill.inspection.diagnosis import Diagnosis, is_doubt
from flowmill.inspection.new_columns import Changes, changed_in_preview
from flowmill.inspection.preview import Inspection
from flowmill.inspection.visible_rows import Rows
from flowmill.planning.plan import Ref
from flowmill.planning.view import Status, View
from flowmill.project.node_types import title_of
from flowmill.store.result import StoredArtifact
from flowmill.store.stored_table import StoredTable
from flowmill_app.window.background import Background
from flowmill_app.window.results import ports
from flowmill_app.window.results.artifacts import viewer_for
from flowmill_app.window.results.figure_viewer import FigureViewer
from flowmill_app.window.results.message_views import EmptyState, MessageBar
from flowmill_app.window.results.ports import PortTab
from flowmill_app.window.results.viewer import TableViewer
from flowmill_app.window.widgets import pack, stack
from flowmill_app.window.workspace import Workspace

# What is on show stays this long while a preview is made, since clearing it would flicker.
_PATIENCE_MS = 250
_WHOLE = "It is computed from all rows."
_SAMPLE = "Rows may be lacking and totals partial until you execute it."
_PREVIEWED = ("ready", "unconfigured", "blocked", "interrupted")
_EXECUTABLE = ("ready", "failed", "interrupted")


@dataclass(frozen=True)
class _Shown:
    ref: Ref
    value: object
    is_preview: bool


class PortContent(QWidget):
    """The page that switches between the grid, a viewer and an explanation."""

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.banner, self.empty, self.viewer = MessageBar(), EmptyState(), TableViewer()
        self.artifact: QWidget | None = None
        self._stack, self._work = QStackedWidget(), Background(self)
        self._asked: tuple[View, PortTab, object] | None = None
        self._shown: _Shown | None = None
        self._when_slow: Callable[[], None] = lambda: None
        self._patience = QTimer(self, singleShot=True, interval=_PATIENCE_MS)
        self._patience.timeout.connect(lambda: self._when_slow())
        self._stack.addWidget(self.empty)
        self._stack.addWidget(self.viewer)
        pack(stack(self, 0), self.banner, (self._stack, 1))
        self.viewer.grid.failed.connect(lambda text: self.explain("It cannot be shown", text))

    @property
    def table_ref(self) -> Ref | None:
        """The port whose rows are in the grid."""
        return (
            self._shown.ref if self._shown and self._stack.currentWidget() is self.viewer else None
        )

    @property
    def is_preview(self) -> bool:
        return bool(self._shown and self._shown.is_preview)

    @property
    def is_settled(self) -> bool:
        return not self._work.is_busy and self.viewer.is_settled

    def show_nothing(self, heading: str) -> None:
        self._ask(None)
        self.explain(heading)

    def show_port(self, view: View, tab: PortTab) -> None:
        outdated, problems = self._workspace.changed_sources, self._workspace.problems
        asked = view, tab, (outdated, problems, self._workspace.file_version)
        if asked == self._asked:
            return
        self._ask(asked)
        ref = tab.ref and ports.source_port(view, tab.ref)
        if tab.ref is None or ref is None:
            self.explain("Nothing is linked to this input", "Drag a link to it from an output.")
            return
        ref = ports.not_taken_behind(view, ref) or ref
        status, stored = Diagnosis(view, problems).waiting_status(ref.node), view.stored(ref)
        messages = () if tab.is_input else status.messages
        if status.reused and not tab.is_input:
            messages = [*messages, Message("info", f"Reused: {status.reused}.")]
        if view.keeps_last_round(tab.ref.node) and tab.ref.node not in view.states:
            stored = view.stored(tab.ref)
            messages = [Message("info", "This is the last round."), *messages]
        if status.state in ("queued", "running"):
            messages = [Message("info", "This is the earlier result. The node is running again.")]
        elif changed := outdated.get(ref.node):
            messages = [out_of_date(changed), *messages]
        if isinstance(stored, StoredTable):
            self._show_table(view, tab, stored)
            self.banner.tell(messages)
        elif isinstance(stored, StoredArtifact):
            self._load(view, tab, stored, messages)
        elif self._workspace.iteration is None and (
            status.state in _PREVIEWED or (status.streamed and status.has_result)
        ):
            self._preview(view, tab, ref, status)
        elif (
            status.state in ("queued", "running") and self.table_ref == tab.ref and self.is_preview
        ):
            self.banner.tell([Message("info", ports.why_no_result(view, status, ref))], "Preview")
        else:
            self._explain_status(view, tab, ref, status, status.messages)

    def _ask(self, asked: tuple[View, PortTab, object] | None) -> None:
        self._asked, self._when_slow = asked, lambda: None
        self._work.cancel()
        self._patience.stop()

    def explain(
        self, heading: str, detail: str = "", state: str = "", can_execute: bool = False
    ) -> None:
        self.empty.tell(heading, detail, state, can_execute)
        self.banner.hide()
        self._turn_to(self.empty, None)

    def _explain_status(
        self, view: View, tab: PortTab, ref: Ref, status: Status, messages: Sequence[Message]
    ) -> None:
        would_fail = status.state == "ready" and any(m.level == "error" for m in messages)
        is_waiting = status.state in ("blocked", "unconfigured")
        is_faulty = would_fail or any(map(is_doubt, messages))
        heading = "Check the settings" if is_faulty else ports.why_no_result(view, status, ref)
        if status.state == "blocked" and Diagnosis(view, {}).lacks_input(ref.node):
            heading = "This node needs an input"
        if tab.is_input:
            heading = f'From "{title_of(view.project, ref.node)}": {heading}'
        texts = dict.fromkeys(m.text for m in messages if m.level != "info" or is_waiting)
        state = "" if status.has_result else "unconfigured" if is_faulty else status.state
        self.explain(heading, "\n".join(texts), state, self._can_execute(status) and not would_fail)

    def _can_execute(self, status: Status) -> bool:
        return status.state in _EXECUTABLE and not self._workspace.read_only

    def _turn_to(self, page: QWidget, shown: _Shown | None) -> None:
        is_update = self._shown and shown and self._shown.ref == shown.ref
        self._shown = shown
        if page is not self.viewer:
            self.viewer.clear()
        if self._stack.indexOf(page) < 0:
            self._stack.addWidget(page)
        self._stack.setCurrentWidget(page)
        if self.artifact and self.artifact is not page:
            if is_update and isinstance(page, FigureViewer) and type(self.artifact) is type(page):
                page.take_over(self.artifact)
            self.artifact.deleteLater()
        self.artifact = None if page in (self.viewer, self.empty) else page
        self.changed.emit()

    def _show_table(self, view: View, tab: PortTab, table: StoredTable) -> None:
        assert tab.ref
        before, is_update = self._shown and self._shown.value, self.table_ref == tab.ref
        if is_update and ports.is_same(before, table):
            self.viewer.highlight(ports.changes_at(view, tab, table))
            return
        self.viewer.name = title_of(view.project, tab.ref.node)
        self.viewer.folder = self._workspace.session.folder
        self.viewer.show_rows(Rows(table), ports.changes_at(view, tab, table), is_update=is_update)
        self._turn_to(self.viewer, _Shown(tab.ref, table, False))

    def _load(
        self, view: View, tab: PortTab, stored: StoredArtifact, messages: Sequence[Message]
    ) -> None:
        def show(artifact: Artifact) -> None:
            assert tab.ref
            source = view, view.origin(tab.ref) or tab.ref
            page = viewer_for(tab.port.kind, artifact, self._workspace, source)
            self._turn_to(page, _Shown(tab.ref, stored, False))
            self.banner.tell(messages)

        if self._shown and not self._shown.is_preview and self._shown.value == stored:
            self.banner.tell(messages)
        elif tab.port.kind == "model":
            # Its viewer shows only the facts about it, and its bytes can be hundreds of megabytes.
            show(Artifact(b"", stored.info))
        else:
            self._work.start(lambda _: stored.load(view.resolver.folder), show, self._on_failure)

    def _on_failure(self, error: FlowmillError) -> None:
        self._patience.stop()
        self.explain("It cannot be shown", str(error))

    def _preview(self, view: View, tab: PortTab, ref: Ref, status: Status) -> None:
        source, inspector = ports.previewed_port(view, ref), self._workspace.session.inspector
        is_update = bool(self._shown and self._shown.ref == tab.ref)
        if source is None:
            self._explain_status(view, tab, ref, status, status.messages)
            return

        def show_delay() -> None:
            if is_update:
                self.banner.tell([Message("info", "The preview is being made…")], "Out of date")
            else:
                self._explain_status(view, tab, ref, status, status.messages)

        def show(preview: Inspection) -> None:
            self._patience.stop()
            messages = Diagnosis(view, self._workspace.problems).calmed(ref.node, preview.messages)
            value = preview.outputs.get(source.port)
            if value is not None:
                if not (is_update and self._shown and self._shown.value is value):
                    self._show_preview(tab, preview, source.port, is_update)
                elif isinstance(value, pl.DataFrame):
                    self.viewer.highlight(_changes(tab, preview, value))
                heading = _heading(preview, source.port)
                about = [*_about(preview, status), *self._outdated_inputs(view, ref)]
                self.banner.tell(about, heading, self._can_execute(status))
            elif is_update and preview.faults:
                # Half-typed settings leave the last rows in place.
                errors = [m for m in messages if m.level == "error"]
                self.banner.tell(errors or messages, "Out of date")
            else:
                self._explain_status(view, tab, ref, status, [*status.messages, *messages])

        self._when_slow = show_delay
        self._patience.start()
        self._work.start(
            lambda stop: inspector.checked_preview(view, source.node, stop), show, self._on_failure
        )

    def _outdated_inputs(self, view: View, ref: Ref) -> list[Message]:
        """Warn if a preview builds on results whose files have changed."""
        earlier = view.plan.upstream(step.id for step in view.plan.steps_of(ref.node))
        changed = self._workspace.changed_sources
        files = sorted({name for id in earlier for name in changed.get(id, ())})
        return [out_of_date(files)] if files else []

    def _show_preview(self, tab: PortTab, preview: Inspection, port: str, is_update: bool) -> None:
        value = preview.outputs[port]
        assert tab.ref and value is not None
        page: QWidget = self.viewer
        if isinstance(value, Artifact):
            page = viewer_for(tab.port.kind, value, self._workspace, None)
        else:
            changes = _changes(tab, preview, value)
            rows = Rows(value, preview_formats=preview.formats.get(port, {}))
            self.viewer.show_rows(rows, changes, is_preview=True, is_update=is_update)
        self._turn_to(page, _Shown(tab.ref, value, True))


def _changes(tab: PortTab, preview: Inspection, rows: pl.DataFrame) -> Changes:
    return {} if tab.is_input else changed_in_preview(rows, preview.inputs.values())


def _heading(preview: Inspection, port: str) -> str:
    if preview.is_sample:
        return "Preview of a sample"
    value = preview.outputs[port]
    if preview.is_whole and isinstance(value, pl.DataFrame):
        return f"Preview: {counted(value.height, 'row')}"
    return "Preview"


def _about(preview: Inspection, status: Status) -> list[Message]:
    sentences = [*preview.caveats, _SAMPLE] if preview.is_sample else [*preview.caveats] or [_WHOLE]
    if status.streamed:
        sentences.append("A component that streams or repeats keeps only its outputs.")
    sentences += [message.text for message in preview.messages if message.level == "info"]
    if status.state == "blocked":
        sentences[:0] = [message.text for message in status.messages if message.level == "info"]
    earlier = () if status.has_result else status.messages
    graver = (message for message in (*earlier, *preview.messages) if message.level != "info")
    return [Message("info", " ".join(sentences)), *graver]
