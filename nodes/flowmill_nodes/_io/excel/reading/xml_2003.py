"""Reads the XML spreadsheets of Excel 2003, which many web exports still are."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

from lxml import etree
from python_calamine import CellError, CellErrorType

from flowmill_nodes._io.excel.cell_addresses import MOST_COLUMNS
from flowmill_nodes._io.excel.reading.appearance import Appearance, code_styles
from flowmill_nodes._io.xml.parsing import PARSER_OPTIONS, Element, reading_xml

_SS = "{urn:schemas-microsoft-com:office:spreadsheet}"
_STYLE = f"{_SS}StyleID"
_DAY_OF_TIMES = date(1899, 12, 31)

# By row and column, counted from 0.
Cells = dict[int, dict[int, Any]]


def read_xml_sheets(
    path: Path, check_stop: Callable[[], None]
) -> tuple[dict[str, Cells], set[str], dict[str, list[Appearance]]]:
    """Give each sheet's cells, the names of the hidden sheets, and how each sheet is shown."""
    sheets: dict[str, Cells] = {}
    hidden: set[str] = set()
    cells: Cells = {}
    appearances: dict[str, list[Appearance]] = {}
    shown, line = Appearance(), 0
    styles: dict[str | None, str] = {}
    column_styles: dict[int, str | None] = {}
    with path.open("rb") as file, reading_xml(path):
        while file.peek(1)[:1].isspace():
            file.read(1)
        if not file.peek(1).startswith((b"<", b"\xef", b"\xff", b"\xfe")):
            return {}, hidden, {}
        tags = [_SS + tag for tag in ("Style", "Column", "Row", "Worksheet")]
        column = 0
        for _, element in etree.iterparse(file, tag=tags, **PARSER_OPTIONS):
            check_stop()
            if element.tag == f"{_SS}Style":
                formats = (e.get(f"{_SS}Format", "") for e in element.iter(f"{_SS}NumberFormat"))
                styles |= {element.get(f"{_SS}ID"): f for f in code_styles(formats).values()}
            elif element.tag == f"{_SS}Column":
                first = int(element.get(f"{_SS}Index", column + 1))
                column = min(first + int(element.get(f"{_SS}Span", 0)), MOST_COLUMNS)
                column_styles |= dict.fromkeys(range(first - 1, column), element.get(_STYLE))
            elif element.tag == f"{_SS}Row":
                line = int(element.get(f"{_SS}Index", line + 1))
                for position, cell, value in _cells(element):
                    row = cells.setdefault(line - 1, {})
                    if position in row or line < 1 or not 0 <= position < MOST_COLUMNS:
                        raise ValueError(f"line {cell.sourceline:,} has a cell out of place")
                    row[position] = value
                    if styles and type(value) is float:
                        style = (
                            cell.get(_STYLE) or element.get(_STYLE) or column_styles.get(position)
                        )
                        shown.add_code(line, position, value, styles.get(style))
                if element.get(f"{_SS}Hidden") == "1":
                    shown.hidden_rows.append(line)
                line += int(element.get(f"{_SS}Span", 0))
            else:
                name = element.get(f"{_SS}Name") or f"Sheet{len(sheets) + 1}"
                sheets[name], cells, line = cells, {}, 0
                appearances[name], shown, column_styles, column = [shown], Appearance(), {}, 0
                if "Hidden" in element.findtext("{*}WorksheetOptions/{*}Visible", ""):
                    hidden.add(name)
            element.clear()
    return sheets, hidden, appearances


def _cells(row: Element) -> Iterator[tuple[int, Element, Any]]:
    """Give the position, the element and the value of each cell that holds something."""
    column = 0
    for cell in row.iterchildren(f"{_SS}Cell"):
        column = int(cell.get(f"{_SS}Index", column + 1))
        for data in cell.iterchildren(f"{_SS}Data"):
            if text := "".join(map(str, data.itertext())) if len(data) else data.text:
                yield column - 1, cell, _value(text, data.get(f"{_SS}Type"))
        column += int(cell.get(f"{_SS}MergeAcross", 0))


def _value(text: str, kind: str | None) -> Any:
    try:
        if kind == "Number":
            # Programs other than Excel write ids here that a float would round.
            return text if len(text) > 15 and text.isdecimal() else float(text)
        if kind == "DateTime":
            moment = datetime.fromisoformat(text)
            if moment.date() == _DAY_OF_TIMES:
                return moment.time()
            return moment.date() if moment.time() == time() else moment
    except ValueError:
        return text
    if kind == "Boolean":
        return text.strip().lower() in ("1", "true")
    return CellError(CellErrorType.Value, text) if kind == "Error" else text
