"""Finds the lines that make up an unruled PDF table.

A table grows from the line that lines up best with its neighbours, for as long as lines fit it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from flowmill_nodes._io.pdf.columns import (
    Column,
    are_aligned,
    columns_at,
    columns_of,
    cut_at_columns,
    has_digit,
    has_values,
    is_name,
    is_nothing,
    is_year,
    lines_up,
)
from flowmill_nodes._io.pdf.header import CAPTION, MOST_HEADER_LINES, NOTE, rule_between
from flowmill_nodes._io.pdf.text import AMOUNT, Box, Line, is_figure, level, overlap

# In heights of the text.
_GAP_BETWEEN_TABLES = 2.5
_MOST_LINES_BETWEEN_ROWS, _MOST_ROWS_FOR_COLUMNS = 14, 150
# What a line is to a table: a row, more of a row or a heading, names of columns, or other text.
Kind = Literal["row", "part", "names", "other"]


class Body:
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
        pairs = enumerate(pairwise(lines), 1)
        ruled = [at for at, pair in pairs if rule_between(*pair, columns, self._rules)]
        # A line is drawn below the header, which tells nothing if one is drawn below every row.
        is_telling = 0 < len(ruled) < len(lines) / 3 + 1 and ruled[0] < MOST_HEADER_LINES
        is_telling &= not any(AMOUNT.search(phrase.text) for phrase in lines[0])
        height = ruled[0] if is_telling else 0
        above = pairwise(self.lines[max(self.start - 3, 0) : self.start])
        # Between two drawn lines, years and counts are names too.
        is_enclosed = height and any(rule_between(a, b, columns, self._rules) for a, b in above)
        if not (is_enclosed or (self.start and self._kind(self.start - 1) == "names")):
            # Among texts, the names look like any row.
            is_text = not any(column.has_figures for column in columns) and not self.earlier
            return self.start + (height if 0 < height < 4 else len(lines) > 1) * is_text
        is_closed = rule_between(self.lines[self.start - 1], lines[0], columns, self._rules)
        labels = sum(0 in columns_at(line[0], columns) for line in lines[:height])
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
        line, kind = self.lines[at], kind_of(self.lines[at], self._columns)
        is_other_font = not self._fonts & {phrase.font for phrase in line}
        is_words = not any(is_figure(p.text) or is_nothing(p.text) for p in line)
        return "names" if kind == "row" and is_other_font and is_words else kind

    def _take(self, line: Line) -> None:
        line = cut_at_columns(line, self._columns)
        self._rows.append(line)
        # Columns soon settle, so they are found anew only for what does not lie within one.
        spans = [column.span for column in self._columns]
        fits = all(any(overlap(s, p) > p.width - 1 for s in spans) for p in line)
        if len(self._rows) < 8 or not fits:
            self._columns = columns_of(self._rows[-_MOST_ROWS_FOR_COLUMNS:])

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
            is_aligned = all(lines_up(p, self._columns) for p in line)
            is_apart = self._step(at, at - 1) > 1.25 * self._step(at, at + 1)
            # Words may stand in for the figures of a row, if it looks like the others.
            if is_apart or not is_aligned or not self._fonts & {phrase.font for phrase in line}:
                return True
        return False

    def _ends_row(self, at: int, neighbour: int) -> bool:
        """Tell whether a line beside the outermost row is more of it, or a row without figures."""
        line, step = self.lines[at], self._step(at, neighbour)
        is_near = step < 1.1 * max(self._usual_step(), 1.3 * line[0].height)
        is_aligned = all(lines_up(p, self._columns) for p in line)
        fonts = {phrase.font for own in self.lines[self.start : self.end] for phrase in own}
        if not is_near or self._kind(at) == "other" or not fonts & {p.font for p in line}:
            return False
        if len(line) > 1:
            is_tight = step < 1.3 * line[0].height and self._kind(at) == "part"
            return (is_aligned or is_tight) and at > neighbour
        if 0 not in columns_at(line[0], self._columns):
            return is_aligned and not line[0].text.isdigit()
        upper, lower = sorted((line, self.lines[neighbour]), key=level)
        is_ruled_off = rule_between(upper, lower, self._columns, self._rules)
        end = upper[0].right + line[0].words[0].width
        is_full = len(upper[0].words) > 3 and end > self._columns[0].span.right
        is_wrapped = step < 0.92 * self._usual_step() or line[0].text[0].islower() or is_full
        return is_wrapped and not is_ruled_off and not NOTE.match(line[0].text)


def kind_of(line: Line, columns: Sequence[Column]) -> Kind:
    """Tell what a line is to a table with these columns."""
    phrases = cut_at_columns(line, columns)
    figures = [phrase.text for phrase in phrases if is_figure(phrase.text) or is_year(phrase.text)]
    are_years = len(figures) > 1 and all(map(is_year, figures))
    fits = Counter(_fit(phrase, columns, phrase is phrases[0], are_years) for phrase in phrases)
    misfits = fits["name"] + fits["stray"]
    if len(phrases) == 1:
        return "other" if misfits else "part"
    cells = fits["figure"] + fits["text"] + fits["label"]
    # A code in front shows a row as a figure does, and a mostly empty column may be new.
    is_coded = columns[0].has_digits and has_digit(line[0].text) and lines_up(line[0], columns[:1])
    is_even = fits["new figure"] and fits["figure"] == misfits
    is_outweighed = misfits and (fits["figure"] or is_coded) and cells > 2 * misfits - is_coded
    has_figures = fits["figure"] > misfits or is_even or is_outweighed
    is_text = not any(column.has_figures for column in columns)
    if (has_figures and cells) or (is_text and fits["text"] > max(1, 2 * misfits)):
        return "row"
    return "names" if fits["name"] else "other" if misfits else "part"


def _fit(phrase: Box, columns: Sequence[Column], is_first: bool, are_years: bool) -> str:
    """Say how a phrase fits the columns. `are_years` tells that its line may name them by years."""
    reached, text = [columns[n] for n in columns_at(phrase, columns)], phrase.text
    if not reached:
        return "new figure" if is_figure(text) and not is_year(text) else ""
    if len(reached) > 1:
        return "text" if is_first and not reached[-1].has_figures else "stray"
    column = reached[0]
    if not column.has_figures:
        return "text" if column.lines_up_with(phrase) else "label" * is_first
    if is_name(text):
        return "name" * (column is not columns[0])
    return "name" if are_years and is_year(text) and not column.has_years else "figure"


def seeds(lines: Sequence[Line]) -> list[int]:
    """Give the lines that line up with their neighbours, the best first."""
    scores = {}
    for at, line in enumerate(lines):
        if len(line) > 1:
            near = *lines[max(at - 4, 0) : at], *lines[at + 1 : at + 5]
            counts = [(sum(any(are_aligned(p, q) for q in o) for p in line), o) for o in near]
            # The names line up as well as any row, but often have a type of their own.
            support = sum(n + (o[0].font == line[0].font) for n, o in counts if n > 1 and o[1:])
            if support:
                scores[at] = support * (1 + has_values([phrase.text for phrase in line])), -at
    return sorted(scores, key=scores.__getitem__, reverse=True)[:8]
