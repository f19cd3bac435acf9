"""What the rules for rows ask about a few rows of text."""

from __future__ import annotations

import re
from collections.abc import Sequence

from flowmill.sdk.parsing import CURRENCY
from flowmill_nodes._io.reading.readings import MISSING_WORDS

Row = Sequence[str]

_SIGN = "[$£¥\u20a0-\u20c0]"
_CURRENCY = CURRENCY.replace(r"\p{Sc}", _SIGN)
_AMOUNT = r"[-−]?[0-9][0-9.,'’\s]*(?<=[.,][0-9]{2})"
# Beside letters a number needs its cents, since "EUR 2024" and "USD 000" are names.
VALUE = re.compile(
    rf"[-−+(]?(?:{_CURRENCY}\s?{_AMOUNT}-?|{_AMOUNT}\s?{_CURRENCY}"
    rf"|{_SIGN}?\s?[-−(]?[0-9][0-9.,:/'’ T\u00a0\u202f-]*(?:[eE][-+][0-9]+)?(?:%|{_SIGN})?)\)?"
)
# Also a business year, such as 2021/22.
YEAR = re.compile(r"(19|20)[0-9]{2}([-/](1[3-9]|[2-9][0-9]))?")
_NAMED_DATE = re.compile(r"[0-9]{1,2}[-. ]+[^\W\d]{3,9}[-. ]+[0-9]{2,4}|\w{3,9} [0-9]+, [0-9]{4}")
_DATE = re.compile(r"[0-9]{1,4}([-/.])[0-9]{1,2}\1[0-9]{1,4}")
USUAL_NAME = re.compile(
    r"(?i)(?:\w+[ _])?(?:amount|betrag|umsatz|montant|importe?|importo|bedrag|belopp|bel[øo]b|kwota"
    r"|valor|value|wert|valeur|balance|saldo|solde|price|preis|prix|precio|count|anzahl|quantity"
    r"|qty|menge|score|date|datum|fecha|сумма|金額|金额|name|id|no|nr|code|ref|reference|day|time"
    r"|year|type|status|category|item|product|description|details|text|note|comment|key|field"
    r"|property|setting|parameter|metric|payee|customer|owner|account|period|town|city|country"
    r"|region|debit|credit|cost|fee|units|hours)(?:[0-9]| ?\(.*\)| (?:in )?(?:\w{3}|[$€£]))?"
)
_NOTHING = {"", "-", "--", "\u2013", "\u2014", ".", "..", "...", "?", *MISSING_WORDS}
# What lines are drawn with, as part of a pattern.
LINE = "-=_~\u2013\u2014─-╿"
_RULED = re.compile(f"[{LINE}+|: ]*[{LINE}][{LINE}+|: ]*")
_MOST_COLUMNS = 50


def filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def reach(row: Row) -> int:
    """Count the cells up to the last one that holds something."""
    return next((n for n in range(len(row), 0, -1) if row[n - 1].strip()), 0)


def cell_at(row: Row, column: int) -> str:
    return row[column].strip() if column < len(row) else ""


def joined(row: Sequence[str | None]) -> str:
    return " ".join(filter(None, map(str.strip, filter(None, row))))


def is_nothing(cell: str) -> bool:
    """Tell whether a cell is empty, or holds a dash or a word for a missing value."""
    return cell.strip() in _NOTHING


def is_value(cell: str) -> bool:
    """Tell whether a cell looks like a number, a date or a time."""
    return bool(VALUE.fullmatch(cell.strip()) or _NAMED_DATE.fullmatch(cell.strip()))


def is_date(cell: str) -> bool:
    return bool(_DATE.match(cell.strip()) or _NAMED_DATE.fullmatch(cell.strip()))


def has_values(row: Row) -> bool:
    """Tell whether a row holds a value other than a year, which may well be a column's name."""
    return any(VALUE.fullmatch(cell) and not YEAR.fullmatch(cell) for cell in map(str.strip, row))


def are_names(row: Row) -> bool:
    """Tell whether a row could name columns: it has no value, and no word for a missing one."""
    if has_values(row):
        return False
    cells = list(filter(str.strip, row))
    return bool(cells) and not any(map(is_nothing, cells))


def are_usual_names(row: Row) -> bool:
    """Tell whether a row holds only words such as "Amount", which often name columns."""
    return bool(filled(row)) and all(map(USUAL_NAME.fullmatch, filter(None, map(str.strip, row))))


def is_ruled(row: Row) -> bool:
    """Tell whether a row only draws a line. Short dashes often stand for missing values."""
    are_dashes = all(map(_RULED.fullmatch, filter(None, map(str.strip, row))))
    return are_dashes and any(len(cell.strip()) > 2 for cell in row)


def rows_below(rows: Sequence[Row], at: int) -> list[Row]:
    """Give a sample of the rows below one, without blank ones and those that repeat the top."""
    top, below = rows[max(at - 3, 0) : at + 1], rows[at + 1 : at + 21]
    return [row for row in below if reach(row) and row not in top and not is_ruled(row)]


def value_columns(rows: Sequence[Row]) -> set[int]:
    """Find the columns that hold mostly values in these rows."""
    columns = set()
    for column in range(min(max(map(len, rows), default=0), _MOST_COLUMNS)):
        cells = [cell for row in rows if not is_nothing(cell := cell_at(row, column))]
        if cells and sum(map(is_value, cells)) > 0.6 * len(cells):
            columns.add(column)
    return columns
