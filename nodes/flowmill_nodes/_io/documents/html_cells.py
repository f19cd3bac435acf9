"""Gives the text of a web page's cells as a browser shows it."""

from __future__ import annotations

import functools
import re

from lxml import etree

from flowmill_nodes._io.xml.parsing import Element

_HIDING = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
# These hide by a style sheet that is seldom saved with the page.
_HIDING_CLASSES = {"sortkey", "hidden", "d-none"}
_SHOWN_WHEN_WIDE = re.compile(r"\bd-(sm|md|lg|xl)-|\b(sm|md|lg|xl):")
_CSS_PART = re.compile(r"([^{}]*+)([{}]|$)")
_CLASS_SELECTOR = re.compile(r"\s*(?:span|div|td|th|tr)?\.([\w-]+)\s*")
# Cells without these inside them are read much faster.
_ONLY_FOR_LOOKS = ("span", "a", "b", "i", "u", "em", "strong", "font", "nobr", "div", "p", "br")
_SUPERSCRIPT = re.compile(r"vertical-align\s*:\s*super")
_CITATION = re.compile(r"(?:\[[^][]{1,30}\],? ?)+")
_RAISED = str.maketrans("0123456789+-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻")


def keep_visible_text(page: Element, has_digit_spans: bool) -> None:
    """Make each cell's text its value.

    Hidden tables, rows and cells get `hidden`. Cells whose digits come in pieces, which a style
    sheet may or may not set apart, get `joined`.
    """
    hiding_classes = _hiding_classes(page)
    etree.strip_elements(page, "script", "style", "title", with_tail=False)
    for element, effect in _styled(page, hiding_classes):
        if effect == "raised":
            element.tag = "sup" if element.tag == "span" else element.tag
        elif element.tag in ("table", "tr", "td", "th"):
            element.set("hidden", "")
        elif next(element.iter("table", "tr", "td", "th"), None) is None:
            # Pages hide keys for sorting in front of the values.
            element.tag, element.text, element[:] = "span", None, []
    for element in list(page.iter("a")):
        # A link to a footnote is no part of the number before it.
        if _continues_digits(element):
            element.tag = "sup"
    pieces = ("small", "sub", "span") if has_digit_spans else ("small", "sub")
    for element in filter(_continues_digits, page.iter(*pieces)):
        for cell in element.iterancestors("td"):
            cell.set("joined", "")
    for element in page.iter("sup"):
        # 12 with the footnote 1 is not 121.
        if "[" not in "".join(map(str, element.itertext())):
            for inner in element.iter():
                inner.text = inner.text and inner.text.translate(_RAISED)
    for field in list(page.iter("select", "input")):
        text = _entered(field)
        if text is not None:
            field.text, field[:] = text, []
    etree.strip_tags(page, *_ONLY_FOR_LOOKS)


def drop_citations(table: Element) -> list[str]:
    """Take raised marks such as [3] off a table's values, and give those cells' former texts."""
    marks: dict[Element, list[Element]] = {}
    for mark in table.iter("sup"):
        if _CITATION.fullmatch(cell_text(mark)):
            cell = next(mark.iterancestors("td", "th", "table"))
            if next(cell.iterancestors("table"), None) is table and cell.tag != "table":
                marks.setdefault(cell, []).append(mark)
    texts = []
    for cell, own in marks.items():
        # In a column of references, the marks are the values.
        if _CITATION.sub("", text := cell_text(cell)).strip():
            texts.append(text)
            for mark in own:
                mark.text, mark[:] = None, []
    return texts


def cell_text(cell: Element) -> str:
    if not len(cell):
        return " ".join(text.split()) if (text := cell.text) else ""
    for block in cell.iterdescendants("td", "th"):
        block.text, block.tail = f" {block.text or ''}", f" {block.tail or ''}"
    text = " ".join(etree.tostring(cell, method="text", encoding=str, with_tail=False).split())
    return text or " ".join(filter(None, map(_sign, cell.iterdescendants("img", "input"))))


def _continues_digits(element: Element) -> bool:
    return (element.text or "")[:1].isdigit() and _text_before(element)[-1:].isdigit()


def _text_before(element: Element) -> str:
    if (previous := element.getprevious()) is not None:
        return previous.tail or previous.text or ""
    return (parent.text or "") if (parent := element.getparent()) is not None else ""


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


def _styled(page: Element, hiding_classes: set[str]) -> list[tuple[Element, str]]:
    """List the elements that are "hidden" or "raised"."""

    @functools.lru_cache(4096)
    def effect(style: str, classes: str) -> str:
        is_hiding = not hiding_classes.isdisjoint(classes.split())
        if _HIDING.search(style) or (is_hiding and not _SHOWN_WHEN_WIDE.search(classes)):
            return "hidden"
        return "raised" if _SUPERSCRIPT.search(style) else ""

    styled = []
    for element in page.iter():
        if not (names := element.keys()):
            continue
        style = element.get("style", "") if "style" in names else ""
        classes = element.get("class", "") if "class" in names else ""
        if own := "hidden" if "hidden" in names else effect(style, classes):
            styled.append((element, own))
    return styled
