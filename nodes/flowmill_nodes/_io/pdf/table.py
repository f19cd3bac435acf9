"""A PDF table that grows page by page."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress, count

from flowmill_nodes._io.documents.tables import DocumentTable
from flowmill_nodes._io.pdf.columns import are_figures, has_digit, has_values, is_name, is_year
from flowmill_nodes._io.pdf.doubts import (
    OCR,
    first_doubt,
    lone_text,
    new_heading,
    unclear_cells,
    unclear_names,
)
from flowmill_nodes._io.pdf.header import CAPTION
from flowmill_nodes._io.pdf.margins import adjoining
from flowmill_nodes._io.pdf.notes import drop_marks, notes_among
from flowmill_nodes._io.pdf.page import NEAR, Doubt, PageContent, PagePart
from flowmill_nodes._io.pdf.parts import caption_of, is_doubtful, texts_between
from flowmill_nodes._io.pdf.rows import joined_rows
from flowmill_nodes._io.pdf.text import AMOUNT, Box, is_figure, overlap
from flowmill_nodes._io.reading import rules

_ROWS_TO_COMPARE = 60
_CARRIED = re.compile(
    r"(?i)\b(?:(?:carried|brought) (?:forward|over)|[bc]/f(?:wd)?|übertrag|à reporter|riporto)\b"
)


class PdfTable:
    """A table that later pages may add to."""

    def __init__(self, part: PagePart, page: PageContent) -> None:
        self.part, self.page = part, page
        self._parts = [(part, page.number)]
        self._rows, self._pages = list(part.rows), [page.number] * len(part.rows)
        self._set_aside: dict[int, str] = {}
        self._caption = caption_of(part, page)
        self._first_page = page
        # The lines that were left out though they look like more of the table, with their pages.
        self._missed: list[tuple[str, int]] = []
        self._typed_on = [page.number] * page.has_typed_text
        self.warnings: list[str] = []

    @property
    def page_count(self) -> int:
        return len(self._parts)

    @property
    def is_doubtful(self) -> bool:
        is_short = len(self._parts) == 1 or len(self._rows) - len(self._set_aside) < 10
        return is_short and all(is_doubtful(part) for part, _ in self._parts)

    @property
    def has_rows(self) -> bool:
        return len(self._rows) > 1

    @property
    def alignment(self) -> str:
        return next((part.alignment for part, _ in self._parts if part.alignment), "")

    def repeats_header(self, part: PagePart) -> bool:
        names, first = (_squeezed(rows[0]) for rows in (self._rows, part.rows))
        are_names = part.has_header or not has_values(part.rows[0]) or self._parts[0][0].has_header
        return names == first and are_names

    def has_other_caption(self, part: PagePart, page: PageContent) -> bool:
        return _number(caption_of(part, page)) not in ([], _number(self._caption))

    def shares_names(self, part: PagePart) -> bool:
        """Tell whether most of a part's names are the table's."""
        names, others = _squeezed(self._rows[0]), _squeezed(part.rows[0])
        # On one of the pages, a line above or below may have been joined to a name.
        shared = sum(any(name in other or other in name for other in others) for name in names)
        return shared > 0.7 * len(names) and len(part.rows) > 1

    def add(self, part: PagePart, page: PageContent) -> bool:
        """Add a part from the next page, if it continues the table."""
        if self._caption and self.has_other_caption(part, page):
            return False
        if (places := self._places(part)) is None:
            return False
        width = max(len(self._rows[0]), *(place + 1 for place in places))
        cells = [dict(zip(places, row, strict=True)) for row in part.rows]
        rows = [[row.get(n, "") for n in range(width)] for row in cells]
        if width > len(self._rows[0]):
            self._rows = [row + [""] * (width - len(row)) for row in self._rows]
        below = texts_between(self.page, top=self.part.area.bottom)
        between = [(self.page.number, text) for text in below]
        between += [(page.number, text) for text in texts_between(page, bottom=part.area.top)]
        if heading := new_heading(self.page, self.part, page, part):
            problem = f'"{heading[:60]}" may head another table, which was joined to it'
            part.doubts.append(Doubt("pages", problem))
        for own, on, way in ((self.part, self.page, 1), (part, page, -1)):
            self._missed += [(text, on.number) for text, fits in adjoining(own, on, way) if fits]
        self._missed += [(text, number) for number, text in between if AMOUNT.search(text)]
        self._typed_on += [page.number] * page.has_typed_text
        last = len(self._rows) - 1
        for number, text in between:
            self._append([text, *[""] * (width - 1)], number, rules.BETWEEN_PAGES)
        if self.repeats_header(part):
            self._append(rows.pop(0), page.number, rules.PAGE_HEADER)
        part.doubts += self._join_cut_row(last, rows) if rows else []
        if rows and _is_carried(self._rows[last]) and _is_carried(rows[0]):
            self._set_aside[last] = rules.CARRIED
            self._append(rows.pop(0), page.number, rules.CARRIED)
        for row in rows:
            self._append(row, page.number)
        spans = dict(enumerate(self.part.columns)) | dict(zip(places, part.columns, strict=True))
        self.part, self.page = replace(part, columns=[spans[n] for n in sorted(spans)]), page
        self._parts.append((replace(part, lines=()), page.number))
        return True

    def finished(self, is_header_set: bool = False) -> DocumentTable:
        first, last = self._pages[0], self._pages[-1]
        title = f"page {first}" if first == last else f"pages {first} to {last}"
        table = DocumentTable(list(self._rows), title, list(self._pages), caption=self._caption)
        table.is_layout = (self.is_doubtful or self.part.is_aside) and not self._caption
        table.set_aside = notes_among(self._rows) | self._set_aside
        start, missed = self._parts[0][0], list(self._missed)
        # No row stands above names that are surely names.
        is_named = start.has_header and not any(map(has_digit, start.rows[0]))
        for part, page, way in ((self.part, self.page, 1), (start, self._first_page, -1)):
            for text, fits in adjoining(part, page, way):
                table.set_aside[len(table.rows)] = rules.ADJOINING
                table.rows.append([text, *[""] * (len(self._rows[0]) - 1)])
                table.pages.append(page.number)
                missed += [(text, page.number)] * (fits and (way > 0 or not is_named))
        drop_marks(table, texts_between(self.page, top=self.part.area.bottom))
        doubts = [*unclear_cells(table, start.is_ruled)]
        doubts += [(doubt, page) for part, page in self._parts for doubt in part.doubts]
        doubts += [(doubt, first) for doubt in unclear_names(start, self._first_page)]
        doubts = [item for item in doubts if not is_header_set or item[0].subject != "first row"]
        table.warnings += [*self.warnings, *first_doubt(doubts), *self._warnings(missed)]
        if first != last:
            table.remarks.append(f'Joined {title} into one table. To read fewer, set "Pages".')
        return table

    def _warnings(self, missed: list[tuple[str, int]]) -> Iterator[str]:
        """Give the warnings that have a remedy of their own."""
        for text, page in missed[:1]:
            yield (
                f'"{text[:60]}" on page {page} may be more of the table, but was left out. '
                'See the output "Problems".'
            )
        for text, page in [(t, page) for part, page in self._parts for t in part.unclear_lines][:1]:
            yield (
                f'Lines such as "{text[:60]}" on page {page} stand midway between two rows. Check '
                'which row they were joined to, and set "Extra lines belong to".'
            )
        for page in self._typed_on[:1]:
            yield (
                f"Text that was typed into fields or notes on page {page} is not read. "
                "Print the document to a new PDF file, and read that."
            )
        if any("(cid:" in "".join(r) for n, r in enumerate(self._rows) if n not in self._set_aside):
            yield (
                "A font does not say which letters it shows, so they read as codes such as "
                f"(cid:12). {OCR}"
            )

    def _append(self, row: list[str], page: int, why_left_out: str = "") -> None:
        if why_left_out:
            self._set_aside[len(self._rows)] = why_left_out
        self._rows.append(row)
        self._pages.append(page)

    def _last_rows(self) -> list[list[str]]:
        last = range(max(1, len(self._rows) - _ROWS_TO_COMPARE), len(self._rows))
        return [self._rows[n] for n in last if n not in self._set_aside]

    def _join_cut_row(self, last: int, rows: list[list[str]]) -> list[Doubt]:
        """Move the first of a page's rows into the `last` one, if the page's end cut it off."""
        upper, lower = self._rows[last], rows[0]
        others = [*self._last_rows(), *rows[1:]]
        is_odd = not any(map(is_figure, lower)) and any(
            not cell and all(row[n] for row in others) for n, cell in enumerate(lower)
        )
        # A row of words may be a heading, unless it starts in the middle of a sentence.
        pairs = zip(upper, lower, strict=True)
        goes_on = any(a[:1].isupper() and b[:1].islower() for a, b in pairs)
        if (is_odd and goes_on) or _is_rest(lower, upper) or _is_rest(upper, lower):
            self._rows[last] = joined_rows([upper, rows.pop(0)])
        elif is_odd:
            return [lone_text(" ".join(filter(None, lower)))]
        return []

    def _places(self, part: PagePart) -> list[int] | None:
        """Give the table's column for each column of a part, or None if it is another table."""
        names, width = self._rows[0], len(self._rows[0])
        new = count(width)
        if self.repeats_header(part):
            named = (n for n, name in enumerate(names) if name)
            nameless = chain((n for n, name in enumerate(names) if not name), new)
            return [next(named if name else nameless) for name in part.rows[0]]
        if part.has_header or not self._last_rows():
            return None
        if not (part.is_continued or self._has_lines_of(part)):
            is_same = len(part.columns) == width and self._is_like(part)
            return list(range(width)) if is_same else None
        places = [_place(column, self.part.columns) for column in part.columns]
        if places.count(None) > width / 2:
            return None
        # Figures below the labels belong to a table that goes on sideways.
        labels, own = ([row[0] for row in rows] for rows in (self._last_rows(), part.rows))
        has_figures = sum(map(is_figure, own)) > 2 and not any(map(is_name, own))
        if places[0] == 0 and has_figures and all(map(is_name, labels)):
            return None
        return [next(new) if n is None or n in places[:at] else n for at, n in enumerate(places)]

    def _has_lines_of(self, part: PagePart) -> bool:
        """Tell whether a part is rows between the table's lines that leave some columns empty."""
        own = self.part.columns
        is_within = all(any(abs(a.right - b.right) < NEAR for a in own) for b in part.columns[:-1])
        is_narrower = part.is_ruled and self.part.is_ruled and len(part.columns) < len(own)
        return is_narrower and is_within and has_values(part.rows[0])

    def _is_like(self, part: PagePart) -> bool:
        """Tell whether a part with as many columns has the same kind of them, and no names."""
        rows = self._last_rows()
        figures = [are_figures(cells) for cells in zip(*rows, strict=True)]
        words = list(filter(None, compress(part.rows[0], figures)))
        has_years = any(map(is_year, rows[-1]))
        if words and all(is_name(word) or (is_year(word) and not has_years) for word in words):
            return False
        if part.is_ruled and self.part.is_ruled:
            pairs = zip(self.part.columns, part.columns, strict=True)
            return all(abs(a.width - b.width) <= 0.25 * max(a.width, b.width) for a, b in pairs)
        return any(figures) and figures == [are_figures(c) for c in zip(*part.rows, strict=True)]


def _number(caption: str) -> list[str]:
    return CAPTION.findall(caption)[:1]


def _squeezed(row: Sequence[str]) -> list[str]:
    return ["".join(cell.split()) for cell in row if cell]


def _is_rest(row: list[str], other: list[str]) -> bool:
    """Tell whether a row holds nothing but more text for another's cells."""
    is_sparse = not row[0] and 2 * sum(map(bool, row)) <= len(row)
    return is_sparse and not any(map(is_figure, row)) and any(map(is_figure, other))


def _is_carried(row: list[str]) -> bool:
    return any(map(_CARRIED.search, row)) and any(map(is_figure, row)) and len(_squeezed(row)) < 5


def _place(column: Box, columns: list[Box]) -> int | None:
    overlaps = [overlap(column, other) for other in columns]
    return overlaps.index(max(overlaps)) if max(overlaps) > 0 else None
