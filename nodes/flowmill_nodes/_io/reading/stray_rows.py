"""Finds the rows within a table that are no data: ruled lines, and what each page repeats."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest

from flowmill import pl
from flowmill.sdk.values import as_text
from flowmill_nodes._io.reading import rules
from flowmill_nodes._io.reading.cells import (
    LINE,
    Row,
    cell_at,
    filled,
    is_ruled,
    is_value,
    joined,
    value_columns,
)
from flowmill_nodes._io.reading.rules import Problem
from flowmill_nodes._io.reading.settings import ReadingSettings

ROW_COUNT = (
    r"\([0-9]+ (?:rows?|row\(s\)|Zeilen?|lignes?|filas?)(?: affected| betroffen| affect\w+)?\)"
    r"|[0-9]+ (?:rows?|record\(s\)) (?:selected\.|in set \([0-9.]+ sec\))"
    r"|[0-9]+ rows +[0-9]+ columns|Completion time: [-+0-9T:.]+"
)
_RULED_CELL = rf"^(?:[{LINE}+|: ]*|{ROW_COUNT} *)$"
_PAGE_NUMBER = r"(?i)^-?(?:page|seite|p[aá]gina|strona|sid[ae]|sivu|стр\.)0(?:(?:\w{1,3}|/)0)?-?$"
_CONTINUED = ("(continued)", "(Continued)", "(cont.)", "-continued", "(Fortsetzung)", "(suite)")
# Files that were joined end to end each bring their own byte-order mark.
_BOM = "\ufeff"


@dataclass(frozen=True)
class StrayRows:
    """The kinds of row to take out of one table."""

    ruled_lines: bool = False
    # The rows of the header, and those of units, as they are written.
    headers: tuple[tuple[str, ...], ...] = ()
    # The titles and footers of a page, without spaces and with 0 for each number.
    titles: tuple[str, ...] = ()
    # Whether the header is known to come again, so that titles and page numbers may too.
    has_pages: bool = False
    # What a row that equals the header is, and whether it may do so in another letter case.
    repeat: str = rules.PAGE_HEADER
    ignores_case: bool = False

    def with_pages(
        self, settings: ReadingSettings, top: Sequence[Row], named: range, body: Sequence[Row]
    ) -> StrayRows:
        """Learn what pages repeat from the rows above a table, where `named` are its header."""
        names = top[named[-1]]
        is_single = filled(names) < 2
        # A name above numbers or dates is no value, but above words it may well be one.
        is_over_values = any(cell_at(names, n)[:1].isalpha() for n in value_columns(body[:20]))
        if is_single and is_value(joined(names)):
            return self
        headers = tuple(
            tuple(row) for row in top[named.start :] if filled(row) and not is_ruled(row)
        )
        # In a file without a header, the first row's words also stand in other rows.
        others = (row for row in body if row[: len(names)] != names)
        shared = {a for row in others for a, b in zip(row, names, strict=False) if a == b != ""}
        if not is_over_values and (is_single or len(shared) > 1):
            return replace(self, headers=headers, repeat=settings.verdict(rules.MAY_BE_HEADER))
        has_pages = any(row[:1] == names[:1] and joined(row) == joined(names) for row in body)
        titles = [_without_numbers(row) for row in top[: named.start] if filled(row)]
        titles += [title + ending for title in titles for ending in _CONTINUED]
        if has_pages and not is_single:
            titles += _footers(body, {*titles, _without_numbers(names)})
        # Letters such as A and B may be grades below the names a and b.
        ignores_case = is_over_values or any(len(name.strip()) > 2 for name in names)
        return StrayRows(
            self.ruled_lines, headers, tuple(titles), has_pages, self.repeat, ignores_case
        )

    def why(self, row: Row) -> str:
        """Say why a row is no data, or give empty text if it is data."""
        text = joined(row).removeprefix(_BOM)
        is_long = len(text) > 4 and (len(row) > 1 or text[0] != text[1])
        is_line = is_ruled(row) and (filled(row) > 1 or is_long)
        if self.ruled_lines and (is_line or re.fullmatch(ROW_COUNT, text)):
            return rules.RULED_LINE
        spell = str.lower if self.ignores_case else str
        if any(spell(text) == spell(joined(header)) for header in self.headers):
            return self.repeat
        if not self.has_pages:
            return ""
        text = _without_numbers([text])
        return rules.PAGE_HEADER if text in self.titles or re.match(_PAGE_NUMBER, text) else ""

    def find(self, frame: pl.DataFrame, lines: Callable[[], pl.Series]) -> list[Problem]:
        """List the stray rows of a frame, which has all of the table's columns in order."""
        suspects = self.suspects(frame, range(frame.width))
        if suspects.is_empty():
            return []
        rows = zip(
            lines().gather(suspects), _texts(frame[suspects]).fill_null("").rows(), strict=True
        )
        strays: list[Problem] = [
            (line, None, joined(row), why) for line, row in rows if (why := self.why(row))
        ]
        if not self.has_pages and any(why == rules.PAGE_HEADER for *_, why in strays):
            return replace(self, has_pages=True).find(frame, lines)
        return strays

    def suspects(self, frame: pl.DataFrame, positions: Sequence[int]) -> pl.Series:
        """Find the rows that may be stray, from the table's columns at these positions.

        A column of numbers without gaps rules out every row, so most tables cost nothing.
        """
        columns = dict(zip(positions, frame.get_columns(), strict=True))
        rows = [pl.Series(dtype=pl.Int64)]
        if self.ruled_lines:
            rows.append(_rows_where(columns, (), _is_ruled_cell))
        for header in self.headers:
            rows.append(_rows_where(columns, header, _is_same_cell))
        if self.has_pages:
            text = pl.concat_str(pl.all(), ignore_nulls=True).str.replace_all(r"\s+", "")
            texts = _texts(frame).select(text.str.replace_all("[0-9]+", "0")).to_series()
            is_title = texts.is_in(list(self.titles)) | texts.str.contains(_PAGE_NUMBER)
            rows.append(is_title.arg_true().cast(pl.Int64))
        return pl.concat(rows).unique().sort()


def _rows_where(
    columns: dict[int, pl.Series],
    row: Row,
    fits: Callable[[pl.Series, str], pl.Series],
) -> pl.Series:
    """Find the rows whose texts all fit, and whose typed cells could be those of `row`."""
    wanted = partial(cell_at, row)
    typed = {n: c for n, c in columns.items() if c.dtype != pl.String and not is_value(wanted(n))}
    if any(wanted(n) or not cells.has_nulls() for n, cells in typed.items()):
        return pl.Series(dtype=pl.Int64)
    rows = None
    for position, cells in {**typed, **columns}.items():
        left = (cells if rows is None else cells.gather(rows)).alias("")
        if position in typed or cells.dtype == pl.String:
            mask = left.is_null() if position in typed else fits(left, wanted(position))
            rows = mask.arg_true() if rows is None else rows.filter(mask)
            if rows.is_empty():
                break
    if rows is None:
        # Only numbers are at hand, and the header names them with numbers.
        position, cells = next(iter(columns.items()))
        texts = _texts(cells.to_frame()).to_series()
        rows = texts.str.starts_with(wanted(position)).arg_true()
    return rows.cast(pl.Int64)


def _is_ruled_cell(cells: pl.Series, _: str) -> pl.Series:
    return cells.str.contains(_RULED_CELL).fill_null(True)


def _is_same_cell(cells: pl.Series, text: str) -> pl.Series:
    if not text:
        return (cells.str.strip_chars() == "").fill_null(True)
    pattern = rf"(?i)^[\s{_BOM}]*{pl.escape_regex(text)}\s*$"
    return cells.str.contains(pattern).fill_null(False)


def _texts(frame: pl.DataFrame) -> pl.DataFrame:
    numbered = pl.DataFrame({str(n): cells for n, cells in enumerate(frame)})
    return numbered.select(
        as_text(pl.col(n), dtype).alias(n) for n, dtype in numbered.schema.items()
    )


def _footers(body: Sequence[Row], tops: set[str]) -> list[str]:
    """Find lone cells that end several pages, and count them or have no number.

    `tops` are the texts that start a page.
    """
    rows = [row for row in body if filled(row)]
    pages, others = Counter[str](), set()
    for row, after in zip_longest(rows, rows[1:]):
        if filled(row) == 1:
            text, numbers = _without_numbers(row), re.findall("[0-9]+", joined(row))
            is_last = after is None or _without_numbers(after) in tops
            pages[text] += 1
            if not is_last or (numbers and str(pages[text]) not in numbers):
                others.add(text)
    return [text for text, count in pages.items() if count > 1 and text not in others]


def _without_numbers(row: Row) -> str:
    return re.sub("[0-9]+", "0", "".join(joined(row).split()))
