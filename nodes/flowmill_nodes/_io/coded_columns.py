"""Decodes what pandas and DuckDB store as bare numbers and bytes, such as periods and intervals."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from flowmill import np, pa, pl

Decoder = Callable[["pa.Array"], "pa.Array"]
_DAY_MILLISECONDS = 86_400_000
# A duration counts microseconds in 64 bits.
_MOST_DAYS = 100_000_000


def period_decoders(schema: pa.Schema) -> dict[int, Decoder]:
    """Give a decoder for the position of each column of periods."""
    described = (schema.pandas_metadata or {}).get("columns", ())
    kinds = {column.get("field_name"): str(column.get("numpy_type")) for column in described}
    decoders: dict[int, Decoder] = {}
    for position, field in enumerate(schema):
        notes = field.metadata or {}
        # pyarrow knows the type only once pandas has been imported.
        frequency = getattr(field.type, "freq", None)
        if notes.get(b"ARROW:extension:name") == b"pandas.period":
            frequency = json.loads(notes[b"ARROW:extension:metadata"])["freq"]
        elif stated := re.fullmatch(r"period\[(.+)\]", kinds.get(field.name, "")):
            frequency = stated[1] if field.type == pa.int64() else frequency
        if frequency:
            decoders[position] = functools.partial(_periods, frequency)
    return decoders


def range_index(schema: pa.Schema) -> tuple[str, range] | None:
    """Give a named index of pandas whose numbers are evenly spaced, and so are in no column."""
    for index in (schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index.get("name") not in (None, *schema.names):
            return str(index["name"]), range(index["start"], index["stop"], index["step"])
    return None


def _periods(frequency: str, values: pa.Array) -> pa.Array:
    import pandas

    ordinals = pl.Series(getattr(values, "storage", values))
    distinct = ordinals.drop_nulls().unique()
    # Earlier versions of pandas had other names for years and for parts of a day.
    renamed = {"A": "Y", "H": "h", "T": "min", "S": "s", "L": "ms", "U": "us", "N": "ns"}
    frequency = re.sub(r"^(\d*)([AHTSLUN])\b", lambda old: old[1] + renamed[old[2]], frequency)
    periods = pandas.PeriodIndex.from_ordinals(distinct.to_numpy(), freq=frequency)
    texts = pl.Series(periods.astype(str).tolist(), dtype=pl.String)
    return ordinals.replace_strict(distinct, texts, default=None).cast(pl.String).to_arrow()


def has_infinite_dates(metadata: Any, leaf: int) -> bool:
    """Tell by a Parquet file's statistics whether a column has the date "infinity"."""
    column = metadata.schema.column(leaf)
    if column.logical_type.type not in ("DATE", "TIMESTAMP") or column.path != column.name:
        return False
    largest = _largest(32 if column.physical_type == "INT32" else 64)
    groups = (metadata.row_group(n).column(leaf).statistics for n in range(metadata.num_row_groups))
    return any(s and s.has_min_max and max(s.max_raw, -s.min_raw) >= largest for s in groups)


def dates_as_text(values: pa.Array) -> pa.Array:
    """Spell dates or datetimes, of which the largest number stands for infinity."""
    bits = values.type.bit_width
    numbers = pl.Series(values.view(f"int{bits}"))
    is_late, is_early = numbers >= _largest(bits), numbers <= -_largest(bits)
    finite = numbers.set(is_late | is_early, None).to_arrow().view(values.type)
    texts = pl.Series(finite).cast(pl.String).str.replace(r"\.0+\b", "")
    return texts.set(is_late, "infinity").set(is_early, "-infinity").to_arrow()


def _largest(bits: int) -> int:
    return (1 << bits - 1) - 1


def interval_decoder(column: Iterable[pa.Array], is_interval: Sequence[bool]) -> Decoder:
    """Choose durations, unless a value counts months, whose length varies.

    `is_interval` tells it for each of the column's leaves, of which a record has several.
    """
    needs_text = False

    def inspect(values: pa.Array) -> pa.Array:
        nonlocal needs_text
        parts = _interval_parts(values)
        needs_text |= (parts["months"] != 0).any() or (parts["days"].abs() > _MOST_DAYS).any()
        return values

    for values in column:
        _with_leaves(values, inspect, iter(is_interval))
    decode = _intervals_as_text if needs_text else _intervals_as_durations
    return lambda values: _with_leaves(values, decode, iter(is_interval))


def _with_leaves(values: pa.Array, decode: Decoder, is_coded: Iterator[bool]) -> pa.Array:
    """Decode some of the leaves of nested values, which are counted in Parquet's order."""
    kind = values.type
    if pa.types.is_struct(kind):
        parts = [_with_leaves(part, decode, is_coded) for part in values.flatten()]
        return pa.StructArray.from_arrays(parts, [f.name for f in kind], mask=values.is_null())
    if pa.types.is_nested(kind):
        lists = values.cast(pa.large_list(kind.field(0)))
        items = _with_leaves(lists.values, decode, is_coded)
        offsets = pa.array(lists.offsets.to_numpy())
        return pa.LargeListArray.from_arrays(offsets, items, mask=lists.is_null())
    return decode(values) if next(is_coded) else values


def _interval_parts(values: pa.Array) -> pl.DataFrame:
    data = values.fill_null(bytes(12))
    numbers = np.frombuffer(data.buffers()[1] or b"", "<i4", 3 * len(data), 12 * data.offset)
    parts = pl.DataFrame(numbers.reshape(-1, 3), ["months", "days", "milliseconds"], orient="row")
    # Milliseconds have no sign, and DuckDB fills all 32 bits with them from 25 days on.
    parts = parts.cast(pl.Int64).with_columns(pl.col("milliseconds") % 2**32)
    return parts.select(pl.when(pl.Series(values.is_valid())).then(pl.all()))


def _intervals_as_durations(values: pa.Array) -> pa.Array:
    parts = _interval_parts(values)
    milliseconds = parts["days"] * _DAY_MILLISECONDS + parts["milliseconds"]
    return (milliseconds * 1000).cast(pl.Duration("us")).to_arrow()


def _intervals_as_text(values: pa.Array) -> pa.Array:
    seconds = (pl.col("milliseconds") / 1000).cast(pl.String).str.strip_suffix(".0")
    text = pl.format("P{}M{}DT{}S", "months", "days", seconds)
    return _interval_parts(values).select(text).to_series().to_arrow()
