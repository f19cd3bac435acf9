"""Restores the numbers, dates and codes behind the cells of a page that a spreadsheet wrote.

Such a page shows numbers rounded, as in 1.23457E+11, and keeps the value in an attribute. It marks
codes that only look like numbers with the format for text.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from flowmill_nodes._io.documents.html_cells import cell_text
from flowmill_nodes._io.documents.html_page import Page
from flowmill_nodes._io.xml.parsing import Element

# Those of Excel and of LibreOffice.
_ATTRIBUTES = ("x:num", "sdval")
_STORED_NUMBER = re.compile(r"-?[0-9]{1,40}([.,][0-9]+)?([eE][-+]?[0-9]{1,2})?")
_SHOWN_NUMBER = re.compile(r"\W*+(?!0\d)\d[\d.,'\s]*+(E[-+]\d+)?\W*|#+|[^\w-]*-\W*")
_SHOWN_DATE = re.compile(r"(?!\d{3}\b)\w{1,9}([-/. ]) ?(?!\d{3})\w{1,9}(\1|,) ?\d{1,4}")
_DECIMAL_COMMA = re.compile(r"\d,(\d\d?|\d{4,})\b[^\d,.]*$")
_LIKE_A_GROUP = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_TEXT_FORMAT = r"""mso-number-format\s*:\s*["']?\\?@"""
_CLASS_FOR_TEXT = re.compile(rf"\.([\w-]+)\s*\{{[^{{}}]*{_TEXT_FORMAT}")
_LIKE_A_NUMBER = re.compile(r"[-+]?[0-9][0-9.,]*([eE][-+]?[0-9]+)?")
_DAY_0 = date(1899, 12, 30)


def restore_stored_values(page: Page) -> None:
    if not page.mentions(*_ATTRIBUTES):
        return
    names = " or ".join(f"name()='{name}'" for name in _ATTRIBUTES)
    attributes: Any = page.root.xpath(f"descendant::td/@*[{names}]")
    cells = [(stored.getparent(), cell_text(stored.getparent()), stored) for stored in attributes]
    # A number is spelled like those around it, which may have no stored value.
    mark = "," if any(_DECIMAL_COMMA.search(shown) for _, shown, _ in cells) else "."
    for cell, shown, stored in cells:
        if shown == stored or not _STORED_NUMBER.fullmatch(stored):
            continue
        # Excel writes 17 digits, of which the last are noise.
        number = Decimal(stored if stored.isdecimal() else repr(float(stored.replace(",", "."))))
        if _SHOWN_DATE.fullmatch(shown):
            cell.text, cell[:] = _day(shown, number), []
        elif _SHOWN_NUMBER.fullmatch(shown):
            cell.text, cell[:] = _spelled(shown, number, mark), []


def text_mark_test(page: Page) -> Callable[[Element], bool] | None:
    """Give a test for the cells that are marked as text, or None if the page marks none."""
    if not page.mentions("mso-number-format", "x:str", ';@"'):
        return None
    styles = "".join(style.text or "" for style in page.root.iter("style"))
    classes = set(_CLASS_FOR_TEXT.findall(styles))

    def is_marked(cell: Element) -> bool:
        by_attribute = cell.get("x:str") is not None or cell.get("sdnum", "").endswith(";@")
        by_class = not classes.isdisjoint(cell.get("class", "").split())
        return by_attribute or by_class or bool(re.search(_TEXT_FORMAT, cell.get("style", "")))

    return is_marked


def holds_codes(cells: Sequence[Element], is_marked: Callable[[Element], bool]) -> bool:
    """Tell whether a column has texts like numbers, all of which are marked as text."""
    numbers = (cell for cell in cells if _LIKE_A_NUMBER.fullmatch(cell_text(cell)))
    first = next(numbers, None)
    return first is not None and is_marked(first) and all(map(is_marked, numbers))


def _day(shown: str, number: Decimal) -> str:
    """Give the stored day, unless the text disagrees, as when a workbook counts from 1904."""
    if not 0 < number <= (date.max - _DAY_0).days:
        return shown
    day = _DAY_0 + timedelta(days=int(number))
    agrees = {day.day, day.year % 100} <= {int(n[-2:]) for n in re.findall(r"\d+", shown)}
    return day.isoformat() if agrees else shown


def _spelled(shown: str, number: Decimal, mark: str) -> str:
    text = f"{number:f}".removesuffix(".0")
    # The places that are shown stay if they are all, as in 42.50.
    plain = re.fullmatch(rf"-?[0-9]+[{mark}][0-9]+", shown)
    if plain and Decimal(shown.replace(",", ".")) == number:
        text = shown.replace(",", ".")
    # With a fourth place, 1.125 cannot be taken for 1125.
    return (text + "0" * bool(_LIKE_A_GROUP.fullmatch(text))).replace(".", mark)
