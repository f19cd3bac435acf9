"""Flattens a project into steps. Components vanish, unless they stream or repeat: such a one is
a single step with a plan of its own."""

from __future__ import annotations

import graphlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from flowmill.node import ORDER_PORT
from flowmill.project.kinds import title_of, type_of_node
from flowmill.project.links import reachable
from flowmill.project.model import (
    COMPONENT,
    INPUTS,
    OUTPUTS,
    Link,
    NodeSpec,
    Project,
    join_id,
    split_id,
)
from flowmill.registry import NodeType


class Ref(NamedTuple):
    """An output port."""

    node: str
    port: str


@dataclass(frozen=True, eq=False)
class Step:
    id: str
    spec: NodeSpec
    node_type: NodeType
    title: str
    inputs: Mapping[str, tuple[Ref, ...]] = field(default_factory=dict)
    # Steps that must finish first, though no data comes from them.
    after: tuple[str, ...] = ()
    # The components around it within its plan, outermost first. Their parameters are variables.
    scopes: tuple[Step, ...] = ()
    # False inside a component whose outputs do not depend on it.
    needed: bool = True
    disabled: bool = False
    inner: Plan | None = None

    @cached_property
    def refs(self) -> tuple[Ref, ...]:
        return tuple(ref for refs in self.inputs.values() for ref in refs)

    @cached_property
    def before(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*(ref.node for ref in self.refs), *self.after]))


@dataclass(frozen=True, eq=False)
class Plan:
    # Each after all that it waits for.
    steps: Mapping[str, Step]
    # For a component's plan: what feeds each of its output ports.
    outputs: Mapping[str, Ref | None]
    # For each port of a component that vanished, and each disabled node: the port behind it.
    behind: Mapping[Ref, Ref | None]

    @cached_property
    def following(self) -> Mapping[str, list[str]]:
        following: dict[str, list[str]] = defaultdict(list)
        for step in self.steps.values():
            for earlier in step.before:
                following[earlier].append(step.id)
        return dict(following)

    def upstream(self, ids: Iterable[str]) -> set[str]:
        found = reachable(list(ids), lambda id: self.steps[id].before if id in self.steps else ())
        return found & self.steps.keys()

    def downstream(self, ids: Iterable[str]) -> set[str]:
        return reachable(list(ids), lambda id: self.following.get(id, ()))

    def steps_of(self, node_id: str) -> list[Step]:
        """The steps that executing a node means: its own, the one around it, or those inside."""
        around = node_id
        while around and around not in self.steps:
            around = split_id(around)[0]
        if around:
            return [self.steps[around]]
        inside = [step for step in self.steps.values() if step.id.startswith(f"{node_id}/")]
        return [step for step in inside if step.needed]


def runs_as_one(spec: NodeSpec, already_streaming: bool) -> bool:
    if spec.type != COMPONENT:
        return False
    manager = spec.settings.get("job_manager", "node_by_node")
    vanishes = manager == "node_by_node" or (manager == "simple_streaming" and already_streaming)
    return spec.settings.get("repeat", "once") != "once" or not vanishes


def make_plan(project: Project, level: str = "", *, streaming: bool = False) -> Plan:
    return _Flattener(project, level, streaming or bool(level)).plan()


class _Flattener:
    def __init__(self, project: Project, root: str, streaming: bool) -> None:
        self._project = project
        self._root = root
        self._streaming = streaming
        self._steps: dict[str, Step] = {}
        self._behind: dict[Ref, Ref | None] = {}
        self._incoming: dict[str, list[Link]] = defaultdict(list)
        self._needed: dict[str, set[str]] = {}
        self._index(root)

    def plan(self) -> Plan:
        self._add_level(self._root, (), needed=True, disabled=False)
        waits = {id: [b for b in s.before if b in self._steps] for id, s in self._steps.items()}
        order = graphlib.TopologicalSorter(waits).static_order()
        outputs = self._project.node(self._root).outputs if self._root else {}
        fed = {port: self._feeding(join_id(self._root, OUTPUTS), port) for port in outputs}
        return Plan(
            {id: self._steps[id] for id in order},
            {port: refs[0] if refs else None for port, refs in fed.items()},
            self._behind,
        )

    def _index(self, level: str) -> None:
        graph = self._project.graph(level)
        for link in graph.links:
            self._incoming[join_id(level, link.target)].append(link)
        self._needed[level] = set(graph.nodes)
        if level and self._project.node(level).type == COMPONENT:
            self._needed[level] &= reachable(
                [OUTPUTS], lambda name: [k.source for k in self._incoming[join_id(level, name)]]
            )
        for name, spec in graph.nodes.items():
            if self._vanishes(spec):
                self._index(join_id(level, name))

    def _vanishes(self, spec: NodeSpec) -> bool:
        return spec.has_inside and not runs_as_one(spec, self._streaming)

    def _add_level(
        self, level: str, scopes: tuple[Step, ...], needed: bool, disabled: bool
    ) -> None:
        project = self._project
        for name, spec in project.graph(level).nodes.items():
            id = join_id(level, name)
            node_type, title = type_of_node(project, id), title_of(project, id)
            is_needed, is_off = needed and name in self._needed[level], disabled or spec.disabled
            if self._vanishes(spec) or self._is_bypassed(id):
                for port in node_type.outputs:
                    self._behind[Ref(id, port.name)] = self._origin(Ref(id, port.name))
            if self._vanishes(spec):
                scope = (Step(id, spec, node_type, title),) if spec.type == COMPONENT else ()
                self._add_level(id, scopes + scope, is_needed, is_off)
                continue
            self._steps[id] = Step(
                id,
                spec,
                node_type,
                title,
                inputs={port.name: self._feeding(id, port.name) for port in node_type.inputs},
                after=tuple(dict.fromkeys(self._waits_for(id))),
                scopes=scopes,
                needed=is_needed,
                disabled=is_off,
                inner=make_plan(project, id) if spec.has_inside else None,
            )

    def _is_bypassed(self, id: str) -> bool:
        """A disabled node hands its first table on unchanged."""
        if not self._project.node(id).disabled:
            return False
        node_type = type_of_node(self._project, id)
        return [port.kind for port in (*node_type.inputs[:1], *node_type.outputs[:1])] == [
            "table",
            "table",
        ]

    def _feeding(self, id: str, port: str) -> tuple[Ref, ...]:
        level = split_id(id)[0]
        found = (
            self._origin(Ref(join_id(level, link.source), link.source_port))
            for link in self._incoming.get(id, ())
            if link.target_port == port
        )
        return tuple(ref for ref in found if ref)

    def _origin(self, ref: Ref) -> Ref | None:
        """The port that really gives the data, through components' edges and disabled nodes."""
        level, name = split_id(ref.node)
        if name == INPUTS:
            found = (ref,) if level == self._root else self._feeding(level, ref.port)
        elif self._is_bypassed(ref.node):
            node_type = type_of_node(self._project, ref.node)
            first = ref.port == node_type.outputs[0].name
            found = self._feeding(ref.node, node_type.inputs[0].name) if first else ()
            found = found or self._inside(ref)
        else:
            found = self._inside(ref)
        return found[0] if found else None

    def _inside(self, ref: Ref) -> tuple[Ref, ...]:
        if self._vanishes(self._project.node(ref.node)):
            return self._feeding(join_id(ref.node, OUTPUTS), ref.port)
        return (ref,)

    def _waits_for(self, id: str) -> list[str]:
        level = split_id(id)[0]
        found = [s for link in self._incoming.get(id, ()) for s in self._awaited(level, link)]
        while level != self._root:
            # An order link to a component holds back all of its nodes.
            if self._project.node(level).type == COMPONENT or not self._orders_inward(level):
                found += self._awaited_at(level, ORDER_PORT)
            level = split_id(level)[0]
        return found

    def _orders_inward(self, level: str) -> bool:
        return any(k[:2] == (INPUTS, ORDER_PORT) for k in self._project.graph(level).links)

    def _awaited_at(self, id: str, port: str) -> list[str]:
        links = (link for link in self._incoming.get(id, ()) if link.target_port == port)
        return [step for link in links for step in self._awaited(split_id(id)[0], link)]

    def _awaited(self, level: str, link: Link) -> list[str]:
        """The steps that a link's target waits for, other than the one that gives its data."""
        if link.source == INPUTS:
            return [] if level == self._root else self._awaited_at(level, link.source_port)
        source = join_id(level, link.source)
        spec = self._project.node(source)
        if spec.disabled:
            return self._waits_for(source) + self._data_sources(source) * link.is_order
        if not self._vanishes(spec):
            return [source] if link.is_order else []
        if spec.type == COMPONENT or link.is_order:
            # A component is one step to its surroundings: all of it runs before what follows.
            return self._needed_inside(source)
        return self._awaited_at(join_id(source, OUTPUTS), link.source_port)

    def _data_sources(self, id: str) -> list[str]:
        ports = type_of_node(self._project, id).inputs
        return [ref.node for port in ports for ref in self._feeding(id, port.name)]

    def _needed_inside(self, level: str) -> list[str]:
        found = []
        for name, spec in self._project.graph(level).nodes.items():
            id = join_id(level, name)
            if name in self._needed[level] and not spec.disabled:
                found += self._needed_inside(id) if self._vanishes(spec) else [id]
        return found
