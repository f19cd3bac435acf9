"""Reads hidden rows and padded codes from the records of .xls and .xlsb files.

The records are described in Microsoft's open specifications MS-XLS and MS-XLSB.
"""

from __future__ import annotations

import re
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path

from propcache import cached_property

from flowmill_nodes._io.excel.archive import links_of, main_part
from flowmill_nodes._io.excel.reading.appearance import Appearance, code_styles

_XLS_FORMULA, _XLS_END, _XLS_SHEET, _XLS_MANY_RK, _XLS_STYLE = 0x06, 0x0A, 0x85, 0xBD, 0xE0
_XLS_NUMBER, _XLS_ROW, _XLS_RK, _XLS_FORMAT = 0x203, 0x208, 0x27E, 0x41E
_XLSB_ROW, _XLSB_RK, _XLSB_NUMBER, _XLSB_FORMULA = 0, 2, 5, 9
_XLSB_NUMBERS = (_XLSB_RK, _XLSB_NUMBER, _XLSB_FORMULA)
_XLSB_FORMAT, _XLSB_STYLE, _XLSB_SHEET, _XLSB_CELL_STYLES = 44, 47, 156, 617
# A sheet without such bytes has no hidden row, which spares a walk through its records.
_XLS_HIDDEN = re.compile(rb"\x08\x02\x10\x00.{12}[\x20-\x3f\x60-\x7f\xa0-\xbf\xe0-\xff]", re.DOTALL)
_XLSB_HIDDEN = re.compile(
    rb"\x00[\x11-\xff].{2,3}[\x00-\x0f]\x00..\x00\x00..[\x00-\x03][\x10-\x1f\x30-\x3f\x50-\x5f\x70-\x7f]",
    re.DOTALL,
)


class XlsAppearances:
    """The appearance of each sheet of an .xls file."""

    def __init__(self, path: Path, sheets: list[str]) -> None:
        import olefile

        with olefile.OleFileIO(path) as file:
            is_unicode = file.exists("Workbook")
            self._data: bytes = file.openstream("Workbook" if is_unicode else "Book").read()
        formats, used, starts = {}, [], []
        for kind, body in self._records(0):
            if kind == _XLS_FORMAT:
                text = body[5:] if is_unicode else body[3:]
                encoding = "utf-16-le" if is_unicode and body[4] & 1 else "latin-1"
                formats[_integer(body[:2])] = text.decode(encoding, "replace")
            elif kind == _XLS_STYLE:
                used.append(_integer(body[2:4]))
            elif kind == _XLS_SHEET:
                starts.append(_integer(body[:4]))
        self._styles = code_styles(formats.get(number, "") for number in used)
        self._starts = dict(zip(sheets, starts, strict=True))

    @cached_property
    def _may_hide_rows(self) -> bool:
        return bool(_XLS_HIDDEN.search(self._data))

    def of(self, sheet: str) -> Appearance:
        shown, styles = Appearance(), self._styles
        if not styles and not self._may_hide_rows:
            return shown
        for kind, body in self._records(self._starts[sheet]):
            if kind == _XLS_ROW and body[12] & 0x20:
                shown.hidden_rows.append(_integer(body[:2]) + 1)
            elif styles and kind in (_XLS_NUMBER, _XLS_FORMULA):
                row, column, style, number = struct.unpack_from("<HHHd", body)
                shown.add_code(row + 1, column, number, styles.get(style))
            elif styles and kind in (_XLS_RK, _XLS_MANY_RK):
                row, first = struct.unpack_from("<HH", body)
                cells = struct.iter_unpack("<Hi", body[4:] if kind == _XLS_RK else body[4:-2])
                for column, (style, packed) in enumerate(cells, first):
                    if style in styles:
                        shown.add_code(row + 1, column, _unpacked(packed), styles[style])
        return shown

    def _records(self, at: int) -> Iterator[tuple[int, bytes]]:
        while at + 4 <= len(self._data):
            kind, size = struct.unpack_from("<HH", self._data, at)
            if kind == _XLS_END:
                return
            yield kind, self._data[at + 4 : at + 4 + size]
            at += 4 + size


class XlsbAppearances:
    """The appearance of each sheet of an .xlsb file."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        main = main_part(archive)
        links = links_of(archive, main)
        self._parts = {}
        for kind, body in _xlsb_records(archive.read(main)):
            if kind == _XLSB_SHEET and (link := links.get(link_id := _text(body[8:]))):
                self._parts[_text(body[12 + 2 * len(link_id) :])] = link.part
        parts = {link.part for link in links.values() if link.kind == "styles"}
        parts &= set(archive.namelist())
        formats, used = {}, list[int]()
        for kind, body in _xlsb_records(archive.read(parts.pop()) if parts else b""):
            if kind == _XLSB_FORMAT:
                formats[_integer(body[:2])] = _text(body[2:])
            elif kind == _XLSB_CELL_STYLES:
                # The styles before these are named ones, which no cell refers to.
                used.clear()
            elif kind == _XLSB_STYLE:
                used.append(_integer(body[2:4]))
        self._styles = code_styles(formats.get(number, "") for number in used)

    def of(self, sheet: str) -> Appearance:
        shown, styles, line = Appearance(), self._styles, 0
        data = self._archive.read(self._parts[sheet])
        if not styles and not _XLSB_HIDDEN.search(data):
            return shown
        for kind, body in _xlsb_records(data):
            if kind == _XLSB_ROW:
                line = _integer(body[:4]) + 1
                if body[11] & 0x10:
                    shown.hidden_rows.append(line)
            elif kind in _XLSB_NUMBERS and (format := styles.get(_integer(body[4:7]))):
                (stored,) = struct.unpack_from("<i" if kind == _XLSB_RK else "<d", body, 8)
                number = _unpacked(stored) if kind == _XLSB_RK else stored
                shown.add_code(line, _integer(body[:4]), number, format)
        return shown


def _xlsb_records(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(data):
        kind, at = _short_integer(data, at)
        size, at = _short_integer(data, at)
        yield kind, data[at : at + size]
        at += size


def _short_integer(data: bytes, at: int) -> tuple[int, int]:
    """Read an integer of seven bits a byte, and give the position after it."""
    if data[at] < 0x80:
        return data[at], at + 1
    higher, end = _short_integer(data, at + 1)
    return data[at] & 0x7F | higher << 7, end


def _integer(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _text(data: bytes) -> str:
    return data[4 : 4 + 2 * _integer(data[:4])].decode("utf-16-le", "replace")


def _unpacked(packed: int) -> float:
    """Read Excel's number of four bytes: an integer or a float's top, perhaps in hundredths."""
    top = struct.pack("<4xi", packed & ~3)
    number: float = packed >> 2 if packed & 2 else struct.unpack("<d", top)[0]
    return number / 100 if packed & 1 else number
