from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Literal

from pydantic import Field

from flowmill import Hints, Node, NodeError, NodeSettings, Table, TablePort, col, counted, pl
from flowmill.sdk.tables import Tally, hidden_field, unused_name
from flowmill.sdk.values import MOMENTS
from flowmill_nodes._common.conversion import Conversion, converted, has_failed
from flowmill_nodes._common.new_columns import refuse_repeats


class ChangeTypeSettings(NodeSettings):
    columns: list[Conversion] = Field(min_length=1, description="The columns and their new types.")
    if_unreadable: Literal["make_missing", "remove_row", "fail"] = Field(
        "make_missing", description="What to do with a value that cannot be converted."
    )


class ChangeType(Node[ChangeTypeSettings]):
    """Convert columns to other types, such as text to numbers or dates.

    A value that cannot be converted is counted in a warning. Its row also goes to the second output
    as it came in, with a column that names the problem.

    Choose decimal for amounts. A decimal is exact, while a number holds about 15 digits, and longer
    text is rounded with a warning. Integers and decimals are rounded as in a spreadsheet, so 2.7
    becomes 3, with a warning unless you choose a rounding. You are also warned if the decimal mark
    could be a point or a comma, as when all values look like 1,234.

    A number becomes a date if it looks like 20240131, or is a spreadsheet's day number from 1906 to
    2173. Any other, such as 202403, needs a format. A number that becomes a duration counts
    seconds. If day and month could be either way round, you are asked for their order.

    A time with an offset, such as +02:00, keeps its own day as a date, and is converted to UTC as a
    datetime. To convert times that have no zone, say which zone they are in.
    """

    title = "Change Type"
    icon = "swap-horizontal"
    keywords = (
        *("convert", "cast", "string to number", "string to date", "datetime", "time zone"),
        *("data type", "using locale", "number to string", "auto field", "value"),
        *("string to date&time", "remove errors"),
    )
    inputs = (TablePort("table"),)
    outputs = (TablePort("table"), TablePort("failures"))
    hints = Hints(streamable=True)

    @classmethod
    def summary(cls, settings: ChangeTypeSettings) -> str:
        return ", ".join(f"{entry.column} → {entry.type}" for entry in settings.columns)

    def build(self, settings: ChangeTypeSettings, table: Table) -> tuple[Table, Table]:
        refuse_repeats([entry.column for entry in settings.columns], "columns")
        values: dict[str, pl.Expr] = {}
        results, failed, problems, tallies = {}, [], [], []
        for n, entry in enumerate(settings.columns):
            table, values[hidden_field()] = converted(table, entry, ("columns", n))
        table = table.with_hidden(values)
        for name, entry in zip(values, settings.columns, strict=True):
            dtype, results[entry.column] = table.dtype(entry.column), pl.col(name)
            failed.append(has_failed(table, entry.column, pl.col(name)))
            problems.append(pl.when(failed[-1]).then(pl.lit(f"{entry.column}: not {entry.type}")))
            table, tally = table.tally(failed[-1], example=col(entry.column))
            self.context.afterwards(partial(self._report, tally, entry, settings, dtype))
            tallies.append(tally)
        any_failed = pl.any_horizontal(failed)
        problem = pl.concat_str(problems, separator="; ", ignore_nulls=True)
        failures = table.pick_rows(lambda rows: _failed_rows(rows, any_failed, table, tallies))
        failures = failures.with_columns({unused_name("Problem", table.schema): problem})
        kept = table.filter(~any_failed) if settings.if_unreadable == "remove_row" else table
        return kept.with_columns(results), failures

    def _report(
        self, failed: Tally, entry: Conversion, settings: ChangeTypeSettings, dtype: pl.DataType
    ) -> None:
        if not failed.count:
            return
        problem = (
            f'{counted(failed.count, "value")} of "{entry.column}" could not be converted to '
            f'{entry.type}, first in row {failed.first_row:,}: "{str(failed.first_value)[:80]}".'
        )
        if dtype.is_numeric() and entry.type in MOMENTS and not entry.format:
            problem += ' To read such a number, give its format, such as "yyyymm" for 202403.'
        if settings.if_unreadable == "fail":
            raise NodeError(problem, "Correct the values or the format, or let such values pass.")
        outcome = "removed" if settings.if_unreadable == "remove_row" else "left with a gap"
        self.context.warn(f"{problem} Such rows are {outcome}, and listed on the second output.")


def _failed_rows(
    rows: pl.LazyFrame, failed: pl.Expr, table: Table, tallies: list[Tally]
) -> pl.LazyFrame:
    """Select the failed rows, without converting again if the first output met no failure."""

    def scan(
        fields: list[str] | None, condition: pl.Expr | None, limit: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        if any(tally.count or tally.rows_seen != table.rows.value for tally in tallies):
            failures = rows.filter(failed).slice(0, limit)
            failures = failures if condition is None else failures.filter(condition)
            yield table.context.collect(failures.select(fields) if fields else failures)

    from polars.io.plugins import register_io_source

    if table.context.streamed:
        return rows.filter(failed)
    return register_io_source(scan, schema=rows.collect_schema())
