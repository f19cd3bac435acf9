"""Recognises the rows at a table's top: group names, units, underlines, and values for names."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, zip_longest
from operator import not_

from flowmill_nodes._io.reading.cells import (
    VALUE,
    YEAR,
    Row,
    are_names,
    are_usual_names,
    cell_at,
    filled,
    has_values,
    is_date,
    is_nothing,
    is_value,
    value_columns,
)

_SIMPLE_UNIT = (
    r"(?:[kMGTmµμunchd]?(?:m|g|s|l|L|t|W|Wh|V|A|Ah|Hz|Pa|J|N|B|bar|mol|S|Ω|cal)[23²³]?"
    r"|°[CF]?|[CFK]|%|‰|[$€£¥₹]|[kTM]?(?:EUR|USD|GBP|CHF|JPY|CAD|AUD|SEK|NOK|DKK|PLN)|h|d|ha|dB"
    r"|(?i:deg(?:rees)? ?[CF]?|min|sec|hrs?|hours?|days?|weeks?|months?|years?|yrs?|minutes|seconds"
    r"|pcs|pieces|units|count|each|stk|stück|tage|std|jahre|percent|pct|ppm|ppb|rpm|psi|mph|kph"
    r"|lbs?|oz|ft|in|mi|gal|volts|met(?:er|re)s|lit(?:er|re)s|tonnes|tons|euros?|dollars|mmhg|bpm"
    r"|thousands?|millions?|mio|tsd|utc|[ymdjthsi]{1,4}(?:[-/.: ][ymdjthsi]{2,4})+))\.?"
)
_UNIT = re.compile(rf"(?:(?:in|1) ?)?{_SIMPLE_UNIT}(?: ?[/·*]? ?{_SIMPLE_UNIT}(?:\^?-?[123])?)?")
_MARKS = re.compile(r"([-=~*^])\1*")
_BRACKETED = re.compile(r"\[(.{0,20})\]|\((.{1,20})\)")
# As DuckDB and Polars print them below the names.
_TYPE = re.compile(
    r"(?:u?int|[iuf])(?:8|16|32|64|128)|varchar|str|cat|double|float|bool(?:ean)?|uuid"
    r"|(?:decimal|date|time|datetime|timestamp|duration)(?:[(\[].*| with time zone)?"
)
_UNITS_LABEL = re.compile(r"(?i)(units?|einheit(en)?|unités?|unidad(es)?|unità|eenheid|text):?")


def joined_names(rows: Sequence[Row], below: Sequence[Row]) -> list[str] | None:
    """Join rows of group names to the names in the last row, or give None if they are no header."""
    *uppers, names = rows
    if len(uppers) > 1 and holds_units(names, below):
        return None
    for level, upper in enumerate(reversed(uppers)):
        if not (longer := _with_groups(upper, names, below, is_grouped=level > 0)):
            return None
        names = longer
    return list(names) if len({*names} - {""}) == filled(names) else None


def _with_groups(upper: Row, lower: Row, below: Sequence[Row], is_grouped: bool) -> Row | None:
    """Put each group's name before its names, which may have been grouped once already."""
    pairs = [(a.strip(), b.strip()) for a, b in zip_longest(upper, lower, fillvalue="")]
    counts = Counter(name for _, name in pairs if name)
    repeated = {name for name, count in counts.items() if count > 1}
    # Dates may name the groups, and numbers that come again in each group its columns.
    are_numbered = 1 < filled(upper) < filled(lower) - 1 and len(repeated) > 1
    are_numbered &= all(counts[name] == filled(upper[1:]) for name in counts if is_value(name))
    if not (are_names(upper) or (repeated and not cell_at(upper, 0))):
        return None
    if any(YEAR.fullmatch(cell_at(r, n)) for r in below[:1] for n in _years(lower)):
        return None
    if not (are_names(lower) or (are_numbered and are_names(upper))):
        return None
    pairs = _aligned_left(pairs, repeated)
    groups = _groups(pairs, repeated)
    spans = Counter(group for group in groups if group)
    # A name that takes both rows stands in the upper one, or in both.
    has_tall_name = any(a and b in ("", a) for a, b in pairs)
    # Survey tools put a question above its choices, and nothing below "ID" and "Start date".
    tall = [n for n, (a, b) in enumerate(pairs[:50]) if a and not b]
    keys = [n for n in tall if below and all(is_value(cell_at(row, n)) for row in below)]
    has_choices = len(keys) > 1 and keys[0] == 0 and any(b and not a for a, b in pairs)
    if repeated:
        has_run = any(group and len(list(run)) > 1 for group, run in groupby(groups))
        is_sparse = len(spans) > 1 and filled(upper) < filled(lower)
        is_pair = is_sparse or (has_run and (len(spans) > 1 or not groups[0]))
    else:
        is_pair = has_tall_name or (is_grouped and len(spans) > 1)
        is_pair = is_pair and min(spans.values(), default=0) > 1
    names = [f"{group} {b}".strip() or a for group, (a, b) in zip(groups, pairs, strict=True)]
    if has_choices:
        return names
    if not is_pair:
        return None
    is_over_values = any(groups[n] for n in value_columns(below) if n < len(groups))
    is_regular = len(repeated) > 1 and len({*spans.values()}) == 1
    return names if is_over_values or is_regular else None


def _years(row: Row) -> list[int]:
    return [n for n, cell in enumerate(row) if YEAR.fullmatch(cell.strip())]


def _aligned_left(pairs: list[tuple[str, str]], repeated: set[str]) -> list[tuple[str, str]]:
    """Move each group's name to its first column, if every run of the same names has just one."""
    uppers, names = map(list, zip(*pairs, strict=True))
    first = next((name for name in names if name in repeated), None)
    starts = [n for n, name in enumerate(names) if name == first]
    runs = [slice(start, start + starts[1] - starts[0]) for start in starts]
    if any(names[run] != names[runs[0]] or filled(uppers[run]) != 1 for run in runs):
        return pairs
    for run in runs:
        uppers[run] = sorted(uppers[run], key=not_)
    return list(zip(uppers, names, strict=True))


def _groups(pairs: Sequence[tuple[str, str]], repeated: set[str]) -> list[str]:
    """Give each column's group. A group's name stands over its first column, or over them all."""
    last = max((n for n, (_, name) in enumerate(pairs) if name in repeated), default=len(pairs))
    # The last group is at least as wide as the one before it.
    starts = [n for n, (upper, name) in enumerate(pairs) if upper and name and n <= last]
    if len(starts) > 1:
        last = max(last, 2 * starts[-1] - starts[-2] - 1)
    groups, group = [], ""
    for column, (upper, name) in enumerate(pairs):
        group = "" if name in ("", upper) else upper or (group if column <= last else "")
        groups.append(group)
    return groups


def holds_units(row: Row, below: Sequence[Row]) -> bool:
    """Tell whether a row gives units such as kg or [m/s], or types, for the values below it."""
    # Qualtrics describes each column in two rows: its question, and then its id.
    if any(cell_at(cells, 0).startswith('{"ImportId":') for cells in (row, *below[:1])):
        return True
    if below and all(_TYPE.fullmatch(cell.strip()) for cell in row[:50] or [""]):
        return not any(_TYPE.fullmatch(cell.strip()) for cells in below for cell in cells[:50])
    if has_values(row) or not any(map(_is_unit, row[:50])):
        return False
    columns = value_columns(below)
    cells = {n: cell.strip() for n, cell in enumerate(row[:50]) if not is_nothing(cell)}
    over_values = [cell for n, cell in cells.items() if n in columns]
    others = [cell for n, cell in cells.items() if n not in columns]
    are_labels = all(_BRACKETED.fullmatch(c) or _UNITS_LABEL.fullmatch(c) for c in others)
    units = sum(map(_is_unit, over_values))
    return (
        units * 2 >= max(len(over_values), 1)
        and not any(map(is_value, over_values))
        and (are_labels or units == len(over_values) > 1)
    )


def _is_unit(cell: str) -> bool:
    cell = cell.strip()
    if match := _BRACKETED.fullmatch(cell):
        # Round brackets also hold remarks, such as "(none)".
        return match[1] is not None or bool(_UNIT.fullmatch(match[2]))
    return not is_nothing(cell) and bool(_UNIT.fullmatch(cell))


def underlines(row: Row, names: Row, below: Sequence[Row]) -> bool | None:
    """Tell whether a row of dashes or stars underlines the names, or give None if it only may.

    Where the rows below have such cells too, they stand for missing or hidden values.
    """
    pairs = [(name.strip(), cell_at(row, n)) for n, name in enumerate(names) if name.strip()]
    if not pairs or filled(row) > len(pairs) or not all(_MARKS.fullmatch(c) for _, c in pairs):
        return False
    is_fitted = all(len(n) == len(c) for n, c in pairs) and any(len(c) > 1 for _, c in pairs)
    if is_fitted and len(pairs) > 1:
        return True
    if not below or any(_MARKS.fullmatch(cell.strip()) for cells in below for cell in cells[:50]):
        return False
    return is_fitted or (len(pairs) > 1 and all(len(c) > 2 for _, c in pairs)) or None


def is_data(row: Row, below: Sequence[Row]) -> bool:
    """Tell whether a row has values where the rows below do, and not just years or 1, 2, 3."""
    pairs = [
        (cell.strip(), [text for r in below if not is_nothing(text := cell_at(r, n))])
        for n, cell in enumerate(row[:50])
    ]
    valued = [(c, cells[0]) for c, cells in pairs if cells and all(map(is_value, cells))]
    above = [cell for cell, _ in valued if not is_nothing(cell)]
    years = [n for n, (cell, _) in enumerate(pairs) if YEAR.fullmatch(cell)]
    if years and not has_values(row):
        under = [cell_at(r, n) for r in below for n in years if cell_at(r, n)]
        if len(below) > 1 and under and all(map(YEAR.fullmatch, under)):
            return True
        if len(years) > 1 or any(map(is_nothing, under)) or are_usual_names(row[:1]):
            return False
    # A date in words often names a column of amounts.
    words = [(c, first) for c, first in valued if not (is_nothing(c) or VALUE.fullmatch(c))]
    if not above or not all(is_date(cell) and is_date(first) for cell, first in words):
        return False
    if len(above) == 1:
        return True
    counting = len(above) > 2 and above[0] in "01" and above[1:3] in (["1", "2"], ["2", "3"])
    counting = all(map(str.isdecimal, above)) and (counting or all(map(YEAR.fullmatch, above)))
    periods = all(re.fullmatch(r"[0-9]{4}-[0-9-]{2,5}|[0-9]+/[0-9]+/[0-9]+", c) for c in above)
    return not counting and not (periods and len(above) > 2)
