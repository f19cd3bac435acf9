from __future__ import annotations

from typing import Literal

from pydantic import Field

from flowmill import Node, NodeError, NodeSettings, Table, TablePort, col, counted, pl
from flowmill.table.names import hidden_field, unused_name
from flowmill.table.tally import Tally
from flowmill.values.aggregates import without_nan
from flowmill_nodes.columns._converting import Conversion, converted
from flowmill_nodes.columns._new_columns import refuse_repeats


class ChangeTypeSettings(NodeSettings):
    columns: list[Conversion] = Field(min_length=1, description="The columns and their new types.")
    if_unreadable: Literal["make_missing", "remove_row", "fail"] = Field(
        "make_missing", description="What to do with a value that cannot be converted."
    )


class ChangeType(Node[ChangeTypeSettings]):
    """Convert columns to other types, such as text to numbers or dates.

    A value that cannot be converted is never dropped in silence: it is counted in a warning, and
    its row leaves by the second output as it came in, with a column that names the problem.

    Numbers are rounded to integers and decimals as a spreadsheet rounds, so 2.7 gives 3, with a
    warning unless you choose a rounding. A number becomes a date as a spreadsheet's day number
    or as 20240131, and a duration as seconds. Where day and month could be either way round,
    you are asked for their order. Times with an offset keep their own day as dates, and become
    UTC as datetimes. To convert times without a zone, say which zone they are in.
    """

    type = "change_type"
    title = "Change Type"
    section = "Columns"
    icon = "swap-horizontal"
    keywords = ("convert", "cast", "string to number", "string to date", "datetime", "time zone")
    inputs = (TablePort("table"),)
    outputs = (TablePort("table"), TablePort("failures"))
    streamable = True

    @classmethod
    def summary(cls, settings: ChangeTypeSettings) -> str:
        return ", ".join(f"{entry.column} → {entry.type}" for entry in settings.columns)

    def build(self, settings: ChangeTypeSettings, table: Table) -> tuple[Table, Table]:
        refuse_repeats([entry.column for entry in settings.columns], "columns")
        results, failed, problems = {}, [], []
        for n, entry in enumerate(settings.columns):
            table, value = converted(table, entry, ("columns", n))
            table = table.with_hidden({(name := hidden_field()): value})
            results[entry.column] = pl.col(name)
            failed.append(_has_text(table, entry.column, where=pl.col(name).is_null()))
            problems.append(pl.when(failed[-1]).then(pl.lit(f"{entry.column}: not {entry.type}")))
            table = _reported(table, failed[-1], entry, settings)
        any_failed = pl.any_horizontal(failed)
        problem = pl.concat_str(problems, separator="; ", ignore_nulls=True)
        failures = table.filter(any_failed)
        failures = failures.with_columns({unused_name("Problem", table.schema): problem})
        kept = table.filter(~any_failed) if settings.if_unreadable == "remove_row" else table
        return kept.with_columns(results), failures


def _has_text(table: Table, column: str, where: pl.Expr) -> pl.Expr:
    if table.dtype(column) != pl.String:
        return where & without_nan(col(column), table.dtype(column)).is_not_null()
    return pl.when(where).then(col(column)).str.contains(r"\S").fill_null(False)


def _reported(
    table: Table, failed: pl.Expr, entry: Conversion, settings: ChangeTypeSettings
) -> Table:
    def problem(found: Tally) -> str:
        return (
            f'{counted(found.count, "value")} of "{entry.column}" could not be converted to '
            f'{entry.type}, first in row {found.first_row:,}: "{str(found.first_value)[:80]}".'
        )

    given = col(entry.column)
    if settings.if_unreadable == "fail":
        remedy = "Correct the values or the format, or choose what to do with unreadable values."
        return table.fail_if(failed, lambda found: NodeError(problem(found), remedy), given)
    outcome = "removed" if settings.if_unreadable == "remove_row" else "left with a missing value"
    return table.warn_if(
        failed, lambda found: f"{problem(found)} Such rows are {outcome}; see Failures.", given
    )
