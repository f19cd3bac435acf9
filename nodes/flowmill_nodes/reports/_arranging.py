"""Turns a report's settings and inputs into finished blocks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from flowmill import Artifact, Context, NodeError, Table, counted, pl
from flowmill.charting import markdown, wording
from flowmill.charting.chart import Chart
from flowmill.charting.report import (
    Block,
    Drawing,
    Figure,
    Figures,
    Heading,
    PageBreak,
    Report,
    Text,
)
from flowmill.messages import Location
from flowmill_nodes._templates import Template, spelled
from flowmill_nodes.reports._settings import BlockSettings, ReportSettings

_MOST_COLUMNS = 30
_MOST_FIGURES = 8
_LONGEST_CELL = 1000


@dataclass(frozen=True)
class _Start:
    """As much of a table as a report shows."""

    frame: pl.DataFrame
    rows: int
    columns: int

    @property
    def suits_figures(self) -> bool:
        return self.rows == 1 and self.columns <= _MOST_FIGURES


class Arranger:
    def __init__(
        self,
        context: Context,
        settings: ReportSettings,
        tables: list[Table],
        charts: list[Artifact],
    ) -> None:
        self._context, self._settings = context, settings
        self._tables = [_start_of(table, settings.most_rows) for table in tables]
        self._charts = [Chart.of(chart) for chart in charts]
        self._unshown = {"table": list(range(len(tables))), "chart": list(range(len(charts)))}
        one_row = (_figures(table, None) for table in reversed(self._tables) if table.rows == 1)
        self._figures = {each.label: each.value for block in one_row for each in block.figures}

    def report(self) -> Report:
        settings = self._settings
        blocks = [self._block(block, ("blocks", i)) for i, block in enumerate(settings.blocks)]
        tables = [self._tables[index] for index in self._unshown["table"]]
        blocks += [_figures(table, None) for table in tables if table.suits_figures]
        blocks += [Drawing(chart=self._charts[index]) for index in self._unshown["chart"]]
        blocks += [_listing(table, "", None) for table in tables if not table.suits_figures]
        return Report(
            title=self._filled(settings.title, ("title",)).strip(),
            subtitle=self._filled(settings.subtitle, ("subtitle",)).strip(),
            paper=settings.paper,
            landscape=settings.landscape,
            blocks=blocks,
        )

    def _block(self, block: BlockSettings, at: Location) -> Block:
        if block.kind == "page_break":
            return PageBreak(page_break=True)
        if block.kind == "heading":
            return Heading(heading=self._filled(block.text, (*at, "text")).strip())
        if block.kind == "text":
            return Text(markdown=self._filled(block.text, (*at, "text"), markdown.escaped))
        if block.kind == "chart":
            return Drawing(chart=self._charts[self._take("chart", block, len(self._charts), at)])
        index = self._take("table", block, len(self._tables), at)
        table = self._tables[index]
        if block.kind == "table":
            return _listing(table, block.title, block.decimal_places)
        if table.rows > 1:
            raise NodeError(
                f"Key figures come from a table with one row, but table {index + 1} has "
                f"{counted(table.rows, 'row')}.",
                "Sum it up with an Aggregate node first, or choose another input number.",
                setting=(*at, "input"),
            )
        return _figures(table, block.decimal_places)

    def _take(self, kind: str, block: BlockSettings, linked: int, at: Location) -> int:
        unshown = self._unshown[kind]
        index = block.input - 1 if block.input else next(iter(unshown), linked)
        if index >= linked:
            raise NodeError(
                f"This block shows {kind} {index + 1}, but the node has "
                f"{counted(linked, f'linked {kind}')}.",
                f"Link another {kind}, choose another input number, or remove the block.",
                setting=(*at, "input"),
            )
        if index in unshown:
            unshown.remove(index)
        return index

    def _filled(self, source: str, at: Location, escape: Callable[[str], str] = str) -> str:
        template = Template(self._context, source, at, lambda value: escape(spelled(value)))
        return wording.printable(template.fill({"figures": self._figures}))


def _start_of(table: Table, most_rows: int) -> _Start:
    shown = table.select(table.columns[:_MOST_COLUMNS])
    frame = shown.pick_rows(lambda rows: rows.head(most_rows)).collect()
    rows = frame.height
    if rows == most_rows:
        rows = table.rows.known or table.query(lambda rows: rows.select(pl.len())).collect().item()
    return _Start(frame, rows, len(table.columns))


def _figures(table: _Start, places: int | None) -> Figures:
    return Figures(
        figures=[
            Figure(
                label=wording.printable(column.name),
                value=wording.shortened("".join(wording.cell_texts(column, places)), 200) or "–",
            )
            for column in table.frame.get_columns()
        ]
    )


def _listing(table: _Start, title: str, places: int | None) -> Block:
    found = wording.listing(table.frame, title, table.rows, places)
    rows = [
        [cell if len(cell) <= _LONGEST_CELL else cell[:_LONGEST_CELL] + "…" for cell in row]
        for row in found.rows
    ]
    note = found.note
    if table.columns > _MOST_COLUMNS:
        note += f" Only the first {_MOST_COLUMNS} of {table.columns:,} columns are shown."
    return found.model_copy(update={"rows": rows, "note": note.strip()})
