"""Tells what kind of file something is, from its content first and its name second."""

import codecs
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

_HEAD_BYTES = 4096


@dataclass(frozen=True)
class FileKind:
    # With its article, as in "a PDF document".
    name: str
    # The first is the usual one.
    endings: tuple[str, ...]
    # A pattern for the file's first bytes.
    signature: bytes = b""
    # What to do with a kind that Flowmill does not read.
    remedy: str = ""


def _kind(name: str, endings: str, signature: bytes = b"", remedy: str = "") -> FileKind:
    return FileKind(name, tuple(endings.split()), signature, remedy)


_COPY_TABLE = "Copy its table into Table Input, or save it as a PDF and read that."
TEXT = _kind("plain text", ".csv .tsv .tab .psv .txt .zip")
WORKBOOK = _kind("a workbook", ".xlsx .xlsm .xlsb .xls .ods")
XML = _kind("an XML file", ".xml")
HTML = _kind("a web page", ".html .htm .xhtml .mht .mhtml")
_WORD = _kind("a Word document", ".docx .doc .docm .odt .rtf", rb"\{\\rtf1", _COPY_TABLE)
_SLIDES = _kind("a presentation", ".pptx .ppt .odp", remedy=_COPY_TABLE)
_IMAGE = _kind(
    "an image",
    ".png .jpg .jpeg .gif .tif .tiff .bmp .webp .heic .svg",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM.{4}\0{4}|RIFF.{4}WEBP|\0.{3}ftyphei",
    "Ask for the data behind it, or turn it into a table with a text recognition (OCR) program.",
)
_KINDS = (
    *(TEXT, WORKBOOK, XML, HTML, _WORD, _SLIDES, _IMAGE),
    _kind("a PDF document", ".pdf", rb"\s*%PDF-\d"),
    _kind("a Parquet file", ".parquet .pq", rb"PAR1\x15"),
    _kind("an Arrow file", ".arrow .arrows .feather .ipc", rb"ARROW1\0"),
    _kind("an SQLite database", ".sqlite", rb"SQLite format 3\0"),
    _kind("an SPSS file", ".sav .zsav", rb"\$FL[23]@\(#\)"),
    _kind("an SPSS portable file", ".por", rb".{40}ASCII SPSS PORT FILE"),
    _kind("a Stata file", ".dta", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\0"),
    _kind("a SAS data set", ".sas7bdat", rb"\0{12}\xc2\xea\x81\x60"),
    _kind("a SAS transport file", ".xpt .xport", rb"HEADER RECORD\*{7}LIB"),
    _kind(
        "a SAS catalogue of labels",
        ".sas7bcat",
        rb"\0{12}\xc2\xea\x81\x63",
        'Read the .sas7bdat file that it belongs to, and choose this one under "Catalogue".',
    ),
    _kind(
        "a SAS CPORT file",
        ".cpt",
        rb"\*\*COMPRESSED\*\* ",
        "Restore it in SAS with PROC CIMPORT, and read the .sas7bdat file.",
    ),
    _kind(
        "an Access database",
        ".accdb .mdb",
        rb".{4}Standard (Jet|ACE) DB",
        "In Access, export the table as an Excel workbook or a text file.",
    ),
    _kind(
        "a dBase table",
        ".dbf",
        rb"[\x03\x04\x30-\x32\x83\x8b\xf5].[\x01-\x0c][\x01-\x1f].{8}\0\0.{29}[CDFILMNT]",
        "Open it in Excel or LibreOffice, and save it as .xlsx or CSV.",
    ),
    _kind("a Numbers spreadsheet", ".numbers", remedy="In Numbers, export it to Excel or CSV."),
    _kind("an R data file", ".rds .rdata .rda", remedy="In R, write it as CSV or Parquet."),
    _kind("an email", ".msg .eml", remedy="Save its attachment, and read that."),
    _kind(
        "an archive",
        ".7z .rar .tar .bz2 .xz .zst",
        rb"7z\xbc\xaf|Rar!\x1a|BZh\d1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd|.{257}ustar[\0 ][0 ][0\0]",
        "Unpack it, and read the files in it.",
    ),
)
_BY_ENDING = {ending: kind for kind in _KINDS for ending in kind.endings}
# What the list of parts in a packed Office file holds.
_ZIP_PARTS = {"xl/workbook": WORKBOOK, "word/document": _WORD, "ppt/presentation": _SLIDES}
_OLE_STREAMS = {"Workbook": WORKBOOK, "WordDocument": _WORD, "PowerPoint Document": _SLIDES}
_FIRST_TAG = r"(?s)\s*(<\?xml)?(?:[^<>]*\?>|\s|<\?[^>]*>|<!--.*?-->)*+<(!doctype\s+)?([\w:.-]+)"
_PAGE_TAGS = ("html", "head", "body", "meta", "style")
_PAGE_ARCHIVE = r"(?is)\s*+(?=[\w-]+: ).*?Content-Type:\s*multipart/related"
# One line before the tags. With more, or with tabs, it is a text table that has markup in a cell.
_TITLE_THEN_TABLE = r"(?is)\s*+[^<\t\n]*+\s*+(<[^>]*+>[^<\t]*+)*?<table[\s>].*<t[dh][\s>]"


def kind_of(path: Path) -> FileKind | None:
    """Give a file's kind, or None if neither its content nor its ending is known."""
    by_name = _BY_ENDING.get(path.suffix.lower())
    try:
        # Reading from a pipe would use its content up.
        if not path.is_file():
            return by_name
        with path.open("rb") as file:
            return _by_content(file, by_name) or by_name
    except OSError:
        return by_name


def is_known_ending(path: Path) -> bool:
    return path.suffix.lower() in _BY_ENDING


def name_by_content(path: Path) -> str:
    """Give a file's name in lower case, with another ending added if its own misleads."""
    name, kind = path.name.lower(), kind_of(path)
    return name if kind is None or name.endswith(kind.endings) else name + kind.endings[0]


def refusal_of(path: Path) -> tuple[str, str] | None:
    """Give the problem and the remedy, if Flowmill does not read a file of this kind."""
    kind = kind_of(path)
    if kind is None or not kind.remedy:
        return None
    return f'"{path.name}" is {kind.name}, which Flowmill does not read.', kind.remedy


def _by_content(file: BinaryIO, by_name: FileKind | None) -> FileKind | None:
    head = file.read(_HEAD_BYTES)
    for kind in _KINDS:
        if kind.signature and re.match(kind.signature, head, re.DOTALL):
            return kind
    if head.startswith(b"PK\x03\x04"):
        return _zip_kind(file, head)
    if head.startswith(b"\xd0\xcf\x11\xe0") and len(head) > 52:
        sector_size, directory = 2 ** min(head[30], 12), int.from_bytes(head[48:52], "little")
        file.seek((directory + 1) * sector_size)
        names = file.read(_HEAD_BYTES).decode("utf-16-le", "replace")
        kinds = [kind for stream, kind in _OLE_STREAMS.items() if f"{stream}\0" in names]
        # With several, one document is embedded in another.
        return kinds[0] if len(kinds) == 1 else None
    is_wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = head.decode("utf-16" if is_wide else "utf-8-sig", "replace")
    if markup := _markup_kind(file, text, by_name):
        return markup
    is_table = re.search(r"[\t;,|]|\n.", text) and not re.search(r"[\0-\x08]", text)
    return TEXT if is_table and by_name is WORKBOOK else None


def _zip_kind(file: BinaryIO, head: bytes) -> FileKind | None:
    import zipfile

    if stated := re.match(rb"(?s).{30}mimetypeapplication/vnd.oasis.opendocument.(\w{4})", head):
        return {b"spre": WORKBOOK, b"text": _WORD, b"pres": _SLIDES}.get(stated[1])
    try:
        with zipfile.ZipFile(file) as archive:
            parts = {name.rpartition(".")[0] for name in archive.namelist()}
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return None
    return next((kind for part, kind in _ZIP_PARTS.items() if part in parts), None)


def _markup_kind(file: BinaryIO, text: str, by_name: FileKind | None) -> FileKind | None:
    file.seek(max(0, file.seek(0, os.SEEK_END) - 200))
    end = file.read().rstrip(b"\0 \t\r\n")
    if by_name is WORKBOOK and re.match(_PAGE_ARCHIVE, text):
        return HTML
    if not (start := re.match(_FIRST_TAG, text, re.IGNORECASE)):
        is_page = by_name is WORKBOOK and end.endswith(b">") and re.match(_TITLE_THEN_TABLE, text)
        return HTML if is_page else None
    is_declared, tag = bool(start[1] or start[2]), start[3].lower()
    if tag.endswith("workbook") and "urn:schemas-microsoft-com:office:spreadsheet" in text:
        return WORKBOOK
    if tag == "svg":
        return _IMAGE
    has_cells = re.search(r"(?i)<tr[\s>].*<t[dh][\s>]", text, re.DOTALL)
    if tag == "html" or (by_name is not XML and has_cells and tag in ("table", "div")):
        return HTML
    if by_name in (XML, HTML):
        return by_name
    if tag in _PAGE_TAGS and "</" in text:
        return HTML
    # An export may begin with any tag, and with a long style sheet or title.
    if by_name is WORKBOOK and (has_cells or re.search(rb"(?i)</(table|body|html)>", end)):
        return HTML
    # A table may begin with "<ticker>,<date>" or "<b>Name</b>". XML closes its one root last.
    is_closed = end.endswith(f"</{start[3]}>".encode())
    is_root = len(re.findall(rf"<{re.escape(start[3])}[\s>]", text)) == 1
    return XML if is_declared or (is_closed and is_root) else None
