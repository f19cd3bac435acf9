"""Formulas that give one value for each group of rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, NoReturn

from pydantic import Field

from flowmill import Editor, FilledText, NodeError, Table, col, pl
from flowmill.sdk.formulas import Formulas, Options, columns_in, with_formula
from flowmill.sdk.tables import Tally, unused_name
from flowmill_nodes._common.aggregation import grouped
from flowmill_nodes._common.new_columns import ColumnFormula
from flowmill_nodes._common.row_order import code_of, over


class GroupFormula(ColumnFormula):
    column: FilledText = Field(description="The name of the result.")
    formula: Annotated[FilledText, Editor("formula", only=("group",))] = Field(
        description="For example, SUMPRODUCT([Price], [Quantity]) / SUM([Quantity])."
    )


def grouped_with_formulas(
    table: Table, keys: Sequence[str], values: dict[str, pl.Expr], entries: Sequence[GroupFormula]
) -> Table:
    """Group with these calculations and formulas.

    A formula that reads an earlier result is computed after grouping, and any other before.
    """
    names = [*keys, *values]
    on_rows: dict[int, GroupFormula] = {}
    for place, entry in enumerate(entries):
        if entry.column in names:
            raise NodeError(
                f'Two columns of the result would be named "{entry.column}".',
                "Give this one another name.",
                setting=("formulas", place, "column"),
            )
        if not _reads_results(entry.formula, table, names):
            on_rows[place] = entry
        names.append(entry.column)
    rows, results = _from_rows(table, keys, on_rows) if on_rows else (table, {})
    groups = grouped(rows, keys, values | results).grouped_from(table, keys)
    for place, entry in enumerate(entries):
        if place not in on_rows:
            groups = _from_results(groups, table, entry, place)
    return groups.select(names)


def _reads_results(formula: str, table: Table, results: Sequence[str]) -> bool:
    """Tell whether a formula names a result. A name that the input has too does not decide it."""
    return any(name in results and name not in table.schema for name in columns_in(formula))


def _from_results(groups: Table, table: Table, entry: GroupFormula, place: int) -> Table:
    setting = ("formulas", place, "formula")

    def refuse(*_: object) -> NoReturn:
        raise NodeError(
            f'The formula for "{entry.column}" uses a result, so it cannot also go through rows.',
            'Add the sum or count that it needs under "Calculate", and use that by its name. For a '
            "share of all groups, add a Formula node.",
            setting=setting,
        )

    if any(n in table.schema and n not in groups.schema for n in columns_in(entry.formula)):
        refuse()
    options = Options(window=refuse, sums_up=True)
    return with_formula(groups, entry.column, entry.formula, setting, options)


def _from_rows(
    table: Table, keys: Sequence[str], entries: Mapping[int, GroupFormula]
) -> tuple[Table, dict[str, pl.Expr]]:
    """Return the rows to group, and for each formula's name the expression to aggregate."""

    def window(value: pl.Expr, more_keys: Sequence[pl.Expr] = ()) -> pl.Expr:
        return over(value, [*codes, *more_keys], ())

    formulas = Formulas(table, Options(window=window, sums_up=True))
    codes = [formulas.work.column(code_of(table, name), _code_type(table, name)) for name in keys]
    results: dict[str, pl.Expr] = {}
    for place, entry in entries.items():
        value = formulas.value(entry.formula, ("formulas", place, "formula"), entry.column)
        subject = f'The formula for "{entry.column}"'
        results[entry.column] = formulas.work.column(formulas.result(value, subject))
    differences = [
        formulas.work.column(result.ne_missing(window(result.first())))
        for result in results.values()
    ]
    rows = formulas.applied(*results.values(), *differences)
    for place, name, differs in zip(entries, results, differences, strict=True):
        rows = rows.fail_if(differs, partial(_several_values, name, place))
    # Grouping drops working columns, so the results become columns beside the input's.
    columns: dict[str, str] = {}
    for name in results:
        columns[name] = unused_name(name, {*table.schema, *columns.values()})
    rows = rows.with_columns({columns[n]: r for n, r in results.items()}, formulas.work.dtypes)
    firsts = {name: col(column).first() for name, column in columns.items()}
    if not keys:
        for entry in entries.values():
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
