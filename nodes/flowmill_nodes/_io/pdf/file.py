"""Gives the tables of a PDF document, joining those that go on over several pages."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import pdfplumber
from pdfminer.pdfdocument import PDFEncryptionError
from pdfplumber.page import Page

from flowmill import Context, FlowmillError, NodeError, Stopped, counted
from flowmill_nodes._io.documents.tables import DocumentTable, parse_ranges
from flowmill_nodes._io.pdf.doubts import COMPARE, OCR
from flowmill_nodes._io.pdf.joining import Joiner
from flowmill_nodes._io.pdf.page import PageContent, read_page
from flowmill_nodes._io.pdf.table import PdfTable
from flowmill_nodes._io.reading.limits import NoTable
from flowmill_nodes._io.reading.open_errors import cannot_open

MOST_BYTES = 500 * 2**20
MOST_PAGES = 2000
_PAGES_IN_PREVIEW = 3
_NEW_COPY = "Get a new copy of the file."
_ALIGNMENTS = {"automatic": "", "row_above": "top", "row_below": "bottom"}

# Without a handler, pdfminer prints a line for each flaw in a file.
logging.getLogger("pdfminer").addHandler(logging.NullHandler())


class PdfFile:
    """The chosen pages of a document. `method` and `wrapped` are PDF Source's settings."""

    def __init__(
        self, context: Context, path: Path, pages: str, method: str, wrapped: str, header_set: bool
    ) -> None:
        self._context, self._path, self._pages = context, path, pages
        self._is_header_set = header_set
        self._joiner = Joiner(method, _ALIGNMENTS[wrapped])
        self._scans, self._recognised, self._damaged = list[int](), list[int](), list[int]()
        # Whether a table has been seen, or a page is left, after the last one that was given.
        self.may_have_more = False

    def tables(self, most_pages: int = MOST_PAGES) -> Iterator[DocumentTable]:
        """Give the tables in order. A page is read only when its tables are needed."""
        joiner, shown = self._joiner, None
        for page, is_last in islice(self._contents(), most_pages):
            self._scans += [page.number] * page.is_scan
            self._recognised += [page.number] * page.is_recognised
            self._damaged += [page.number] * page.is_damaged
            complete = [] if page.is_scan else joiner.add(page)
            if is_last:
                complete, joiner.open = complete + joiner.open, []
            is_long = bool(joiner.open) and joiner.open[0].page_count == _PAGES_IN_PREVIEW
            if is_long and self._context.sample_rows is not None:
                complete.append(joiner.open[0])
            complete = [table for table in complete if table is not shown and table.has_rows]
            for table in complete:
                self.may_have_more = not is_last or table is not complete[-1]
                if table in joiner.open:
                    self._context.is_partial, shown = True, table
                yield self._finished(table)

    def _finished(self, source: PdfTable) -> DocumentTable:
        table = source.finished(self._is_header_set)
        if source in self._joiner.open:
            table.title = f"page {table.pages[0]} and after"
        # A scan before a table may hold its start.
        if scans := [n for n in self._scans if n >= table.pages[0] - 1]:
            table.warnings.append(f"Page {scans[0]} is a scan, so any rows on it are left out.")
        if pages := [n for n in self._recognised if n in table.pages]:
            problem = f"Page {pages[0]} is a scan whose text a program has recognised."
            table.warnings.append(f"{problem} Such text has mistakes. {COMPARE}")
        if self._damaged:
            problem = f"Page {self._damaged[-1]} is damaged, so rows may be missing or wrong."
            table.warnings.append(f"{problem} {_NEW_COPY}")
        return table

    def check_readable(self) -> None:
        """Refuse a file in which no table was seen, if that is due to a damaged or scanned page."""
        if self._damaged:
            problem = f'Page {self._damaged[0]} of "{self._path.name}" is damaged.'
            raise NodeError(problem, _NEW_COPY, setting="path")
        if self._scans:
            raise NoTable(
                f'"{self._path.name}" is a scan: page {self._scans[0]} is a picture, not text.',
                OCR,
                setting="path",
            )

    def _contents(self) -> Iterator[tuple[PageContent, bool]]:
        """Give each chosen page, and whether it is the last."""
        with _reading(self._path):
            if self._path.stat().st_size > MOST_BYTES:
                problem = f'"{self._path.name}" is larger than the limit of {MOST_BYTES >> 20} MB.'
                raise NodeError(problem, "Save the pages that you need as a new file.")
            file = self._path.open("rb")
        with file:
            with _reading(self._path):
                pages = self._chosen(pdfplumber.open(file).pages)
            for done, page in enumerate(pages):
                self._context.check_stop()
                self._context.progress(done / len(pages))
                with _reading(self._path):
                    content = read_page(page)
                yield content, page is pages[-1]

    def _chosen(self, pages: list[Page]) -> list[Page]:
        if not pages:
            raise ValueError("it has no pages")
        ranges = parse_ranges(self._pages or "all") or []
        if any(numbers.start > len(pages) for numbers in ranges):
            problem = f'"{self._path.name}" has only {counted(len(pages), "page")}.'
            raise NodeError(problem, "Choose among those.", setting="pages")
        chosen = [page for page in pages if any(page.page_number in r for r in ranges)]
        if len(chosen) > MOST_PAGES:
            problem = f"There are {len(chosen):,} pages, and the limit is {MOST_PAGES:,}."
            raise NodeError(problem, 'Choose some under "Pages".', setting="pages")
        return chosen


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (FlowmillError, Stopped):
        raise
    except OSError as error:
        raise cannot_open(path, error) from error
    # pdfminer fails on a damaged file in any way.
    except Exception as error:
        if any(isinstance(cause, PDFEncryptionError) for cause in (error, *error.args)):
            remedy = "Open it in a PDF viewer, and save a copy without the password."
            raise NodeError(f'"{path.name}" needs a password.', remedy, setting="path") from error
        raise NodeError(
            f'"{path.name}" is damaged, or is no PDF document ({str(error)[:100]}).',
            "Check that it is the right file, and that it was copied completely.",
            setting="path",
        ) from error
