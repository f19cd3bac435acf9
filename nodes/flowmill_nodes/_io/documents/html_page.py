"""Parses a saved web page into the tree that a browser would build of its tables."""

from __future__ import annotations

import codecs
import itertools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lxml import etree

from flowmill import NodeError
from flowmill_nodes._io.reading.text import open_text, reading_text
from flowmill_nodes._io.xml.parsing import Element

MOST_BYTES = 200 * 2**20
# No more fit in the result of an XPath query.
MOST_ELEMENTS = 10_000_000
_CHARSET = re.compile(rb"""<(?:meta|\?xml)[^>]*(?:charset|encoding)\s*=\s*["']?([\w-]+)""", re.I)
_ARCHIVE = re.compile(rb"(?is)[^\w<]*+(?=[\w-]+: ).*?Content-Type:\s*(multipart/|text/html)")
# The text of these stands apart from that around them, so that a price of 20, now 15, is not 2015.
_APART = re.compile(
    rb"(?i)<(?=/?(?:[bh]r|p|div|li|d[dt]|h\d|pre|blockquote|center|del|s|strike|button)[\s/>])"
)
# What a stated encoding means, by the HTML standard. A page that states UTF-16 in ASCII is wrong.
_MEANT = {
    "iso8859-1": "cp1252",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
    "gb2312": "gb18030",
    "utf-16": "",
    "ascii": "",
}


@dataclass(frozen=True)
class Page:
    root: Element
    # In lower case.
    source: bytes

    def mentions(self, *words: str) -> bool:
        """Tell whether the source has any of these, which is far quicker than a tree search."""
        return any(word.lower().encode() in self.source for word in words)


def parse_page(path: Path, encoding: str) -> Page | None:
    with reading_text(path, encoding):
        if path.stat().st_size > MOST_BYTES:
            problem = f'"{path.name}" is larger than the limit of {MOST_BYTES // 2**20} MB.'
            raise NodeError(problem, "Have the data exported as CSV.", setting="path")
        data = path.read_bytes()
    stated = ""
    if _ARCHIVE.match(data, 0, 8192):
        data, stated = _pages_in_archive(data)
    if (tags := data.count(b"<")) >= MOST_ELEMENTS and tags - data.count(b"</") >= MOST_ELEMENTS:
        problem = f'"{path.name}" has more than the limit of {MOST_ELEMENTS:,} elements.'
        raise NodeError(problem, "Have the data exported as CSV.", setting="path")
    with open_text(path, encoding or _stated_encoding(data, stated)) as file:
        text = data.decode(file.encoding).removeprefix("\ufeff")
    # libxml2 drops what follows these, but browsers show it.
    text = re.sub(r"</(html|body|HTML|BODY)\s*>", "", text)
    # The rows in a template are patterns for a script, which libxml2 may move into the table.
    text = re.sub(r"(?s)<template\b.*?(</template>|$)", "", text)
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    data = _APART.sub(b" <", text.encode())
    source = data.lower()
    root = etree.fromstring(data if _ends_its_cells(source) else _with_end_tags(data), parser)
    faults: Any = parser.error_log
    for fault in faults.filter_from_fatals():
        raise NodeError(
            f'"{path.name}" cannot be read past line {fault.line:,}: its tags nest too deeply.',
            "Open it in a browser, and save it again from there.",
            setting="path",
        )
    if root is None:
        return None
    _add_missing_rows(root)
    return Page(root, source)


def _ends_its_cells(source: bytes) -> bool:
    return all(source.count(b"<" + t) == source.count(b"</" + t) for t in (b"td", b"th", b"tr"))


def _with_end_tags(page: bytes) -> bytes:
    """End each cell and row where the next begins, and begin a row after the end of one.

    Browsers do so. libxml2 would put all later rows inside a tag that a cell has left open.
    """
    page = re.sub(rb"(?i)(</tr>\s*)(?=<t[dh][\s>])", rb"\1<tr>", page)
    page = re.sub(rb"(?i)<(?=t[dh][\s>])", b"</td></th><", page)
    return re.sub(rb"(?i)<(?=tr[\s>])", b"</td></th></tr><", page)


def _add_missing_rows(page: Element) -> None:
    """Put a row around each run of cells that stand in a table without one."""
    for parent in list(page.iter("table", "thead", "tbody", "tfoot")):
        if next(parent.iterchildren("td", "th"), None) is None:
            continue
        for are_cells, run in itertools.groupby(list(parent), lambda e: e.tag in ("td", "th")):
            if are_cells:
                cells, row = list(run), etree.Element("tr")
                cells[0].addprevious(row)
                row.extend(cells)


def _pages_in_archive(data: bytes) -> tuple[bytes, str]:
    """Give the pages in an MHTML file, as some "Excel" exports are, and their encoding."""
    import email

    message = email.message_from_bytes(data.removeprefix(codecs.BOM_UTF8).lstrip())
    parts = [part for part in message.walk() if part.get_content_subtype() == "html"]
    pages = (page for part in parts if isinstance(page := part.get_payload(decode=True), bytes))
    return b"".join(pages), parts[-1].get_content_charset("") if parts else ""


def _stated_encoding(data: bytes, by_archive: str) -> str:
    stated = _CHARSET.search(data, 0, 8192)
    try:
        name = codecs.lookup(stated[1].decode() if stated else by_archive).name
    except LookupError:
        return ""
    return _MEANT.get(name, name)
