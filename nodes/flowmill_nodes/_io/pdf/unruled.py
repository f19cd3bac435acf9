"""Finds the tables on a PDF page whose columns are marked by nothing but gaps."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from flowmill_nodes._io.pdf.body import Body, kind_of, seeds
from flowmill_nodes._io.pdf.columns import (
    Column,
    are_figures,
    cells_of,
    columns_of,
    cut_at_columns,
    is_bullet,
    is_name,
    is_ruler,
    met,
    phrases_of,
)
from flowmill_nodes._io.pdf.doubts import misfits
from flowmill_nodes._io.pdf.gutters import is_gutter, is_prose_beside, open_stretch
from flowmill_nodes._io.pdf.header import (
    counts_columns,
    header_start,
    names_of,
    rule_between,
    with_empty_columns,
)
from flowmill_nodes._io.pdf.page import PagePart
from flowmill_nodes._io.pdf.rows import rows_of
from flowmill_nodes._io.pdf.text import (
    Box,
    Line,
    is_figure,
    level,
    lines_of,
    overlap,
    phrase_of,
    text_of,
)

_MOST_WORDS_IN_CELL = 4
_FOOTNOTE_MARK = re.compile(r"\(\w\)|\[\w\]|\w\)|[*†‡]+")
_PAGE_NUMBER = re.compile(
    r"(?i)(?:.*\b)?(?:page|seite|p[aá]gina):? \d+(?: ?(?:of|von|de|sur|/) ?\d+)?"
)


def text_lines(letters: Sequence[Box]) -> list[Line]:
    """Give the phrases of each line, without the page's number."""
    words = lines_of(letter for letter in letters if not letter.turn)
    close = [
        b.follows_space for w in words for a, b in pairwise(w) if b.left - a.right < b.height / 2
    ]
    has_spaces = sum(close) > 0.8 * len(close)
    # A row of dashes with gaps shows the columns, from the names above it down.
    rulers = {n - 1: w for n, w in enumerate(words) if len(w) > 2 and is_ruler(w)}
    lines, borders = list[Line](), list[float]()
    for n, line in enumerate(words):
        if ruler := rulers.get(n):
            borders = [(a.right + b.left) / 2 for a, b in pairwise(ruler)]
        lines += filter(None, [phrases_of(line, has_spaces, borders)])
    lines = _with_raised_marks(lines)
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
            for seed in seeds(lines):
                body = Body(lines, seed, (), self.rules)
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
            if (
                is_alike
                and fitting > max(1, 0.6 * len(phrases))
                and kind_of(line, columns) == "row"
            ):
                read = self._part(Body(lines, seed, earlier.lines, self.rules))
                return replace(read[0], is_continued=True) if read else None
        return None

    def _part(self, body: Body) -> tuple[PagePart, int] | None:
        """Give a body with its header as a part, and the line at which that starts."""
        lines, rules = body.lines, self.rules
        first = body.first_row()
        columns = columns_of(
            [*body.earlier, *(line for line in lines[first : body.end] if len(line) > 1)]
        )
        if len(columns) < 2:
            return None
        start = header_start(lines, first, columns, rules)
        if start < first and counts_columns([phrase.text for phrase in lines[start]]):
            first, start = start, header_start(lines, start, columns, rules)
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
        part.doubts = misfits(lines, start, body.end, cells, columns)
        top = lines[end][0].top
        turned = (b for b in self.letters if b.turn and top < b.middle < area.bottom)
        if text := text_of([b for b in turned if area.left < b.centre < area.right]):
            part.doubts.append(
                f'"{text[:60]}" is written sideways among the rows, and was left out,'
            )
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
        named = upper[: max(n for n, above in enumerate(upper, 1) if len(above) > 1)]
        is_ruled_off = len(named) < 3 and rule_between(named[-1], line, columns, self.rules)
        if is_label or (is_ruled_off and len(line) < len(columns) / 2):
            return True
        reached = [n for phrase in line for n in met(phrase, columns)[:1]]
        is_whole = len(upper[-1]) == len(columns) and 0 in met(upper[-1][0], columns)
        steps = level(line) - level(upper[-1]), level(below) - level(line)
        if 0 in reached and is_whole:
            # Below a whole header, a line like the next is a row with words for figures.
            is_alike = line[0].font == below[0].font and not line[0].text[0].islower()
            return is_alike and steps[0] > 0.95 * steps[1]
        if any(columns[n].has_figures for n in reached if n):
            return False
        is_other_font = line[0].font not in {p.font for above in named for p in above}
        return is_other_font or (len(line) == 1 and steps[1] < 1.05 * steps[0])

    def _with_turned_names(
        self, header: list[Line], below: Line, columns: Sequence[Column]
    ) -> list[Line]:
        """Add the names that are written upwards, as a line of their own."""
        top = level(below) - 25 * below[0].height
        turned = [b for b in self.letters if b.turn and top < b.middle < below[0].top]
        left, right = columns[0].span.left, columns[-1].span.right
        names = []
        # A line of turned text is as wide as its letters are high.
        for _, same in groupby(turned, lambda b: round(b.centre)):
            letters = list(same)
            place = below[0]._replace(left=letters[0].left, right=letters[0].right)
            is_close = below[0].top - max(b.bottom for b in letters) < 5 * place.height
            if is_close and left < place.centre < right and (text := text_of(letters)):
                names.append(phrase_of([place._replace(text=text)]))
        return [*header, sorted(names)] if names else header

    def _side_by_side(
        self, part: PagePart, own: Sequence[Line], lines: Sequence[Line]
    ) -> list[PagePart]:
        """Read a part again in two halves, if it is two tables, or a table beside running text."""
        for at, (left, right) in enumerate(pairwise(part.columns), 1):
            gutter = Box(left.right, right.left, part.area.top, part.area.bottom)
            outer = {1: part.columns[0], len(part.columns) - 1: part.columns[-1]}.get(at)
            is_beside_prose = outer and is_prose_beside(outer, gutter, lines)
            if is_beside_prose or is_gutter(part, at, gutter, own, self.rules):
                top, bottom = open_stretch(gutter, lines)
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
    terms = [c for c in columns if len(c) > 0.7 * len(rows) and not any(t[0].islower() for t in c)]
    has_terms = any(
        all(is_name(t) and len(t.split()) < 3 * _MOST_WORDS_IN_CELL for t in c) for c in terms
    )
    return len(columns) > 1 and (not is_prose or has_terms or any(map(are_figures, columns)))
