"""Finds the lines that name an unruled PDF table's columns, and gives each column its name."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import combinations_with_replacement, pairwise

from flowmill_nodes._io.documents.tables import joined_header
from flowmill_nodes._io.pdf.columns import Column, are_aligned, columns_at, is_year, nearest_column
from flowmill_nodes._io.pdf.text import RAISED, Box, Line, level, overlap, phrase_of, style_of

# Names of different heights are centred, so their lines interleave.
MOST_HEADER_LINES = 10
_MOST_WORDS_IN_NAME = 7
NOTE = re.compile(rf"(?i)(?:notes?|sources?|quelle)\b|[*†‡]|[{RAISED}]+ ?[a-z]")
CAPTION = re.compile(
    r"(?i)(?:appendix )?(?:table|tabelle|tableau|tabla|tabella|exhibit|cuadro)\s+"
    r"([A-Z]{0,3}[-–. ]?\d+(?:[-–.]\d+)*[a-z]?)\b"
)


def header_start(
    lines: Sequence[Line], end: int, columns: Sequence[Column], rules: Sequence[Box]
) -> int:
    """Give the first of the lines before `end` that belong to the header."""
    start, named, most = end, set[int](), 0
    reach = range(max(end - MOST_HEADER_LINES, 1), end)
    ruled = [at for at in reach if rule_between(lines[at - 1], lines[at], columns, rules)]
    for at in reversed(range(max(end - MOST_HEADER_LINES, 0), end)):
        line, below = lines[at], lines[at + 1]
        gap = (below[0].top - line[0].bottom) / line[0].height
        is_named = 2 * max(len(named), most) > len(columns)
        is_heading = named <= {0} and len(line) == 1 and line[0].right < columns[-1].span.left
        # Up to a line drawn close above, any short text is a name.
        has_groups = len(line) == len(repeats_in([name.text for name in below])) > 1
        is_enclosed = has_groups or any(0 <= at - top < 4 for top in ruled)
        if CAPTION.match(line[0].text) or gap > (1.3 if is_named and not is_enclosed else 4):
            break
        is_above_names = is_enclosed or _names_groups(line, lines[at + 1 : end], columns)
        if is_named and not has_groups and (at + 1 in ruled or not is_above_names):
            break
        if not is_heading:
            is_wrapped = _starts_name(line, below, lines[end : end + 2])
            if not is_wrapped and _is_title(line, below, columns, is_named, is_enclosed):
                break
            named |= {n for phrase in line for n in columns_at(phrase, columns)}
            most = max(most, len(cut_names(line, columns)))
        start = at
    return start if most > 1 and 2 * max(len(named), most) > len(columns) else end


def rule_between(upper: Line, lower: Line, columns: Sequence[Column], rules: Sequence[Box]) -> bool:
    """Tell whether a line is drawn across all columns between two lines of text."""
    top, bottom = level(upper), level(lower)
    between = [rule for rule in rules if top < rule.top < bottom]
    return all(any(overlap(rule, column.span) > 0 for rule in between) for column in columns)


def _starts_name(line: Line, below: Line, rows: Sequence[Line]) -> bool:
    """Tell whether a lone text stands on a name in its type, closer than the `rows` stand."""
    (text, *others), name = line, below[0]
    pitch = min(level(b) - level(a) for a, b in pairwise([below, *rows]))
    is_close = level(below) - level(line) < min(0.92 * pitch, 1.4 * text.height)
    is_short = len(below) > 1 and text.right < below[1].left and len(text.words) < 3
    is_alike = style_of(text) == style_of(name) and are_aligned(text, name)
    return not others and is_close and is_short and is_alike


def is_over_text(name: Box, columns: Sequence[Column]) -> bool:
    """Tell whether a name stands over a column of text, or in the gap beside one."""
    after = sum(column.span.left < name.left for column in columns)
    near = [columns[n] for n in columns_at(name, columns)] or columns[max(after - 1, 0) : after + 1]
    return not all(column.has_figures for column in near)


def _is_title(
    line: Line, below: Line, columns: Sequence[Column], is_named: bool, is_enclosed: bool
) -> bool:
    """Tell whether a line is no header. `is_named` tells that most columns have their names."""
    names = cut_names(line, columns)
    if any(len(name.words) > _MOST_WORDS_IN_NAME for name in names):
        return True
    if len(line) == 1 and len(line[0].words) > max(_MOST_WORDS_IN_NAME, 2 * len(names)):
        return True
    if not is_named:
        return False
    if any(name.text.endswith(":") for name in names) and len(names) < 4:
        return True
    if len(line) == 1 and style_of(text := line[0]) not in map(style_of, below):
        # The name of a group may have a type of its own too, but stands amid its figures.
        is_at_edge = text.left > columns[-2].span.right and not is_year(text.text)
        is_astray = not is_enclosed and (is_at_edge or is_over_text(text, columns))
        if is_astray or text.height > 1.2 * below[0].height:
            return True
    if line[0].left >= columns[0].span.right:
        return len(line) == 1 and line[0].text.startswith("(") and not is_enclosed
    is_wide = len(columns_at(names[0], columns)) > 1 and 2 * len(names) <= len(columns)
    is_apart = below[0].top - line[0].bottom > 0.7 * line[0].height or line[0].font != below[0].font
    is_sparse = len(names) == 1 or (is_apart and 2 * len(names) <= len(columns))
    return is_wide or (is_sparse and not is_enclosed)


def _names_groups(line: Line, lower: Sequence[Line], columns: Sequence[Column]) -> bool:
    """Tell whether each text that reaches over several columns has their names close below."""
    close = (other for other in lower if level(other) - level(line) < 2.3 * line[0].height)
    below = [name for other in close for name in cut_names(other, columns)]
    named = {n for name in below for n in columns_at(name, columns)}
    wide = [
        reached
        for name in cut_names(line, columns)
        if len(reached := columns_at(name, columns)) > 1
    ]
    return all(len(named & {*reached}) > 1 for reached in wide)


def cut_names(line: Line, columns: Sequence[Column], is_lowest: bool = False) -> Line:
    """Part the names that stand so close to each other that they look like one phrase."""
    names: Line = []
    text = "".join(f" {phrase.text} " for phrase in line)
    are_groups = 3 < len(line) < len(columns) / 2
    for phrase in line:
        pieces: dict[int, list[Box]] = {}
        for word in phrase.words:
            pieces.setdefault(nearest_column(word, columns), []).append(word)
        cut = {n: phrase_of(words) for n, words in pieces.items()}
        is_each_over_one = all(columns_at(piece, columns) == [n] for n, piece in cut.items())
        is_aligned = not are_groups and all(columns[n].lines_up_with(p) for n, p in cut.items())
        # A group's name does not come again in its line.
        is_repeated = all(text.count(f" {piece.text} ") > 1 for piece in cut.values())
        is_cut = is_each_over_one and (is_aligned or is_lowest or is_repeated)
        names += cut.values() if is_cut else [phrase]
    # Few names in a line are those of groups, whose words may line up with columns by chance.
    return names if len(names) > 0.6 * len(columns) or is_lowest else line


def with_empty_columns(header: Sequence[Line], columns: list[Column]) -> list[Column]:
    """Give a name that stands over no values to the column beside it, or else a new column."""
    names = [name for line in reversed(header) for name in cut_names(line, columns)]
    named = {reached[0] for name in names if len(reached := columns_at(name, columns)) == 1}
    named |= {n for name in header[-1] for n in columns_at(name, columns)}
    nameless = [column for n, column in enumerate(columns) if n not in named]
    columns = list(columns)
    for name in names:
        if (
            columns_at(name, columns)
            or _is_above_names(name, names)
            or _ends_name(name, names, columns)
        ):
            continue
        at = sum(column.span.left < name.left for column in columns)
        # Figures keep to the right of their cells, and text to the left.
        beside = [c for c in columns[at : at + 1] if c.has_figures]
        beside += columns[max(at - 1, 0) : at + 1]
        free = (c for c in beside if c in nameless and not _is_hidden(c.span, name, header[-1]))
        if column := next(free, None):
            nameless.remove(column)
            left, right = min(column.span.left, name.left), max(column.span.right, name.right)
            column.span = Box(left, right, 0, 0)
        else:
            columns.insert(at, Column(name, [name], has_figures=False))
    return columns


def _ends_name(name: Box, names: Sequence[Box], columns: Sequence[Column]) -> bool:
    """Tell whether a text is a short last line of a name that reaches its column."""
    upper = (other for other in names if other.bottom < name.middle and overlap(other, name) > 0)
    reached = {n for other in upper for n in columns_at(other, columns)}
    beside = {
        n for other in names if other.bottom > name.middle for n in columns_at(other, columns)
    }
    return len(reached) == 1 and not reached & beside


def _is_hidden(column: Box, name: Box, names: Line) -> bool:
    """Tell whether another name stands between a name and a column."""
    start, end = min(column.right, name.right), max(column.left, name.left)
    return any(start < other.centre < end for other in names)


def _is_above_names(name: Box, names: Sequence[Box]) -> bool:
    """Tell whether a name stands over another, or over the gap between two close ones."""
    lower = [other for other in names if other.top > name.middle]
    sides = {other.centre < name.centre for other in lower if overlap(other, name) > -name.width}
    return len(sides) > 1 or any(overlap(other, name) > 0 for other in lower)


def names_of(header: Sequence[Line], columns: Sequence[Column], rules: Sequence[Box]) -> list[str]:
    """Join the header's lines. The name of a group goes to each of its columns."""
    *upper, last = header
    if (
        upper
        and len(last) == 1
        and last[0].text.startswith("(")
        and len(columns_at(last[0], columns)) > 1
    ):
        # A unit such as (in thousands) holds for all figures, wherever it stands.
        units = [last[0].text * column.has_figures for column in columns]
        return joined_header([names_of(upper, columns, rules), units])
    rows: list[list[str]] = []
    for at in reversed(range(len(header))):
        names = cut_names(header[at], columns, is_lowest=not rows)
        cells: list[list[str]] = [[] for _ in columns]
        homes = [nearest_column(name, columns) for name in names]
        for name, home in zip(names, homes, strict=True):
            free = [n for n in range(len(columns)) if n == home or n not in homes]
            group = [n for n in columns_at(name, columns) if n in free] or [home]
            if rows:
                end = max(level(header[at + 1]), name.middle + name.height)
                below = [rule for rule in rules if name.middle < rule.top < end]
                lower = joined_header(rows)
                group = _group(name, names, columns, lower, below) or group
            for n in group:
                cells[n].append(name.text)
        rows.insert(0, [" ".join(cell) for cell in cells])
    return joined_header(rows)


def repeats_in(names: list[str]) -> list[range]:
    """Give the runs of columns whose names come again and again, as Count, Share, Count, Share."""
    places = ([n for n, other in enumerate(names) if other == name] for name in names if name)
    start, *others = next((same for same in places if len(same) > 1), [0])
    size = others[0] - start if others else 0
    runs = [range(n, n + size) for n in (start, *others)]
    return (
        runs
        if size > 1 and all(names[r.start : r.stop] == names[start:][:size] for r in runs)
        else []
    )


def _group(
    name: Box, names: Line, columns: Sequence[Column], lower: list[str], rules: Sequence[Box]
) -> list[int]:
    """Give the columns of a group: those over its name's underline, or that it centres on.

    `lower` holds what each column is named so far.
    """
    repeats = repeats_in(lower)
    groups = [
        other for other in names if repeats and other.right > columns[repeats[0][0]].span.left
    ]
    if name in groups and len(groups) == len(repeats):
        return [*repeats[groups.index(name)]]
    taken = {n for other in names if other is not name for n in columns_at(other, columns)[:1]}
    free = [n for n, text in enumerate(lower) if text and n not in taken]
    for rule in rules:
        if [other for other in names if overlap(rule, other) > 0] == [name]:
            covered = [n for n in free if rule.left < columns[n].span.centre < rule.right]
            if covered and covered[0]:
                return covered
    reached = columns_at(name, columns)
    # Over one column, a name is a group's only if it is needed to tell the names below apart.
    if len(reached) == 1:
        is_one_of_many = 2 * len(names) > len(columns) and columns[reached[0]].lines_up_with(name)
        if is_one_of_many or sum(other.text == name.text for other in names) > 1:
            return []
        free = [n for n in free if lower.count(lower[n]) > 1]
    own = [n for n in free if max(names, key=lambda p: overlap(p, columns[n].span)) is name]
    centred = [
        [*range(first, last + 1)]
        for first, last in combinations_with_replacement(own, 2)
        if {*reached} <= {*range(first, last + 1)} <= {*own}
        and abs(columns[first].span.left + columns[last].span.right - 2 * name.centre)
        < 3 * name.height
    ]
    return max(centred, key=len, default=[])
