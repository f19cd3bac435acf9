"""Converts columns that are to be stacked to one type, and warns of what that changes."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from flowmill import Fix, Table, col, counted, pl
from flowmill.sdk.tables import empty_columns
from flowmill.sdk.values import Overflow, all_missing, changed_by, type_name


def one_type(
    columns: Sequence[tuple[Table, str]], overflow: Overflow
) -> tuple[pl.DataType, list[str]]:
    """Find a type for all the columns. If they only fit as text, also name their types."""
    dtypes = [table.dtype(name) for table, name in columns]
    dtype = overflow.common_type(dtypes)
    texts = [(table, name) for table, name in columns if table.dtype(name) == pl.String]
    # An empty column is read as text, which must not turn the others' numbers into text.
    if dtype is None and all(empty_columns(table, [name]) for table, name in texts):
        dtypes = [dtype for dtype in dtypes if dtype != pl.String]
        dtype = overflow.common_type(dtypes)
    if dtype is not None:
        return dtype, []
    return pl.String(), list(dict.fromkeys(type_name(dtype) for dtype in dtypes))


def converted(
    table: Table,
    dtypes: dict[str, pl.DataType],
    overflow_of: Callable[[str], Overflow],
    where: str = "",
) -> Table:
    """Convert a table's columns to these types. `where` names the table in a warning."""
    changes = {name: t for name, t in dtypes.items() if table.schema.get(name, t) != t}
    values: dict[str, pl.Expr] = {}
    for name, dtype in changes.items():
        source = table.dtype(name)
        if source == pl.String:
            values[name] = all_missing(col(name), dtype)
            continue
        values[name] = overflow_of(name).convert(col(name), source, dtype)
        if not dtype.is_decimal():
            advice = " To keep every digit, change the columns to text first."
            table = warn_of_lost_digits(table, name, dtype, where, advice)
    return table.with_columns(values) if values else table


def warn_of_lost_digits(
    table: Table, name: str, dtype: pl.DataType, where: str = "", advice: str = ""
) -> Table:
    """Warn of the values of a column that its new type cannot hold exactly."""
    if (changed := changed_by(col(name), table.dtype(name), dtype)) is None:
        return table
    return table.warn_if(
        changed,
        lambda tally: (
            f'Column "{name}"{where} became {type_name(dtype)}, which cannot hold '
            f"{counted(tally.count, 'value')} exactly, such as {tally.first_value} in row "
            f"{tally.first_row:,}.{advice}"
        ),
        col(name),
    )


def in_one_type(table: Table, names: Sequence[str], fix: Fix | None = None) -> Table:
    """Convert these columns to one type, so that their values can share a column."""
    overflow = Overflow(table.context, "the chosen columns")
    dtype, mixed = one_type([(table, name) for name in names], overflow)
    if mixed:
        kinds = []
        for kind in mixed:
            first, *more = (name for name in names if type_name(table.dtype(name)) == kind)
            kinds.append(f'{kind} in "{first}"' + (f" and {len(more):,} more" if more else ""))
        table.context.warn(
            f"The values became text, because the columns' types differ: {', '.join(kinds)}. "
            "To calculate with them, choose columns of one type.",
            fix,
        )
    return converted(table, dict.fromkeys(names, dtype), lambda _: overflow)
