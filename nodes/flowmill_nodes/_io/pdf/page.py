"""What a reader sees on a PDF page: letters and drawn lines, and the parts of tables among them."""

from __future__ import annotations

import re
import unicodedata
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
from pdfminer.pdftypes import dict_value, list_value, resolve1, stream_value
from pdfminer.psparser import LIT
from pdfplumber.page import Page
from pdfplumber.table import merge_edges
from pdfplumber.utils.geometry import get_bbox_overlap, obj_to_bbox, obj_to_edges, rect_to_edges

from flowmill_nodes._io.pdf.text import RIGHT_TO_LEFT, Box, Line, overlap, with_marks

# In points. Lines that are closer are one line.
NEAR = 3
# A page with more lines or shaded areas is a drawing, and searching it would take minutes.
_MOST_LINES, _MOST_AREAS = 1500, 6000
# Stamps and page numbers may be text on a scan.
_MOST_LETTERS_ON_SCAN = 100
_LEAST_STAMP = 30
_LEAST_BARS = 6
_TYPED_RULE = re.compile(r"[|+]?(?:[-=]{3,}[|+]?)++")
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_RIGHT_TO_LEFT = re.compile(f"[{RIGHT_TO_LEFT}]")
_INVISIBLE_TEXT = re.compile(rb"\b3 Tr\b")
_WHITE = ((1,), (1, 1, 1), (0, 0, 0, 0))

# An object as pdfplumber gives it.
Shape = dict[str, Any]


@dataclass
class PageContent:
    number: int
    letters: list[Box]
    # The visible straight lines, with the borders of shaded areas.
    edges: list[Shape]
    # A picture of a page, without or with the text that a program has recognised in it.
    is_scan: bool = False
    is_recognised: bool = False
    # Whether text was typed onto the page, into a form's fields or as a note.
    has_typed_text: bool = False
    is_damaged: bool = False

    @property
    def rules(self) -> list[Box]:
        """Give the horizontal lines, from top to bottom."""
        across = (edge for edge in self.edges if edge["orientation"] == "h")
        rules = (Box(edge["x0"], edge["x1"], edge["top"], edge["top"]) for edge in across)
        return sorted(rules, key=lambda rule: rule.top)


class Doubt(NamedTuple):
    """A reason why a table may have been misread. `doubts` lists the subjects."""

    subject: str
    text: str


@dataclass
class PagePart:
    """As much of a table as stands on one page."""

    area: Box
    columns: list[Box]
    rows: list[list[str]]
    is_ruled: bool
    # The lines of an unruled table's rows, which the rows on the next page line up with.
    lines: Sequence[Line] = ()
    # Whether the first row is known to hold names.
    has_header: bool = False
    # Whether it was found by lining up with the page before.
    is_continued: bool = field(default=False, kw_only=True)
    # Whether it may be a letterhead or two addresses, on a page with a table of figures.
    is_aside: bool = field(default=False, kw_only=True)
    # Where a row's figures stand beside a cell of several lines, if the page shows it.
    alignment: str = ""
    # Lines of wrapped cells that may as well belong to the row below as to the row above.
    unclear_lines: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)


def read_page(page: Page) -> PageContent:
    is_damaged = any(map(_is_damaged, page.page_obj.contents))
    page = _upright(page)
    letters, typed = _without_typed_frame(_letters(page.chars))
    pictured = sum(image["width"] * image["height"] for image in page.images)
    is_covered = pictured > page.width * page.height / 2
    content = PageContent(page.page_number, letters, _visible_edges(page, typed))
    if pictured and (not letters or (is_covered and len(letters) < _MOST_LETTERS_ON_SCAN)):
        content = PageContent(page.page_number, [], [], is_scan=True)
    elif is_covered:
        streams = map(stream_value, page.page_obj.contents)
        content.is_recognised = "GlyphLess" in letters[0].font or any(
            _INVISIBLE_TEXT.search(stream.get_data()) for stream in streams
        )
    content.has_typed_text = any(map(_is_typed, list_value(page.page_obj.annots or [])))
    content.is_damaged = is_damaged
    page.close()
    return content


def _is_damaged(contents: object) -> bool:
    """Tell whether a packed stream is broken, of which pdfminer would read what it can."""
    stream = stream_value(contents)
    packed = stream.rawdata if resolve1(stream.get("Filter")) is LIT("FlateDecode") else None
    try:
        zlib.decompressobj().decompress(b"" if stream.decipher else packed or b"")
    except zlib.error:
        return True
    return False


def _is_typed(annotation: object) -> bool:
    fields = dict_value(annotation)
    value = resolve1(fields.get("Contents" if fields.get("Subtype") is LIT("FreeText") else "V"))
    return isinstance(value, bytes) and bool(value.strip())


def _upright(page: Page) -> Page:
    """Turn a page whose text mostly runs up, down or upside down."""
    turns = Counter(_angle(char) for char in page.chars)
    turn = max(turns, key=turns.__getitem__, default=0)
    if not turn:
        return page
    page.close()
    source = page.page_obj
    source.attrs["Rotate"] = source.rotate = (source.rotate + turn) % 360
    return Page(page.pdf, source, page.page_number)


def _angle(char: Shape) -> int:
    across, up, _, height = char["matrix"][:4]
    if abs(up) > abs(across):
        return 90 if up > 0 else 270
    return 180 if across < 0 and height < 0 else 0


def _letters(chars: Sequence[Shape]) -> list[Box]:
    letters: list[Box] = []
    for char in _without_padding(chars):
        across, up = map(abs, char["matrix"][:2])
        # A watermark runs aslant over the cells.
        if min(across, up) > 0.2 * max(across, up) and char["height"] > 20:
            continue
        text = char["text"].strip()
        if not text.isascii():
            text = text.translate(_LIGATURES)
            # Such a ligature is turned round again with its line.
            text = text[::-1] if _RIGHT_TO_LEFT.match(text) else text
        turn = {90: 1, 270: -1}.get(_angle(char), 0) if up else 0
        # The box of a slanted letter reaches over the next one.
        slant = abs(char["matrix"][2] / char["matrix"][3]) if not up and char["matrix"][3] else 0
        right = max(char["x0"], char["x1"] - slant * char["height"])
        # Some fonts, such as Cambria, declare their letters to be lines below where they stand.
        descent = char["matrix"][5] - char["y0"]
        lift = descent - char["height"] / 4 if not up and descent > char["height"] > 0 else 0
        place = char["x0"], right, char["top"] - lift, char["bottom"] - lift
        letters.append(Box(*place, text, char["fontname"], turn, len(letters)))
    return with_marks(_without_copies(_without_overflow(_without_stamps(letters))))


def _without_padding(chars: Sequence[Shape]) -> Iterator[Shape]:
    """Leave out white letters in a word of dark ones, with which authors line up figures."""
    for _, line in groupby(chars, lambda char: (char["text"].isspace(), char["top"])):
        runs = [list(run) for _, run in groupby(line, _is_white_letter)]
        for n, run in enumerate(runs):
            gaps = (b[0]["x0"] - a[-1]["x1"] for a, b in pairwise(runs[max(n - 1, 0) : n + 2]))
            is_padding = len(run) < 5 and any(abs(gap) < 0.5 for gap in gaps)
            yield from () if is_padding and _is_white_letter(run[0]) else run


def _is_white_letter(char: Shape) -> bool:
    return _is_white(char["non_stroking_color"]) and char.get("ncs") != "Separation"


def _without_stamps(letters: list[Box]) -> list[Box]:
    """Leave out text in a very large type that is printed across other text, such as COPY."""
    large = [letter for letter in letters if letter.height > _LEAST_STAMP][:_MOST_LETTERS_ON_SCAN]
    covered = Counter(
        (stamp.top, stamp.bottom)
        for stamp in large
        for b in letters
        if stamp.left < b.centre < stamp.right and abs(b.middle - stamp.middle) < stamp.height / 3
        if b.text and 2.5 * b.height < stamp.height
    )
    return [b for b in letters if covered[b.top, b.bottom] < 3] if covered else letters


def _without_copies(letters: list[Box]) -> list[Box]:
    """Give each letter once, although bold type is often the same letter printed twice."""
    kept: list[Box] = []
    places: dict[tuple[str, int, int], Box] = {}
    for letter in letters:
        # Places are two points wide, so a letter within one point is in one of four.
        x, y, text = int(letter.left - 1) // 2, int(letter.top - 1) // 2, letter.text
        for place in ((text, x, y), (text, x + 1, y), (text, x, y + 1), (text, x + 1, y + 1)):
            if (other := places.get(place)) and _is_copy(letter, other):
                break
        else:
            places[text, int(letter.left) // 2, int(letter.top) // 2] = letter
            kept.append(letter)
    return kept


def _is_copy(letter: Box, other: Box) -> bool:
    is_level = abs(other.top - letter.top) <= letter.height / 4
    shift = abs(other.left - letter.left) + abs(other.right - letter.right)
    return is_level and shift <= letter.width


def _without_overflow(letters: list[Box]) -> list[Box]:
    """Narrow a text that runs on under the next cell's, so that their letters do not mix."""
    start = 0
    for at in range(1, len(letters)):
        last, letter = letters[at - 1], letters[at]
        size, step = letter.height, letter.left - last.right
        is_level = abs(letter.top - last.top) < 0.45 * size and not letter.turn
        is_back = step < -0.2 * size and letter.text.isalnum() and last.text.isalnum()
        if is_level and -0.8 * size < step < size and not is_back:
            continue
        if is_level and step < 0 and letter.text:
            letters[start:at] = _narrowed(letters[start:at], letters[at : at + 3])
        start = at
    return letters


def _narrowed(run: list[Box], following: list[Box]) -> list[Box]:
    """Make a run of letters end before the following ones, if those are printed over it."""
    covering, inked = following[0], [letter for letter in run if letter.text]
    size = covering.height
    # Within a word, a ligature may reach a little way under the next letter.
    if covering.text.islower() and inked and covering.left > inked[-1].left - size / 2:
        return run
    # A copy in bold has the same letters, and a footnote mark is smaller.
    covered = [(a, b) for a in following if a.text for b in inked if overlap(a, b) > 0.15 * size]
    if all(a.text == b.text or a.height < 0.8 * b.height for a, b in covered):
        return run
    starts = [b.left for a, b in pairwise(inked) if b.left - a.right > size / 2]
    left = max((x for x in [inked[0].left, *starts] if x < covering.left - 2 * size), default=None)
    if left is None:
        return run
    scale = (covering.left - size - left) / (inked[-1].right - left)

    def moved(x: float) -> float:
        return min(x, left + (x - left) * scale)

    return [letter._replace(left=moved(letter.left), right=moved(letter.right)) for letter in run]


def _without_typed_frame(letters: list[Box]) -> tuple[list[Box], list[Shape]]:
    """Turn the bars and dashes with which a printout frames its cells into lines."""
    if sum(letter.text == "|" for letter in letters) < _LEAST_BARS:
        return letters, []
    lines = defaultdict(list)
    for letter in sorted(b for b in letters if b.text):
        lines[round(letter.top)].append(letter)
    marks, edges = set[Box](), []
    for line in lines.values():
        text = "".join(letter.text for letter in line)
        bars = [b for b in line if b.text == "|"] if text[0] == text[-1] == "|" else []
        # A bar reaches the middle of the next line, where dashes stand.
        reach = 1.3 * line[0].height
        places = [(b.centre, b.centre, b.middle - reach, b.middle + reach) for b in bars]
        marks.update(bars)
        if _TYPED_RULE.fullmatch(text):
            places.append((line[0].centre, line[-1].centre, line[0].middle, line[0].middle))
            marks.update(line)
        for x0, x1, top, bottom in places:
            ends = {"x0": x0, "x1": x1, "top": top, "doctop": top, "bottom": bottom}
            size = {"width": x1 - x0, "height": bottom - top, "object_type": "line"}
            edges.append(ends | size | {"orientation": "h" if top == bottom else "v"})
    if sum(mark.text == "|" for mark in marks) < _LEAST_BARS:
        return letters, []
    return [letter for letter in letters if letter not in marks], edges


def _visible_edges(page: Page, typed: list[Shape]) -> list[Shape]:
    areas, edges, white = [], list(typed), []
    for shape in [*page.lines, *page.curves, *page.rects]:
        is_thin = min(shape["width"], shape["height"]) < NEAR
        colour = shape["stroking_color" if shape["stroke"] else "non_stroking_color"]
        # Letters may be drawn as shapes, which are no lines.
        is_stem = 1 < shape["width"] < NEAR < shape["height"] < 3 * NEAR
        if is_stem or (len(shape["pts"]) > 5 and max(shape["width"], shape["height"]) < 4 * NEAR):
            continue
        if shape["object_type"] == "rect" and not (shape["stroke"] or is_thin):
            areas.append(shape)
        # A single 1 may also mean a spot colour at full strength, as lines often have.
        elif _is_white(colour) and colour not in (1, (1,), [1]):
            white.append(shape)
        else:
            edges += obj_to_edges(shape)
    # White lines show only on a coloured ground.
    if any(
        not _is_white(a["non_stroking_color"]) and _touches(a, s) for a in areas[:50] for s in white
    ):
        edges += [edge for shape in white for edge in obj_to_edges(shape)]
    edges += _borders(areas) if 0 < len(areas) <= _MOST_AREAS else []
    straight = [e for e in edges if e["orientation"] and min(e["width"], e["height"]) < NEAR]
    lines = merge_edges(straight, NEAR, NEAR, NEAR, NEAR) if straight else []
    lines = [line for line in lines if max(line["width"], line["height"]) > NEAR]
    return lines if len(lines) <= _MOST_LINES else []


def _is_white(colour: object) -> bool:
    return (tuple(colour) if isinstance(colour, list | tuple) else (colour,)) in _WHITE


def _touches(one: Shape, other: Shape) -> bool:
    return get_bbox_overlap(obj_to_bbox(one), obj_to_bbox(other)) is not None


def _borders(areas: list[Shape]) -> list[Shape]:
    """Give the sides of shaded areas at which the colour changes."""
    shades: dict[str, int] = {"white": 0}
    sides = [side for area in areas for side in rect_to_edges(area)]
    x = np.array([(side["x0"] + side["x1"]) / 2 for side in sides])
    y = np.array([(side["top"] + side["bottom"]) / 2 for side in sides])
    is_across = np.array([side["orientation"] == "h" for side in sides])
    xs, ys = np.array([x - ~is_across, x + ~is_across]), np.array([y - is_across, y + is_across])
    colours = np.zeros(xs.shape, int)
    for area in areas:
        colour = area["non_stroking_color"]
        inside = (area["x0"] <= xs) & (xs <= area["x1"]) & (area["top"] <= ys)
        shade = shades.setdefault("white" if _is_white(colour) else str(colour), len(shades))
        colours[inside & (ys <= area["bottom"])] = shade
    return [side for side, shows in zip(sides, colours[0] != colours[1], strict=True) if shows]
