"""Reads delimited text in chunks: the quick way where that is safe, the exact way elsewhere."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, repeat, takewhile
from pathlib import Path

from flowmill import Context, Table, counted, pl
from flowmill_nodes._io.delimited.exact_split import split_lines
from flowmill_nodes._io.delimited.fast_split import split
from flowmill_nodes._io.delimited.layout import Layout, find_layout
from flowmill_nodes._io.delimited.prefetch import prefetch
from flowmill_nodes._io.delimited.regularity import Survey, survey
from flowmill_nodes._io.reading.header import show_as_set_aside
from flowmill_nodes._io.reading.limits import check_row_size
from flowmill_nodes._io.reading.rules import Problem
from flowmill_nodes._io.reading.settings import ReadingSettings
from flowmill_nodes._io.reading.table import Batch, Reader, without_blank_rows, without_rows
from flowmill_nodes._io.reading.text import OnChunk, open_text, reading_text
from flowmill_nodes._io.reading.totals import (
    find_total,
    last_rows,
    may_end_in_total,
    seeks_total,
)

ENDINGS = (".csv", ".tsv", ".tab", ".psv", ".txt", ".gz", ".zip")
HEAD_BYTES = 2**20
# Each chunk costs some milliseconds, but memory for much larger ones is not reused.
CHUNK_BYTES = 30 * 2**20
# The exact way is slow, so it takes only this much at once.
_EXACT_BYTES = 2**21


class Splitter:
    """A splitter that turns successive chunks of whole lines into batches."""

    def __init__(
        self, layout: Layout, settings: ReadingSettings, schema: Mapping[str, pl.DataType]
    ) -> None:
        self.layout, self._settings, self._schema = layout, settings, schema
        self._line = layout.first_line
        # The start of a row whose quoted cell goes on in the next chunk.
        self._open_row = b""
        self._above = layout.set_aside

    def batches(self, chunks: Iterable[bytes], is_whole: bool = True) -> Iterator[Batch]:
        return self.surveyed_batches(((chunk, None) for chunk in chunks), is_whole)

    def surveyed_batches(
        self, chunks: Iterable[tuple[bytes, Survey | None]], is_whole: bool = True
    ) -> Iterator[Batch]:
        """Split chunks that may have been surveyed already.

        Such a survey holds only if its chunk starts with a row.
        """
        for chunk, early_survey in chunks:
            if batch := self.quickly(chunk, early_survey):
                yield batch
            elif len(chunk) <= _EXACT_BYTES:
                yield self._exactly(chunk, False)
            else:
                yield from (
                    self.quickly(c) or self._exactly(c, False) for c in _short_chunks(chunk)
                )
            check_row_size(len(self._open_row), self._line)
        if self._open_row and is_whole:
            yield self._exactly(b"", True)

    def survey(self, data: bytes) -> Survey | None:
        if self.layout.is_boxed or not self.layout.separator.isascii():
            return None
        find_codes = any(dtype.is_numeric() for dtype in self._schema.values())
        # Polars minds a long row only if it reads every column.
        per_row = self.layout.cells - 1 if len(self._schema) < len(self.layout.names) else None
        return survey(data, ord(self.layout.separator), find_codes, per_row)

    def quickly(self, chunk: bytes, early_survey: Survey | None = None) -> Batch | None:
        """Split a chunk with Polars, or give None if its rows are not proved regular."""
        if not (data := self._open_row + chunk):
            return None
        data = data if data.endswith((b"\n", b"\r")) else data + b"\n"
        facts = early_survey if early_survey and not self._open_row else self.survey(data)
        frame = split(facts, self.layout, self._schema) if facts else None
        if facts is None or frame is None:
            return None
        self._open_row, first = data[len(facts.data) :], self._line
        self._line += facts.lines
        starts = facts.row_starts()
        may_hold_wrapped = facts.has_quotes and b"=" in facts.data
        return self._tidy(Batch(frame, lambda: starts() + first, may_hold_wrapped=may_hold_wrapped))

    def _exactly(self, chunk: bytes, is_last: bool) -> Batch:
        layout, width = self.layout, len(self.layout.names)
        lines = split_lines(self._open_row + chunk)
        rows, numbers, end = [], [], 0
        problems: list[Problem] = []
        for start, end, cells, is_malformed in layout.records(lines, is_last):
            if is_malformed or len(cells) != width:
                if why := self._fault(cells, is_malformed):
                    text = "".join(lines[start:end]).rstrip("\r\n")
                    problems.append((self._line + start, None, text, why))
                cells = (cells + [""] * (width - len(cells)))[:width]
            rows.append(cells)
            numbers.append(self._line + start)
        self._open_row = "".join(lines[end:]).encode()
        self._line += end
        flat = pl.Series([cell for row in rows for cell in row], dtype=pl.String).replace("", None)
        columns = [flat.gather_every(width, n).alias(name) for n, name in enumerate(layout.names)]
        batch = Batch(pl.DataFrame(columns), lambda: pl.Series(numbers, dtype=pl.Int64), problems)
        return self._tidy(batch)

    def _fault(self, cells: list[str], is_malformed: bool) -> str:
        width = len(self.layout.names)
        if is_malformed:
            return "has a quote that is not closed, which is kept as text"
        count = f"has {counted(len(cells), 'cell')} instead of {width:,}"
        if any(map(str.strip, cells[width:])):
            return f"{count}; the extra ones are left out"
        if len(cells) < width and any(map(str.strip, cells)) and not self._settings.keep_every_row:
            return f"{count}; the others are missing"
        return ""

    def _tidy(self, batch: Batch) -> Batch:
        if self.layout.padded:
            texts = pl.col(pl.String)
            batch.frame = batch.frame.with_columns(texts.str.strip_chars(" ").replace("", None))
        batch = without_blank_rows(batch, self._settings)
        # With only some of the columns, `split` has seen to it that no row is stray.
        if batch.frame.width == len(self.layout.names):
            batch = without_rows(batch, self.layout.strays.find(batch.frame, batch.lines))
        batch = without_rows(batch, self.layout.total)
        batch.problems, self._above = [*self._above, *batch.problems], ()
        return batch


def _short_chunks(chunk: bytes) -> Iterator[bytes]:
    start, line_end = 0, b"\n" if b"\n" in chunk else b"\r"
    while start < len(chunk):
        end = chunk.find(line_end, start + _EXACT_BYTES) + 1 or len(chunk)
        yield chunk[start:end]
        start = end


def all_texts(layout: Layout) -> dict[str, pl.DataType]:
    return dict.fromkeys(layout.names, pl.String())


def first_batch(layout: Layout, settings: ReadingSettings, head: bytes, is_whole: bool) -> Batch:
    splitter = Splitter(layout, settings, all_texts(layout))
    batches = list(splitter.batches([head[len(layout.top) :]], is_whole))
    return Batch(pl.concat([batch.frame for batch in batches]), batches[0].lines)


def file_batches(
    path: Path, encoding: str, splitter: Splitter, size: int, on_chunk: OnChunk = None
) -> Generator[Batch, None, None]:
    """Read a file in chunks of about `size` bytes, and give at least one batch."""
    progress = 0.0

    def surveyed() -> Generator[tuple[bytes, Survey | None], None, None]:
        nonlocal progress
        with open_text(path, encoding, on_chunk) as file:
            head = file.read(HEAD_BYTES)[len(splitter.layout.top) :]
            # Parsing starts sooner if the first chunks are small.
            sizes = chain([size // 4, size // 2], repeat(size))
            for chunk in chain([head], takewhile(bool, map(file.read, sizes))):
                progress = file.progress
                yield chunk, splitter.survey(chunk)

    # Reading and surveying take one core, so they go on while Polars parses the chunk before.
    chunks = prefetch(surveyed()) if size > HEAD_BYTES else surveyed()
    with reading_text(path, encoding):
        for batch in splitter.surveyed_batches(chunks):
            batch.progress = progress
            yield batch


def with_total(layout: Layout, settings: ReadingSettings, path: Path, encoding: str) -> Layout:
    """Add the file's row of totals to its layout, if it has one."""
    layout = replace(layout, total=())

    def read() -> Iterator[Batch]:
        splitter = Splitter(layout, settings, all_texts(layout))
        return file_batches(path, encoding, splitter, CHUNK_BYTES)

    return replace(layout, total=find_total(settings, read))


class DelimitedFile:
    """One delimited file, whose layout is detected when it is opened."""

    def __init__(
        self, context: Context, settings: ReadingSettings, path: Path, encoding: str, separator: str
    ) -> None:
        self._context, self._settings = context, settings
        self._path, self._encoding = path, encoding
        self._on_chunk: OnChunk = None
        with open_text(path, encoding) as file:
            self._head = file.read(HEAD_BYTES)
            more = file.read(1)
            self._is_whole = not more
            self.layout = find_layout(context, settings, separator, self._head, self._is_whole)
            body = self._head[len(self.layout.top) :]
            if seeks_total(context, settings, file, body, more, self.layout.cut):
                self.layout = with_total(self.layout, settings, path, encoding)
                show_as_set_aside(context, self.layout.total)
        context.form.detected["encoding"] = file.encoding

    def first(self) -> Batch:
        return first_batch(self.layout, self._settings, self._head, self._is_whole)

    def tables(self, on_chunk: OnChunk) -> tuple[Table, Table]:
        self._on_chunk = on_chunk
        if self.layout.padded:
            self._context.info("The spaces that line up the cells were removed.")
        context, settings, separator = self._context, self._settings, self.layout.separator
        batches = self.batches if context.sample_rows is not None else self._batches_ahead
        return Reader(context, settings, self.first(), batches, separator=separator).tables()

    def _batches_ahead(self, schema: Mapping[str, pl.DataType]) -> Generator[Batch, None, None]:
        return prefetch(self.batches(schema))

    def batches(self, schema: Mapping[str, pl.DataType]) -> Generator[Batch, None, None]:
        size = CHUNK_BYTES if self._context.sample_rows is None else HEAD_BYTES
        splitter = Splitter(self.layout, self._settings, schema)
        return file_batches(self._path, self._encoding, splitter, size, self._on_chunk)


def read_typed_text(context: Context, settings: ReadingSettings, text: str) -> tuple[Table, Table]:
    """Read rows that were typed or pasted: their cells stand between tabs."""
    data = text.encode()
    layout = find_layout(context, settings, "\t", data, True)
    body = data[len(layout.top) :]

    def batches(schema: Mapping[str, pl.DataType]) -> Generator[Batch, None, None]:
        yield from Splitter(layout, settings, schema).batches([body])

    if settings.applies("totals") and may_end_in_total(last_rows(body, layout.cut)):
        layout = replace(layout, total=find_total(settings, lambda: batches(all_texts(layout))))
        show_as_set_aside(context, layout.total)
    first = first_batch(layout, settings, data, True)
    return Reader(context, settings, first, batches, separator=layout.separator).tables()
