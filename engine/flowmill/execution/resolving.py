"""Finds a step's state from its settings, the steps before it, and the store.

A result is current while its key matches: a hash of the node, its resolved settings and the ids
of its input results. So resets need no bookkeeping, and undoing an edit finds a result again.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from flowmill.execution.configuring import Configured, configure, error_message, variables_inside
from flowmill.execution.plan import Plan, Step
from flowmill.messages import Message
from flowmill.node import Effect
from flowmill.store.result import FAULTY, USABLE, Output, Result, State
from flowmill.variables import Variable

_INTERRUPTED = Message(
    "warning",
    "This node was interrupted: Flowmill ended while it was running. Earlier results are "
    "intact. Choose Continue execution to finish.",
)
_DAMAGED = Message(
    "warning",
    "This node's stored result is missing or damaged. Choose Continue execution to make it again.",
)


@dataclass(frozen=True, eq=False)
class Resolved:
    step: Step
    configured: Configured
    state: State
    messages: tuple[Message, ...] = ()
    key: str = ""
    # The record under its key, whether usable or not.
    result: Result | None = None
    # The title and the fault of the node that blocks this one.
    cause: str = ""

    @property
    def is_usable(self) -> bool:
        return self.state in USABLE

    def output(self, port: str) -> Output:
        return self.result.outputs.get(port) if self.result and self.is_usable else None

    def skips(self, port: str | None = None) -> bool:
        """Whether what is linked to a port, or by an order link, is not to run."""
        if self.state in ("skipped", "disabled"):
            return True
        outputs = self.result.outputs if self.result and self.is_usable else {}
        first = next(iter(outputs), None)
        return outputs.get(port or first or "", True) is None

    @property
    def variables_onward(self) -> Mapping[str, Variable]:
        """Variables that nodes have set, here or earlier."""
        step, settings = self.step, self.configured.settings
        origin = f'node "{step.title}"'
        if self.result and self.is_usable:
            own = {n: Variable(value, origin) for n, value in self.result.variables_set.items()}
        else:
            names = step.node_type.variables(settings) if settings and not step.disabled else ()
            own = {name: Variable(None, origin, known=False) for name in names}
        earlier = self.configured.inherited
        return {**earlier, **own} if own else earlier


@dataclass(frozen=True)
class Resolver:
    folder: Path
    variables: Mapping[str, Variable]
    disable_outputs: bool = False
    # Gives the record for a step and its key.
    find: Callable[[Step, str], Result | None] = lambda step, key: None
    is_intact: Callable[[Result], bool] = lambda result: True
    # Whether some process is writing results right now.
    is_live: Callable[[], bool] = lambda: False

    def resolve_all(self, plan: Plan) -> dict[str, Resolved]:
        resolved: dict[str, Resolved] = {}
        for step in plan.steps.values():
            resolved[step.id] = self.resolve(step, resolved)
        return resolved

    def resolve(self, step: Step, known: Mapping[str, Resolved]) -> Resolved:
        """`known` holds the steps before it. Any that it lacks are a component's inputs."""
        earlier = [known[id] for id in step.before if id in known]
        inherited = {n: v for other in earlier for n, v in other.variables_onward.items()}
        configured = configure(step, {**self.variables, **inherited}, self.folder)
        if inherited:
            configured = replace(configured, inherited=inherited)
        found = Resolved(step, configured, "ready")

        if step.disabled or (self.disable_outputs and configured.effect.is_output):
            why = "This node is disabled." if step.disabled else "All outputs are disabled."
            return replace(found, state="disabled", messages=(Message("info", why),))
        if skipper := self._skipped_by(step, known):
            text = f'Skipped, because "{skipper.step.title}" does not lead here in this run.'
            return replace(found, state="skipped", messages=(Message("info", text),))
        if configured.errors:
            messages = tuple(error_message(step, error) for error in configured.errors)
            cause = f'"{step.title}" is not configured'
            return replace(found, state="unconfigured", messages=messages, cause=cause)
        for port in step.node_type.inputs:
            if not port.optional and not step.inputs[port.name]:
                cause = f'input "{port.name}" of "{step.title}" is not linked'
                return blocked(found, cause, "Link a node to it.")
        for other in earlier:
            if other.state in FAULTY:
                return blocked(found, other.cause, "Mend that first.")
        if configured.settings is None:
            return found
        return self._with_record(replace(found, key=self._key(found, known)))

    def _skipped_by(self, step: Step, known: Mapping[str, Resolved]) -> Resolved | None:
        # Branches meet again at inputs that take many links, if any of them is taken.
        needed = (step.inputs[p.name] for p in step.node_type.inputs if not (p.optional and p.many))
        for refs in (*needed, step.refs):
            if refs and all(r.node in known and known[r.node].skips(r.port) for r in refs):
                return known[refs[0].node]
        # An output that was only switched off holds nothing back.
        waits = [known[id] for id in step.after if id in known and known[id].state != "disabled"]
        return waits[0] if waits and all(other.skips() for other in waits) else None

    def _key(self, found: Resolved, known: Mapping[str, Resolved]) -> str:
        def identity(id: str) -> str | None:
            other = known.get(id)
            if other and other.state in ("skipped", "disabled"):
                return other.state
            return other.result.id if other and other.result and other.is_usable else None

        step = found.step
        inputs = [[[identity(r.node), r.port] for r in refs] for refs in step.inputs.values()]
        after = sorted(str(identity(id)) for id in step.after)
        inside = self._inside(found) if step.inner else None
        text = json.dumps([step.id, found.configured.signature, inputs, after, inside])
        return hashlib.sha256(text.encode()).hexdigest()

    def _inside(self, found: Resolved) -> list[Any]:
        """What the steps of a streamed or repeated component mean."""
        assert found.step.inner
        inner = Resolver(
            self.folder, variables_inside(found.step, found.configured), self.disable_outputs
        )
        start = len(found.step.id)
        return [
            [
                [other.step.id[start:], other.state == "disabled", other.step.spec.type],
                other.configured.signature or other.step.spec.settings,
                {name: repr(variable.value) for name, variable in other.configured.used.items()},
                [[ref.node[start:], ref.port] for ref in other.step.refs],
                [id[start:] for id in other.step.after],
                inner._inside(other) if other.step.inner else None,
            ]
            for other in inner.resolve_all(found.step.inner).values()
            if other.step.needed
        ] + [[ref and [ref.node[start:], ref.port] for ref in found.step.inner.outputs.values()]]

    def _with_record(self, found: Resolved) -> Resolved:
        result = self.find(found.step, found.key)
        if result is None:
            return found
        state, messages = result.state, tuple(result.messages)
        if state == "interrupted" or (state == "running" and not self.is_live()):
            state, messages = "interrupted", (_INTERRUPTED,)
        elif state in USABLE and not self.is_intact(result):
            state, messages = "ready", (_DAMAGED,)
        fault = "failed" if state == "failed" else "lacks an input"
        cause = f'"{found.step.title}" {fault}'
        return replace(found, state=state, messages=messages, result=result, cause=cause)


def blocked(found: Resolved, cause: str, remedy: str) -> Resolved:
    message = Message("error", f"This node cannot run, because {cause}. {remedy}")
    return replace(found, state="blocked", messages=(message,), cause=cause)


def effects(found: Resolved) -> set[Effect]:
    """What executing a step does; for a component, what the nodes inside it do."""
    inside = found.step.inner
    if inside is None:
        return {found.configured.effect}
    inner = Resolver(Path(), found.configured.variables).resolve_all(inside).values()
    return {
        e
        for other in inner
        if other.step.needed and not other.step.disabled
        for e in effects(other)
    }


def has_outputs(found: Resolved) -> bool:
    return any(effect.is_output for effect in effects(found))
