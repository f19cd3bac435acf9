"""Reads many delimited files as one table. Small files with the same top are split together."""

from __future__ import annotations

import hashlib
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from pathlib import Path

from flowmill import Context, Message, NodeError, Table, pl
from flowmill_nodes._common.stacking import MergeSettings, stack_tables
from flowmill_nodes._io.delimited.batches import HEAD_BYTES, Splitter, file_batches, with_total
from flowmill_nodes._io.delimited.layout import EmptyFile, Layout, find_layout
from flowmill_nodes._io.delimited.spellings import likely_mark, likely_order
from flowmill_nodes._io.reading.by_piece import PiecewiseReader, TextPiece
from flowmill_nodes._io.reading.cells import has_values
from flowmill_nodes._io.reading.columns import listed
from flowmill_nodes._io.reading.limits import check_width
from flowmill_nodes._io.reading.settings import ColumnType, ReadingSettings
from flowmill_nodes._io.reading.table import Batch, Reader
from flowmill_nodes._io.reading.text import open_text
from flowmill_nodes._io.reading.totals import seeks_total

_TOGETHER_BYTES = 8 * 2**20
_MOST_MESSAGES = 5
# In a folder of more files than this, small ones are stored in groups of about so many.
_FEW_FILES, _FILES_PER_PIECE = 100, 32


@contextmanager
def naming(file: str) -> Iterator[None]:
    try:
        yield
    except NodeError as error:
        problem = f'In "{file}": {error.problem}'
        raise NodeError(problem, error.remedy, fix=error.fix) from error


def pass_on(messages: Iterable[Message], file: str, context: Context) -> None:
    """Repeat what was said about one file, unless much has been said about others."""
    for message in messages:
        count = sum(
            m.level == message.level and m.text.startswith('In "') for m in context.messages
        )
        say = context.warn if message.level == "warning" else context.info
        more = f"More files have a {'warning' if message.level == 'warning' else 'note'} too."
        say(f'In "{file}": {message.text}' if count < _MOST_MESSAGES else more)


def _starts_with_values(layout: Layout, head: bytes) -> bool:
    line = head[len(layout.top) :][:4096].partition(b"\n")[0].decode(errors="replace")
    return has_values(line.replace('"', "").split(layout.separator))


@dataclass(frozen=True)
class _File:
    name: str
    path: Path
    layout: Layout
    # Unpacked, and known only for a small file.
    size: int | None
    # False if it has no row of totals. To find one, the file must be read whole.
    may_have_total: bool
    # Its decimal mark, or empty if its numbers show none.
    mark: str
    # Whether its dates start with the "day" or the "month", or empty if they do not show it.
    order: str


class ManyFiles:
    """Delimited files that are read as one table."""

    def __init__(
        self,
        context: Context,
        settings: ReadingSettings,
        paths: Mapping[str, Path],
        encoding: str,
        separator: str,
        name_column: str,
    ) -> None:
        self._context, self._encoding, self._name_column = context, encoding, name_column
        self._settings = settings
        self._files: list[_File] = []
        self._spellings: dict[str, str] = {}
        # Whether the file that gave the last layout has numbers or dates in its first row.
        self._had_values = False
        empty = []
        for name, path in paths.items():
            context.check_stop()
            with naming(name):
                try:
                    self._files.append(self._look_at(name, path, separator))
                except EmptyFile:
                    empty.append(name)
        if not self._files:
            raise EmptyFile("All of the files are empty.", "Choose other files.")
        if empty:
            context.warn(f"Skipped empty files: {listed(empty)}.")
        headers = dict.fromkeys(tuple(file.layout.names) for file in self._files)
        self.names = list(dict.fromkeys(name for header in headers for name in header))
        check_width(len(self.names))
        self.batches = _Splitting(self._files, settings, encoding, name_column).batches
        shared = set(self.names).intersection(*headers)
        if unshared := [name for name in self.names if name not in shared]:
            context.warn(
                f"Some files lack these columns, which are missing there: {listed(unshared)}."
            )

    def _look_at(self, name: str, path: Path, separator: str) -> _File:
        with open_text(path, self._encoding) as file:
            head = file.read(HEAD_BYTES)
            more = file.read(1)
            is_whole = not more
            layout = self._files[-1].layout if self._files else None
            if not (layout and self._starts_alike(layout, head)):
                own = Context()
                layout = find_layout(own, self._settings, separator, head, is_whole)
                pass_on(own.messages, name, self._context)
                layout = self._respelled(layout)
                self._had_values = _starts_with_values(layout, head)
            settings, body = self._settings, head[len(layout.top) :]
            may_have_total = seeks_total(self._context, settings, file, body, more, layout.cut)
        mark = likely_mark(body, layout.separator) if settings.decimal_mark == "automatic" else ""
        order = likely_order(body) if settings.date_order == "automatic" else ""
        size = len(head) if is_whole else None
        return _File(name, path, layout, size, may_have_total, mark, order)

    def _starts_alike(self, layout: Layout, head: bytes) -> bool:
        """Tell whether a file has this layout's top, and no further row such as one of units."""
        has_top = layout.top.endswith(b"\n") and head.startswith(layout.top)
        return has_top and (not self._had_values or _starts_with_values(layout, head))

    def _respelled(self, layout: Layout) -> Layout:
        """Respell the names that differ from an earlier file's only in letter case."""
        names = [self._spellings.get(name.casefold(), name) for name in layout.names]
        self._spellings = {name.casefold(): name for name in names} | self._spellings
        return replace(layout, names=names) if len({*names}) == len(names) else layout

    def tables(self) -> tuple[Table, Table]:
        """Type the files together, but not across a change of decimal mark or date order."""
        parts: list[list[_File]] = [[]]
        mark = order = ""
        for file in self._files:
            if len({mark, file.mark} - {""}) > 1 or len({order, file.order} - {""}) > 1:
                parts.append([])
            parts[-1].append(file)
            mark, order = file.mark or mark, file.order or order
        if len(parts) == 1:
            return self._typed(self._files, "")
        example = {key: f.name for f in reversed(self._files) for key in (f.mark, f.order)}
        if example.keys() >= {".", ","}:
            self._context.warn(
                f'Each file was read with its own decimal mark: the point in "{example["."]}", '
                f'the comma in "{example[","]}". If all use the same one, set "Decimal mark".'
            )
        if example.keys() >= {"day", "month"}:
            self._context.warn(
                f'Dates start with the day in "{example["day"]}" and with the month in '
                f'"{example["month"]}". A file that shows neither was read like the one before it.'
            )
        tables, problems = zip(*(self._typed(part, part[0].name) for part in parts), strict=True)
        return stack_tables(self._context, MergeSettings(), tables), Table.stack(problems)

    def _typed(self, files: list[_File], part: str) -> tuple[Table, Table]:
        is_all = files is self._files
        splitting = _Splitting(files, self._settings, self._encoding, self._name_column)
        batches = self.batches if is_all else splitting.batches
        settings, names = self._settings, self.names
        if self._name_column:
            types = [*settings.types, ColumnType(column=self._name_column)]
            settings, names = (
                settings.model_copy(update={"types": types}),
                [self._name_column, *names],
            )
        firsts = batches(dict.fromkeys(names, pl.String()), HEAD_BYTES // 2)
        first = next(firsts)
        firsts.close()
        separator = next((file for file in files if file.mark), files[0]).layout.separator
        context = self._context
        if context.read_pieces is None:
            return Reader(
                context, settings, first, batches, separator=separator, part=part
            ).tables()
        reader = PiecewiseReader(context, settings, first, batches, separator=separator, part=part)
        pieces = list(map(self._piece, self._runs(files)))
        return reader.tables_of(pieces, context.read_pieces, settings, separator)

    def _piece(self, files: list[_File]) -> TextPiece:
        splitting = _Splitting(files, self._settings, self._encoding, self._name_column)
        return TextPiece([file.path for file in files], repr(files), splitting.batches)

    def _runs(self, files: list[_File]) -> Iterator[list[_File]]:
        """Choose the files to store together. Names end a run, so a change upsets only its own."""
        run: list[_File] = []
        for file in files:
            run.append(file)
            if file.size is None or len(self._files) <= _FEW_FILES:
                yield from filter(None, [run[:-1], [file]])
                run = []
            elif hashlib.sha256(repr(file.name).encode()).digest()[0] % _FILES_PER_PIECE == 0:
                yield run
                run = []
        # The last ones stay apart, so that a new file after them only adds rows.
        yield from ([file] for file in run)


class _Splitting:
    """The batches of some files. It holds no context, so it can travel to a cluster's worker."""

    def __init__(
        self, files: Sequence[_File], settings: ReadingSettings, encoding: str, name_column: str
    ) -> None:
        self._files, self._settings = files, settings
        self._encoding, self._name_column = encoding, name_column
        self._layouts_with_total: dict[str, Layout] = {}

    def batches(
        self, schema: Mapping[str, pl.DataType], size: int = _TOGETHER_BYTES
    ) -> Generator[Batch, None, None]:
        done = 0
        for files in self._groups(size):
            layout = files[0].layout
            own = {name: schema[name] for name in layout.names if name in schema}
            own = own or {layout.names[0]: pl.String()}
            together = self._together(files, own) if len(files) > 1 else None
            for batch in [together] if together else self._singly(files, own, size):
                present = {cells.name: cells for cells in batch.frame}
                if batch.files is not None:
                    present[self._name_column] = batch.files
                absent = pl.repeat(None, batch.frame.height, dtype=pl.String, eager=True)
                batch.frame = pl.DataFrame([present.get(n, absent).alias(n) for n in schema])
                batch.progress = (done + (batch.progress or 0)) / len(self._files)
                yield batch
            done += len(files)

    def _groups(self, size: int) -> Iterator[list[_File]]:
        def kind(file: _File) -> int:
            return id(file.layout if file.size and not file.may_have_total else file)

        for _, alike in groupby(self._files, kind):
            files = list(alike)
            ends = accumulate(file.size or 0 for file in files)
            for _, group in groupby(zip(files, ends, strict=True), lambda pair: pair[1] // size):
                yield [file for file, _ in group]

    def _singly(
        self, files: list[_File], schema: Mapping[str, pl.DataType], size: int
    ) -> Iterator[Batch]:
        for file in files:
            with naming(file.name):
                splitter = Splitter(self._layout(file), self._settings, schema)
                for batch in file_batches(file.path, self._encoding, splitter, size):
                    names = pl.repeat(file.name, batch.frame.height, eager=True)
                    yield replace(
                        batch, files=names, problem_files=[file.name] * len(batch.problems)
                    )

    def _layout(self, file: _File) -> Layout:
        known = self._layouts_with_total
        if file.may_have_total and file.name not in known:
            known[file.name] = with_total(file.layout, self._settings, file.path, self._encoding)
        return known.get(file.name, file.layout)

    def _together(self, files: list[_File], schema: Mapping[str, pl.DataType]) -> Batch | None:
        layout, bodies = files[0].layout, []
        for file in files:
            with naming(file.name), open_text(file.path, self._encoding) as text:
                body = text.read(HEAD_BYTES)[len(layout.top) :]
            # An open quote must not run on into the next file.
            if b'"' in body and body.count(b'"') % 2:
                return None
            bodies.append(body if body.endswith(b"\n") or not body else body + b"\n")
        try:
            batch = Splitter(layout, self._settings, schema).quickly(b"".join(bodies))
        except UnicodeError:
            return None
        if batch is None or len(batch.problems) > len(layout.set_aside):
            return None
        starts = pl.Series([0, *accumulate(body.count(b"\n") for body in bodies)])
        lines = batch.lines()
        owner = starts.search_sorted(lines - layout.first_line, side="right") - 1
        names = pl.Series([file.name for file in files]).gather(owner)
        return replace(
            batch,
            files=names,
            lines=lambda: lines - starts.gather(owner),
            problems=layout.set_aside * len(files),
            problem_files=[file.name for file in files for _ in layout.set_aside],
        )
