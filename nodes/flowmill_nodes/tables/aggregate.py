from __future__ import annotations

from typing import Self

from pydantic import Field, model_validator

from flowmill import Hints, InputColumn, Node, NodeSettings, Table, TablePort, col, pl
from flowmill.sdk.values import group_key
from flowmill_nodes._common.aggregation import (
    Aggregation,
    SortGroups,
    grouped,
    named_expressions,
    result_formats,
)
from flowmill_nodes._common.group_formulas import GroupFormula, grouped_with_formulas
from flowmill_nodes._common.subtotals import from_subtotals


class AggregateSettings(NodeSettings):
    group_by: list[InputColumn] = Field(
        [],
        description="The result has a row for each combination of these columns' values. If you "
        "choose none, it has one row.",
    )
    aggregations: list[Aggregation] = Field(
        [], title="Calculate", description="Each calculation adds a column to the result."
    )
    formulas: list[GroupFormula] = Field(
        [], description="Each formula adds a column, and can use the results above it."
    )
    sort_groups: SortGroups = False

    @model_validator(mode="after")
    def _gives_a_column(self) -> Self:
        if not self.group_by and not self.aggregations and not self.formulas:
            raise ValueError("Choose columns to group by, or something to calculate.")
        return self


def _row_keys(settings: AggregateSettings, *tables: Table) -> list[pl.LazyFrame]:
    (table,) = tables
    keys = [group_key(col(n), table.dtype(n)) for n in dict.fromkeys(settings.group_by)]
    splits = keys and not settings.sort_groups and not settings.formulas
    return [table.frame.select(keys)] if splits else []


class Aggregate(Node[AggregateSettings]):
    """Summarise each group of rows in one row, such as the total sales of each region.

    Groups come in the order in which they first appear, and missing values form a group. Every
    function skips missing values, including first, last and the distinct count. A group without
    values has a count of 0 and a missing sum.

    Percentiles are interpolated like Excel's PERCENTILE.INC. Deviation and variance are those of a
    sample, like STDEV.S. If several values are the most frequent, the mode is the one that appears
    first. Minimum and maximum order text as Sort does.

    Sums of integers and decimals are exact. So is the median of decimals, which has one more place.
    Means, percentiles, deviations and variances are computed exactly and rounded once, so equal
    means tie. A sum that is too long for an integer becomes a decimal, and one of more than 38
    digits becomes a number; a message tells you.

    A formula calculates what the list lacks, such as the weighted mean
    `SUMPRODUCT([Price], [Quantity]) / SUM([Quantity])`. In it, SUM, AVERAGE, MIN, MAX, MEDIAN and
    COUNT of one value cover the group's rows, as do SUMIF, SLOPE, IRR and the like. The node fails
    if a formula gives different values within a group.

    A formula can instead use the results above it by their names, as in `[Late] / [Count]`. It
    then sees only the group's row of results, so it cannot add up the input's rows as well. If all
    the names in a formula are also columns of the input, they mean those.
    """

    title = "Aggregate"
    icon = "sigma"
    keywords = (
        *("groupby", "group by", "summarize", "total", "sum", "count", "average", "sumifs"),
        *("weighted average", "count records", "count rows", "value counter", "subtotal"),
        *("countif", "consolidate", "frequency table", "row aggregator", "percentile"),
    )
    inputs = (TablePort("table"),)
    outputs = (TablePort("groups"),)
    hints = Hints(streamable=True, sums_up=True, row_keys=_row_keys)

    @classmethod
    def summary(cls, settings: AggregateSettings) -> str:
        if settings.group_by:
            return f"by {', '.join(settings.group_by)}"
        names = [aggregation.result_name for aggregation in settings.aggregations]
        return ", ".join([*names, *(entry.column for entry in settings.formulas)])

    def build(self, settings: AggregateSettings, table: Table) -> Table:
        keys = list(dict.fromkeys(settings.group_by))
        values = named_expressions(table, settings.aggregations, keys)
        if settings.formulas:
            groups = grouped_with_formulas(table, keys, values, settings.formulas)
        else:
            subtotals = from_subtotals(self.context, table, keys, settings.aggregations)
            groups = subtotals or grouped(table, keys, values)
        key_formats = {name: table.formats.get(name, "") for name in keys}
        groups = groups.with_formats(key_formats | result_formats(table, settings.aggregations))
        if settings.sort_groups and keys:
            return groups.sort_as_stored(keys).grouped_from(table, keys)
        return groups
