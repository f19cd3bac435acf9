"""Finds where a table starts below titles, remarks, or a block of keys and values.

Narrow rows at the top are titles, and the next row is taken for the header. A later row of names
replaces it if one of the `SURE_SIGNS` holds, and brings a warning if one of the `DOUBTS` does.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from flowmill_nodes._io.reading.cells import (
    USUAL_NAME,
    YEAR,
    Row,
    are_names,
    are_usual_names,
    cell_at,
    filled,
    has_values,
    is_date,
    is_nothing,
    is_ruled,
    is_value,
    joined,
    reach,
    rows_below,
    value_columns,
)
from flowmill_nodes._io.reading.header_rows import holds_units

# The most rows above a header, with and without a blank row between.
_MOST_BLOCK_ROWS, _MOST_JOINED_ROWS = 100, 40
# The words that tell a block from a table of the same width, where nothing else can.
_KEY = re.compile(
    r"(?i).*:|from|von|branch|bank|site|filter|report|.*\b(?:account|konto\w*|compte|cuenta"
    r"|cont[oa]|rekening\w*|iban|bic|blz|sort code|holder|owner|inhaber|titula\w+|currency"
    r"|währung|devise|moneda|valuta|period[eo]?|période|zeitraum|balance|saldo|solde|exported"
    r"|created|generated|printed|erstellt)\b.*"
)


def titles_and_remarks(row: Candidate) -> bool:
    """Every row above is a sentence or is narrower, and values or a header's look follow."""
    is_header = row.columns or row.stands_out or row.is_twice_as_wide or has_values(row.block[0])
    return row.is_wider and bool(is_header)


def labelled_keys(row: Candidate) -> bool:
    """Every row above starts with a label such as "Account:", and no row of the table does."""
    # One row that starts with "#" may be the header, and several are comments.
    has_label = _is_marked if len(row.block) > 1 and row.columns else _has_label
    return all(map(has_label, row.block)) and not any(map(has_label, [row.names, *row.below]))


def known_keys(row: Candidate) -> bool:
    """The rows above are keys such as "Account" with their values, and this row stands out."""
    return row.follows_keys and row.stands_out


def other_keys(row: Candidate) -> bool:
    """Pairs in any language end where the first column turns to values, or at a blank row."""
    if len(row.block) < 2 or not (row.follows_pairs and row.columns and row.stands_out):
        return False
    is_long = len(row.block) > 2 and len(row.below) > 2 and any(map(has_values, row.block))
    is_other = (is_long or row.is_better_named) and not row.continues_block
    is_other |= row.is_better_named and len(row.block) == 2
    return 0 in row.columns or (row.is_apart and is_other)


def no_header_above(row: Candidate) -> bool:
    """The top row holds a value or a single cell, so it is no header, and this row stands out."""
    is_other = row.starts_values or (row.follows_pairs and (row.is_apart or row.is_better_named))
    return row.has_no_header and is_other and row.stands_out


def new_columns(row: Candidate) -> bool:
    """Values start below this row, which stands out in two ways."""
    ways = (row.is_apart, row.is_better_named, len(row.columns) > 1)
    return row.starts_values and row.is_unlike_data and sum(ways) > 1


def words_above_values(row: Candidate) -> bool:
    """Words stand above a column of nothing but numbers or dates."""
    are_words = all(cell_at(row.names, n)[:2].isalpha() for n in row.columns)
    if not are_words or not any(_are_values(row.below, n) for n in row.columns):
        return False
    is_mixed = row.follows_pairs and not any(map(row.is_like_block, row.columns))
    return row.starts_values or row.is_apart or row.has_no_header or row.follows_keys or is_mixed


def words_below_block(row: Candidate) -> bool:
    """A table of words follows keys, sentences or narrower rows."""
    has_values_above = row.follows_pairs and any(map(has_values, row.block))
    is_other = has_values_above and (row.is_apart or row.has_no_header)
    return not row.columns and (row.is_wider or row.follows_keys or is_other)


SURE_SIGNS = (
    titles_and_remarks,
    labelled_keys,
    known_keys,
    other_keys,
    no_header_above,
    new_columns,
)
DOUBTS = (words_above_values, words_below_block)


def find_start(rows: Sequence[Row]) -> tuple[int, int | None]:
    """Give the position of the table's first row, and of a later one that may be its header."""
    kept = [n for n, row in enumerate(rows) if not is_ruled(row)]
    rows = [rows[n] for n in kept]
    top = first = _below_narrow_titles(rows)
    rival = None
    for at in range(first + 1, min(first + _MOST_BLOCK_ROWS, len(rows))):
        if at > first + _MOST_JOINED_ROWS and filled(rows[at - 1]):
            continue
        if joined(rows[at]) == joined(rows[top]):
            break
        if not are_names(rows[at]) or filled(rows[at]) < 2 or _is_remark(rows[at]):
            continue
        if not (row := Candidate(rows, top, at)).can_name:
            continue
        if any(sign(row) for sign in SURE_SIGNS) and not row.follows_table:
            top, rival = at, None
        elif rival is None and any(doubt(row) for doubt in DOUBTS) and row.is_unlike_data:
            rival = kept[at]
    return kept[top] if kept else 0, rival


class Candidate:
    """A row of names that may be the header, with the block above it and some rows below."""

    def __init__(self, rows: Sequence[Row], top: int, at: int) -> None:
        self.block = block = [row for row in rows[top:at] if filled(row)]
        self.is_apart = not filled(rows[at - 1])
        self.has_no_header = has_values(block[0]) or reach(block[0]) == 1
        self.names, self.below = names, below = rows[at], rows_below(rows, at)
        self.is_wider = all(_is_narrower(row, filled(names)) or _is_remark(row) for row in block)
        if len(below) > 1 and (self.is_apart or self.is_wider) and holds_units(below[0], below[1:]):
            self.below = below = below[1:]
        # The columns of numbers or dates that start right below the names.
        has_any = any(is_value(cell) for row in below[:1] + below[-1:] for cell in row[:50])
        columns = value_columns(below) if has_any else ()
        self.columns = {n for n in columns if is_value(_cells(below, n)[0])}

    @property
    def can_name(self) -> bool:
        """Whether the row is as wide as those below, with a word or a year above their values."""
        names, below = self.names, self.below
        if not below:
            # A statement may have no entries.
            return self.is_apart and self.is_wider and self.follows_keys
        is_plain = not (self.is_apart or self.is_wider or self.has_no_header)
        if is_plain and not self.columns and not _has_key(self.block[0]):
            return False
        if filled(names) < sorted(map(filled, below))[len(below) // 2] - 1:
            return False
        if not self.columns:
            is_key = filled(names) == 2 and _has_key(names) and not are_usual_names(names)
            return reach(names) >= max(map(reach, below)) and (self.is_apart or not is_key)
        for column in self.columns:
            name = cell_at(names, column)
            is_year = YEAR.fullmatch(name) and not YEAR.fullmatch(cell_at(below[0], column))
            if (is_value(name) and not is_year) or (column and not name):
                return False
        return not (is_plain and len(self.block) == 1 and holds_units(names, below))

    @property
    def is_unlike_data(self) -> bool:
        """Whether no name comes again, in its row or below, or is like "ill" after "Ann"."""
        words = {n: name.strip() for n, name in enumerate(self.names[:50]) if name.strip()}
        again = (cell_at(row, n) == word for n, word in words.items() for row in self.below)
        small = [w for n, w in words.items() if n in self.columns and len(w) > 2 and w.islower()]
        has_note = cell_at(self.names, 0).istitle() and small and not are_usual_names(small)
        return len({*words.values()}) == len(words) and not has_note and not any(again)

    @property
    def stands_out(self) -> bool:
        """Whether the row follows a blank one, has usual names, or tops two columns of values."""
        return (
            self.is_apart or self.is_better_named or len(self.columns) > 1
        ) and self.is_unlike_data

    @property
    def is_better_named(self) -> bool:
        """Whether this row has names such as "Amount", and the top row has none."""
        names = [cell_at(self.names, max(self.columns))] if self.columns else self.names
        return are_usual_names(names) and not _has_usual_name(self.block[0])

    @property
    def is_twice_as_wide(self) -> bool:
        width = filled(self.names)
        # Beside a single column, a second cell may be just a note.
        is_table = width > 2 or any(filled(row) > 1 for row in self.below)
        return (
            is_table and all(filled(row) * 2 <= width for row in self.block) and self.is_unlike_data
        )

    @property
    def continues_block(self) -> bool:
        """Whether the block has values in the same columns, below a header if it is apart."""
        has_header = are_names(self.block[0])
        cells = [cell for n in self.columns for cell in _cells(self.block[has_header:], n)]
        if self.is_apart:
            return has_header and bool(cells) and all(map(is_value, cells))
        return any(map(is_value, cells))

    def is_like_block(self, column: int) -> bool:
        """Tell whether a column holds only dates, or only numbers, in the block and below."""
        cells = _cells([*self.block[1:], self.below[0]], column)
        return all(map(is_value, cells)) and len(set(map(is_date, cells))) == 1

    @property
    def starts_values(self) -> bool:
        return bool(self.columns) and not self.continues_block

    @property
    def follows_pairs(self) -> bool:
        """Whether the block is mostly a word and one more cell in each row, without a header."""
        block = self.block
        pairs = sum(filled(row) <= 2 for row in block)
        are_pairs = 2 * pairs >= len(block) and not any(is_value(row[0]) for row in block)
        return are_pairs and not _has_usual_name(block[0])

    @property
    def follows_keys(self) -> bool:
        """Whether the block is pairs with keys such as "Account". One alone may name a column."""
        known = sum(map(_has_key, self.block)) if self.follows_pairs else 0
        if not self.columns:
            # Keys from the second row on may be the rows of a glossary.
            return known > 1 and (self.has_no_header or _has_key(self.block[0]))
        is_short = len(self.block) < 3 and not any(map(has_values, self.block[1:]))
        return known > 1 or (known == 1 and is_short)

    @property
    def follows_table(self) -> bool:
        """Whether the block is a table of its own: names above three or more rows of values."""
        head, *body = self.block
        may_be_keys = filled(head) < 3 and not _has_usual_name(head)
        if len(body) < 3 or may_be_keys or not are_names(head) or _is_remark(head):
            return False
        return any(_are_values(body, column) for column in value_columns(body))


def _has_usual_name(row: Row) -> bool:
    """Tell whether a word such as "Amount" stands where a key would have its value."""
    return any(USUAL_NAME.fullmatch(cell.strip()) for cell in row[1:50]) and not _is_remark(row)


def _are_values(rows: Sequence[Row], column: int) -> bool:
    return all(map(is_value, _cells(rows, column)))


def _has_label(row: Row) -> bool:
    return cell_at(row, 0).endswith(":")


def _is_marked(row: Row) -> bool:
    return _has_label(row) or cell_at(row, 0).startswith("#")


def _below_narrow_titles(rows: Sequence[Row]) -> int:
    """Give the first row that is neither blank nor at most half as wide as the table."""
    counts = [filled(row) for row in rows]
    used = [at for at, count in enumerate(counts) if count]
    if not used:
        return 0
    later = used[len(used) // 2 :]
    usual = sorted(counts[at] for at in later)[len(later) // 2]
    length = Counter(len(rows[at]) for at in later).most_common(1)[0][0]

    def is_title(at: int, below: int) -> bool:
        count, row = counts[at], rows[at]
        if count >= usual and len(row) * 2 > length:
            return False
        if below > at + 1:
            return count * 2 <= max(usual, length)
        if count * 2 > max(usual, 2) or not _is_narrower(row, max(usual, count + 1)):
            return False
        # A narrow row is still the header if values follow it: its other names are blank.
        is_lone = count == 1 and (len(row) < length or usual > 2)
        return is_lone or not has_values(rows[below]) or counts[below] * 2 <= usual

    tops = (at for at, below in pairwise(used) if not is_title(at, below))
    return next(tops, used[-1] if counts[used[-1]] > 2 * counts[used[0]] else used[0])


def _cells(rows: Sequence[Row], column: int) -> list[str]:
    return [cell for row in rows if not is_nothing(cell := cell_at(row, column))]


def _is_narrower(row: Row, width: int) -> bool:
    """Tell whether a row has too few cells for a header, which may leave its first one blank."""
    return filled(row) < width - (not cell_at(row, 0))


def _is_remark(row: Row) -> bool:
    """Tell whether a row is a comment, or a sentence with a space after each of its commas."""
    first, *others = row[: reach(row)]
    return first.startswith(("# ", "//")) or (bool(others) and all(c[:1] == " " for c in others))


def _has_key(row: Row) -> bool:
    return bool(_KEY.fullmatch(cell_at(row, 0)))
