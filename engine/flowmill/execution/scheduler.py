"""Runs steps side by side, each as soon as its inputs are there, and stores every result."""

from __future__ import annotations

import graphlib
import queue
import threading
import time
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from flowmill._util.exiting import await_at_exit
from flowmill._util.messages import Message
from flowmill._util.task import Stopped
from flowmill.execution.job import JobEnvironment
from flowmill.execution.memory_gate import fits_in_memory
from flowmill.execution.reuse import ReusingStep
from flowmill.execution.run import Runner, Task
from flowmill.planning.node_state import StepState
from flowmill.store.result import FAULTY, USABLE, Result, State

_MOST_AT_ONCE = 16


@dataclass(eq=False)
class _RunningStep:
    """What the scheduler shares with a step's thread."""

    node: StepState
    task: Task
    env: JobEnvironment
    step: ReusingStep
    # Stands in the store while the step runs, so that a crash shows as an interruption.
    marker: Result
    # An output may have happened already, so its own word is awaited even after Stop.
    must_report: bool
    thread: threading.Thread | None = None
    outcome: Result | None = None
    abandoned: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)


class Scheduler(Runner):
    """The ordinary runner, which starts a thread for each step."""

    def __post_init__(self, steps: Sequence[str]) -> None:
        super().__post_init__(steps)
        self.waiting, self.states = set(steps), dict(self.view.states)
        self._resolver = self.view.resolver
        self._running: dict[str, _RunningStep] = {}
        self._inbox: queue.SimpleQueue[_RunningStep | set[str]] = queue.SimpleQueue()
        self._iteration = 0
        self._order = graphlib.TopologicalSorter(
            {id: s.before for id, s in self.plan.steps.items()}
        )

    def stop(self, ids: Iterable[str] | None = None) -> None:
        self._inbox.put(set(self.plan.steps if ids is None else ids))

    def work(self, iteration: int) -> None:
        self._iteration = iteration
        most = 1 if self.settings.one_node_at_a_time else _MOST_AT_ONCE
        startable: deque[str] = deque()
        self._order.prepare()
        try:
            while self._order.is_active():
                startable.extend(self._order.get_ready())
                may_start = self._inbox.empty() and len(self._running) < most
                if may_start and (id := next(filter(self._fits, startable), None)):
                    startable.remove(id)
                    self._begin(id)
                elif isinstance(news := self._inbox.get(), set):
                    self._stop(news)
                else:
                    self._end(news)
        finally:
            for running in list(self._running.values()):
                self._abandon(running)
                running.task.state, running.task.finished = "ready", time.time()
                self.announce(running.task)

    def _fits(self, id: str) -> bool:
        others = [running.node.step for running in self._running.values()]
        return id not in self.waiting or fits_in_memory(self.plan.steps[id], others, self.states)

    def _begin(self, id: str) -> None:
        node = self.states[id] = self._resolver.resolve(self.plan.steps[id], self.states)
        if id not in self.waiting:
            self._order.done(id)
            return
        # A failure that is on record is tried again; only a fault before the node holds it back.
        if not node.key:
            if node.state == "ready":
                cause = f'a variable that "{node.step.title}" uses has no value'
                node = node.blocked(cause, "Execute the node that sets it.")
            self._settle(node)
        elif lacking := [id for id in node.step.before if not self.states[id].is_settled]:
            title = self.plan.steps[lacking[0]].title
            node = node.blocked(f'"{title}" has no result', "Execute that first.")
            self.store.record(node.key, id, self._iteration, Result("blocked", node.messages))
            self._settle(node)
        else:
            self._start(node)

    def _start(self, node: StepState) -> None:
        self.room.make()
        id, task = node.step.id, Task(node.step.id, node.step.title)
        env = self._environment(task, self.ledger.receipts(id, self.states))
        inputs = {ref: self.states[ref.node].outputs.get(ref.port) for ref in node.step.refs}
        step = ReusingStep(node, inputs, env, self.store)
        running = _RunningStep(node, task, env, step, Result("running"), node.writes_or_sends)
        if running.must_report:
            # What it wrote under other settings is about to be replaced.
            self.store.detach_all_but(id, node.key)
        self.store.record(node.key, id, self._iteration, running.marker)
        self._running[id], self.tasks[id] = running, task
        self.waiting.discard(id)
        self.announce(task)
        thread = threading.Thread(
            target=self._execute, args=(running,), name=f"node {id}", daemon=True
        )
        thread.start()
        running.thread = thread

    def _execute(self, running: _RunningStep) -> None:
        node, env, result = running.node, running.env, None
        try:
            result = running.step.run(afresh=self.run.command.kind == "re_execute")
        except Stopped:
            pass
        except BaseException as error:
            text = f'"{node.step.title}" met an unexpected error: {error!r}. Please report it.'
            result = Result("failed", [Message("error", text)])
        env.discard(but=result.blocks if result else ())
        with running.lock:
            running.outcome = result
            if running.abandoned:
                env.discard()
        self._inbox.put(running)

    def _end(self, running: _RunningStep) -> None:
        node, id = running.node, running.node.step.id
        if running.abandoned:
            return
        self.ledger.record.save_notes(running.env.notes)
        if running.outcome is None:
            self._withdraw(running)
            return
        result = replace(running.outcome, id=running.marker.id)
        self.store.record(node.key, id, self._iteration, result)
        if running.must_report and result.state in USABLE and not self.settings.disable_outputs:
            self.ledger.complete(id, self.states)
        del self._running[id]
        self.run.executed.append(id)
        self._settle(self._resolver.resolve(node.step, self.states))
        running.step.close()
        if result.reused:
            running.task.reused = self.run.reused[id] = result.reused
        running.task.rows = next(iter(result.rows.values()), None)
        self._finish_task(running.task, result.state, result.messages)

    def _settle(self, node: StepState) -> None:
        id = node.step.id
        self.states[id] = node
        self.waiting.discard(id)
        self.run.outcomes[id], self.run.messages[id] = node.state, node.messages
        self._order.done(id)
        if node.state in FAULTY and self.settings.abort_on_first_error:
            # What depends on the fault stays in the run, to be reported as blocked.
            self._stop(self.plan.steps.keys() - self.plan.downstream([id]), onward=False)

    def _stop(self, ids: set[str], onward: bool = True) -> None:
        active = ids & (self.waiting | self._running.keys())
        dropped = self.plan.downstream(active) if onward else active
        self.run.stopped |= bool(active)
        self.waiting -= dropped
        for running in [self._running[id] for id in dropped if id in self._running]:
            running.env.stop.set()
            if not running.must_report:
                # Polars cannot be interrupted everywhere, so the thread is left to notice.
                self._abandon(running)
                self._withdraw(running)

    def _abandon(self, running: _RunningStep) -> None:
        running.env.stop.set()
        if running.thread:
            await_at_exit(running.thread)
        with running.lock:
            running.abandoned = True
            if running.outcome:
                running.env.discard()

    def _withdraw(self, running: _RunningStep) -> None:
        node, id = running.node, running.node.step.id
        self.store.withdraw(node.key, id, running.marker, node.usable_result)
        running.step.close()
        del self._running[id]
        self.states[id] = self._resolver.resolve(node.step, self.states)
        self._order.done(id)
        self._finish_task(running.task, "ready", ())

    def _finish_task(self, task: Task, state: State, messages: Sequence[Message]) -> None:
        task.state, task.messages, task.finished = state, messages, time.time()
        self.tasks.pop(task.node, None)
        self.announce(task)
