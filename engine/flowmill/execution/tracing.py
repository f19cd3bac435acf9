"""Follows result rows back, step by step, to the input rows that they came from."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from flowmill.context import Context
from flowmill.execution.plan import Ref
from flowmill.execution.view import View
from flowmill.lazy import pl
from flowmill.messages import FlowmillError
from flowmill.store.reading import RowNumbers
from flowmill.store.stored_table import StoredTable
from flowmill.table.names import col, hidden_field, with_field_names


@dataclass(frozen=True)
class TracedRows:
    ref: Ref
    table: StoredTable
    # Counted from 0, in order. Show them with `table.take(rows)`.
    rows: pl.Series
    # False if the node has inputs but makes its rows in a way that cannot be followed.
    traceable: bool = True


def trace(view: View, end: str, row: int) -> list[TracedRows]:
    """The row itself first, then what it came from, the sources last."""
    start = view.origin(view.output_ref(end))
    assert start
    found: dict[str, dict[str, list[pl.Series]]] = defaultdict(lambda: defaultdict(list))
    found[start.node][start.port].append(pl.Series([row], dtype=pl.UInt32))
    traced = []
    for step in reversed(list(view.plan.steps.values())):
        for port, parts in found.pop(step.id, {}).items():
            table = view.stored(Ref(step.id, port))
            rows = pl.concat(parts).drop_nulls().unique().sort()
            if not isinstance(table, StoredTable) or rows.is_empty():
                continue
            inputs = [view.stored(ref) for ref in step.refs]
            known = bool(table.trails) or table.group_keys is not None or not step.refs
            traced.append(TracedRows(Ref(step.id, port), table, rows, known))
            for index, earlier in _input_rows(table, rows, inputs):
                found[step.refs[index].node][step.refs[index].port].append(earlier)
    return traced


def place_in_source(view: View, node_id: str, row: int) -> str:
    """Such as "line 12 of orders.csv"; empty for a node that is no source. Reads the file."""
    found = view.states[node_id]
    if found.step.refs or not found.configured.settings:
        return ""
    if changed := view.changed_sources(node_id):
        return f"{changed[0]} has changed since, so the place in it is unknown"
    context = Context(node_id, view.resolver.folder)
    try:
        with context.cleanup:
            return found.step.node_type(context).locate(found.configured.settings, row)
    except (FlowmillError, OSError):
        return ""


def _input_rows(
    table: StoredTable, rows: pl.Series, inputs: list[object]
) -> list[tuple[int, pl.Series]]:
    found = []
    for trail in table.trails:
        own = rows.filter(rows.is_between(trail.start, trail.start + trail.rows - 1)) - trail.start
        if trail.selection and len(own):
            own = table.reader.take([trail.selection], pl.UInt32(), RowNumbers(own))
        found.append((trail.input, own.cast(pl.UInt32)))
    if table.group_keys is not None:
        keys = table.group_keys
        index = next((index for index, _ in keys.values()), 0)
        source, number = inputs[index], hidden_field()
        assert isinstance(source, StoredTable)
        members = source.as_table(Context()).visible().with_row_index(number)
        if keys:
            groups = with_field_names(table.take(rows, list(keys))).lazy()
            members = members.join(
                groups,
                left_on=[col(name) for _, name in keys.values()],
                right_on=[col(name) for name in keys],
                how="semi",
                nulls_equal=True,
            )
        found.append((index, Context().collect(members.select(number)).to_series()))
    return found
