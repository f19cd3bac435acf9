"""Reads a grid of texts that is in memory, such as a table from a web page or a PDF file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from flowmill import Context, NodeError, Table, counted, pl
from flowmill_nodes._io.reading import rules
from flowmill_nodes._io.reading.cells import Row, filled, joined, reach
from flowmill_nodes._io.reading.header import (
    ROWS_TO_LOOK_AT,
    find_header,
    show_as_set_aside,
    unique_names,
)
from flowmill_nodes._io.reading.settings import ColumnType, ReadingSettings
from flowmill_nodes._io.reading.table import Batch, Reader, without_blank_rows, without_rows
from flowmill_nodes._io.reading.totals import find_total


def read_text_grid(
    context: Context,
    settings: ReadingSettings,
    rows: Sequence[Row],
    lines: Sequence[int] | None = None,
    *,
    places: Sequence[str] | None = None,
    place_column: str = "page",
    set_aside: Mapping[int, str] | None = None,
    code_columns: Sequence[int] = (),
) -> tuple[Table, Table]:
    """Find the table in these rows and type its columns. Give the table and its problems.

    `lines` number the rows, and must rise. `places` give each row's page, for the problems.
    The columns at the positions `code_columns` stay text, unless the settings give them a type.
    """
    lines = range(1, len(rows) + 1) if lines is None else lines
    batch = grid_rows(context, settings, rows, lines, set_aside)
    if count := sum(why in rules.PRINTED for *_, why in batch.problems):
        context.info(
            f"Skipped {counted(count, 'line')} that only the page needs, such as footers and "
            'notes. See the output "Problems".',
            rules.turn_off("page_headers", settings.rules_off, "Keep such rows"),
        )
    names = (name for place, name in enumerate(batch.frame.columns) if place in code_columns)
    codes = [ColumnType(column=name) for name in names]
    settings = settings.model_copy(update={"types": [*codes, *settings.types]})
    if places is not None:
        place_of = dict(zip(lines, places, strict=True))
        batch.files = batch.lines().replace_strict(place_of, return_dtype=pl.String)
        batch.problem_files = [place_of[problem[0]] for problem in batch.problems]
    reader = Reader(context, settings, batch, lambda _: (b for b in [batch]), place=place_column)
    return reader.tables()


def grid_rows(
    context: Context,
    settings: ReadingSettings,
    rows: Sequence[Row],
    lines: Sequence[int] | None = None,
    set_aside: Mapping[int, str] | None = None,
) -> Batch:
    """Give the table's rows as texts, with the rows that were set aside as problems.

    `set_aside` holds the positions of rows that are known to be no data, each with the reason.
    """
    if not any(map(filled, rows)):
        raise NodeError("The table is empty.", "Choose a table that holds something.")
    lines = range(1, len(rows) + 1) if lines is None else lines
    known: list[rules.Problem] = []
    if set_aside and settings.applies("page_headers"):
        known = [(lines[n], None, joined(rows[n]), why) for n, why in set_aside.items()]
        kept = [n for n in range(len(rows)) if n not in set_aside]
        rows, lines = [rows[n] for n in kept], [lines[n] for n in kept]
    count = ROWS_TO_LOOK_AT + (settings.header_row or 0)
    header = find_header(context, settings, rows[:count], list(lines[:count]))
    body, width = rows[header.start :], len(header.names)
    width = max([width, *(reach(row) for row in body if len(row) > width)])
    names = unique_names([*header.names, *[""] * width][:width])
    cells = pl.Series(
        [c for row in body for c in (*row, *[""] * (width - len(row)))[:width]], dtype=pl.String
    )
    cells = cells.replace("", None)
    frame = pl.DataFrame([cells.gather_every(width, n).alias(name) for n, name in enumerate(names)])
    numbers = pl.Series(lines[header.start :], dtype=pl.Int64)
    batch = without_blank_rows(Batch(frame, lambda: numbers), settings)
    batch = without_rows(batch, header.strays.find(batch.frame, batch.lines))
    if settings.applies("totals"):
        batch = without_rows(batch, find_total(settings, lambda: [batch]))
        show_as_set_aside(context, batch.problems)
    return replace(batch, problems=[*header.set_aside, *known, *batch.problems])
