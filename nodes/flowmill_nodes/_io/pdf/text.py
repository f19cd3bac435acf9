"""Groups the letters on a PDF page into words and lines."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

# Distances are in heights of the text.
_WORD_GAP = 0.17
_MOST_MARKS = 8
_CURRENCY = r"(?:[$€£¥₹]|USD|EUR|GBP|CHF)"
_MONTH = (
    r"(?i:jan(?:uary?)?|feb(?:ruary?)?|m[aä]r(?:ch|z)?|apr(?:il)?|ma[yi]|ju(?:n[ei]?|l[yi]?)"
    r"|aug(?:ust)?|(?:sept?|nov|de[cz])(?:ember)?|o[ck]t(?:ober)?)"
)
_PLAIN = "0123456789+-−()abcdefghijklmnoprstuvwxyzABDEGHIJKLMNOPRTUVW"
RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᴬᴮᴰᴱᴳᴴᴵᴶᴷᴸᴹᴺᴼᴾᴿᵀᵁⱽᵂ"
_RAISE = str.maketrans(_PLAIN, RAISED)
_FIGURE = re.compile(
    rf"(?:[{RAISED}<>≤≥]+ ?)?[-–−+(△▲*]{{0,2}}{_CURRENCY}? ?[-–−(]?[.,]?\d(?:[\d.,:/' ‐–-]*\d)?"
    rf"[.,]? ?(?:%|{_CURRENCY}|[CD][Rr]|[AP]M|× ?10)?[-–−+)]?%?(?: ?[*†{RAISED}]+,?){{0,2}}"
    rf"|\d\d?[-‐. ]+{_MONTH}(?:[-‐. ]+\d{{2,4}})?|{_MONTH} \d\d?(?:, \d{{4}})?"
)
# What financial statements write below a year, such as £000 or $m.
UNIT = re.compile(rf"\(?{_CURRENCY} ?['’]?(?:000s?|[kmM]|bn)\)?")
AMOUNT = re.compile(r"(?<![\d.,])(?:\d{1,3}(?:[.,]\d{3})*|\d+)[.,]\d\d(?![\d.,]| ?%)")
# The dots that lead from a label to its figures.
_LEADER = re.compile(r"(?:\s?[.…_\ufffd]){4,}+\W?$")
RIGHT_TO_LEFT = "\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_RIGHT_TO_LEFT_RUN = re.compile(rf"[{RIGHT_TO_LEFT}](?:[^A-Za-z]*[{RIGHT_TO_LEFT}])?")
_DIGITS = re.compile(r"\d+(?:[.,:/-]\d+)*")
_BROKEN = re.compile(r"(?<=\w-)(?<![.,]\d\d-)\n(?=\w)(?!(?:and|or|to|und|oder|bzw)\b)")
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
    # How many letters were printed before it.
    order: int = 0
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
    return len(text) < 40 and bool(_FIGURE.fullmatch(text)) and not UNIT.fullmatch(text)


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
    return [words for line in lines if (words := _words(with_marks(sorted(line))))]


def with_marks(letters: list[Box]) -> list[Box]:
    """Set footnote marks and exponents on the line, as raised letters: 12¹ is not 121.

    The letters come as they were printed, or as they stand in a line.
    """
    if len({letter.bottom for letter in letters}) < 2:
        return letters
    runs = [letters[:1]]
    for last, letter in pairwise(letters):
        is_level = abs(letter.bottom - last.bottom) < 0.1 * last.height
        runs += [[]] * (not is_level or letter.left - last.right > last.height)
        runs[-1].append(letter)
    for one, other in pairwise(run for run in runs if any(letter.text for letter in run)):
        left, right = next(b for b in reversed(one) if b.text), next(b for b in other if b.text)
        for run, mark, base in ((one, left, right), (other, right, left)):
            size, lift = base.height, base.bottom - mark.bottom
            # A mark of full size must touch its text, or it may be a cell that stands higher.
            reach = size * (0.6 if mark.height < 0.95 * size else 0.05)
            is_beside = abs(right.left - left.right) < reach and mark.height <= size
            if is_beside and 0.22 * size < lift < 0.8 * size and len(run) <= _MOST_MARKS:
                # The endings of 1st and Mme are no marks.
                is_ending = re.search("[A-Za-z]{2}", "".join(b.text for b in run))
                texts = (b.text if is_ending else b.text.translate(_RAISE) for b in run)
                run[:] = [
                    b._replace(text=text, top=base.top, bottom=base.bottom)
                    for b, text in zip(run, texts, strict=True)
                ]
    return [*chain(*runs)]


def phrase_of(words: Sequence[Box]) -> Box:
    """Join words that stand on one line."""
    text = " ".join(word.text for word in words)
    # In the format of accountants, a minus stands at the far side of its cell.
    if text[:2] in ("- ", "− ") and len(words) == 2 and is_figure(words[1].text):
        text = text.replace(" ", "" if words[1].left - words[0].right > words[1].height else " ")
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
    return joined_lines(phrase_of(line).text for line in lines_of(letters))


def joined_lines(texts: Iterable[str]) -> str:
    """Join a cell's lines with spaces, except where a word or code was broken at its hyphen."""
    return _BROKEN.sub("", "\n".join(filter(None, texts))).replace("\n", " ").strip()


def level(line: Line) -> float:
    """Give the height at which a line stands, whatever is raised or lowered in it."""
    return sorted(box.middle for box in line)[len(line) // 2]


def style_of(text: Box) -> tuple[str, int]:
    return text.font, round(text.height)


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
    place = first.left, max(rights), min(tops), max(bottoms)
    return Box(*place, text, first.font, 0, first.order, follows_space)


def _words(letters: list[Box]) -> Line:
    words: list[tuple[list[Box], bool]] = []
    space = None
    # Letters may be set wide apart, as in headings.
    gaps = [b.left - a.right for a, b in pairwise(letters) if a.text.isalpha() and b.text.isalpha()]
    tracking = sorted(gaps)[len(gaps) // 4] if len(gaps) > 2 else 0
    tracking *= 0 < tracking < 0.4 * letters[0].height
    for letter in letters:
        if not letter.text:
            space = letter
            continue
        if words:
            word = words[-1][0]
            gap = letter.left - word[-1].right - tracking
            # Some programs leave spaces under other letters, where they part nothing.
            is_spaced = space is not None and gap > 0.4 * space.width > 0
            # A negative number may come very close to the one before it.
            is_next = letter.text in "-−" and word[-1].text.isdigit() and gap > 0.08 * letter.height
            widest = _WORD_GAP * max(letter.height, word[-1].height)
            if gap <= widest and not (is_spaced or is_next):
                word.append(letter)
                space = None
                continue
        words.append(([letter], space is not None))
        space = None
    return [_around(word, "".join(b.text for b in word), is_spaced) for word, is_spaced in words]
