"""Reads the chosen sheets, finds each one's header, and stacks them."""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from flowmill import Context, Fix, NodeError, counted, pl
from flowmill_nodes._io.excel.reading import selection
from flowmill_nodes._io.excel.reading.area import Area
from flowmill_nodes._io.excel.reading.book import Workbook, check_size, open_workbook
from flowmill_nodes._io.excel.reading.grid import Grid
from flowmill_nodes._io.excel.reading.settings import ExcelSourceSettings
from flowmill_nodes._io.excel.reading.xlsx import NOT_CALCULATED
from flowmill_nodes._io.mixed_column import all_as_text, nothing
from flowmill_nodes._io.reading.cells import filled
from flowmill_nodes._io.reading.columns import listed
from flowmill_nodes._io.reading.header import (
    ROWS_TO_LOOK_AT,
    find_header,
    show_as_set_aside,
    unique_names,
)
from flowmill_nodes._io.reading.hints import TOTAL_LABEL
from flowmill_nodes._io.reading.mixed_table import settle_types
from flowmill_nodes._io.reading.rules import TITLE, Problem, lines_left_out
from flowmill_nodes._io.reading.table import Batch
from flowmill_nodes._io.reading.totals import LAST_ROWS, find_total, may_end_in_total
from flowmill_nodes._io.reading.type_messages import tell_about_rule

_WHY = {NOT_CALCULATED: "is a formula without a saved result (save the workbook in Excel)"}
# Above this, summing up a sheet on a slight suspicion would take noticeable time.
_MANY_ROWS = 20_000


@dataclass(frozen=True)
class SheetTable:
    """The table on one sheet."""

    sheet: str
    # The rows below the header.
    grid: Grid
    # By position on the sheet.
    names: dict[int, str]
    # Titles, totals and other rows that are no data.
    set_aside: tuple[Problem, ...] = ()

    @property
    def titles(self) -> list[str]:
        """The text of each row above the header."""
        return [text for _, _, text, why in self.set_aside if text and why == TITLE]


def read_sheets(context: Context, settings: ExcelSourceSettings) -> list[SheetTable]:
    with open_workbook(context, settings.path) as book:
        tables = _SheetReader(context, settings, book).read()
    _report_titles(context, settings, tables)
    _count_hidden_rows(context, book, tables)
    if settings.applies("padded_codes"):
        tables = [_with_padded_codes(context, settings, book, table) for table in tables]
    if book.results_may_be_outdated:
        context.warn(
            "The saved results of formulas may be out of date, since a program other than Excel "
            "wrote this workbook last. Open it in Excel and save it."
        )
    if len(tables) > 1:
        by_position = settings.match_columns == "position"
        tables = _matched_by_position(tables) if by_position else _matched_by_name(tables)
        _point_out_lacking_columns(context, tables)
    return tables


def _report_titles(
    context: Context, settings: ExcelSourceSettings, tables: list[SheetTable]
) -> None:
    """Say in one message what stands above the tables, however many sheets there are."""
    titles = [title for table in tables for title in table.titles]
    if settings.title_column:
        if lacking := [table.sheet for table in tables if not table.titles]:
            context.warn(
                f"No title stands above the table on {listed(lacking)}, so its rows have none in "
                f'"{settings.title_column}".'
            )
    elif titles:
        tops = "the header" if len(tables) == 1 else "the sheets' headers"
        remedy = "" if settings.header_row else ' If that is wrong, set "Header row".'
        context.info(
            f"Skipped {counted(len(titles), 'title line')} above {tops}, starting "
            f'"{titles[0][:60]}".{remedy}',
            Fix("Keep as a column", {"title_column": "title"}),
        )


def _count_hidden_rows(context: Context, book: Workbook, tables: list[SheetTable]) -> None:
    counts = {}
    for table in tables:
        parts = book.appearances.get(table.sheet, ())
        lines = [line for part in parts for line in part.hidden_rows]
        if lines and (count := int(table.grid.lines.is_in(lines).sum())):
            counts[table.sheet] = count
    if counts:
        context.info(
            f"The table includes {counted(sum(counts.values()), 'row')} that Excel hides or "
            f"filters out on {listed(counts)}."
        )


def _with_padded_codes(
    context: Context, settings: ExcelSourceSettings, book: Workbook, table: SheetTable
) -> SheetTable:
    """Make text of the columns whose format shows more than the number, as 00000 does for 2134."""
    by_position: dict[int, dict[int, str]] = {}
    for part in book.appearances.get(table.sheet, ()):
        for position, cells in part.codes.items():
            by_position.setdefault(position, {}).update(cells)
    grid, names = table.grid, []
    for position, texts in by_position.items():
        is_padded = any(re.search(r"^0.|\D", text) for text in texts.values())
        if is_padded and position in table.names and "number" in grid.cells(position).columns:
            grid = grid.with_texts(position, texts)
            names.append(table.names[position])
    tell_about_rule(context, settings, "padded_codes", names)
    return replace(table, grid=grid)


def stacked(
    context: Context, settings: ExcelSourceSettings, tables: list[SheetTable]
) -> pl.DataFrame:
    by_name = [{name: t.grid.cells(n) for n, name in t.names.items()} for t in tables]
    columns = {
        name: pl.concat(
            [
                cells[name] if name in cells else nothing(len(table.grid.lines))
                for cells, table in zip(by_name, tables, strict=True)
            ],
            how="diagonal",
        )
        for name in dict.fromkeys(itertools.chain.from_iterable(by_name))
    }
    return settle_types(context, columns, settings.types, sheet=settings)


def problems_of(table: SheetTable) -> list[Problem]:
    errors: list[Problem] = [
        (line, table.names.get(position), text, _WHY.get(text, "is an error value, and is missing"))
        for line, position, text in table.grid.errors.iter_rows()
    ]
    return [*errors, *table.set_aside]


class _SheetReader:
    def __init__(self, context: Context, settings: ExcelSourceSettings, book: Workbook) -> None:
        self._context = context
        self._settings = settings
        self._book = book

    def read(self) -> list[SheetTable]:
        settings, book, area = self._settings, self._book, Area.parse(self._settings.range)
        if settings.stack_sheets:
            sheets = selection.sheets_to_stack(book, settings.sheets, settings.skip_sheets)
            grids = self._grids(sheets, area)
            if empty := [sheet for sheet in sheets if sheet not in grids]:
                self._context.info(
                    f"Skipped {counted(len(empty), 'empty sheet')}: {listed(empty)}."
                )
            if not settings.sheets and book.hidden:
                self._context.info(f"Hidden sheets were left out: {listed(sorted(book.hidden))}.")
        elif settings.table:
            named = selection.named_area(book, settings.table)
            sheets, area = [named.sheet], named.area
            grids = self._grids(sheets, area)
            if named.columns:
                grid = self._body(
                    named.sheet, grids.get(named.sheet, Grid.of([])), area.rows.start + 1
                )
                names = dict(zip(area.columns, unique_names(named.columns), strict=False))
                return [SheetTable(named.sheet, grid, names)]
        elif settings.sheet:
            sheets = [selection.named_sheet(book, settings.sheet)]
            grids = self._grids(sheets, area)
        else:
            sheets = selection.visible_sheets(book) or book.sheets
            grids = self._first_with_cells(sheets, area)
        if not grids:
            where = f" in the range {settings.range}" if settings.range else ""
            raise NodeError(
                f'"{book.name}" has no cells{where} on {listed(sheets) or "any sheet"}.',
                "Choose another sheet or range.",
                setting="range" if settings.range else "sheet",
            )
        return [self._table(sheet, grid, area) for sheet, grid in grids.items()]

    def _first_with_cells(self, sheets: Sequence[str], area: Area) -> dict[str, Grid]:
        for position, sheet in enumerate(sheets, 1):
            if grids := self._grids([sheet], area):
                self._context.form.detected["sheet"] = sheet
                if others := sheets[position:]:
                    # A single column is more often a cover page or notes than a table.
                    doubtful = len(grids[sheet].span()) == 1
                    (self._context.warn if doubtful else self._context.info)(
                        f'Read the sheet "{sheet}". The workbook also has {listed(others)}: choose '
                        'one under "Sheet", or stack them.'
                    )
                return grids
        return {}

    def _grids(self, sheets: Sequence[str], area: Area) -> dict[str, Grid]:
        """Read the area on each of these sheets, leaving out the empty ones."""
        if self._context.sample_rows is not None:
            needed = (self._settings.header_row or 0) + ROWS_TO_LOOK_AT + self._context.sample_rows
            top = replace(area, rows=area.rows[:needed])
            if grids := self._read_areas(dict.fromkeys(sheets, top)):
                self._context.is_partial |= self._book.left_rows_unread and top.rows != area.rows
                return grids
        return self._read_areas(dict.fromkeys(sheets, area))

    def _read_areas(self, areas: Mapping[str, Area]) -> dict[str, Grid]:
        by_sheet = itertools.groupby(self._book.batches(areas), lambda batch: batch.sheet)
        grids = {sheet: Grid.of(batches) for sheet, batches in by_sheet}
        return {sheet: grid for sheet, grid in grids.items() if len(grid.lines)}

    def _table(self, sheet: str, grid: Grid, area: Area) -> SheetTable:
        settings = self._settings
        chosen = settings.header_row or 0
        span, above = grid.span(), grid.rows_before(chosen)
        spelled = grid.texts_by_line(span, 0, above + ROWS_TO_LOOK_AT)
        # A blank row helps to tell a title from a header.
        lines = sorted({*spelled, *(line + 1 for line in list(spelled)[above:-1])})
        top = [spelled.get(line) or [""] * len(span) for line in lines]
        is_shown = "top_rows" not in self._context.form.detected
        header = find_header(self._context, settings, top, lines, reports_titles=False)
        if header.rows:
            header_line, first_line = lines[header.rows.start], lines[header.start - 1] + 1
        else:
            first_line = area.rows.start + 1 if settings.keep_every_row else lines[header.start]
            header_line = first_line
        body = self._body(sheet, grid, first_line)
        set_aside = header.strays.find(body.as_frame(span), lambda: body.lines)
        body = body.without_lines(lines_left_out(set_aside))
        if settings.applies("totals") and (total := self._total(sheet, body, span, spelled)):
            body = body.without_lines(lines_left_out(total))
            set_aside += total
            show_as_set_aside(self._context, total if is_shown else ())
        table = grid.from_line(header_line).without_lines(lines_left_out(set_aside))
        names = self._names(table.span(), dict(zip(span, header.texts, strict=False)))
        # An error in the header is reported too.
        body = replace(body, errors=table.errors)
        return SheetTable(sheet, body, names, (*header.set_aside, *set_aside))

    def _names(self, positions: list[int], texts: Mapping[int, str]) -> dict[int, str]:
        """Name the columns at these positions. An unnamed one goes by its place on the sheet."""
        every = range(positions[0], positions[-1] + 1) if positions else range(0)
        if empty := len(every) - len(positions):
            self._context.info(
                f"Skipped {counted(empty, 'empty column')} between the table and cells far to its "
                'right. To leave those cells out, set "Range".'
            )
        names = unique_names([texts.get(n, "") for n in every])
        return {n: names[n - every.start] for n in positions}

    def _total(
        self, sheet: str, body: Grid, positions: list[int], spelled: Mapping[int, list[str]]
    ) -> tuple[Problem, ...]:
        if len(body.lines) < 3:
            return ()
        last_lines, rows = body.lines.tail(LAST_ROWS).to_list(), len(body.lines)
        if not all(line in spelled for line in last_lines):
            spelled = body.texts_by_line(positions, rows - len(last_lines), rows)
        last_rows = [spelled[line] for line in last_lines]
        if not may_end_in_total(last_rows, is_long=rows > _MANY_ROWS):
            return ()
        # Notes of one cell may follow a total.
        at = next((n for n in range(-1, -len(last_rows), -1) if filled(last_rows[n]) > 1), -1)
        label = next(filter(str.strip, last_rows[at]), "").strip(" :")
        texts = pl.DataFrame({str(n): all_as_text(body.cells(n)) for n in positions})
        total = find_total(self._settings, lambda: [Batch(texts, lambda: body.lines)])
        if not total and TOTAL_LABEL.fullmatch(label):
            self._context.warn(
                f'Row {last_lines[at]:,} of "{sheet}" says "{label}" and was kept, since it '
                'is not the sum of the others. If it is no data, leave it out with "Range".'
            )
        return total

    def _body(self, sheet: str, grid: Grid, first_line: int) -> Grid:
        body = grid.from_line(first_line)
        if not len(body.lines):
            return body
        if self._settings.keep_every_row:
            check_size(sheet, (body.lines[-1] + 1 - first_line) * len(body.columns))
            return body.on_lines(pl.int_range(first_line, body.lines[-1] + 1, eager=True))
        if blank := body.lines[-1] + 1 - first_line - len(body.lines):
            self._context.info(f"Skipped {counted(blank, 'blank row')}.")
        return body


def _matched_by_name(tables: list[SheetTable]) -> list[SheetTable]:
    """Respell the names that differ from an earlier sheet's only in letter case."""
    spellings: dict[str, str] = {}
    matched = []
    for table in tables:
        names = {n: spellings.get(name.casefold(), name) for n, name in table.names.items()}
        matched.append(
            replace(table, names=names) if len({*names.values()}) == len(names) else table
        )
        spellings = {name.casefold(): name for name in table.names.values()} | spellings
    return matched


def _matched_by_position(tables: list[SheetTable]) -> list[SheetTable]:
    texts: list[str] = []
    for table in tables:
        texts += list(table.names.values())[len(texts) :]
    names = unique_names(texts)
    return [replace(t, names=dict(zip(t.names, names, strict=False))) for t in tables]


def _point_out_lacking_columns(context: Context, tables: list[SheetTable]) -> None:
    having: dict[str, list[str]] = {}
    for table in tables:
        for name in table.names.values():
            having.setdefault(name, []).append(table.sheet)
    partial = {name: sheets for name, sheets in having.items() if len(sheets) < len(tables)}
    if partial:
        rarest = min(reversed(partial), key=lambda name: len(partial[name]))
        context.warn(
            f'Some sheets lack {listed(partial)}. For example, "{rarest}" is only on '
            f'{listed(partial[rarest])}. If headers are just spelled differently, set "Match '
            'columns" to position.'
        )
