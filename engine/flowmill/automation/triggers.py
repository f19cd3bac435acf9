"""Arms a project's triggers, runs their paths and those that wait for them, and retries both."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from flowmill._util.messages import FlowmillError
from flowmill._util.task import Stopped
from flowmill.automation.attempt import nodes_in, recorded_nodes, senders_in, triggers_in
from flowmill.automation.occasions import Occasion, Occasions
from flowmill.automation.record import RecordLost
from flowmill.execution.executor import Event, Executor
from flowmill.execution.freshness import FeedChanged
from flowmill.execution.node_call import as_node_error
from flowmill.planning.commands import Command
from flowmill.planning.configuration import error_message
from flowmill.planning.node_state import StepState
from flowmill.planning.view import View
from flowmill.project.links import reachable
from flowmill.project.model import NoSuchNode
from flowmill.project.paths import FlowPath, paths_of
from flowmill.sdk.context import Context
from flowmill.sdk.node import Standing, Trigger
from flowmill.store.history import History

# The pauses after an occasion's failures: from a second to five and a half hours.
BACK_OFF_SECONDS = tuple(3**n for n in range(10))
_WATCH_AGAIN_SECONDS = 5
_LOOK_SECONDS = 0.5
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Watcher:
    signature: str
    stop: threading.Event


class Triggers:
    """The threads that watch for a project's triggers while its workflow is started."""

    def __init__(
        self, executor: Executor, occasions: Occasions, announce: Callable[[Event], None]
    ) -> None:
        self._executor, self._occasions, self._announce = executor, occasions, announce
        self._watchers: dict[str, _Watcher] = {}
        self._threads: list[threading.Thread] = []
        self._disarmed = threading.Event()
        self._disarmed.set()
        # One occasion at a time, with the paths that wait for it; the others queue here.
        self._turn = threading.Lock()
        # Why a trigger cannot watch at the moment, or what it waits for, by node.
        self.problems: dict[str, str] = {}
        # Set if the workflow stopped itself.
        self.error: FlowmillError | None = None

    @property
    def armed(self) -> bool:
        return not self._disarmed.is_set()

    def nodes(self) -> dict[str, StepState]:
        """Return the project's enabled triggers."""
        return triggers_in(self._executor.view)

    def arm(self) -> None:
        """Start the workflow. While it lasts, no other process may write results."""
        if self.armed:
            return
        if not self.nodes():
            raise FlowmillError("This project has no trigger. Add a Scheduler or a File Listener.")
        for id, node in self.nodes().items():
            for message in node.messages if node.configured.errors else ():
                raise FlowmillError(message.text)
            for message in self._executor.view.idle_trigger(id):
                raise FlowmillError(message.text)
        self.wait()
        with ExitStack() as stack:
            stack.enter_context(self._executor.store.writing())
            self._occasions.record.open(recorded_nodes(self._executor.view))
            # The user may have mended the cause, so all that failed gets another try.
            for number, occasion in self._occasions.all().items():
                if occasion.is_automatic and occasion.pending:
                    with self._occasions.changing(number) as changed:
                        changed.due = 0
            lock = stack.pop_all()
        self._executor.invalidate()
        self.error = None
        self._disarmed = disarmed = threading.Event()
        # What a crash cut short comes before anything new.
        self._turn.acquire()
        self._start(self._retry_until_disarmed, lock, disarmed)
        self.follow_edit()
        self._announce(Event("states"))

    def disarm(self) -> None:
        """Stop the workflow. An iteration that has begun goes on to its end."""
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
        """Start and stop watchers to match the triggers as they now are."""
        # A watcher that began just after the workflow had stopped itself would never end.
        with self._executor.lock:
            self._match_watchers(self.nodes() if self.armed else {})

    def _match_watchers(self, armed: Mapping[str, StepState]) -> None:
        # An idle trigger's files would count as handled, though nothing was done with them.
        active = {id: n for id, n in armed.items() if not self._executor.view.idle_trigger(id)}
        for id, watcher in list(self._watchers.items()):
            if id not in active or active[id].configured.signature != watcher.signature:
                self._watchers.pop(id).stop.set()
                self.problems.pop(id, None)
        for id, node in active.items():
            if id not in self._watchers and node.configured.settings:
                self._watchers[id] = _Watcher(node.configured.signature, threading.Event())
                self._start(self._watch, node, self._watchers[id].stop)

    def _start(self, work: Callable[..., None], *arguments: object) -> None:
        thread = threading.Thread(target=work, args=arguments, name="trigger", daemon=True)
        thread.start()
        self._threads.append(thread)

    def _retry_until_disarmed(self, lock: ExitStack, disarmed: threading.Event) -> None:
        """Hold the writer's lock, and try unfinished occasions again as they fall due."""
        with lock:
            try:
                with self._reporting(""):
                    self._retry(disarmed)
                    # A crash may have come between paths' success and the one that waits for them.
                    self._run_waiting_paths(disarmed)
            finally:
                self._turn.release()
            while not disarmed.wait(_LOOK_SECONDS):
                with self._turn, self._reporting(""):
                    self._retry(disarmed)
                    self._report("", "")
            for thread in self._threads[1:]:
                thread.join()

    @contextmanager
    def _reporting(self, id: str) -> Iterator[None]:
        try:
            yield
        except RecordLost as error:
            self.error = error
            self.disarm()
        except (FlowmillError, OSError) as error:
            self._report(id, str(error))

    def _report(self, id: str, problem: str, level: int = logging.ERROR) -> None:
        if self.problems.get(id, "") != problem:
            self.problems.pop(id, None)
            if problem:
                self.problems[id] = problem
                _log.log(level, "%s", problem)
            self._announce(Event("states"))

    # New occasions.

    def _trigger(self, node: StepState, stop: threading.Event) -> Trigger[Any]:
        # No node's id holds a point, so these notes are apart from those of its executions.
        notes = self._occasions.record.get("notes", f"{node.step.id}.trigger", {})
        folder = self._executor.store.project_folder
        trigger = node.step.node_type(Context(node.step.id, folder, notes=notes, stop=stop))
        assert isinstance(trigger, Trigger)
        return trigger

    def _watch(self, node: StepState, stop: threading.Event) -> None:
        while not stop.is_set():
            with self._reporting(node.step.id):
                # An earlier watcher of this node may still be running its last occasion.
                with self._turn:
                    trigger = self._trigger(node, stop)
                self._watch_with(trigger, node, stop)
            stop.wait(_WATCH_AGAIN_SECONDS)

    def _watch_with(self, trigger: Trigger[Any], node: StepState, stop: threading.Event) -> None:
        id, settings, context = node.step.id, node.configured.settings, trigger.context

        def save_notes(waiting: str = "") -> None:
            with self._turn:
                if not stop.is_set():
                    self._occasions.record.put({("notes", f"{id}.trigger"): context.notes})
                    self._occasions.forget_handled(
                        id, lambda given: trigger.standing(settings, given) in ("gone", "past")
                    )
                    self._report(id, waiting, logging.WARNING)

        def fire(given: Mapping[str, Any], *, grown: bool = False, doubt: str = "") -> None:
            with self._turn:
                if stop.is_set():
                    raise Stopped
                occasion = self._record_occasion(
                    Occasion(0, id, dict(given)), context.notes, grown, doubt
                )
                self._run_with_followers(occasion, stop)

        try:
            trigger.watch(settings, fire, save_notes)
        except Stopped:
            pass
        except RecordLost:
            raise
        except Exception as error:
            self._report(id, error_message(node.step, as_node_error(error, context)).text)

    def _record_occasion(
        self,
        new: Occasion,
        notes: Mapping[str, Any] | None = None,
        goes_on: bool = False,
        doubt: str = "",
    ) -> Occasion:
        """Put an occasion on record, in one write with its trigger's notes.

        It is the same as an earlier one with its subject if that is unfinished, or if it `goes_on`.
        """
        occasions, view = self._occasions, self._executor.view
        nodes = nodes_in(view, view.plan.steps_in(self._path_of(new).nodes))
        senders = senders_in(view) - self.nodes().keys()
        with occasions.record.lock:
            occasion = occasions.about(new.subject)
            if goes_on and new.trigger and not occasion and senders.intersection(nodes):
                new.hold = (
                    "It has grown, and the record does not tell what was sent of it before. "
                    "Sending it all anew may double its earlier rows."
                )
            if not (occasion and (occasion.pending or goes_on)):
                occasion = self._imported(new, nodes, senders) or occasions.numbered(new)
            if not goes_on and not occasion.is_imported:
                occasion.hold = ""
            if doubt and occasions.record.names(occasion.receipts):
                occasion.hold = doubt
            occasion.is_automatic, occasion.is_imported = True, False
            occasion.has_grown = goes_on and bool(new.trigger)
            occasion.pending, occasion.due, occasion.failures = nodes, 0, 0
            occasion.problem, occasion.arose = "", time.time()
            occasions.save(occasion, {("notes", f"{new.trigger}.trigger"): notes} if notes else {})
        return occasion

    def _imported(self, new: Occasion, nodes: list[str], senders: set[str]) -> Occasion | None:
        """Return the run that was cut short before there was a record, if this is its path."""
        for occasion in self._occasions.all().values():
            if occasion.is_imported and {*occasion.pending} & {*nodes}:
                occasion.trigger, occasion.given = new.trigger, new.given
                occasion.path, occasion.after = new.path, new.after
                if done := sorted(senders.intersection(occasion.unrecorded)):
                    occasion.hold = (
                        f'Its run was cut short under an earlier Flowmill, after "{done[0]}" had '
                        "finished. Running it again would repeat that."
                    )
                return occasion
        return None

    # Running and retrying.

    def _path_of(self, occasion: Occasion) -> FlowPath:
        top = (occasion.trigger or occasion.path).split("/")[0]
        for path in paths_of(self._executor.project):
            if top in path.nodes:
                return path
        raise NoSuchNode(f'The node "{top}" is no longer in the project.')

    def _run_with_followers(self, occasion: Occasion, stop: threading.Event) -> None:
        if occasion.hold:
            self._announce(Event("states"))
        else:
            self._run(occasion)
            self._run_waiting_paths(stop)

    def _run(self, occasion: Occasion) -> None:
        answers = {occasion.trigger: occasion.given} if occasion.trigger else {}
        try:
            anchor = self._path_of(occasion).anchor
            command = Command(
                "all", (), anchor, "trigger", answers, False, occasion=occasion.number
            )
            run = self._executor.submit(command).wait()
            if run.state == "stopped":
                self._leave(occasion, "Its run was stopped.")
                return
            errors = (
                m.text for messages in run.messages.values() for m in messages if m.level == "error"
            )
            problem = "" if run.ok else next(errors, "A node failed.")
        except RecordLost:
            raise
        except FlowmillError as error:
            has_begun = occasion.completed or self._occasions.record.names(occasion.receipts)
            if isinstance(error, FeedChanged) and not (occasion.trigger or has_begun):
                # It falls due again after that feed, so a retry would run it twice.
                self._occasions.drop(occasion)
                return
            problem = str(error)
        with self._occasions.changing(occasion.number) as ended:
            ended.problem, ended.failures = problem, ended.failures + 1 if problem else 0
            pause = BACK_OFF_SECONDS[ended.failures - 1 : ended.failures]
            ended.due = time.time() + pause[0] if pause else None
        self._announce(Event("states"))

    def _leave(self, occasion: Occasion, problem: str) -> None:
        """Leave an occasion until the user answers, or starts the workflow again."""
        with self._occasions.changing(occasion.number) as left:
            left.problem, left.due = problem, None
        self._announce(Event("states"))

    def _retry(self, stop: threading.Event) -> None:
        occasions = self._occasions
        occasions.take_answers()
        for number in [n for n, each in occasions.all().items() if _is_due(each)]:
            asking = {question.occasion for question in occasions.questions().values()}
            occasion = occasions.get(number)
            if stop.is_set() or not occasion or not _is_due(occasion) or number in asking:
                continue
            replaced = self._predecessors_to_repeat(occasion)
            standings = {self._standing(each, stop) for each in (occasion, *replaced)}
            if "past" in standings:
                occasions.drop(occasion)
            elif "gone" in standings:
                self._leave(occasion, f"{occasion.problem} It is no longer there.".strip())
            elif "changing" not in standings:
                for predecessor in filter(None, replaced):
                    self._run(predecessor)
                self._run_with_followers(occasion, stop)

    def _predecessors_to_repeat(self, occasion: Occasion) -> list[Occasion | None]:
        """List the occasions that a waiting path follows, if their results are no longer there."""
        view, latest = self._executor.view, self._occasions.latest()
        lacking = nodes_in(view, (id for id, node in view.states.items() if node.state == "ready"))
        intact = {*latest.values()} - {latest.get(id) for id in lacking}
        return [self._occasions.get(number) for number in occasion.after if number not in intact]

    def _standing(self, occasion: Occasion | None, stop: threading.Event) -> Standing:
        if occasion is None:
            return "past"
        if not occasion.trigger:
            return "ready"
        if not (node := self.nodes().get(occasion.trigger)):
            return "gone"
        if not node.configured.settings or self._executor.view.idle_trigger(occasion.trigger):
            return "changing"
        return self._trigger(node, stop).standing(node.configured.settings, occasion.given)

    def _run_waiting_paths(self, stop: threading.Event) -> None:
        fired: set[str] = set()
        while not stop.is_set() and (due := self._due_path(fired)):
            fired.add(due.path)
            # After a retry of what it waits for, it is still the same occasion.
            earlier = self._occasions.about(due.subject)
            if not (earlier and earlier.pending and not _is_due(earlier)):
                occasion = self._record_occasion(due, goes_on=bool(due.after))
                if not occasion.hold:
                    self._run(occasion)

    def _due_path(self, fired: set[str]) -> Occasion | None:
        """Find a path without a trigger whose order links have all succeeded since its last run."""
        view, history = self._executor.view, History(self._executor.store)
        triggered = {id.split("/")[0] for id in self.nodes()}
        for path in paths_of(view.project):
            own = set(view.plan.steps_in(path.nodes))
            awaited = {source for id in own for source in view.plan.steps[id].after} - own
            if not awaited or path.anchor in fired or triggered & path.nodes:
                continue
            if all(view.states[id].is_left_out for id in own):
                continue
            last = max(history.last_completed(id) for id in own)
            if all(_last_success(id, view, history) > last for id in awaited):
                latest = self._occasions.latest()
                after = {latest[id] for id in nodes_in(view, awaited) if id in latest}
                return Occasion(0, path=path.anchor, after=sorted(after))
        return None


def _is_due(occasion: Occasion) -> bool:
    is_time = occasion.due is not None and occasion.due <= time.time()
    return occasion.is_automatic and bool(occasion.pending) and not occasion.hold and is_time


def _last_success(id: str, view: View, history: History) -> int:
    """Return the iteration of a step's result, or of the result that led to skipping it."""

    def behind(id: str) -> tuple[str, ...]:
        return view.plan.steps[id].before if view.states[id].is_left_out else ()

    usable = (source for source in reachable([id], behind) if view.states[source].is_usable)
    return max(map(history.last_completed, usable), default=0)
