"""Finds the records in a column of XML texts."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from lxml import etree

from flowmill import pl
from flowmill_nodes._io.xml.outline import Outline
from flowmill_nodes._io.xml.parsing import Element, cause_of, data_parser


class XmlTexts:
    def __init__(self, texts: pl.Series, check_stop: Callable[[], None]) -> None:
        self._texts, self._check_stop = texts, check_stop
        # Of the latest pass: the row of each record, and why other rows gave none.
        self.sources: list[int] = []
        self.faults: dict[int, str] = {}

    def likely_records(self) -> str:
        """Choose the records that the texts wrap, unless that would leave out a value."""
        outline = Outline()
        for _, root in self._roots():
            own = Outline()
            list(own.take(root))
            outline.add(own)
        records = outline.likely_records()
        return "." if outline.values_outside(records) else records

    def elements(self, records: str) -> Iterator[Element]:
        self.sources = []
        outline = Outline(records)
        for row, root in self._roots():
            before = len(self.sources)
            for element in outline.take(root):
                self.sources.append(row)
                yield element
            if len(self.sources) == before:
                self.faults[row] = f'it has no element "{records}"'

    def _roots(self) -> Iterator[tuple[int, Element]]:
        self.faults = {}
        # The text is decoded already, whatever encoding it declares.
        parser = data_parser(etree.XMLParser, encoding="utf-8")
        for row, text in enumerate(self._texts.str.strip_chars_start("\ufeff \t\r\n")):
            self._check_stop()
            if not text:
                self.faults[row] = "it is empty"
                continue
            try:
                yield row, etree.fromstring(text.encode(), parser)
            except etree.XMLSyntaxError as error:
                self.faults[row] = f"it is not XML ({cause_of(error)})"
