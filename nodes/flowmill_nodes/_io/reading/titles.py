"""Finds where a table starts below titles, remarks, or a block of keys and values.

There are two steps. Rows that are much narrower than the table are titles. The next row is the
header, unless a later row of names collects enough signs that it is: see `_weight`.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from flowmill_nodes._io.reading.cells import (
    YEAR,
    Row,
    are_names,
    cell_at,
    filled,
    has_values,
    is_nothing,
    is_ruled,
    is_value,
    joined,
    reach,
    rows_below,
    value_columns,
)
from flowmill_nodes._io.reading.header_rows import holds_units, joined_names

# The most rows above a header, with and without a blank row between.
_MOST_BLOCK_ROWS, _MOST_JOINED_ROWS = 100, 40
_MOST_SHORT_TITLES, _MOST_KEYS = 5, 12
# The weight from which a later row is taken as the header. A lower one only brings a warning.
_SURE = 3
_KEY = re.compile(
    r"(?i)\b(?:account|konto\w*|compte|cuenta|cont[oa]|rekening\w*|iban|bic|blz|sort code|holder"
    r"|owner|inhaber|titula\w+|currency|währung|devise|moneda|valuta|period[eo]?|période|zeitraum"
    r"|balance|saldo|solde|exported|created|generated|printed|erstellt)\b"
)
_NAME_OF_VALUES = re.compile(
    r"(?i)(?:\w+ )?(?:amount|betrag|umsatz|montant|importe?|importo|bedrag|belopp|bel[øo]b|kwota"
    r"|valor|value|wert|valeur|balance|saldo|solde|price|preis|prix|precio|count|anzahl|quantity"
    r"|qty|menge|score|date|datum|fecha|сумма|金額|金额)(?: ?\(.*\)| (?:in )?(?:\w{3}|[$€£]))?"
)
_WHOLE_KEY = re.compile(
    rf"(?i)(?:\w+ )?(?:{_KEY.pattern[4:]}|from|von|branch|bank|site|filter|report)(?: \w+)?"
)
_USUAL_NAME = re.compile(
    rf"(?i)(?:{_NAME_OF_VALUES.pattern[4:]}|(?:\w+[ _])?(?:name|id|no|nr|code|ref|reference"
    r"|day|time|year|type|status|category|item|product|description|details|text|note|comment"
    r"|key|field|property|setting|parameter|metric|payee|customer"
    r"|owner|account|period|town|city|country|region|debit|credit|cost|fee|units|hours))[0-9]?"
)


def find_start(rows: Sequence[Row]) -> tuple[int, int | None]:
    """Give the position of the table's first row, and of a later one that may be its header."""
    kept = [n for n, row in enumerate(rows) if not is_ruled(row)]
    if not kept:
        return 0, None
    rows = [rows[n] for n in kept]
    top = _below_narrow_titles(rows)
    weights = {}
    for at in range(top + 1, min(top + _MOST_BLOCK_ROWS, len(rows))):
        if at > top + _MOST_JOINED_ROWS and filled(rows[at - 1]):
            continue
        if joined(rows[at]) == joined(rows[top]):
            break
        is_fit = are_names(rows[at]) and filled(rows[at]) > 1 and not _is_remark(rows[at])
        if is_fit and (weight := _weight(rows, top, at)) > 0:
            # Among rows that are sure, one below a blank row wins.
            weights[kept[at]] = weight + _SURE * (weight >= _SURE and not filled(rows[at - 1]))
    best = max(weights, key=weights.__getitem__, default=None)
    start = kept.index(best) if best and weights[best] >= _SURE else top
    names, is_sure = _below_keys(rows, top, start)
    if names is not None and (is_sure or start > top or not best):
        return (kept[names], None) if is_sure else (kept[start], kept[names])
    return kept[start], (best if start == top else None)


def _below_keys(rows: Sequence[Row], top: int, start: int) -> tuple[int | None, bool]:
    """Find the header below keys and values that go on past row `start`, and say if it is sure.

    Such a block is as wide as a narrow table, so only its words give it away.
    """
    keys: dict[str, int] = {}
    guess = None
    # Keys from the second row on are the rows of a table of keys and values.
    is_block = _is_known_key(rows[top]) or has_values(rows[top]) or filled(rows[top]) == 1
    is_narrow = filled(rows[start]) <= 2 or has_values(rows[start])
    for at, row in enumerate(rows[top : min(top + _MOST_KEYS, len(rows) - 1)], top):
        if _has_usual_names(row):
            if keys and (at == start - 1 or (at > start and is_narrow)):
                is_unique = not _come_again(row, rows_below(rows, at))
                return at, is_block and len(keys) > 1 and is_unique
            break
        if is_value(cell_at(row, 0)):
            break
        if _is_known_key(row):
            if keys.setdefault(row[0], at) < at:
                return None, False
            guess = None
        elif guess is None and len(keys) > 1 and are_names(row):
            guess = at
    goes_on = max(keys.values(), default=0) >= start + (not filled(rows[start - 1]))
    return (guess if is_block and is_narrow and goes_on else None), False


def _is_known_key(row: Row) -> bool:
    return filled(row) > 1 and (_is_key(row) or bool(_WHOLE_KEY.fullmatch(cell_at(row, 0))))


def _has_usual_names(row: Row) -> bool:
    names = list(filter(None, map(str.strip, row)))
    return len(names) > 1 and all(map(_USUAL_NAME.fullmatch, names))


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


def _weight(rows: Sequence[Row], top: int, at: int) -> int:
    """Weigh the signs that row `at` is the header, and the block from `top` no part of the table.

    Each column of values that starts below a name counts 1, up to 2. A blank row above the names
    counts 1, and so do a name such as "Amount" and a block that starts with no header. The
    block's shape counts up to 3. Names that come again count -2, since those are more often data.
    """
    names, below = rows[at], rows_below(rows, at)
    block = [row for row in rows[top:at] if filled(row)]
    is_apart, shape = not filled(rows[at - 1]), _shape_weight(block, names, below)
    if not below:
        # A statement may have no entries.
        return _SURE if is_apart and shape and _has_keys(block) else 0
    if is_apart or shape:
        names, below = _with_second_row(names, below)
    elif not any(map(is_value, [*below[0][:50], *below[-1][:50]])):
        # Above a table of words, only keys with a date or an amount raise a doubt.
        return int(any(map(has_values, block)) and _are_pairs(block) and _has_keys(block))
    elif len(block) == 1 and are_names(block[0]) and holds_units(names, below):
        return 0
    columns = {n for n in value_columns(below) if is_value(_cells(below, n)[0])}
    if not _can_name(names, below, columns):
        return 0

    is_header = _names_values(block[0], columns)
    has_name = _names_values(names, columns) and not is_header
    are_pairs = _are_pairs(block) and not is_header
    # Keys are words, so dates or numbers below them start another table.
    has_keys = are_pairs and (_has_keys(block) or (0 in columns and len(block) > 1))
    is_no_header = has_keys or has_values(block[0]) or (filled(block[0]) == 1 and not shape)
    weight = min(len(columns), 2) + is_apart + has_name + is_no_header
    weight += shape - 2 * _come_again(names, below)

    # A block with values in the same columns is part of the table, unless it is keys and values.
    may_be_keys = shape or has_keys or (are_pairs and (is_apart or has_name))
    if _is_table(block) or (_goes_on(block, columns, is_apart) and not may_be_keys):
        weight = min(weight, 1) if is_apart or is_no_header or _has_keys(block) else 0
    # A doubt is worth a warning if a word stands above nothing but values, or two signs agree.
    only_values = any(all(map(is_value, _cells(below, n))) for n in columns)
    are_words = only_values and all(cell_at(names, n)[:1].isalpha() for n in columns)
    return weight if weight >= _SURE or are_words or (weight > 1 and not columns) else 0


def _with_second_row(names: Row, below: list[Row]) -> tuple[Row, list[Row]]:
    """Take a second row of names, or a row of units, off the rows below a header."""
    if len(below) > 1 and (longer := joined_names([names, below[0]], below[1:])):
        names, below = longer, below[1:]
    return names, below[1:] if holds_units(below[0], below[1:]) else below


def _can_name(names: Row, below: Sequence[Row], columns: set[int]) -> bool:
    """Tell whether a row is as wide as those below, with a word or a year above their values."""
    if filled(names) < sorted(map(filled, below))[len(below) // 2] - 1:
        return False
    if not columns:
        return reach(names) >= max(map(reach, below))
    for column in columns:
        name = cell_at(names, column)
        is_year = YEAR.fullmatch(name) and not YEAR.fullmatch(cell_at(below[0], column))
        if (is_value(name) and not is_year) or (column and not name):
            return False
    return True


def _shape_weight(block: Sequence[Row], names: Row, below: Sequence[Row]) -> int:
    """Weigh how unlike the table all rows of a block look."""
    width = filled(names)
    if all(map(_is_key, block)) and not any(map(_is_key, [names, *below])):
        return 3
    if not all(_is_narrower(row, width) or _is_remark(row) for row in block):
        return 0
    # Beside a single column, a second cell may be just a note.
    is_wide = width > 2 or any(filled(row) > 1 for row in below)
    are_short = len(block) <= _MOST_SHORT_TITLES and all(filled(r) * 2 <= width for r in block)
    return 3 if is_wide and are_short else 2


def _is_table(block: Sequence[Row]) -> bool:
    """Tell whether a block is a table of its own: names above three or more rows of values."""
    head, *body = block
    if len(body) < 3 or filled(head) < 3 or not are_names(head) or _is_remark(head):
        return False
    return any(all(map(is_value, _cells(body, column))) for column in value_columns(body))


def _goes_on(block: Sequence[Row], columns: set[int], is_apart: bool) -> bool:
    """Tell whether a block has values in these columns. If it stands apart, it needs a header."""
    has_header = are_names(block[0])
    are_values = [is_value(cell) for n in columns for cell in _cells(block[has_header:], n)]
    return any(are_values) and (not is_apart or (has_header and all(are_values)))


def _are_pairs(block: Sequence[Row]) -> bool:
    """Tell whether a block's rows start with a word, and mostly have just one more cell."""
    pairs = sum(filled(row) <= 2 for row in block)
    return 2 * pairs >= len(block) and not any(is_value(row[0]) for row in block)


def _has_keys(pairs: Sequence[Row]) -> bool:
    """Tell whether pairs start with words such as "Account"."""
    known = sum(bool(_KEY.search(row[0])) for row in pairs)
    # A single such word may be the name of a column.
    is_short = len(pairs) < 3 and not any(map(has_values, pairs[1:]))
    return known > 1 or (known == 1 and is_short)


def _cells(rows: Sequence[Row], column: int) -> list[str]:
    return [cell for row in rows if not is_nothing(cell := cell_at(row, column))]


def _come_again(names: Row, below: Sequence[Row]) -> bool:
    """Tell whether a name stands twice in its row, or further down in its column."""
    words = {n: name.strip() for n, name in enumerate(names[:50]) if name.strip()}
    is_twice = len({*words.values()}) < len(words)
    return is_twice or any(cell_at(row, n) == word for n, word in words.items() for row in below)


def _is_narrower(row: Row, width: int) -> bool:
    """Tell whether a row has too few cells for a header, which may leave its first one blank."""
    return filled(row) < width - (not cell_at(row, 0))


def _is_remark(row: Row) -> bool:
    """Tell whether a row is a comment, or a sentence with a space after each of its commas."""
    first, *others = row[: reach(row)]
    return first.startswith(("# ", "//")) or (bool(others) and all(c[:1] == " " for c in others))


def _is_key(row: Row) -> bool:
    return cell_at(row, 0).endswith(":")


def _names_values(row: Row, columns: set[int]) -> bool:
    """Tell whether a row has a word such as "Amount" above the last column of values."""
    return bool(columns and _NAME_OF_VALUES.fullmatch(cell_at(row, max(columns))))
