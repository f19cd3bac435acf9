"""Tells two things that stand side by side on a PDF page from the columns of one table."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, groupby, pairwise

from flowmill_nodes._io.pdf.columns import MOST_WORDS_IN_CELL, is_name
from flowmill_nodes._io.pdf.page import PagePart
from flowmill_nodes._io.pdf.text import Box, Line, is_figure, overlap


def is_prose_beside(column: Box, gutter: Box, lines: Sequence[Line]) -> bool:
    """Tell whether a column is running text, which goes on above or below the table."""
    top, bottom = open_stretch(gutter, lines)
    texts = [p for p in chain(*lines) if overlap(p, column) > 0 and top < p.middle < bottom]
    inside = {p for p in texts if gutter.top < p.middle < gutter.bottom}
    long = {p for p in texts if len(p.words) > MOST_WORDS_IN_CELL}
    flowing = sum(p.text[0].islower() for p in long & inside)
    return len(long - inside) > 2 and flowing > max(1, len(inside) / 3)


def is_gutter(
    part: PagePart, at: int, gutter: Box, lines: Sequence[Line], rules: Sequence[Box]
) -> bool:
    """Tell whether the gap before a column parts two things that only stand side by side."""
    columns, names = part.columns, part.rows[0]
    if not 2 <= at <= len(columns) - 2:
        return False
    if all(names[:at]) and names[:at] == names[at : 2 * at]:
        return True
    # Otherwise, the right side needs labels of its own.
    before, labels = ([row[n] for row in part.rows] for n in (at - 1, at))
    if sum(map(is_name, labels)) <= sum(map(is_figure, labels)):
        return False
    follows_figures = sum(map(is_figure, before)) > 1
    if follows_figures and not (names[0] or names[at]) and all(labels[1:]):
        return True
    near = [rule for rule in rules if gutter.top - 10 < rule.top < gutter.bottom + 10]
    ends = any(r.left < columns[0].right and r.right > columns[at - 1].left for r in near)
    starts = any(r.left < columns[at].right and r.right > columns[-1].left for r in near)
    if ends and starts and not any(r.left < gutter.left and r.right > gutter.right for r in near):
        return True
    # Each side has rows at heights where the other has none, or one ends early past a wide gap.
    sides = [{p.centre < gutter.centre for p in line} for line in lines]
    full = [side for side, line in zip(sides, lines, strict=True) if len(line) > 1]
    if min(full.count({True}), full.count({False})) > max(1, 0.2 * len(lines)):
        return True
    ends_early = [len(side) for side, _ in groupby(sides)] == [2, 1] and len(lines[-1]) > 1
    gaps = sorted(b.left - a.right for a, b in pairwise(columns))
    return ends_early and follows_figures and gutter.width > 2 * gaps[-2]


def open_stretch(gutter: Box, lines: Sequence[Line]) -> tuple[float, float]:
    """Give the heights between which no text crosses a gutter."""
    crossing = [p for line in lines for p in line if p.left < gutter.centre < p.right]
    top = max((p.bottom for p in crossing if p.middle < gutter.top), default=float("-inf"))
    return top, min((p.top for p in crossing if p.middle > gutter.bottom), default=float("inf"))
