"""Reads files whose columns have types already, batch by batch and only the columns in use."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, TypeVar

from pydantic import Field

from flowmill import Hints, InputFile, Node, NodeError, NodeSettings, Table, TablePort, np, pa, pl
from flowmill_nodes._io.coded_columns import Decoder, period_decoders, range_index
from flowmill_nodes._io.nested import ListsToExpand, check_depth, tell_about_lists
from flowmill_nodes._io.nested.typed import Flattener
from flowmill_nodes._io.reading.file_kind import check_kind
from flowmill_nodes._io.reading.header import unique_names
from flowmill_nodes._io.reading.open_errors import cannot_open
from flowmill_nodes._io.reading.type_changes import compare_with_last_run


@dataclass(frozen=True)
class TypedFile:
    """An open file with an Arrow schema."""

    schema: pa.Schema
    row_count: int | None
    # Gives batches with the columns at these positions.
    batches: Callable[[list[int]], Iterable[pa.RecordBatch]]

    def decoded(self, decoders: Mapping[int, Decoder]) -> TypedFile:
        """Give the file with the columns at these positions decoded."""
        schema = self.schema
        for position, decode in decoders.items():
            stored = schema.field(position)
            schema = schema.set(
                position, pa.field(stored.name, decode(pa.nulls(0, stored.type)).type)
            )

        def batches(positions: list[int]) -> Iterator[pa.RecordBatch]:
            for batch in self.batches(positions):
                columns = zip(positions, batch.columns, strict=True)
                values = [decoders[n](cells) if n in decoders else cells for n, cells in columns]
                yield pa.RecordBatch.from_arrays(values, batch.schema.names)

        return TypedFile(schema, self.row_count, batches) if decoders else self

    def with_range_index(self) -> TypedFile:
        """Give the file with a last column for an index that pandas has only described."""
        index, last = range_index(self.schema), len(self.schema)
        # Other programs keep the description when they leave rows out.
        if not (index and last) or len(index[1]) != self.row_count:
            return self
        name, numbers = index

        def batches(positions: list[int]) -> Iterator[pa.RecordBatch]:
            stored, rest = [n for n in positions if n != last], numbers
            for batch in self.batches(stored or [0]):
                own, rest = rest[: len(batch)], rest[len(batch) :]
                if last in positions:
                    values = pa.array(np.arange(own.start, own.stop, own.step, dtype=np.int64))
                    batch = batch.append_column(name, values)
                yield batch if stored else batch.select([name])

        return TypedFile(self.schema.append(pa.field(name, pa.int64())), self.row_count, batches)


class TypedFileSettings(NodeSettings):
    path: InputFile = Field(title="File", description="The file to read.")
    expand: ListsToExpand = Field(default_factory=list)


SettingsT = TypeVar("SettingsT", bound=TypedFileSettings)


class TypedFileSource(Node[SettingsT]):
    """The base of the nodes that read a file with typed columns."""

    section = "Sources"
    outputs = (TablePort("table"),)
    hints = Hints(streamable=True)
    format_name: ClassVar[str]

    @staticmethod
    def open(path: Path) -> TypedFile:
        raise NotImplementedError

    @classmethod
    def summary(cls, settings: SettingsT) -> str:
        return settings.path.name

    @classmethod
    def choices(cls, settings: SettingsT, setting: str) -> Sequence[str]:
        with _reading(settings.path, cls.format_name):
            flattener = _Layout(cls.open(settings.path).schema, settings.expand).flattener
        return [*flattener.expanded, *flattener.lists_as_text]

    def locate(self, settings: SettingsT, row: int) -> str:
        return "" if settings.expand else f"row {row + 1:,} of {settings.path.name}"

    def build(self, settings: SettingsT) -> Table:
        context, path = self.context, settings.path
        context.watch(path)
        check_kind(path, self.opens)
        with _reading(path, self.format_name):
            file = self.open(path)
            file = file.decoded(period_decoders(file.schema)).with_range_index()
            layout = _Layout(file.schema, settings.expand)
        if not layout.schema:
            raise NodeError(
                f'"{path.name}" has no columns.', "Choose another file.", setting="path"
            )
        flattener = layout.flattener
        tell_about_lists(context, settings.expand, flattener.expanded, [*flattener.lists_as_text])
        if columns := ", ".join(flattener.bytes_as_text):
            context.info(f"Binary values are given as hexadecimal text in: {columns}.")

        def batches(names: list[str]) -> Iterator[tuple[pl.DataFrame, int]]:
            positions = layout.positions_for(names)
            for batch in file.batches(positions):
                yield layout.flat(positions, batch[: context.sample_rows]), len(batch)

        return self.table_of(path, layout.schema, batches, file.row_count)

    def table_of(
        self,
        path: Path,
        schema: Mapping[str, pl.DataType],
        batches: Callable[[list[str]], Iterable[tuple[pl.DataFrame, int]]],
        row_count: int | None,
    ) -> Table:
        """Make a table of batches, each paired with the number of file rows behind it."""
        context = self.context

        def read(names: list[str]) -> Iterator[pl.DataFrame]:
            done, sample = 0, context.sample_rows
            with _reading(path, self.format_name):
                for batch, rows in batches(names):
                    context.progress(done / row_count if row_count else None)
                    yield batch if sample is None else batch.head(sample - done)
                    done += rows
                    if sample is not None and done >= sample:
                        return

        table = Table.from_batches(context, schema, read)
        if context.sample_rows is None:
            # A column that the file gives no type has no values either.
            types = {name: table.dtype(name) for name in schema if schema[name] != pl.Null}
            context.afterwards(lambda: compare_with_last_run(context, types))
        return table


class _Layout:
    """The mapping from a file's columns to the table's."""

    def __init__(self, stored: pa.Schema, expand: Sequence[str]) -> None:
        names = stored.names
        self._names = names if all(names) and len({*names}) == len(names) else unique_names(names)
        self._positions: dict[str, int] = {}
        self._decide_rows: set[int] = set()
        self.flattener = Flattener(self._names, expand)
        self.schema: dict[str, pl.DataType] = {}
        for position, (name, column) in enumerate(zip(self._names, stored, strict=True)):
            expanded = len(self.flattener.expanded)
            empty = pl.DataFrame({name: _series(name, pa.nulls(0, column.type))})
            flat = self.flattener.flatten(empty).schema
            self.schema |= flat
            self._positions |= dict.fromkeys(flat, position)
            if len(self.flattener.expanded) > expanded:
                self._decide_rows.add(position)

    def positions_for(self, names: Sequence[str]) -> list[int]:
        return sorted({self._positions[name] for name in names} | self._decide_rows)

    def flat(self, positions: Sequence[int], batch: pa.RecordBatch) -> pl.DataFrame:
        names = (self._names[position] for position in positions)
        columns = zip(names, batch.columns, strict=True)
        return self.flattener.flatten(
            pl.DataFrame({n: _series(n, values) for n, values in columns})
        )


def read_errors() -> tuple[type[BaseException], ...]:
    """List what pyarrow and Polars raise for a file that they cannot read."""
    polars = pl.exceptions
    return OSError, UnicodeError, pa.ArrowException, polars.PolarsError, polars.PanicException


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    try:
        path.open("rb").close()
    except OSError as error:
        raise cannot_open(path, error) from error
    try:
        yield
    except read_errors() as error:
        raise NodeError(
            f'"{path.name}" is damaged, or is no {kind} file ({str(error).splitlines()[0]}).',
            "Check that it is the right file, and that it was copied completely.",
            setting="path",
        ) from error


def _series(name: str, values: pa.Array) -> pl.Series:
    if getattr(values.type, "extension_name", "") == "arrow.uuid":
        digits = pl.Series(values.storage).bin.encode("hex")
        return digits.str.replace("(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")
    plain = _plain_type(values.type, name, 0)
    return pl.Series(values if plain == values.type else values.cast(plain))


def _plain_type(kind: pa.DataType, column: str, depth: int) -> pa.DataType:
    """Choose a type for the same values that Polars can hold."""
    check_depth(depth)
    types = pa.types

    def plain(inner: pa.DataType) -> pa.DataType:
        return _plain_type(inner, column, depth + 1)

    if isinstance(kind, pa.BaseExtensionType):
        return plain(kind.storage_type)
    if types.is_dictionary(kind):
        return plain(kind.value_type)
    if types.is_struct(kind):
        parts = [part.with_type(plain(part.type)) for part in kind]
        if len({part.name for part in parts}) == len(parts):
            return pa.struct(parts)
    elif (
        types.is_map(kind)
        or types.is_list(kind)
        or types.is_large_list(kind)
        or types.is_fixed_size_list(kind)
    ):
        return pa.large_list(plain(kind.field(0).type))
    elif types.is_decimal(kind):
        fits = 0 <= kind.scale <= kind.precision <= 38
        return pa.decimal128(kind.precision, kind.scale) if fits else pa.large_string()
    elif types.is_timestamp(kind) and re.match(r"[+-]", kind.tz or ""):
        return pa.timestamp(kind.unit, "UTC")
    elif types.is_float16(kind):
        return pa.float32()
    elif types.is_date64(kind):
        return pa.date32()
    elif not (types.is_nested(kind) or types.is_interval(kind)):
        return kind
    raise NodeError(
        f'Column "{column}" holds values of the kind {kind}, which a table cannot hold.',
        "Have it exported as text, numbers or dates.",
    )
