"""A document's tables, and the choice among them."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from flowmill import Context, NodeError, counted
from flowmill_nodes._io.reading.limits import NoTable

_NUMBERS = re.compile(r"\s*(\d{1,6})\s*(?:([-–])\s*(\d{1,6})?\s*)?")
_MOST_DESCRIBED = 3


@dataclass
class DocumentTable:
    rows: list[list[str]]
    # A caption, an id or a page, to tell it from the others.
    title: str = ""
    # The page of each row, if the document has pages.
    pages: list[int] = field(default_factory=list)
    # True if it only arranges a page, so that it is read only on request.
    is_layout: bool = False
    # True for a box beside an article, which is passed over too, but holds data.
    is_box: bool = False
    # What to tell whoever reads it.
    remarks: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # The printed caption of a table whose title gives its pages.
    caption: str = ""
    # Why a row is no data, by its position.
    set_aside: dict[int, str] = field(default_factory=dict)
    # The positions of the columns that the document marks as text, though they look like numbers.
    code_columns: Sequence[int] = ()

    @property
    def width(self) -> int:
        return max(map(len, self.rows))

    def describe(self, number: int) -> str:
        names = (self.caption or ", ".join(filter(None, self.rows[0])))[:50]
        return f"{number}: {self.title[:50]}{': ' * bool(self.title)}{names}"


def parse_ranges(text: str) -> list[range] | None:
    """Parse "1, 3-5, 8-", or give None if the text is no such list."""
    ranges = []
    for part in re.split("[,;]", "1-" if text.strip().lower() == "all" else text):
        if not (match := _NUMBERS.fullmatch(part)):
            return None
        last = match[3] or (10**6 if match[2] else match[1])
        ranges.append(range(int(match[1]), int(last) + 1))
    return ranges if all(numbers and numbers.start for numbers in ranges) else None


def choose(
    context: Context, tables: Iterable[DocumentTable], wanted: str, file: str
) -> DocumentTable:
    """Give the tables that a setting asks for as one. No more are looked at than necessary."""
    ranges = parse_ranges(re.sub(r"^(\d+): .*", r"\1", wanted))
    seen, chosen = list[DocumentTable](), list[DocumentTable]()
    for number, table in enumerate(tables, 1):
        seen.append(table)
        if ranges is not None:
            chosen += [table] * any(number in numbers for numbers in ranges)
            if number + 1 >= max(numbers.stop for numbers in ranges):
                break
        elif _mentions(table, wanted) if wanted else not (table.is_layout or table.is_box):
            chosen.append(table)
            break
    if not seen:
        raise NoTable(
            f'"{file}" has no table.',
            "Check that it is the right file, or copy its rows into Table Input.",
            setting="path",
        )
    if not wanted:
        chosen = chosen or [max(seen, key=lambda table: len(table.rows) - len(table.set_aside))]
        number = next(n for n, table in enumerate(seen, 1) if table is chosen[0])
        context.form.detected["table"] = str(number)
    if not chosen or any(numbers.start > len(seen) for numbers in ranges or ()):
        raise NodeError(
            f'"{file}" has no table "{wanted}".',
            f"It has {counted(len(seen), 'table')}: {described(enumerate(seen, 1))}.",
            setting="table",
        )
    table = _stacked(chosen)
    for remark in dict.fromkeys(table.remarks):
        context.info(remark)
    for warning in dict.fromkeys(table.warnings):
        context.warn(warning)
    return table


def described(tables: Iterable[tuple[int, DocumentTable]]) -> str:
    first = list(itertools.islice(tables, _MOST_DESCRIBED + 1))
    texts = (f'"{table.describe(number)}"' for number, table in first[:_MOST_DESCRIBED])
    return ", ".join(texts) + " and more" * (len(first) > _MOST_DESCRIBED)


def _mentions(table: DocumentTable, words: str) -> bool:
    texts = (table.title, table.caption, *table.rows[0])
    return any(words.strip().casefold() in text.casefold() for text in texts)


def _stacked(tables: Sequence[DocumentTable]) -> DocumentTable:
    whole, *others = tables
    names = whole.rows[0]
    for table in others:
        if table.width != whole.width:
            raise NodeError(
                f"Tables with {whole.width} and {table.width} columns cannot be stacked.",
                "Read each with a source of its own, and link those to a Merge.",
                setting="table",
            )
        rows = table.rows
        if rows[0] != names and sorted(rows[0]) == sorted(set(names)):
            order = [rows[0].index(name) for name in names]
            rows = [[row[n] if n < len(row) else "" for n in order] for row in rows]
        whole.set_aside |= {len(whole.rows) + n: why for n, why in table.set_aside.items()}
        whole.rows += rows
        whole.pages += table.pages
        whole.remarks += table.remarks
        whole.warnings += table.warnings
    return whole


def joined_header(rows: Sequence[Sequence[str]]) -> list[str]:
    """Join the rows of a header, in which a cell's text stands in all that it spans."""
    columns = itertools.zip_longest(*rows, fillvalue="")
    return [" ".join(text for text, _ in itertools.groupby(filter(None, c))) for c in columns]
