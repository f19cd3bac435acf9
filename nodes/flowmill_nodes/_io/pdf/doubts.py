"""Says where a PDF table could be read in another way, or may have been misread."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, compress, islice, pairwise

from flowmill_nodes._io.documents.tables import DocumentTable
from flowmill_nodes._io.pdf.columns import (
    Column,
    are_figures,
    columns_at,
    is_name,
    is_year,
    lines_up,
)
from flowmill_nodes._io.pdf.page import PageContent, PagePart
from flowmill_nodes._io.pdf.rows import Cells
from flowmill_nodes._io.pdf.text import (
    AMOUNT,
    Box,
    Line,
    is_figure,
    level,
    lines_of,
    overlap,
    phrase_of,
)
from flowmill_nodes._io.reading import rules
from flowmill_nodes._io.reading.cells import filled

OCR = "Ask for the original file, or run a text recognition (OCR) program on it first."
COMPARE = "Compare the result with the page."
_TWO_AMOUNTS = re.compile(r"\d[.,]\d+\)?-? +[-(]?\d[\d,.]*[.,]\d|\d [-−$€£]\d")
_VALUE = re.compile(r"\d[.,]\d\d\b|\d[-/.]\d+[-/.]\d")
_MOST_NAMED, _MOST_WORDS_IN_HEADING = 3, 7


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
        if any(
            m != n and overlap(cell, columns[m].span) > cell.height
            for m in columns_at(cell, columns)
        )
    )
    if cell := next(reaching, None):
        doubts.append(f'"{cell.text[:60]}" reaches over several columns, and was put in one,')
    if cell := next(filter(_has_gap, filter(None, chain(*cells))), None):
        doubts.append(f'"{cell.text[:60]}" has a wide gap, but was read as one cell,')
    for at, edge in ((start - 1, start), (end, end - 1)):
        step = abs(level(lines[at]) - level(lines[edge])) if 0 <= at < len(lines) else 0
        if step and step < 3 * lines[at][0].height:
            aligned = [p for p in lines[at] if lines_up(p, columns)]
            if len(aligned) > 1 and any(is_figure(p.text) and not is_year(p.text) for p in aligned):
                text = " ".join(phrase.text for phrase in lines[at])
                doubts.append(f'"{text[:60]}" does not fit the columns, and was left out,')
    return doubts


def _has_gap(cell: Box) -> bool:
    """Tell whether a cell has a wide gap, other than after a currency sign or a bullet."""
    return any(b.left - a.right > 1.5 * a.height and a.text[3:] for a, b in pairwise(cell.words))


def unclear_header(rows: list[list[str]]) -> list[str]:
    """Name a header that shows two signs of being misread. Sound tables often show one."""
    names = list(filter(None, rows[0]))
    figures = [cells for cells in zip(*rows[1:], strict=True) if are_figures(cells)]
    signs = {
        "repeats a name": len({*names}) < len(names),
        "spreads one over several columns": any(a == b != "" for a, b in pairwise(rows[0])),
        "holds figures": any(map(_VALUE.search, names)),
        "leaves a column without a name": not all(rows[0][1:]),
        "stands over many empty cells": 2 * sum(map(filled, rows[1:]))
        < len(rows[0]) * len(rows[1:]),
        "seems to go on in the first row": sum(is_name(cells[0]) for cells in figures) > 1,
    }
    shown = list(compress(signs, signs.values()))
    return [f'The header "{" ".join(names)[:60]}" {" and ".join(shown[:2])},'] * (len(shown) > 1)


def is_chart(rows: list[list[str]]) -> bool:
    """Tell whether most figures fall in equal steps to zero, as those on a chart's axes do."""
    texts = (" ".join(cells).split() for cells in zip(*rows, strict=True))
    columns = [[int(re.sub(r"\D", "", w)) for w in words if is_figure(w)] for words in texts]
    steps = (Counter(a - b for a, b in pairwise(c)).most_common(1) for c in columns if 0 in c[-2:])
    ticks = sum(count for step, count in chain(*steps) if step > 1 and count > 3)
    return 2 * ticks > sum(map(len, columns)) and not all(is_name(row[0]) for row in rows)


def new_heading(before: PageContent, earlier: PagePart, page: PageContent, part: PagePart) -> str:
    """Give a heading above a part that takes the place of another one on the page before."""
    old = _headings(before, earlier.area)
    for style, text in _headings(page, part.area).items():
        one, other = ({*re.findall(r"[^\W\d]+", t.lower())} for t in (text, old.get(style, "")))
        if one - other and other - one and not any(map(str.isdigit, text)):
            return text
    return ""


def _headings(page: PageContent, area: Box) -> dict[tuple[str, int], str]:
    """Give the short lines above a table that have a style of their own or lead a paragraph."""
    styles = {_style(b) for b in page.letters if area.middle < b.middle < area.bottom}
    lines = [phrase_of(words) for words in lines_of(b for b in page.letters if b.middle < area.top)]
    is_long = [len(line.words) > _MOST_WORDS_IN_HEADING for line in lines]
    return {
        _style(line): line.text
        for n, line in enumerate(lines)
        if not is_long[n] and (_style(line) not in styles or sum(is_long[n + 1 : n + 3]) > 1)
    }


def _style(text: Box) -> tuple[str, int]:
    return text.font, round(text.height)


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
    if unclear:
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
    if at := next((n for n in between if AMOUNT.search(rows[n][0])), 0):
        yield (
            f'"{rows[at][0][:60]}" on page {pages[at]} does not fit the columns, and was left out. '
            'See the output "Problems".'
        )
    if any("(cid:" in cell for at in (0, *kept) for cell in rows[at]):
        yield (
            "A font does not say which letters it shows, so they read as codes such as (cid:12). "
            + OCR
        )
    if table.is_layout:
        yield f"The text on {table.title} lines up, but may be no table. {COMPARE}"
