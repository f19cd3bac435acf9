from __future__ import annotations

from pydantic import Field

from flowmill import InputColumn, Node, NodeError, NodeSettings, Table, TablePort, col, field, pl
from flowmill.table.names import hidden_field, unused_name
from flowmill.values.aggregates import AggregateName, aggregate, without_nan
from flowmill.values.text import as_text
from flowmill.values.types import type_name

_COLUMNS_AT_ONCE = 5


class SummaryStatisticsSettings(NodeSettings):
    columns: list[InputColumn] = Field([], description="The columns to describe. With none, all.")
    group_by: list[InputColumn] = Field(
        [], description="Describe each combination of these columns' values separately."
    )


class SummaryStatistics(Node[SummaryStatisticsSettings]):
    """Describe each column in one row: counts, range, mean, deviation and quartiles.

    The statistics follow the rules of Aggregate. Those that need numbers are missing for other
    columns. Lowest and Highest are given for every type, as text with all its digits.
    """

    type = "summary_statistics"
    title = "Summary Statistics"
    section = "Tables"
    icon = "chart-box-outline"
    keywords = ("statistics", "field summary", "describe", "profile", "descriptive", "quartiles")
    inputs = (TablePort("table"),)
    outputs = (TablePort("statistics"),)

    @classmethod
    def summary(cls, settings: SummaryStatisticsSettings) -> str:
        return ", ".join(settings.columns) or "all columns"

    def build(self, settings: SummaryStatisticsSettings, table: Table) -> Table:
        keys = list(dict.fromkeys(settings.group_by))
        names = settings.columns or [name for name in table.schema if name not in keys]
        if not names:
            raise NodeError(
                "No column is left to describe.", "Group by fewer columns.", setting="group_by"
            )
        group = hidden_field()
        if self.context.columns_only:
            return Table.from_query(self.context, _described(table, names[:1], keys, group))
        # The time that Polars takes to start one query grows with the square of its columns.
        parts = [
            self.context.collect(_described(table, names[at : at + _COLUMNS_AT_ONCE], keys, group))
            for at in range(0, len(names), _COLUMNS_AT_ONCE)
        ]
        rows = pl.concat(parts).sort(group, maintain_order=True)
        return Table.from_query(self.context, rows.lazy())


def _described(table: Table, names: list[str], keys: list[str], group: str) -> pl.LazyFrame:
    """A row for each of these columns in each group, whose number is in the field `group`."""
    described = [_statistics(name, table.dtype(name)) for name in names]
    held = [{title: hidden_field() for title in statistics} for statistics in described]
    values = [
        value.alias(fields[title])
        for statistics, fields in zip(described, held, strict=True)
        for title, value in statistics.items()
    ]
    types: list[str] = [type_name(table.dtype(name)) for name in names]
    lists = {
        "Column": pl.concat_list(map(pl.lit, names)),
        "Type": pl.concat_list(map(pl.lit, types)),
    }
    lists |= {title: pl.concat_list(fields[title] for fields in held) for title in held[0]}
    lists = {unused_name(title, keys): value for title, value in lists.items()}
    rows = table.select([*keys, *names]).visible()
    by = [without_nan(col(name), table.dtype(name)) for name in keys]
    wide = rows.group_by(by, maintain_order=True).agg(values) if by else rows.select(values)
    wide = wide.with_row_index(group).with_columns(**lists)
    return wide.select(group, *map(field, keys), *lists).explode(*lists)


def _statistics(name: str, dtype: pl.DataType) -> dict[str, pl.Expr]:
    value = col(name)

    def of_distinct(function: AggregateName) -> pl.Expr:
        if dtype != pl.String:
            return aggregate(function, value, dtype)
        # Putting text in dictionary order is slow, so each text is looked at once.
        return value.unique().implode().list.agg(aggregate(function, pl.element(), dtype))

    def figure(function: AggregateName, percent: float = 50) -> pl.Expr:
        if not dtype.is_numeric():
            return pl.lit(None, pl.Float64)
        # As numbers, a sum cannot overflow; decimals are summed exactly.
        source = dtype if dtype.is_decimal() else pl.Float64()
        return aggregate(function, value.cast(source), source, percent=percent).cast(pl.Float64)

    return {
        "Count": aggregate("count", value, dtype),
        "Missing": aggregate("count_missing", value, dtype),
        "Distinct": of_distinct("count_distinct"),
        "Sum": figure("sum"),
        "Mean": figure("mean"),
        "Deviation": figure("deviation"),
        "Minimum": figure("min"),
        "Lower quartile": figure("percentile", 25),
        "Median": figure("median"),
        "Upper quartile": figure("percentile", 75),
        "Maximum": figure("max"),
        "Lowest": as_text(of_distinct("min"), dtype),
        "Highest": as_text(of_distinct("max"), dtype),
    }
