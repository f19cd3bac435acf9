"""Warns when a source's columns have other types than when it last ran."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from flowmill import Context, Fix, pl
from flowmill.sdk.values import type_name
from flowmill_nodes._io.reading.settings import ColumnType, fixed_type


def compare_with_last_run(
    context: Context, schema: Mapping[str, pl.DataType], fixed: Sequence[ColumnType] | None = None
) -> None:
    """Warn of changed types, except in the `fixed` columns, whose types the user chose.

    `fixed` is the source's setting "Types", or None if it has no such setting.
    """
    chosen = {entry.column for entry in fixed or ()}
    before = context.notes.get("types", {})
    now = {name: type_name(dtype) for name, dtype in schema.items()}
    changed = [
        name
        for name, type in now.items()
        if before.get(name, type) != type and name not in chosen
        # Nothing is lost by this, and every project of the first release meets it once.
        if (before[name], type) != ("number", "decimal")
    ]
    if changed:
        changes = [f'"{name}" was {before[name]} and is now {now[name]}' for name in changed]
        more = f", and {len(changes) - 5:,} more" if len(changes) > 5 else ""
        text = f"Types differ from the last run: {', '.join(changes[:5])}{more}."
        if fixed is None:
            context.warn(f"{text} A Change Type node after this one keeps them from changing.")
        else:
            types = [entry.model_dump() for entry in fixed]
            types += [fixed_type(name, before[name]) for name in changed]
            context.warn(
                f'{text} With the earlier types under "Types", Problems lists what does not fit.',
                Fix("Keep the earlier types", {"types": types}),
            )
        # The next run must not repeat the warning.
        context.forbid_reuse()
    context.notes["types"] = before | now
