"""Keeps results where keys change but no meaning does, as in folding, Save As or a late undo."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from flowmill._util.messages import FlowmillError
from flowmill.execution.recipe import recipe_of
from flowmill.execution.reuse import contents_of
from flowmill.planning.node_state import StepState
from flowmill.planning.view import View
from flowmill.project.file_names import rebased
from flowmill.store.result import Result, StoredArtifact
from flowmill.store.store import Store
from flowmill.values.artifact import with_paths
from flowmill.values.settings import stored_path


def carry_over(before: View, after: View, store: Store, moved: Mapping[str, str]) -> None:
    """Record the old results under their steps' new keys. `moved` maps old ids to new ones."""
    old = {moved.get(id, id): node.result for id, node in before.states.items() if node.is_usable}
    if not old:
        return
    resolver = after.resolver
    states: dict[str, StepState] = {}
    # If another process is writing, the nodes are merely reset.
    with contextlib.suppress(FlowmillError), store.writing():
        for id, step in after.plan.steps.items():
            states[id] = resolver.resolve(step, states)
            has_inputs = all(states[earlier].state != "ready" for earlier in step.before)
            if (result := old.get(id)) and (key := states[id].key) and has_inputs:
                store.alias(key, id, _rebased(result, before.resolver.folder, resolver.folder))
                states[id] = resolver.resolve(step, states)


def bring_back(view: View, store: Store, earlier: Mapping[str, str]) -> bool:
    """Make the steps' earlier results current again where a run would only reuse them.

    A run since then has given the inputs new ids, and so the steps new keys, even if every row is
    the same. `earlier` holds the results' ids by step. Returns whether any result came back.
    """
    resolver, states, has_changed = view.resolver, dict(view.states), False
    with contextlib.suppress(FlowmillError):
        for id, step in view.plan.steps.items():
            node = states[id] = resolver.resolve(step, states) if has_changed else states[id]
            is_lacking = node.state == "ready" and node.result is None and id in earlier
            if not (is_lacking and step.refs and all(states[s].is_settled for s in step.before)):
                continue
            result = store.result(earlier[id])
            inputs = [contents_of(states[ref.node].outputs.get(ref.port)) for ref in step.refs]
            if (
                result
                and result.provenance.is_reusable
                and result.provenance.inputs == inputs
                and result.provenance.recipe == recipe_of(node, resolver.folder)
                and not result.watched
                and store.is_intact(result)
            ):
                with store.writing():
                    store.alias(node.key, id, result)
                states[id], has_changed = resolver.resolve(step, states), True
    return has_changed


def _rebased(result: Result, old: Path, new: Path) -> Result:
    """Rewrite the paths in a result, so that they name the same files from a new folder."""

    def from_new(path: str) -> str:
        return stored_path(Path(rebased(path, old, new)), new)

    outputs = {
        port: replace(output, info=with_paths(output.info, from_new))
        if isinstance(output, StoredArtifact)
        else output
        for port, output in result.outputs.items()
    }
    variables = {
        name: Path(from_new(value.as_posix())) if isinstance(value, Path) else value
        for name, value in result.variables_set.items()
    }
    return replace(result, outputs=outputs, variables_set=variables)
