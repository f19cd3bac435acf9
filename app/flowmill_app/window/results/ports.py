"""Lists a node's ports as tabs, and explains why a port has no result."""

from dataclasses import dataclass

from flowmill import Port, pl
from flowmill.inspection.new_columns import Changes, changed_columns, changed_in_preview
from flowmill.planning.plan import Ref
from flowmill.planning.view import Status, View
from flowmill.project.model import INPUTS, split_id
from flowmill.project.node_types import title_of, type_of_node
from flowmill.store.stored_table import StoredTable

_NO_RESULT = {
    "unconfigured": "This node needs setting up",
    "ready": "Not executed yet",
    "queued": "Waiting for its turn",
    "running": "Running…",
    "failed": "This node failed",
    "blocked": "This node is blocked",
    "interrupted": "This node was interrupted",
    "skipped": "Skipped, on a branch that was not taken",
    "disabled": "This node is disabled",
}


@dataclass(frozen=True)
class PortTab:
    """A tab of the results panel that shows one port."""

    port: Port
    is_input: bool
    # The output that gives its data. None for an input without a link.
    ref: Ref | None
    title: str


def tabs_of(view: View, node_id: str) -> list[PortTab]:
    node_type, tabs = type_of_node(view.project, node_id), []
    for port in node_type.inputs:
        refs = view.input_refs(node_id, port.name)
        title = "Input" if len(node_type.inputs) == 1 else f"{port.title} input"
        if not refs and not port.optional:
            tabs.append(PortTab(port, True, None, title))
        for ref in refs:
            name = f"{title}: {title_of(view.project, ref.node)}" if len(refs) > 1 else title
            tabs.append(PortTab(port, True, ref, name))
    for port in node_type.outputs:
        is_plain = len(node_type.outputs) == 1 and port.kind == "table"
        tabs.append(
            PortTab(port, False, Ref(node_id, port.name), "Output" if is_plain else port.title)
        )
    return tabs


def is_same(left: object, right: object) -> bool:
    """Tell whether both are the same stored table, which may have been loaded twice."""
    if not (isinstance(left, StoredTable) and isinstance(right, StoredTable)):
        return False
    # Dictionaries are equal in any order.
    return list(left.stored) == list(right.stored) and vars(left) == vars(right)


def source_port(view: View, ref: Ref) -> Ref | None:
    """Follow a port out through any components' inner edges to the node that feeds it."""
    level, name = split_id(ref.node)
    if name != INPUTS:
        return ref
    return next((source_port(view, outer) for outer in view.input_refs(level, ref.port)), None)


def not_taken_behind(view: View, ref: Ref) -> Ref | None:
    """Find the port inside a component whose untaken branch leaves this output empty."""
    origin = view.origin(ref) if view.project.node(ref.node).has_inside else None
    resolved = view.states.get(origin.node) if origin else None
    return origin if origin and resolved and not resolved.link(origin.port).is_taken else None


def why_no_result(view: View, status: Status, ref: Ref) -> str:
    if status.state in _NO_RESULT:
        return _NO_RESULT[status.state]
    if status.streamed:
        return "Not kept: a component that streams or repeats keeps only its outputs"
    if status.result and ref.port in status.result.outputs:
        outputs = type_of_node(view.project, ref.node).outputs
        reason = next((port.why_absent for port in outputs if port.name == ref.port), "")
        return reason or "This branch was not taken"
    return "This output is no longer stored"


def changes_at(view: View, tab: PortTab, table: StoredTable) -> Changes:
    if tab.is_input or tab.ref is None:
        return {}
    inputs = (each.ref for each in tabs_of(view, tab.ref.node) if each.is_input)
    stored = (view.stored(ref) for ref in inputs if ref)
    tables = [value for value in stored if isinstance(value, StoredTable)]
    if any(step.inner for step in view.plan.steps_of(tab.ref.node)):
        # What streams or repeats stores every column anew, so only names and types tell.
        return changed_in_preview(pl.DataFrame(schema=table.schema), (t.schema for t in tables))
    return changed_columns(table, tables)


def previewed_port(view: View, ref: Ref) -> Ref | None:
    """Find the port that computes an output, also inside a component that streams."""
    origin = view.origin(ref)
    resolved = view.everything.get(origin.node) if origin else None
    if origin and resolved and resolved.step.inner:
        inside = resolved.step.inner.outputs[origin.port]
        return previewed_port(view, inside) if inside else None
    return origin
