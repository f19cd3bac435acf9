"""Arms a project's triggers, and runs their paths and the paths that wait for those."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from flowmill.context import Context, Stopped
from flowmill.execution.building import as_node_error
from flowmill.execution.commands import Command
from flowmill.execution.configuring import error_message
from flowmill.execution.executor import Event, Executor
from flowmill.execution.resolving import Resolved
from flowmill.execution.view import View
from flowmill.messages import FlowmillError
from flowmill.node import Trigger
from flowmill.project.links import reachable
from flowmill.project.paths import FlowPath, paths_of
from flowmill.store.history import History

_RETRY_SECONDS = 5
_LEFT_OUT = ("skipped", "disabled")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Watcher:
    signature: str
    stop: threading.Event


class Triggers:
    def __init__(self, executor: Executor, announce: Callable[[Event], None]) -> None:
        self._executor = executor
        self._announce = announce
        self._watchers: dict[str, _Watcher] = {}
        self._threads: list[threading.Thread] = []
        self._disarmed = threading.Event()
        self._disarmed.set()
        # One occasion at a time, with the paths that wait for it; the others queue here.
        self._turn = threading.Lock()
        # Why a trigger cannot watch at the moment, by node. It keeps trying.
        self.problems: dict[str, str] = {}

    @property
    def armed(self) -> bool:
        return not self._disarmed.is_set()

    def nodes(self) -> dict[str, Resolved]:
        """The project's triggers, but for disabled ones."""
        states = self._executor.view.everything.items()
        return {
            id: found
            for id, found in states
            if issubclass(found.step.node_type, Trigger) and not found.step.disabled
        }

    def arm(self) -> None:
        """Start Workflow. While it lasts, no other process may write results."""
        if self.armed:
            return
        if not self.nodes():
            raise FlowmillError("This project has no trigger. Add a Scheduler or a File Listener.")
        for found in self.nodes().values():
            if found.configured.errors:
                raise FlowmillError(found.messages[0].text)
        self.wait()
        lock = ExitStack()
        lock.enter_context(self._executor.store.writing())
        self._executor.invalidate()
        self._disarmed = disarmed = threading.Event()

        def hold_the_lock() -> None:
            with lock:
                # A crash may have come between two paths' success and the one that waits for them.
                with self._turn:
                    self._run_waiting_paths(disarmed)
                disarmed.wait()
                for thread in self._threads[1:]:
                    thread.join()

        self._start(hold_the_lock)
        self.follow_edit()
        self._announce(Event("states"))

    def disarm(self) -> None:
        """Stop Workflow. An iteration that has begun goes on to its end."""
        if self.armed:
            self._disarmed.set()
            self.follow_edit()
            self._announce(Event("states"))

    def wait(self) -> None:
        """After `disarm`, block until the last triggered iteration has ended."""
        while self._threads:
            self._threads[0].join()
            self._threads.pop(0)

    def follow_edit(self) -> None:
        wanted = self.nodes() if self.armed else {}
        for id, watcher in list(self._watchers.items()):
            if id not in wanted or wanted[id].configured.signature != watcher.signature:
                self._watchers.pop(id).stop.set()
                self.problems.pop(id, None)
        for id, found in wanted.items():
            if id not in self._watchers and found.configured.settings:
                self._watchers[id] = _Watcher(found.configured.signature, threading.Event())
                self._start(self._watch, found, self._watchers[id].stop)

    def _start(self, work: Callable[..., None], *arguments: object) -> None:
        thread = threading.Thread(target=work, args=arguments, name="trigger", daemon=True)
        thread.start()
        self._threads.append(thread)

    def _watch(self, found: Resolved, stop: threading.Event) -> None:
        id, store = found.step.id, self._executor.store
        # No node's id holds a point, so these notes are apart from those of its executions.
        key = f"{id}.trigger"
        while not stop.is_set():
            # An earlier watcher of this node may still be noting its last occasion.
            with self._turn:
                context = Context(id, store.project_folder, notes=store.notes(key), stop=stop)

            def save_notes(notes: Mapping[str, Any] = context.notes) -> None:
                store.save_notes({key: notes})
                self.problems.pop(id, None)

            node = found.step.node_type(context)
            assert isinstance(node, Trigger)
            try:
                node.watch(found.configured.settings, lambda g: self._fire(id, g, stop), save_notes)
            except Stopped:
                return
            except Exception as error:
                problem = error_message(found.step, as_node_error(error, context)).text
                if self.problems.get(id) != problem:
                    self.problems[id] = problem
                    _log.error("%s", problem)
                    self._announce(Event("states"))
                stop.wait(_RETRY_SECONDS)

    def _fire(self, id: str, given: Mapping[str, Any], stop: threading.Event) -> None:
        with self._turn:
            if stop.is_set():
                raise Stopped
            path = next(p for p in paths_of(self._executor.project) if id.split("/")[0] in p.nodes)
            stopped = self._run(path, {id: given})
            if stopped and stop.is_set():
                raise Stopped
            self._run_waiting_paths(stop)

    def _run(self, path: FlowPath, given: Mapping[str, Mapping[str, Any]]) -> bool:
        """True if the run was stopped."""
        command = Command("all", (), path.anchor, "trigger", given, pulls_in=False)
        return self._executor.submit(command).wait().state == "stopped"

    def _run_waiting_paths(self, stop: threading.Event) -> None:
        fired: set[str] = set()
        while not stop.is_set() and (path := self._due_path(fired)):
            fired.add(path.anchor)
            try:
                self._run(path, {})
            except FlowmillError as error:
                _log.error("%s", error)

    def _due_path(self, fired: set[str]) -> FlowPath | None:
        """A path without a trigger whose order links have all succeeded since its own last run."""
        view, history = self._executor.view, History(self._executor.store)
        triggered = {id.split("/")[0] for id in self.nodes()}
        for path in paths_of(view.project):
            own = {id for id in view.states if id.split("/")[0] in path.nodes}
            awaited = {other for id in own for other in view.plan.steps[id].after} - own
            if not awaited or path.anchor in fired or triggered & path.nodes:
                continue
            if all(view.states[id].state in _LEFT_OUT for id in own):
                continue
            last = max(history.last_completed(id) for id in own)
            if all(_last_success(id, view, history) > last for id in awaited):
                return path
        return None


def _last_success(id: str, view: View, history: History) -> int:
    """The iteration of a step's result, or of the latest result that led to leaving it out."""

    def behind(id: str) -> tuple[str, ...]:
        return view.plan.steps[id].before if view.states[id].state in _LEFT_OUT else ()

    usable = (other for other in reachable([id], behind) if view.states[other].is_usable)
    return max(map(history.last_completed, usable), default=0)
