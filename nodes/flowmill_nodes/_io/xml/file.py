"""Reads an XML file's records piece by piece, so that its tree is never whole in memory."""

from __future__ import annotations

import codecs
import copy
import gzip
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lxml import etree

from flowmill import Context, NodeError, closest, counted, pl
from flowmill.sdk.tables import unused_name
from flowmill_nodes._io.nested.json_values import RecordFlattener
from flowmill_nodes._io.reading.columns import listed
from flowmill_nodes._io.reading.limits import NoTable, check_unpacked_size
from flowmill_nodes._io.reading.text import reading_text
from flowmill_nodes._io.xml.outline import Outline
from flowmill_nodes._io.xml.parsing import Element, cause_of, data_parser, local_name, reading_xml
from flowmill_nodes._io.xml.records import XmlRecords, text_columns

MOST_RECORD_BYTES = 64 * 2**20
_CHUNK_BYTES = 2**16
_CHUNKS_TO_LOOK_AT = 4
_RECORDS_TO_LEARN_FROM = 200
# Legible as ASCII, so untrue. .NET leaves it in a text that is then saved as UTF-8.
_FALSE_UTF_16 = re.compile(rb"""\A(<\?xml[^>]*encoding=["'])utf-16""", re.IGNORECASE)


class XmlFile:
    def __init__(self, context: Context, path: Path, encoding: str) -> None:
        self._context, self._path, self._encoding = context, path, encoding
        self._outline = Outline()

    def outline(self) -> Outline:
        """Outline the beginning of the file."""
        list(self._elements(Outline(), _CHUNKS_TO_LOOK_AT))
        return self._outline

    def read(
        self, records: str, expand: Sequence[str]
    ) -> tuple[pl.DataFrame, pl.Series, RecordFlattener]:
        """Give the fields as text, each row's record counted from 1, and what became of lists."""
        standard = "" if records else self.outline().standard_records()
        chosen = records or standard or self._outline.likely_records()
        rows, origins = self._flatten(chosen, expand, bool(standard))
        if not (records or standard) and self._context.sample_rows is None:
            # The records may begin further down than was looked at.
            standard = self._outline.standard_records()
            best = standard or next(iter(self._outline.lists()), chosen)
            if standard or best != chosen:
                chosen = best
                rows, origins = self._flatten(chosen, expand, bool(standard))
        if not rows.height:
            names = [path.rpartition("/")[2] for path in self._outline.counts]
            near = closest(chosen, [*self._outline.counts, *names])
            remedy = f'The closest is "{near}".' if near else "Leave it empty to have them found."
            problem = f'"{self._path.name}" has no element "{chosen}".'
            raise NodeError(problem, remedy, setting="records")
        frame = text_columns(rows, chosen)
        if standard:
            frame = self._with_parents(frame, origins)
        if not frame.width:
            problem = f'"{self._path.name}" is empty: it has no record with a field.'
            raise NoTable(problem, "Check that it is the right file.", setting="path")
        if not records:
            self._tell_about_choice(chosen, frame.columns)
        return frame, origins + 1, rows

    def _with_parents(self, frame: pl.DataFrame, origins: pl.Series) -> pl.DataFrame:
        """Add the fields of each record's parent, such as a statement's account."""
        parents = self._outline.parents
        # Converting takes attributes off the elements, and may need them a second time.
        rows, _ = XmlRecords(()).flatten(lambda: map(copy.copy, parents), self._context.check_stop)
        places, name = pl.Series(self._outline.parent_of)[origins], local_name(parents[0].tag)
        fields = [
            field[places].alias(unused_name(f"{name}.{field.name}", frame.columns))
            for field in text_columns(rows, name)
        ]
        return pl.DataFrame([*frame, *fields])

    def _flatten(
        self, records: str, expand: Sequence[str], keeps_parents: bool
    ) -> tuple[RecordFlattener, pl.Series]:
        converter, sample = XmlRecords(expand), self._context.sample_rows

        def first(count: int | None) -> tuple[RecordFlattener, pl.Series]:
            return converter.flatten(
                lambda: itertools.islice(self._elements(Outline(records, keeps_parents)), count),
                self._context.check_stop,
            )

        if sample is not None:
            return first(max(sample, _RECORDS_TO_LEARN_FROM))
        # Most lists show early, which saves a second pass over the whole file.
        first(_RECORDS_TO_LEARN_FROM)
        return first(None)

    def _elements(self, outline: Outline, most_chunks: int | None = None) -> Iterator[Element]:
        self._outline = outline
        with reading_text(self._path, self._encoding), reading_xml(self._path, self._encoding):
            # Asking only for the root's start spares an event for every other element.
            parser = self._parser(self._root_tag())
            root, unfinished = None, 0
            for count, chunk in enumerate(self._chunks(), 1):
                parser.feed(chunk)
                for _, element in parser.read_events():
                    root = element if root is None else root
                if root is None:
                    continue
                before = outline.counts.total()
                yield from outline.take(root, is_open=count != most_chunks)
                if count == most_chunks:
                    return
                unfinished = unfinished + len(chunk) if outline.counts.total() == before else 0
                if unfinished > MOST_RECORD_BYTES:
                    raise NodeError(
                        f"A record is longer than the limit of {MOST_RECORD_BYTES // 2**20} MB.",
                        'Choose an element inside it under "Records".',
                        setting="records",
                    )
            yield from outline.take(parser.close())

    def _root_tag(self) -> str:
        parser = self._parser(None)
        for chunk in self._chunks():
            parser.feed(chunk)
            for _, root in parser.read_events():
                return f"{{*}}{local_name(root.tag)}"
        return str(parser.close().tag)

    def _parser(self, tag: str | None) -> Any:
        try:
            encoding = self._encoding or None
            return data_parser(etree.XMLPullParser, events=["start"], tag=tag, encoding=encoding)
        except LookupError:
            problem = f'"{self._encoding}" is not an encoding.'
            raise NodeError(problem, "Use a name such as cp1252.", setting="encoding") from None

    def _chunks(self) -> Iterator[bytes]:
        size = self._path.stat().st_size
        with self._path.open("rb") as raw:
            file = gzip.GzipFile(fileobj=raw) if self._path.suffix.lower() == ".gz" else raw
            # XML forbids blank lines before its declaration, but templates often leave them.
            if not (chunk := file.read(_CHUNK_BYTES).lstrip(b" \t\r\n" + codecs.BOM_UTF8)):
                problem = f'"{self._path.name}" is empty.'
                raise NoTable(problem, "Have it exported again.", setting="path")
            chunk = _FALSE_UTF_16.sub(rb"\1utf-8", chunk)
            if is_rootless := self._lacks_root(chunk):
                chunk = b"<root>" + chunk
            while chunk:
                self._context.check_stop()
                self._context.progress(raw.tell() / size)
                check_unpacked_size(self._path.name, raw.tell(), file.tell())
                yield chunk
                chunk = file.read(_CHUNK_BYTES)
            if is_rootless:
                yield b"</root>"

    def _lacks_root(self, start: bytes) -> bool:
        """Tell whether records follow each other with nothing around them, as from SQL Server."""
        first = re.match(rb"<(\w[\w:.-]*)[\s/>]", start)
        if not first or start.count(b"<" + first[1]) < 2:
            return False
        try:
            self._parser(None).feed(start)
        except etree.XMLSyntaxError as error:
            return cause_of(error).startswith("Extra content")
        return False

    def _tell_about_choice(self, chosen: str, fields: Sequence[str]) -> None:
        context, outline = self._context, self._outline
        context.form.detected["records"] = chosen
        others = outline.rivals(chosen, fields)
        in_others = tuple(f"{path}/" for path in others)
        values = [p for p in outline.values_outside(chosen) if not f"{p}/".startswith(in_others)]
        left_out = {counted(len(others), "other list"): others, "the values outside them": values}
        if not (parts := [f"{what}: {listed(paths)}" for what, paths in left_out.items() if paths]):
            return
        (context.warn if others else context.info)(
            f'The rows are the elements "{chosen}", without {", and ".join(parts)}. Set '
            '"Records" to another element, or to "." for the whole file as one row.'
        )
