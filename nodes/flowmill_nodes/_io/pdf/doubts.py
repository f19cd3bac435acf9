"""Says where a PDF table could be read in another way, or may have been misread."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from flowmill_nodes._io.documents.tables import DocumentTable
from flowmill_nodes._io.pdf.columns import (
    Column,
    are_figures,
    is_name,
    is_year,
    met,
)
from flowmill_nodes._io.pdf.page import PagePart
from flowmill_nodes._io.pdf.rows import Cells
from flowmill_nodes._io.pdf.text import (
    Box,
    Line,
    is_figure,
    level,
    lines_of,
    overlap,
)
from flowmill_nodes._io.reading import rules

OCR = "Ask for the original file, or run a text recognition (OCR) program on it first."
COMPARE = "Compare the result with the page."
_AMOUNT = re.compile(r"(?<![\d.,])(?:\d{1,3}(?:[.,]\d{3})*|\d+)[.,]\d\d(?![\d.,]| ?%)")
_TWO_AMOUNTS = re.compile(r"\d[.,]\d+\)?-? +[-(]?\d[\d,.]*[.,]\d|\d [-−$€£]\d")
_MOST_NAMED = 3


def misfits(
    lines: Sequence[Line], start: int, end: int, cells: Sequence[Cells], columns: Sequence[Column]
) -> list[str]:
    """Name a cell that keeps to no column, and a line that looks like a row but was not taken."""
    doubts = []
    reaching = (
        cell
        for row in cells
        for n, cell in enumerate(row)
        if cell and (n or is_figure(cell.words[-1].text)) and sum(map(bool, row)) > 1
        if any(m != n and overlap(cell, columns[m].span) > cell.height for m in met(cell, columns))
    )
    if cell := next(reaching, None):
        doubts.append(
            f'"{cell.text[:60]}" reaches over several columns, and was put in one of them,'
        )
    for at, edge in ((start - 1, start), (end, end - 1)):
        if (
            0 <= at < len(lines)
            and abs(level(lines[at]) - level(lines[edge])) < 3 * lines[at][0].height
        ):
            aligned = [p for p in lines[at] if any(c.lines_up_with(p) for c in columns)]
            if len(aligned) > 1 and any(is_figure(p.text) and not is_year(p.text) for p in aligned):
                text = " ".join(phrase.text for phrase in lines[at])
                doubts.append(f'"{text[:60]}" does not fit the columns, and was left out,')
    return doubts


def figures_beside(part: PagePart, outside: Sequence[Box]) -> list[str]:
    """Name the figures that stand beside most of a part's rows, among letters of no table."""
    lines = lines_of(b for b in outside if part.area.top < b.middle < part.area.bottom)
    figures = [words[0].text for words in lines if all(is_figure(word.text) for word in words)]
    if len(figures) < max(2, 0.6 * len(part.rows)):
        return []
    return [f'Figures such as "{figures[0]}" stand beside the table, and were left out,']


def doubts_about_parts(parts: Sequence[tuple[PagePart, int]]) -> Iterator[str]:
    """Give the warnings for a table's parts, each of which comes with its page."""
    doubts = [f"{doubt} on page {page}. {COMPARE}" for part, page in parts for doubt in part.doubts]
    yield from doubts[:_MOST_NAMED]
    unclear = [(part.unclear_lines[0], page) for part, page in parts if part.unclear_lines]
    if unclear and not any(part.alignment == "top" for part, _ in parts):
        text, page = unclear[0]
        yield (
            f'Lines such as "{text[:60]}" on page {page} stand midway between two rows. Check '
            'which row they were joined to, and set "Extra lines belong to".'
        )


def doubts_about_rows(table: DocumentTable) -> Iterator[str]:
    """Give the warnings for a table's cells, and for the lines that were left out."""
    rows, pages = table.rows, table.pages
    kept = [n for n in range(1, len(rows)) if n not in table.set_aside]
    figures = [n for n in range(table.width) if are_figures([rows[at][n] for at in kept])]
    merged = ((at, rows[at][n]) for n in figures for at in kept if _TWO_AMOUNTS.search(rows[at][n]))
    for at, text in islice(merged, 1):
        yield (
            f'One cell on page {pages[at]} holds several figures, "{text[:60]}", since no line or '
            f"gap parts them. {COMPARE}"
        )
    name = rows[0][0]
    again = (at for at in kept if rows[at][0] == name and rows[at] != rows[0])
    if 0 in figures and is_name(name) and (at := next(again, 0)):
        yield f'"{name}" on page {pages[at]} starts a second header, which was kept as a row.'
    between = (n for n, why in table.set_aside.items() if why == rules.BETWEEN_PAGES)
    if at := next((n for n in between if _AMOUNT.search(rows[n][0])), 0):
        yield (
            f'"{rows[at][0][:60]}" on page {pages[at]} does not fit the columns, and was left out. '
            'See the output "Problems".'
        )
    if any("(cid:" in cell for at in kept for cell in rows[at]):
        yield (
            "A font does not say which letters it shows, so they read as codes such as (cid:12). "
            + OCR
        )
    if table.is_layout:
        yield f"The text on {table.title} lines up, but may be no table. {COMPARE}"
