"""Tells which columns a node made, as opposed to those that it handed on."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Literal

from flowmill._util.lazy_imports import pl
from flowmill.store.stored_table import StoredTable

Changes = Mapping[str, Literal["new", "changed"]]


def changed_columns(output: StoredTable, inputs: Iterable[StoredTable]) -> Changes:
    incoming = [column for table in inputs for column in table.stored.items()]
    names = {name for name, _ in incoming}
    # A reused result keeps its own blocks, even if its input was stored again.
    segments = {(s.block.digest, s.field) for _, column in incoming for s in column.segments}
    return {
        name: "changed" if name in names else "new"
        for name, column in output.stored.items()
        if incoming
        and segments.isdisjoint((s.block.digest, s.field) for s in column.segments)
        and name not in (output.group_keys or ())
    }


def changed_in_preview(
    output: pl.DataFrame, inputs: Iterable[Mapping[str, pl.DataType] | None]
) -> Changes:
    """Tell the new and changed columns of a preview, which has only names and types to go by."""
    incoming = {column for columns in inputs for column in (columns or {}).items()}
    names = {name for name, _ in incoming}
    return {
        name: "changed" if name in names else "new"
        for name, dtype in output.schema.items()
        if incoming and (name, dtype) not in incoming
    }
