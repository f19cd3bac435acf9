"""Finds the tables on each page of a PDF document, and joins those that go on over pages."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from flowmill_nodes._io.documents.pdf_columns import are_figures, is_name, is_year
from flowmill_nodes._io.documents.pdf_header import CAPTION
from flowmill_nodes._io.documents.pdf_page import PageContent, PagePart
from flowmill_nodes._io.documents.pdf_rows import joined_rows
from flowmill_nodes._io.documents.pdf_ruled import ruled_parts
from flowmill_nodes._io.documents.pdf_text import Box, is_figure, lines_of, overlap, phrase_of
from flowmill_nodes._io.documents.pdf_unruled import NOTE, UnruledFinder
from flowmill_nodes._io.documents.tables import DocumentTable
from flowmill_nodes._io.reading import rules

OCR = "Ask for the original file, or run a text recognition (OCR) program on it first."
_COMPARE = "Compare the result with the page."
_CARRIED = re.compile(
    r"(?i)\b(?:(?:carried|brought) (?:forward|over)|[bc]/f(?:wd)?|übertrag|à reporter|riporto)\b"
)
_TWO_AMOUNTS = re.compile(r"\d[.,]\d+\)?-? +[-(]?\d[\d,.]*[.,]\d")
# How many lines above a table its caption may start.
_CAPTION_LINES = 6
_MOST_WORDS_IN_LABEL = 12


class PdfTable:
    """A table that later pages may add to."""

    def __init__(self, part: PagePart, page: PageContent) -> None:
        self.part, self.page = part, page
        self._parts = [(part, page.number)]
        self._rows, self._pages = list(part.rows), [page.number] * len(part.rows)
        self._set_aside: dict[int, str] = {}
        self._caption = _caption(part, page)
        self._recognised = [page.number] * page.is_recognised
        self.warnings: list[str] = []

    @property
    def page_count(self) -> int:
        return len(self._parts)

    @property
    def has_rows(self) -> bool:
        return len(self._rows) > 1

    @property
    def alignment(self) -> str:
        return next((part.alignment for part, _ in self._parts if part.alignment), "")

    def repeats_header(self, part: PagePart) -> bool:
        names, first = (_squeezed(rows[0]) for rows in (self._rows, part.rows))
        are_names = part.has_header or not _has_values(part.rows[0]) or self._parts[0][0].has_header
        return names == first and are_names

    def add(self, part: PagePart, page: PageContent) -> bool:
        """Add a part from the next page, if it continues the table."""
        caption = _caption(part, page)
        if caption and self._caption and _number(caption) != _number(self._caption):
            return False
        if (places := self._places(part)) is None:
            return False
        width = max(len(self._rows[0]), *(place + 1 for place in places))
        cells = [dict(zip(places, row, strict=True)) for row in part.rows]
        rows = [[row.get(n, "") for n in range(width)] for row in cells]
        self._rows = [row + [""] * (width - len(row)) for row in self._rows]
        between = [(self.page.number, text) for text in _lines(self.page, self.part, below=True)]
        between += [(page.number, text) for text in _lines(page, part, below=False)]
        last = len(self._rows) - 1
        for number, text in between:
            self._append([text, *[""] * (width - 1)], number, rules.BETWEEN_PAGES)
        if self.repeats_header(part):
            self._append(rows.pop(0), page.number, rules.PAGE_HEADER)
        # The end of the page may have cut a row in two.
        if rows and (
            _is_rest(rows[0], self._rows[last])
            or (self.alignment == "bottom" and _is_rest(self._rows[last], rows[0]))
        ):
            self._rows[last] = joined_rows([self._rows[last], rows.pop(0)])
        if rows and _is_carried(self._rows[last]) and _is_carried(rows[0]):
            self._set_aside[last] = rules.CARRIED
            self._append(rows.pop(0), page.number, rules.CARRIED)
        for row in rows:
            self._append(row, page.number)
        spans = dict(enumerate(self.part.columns)) | dict(zip(places, part.columns, strict=True))
        self.part, self.page = replace(part, columns=[spans[n] for n in sorted(spans)]), page
        self._parts.append((part, page.number))
        self._recognised += [page.number] * page.is_recognised
        return True

    def finished(self) -> DocumentTable:
        first, last = self._pages[0], self._pages[-1]
        title = f"page {first}" if first == last else f"pages {first} to {last}"
        table = DocumentTable(list(self._rows), title, list(self._pages), caption=self._caption)
        table.is_layout = (
            is_doubtful(self._parts[0][0]) and len(self._rows) - len(self._set_aside) < 10
        )
        table.set_aside = self._set_aside | _column_numbers(self._rows)
        if self.part.is_ruled:
            table.set_aside |= _closing_notes(self._rows)
        table.warnings = [*self.warnings, *self._doubts()]
        if table.is_layout:
            table.warnings.append(f"The text on {title} lines up, but may be no table. {_COMPARE}")
        return table

    def _append(self, row: list[str], page: int, why_left_out: str = "") -> None:
        if why_left_out:
            self._set_aside[len(self._rows)] = why_left_out
        self._rows.append(row)
        self._pages.append(page)

    def _data(self) -> list[list[str]]:
        return [row for n, row in enumerate(self._rows) if n and n not in self._set_aside]

    def _places(self, part: PagePart) -> list[int] | None:
        """Give the table's column for each column of a part, or None if it is another table."""
        names, columns = self._rows[0], self.part.columns
        if self.repeats_header(part):
            named = iter(n for n, name in enumerate(names) if name)
            nameless = iter(
                [
                    *(n for n, name in enumerate(names) if not name),
                    *range(len(names), 2 * len(part.columns)),
                ]
            )
            return [next(named if name else nameless) for name in part.rows[0]]
        figures = [are_figures(cells) for cells in zip(*self._data()[-30:], strict=True)]
        if part.has_header or part.is_ruled != self.part.is_ruled or not figures:
            return None
        places = [_place(column, columns) for column in part.columns]
        is_as_wide = len(part.columns) == len(columns)
        if part.is_ruled:
            widths = zip(columns, part.columns, strict=False)
            if not is_as_wide or any(
                abs(a.width - b.width) > 0.25 * max(a.width, b.width) for a, b in widths
            ):
                return None
        if part.is_ruled or not part.is_continued:
            kinds = [are_figures(cells) for cells in zip(*part.rows, strict=True)]
            if not part.is_ruled and (kinds != figures or not any(figures)):
                return None
            words = [
                c for c, is_figures in zip(part.rows[0], figures, strict=True) if is_figures and c
            ]
            is_header = words and all(is_name(word) or is_year(word) for word in words)
            has_years = any(map(is_year, self._data()[-1]))
            return None if is_header and not has_years else list(range(len(columns)))
        extra = iter(range(len(columns), len(columns) + len(places)))
        return [next(extra) if n is None or n in places[:at] else n for at, n in enumerate(places)]

    def _doubts(self) -> list[str]:
        doubts = [
            f"{doubt} on page {page}. {_COMPARE}"
            for part, page in self._parts
            for doubt in part.doubts
        ][:3]
        unclear = [
            (part.unclear_lines[0], page) for part, page in self._parts if part.unclear_lines
        ]
        if unclear and self.alignment != "top":
            doubts.append(
                'Lines such as "{}" on page {} stand midway between two rows, and were joined to '
                'the row above. Check them, and set "Extra lines belong to".'.format(*unclear[0])
            )
        for column, cells in enumerate(zip(*self._data(), strict=True)):
            merged = next(filter(_TWO_AMOUNTS.search, cells), None)
            if merged and are_figures(cells) and not is_name(merged):
                page = next(
                    p
                    for p, row in zip(self._pages, self._rows, strict=True)
                    if row[column] == merged
                )
                doubts.append(
                    f'One cell on page {page} holds several figures, "{merged[:60]}", since no '
                    f"line or gap parts them. {_COMPARE}"
                )
                break
        names = self._rows[0]
        again = (
            n
            for n, row in enumerate(self._rows)
            if row[0] == names[0] and row != names and all(row)
        )
        if (
            is_name(names[0])
            and (at := next(again, 0))
            and at not in self._set_aside
            and are_figures([row[0] for row in self._data()])
        ):
            doubts.append(
                f'"{names[0]}" on page {self._pages[at]} starts a second header with other '
                "names, which was kept as a row."
            )
        if self._recognised:
            doubts.append(
                f"Page {self._recognised[0]} is a scan whose text a program has recognised. "
                "Such text has mistakes, so compare the figures with the page."
            )
        if any("(cid:" in cell for row in self._data() for cell in row):
            doubts.append(
                "A font does not say which letters it shows, so they read as codes such as "
                f"(cid:12). {OCR}"
            )
        return doubts


class Joiner:
    """Takes one page after the other, and gives the tables that are complete."""

    def __init__(self, method: str, alignment: str) -> None:
        self._method, self._alignment = method, alignment
        # The tables on the page before.
        self.open: list[PdfTable] = []

    def add(self, page: PageContent) -> list[PdfTable]:
        before, parts = self.open, self._parts(page, page.letters)
        going_on = None
        for table in reversed(before):
            if (rest := self._continue(table, page, parts)) is not None:
                going_on, parts = table, rest
                break
            # Only something small, such as a footer in columns, may follow a table that goes on.
            if len(table.part.rows) > 5:
                break
        if before and parts and not going_on:
            _warn_of_rest(before[-1], parts[0], page)
        self.open = [going_on] if going_on else []
        for part in parts:
            if self.open:
                _warn_of_rest(self.open[-1], part, page)
            self.open.append(PdfTable(part, page))
        return before[: before.index(going_on)] if going_on else before

    def _continue(
        self, table: PdfTable, page: PageContent, parts: list[PagePart]
    ) -> list[PagePart] | None:
        """Add to a table what the page has of it, and give the page's other parts."""
        for at, part in enumerate(parts):
            if table.repeats_header(part):
                return parts[at + 1 :] if table.add(part, page) else None
            if len(part.rows) > 5:
                break
        if not table.part.is_ruled:
            finder = UnruledFinder(page.letters, page.rules, self._alignment)
            part = finder.continuation(table.part)
            if part and not any(p.area.bottom < part.area.top and len(p.rows) > 5 for p in parts):
                part.is_continued = True
                if table.add(part, page):
                    return self._parts(
                        page, [b for b in page.letters if b.middle > part.area.bottom]
                    )
        return parts[1:] if parts and table.add(parts[0], page) else None

    def _parts(self, page: PageContent, letters: list[Box]) -> list[PagePart]:
        ruled = [] if self._method == "gaps" else ruled_parts(page.edges, letters, self._alignment)
        parts = ruled
        if self._method != "lines":
            # Single ruled rows may be the header, or the shaded rows, of an unruled table.
            grids = [part for part in ruled if len(part.rows) > 1]
            unruled = self._unruled(page, letters, grids)
            if any(_is_piece_of(grid, part) for grid in grids for part in unruled):
                grids = [g for g in grids if not any(_is_piece_of(g, part) for part in unruled)]
                unruled = self._unruled(page, letters, grids)
            sure = [part for part in unruled if not is_doubtful(part)]
            ruled = [g for g in ruled if g in grids or not any(_meet(g.area, p.area) for p in sure)]
            parts = ruled + [
                p for p in unruled if p in sure or not any(_meet(g.area, p.area) for g in ruled)
            ]
        sure = [part for part in parts if part.is_ruled or not is_doubtful(part)]
        return _in_reading_order(sure or parts)

    def _unruled(
        self, page: PageContent, letters: list[Box], grids: list[PagePart]
    ) -> list[PagePart]:
        rest = [letter for letter in letters if not any(grid.area.holds(letter) for grid in grids)]
        return UnruledFinder(rest, page.rules, self._alignment).parts()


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


def is_doubtful(part: PagePart) -> bool:
    """Tell whether this may be an address or a heading that happens to line up."""
    full = [row for row in part.rows if sum(map(bool, row)) > max(1, (len(row) - 2) / 2)]
    if part.is_ruled:
        return len(part.rows) < 2 or (len(full) < 2 and len(part.rows) < 3)
    if sum(
        any(cell.endswith(":") or ": " in cell for cell in row) for row in part.rows
    ) > 0.4 * len(part.rows):
        return True
    # A figure in front may be the number of a heading.
    with_figures = sum(any(map(is_figure, row[1:])) for row in full)
    if with_figures >= max(1, (len(full) - 1) / 2):
        return len(full) < (
            2 if part.has_header and len(part.columns) > 2 and all(part.rows[-1]) else 3
        )
    return len(full) < (4 if len(part.columns) > 2 or part.has_header else 8)


def _in_reading_order(parts: list[PagePart]) -> list[PagePart]:
    def place(part: PagePart) -> tuple[float, float]:
        beside = (p.area.top for p in parts if p.area.top < part.area.middle < p.area.bottom)
        return min(beside, default=part.area.top), part.area.left

    return sorted(parts, key=place)


def _warn_of_rest(table: PdfTable, part: PagePart, page: PageContent) -> None:
    """Warn that what follows a table, with as many columns and no names of its own, may be more."""
    if is_doubtful(part) or _caption(part, page) or len(part.columns) < len(table.part.columns) - 1:
        return
    has_values = _has_values(part.rows[0][1:])
    if table.repeats_header(part) or (has_values and not part.has_header):
        text = " ".join(filter(None, part.rows[0 if has_values else 1]))
        table.warnings.append(
            f'The rows from "{text[:50]}" on page {page.number} stand apart, and count as the next '
            'table. If they belong to this one, give both under "Table", as in 1-2.'
        )


def _lines(page: PageContent, part: PagePart, below: bool) -> list[str]:
    """Give the text above or below a part."""
    area = part.area
    letters = (
        b for b in page.letters if (b.middle > area.bottom if below else b.middle < area.top)
    )
    return [phrase_of(line).text for line in lines_of(b for b in letters if not b.turn)]


def _caption(part: PagePart, page: PageContent) -> str:
    texts = [*_lines(page, part, below=False)[-_CAPTION_LINES:], " ".join(part.rows[0]).strip()]
    return next(filter(CAPTION.match, reversed(texts)), "")


def _number(caption: str) -> list[str]:
    return CAPTION.findall(caption)[:1]


def _has_values(row: Sequence[str]) -> bool:
    return any(is_figure(cell) and not is_year(cell) for cell in row)


def _squeezed(row: Sequence[str]) -> list[str]:
    return ["".join(cell.split()) for cell in row if cell]


def _is_rest(row: list[str], other: list[str]) -> bool:
    """Tell whether a row holds nothing but more text for another's cells."""
    is_sparse = not row[0] and 2 * sum(map(bool, row)) <= len(row)
    return is_sparse and not any(map(is_figure, row)) and any(map(is_figure, other))


def _is_carried(row: list[str]) -> bool:
    return any(map(_CARRIED.search, row)) and any(map(is_figure, row)) and len(_squeezed(row)) < 5


def _column_numbers(rows: list[list[str]]) -> dict[int, str]:
    """Find a row such as (1) (2) (3) below the header."""
    for at, (row, below) in enumerate(pairwise(rows[1:5]), 1):
        counts = [cell.split("=")[0].strip("(). ") for cell in row] == [
            str(n + 1) for n in range(len(row))
        ]
        if counts and len(row) > 2 and (row[0].startswith("(") or not all(map(is_figure, below))):
            return {at: rules.COLUMN_NUMBERS}
    return {}


def _closing_notes(rows: list[list[str]]) -> dict[int, str]:
    """Find the notes that stand within a table's frame, below its rows."""
    notes = {}
    for at in reversed(range(2, len(rows))):
        text, *others = rows[at]
        if any(others) or not (NOTE.match(text) or len(text.split()) > _MOST_WORDS_IN_LABEL):
            break
        notes[at] = rules.TABLE_NOTE
    return notes


def _place(column: Box, columns: list[Box]) -> int | None:
    overlaps = [overlap(column, other) for other in columns]
    return overlaps.index(max(overlaps)) if max(overlaps) > 0 else None
