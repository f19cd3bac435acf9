"""Finds the records in a JSON or JSON Lines text, one at a time where the layout allows."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from propcache import cached_property

from flowmill import Context, NodeError, closest, pl
from flowmill_nodes._io.json.lines import JsonLines, NotLineByLine
from flowmill_nodes._io.json.tables import (
    JsonTable,
    bare_rows,
    is_names_way,
    numbered_table,
    table_in_list,
    table_in_object,
)
from flowmill_nodes._io.mixed_column import nothing
from flowmill_nodes._io.nested import DEEPEST, too_deep
from flowmill_nodes._io.nested.json_values import RECORDS_AT_ONCE, Parser, RecordFlattener
from flowmill_nodes._io.reading.text import open_text

_MOST_LISTS_TO_TRY = 50
_SPACE = re.compile(r"[ \t\r\n]*")
_AFTER_ITEM = re.compile(r"[ \t\r\n]*([,\]])[ \t\r\n]*")


class JsonFile:
    """A JSON or JSON Lines file that is being read."""

    def __init__(
        self, context: Context, path: Path, encoding: str, as_written: bool = False
    ) -> None:
        self._context = context
        self._path, self._name, self._encoding = path, path.name, encoding
        self._one_per_line = path.name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson"))
        self.counts = "record"
        self._position = 0
        # The columns of a table that the file describes, even if it has no rows.
        self._names: list[str] = []
        self.parser = Parser(context.check_stop, as_written)

    @cached_property
    def _text(self) -> str:
        with open_text(self._path, self._encoding) as file:
            content = bytearray()
            while block := file.read(1 << 24, lines_are_rows=False):
                self._context.check_stop()
                content += block
            return content.decode()

    def flattened(self, way: str, expand: Sequence[str]) -> tuple[RecordFlattener, pl.Series]:
        """Give the rows, and the place of each one's record."""
        sample = self._context.sample_rows
        most = sample if sample is None else max(sample, 100)
        if not (way or expand):
            with suppress(NotLineByLine), open_text(self._path, self._encoding) as file:
                rows_and_lines = JsonLines(self._context, self.parser).read(file, most)
                self.counts = "line"
                return rows_and_lines
        rows, places = RecordFlattener(expand), [pl.Series(dtype=pl.Int64)]
        records = itertools.islice(self._records(way, expand), most)
        while batch := list(itertools.islice(records, RECORDS_AT_ONCE)):
            self._context.progress(self._position / len(self._text))
            numbers, values = zip(*batch, strict=True)
            try:
                places.append(pl.Series(numbers).gather(rows.add(values)))
            except UnicodeEncodeError as error:
                raise NodeError(
                    f'"{self._name}" has a text with half a character: {error.object[:60]!a}.',
                    "The program that wrote it has cut an emoji in two. Correct it there.",
                ) from error
        if not rows.height:
            rows.add_columns({(name,): nothing(0) for name in self._names}, 0)
        return rows, pl.concat(places)

    def _records(self, way: str, expand: Sequence[str]) -> Iterator[tuple[int, Any]]:
        """Give each record with its line, or else its number in its list: see `counts`.

        `way` names the list of records inside an object, such as "data.items".
        """
        start = self._skip_space(0)
        if self._text.startswith("[", start) and not way and not self._is_line_of_many(start):
            items = self._items(start)
            has_lists = self._text.startswith("[", self._skip_space(start + 1))
            yield from enumerate(self._rows(list(items), expand) if has_lists else items, 1)
            return
        line, counted_to = 1, 0
        for value, position, alone in self._values(start):
            is_whole = alone and not self._one_per_line
            table = table_in_object(value) if is_whole and not way else None
            # Whoever expands a member's list has taken the object for one record.
            if table and not any(type(value.get(name)) is list for name in expand):
                records = self._taken(table)
            elif chosen := way or (self._likely_way(value) if is_whole else ""):
                records = self._inside(value, chosen, expand if is_whole else None)
            else:
                records = [value]
            if alone:
                yield from enumerate(records, 1)
            else:
                self.counts = "line"
                line, counted_to = line + self._text.count("\n", counted_to, position), position
                yield from ((line, record) for record in records)

    def lists_of_records(self) -> list[str]:
        first = next(self._values(self._skip_space(0)), (None,))[0]
        return [way for way, _ in _lists_in(first)]

    def _is_line_of_many(self, start: int) -> bool:
        """Tell whether the list that begins here is the first of several, a line each."""
        return bool(re.compile(r"[^\r\n]*\][ \t]*[\r\n]\s*\[").match(self._text, start))

    def _values(self, position: int) -> Iterator[tuple[Any, int, bool]]:
        first = position
        while position < len(self._text):
            value, end = self._parse(position)
            end = self._skip_space(end)
            yield value, position, position == first and end == len(self._text)
            position = end

    def _items(self, start: int) -> Iterator[Any]:
        position = self._skip_space(start + 1)
        if self._text.startswith("]", position):
            position = self._skip_space(position + 1)
        else:
            while True:
                item, end = self._parse(position)
                yield item
                if not (after := _AFTER_ITEM.match(self._text, end)):
                    raise self._broken(self._skip_space(end), "a comma or ] is missing")
                position = after.end()
                if after[1] == "]":
                    break
        if position < len(self._text):
            raise self._broken(position, "there is more after the end of the list")

    def _likely_way(self, value: Any) -> str:
        lengths = {way: len(records) for way, records in _lists_in(value)}
        contents = dict(everything_in(value))
        empty = [way for way, inner in contents.items() if way and inner == []]
        tables = []
        for way in [*sorted(lengths, key=is_names_way), *empty][:_MOST_LISTS_TO_TRY]:
            if way in (*lengths, *empty) and (table := table_in_list(contents, way)):
                # What describes a table's columns or labels its rows may well be as long.
                lengths.pop(table.names_from, None)
                lengths.pop(way.removesuffix("data") + "index", None)
                lengths[way] = len(table.records)
                tables += [way] * bool(table.records)
        if not lengths:
            inner = ((way, numbered_table(item)) for way, item in contents.items() if way)
            lengths = {way: len(table.records) for way, table in inner if table}
        if not lengths:
            return ""
        way = max(lengths, key=lambda way: (way in tables, lengths[way]))
        self._context.form.detected["records"] = way
        others = [other for other in lengths if other != way]
        if others or len(value) > 1 or "." in way:
            (self._context.warn if others else self._context.info)(
                f'The rows are the records in "{way}"; the rest of the file was left out'
                + (f", with the lists {', '.join(others)}" if others else "")
                + '. Set records to another list, or to "." for the whole file as one row.'
            )
        return way

    def _inside(self, value: Any, way: str, expand: Sequence[str] | None) -> list[Any]:
        """Give the records at a path. `expand` is None if the value is one of many in the file."""
        if way == ".":
            return [value]
        contents = dict(everything_in(value))
        if way.endswith("*") and type(keyed := contents.get(way[:-1].removesuffix("."))) is dict:
            return [{"key": key, "value": item} for key, item in keyed.items()]
        if way not in contents:
            near = closest(way, contents)
            raise NodeError(
                f'"{self._name}" has nothing under "{way}".',
                f'The closest is "{near}".'
                if near
                else "Leave it empty to have the records found.",
                setting="records",
            )
        if type(contents[way]) is not list:
            table = None if expand is None else numbered_table(contents[way])
            return self._taken(table) if table else [contents[way]]
        if table := table_in_list(contents, way):
            return self._taken(table)
        records: list[Any] = contents[way]
        return records if expand is None else self._rows(records, expand)

    def _rows(self, items: list[Any], expand: Sequence[str]) -> list[Any]:
        """Give a list's items, as a table's rows if they are lists that are not to be expanded."""
        table = None if "value" in expand else bare_rows(items)
        return self._taken(table) if table else items

    def _taken(self, table: JsonTable) -> list[Any]:
        if table.layout:
            self._context.info(
                f'The file is read as a table, {table.layout}. Set records to "." for the whole '
                "file as one row."
            )
        self._names = table.names
        return table.records

    def _parse(self, position: int) -> tuple[Any, int]:
        self._position = position
        try:
            return self.parser.raw_decode(self._text, position)
        except json.JSONDecodeError as error:
            raise self._broken(error.pos, error.msg.lower().removesuffix(" at")) from error
        except RecursionError as error:
            raise too_deep() from error
        except (ValueError, ArithmeticError) as error:
            raise self._broken(position, "a number is far too long") from error

    def _broken(self, position: int, cause: str) -> NodeError:
        line = self._text.count("\n", 0, position) + 1
        column = position - self._text.rfind("\n", 0, position)
        excerpt = " ".join(self._text[position : position + 20].split())
        there = f'at "{excerpt}"' if excerpt else "where the file ends"
        return NodeError(
            f'"{self._name}" is not valid JSON in line {line:,}, column {column:,}: '
            f"{cause}, {there}.",
            "Correct it there. JSON allows no comments, and no comma after the last item.",
            setting="path",
        )

    def _skip_space(self, position: int) -> int:
        space = _SPACE.match(self._text, position)
        return space.end() if space else position


def everything_in(value: Any, way: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    yield way, value
    if type(value) is dict and depth < DEEPEST:
        for key, inner in value.items():
            yield from everything_in(inner, f"{way}.{key}" if way else key, depth + 1)


def _lists_in(value: Any) -> Iterator[tuple[str, list[Any]]]:
    for way, inner in everything_in(value):
        if way and type(inner) is list and inner and type(inner[0]) in (dict, list):
            yield way, inner
