"""Opens a workbook of any kind, and gives its sheets' cells in batches."""

from __future__ import annotations

import functools
import itertools
import re
import struct
import tempfile
import threading
import zipfile
import zlib
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

import python_calamine as calamine
from propcache import cached_property

from flowmill import Context, NodeError
from flowmill_nodes._io.excel.archive import main_part
from flowmill_nodes._io.excel.reading.appearance import Appearance
from flowmill_nodes._io.excel.reading.area import Area
from flowmill_nodes._io.excel.reading.binary_appearance import XlsAppearances, XlsbAppearances
from flowmill_nodes._io.excel.reading.ods_appearance import OdsAppearances
from flowmill_nodes._io.excel.reading.xlsx import NamedArea, SheetChunk, Xlsx, negative_numbers
from flowmill_nodes._io.reading.file_kind import check_kind
from flowmill_nodes._io.reading.open_errors import cannot_open

MOST_CELLS = 100_000_000
MOST_UNPACKED_GB = 4

_READERS = 2
_FIRST_CHUNKS = 8
_CHUNKS_AHEAD = 4
_CELLS_AT_ONCE = 100_000
_CELLS_IN_ONE_CALL = 2_000_000
_XML_ROWS_AT_ONCE = 1000
_OLD_FORMAT_MARK = b"\xd0\xcf\x11\xe0"
_DURATION = re.compile(r"(-?)PT(\d{1,9})H(\d\d?)M(\d\d?(?:\.\d+)?)S")
T = TypeVar("T")


@dataclass(frozen=True)
class CellBatch:
    """Rows of equal length, and their place on the sheet, counted from 0."""

    sheet: str
    top: int
    left: int
    rows: list[list[Any]]
    # Gives the negative numbers as stored, by line and position.
    negative_numbers: Callable[[], Mapping[tuple[int, int], float]] = dict


@contextmanager
def open_workbook(context: Context, path: Path) -> Iterator[Workbook]:
    with ExitStack() as resources, _reading(path):
        yield Workbook(context, path, resources)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except calamine.PasswordError as error:
        remedy = "Open it in Excel, and save a copy without the password."
        raise NodeError(f'"{path.name}" needs a password.', remedy, setting="path") from error
    except OSError as error:
        raise cannot_open(path, error) from error
    except (
        *(calamine.CalamineError, zipfile.BadZipFile, zlib.error, EOFError),
        *(SyntaxError, LookupError, struct.error, OverflowError, ValueError, RuntimeError),
    ) as error:
        if "limit exceeded" in str(error):
            raise _too_many_cells(f'A sheet of "{path.name}"') from error
        raise NodeError(
            f'"{path.name}" is damaged, or is no workbook ({error}).',
            "Open it in Excel and save it again as .xlsx.",
            setting="path",
        ) from error


def _too_many_cells(what: str) -> NodeError:
    return NodeError(
        f"{what} spans more than {MOST_CELLS:,} cells.",
        "If stray cells lie far outside the table, delete their rows and columns in Excel.",
        setting="path",
    )


def check_size(sheet: str, cells: int) -> None:
    if cells > MOST_CELLS:
        raise _too_many_cells(f'The sheet "{sheet}"')


def _load_whatever_its_name(path: Path) -> calamine.CalamineWorkbook:
    try:
        with path.open("rb") as file:
            return calamine.load_workbook(file)
    except calamine.CalamineError:
        # Only when it goes by the name's ending does calamine tell what is wrong.
        return calamine.load_workbook(path)


def _load(book: calamine.CalamineWorkbook, sheet: str) -> calamine.CalamineSheet:
    return book.get_sheet_by_name(sheet, load_merged_cells=False)


def _with_durations(batch: CellBatch) -> CellBatch:
    """Parse OpenDocument durations past 24 hours, which calamine gives as PT30H15M0S."""

    def converted(cell: Any) -> Any:
        if type(cell) is str and (match := _DURATION.fullmatch(cell)):
            length = timedelta(hours=int(match[2]), minutes=int(match[3]), seconds=float(match[4]))
            return -length if match[1] else length
        return cell

    return replace(batch, rows=[list(map(converted, row)) for row in batch.rows])


class Workbook:
    """A workbook of any format that is open for reading."""

    def __init__(self, context: Context, path: Path, resources: ExitStack) -> None:
        self._context = context
        self._resources = resources
        self.name = path.name
        # calamine cannot be stopped, but it can be left to finish on its own.
        workers = ThreadPoolExecutor(_READERS)
        resources.callback(workers.shutdown, wait=False, cancel_futures=True)
        self._start = workers.submit
        self._is_open_document = False
        self._path = path
        self._archive: zipfile.ZipFile | None = None
        # By sheet, how the parts that have been read are shown.
        self.appearances: dict[str, list[Appearance]] = {}
        self._cells_read = Counter[str]()
        # Whether a sheet goes on below the area that `batches` has last read of it.
        self.left_rows_unread = False
        self._xml_sheets: dict[str, dict[int, dict[int, Any]]] = {}
        self._xlsx = self._inspect(path)
        self.results_may_be_outdated = False
        if self._xlsx:
            self.sheets, self.hidden = self._xlsx.sheets, self._xlsx.hidden
            return
        if self._xml_sheets:
            self.sheets = list(self._xml_sheets)
            return
        self._whole = self._result(self._start(_load_whatever_its_name, path))
        listed = [
            s for s in self._whole.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet
        ]
        self.sheets = [sheet.name for sheet in listed]
        self.hidden = {s.name for s in listed if s.visible != calamine.SheetVisibleEnum.Visible}

    def _inspect(self, path: Path) -> Xlsx | None:
        check_kind(path, [".xlsx"])
        with path.open("rb") as file:
            start = file.read(4)
        if start == _OLD_FORMAT_MARK:
            return None
        if not start:
            raise NodeError(f'"{path.name}" is empty.', "Export it again.", setting="path")
        if not start.startswith(b"PK"):
            from flowmill_nodes._io.excel.reading.xml_2003 import read_xml_sheets

            sheets = read_xml_sheets(path, self._context.check_stop)
            self._xml_sheets, self.hidden, self.appearances = sheets
            if not self._xml_sheets:
                raise ValueError("it has no sheet")
            return None
        archive = self._archive = self._resources.enter_context(zipfile.ZipFile(path))
        if sum(part.file_size for part in archive.infolist()) > MOST_UNPACKED_GB * 10**9:
            raise NodeError(
                f'"{path.name}" unpacks to more than {MOST_UNPACKED_GB} GB, the most that is read.',
                "Have the data exported as CSV or Parquet.",
                setting="path",
            )
        self._is_open_document = "content.xml" in archive.namelist()
        is_xlsx = not self._is_open_document and not main_part(archive).endswith(".bin")
        return Xlsx(archive) if is_xlsx else None

    @cached_property
    def _appearances(self) -> XlsAppearances | XlsbAppearances | OdsAppearances:
        if self._archive is None:
            return XlsAppearances(self._path, self._whole.sheet_names)
        return (OdsAppearances if self._is_open_document else XlsbAppearances)(self._archive)

    def _appearance(self, sheet: str) -> Appearance:
        return self._appearances.of(sheet)

    def named_areas(self) -> dict[str, NamedArea]:
        return self._xlsx.named_areas() if self._xlsx else {}

    def batches(self, areas: Mapping[str, Area]) -> Iterator[CellBatch]:
        """Read the cells of these sheets' areas, from top to bottom."""
        self._cells_read.clear()
        self.left_rows_unread = False
        if self._xml_sheets:
            for sheet, area in areas.items():
                yield from self._xml_batches(sheet, area)
            return
        if not self._xlsx:
            for sheet, area in areas.items():
                cells = self._result(self._start(_load, self._whole, sheet))
                self.appearances[sheet] = [self._result(self._start(self._appearance, sheet))]
                for batch in self._batches_of(sheet, cells, area):
                    yield _with_durations(batch) if self._is_open_document else batch
            return
        done, whole = 0, self._xlsx.size_of(areas)
        for chunk, cells in self._parsed(self._chunks(self._xlsx, areas)):
            self._context.progress(min(done / max(whole, 1), 1))
            done += chunk.size
            self.appearances.setdefault(chunk.sheet, []).append(chunk.appearance)
            if chunk.has_formulas and self._xlsx.awaits_recalculation:
                self.results_may_be_outdated = True
            negatives = functools.cache(functools.partial(negative_numbers, chunk))
            for batch in self._batches_of(chunk.sheet, cells, areas[chunk.sheet]):
                yield replace(batch, negative_numbers=negatives)
        self.left_rows_unread |= self._xlsx.stopped_early

    def _xml_batches(self, sheet: str, area: Area) -> Iterator[CellBatch]:
        cells = self._xml_sheets[sheet]
        self.left_rows_unread |= max(cells, default=0) >= area.rows.stop
        filled = sorted(line for line in cells if line in area.rows)
        for _, group in itertools.groupby(filled, lambda line: line // _XML_ROWS_AT_ONCE):
            near = list(group)
            right = max(max(cells[line]) for line in near)
            lines = range(near[0], near[-1] + 1)
            if columns := range(area.columns.start, min(right + 1, area.columns.stop)):
                self._count(sheet, len(lines) * len(columns))
                rows = [list(map(cells.get(line, {}).get, columns)) for line in lines]
                yield CellBatch(sheet, lines.start, columns.start, rows)

    def _count(self, sheet: str, cells: int) -> None:
        """Count the cells that are read. The empty stretches between chunks are not."""
        self._cells_read[sheet] += cells
        check_size(sheet, self._cells_read[sheet])

    def _chunks(self, xlsx: Xlsx, areas: Mapping[str, Area]) -> Iterator[SheetChunk]:
        """Copy the sheets in chunks. The first can be parsed while the rest are unpacked."""
        temporary = tempfile.TemporaryDirectory(prefix="flowmill-", ignore_cleanup_errors=True)
        folder = Path(self._resources.enter_context(temporary))
        cut = xlsx.cut(self._context, {sheet: area.rows.stop for sheet, area in areas.items()})
        first = xlsx.copy(itertools.islice(cut, _FIRST_CHUNKS), folder / "first.xlsx")
        others = self._start(xlsx.copy, cut, folder / "others.xlsx")
        self._resources.callback(wait, [others])
        yield from first
        yield from self._result(others)

    def _parsed(
        self, chunks: Iterator[SheetChunk]
    ) -> Iterator[tuple[SheetChunk, calamine.CalamineSheet]]:
        """Give each chunk's cells while the next chunks are being parsed."""
        # A reader serves one thread at a time, and each holds all of the workbook's texts.
        readers: dict[int, tuple[Path, calamine.CalamineWorkbook]] = {}

        def parse(chunk: SheetChunk) -> tuple[SheetChunk, calamine.CalamineSheet]:
            thread = threading.get_ident()
            if thread not in readers or readers[thread][0] != chunk.copy:
                readers[thread] = chunk.copy, calamine.load_workbook(chunk.copy)
            return chunk, _load(readers[thread][1], chunk.name)

        parsing = deque(self._start(parse, p) for p in itertools.islice(chunks, _CHUNKS_AHEAD))
        while parsing:
            yield self._result(parsing.popleft())
            parsing.extend(self._start(parse, chunk) for chunk in itertools.islice(chunks, 1))
        for _, reader in readers.values():
            reader.close()

    def _batches_of(
        self, sheet: str, cells: calamine.CalamineSheet, area: Area
    ) -> Iterator[CellBatch]:
        if cells.start is None or cells.end is None:
            return
        (top, left), (bottom, right) = cells.start, cells.end
        self.left_rows_unread |= bottom >= area.rows.stop
        columns = range(max(left, area.columns.start), min(right + 1, area.columns.stop))
        row_range = range(max(top, area.rows.start), min(bottom + 1, area.rows.stop))
        if not columns or not row_range:
            return
        self._count(sheet, len(row_range) * len(columns))
        if cells.height * cells.width <= _CELLS_IN_ONE_CALL:
            every_row = cells.to_python(preserve_errors=True, empty_as_none=True)
            rows = itertools.islice(every_row, row_range.start - top, None)
        else:
            # This begins at the top of the sheet, which would be slow for each of many chunks.
            from_top = cells.iter_rows(preserve_errors=True, empty_as_none=True)
            rows = itertools.islice(from_top, row_range.start, None)
        step = max(_CELLS_AT_ONCE // cells.width, 200)
        for start in row_range[::step]:
            self._context.check_stop()
            batch = list(itertools.islice(rows, min(step, row_range.stop - start)))
            if len(columns) < cells.width:
                batch = [row[columns.start - left : columns.stop - left] for row in batch]
            yield CellBatch(sheet, start, columns.start, batch)

    def _result(self, work: Future[T]) -> T:
        while not wait([work], timeout=0.1).done:
            self._context.check_stop()
        return work.result()
