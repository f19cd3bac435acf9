"""Takes commands for one project, runs them one after another, and says how things stand."""

from __future__ import annotations

import contextlib
import functools
import logging
import threading
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from flowmill._util.drafts import clear_abandoned_drafts
from flowmill._util.memory_budget import apply_budget
from flowmill._util.messages import FlowmillError
from flowmill.execution import freshness
from flowmill.execution.carry_over import bring_back, carry_over
from flowmill.execution.ledger import OpenLedger
from flowmill.execution.run import Run, Runner, Task
from flowmill.execution.scheduler import Scheduler
from flowmill.execution.streamed_run import StreamedRun
from flowmill.planning.commands import Command, CommandRefused
from flowmill.planning.configuration import no_secret
from flowmill.planning.flatten import make_plan
from flowmill.planning.node_state import StepState, usable_results
from flowmill.planning.plan import Plan, Step
from flowmill.planning.resolver import Resolver
from flowmill.planning.run_values import (
    project_variables,
    sealed_answers,
    values_for_history,
    withheld_secrets,
)
from flowmill.planning.view import View
from flowmill.project.file import project_to_json
from flowmill.project.model import Project
from flowmill.project.secret_settings import without_secrets
from flowmill.store import retention
from flowmill.store.database import DamagedDatabase
from flowmill.store.history import History
from flowmill.store.result import USABLE, Result
from flowmill.store.store import Store

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Event:
    """A notice to listeners: "project" after an edit or a save, "states" after other changes."""

    kind: Literal["project", "states", "run_started", "run_finished", "task"]
    run: Run | None = None
    task: Task | None = None


class Executor:
    """The current project, its view, and the queue of its runs."""

    def __init__(
        self,
        project: Project,
        store: Store,
        open_ledger: OpenLedger,
        announce: Callable[[Event], None],
        results_for_undo: Callable[[], Collection[str]],
    ) -> None:
        self.store = store
        self._open_ledger = open_ledger
        # Values for project variables and forms, as --set gives them.
        self.overrides: Mapping[str, Any] = {}
        # Values for secret variables that have none.
        self.secrets: dict[str, Any] = {}
        self.lock = threading.RLock()
        self.project = project
        self._plan: Plan | None = None
        self._view: View | None = None
        self._announce = announce
        self._results_for_undo = results_for_undo
        self._queue: deque[Run] = deque()
        self._scheduler: Runner | None = None
        # The view that the current run started from.
        self._snapshot: View | None = None
        self._thread: threading.Thread | None = None
        # Exports and mails that an edit has reset. Undo must not show them as done.
        self._retired: set[str] = set()

    # How things stand.

    @property
    def view(self) -> View:
        with self.lock:
            if self._view is None:
                self._plan = self._plan or make_plan(self.project)
                view = self.view_of(self.project, self._plan)
                self._view = replace(view, queued=self._queued(view))
            return self._view

    def view_of(self, project: Project, plan: Plan | None = None) -> View:
        store = self.store

        def find(step: Step, key: str) -> Result | None:
            result = store.latest(key)
            return None if result is None or result.id in self._retired else result

        variables = project_variables(project, self.overrides, self.secrets)
        for name in variables.keys() & self.overrides.keys():
            variables[name] = replace(variables[name], is_given=True)
        resolver = Resolver(
            store.project_folder,
            variables,
            project.settings.disable_outputs,
            find,
            store.is_intact,
            functools.cache(lambda: store.is_writing or store.is_written_by_another()),
        )
        plan = plan or make_plan(project)
        return View(project, plan, resolver, resolver.resolve_all(plan))

    @property
    def tasks(self) -> dict[str, Task]:
        scheduler = self._scheduler
        return dict(scheduler.tasks) if scheduler else {}

    @property
    def is_running(self) -> bool:
        return bool(self._queue)

    def invalidate(self) -> None:
        with self.lock:
            self._view = None

    def _queued(self, view: View) -> set[str]:
        queued = set(self._scheduler.waiting) if self._scheduler else set()
        for run in list(self._queue)[bool(self._scheduler) :][:5]:
            try:
                queued.update(run.command.steps(view.project, view.plan, view.states))
            except FlowmillError:
                # The runs before it may yet give it its inputs.
                queued.update(run.command.nodes)
        return queued

    # Edits.

    def set_project(self, project: Project, same_meaning: Mapping[str, str] | None = None) -> None:
        """Take an edited project, and stop the running steps that the edit changes.

        `same_meaning` maps old ids to new ones, for nodes that keep their results under new keys.
        """
        with self.lock:
            before = self.view
            plan = make_plan(project)
            if same_meaning:
                carry_over(before, self.view_of(project, plan), self.store, same_meaning)
            view = self.view_of(project, plan)
            self.project, self._plan = project, plan
            current = set(current_results(view.states).values())
            for id, result in current_results(before.states).items():
                if before.states[id].writes_or_sends and result not in current:
                    self._retired.add(result)
            if self._scheduler and self._snapshot:
                changed = self._snapshot.fingerprints.items() - view.fingerprints.items()
                self._scheduler.stop(id for id, _ in changed)
            self._view = replace(view, queued=self._queued(view))

    def bring_back(self, results: Mapping[str, str]) -> None:
        """After an undo, give the steps those of their earlier results that still hold."""
        with self.lock:
            if bring_back(self.view, self.store, results):
                self._view = None

    def set_layout(self, project: Project) -> None:
        """Take a project that differs only in places and notes, which no step looks at."""
        with self.lock:
            self.project = project
            self._view = self._view and replace(self._view, project=project)

    def move_to(self, store: Store, project: Project) -> None:
        """Go on in a copy of the store, with a project that differs only in its file names."""
        with self.lock:
            before, plan = self.view, make_plan(project)
            self.store = store
            carry_over(before, self.view_of(project, plan), store, {})
            self.project, self._plan, self._view = project, plan, None

    def write_retired(self) -> None:
        if self._retired:
            with contextlib.suppress(FlowmillError), self.store.writing():
                self.store.detach(self._retired)
                self._retired = set()

    # Runs.

    def submit(self, command: Command) -> Run:
        with self.lock:
            if self.overrides or command.given:
                given = sealed_answers(self.view, self.overrides, command.given)
                command = replace(command, given=given)
            if not self._queue:
                # Refused at once where it can be; a queued command is judged when its turn comes.
                self.store.refresh()
                self._view = None
                command.steps(self.project, self.view.plan, self.view.states)
            run = Run(command)
            self._queue.append(run)
            self._view = None
            if self._thread is None:
                thread = threading.Thread(target=self._work, name="runs", daemon=True)
                thread.start()
                # Only now, since `wait` cannot join a thread that has not started.
                self._thread = thread
        self._announce(Event("states"))
        return run

    def stop(self, node_ids: Iterable[str] | None = None) -> None:
        with self.lock:
            if node_ids is None:
                for run in self._queue:
                    run.stopped |= not self._scheduler or run is not self._scheduler.run
            if scheduler := self._scheduler:
                steps = (s.id for id in node_ids or () for s in scheduler.plan.steps_of(id))
                scheduler.stop(None if node_ids is None else steps)

    def wait(self) -> None:
        while thread := self._thread:
            thread.join()

    def _work(self) -> None:
        while True:
            with self.lock:
                if not self._queue:
                    self._thread = None
                    return
                run = self._queue[0]
            try:
                if not run.stopped:
                    self._run_under_lock(run)
            except FlowmillError as error:
                run.error = error
            except Exception as error:
                _log.exception("A run ended unexpectedly")
                run.error = FlowmillError(f"The run ended unexpectedly: {error!r}.")
            with self.lock:
                self._queue.popleft()
                self._scheduler = self._snapshot = self._view = None
            self._announce(Event("run_finished", run))
            run.finished.set()

    def _run_under_lock(self, run: Run) -> None:
        try:
            with self.store.writing():
                self._run(run)
        except DamagedDatabase:
            # While triggers hold the lock, leaving `writing` has not set it aside.
            with self.store.writing():
                if self.store.database.problem:
                    self.store.replace_history()
                # A run that had begun may have sent something already.
                if run.number is not None:
                    raise
                self._run(run)

    def _run(self, run: Run) -> None:
        apply_budget()
        history = History(self.store)
        clear_abandoned_drafts()
        room = retention.Room(self.store, self.results_to_keep)
        # What counts as past must be judged by the records as they are under the lock.
        self.invalidate()
        room.make()
        has_changed = self._compare_sources(run.command)
        with self.lock:
            self.write_retired()
            # Files may have been deleted since they were last looked at.
            self.store.look_again()
            self._view = None
            view, command = self.view, run.command
            # Damage to the notes must show now, and not halfway through the run.
            self.store.all_notes()
            if problem := self.store.database.problem:
                raise problem
            steps = command.steps(view.project, view.plan, view.states)
            if changes := freshness.changes_behind_effects(view, command, steps, has_changed):
                run.changed_files = freshness.file_names(changes)
                if not command.allow_stale:
                    steps = freshness.with_rereading(view, command, steps, changes)
            for name, variable in withheld_secrets(view, set(steps)).items():
                raise CommandRefused(str(no_secret(name, variable)))
            self._snapshot = view
            ledger = self._open_ledger(command, view, steps)
            command = run.command = ledger.command
            kind = StreamedRun if command.stream else Scheduler
            scheduler = self._scheduler = kind(
                run, view, steps, self.store, ledger, self._on_task, room
            )
            if run.stopped:
                scheduler.stop()
            self._view = None
        reset = view.plan.downstream(steps)
        reused = {id: r for id, r in current_results(view.states).items() if id not in reset}
        serial, run.number = history.begin(
            command.cause,
            command.label(view.project),
            project_to_json(without_secrets(view.project)),
            values_for_history(view, command.given),
            reused,
        )
        self._announce(Event("run_started", run))
        scheduler.work(serial)
        _add_idle_warnings(run, replace(view, states={**view.states, **scheduler.states}), steps)
        recorded = {id: node.result.id for id, node in scheduler.states.items() if node.result}
        history.end(serial, run.state, recorded)
        ledger.end(run.outcomes, run.ok)
        with self.lock:
            self._view = None
            kept = self.results_to_keep()
        retention.sweep(self.store, kept, view.project.settings.history_budget_mb * 2**20)

    def results_to_keep(self) -> set[str]:
        """Return the results that are current, that a run is using, or that undo can bring back."""
        with self.lock:
            running = list(self._scheduler.states.values()) if self._scheduler else []
            return {
                *(state.result.id for state in running if state.result),
                *current_results(self.view.states).values(),
                *self._results_for_undo(),
            }

    def _compare_sources(self, command: Command) -> freshness.HasChanged:
        """Read the files behind the command's effects now, so that nobody waits for the lock."""
        if command.stream or (command.kind == "all" and not command.path):
            return lambda _: False
        view, has_changed = self.view, freshness.comparing_bytes()
        with contextlib.suppress(FlowmillError):
            steps = command.steps(view.project, view.plan, view.states)
            freshness.changes_behind_effects(view, command, steps, has_changed)
        return has_changed

    def _on_task(self, task: Task) -> None:
        self.invalidate()
        self._announce(Event("task", task=task))


def _add_idle_warnings(run: Run, view: View, steps: Iterable[str]) -> None:
    """Add the warnings that the canvas would show to a run's messages, for the command line."""
    is_whole = run.command.kind == "all" and not run.command.path
    concerned = {id.split("/")[0] for id in steps}
    for id in view.project.nodes:
        if is_whole or id in concerned:
            warnings = view.idle_warnings(id)
            if warnings and run.outcomes.get(id, "done") in USABLE:
                run.outcomes[id], run.messages[id] = (
                    "warning",
                    (*run.messages.get(id, ()), *warnings),
                )


def current_results(states: Mapping[str, StepState]) -> dict[str, str]:
    """Return the id of each step's usable result."""
    return {id: result.id for id, result in usable_results(states).items()}
