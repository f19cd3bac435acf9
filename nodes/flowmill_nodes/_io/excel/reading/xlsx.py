"""What calamine does not tell about an .xlsx file, and a copy of its sheets in short chunks.

calamine reads a sheet in one call that cannot be stopped. Given the chunks as sheets of their own,
it can show a long sheet's first rows at once, and parse one chunk while the last is converted.
"""

from __future__ import annotations

import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree

from propcache import cached_property

from flowmill import Context
from flowmill_nodes._io.excel.archive import LINKS, links_of, main_part
from flowmill_nodes._io.excel.cell_addresses import column_position
from flowmill_nodes._io.excel.reading.appearance import (
    Appearance,
    code_formats,
    hidden_rows,
    padded_codes,
)
from flowmill_nodes._io.excel.reading.area import Area

NOT_CALCULATED = "#NOT CALCULATED"

_CHUNK_BYTES = 1 << 21
# calamine takes 32 bytes for every cell of the rectangle that a chunk spans, filled or not.
_CHUNK_CELLS = 2_000_000
_ROW_NUMBER = re.compile(rb'row r="(\d+)"')
_COLUMN_PAST_Z = re.compile(rb' r="([A-Z]{2,3})')
_ROWS_BEGIN = re.compile(rb"<(\w+:)?sheetData\s*>")
_FORMULA_WITHOUT_RESULT = re.compile(
    rb'<c (r="\w+")(?![^>]*t="str"[^>]*><f[^>]*(?:/>|>[^<]*</f>)<v)[^>]*>'
    rb"<f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>"
)
_FORMULA_WITH_ZERO = re.compile(rb'<c (r="\w+")[^>]*><f[^>]*>[^<]*</f><v>0</v></c>')
_NEGATIVE = re.compile(
    rb'<c r="([A-Z]+)(\d+)"[^>]*>(?:<f[^>]*>(?:[^<]*</f>)?)?<v>(-\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)<'
)
_CORNER = r"(\$[A-Z]{1,3}(?:\$\d+)?|\$\d+)"
_ONE_RANGE = re.compile(rf"'?(.+?)'?!{_CORNER}(?::{_CORNER})?")
_AS_ERROR = rb'<c \1 t="e"><v>%s</v></c>' % NOT_CALCULATED.encode()


@dataclass(frozen=True)
class NamedArea:
    """A named table or range."""

    sheet: str
    area: Area
    # A table's column names, which it has even if its header row is switched off.
    columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class SheetChunk:
    """Some rows of a sheet's XML, copied into a scratch workbook as a sheet of their own."""

    sheet: str
    # The workbook that it was copied to, and its name there.
    copy: Path
    name: str
    has_formulas: bool
    size: int
    appearance: Appearance


class Xlsx:
    """The structure of an .xlsx file: its sheets, names and calculation flags."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        main = main_part(archive)
        self._book = ElementTree.fromstring(archive.read(main))
        self._links = links_of(archive, main)
        self._parts: dict[str, str] = {}
        self.hidden: set[str] = set()
        # Whether the latest `cut` stopped above a sheet's end.
        self.stopped_early = False
        for entry in self._book.iterfind("{*}sheets/{*}sheet"):
            ids = [value for key, value in entry.items() if key.endswith("}id")]
            link = self._links.get(ids[0]) if ids else None
            if link and link.kind == "worksheet":
                self._parts[entry.attrib["name"]] = link.part
                if entry.get("state", "visible") != "visible":
                    self.hidden.add(entry.attrib["name"])

    @property
    def sheets(self) -> list[str]:
        return list(self._parts)

    @property
    def awaits_recalculation(self) -> bool:
        return self._is_set("calcPr", "fullCalcOnLoad")

    @property
    def _has_placeholders(self) -> bool:
        """Whether XlsxWriter (as in pandas and Polars) saved 0 as every formula's result."""
        mark = self._book.find("{*}calcPr[@calcId='124519']")
        return mark is not None and self.awaits_recalculation

    @cached_property
    def _code_formats(self) -> dict[bytes, str]:
        parts = {link.part for link in self._links.values() if link.kind == "styles"}
        parts &= set(self._archive.namelist())
        return code_formats(self._archive.read(parts.pop())) if parts else {}

    def _is_set(self, element: str, attribute: str) -> bool:
        return any(
            e.get(attribute) in ("1", "true") for e in self._book.iterfind(f"{{*}}{element}")
        )

    def named_areas(self) -> dict[str, NamedArea]:
        """Find the tables (without their total rows) and the names that stand for one range."""
        areas = {}
        for sheet, part in self._parts.items():
            for link in links_of(self._archive, part).values():
                if link.kind == "table":
                    table = ElementTree.fromstring(self._archive.read(link.part))
                    name = table.get("displayName") or table.attrib["name"]
                    areas[name] = _table_area(sheet, table)
        for entry in self._book.iterfind("{*}definedNames/{*}definedName"):
            name, formula = entry.attrib["name"], entry.text or ""
            match = _ONE_RANGE.fullmatch(formula)
            sheet = match[1].replace("''", "'") if match else ""
            if match and sheet in self._parts and not name.startswith("_xl"):
                area = Area.parse(f"{match[2]}:{match[3] or match[2]}")
                areas[f"{sheet}!{name}" if entry.get("localSheetId") else name] = NamedArea(
                    sheet, area
                )
        return areas

    def size_of(self, sheets: Iterable[str]) -> int:
        return sum(self._archive.getinfo(self._parts[sheet]).file_size for sheet in sheets)

    def cut(self, context: Context, last_rows: Mapping[str, int]) -> Iterator[tuple[str, bytes]]:
        """Cut each sheet's XML into chunks up to its last row, and give them with its name."""
        self.stopped_early = False
        for sheet, last_row in last_rows.items():
            for xml in self._chunks(self._parts[sheet], last_row):
                context.check_stop()
                yield sheet, xml

    def copy(self, cut: Iterable[tuple[str, bytes]], path: Path) -> list[SheetChunk]:
        """Write a workbook that has these chunks as its sheets."""
        chunks: list[SheetChunk] = []
        with zipfile.ZipFile(path, "w") as new:
            for number, (sheet, xml) in enumerate(cut, 1):
                # The search for one letter is much the faster.
                has_formulas = b"f" in xml and b"</f>" in xml
                shown = Appearance(hidden_rows(xml), padded_codes(xml, self._code_formats))
                chunks.append(SheetChunk(sheet, path, str(number), has_formulas, len(xml), shown))
                if has_formulas and re.search(rb"</f>(?:<v ?/>|<v></v>)?</c>", xml):
                    xml = _FORMULA_WITHOUT_RESULT.sub(_AS_ERROR, xml)
                if has_formulas and self._has_placeholders:
                    xml = _FORMULA_WITH_ZERO.sub(_AS_ERROR, xml)
                new.writestr(f"xl/worksheets/{number}.xml", xml)
            if chunks:
                self._add_other_parts(new, range(1, len(chunks) + 1))
        return chunks

    def _chunks(self, part: str, last_row: int) -> Iterator[bytes]:
        with self._archive.open(part) as file:
            waiting = bytearray(file.read(_CHUNK_BYTES))
            begin = _ROWS_BEGIN.search(waiting)
            prefix = (begin[1] or b"") if begin else b""
            row_start = b'<%srow r="' % prefix
            opening, closing = _wrapping(prefix)
            searched = begin.end() + 1 if begin else 0
            while begin and (more := file.read(_CHUNK_BYTES)):
                # Only a row that states its number can begin a chunk.
                cut = waiting.rfind(row_start, searched)
                number = (
                    re.match(rb'(\d+)"', waiting[cut + len(row_start) :][:9]) if cut > 0 else None
                )
                if number:
                    yield from _without_gaps(bytes(waiting[:cut] + closing), prefix)
                    if int(number[1]) > last_row:
                        self.stopped_early = True
                        return
                    waiting[:cut] = opening
                searched = len(waiting)
                waiting += more
            yield from _without_gaps(bytes(waiting + file.read()), prefix)

    def _add_other_parts(self, new: zipfile.ZipFile, numbers: range) -> None:
        def links(*entries: tuple[object, str, str]) -> str:
            listed = (
                f'<Relationship Id="r{n}" Type="{LINKS}/{k}" Target="{t}"/>' for n, k, t in entries
            )
            return f"<Relationships>{''.join(listed)}</Relationships>"

        shared = {link.kind: link.part for link in self._links.values()}
        entries: list[tuple[object, str, str]] = [
            (n, "worksheet", f"worksheets/{n}.xml") for n in numbers
        ]
        for kind in ("styles", "sharedStrings"):
            part = shared.get(kind, f"xl/{kind}.xml")
            if part in self._archive.namelist():
                entries.append((kind, kind, f"{kind}.xml"))
                with (
                    self._archive.open(part) as old,
                    new.open(f"xl/{kind}.xml", "w", force_zip64=True) as file,
                ):
                    shutil.copyfileobj(old, file, _CHUNK_BYTES)
        sheets = "".join(f'<sheet name="{n}" sheetId="{n}" r:id="r{n}"/>' for n in numbers)
        new.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns:r="{LINKS}">'
            f'<workbookPr date1904="{self._is_set("workbookPr", "date1904"):d}"/>'
            f"<sheets>{sheets}</sheets></workbook>",
        )
        new.writestr("xl/_rels/workbook.xml.rels", links(*entries))
        new.writestr("_rels/.rels", links((1, "officeDocument", "xl/workbook.xml")))


def _wrapping(prefix: bytes) -> tuple[bytes, bytes]:
    """Give the XML that stands before and after a sheet's rows."""
    tags = (prefix, prefix)
    return b"<%sworksheet><%ssheetData>" % tags, b"</%ssheetData></%sworksheet>" % tags


def _without_gaps(xml: bytes, prefix: bytes) -> Iterator[bytes]:
    """Halve a chunk until no half spans many cells, as one with a far-off stray cell does."""
    row_start = b'<%srow r="' % prefix
    first, last = xml.find(row_start), xml.rfind(row_start)
    top, bottom = _ROW_NUMBER.search(xml, first), _ROW_NUMBER.search(xml, last)
    rows = int(bottom[1]) - int(top[1]) + 1 if top and bottom and first < last else 0
    letters = {"Z", *map(bytes.decode, set(_COLUMN_PAST_Z.findall(xml)))}
    if rows * (max(map(column_position, letters)) + 1) <= _CHUNK_CELLS:
        yield xml
        return
    opening, closing = _wrapping(prefix)
    cut = xml.find(row_start, (first + last + 1) // 2)
    yield from _without_gaps(xml[:cut] + closing, prefix)
    yield from _without_gaps(opening + xml[cut:], prefix)


def negative_numbers(chunk: SheetChunk) -> dict[tuple[int, int], float]:
    with zipfile.ZipFile(chunk.copy) as archive:
        xml = archive.read(f"xl/worksheets/{chunk.name}.xml")
    return {
        (int(line), column_position(letters.decode())): float(number)
        for letters, line, number in (_NEGATIVE.findall(xml) if b"<v>-" in xml else ())
    }


def _table_area(sheet: str, table: ElementTree.Element) -> NamedArea:
    area = Area.parse(table.attrib["ref"])
    header, totals = int(table.get("headerRowCount", 1)), int(table.get("totalsRowCount", 0))
    names = (column.attrib["name"] for column in table.iterfind("{*}tableColumns/{*}tableColumn"))
    columns = tuple(
        re.sub("_x([0-9A-Fa-f]{4})_", lambda code: chr(int(code[1], 16)), n) for n in names
    )
    return NamedArea(
        sheet, replace(area, rows=area.rows[header : len(area.rows) - totals]), columns
    )
