"""Finds a delimited file's separator, header and first row from its beginning."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from flowmill import Context, NodeError
from flowmill_nodes._io.delimited.exact_split import NO_SEPARATOR, Record, records, split_lines
from flowmill_nodes._io.reading.cells import Row, is_ruled
from flowmill_nodes._io.reading.header import ROWS_TO_LOOK_AT, find_header
from flowmill_nodes._io.reading.rules import Problem
from flowmill_nodes._io.reading.settings import ReadingSettings
from flowmill_nodes._io.reading.stray_rows import StrayRows

# Between equally good ones the earlier wins, since commas are the likeliest inside values.
_SEPARATORS = "│\t;|,"
_ROWS_FOR_SEPARATOR = 60
_STATED_SEPARATOR = re.compile(r'"?sep=([\t -~])"?[,;\t]*\s*', re.IGNORECASE)
# As R writes them.
_QUOTED_NAMES = re.compile(r'"[^"]*"(?: "[^"]*")+\s*')
# A row of a table that a database client has drawn a box around.
_BOXED_ROW = re.compile(r"\s*([|│┃║])(.*)\1\s*")
_AS_THIN_BARS = str.maketrans("┆┃║", "│││")
_COMMA_NUMBER = re.compile(r"[-+]?[0-9][0-9.]*(,[0-9.]+)*\s*")


class EmptyFile(NodeError):
    """The error for a file that holds no text."""


@dataclass(frozen=True)
class Layout:
    """How a delimited file is laid out."""

    separator: str
    names: list[str]
    # The cells in a usual row: more than the names if rows end in a separator.
    cells: int
    # Whether spaces around the separators only line the cells up.
    padded: bool
    # All that stands above the first row, and the number of that row's line.
    top: bytes
    first_line: int
    # The rows above the first that were left out, and what finds such rows further down.
    set_aside: tuple[Problem, ...] = ()
    strays: StrayRows = field(default_factory=StrayRows)
    # The row of totals below the table, and the notes after it.
    total: tuple[Problem, ...] = ()
    # Whether the bars at both ends of each row only draw a box.
    is_boxed: bool = False

    def records(self, lines: list[str], is_last: bool) -> Iterator[Record]:
        lines = _unboxed(lines) if self.is_boxed else lines
        return records(lines, self.separator, self.padded, is_last)

    def cut(self, line: str) -> Row:
        """Split a single line into its cells."""
        return next(self.records([line], True)).cells


def find_layout(
    context: Context, settings: ReadingSettings, separator: str, head: bytes, is_whole: bool
) -> Layout:
    lines = split_lines(head)
    if lines and "\0" in lines[0]:
        raise UnicodeError
    stated = _STATED_SEPARATOR.fullmatch(lines[0]) if lines else None
    skipped = 1 if stated else 0
    body = lines[skipped:]
    if not any(map(str.strip, body)):
        raise EmptyFile("The file is empty.", "Choose a file that holds a table.")
    bar = _box_bar(body) if separator in ("", "|") and settings.applies("ruled_lines") else ""
    if bar:
        body, separator = _unboxed(body), bar
    separator = separator or (stated[1] if stated else _find_separator(body))
    if separator != NO_SEPARATOR:
        context.form.detected["separator"] = "tab" if separator == "\t" else separator
    elif _are_lined_up(body):
        context.warn(
            "The file has no separator, so each line is one cell. Its values seem to be lined up "
            "with spaces: to split them, read it with Fixed Width Source."
        )
    padded = bool(bar) or separator == " " or _is_padded(body, separator)
    count = ROWS_TO_LOOK_AT + (settings.header_row or 0)
    top_records = list(islice(records(body, separator, padded, is_whole), count))
    top_records = top_records or list(islice(records(body, separator, padded, True), count))
    rows = [record.cells for record in top_records]
    header = find_header(context, settings, rows, [r.start + skipped + 1 for r in top_records])
    above = skipped + (top_records[header.start - 1].end if header.start else 0)
    lengths = Counter(len(row) for row in rows[header.start :] if len(row) >= len(header.names))
    cells = lengths.most_common(1)[0][0] if lengths else len(header.names)
    top = "".join(lines[:above]).encode()
    return Layout(
        *(separator, header.names, cells, padded, top, above + 1, header.set_aside, header.strays),
        is_boxed=bool(bar),
    )


def _box_bar(lines: list[str]) -> str:
    """Give the bar between the cells of a table that stands in a box, or else empty text."""
    lines = list(islice(filter(str.strip, lines), _ROWS_FOR_SEPARATOR))
    texts = [line for line in lines if not is_ruled([line])]
    bars = [match[1] for line in texts if (match := _BOXED_ROW.fullmatch(line))]
    others = [line for line in texts if not _BOXED_ROW.fullmatch(line)]
    # The query may stand above the box, and a count of rows below it.
    is_box = len(texts) < len(lines) and len(bars) >= max(len(others), 1)
    if not is_box or any(line.count(bars[0]) > 1 for line in others):
        return ""
    return bars[0].translate(_AS_THIN_BARS)


def _unboxed(lines: list[str]) -> list[str]:
    def inner(match: re.Match[str]) -> str:
        text = match[2] if match[1] == "|" else match[2].translate(_AS_THIN_BARS)
        return f"{text}\n"

    return [inner(match) if (match := _BOXED_ROW.fullmatch(line)) else line for line in lines]


def _find_separator(lines: list[str]) -> str:
    texts = (line for line in lines if line.strip() and not is_ruled([line]))
    lines = list(islice(texts, _ROWS_FOR_SEPARATOR))
    scores = {s: _score(lines, s) for s in _SEPARATORS if any(s in line for line in lines)}
    rivals = [s for s in scores if s != "," and scores[s]]
    if "," in scores and rivals:
        # Commas in the remarks above a header that has none must not outvote its separator.
        counts = [line.count(max(rivals, key=scores.__getitem__)) for line in lines]
        start = counts.index(Counter(filter(None, counts)).most_common(1)[0][0])
        if "," not in lines[start]:
            scores[","] = _score(lines[start:], ",")
    best = max(scores, key=scores.__getitem__, default=NO_SEPARATOR)
    if best == "," and "," not in lines[0] and all(map(_COMMA_NUMBER.fullmatch, lines[1:])):
        return NO_SEPARATOR
    if scores.get(best):
        return best
    return " " if lines and _QUOTED_NAMES.fullmatch(lines[0]) else NO_SEPARATOR


def _are_lined_up(lines: list[str]) -> bool:
    """Tell whether most lines have a wide gap, as between columns of fixed width."""
    lines = list(islice(filter(str.strip, lines), _ROWS_FOR_SEPARATOR))
    return sum(bool(re.search(r"\S  +\S", line)) for line in lines) > max(1, 0.7 * len(lines))


def _score(lines: list[str], separator: str) -> int:
    """Count the rows that agree on a number of cells, or give 0 if this is no separator."""
    lengths = [len(record.cells) for record in records(lines, separator, True, True)]
    split = [length for length in lengths if length > 1]
    if not split:
        return 0
    agreeing = Counter(split).most_common(1)[0][1]
    titles = lengths.index(split[0])
    if titles and (agreeing < 2 or len(split) < 0.7 * (len(lengths) - titles)):
        return 0
    return agreeing


def _is_padded(lines: list[str], separator: str) -> bool:
    """Tell whether a space stands beside every unquoted separator, as in "a, b, c"."""
    bare = [re.sub(r'"[^"]*"', '"', line).strip() for line in lines[:_ROWS_FOR_SEPARATOR]]
    bare = [line for line in bare if separator in line and not is_ruled(line.split(separator))]
    if len(bare) < 2 or f"{separator} " not in bare[0]:
        return False
    mark = re.escape(separator)
    return not any(re.search(rf'[^ {mark}]{mark}[^ "{mark}]', line) for line in bare)
