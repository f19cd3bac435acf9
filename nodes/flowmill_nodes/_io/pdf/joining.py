"""Joins the tables of a PDF document that go on over several pages."""

from __future__ import annotations

from dataclasses import replace

from flowmill_nodes._io.pdf.columns import has_values
from flowmill_nodes._io.pdf.page import PageContent, PagePart
from flowmill_nodes._io.pdf.parts import is_doubtful, page_parts
from flowmill_nodes._io.pdf.table import PdfTable
from flowmill_nodes._io.pdf.unruled import UnruledFinder

_FEW_ROWS = 5


class Joiner:
    """Takes one page after the other, and gives the tables that are complete."""

    def __init__(self, method: str, alignment: str) -> None:
        self._method, self._alignment = method, alignment
        # The tables that are not yet known to be complete.
        self.open: list[PdfTable] = []
        self._has_waited = False

    def add(self, page: PageContent) -> list[PdfTable]:
        before, parts = self.open, page_parts(page, self._method, self._alignment)
        if before and before[-1].alignment and any(part.unclear_lines for part in parts):
            parts = page_parts(page, self._method, before[-1].alignment)
        sure = [table for table in before if not table.is_doubtful] or before
        latest = max((table.page.number for table in sure), default=0)
        candidates = [table for table in sure if table.page.number == latest]
        going_on = None
        for table in reversed(candidates):
            if (rest := self._continue(table, page, parts)) is not None:
                going_on, parts = table, rest
                break
            # Only something small, such as a footer in columns, may follow a table that goes on.
            if len(table.part.rows) > _FEW_ROWS:
                break
        # The back of a sheet may hold nothing, or only the small print.
        waits = bool(before) and not (going_on or self._has_waited) and all(map(is_doubtful, parts))
        self._has_waited = waits
        at = before.index(going_on) if going_on else 0 if waits else len(before)
        self.open, last = before[at:], going_on or next(reversed(candidates), None)
        for part in parts:
            if last:
                _warn_of_rest(last, part, page)
            self.open.append(last := PdfTable(part, page))
        return before[:at]

    def _continue(
        self, table: PdfTable, page: PageContent, parts: list[PagePart]
    ) -> list[PagePart] | None:
        """Add to a table what the page has of it, and give the page's other parts."""
        # Only small parts, such as a box with the account's number, may stand above the rest.
        first = next((n + 1 for n, p in enumerate(parts) if len(p.rows) > _FEW_ROWS), len(parts))
        headed = [n for n in range(first) if table.repeats_header(parts[n])]
        if not (headed or table.part.is_ruled):
            if table.is_doubtful:
                return None
            finder = UnruledFinder(page.letters, page.rules, self._alignment or table.alignment)
            part = finder.continuation(table.part)
            above = [p for p in parts if part and p.area.bottom < part.area.top]
            if part and all(len(p.rows) <= _FEW_ROWS for p in above) and table.add(part, page):
                below = [letter for letter in page.letters if letter.middle > part.area.bottom]
                return page_parts(replace(page, letters=below), self._method, self._alignment)
        for at in headed[:1] or range(first):
            if table.add(parts[at], page):
                return parts[at + 1 :]
        return None


def _warn_of_rest(table: PdfTable, part: PagePart, page: PageContent) -> None:
    """Warn that what follows a table, with as many columns and no names of its own, may be more."""
    is_narrower = len(part.columns) <= len(table.part.columns) / 2
    if is_narrower or is_doubtful(part) or table.has_other_caption(part, page):
        return
    is_headless = has_values(part.rows[0][1:]) and not part.has_header
    if is_headless or table.shares_names(part):
        text = " ".join(filter(None, part.rows[0 if is_headless else 1]))
        table.warnings.append(
            f'The rows from "{text[:50]}" on page {page.number} stand apart, and count as the next '
            'table. If they belong to this one, give both under "Table", as in 1-2.'
        )
