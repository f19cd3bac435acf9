"""The rows on show: a kept table or a preview, whole or picked by row numbers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from propcache import cached_property

from flowmill._util.lazy_imports import pl
from flowmill.formula.display import displayed
from flowmill.sdk.context import Context
from flowmill.store.blocks import PART_ROWS
from flowmill.store.stored_table import StoredTable
from flowmill.table.lineage import RowCount
from flowmill.table.table import Table
from flowmill.values.text import as_text
from flowmill.values.types import TypeName, type_name

_CELLS_PER_BATCH = 4_000_000
_MOST_DAYS = 90_000_000
_OUT_OF_RANGE = "out of range"


@dataclass(frozen=True, eq=False)
class Rows:
    """A table's rows in the selection and order in which the grid shows them."""

    table: StoredTable | pl.DataFrame
    # Counted from 0, in the order shown. None for all rows as they are.
    numbers: pl.Series | None = None
    # A preview's display formats. A kept table knows its own.
    preview_formats: Mapping[str, str] = field(default_factory=dict)

    @property
    def total(self) -> int:
        return self.table.rows if isinstance(self.table, StoredTable) else self.table.height

    @property
    def count(self) -> int:
        return self.total if self.numbers is None else len(self.numbers)

    @cached_property
    def types(self) -> Mapping[str, TypeName]:
        if isinstance(self.table, StoredTable):
            return self.table.types
        return {name: type_name(dtype) for name, dtype in self.table.schema.items()}

    @cached_property
    def formats(self) -> Mapping[str, str]:
        return self.table.formats if isinstance(self.table, StoredTable) else self.preview_formats

    @cached_property
    def columns(self) -> Sequence[str]:
        return list(self.types)

    def number_of(self, place: int) -> int:
        """Return the number of the table's row that is shown at a place."""
        return place if self.numbers is None else int(self.numbers[place])

    def place_of(self, number: int) -> int | None:
        return number if self.numbers is None else self.numbers.index_of(number)

    def unsorted(self) -> Rows:
        """Return the same rows in the table's order, in which they are read fastest."""
        if self.numbers is None or self.count == self.total:
            return replace(self, numbers=None)
        return replace(self, numbers=self.numbers.sort())

    def read(self, places: range, columns: Sequence[str]) -> pl.DataFrame:
        table, start, count = self.table, places.start, len(places)
        numbers = None if self.numbers is None else self.numbers.slice(start, count)
        if not isinstance(table, StoredTable):
            whole = map(table.get_column, columns)
            picked = (c.slice(start, count) if numbers is None else c[numbers] for c in whole)
            return pl.DataFrame({column.name: column for column in picked})
        if numbers is None:
            return table.page(start, count, columns)
        return table.take(numbers, columns)

    def texts(self, places: range, column: str, longest: int = 0) -> list[str | None]:
        """Write a column's values with all their digits, cutting text at `longest` characters."""
        values = self.read(places, [column]).to_series().alias("value")
        text = shown_text(pl.col("value"), values.dtype)
        if longest and values.dtype == pl.String:
            start = text.str.head(longest)
            is_cut = start.str.len_bytes() < text.str.len_bytes()
            text = pl.when(is_cut).then(start + "…").otherwise(start)
        return values.to_frame().select(text).to_series().to_list()

    def formatted(self, places: range, column: str) -> list[str | None]:
        """Write the values of a column that has a display format, but no date out of range."""
        values = self.read(places, [column]).to_series().alias("value")
        is_written = shown_text(pl.col("value"), values.dtype) != _OUT_OF_RANGE
        values = values.to_frame().select(pl.when(is_written).then("value")).to_series()
        return displayed(values, self.formats[column]).to_list()

    def as_table(self, context: Context) -> Table:
        def read(columns: list[str]) -> Iterator[pl.DataFrame]:
            size = max(min(PART_ROWS, _CELLS_PER_BATCH // len(columns)), 1)
            for start in range(0, self.count, size):
                yield self.read(range(start, start + size), columns)

        table = Table.from_batches(context, self.table.schema, read)
        return replace(table, rows=RowCount(self.count), is_stored=True)


def shown_text(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Write values as `as_text` does, but name NaN and dates out of range."""
    if dtype.is_float():
        return pl.when(value.is_nan()).then(pl.lit("NaN")).otherwise(as_text(value, dtype))
    if dtype in (pl.Date, pl.Datetime("us", getattr(dtype, "time_zone", None))):
        # Databases store "infinity" as the largest count, on which Polars panics.
        limit = _MOST_DAYS if dtype == pl.Date else _MOST_DAYS * 86_400 * 10**6
        is_beyond = ~value.to_physical().is_between(-limit, limit)
        within = value.to_physical().clip(-limit, limit).cast(dtype)
        return pl.when(is_beyond).then(pl.lit(_OUT_OF_RANGE)).otherwise(as_text(within, dtype))
    return as_text(value, dtype)
