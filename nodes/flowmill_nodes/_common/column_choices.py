"""The list that keeps, renames, converts, formats and orders a table's columns."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from flowmill import FilledText, Location, NodeError, NodeSettings, Table, col, counted, pl
from flowmill.sdk.formulas import check_format
from flowmill.sdk.tables import Tally, hidden_field
from flowmill.sdk.values import TypeName, type_name
from flowmill_nodes._common.conversion import Conversion, converted, has_failed
from flowmill_nodes._common.new_columns import refuse_repeats

OtherColumns = Annotated[
    Literal["keep_in_place", "keep_at_end", "remove", "fail"],
    Field(
        title="Columns that appear later",
        description="What to do with a column that is not in the list, as when it appears later.",
    ),
]
_USE_CHANGE_TYPE = "Use a Change Type node, which can be told how the values are written."


class ColumnChoice(NodeSettings):
    column: FilledText = Field(description="The column's name before any change.")
    keep: bool = Field(True, description="Switch this off to remove the column.")
    name: str = Field("", title="New name", description="If empty, the name stays.")
    type: TypeName | None = Field(None, description="If empty, the type stays.")
    format: str = Field(
        "",
        description="How values are shown, in Excel's codes, such as $#,##0.00, 0.0% or d mmm "
        'yyyy. If empty, the format stays, and "General" removes it.',
    )


def with_choices(table: Table, choices: Sequence[ColumnChoice], rule: OtherColumns) -> Table:
    """Apply the settings `columns` and `other_columns` to a table that has the listed columns."""
    refuse_repeats([entry.column for entry in choices], "columns")
    if not (names := _kept_in_order(choices, rule, table.columns)):
        raise NodeError("No column is left.", "Keep at least one.", setting="columns")
    kept = [(("columns", n), entry) for n, entry in enumerate(choices) if entry.keep]
    table = _with_types(table, kept)
    formats, checked = {}, set()
    for place, entry in kept:
        if entry.format.lower() == "general":
            formats[entry.column] = ""
        elif entry.format:
            formats[entry.column], dtype = entry.format, table.dtype(entry.column)
            if (entry.format, dtype) not in checked:
                check_format(entry.format, entry.column, dtype, (*place, "format"))
                checked.add((entry.format, dtype))
    new_names = {entry.column: entry.name for _, entry in kept if entry.name}
    return table.with_formats(formats).select(names).rename(new_names)


def _kept_in_order(
    choices: Sequence[ColumnChoice], rule: OtherColumns, columns: list[str]
) -> list[str]:
    keeps = {entry.column: entry.keep for entry in choices}
    listed = [name for name, keep in keeps.items() if keep]
    others = [name for name in columns if name not in keeps]
    if others and rule == "fail":
        raise NodeError(
            f'The input has {counted(len(others), "new column")}, first "{others[0]}".',
            "Keep or remove such columns in the list, or choose another rule for them.",
            setting="other_columns",
        )
    if rule != "keep_in_place":
        return listed + others if rule == "keep_at_end" else listed
    in_order = iter(listed)
    return [next(in_order) if name in keeps else name for name in columns if keeps.get(name, True)]


def _with_types(table: Table, entries: Sequence[tuple[Location, ColumnChoice]]) -> Table:
    values, changes = {}, []
    for place, entry in entries:
        if entry.type and entry.type != type_name(table.dtype(entry.column)):
            conversion = Conversion(column=entry.column, type=entry.type, places=None)
            try:
                table, values[name := hidden_field()] = converted(table, conversion, place)
            except NodeError as error:
                # Its remedy would be the spelling of dates, which is not this node's "format".
                if error.setting[-1:] == ("format",):
                    raise NodeError(error.problem, _USE_CHANGE_TYPE, setting=place) from None
                raise
            changes.append((place, entry, pl.col(name)))
    if not changes:
        return table
    table = table.with_hidden(values)
    for place, entry, value in changes:
        failed = has_failed(table, entry.column, value)
        table = table.fail_if(failed, partial(_unconverted, entry, place), col(entry.column))
    return table.with_columns({entry.column: value for _, entry, value in changes})


def _unconverted(entry: ColumnChoice, place: Location, failed: Tally) -> NodeError:
    return NodeError(
        f'{counted(failed.count, "value")} of "{entry.column}" could not be converted to '
        f'{entry.type}, first in row {failed.first_row:,}: "{str(failed.first_value)[:80]}".',
        _USE_CHANGE_TYPE,
        setting=(*place, "type"),
    )
