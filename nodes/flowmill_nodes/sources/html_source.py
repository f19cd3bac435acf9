from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from flowmill import Advanced, Context, Editor, Fix, Node, NodeSettings, ProjectPath, Table
from flowmill_nodes._io.documents.tables import DocumentTable, choose, described
from flowmill_nodes._io.reading.file_kind import check_kind
from flowmill_nodes._io.reading.settings import ReadingSettings
from flowmill_nodes._io.reading.table import OUTPUTS
from flowmill_nodes._io.reading.text_grid import grid_rows, read_text_grid

_ENDINGS = (".html", ".htm", ".xhtml", ".mht", ".mhtml")


class _WhatToRead(NodeSettings):
    path: Annotated[ProjectPath, Editor("input_file", only=_ENDINGS)] = Field(
        title="File", description="The saved web page to read."
    )
    table: Annotated[str, Editor("choice")] = Field(
        "",
        coerce_numbers_to_str=True,
        description="Its number, a word of its caption or header, or several to stack, such as "
        "2-4. If empty, the first.",
    )
    encoding: Annotated[str, Advanced()] = Field(
        "", description="Such as cp1252. If empty, the one that the page states, or UTF-8."
    )


class HtmlSourceSettings(ReadingSettings, _WhatToRead):
    pass


class HtmlSource(Node[HtmlSourceSettings]):
    """Read a table from a saved web page.

    Each cell gives its text as a browser shows it. A cell that spans several rows gives its value
    to each of them, and one that spans columns to the first. The header and the types are found
    as in CSV Source. No script is run, and nothing is fetched.
    """

    type = "html_source"
    title = "HTML Source"
    icon = "language-html5"
    keywords = ("From Web", "Web.Page", "Html.Table", "Webpage Retriever", "web page", "import")
    outputs = OUTPUTS
    opens = _ENDINGS

    @classmethod
    def summary(cls, settings: HtmlSourceSettings) -> str:
        return f"{settings.path.name}: {settings.table}" if settings.table else settings.path.name

    @classmethod
    def choices(cls, settings: HtmlSourceSettings, setting: str) -> Sequence[str]:
        return [table.describe(n) for n, table in enumerate(_tables(Context(), settings), 1)]

    def locate(self, settings: HtmlSourceSettings, row: int) -> str:
        table = self._table(settings)
        lines = grid_rows(self.context, settings, table.rows, set_aside=table.set_aside).lines()
        where = f"the table in {settings.path.name}"
        return f"row {lines[row]:,} of {where}" if row < len(lines) else ""

    def build(self, settings: HtmlSourceSettings) -> tuple[Table, Table]:
        self.context.watch(settings.path)
        table = self._table(settings)
        return read_text_grid(
            self.context,
            settings,
            table.rows,
            set_aside=table.set_aside,
            code_columns=table.code_columns,
        )

    def _table(self, settings: HtmlSourceSettings) -> DocumentTable:
        tables = _tables(self.context, settings)
        table = choose(self.context, tables, settings.table, settings.path.name)
        others = [(n, t) for n, t in enumerate(tables, 1) if t is not table and not t.is_layout]
        if settings.table or not others:
            return table
        number = self.context.form.detected["table"]
        alike = [n for n, t in others if t.rows[0] == table.rows[0] and t.width == table.width]
        if alike:
            numbers = ", ".join(map(str, [number, *alike]))
            self.context.warn(
                f"Read only table {number}, but the page has {len(alike):,} more with the same "
                'header. Give the numbers of those that you want under "Table".',
                Fix("Read them all", {"table": numbers}),
            )
        if others := [(n, t) for n, t in others if n not in alike]:
            self.context.info(
                f"Read table {number}. The page also has {described(others)}: choose one under "
                '"Table".'
            )
        return table


def _tables(context: Context, settings: HtmlSourceSettings) -> list[DocumentTable]:
    from flowmill_nodes._io.documents.html import html_tables

    check_kind(settings.path, (".html", ".xml"))
    return html_tables(settings.path, settings.encoding, context.check_stop)
