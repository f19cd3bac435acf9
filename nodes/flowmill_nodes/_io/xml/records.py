"""Turns XML elements into records like JSON's, and those into columns of text."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from flowmill import pl
from flowmill.sdk.tables import unused_name
from flowmill_nodes._io.mixed_column import all_as_text
from flowmill_nodes._io.nested import check_depth
from flowmill_nodes._io.nested.json_values import RecordFlattener, Way, check_field_count, name_of
from flowmill_nodes._io.reading.header import unique_names
from flowmill_nodes._io.xml.parsing import Element, local_name

_OWN_TEXT = "#text"
_RECORDS_AT_ONCE = 2000
_SCHEMA = "{http://www.w3.org/2001/XMLSchema-instance}"
_NO_VALUES = {_SCHEMA + name for name in ("nil", "schemaLocation", "noNamespaceSchemaLocation")}
# SOAP services mark each value with a type such as xsd:string, which is no value itself.
_TYPE, _BUILT_IN = f"{_SCHEMA}type", ("xsd:", "xs:")
_GENERIC = ("field", "column")
# As SDMX writes a series' dimensions.
_SDMX_KEYS = ("SeriesKey", "ObsKey", "Attributes")
_KEYS_OF_VALUE = (["id", "value"], ["concept", "value"])
# Access and SQL Server write "Order ID" as Order_x0020_ID. Halves of characters stay as they are.
_ESCAPE = re.compile(r"_x(?!00[01]|[dD][89a-fA-F])([0-9a-fA-F]{4})_")
_INDENTATION = r"^\s*\n\s*|\s*\n\s*$"


class _Shape:
    """What is known of the elements at one place in the records."""

    def __init__(self, key: str = "", depth: int = 0) -> None:
        check_depth(depth)
        self.key, self.depth, self.repeats = key, depth, False
        # True once one of them has had text around its children.
        self.is_prose = False
        # For elements such as <field name="City">, the attribute that names each of them.
        self.named_by = ""
        self.children: dict[str, _Shape] = {}
        self.attributes: dict[str, str] = {}
        self.keys: set[str] = set()

    def add_child(self, child: Element) -> _Shape:
        key, parent = local_name(child.tag), child.getparent()
        # A namespace shows only where two names would be the same without it.
        if child.prefix and parent is not None:
            twins = parent.iterchildren(f"{{*}}{key}")
            if key in self.keys or any(twin.prefix is None for twin in twins):
                key = f"{child.prefix}:{key}"
        shape = self.children[child.tag] = _Shape(self._new_key(key), self.depth + 1)
        # Without any value, they only describe columns.
        if key.lower() in _GENERIC and parent is not None:
            if any((twin.text or "").strip() for twin in parent.findall(child.tag)):
                shape.named_by = "name"
        elif key == "Value" and self.key in _SDMX_KEYS and child.keys() in _KEYS_OF_VALUE:
            shape.named_by = str(child.keys()[0])
        return shape

    def named_child(self, name: str) -> _Shape:
        if (place := f"name={name}") not in self.children:
            self.children[place] = _Shape(self._new_key(name), self.depth + 1)
        return self.children[place]

    def add_attribute(self, element: Element, name: str) -> str:
        key = local_name(name)
        if key != name and (f"@{key}" in self.keys or key in element.attrib):
            prefixes = (p for p, uri in element.nsmap.items() if p and f"{{{uri}}}{key}" == name)
            key = f"{next(prefixes, 'xml')}:{key}"
        self.attributes[name] = self._new_key(f"@{key}")
        return self.attributes[name]

    def _new_key(self, wanted: str) -> str:
        wanted = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), wanted)
        self.keys.add(key := unused_name(wanted, self.keys))
        check_field_count(len(self.keys))
        return key


class XmlRecords:
    """A converter under which an element that repeats in any record is a list in all of them."""

    def __init__(self, expand: Sequence[str]) -> None:
        self._expand = expand
        self._shape = _Shape()
        self._has_learned = False

    def flatten(
        self, elements: Callable[[], Iterable[Element]], check_stop: Callable[[], None]
    ) -> tuple[RecordFlattener, pl.Series]:
        """Give the rows, and the position of each one's record.

        The elements are read a second time if a later one shows a list, or prose.
        """
        rows, origins, done = RecordFlattener(self._expand), [pl.Series(dtype=pl.Int64)], 0
        self._has_learned = False
        records = (self._record(element, self._shape) for element in elements())
        while batch := list(itertools.islice(records, _RECORDS_AT_ONCE)):
            check_stop()
            if not self._has_learned:
                origins.append(pl.Series(rows.add(batch), dtype=pl.Int64) + done)
            done += len(batch)
        if self._has_learned:
            return self.flatten(elements, check_stop)
        return rows, pl.concat(origins)

    def _record(self, element: Element, shape: _Shape) -> dict[str, Any]:
        record: dict[str, Any] = {}
        name: Any
        text: Any
        for name, text in element.items():
            if name not in _NO_VALUES and not (name == _TYPE and text.startswith(_BUILT_IN)):
                record[shape.attributes.get(name) or shape.add_attribute(element, name)] = text
        known, own_text = shape.children, element.text
        has_text = own_text and not own_text.isspace()
        for child in element:
            inner = known.get(child.tag) or shape.add_child(child)
            if inner.named_by and child.get(inner.named_by):
                inner = shape.named_child(str(child.attrib.pop(inner.named_by)))
            value = self._record(child, inner) or None if len(child) or child.keys() else child.text
            if inner.repeats:
                record.setdefault(inner.key, []).append(value)
            elif inner.key in record:
                inner.repeats = self._has_learned = True
                record[inner.key] = [record[inner.key], value]
            else:
                record[inner.key] = value
            if (tail := child.tail) and not tail.isspace():
                has_text = True
        if len(element) and (has_text or shape.is_prose):
            # Stray text in one record does not make prose of all the others.
            if shape.depth and not shape.is_prose:
                shape.is_prose = self._has_learned = True
            record[_OWN_TEXT] = _prose(element)
        elif has_text:
            record[_OWN_TEXT] = own_text
        return record


def _prose(element: Element) -> str:
    """Give all the text in an element, with a space for each empty one, such as a line break."""
    inner = ((_prose(child) or " ") + (child.tail or "") for child in element)
    return (element.text or "") + "".join(inner)


def text_columns(rows: RecordFlattener, records: str) -> pl.DataFrame:
    """Give a column for each field, with an element's text and attributes before its children."""
    record_name = records.rstrip("/").rpartition("/")[2].strip(".") or "value"
    parts: dict[Way, list[pl.Series]] = {}
    places: dict[Way, int] = {}
    for way in rows.ways():
        element = way[:-1] if way[-1:] == (_OWN_TEXT,) else way
        parts.setdefault(element, []).append(all_as_text(rows.column(way)))
        for end in range(len(way)):
            places.setdefault(way[: end + 1], len(places))
    texts = {
        w: _without_indentation(pl.select(pl.coalesce(p)).to_series()) for w, p in parts.items()
    }
    # An element that is empty in some records needs no column beside those of its fields.
    with_fields = {way[:end] for way in parts for end in range(len(way))}
    kept = (way for way in parts if way not in with_fields or texts[way].count())

    def place(way: Way) -> list[tuple[bool, int]]:
        # A record's own text stands after its attributes, as in the file.
        return [(s[0] != "@", places[way[: n + 1]]) for n, s in enumerate(way)] or [(True, -1)]

    ways = sorted(kept, key=place)
    plain = [name_of(way).replace("@", "") if way else record_name for way in ways]
    uses = Counter(plain)
    names = [
        name_of(w) if w and uses[name] > 1 else name for w, name in zip(ways, plain, strict=True)
    ]
    return pl.DataFrame({n: texts[way] for n, way in zip(unique_names(names), ways, strict=True)})


def _without_indentation(texts: pl.Series) -> pl.Series:
    if texts.str.contains("\n", literal=True).any():
        return texts.str.replace_all(_INDENTATION, "").replace("", None)
    return texts
