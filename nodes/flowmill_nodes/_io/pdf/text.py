"""Groups the letters on a PDF page into words and lines."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

# Distances are in heights of the text.
_WORD_GAP = 0.17
_MOST_MARKS = 40
_CURRENCY = r"(?:[$€£¥₹]|USD|EUR|GBP|CHF)"
_MONTH = r"(?i:jan|feb|m[aä]r|apr|ma[yi]|ju[nl]|aug|sept?|o[ck]t|nov|de[cz])"
_FIGURE = re.compile(
    rf"[-–−+(△▲<*]{{0,2}}{_CURRENCY}? ?[-–−(]?[.,]?\d(?:[\d.,:/' ‐–-]*\d)?[.,]?"
    rf" ?(?:%|{_CURRENCY}|[CD][Rr])?[-–−+)]?%?[*†⁰¹²³⁴-⁹]{{0,3}}"
    rf"|\d\d?[-‐. ]+{_MONTH}(?:[-‐. ]+\d{{2,4}})?|{_MONTH} \d\d?(?:, \d{{4}})?"
)
AMOUNT = re.compile(r"(?<![\d.,])(?:\d{1,3}(?:[.,]\d{3})*|\d+)[.,]\d\d(?![\d.,]| ?%)")
# The dots that lead from a label to its figures.
_LEADER = re.compile(r"(?:\s?[.…_\ufffd]){4,}+\W?$")
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
RIGHT_TO_LEFT = "\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_RIGHT_TO_LEFT_RUN = re.compile(rf"[{RIGHT_TO_LEFT}](?:[^A-Za-z]*[{RIGHT_TO_LEFT}])?")
_DIGITS = re.compile(r"\d+(?:[.,:/-]\d+)*")
_MIRRORED = str.maketrans("()[]", ")(][")


class Box(NamedTuple):
    """A letter, a word, a phrase or a drawn line, and where it stands. A space has no text."""

    left: float
    right: float
    top: float
    bottom: float
    text: str = ""
    font: str = ""
    # For a letter, 1 if it reads upwards and -1 if it reads downwards.
    turn: int = 0
    # For a word, whether a space was typed before it.
    follows_space: bool = False
    # For a phrase, its words.
    words: tuple[Box, ...] = ()

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2


# The words or phrases of one line of text, from left to right.
Line = list[Box]


@lru_cache(4096)
def is_figure(text: str) -> bool:
    """Tell whether a text is a number, an amount or a date."""
    return len(text) < 40 and bool(_FIGURE.fullmatch(text))


def lines_of(letters: Iterable[Box]) -> list[Line]:
    """Give the words of each line, from top to bottom."""
    lines: list[list[Box]] = []
    tallest = None
    for letter in sorted(letters, key=lambda letter: letter.top + letter.bottom):
        low, high = sorted((letter.height, tallest.height)) if tallest else (0, 0)
        # A large initial stands beside several lines.
        if tallest and letter.middle - tallest.middle <= min(0.45 * high, 0.8 * low):
            lines[-1].append(letter)
            tallest = letter if letter.height > 1.1 * tallest.height else tallest
        else:
            lines.append([tallest := letter])
    for upper, lower in pairwise(lines):
        if _are_raised(upper, lower):
            lower += upper
            upper.clear()
    return [words for line in lines if (words := _words(sorted(line)))]


def _are_raised(marks: list[Box], line: list[Box]) -> bool:
    """Tell whether letters are only the exponents and footnote marks of the line below."""
    if marks[0].bottom < line[-1].top + 0.3 * line[-1].height or len(marks) > _MOST_MARKS:
        return False
    size = max(letter.height for letter in line)
    return all(
        mark.height < 0.85 * size
        and any(0 < mark.left - b.left < 3 * size for b in line if b.text)
        and not any(overlap(mark, b) > mark.width / 2 for b in line if b.text)
        for mark in marks
        if mark.text
    )


def phrase_of(words: Sequence[Box]) -> Box:
    """Join words that stand on one line."""
    text = " ".join(word.text for word in words)
    if not text.isascii():
        text = _RIGHT_TO_LEFT_RUN.sub(_in_reading_order, text)
    if (label := _LEADER.sub("", text)) != text:
        words = words[: len(label.split())] or words
    return _around(words, label)._replace(words=tuple(words))


def text_of(letters: Sequence[Box]) -> str:
    """Give a cell's text on one line."""
    turns = {letter.turn for letter in letters if letter.text}
    if turns == {1}:
        letters = [Box(-b.bottom, -b.top, b.left, b.right, b.text) for b in letters]
    elif turns == {-1}:
        letters = [Box(b.top, b.bottom, -b.right, -b.left, b.text) for b in letters]
    return " ".join(phrase_of(line).text for line in lines_of(letters)).strip()


def level(line: Line) -> float:
    """Give the height at which a line stands, whatever is raised or lowered in it."""
    return sorted(box.middle for box in line)[len(line) // 2]


def overlap(one: Box, other: Box) -> float:
    """Give the width that two boxes share, or the gap between them as a negative number."""
    return min(one.right, other.right) - max(one.left, other.left)


def are_adjacent(one: Box, other: Box, margin: float = 0) -> bool:
    """Tell whether two areas overlap, or one is at most `margin` below the other."""
    gap = max(one.top, other.top) - min(one.bottom, other.bottom)
    return overlap(one, other) > 0 and gap < margin


def _in_reading_order(run: re.Match[str]) -> str:
    text = _DIGITS.sub(lambda digits: digits[0][::-1], run[0][::-1])
    return unicodedata.normalize("NFKC", text).translate(_MIRRORED)


def _around(boxes: Sequence[Box], text: str, follows_space: bool = False) -> Box:
    _, rights, tops, bottoms, *_ = zip(*boxes, strict=True)
    first = boxes[0]
    return Box(first.left, max(rights), min(tops), max(bottoms), text, first.font, 0, follows_space)


def _words(letters: list[Box]) -> Line:
    words: list[tuple[list[Box], bool]] = []
    space = None
    for letter in letters:
        if not letter.text:
            space = letter
            continue
        if words:
            word = words[-1][0]
            gap = letter.left - word[-1].right
            # Some programs leave spaces under other letters, where they part nothing.
            is_spaced = space is not None and gap > 0.4 * space.width > 0
            # A negative number may come very close to the one before it.
            is_next = letter.text in "-−" and word[-1].text.isdigit() and gap > 0.08 * letter.height
            is_raised = letter.height < 0.85 * word[0].height and letter.middle < word[0].middle - 1
            is_next |= is_raised and letter.text == "("
            widest = _WORD_GAP * max(letter.height, word[-1].height)
            if gap <= widest and not (is_spaced or is_next):
                # 12 with the footnote 1 is not 121.
                if is_raised:
                    letter = letter._replace(text=letter.text.translate(_RAISED))
                word.append(letter)
                space = None
                continue
        words.append(([letter], space is not None))
        space = None
    return [_around(word, "".join(b.text for b in word), is_spaced) for word, is_spaced in words]
