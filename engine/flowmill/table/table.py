"""A lazy table that remembers which of its columns are an input's, unchanged.

Nothing here computes rows. The engine stores row numbers for shared columns and values for the
others, or fuses the queries of several nodes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from dataclasses import field as dataclass_field
from pathlib import Path
from typing import Any

from flowmill._util.lazy_imports import pl
from flowmill._util.messages import NodeError, no_such_column
from flowmill.table.context import ColumnsUnknown, TableContext
from flowmill.table.fast_paths.grouping import (
    MIXED_SPELLINGS,
    checked_for_spellings,
    group_by_composed,
)
from flowmill.table.fast_paths.sorting import packed_key
from flowmill.table.formats import common_format, takes_same_formats
from flowmill.table.lineage import Origin, Rest, RowCount, Shared
from flowmill.table.names import (
    codes_field,
    col,
    column_name,
    field,
    hidden_field,
    is_hidden,
    with_column_names,
    with_field_names,
)
from flowmill.table.tally import Counted, Tally
from flowmill.values.dictionary import Words
from flowmill.values.ordering import sort_keys
from flowmill.values.types import canonical

_ROWS_WORTH_PACKING = 50_000


@dataclass(frozen=True, eq=False)
class Table:
    """A query for rows, with its columns' types and where each column came from."""

    frame: pl.LazyFrame
    schema: Mapping[str, pl.DataType]
    context: TableContext
    origins: Mapping[str, Origin] = dataclass_field(default_factory=dict)
    shared: Mapping[str, Shared] = dataclass_field(default_factory=dict)
    # For each column that rows were grouped by: its input, and its name there.
    group_keys: Mapping[str, tuple[int, str]] | None = None
    has_tallies: bool = False
    last_counted: Counted | None = None
    rest: Rest | None = None
    stacked: Sequence[Table] = ()
    # Reads a stored table again, with the named text columns as codes. See `with_codes`.
    in_codes: Callable[[Sequence[str]], pl.LazyFrame] | None = None
    # True while its columns are a stored table's: cheap to read again, and sure to be the same.
    is_stored: bool = False
    # Text columns that travel with their codes, each in its `codes_field`.
    coded: frozenset[str] = frozenset()
    rows: RowCount = dataclass_field(default_factory=RowCount)
    # A Parquet file that holds exactly these columns and rows, so that a copy of it can be kept.
    parquet_file: Path | None = None
    # How the columns that have a display format are shown, in Excel's codes, such as "0.0%".
    formats: Mapping[str, str] = dataclass_field(default_factory=dict)

    @classmethod
    def from_query(cls, context: TableContext, frame: pl.LazyFrame) -> Table:
        """Make a table of new columns from a Polars query."""
        dtypes = {name: t for name, t in frame.collect_schema().items() if not is_hidden(name)}
        if patterns := {name: field(name) for name in dtypes if field(name) != name}:
            frame = frame.rename(patterns)
        schema = {column_name(name): dtype for name, dtype in dtypes.items()}
        return cls(frame, schema, context)._with_canonical_types(schema)

    @classmethod
    def from_frame(cls, context: TableContext, frame: pl.DataFrame) -> Table:
        return cls.from_query(context, with_field_names(frame).lazy())

    @classmethod
    def from_batches(
        cls,
        context: TableContext,
        schema: Mapping[str, pl.DataType],
        read: Callable[[list[str]], Iterable[pl.DataFrame]],
        widen: bool = True,
    ) -> Table:
        """Make a table whose rows come from `read(columns)`, which gives at least those columns.

        It is called each time that the rows are needed, from another thread.
        """

        def scan(
            fields: list[str] | None, condition: pl.Expr | None, limit: int | None, _: int | None
        ) -> Iterator[pl.DataFrame]:
            # A batch without columns would not tell its number of rows.
            names = [column_name(name) for name in fields or ()] if fields is not None else schema
            columns = list(names) or sorted(schema, key=lambda n: schema[n] == pl.String)[:1]
            with context.responsible():
                for batch in read(columns):
                    context.check_stop()
                    if batch.columns != columns:
                        batch = pl.DataFrame([batch.get_column(name) for name in columns])
                    batch = with_field_names(batch if limit is None else batch.head(limit))
                    yield batch if condition is None else batch.filter(condition)
                    if limit is not None and (limit := limit - batch.height) <= 0:
                        return

        from polars.io.plugins import register_io_source

        frame = register_io_source(scan, schema={field(name): t for name, t in schema.items()})
        table = cls(frame, dict(schema), context)
        return table._with_canonical_types(schema) if widen else table

    @property
    def columns(self) -> list[str]:
        return list(self.schema)

    def dtype(self, column: str) -> pl.DataType:
        if column not in self.schema:
            raise no_such_column(column, self.schema)
        return self.schema[column]

    def dtype_of(self, value: pl.Expr) -> pl.DataType:
        return self._dtypes_of([value], {})[0]

    def _dtypes_of(
        self, values: Sequence[pl.Expr], hidden: Mapping[str, pl.DataType]
    ) -> list[pl.DataType]:
        """Work out types from those of the columns used, where they are all known.

        Asking the query makes Polars go through all of its earlier steps again.
        """
        names = {name for value in values for name in value.meta.root_names()}
        used = {name: self.schema.get(column_name(name), hidden.get(name)) for name in names}
        known = {name: dtype for name, dtype in used.items() if dtype is not None}
        has_selector = any(value.meta.has_multiple_outputs() for value in values)
        rows = self.frame if has_selector or len(known) < len(used) else pl.LazyFrame(schema=known)
        return rows.select(values).collect_schema().dtypes()

    def visible(self) -> pl.LazyFrame:
        """Give the query for the columns that users see. Name them with `col` and `field`."""
        return self.frame.select(field(name) for name in self.schema)

    def handed_to(self, context: TableContext) -> Table:
        """Give the same rows as another node's input, in the same query."""
        frame = self.frame.select(*map(field, self.schema), *map(codes_field, self.coded))
        return Table(
            frame, self.schema, context, coded=self.coded, rows=self.rows, formats=self.formats
        )

    def with_codes(self, columns: Sequence[str]) -> pl.LazyFrame:
        """Give the query with these text columns as codes, wherever their codes are at hand.

        Codes group twice as fast as text. They come from a stored dictionary, from a node that
        made an enum, or from the right table of a join.
        """
        if self.in_codes:
            return self.in_codes(columns)
        codes = [pl.col(codes_field(n)).alias(field(n)) for n in columns if n in self.coded]
        return self.frame.with_columns(codes) if codes else self.frame

    def with_enums(self) -> pl.LazyFrame:
        """Give the query with the text columns that were made as enums still so, to be stored."""
        dtypes = self.frame.collect_schema() if self.coded else {}
        enums = [name for name in self.coded if dtypes[codes_field(name)] == pl.Enum]
        return self.with_codes(enums) if enums else self.frame

    def limit(self, column: str) -> int | None:
        """Give a size that none of a column's integers exceeds, if that is known without reading.

        Decimals count in units of their last place: 12.50 is 1250.
        """
        shared = self.shared.get(column)
        if shared is None or self.dtype(column) not in (pl.Int64, pl.Decimal):
            return None
        stats = self.origins[shared.rows].stats
        return stats.limit(shared.column) if stats else None

    def words(self, column: str) -> Words | None:
        """Give a long text column's dictionary, if it is stored with a small one."""
        if (shared := self.shared.get(column)) is None or self.dtype(column) != pl.String:
            return None
        if (origin := self.origins[shared.rows]).stats is None:
            return None
        return origin.stats.words(shared.column, pl.col(shared.rows), origin.all_rows_in_order)

    def words_of(self, value: pl.Expr) -> Words | None:
        """Compute a row-wise expression for the `words` of the one column that it reads."""
        fields = set(value.meta.root_names())
        if len(fields) != 1 or (words := self.words(column_name(only := fields.pop()))) is None:
            return None
        return replace(words, values=words.values.to_frame(only).select(value).to_series())

    # Columns. The rows stay as they are.

    def with_columns(
        self, values: Mapping[str, pl.Expr], hidden: Mapping[str, pl.DataType] | None = None
    ) -> Table:
        """Add columns at the end, or replace those of the same name where they stand.

        `hidden` may give the types of the working columns that they use, which saves time.
        """
        aliased = [value.alias(field(name)) for name, value in values.items()]
        added = dict(zip(values, self._dtypes_of(aliased, hidden or {}), strict=True))
        return self._derive(
            frame=self.frame.with_columns(aliased),
            schema={**self.schema, **added},
            shared={name: s for name, s in self.shared.items() if name not in values},
            coded=self.coded.difference(values),
            formats={
                name: code
                for name, code in self.formats.items()
                if name not in added or takes_same_formats(self.schema[name], added[name])
            },
        )._with_canonical_types(added)

    def with_formats(self, formats: Mapping[str, str]) -> Table:
        """Set the display formats of some columns. An empty one takes a column's format away."""
        merged = {name: code for name, code in {**self.formats, **formats}.items() if code}
        return self if merged == self.formats else replace(self, formats=merged)

    def with_hidden(self, values: Mapping[str, pl.Expr]) -> Table:
        """Add working columns, named by `hidden_field`. The next `select` or `drop` ends them."""
        return self.prepared(lambda frame: frame.with_columns(**values))

    def prepared(self, query: Callable[[pl.LazyFrame], pl.LazyFrame]) -> Table:
        """Apply a query that only adds working columns."""
        return self._derive(frame=query(self.frame), is_stored=self.is_stored)

    def select(self, columns: Iterable[str]) -> Table:
        return self._relabel({name: name for name in columns})

    def drop(self, columns: Iterable[str]) -> Table:
        dropped = set(columns)
        return self.select(name for name in self.schema if name not in dropped)

    def rename(self, new_names: Mapping[str, str]) -> Table:
        old_names: dict[str, str] = {}
        for old in self.schema:
            new = new_names.get(old, old)
            if new in old_names:
                raise NodeError(
                    f'Columns "{old_names[new]}" and "{old}" would both be named "{new}".',
                    "Give one of them another name.",
                )
            old_names[new] = old
        return self._relabel(old_names)

    def _relabel(self, old_names: Mapping[str, str]) -> Table:
        schema = {new: self.dtype(old) for new, old in old_names.items()}
        if all(new == old for new, old in old_names.items()):
            # An expression for each column would be most of a node's time on a wide table.
            kept = [pl.col([field(name) for name in schema])]
        else:
            kept = [col(old).alias(field(new)) for new, old in old_names.items()]
        coded = {new: old for new, old in old_names.items() if old in self.coded}
        kept += [pl.col(codes_field(old)).alias(codes_field(new)) for new, old in coded.items()]

        def follow(facts: Mapping[str, Any]) -> dict[str, Any]:
            return {new: facts[old] for new, old in old_names.items() if old in facts}

        keys = None if self.group_keys is None else follow(self.group_keys)
        return self._derive(
            frame=self.frame.select(*kept, *self.origins),
            schema=schema,
            shared=follow(self.shared),
            coded=frozenset(coded),
            formats=follow(self.formats),
            group_keys=keys if len(keys or ()) == len(self.group_keys or ()) else None,
        )

    # Rows. The columns stay shared.

    def pick_rows(self, query: Callable[[pl.LazyFrame], pl.LazyFrame]) -> Table:
        """Apply any query that drops, reorders or repeats rows, and may add columns.

        It must pass on every column that it is given, unchanged: some are hidden row numbers.
        """
        frame = query(self.frame)
        fields = {field(name) for name in self.schema}
        added = {
            column_name(name): dtype
            for name, dtype in frame.collect_schema().items()
            if name not in fields and not is_hidden(name)
        }
        return self._with_rows(frame, {**self.schema, **added})._with_canonical_types(added)

    def filter(self, condition: pl.Expr) -> Table:
        return self._with_rows(self.frame.filter(condition), self.schema)

    def _with_rows(self, frame: pl.LazyFrame, schema: Mapping[str, pl.DataType]) -> Table:
        origins = {rows: replace(o, all_rows_in_order=False) for rows, o in self.origins.items()}
        return self._derive(frame=frame, schema=schema, origins=origins, rows=RowCount())

    def split(self, condition: pl.Expr) -> tuple[Table, Table]:
        """Split off the rows that meet a condition from all others. A missing one is not met."""
        kept = self.filter(condition)
        return kept, self.rest_after(kept, self.filter(~condition.fill_null(False)))

    def rest_after(self, taken: Table, rest: Table, partner: Table | None = None) -> Table:
        """Mark `rest` as the rows that `taken` lacks, or has without a partner's row, in order.

        The engine then finds them from row numbers alone.
        """
        rows, partner_rows = self._whole_input(), partner._whole_input() if partner else None
        if rows is None or (partner and not partner_rows) or len(self.shared) < len(self.schema):
            return rest
        return replace(rest, rest=Rest(taken, rows, partner_rows))

    def sort(self, columns: Sequence[str], descending: Sequence[bool] | bool = False) -> Table:
        """Sort the rows. Ties keep their order, and missing values come last."""
        downwards = [descending] * len(columns) if isinstance(descending, bool) else descending
        order = list(zip(columns, downwards, strict=True))
        keys = [(key, down) for n, down in order for key in sort_keys(col(n), self.dtype(n), down)]
        if (packed := self.packed_key(order)) is not None:
            keys = [(packed, False)]
        return self.pick_rows(
            lambda frame: frame.sort(
                [key for key, _ in keys],
                descending=[down for _, down in keys],
                nulls_last=True,
                maintain_order=True,
            )
        )

    def sort_as_stored(
        self, columns: Sequence[str], descending: Sequence[bool] | bool = False
    ) -> Table:
        """Sort as a database does: text by character code, and a missing value as the lowest."""
        downwards = [descending] * len(columns) if isinstance(descending, bool) else descending
        return self.pick_rows(
            lambda frame: frame.sort(
                map(col, columns), descending=downwards, nulls_last=downwards, maintain_order=True
            )
        )

    def packed_key(self, order: Sequence[tuple[str, bool]]) -> pl.Expr | None:
        """Make one sort key from (column, descends) pairs, if the table is long and stored."""
        if not order or not self.is_stored or (self.rows.known or 0) < _ROWS_WORTH_PACKING:
            return None
        return packed_key(self.context, self.frame, self.schema, order)

    def pair(
        self, right: Table, query: Callable[[pl.LazyFrame, pl.LazyFrame], pl.LazyFrame]
    ) -> Table:
        """Apply any query that puts rows of two tables side by side, as `pick_rows` does for one.

        The tables' column names must differ.
        """
        fresh = {rows: hidden_field() for rows in right.origins if rows in self.origins}
        both = self._derive(
            schema={**self.schema, **right.schema},
            origins={**self.origins, **{fresh.get(r, r): o for r, o in right.origins.items()}},
            shared={
                **self.shared,
                **{n: Shared(fresh.get(s.rows, s.rows), s.column) for n, s in right.shared.items()},
            },
            coded=self.coded | right.coded,
            formats={**self.formats, **right.formats},
            group_keys=None,
            has_tallies=self.has_tallies or right.has_tallies,
        )
        return both.pick_rows(lambda frame: query(frame, right.frame.rename(fresh)))

    @staticmethod
    def stack(tables: Sequence[Table]) -> Table:
        """Put one table below another, by column name. A name must have one type in all."""
        schema = {name: dtype for table in tables for name, dtype in table.schema.items()}
        frame = pl.concat([table.visible() for table in tables], how="diagonal", parallel=False)
        names = dict.fromkeys(name for table in tables for name in table.formats)
        formats = {name: common_format(t.formats.get(name, "") for t in tables) for name in names}
        return Table(frame, schema, tables[0].context, stacked=tuple(tables)).with_formats(formats)

    # New tables. Nothing stays shared.

    def query(self, query: Callable[..., pl.LazyFrame], *others: Table) -> Table:
        """Apply any Polars query to this table and to others."""
        return Table.from_query(self.context, query(*(t.visible() for t in (self, *others))))

    def group(self, keys: Sequence[str], values: Mapping[str, pl.Expr]) -> Table:
        """Make a row for each combination of keys, in the order of their first appearance."""
        aliased = [value.alias(field(name)) for name, value in values.items()]
        if keys:
            used = {name for value in aliased for name in value.meta.root_names()}
            only_keys = [name for name in keys if field(name) not in used]
            texts = [name for name in keys if self.dtype(name) == pl.String]
            if self.context.memo.get(MIXED_SPELLINGS):
                groups = group_by_composed(self.frame, keys, texts, aliased)
            else:
                rows = self.with_codes(only_keys)
                groups = rows.group_by(map(col, keys), maintain_order=True).agg(aliased)
                groups = checked_for_spellings(groups, texts, self.context)
            grouped = Table.from_query(self.context, groups)
        else:
            grouped = self.query(lambda rows: rows.select(aliased))
        return grouped.grouped_from(self, keys)

    def grouped_from(self, source: Table, keys: Sequence[str]) -> Table:
        """Note that each row sums up the rows of `source` with the same keys.

        The rows can then be traced, and the keys keep their formats.
        """
        table = self.with_formats({name: source.formats.get(name, "") for name in keys})
        if not source._whole_input() or any(name not in source.shared for name in keys):
            return table
        shared = {name: source.shared[name] for name in keys}
        origins = {name: (source.origins[s.rows].input, s.column) for name, s in shared.items()}
        return replace(table, group_keys=origins)

    # Counts and messages, computed in the same pass as the rows.

    def tally(
        self, condition: pl.Expr | None, example: pl.Expr | None = None
    ) -> tuple[Table, Tally]:
        """Count the rows that meet a condition; read the count in `context.afterwards`.

        Go on with the table that is returned: only rows that pass through it are counted.
        """
        tally = Tally()
        self.context.tallies.append(tally)
        inputs = [] if condition is None else [e for e in (condition, example) if e is not None]
        counted = Counted.of(
            self.frame, {tally: inputs}, self.context.check_stop, self.last_counted
        )
        return self._derive(frame=counted.frame, has_tallies=True, last_counted=counted), tally

    def warn_if(
        self, condition: pl.Expr, text: Callable[[Tally], str], example: pl.Expr | None = None
    ) -> Table:
        """Warn if any row meets the condition. `text` words it once the rows have passed."""
        table, tally = self.tally(condition, example)
        self.context.afterwards(lambda: self.context.warn(text(tally)) if tally.count else None)
        return table

    def fail_if(
        self,
        condition: pl.Expr,
        error: Callable[[Tally], NodeError],
        example: pl.Expr | None = None,
    ) -> Table:
        """Fail the node with `error` if any row meets the condition, once the rows have passed."""
        table, tally = self.tally(condition, example)

        def check() -> None:
            if tally.count:
                raise error(tally)

        self.context.afterwards(check)
        return table

    # Rows for a node that needs to see them. Frames given out have the users' column names.

    def collect(self) -> pl.DataFrame:
        """Compute all rows now. Before execution, the node's columns then count as unknown."""
        if self.context.columns_only:
            raise ColumnsUnknown
        return with_column_names(self.context.collect(self.visible()))

    def for_each_batch(self, take: Callable[[pl.DataFrame], object]) -> None:
        """Hand over the rows in order, in constant memory, on another thread."""
        self.context.drain(self.visible(), lambda batch: take(with_column_names(batch)))

    def _whole_input(self) -> str | None:
        whole = [rows for rows, origin in self.origins.items() if origin.all_rows_in_order]
        return whole[0] if whole else None

    def _derive(self, **changes: Any) -> Table:
        ended = {"rest": None, "stacked": (), "in_codes": None, "is_stored": False}
        return replace(self, parquet_file=None, **{**ended, **changes})

    def _with_canonical_types(self, dtypes: Mapping[str, pl.DataType]) -> Table:
        wide = {name: canonical(dtype, name) for name, dtype in dtypes.items()}
        casts = {name: dtype for name, dtype in wide.items() if dtype != dtypes[name]}
        if not casts:
            return self
        enums = {name for name in casts if dtypes[name] == pl.Enum}
        frame = self.frame.with_columns(
            *(col(name).cast(dtype) for name, dtype in casts.items()),
            *(col(name).alias(codes_field(name)) for name in enums),
        )
        return replace(self, frame=frame, schema={**self.schema, **casts}, coded=self.coded | enums)
