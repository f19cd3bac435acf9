"""One mapped Arrow file, whose narrow and coded columns are read as wide values and plain text."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import xxhash
from propcache import cached_property

from flowmill._util.lazy_imports import np, pa, pl
from flowmill.values.dictionary import gathered

_FEW_WORDS = 10_000


class MappedPart:
    """The memory-mapped file of one part of a block."""

    def __init__(self, data: Any) -> None:
        self._data = data
        self._fields: dict[int, MappedColumn] = {}

    @cached_property
    def checksum(self) -> int:
        return xxhash.xxh3_128_intdigest(self._data)

    def matches(self, checksum: int) -> bool:
        # Version 0.1 recorded a sum of 64-bit words, which leaves out the file's last bytes.
        if checksum < 2**64:
            return checksum == self._sum and self._data[-6:].to_pybytes() == b"ARROW1"
        return checksum == self.checksum

    @cached_property
    def _sum(self) -> int:
        return int(np.frombuffer(self._data, "<u8", len(self._data) // 8).sum())

    def values(self, field: int) -> MappedColumn:
        if field not in self._fields:
            self._fields[field] = MappedColumn(self._batch.column(field))
        return self._fields[field]

    @cached_property
    def _batch(self) -> Any:
        batch = pa.ipc.open_file(self._data).get_batch(0)
        batch.validate()
        return batch


class MappedColumn:
    """One column of a part. What Polars can hold of it without a copy is handed over once."""

    def __init__(self, array: Any) -> None:
        self.is_coded = isinstance(array, pa.DictionaryArray)
        self._words = MappedColumn(array.dictionary) if self.is_coded else None
        self._array = array.indices if self.is_coded else array
        # Handing text to Polars costs a pass over all of it, and 16 bytes for each.
        is_bulky = pa.types.is_large_string(self._array.type) and len(array) > _FEW_WORDS
        self._series = None if is_bulky else _as_series(self._array)
        # An enum is read in many small batches, for which its words are looked up once.
        self._last_enum: tuple[pl.Enum, pl.Series] | None = None

    @property
    def bits(self) -> int:
        return int(self._array.type.bit_width)

    def words(self, most: int) -> pl.Series | None:
        """List its distinct texts, perhaps with others. Give None if there may be over `most`."""
        texts = self._words or self
        count = len(texts._array)
        return texts.read(pl.String(), range(count)) if count <= most else None

    def read(self, dtype: pl.DataType, rows: pl.Series | range) -> pl.Series:
        column = self._stored(rows)
        if self._words is None:
            return _widened(column, dtype)
        codes = column.cast(pl.UInt32)
        words = len(self._words._array)
        if dtype == pl.String or len(codes) < words:
            return self._words.read(dtype, codes)
        if not isinstance(dtype, pl.Enum):
            return gathered(self._words.read(dtype, range(words)), codes)
        if (cached := self._last_enum) is None or cached[0] is not dtype:
            cached = self._last_enum = dtype, self._words.read(dtype, range(words))
        return gathered(cached[1], codes)

    def _stored(self, rows: pl.Series | range) -> pl.Series:
        array, series = self._array, self._series
        if isinstance(rows, range):
            span = rows.start, len(rows)
            return _as_series(array.slice(*span)) if series is None else series.slice(*span)
        if series is None and len(array) > max(len(rows) * 8, 50_000):
            return _as_series(array.take(rows.to_arrow()))
        return gathered(_as_series(array) if series is None else series, rows)


def _as_series(array: Any) -> pl.Series:
    # Given the array itself, Polars would first import all of pyarrow.compute.
    return pl.Series(SimpleNamespace(__arrow_c_array__=array.__arrow_c_array__))


def _widened(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    if dtype.is_decimal() and column.dtype.is_integer():
        return column.cast(pl.Int128).reinterpret(dtype=dtype)
    return column if column.dtype == dtype else column.cast(dtype)
