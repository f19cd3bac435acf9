"""Names for the columns that a node adds, and columns that it only works with."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from flowmill import NodeError, Table, pl
from flowmill.table.names import unused_name


def numbered_names(table: Table, stem: str, count: int, given: Sequence[str]) -> list[str]:
    """The given names, then "stem 3", "stem 4", … up to `count`, clear of the table's columns."""
    names = list(given)
    for number in range(len(names) + 1, count + 1):
        names.append(unused_name(f"{stem} {number}", {*table.schema, *names}))
    refuse_repeats(names, "names")
    return names


def refuse_repeats(names: Sequence[str], setting: str) -> None:
    for name, times in Counter(names).items():
        if times > 1:
            raise NodeError(
                f'Column "{name}" is named {times} times.', "Name it once.", setting=setting
            )


def with_working_columns(table: Table, values: Mapping[str, pl.Expr]) -> Table:
    """Add columns of any Polars type under names from `hidden_field`, to compute them once."""
    frame = table.frame.with_columns(value.alias(name) for name, value in values.items())
    return replace(table.with_columns({}), frame=frame)
