"""Finds the columns of a fixed-width text.

The gaps that run through all lines cut the text into strips. The header then tells which strips
belong together, such as first and last names below "Name".
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from flowmill_nodes._io.reading.cells import are_names, has_values, is_ruled, is_value

# Words with single spaces between them.
_PHRASE = re.compile(r"\S+(?: \S+)*")
_UNDERLINE = re.compile(r"\s*[-=_─]+(?: +[-=_─]+)+\s*")
_MOST_TITLES = 15
_ROWS_FOR_HEADER = 20
_LAST_ROWS = 3
# So many different texts do not all start at one position by chance.
_TELLING_TEXTS = 4

# A position in a line, and the position after the end.
Span = tuple[int, int]


@dataclass(frozen=True)
class Columns:
    """Where the columns of a table stand."""

    spans: list[Span]
    # The number of lines above the table.
    top: int = 0
    # The starts of the columns that may instead be the second half of the column before.
    doubtful: tuple[int, ...] = ()
    # The lines of running text that stand apart below the table.
    notes: tuple[str, ...] = ()

    def widths(self, without: Sequence[int] = ()) -> list[int]:
        starts = [start for start, _ in self.spans[1:] if start not in without]
        return [end - start for start, end in pairwise([0, *starts, self.spans[-1][1]])]


def find_columns(lines: Sequence[str]) -> Columns:
    """Find the columns below the titles, which would cover the gaps."""
    used = [n for n, line in enumerate(lines) if _has_text(line)][:_MOST_TITLES]
    if not used:
        return Columns([(0, max(map(len, lines), default=1))])
    named = {at: _named_columns(lines, at) for at in used if _has_names(lines[at])}
    headers = [at for at, count in named.items() if count > 1]
    if not headers:
        return _columns(lines, next((at for at in used if _has_gap(lines[at])), used[0]))

    def fit(at: int) -> float:
        is_first = at == headers[0] or not lines[at - 1].strip()
        after = next(filter(str.strip, lines[at + 1 :]), "")
        is_over_values = has_values(after.split()) or is_ruled([after])
        # Of two equal lines, the one without wide gaps is the title.
        return named[at] + is_first + is_over_values + _has_gap(lines[at]) / 2

    return _columns(lines, max(headers, key=fit))


def is_underline(line: str) -> bool:
    """Tell whether a line has a run of dashes for each column, as database clients write it."""
    return bool(_UNDERLINE.fullmatch(line)) and is_ruled(line.split())


def _named_columns(lines: Sequence[str], at: int) -> int:
    """Count the columns of text that have one name under this header, less those without one."""
    lines = lines[: at + 1 + _ROWS_FOR_HEADER]
    header, rows, spans = lines[at], _rows_below(lines, at), _columns(lines, at).spans
    is_apart = not "".join(lines[at + 1 : at + 2]).strip()
    if is_apart and not _has_gap(header) and len(header.split()) > len(spans):
        # A sentence above a blank line is a title.
        return 0
    named = [s for s in spans if len(_PHRASE.findall(header[slice(*s)])) == 1]
    # Titles often run on past the table's end.
    misfits = len(spans) - len(named) + (not _texts(rows, spans[-1]))
    return sum(bool(_texts(rows, span)) for span in named) - misfits


def _columns(lines: Sequence[str], at: int) -> Columns:
    header = lines[at]
    notes = _closing_notes(header, lines[at + 1 :])
    rows = _without_notes(header, [row for row in _rows_below(lines, at) if row not in notes])
    underline = list(filter(is_underline, lines[at + 1 : at + 2]))
    spans = [x.span() for x in re.finditer("x+", _outline([header, *underline, *rows]))]
    if underline or not _has_names(header):
        return Columns(spans, at, notes=notes)
    doubtful = []
    # From the right, since a name is longer than its numbers on the left.
    for n in range(len(spans) - 1, 0, -1):
        are_apart = _are_apart(header, rows, spans[n - 1], spans[n])
        if are_apart is None:
            doubtful.append(spans[n][0])
        elif not are_apart:
            spans[n - 1 : n + 1] = [(spans[n - 1][0], spans[n][1])]
    return Columns(spans, at, tuple(start for start, _ in spans if start in doubtful), notes)


def _are_apart(header: str, rows: Sequence[str], left: Span, right: Span) -> bool | None:
    """Tell whether two strips are two columns, or give None if they only may be."""
    name, next_name = (header[start:end].strip() for start, end in (left, right))
    lefts, rights = _texts(rows, left), _texts(rows, right)
    has_figures = any(texts and all(map(is_value, texts)) for texts in (lefts, rights))
    if not next_name:
        # Spaces within values are narrow.
        return right[0] - left[1] > (1 if has_figures else 2)
    if not name or f"{name} {next_name}" not in header[left[0] : right[1]]:
        return True
    # One space parts the two words, so they may be one name.
    goes_on = next_name[0].islower() and not header.islower()
    if not (goes_on or _has_gap(header)):
        return True
    if not lefts or not rights:
        return False
    if has_figures or goes_on:
        return has_figures
    return len(rights) >= _TELLING_TEXTS or None


def _rows_below(lines: Sequence[str], at: int) -> list[str]:
    """Give the lines below a header, without those that each page of a report repeats."""
    titles = {_without_numbers(line) for line in lines[: at + _has_names(lines[at])]}
    return [
        row for row in lines[at + 1 :] if _has_text(row) and _without_numbers(row) not in titles
    ]


def _closing_notes(header: str, lines: Sequence[str]) -> tuple[str, ...]:
    """Find the sentences after the last blank line, which have more words than any row."""
    blocks = [list(block) for has_text, block in groupby(lines, _has_text) if has_text]
    last = blocks[-1] if len(blocks) > 1 and len(blocks[-1]) <= _LAST_ROWS else []
    words = max(
        len(line.split()) for line in [header, *(blocks[0][:_ROWS_FOR_HEADER] if last else ())]
    )
    return tuple(line for line in last if not _has_gap(line) and len(line.split()) > words)


def _without_notes(header: str, rows: list[str]) -> list[str]:
    """Leave out the lines of running text, such as footnotes, that close a gap between names."""
    notes = [row for row in rows if not _has_gap(row)]
    if 2 * len(notes) >= len(rows):
        # Single spaces part the columns, so only its place and its words give a note away.
        notes = [row for row in rows[1:][-_LAST_ROWS:] if row in notes and are_names(row.split())]
    if not notes:
        return rows
    suspects = set(notes)
    outline = _outline([header, *(row for row in rows if row not in suspects)])
    names = re.finditer(_PHRASE if _has_gap(header) else r"\S+", header)
    gaps = [slice(a.end(), b.start()) for a, b in pairwise(names)]

    def closes_gap(row: str) -> bool:
        both = _outline([outline, row])
        return any(" " in outline[gap] and " " not in both[gap] for gap in gaps)

    return [row for row in rows if row not in suspects or not closes_gap(row)]


def _outline(lines: Sequence[str]) -> str:
    """Mark with x each position at which any line has text."""
    used = bytearray(b" " * max(map(len, lines)))
    for line in lines:
        for word in re.finditer(r"\S+", line):
            used[word.start() : word.end()] = b"x" * len(word[0])
    return used.decode()


def _texts(lines: Sequence[str], span: Span) -> set[str]:
    return {line[span[0] : span[1]].strip() for line in lines} - {""}


def _has_names(line: str) -> bool:
    words = line.split()
    return are_names(_PHRASE.findall(line)) and 2 * sum(map(is_value, words)) <= len(words)


def _has_text(line: str) -> bool:
    return bool(line.strip()) and not is_ruled([line])


def _has_gap(line: str) -> bool:
    return bool(re.search(r"\S\s{2,}\S", line))


def _without_numbers(line: str) -> str:
    return re.sub(r" *[0-9]+", "0", line.strip())
