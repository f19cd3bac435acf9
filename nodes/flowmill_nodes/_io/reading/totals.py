"""Finds a row of totals below or atop a table, which would make every sum count twice."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise, product
from operator import or_

from flowmill import Context, pl
from flowmill.sdk.parsing import parse_series
from flowmill_nodes._io.reading import rules
from flowmill_nodes._io.reading.cells import VALUE, Row, cell_at, filled, is_date, joined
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
# A number, and at most a sign or a currency beside it.
_AMOUNT = re.compile(r"\W*(?:[A-Za-z]{1,3}\W*)?\d[\d\W]*[^\W\d]{0,3}\W*")
# A smaller whole number may equal the sum above it by chance.
_TELLING_SUM = 100
# With so many numbers above it, a row seldom equals their sum by chance.
_TELLING_ROWS = 3
# The `_odds` from which a row without a word such as "Total" brings a warning, and is left out.
_DOUBTFUL_ODDS, _SURE_ODDS = 20, 200
_LABEL_COLUMNS = 12
# After so many rows, more may be out of sight.
_MANY_ROWS = 50


class Closing:
    """The row that may be a total. `equal` holds those of its `count` numbers that are sums."""

    def __init__(self, rows: list[Row], lines: list[int], equal: dict[int, float], count: int):
        self.rows, self.equal, self.count = rows, equal, count
        self.has_label = _is_labelled(rows[-1])
        # A blank or ruled line stands above this row, and above none of the others.
        *gaps, last_gap = (later - line - 1 for line, later in pairwise(lines))
        self.is_apart = last_gap > 0 and not any(gaps)
        self.is_long = len(rows) > _TELLING_ROWS
        self.is_telling = any(abs(n) >= _TELLING_SUM or n % 1 for n in equal.values())
        self.odds = [] if self.has_label else [_odds(rows, column) for column in equal]


def labelled_sum(row: Closing) -> bool:
    """The row has a word such as "Total", and a sum that is large, has a fraction or is apart."""
    return row.has_label and (row.is_telling or row.is_apart)


def labelled_small_sums(row: Closing) -> bool:
    """The row has just such a word or several sums. Its other numbers may be averages."""
    is_plain = any(TOTAL_LABEL.fullmatch(cell.strip(" :")) for cell in row.rows[-1])
    is_long = row.is_long and any(abs(n) >= 10 for n in row.equal.values())
    is_clear = (is_plain or len(row.equal) > 1) and (is_long or 2 * len(row.equal) > row.count)
    return row.has_label and is_clear


def sums_beyond_chance(row: Closing) -> bool:
    """All numbers are sums, beyond chance in two columns, or in one if the row has no name."""
    # One amount may well settle those above it, as a payment does its invoices.
    needed = 1 if _lacks_name(row.rows) else 2
    are_sums = row.is_long and len(row.equal) == row.count
    return are_sums and sum(odds >= _SURE_ODDS for odds in row.odds) >= needed


def unlikely_sum(row: Closing) -> bool:
    """One number is unlikely to be a sum by chance. Beside a name and others it must be more so."""
    is_bare = len(row.equal) == row.count or _lacks_name(row.rows)
    return max(row.odds) >= (_DOUBTFUL_ODDS if is_bare else _SURE_ODDS)


def only_sums(row: Closing) -> bool:
    """All numbers are sums, and the row is apart, has no name or adds up more than a little."""
    is_notable = row.is_long or row.is_telling if row.count > 1 else row.is_long and row.is_telling
    is_notable = is_notable and _has_two_figures(row.rows[:-1], row.equal)
    return len(row.equal) == row.count and (is_notable or row.is_apart or _lacks_name(row.rows))


# A closing row is left out if it has one of these signs, and brings a warning for a doubt.
SURE_SIGNS = (labelled_sum, labelled_small_sums, sums_beyond_chance)
DOUBTS = (unlikely_sum, only_sums)


def may_end_in_total(rows: Sequence[Row], is_long: bool = False) -> bool:
    """Tell from a table's last rows whether it is worth summing up its columns."""
    return any(map(_has_label, rows[-LAST_ROWS:])) or _likely_total(rows, is_long) is not None


def last_rows(text: bytes, cut: Callable[[str], Row], count: int = LAST_ROWS) -> list[Row]:
    """Give the last lines of a text, each cut into cells."""
    lines = text[-LAST_BYTES:].decode(errors="replace").splitlines()
    lines = lines[1:] if len(text) > LAST_BYTES else lines
    return [cut(line) for line in [line for line in lines if line.strip(" \t,;|")][-count:]]


def seeks_total(
    context: Context,
    settings: ReadingSettings,
    file: TextFile,
    body: bytes,
    more: bytes,
    cut: Callable[[str], Row],
) -> bool:
    """Tell whether to look for a total in a file, whose rows were read up to `body` and `more`."""
    if not settings.applies("totals") or (more and context.columns_only):
        return False
    ending = body[-LAST_BYTES - 1 :] + more + file.ending(LAST_BYTES)
    if not may_end_in_total(last_rows(ending, cut), bool(more)):
        return False
    # More rows often dispel the suspicion, and cost less than reading the file again.
    is_in_sight = bool(more) or len(ending) <= LAST_BYTES
    if is_in_sight and not may_end_in_total(last_rows(ending, cut, LAST_BYTES), bool(more)):
        return False
    # Checking a total means reading the whole file, which a preview of a large one cannot afford.
    is_too_long = context.sample_rows is not None and file.size > _MOST_BYTES_IN_PREVIEW
    context.is_partial |= is_too_long
    return not is_too_long


def find_total(
    settings: ReadingSettings, read: Callable[[], Iterable[Batch]]
) -> tuple[Problem, ...]:
    """Find the closing total and its notes, as problems. `read` gives all cells as text.

    A total with more figures below it is only pointed out.
    """
    lines: list[int] = []
    rows: list[Row] = []
    for batch in read():
        lines = [*lines, *batch.lines().tail(LAST_ROWS)][-LAST_ROWS:]
        last = batch.frame.tail(LAST_ROWS).rows()
        rows = [*rows, *([cell or "" for cell in row] for row in last)][-LAST_ROWS:]
    labelled = [n for n, row in enumerate(rows) if _is_labelled(row)]
    # A note such as "All amounts in euros, 2024" has the label but no figure.
    labelled = [n for n in labelled if _figures(rows[n])] or labelled
    at = labelled[-1] if labelled else _likely_total(rows)
    if at is None or at < 2:
        return ()
    row = Closing(rows[: at + 1], lines[: at + 1], *_sums_met(read(), lines[at], rows[at]))
    is_sure = bool(row.equal) and any(sign(row) for sign in SURE_SIGNS)
    if not is_sure and (labelled or not row.equal or not any(doubt(row) for doubt in DOUBTS)):
        return ()
    is_sure |= settings.doubtful_rows == "leave_out"
    below = (note[n] for note in rows[at + 1 :] for n in _figures(rows[at]) & _figures(note))
    if not is_sure or not all(map(is_date, below)):
        return ((lines[at], None, joined(rows[at]), settings.verdict(rules.MAY_BE_TOTAL)),)
    return tuple(
        (lines[n], None, joined(rows[n]), rules.TOTAL if n == at else rules.NOTE)
        for n in range(at, len(rows))
    )


def opens_with_total(rows: Sequence[Row]) -> bool:
    """Tell whether the first row says "Total", and a number in it adds up the rows below."""
    first, *others = rows or [()]
    if len(others) < 2 or not any(TOTAL_LABEL.fullmatch(c.strip(" :")) for c in first[:2]):
        return False
    for column, mark in product(_figures(first), MARKS):
        total, *parts = (_size(cell_at(row, column), mark) for row in rows)
        # Published figures are rounded, so they seldom add up exactly.
        is_sum = math.isclose(total, sum(parts), rel_tol=0.002)
        is_sum |= len(parts) >= _MANY_ROWS and total > sum(parts) > 0
        if is_sum and sum(map(bool, parts)) > 1:
            return True
    return False


def _has_label(row: Row) -> bool:
    """Tell whether a row starts with a word such as "Total", or has one as a whole cell."""
    is_label = (TOTAL_LABEL.fullmatch(cell.strip(" :")) for cell in row[:_LABEL_COLUMNS])
    return bool(_STARTS_WITH_LABEL.match(joined(row))) or any(is_label)


def _is_labelled(row: Row) -> bool:
    """Tell whether a row has a word such as "Total", and an amount."""
    return _has_label(row) and any(map(_AMOUNT.fullmatch, row))


def _likely_total(rows: Sequence[Row], is_long: bool = False) -> int | None:
    """Find the last row with numbers, if it lacks a name or outweighs the rows above it."""
    at = next((n for n in reversed(range(len(rows))) if _figures(rows[n])), 0)
    if at < 2:
        return None
    if _lacks_name(rows[: at + 1]):
        return at

    columns = [n for n in _figures(rows[at]) if cell_at(rows[at], n).strip("0.,")]
    for mark in MARKS:
        sizes = [[_size(cell_at(row, n), mark) for row in rows[: at + 1]] for n in columns]
        are_sums = [_outweighs(numbers, is_long, len(rows) == LAST_ROWS) for numbers in sizes]
        are_means = (min(above) < last < max(above) for *above, last in sizes)
        if any(are_sums) and all(map(or_, are_sums, are_means)):
            return at
    return None


def _outweighs(numbers: Sequence[float], is_long: bool, has_more_rows: bool) -> bool:
    """Tell whether the last of a column's closing numbers may be the sum of the column."""
    *above, total = numbers
    if is_long:
        # A long table is read once more only for a number that dwarfs the others.
        return abs(total) > sum(sorted(map(abs, above))[-LAST_ROWS:]) > 0
    # Where signs differ, the rows out of sight may have brought the sum down.
    is_net = has_more_rows and min(above) < 0 < max(above)
    return is_net or abs(total) >= 0.999 * abs(sum(above)) > 0


def _lacks_name(rows: Sequence[Row]) -> bool:
    """Tell whether the last row holds only numbers, and is alone in having no first cell."""
    *above, last = rows
    is_bare = not cell_at(last, 0) and filled(last) == len(_figures(last))
    return is_bare and all(cell_at(row, 0) for row in above)


def _has_two_figures(rows: Sequence[Row], columns: Iterable[int]) -> bool:
    """Tell whether any of these columns has more than one number other than 0 to add up."""
    return any(sum(bool(_size(cell_at(row, n), ".")) for row in rows) > 1 for n in columns)


def _odds(rows: Sequence[Row], column: int) -> float:
    """Estimate the odds against the last number being the sum of those above it by chance.

    They are the sum in steps of the numbers' common divisor: 3 for 59.97 below three times 19.99.
    """
    texts = pl.Series([cell_at(row, column) for row in rows])
    readings = (parse_series(texts, "number", decimal_mark=mark) for mark in MARKS)
    numbers = min(readings, key=pl.Series.null_count)
    units: list[int] = [round(n * 10**6) for n in numbers if n and math.isfinite(n)]
    # In a series that doubles, every number is the sum of those before it.
    if len(units) < 3 or units[-1] == 2 * units[-2] or not any(units):
        return 0
    return abs(units[-1]) / math.gcd(*units)


def _size(text: str, mark: str) -> float:
    """Read a number roughly and quickly, or give 0."""
    sign = -1 if "(" in text or text.endswith("-") else 1
    try:
        return sign * float(re.sub(f"[^-0-9{mark}]", "", text).rstrip("-").replace(",", "."))
    except ValueError:
        return 0


def _figures(row: Row) -> set[int]:
    """Give the columns with a number, unless the row is a note such as "Source: survey, 2024"."""
    if re.search(r":(?:\s|$)", next(filter(None, row), "")) and not _has_label(row):
        return set()
    # A space before a number marks a sentence that was split at a comma. Excel pads both ends.
    cells = (cell.strip() if cell.endswith((" ", ")")) else cell for cell in row)
    return {n for n, cell in enumerate(cells) if VALUE.match(cell) and cell[0] != " "}


def _sums_met(batches: Iterable[Batch], line: int, total: Row) -> tuple[dict[int, float], int]:
    """Give by column a row's numbers that equal the sums above them, and the count of all."""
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
    return equal, len({column for column, _ in stated})
