"""A step with its settings, key and result, and what it passes on along its links."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING

from propcache import cached_property

from flowmill._util.messages import Message
from flowmill._util.secret_values import redact
from flowmill.planning.branch_state import LinkState
from flowmill.planning.configuration import Configuration, variables_of_rounds
from flowmill.planning.plan import Step
from flowmill.planning.variable_flow import variable_set_by
from flowmill.project.model import join_id
from flowmill.sdk.node import ORDER_PORT, Effect
from flowmill.store.result import USABLE, Output, Result, State
from flowmill.values.variables import Variable

if TYPE_CHECKING:
    from flowmill.planning.resolver import Resolver


@dataclass(frozen=True, eq=False)
class StepState:
    """How a step stands at one moment. A `Resolver` makes it."""

    step: Step
    configured: Configuration
    state: State
    messages: tuple[Message, ...] = ()
    key: str = ""
    # The result under its key, whether usable or not.
    result: Result | None = None
    # The title and the fault of the node that blocks this one.
    cause: str = ""
    # The steps before it that left an output out.
    forks: frozenset[str] = frozenset()
    # The steps before it whose results come from listing a folder.
    listers: frozenset[StepState] = frozenset()
    # For a component that streams or repeats: resolves the steps of its plan.
    inside: Resolver | None = None

    @property
    def is_usable(self) -> bool:
        return self.state in USABLE

    @property
    def is_left_out(self) -> bool:
        return self.state in ("skipped", "disabled")

    @property
    def is_settled(self) -> bool:
        """Tell whether the steps after it need not wait for it."""
        return self.is_usable or self.is_left_out

    @property
    def usable_result(self) -> Result | None:
        return self.result if self.is_usable else None

    @property
    def outputs(self) -> Mapping[str, Output]:
        return self.result.outputs if self.result and self.is_usable else {}

    @cached_property
    def summary(self) -> str:
        """Its settings in a few words, without any secret."""
        settings, secrets = self.configured.settings, self.configured.secrets
        return redact(self.step.node_type.summary(settings), secrets) if settings else ""

    @cached_property
    def inner(self) -> Mapping[str, StepState]:
        """The steps of its own plan, as they stand before a run."""
        if not (self.inside and self.step.inner):
            return {}
        rounds = variables_of_rounds(self.step) if self.step.repeats else {}
        resolver = replace(self.inside, variables={**rounds, **self.inside.variables})
        return resolver.resolve_all(self.step.inner)

    @cached_property
    def effects(self) -> set[Effect]:
        """What executing it does; for a component, what the nodes inside it do."""
        if self.step.inner is None:
            return {self.configured.effect}
        running = (n for n in self.inner.values() if n.step.needed and not n.step.disabled)
        return {effect for node in running for effect in node.effects}

    @property
    def writes_or_sends(self) -> bool:
        return any(effect.is_output for effect in self.effects)

    @property
    def listers_onward(self) -> frozenset[StepState]:
        lists = self.result and any(watched.pattern for watched in self.result.watched)
        return self.listers | {self} if lists else self.listers

    def blocked(self, cause: str, remedy: str) -> StepState:
        return replace(self, state="blocked", messages=(cannot_run(cause, remedy),), cause=cause)

    def link(self, port: str) -> LinkState:
        """Return what a link from one of its ports brings."""
        outputs, title, variables = self.outputs, self.step.title, self._variables_onward
        if behind := self._link_inside(port):
            is_taken = behind.is_taken and outputs.get(port, True) is not None
            return replace(behind, source_title=title, is_taken=is_taken, variables=variables)
        if port == ORDER_PORT and not self.step.inner:
            # An order link follows the first output.
            port = next((output.name for output in self.step.node_type.outputs), "")
        is_taken = not self.is_left_out and outputs.get(port, True) is not None
        is_fork = any(output is None for output in outputs.values())
        forks = self.forks | self._own_forks(port) if is_fork else self.forks
        return LinkState(title, is_taken, self.state == "disabled", forks, variables)

    def _link_inside(self, port: str) -> LinkState | None:
        """Return the link behind a port of a streamed component."""
        ref = self.step.inner and not self.step.repeats and self.step.inner.source_of(port)
        if not (ref and self.inside and (self.is_usable or self.state == "skipped")):
            return None
        return next(iter(self.inside.links(self._inner_as_run)([ref])), None)

    @cached_property
    def _inner_as_run(self) -> Mapping[str, StepState]:
        if not (self.result and self.is_usable and self.inside and self.step.inner):
            return self.inner
        outcomes = {join_id(self.step.id, name): o for name, o in self.result.inner.items()}
        return replace(self.inside, outcomes=outcomes).resolve_all(self.step.inner)

    def _own_forks(self, port: str) -> set[str]:
        plan = self.step.inner
        if not (plan and self.result):
            return {self.step.id}
        ends = filter(None, chain([plan.outputs.get(port)], *plan.gates.get(port, ())))
        ran = {join_id(self.step.id, n) for n, o in self.result.inner.items() if o.state in USABLE}
        return {id for id in plan.upstream(r.node for r in ends) & ran if plan.steps[id].may_fork}

    @cached_property
    def _variables_onward(self) -> Mapping[str, Variable]:
        """The variables that nodes have set, here or earlier."""
        earlier, result = self.configured.inherited, self.usable_result
        values = result.variables_set if result else dict.fromkeys(self._variable_names())
        own = {}
        for name, value in values.items():
            hidden = earlier[name].setters if name in earlier else ()
            # A skipped node's variable has no setter, so that it hides no other.
            setters = () if self.state == "skipped" else (*hidden, self.step.id)
            if setters or name not in earlier:
                own[name] = variable_set_by(self.step, value, result is not None, setters)
        return {**earlier, **own} if own else earlier

    def _variable_names(self) -> list[str]:
        if self.step.disabled:
            return []
        settings, needed = (
            self.configured.settings,
            (n for n in self.inner.values() if n.step.needed),
        )
        inside = [name for node in needed for name in node._variable_names()]
        return [*inside, *(self.step.node_type.variables(settings) if settings else ())]


def cannot_run(cause: str, remedy: str) -> Message:
    return Message("error", f"This node cannot run, because {cause}. {remedy}")


def usable_results(states: Mapping[str, StepState]) -> dict[str, Result]:
    return {id: result for id, node in states.items() if (result := node.usable_result)}
