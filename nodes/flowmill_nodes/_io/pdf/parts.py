"""Finds what one PDF page has of tables, with lines or without."""

from __future__ import annotations

import re

from flowmill_nodes._io.pdf.doubts import figures_beside
from flowmill_nodes._io.pdf.header import (
    CAPTION,
)
from flowmill_nodes._io.pdf.page import PageContent, PagePart
from flowmill_nodes._io.pdf.ruled import ruled_parts
from flowmill_nodes._io.pdf.text import (
    Box,
    is_figure,
    lines_of,
    overlap,
    phrase_of,
)
from flowmill_nodes._io.pdf.unruled import UnruledFinder
from flowmill_nodes._io.reading.cells import filled

_KEY = re.compile(r"^:|:$|: ")
MOST_WORDS_IN_LABEL = 12
# How many lines above a table its caption may start.
_CAPTION_LINES = 6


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
    ruled = [g for g in ruled if g in grids or not any(_meet(g.area, p.area) for p in sure)]
    parts = _in_reading_order(ruled + sure or unruled)
    others = _outside(page.letters, parts)
    for part in parts:
        part.doubts += figures_beside(part, others)
        if page.has_typed_text:
            part.doubts.append("Text that was typed into fields or notes is not read,")
    return parts


def _outside(letters: list[Box], parts: list[PagePart]) -> list[Box]:
    for left, right, top, bottom, *_ in (part.area for part in parts):
        letters = [
            b for b in letters if not (top <= b.middle < bottom and left <= b.centre < right)
        ]
    return letters


def _meet(one: Box, other: Box, margin: float = 0) -> bool:
    return (
        overlap(one, other) > 0
        and one.top < other.bottom + margin
        and other.top < one.bottom + margin
    )


def _is_piece_of(grid: PagePart, part: PagePart) -> bool:
    """Tell whether lines are drawn only round the header or some cells of an unruled table."""
    is_header = not part.has_header and len(grid.rows) < 4 and grid.area.top < part.area.top
    is_larger = part.area.height >= grid.area.height and not is_doubtful(part)
    return is_larger and _meet(grid.area, part.area, 20 * is_header)


def _in_reading_order(parts: list[PagePart]) -> list[PagePart]:
    def place(part: PagePart) -> tuple[float, float]:
        beside = (p.area.top for p in parts if p.area.top < part.area.middle < p.area.bottom)
        return min(beside, default=part.area.top), part.area.left

    return sorted(parts, key=place)


def lines_beyond(page: PageContent, part: PagePart, below: bool) -> list[str]:
    """Give the text above or below a part."""
    area = part.area
    letters = (
        b for b in page.letters if (b.middle > area.bottom if below else b.middle < area.top)
    )
    return [phrase_of(line).text for line in lines_of(b for b in letters if not b.turn)]


def caption_of(part: PagePart, page: PageContent) -> str:
    texts = [
        *lines_beyond(page, part, below=False)[-_CAPTION_LINES:],
        " ".join(part.rows[0]).strip(),
    ]
    return next(filter(CAPTION.match, reversed(texts)), "")


def is_doubtful(part: PagePart) -> bool:
    """Tell whether this may be an address, a heading or prose that happens to line up."""
    rows, width = part.rows, len(part.columns)
    full = [row for row in rows if filled(row) > max(1, (width - 2) / 2)]
    are_keys = sum(any(map(_KEY.search, row)) for row in rows) > 0.4 * len(rows)
    if part.is_ruled:
        return (are_keys and len(rows) < 5) or (len(full) < 2 and len(rows) < 3)
    lengths = [len(cell.split()) for row in rows for cell in row]
    is_prose = sum(n for n in lengths if n > MOST_WORDS_IN_LABEL) > 0.7 * sum(lengths)
    if are_keys or (is_prose and not (part.has_header and len(full) == len(rows) > 3)):
        return True
    # A figure in front may be the number of a heading.
    with_figures = sum(any(map(is_figure, row[1:])) for row in full)
    if with_figures >= max(1, (len(full) - 1) / 2):
        is_clear = part.has_header and all(rows[0]) and filled(rows[-1]) > 2
        return len(full) < (2 if is_clear else 3)
    return len(full) < (4 if width > 2 or part.has_header else 8)
