"""What all panels share: the session, what is selected and shown, and news as Qt signals."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QWidget

from flowmill import FlowmillError, Message
from flowmill._util.memory_budget import give_back_freed_memory
from flowmill.execution.executor import Event
from flowmill.execution.run import Run, Task
from flowmill.inspection.diagnosis import Diagnosis
from flowmill.planning.commands import Command
from flowmill.planning.view import View
from flowmill.project.layout import only_moved
from flowmill.project.model import Project, split_id
from flowmill.project.node_types import type_of_node
from flowmill.sdk.settings_schema import edited_texts, schema_of
from flowmill.session import Session
from flowmill.store.history import Iteration
from flowmill_app.window.actions import Actions
from flowmill_app.window.background import Background

_STATES_INTERVAL_MS = 50
_CHECK_AFTER_MS = 100
_LOOK_AROUND_MS = 1500


def adding_key(node_id: str) -> str:
    """Return the merge key of the undo step that adds a node."""
    return f"add {node_id}"


class Workspace(QObject):
    """The state that all panels share. Panels talk to each other only through its signals."""

    # Another project was opened. `project_changed` follows.
    session_replaced = Signal()
    # The flowchart on show differs: an edit, an undo, or another iteration.
    project_changed = Signal()
    # States, results, `problems` or `changed_sources` differ. Also follows `project_changed`,
    # unless things were only moved.
    states_changed = Signal()
    selection_changed = Signal()
    level_changed = Signal()
    run_started = Signal(Run)
    run_finished = Signal(Run)
    task_changed = Signal(Task)

    # Requests from one panel to another.
    notice = Signal(str, str)  # A level and a text, to show briefly.
    notice_withdrawn = Signal(str)
    command_requested = Signal(Command)  # To run after any questions to the user.
    results_requested = Signal(str, str)  # A node and an output, or "" for the first.
    log_requested = Signal(str)
    settings_requested = Signal(str)  # Bring the node's form forward and give it the focus.
    setting_requested = Signal(str, tuple)  # The same, at the field of this Location.
    node_added = Signal(str)  # The same for a new node, whose form may fill in what is obvious.
    node_requested = Signal(str)  # Add a node of this type, after the selected one if it fits.
    reveal_requested = Signal(str)  # Scroll the canvas to this node.
    import_requested = Signal(Path)  # Import this Alteryx workflow.
    # The draft in a form as a View and the node's id; None when there is no draft.
    preview_requested = Signal(object, str)
    # A form with typing that it has not yet applied must apply it now.
    commit_requested = Signal()
    # The next edit adds or changes this node, which renames columns that later ones may use.
    renaming_started = Signal(str)

    _event = Signal(Session, Event)

    def __init__(self, window: QWidget, session: Session | None = None) -> None:
        super().__init__(window)
        self.actions = Actions(window)
        self.session = session or Session()
        self.selection: Sequence[str] = ()
        # The component whose inside the canvas shows, or "".
        self.level = ""
        # The path that Run executes, or "" for all.
        self.path = ""
        # The past iteration on show, or None for the present.
        self.iteration: Iteration | None = None
        # What executing would run into, as far as columns tell, by node.
        self.problems: Mapping[str, Sequence[Message]] = {}
        # The changed files behind each result that is out of date, by node.
        self.changed_sources: Mapping[str, Sequence[str]] = {}
        # Grows whenever a file changes that only previews have read.
        self.file_version = 0
        self.is_written_elsewhere = False
        self._announced = self.session.project
        self._past: View | None = None
        self._diagnosis: Diagnosis | None = None
        # What stays on show while `hand_over` has given the session to another thread.
        self._frozen_view: View | None = None
        self._storage_thread = ThreadPoolExecutor(1, "storage")
        self._checker, self._watcher = Background(self), Background(self)
        self._states_timer = QTimer(self, singleShot=True, interval=_STATES_INTERVAL_MS)
        self._states_timer.timeout.connect(self._announce_states)
        # Checking competes with painting, so it waits for a pause.
        self._check_timer = QTimer(self, singleShot=True, interval=_CHECK_AFTER_MS)
        self._check_timer.timeout.connect(self._check)
        self._look_timer = QTimer(self, interval=_LOOK_AROUND_MS, timeout=self._look_around)
        self._look_timer.start()
        self._event.connect(self._on_event, Qt.ConnectionType.AutoConnection)
        self._listen()

    @property
    def view(self) -> View:
        return self._past or self._frozen_view or self.session.view

    @property
    def diagnosis(self) -> Diagnosis:
        """The statuses to show: those of `view`, with what `problems` foresees."""
        view, last = self.view, self._diagnosis
        if not (last and last.view is view and last.foreseen is self.problems):
            last = self._diagnosis = Diagnosis(view, self.problems)
        return last

    @property
    def project(self) -> Project:
        shown = self._past or self._frozen_view
        return shown.project if shown else self.session.project

    @property
    def read_only(self) -> bool:
        return self._past is not None or self.is_written_elsewhere

    @property
    def is_handed_over(self) -> bool:
        return self._frozen_view is not None

    def can_edit(self) -> bool:
        return not self.read_only

    def if_editable(self, condition: Callable[[], object]) -> Callable[[], bool]:
        """Return the `enabled` test of an action that changes the project."""
        return lambda: not self.read_only and bool(condition())

    @property
    def current(self) -> str | None:
        """The selected node, if there is exactly one."""
        return self.selection[0] if len(self.selection) == 1 else None

    def data_folder(self) -> Path | None:
        """Find the folder of the file that the newest source reads, where file choosers start."""
        for name, spec in reversed(list(self.project.graph("").nodes.items())):
            schema = schema_of(type_of_node(self.project, name).settings_model)
            for edited in edited_texts(schema, dict(spec.settings)):
                if edited.kind == "input_file" and not self.session.inspector.confined:
                    return (self.session.folder / edited.text).parent
        return None

    def replace_session(self, session: Session) -> None:
        self.close()
        self.session, self.selection, self.level, self.path = session, (), "", ""
        self.iteration, self._past, self.is_written_elsewhere = None, None, False
        self.problems, self.changed_sources = {}, {}
        self._listen()
        self._look_timer.start()
        self.session_replaced.emit()
        self.level_changed.emit()
        self._announce_project()
        self.selection_changed.emit()
        give_back_freed_memory()
        self._look_around()

    def close(self) -> None:
        self._stop_looking()
        # Its turn comes once any storage task has ended.
        self._storage_thread.submit(bool).result()
        self._frozen_view = self._diagnosis = None
        self.session.close()

    def hand_over(self, task: Callable[[Session], object]) -> Future[object]:
        """Let another thread have the session. Nothing may edit it until `take_back`."""
        self.show_iteration(None)
        self._stop_looking()
        self._frozen_view = self.session.view
        return self._storage_thread.submit(task, self.session)

    def take_back(self) -> None:
        if self._frozen_view:
            self._frozen_view = None
            self._look_timer.start()
            self._announce_project()

    def _stop_looking(self) -> None:
        for timer in (self._look_timer, self._states_timer, self._check_timer):
            timer.stop()
        self._checker.cancel()
        self._watcher.cancel()

    def select(self, node_ids: Iterable[str]) -> None:
        """Select nodes of one level, which is then the one on show."""
        selection = tuple(node_ids)
        if selection != self.selection:
            self.commit_requested.emit()
            if selection:
                self.open_level(split_id(selection[0])[0])
            self.selection = selection
            self.selection_changed.emit()
            self.actions.update()

    def show_node(self, node_id: str) -> None:
        """Select a node, and scroll the canvas to it, unless it has been removed."""
        if self.project.has_node(node_id):
            self.select([node_id])
            self.reveal_requested.emit(node_id)

    def open_level(self, level: str) -> None:
        if level != self.level:
            self.select(())
            self.level = level
            self.level_changed.emit()
            self.actions.update()

    def show_iteration(self, iteration: Iteration | None) -> None:
        self.commit_requested.emit()
        self._past = self.session.iterations.view(iteration) if iteration else None
        self.iteration, self.problems, self.changed_sources = iteration, {}, {}
        self._announce_project()

    def attempt(self, change: Callable[[Session], object]) -> bool:
        """Change the project, or tell the user why that is not possible."""
        try:
            if self._past:
                raise FlowmillError(
                    "A past iteration cannot be changed. Go back to the current one."
                )
            if self.is_written_elsewhere:
                raise FlowmillError(
                    "Another Flowmill process is running this project, so it is read-only here."
                )
            change(self.session)
        except FlowmillError as error:
            self.notice.emit("error", str(error))
            return False
        return True

    def edit(self, label: str, edit: Callable[[Project], Project], merge_key: str = "") -> bool:
        """Apply one of `flowmill.project.edits` as an undo step."""
        return self.attempt(lambda s: s.apply(label, edit(s.project), merge_key=merge_key))

    def execute(self, command: Command) -> None:
        self.commit_requested.emit()
        self.command_requested.emit(command)

    def _listen(self) -> None:
        session = self.session
        session.listen(lambda event: self._event.emit(session, event))

    def _on_event(self, session: Session, event: Event) -> None:
        if session is not self.session:
            return
        if event.kind == "project":
            self._announce_project(with_states=not only_moved(self._announced, self.project))
            return
        if event.task:
            self.task_changed.emit(event.task)
        elif event.run:
            (self.run_started if event.kind == "run_started" else self.run_finished).emit(event.run)
        if event.kind == "run_finished" and self.changed_sources and not self._frozen_view:
            self._watcher.cancel()
            self._look_around()
        if not self._states_timer.isActive():
            self._states_timer.start()

    def _announce_project(self, with_states: bool = True) -> None:
        level, self._announced = self.level, self.project
        while level and not (self.project.has_node(level) and self.project.node(level).has_inside):
            level = split_id(level)[0]
        selection = tuple(id for id in self.selection if self.project.has_node(id))
        moved, deselected = level != self.level, selection != self.selection
        self.level, self.selection = level, selection
        if moved:
            self.level_changed.emit()
        self.project_changed.emit()
        if deselected:
            self.selection_changed.emit()
        if with_states:
            self._announce_states()
        else:
            self.actions.update()

    def _announce_states(self) -> None:
        started = time.perf_counter()
        if self.iteration and self.iteration.state == "running":
            recent = self.session.iterations.list(self.iteration.archive, limit=20)
            self.iteration = next((i for i in recent if i.serial == self.iteration.serial), None)
            self._past = self.session.iterations.view(self.iteration) if self.iteration else None
        self.states_changed.emit()
        self.actions.update()
        # A large flowchart is redrawn less often, which leaves most of the time to its run.
        took_ms = (time.perf_counter() - started) * 1000
        self._states_timer.setInterval(round(min(max(_STATES_INTERVAL_MS, 4 * took_ms), 1000)))
        self._checker.cancel()
        self._check_timer.start()

    def _check(self) -> None:
        view, inspector = self.view, self.session.inspector
        if view.states and not self._past and not self.session.is_running:
            self._checker.start(lambda _: inspector.problems(view), self._set_problems)

    def _set_problems(self, problems: Mapping[str, Sequence[Message]]) -> None:
        if problems != self.problems:
            self.problems = problems
            self.states_changed.emit()

    def _look_around(self) -> None:
        """Notice other processes' runs, and source files that have changed."""
        if self._watcher.is_busy:
            return
        session = self.session

        def look(_: object) -> tuple[bool, dict[str, list[str]], bool]:
            elsewhere, inspector = session.refresh(), session.inspector
            outdated = {} if inspector.confined else session.outdated()
            return elsewhere, outdated, inspector.notices_changed_file()

        self._watcher.start(look, self._set_surroundings)

    def _set_surroundings(self, seen: tuple[bool, dict[str, list[str]], bool]) -> None:
        if seen[2]:
            self.file_version += 1
            self._announce_states()
        elsewhere, changed = seen[0], {} if self._past else seen[1]
        if (elsewhere, changed) != (self.is_written_elsewhere, self.changed_sources):
            self.is_written_elsewhere, self.changed_sources = elsewhere, changed
            self.states_changed.emit()
            self.actions.update()
