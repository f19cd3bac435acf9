"""Tells two things that stand side by side on a PDF page from the columns of one table."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby, pairwise

from flowmill_nodes._io.pdf.columns import (
    is_name,
)
from flowmill_nodes._io.pdf.page import PagePart
from flowmill_nodes._io.pdf.text import (
    Box,
    Line,
    is_figure,
    overlap,
)

_MOST_WORDS_IN_CELL = 4


def is_prose_beside(column: Box, gutter: Box, lines: Sequence[Line]) -> bool:
    """Tell whether a column is running text, which goes on above or below the table."""
    top, bottom = open_stretch(gutter, lines)
    texts = [
        p for line in lines for p in line if overlap(p, column) > 0 and top < p.middle < bottom
    ]
    long = [p for p in texts if len(p.words) > _MOST_WORDS_IN_CELL]
    outside = [p for p in long if not gutter.top < p.middle < gutter.bottom]
    inside = [p for p in texts if gutter.top < p.middle < gutter.bottom]
    flowing = [p for p in inside if p in long and p.text[0].islower()]
    return len(outside) > 2 and len(flowing) > max(1, len(inside) / 3)


def is_gutter(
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


def open_stretch(gutter: Box, lines: Sequence[Line]) -> tuple[float, float]:
    """Give the heights between which no text crosses a gutter."""
    crossing = [p for line in lines for p in line if p.left < gutter.centre < p.right]
    top = max((p.bottom for p in crossing if p.middle < gutter.top), default=float("-inf"))
    return top, min((p.top for p in crossing if p.middle > gutter.bottom), default=float("inf"))
