"""The steps of a project, in the order in which they can run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from propcache import cached_property

from flowmill.project.links import reachable
from flowmill.project.model import (
    NodeSpec,
    split_id,
)
from flowmill.sdk.registry import NodeType


class Ref(NamedTuple):
    """An output port."""

    node: str
    port: str

    def through(self, component: str) -> Ref:
        """Name a port of a streamed component's plan from outside. No id holds a dot."""
        return Ref(component, f"{self.node}.{self.port}")


# An order link, as the ports of which one must be taken. The port "" is taken if its node runs.
Gate = tuple[Ref, ...]


@dataclass(frozen=True, eq=False)
class Step:
    """A node as the plan runs it, linked directly to the steps that feed it."""

    id: str
    spec: NodeSpec
    node_type: NodeType
    title: str
    inputs: Mapping[str, tuple[Ref, ...]] = field(default_factory=dict)
    # Steps that must finish first, though no data comes from them.
    after: tuple[str, ...] = ()
    # In a component's plan, they may name ports outside it.
    gates: tuple[Gate, ...] = ()
    # For a component that streams: its gates by the input that they come along, or `ORDER_PORT`.
    entries: Mapping[str, tuple[Gate, ...]] = field(default_factory=dict)
    # Inputs with a link from a component's port that nothing feeds.
    loose: tuple[str, ...] = ()
    # The components around it within its plan, outermost first. Their parameters are variables.
    scopes: tuple[Step, ...] = ()
    # False inside a component whose outputs do not depend on it.
    needed: bool = True
    disabled: bool = False
    inner: Plan | None = None
    # For each port that keeps places, the titles that users gave to the nodes that feed it, or "".
    input_titles: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def repeats(self) -> bool:
        return self.inner is not None and repeats(self.spec)

    @property
    def loops(self) -> bool:
        """True for a component that feeds its output back until something holds."""
        return self.inner is not None and self.spec.settings.get("repeat") == "until"

    @property
    def may_fork(self) -> bool:
        return self.node_type.hints.forks or self.inner is not None

    @property
    def stored_settings(self) -> list[Any]:
        """Its settings and those of the components around it, with no variable filled in."""
        return [
            [step.spec.settings, {name: p.value for name, p in step.spec.parameters.items()}]
            for step in (*self.scopes, self)
        ]

    @cached_property
    def refs(self) -> tuple[Ref, ...]:
        return tuple(ref for refs in self.inputs.values() for ref in refs)

    @cached_property
    def sources(self) -> tuple[Ref, ...]:
        """The ports that its data links and its order links come from."""
        return (*self.refs, *(ref for gate in self.gates for ref in gate))

    @cached_property
    def before(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*(ref.node for ref in self.refs), *self.after]))


@dataclass(frozen=True, eq=False)
class Plan:
    """The steps of a project, or of a component that streams or repeats."""

    # Each after all that it waits for.
    steps: Mapping[str, Step]
    # For a component's plan: what feeds each of its output ports.
    outputs: Mapping[str, Ref | None]
    # For each port of a component that vanished, and each disabled node: the port behind it.
    behind: Mapping[Ref, Ref | None]
    # For a component's plan: the order links that reach each output, the order output too.
    gates: Mapping[str, tuple[Gate, ...]]
    abort_on_error: bool

    @cached_property
    def following(self) -> Mapping[str, list[str]]:
        following: dict[str, list[str]] = defaultdict(list)
        for step in self.steps.values():
            for earlier in step.before:
                following[earlier].append(step.id)
        return dict(following)

    def upstream(self, ids: Iterable[str]) -> set[str]:
        reached = reachable(list(ids), lambda id: self.steps[id].before if id in self.steps else ())
        return reached & self.steps.keys()

    def downstream(self, ids: Iterable[str]) -> set[str]:
        return reachable(list(ids), lambda id: self.following.get(id, ()))

    def steps_in(self, top_nodes: Collection[str]) -> list[str]:
        """List the steps that are, or lie inside, these nodes of the top level."""
        return [id for id in self.steps if id.split("/")[0] in top_nodes]

    def source_of(self, port: str) -> Ref | None:
        """Return the inner port behind a component's port, or behind a name from `Ref.through`."""
        node, dot, inner_port = port.partition(".")
        return Ref(node, inner_port) if dot else self.outputs.get(port)

    def steps_of(self, node_id: str) -> list[Step]:
        """Return the steps that run a node: its own, the one around it, or those inside it."""
        around = node_id
        while around and around not in self.steps:
            around = split_id(around)[0]
        if around:
            return [self.steps[around]]
        inside = [step for step in self.steps.values() if step.id.startswith(f"{node_id}/")]
        return [step for step in inside if step.needed]


def repeats(spec: NodeSpec) -> bool:
    return bool(spec.settings.get("repeat", "once") != "once")
