from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from flowmill import Editor, ProjectPath, Table, pa, pl
from flowmill_nodes._io.coded_columns import (
    dates_as_text,
    has_infinite_dates,
    interval_decoder,
    range_index,
)
from flowmill_nodes._io.typed_files import (
    TypedFile,
    TypedFileSettings,
    TypedFileSource,
    read_errors,
)

_ENDINGS = (".parquet", ".pq")
_ROWS_AT_ONCE = 400_000
_CELLS_AT_ONCE = 4_000_000
_STORED_BYTES_AT_ONCE = 16 * 2**20
_LEAST_BYTES_TO_COPY = 2**20
_MOST_COLUMNS_TO_COPY = 500
_MOST_GROUP_ROWS_TO_COPY = 8_000_000


class ParquetSourceSettings(TypedFileSettings):
    path: Annotated[ProjectPath, Editor("input_file", only=_ENDINGS)] = Field(
        title="File", description="The Parquet file to read."
    )


class ParquetSource(TypedFileSource[ParquetSourceSettings]):
    """Read a Parquet file, with the types that it states.

    A record's fields become columns such as "address.city". A list becomes JSON text, or a row
    for each item if you expand it. Binary values become hexadecimal text.
    """

    type = "parquet_source"
    title = "Parquet Source"
    icon = "database-import-outline"
    keywords = ("Parquet Reader", "Input Data", "open", "import", "read")
    opens = _ENDINGS
    format_name = "Parquet"

    def build(self, settings: ParquetSourceSettings) -> Table:
        """Read plain files with Polars, which is twice as fast, and others with pyarrow."""
        path, context = settings.path, self.context
        if settings.expand or not path.is_file() or not _has_plain_columns(path):
            return super().build(settings)
        # A copy that is kept is hashed anyway.
        (context.watch if context.streamed else context.watch_chunks)(path)
        rows = _scan(path)
        row_count = rows.select(pl.len()).collect().item()

        def batches(names: list[str]) -> Iterator[tuple[pl.DataFrame, int]]:
            chosen = rows.select(pl.nth([places[name] for name in names]))
            if context.sample_rows is not None:
                chosen = chosen.head(context.sample_rows)
            size = _rows_at_once(len(names), path.stat().st_size / max(row_count, 1))
            for batch in chosen.collect_batches(chunk_size=size, engine="streaming"):
                yield batch, batch.height

        schema = rows.collect_schema()
        places = {name: place for place, name in enumerate(schema)}
        table = self.table_of(path, schema, batches, row_count)
        if context.sample_rows is None and not context.columns_only:
            table.rows.known = row_count
            if _is_worth_copying(path, row_count, len(schema)):
                return replace(table, parquet_file=path)
        return table

    @staticmethod
    def open(path: Path) -> TypedFile:
        from pyarrow.parquet import ParquetFile

        def opened() -> ParquetFile:
            # Spark's dates, such as 9999-12-31, overflow in nanoseconds without an error.
            return ParquetFile(path, coerce_int96_timestamp_unit="us", pre_buffer=False)

        with opened() as file:
            schema, row_count = file.schema_arrow, file.metadata.num_rows
            endless = _with_infinite_dates(file.metadata)
            leaves = iter(_are_intervals(file.metadata))
        # pyarrow picks columns by name, and reads "a.b" as a field of "a" too.
        by_name = len(set(schema.names)) == len(schema) and not any(
            "." in name and name.partition(".")[0] in schema.names for name in schema.names
        )

        def batches(positions: list[int]) -> Iterator[pa.RecordBatch]:
            names = [schema.field(position).name for position in positions] if by_name else None
            size = _rows_at_once(len(positions), path.stat().st_size / max(row_count, 1))
            with opened() as file:
                for batch in file.iter_batches(size, columns=names):
                    yield batch if by_name else batch.select(positions)

        decoders = {}
        for position, field in enumerate(schema):
            if any(is_interval := list(itertools.islice(leaves, _leaf_count(field.type)))):
                column = (batch.column(0) for batch in batches([position]))
                decoders[position] = interval_decoder(column, is_interval)
            elif field.name in endless:
                decoders[position] = dates_as_text
        return TypedFile(schema, row_count, batches).decoded(decoders)


def _rows_at_once(columns: int, bytes_per_row: float) -> int:
    """Choose the largest batch that memory allows, since each costs time in Python."""
    limits = _ROWS_AT_ONCE, _CELLS_AT_ONCE / max(columns, 1), _STORED_BYTES_AT_ONCE / bytes_per_row
    return max(1000, int(min(limits)))


def _is_worth_copying(path: Path, rows: int, columns: int) -> bool:
    """Tell whether decoding columns one by one, as they are needed, beats decoding all now.

    Each part that is decoded takes a pass over all columns' names, and from its row group's start.
    """
    if path.stat().st_size < _LEAST_BYTES_TO_COPY or columns > _MOST_COLUMNS_TO_COPY:
        return False
    if rows <= _MOST_GROUP_ROWS_TO_COPY:
        return True
    from pyarrow.parquet import read_metadata

    return bool(rows <= _MOST_GROUP_ROWS_TO_COPY * read_metadata(path).num_row_groups)


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def _are_intervals(metadata: Any) -> list[bool]:
    return [leaf.converted_type == "INTERVAL" for leaf in metadata.schema]


def _with_infinite_dates(metadata: Any) -> set[str]:
    leaves = enumerate(metadata.schema)
    return {leaf.path for n, leaf in leaves if has_infinite_dates(metadata, n)}


def _leaf_count(kind: pa.DataType) -> int:
    kind = getattr(kind, "storage_type", kind)
    return sum(_leaf_count(kind.field(n).type) for n in range(kind.num_fields)) or 1


def _has_plain_columns(path: Path) -> bool:
    from pyarrow.parquet import read_metadata

    try:
        # Polars panics at an interval, and prints that before it can be caught.
        if any(_are_intervals(metadata := read_metadata(path))) or _with_infinite_dates(metadata):
            return False
        described = pa.schema([], metadata.metadata)
        if b"period[" in (metadata.metadata or {}).get(b"pandas", b"") or range_index(described):
            return False
        schema = _scan(path).collect_schema()
    except read_errors():
        return False
    # Not nanoseconds, in which Spark's dates overflow.
    moments = [pl.Datetime(unit, zone) for unit in ("ms", "us") for zone in (None, "UTC")]
    plain = (pl.String, pl.Boolean, pl.Float64, pl.Date, pl.Decimal, *moments)
    return bool(schema) and all(
        name and (dtype.is_integer() or dtype in plain) for name, dtype in schema.items()
    )
