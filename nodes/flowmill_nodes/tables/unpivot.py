from __future__ import annotations

from pydantic import Field

from flowmill import (
    FilledText,
    Fix,
    Hints,
    InputColumn,
    Node,
    NodeError,
    NodeSettings,
    Table,
    TablePort,
    col,
    pl,
)
from flowmill.sdk.tables import hidden_field, unused_name
from flowmill.sdk.values import word_at
from flowmill_nodes._common.common_type import in_one_type


class UnpivotSettings(NodeSettings):
    keep: list[InputColumn] = Field(
        [], description="The columns to repeat on each row. With none, all that are not stacked."
    )
    columns: list[InputColumn] = Field(
        [], title="Stack", description="The columns to turn into rows. With none, all the others."
    )
    name_column: FilledText = Field("Name", description="The new column for the columns' names.")
    value_column: FilledText = Field("Value", description="The new column for their values.")
    skip_missing: bool = Field(False, description="Make no row for a missing value.")


class Unpivot(Node[UnpivotSettings]):
    """Turn columns into rows of a name and a value.

    The columns Jan, Feb and Mar become three rows, each with the month's name and its value. Choose
    the columns to stack, or choose only those to keep, so that columns which appear later are
    stacked too. Each input row's values stay together, in the columns' order. Columns whose types
    do not go together, such as dates and numbers, become text, with a warning. A new column's name
    gets a number if a kept column has it already.
    """

    title = "Unpivot"
    icon = "table-arrow-down"
    keywords = (
        *("unpivoting", "melt", "transpose", "long", "gather", "columns to rows", "tocol"),
        *("unpivot columns", "unpivot other columns"),
    )
    inputs = (TablePort("table"),)
    outputs = (TablePort("unpivoted"),)
    hints = Hints(streamable=True)

    @classmethod
    def summary(cls, settings: UnpivotSettings) -> str:
        if settings.columns:
            return ", ".join(settings.columns)
        return f"all but {', '.join(settings.keep)}" if settings.keep else "all columns"

    def build(self, settings: UnpivotSettings, table: Table) -> Table:
        stacked = settings.columns or [name for name in table.schema if name not in settings.keep]
        stacked = list(dict.fromkeys(stacked))
        kept = settings.keep or [name for name in table.schema if name not in stacked]
        _check(stacked, kept)
        table = in_one_type(table, stacked, _only_numbers(settings, table, stacked))
        formats = {table.formats.get(name, "") for name in stacked}
        values, row = hidden_field(), hidden_field()

        def stack(rows: pl.LazyFrame) -> pl.LazyFrame:
            rows = rows.with_columns(pl.concat_arr([col(name) for name in stacked]).alias(values))
            return rows.explode(values).with_row_index(row)

        name = word_at(stacked, pl.col(row) % len(stacked))
        name_column = unused_name(settings.name_column, kept)
        value_column = unused_name(settings.value_column, [*kept, name_column])
        new = {name_column: name, value_column: pl.col(values)}
        table = table.pick_rows(stack).with_columns(new).select([*kept, *new])
        table = table.with_formats({value_column: formats.pop() if len(formats) == 1 else ""})
        return table.filter(col(value_column).is_not_null()) if settings.skip_missing else table


def _only_numbers(settings: UnpivotSettings, table: Table, stacked: list[str]) -> Fix | None:
    """Offer to keep the columns that hold no numbers, if they were stacked only as "the others"."""
    labels = [name for name in stacked if not table.dtype(name).is_numeric()]
    if settings.columns or len(labels) == len(stacked):
        return None
    return Fix("Stack only the numbers", {"keep": [*settings.keep, *labels]})


def _check(stacked: list[str], kept: list[str]) -> None:
    if not stacked:
        raise NodeError("No column is left to stack.", "Keep fewer columns.", setting="keep")
    if both := [name for name in stacked if name in kept]:
        raise NodeError(
            f'Column "{both[0]}" is chosen both to keep and to stack.',
            "Remove it from one of them.",
            setting="columns",
        )
