"""Stacks tables by their columns' names or positions, for Merge and Folder Source."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from flowmill import Advanced, Context, Fix, NodeError, NodeSettings, Table, closest, pl
from flowmill.sdk.tables import unused_name
from flowmill.sdk.values import Overflow, type_name
from flowmill_nodes._common.common_type import converted, one_type


class MergeSettings(NodeSettings):
    match_columns: Literal["by_name", "by_similar_name", "by_position"] = Field(
        "by_name",
        description="How columns are paired. Letter case and spaces around a name never count; "
        "similar names may also differ in inner spaces and underscores. The first table gives the "
        "names.",
    )
    columns: Literal["all", "shared", "must_be_equal"] = Field(
        "all", description="Keep every column, keep those that all tables have, or fail if unequal."
    )
    source_column: Annotated[str, Advanced()] = Field(
        "", description="The name of a new first column that holds each row's table number, from 1."
    )


def stack_tables(
    context: Context, settings: MergeSettings, linked: Sequence[Table | None]
) -> Table:
    """Stack tables in the order of their links, where None is a branch that was not taken."""
    numbers = [number for number, table in enumerate(linked, start=1) if table]
    tables = [table for table in linked if table]
    tables = _renamed(tables, settings.match_columns)
    names = list(dict.fromkeys(name for table in tables for name in table.schema))
    shared = [name for name in names if all(name in table.schema for table in tables)]
    if len(shared) < len(names):
        _report_unshared(context, settings, tables, names, shared)
        if settings.columns == "shared":
            tables, names = [table.select(shared) for table in tables], shared
    dtypes = {name: _type_of(context, name, tables) for name in names}
    tables = [
        converted(t, dtypes, lambda name: Overflow(context, f'"{name}"'), f" of table {n}")
        for n, t in zip(numbers, tables, strict=True)
    ]
    if source := settings.source_column:
        if source in names:
            raise NodeError(
                f'There is a column "{source}" already.',
                "Choose another name.",
                setting="source_column",
            )
        tables = [
            table.with_columns({source: pl.lit(number, pl.Int64)}).select([source, *table.schema])
            for number, table in zip(numbers, tables, strict=True)
        ]
    return Table.stack(tables)


def _type_of(context: Context, name: str, tables: list[Table]) -> pl.DataType:
    columns = [(table, name) for table in tables if name in table.schema]
    dtype, mixed = one_type(columns, Overflow(context, f'"{name}"'))
    if mixed:
        context.warn(
            f'Column "{name}" became text, because its types differ ({", ".join(mixed)}). '
            "To calculate with it, give it one type with Change Type first."
        )
    return dtype


def _report_unshared(
    context: Context,
    settings: MergeSettings,
    tables: list[Table],
    names: list[str],
    shared: list[str],
) -> None:
    others = [name for name in names if name not in shared]
    listed = ", ".join(f'"{name}"' for name in others[:10]) + ", …" * (len(others) > 10)
    text = f"Some tables lack these columns: {listed}."
    if settings.columns == "must_be_equal" or (settings.columns == "shared" and not shared):
        raise NodeError(text, "Rename them, or keep all columns.", setting="columns")
    if settings.match_columns == "by_name" and len(set(map(_plain, others))) < len(others):
        fix = Fix("Match similar names", {"match_columns": "by_similar_name"})
        context.warn(f"{text} Some of the names differ only in spacing.", fix)
    elif pair := _perhaps_one_column(tables, others):
        # Tables with "Email" and with "Phone" are rightly stacked, and must not warn for ever.
        tell = context.warn if closest(pair[0], pair[1:]) else context.info
        tell(f'{text} If "{pair[0]}" and "{pair[1]}" are one column, give them one name.')
    else:
        context.info(text)


def _perhaps_one_column(tables: list[Table], names: list[str]) -> tuple[str, str] | None:
    """Find two columns of like type of which every table has exactly one."""
    first: dict[tuple[bool, ...], dict[str, str]] = {}
    for name in names:
        holders = tuple(name in table.schema for table in tables)
        dtype = tables[holders.index(True)].dtype(name)
        kind = "number" if dtype.is_numeric() else type_name(dtype)
        if other := first.get(tuple(not holds for holds in holders), {}).get(kind):
            return other, name
        first.setdefault(holders, {}).setdefault(kind, name)
    return None


def _caseless(name: str) -> str:
    return " ".join(name.casefold().split())


def _plain(name: str) -> str:
    return "".join(name.casefold().replace("_", "").split())


def _renamed(tables: list[Table], match_columns: str) -> list[Table]:
    """Give each column the first name seen at its position, or the first similar name."""
    by_position = match_columns == "by_position"
    key_of = _plain if match_columns == "by_similar_name" else _caseless
    first_names: dict[int | str, str] = {}
    all_names: set[str] = set()
    renamed = []
    for table in tables:
        names: dict[str, str] = {}
        taken: set[str] = set()
        keys = {name: at if by_position else key_of(name) for at, name in enumerate(table.schema)}
        # Of a table's own similar names, the one that is spelled alike has the first claim.
        for name in sorted(keys, key=lambda name: first_names.get(keys[name]) != name):
            names[name] = first_names.get(keys[name], name)
            if keys[name] not in first_names and by_position:
                names[name] = unused_name(name, all_names)
            elif names[name] in taken:
                names[name] = name
            all_names.add(first_names.setdefault(keys[name], names[name]))
            taken.add(names[name])
        renamed.append(table if all(a == b for a, b in names.items()) else table.rename(names))
    return renamed
