"""Picks the records out of an XML tree, and notes what else the tree holds."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from flowmill_nodes._io.nested import check_depth
from flowmill_nodes._io.nested.json_values import check_field_count
from flowmill_nodes._io.xml.parsing import Element, local_name

# As .NET and ADO write them. They describe the records, and may be the longer list.
_INLINE_SCHEMAS = (
    "{http://www.w3.org/2001/XMLSchema}schema",
    "{uuid:BDC6E3F0-6DA3-11d1-A2A3-00AA00C14882}Schema",
)
# These are the records even if the feed has more links or categories.
_FEED_ITEMS = ("/feed/entry", "/rss/channel/item")
# The records of standard documents, however few: by a pattern for the root's namespace and a path.
_STANDARDS = {
    r"\S* (.*/BkToCstmr\w+/(Stmt|Rpt|Ntfctn))": r"\1/Ntry",
    r"urn:oasis:names:specification:ubl:\S* /(Invoice|CreditNote)": r"/\1/\1Line",
    r"\S* (.*/DataSet/Series/Obs|/gpx/trk/trkseg/trkpt)": r"\1",
}

# Further items of a list are only counted, unless they hold a record.
_ITEMS_TO_OUTLINE = 1000


class Outline:
    """The elements met outside of records, by paths such as "/catalog/book".

    `records` is the end of the records' path. If it is empty, nothing is a record. To keep their
    parents, it must be the whole path.
    """

    def __init__(self, records: str = "", keeps_parents: bool = False) -> None:
        self._parent_path = _parent(records) if keeps_parents else None
        # Each parent without its records, and for each record the position of its parent.
        self.parents: list[Element] = []
        self.parent_of: list[int] = []
        self._is_in_parent = False
        self._namespace = ""
        self._ending = "/" + records.strip().strip("/") if records else "//"
        self.counts = Counter[str]()
        self._with_fields: set[str] = set()
        self._with_text: set[str] = set()
        self._with_values: dict[str, None] = {}

    def is_record(self, path: str) -> bool:
        return path.endswith(self._ending) or self._ending == "/."

    def take(self, root: Element, is_open: bool = False) -> Iterator[Element]:
        """Give the finished records, and remove all that is finished from the tree.

        While a tree `is_open`, the parser may still add to the last child on each level.
        """
        self._namespace = root.tag.rpartition("}")[0].lstrip("{")
        return self._take(root, "/" + local_name(root.tag), is_open)

    def _take(self, element: Element, path: str, is_open: bool) -> Iterator[Element]:
        if self.is_record(path):
            if not is_open:
                self._note_records(path, [element])
                yield element
            return
        if path == self._parent_path:
            yield from self._take_from_parent(element, path, is_open)
            return
        check_depth(path.count("/"))
        if element.tag in _INLINE_SCHEMAS and path.count("/") > 1:
            return
        if size := len(element):
            self._with_fields.add(path)
            finished = size - is_open
            yield from self._take_finished(list(element)[:finished], path)
            del element[:finished]
            if is_open:
                yield from self._take(element[0], f"{path}/{local_name(element[0].tag)}", True)
        if not is_open:
            self.counts[path] += 1
            check_field_count(len(self.counts))
            if (element.text or "").strip():
                self._with_text.add(path)
                self._with_values[path] = None
            for name in map(str, element.attrib):
                if "XMLSchema-instance" not in name:
                    self._with_fields.add(path)
                    self._with_values[f"{path}/@{local_name(name)}"] = None

    def _take_from_parent(self, element: Element, path: str, is_open: bool) -> list[Element]:
        """Give a parent's finished records, and move its other children to a copy of it."""
        if not self._is_in_parent:
            attributes: Any = element.attrib
            self.parents.append(element.makeelement(element.tag, attributes))
        self._is_in_parent = is_open
        parent, place, name = self.parents[-1], len(self.parents) - 1, self._ending.split("/")[-1]
        finished = list(element)[: -1 if is_open else None]
        records = [child for child in finished if local_name(child.tag) == name]
        del element[: len(finished)]
        parent.extend(child for child in finished if local_name(child.tag) != name)
        # A statement without entries still has its balances.
        has_none = not (is_open or records or self.parent_of[-1:] == [place])
        if has_none and (len(parent) or parent.keys()):
            records = [element.makeelement(name)]
        self.parent_of += [place] * len(records)
        self._note_records(f"{path}/{name}", records)
        return records

    def _take_finished(self, children: list[Element], parent: str) -> Iterator[Element]:
        tags = {child.tag for child in children}
        if len(tags) == 1 and self.is_record(path := f"{parent}/{local_name(tags.pop())}"):
            self._note_records(path, children)
            yield from children
            return
        name = self._ending.rpartition("/")[2]
        for child in children:
            path = f"{parent}/{local_name(child.tag)}"
            is_known = self.counts[path] > _ITEMS_TO_OUTLINE
            if is_known and (not name or next(child.iter(f"{{*}}{name}"), None) is None):
                self.counts[path] += 1
            else:
                yield from self._take(child, path, False)

    def _note_records(self, path: str, records: list[Element]) -> None:
        self.counts[path] += len(records)
        if any(len(record) or record.keys() for record in records):
            self._with_fields.add(path)

    def add(self, other: Outline) -> None:
        """Take in another document, so that a path counts as often as in any one of them."""
        self.counts |= other.counts
        self._with_fields |= other._with_fields
        self._with_text |= other._with_text
        self._with_values |= other._with_values

    def lists(self) -> list[str]:
        """List the paths of records that repeat, outside of anything else that repeats."""
        repeated = {path for path, count in self.counts.items() if count > 1}
        outermost = [
            path
            for path in self.counts
            if path in _FEED_ITEMS or (path in repeated and _parent(path) not in repeated)
        ]
        records = [path for path in reversed(outermost) if path in self._with_fields]
        # Of two lists that are equally long, the earlier is a header, such as a bank's balances.
        return sorted(
            records,
            key=lambda path: (path not in _FEED_ITEMS, -self.counts[path]),
        )

    def standard_records(self) -> str:
        """Give the path of the records if this is a standard document, such as a bank statement."""
        for pattern, records in _STANDARDS.items():
            for path in self.counts:
                if match := re.fullmatch(pattern, f"{self._namespace} {path}"):
                    return match.expand(records)
        return ""

    def rivals(self, records: str, fields: Collection[str]) -> list[str]:
        """List the elements outside the records that may be records too."""
        if records in _FEED_ITEMS:
            return []
        lists = [path for path in self.lists() if not f"{records}/".startswith(f"{path}/")]
        return list(dict.fromkeys([*lists, *self._lookalikes(records, fields)]))

    def _lookalikes(self, records: str, fields: Collection[str]) -> list[str]:
        """List the elements beside the records that have another name but no other fields."""
        inner: dict[str, set[str]] = {}
        for path in self._with_text:
            if path.startswith(start := f"{_parent(records)}/"):
                sibling, _, field = path.removeprefix(start).partition("/")
                inner.setdefault(start + sibling, set()).add(field.replace("/", "."))
        return sorted(path for path, names in inner.items() if names <= {*fields})

    def likely_records(self) -> str:
        """Choose the longest list of records, or else what the outer elements merely wrap."""
        if lists := self.lists():
            return lists[0]
        path = ""
        while len(inner := [other for other in self.counts if _parent(other) == path]) == 1:
            is_field = self.counts[inner[0]] == 1 and inner[0] not in self._with_fields
            if path and (is_field or path in self._with_text):
                break
            path = inner[0]
        return path or "."

    def values_outside(self, records: str) -> list[str]:
        """List the paths of the texts and attributes that are in no record."""
        return [path for path in self._with_values if not f"{path}/".startswith(f"{records}/")]

    def choices(self) -> list[str]:
        return sorted(self._with_fields, key=lambda path: (-self.counts[path], path))


def _parent(path: str) -> str:
    return path.rpartition("/")[0]
