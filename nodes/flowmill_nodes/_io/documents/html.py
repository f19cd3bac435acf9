"""Gives the tables of a web page."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from flowmill import NodeError, counted
from flowmill_nodes._io.documents.html_cells import cell_text, drop_citations, keep_visible_text
from flowmill_nodes._io.documents.html_numbers import (
    holds_codes,
    restore_stored_values,
    text_mark_test,
)
from flowmill_nodes._io.documents.html_page import parse_page
from flowmill_nodes._io.documents.tables import DocumentTable, joined_header
from flowmill_nodes._io.reading import rules
from flowmill_nodes._io.reading.limits import check_width
from flowmill_nodes._io.xml.parsing import Element

MOST_CELLS = 20_000_000
_WIDEST_SPAN = 1000
# The classes with which wikis mark the boxes beside an article.
_BOXES = {"infobox", "sidebar", "navbox", "navbox-inner", "ambox", "toc"}
_DIGITS_IN_PIECES = re.compile(rb"<span(?:(?<=\d<span)|(?<=\d</span><span))[^>]*>\d")


def html_tables(path: Path, encoding: str, check_stop: Callable[[], None]) -> list[DocumentTable]:
    page = parse_page(path, encoding)
    if page is None:
        return []
    is_marked = text_mark_test(page)
    keep_visible_text(page.root, has_digit_spans=bool(_DIGITS_IN_PIECES.search(page.source)))
    restore_stored_values(page)
    _join_scrolling_tables(page.root)
    tables, cells = [], 0
    may_span = page.mentions("colspan", "rowspan")
    for element in page.root.iter("table"):
        table = _table(element, may_span, MOST_CELLS - cells, check_stop)
        cells += sum(map(len, table.rows))
        if any(map(any, table.rows)):
            table.code_columns = _code_columns(element, table.width, is_marked) if is_marked else ()
            tables.append(table)
    return tables


def _join_scrolling_tables(page: Element) -> None:
    """Give a table without a header the one that stands above it as a table of its own."""
    for head, body in itertools.pairwise(list(page.iter("table"))):
        names = list(itertools.islice(_own(head, ("tr",)), 2))
        first = next(_own(body, ("tr",)), None)
        if len(names) != 1 or first is None or _is_heading(first):
            continue
        if _is_heading(names[0]) and len(names[0]) == len(first) > 1:
            body.insert(0, names[0])


def _own(parent: Element, tags: tuple[str, ...]) -> Iterator[Element]:
    """Give the rows of a table or the cells of a row, even those inside a form or the like."""
    for child in parent:
        if child.tag in tags:
            yield child
        elif child.tag != "table":
            yield from _own(child, tags)


def _table(
    table: Element, may_span: bool, most_cells: int, check_stop: Callable[[], None]
) -> DocumentTable:
    rows = _rows(table)
    remarks = _settle_hidden(rows) if table.xpath("boolean(descendant::*/@hidden)") else []
    cited = drop_citations(table)
    has_spans = may_span and table.xpath("descendant::*/@colspan or descendant::*/@rowspan")
    top = next((n for n, row in enumerate(rows) if not _is_heading(row)), 0)
    # A heading below the names that reaches into the rows is a value of theirs.
    top = next((n for n in range(1, top) if _reaches_down(rows[n], top - n)), top)
    # One cell across the table, below the names, heads the first rows.
    while top > 1 and len(rows[top - 1]) == 1 and _span(rows[top - 1][0], "colspan") > 1:
        top -= 1
    if has_spans:
        grid, is_repeated = _spanned_grid(rows, top, most_cells, check_stop)
        if is_repeated:
            remarks.append("A cell that spans several rows gives its value to each of them.")
    else:
        grid = [[cell_text(cell) for cell in _own(row, ("td", "th"))] for row in rows]
    # A heading across the whole table is a title.
    titles = next((n for n, row in enumerate(grid[:top]) if not _is_title(row)), top)
    for row in grid[:titles]:
        if len(row) > 1 and len({*row}) == 1:
            row[1:] = [""] * (len(row) - 1)
    if top - titles > 1:
        grid[titles:top] = [joined_header(grid[titles:top])]
    width = max(map(len, grid), default=0)
    is_pairs = width == 2 and not top and len(rows) > 1
    if is_pairs and all([cell.tag for cell in row] == ["th", "td"] for row in rows):
        grid.insert(0, ["Name", "Value"])
    # A block such as "Account:" and "Period:" above the table itself.
    is_key_block = is_pairs and all(row[0].endswith(":") for row in grid if any(row))
    check_width(width)
    inner_rows = sum(1 for _ in table.iter("tr")) - len(rows)
    is_frame = inner_rows >= len(rows) and not top
    is_layout = is_frame or is_key_block or min(len(rows), width) < 2
    is_layout |= table.get("role") == "presentation" or table.get("hidden") is not None
    is_box = not _BOXES.isdisjoint(table.get("class", "").split())
    caption = table.find("caption")
    title = table.get("id", "") if caption is None else cell_text(caption)
    notes = dict.fromkeys(
        range(len(grid) - _closing_notes(rows, width), len(grid)), rules.TABLE_NOTE
    )
    if cited:
        notes |= dict.fromkeys(range(len(grid), len(grid) + len(cited)), rules.FOOTNOTE_MARK)
        grid += [[text] for text in cited]
        cells = counted(len(cited), "cell")
        remarks.append(f'Left out the footnote marks of {cells}. See the output "Problems".')
    return DocumentTable(
        grid,
        title,
        is_layout=is_layout,
        is_box=is_box,
        remarks=remarks,
        warnings=_doubts(table),
        set_aside=notes,
    )


def _closing_notes(rows: list[Element], width: int) -> int:
    """Count the last rows that are one cell across the whole table."""

    def is_note(row: Element) -> bool:
        return len(row) == 1 and _span(row[0], "colspan") >= width > 1

    return next((count for count, row in enumerate(reversed(rows)) if not is_note(row)), 0)


def _code_columns(table: Element, width: int, is_marked: Callable[[Element], bool]) -> list[int]:
    rows = (list(_own(row, ("td", "th"))) for row in _own(table, ("tr",)))
    columns = zip(*(row for row in rows if len(row) == width), strict=True)
    return [place for place, cells in enumerate(columns) if holds_codes(cells, is_marked)]


def _doubts(table: Element) -> list[str]:
    cell = table.find(".//td[@joined]")
    if cell is None:
        return []
    return [
        f'The page builds values such as "{cell_text(cell)[:60]}" from separate pieces of digits, '
        "which were joined. Check in a browser that they are one number."
    ]


def _rows(table: Element) -> list[Element]:
    """Give a table's rows as shown, which puts the foot last wherever it is written."""
    rows = list(_own(table, ("tr",)))
    foot = {row for section in table.iterchildren("tfoot") for row in section.iterchildren("tr")}
    return sorted(rows, key=foot.__contains__) if foot else rows


def _settle_hidden(rows: list[Element]) -> list[str]:
    """Remove hidden cells that would shift the others, and count the hidden rows, which stay."""
    cells = [list(_own(row, ("td", "th"))) for row in rows]
    widths = [
        [_span(cell, "colspan") for cell in row if cell.get("hidden") is None] for row in cells
    ]
    # A column that is hidden from its header down shifts nothing, and often holds an id.
    if len({sum(_span(cell, "colspan") for cell in row) for row in cells}) > len(
        {*map(sum, widths)}
    ):
        for cell in itertools.chain.from_iterable(cells):
            if cell.get("hidden") is not None and (parent := cell.getparent()) is not None:
                parent.remove(cell)
    count = sum(row.get("hidden") is not None for row in rows)
    return [f"Read {counted(count, 'row')} that the page hides."] if count else []


def _is_heading(row: Element) -> bool:
    if (section := row.getparent()) is not None and section.tag == "thead":
        return True
    tags = [cell.tag for cell in _own(row, ("td", "th")) if cell.tag == "th" or cell_text(cell)]
    # pandas writes a row without values as its label in a <th>, and empty cells.
    return "td" not in tags and (len(tags) > 1 or len(row) == 1)


def _reaches_down(row: Element, rows: int) -> bool:
    """Tell whether all of a row's cells span more than so many rows."""
    return min((_span(cell, "rowspan") for cell in _own(row, ("td", "th"))), default=1) > rows


def _is_title(texts: list[str]) -> bool:
    """Tell whether a row of headings has one text at most, which begins at the left."""
    return {*texts} <= {"", *texts[:1]}


def _span(cell: Element, name: str) -> int:
    digits = re.match(r"\s*(\d{1,9})", value) if (value := cell.get(name)) else None
    return int(digits[1]) if digits else 1


def _spanned_grid(
    rows: list[Element], top: int, most_cells: int, check_stop: Callable[[], None]
) -> tuple[list[list[str]], bool]:
    """Give the grid, and whether a value below the `top` rows of headings was repeated."""
    grid, is_repeated, section = list[list[str]](), False, None
    # By column: the text of a cell from above, and the last row that it reaches.
    hanging: dict[int, tuple[str, int]] = {}
    for number, row in enumerate(rows):
        check_stop()
        if row.getparent() is not section:
            hanging, section = {}, row.getparent()
        above = {column: text for column, (text, last) in hanging.items() if last >= number}
        texts: list[str] = []
        for cell in _own(row, ("td", "th")):
            while len(texts) in above:
                texts.append(above[len(texts)])
            text, down = cell_text(cell), _span(cell, "rowspan") or len(rows)
            across = min(_span(cell, "colspan") or 1, _WIDEST_SPAN)
            covered = [text, *[text if number < top else ""] * (across - 1)]
            if down > 1:
                is_repeated |= number >= top and bool(text)
                hanging |= {n: (t, number + down - 1) for n, t in enumerate(covered, len(texts))}
            texts += covered
            check_width(len(texts))
        texts += [above.get(n, "") for n in range(len(texts), max(above, default=-1) + 1)]
        # A short row that only begins cells for the rows below it has no height on the page.
        is_opening = 0 < top <= number and len(texts) < len(grid[top - 1])
        if not (is_opening and number + 1 < len(rows) and _reaches_down(row, 1)):
            grid.append(texts)
        if (most_cells := most_cells - len(texts)) < 0:
            problem = f"The page's tables span more than the limit of {MOST_CELLS:,} cells."
            raise NodeError(problem, "Have the data exported as CSV.", setting="path")
    return grid, is_repeated
