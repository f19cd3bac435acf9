"""Finds the tables on a PDF page whose columns are marked by nothing but gaps.

A table grows from the line that lines up best with its neighbours, for as long as lines fit it.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Literal

from flowmill_nodes._io.documents.pdf_columns import (
    Column,
    are_aligned,
    are_figures,
    cells_of,
    columns_of,
    cut_at_columns,
    is_bullet,
    is_name,
    is_nothing,
    is_year,
    met,
    phrases_of,
)
from flowmill_nodes._io.documents.pdf_header import (
    CAPTION,
    MOST_HEADER_LINES,
    are_names,
    header_start,
    names_of,
    rule_between,
    with_empty_columns,
)
from flowmill_nodes._io.documents.pdf_page import PagePart
from flowmill_nodes._io.documents.pdf_rows import Cells, rows_of
from flowmill_nodes._io.documents.pdf_text import (
    Box,
    Line,
    is_figure,
    level,
    lines_of,
    overlap,
    phrase_of,
    text_of,
)

# In heights of the text.
_GAP_BETWEEN_TABLES = 2.5
_MOST_WORDS_IN_CELL = 4
_MOST_LINES_BETWEEN_ROWS = 14
_FOOTNOTE_MARK = re.compile(r"\(\w\)|\[\w\]|\w\)|[*†‡]+")
_PAGE_NUMBER = re.compile(
    r"(?i)(?:.*\b)?(?:page|seite|p[aá]gina):? \d+(?: ?(?:of|von|de|sur|/) ?\d+)?"
)
NOTE = re.compile(r"(?i)(?:notes?|sources?|quelle)\b|[*†‡]")

# What a line is to a table: a row, more of a row or a heading, names of columns, or other text.
Kind = Literal["row", "part", "names", "other"]


def text_lines(letters: Sequence[Box]) -> list[Line]:
    """Give the phrases of each line, without the page's number."""
    words = lines_of(letter for letter in letters if not letter.turn)
    close = [
        b.follows_space for w in words for a, b in pairwise(w) if b.left - a.right < b.height / 2
    ]
    has_spaces = sum(close) > 0.8 * len(close)
    lines = _with_raised_marks([phrases for w in words if (phrases := phrases_of(w, has_spaces))])
    return [
        line
        for n, line in enumerate(lines)
        if 2 <= n < len(lines) - 2 or not any(_PAGE_NUMBER.fullmatch(p.text) for p in line)
    ]


@dataclass
class UnruledFinder:
    """Finds tables among a page's letters. `rules` are the page's horizontal lines."""

    letters: Sequence[Box]
    rules: Sequence[Box]
    alignment: str = ""

    def parts(self) -> list[PagePart]:
        parts, stretches = [], [text_lines(self.letters)]
        while stretches:
            lines = stretches.pop()
            for seed in _seeds(lines):
                body = _Body(lines, seed, (), self.rules)
                if not (read := self._part(body)):
                    continue
                part, start = read
                stretches += [lines[:start], lines[body.end :]]
                parts += self._side_by_side(part, lines[start : body.end], lines) or [part]
                break
        return parts

    def continuation(self, earlier: PagePart) -> PagePart | None:
        """Find the first rows that line up with those on the page before."""
        lines, columns = text_lines(self.letters), columns_of(earlier.lines)
        fonts = {phrase.font for line in earlier.lines for phrase in line}
        for seed, line in enumerate(lines):
            phrases = cut_at_columns(line, columns)
            fitting = sum(any(c.lines_up_with(phrase) for c in columns) for phrase in phrases)
            is_alike = line[0].font in fonts or any(is_figure(phrase.text) for phrase in phrases)
            if is_alike and fitting > max(1, 0.6 * len(phrases)) and _kind(line, columns) == "row":
                read = self._part(_Body(lines, seed, earlier.lines, self.rules))
                return read[0] if read else None
        return None

    def _part(self, body: _Body) -> tuple[PagePart, int] | None:
        """Give a body with its header as a part, and the line at which that starts."""
        lines, rules = body.lines, self.rules
        first = body.first_row()
        columns = columns_of(
            [*body.earlier, *(line for line in lines[first : body.end] if len(line) > 1)]
        )
        if len(columns) < 2:
            return None
        start = header_start(lines, first, columns, rules)
        if body.earlier and not _names_most(lines[start:first], columns):
            start = first
        end = first
        while end > start and self._is_in_body(lines[start:end], lines[end], columns):
            end -= 1
        header = self._with_turned_names(lines[start:end], lines[end], columns)
        columns = _without_splits(
            with_empty_columns(header, columns) if header else columns, header
        )
        own = [
            rule
            for rule in rules
            if sum(overlap(rule, c.span) > 0 for c in columns) > len(columns) / 2
        ]
        cells = [cells_of(line, columns) for line in lines[end : body.end]]
        rows = rows_of(cells, [rule.top for rule in own], self.alignment)
        grid = [names_of(header, columns, rules), *rows.rows] if header else rows.rows
        if not body.earlier and not _is_table(grid):
            return None
        spans = [column.span for column in columns]
        area = Box(
            spans[0].left, spans[-1].right, lines[start][0].top, lines[body.end - 1][0].bottom
        )
        full = [line for line in lines[end : body.end] if len(line) > 1]
        sample = [*body.earlier, *full][-60:]
        part = PagePart(
            area, spans, grid, False, sample, bool(header), rows.alignment, rows.unclear_lines
        )
        part.doubts = _doubts(lines, start, body.end, cells, columns)
        if rows.is_stacked:
            part.doubts.append(
                "Each row takes several lines, whose values were joined in one cell,"
            )
        return part, start

    def _is_in_body(self, header: Sequence[Line], below: Line, columns: Sequence[Column]) -> bool:
        """Tell whether the line above the first figures is a heading or the start of a cell."""
        *upper, line = header
        if not any(len(above) > 1 for above in upper):
            return False
        is_label = len(line) == 1 and line[0].left < columns[0].span.right
        if rule_between(line, below, columns, self.rules):
            return is_label and rule_between(upper[-1], line, columns, self.rules)
        if is_label or (
            len(upper) < 3
            and rule_between(upper[-1], line, columns, self.rules)
            and len(line) < len(columns) / 2
        ):
            return True
        reached = [n for phrase in line for n in met(phrase, columns)[:1]]
        if any(columns[n].has_figures for n in reached if n):
            return False
        is_other_font = line[0].font not in {p.font for above in upper for p in above}
        is_nearer = level(below) - level(line) < 1.05 * (level(line) - level(upper[-1]))
        return is_other_font or (len(line) == 1 and is_nearer)

    def _with_turned_names(
        self, header: list[Line], below: Line, columns: Sequence[Column]
    ) -> list[Line]:
        """Add the names that are written upwards, as a line of their own."""
        top = level(below) - 25 * below[0].height
        turned = [b for b in self.letters if b.turn and top < b.middle < below[0].top]
        names = []
        for column in columns:
            if letters := [b for b in turned if overlap(b, column.span) > 0]:
                place = below[0]._replace(left=column.span.left, right=column.span.right)
                names.append(phrase_of([place._replace(text=text_of(letters))]))
        return [*header, names] if len(names) > 1 else header

    def _side_by_side(
        self, part: PagePart, own: Sequence[Line], lines: Sequence[Line]
    ) -> list[PagePart]:
        """Read a part again in two halves, if it is two tables, or a table beside running text."""
        for at, (left, right) in enumerate(pairwise(part.columns), 1):
            gutter = Box(left.right, right.left, part.area.top, part.area.bottom)
            outer = {1: part.columns[0], len(part.columns) - 1: part.columns[-1]}.get(at)
            is_beside_prose = outer and _is_prose(outer, gutter, lines)
            if is_beside_prose or _is_gutter(part, at, gutter, own, self.rules):
                top, bottom = _open_stretch(gutter, lines)
                letters = [b for b in self.letters if top <= b.middle <= bottom]
                halves = [
                    [b for b in letters if (b.centre < gutter.centre) == side]
                    for side in (True, False)
                ]
                parts = [
                    p
                    for h in halves
                    if h
                    for p in UnruledFinder(h, self.rules, self.alignment).parts()
                ]
                return [
                    p for p in parts if p.area.top < gutter.bottom and p.area.bottom > gutter.top
                ]
        return []


class _Body:
    """The lines around a seed that fit its columns. `earlier` are rows from the page before."""

    def __init__(
        self, lines: list[Line], seed: int, earlier: Sequence[Line], rules: Sequence[Box]
    ) -> None:
        self.lines, self.earlier, self._rules = lines, earlier, rules
        self._rows = [*earlier, lines[seed]]
        self._columns = columns_of(self._rows)
        self._fonts = {phrase.font for phrase in lines[seed]}
        self._steps = [
            level(b) - level(a) for a, b in pairwise(earlier[-12:]) if level(b) > level(a)
        ]
        self.end = self._grow(seed, 1) + 1
        self.start = self._grow(seed, -1)
        # The rows above may have brought the columns that later ones need.
        self.end = self._grow(self.end - 1, 1) + 1
        while self.end < len(lines) and self._ends_row(self.end, self.end - 1):
            self.end += 1
        while earlier and self.start and self._ends_row(self.start - 1, self.start):
            self.start -= 1

    def first_row(self) -> int:
        """Give the first line of data, below names that look like figures or like other rows."""
        lines, columns = self.lines[self.start : self.end], self._columns
        ruled = [
            at
            for at in range(1, len(lines))
            if rule_between(*lines[at - 1 : at + 1], columns, self._rules)
        ]
        # A line is drawn below the header, which tells nothing if one is drawn below every row.
        height = (
            ruled[0]
            if ruled and ruled[0] < MOST_HEADER_LINES and len(ruled) < len(lines) / 3 + 1
            else 0
        )
        if not self.start or self._kind(self.start - 1) != "names":
            # Among texts, the names look like any row.
            is_text = not any(column.has_figures for column in columns) and not self.earlier
            return self.start + (height if 0 < height < 4 else len(lines) > 1) * is_text
        is_closed = rule_between(self.lines[self.start - 1], lines[0], columns, self._rules)
        labels = sum(0 in met(line[0], columns) for line in lines[:height])
        return self.start + (0 if is_closed or labels > 1 else height)

    def _grow(self, last: int, way: int) -> int:
        """Take rows upwards or downwards from a line, and give the last one."""
        at = last + way
        while 0 <= at < len(self.lines) and abs(at - last) <= _MOST_LINES_BETWEEN_ROWS:
            line = self.lines[at]
            kind = self._kind(at)
            if CAPTION.match(line[0].text) or self._is_far(at, at - way, kind):
                break
            if kind == "row":
                if self._is_parted(range(last + way, at, way), way):
                    break
                self._steps += [self._step(n, n - way) for n in range(last + way, at + way, way)]
                self._take(line)
                last = at
            at += way
        return last

    def _kind(self, at: int) -> Kind:
        line, kind = self.lines[at], _kind(self.lines[at], self._columns)
        is_other_font = not self._fonts & {phrase.font for phrase in line}
        return (
            "names"
            if kind == "row"
            and is_other_font
            and not any(is_figure(p.text) or is_nothing(p.text) for p in line)
            else kind
        )

    def _take(self, line: Line) -> None:
        line = cut_at_columns(line, self._columns)
        self._rows.append(line)
        # Columns soon settle, so they are found anew only for what does not lie within one.
        spans = [column.span for column in self._columns]
        if len(self._rows) < 8 or not all(
            any(overlap(s, p) > p.width - 1 for s in spans) for p in line
        ):
            self._columns = columns_of(self._rows)

    def _step(self, one: int, other: int) -> float:
        return abs(level(self.lines[one]) - level(self.lines[other]))

    def _usual_step(self) -> float:
        steps = sorted(self._steps)
        return steps[len(steps) * 3 // 4] if steps else 0

    def _is_far(self, at: int, before: int, kind: Kind) -> bool:
        line = self.lines[at]
        is_sure = kind == "row" and sum(is_figure(phrase.text) for phrase in line) > 1
        gap = (2 * _GAP_BETWEEN_TABLES if is_sure else _GAP_BETWEEN_TABLES) + 1
        return self._step(at, before) > max(gap * line[0].height, 1.6 * self._usual_step())

    def _is_parted(self, between: range, way: int) -> bool:
        """Tell whether the lines between two rows show that they belong to different tables."""
        kinds = [self._kind(at) for at in between]
        if kinds.count("other") > 2:
            return True
        for at in (at for at, kind in zip(between, kinds, strict=True) if kind == "names"):
            line = self.lines[at]
            texts = {
                p.text
                for p in line
                for n in met(p, self._columns)[:1]
                if self._columns[n].has_figures
            }
            is_apart = self._step(at, at - 1) > 1.25 * self._step(at, at + 1) or "other" in kinds
            if len(texts) > 1 or is_apart or not self._fonts & {phrase.font for phrase in line}:
                return True
        return False

    def _ends_row(self, at: int, neighbour: int) -> bool:
        """Tell whether a line beside the outermost row is more of it, or a row without figures."""
        line, step = self.lines[at], self._step(at, neighbour)
        is_near = step < 1.1 * max(self._usual_step(), 1.3 * line[0].height)
        is_aligned = all(any(c.lines_up_with(p) for c in self._columns) for p in line)
        if not is_near or self._kind(at) == "other" or not self._fonts & {p.font for p in line}:
            return False
        if len(line) > 1:
            return is_aligned and (at > neighbour or self._kind(at) == "part")
        if 0 not in met(line[0], self._columns):
            return is_aligned and not line[0].text.isdigit()
        upper, lower = sorted((line, self.lines[neighbour]), key=level)
        is_ruled_off = rule_between(upper, lower, self._columns, self._rules)
        is_wrapped = step < 0.92 * self._usual_step() or line[0].text[0].islower()
        return is_wrapped and not is_ruled_off and not NOTE.match(line[0].text)


def _kind(line: Line, columns: Sequence[Column]) -> Kind:
    figures = names = texts = strays = 0
    phrases = cut_at_columns(line, columns)
    for phrase in phrases:
        reached = [columns[n] for n in met(phrase, columns)]
        text = phrase.text
        if len(reached) != 1:
            is_label = phrase is phrases[0] and len(reached) > 1 and not reached[-1].has_figures
            texts += is_label
            strays += bool(reached) and not is_label
            # A column that is mostly empty may show for the first time.
            figures += not reached and is_figure(text) and not is_year(text) and 0.4
        elif not reached[0].has_figures:
            texts += reached[0].lines_up_with(phrase) or (phrase is phrases[0] and 0.9)
        elif is_name(text):
            names += reached[0] is not columns[0]
        elif (
            is_year(text)
            and not reached[0].has_years
            and are_names(phrases)
            and sum(is_year(p.text) for p in phrases) > 1
        ):
            names += 1
        else:
            figures += 1
    if len(phrases) > 1 and figures + texts > 1.3 and figures > names + strays:
        return "row"
    if (
        len(phrases) > 1
        and not any(c.has_figures for c in columns)
        and texts > max(1.95, 2 * strays)
    ):
        return "row"
    if len(phrases) > 1 and figures >= 1 and not names + strays:
        return "row"
    if names and len(phrases) > 1:
        return "names"
    return "other" if strays or names else "part"


def _doubts(
    lines: Sequence[Line], start: int, end: int, cells: Sequence[Cells], columns: Sequence[Column]
) -> list[str]:
    """Name a cell that keeps to no column, and a line that looks like a row but was not taken."""
    doubts = []
    reaching = (
        cell
        for row in cells
        for n, cell in enumerate(row)
        if cell and (n or is_figure(cell.words[-1].text)) and sum(map(bool, row)) > 1
        if any(m != n and overlap(cell, columns[m].span) > cell.height for m in met(cell, columns))
    )
    if cell := next(reaching, None):
        doubts.append(
            f'"{cell.text[:60]}" reaches over several columns, and was put in one of them,'
        )
    for at, edge in ((start - 1, start), (end, end - 1)):
        if (
            0 <= at < len(lines)
            and abs(level(lines[at]) - level(lines[edge])) < 3 * lines[at][0].height
        ):
            aligned = [p for p in lines[at] if any(c.lines_up_with(p) for c in columns)]
            if len(aligned) > 1 and any(is_figure(p.text) and not is_year(p.text) for p in aligned):
                text = " ".join(phrase.text for phrase in lines[at])
                doubts.append(f'"{text[:60]}" does not fit the columns, and was left out,')
    return doubts


def _seeds(lines: Sequence[Line]) -> list[int]:
    """Give the lines that line up with their neighbours, the best first."""
    scores = {}
    for at, line in enumerate(lines):
        if len(line) > 1:
            near = [
                other
                for other in (*lines[max(at - 4, 0) : at], *lines[at + 1 : at + 5])
                if len(other) > 1
            ]
            counts = [sum(any(are_aligned(p, q) for q in other) for p in line) for other in near]
            figures = sum(is_figure(p.text) and not is_year(p.text) for p in line)
            if support := sum(count for count in counts if count > 1):
                scores[at] = support * (2 if figures else 1), -at
    return sorted(scores, key=scores.__getitem__, reverse=True)[:8]


def _names_most(header: Sequence[Line], columns: Sequence[Column]) -> bool:
    named = {
        n
        for line in header
        for p in line
        for n in met(p, columns)
        if columns[n].lines_up_with(p) or len(line) > 2
    }
    return len(named) > max(1, len(columns) / 2)


def _without_splits(columns: list[Column], header: Sequence[Line]) -> list[Column]:
    """Join neighbours that no line has both of, such as figures and the dashes in their place."""
    named = {n for line in header for name in line for n in met(name, columns)}
    kept: list[tuple[Column, bool]] = []
    for n, column in enumerate(columns):
        if kept:
            last, is_named = kept[-1]
            shares_line = any(
                abs(a.middle - b.middle) < a.height / 2 for a in last.cells for b in column.cells
            )
            is_free = not (is_named and n in named) and not (
                last.has_figures and column.has_figures
            )
            is_alike = last.has_figures == column.has_figures or not any(
                is_name(c.text) for c in (*last.cells, *column.cells)
            )
            if is_free and is_alike and not shares_line:
                both = Column.of([*last.cells, *column.cells])
                both.span = Box(last.span.left, column.span.right, 0, 0)
                kept[-1] = both, is_named or n in named
                continue
        kept.append((column, n in named))
    return [column for column, _ in kept]


def _is_prose(column: Box, gutter: Box, lines: Sequence[Line]) -> bool:
    """Tell whether a column is running text, which goes on above or below the table."""
    top, bottom = _open_stretch(gutter, lines)
    texts = [
        p for line in lines for p in line if overlap(p, column) > 0 and top < p.middle < bottom
    ]
    long = [p for p in texts if len(p.words) > _MOST_WORDS_IN_CELL]
    outside = [p for p in long if not gutter.top < p.middle < gutter.bottom]
    inside = [p for p in texts if gutter.top < p.middle < gutter.bottom]
    flowing = [p for p in inside if p in long and p.text[0].islower()]
    return len(outside) > 2 and len(flowing) > max(1, len(inside) / 3)


def _is_gutter(
    part: PagePart, at: int, gutter: Box, lines: Sequence[Line], rules: Sequence[Box]
) -> bool:
    """Tell whether the gap before a column parts two things that only stand side by side."""
    count = len(part.columns)
    if not 2 <= at <= count - 2:
        return False
    names = part.rows[0]
    if all(names[:at]) and names[:at] == names[at : 2 * at] and is_name(names[0]):
        return True
    near = [rule for rule in rules if gutter.top - 10 < rule.top < gutter.bottom + 10]
    ends = [
        sum(
            r.left < part.columns[0].right and part.columns[at - 1].left < r.right < gutter.right
            for r in near
        ),
        sum(
            gutter.left < r.left < part.columns[at].right and r.right > part.columns[-1].left
            for r in near
        ),
    ]
    has_labels = sum(is_name(row[at]) for row in part.rows) > sum(
        is_figure(row[at]) for row in part.rows
    )
    if (
        min(ends) > 0
        and has_labels
        and not any(r.left < gutter.left and r.right > gutter.right for r in near)
    ):
        return True
    # Each side has rows of its own at heights where the other has none.
    sides = [[p.centre < gutter.centre for p in line] for line in lines]
    alone = [sum(len(s) > 1 and {*s} == {side} for s in sides) for side in (True, False)]
    has_figures = all(
        any(is_figure(cell) for row in part.rows for cell in row[half])
        for half in (slice(at), slice(at, None))
    )
    if min(alone) > max(1, 0.2 * len(lines)) and has_labels and has_figures:
        return True
    gaps = sorted(b.left - a.right for a, b in pairwise(part.columns))
    follows_figures = sum(is_figure(row[at - 1]) for row in part.rows) > 1
    return (
        has_labels
        and follows_figures
        and max(alone) > 0
        and gutter.width > 2 * gaps[-2]
        and _ends_early(sides)
    )


def _ends_early(sides: list[list[bool]]) -> bool:
    """Tell whether one side has all of the first lines and none of the rest."""
    kinds = [kind for kind, _ in groupby(frozenset(side) for side in sides)]
    return len(kinds) == 2 and len(kinds[0]) == 2 and len(sides[-1]) > 1


def _open_stretch(gutter: Box, lines: Sequence[Line]) -> tuple[float, float]:
    """Give the heights between which no text crosses a gutter."""
    crossing = [p for line in lines for p in line if p.left < gutter.centre < p.right]
    top = max((p.bottom for p in crossing if p.middle < gutter.top), default=float("-inf"))
    return top, min((p.top for p in crossing if p.middle > gutter.bottom), default=float("inf"))


def _with_raised_marks(lines: list[Line]) -> list[Line]:
    """Join a line of footnote marks such as (1) to the names that they are raised beside."""
    kept: list[Line] = []
    for line in lines:
        marks = kept[-1] if kept and all(_FOOTNOTE_MARK.fullmatch(p.text) for p in kept[-1]) else []
        owners = [next((n for n, p in enumerate(line) if _is_raised(m, p)), None) for m in marks]
        if marks and None not in owners:
            mark_of = dict(zip(owners, kept.pop(), strict=True))
            line = [
                p._replace(text=f"{p.text} {mark_of[n].text}") if n in mark_of else p
                for n, p in enumerate(line)
            ]
        kept.append(line)
    return kept


def _is_raised(mark: Box, name: Box) -> bool:
    is_beside = abs(mark.left - name.right) < name.height and mark.bottom > name.top
    return is_beside and not is_figure(name.text)


def _is_table(rows: list[list[str]]) -> bool:
    """Tell a table from a list with bullets, and from prose in columns."""
    columns = [[cell for cell in cells if cell] for cells in zip(*rows, strict=True)]
    columns = [c for c in columns if len(c) > 1 and not all(map(is_bullet, c))]
    texts = [cell for cells in columns for cell in cells]
    is_prose = sum(len(text.split()) > _MOST_WORDS_IN_CELL for text in texts) > len(texts) / 3
    has_terms = any(all(text[0].isupper() for text in cells) for cells in columns)
    return len(columns) > 1 and (not is_prose or has_terms or any(map(are_figures, columns)))
