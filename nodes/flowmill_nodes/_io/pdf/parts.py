"""Finds what one PDF page has of tables, with lines or without."""

from __future__ import annotations

import re
from itertools import compress
from math import inf

from flowmill_nodes._io.pdf.columns import MOST_WORDS_IN_CELL, are_figures, has_digit, has_values
from flowmill_nodes._io.pdf.doubts import figures_beside, is_chart, stands_out, unclear_names
from flowmill_nodes._io.pdf.header import CAPTION
from flowmill_nodes._io.pdf.page import Doubt, PageContent, PagePart
from flowmill_nodes._io.pdf.ruled import ruled_parts
from flowmill_nodes._io.pdf.text import Box, are_adjacent, is_figure, lines_of, phrase_of
from flowmill_nodes._io.pdf.unruled import UnruledFinder
from flowmill_nodes._io.reading.cells import filled

_KEY = re.compile(r"^:|:$|: ")
# How many lines and points above a table its caption may start.
_CAPTION_LINES, _CAPTION_REACH = 6, 200
_MOST_ROWS_ASIDE = 12


def page_parts(page: PageContent, method: str, alignment: str) -> list[PagePart]:
    """Give what a page has of tables. `method` is "lines", "gaps" or "automatic"."""
    ruled = [] if method == "gaps" else ruled_parts(page.edges, page.letters, alignment)
    if method == "lines":
        return _in_reading_order(ruled)

    def outside(grids: list[PagePart]) -> list[PagePart]:
        return UnruledFinder(_outside(page.letters, grids), page.rules, alignment).parts()

    # Single ruled rows may be the header, or the shaded rows, of an unruled table.
    grids = [part for part in ruled if len(part.rows) > 1]
    unruled = outside(grids)
    if pieces := [grid for grid in grids if any(_is_piece_of(grid, part) for part in unruled)]:
        grids = [grid for grid in grids if grid not in pieces]
        unruled = outside(grids)
    sure = [part for part in unruled if not is_doubtful(part)]
    ruled = [g for g in ruled if g in grids or not any(are_adjacent(g.area, p.area) for p in sure)]
    parts = _in_reading_order(ruled + sure or unruled)
    others = _outside(page.letters, parts)
    figures = [sum(map(are_figures, zip(*part.rows[1:], strict=True))) for part in parts]
    is_main = [n > 1 and not has_values(p.rows[0]) for p, n in zip(parts, figures, strict=True)]
    for n, part in enumerate(parts):
        # Addresses and summaries often stand above the table that a document is about.
        if any(is_main[n + 1 :]) and figures[n] < 2 and len(part.rows) < _MOST_ROWS_ASIDE:
            is_marked = figures[n] or (len(part.columns) > 2 and stands_out(part, page))
            is_unclear = any(has_digit(name) or name.endswith(":") for name in part.rows[0])
            is_unclear |= any(unclear_names(part, page))
            part.is_aside = not part.is_ruled and (is_unclear or not is_marked)
        # So does a box with one row, such as the account's number and the date.
        later = (len(p.rows) for p in compress(parts[n + 1 :], is_main[n + 1 :]))
        part.is_aside |= len(part.rows) < 3 < max(later, default=0)
        part.doubts += figures_beside(part, others)
        if not part.is_ruled and any(are_adjacent(part.area, grid.area) for grid in ruled):
            part.doubts.append(Doubt("cells", "cells with lines round them were read apart"))
    return parts


def _outside(letters: list[Box], parts: list[PagePart]) -> list[Box]:
    for left, right, top, bottom, *_ in (part.area for part in parts):
        letters = [
            b for b in letters if not (top <= b.middle < bottom and left <= b.centre < right)
        ]
    return letters


def _is_piece_of(grid: PagePart, part: PagePart) -> bool:
    """Tell whether lines are drawn only round the header or some cells of an unruled table."""
    is_header = not part.has_header and len(grid.rows) < 4 and grid.area.top < part.area.top
    is_larger = part.area.height >= 0.9 * grid.area.height and not is_doubtful(part)
    return is_larger and are_adjacent(grid.area, part.area, 20 * is_header)


def _in_reading_order(parts: list[PagePart]) -> list[PagePart]:
    def place(part: PagePart) -> tuple[float, float]:
        beside = (p.area.top for p in parts if p.area.top < part.area.middle < p.area.bottom)
        return min(beside, default=part.area.top), part.area.left

    return sorted(parts, key=place)


def texts_between(page: PageContent, top: float = -inf, bottom: float = inf) -> list[str]:
    """Give the lines of text between two heights."""
    letters = (b for b in page.letters if top < b.middle < bottom and not b.turn)
    return [phrase_of(line).text for line in lines_of(letters)]


def caption_of(part: PagePart, page: PageContent) -> str:
    """Give the line such as "Table 4: Sales" above a part, or in its first row."""
    above = texts_between(page, part.area.top - _CAPTION_REACH, part.area.top)[-_CAPTION_LINES:]
    return next(filter(CAPTION.match, [" ".join(part.rows[0]).strip(), *reversed(above)]), "")


def is_doubtful(part: PagePart) -> bool:
    """Tell whether this may be an address, a heading or prose that happens to line up."""
    rows, width = part.rows, len(part.columns)
    full = [row for row in rows if filled(row) > max(1, (width - 2) / 2)]
    if is_chart(rows):
        return True
    if part.has_header and sum(sum(map(is_figure, row[1:])) > 1 for row in rows[1:]) > 2:
        return False
    if part.is_ruled:
        is_single = len(full) < 2 and (len(rows) < 3 or width == 2)
        return is_single or (width == 2 and all(row[0].endswith(":") for row in full))
    if sum(any(map(_KEY.search, row)) for row in rows) > 0.4 * len(rows):
        return True
    texts = [cell for row in rows for cell in row if cell]
    if sum(t[0].islower() and len(t.split()) > MOST_WORDS_IN_CELL for t in texts) > len(texts) / 4:
        return True
    # A figure in front may be the number of a heading.
    with_figures = sum(any(map(is_figure, row[1:])) for row in full)
    if with_figures >= max(1, (len(full) - 1) / 2):
        is_clear = part.has_header and all(rows[0]) and filled(rows[-1]) > 2
        return len(full) < (2 if is_clear else 3)
    is_terse = all(len(cell.split()) <= MOST_WORDS_IN_CELL for row in rows for cell in row)
    is_named = part.has_header and width > 3 and all(rows[0]) and is_terse
    return len(full) < (3 if is_named else 4 if width > 2 or part.has_header else 8)
