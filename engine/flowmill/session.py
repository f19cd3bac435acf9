"""An open project: the one entry to the engine, for the window, the command line and scripts."""

from __future__ import annotations

import contextlib
import logging
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from flowmill._util.memory_budget import apply_budget
from flowmill._util.messages import FlowmillError
from flowmill.automation.activity import ActivityReport
from flowmill.automation.attempt import Attempt
from flowmill.automation.attention import Attention
from flowmill.automation.iterations import Iterations
from flowmill.automation.occasions import Occasions
from flowmill.automation.record import Record
from flowmill.automation.triggers import Triggers
from flowmill.execution.executor import Event, Executor, current_results
from flowmill.execution.freshness import outdated_nodes
from flowmill.execution.run import Run, Task
from flowmill.inspection.preview import Inspector
from flowmill.planning.commands import Command
from flowmill.planning.run_values import project_variables, questions_in, sealed_answers
from flowmill.planning.view import Status, View
from flowmill.portability import bundle
from flowmill.portability.data_frames import save_frame
from flowmill.portability.save_as import adjust_notes
from flowmill.project import edits
from flowmill.project.file import read_project, write_project
from flowmill.project.file_names import moved_to_folder, rewrite_paths
from flowmill.project.input_numbers import with_numbers_kept
from flowmill.project.layout import laid_out, only_moved
from flowmill.project.model import NoSuchNode, Point, Project
from flowmill.project.undo import Snapshot, UndoHistory
from flowmill.sdk import registry
from flowmill.store.store import Store, data_folder_for
from flowmill.store.stored_table import StoredTable
from flowmill.values.artifact import Artifact
from flowmill.values.settings import relative

if TYPE_CHECKING:
    import pandas
    import polars as pl

_log = logging.getLogger(__name__)


class ResultsNotCopied(FlowmillError):
    """Save As wrote the flowchart alone. The session is still the old one, with its results."""


class Session:
    """An open project. Edit from one thread; listeners are called from any and must not block."""

    def __init__(self, project: Project | None = None, path: Path | None = None) -> None:
        self.path = Path(os.path.abspath(path)) if path else None
        apply_budget()
        self.inspector = Inspector()
        self._listeners: list[Callable[[Event], None]] = []
        self._history = UndoHistory()
        self._saved = laid_out(project or Project())
        self._remove_scratch: Callable[[], Any] = lambda: None
        if self.path:
            store = Store(data_folder_for(self.path), self.path.parent)
        else:
            scratch = tempfile.mkdtemp(prefix="flowmill-")
            self._remove_scratch = weakref.finalize(self, shutil.rmtree, scratch, True)
            store = Store(Path(scratch), Path.cwd())
        self._occasions = Occasions(Record(store, self.path))
        open_ledger = partial(Attempt, self._occasions)
        self._executor = Executor(
            self._saved, store, open_ledger, self._announce, self._results_for_undo
        )
        self.iterations = Iterations(self._executor, self._announce)
        self.triggers = Triggers(self._executor, self._occasions, self._announce)
        self.attention = Attention(self._executor, self._occasions, self._announce)
        self._activity = ActivityReport(self._executor, self.triggers, lambda: self.path)

    @classmethod
    def open(cls, path: str | Path) -> Self:
        """Read a project file. Nothing is executed, and nothing is written."""
        return cls(read_project(Path(path)), Path(path))

    def close(self) -> None:
        """Stop what is running. Unsaved edits are not saved."""
        self._listeners.clear()
        self.triggers.disarm()
        self.stop()
        self._executor.wait()
        self.triggers.wait()
        self._activity.close()
        self.record.close()
        self.store.close()
        self._remove_scratch()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # How things stand.

    @property
    def project(self) -> Project:
        return self._executor.project

    @property
    def store(self) -> Store:
        return self._executor.store

    @property
    def record(self) -> Record:
        """The record of what was handled and sent. Unlike the store, it cannot be recomputed."""
        return self._occasions.record

    @property
    def folder(self) -> Path:
        """The folder that relative paths in settings start from."""
        return self.store.project_folder

    @property
    def view(self) -> View:
        """A snapshot of the states and results. Ask again after an event."""
        return self._executor.view

    def view_with(self, node_id: str, settings: Mapping[str, Any]) -> View:
        """Return the view as if a node had these settings, to check and preview a draft."""
        return self.view_of(edits.configure(self.project, node_id, settings))

    def view_of(self, project: Project) -> View:
        """Return the view of an edited project that is not applied."""
        return self._executor.view_of(project)

    @property
    def tasks(self) -> Mapping[str, Task]:
        """The nodes that are running, by id."""
        return self._executor.tasks

    @property
    def is_running(self) -> bool:
        return self._executor.is_running

    @property
    def is_modified(self) -> bool:
        return self.project is not self._saved and self.project != self._saved

    def status(self, node_id: str) -> Status:
        return self.view.status(node_id)

    def result(self, end: str) -> StoredTable:
        """Return the kept table at `node` or `node.port`, without executing anything."""
        result = self.view.result(end)
        if isinstance(result, Artifact):
            raise FlowmillError(f'"{end}" does not give a table. Use `view.result` for it.')
        return result

    def outdated(self, node_id: str = "") -> dict[str, list[str]]:
        """Name the changed source files behind each node's result, or one node's. Reads them."""
        return outdated_nodes(self.view, node_id)

    def verify_results(self) -> list[str]:
        """Read all current results; reset and return the nodes whose files are damaged."""
        states = self.view.states.items()
        results = {id: state.result for id, state in states if state.result and state.is_usable}
        damaged = self.store.reader.damaged({b for r in results.values() for b in r.blocks})
        if damaged:
            self._executor.invalidate()
            self._announce(Event("states"))
        return [id for id, result in results.items() if result.blocks & damaged]

    def refresh(self) -> bool:
        """Take in what other processes have done, and tell whether one of them is writing now."""
        with self._executor.lock:
            if self.is_running or self.triggers.armed:
                return False
            changed, elsewhere = self.store.refresh(), self.store.is_written_by_another()
            states = self.view.states.values()
            died = not elsewhere and any(each.state == "running" for each in states)
            results = (each.result for each in states if each.result and each.is_usable)
            damaged = not all(map(self.store.is_intact, results))
        if changed or died or damaged:
            self._executor.invalidate()
            self._announce(Event("states"))
        return elsewhere

    def listen(self, listener: Callable[[Event], None]) -> None:
        self._listeners.append(listener)

    def _announce(self, event: Event) -> None:
        if event.kind == "project":
            self.triggers.follow_edit()
        elif event.kind != "task":
            self._activity.start()
        for listener in list(self._listeners):
            try:
                listener(event)
            except Exception:
                # It would otherwise end the thread of a run, which is then waited for in vain.
                _log.exception("A listener failed")

    # Editing.

    def apply(
        self,
        label: str,
        project: Project,
        *,
        keep_results: Mapping[str, str] | None = None,
        merge_key: str = "",
    ) -> None:
        """Make an edited project the current one, as one undo step.

        `keep_results` maps old ids to new ones for an edit that changes no meaning. Edits in a
        row with the same `merge_key`, such as keystrokes in one field, share their undo step.
        """
        if self.path:
            project = rewrite_paths(project, partial(relative, folder=self.folder), self.project)
        if project == self.project:
            return
        if keep_results is None:
            project = with_numbers_kept(self.project, project)
        project = laid_out(project)
        # A run that ends meanwhile keeps only the results that are current or in a snapshot.
        with self._executor.lock:
            snapshot = self._snapshot(label, keep_results or {}, merge_key)
            self._set_project(project, keep_results)
            self._history.add(snapshot)
        self._announce(Event("project"))

    def add(
        self,
        node_type: str,
        settings: Mapping[str, Any] | None = None,
        *,
        id: str = "",
        level: str = "",
        position: Point | None = None,
    ) -> str:
        project, node_id = edits.add_node(
            self.project, node_type, settings, node_id=id, level=level, position=position
        )
        self.apply("Add node", project)
        return node_id

    def add_table(self, frame: pl.DataFrame | pandas.DataFrame, *, id: str = "") -> str:
        """Add a source node that gives a DataFrame, or give an earlier one another DataFrame.

        The rows are saved in the project's folder, so that the project runs without this program.
        """
        path = save_frame(frame, self.folder)
        source = registry.source_for(path)
        assert source
        if self.project.has_node(id) and self.project.node(id).type == source.type:
            self.update(id, path=path.as_posix())
            return id
        return self.add(source.type, {"path": path.as_posix()}, id=id)

    def remove(self, *node_ids: str, reconnect: bool = False) -> None:
        self.apply("Delete", edits.remove_nodes(self.project, node_ids, reconnect=reconnect))

    def link(self, source: str, target: str) -> None:
        self.apply("Link", edits.add_link(self.project, *edits.link_between(source, target)))

    def unlink(self, source: str, target: str) -> None:
        self.apply("Unlink", edits.remove_link(self.project, *edits.link_between(source, target)))

    def configure(self, node_id: str, settings: Mapping[str, Any], merge_key: str = "") -> None:
        """Replace a node's settings."""
        edited = edits.configure(self.project, node_id, settings)
        self.apply("Change settings", edited, merge_key=merge_key)

    def update(self, node_id: str, /, **settings: Any) -> None:
        """Change some of a node's settings, and keep the others."""
        self.configure(node_id, {**self.project.node(node_id).settings, **settings})

    def save_pinned(self, node_id: str) -> None:
        """Write into a node what its execution had to choose, without resetting it."""
        status = self.status(node_id)
        if status.result and status.has_result and status.result.pinned:
            settings = {**self.project.node(node_id).settings, **status.result.pinned}
            edited = edits.configure(self.project, node_id, settings)
            self.apply("Save detected settings", edited, keep_results={node_id: node_id})

    def set_variables(self, values: Mapping[str, Any]) -> None:
        """Give project variables other values, and forms their answers, for the coming runs."""
        asked = {question.name for _, question in questions_in(self.view)} if values else set()
        for name in values.keys() - self.project.variables.keys() - asked:
            declared = ", ".join(self.project.variables) or "none"
            raise NoSuchNode(f'The project has no variable "{name}". It declares: {declared}.')
        project_variables(self.project, values)
        sealed_answers(self.view, values, {})
        self._executor.overrides = dict(values)
        self._executor.invalidate()
        self._announce(Event("states"))

    def give_secrets(self, values: Mapping[str, Any]) -> None:
        """Supply secrets that have no value, for as long as the session lasts. No form reruns."""
        project_variables(self.project, values)
        # Sealing an answer again is what lets its stored seal be opened.
        sealed_answers(self.view, values, {})
        self._executor.secrets.update(values)
        self._executor.invalidate()
        self._announce(Event("states"))

    @property
    def undo_label(self) -> str | None:
        return self._history.undo[-1].label if self._history.undo else None

    @property
    def redo_label(self) -> str | None:
        return self._history.redo[-1].label if self._history.redo else None

    def undo(self) -> None:
        self._restore(self._history.undo, self._history.redo)

    def redo(self) -> None:
        self._restore(self._history.redo, self._history.undo)

    def _restore(self, source: list[Snapshot], target: list[Snapshot]) -> None:
        if source:
            with self._executor.lock:
                snapshot = source.pop()
                target.append(self._snapshot(snapshot.label, snapshot.moved))
                self._occasions.follow_nodes(snapshot.moved)
                self._set_project(snapshot.project)
                self._executor.bring_back(snapshot.results)
            self._announce(Event("project"))

    def _set_project(self, project: Project, keep_results: Mapping[str, str] | None = None) -> None:
        if only_moved(self.project, project):
            self._executor.set_layout(project)
        else:
            self._executor.set_project(project, keep_results)
            self._occasions.follow_nodes(keep_results or {})

    def _snapshot(self, label: str, moving: Mapping[str, str], merge_key: str = "") -> Snapshot:
        results = current_results(self.view.states)
        back = {new: was for was, new in moving.items()}
        return Snapshot(label, self.project, results, merge_key, back)

    def _results_for_undo(self) -> set[str]:
        snapshots = (*self._history.undo, *self._history.redo)
        kept = {result for snapshot in snapshots for result in snapshot.results.values()}
        if self.project is not self._saved:
            kept.update(current_results(self._executor.view_of(self._saved).states).values())
        return kept

    # Executing. Each returns at once; `wait()` on what it returns blocks until the run ends.

    def submit(self, command: Command) -> Run:
        return self._executor.submit(command)

    def execute(self, *node_ids: str) -> Run:
        return self.submit(Command("execute", node_ids))

    def execute_to(self, *node_ids: str) -> Run:
        return self.submit(Command("to_here", node_ids))

    def execute_from(self, *node_ids: str) -> Run:
        return self.submit(Command("from_here", node_ids))

    def re_execute(self, *node_ids: str) -> Run:
        return self.submit(Command("re_execute", node_ids))

    def execute_all(self, path: str = "") -> Run:
        return self.submit(Command("all", path=path))

    def continue_execution(self, path: str = "") -> Run:
        return self.submit(Command("continue", path=path))

    def stop(self, *node_ids: str) -> None:
        """Stop these nodes and what waits for them; without any, all runs, queued ones too."""
        self._executor.stop(node_ids or None)

    # Saving.

    def save(self, path: str | Path | None = None, *, results: bool = True) -> None:
        """Write the project file. Under a new name, `results` and history come along."""
        target = Path(os.path.abspath(path)) if path else self.path
        if target is None:
            raise FlowmillError("This project has no file yet. Give it a name to save it under.")
        if target == self.path:
            # The record knows a renamed project by the content that is about to be replaced.
            with contextlib.suppress(FlowmillError):
                self.record.follow_project()
            write_project(self.project, target)
            with contextlib.suppress(FlowmillError):
                self.record.note_project()
            self._executor.write_retired()
        else:
            self._save_as(target, results)
        self._saved = self.project
        self._announce(Event("project"))

    def bundle_inputs(self) -> bundle.Inputs:
        """List the files that the project reads, for `write_bundle`. May read files."""
        return bundle.inputs_of(self.view, self.inspector)

    def write_bundle(
        self, target: Path, inputs: bundle.Inputs | None = None, *, results: bool = False
    ) -> list[str]:
        """Pack the project as it now is, saved or not. Return warnings about what is left out."""
        damaged = self.verify_results() if results else []
        store, name = self.store if results else None, (self.path or target).stem
        return bundle.write_bundle(self.view, name, target, inputs, store, damaged)

    def _save_as(self, target: Path, results: bool) -> None:
        if self.is_running or self.triggers.armed:
            raise FlowmillError("Wait for the run to finish, or stop it, then save again.")
        old_store, old_record = self.store, self.record
        move = partial(moved_to_folder, old=self.folder, new=target.parent)
        project = move(self.project)
        store = Store(data_folder_for(target), target.parent)
        if store.is_written_by_another():
            raise FlowmillError(
                f'Another Flowmill process is running "{target}". Choose another name.'
            )
        write_project(project, target)
        record = Record(store, target)
        old_record.copy_to(record)
        if results:
            self._copy_results(store, target)
        self.path = target
        self._history.rewrite(move)
        with self._executor.lock:
            before, self._occasions.record = self.view, record
            self._executor.move_to(store, project)
            adjust_notes(store, record, before, self.view)
        old_record.close()
        old_store.close()
        self._remove_scratch()

    def _copy_results(self, store: Store, target: Path) -> None:
        try:
            self._executor.write_retired()
            self.store.copy_to(store)
        except (FlowmillError, OSError) as error:
            # Half a copy would only keep a full disk full.
            with contextlib.suppress(FlowmillError, OSError), store.writing():
                shutil.rmtree(store.reader.folder)
            store.close()
            reason = f"{error.strerror}." if isinstance(error, OSError) else str(error)
            raise ResultsNotCopied(
                f'The flowchart is saved as "{target.name}", but its results could not be copied: '
                f"{reason} They are still where they were. Save under another name or in another "
                "folder to take them along."
            ) from error
