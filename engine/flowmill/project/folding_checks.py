"""Refuses a fold that would change when a node runs. `moved` gives the nodes' new ids."""

from __future__ import annotations

from collections.abc import Mapping

from flowmill.execution.plan import make_plan
from flowmill.messages import FlowmillError
from flowmill.node import ORDER_PORT, Effect, Trigger
from flowmill.project.kinds import title_of, type_of_node
from flowmill.project.model import Project
from flowmill.project.paths import paths_of


def check_triggers(before: Project, after: Project, moved: Mapping[str, str]) -> None:
    for id, spec in before.walk():
        if spec.disabled or not issubclass(type_of_node(before, id), Trigger):
            continue
        had = _path_of(before, id)
        has = _path_of(after, moved.get(id, id))
        for other in before.nodes:
            if other not in had and moved.get(other, other).split("/")[0] in has:
                raise FlowmillError(
                    f'This would join two paths, so that "{title_of(before, id)}" would also start '
                    f'"{title_of(before, other)}". Select the nodes of each path on their own.'
                )


def _path_of(project: Project, node_id: str) -> frozenset[str]:
    return next(path.nodes for path in paths_of(project) if node_id.split("/")[0] in path.nodes)


def check_branches(before: Project, after: Project, moved: Mapping[str, str], kind: str) -> None:
    conditions = _conditions(after)
    for id, had in _conditions(before).items():
        same = {(moved.get(fork, fork), port) for fork, port in had}
        if conditions.get(moved.get(id, id), same) != same:
            raise FlowmillError(
                f'A {kind} has one order port on each side, so "{title_of(before, id)}" '
                "would depend on another branch than it does now. Select the nodes of each branch "
                "on their own, or both ends of their order links."
            )


def _conditions(project: Project) -> dict[str, set[tuple[str, str]]]:
    """For each step that acts or ends a path: the outputs on its way that may be left out."""
    for id in [id for id, spec in project.walk() if spec.has_inside]:
        # Lays bare the steps of components that stream or repeat.
        project = project.with_changes(id, settings={})
    steps = make_plan(project).steps
    found: dict[str, set[tuple[str, str]]] = {}
    for id, step in steps.items():
        found[id] = set()
        for node, port in (ref for refs in (step.refs, *step.gates) for ref in refs):
            found[id] |= found[node]
            if port and steps[node].may_fork:
                first = steps[node].node_type.outputs[0].name
                found[id].add((node, first if port == ORDER_PORT else port))
    feeding = {ref.node for step in steps.values() for ref in step.refs}
    return {
        id: found[id]
        for id, step in steps.items()
        if step.node_type.effect is not Effect.NONE or id not in feeding
    }
