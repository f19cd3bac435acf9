"""A project with its states and results at one moment: the present, or a past iteration."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from propcache import cached_property

from flowmill._util.messages import FlowmillError, Level, Message
from flowmill.planning.configuration import configure, error_message
from flowmill.planning.keys import fingerprints
from flowmill.planning.node_state import StepState, cannot_run
from flowmill.planning.plan import Plan, Ref, Step
from flowmill.planning.resolver import Resolver
from flowmill.project.model import INPUTS, NoSuchNode, Project, join_id, split_id, split_port
from flowmill.project.node_types import title_of, type_of_node
from flowmill.sdk.node import Trigger
from flowmill.store.result import USABLE, Result, State, StoredArtifact
from flowmill.store.stored_table import StoredTable
from flowmill.values.artifact import Artifact
from flowmill.values.variables import Variable

# A component shows the first of these that any node inside it has.
_PRECEDENCE: tuple[State, ...] = (
    "running",
    "queued",
    "failed",
    "unconfigured",
    "interrupted",
    "blocked",
    "ready",
    "warning",
    "done",
    "skipped",
    "disabled",
)


class NoResult(FlowmillError):
    """A result was asked for that is not stored."""


@dataclass(frozen=True)
class Status:
    """What the window and the command line show of a node."""

    state: State
    messages: Sequence[Message] = ()
    # By output port.
    rows: Mapping[str, int] = field(default_factory=dict)
    # The record of its execution, with log, times, and what it detected and offers.
    result: Result | None = field(default=None, repr=False)
    # False inside a component whose outputs do not depend on it.
    needed: bool = True
    # True inside a component that streams or repeats, where a node has no record of its own.
    streamed: bool = False
    summary: str = ""
    variables: Mapping[str, Variable] = field(default_factory=dict)

    @property
    def has_result(self) -> bool:
        return self.state in USABLE

    @property
    def reused(self) -> str:
        """What its result took from an earlier run, such as "42 of 43 files unchanged"."""
        return self.result.reused if self.result and self.has_result else ""


@dataclass(frozen=True, eq=False)
class View:
    """An unchanging snapshot of a project with the states of its steps."""

    project: Project
    plan: Plan
    resolver: Resolver
    states: Mapping[str, StepState]
    queued: Collection[str] = ()

    @cached_property
    def everything(self) -> Mapping[str, StepState]:
        """The states of all steps, with those inside components that stream or repeat."""
        everything = dict(self.states)
        waiting = list(everything.values())
        while waiting:
            everything.update(inner := waiting.pop().inner)
            waiting += inner.values()
        return everything

    @cached_property
    def fingerprints(self) -> Mapping[str, str]:
        return fingerprints(self.resolver.without_results().resolve_all(self.plan))

    def status(self, node_id: str) -> Status:
        self.project.node(node_id)
        if node_id in self.states:
            status = self._own_status(self.states[node_id])
        elif node_id in self.everything:
            status = self._streamed_status(self.everything[node_id])
        else:
            status = self._folded_status(node_id)
        if status.has_result and (warnings := self.idle_warnings(node_id)):
            return replace(status, state="warning", messages=(*status.messages, *warnings))
        return status

    def idle_warnings(self, node_id: str) -> list[Message]:
        """Warn of a trigger that starts nothing, or of exports inside that nothing needs."""
        has_inside = self.project.node(node_id).has_inside
        return self._unrun_outputs(node_id) if has_inside else self.idle_trigger(node_id)

    def changed_sources(self, node_id: str) -> list[str]:
        """Name the files that have changed since this very node read them. Reads the files."""
        results = (self.states[step.id].usable_result for step in self.plan.steps_of(node_id))
        return [w.path.name for r in results if r for w in r.watched if w.has_changed()]

    def output_ref(self, end: str) -> Ref:
        """Return the port that `node` or `node.port` names."""
        node_id, port = split_port(end)
        ports = [output.name for output in type_of_node(self.project, node_id).outputs]
        if not ports or (port and port not in ports):
            has = f'no output "{port}". It has: {", ".join(ports)}' if ports else "no output"
            raise NoSuchNode(f'Node "{node_id}" has {has}.')
        return Ref(node_id, port or ports[0])

    def input_refs(self, node_id: str, port: str) -> list[Ref]:
        """List the ports that are linked to an input, as the canvas shows them."""
        level, name = split_id(node_id)
        links = (link for link in self.project.graph(level).links if link[2:] == (name, port))
        return [Ref(join_id(level, link.source), link.source_port) for link in links]

    def origin(self, ref: Ref) -> Ref | None:
        """Return the step's port behind a component's port, its inner edge or a disabled node."""
        level, name = split_id(ref.node)
        if name == INPUTS:
            if self._last_round(ref) is not None:
                return ref
            return next((self.origin(r) for r in self.input_refs(level, ref.port)), None)
        for plan in (self.plan, *self._inner_plans):
            if ref in plan.behind:
                behind = plan.behind[ref]
                is_edge = behind and split_id(behind.node)[1] == INPUTS
                return self.origin(behind) if behind and is_edge else behind
        return ref

    def stored(self, ref: Ref) -> StoredTable | StoredArtifact | None:
        origin = self.origin(ref)
        if origin and (node := self.states.get(origin.node)):
            return node.outputs.get(origin.port)
        return self._last_round(origin) if origin else None

    def _last_round(self, ref: Ref) -> StoredTable | StoredArtifact | None:
        """Return what a port inside a loop gave in the last round, even if the loop failed."""
        for step in self.plan.steps_of(ref.node)[:1]:
            loop = self.states[step.id]
            if loop.result and (loop.is_usable or loop.state == "failed"):
                outcome = loop.result.inner.get(ref.node.removeprefix(f"{step.id}/"))
                if outcome and (loop.is_usable or self.resolver.is_intact(loop.result)):
                    return outcome.outputs.get(ref.port)
        return None

    def result(self, end: str) -> StoredTable | Artifact:
        """Return the kept result at `node` or `node.port`, without executing anything."""
        ref = self.output_ref(end)
        if (stored := self.stored(ref)) is not None:
            folder = self.resolver.folder
            return stored.load(folder) if isinstance(stored, StoredArtifact) else stored
        title = title_of(self.project, ref.node)
        status = self.status(ref.node) if self.project.has_node(ref.node) else Status("ready")
        if status.streamed and not self.keeps_last_round(ref.node):
            why = "a component that streams or repeats keeps only its outputs."
        elif status.has_result:
            ports = status.result.outputs if status.result else ()
            why = "that branch was not taken." if ref.port in ports else "it is not stored."
        else:
            reason = next(
                (m.text for m in status.messages if m.level != "info"), "Execute it first."
            )
            why = f"it is {status.state}. {reason}"
        raise NoResult(f'"{title}" has no result at "{ref.port}": {why}')

    def keeps_last_round(self, node_id: str) -> bool:
        """Tell whether a node lies inside a loop that has kept the results of its last round."""
        return any(
            self._last_round(Ref(join_id(step.id, INPUTS), port)) is not None
            for step in self.plan.steps_of(node_id)[:1]
            for port in step.inputs
        )

    @cached_property
    def _inner_plans(self) -> list[Plan]:
        return [node.step.inner for node in self.everything.values() if node.step.inner]

    def _own_status(self, node: StepState) -> Status:
        step = node.step
        status = Status(
            node.state,
            node.messages,
            node.result.rows if node.result and node.is_usable else {},
            node.result,
            step.needed,
            summary=node.summary,
            variables=node.configured.variables,
        )
        if step.id in self.queued and node.state not in ("unconfigured", "disabled"):
            return replace(status, state="queued", messages=())
        return status

    def _streamed_status(self, node: StepState) -> Status:
        [outer] = self.plan.steps_of(node.step.id)
        around = self._own_status(self.states[outer.id])
        status = replace(self._own_status(node), streamed=True)
        if node.step.needed and around.state in ("running", "queued"):
            return replace(status, state=around.state, messages=())
        if node.step.needed and around.state == "skipped" and node.state != "disabled":
            return replace(status, state=around.state, messages=around.messages)
        inner = around.result.inner if around.result and around.state != "ready" else {}
        if outcome := inner.get(node.step.id.removeprefix(f"{outer.id}/")):
            return replace(
                status, state=outcome.state, messages=outcome.messages, rows=outcome.rows
            )
        return status

    def _folded_status(self, node_id: str) -> Status:
        spec, node_type = self.project.node(node_id), type_of_node(self.project, node_id)
        inside = [
            (node.step, self.status(node.step.id))
            for node in self._inside(node_id)
            if node.step.needed
        ]
        states = {status.state for _, status in inside} or {
            "disabled" if spec.disabled else "ready"
        }
        state = next(state for state in _PRECEDENCE if state in states)
        messages = [
            Message(m.level, m.text if status.state == "failed" else f"{step.title}: {m.text}")
            for step, status in inside
            for m in status.messages
            if m.level != "info" and (status.state != "blocked" or state == "blocked")
        ]
        used = (link.source_port for link in spec.links if link.source == INPUTS)
        unlinked = [p for p in used if p in spec.inputs and not self.input_refs(node_id, p)]
        if state == "blocked" and unlinked:
            # The nodes inside would blame their own inputs, which are linked.
            cause = f'input "{unlinked[0]}" of "{title_of(self.project, node_id)}" is not linked'
            messages = [cannot_run(cause, "Link a node to it.")]
        if state == "skipped":
            # The first is skipped for a reason outside, and the others because of it.
            messages += next(status.messages for _, status in inside if status.state == state)
        if not inside and spec.nodes and spec.type == "component":
            messages.append(Message("info", "No node inside is linked to an output, so none runs."))
            messages += self._unrun_outputs(node_id)
        outputs = {port.name: self.stored(Ref(node_id, port.name)) for port in node_type.outputs}
        rows = {port: o.rows for port, o in outputs.items() if isinstance(o, StoredTable)}
        step = Step(node_id, spec, node_type, "")
        own = configure(step, self.resolver.variables, self.resolver.folder)
        # The nodes inside repeat these without the fix, which is for the component's own form.
        mendable = (error_message(step, e) for e in (*own.errors, *own.doubts) if e.fix)
        level: Level = "error" if state == "unconfigured" else "warning"
        messages[:0] = [replace(message, level=level) for message in mendable]
        return Status(
            state,
            messages,
            rows,
            needed=bool(inside) or not split_id(node_id)[0],
            streamed=any(status.streamed for _, status in inside[:1]),
            summary=spec.description.partition("\n")[0],
            variables=own.variables,
        )

    def _inside(self, node_id: str) -> list[StepState]:
        return [node for id, node in self.everything.items() if id.startswith(f"{node_id}/")]

    def idle_trigger(self, node_id: str) -> list[Message]:
        """Return a warning if the node is a trigger with nothing to start."""
        node = self.everything.get(node_id)
        if not (node and issubclass(node.step.node_type, Trigger)):
            return []
        around = {node_id, self.plan.steps_of(node_id)[0].id}
        if any(around.intersection(later.step.before) for later in self.everything.values()):
            return []
        text = (
            f'"{node.step.title}" is linked to nothing, so it would start nothing. '
            "Link its order port to the first node of a path, or disable it."
        )
        return [Message("warning", text)]

    def _unrun_outputs(self, node_id: str) -> list[Message]:
        return [
            Message(
                "warning",
                f'"{node.step.title}" inside was not run, because no output needs it. To make it '
                'run, choose "Customize execution order" and link its order port to the '
                "component's order output.",
            )
            for node in self._inside(node_id)
            if not (node.step.needed or node.step.disabled or node.is_usable)
            and node.writes_or_sends
        ]
