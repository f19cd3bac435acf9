"""Finds a row of totals below a table, which would make every sum count twice."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Sequence

from flowmill import Context, pl
from flowmill.sdk.parsing import parse_series
from flowmill_nodes._io.reading import rules
from flowmill_nodes._io.reading.cells import VALUE, joined
from flowmill_nodes._io.reading.hints import TOTAL_LABEL
from flowmill_nodes._io.reading.readings import MARKS
from flowmill_nodes._io.reading.rules import Problem
from flowmill_nodes._io.reading.settings import ReadingSettings
from flowmill_nodes._io.reading.table import Batch
from flowmill_nodes._io.reading.text import TextFile

# The total and the notes after it take at most so many rows, and so many bytes of a text file.
LAST_ROWS = 8
_MOST_BYTES_IN_PREVIEW = 16_000_000
LAST_BYTES = 8192
_STARTS_WITH_LABEL = re.compile(
    rf"\W*?(?:(?:[^\W\d]+ ){{0,2}}(?:{TOTAL_LABEL.pattern})|all|alle|overall)\b", re.IGNORECASE
)
# A smaller whole number may equal the sum above it by chance.
_TELLING_SUM = 100


def may_end_in_total(ending: bytes) -> bool:
    """Tell whether one of a text's last lines starts with a word such as "Total"."""
    lines = ending[-LAST_BYTES:].decode(errors="replace").splitlines()
    return any(
        map(starts_as_total, [line for line in lines if line.strip(" \t,;|")][-2 * LAST_ROWS :])
    )


def starts_as_total(text: str) -> bool:
    return bool(_STARTS_WITH_LABEL.match(text))


def seeks_total(
    context: Context, settings: ReadingSettings, file: TextFile, head: bytes, more: bytes
) -> bool:
    """Tell whether to look for a total in a file, of which `head` and `more` have been read."""
    if not settings.applies("totals") or (more and context.columns_only):
        return False
    if not may_end_in_total(head[-LAST_BYTES:] + more + file.ending(LAST_BYTES)):
        return False
    # Checking a total means reading the whole file, which a preview of a large one cannot afford.
    is_too_long = context.sample_rows is not None and file.size > _MOST_BYTES_IN_PREVIEW
    context.is_partial |= is_too_long
    return not is_too_long


def find_total(read: Callable[[], Iterable[Batch]]) -> tuple[Problem, ...]:
    """Find the closing total and its notes, as problems. `read` gives all cells as text.

    A total is a labelled row whose numbers equal the sums of two or more rows above it.
    """
    rows: list[tuple[int, Sequence[str | None]]] = []
    for batch in read():
        lines, cells = batch.lines().tail(LAST_ROWS), batch.frame.tail(LAST_ROWS).rows()
        rows = [*rows, *zip(lines, cells, strict=True)][-LAST_ROWS:]
    texts = [joined(cells) for _, cells in rows]
    at = next((n for n in reversed(range(len(rows))) if _is_labelled(rows[n][1])), None)
    if at is None or at < 2:
        return ()
    figures = _figures(rows[at][1])
    if any(figures & _figures(cells) for _, cells in rows[at + 1 :]):
        return ()
    if not _adds_up(read(), *rows[at]):
        return ()
    return tuple(
        (rows[n][0], None, texts[n], rules.TOTAL if n == at else rules.NOTE)
        for n in range(at, len(rows))
    )


def _is_labelled(cells: Sequence[str | None]) -> bool:
    return starts_as_total(joined(cells)) and any(re.search(r"\d", c or "") for c in cells[1:])


def _figures(cells: Sequence[str | None]) -> set[int]:
    """Give the columns with a number. A space before it marks a sentence split at a comma."""
    if next(filter(None, cells), "").rstrip().endswith(":") and not _is_labelled(cells):
        return set()
    return {n for n, cell in enumerate(cells) if cell and VALUE.match(cell) and cell[0] != " "}


def _adds_up(batches: Iterable[Batch], line: int, total: Sequence[str | None]) -> bool:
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
    equal = {key: n for key, n in stated.items() if math.isclose(sums[key], n, rel_tol=1e-12)}
    # The other numbers may be averages or rates.
    columns = len({column for column, _ in equal})
    label = next(filter(str.strip, filter(None, total))).strip(" :")
    is_clear = columns > 1 or bool(TOTAL_LABEL.fullmatch(label))
    are_most = is_clear and 2 * columns > len({column for column, _ in stated})
    return are_most or any(abs(n) >= _TELLING_SUM or n % 1 for n in equal.values())
