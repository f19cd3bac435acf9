"""New, Open, Save and Close. Work is never dropped without asking."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QStandardPaths, QTimer, Signal
from PySide6.QtWidgets import QMenu, QWidget

from flowmill import FlowmillError
from flowmill._util.file_state import Watched
from flowmill.project.file import SUFFIX
from flowmill.relocating import warning_before_saving
from flowmill.sdk import registry
from flowmill.session import ResultsNotCopied, Session
from flowmill.store.store import data_folder_for
from flowmill_app.window import dialogs, file_dialogs
from flowmill_app.window.files import storage_tasks
from flowmill_app.window.files.recovery import Autosave, lost_work
from flowmill_app.window.importing import is_workflow
from flowmill_app.window.preferences import remember, window_preferences
from flowmill_app.window.widgets import literal
from flowmill_app.window.workspace import Workspace
from flowmill_resources import Example, copy_examples, examples_folder

_MOST_RECENT = 10
_FORMATS = {SUFFIX: "Flowmill projects"}
Then = Callable[[], object]


def documents_folder() -> Path:
    location = QStandardPaths.StandardLocation.DocumentsLocation
    return Path(QStandardPaths.writableLocation(location))


def recent_projects() -> list[Path]:
    return [Path(name) for name in window_preferences().recent_files]


def project_name(path: Path | None) -> str:
    return path.stem if path else "Untitled"


class Documents(QObject):
    """The commands that create, open, save and close the window's project."""

    opened = Signal()

    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        super().__init__(window)
        self._window, self._workspace = window, workspace
        self.autosave = Autosave(workspace)
        # The project's file as this window last read or wrote it.
        self._on_disk: Watched | None = None
        self._note_file()

    def new(self, then: Then = bool) -> None:
        def switch() -> None:
            self._switch_to(Session())
            then()

        self.leave(switch)

    def choose_and_open(self) -> None:
        file_dialogs.choose_file(self._window, "Open", self._usual_folder(), _FORMATS, self.open)

    def open(self, path: Path) -> None:
        def switch() -> None:
            # Read again, since saving may just have changed this very file.
            if session := self._read(path):
                self._switch_to(session)

        if not self._would_lose_work():
            switch()
        elif readable := self._read(path):
            readable.close()
            self.leave(switch)

    def open_any(self, path: Path) -> None:
        """Open a project, import a workflow, or start a project with a data file as its source."""
        if is_workflow(path):
            self._workspace.import_requested.emit(path)
        elif source := registry.source_for(path):
            settings, workspace = {"path": path.as_posix()}, self._workspace
            # An empty canvas has its origin in the upper left corner.
            self.new(
                lambda: workspace.show_node(
                    workspace.session.add(source.type, settings, position=(160, 120))
                )
            )
        else:
            self.open(path)

    def open_example(self, example: Example) -> None:
        folder = documents_folder() / "Flowmill examples"
        try:
            copy_examples(folder)
        except OSError as error:
            text = f'The examples cannot be copied into "{folder}": {error.strerror}.'
            dialogs.tell(self._window, "Open example", text)
        else:
            self.open(folder / example.project.relative_to(examples_folder()))

    def save(self, then: Then = bool) -> None:
        path = self._workspace.session.path
        if path is None:
            self.save_as(then)
        elif self._on_disk and self._on_disk.has_changed() and path.exists():
            dialogs.ask(
                self._window,
                "Save",
                f'"{path.name}" has been changed outside this window since it was opened.',
                {
                    "Save As…": lambda: self.save_as(then),
                    "Overwrite": lambda: self._write(path, then),
                },
            )
        else:
            self._write(path, then)

    def save_as(self, then: Then = bool) -> None:
        folder = self._workspace.data_folder() or self._usual_folder()
        start = self._workspace.session.path or folder / "Untitled.flowmill"

        def chosen(path: Path) -> None:
            self._workspace.commit_requested.emit()
            if warning := warning_before_saving(self._workspace.session.view, path):
                answers = {
                    "Save here": lambda: self._write(path, then),
                    "Save elsewhere…": lambda: self.save_as(then),
                }
                dialogs.ask(self._window, "Save As", warning, answers)
            else:
                self._write(path, then)

        file_dialogs.choose_target(self._window, "Save As", start, _FORMATS, chosen)

    def leave(self, then: Then) -> None:
        """Call `then` once the user has agreed to whatever leaving this project would lose."""
        self._workspace.commit_requested.emit()
        session = self._workspace.session
        name = project_name(session.path)
        if session.is_running or session.triggers.armed:
            doing = "is still running" if session.is_running else "is waiting for its triggers"
            text = f'"{name}" {doing}. If you stop it, the results that have finished are kept.'
            dialogs.ask(self._window, "Still running", text, {"Stop": lambda: self._stop(then)})
        elif session.is_modified:
            answers = {"Save": lambda: self.save(then), "Don't save": then}
            dialogs.ask(self._window, "Unsaved changes", f'Save the changes to "{name}"?', answers)
        else:
            then()

    def offer_recovery(self) -> None:
        if not (work := next(lost_work(), None)):
            return

        def switch() -> None:
            work.restore(self._switch_to)
            self.autosave.take_over(work)
            self._workspace.states_changed.emit()
            self._workspace.actions["view.zoom_fit"].trigger()

        def discard() -> None:
            work.copy.delete()
            self.offer_recovery()

        text = (
            f'Flowmill ended before the changes to "{project_name(work.path)}" were saved. '
            f"A copy from {work.written:%Y-%m-%d %H:%M} has been kept."
        )
        answers = {"Recover": lambda: self.leave(switch), "Discard": discard}
        box = dialogs.ask(self._window, "Recover unsaved work", text, answers, "Decide later")
        box.escapeButton().clicked.connect(lambda: work.copy.lock.release())

    def fill_recent(self, menu: QMenu) -> None:
        menu.clear()
        for path in recent_projects():
            menu.addAction(literal(str(path)), partial(self.open, path))
        if menu.isEmpty():
            menu.addAction("No recent projects").setEnabled(False)

    def _would_lose_work(self) -> bool:
        self._workspace.commit_requested.emit()
        session = self._workspace.session
        return session.is_running or session.triggers.armed or session.is_modified

    def _stop(self, then: Then) -> None:
        self._workspace.session.triggers.disarm()
        if self._workspace.session.is_running:
            self._workspace.session.stop()
            QTimer.singleShot(30, self, lambda: self._stop(then))
        else:
            self.leave(then)

    def _read(self, path: Path) -> Session | None:
        try:
            return Session.open(path)
        except FlowmillError as error:
            dialogs.tell(self._window, "The project cannot be opened", str(error))
            return None

    def _switch_to(self, session: Session) -> None:
        self.autosave.discard()
        self._workspace.replace_session(session)
        self._note_file()
        self.opened.emit()

    def _write(self, path: Path, then: Then, results: bool = True) -> None:
        def saved() -> None:
            self._note_file()
            then()

        def failed(error: FlowmillError) -> None:
            if isinstance(error, ResultsNotCopied):
                answers = {
                    "Save elsewhere…": lambda: self.save_as(then),
                    "Go on without results": lambda: self._write(path, then, results=False),
                }
                dialogs.ask(self._window, "Save As", str(error), answers)
            else:
                dialogs.tell(self._window, "The project was not saved", str(error))

        self._workspace.commit_requested.emit()
        session = self._workspace.session
        if path != session.path:
            save = partial(Session.save, path=path, results=results)
            title, fills = "Copying the results", data_folder_for(path)
            storage_tasks.run(self._window, self._workspace, title, save, saved, failed, fills)
            return
        try:
            session.save()
        except FlowmillError as error:
            failed(error)
        else:
            saved()

    def _note_file(self) -> None:
        path = self._workspace.session.path
        self._on_disk = Watched.now(path) if path else None
        if path:
            earlier = [str(recent) for recent in recent_projects() if recent != path]
            remember(recent_files=[str(path), *earlier][:_MOST_RECENT])

    def _usual_folder(self) -> Path:
        folders = (path.parent for path in recent_projects()[:1])
        return next(filter(Path.is_dir, (*folders, documents_folder())), Path.home())
