"""Finds the tables that lines mark out on a PDF page."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, pairwise, takewhile

from pdfplumber.table import cells_to_tables, edges_to_intersections, intersections_to_cells

from flowmill_nodes._io.documents.tables import joined_header
from flowmill_nodes._io.pdf.columns import (
    columns_of,
    has_digit,
    has_values,
    is_bullet,
    is_sign,
    is_year,
    phrases_of,
)
from flowmill_nodes._io.pdf.doubts import stacked_figures, unclear_rows
from flowmill_nodes._io.pdf.header import repeats_in
from flowmill_nodes._io.pdf.page import NEAR, PagePart, Shape
from flowmill_nodes._io.pdf.rows import Rows, rows_of
from flowmill_nodes._io.pdf.text import Box, is_figure, lines_of, overlap, phrase_of, text_of

_MOST_HEADER_ROWS = 4
# In points.
_WIDEST_MARGIN, _TALLEST_HEADING = 8, 30

# Left, top, right and bottom.
Cell = tuple[float, float, float, float]


def ruled_parts(edges: list[Shape], letters: list[Box], alignment: str) -> list[PagePart]:
    """Give the ruled tables. One that stands in another's cell is not part of that."""
    parts = []
    for cells in sorted(_tables(edges, letters), key=lambda c: _frame(c).width * _frame(c).height):
        xs = sorted({x for cell in cells for x in cell[::2]})
        ys = sorted({y for cell in cells for y in cell[1::2]})
        if (left := _labels_beside(xs[0], ys, letters)) is not None:
            xs.insert(0, left)
        cells = cells + _header_above(xs, ys, letters) + _rows_below(xs, ys, letters)
        ys = sorted({y for cell in cells for y in cell[1::2]})
        inside, outside = list[Box](), list[Box]()
        for letter in letters:
            is_in = xs[0] <= letter.centre < xs[-1] and ys[0] <= letter.middle < ys[-1]
            (inside if is_in else outside).append(letter)
        if part := _part(cells, xs, ys, inside, alignment):
            parts.append(part)
            letters = outside
    return parts


def _frame(cells: list[Cell]) -> Box:
    lefts, tops, rights, bottoms = zip(*cells, strict=True)
    return Box(min(lefts), max(rights), min(tops), max(bottoms))


def _tables(lines: list[Shape], letters: list[Box]) -> list[list[Cell]]:
    lines = [*lines, *_open_ends(lines, letters)]
    crossings = edges_to_intersections([*lines, *_open_sides(lines)], NEAR, NEAR)
    tables: list[list[Cell]] = []
    grids = cells_to_tables(intersections_to_cells(crossings))
    for cells in sorted(grids, key=lambda cells: _frame(cells).top):
        if above := next((t for t in tables if _is_linked(t, cells, lines, letters)), None):
            upper, lower = _frame(above), _frame(cells)
            above += [(upper.left, upper.bottom, upper.right, lower.top), *cells]
        else:
            tables.append(cells)
    return tables


def _is_linked(
    above: list[Cell], below: list[Cell], lines: list[Shape], letters: list[Box]
) -> bool:
    """Tell whether only a heading without borders of its own parts two grids."""
    upper, lower = _frame(above), _frame(below)
    if upper[:2] != lower[:2] or not 0 < lower.top - upper.bottom < _TALLEST_HEADING:
        return False
    borders = (v for v in lines if v["x0"] in upper[:2])
    if any(v["top"] < upper.bottom + NEAR and v["bottom"] > lower.top - NEAR for v in borders):
        return True
    end = min(bottom for *_, bottom in below)
    first = lines_of(b for b in letters if lower.top < b.middle < end and overlap(b, lower) > 0)
    has_digits = any(has_digit(word.text) and not is_year(word.text) for word in chain(*first))
    is_alike = {cell[0] for cell in above} == {cell[0] for cell in below}
    return is_alike and len(first) < 4 and has_digits


def _open_ends(lines: list[Shape], letters: list[Box]) -> list[Shape]:
    """Draw the top or bottom border where the columns' lines simply stop, as at a page's end."""
    across, ends = [line for line in lines if line["orientation"] == "h"], []
    for side in ("top", "bottom"):
        levels = defaultdict(list)
        for line in lines:
            if line["orientation"] == "v" and line["height"] > 2 * NEAR:
                levels[round(line[side])].append(line)
        for y, uprights in levels.items():
            left, *inner, right = sorted(v["x0"] for v in [*uprights, uprights[0]])
            met = [h for h in across if h["x0"] <= right and h["x1"] >= left]
            spanning = [h for h in met if h["x0"] - NEAR < left and right < h["x1"] + NEAR]
            # Two lines are enough if they are the sides of a frame.
            is_frame = any(h["width"] < right - left + NEAR for h in spanning)
            if not (inner[1:] or is_frame) or any(abs(h["top"] - y) <= 2 * NEAR for h in met):
                continue
            # The outer columns may have no line that ends here, or none at all.
            own = [b for b in letters if uprights[0]["top"] < b.middle < uprights[0]["bottom"]]
            xs = [left, right, *(x for b in own if b.text for x in b[:2])]
            whole = {"x0": min(xs), "x1": max(xs), "orientation": "h"}
            nearest = min(spanning, key=lambda h: abs(h["top"] - y), default=whole)
            ends.append(nearest | {"top": y, "bottom": y})
    return ends


def _header_above(xs: list[float], ys: list[float], letters: list[Box]) -> list[Cell]:
    """Give cells for names that stand just above the lines, if the first row holds values."""
    near = [b for b in letters if xs[0] <= b.centre < xs[-1] and b.middle < ys[1]]
    first = chain(*lines_of(b for b in near if b.middle >= ys[0])[:1])
    above = lines_of(b for b in near if ys[0] - 2 * b.height < b.middle < ys[0])
    if not above or not has_values([word.text for word in first]):
        return []
    places = [{bisect_right(xs, x) for x in (w.left + 1, w.right - 1)} for w in above[-1]]
    is_named = 2 * len(set().union(*places)) > len(xs) and len(phrases_of(above[-1])) > 1
    if not is_named or max(map(len, places)) > 1:
        return []
    return [(a, min(word.top for word in above[-1]), b, ys[0]) for a, b in pairwise(xs)]


def _rows_below(xs: list[float], ys: list[float], letters: list[Box]) -> list[Cell]:
    """Give cells for figures, such as totals, that stand just below the lines."""
    cells, end = [], ys[-1]
    # A single row may be the header of an unruled table.
    below = (b for b in letters if ys[2:] and xs[0] <= b.centre < xs[-1] and b.middle > ys[-1])
    for words in lines_of(below):
        phrases = phrases_of(words)
        places = {bisect_right(xs, x) for p in phrases for x in (p.left + 1, p.right - 1)}
        is_near = words[0].top - end < 1.2 * words[0].height
        if not (is_near and len(places) == len(phrases) > 1 and is_figure(phrases[-1].text)):
            break
        bottom = max(word.bottom for word in words)
        cells += [(a, end, b, bottom) for a, b in pairwise(xs)]
        end = bottom
    return cells


def _open_sides(lines: list[Shape]) -> list[Shape]:
    """Draw the left and right borders of tables that have lines only between their columns."""
    across, sides = [line for line in lines if line["orientation"] == "h"], {}
    uprights = [line for line in lines if line["orientation"] == "v"]
    for upright in uprights:
        x, top, bottom = upright["x0"], upright["top"] - NEAR, upright["bottom"] + NEAR
        met = [h for h in across if top <= h["top"] <= bottom and h["x0"] <= x <= h["x1"]]
        if len(met) > 1:
            for end in (min(h["x0"] for h in met), max(h["x1"] for h in met)):
                sides[end, top, bottom] = upright | {"x0": end, "x1": end}
    return [
        side
        for (x, top, bottom), side in sides.items()
        if not any(
            abs(v["x0"] - x) <= NEAR and v["top"] < bottom and v["bottom"] > top for v in uprights
        )
    ]


def _labels_beside(border: float, ys: list[float], letters: list[Box]) -> float | None:
    """Give the left end of the rows' labels, if they stand outside of the table's lines."""
    lines = lines_of(b for b in letters if b.centre < border and ys[0] <= b.middle < ys[-1])
    rows = {bisect_right(ys, words[0].middle) for words in lines}
    # Text that merely flows past the table does not keep to its rows.
    crosses = any(w[0].top + NEAR < y < w[0].bottom - NEAR for w in lines for y in ys)
    has_columns = any(b.left - a.right > 2 * a.height for w in lines for a, b in pairwise(w))
    count = sum(b - a > 2 * NEAR for a, b in pairwise(ys))
    if crosses or has_columns or len(rows) < max(3, 0.7 * count) or len(lines) > 1.3 * len(rows):
        return None
    return min(words[0].left for words in lines)


def _part(
    cells: list[Cell], xs: list[float], ys: list[float], letters: list[Box], alignment: str
) -> PagePart | None:
    cells = [piece for cell in cells for piece in _parted(cell, xs, letters, cell[1] == ys[0])]
    # For each row and column, the first row and column of the cell that covers it.
    owners = {
        (row, column): (bisect_left(ys, top), _first_column(xs, left, right))
        for left, top, right, bottom in sorted(cells, key=lambda c: (c[0] - c[2]) * (c[3] - c[1]))
        for row in range(bisect_left(ys, top), bisect_left(ys, bottom))
        for column in range(bisect_left(xs, left), bisect_left(xs, right))
    }
    contents: dict[tuple[int, int], list[Box]] = defaultdict(list)
    for run in _runs(letters):
        centre = (run[0].left + run[-1].right) / 2
        place = bisect_right(ys, run[0].middle) - 1, bisect_right(xs, centre) - 1
        contents[owners.get(place, place)] += run
    texts = {place: text for place, inside in contents.items() if (text := text_of(inside))}
    # Cells may overlap, and each text needs a place of its own.
    owners |= {place: place for place in texts}
    # Double lines and shaded margins make rows and columns that hold nothing.
    rows, columns = sorted({row for row, _ in texts}), sorted({column for _, column in texts})
    starts = Counter(column for _, column in {*owners.values()})
    wide = (n for n, (a, b) in enumerate(pairwise(xs)) if b - a > 15 and 2 * starts[n] > len(rows))
    columns = sorted({*columns, *wide})
    if len({column for _, column in texts}) < 2:
        return None
    crowded = {place: contents[place] for place, text in texts.items() if " " in text}
    stacks = ([cell for place, cell in crowded.items() if place[1] == n] for n in columns)
    is_frame = sum(map(len, filter(_holds_columns, crowded.values()))) > len(letters) / 4
    if is_frame or any(_is_two_columns(stack, len(rows)) for stack in stacks):
        return None
    spanned = [[owners.get((row, n), (row, n)) for n in columns] for row in rows]
    titles = next((n for n, row in enumerate(spanned) if len({*row}) > 1), 0)
    grid = [[texts.get(row[0], "")] + [""] * (len(row) - 1) for row in spanned[:titles]]
    end = titles + _header_height(spanned[titles:], texts)
    if header := [[texts.get(place, "") for place in row] for row in spanned[titles:end]]:
        grid.append(joined_header(header))
    spans = [Box(xs[n], xs[n + 1], 0, 0) for n in columns]
    part = PagePart(Box(xs[0], xs[-1], ys[0], ys[-1]), spans, grid, is_ruled=True)
    for row, places in zip(rows[end:], spanned[end:], strict=True):
        own = [contents[row, n] if (row, n) in texts else [] for n in columns]
        if unruled := _rows_within(own, alignment, len(rows) - end):
            grid += unruled.rows
            part.unclear_lines += unruled.unclear_lines
            part.doubts += unclear_rows(unruled.lines)
        else:
            # Names may take several lines, whatever they hold.
            for cell in (c for c in own if grid and c and c[-1].top > c[0].middle):
                part.doubts += stacked_figures([phrase_of(line).text for line in lines_of(cell)])
            # A label holds for every row that its cell spans. A figure counts once.
            covered = zip(columns, places, strict=True)
            cells_of_row = ((p[0], texts.get(p, "") if p[1] == n else "") for n, p in covered)
            grid.append(["" if at != row and is_figure(t) else t for at, t in cells_of_row])
    return part


def _runs(letters: list[Box]) -> list[list[Box]]:
    """Group the letters that were printed as one word, which no border may cut."""
    runs = [[letter] for letter in letters[:1]]
    for last, letter in pairwise(letters):
        gap = abs(letter.left - last.right)
        is_touching = gap < 0.04 * letter.height and letter.top == last.top
        runs += [[]] * (not (is_touching and last.text and letter.text))
        runs[-1].append(letter)
    return runs


def _parted(cell: Cell, xs: list[float], letters: list[Box], is_first: bool) -> list[Cell]:
    """Part a cell over several columns where wide gaps part its text at their borders."""
    left, top, right, bottom = cell
    inner = [x for x in xs if left + _WIDEST_MARGIN < x < right - _WIDEST_MARGIN]
    if not inner:
        return [cell]
    lines = lines_of(b for b in letters if top <= b.middle < bottom and left <= b.centre < right)
    gaps = [(a.right, b.left) for w in lines for a, b in pairwise(w) if b.left - a.right > a.height]
    free = [x for x in inner if not any(word.left < x < word.right for w in lines for word in w)]
    borders = {
        min(within, key=lambda x: abs(2 * x - start - end))
        for start, end in gaps
        if (within := [x for x in free if start <= x <= end])
    }
    if borders and len(inner) == len(xs) - 2:
        is_words = not any(is_figure(word.text) for word in lines[0])
        if not (is_first and is_words):
            # In a row without lines of its own, empty cells keep their places too.
            phrases = [*chain(*map(phrases_of, lines))]
            borders |= {x for x in free if not any(p.left < x < p.right for p in phrases)}
        elif 2 * len(borders) <= len(inner):
            # A title may have a gap too, but names have one at most borders.
            return [cell]
    return [(a, top, b, bottom) for a, b in pairwise(sorted({left, *borders, right}))]


def _first_column(xs: list[float], left: float, right: float) -> int:
    """Give a cell's first column, passing over the margin that shading leaves in other cells."""
    columns = range(bisect_left(xs, left), bisect_left(xs, right))
    return next((n for n in columns if xs[n + 1] - xs[n] > _WIDEST_MARGIN), columns.start)


def _holds_columns(letters: list[Box]) -> bool:
    """Tell whether a cell has figures that stand far apart on one line, as in a framed table."""
    return len(letters) > 3 and any(
        after.left - word.right > word.height and is_figure(after.text)
        for line in lines_of(letters)
        for word, after in pairwise(line)
        if len(word.text) > 1 and not is_sign(word.text)
    )


def _is_two_columns(cells: list[list[Box]], rows: int) -> bool:
    """Tell whether the cells of one ruled column have a gap that runs through most rows."""
    if rows < 4 or 2 * len(cells) <= rows:
        return False
    # Nearly all columns are plain, which a few cells show.
    sample = [phrases_of(w) for cell in cells[:: len(cells) // 6 + 1] for w in lines_of(cell)]
    parted = [line for line in sample if len(line) > 1 and not is_bullet(line[0].text)]
    if 2 * len(parted) <= len(sample):
        return False
    return sum(len(column.cells) > 0.7 * len(parted) for column in columns_of(parted)) > 1


def _header_height(spanned: list[list[tuple[int, int]]], texts: dict[tuple[int, int], str]) -> int:
    """Count the rows of a header that has groups above its names, or give 0."""
    if not any(spanned[0].count(place) > 1 for place in spanned[0] if place in texts):
        return 0

    def has_figures(row: list[tuple[int, int]]) -> bool:
        return any(is_figure(texts.get(place, "")) for place in row)

    # The header goes on for as long as one of its cells does.
    below = list(pairwise(spanned))
    height = 1 + len(list(takewhile(lambda pair: {*pair[0]} & {*pair[1]}, below)))
    if height == 1 and len(spanned) > 2:
        # Otherwise a second row of names shows by a gap in the first column, or by repeating.
        is_second = spanned[1][0] not in texts or spanned[0][0] not in texts
        is_second &= not has_figures(spanned[1])
        is_second |= bool(repeats_in([texts.get(place, "") for place in spanned[1]]))
        height += is_second * (1 + len(list(takewhile(lambda p: {*p[0]} & {*p[1]}, below[1:]))))
    # Below the names of groups come those of their columns.
    if height > 1 and len({*spanned[height - 1]}) < len(spanned[0]) and height + 1 < len(spanned):
        names, first = spanned[height : height + 2]
        is_full = 2 * sum(place in texts for place in {*names}) > len(names)
        height += is_full and has_figures(first) and not has_figures(names)
    return height if 1 < height <= _MOST_HEADER_ROWS and height < len(spanned) else 0


def _rows_within(cells: Sequence[list[Box]], alignment: str, count: int) -> Rows | None:
    """Split one of `count` ruled rows, if it holds rows with no lines drawn between them."""
    if sum(bool(cell) and cell[-1].top > cell[0].middle for cell in cells) < 2:
        return None
    texts = [[phrase_of(words) for words in lines_of(cell)] for cell in cells]
    figures = [sum(is_figure(line.text) for line in cell) for cell in texts]
    stacks = [n for n, cell in zip(figures, texts, strict=True) if n > max(1, len(cell) / 2)]
    # A long body of texts has lines only between its columns.
    is_body = count < 3 and min(map(len, texts)) > (5 if len({*map(len, texts)}) > 1 else 3)
    if not is_body and (not stacks or stacks == [2]):
        return _paragraph_rows(texts)
    lines: list[list[Box | None]] = []
    level = float("-inf")
    placed = sorted((t.middle, n, t) for n, cell in enumerate(texts) for t in cell)
    for middle, column, text in placed:
        # A cell's only text may be centred between two rows.
        reach = 0.7 if len(texts[column]) == 1 else 0.45
        if middle - level > reach * text.height or lines[-1][column]:
            lines.append([None] * len(cells))
            level = middle
        lines[-1][column] = text
    return rows_of(lines, (), alignment)


def _paragraph_rows(texts: list[list[Box]]) -> Rows | None:
    """Split a ruled row at blank lines that run through it, below which every cell starts anew."""
    lines = sorted((line for cell in texts for line in cell), key=lambda line: line.top)
    starts = [
        lower.top
        for upper, lower in pairwise(lines)
        if lower.top - upper.bottom > 0.7 * lower.height
        and all(any(abs(line.top - lower.top) < NEAR for line in cell) for cell in texts)
    ]
    rows = [
        [" ".join(line.text for line in cell if top <= line.top < end) for cell in texts]
        for top, end in pairwise([lines[0].top, *starts, lines[-1].top + 1])
    ]
    return Rows(rows, "", []) if starts and len(texts) > 2 else None
