"""Finds the tables on a PDF page whose columns are marked by nothing but gaps."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, pairwise, product

from flowmill_nodes._io.pdf.body import Body, kind_of, seeds
from flowmill_nodes._io.pdf.columns import (
    MOST_WORDS_IN_CELL,
    Column,
    are_figures,
    cells_of,
    columns_at,
    columns_of,
    cut_at_columns,
    is_bullet,
    is_name,
    is_ruler,
    lines_up,
    phrases_of,
)
from flowmill_nodes._io.pdf.doubts import unclear_columns, unclear_header, unclear_rows
from flowmill_nodes._io.pdf.gutters import is_gutter, is_prose_beside, open_stretch
from flowmill_nodes._io.pdf.header import header_start, names_of, rule_between, with_empty_columns
from flowmill_nodes._io.pdf.page import Doubt, PagePart
from flowmill_nodes._io.pdf.rows import rows_of
from flowmill_nodes._io.pdf.text import (
    Box,
    Line,
    are_adjacent,
    is_figure,
    level,
    lines_of,
    overlap,
    phrase_of,
    text_of,
)

_ROWS_TO_LINE_UP_WITH = 60
_PAGE_NUMBER = re.compile(
    r"(?i)(?:.*\b)?(?:page|seite|p[aá]gina):? \d+(?: ?(?:of|von|de|sur|/) ?\d+)?"
)


def text_lines(letters: Sequence[Box]) -> list[Line]:
    """Give the phrases of each line, without the page's number."""
    words = lines_of(letter for letter in letters if not letter.turn)
    pairs = (pair for line in words for pair in pairwise(line))
    close = [b for a, b in pairs if b.left - a.right < b.height / 2 and a.text[-1].isalpha()]
    has_spaces = sum(word.follows_space for word in close) > 0.7 * len(close)
    # A row of dashes with gaps shows the columns, from the names above it down.
    rulers = {n - 1: w for n, w in enumerate(words) if len(w) > 2 and is_ruler(w)}
    lines, borders = list[Line](), list[float]()
    for n, line in enumerate(words):
        if ruler := rulers.get(n):
            borders = [(a.right + b.left) / 2 for a, b in pairwise(ruler)]
        lines += filter(None, [phrases_of(line, has_spaces, borders)])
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
            fitting = sum(lines_up(phrase, columns) for phrase in phrases)
            is_alike = line[0].font in fonts or any(is_figure(phrase.text) for phrase in phrases)
            is_aligned = fitting > max(1, 0.6 * len(phrases))
            if is_alike and is_aligned and kind_of(line, columns) == "row":
                read = self._part(Body(lines, seed, earlier.lines, self.rules))
                return replace(read[0], is_continued=True) if read else None
        return None

    def _part(self, body: Body) -> tuple[PagePart, int] | None:
        """Give a body with its header as a part, and the line at which that starts."""
        lines, rules = body.lines, self.rules
        first = body.first_row()
        full = [*body.earlier, *(line for line in lines[first : body.end] if len(line) > 1)]
        columns = columns_of(full)
        if len(columns) < 2:
            return None
        start = header_start(lines, first, columns, rules)
        if body.earlier and not _names_most(lines[start:first], columns):
            start = first
        end = first
        while end > start and self._is_in_body(lines[start:end], lines[end], columns):
            end -= 1
        header = self._with_turned_names(lines[start:end], lines[end], columns)
        columns = with_empty_columns(header, columns) if header else columns
        columns = _without_splits(columns, header)
        own = [rule.top for rule in rules if 2 * len(columns_at(rule, columns)) > len(columns)]
        cells = [cells_of(line, columns) for line in lines[end : body.end]]
        rows = rows_of(cells, own, self.alignment)
        grid = [names_of(header, columns, rules), *rows.rows] if header else rows.rows
        if not body.earlier and not _is_table(grid):
            return None
        spans = [column.span for column in columns]
        top, bottom = lines[start][0].top, lines[body.end - 1][0].bottom
        area = Box(spans[0].left, spans[-1].right, top, bottom)
        part = PagePart(area, spans, grid, False, full[-_ROWS_TO_LINE_UP_WITH:], bool(header))
        part.alignment, part.unclear_lines = rows.alignment, rows.unclear_lines
        part.doubts = [*unclear_columns(cells, columns), *unclear_rows(rows.lines)]
        part.doubts += () if body.earlier else unclear_header(header, grid[0], columns)
        turned = (b for b in self.letters if b.turn and lines[end][0].top < b.middle < bottom)
        if text := text_of([b for b in turned if area.left < b.centre < area.right]):
            part.doubts.append(Doubt("cells", f'"{text[:60]}" runs sideways, and was left out'))
        if rows.is_stacked:
            part.doubts.append(Doubt("rows", "each row has several lines, which were joined"))
        return part, start

    def _is_in_body(self, header: Sequence[Line], below: Line, columns: Sequence[Column]) -> bool:
        """Tell whether the line above the first figures is a heading or the start of a cell."""
        *upper, line = header
        if not any(len(above) > 1 for above in upper):
            return False
        is_label = len(line) == 1 and line[0].left < columns[0].span.right
        named = upper[: max(n for n, above in enumerate(upper, 1) if len(above) > 1)]
        if rule_between(line, below, columns, self.rules):
            is_like_rows = named[-1][0].font != line[0].font == below[0].font
            is_like_rows &= line[0].text[0].isalpha()
            return is_label and (is_like_rows or rule_between(upper[-1], line, columns, self.rules))
        is_ruled_off = len(named) < 3 and rule_between(named[-1], line, columns, self.rules)
        if is_label or (is_ruled_off and len(line) < len(columns) / 2):
            return True
        reached = [n for phrase in line for n in columns_at(phrase, columns)[:1]]
        is_whole = len(upper[-1]) == len(columns) and 0 in columns_at(upper[-1][0], columns)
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
                halves: tuple[list[Box], list[Box]] = [], []
                for letter in letters:
                    halves[letter.centre >= gutter.centre].append(letter)
                parts = chain(*(replace(self, letters=half).parts() for half in halves if half))
                return [p for p in parts if are_adjacent(p.area, part.area)]
        return []


def _names_most(header: Sequence[Line], columns: Sequence[Column]) -> bool:
    """Tell whether lines have a name for most columns."""
    names = (p for line in header for p in line if len(line) > 2 or lines_up(p, columns))
    return len({n for name in names for n in columns_at(name, columns)}) > max(1, len(columns) / 2)


def _without_splits(columns: list[Column], header: Sequence[Line]) -> list[Column]:
    """Join neighbours that no line has both of, such as figures and the dashes in their place."""
    kept = columns[:1]
    for column in columns[1:]:
        last, cells = kept[-1], [*kept[-1].cells, *column.cells]
        named = [any(overlap(p, c.span) > 0 for p in chain(*header)) for c in (last, column)]
        # Nameless dashes in front of figures are their minus signs.
        are_signs = named == [False, True] and {cell.text for cell in last.cells} <= {"-", "−"}
        has_figures = last.has_figures + column.has_figures
        are_unlike = has_figures > 1 or (has_figures and any(is_name(c.text) for c in cells))
        pairs = product(last.cells, column.cells)
        share_line = any(abs(a.middle - b.middle) < a.height / 2 for a, b in pairs)
        if (all(named) or are_unlike or share_line) and not (are_signs and column.has_figures):
            kept.append(column)
        else:
            kept[-1] = replace(Column.of(cells), span=Box(last.span.left, column.span.right, 0, 0))
    return kept


def _is_table(rows: list[list[str]]) -> bool:
    """Tell a table from a list with bullets, and from prose in columns."""
    columns = [[cell for cell in cells if cell] for cells in zip(*rows, strict=True)]
    columns = [c for c in columns if len(c) > 1 and not _are_marks(c)]
    texts = [cell for cells in columns for cell in cells]
    is_prose = sum(len(text.split()) > MOST_WORDS_IN_CELL for text in texts) > len(texts) / 3
    has_terms = any(len(c) > 0.7 * len(rows) and all(map(_is_term, c)) for c in columns)
    return len(columns) > 1 and (not is_prose or has_terms or any(map(are_figures, columns)))


def _are_marks(texts: list[str]) -> bool:
    """Tell whether texts are the bullets of a list or the marks of footnotes."""
    marks = sum(is_bullet(text) or (texts[0] == "*" and len(text) == 1) for text in texts)
    return marks > 0.7 * len(texts)


def _is_term(text: str) -> bool:
    """Tell whether a text may name a row, as a line cut out of a paragraph does not."""
    most_words = MOST_WORDS_IN_CELL * (3 if text[0].isupper() else 1)
    return is_name(text) and not text[0].islower() and len(text.split()) < most_words
