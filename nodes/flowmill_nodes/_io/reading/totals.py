"""Finds a row of totals below a table, which would make every sum count twice."""

from __future__ import annotations

import csv
import math
import re
from collections.abc import Callable, Iterable, Sequence

from flowmill import Context, pl
from flowmill.sdk.parsing import parse_series
from flowmill_nodes._io.reading import rules
from flowmill_nodes._io.reading.cells import VALUE, Row, cell_at, filled, joined
from flowmill_nodes._io.reading.hints import TOTAL_LABEL
from flowmill_nodes._io.reading.readings import MARKS
from flowmill_nodes._io.reading.rules import Problem
from flowmill_nodes._io.reading.settings import ReadingSettings
from flowmill_nodes._io.reading.table import Batch
from flowmill_nodes._io.reading.text import TextFile

# The total and the notes after it take at most so many rows, and so many bytes of a text file.
LAST_ROWS = 16
LAST_BYTES = 8192
_MOST_BYTES_IN_PREVIEW = 16_000_000
_STARTS_WITH_LABEL = re.compile(
    rf"\W*?(?:(?:\w+ ){{0,2}}(?:{TOTAL_LABEL.pattern})|all|alle|overall)\b", re.IGNORECASE
)
# A smaller whole number may equal the sum above it by chance.
_TELLING_SUM = 100
# With so many numbers above it, a row seldom equals their sum by chance.
_TELLING_ROWS = 3
_LABEL_COLUMNS = 12


def may_end_in_total(rows: Sequence[Row]) -> bool:
    """Tell from a table's last rows whether it is worth summing up its columns."""
    return any(map(_has_label, rows)) or _outweighing(rows) is not None


def last_rows(text: bytes, separator: str = "") -> list[Row]:
    """Split the last lines of a text roughly. Without a separator, each is one cell."""
    lines = text[-LAST_BYTES:].decode(errors="replace").splitlines()
    lines = [line for line in lines if line.strip(" \t,;|")][-LAST_ROWS:]
    return [next(csv.reader([x], delimiter=separator)) if separator else [x] for x in lines]


def seeks_total(
    context: Context,
    settings: ReadingSettings,
    file: TextFile,
    head: bytes,
    more: bytes,
    separator: str = "",
) -> bool:
    """Tell whether to look for a total in a file, of which `head` and `more` have been read."""
    if not settings.applies("totals") or (more and context.columns_only):
        return False
    ending = head[-LAST_BYTES:] + more + file.ending(LAST_BYTES)
    # A long file is read once more only for a row with a label.
    if not may_end_in_total(last_rows(ending, "" if more else separator)):
        return False
    # Checking a total means reading the whole file, which a preview of a large one cannot afford.
    is_too_long = context.sample_rows is not None and file.size > _MOST_BYTES_IN_PREVIEW
    context.is_partial |= is_too_long
    return not is_too_long


def find_total(read: Callable[[], Iterable[Batch]]) -> tuple[Problem, ...]:
    """Find the closing total and its notes, as problems. `read` gives all cells as text.

    A total is a labelled row whose numbers equal the sums of two or more rows above it. Without
    a label, all of its numbers must do so. With another name, or more figures below it, it is
    only pointed out.
    """
    lines: list[int] = []
    rows: list[Row] = []
    for batch in read():
        lines = [*lines, *batch.lines().tail(LAST_ROWS)][-LAST_ROWS:]
        last = batch.frame.tail(LAST_ROWS).rows()
        rows = [*rows, *([cell or "" for cell in row] for row in last)][-LAST_ROWS:]
    labelled = [n for n, row in enumerate(rows) if _has_label(row) and _has_amount(row)]
    at = labelled[-1] if labelled else _outweighing(rows)
    if at is None or at < 2:
        return ()
    equal, count = _sums_met(read(), lines[at], rows[at])
    is_telling = any(abs(n) >= _TELLING_SUM or n % 1 for n in equal)
    if labelled:
        # The other numbers may be averages or rates.
        is_clear = len(equal) > 1 or any(TOTAL_LABEL.fullmatch(c.strip(" :")) for c in rows[at])
        is_long = at >= _TELLING_ROWS and any(abs(n) >= 10 for n in equal)
        adds_up = is_telling or (is_clear and (is_long or 2 * len(equal) > count))
    else:
        adds_up = len(equal) == count and (is_telling or count > 1)
    if not adds_up:
        return ()
    has_other_name = not labelled and (filled(rows[at]) > count or rows[at][0].strip())
    if has_other_name or any(_figures(rows[at]) & _figures(row) for row in rows[at + 1 :]):
        return ((lines[at], None, joined(rows[at]), rules.MAY_BE_TOTAL),)
    return tuple(
        (lines[n], None, joined(rows[n]), rules.TOTAL if n == at else rules.NOTE)
        for n in range(at, len(rows))
    )


def _has_label(row: Row) -> bool:
    """Tell whether a row starts with a word such as "Total", or has one as a whole cell."""
    is_label = (TOTAL_LABEL.fullmatch(cell.strip(" :")) for cell in row[:_LABEL_COLUMNS])
    return bool(_STARTS_WITH_LABEL.match(joined(row))) or any(is_label)


def _has_amount(row: Row) -> bool:
    """Tell whether a cell holds a number, and at most a sign or a currency beside it."""
    return any(re.fullmatch(r"\W*(?:[A-Za-z]{1,3}\W*)?\d[\d\W]*[^\W\d]{0,3}\W*", c) for c in row)


def _outweighing(rows: Sequence[Row]) -> int | None:
    """Find the last row with numbers, if each is at least the sum of three or more above it."""
    at = next((n for n in reversed(range(len(rows))) if _figures(rows[n])), 0)
    for mark in MARKS if at >= _TELLING_ROWS else ():
        columns = ([_size(cell_at(r, n), mark) for r in rows[: at + 1]] for n in _figures(rows[at]))
        if all(
            abs(total) >= 0.999 * abs(sum(above)) and sum(map(bool, above)) >= _TELLING_ROWS
            for *above, total in columns
        ):
            return at
    return None


def _size(text: str, mark: str) -> float:
    """Read a number roughly and quickly, or give 0."""
    try:
        return float(re.sub(f"[^-0-9{mark}]", "", text).replace(",", "."))
    except ValueError:
        return 0


def _figures(row: Row) -> set[int]:
    """Give the columns with a number, unless the row is a note such as "Source: survey, 2024"."""
    if re.search(r":(?:\s|$)", next(filter(None, row), "")) and not _has_label(row):
        return set()
    # A space before a number marks a sentence that was split at a comma.
    return {n for n, cell in enumerate(row) if VALUE.match(cell) and cell[0] != " "}


def _sums_met(batches: Iterable[Batch], line: int, total: Row) -> tuple[list[float], int]:
    """Give those of a row's numbers that equal the sums above them, and the count of all."""
    cells = pl.Series(total, dtype=pl.String)
    stated = {
        (column, mark): number
        for mark in MARKS
        for column, number in enumerate(parse_series(cells, "number", decimal_mark=mark))
        if number
    }
    sums = dict.fromkeys(stated, 0.0)
    for batch in batches:
        above = batch.frame.filter(batch.lines() < line)
        for column, mark in sums:
            numbers = parse_series(above.to_series(column), "number", decimal_mark=mark)
            sums[column, mark] += float(numbers.sum())
    # A spreadsheet's own sum is a float.
    equal = {key[0]: n for key, n in stated.items() if math.isclose(sums[key], n, rel_tol=1e-12)}
    return list(equal.values()), len({column for column, _ in stated})
