"""Gives the text of a web page's cells: what a browser shows, or what a spreadsheet stored."""

from __future__ import annotations

import re
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from lxml import etree

from flowmill_nodes._io.xml.parsing import Element

_HIDING = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
# These hide by a style sheet that is seldom saved with the page.
_HIDING_CLASSES = {"sortkey", "hidden", "d-none"}
_SHOWN_WHEN_WIDE = re.compile(r"\bd-(sm|md|lg|xl)-|\b(sm|md|lg|xl):")
_CSS_PART = re.compile(r"([^{}]*+)([{}]|$)")
_CLASS_SELECTOR = re.compile(r"\s*(?:span|div|td|th|tr)?\.([\w-]+)\s*")
# Their text stands apart from that around them, so that a price of 20, now 15, is not 2015.
_APART = (
    *("br", "p", "div", "li", "tr", "td", "th", "dd", "dt", "hr", "pre", "blockquote", "center"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "del", "s", "strike", "option", "button"),
)
_RAISED = str.maketrans("0123456789+-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻")
# Where Excel and LibreOffice keep the number behind a cell's text.
_STORED = "descendant::td/@*[name()='x:num' or name()='sdval']"
_SHOWN_NUMBER = re.compile(r"\W*(?!0\d)\d[\d.,'\s]*(E[-+]\d+)?\W*|#+|\W*-\W*")
_SHOWN_DATE = re.compile(r"\w{1,9}([-/. ]) ?\w{1,9}(\1|,) ?\d{1,4}")
_GROUPED = re.compile(r"\d{1,3}([. ]\d{3})+(,\d+)?")
_SPREADSHEET_DAY_0, _DAYS_TO_9999 = date(1899, 12, 30), 2_958_466


def keep_visible_text(page: Element) -> None:
    """Change the tree so that a cell's text is its value. Hidden cells and rows get `hidden`."""
    hiding_classes = _hiding_classes(page)
    etree.strip_elements(page, "script", "style", "template", with_tail=False)
    marked: Any = page.xpath("descendant::*[@style or @class or @hidden][ancestor::table]")
    for element in marked:
        if not _is_hidden(element, hiding_classes):
            continue
        if element.tag in ("tr", "td", "th"):
            element.set("hidden", "")
        elif next(element.iter("table", "tr", "td", "th"), None) is None:
            # Pages hide keys for sorting in front of the values.
            element.clear(keep_tail=True)
    for element in page.iter("sup"):
        # 12 with the footnote 1 is not 121.
        if "[" not in "".join(map(str, element.itertext())):
            for inner in element.iter():
                inner.text = inner.text and inner.text.translate(_RAISED)
    for field in list(page.iter("select", "input")):
        text = _entered(field)
        if text is not None:
            field.clear(keep_tail=True)
            field.text = text


def restore_stored_values(page: Element) -> None:
    """Give the cells of a page that a spreadsheet wrote their values in full."""
    stored: Any = page.xpath(_STORED)
    for value in stored:
        cell = value.getparent()
        if value and (text := _stored_text(shown := cell_text(cell), value)) != shown:
            cell.text, cell[:] = text, []


def cell_text(cell: Element) -> str:
    if not len(cell):
        return " ".join(text.split()) if (text := cell.text) else ""
    for block in cell.iterdescendants(*_APART):
        block.text, block.tail = f" {block.text or ''}", f" {block.tail or ''}"
    text = " ".join(etree.tostring(cell, method="text", encoding=str, with_tail=False).split())
    return text or " ".join(filter(None, map(_sign, cell.iterdescendants("img", "input"))))


def _entered(field: Element) -> str | None:
    """Give the text in a form's field. One in a header only filters the rows."""
    if next(field.iterancestors("th", "thead"), None) is not None:
        return ""
    if field.tag == "input":
        is_typed = field.get("type", "text").lower() in ("text", "number", "date", "email", "tel")
        return field.get("value", "") if is_typed else None
    options = list(field.iter("option"))
    chosen = [option for option in options if option.get("selected") is not None] or options[:1]
    return ", ".join(map(cell_text, chosen))


def _sign(element: Element) -> str:
    """Put an image or a tick box into words, for a cell that holds nothing else."""
    if element.get("type", "").lower() == "checkbox":
        return "false" if element.get("checked") is None else "true"
    return element.get("alt", "").strip()


def _hiding_classes(page: Element) -> set[str]:
    """Find the classes that the page's styles always hide, not only in print or on a phone."""
    hiding, showing = set(_HIDING_CLASSES), set[str]()
    for style in page.iter("style"):
        css = re.sub(r"(?s)/\*.*?(\*/|$)|<!--|-->", "", style.text or "")
        selectors = [] if style.get("media", "all") in ("all", "screen") else ["@media"]
        for text, brace in _CSS_PART.findall(css):
            if brace == "{":
                selectors.append(text)
            elif brace and selectors:
                selector = selectors.pop()
                if not _HIDING.search(text):
                    showing.update(re.findall(r"\.([\w-]+)", selector) * ("display" in text))
                elif not selectors:
                    simple = map(_CLASS_SELECTOR.fullmatch, selector.split(","))
                    hiding.update(match[1] for match in simple if match)
    return hiding - showing


def _is_hidden(element: Element, hiding_classes: set[str]) -> bool:
    if element.get("hidden") is not None or _HIDING.search(element.get("style", "")):
        return True
    classes = element.get("class", "")
    return not (hiding_classes.isdisjoint(classes.split()) or _SHOWN_WHEN_WIDE.search(classes))


def _stored_text(shown: str, stored: str) -> str:
    """Give the number or the date that a spreadsheet stored, which it may show rounded."""
    try:
        number = Decimal(stored if stored.isdecimal() else repr(float(stored.replace(",", "."))))
    except ValueError:
        return shown
    if _SHOWN_DATE.fullmatch(shown) and number.is_finite() and 0 < number < _DAYS_TO_9999:
        day = _SPREADSHEET_DAY_0 + timedelta(days=int(number))
        # Not so for a number in groups, or in a workbook that counts its days from 1904.
        if {day.day, day.year % 100} <= {int(n[-2:]) for n in re.findall(r"\d+", shown)}:
            return day.isoformat()
        if not _GROUPED.fullmatch(shown):
            return shown
    if not _SHOWN_NUMBER.fullmatch(shown):
        return shown
    # The places that are shown stay if they are all, as in 42.50.
    is_whole = re.fullmatch(r"-?\d+\.\d+", shown, re.ASCII) and Decimal(shown) == number
    return shown if is_whole else f"{number:f}".removesuffix(".0")
