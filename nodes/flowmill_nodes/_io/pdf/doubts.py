"""Says why a PDF table is not plain, and so may have been misread.

A table is plain if most cells are filled, no cell holds several figures, each line clearly belongs
to one row, lines or gaps part all columns, and each column has a name that stands out as one.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise

from flowmill_nodes._io.documents.tables import DocumentTable
from flowmill_nodes._io.pdf.columns import (
    MOST_WORDS_IN_CELL,
    Column,
    are_aligned,
    are_figures,
    columns_at,
    has_digit,
    is_name,
)
from flowmill_nodes._io.pdf.header import cut_names, is_over_text
from flowmill_nodes._io.pdf.page import Doubt, PageContent, PagePart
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
    style_of,
)
from flowmill_nodes._io.reading.cells import filled

OCR = "Ask for the original file, or run a text recognition (OCR) program on it first."
COMPARE = "Compare the result with the page."
_TWO_AMOUNTS = re.compile(r"\d[.,]\d+\)?-? +[-(]?\d[\d,.]*[.,]\d|\d [-−$€£]\d")
_MOST_WORDS_IN_HEADING = 7
# What a doubt may be about, the gravest first, and what else the reader can do.
_REMEDIES = {
    "table": 'If you meant another one, choose it under "Table".',
    "pages": 'If it does, read each table by its "Pages".',
    "cells": "",
    "columns": 'If the columns are wrong, set "Columns by".',
    "rows": "",
    "names": "",
    "first row": 'Then set "Header row", which is 0 if the table has no names.',
}


def first_doubt(doubts: Iterable[tuple[Doubt, int]]) -> list[str]:
    """Give the one warning for a table that is not plain. Each doubt comes with its page."""
    ranked = sorted(doubts, key=lambda item: list(_REMEDIES).index(item[0].subject))
    return [
        f"The table on page {page} may be misread: {text}. {COMPARE} {_REMEDIES[subject]}".strip()
        for (subject, text), page in ranked[:1]
    ]


def stacked_figures(texts: Sequence[str]) -> Iterator[Doubt]:
    """Doubt a cell of several lines, each of which is a value."""
    if len(texts) > 1 and all(re.search(r"\d", text) and not is_name(text) for text in texts):
        yield Doubt("cells", f'one cell holds several figures, "{" ".join(texts)[:60]}"')


def unclear_rows(rows: Sequence[Sequence[Cells]]) -> Iterator[Doubt]:
    """Doubt rows, each given as its lines, that may be several rows or only a piece of one."""
    for lines in (lines for lines in rows if len(lines) > 1):
        for cells in zip(*lines, strict=True):
            yield from stacked_figures([cell.text for cell in cells if cell])
    right = max((line[0].right for line in chain(*rows) if line[0]), default=0)
    for above, own, below in zip(rows, rows[1:], [*rows[2:], None], strict=False):
        first, last = own[0][0], own[-1][0]
        if not (first and last) or any(any(line[1:]) for line in own) or last.text.endswith(":"):
            continue
        # A heading keeps to the rows below it, and differs from them in indent, type or spacing.
        upper, lower = (next(filter(None, line)) for line in (above[-1], (below or own)[0]))
        before, after = first.middle - upper.middle, lower.middle - last.middle
        is_wrapped = last.right + lower.words[0].width > right
        is_indented = lower.left > last.left + 1 and not is_wrapped
        differs = is_indented or lower.font != last.font or before > 1.2 * after
        if not (below and differs and before > 0.8 * after):
            yield lone_text(first.text)


def lone_text(text: str) -> Doubt:
    return Doubt("rows", f'"{text[:60]}" was read as a row, but may be part of one')


def unclear_columns(lines: Sequence[Cells], columns: Sequence[Column]) -> Iterator[Doubt]:
    """Doubt cells that close the gap between two columns, or have such a gap within them."""
    for line in lines:
        for n, cell in ((n, cell) for n, cell in enumerate(line) if cell):
            is_label = not (n or is_figure(cell.words[-1].text)) or sum(map(bool, line)) == 1
            others = (columns[m].span for m in columns_at(cell, columns) if m != n)
            if not is_label and any(overlap(cell, span) > cell.height for span in others):
                yield Doubt("columns", f'"{cell.text[:60]}" reaches over several columns')
            if overlap(cell, columns[n].span) < -cell.height:
                yield Doubt("columns", f'"{cell.text[:60]}" stands in no column')
            # A currency sign or a bullet may stand apart.
            if any(
                b.left - a.right > 1.5 * a.height and a.text[3:] for a, b in pairwise(cell.words)
            ):
                yield Doubt("columns", f'"{cell.text[:60]}" has a wide gap, but is one cell')


def unclear_header(
    header: Sequence[Line], names: Sequence[str], columns: Sequence[Column]
) -> Iterator[Doubt]:
    """Doubt an unruled header whose lines or words could be shared out in another way."""
    for upper, lower in pairwise(header):
        if level(lower) - level(upper) > 3.5 * lower[0].height:
            text = " ".join(phrase.text for phrase in upper)[:60]
            yield Doubt("names", f'"{text}" stands well above the names, but was joined to them')
    for top in header[0] if header[1:] and len(header[0]) == 1 else ():
        is_group = sum(top.text in name for name in names) > 1 and not is_over_text(top, columns)
        if not (is_group or any(are_aligned(top, name) for name in chain(*header[1:]))):
            yield Doubt("names", f'"{top.text[:60]}" may be a title, but was joined to the names')
    for phrase in chain(*header[-1:]):
        pieces = cut_names([phrase], columns, is_lowest=True)
        spaces = [b.left - a.right for piece in pieces for a, b in pairwise(piece.words)]
        if any(b.left - a.right < 1.2 * max(spaces, default=0) for a, b in pairwise(pieces)):
            yield Doubt("names", f'no gap shows where to part the names "{phrase.text[:60]}"')
    for name in names[1:] if header[1:] else ():
        if sum(other.endswith(f" {name}") for other in names) > 1:
            yield Doubt("names", f'the column "{name[:60]}" may lack the name of its group')


def unclear_names(part: PagePart, page: PageContent) -> Iterator[Doubt]:
    """Doubt a table's first part, unless each column has a name of its own that stands out."""
    top = next((n for n, row in enumerate(part.rows) if filled(row) > 1), 0)
    names, *rows = part.rows[top:]
    columns = list(zip(*rows, strict=True))
    figures = [n for n, cells in enumerate(columns) if are_figures(cells)]
    # The source itself warns of a first row that holds values.
    if not rows or (not part.has_header and any(is_figure(names[n]) for n in figures)):
        return
    for n, (name, cells) in enumerate(zip(names, columns, strict=True)):
        # The labels of the rows need no name.
        is_label = not n and 2 * filled(cells) >= len(cells)
        is_label |= part.is_ruled and n < 2 < len(names) and (not n or n not in figures)
        if not name and any(cells) and not is_label:
            text = next(filter(None, cells))[:60]
            yield Doubt("names", f'the column that holds "{text}" has no name')
        elif name and name in names[:n]:
            yield Doubt("names", f'several columns have the name "{name[:60]}"')
        elif (part.has_header and AMOUNT.search(name)) or sum(map(is_figure, name.split())) > 4:
            yield Doubt("names", f'the name "{name[:60]}" holds an amount')
    text = " ".join(filter(None, names))[:60]
    if part.has_header and sum(is_name(rows[0][n]) for n in figures) > 1:
        yield Doubt("names", f'the names "{text}" seem to go on in the first row')
    # Two columns may as well be keys and values, so all values must differ from the name.
    share = 1 / 3 if names[2:] else 1
    others = (cells for name, cells in zip(names, columns, strict=True) if not has_digit(name))
    is_other_kind = any(sum(map(has_digit, cells)) >= share * len(cells) for cells in others)
    if not (figures or is_other_kind or top or stands_out(part, page)):
        yield Doubt("first row", f'"{text}" was taken as the names, but looks like any other row')


def stands_out(part: PagePart, page: PageContent) -> bool:
    """Tell whether the first row has a type of its own, or short names above a drawn line."""
    left, right, top, bottom, *_ = part.area
    inside = (b for b in page.letters if top <= b.middle < bottom and left <= b.centre < right)
    first, *others = lines_of(inside) or [[]]
    own, usual = {*map(style_of, first)}, Counter(map(style_of, chain(*others))).most_common(1)
    if not usual or usual[0][0] not in own:
        return True
    end = level(others[:3][-1])
    is_ruled_off = any(level(first) < r.top < end and overlap(r, part.area) > 0 for r in page.rules)
    return is_ruled_off and all(len(name.split()) < MOST_WORDS_IN_CELL for name in part.rows[0])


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
    styles = {style_of(b) for b in page.letters if area.middle < b.middle < area.bottom}
    lines = [phrase_of(words) for words in lines_of(b for b in page.letters if b.middle < area.top)]
    is_long = [len(line.words) > _MOST_WORDS_IN_HEADING for line in lines]
    return {
        style_of(line): line.text
        for n, line in enumerate(lines)
        if not is_long[n] and (style_of(line) not in styles or sum(is_long[n + 1 : n + 3]) > 1)
    }


def figures_beside(part: PagePart, outside: Sequence[Box]) -> Iterator[Doubt]:
    """Doubt a part beside most of whose rows figures stand, among letters of no table."""
    lines = lines_of(b for b in outside if part.area.top < b.middle < part.area.bottom)
    figures = [words[0].text for words in lines if all(is_figure(word.text) for word in words)]
    if len(figures) >= max(2, 0.6 * len(part.rows)):
        yield Doubt("cells", f'figures such as "{figures[0]}" stand beside it, and were left out')


def unclear_cells(table: DocumentTable, is_ruled: bool) -> Iterator[tuple[Doubt, int]]:
    """Give the doubts that show only in the whole table, each with its page."""
    rows, pages = table.rows, table.pages
    kept = [n for n in range(1, len(rows)) if n not in table.set_aside]
    if table.is_layout or is_chart(rows):
        yield Doubt("table", "its text lines up, but may be no table"), pages[0]
    if (3 if is_ruled else 2) * sum(filled(rows[at]) for at in kept) < table.width * len(kept):
        yield Doubt("table", "most cells are empty, as in a form or a chart"), pages[0]
    figures = [n for n in range(table.width) if are_figures([rows[at][n] for at in kept])]
    name = rows[0][0]
    for at in kept:
        for text in filter(_TWO_AMOUNTS.search, (rows[at][n] for n in figures)):
            yield Doubt("cells", f'one cell holds several figures, "{text[:60]}"'), pages[at]
        if rows[at][0] == name and rows[at] != rows[0] and 0 in figures and is_name(name):
            yield Doubt("rows", f'"{name}" starts a second header, which is now a row'), pages[at]
