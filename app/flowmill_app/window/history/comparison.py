"""What differs at one node between two iterations. No Qt, so that it can run in the background."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from flowmill import Context, FlowmillError, pl
from flowmill.automation.attempt import nodes_in
from flowmill.planning.view import View
from flowmill.project.node_types import title_of, type_of_node
from flowmill.sdk.registry import NodeType
from flowmill.sdk.settings_schema import schema_of
from flowmill.store.stored_table import StoredTable
from flowmill.table.compare import compare
from flowmill.values.variables import as_json

MOST_ROWS_SHOWN = 100_000


@dataclass
class Differences:
    """The settings and rows that differ between two iterations."""

    # Each is a node's title with a setting's, and the value before and after.
    settings: list[tuple[str, str, str]]
    summary: str = ""
    # The columns that both results have.
    columns: list[str] = field(default_factory=list)
    # For "Added", "Removed" and "Changed": the number of rows, and the first of them.
    rows: dict[str, tuple[int, pl.DataFrame]] = field(default_factory=dict)


def differences(
    before: View, after: View, node_id: str, port: str, keys: Sequence[str], stop: threading.Event
) -> Differences:
    having = sum(view.project.has_node(node_id) for view in (before, after))
    if having < 2:
        which = "Only one" if having else "Neither"
        return Differences([], f"{which} of the two iterations has this node.")
    result = Differences(_changed_settings(before, after, node_id))
    try:
        old, new = (view.result(f"{node_id}.{port}") for view in (before, after))
        if not (isinstance(old, StoredTable) and isinstance(new, StoredTable)):
            result.summary = "The results are the same." if old == new else "The results differ."
            return result
        result.columns = [name for name in new.columns if name in old.stored]
        context = Context(stop=stop)
        shared_keys = [key for key in keys if key in result.columns]
        rows = compare(old.as_table(context), new.as_table(context), shared_keys)
    except FlowmillError as error:
        result.summary = f"The rows cannot be compared. {error}"
        return result
    result.summary = rows.describe()
    if rows.keys_repeat and shared_keys:
        result.summary += " Some rows share their key."
    for title, count, table in (
        ("Added", rows.rows_added, rows.added),
        ("Removed", rows.rows_removed, rows.removed),
        ("Changed", rows.rows_changed, rows.changed),
    ):
        first = context.collect(table.visible().head(MOST_ROWS_SHOWN + 1))
        result.rows[title] = count, first.head(MOST_ROWS_SHOWN)
        if first.height > MOST_ROWS_SHOWN:
            result.summary += f' "{title}" shows the first {MOST_ROWS_SHOWN:,}.'
    return result


def _changed_settings(before: View, after: View, node_id: str) -> list[tuple[str, str, str]]:
    """List what was changed in a node and in all nodes that lead to it."""
    old, new = _nodes_up_to(before, node_id), _nodes_up_to(after, node_id)
    changes = []
    for id in new | old:
        title = title_of((after if id in new else before).project, id)
        if id in old and id in new and old[id] is new[id]:
            changes += [(f"{title}: {name}", a, b) for name, a, b in _edits(before, after, id)]
        else:
            a, b = (f"{side[id].title} node" if id in side else "not used" for side in (old, new))
            changes.append((title, a, b))
    return changes


def _nodes_up_to(view: View, node_id: str) -> dict[str, NodeType]:
    own = view.plan.steps_of(node_id)
    ids = nodes_in(view, view.plan.upstream(step.id for step in own))
    return {id: type_of_node(view.project, id) for id in (*ids, node_id)}


def _edits(before: View, after: View, node_id: str) -> list[tuple[str, str, str]]:
    old, new = (
        _settings(view, node_id) | {"Disabled": view.project.node(node_id).disabled}
        for view in (before, after)
    )
    declared = schema_of(type_of_node(after.project, node_id).settings_model).get("properties", {})
    return [
        (declared.get(name, {}).get("title", name), _text(old.get(name)), _text(new.get(name)))
        for name in old | new
        if _direct(old.get(name)) != _direct(new.get(name))
    ]


def _direct(value: Any) -> Any:
    """Shorten a path that leads through "..", as Save As leaves it, since it is the same file."""
    if isinstance(value, str) and "/../" in value and os.path.isabs(value):
        return Path(os.path.normpath(value)).as_posix()
    return value


def _settings(view: View, node_id: str) -> dict[str, Any]:
    """Return the settings as the node saw them, with defaults and the values of variables."""
    resolved, written = view.everything.get(node_id), view.project.node(node_id).settings
    if not (resolved and resolved.configured.settings):
        return written
    text = json.dumps(written, ensure_ascii=False)
    variables = {
        f"Variable {name}": as_json(variable.shown)
        for name, variable in resolved.configured.variables.items()
        if name in text
    }
    if any(variable.secrecy for variable in resolved.configured.used.values()):
        return written | variables
    return resolved.configured.settings.model_dump(mode="json", by_alias=True) | variables


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(
            f"{name.replace('_', ' ')}: {_text(inner)}" for name, inner in value.items()
        )
    if isinstance(value, list):
        return "; ".join(map(_text, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value)
