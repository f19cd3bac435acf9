from __future__ import annotations

from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from flowmill import (
    Editor,
    FilledText,
    InputColumn,
    Node,
    NodeError,
    NodeSettings,
    ShownWhen,
    Table,
    TablePort,
    col,
    counted,
    pl,
)
from flowmill.sdk.tables import hidden_field, unused_name, values_of
from flowmill.sdk.values import AGGREGATES, MOMENTS, Amounts, aggregate
from flowmill_nodes._common import moving_totals
from flowmill_nodes._common.new_columns import refuse_repeats
from flowmill_nodes._common.ranges import Unit
from flowmill_nodes._common.row_order import GroupBy, OrderBy, key_of, over, within

_MOVING = ShownWhen("window", ("trailing", "centred"))


class Total(NodeSettings):
    function: moving_totals.Function = Field("sum", description="What to compute over each window.")
    column: InputColumn | None = Field(
        None, description="The values. Leave it empty to count rows."
    )
    name: str = Field("", title="New column", description='If empty, as in "Running sum of x".')


class WindowTotalsSettings(NodeSettings):
    totals: list[Total] = Field(min_length=1, description="The columns to add.")
    window: Literal["running", "trailing", "centred", "whole_group"] = Field(
        "running",
        description="All rows so far, the latest few, those on both sides, or the whole group.",
    )
    size: Annotated[int, ShownWhen("window", ("trailing",))] = Field(
        3, ge=1, le=10**7, description="The window's length, the current row or day included."
    )
    each_side: Annotated[int, ShownWhen("window", ("centred",))] = Field(
        1, ge=0, le=10**7, description="How far the window reaches before and after each row."
    )
    unit: Annotated[Literal["rows", Unit], _MOVING] = Field(
        "rows", description="Measure the window in rows or in time."
    )
    time_column: Annotated[
        Annotated[FilledText, Editor("column", only=MOMENTS)] | None,
        ShownWhen("unit", moving_totals.TIME_UNITS),
    ] = Field(None, description="The dates or times that a window in time is measured on.")
    full_windows_only: Annotated[bool, _MOVING] = Field(
        False, description="Give no result where the window reaches past the end of its group."
    )
    group_by: GroupBy = Field([])
    order_by: OrderBy = Field([])


class WindowTotals(Node[WindowTotalsSettings]):
    """Add running totals, moving averages and group totals.

    The running sum of 1, 2, 3 is 1, 3, 6. The rows stay where they are. Missing values are skipped,
    so a running total carries on past them. A window without any value gives a missing result, or a
    count of 0. Rows that tie in the order are taken one at a time, in the input's order.

    A trailing window of 7 days holds the row's own date and the six before it. With datetimes, it
    starts just after the same time a week earlier. A window in time needs no sorting, and holds all
    rows of the same moment. A row without a time gets no result. In windows of months and years,
    the last days of all months count as the same day.

    Deviation is that of a sample, like Excel's STDEV.S. Results are as exact as in Aggregate.
    """

    title = "Running and Window Totals"
    icon = "chart-timeline-variant"
    keywords = (
        *("running total", "cumulative", "moving average", "moving aggregator", "rolling"),
        *("running sum", "moving aggregation"),
    )
    inputs = (TablePort("table"),)
    outputs = (TablePort("table"),)

    @classmethod
    def summary(cls, settings: WindowTotalsSettings) -> str:
        return ", ".join(total.name or _title(total, settings) for total in settings.totals)

    def build(self, settings: WindowTotalsSettings, table: Table) -> Table:
        refuse_repeats([total.name for total in settings.totals if total.name], "totals")
        clock = None
        if settings.window in _MOVING.values and settings.unit != "rows":
            table, clock = moving_totals.with_clock(table, settings.time_column, settings.unit)
        results: dict[str, pl.Expr] = {}
        for n, total in enumerate(settings.totals):
            name = total.name or unused_name(_title(total, settings), {*table.schema, *results})
            table, results[name] = _with_total(table, total, n, settings, clock)
        return table.with_columns(results)


def _title(total: Total, settings: WindowTotalsSettings) -> str:
    kind = {"running": "Running", "whole_group": "Group"}.get(settings.window, "Moving")
    title = f"{kind} {AGGREGATES[total.function].title.lower()}"
    return f"{title} of {total.column}" if total.column else title


def _with_total(
    table: Table,
    total: Total,
    n: int,
    settings: WindowTotalsSettings,
    clock: moving_totals.Clock | None,
) -> tuple[Table, pl.Expr]:
    place = ("totals", n, "column")
    if total.column is None and total.function != "count":
        raise NodeError("No column is chosen.", "Choose the values to total.", setting=place)
    numbers, result = hidden_field(), hidden_field()
    value: pl.Expr = pl.int_range(pl.len())
    dtype: pl.DataType = pl.Int64()
    if total.column:
        value, dtype = col(total.column), table.dtype(total.column)
    if total.column and total.function != "count":
        value, dtype = values_of(table, total.column, if_empty=pl.Float64())
    name, context = total.column or "", table.context
    limit = table.limit(name)
    overall = aggregate(
        total.function, value, dtype, context=context, limit=limit, column=name, setting=place
    )
    if settings.window == "whole_group":
        return table, within(overall, table, settings.group_by)
    if dtype == pl.String and total.function != "count":
        raise NodeError(
            f'Column "{total.column}" holds text, which has no {settings.window} {total.function}.',
            "Make the values numbers or dates with Change Type first.",
            setting=place,
        )
    if total.function in moving_totals.EXACT and (dtype.is_integer() or dtype.is_decimal()):
        window = moving_totals.Window(partial(_along, settings=settings, clock=clock))
        exact = moving_totals.EXACT[total.function](
            Amounts(value, dtype, context, name, limit, window)
        )
        return table, _in_groups(exact, table, settings, clock)
    table = table.with_hidden({numbers: moving_totals.as_numbers(total.function, value, dtype)})
    along = _along(total.function, pl.col(numbers), settings, clock)
    table = table.with_hidden({result: _in_groups(along, table, settings, clock)})
    checked = moving_totals.as_result(total.function, pl.col(result), dtype)
    if checked.overflowed is not None:
        table = table.fail_if(
            checked.overflowed,
            lambda large: NodeError(
                f'The sum of "{total.column}" is too large for its type in '
                f"{counted(large.count, 'row')}, first in row {large.first_row:,}.",
                "Change the column's type to number first.",
                setting=place,
            ),
        )
    return table, checked.value


def _along(
    function: moving_totals.Statistic,
    value: pl.Expr,
    settings: WindowTotalsSettings,
    clock: moving_totals.Clock | None,
) -> pl.Expr:
    """Compute the function over each row's window, for one group's rows in their order."""
    centred = settings.window == "centred"
    span = moving_totals.Span(
        settings.each_side if centred else settings.size, centred, settings.full_windows_only
    )
    if clock:
        return moving_totals.over_time(function, value, span, clock)
    return moving_totals.over_rows(function, value, None if settings.window == "running" else span)


def _in_groups(
    along: pl.Expr, table: Table, settings: WindowTotalsSettings, clock: moving_totals.Clock | None
) -> pl.Expr:
    if not clock:
        return within(along, table, settings.group_by, settings.order_by)
    along = over(along, [key_of(table, name) for name in settings.group_by], [clock.ticks])
    return pl.when(col(clock.column).is_not_null()).then(along)
