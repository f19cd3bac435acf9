from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import AfterValidator, Field

from flowmill import Advanced, Context, Editor, Node, NodeSettings, ProjectPath, Table
from flowmill_nodes._io.documents.tables import DocumentTable, choose, parse_ranges
from flowmill_nodes._io.reading.file_kind import check_kind
from flowmill_nodes._io.reading.limits import NoTable
from flowmill_nodes._io.reading.settings import ReadingSettings
from flowmill_nodes._io.reading.table import OUTPUTS
from flowmill_nodes._io.reading.text_grid import grid_rows, read_text_grid

if TYPE_CHECKING:
    from flowmill_nodes._io.pdf.file import PdfFile

# To list later tables, choose their pages.
_MOST_CHOICES, _PAGES_FOR_CHOICES = 40, 40


def _are_pages(text: str) -> str:
    if text and parse_ranges(text) is None:
        raise ValueError("Give pages such as 2, 5-9 or 12-.")
    return text


class _WhatToRead(NodeSettings):
    path: Annotated[ProjectPath, Editor("input_file", only=(".pdf",))] = Field(
        title="File", description="The PDF document to read."
    )
    pages: Annotated[str, Field(coerce_numbers_to_str=True), AfterValidator(_are_pages)] = Field(
        "", description="Where to look for tables, such as 2, 5-9. If empty, on all pages."
    )
    table: Annotated[str, Editor("choice")] = Field(
        "",
        coerce_numbers_to_str=True,
        description="Its number on those pages, a word of its header, or several to stack, such "
        "as 2-4. If empty, the first.",
    )
    columns_by: Annotated[Literal["automatic", "lines", "gaps"], Advanced()] = Field(
        "automatic", description="What parts the columns: drawn lines, or gaps in the text."
    )
    wrapped: Annotated[Literal["automatic", "row_above", "row_below"], Advanced()] = Field(
        "automatic",
        title="Extra lines belong to",
        description="In a table without lines, the row of a cell's text that takes several lines.",
    )


class PdfSourceSettings(ReadingSettings, _WhatToRead):
    pass


class PdfSource(Node[PdfSourceSettings]):
    """Read a table from a PDF document.

    The table may have lines between its cells or only gaps, and may go on over many pages. The
    header and the types are found as in CSV Source, and tracing a row tells its page. A scan holds
    pictures instead of text, and is refused.
    """

    type = "pdf_source"
    title = "PDF Source"
    icon = "file-pdf-box"
    keywords = ("From PDF", "Pdf.Tables", "PDF to Text", "PDF Parser", "Tabula", "statement")
    outputs = OUTPUTS
    opens = (".pdf",)

    @classmethod
    def summary(cls, settings: PdfSourceSettings) -> str:
        table = settings.table.partition(": ")[0]
        return f"{settings.path.name}: table {table}" if table else settings.path.name

    @classmethod
    def choices(cls, settings: PdfSourceSettings, setting: str) -> Sequence[str]:
        file = _open(Context(sample_rows=1), settings)
        tables = itertools.islice(file.tables(_PAGES_FOR_CHOICES), _MOST_CHOICES)
        return [table.describe(number) for number, table in enumerate(tables, 1)]

    def locate(self, settings: PdfSourceSettings, row: int) -> str:
        table = self._table(settings)
        lines = grid_rows(self.context, settings, table.rows, None, table.set_aside).lines()
        if row >= len(lines):
            return ""
        return f"page {table.pages[lines[row] - 1]:,} of {settings.path.name}"

    def build(self, settings: PdfSourceSettings) -> tuple[Table, Table]:
        self.context.watch(settings.path)
        table = self._table(settings)
        pages = [*map(str, table.pages)]
        return read_text_grid(
            self.context, settings, table.rows, places=pages, set_aside=table.set_aside
        )

    def _table(self, settings: PdfSourceSettings) -> DocumentTable:
        file = _open(self.context, settings)
        try:
            table = choose(self.context, file.tables(), settings.table, settings.path.name)
        except NoTable:
            file.check_readable()
            raise
        number = self.context.form.detected.get("table", "1")
        if not settings.table and (file.may_have_more or number != "1"):
            which = "the first table" if number == "1" else f"table {number}"
            self.context.info(f'Read {which}, on {table.title}. Choose another under "Table".')
        return table


def _open(context: Context, settings: PdfSourceSettings) -> PdfFile:
    from flowmill_nodes._io.pdf.file import PdfFile

    check_kind(settings.path, (".pdf",))
    hints = settings.columns_by, settings.wrapped, settings.header_row is not None
    return PdfFile(context, settings.path, settings.pages, *hints)
