"""Writes blocks: columns of equal length, stored once as a series of Arrow files called parts.

Each part chooses its own narrow integers and dictionaries, so no row count or late value forces a
rewrite. Readers always get wide integers, decimals and plain text.
"""

from __future__ import annotations

import contextlib
import re
import uuid
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import xxhash
from propcache import cached_property

from flowmill._util.lazy_imports import pa, pl
from flowmill.values.arithmetic import bits_needed
from flowmill.values.dictionary import words_and_codes

PART_ROWS = 400_000
PART_BYTES = 64 * 2**20
_DICTIONARY_SAMPLE = 20_000
_PARTS_IN_FLIGHT = 4
# One file of a block: its rows, its bytes and its checksum.
Part = tuple[int, int, int]
# Derives further columns to store from a part's own. It runs in the background.
MoreColumns = Callable[["pl.DataFrame"], "list[pl.Series]"]


class ParquetFile(NamedTuple):
    """The Parquet file that a block is a copy of."""

    name: str
    # How many rows of a column are decoded at once.
    part_rows: int


@dataclass(frozen=True)
class Block:
    """Stored columns of equal length, which never change."""

    id: str
    parts: tuple[Part, ...]
    # If set, its only file is a Parquet file, and its fields are that file's columns.
    parquet: ParquetFile | None = None

    def __post_init__(self) -> None:
        # The id becomes a file name, and may come from someone else's data folder.
        if not re.fullmatch(r"[0-9a-f]{32}", self.id):
            raise ValueError("not a block id")
        if self.parquet and (len(self.parts) != 1 or self.parquet.part_rows < 1):
            raise ValueError("not a Parquet block")

    def path(self, folder: Path, part: int) -> Path:
        return part_path(folder, self.id, part, ".parquet" if self.parquet else ".arrow")

    def files(self, folder: Path) -> list[Path]:
        return [self.path(folder, part) for part in range(len(self.parts))]

    @property
    def part_rows(self) -> list[int]:
        """The rows of each part that its columns are read in."""
        if not self.parquet:
            return [rows for rows, _, _ in self.parts]
        rows, most = self.rows, self.parquet.part_rows
        return [min(most, rows - start) for start in range(0, rows, most)]

    def to_json(self) -> list[Any]:
        return [self.id, self.parts, self.parquet] if self.parquet else [self.id, self.parts]

    @property
    def rows(self) -> int:
        return sum(rows for rows, _, _ in self.parts)

    @cached_property
    def digest(self) -> str:
        """A hash that blocks with the same bytes share."""
        # The sums that version 0.1 recorded prove nothing.
        if any(checksum < 2**64 for _, _, checksum in self.parts):
            return self.id
        return xxhash.xxh3_128_hexdigest(repr(self.parts).encode())

    @property
    def bytes(self) -> int:
        return sum(size for _, size, _ in self.parts)


def part_path(folder: Path, block_id: str, part: int, suffix: str = ".arrow") -> Path:
    return folder / f"{block_id}-{part}{suffix}"


def block_of(file: Path) -> str:
    """Give the id of the block that a file in the folder of columns belongs to."""
    return file.name.partition("-")[0]


class BlockWriter:
    """A writer that takes batches of rows, and encodes and writes them in the background."""

    def __init__(self, folder: Path, checksum: Callable[[Path], int], more: MoreColumns) -> None:
        self._folder, self._checksum, self._more = folder, checksum, more
        self.id = uuid.uuid4().hex
        self._waiting: list[pl.DataFrame] = []
        self._waiting_rows = 0
        self._waiting_bytes = 0.0
        self._parts: list[Part] = []
        self._writing: deque[Future[Part]] = deque()
        self._pool: ThreadPoolExecutor | None = None
        self._started = 0
        self._encoder = Encoder()

    def add(self, batch: pl.DataFrame) -> None:
        for start in range(0, batch.height, 2 * PART_ROWS):
            rows = batch.slice(start, 2 * PART_ROWS)
            self._waiting.append(rows)
            self._waiting_rows += rows.height
            # Measuring text takes a pass over it, so the first rows stand for the rest.
            head = rows.head(500)
            self._waiting_bytes += head.estimated_size() * rows.height / head.height
            if self._waiting_rows >= PART_ROWS or self._waiting_bytes >= PART_BYTES:
                self._pool = self._pool or ThreadPoolExecutor(_PARTS_IN_FLIGHT, "store")
                if len(self._writing) >= _PARTS_IN_FLIGHT:
                    self._parts.append(self._writing.popleft().result())
                self._writing.append(self._pool.submit(self._write, *self._next_part()))

    def finish(self) -> Block:
        # Nothing else is left to do, so the last part's columns are encoded side by side.
        each = self._pool.map if self._pool else map
        last = [self._write(*self._next_part(), each)] if self._waiting else []
        self._parts += [part.result() for part in self._writing] + last
        self._close()
        return Block(self.id, tuple(self._parts))

    def discard(self, unmap: Callable[[list[str]], None]) -> None:
        self._close()
        if self._started:
            unmap([self.id])
        for part in range(self._started):
            # Windows refuses while the file is mapped; recovery clears it later.
            with contextlib.suppress(PermissionError):
                part_path(self._folder, self.id, part).unlink(missing_ok=True)

    def _close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def _next_part(self) -> tuple[int, list[pl.DataFrame]]:
        batches, self._waiting = self._waiting, []
        self._waiting_rows, self._waiting_bytes = 0, 0
        self._started += 1
        return self._started - 1, batches

    def _write(self, part: int, batches: Sequence[pl.DataFrame], each: Any = map) -> Part:
        frame = pl.concat(batches, rechunk=False)
        arrays = list(each(self._encoder.encode, [*frame, *self._more(frame)]))
        path = part_path(self._folder, self.id, part)
        with pa.OSFile(str(path), "wb") as file:
            write_part(file, arrays)
        return frame.height, path.stat().st_size, self._checksum(path)


class Encoder:
    """Chooses the smallest Arrow form for the parts of columns, which it tells apart by name."""

    def __init__(self) -> None:
        self._repetitive: dict[str, bool] = {}

    def encode(self, column: pl.Series) -> Any:
        if column.dtype.is_integer() or column.dtype.is_decimal():
            return _as_arrow(_narrowed(column))
        if isinstance(column.dtype, pl.Enum):
            return _as_dictionary(column.dtype.categories, column.to_physical())
        if column.dtype == pl.String and len(column) >= 1000 and self._is_repetitive(column):
            words, codes = words_and_codes(column)
            if len(words) <= len(column) // 2:
                return _as_dictionary(words, codes)
            self._repetitive[column.name] = False
        return _as_arrow(column)

    def _is_repetitive(self, column: pl.Series) -> bool:
        if column.name not in self._repetitive:
            sample = column.head(_DICTIONARY_SAMPLE)
            self._repetitive[column.name] = sample.n_unique() < 0.8 * len(sample)
        return self._repetitive[column.name]


def write_part(file: pa.NativeFile, arrays: Sequence[Any]) -> None:
    batch = pa.RecordBatch.from_arrays(arrays, names=[str(n) for n in range(len(arrays))])
    with pa.ipc.new_file(file, batch.schema) as writer:
        writer.write_batch(batch)


def _narrowed(column: pl.Series) -> pl.Series:
    """Cast integers, or a decimal's units such as cents, to the fewest bits that hold them all."""
    units = column.to_physical()
    needed, is_signed = bits_needed(units), not units.dtype.is_unsigned_integer()
    for bits in (8, 16, 32, 64):
        if needed + is_signed <= bits:
            # The range is known, so the cast need not check each value again.
            narrow = getattr(pl, f"Int{bits}" if is_signed else f"UInt{bits}")
            return units.cast(narrow, wrap_numerical=True)
    return column


def _as_dictionary(words: pl.Series, codes: pl.Series) -> Any:
    narrow = pl.UInt8 if len(words) <= 2**8 else pl.UInt16 if len(words) <= 2**16 else pl.UInt32
    codes = codes.cast(narrow, wrap_numerical=True)
    return pa.DictionaryArray.from_arrays(_as_arrow(codes), _as_arrow(words), safe=False)


def _as_arrow(column: pl.Series) -> Any:
    # The oldest level packs text tightly; views would drag whole source buffers along.
    return column.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
