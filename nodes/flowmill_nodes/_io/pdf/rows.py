"""Joins the lines of a PDF table into rows, where cells take several lines."""

from __future__ import annotations

import re
import statistics
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise

from flowmill_nodes._io.pdf.columns import are_aligned, are_figures, is_name, is_sign
from flowmill_nodes._io.pdf.text import Box, is_figure, joined_lines, level

# Where a row's figures stand beside a cell of several lines. The first is the usual one.
ALIGNMENTS = ("top", "bottom", "middle")
# A step between lines that is smaller by this much stays within a row.
_TIGHTER = 0.92
_OPEN_END = re.compile(r" (?:and|or|of|for|to|on|in|from|&)$")

Cells = Sequence[Box | None]


@dataclass
class Rows:
    rows: list[list[str]]
    # The alignment, if the lines show it, and otherwise the lines that depend on it.
    alignment: str
    unclear_lines: list[str]
    # Whether most rows have several short lines in several cells, as records of two lines do.
    is_stacked: bool = False
    # The lines of each row.
    lines: Sequence[Sequence[Cells]] = ()


def rows_of(lines: Sequence[Cells], rules: Sequence[float], alignment: str = "") -> Rows:
    """Give the rows. `rules` are the heights of drawn lines, and `alignment` settles doubts.

    Each row has a main line, which holds its figures. The lines between two main lines go up or
    down as drawn lines and spacing say, and otherwise by the alignment that fits the whole table.
    """
    grid = _Grid(lines, rules)
    runs = list(pairwise([-1, *grid.main_lines, len(lines)]))
    choices = [grid.possible_cuts(*run) for run in runs]
    cuts = {name: _cuts(name, runs, choices) for name in ALIGNMENTS}
    odd = {name: grid.odd_wraps(runs, cuts[name][0]) for name in ALIGNMENTS}
    fewest = min(faults for _, faults in cuts.values())
    fitting = [name for name in ALIGNMENTS if cuts[name][1] == fewest]
    # Lines that were broken by hand look like odd wraps, so those never rule out the usual one.
    if not all(odd[name] for name in fitting) and not ("top" in fitting and odd["top"]):
        fitting = [name for name in fitting if not odd[name]]
    elif odd[fitting[0]] and cuts["top"][1] == fewest + 1:
        # A row that a page's end has cut is one fault, so the wraps may rightly speak for the top.
        fitting.insert(0, "top")
    chosen = cuts[alignment or fitting[0]][0]
    open_lines = {
        min(a, b) for n in fitting for a, b in zip(chosen, cuts[n][0], strict=True) if a != b
    }
    unclear = [] if alignment else [grid.text(line) for line in sorted(open_lines)]
    chosen += grid.cuts_at_ends(alignment or fitting[0])
    starts = sorted({0, len(lines), *chosen})
    rows = [joined_rows(grid.texts[start:end]) for start, end in pairwise(starts)]
    is_stacked = odd[alignment or fitting[0]] > 1.5 * len(rows)
    groups = [lines[start:end] for start, end in pairwise(starts)]
    return Rows(rows, fitting[0] if len(fitting) == 1 else "", unclear, is_stacked, groups)


def joined_rows(rows: Sequence[Sequence[str]]) -> list[str]:
    return [joined_lines(cells) for cells in zip(*rows, strict=True)]


def _cuts(
    alignment: str, runs: list[tuple[int, int]], choices: list[list[int]]
) -> tuple[list[int], int]:
    """Give the line at which each row starts, and how often the alignment had to give way."""
    cuts, faults = [0], 0
    for (above, below), possible in zip(runs, choices, strict=True):
        mirrored = 2 * above - cuts[-1] + 1 if above >= 0 else 0
        wanted = {"top": below, "bottom": above + 1, "middle": mirrored}[alignment]
        cuts.append(min(possible, key=lambda cut: abs(cut - wanted)))
        faults += cuts[-1] != wanted
    return cuts[1:], faults


class _Grid:
    def __init__(self, lines: Sequence[Cells], rules: Sequence[float]) -> None:
        self._lines = lines
        self.texts = [[cell.text if cell else "" for cell in line] for line in lines]
        columns = dict(enumerate([*filter(None, c)] for c in zip(*self.texts, strict=True)))
        self._figures = [n for n, cells in columns.items() if are_figures(cells)]
        lower = {n: sum(text[0].islower() for text in cells) for n, cells in columns.items()}
        self._capitalised = {n for n, cells in columns.items() if 2 * lower[n] <= len(cells)}
        self._rights = [
            max((c.right for c in cells if c), default=0) for cells in zip(*lines, strict=True)
        ]
        levels = [level([cell for cell in line if cell]) for line in lines]
        self._steps = [0.0, *(b - a for a, b in pairwise(levels))]
        bands = [bisect_right(rules, y) for y in levels]
        self._is_ruled = [True, *(a != b for a, b in pairwise(bands))]
        full = [n for n in range(len(lines)) if self._is_full(n)] or [0]
        parted = [bands[a] != bands[b] for a, b in pairwise(full[not self._figures :])]
        # Without figures, the lines of wrapped cells look like rows, so fewer rules tell as much.
        needed = 0.6 if self._figures else 0.3
        self._has_row_rules = sum(parted) > max(needed * len(parted), len(full) > 2)
        self._in_row = self._lines_within_rows()
        self._pitch = self._row_pitch(full)
        self._last_line: dict[int, int] = {}
        self.main_lines = self._main_lines(full)

    def text(self, line: int) -> str:
        return " ".join(filter(None, self.texts[line]))

    def cuts_at_ends(self, alignment: str) -> list[int]:
        """Part off the first or last lines if they belong to a row on another page."""
        first, last = self.main_lines[0], self.main_lines[-1]
        if alignment == "top" and not any(self.texts[n][0] for n in range(first)):
            return [first] * (not all(map(self._is_tight, range(1, first + 1))))
        is_bound = all(map(self._is_tight, range(last + 1, len(self._lines))))
        return [last + 1] * (alignment == "bottom" and not is_bound)

    def possible_cuts(self, above: int, below: int) -> list[int]:
        """Give the lines, after one main line and up to the next, at which a row may start."""
        if above < 0 or below == len(self._lines):
            return [0 if above < 0 else below]
        after = range(self._last_line.get(above, above) + 1, below + 1)
        cuts = [cut for cut in after if cut not in self._in_row] or [below]
        if ruled := [cut for cut in cuts if self._is_ruled[cut]]:
            return ruled
        # A date or a number in front starts its row, even if the amount comes lines later.
        if keys := [c for c in cuts[:-1] if self.texts[c][0] and self._is_key(c, below)]:
            return keys[:1]
        likely = [cut for cut in cuts if not self._goes_on(cut)] or cuts
        widest = max(self._steps[cut] for cut in likely)
        # The lines of a cell may even stand a little further apart than rows do.
        least = min(widest, self._pitch) if widest < 1.25 * self._pitch else widest
        return [cut for cut in likely if self._steps[cut] > _TIGHTER * least] or [below]

    def odd_wraps(self, runs: list[tuple[int, int]], cuts: list[int]) -> int:
        """Count the joined lines whose first word would have fitted on the line above."""
        joined = {n for a, b in runs if b - a > 1 for n in range(a + 1, b + 1)}
        return sum(
            upper.right + lower.words[0].width + lower.height / 2 < right
            for n in joined - {*cuts, *self._in_row, 0, len(self._lines)}
            for upper, lower, right in zip(*self._lines[n - 1 : n + 1], self._rights, strict=True)
            if upper and lower
        )

    def _lines_within_rows(self) -> set[int]:
        """Give the lines that the order of printing ties to the line above.

        Most programs print a row cell by cell, so they come back up after a cell of several lines.
        """
        orders = [[cell.order for cell in line if cell] for line in self._lines]
        latest = list(accumulate(map(max, orders), max))
        earliest = list(accumulate(map(min, reversed(orders)), min))[::-1]
        starts = [n for n in range(1, len(orders)) if latest[n - 1] <= earliest[n]]
        tied = set[int]()
        for start, end in pairwise([0, *starts, len(orders)]):
            cells = [[*filter(None, c)] for c in zip(*self._lines[start:end], strict=True)]
            is_by_cell = all(a.order < b.order for a, b in pairwise(chain(*cells)))
            # A table may also be printed column by column.
            figures = [sum(is_figure(line.text) for line in cells[n]) for n in self._figures]
            is_one_row = max(figures) == 1 if figures else end - start < len(orders) / 2
            if is_by_cell and is_one_row and not any(self._is_ruled[start + 1 : end]):
                tied.update(range(start + 1, end))
        return tied

    def _is_full(self, line: int) -> bool:
        cells = self.texts[line]
        if amounts := [n for n in self._figures if n] or self._figures:
            return any(cells[n] for n in amounts)
        return sum(map(bool, cells)) > max(1, (len(cells) - 1) / 2)

    def _row_pitch(self, full: list[int]) -> float:
        """Give the step from one row to the next."""
        if not self._figures:
            # If there are two clearly different steps, the smaller one is that of wrapped cells.
            steps = sorted(self._steps[n] for n in full if n) or [0]
            return steps[len(steps) * 4 // 5]
        steps = [self._steps[b] for a, b in pairwise(full) if b == a + 1]
        steps = steps or [max(self._steps[a + 1 : b + 1]) for a, b in pairwise(full)]
        return statistics.median_low(steps or [max(self._steps)])

    def _is_tight(self, line: int) -> bool:
        """Tell whether a line visibly belongs with the one above."""
        is_close = self._has_row_rules or self._steps[line] < _TIGHTER * self._pitch
        return line in self._in_row or (is_close and not self._is_ruled[line])

    def _goes_on(self, line: int) -> bool:
        """Tell whether a line starts in lower case, in a column whose cells mostly do not."""
        above, own = self.texts[line - 1], enumerate(self.texts[line])
        lower = (n for n, text in own if text[:2].islower() and is_name(text) and above[n])
        return not self._is_ruled[line] and any(n in self._capitalised for n in lower)

    def _is_key(self, line: int, below: int) -> bool:
        is_alone = not any(self.texts[n][0] for n in range(line + 1, below + 1))
        return is_alone and 0 in self._figures and is_figure(self.texts[line][0])

    def _main_lines(self, full: list[int]) -> list[int]:
        """Give one line of each row: full lines, and headings and sparse rows between them."""
        main: list[int] = []
        for line in full:
            if main and self._completes(main[-1], line):
                self._last_line[main[-1]] = line
            else:
                main.append(line)
        own = []
        for above, below in pairwise([-1, *main, len(self._lines)]):
            extra = range(self._last_line.get(above, above) + 1, below)
            starts = [n for n in [*extra, below] if n == len(self._lines) or not self._is_bound(n)]
            own += [start for start in starts[:-1] if self._stands_alone(start, below)]
        return sorted([*main, *own])

    def _is_bound(self, line: int) -> bool:
        if line and not (line in self._in_row or self._has_row_rules or self._goes_on(line)):
            upper, lower = self._lines[line - 1][0], self._lines[line][0]
            are_full = any(self.texts[line - 1][1:]) and any(self.texts[line][1:])
            if upper and lower and not are_full:
                if _OPEN_END.search(upper.text):
                    return True
                # A heading is short, ends in a colon, or has a font or an indent of its own.
                end = upper.right + lower.words[0].width
                is_short = end < 0.8 * self._rights[0] + 0.2 * upper.left
                is_outdented = lower.left < upper.left and not are_aligned(upper, lower)
                if is_short or is_outdented or upper.text.endswith(":") or upper.font != lower.font:
                    return False
        is_near = self._steps[line] < self._pitch / _TIGHTER
        return self._is_tight(line) or (is_near and self._goes_on(line))

    def _completes(self, main: int, line: int) -> bool:
        """Tell whether a full line is only more of the row above it."""
        if self._in_row.issuperset(range(main + 1, line + 1)):
            return True
        if not all(map(self._is_tight, range(main + 1, line + 1))):
            return False
        if not self._figures:
            is_half = self._steps[line] < 0.85 * self._pitch
            return self._has_row_rules or is_half
        above, cells = joined_rows(self.texts[main:line]), self.texts[line]
        is_open = any(is_sign(above[n]) for n in self._figures)
        clashes = any(above[n] and cells[n] and not is_name(cells[n]) for n in self._figures)
        is_new = cells[0] and above[0] and any(is_figure(cells[n]) for n in self._figures)
        is_close = self._has_row_rules or self._steps[line] < 0.7 * self._pitch
        return (is_open or (is_close and not clashes)) and not is_new

    def _stands_alone(self, start: int, below: int) -> bool:
        """Tell whether lines without figures are a row, and not more of their neighbours' cells."""
        if not self.texts[start][0]:
            return False
        return below == len(self._lines) or not self._is_key(start, below)
