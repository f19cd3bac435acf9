"""Parses JSON without changing a value, and flattens its records.

Polars' JSON reader would make the values of a field agree: true becomes 1, and long numbers are
rounded.
"""

from __future__ import annotations

import itertools
import json
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from flowmill import NodeError, pl
from flowmill.sdk.tables import unused_name
from flowmill_nodes._io.mixed_column import Digits, by_type, kinds_of, nothing, types_present
from flowmill_nodes._io.nested import check_depth

MOST_FIELDS = 16_384
RECORDS_AT_ONCE = 10_000
# Of one batch. Past this, the keys are data, and the table would grow with the square of the file.
MOST_RECORDS_WITH_NEW_FIELDS = 2_000

# The keys that lead to a value.
Way = tuple[str, ...]


class Parser(json.JSONDecoder):
    """A parser that gives fractions as `Digits`, and with `as_written` NaN and Infinity too."""

    def __init__(self, check_stop: Callable[[], None], as_written: bool = False) -> None:
        super().__init__(
            parse_float=Digits,
            parse_constant=Digits if as_written else None,
            object_pairs_hook=self._record,
            strict=False,
        )
        self._check_stop, self.as_written = check_stop, as_written
        self._records = itertools.count()
        self.repeated_keys: dict[str, None] = {}

    def _record(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if not next(self._records) % 4096:
            self._check_stop()
        record = dict(pairs)
        if len(record) == len(pairs):
            return record
        taken, seen, record = set(record), Counter[str](), {}
        for key, value in pairs:
            seen[key] += 1
            if seen[key] > 1:
                self.repeated_keys[key] = None
                key = unused_name(f"{key} ({seen[key]})", taken)
                taken.add(key)
            record[key] = value
        return record


def as_json(value: Any, depth: int = 0) -> str:
    check_depth(depth)
    if type(value) is list:
        return f"[{','.join(as_json(item, depth + 1) for item in value)}]"
    if type(value) is dict:
        members = (f"{_encode(key)}:{as_json(item, depth + 1)}" for key, item in value.items())
        return f"{{{','.join(members)}}}"
    return str(value) if type(value) is Digits else _encode(value)


_encode = json.JSONEncoder(ensure_ascii=False).encode


class RecordFlattener:
    """Columns gathered from records, batch by batch, whose values keep their own types."""

    def __init__(self, expand: Collection[str]) -> None:
        self._expand = expand
        self._parts: dict[Way, list[tuple[int, pl.DataFrame]]] = {}
        self.height = 0
        # The rows in the order in which to give them, if not as they were added.
        self.order: pl.Series | None = None
        self.expanded: dict[str, None] = {}
        self.lists_as_text: dict[str, None] = {}

    def add(self, records: Sequence[Any]) -> list[int]:
        """Add records, and give for each new row the position of its record."""
        origins = list(range(len(records)))
        columns = dict(self._fields((), records))
        while ways := [way for way, values in columns.items() if self._expands(way, values)]:
            way = ways[0]
            lists = [v or [None] if type(v) is list else [v] for v in columns[way]]
            repeats = [row for row, items in enumerate(lists) for _ in items]
            items = list(itertools.chain.from_iterable(lists))
            origins = [origins[row] for row in repeats]
            old, columns = columns, {}
            for old_way, values in old.items():
                if old_way == way:
                    columns.update(self._fields(way, items))
                else:
                    columns[old_way] = [values[row] for row in repeats]
        self.add_columns({way: self._typed(way, v) for way, v in columns.items()}, len(origins))
        return origins

    def add_columns(self, columns: Mapping[Way, pl.DataFrame], height: int) -> None:
        for way, typed in columns.items():
            self._parts.setdefault(way, []).append((self.height, typed))
        check_field_count(len(self._parts))
        self.height += height

    def ways(self) -> Iterator[Way]:
        """List the paths of the fields that get a column, in the columns' order."""
        with_fields = {way[:end] for way in self._parts for end in range(len(way))}
        # Fields stand where their record first appeared, even if it was null there.
        places: dict[Way, int] = {}
        for way in self._parts:
            for end in range(len(way) + 1):
                places.setdefault(way[:end], len(places))
        for way in sorted(self._parts, key=lambda w: [places[w[: n + 1]] for n in range(len(w))]):
            # A record that is null in some rows needs no column beside those of its fields.
            if way not in with_fields or any(types_present(part) for _, part in self._parts[way]):
                yield way

    def column(self, way: Way) -> pl.DataFrame:
        """Give a field's values as `by_type` gives them."""
        frames, filled = [], 0
        for start, part in [*self._parts[way], (self.height, None)]:
            frames.append(nothing(start - filled))
            if part is not None:
                frames.append(part)
                filled = start + part.height
        typed = pl.concat(frames, how="diagonal")
        return typed if self.order is None else typed[self.order]

    def _fields(self, way: Way, values: Sequence[Any]) -> Iterator[tuple[Way, Sequence[Any]]]:
        check_depth(len(way))
        kinds = set(map(type, values))
        if dict not in kinds:
            yield way, values
            return
        records = values if kinds == {dict} else [v if type(v) is dict else {} for v in values]
        keys = dict.fromkeys(itertools.chain.from_iterable(records))
        check_field_count(len(keys))
        if len(keys) > MOST_RECORDS_WITH_NEW_FIELDS:
            _check_new_fields(way, records)
        if kinds_of(values) != {dict} or (way and not keys):
            yield way, [None if type(value) is dict else value for value in values]
        for key in keys:
            yield from self._fields((*way, key), [record.get(key) for record in records])

    def _expands(self, way: Way, values: Sequence[Any]) -> bool:
        if name_of(way) not in self._expand or list not in kinds_of(values):
            return False
        self.expanded[name_of(way)] = None
        return True

    def _typed(self, way: Way, values: Sequence[Any]) -> pl.DataFrame:
        kinds = kinds_of(values)
        if list in kinds:
            self.lists_as_text[name_of(way)] = None
        if list not in kinds:
            try:
                return by_type(values, kinds)
            except (OverflowError, TypeError):
                pass  # A whole number is too long.
        values = [as_json(v) if _needs_text(v) else v for v in values]
        return by_type(values, kinds_of(values))


def _needs_text(value: Any) -> bool:
    return type(value) is list or (type(value) is int and not -(2**63) <= value < 2**63)


def name_of(way: Way) -> str:
    return ".".join(way) if way else "value"


def _check_new_fields(way: Way, records: Sequence[Mapping[str, Any]]) -> None:
    first_with = {key: row for row in reversed(range(len(records))) for key in records[row]}
    if len(set(first_with.values())) > MOST_RECORDS_WITH_NEW_FIELDS:
        example = name_of((*way, max(first_with, key=first_with.__getitem__)))
        raise NodeError(
            f"More than {MOST_RECORDS_WITH_NEW_FIELDS:,} records each bring a new field, such as "
            f'"{example}", so the table would be huge and almost empty.',
            f'If the keys are really data, set records to "{name_of((*way, "*"))}" to get a row '
            "for each key and its value.",
        )


def check_field_count(count: int) -> None:
    if count > MOST_FIELDS:
        raise NodeError(
            f"The records have more than {MOST_FIELDS:,} different fields.",
            "If the keys are really ids of records, say where the records are.",
        )
