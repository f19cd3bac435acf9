"""Finds the columns in lines of text that line up, and cuts lines into their cells."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from flowmill_nodes._io.pdf.text import RAISED, UNIT, Box, Line, is_figure, overlap, phrase_of

# Distances are in heights of the text.
_COLUMN_GAP = 0.75
_GAP_BETWEEN_FIGURES = 0.4
_ALIGNED = 0.25
# A cell with more words, and a phrase over three columns with more, is running text.
MOST_WORDS_IN_CELL, _MOST_WORDS_IN_CELLS = 4, 9
_THOUSANDS = re.compile(r"\D{0,2}\d{1,3} \d{3}(?:[.,]\d+)?\D{0,2}")
_SIGN = re.compile(r"[-−(]?[A-Z]{0,2}[$£€¥₹]")
_BULLET = re.compile(r"\W|\(?(?:\w{1,2}|[ivxl]+)[.)]|[ivxl]+|\(cid:\d+\)")
_DATE = re.compile(r"\d{1,4}([-./])\d\d\1\d{2,4}")
_YEAR = re.compile(rf"\(?(?:19|20)\d\d(?:[-–/]\d{{2,4}})?\D?[{RAISED}]*")
_NOTHING = re.compile(r"(?i)\W*(?:n\W?[ads]|x|nil)?\W*")


@dataclass
class Column:
    span: Box
    cells: list[Box]
    has_figures: bool
    has_years: bool = False
    # Whether most cells have a digit, as codes do.
    has_digits: bool = False

    @classmethod
    def of(cls, cells: list[Box]) -> Column:
        span = Box(min(cell.left for cell in cells), max(cell.right for cell in cells), 0, 0)
        texts = [cell.text for cell in cells]
        most = (2 * sum(map(test, texts)) > len(texts) for test in (is_year, has_digit))
        return cls(span, cells, are_figures(texts), *most)

    def lines_up_with(self, phrase: Box) -> bool:
        return any(are_aligned(phrase, cell) for cell in self.cells)


def is_year(text: str) -> bool:
    return bool(_YEAR.fullmatch(text))


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def is_sign(text: str) -> bool:
    """Tell whether a text is a currency sign, with or without a minus."""
    return bool(_SIGN.fullmatch(text))


def is_bullet(text: str) -> bool:
    return bool(_BULLET.fullmatch(text))


def is_nothing(text: str) -> bool:
    """Tell whether a text stands for a missing figure, as a dash or n.a. does."""
    return bool(_NOTHING.fullmatch(text))


@lru_cache(4096)
def is_name(text: str) -> bool:
    letters = sum(c.isalpha() and c not in RAISED for c in text)
    is_wordy = letters > max(1, sum(map(str.isdigit, text)) / 2) or bool(UNIT.fullmatch(text))
    return is_wordy and not is_figure(text) and not is_nothing(text)


def are_figures(texts: Sequence[str]) -> bool:
    return sum(map(is_figure, texts)) > sum(map(is_name, texts))


def has_values(row: Sequence[str]) -> bool:
    """Tell whether a row has figures other than years, which may be names."""
    return any(is_figure(cell) and not is_year(cell) for cell in row)


def are_aligned(one: Box, other: Box) -> bool:
    """Tell whether two texts have the same left end, right end or centre."""
    left, right = one.left - other.left, one.right - other.right
    return min(abs(left), abs(right), abs(left + right) / 2) < _ALIGNED * one.height


def is_ruler(words: Line) -> bool:
    """Tell whether a line of text only draws a line, as a row of dashes does."""
    return all(re.fullmatch(r"[-=_+|]{3,}", word.text) for word in words)


def phrases_of(words: Line, has_spaces: bool = False, borders: Sequence[float] = ()) -> Line:
    """Join the words of a line that neither a wide gap nor one of the known `borders` parts.

    On a page that `has_spaces` typed between its words, a gap without one parts cells too.
    """
    if is_ruler(words):
        return []
    groups = [[words[0]]]
    for last, word in pairwise(words):
        gap = (word.left - last.right) / max(word.height, 1)
        pair = f"{last.text} {word.text}"
        # A narrow gap may be the thin space in 1 200 or in 5 %.
        is_thin = gap < 0.3 and (_THOUSANDS.fullmatch(pair) or not word.text[0].isalnum())
        is_apart = gap > _COLUMN_GAP or (has_spaces and not (word.follows_space or is_thin))
        # Other text was printed in between, such as the next line of the cell before.
        is_apart |= last.font == word.font and word.order - last.order > len(last.text) + 4
        is_apart |= any(last.right < x < word.left for x in borders)
        # In typewriter fonts one wide space may be all that follows a date.
        is_date = len(groups[-1]) == 1 and bool(_DATE.fullmatch(last.text))
        is_apart |= gap > 0.5 and is_date and is_name(word.text)
        if is_figure(last.text) and is_figure(word.text):
            is_alone = all(is_figure(w.text) for w in groups[-1])
            is_apart |= gap > _GAP_BETWEEN_FIGURES and is_alone and not _THOUSANDS.fullmatch(pair)
        # A currency sign may stand at the far side of its column.
        is_amount = (is_figure(word.text) and not _SIGN.match(word.text)) or word.text in "-–—"
        if len(groups[-1]) == 1 and is_sign(last.text) and is_amount:
            is_apart = False
        elif word.text == "$":
            is_apart = True
        elif word.text == "." and gap < 2 * _COLUMN_GAP:
            is_apart = False
        elif last.text.endswith("..") or last.text == ".":
            is_apart |= is_figure(word.text)
        groups += [[]] * is_apart
        groups[-1].append(word)
    return [phrase for phrase in map(phrase_of, groups) if phrase.text]


def columns_of(lines: Sequence[Line]) -> list[Column]:
    """Find the columns, of which a few phrases may reach over several."""
    phrases = sorted((phrase, n) for n, line in enumerate(lines) for phrase in line)
    return [Column.of([phrase for phrase, _ in stack]) for stack in _stacks(phrases)]


def _stacks(phrases: list[tuple[Box, int]]) -> Iterator[list[tuple[Box, int]]]:
    """Part phrases, each with its line's number, at gaps that more lines keep than cross."""
    groups: list[list[tuple[Box, int]]] = []
    right = float("-inf")
    for phrase, line in phrases:
        groups += [[]] * (phrase.left >= right)
        groups[-1].append((phrase, line))
        right = max(right, phrase.right)
    for group in groups:
        by_line = sorted(group, key=lambda item: item[1])
        gaps = [(a.right, b.left) for (a, m), (b, n) in pairwise(by_line) if m == n]
        keeping, crossing = _counter(gaps), _counter([(p.left, p.right) for p, _ in group])
        xs = {round(x, 1) for start, end in gaps for x in (start + 0.2, end - 0.2)}
        gain, cut = max(((keeping(x) - crossing(x) + 1, x) for x in xs), default=(0, 0))
        if gain > 0:
            yield from _stacks([item for item in group if item[0].right <= cut])
            yield from _stacks([item for item in group if item[0].left >= cut])
        elif group:
            yield group


def _counter(spans: Sequence[tuple[float, float]]) -> Callable[[float], int]:
    """Give a function that counts the spans which have a position inside them."""
    starts, ends = (sorted(span[n] for span in spans if span[0] < span[1]) for n in (0, 1))
    return lambda x: bisect_left(starts, x) - bisect_right(ends, x)


def nearest_column(text: Box, columns: Sequence[Column]) -> int:
    return max(range(len(columns)), key=lambda n: overlap(columns[n].span, text))


def lines_up(phrase: Box, columns: Sequence[Column]) -> bool:
    return any(column.lines_up_with(phrase) for column in columns)


def columns_at(phrase: Box, columns: Sequence[Column]) -> list[int]:
    """Give the columns that a phrase reaches into."""
    left, right = phrase.left, phrase.right
    return [n for n, c in enumerate(columns) if c.span.left < right and left < c.span.right]


def cut_at_columns(line: Line, columns: Sequence[Column]) -> Line:
    """Part the phrases in which a long cell has come so close to the next that no gap shows."""
    cut = []
    for phrase in line:
        reached = columns_at(phrase, columns)
        words, starts = phrase.words, [0]
        is_prose = len(reached) > 2 and sum(is_name(w.text) for w in words) > _MOST_WORDS_IN_CELLS
        for column in () if is_prose else (columns[n] for n in reached[1:]):
            inside = [n for n, word in enumerate(words) if overlap(word, column.span) > 0]
            if inside and inside[0] > starts[-1]:
                piece = phrase_of(words[inside[0] : inside[-1] + 1])
                is_alike = column.has_figures != is_name(piece.text)
                # A heading or a sentence may have a word that lines up by chance.
                if is_alike and column.lines_up_with(piece) and (line[1:] or column.has_figures):
                    starts.append(inside[0])
        pieces = (phrase_of(words[a:b]) for a, b in pairwise([*starts, len(words)]))
        cut += [piece for piece in pieces if piece.text] if starts[1:] else [phrase]
    return cut


def cells_of(line: Line, columns: Sequence[Column]) -> list[Box | None]:
    """Put each phrase of a line into its column. Text stays where it starts."""
    cells: list[Box | None] = [None] * len(columns)
    for phrase in cut_at_columns(line, columns):
        reached = columns_at(phrase, columns)
        # A heading may start in a column of dates or numbers.
        is_heading = len(line) == 1 and reached[:1] == [0]
        texts = [n for n in reached if is_heading or not columns[n].has_figures]
        home = texts[0] if texts and not is_figure(phrase.text) else nearest_column(phrase, columns)
        before = cells[home]
        cells[home] = phrase_of([*before.words, *phrase.words]) if before else phrase
    return cells
