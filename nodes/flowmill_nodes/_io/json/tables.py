"""Recognises JSON that holds a table in another form than a list of records."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from flowmill.sdk.tables import unused_name
from flowmill_nodes._io.mixed_column import Digits
from flowmill_nodes._io.reading.header import unique_names

_NAMES_KEY = re.compile("col|head|field|name|label|key|title|variable|spalte|^(meta|schema)$")
_OTHER_KEY = re.compile("type|unit|format|width|^index$")
# As pandas writes an index of numbers, of dates or of several levels.
_ROW_LABEL = re.compile(r"-?\d+(\.\d+)?|\d{4}(-\d\d|Q\d).*|\(.*,.*\)")
_WHOLE = re.compile(r"0|-?[1-9]\d{0,14}")
_NUMBER = re.compile(r"[-+]?[\d.,]+")
# With fewer, an object of objects may well be one record, such as two addresses.
_FEWEST_NAMED_ROWS, _FEWEST_ROWS_OF_ONE_KIND = 3, 6

Record = dict[str, Any]


@dataclass(frozen=True)
class JsonTable:
    names: list[str]
    records: list[Record]
    # How the file holds it, for a message.
    layout: str
    # The path of the list that gave the names.
    names_from: str = ""


def is_names_way(way: str) -> bool:
    """Tell whether a path ends in a key such as "columns" or "headers"."""
    return bool(_NAMES_KEY.search(_last_key(way)))


def table_in_object(value: Any) -> JsonTable | None:
    """Give the table that an object is, with a member for each column or for each row."""
    if type(value) is not dict or not value:
        return None
    kinds = set(map(type, value.values()))
    if kinds == {dict}:
        return _keyed_table(value)
    if kinds == {list}:
        return _column_lists(value)
    if len(value) > 1 and list(value) == list(map(str, range(len(value)))):
        return _table(["value"], [[cell] for cell in value.values()], "keyed by row numbers")
    return None


def numbered_table(value: Any) -> JsonTable | None:
    """Give the table that an inner object is, if its columns are keyed from row 0 on."""
    first = next(iter(value.values()), None) if type(value) is dict else None
    return table_in_object(value) if type(first) is dict and "0" in first else None


def table_in_list(contents: Mapping[str, Any], way: str) -> JsonTable | None:
    """Give the table whose rows are the list at this path, if the file names its columns.

    `contents` has everything in the file by its path.
    """
    rows, beside = contents[way], way.rpartition(".")[0]
    if type(rows) is not list or len(kinds := set(map(type, rows))) > 1:
        return None
    parent = contents.get(beside)
    # Under any other key, a list beside rows of numbers, or as long as they, may be anything.
    any_key = kinds == {list} and str in map(type, rows[0]) and len(rows) != len(rows[0])
    lists = _lists_of_names(contents, way, any_key)
    if kinds == {dict}:
        described = (key for key, names in lists.items() if {*names} >= {*rows[0]})
        key = next((key for key in described if type(contents[key][0]) is dict), "")
        # pandas' "table" layout has the row numbers as a field.
        has_index = key == "schema.fields" and contents.get("schema.primaryKey") == ["index"]
        if has_index and _counts_from_0([row.get("index") for row in rows]):
            rows = [{k: v for k, v in row.items() if k != "index"} for row in rows]
        return JsonTable(list(rows[0]), rows, "", key) if key else None
    if kinds - {list} or not (rows or way.rpartition(".")[2] in ("data", "rows", "values")):
        return None
    widths = set(map(len, rows))
    key = next((key for key, names in lists.items() if len(names) in widths or not rows), "")
    if not key:
        return None
    index = parent.get("index") if type(parent) is dict else None
    labels = index if type(index) is list and len(index) == len(rows) else None
    return _table(lists[key], rows, "", labels, key)


def bare_rows(rows: list[Any]) -> JsonTable | None:
    """Give the table of rows that are lists of plain values, whose first may hold the names."""
    if len(rows) < 2 or not all(type(row) is list and _are_plain(row) for row in rows):
        return None
    first, *others = rows
    if len(first) < 2 or max(map(len, rows)) > len(first):
        return None
    are_words = all(type(cell) is str and cell and not _NUMBER.fullmatch(cell) for cell in first)
    if are_words and any(_NUMBER.fullmatch(str(cell)) for cell in others[0]):
        return _table(first, others, "with a list for each row and the names in the first")
    if any(len(row) < len(first) for row in others):
        return None
    return _table([], rows, "with a list for each row")


def _keyed_table(members: dict[str, Record]) -> JsonTable | None:
    keys = list(dict.fromkeys(key for cells in members.values() for key in cells))
    if not keys:
        return _table(list(members), [], "without rows") if len(members) > 1 else None
    are_alike = all(len(cells) == len(keys) for cells in members.values())
    if _are_row_labels(keys) and (are_alike or "0" in keys):
        by_column = True
    elif list(members) == list(map(str, range(len(members)))):
        return JsonTable(keys, list(members.values()), "keyed by row numbers")
    elif not are_alike:
        return None
    elif len(members) > 1 and _are_row_labels(members):
        by_column = False
    elif not all(_are_plain(cells.values()) for cells in members.values()):
        return None
    elif _are_columns([list(cells.values()) for cells in members.values()]):
        by_column = True
    elif _are_columns([[cells[key] for cells in members.values()] for key in keys]):
        by_column = False
    else:
        return None
    if not by_column:
        rows = [[cells[key] for key in keys] for cells in members.values()]
        return _table(keys, rows, "with an object for each row", _labels(members))
    # A program that sorts keys puts 10 before 2.
    if all(map(str.isdecimal, keys)) and (not are_alike or keys == sorted(keys)):
        keys.sort(key=lambda key: (len(key), key))
    rows = [[cells.get(key) for cells in members.values()] for key in keys]
    return _table(list(members), rows, "with an object for each column", _labels(keys))


def _column_lists(columns: dict[str, list[Any]]) -> JsonTable | None:
    lengths = set(map(len, columns.values()))
    if len(columns) < 2 or len(lengths) > 1 or min(lengths) < 2:
        return None
    if not all(map(_are_plain, columns.values())):
        return None
    return _table(
        list(columns), list(zip(*columns.values(), strict=True)), "with a list for each column"
    )


def _are_plain(values: Iterable[Any]) -> bool:
    return {dict, list}.isdisjoint(map(type, values))


def _are_row_labels(keys: Iterable[str]) -> bool:
    return all(map(_ROW_LABEL.fullmatch, keys))


def _are_columns(columns: Sequence[Sequence[Any]]) -> bool:
    """Tell whether each of these has one kind of value, in more rows than chance explains."""
    kinds = [set(map(type, column)) - {type(None)} for column in columns]
    if any(len(own) > 1 and own != {int, Digits} for own in kinds):
        return False
    height = len(columns[0])
    if all(len(own) <= 1 for own in kinds) and len(set().union(*kinds)) > 1:
        return height >= _FEWEST_NAMED_ROWS
    return len(columns) > 1 and height >= max(_FEWEST_ROWS_OF_ONE_KIND, len(columns))


def _lists_of_names(contents: Mapping[str, Any], rows: str, any_key: bool) -> dict[str, list[str]]:
    """Find the lists that may name the columns of some rows, the likeliest first."""
    beside = rows.rpartition(".")[0]
    lists = {}
    for way, value in contents.items():
        if type(value) is not list or way == rows or _OTHER_KEY.search(_last_key(way)):
            continue
        is_beside = any_key and way.rpartition(".")[0] == beside and {*map(type, value)} == {str}
        if (is_beside or (way.startswith(beside) and is_names_way(way))) and (
            names := _names(value)
        ):
            lists[way] = names
    order = sorted(
        lists, key=lambda way: (not is_names_way(way), way.count("."), _last_key(way) != "columns")
    )
    return {way: lists[way] for way in order}


def _last_key(way: str) -> str:
    return way.rpartition(".")[2].lower()


def _names(items: list[Any]) -> list[str] | None:
    names = []
    for item in items:
        if type(item) is dict:
            item = next(filter(None, map(item.get, ("name", "title", "label", "text", "id"))), None)
        # The levels of a pandas header are joined like the rows of any other.
        levels = item if type(item) is list else [item]
        if not all(type(level) in (str, int, Digits) for level in levels):
            return None
        names.append(" ".join(map(str, levels)))
    return names


def _labels(keys: Iterable[str]) -> list[Any]:
    return [int(key) if _WHOLE.fullmatch(key) else key for key in keys]


def _counts_from_0(labels: list[Any]) -> bool:
    return all(type(n) is int for n in labels) and sorted(labels) == list(range(len(labels)))


def _table(
    names: Sequence[str],
    rows: Sequence[Sequence[Any]],
    layout: str,
    labels: list[Any] | None = None,
    names_from: str = "",
) -> JsonTable:
    """Make records of rows, with their labels as a first field unless those only count from 0."""
    unnamed = max(map(len, rows), default=0) - len(names)
    names = unique_names([*names, *[""] * unnamed])
    if labels is not None and not _counts_from_0(labels):
        names = [unused_name("index", names), *names]
        rows = [(label, *row) for label, row in zip(labels, rows, strict=True)]
    records = [dict(zip(names, row, strict=False)) for row in rows]
    if records:
        records[0] = dict.fromkeys(names) | records[0]
    return JsonTable(names, records, layout, names_from)
