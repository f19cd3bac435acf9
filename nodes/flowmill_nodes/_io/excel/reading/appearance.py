"""Reads what a sheet shows otherwise than it stores: hidden rows, and padded codes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from xml.etree import ElementTree

from flowmill_nodes._io.excel.cell_addresses import column_position

_HIDDEN_ROW = re.compile(rb'row r="(\d+)"[^>]* hidden="(?:1|true)"')
# A quoted text, an escaped character, or any other single one.
_FORMAT_PART = re.compile(r'"([^"]*)"|\\(.)|(.)')
# With "{}" for each digit: letters may lead, and signs may part the digits.
_CODE_FORMAT = re.compile(r"(?:[A-Z]+[-/]?)?\{\}\{\}(?:[-./ ]?\{\})*")
# The first digit is always shown, unlike that of #00.
_PADS = re.compile("[^#0]*0")
# One form for short codes and one for long ones, as for ZIP and ZIP+4.
_SHORT_OR_LONG = re.compile(r"\[<=9+\]([^;]+);([^;]+)")

# By position on the sheet: each cell's line, and the text that it shows.
Codes = dict[int, list[tuple[int, str]]]


@dataclass
class Appearance:
    """How a sheet, or a part of one, is shown."""

    hidden_rows: list[int] = field(default_factory=list)
    codes: Codes = field(default_factory=dict)

    def add_code(self, line: int, position: int, number: float, format: str | None) -> None:
        """Note a number's text, if it has a format from `code_styles` and is whole."""
        if format and number >= 0 and number % 1 == 0:
            self.codes.setdefault(position, []).append((line, _shown(str(int(number)), format)))


def code_styles(formats: Iterable[str]) -> dict[int, str]:
    """Pick out the formats that pad with zeros, such as 00000 or "A-"000, by their position.

    Each is given with "{}" in place of a digit. A ";" parts a short form from a long one.
    """

    def spelled(part: re.Match[str]) -> str:
        # A bare point or slash makes a fraction, and a bare letter a date or an exponent.
        return part[1] or part[2] or {"0": "{}", "#": "{}", "-": "-", " ": " "}.get(part[3], "?")

    codes = {}
    for n, format in enumerate(formats):
        bare = re.sub(r"\[\$-[^\]]*\]|(?:_.)?(?:;@)?$", "", format)
        sections = match.groups() if (match := _SHORT_OR_LONG.fullmatch(bare)) else (bare,)
        spellings = [_FORMAT_PART.sub(spelled, section) for section in sections]
        if all(map(_PADS.match, sections)) and all(map(_CODE_FORMAT.fullmatch, spellings)):
            codes[n] = ";".join(spellings)
    return codes


def hidden_rows(xml: bytes) -> list[int]:
    """Give the lines of the rows that are hidden, by hand or by a filter."""
    return list(map(int, _HIDDEN_ROW.findall(xml))) if re.search(rb'hidden="[1t]', xml) else []


def code_formats(styles: bytes) -> dict[bytes, str]:
    """Find the cell styles of an .xlsx file whose format pads with zeros."""
    if not re.search(rb'formatCode="(?:[^"#]*[^".#0])?0[0#]', styles):
        return {}
    root = ElementTree.fromstring(styles)
    formats = {
        entry.get("numFmtId"): entry.get("formatCode", "")
        for entry in root.iterfind("{*}numFmts/{*}numFmt")
    }
    used = (formats.get(style.get("numFmtId"), "") for style in root.iterfind("{*}cellXfs/{*}xf"))
    return {b"%d" % n: format for n, format in code_styles(used).items()}


def padded_codes(xml: bytes, formats: Mapping[bytes, str]) -> Codes:
    """Spell the whole numbers that have one of these styles as the sheet shows them."""
    if not formats:
        return {}
    cell = (
        rb'c r="([A-Z]+)(\d+)"(?: t="n")? s="(%s)"(?: t="n")?>'
        rb"(?:<f[^>]*>(?:[^<]*</f>)?)?<(?:\w+:)?v>(\d+)(?:\.0)?<" % b"|".join(formats)
    )
    codes: dict[bytes, list[tuple[int, str]]] = {}
    for letters, line, style, digits in re.findall(cell, xml):
        codes.setdefault(letters, []).append((int(line), _shown(digits.decode(), formats[style])))
    return {column_position(letters.decode()): cells for letters, cells in codes.items()}


def _shown(digits: str, format: str) -> str:
    if ";" in format:
        short, long = format.split(";")
        format = short if len(digits) <= short.count("{}") else long
    places = format.count("{}")
    digits = digits.zfill(places)
    return format.format(digits[: 1 - places], *digits[1 - places :])
