"""Formulas that give one value for each group of rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated

from pydantic import Field

from flowmill import Editor, FilledText, NodeError, Table, col, pl
from flowmill.sdk.formulas import Formulas, Options
from flowmill.sdk.tables import Tally, unused_name
from flowmill_nodes._common.new_columns import ColumnFormula
from flowmill_nodes._common.row_order import code_of, over


class GroupFormula(ColumnFormula):
    column: FilledText = Field(description="The name of the result.")
    formula: Annotated[FilledText, Editor("formula", only=("group",))] = Field(
        description="For example, SUMPRODUCT([Price], [Quantity]) / SUM([Quantity])."
    )


def group_formulas(
    table: Table, keys: Sequence[str], entries: Sequence[GroupFormula], taken: Sequence[str]
) -> tuple[Table, dict[str, pl.Expr]]:
    """Return the rows to group, and for each formula's name the expression to aggregate."""

    def window(value: pl.Expr, more_keys: Sequence[pl.Expr] = ()) -> pl.Expr:
        return over(value, [*codes, *more_keys], ())

    formulas = Formulas(table, Options(window=window, sums_up=True))
    codes = [formulas.work.column(code_of(table, name), _code_type(table, name)) for name in keys]
    results: dict[str, pl.Expr] = {}
    for place, entry in enumerate(entries):
        if entry.column in results or entry.column in taken:
            raise NodeError(
                f'Two columns of the result would be named "{entry.column}".',
                "Give this one another name.",
                setting=("formulas", place, "column"),
            )
        value = formulas.value(entry.formula, ("formulas", place, "formula"), entry.column)
        subject = f'The formula for "{entry.column}"'
        results[entry.column] = formulas.work.column(formulas.result(value, subject))
    differences = [
        formulas.work.column(result.ne_missing(window(result.first())))
        for result in results.values()
    ]
    rows = formulas.applied(*results.values(), *differences)
    for place, (name, differs) in enumerate(zip(results, differences, strict=True)):
        rows = rows.fail_if(differs, partial(_several_values, name, place))
    # Grouping drops working columns, so the results become columns beside the input's.
    columns: dict[str, str] = {}
    for name in results:
        columns[name] = unused_name(name, {*table.schema, *columns.values()})
    rows = rows.with_columns({columns[n]: r for n, r in results.items()}, formulas.work.dtypes)
    firsts = {name: col(column).first() for name, column in columns.items()}
    if not keys:
        for entry in entries:
            dtype = rows.dtype(columns[entry.column])
            empty = pl.lit(_without_rows(table, entry.formula).cast(dtype, strict=False)).first()
            firsts[entry.column] = pl.when(pl.len() > 0).then(firsts[entry.column]).otherwise(empty)
    return rows, firsts


def _code_type(table: Table, name: str) -> pl.DataType:
    return table.frame.select(code_of(table, name)).collect_schema().dtypes()[0]


def _without_rows(table: Table, formula: str) -> pl.Series:
    """Compute a formula's one value for a group without rows, in which a count is 0.

    A row of missing values carries the result, and each sum or count in it covers no row.
    """

    def window(value: pl.Expr, _keys: Sequence[pl.Expr] = ()) -> pl.Expr:
        used = {name: formulas.work.dtypes[name] for name in value.meta.root_names()}
        return pl.lit(pl.DataFrame(schema=used).select(value).to_series()).first()

    # The copy keeps this row's messages from the user.
    context = replace(table.context, memo=dict(table.context.memo))
    carrier = Table.from_frame(context, pl.DataFrame(schema=table.schema or {"": pl.Null}).clear(1))
    formulas = Formulas(carrier, Options(window=window, sums_up=True))
    result = formulas.value(formula).expr
    return formulas.work.prepared(carrier.frame, [result]).select(result).collect().to_series()


def _several_values(name: str, place: int, tally: Tally) -> NodeError:
    return NodeError(
        f'The formula for "{name}" gives different values within a group, first in row '
        f"{tally.first_row:,}.",
        "Put each column inside a function such as SUM or MAX, or group by it.",
        setting=("formulas", place, "formula"),
    )
