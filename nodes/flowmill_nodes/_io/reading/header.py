"""Finds the table in a grid of texts: its header, its first row, and the rows to set aside.

Text files, sheets, web pages and PDF files all pass through `find_header`.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from flowmill import Context, Fix, NodeError, counted
from flowmill_nodes._io.reading import rules
from flowmill_nodes._io.reading.cells import (
    VALUE,
    YEAR,
    Row,
    cell_at,
    filled,
    has_values,
    is_nothing,
    is_ruled,
    joined,
    reach,
    rows_below,
)
from flowmill_nodes._io.reading.header_rows import holds_units, joined_names, underlines
from flowmill_nodes._io.reading.limits import check_width
from flowmill_nodes._io.reading.rules import Problem
from flowmill_nodes._io.reading.settings import ReadingSettings
from flowmill_nodes._io.reading.stray_rows import StrayRows
from flowmill_nodes._io.reading.titles import find_start
from flowmill_nodes._io.reading.type_rules import unwrapped_name

ROWS_TO_LOOK_AT = 200
# How much of the grid the form shows: rows of data, rows in all, columns, and characters.
_SHOWN_DATA, _SHOWN_ROWS, _SHOWN_COLUMNS, _SHOWN_CHARACTERS = 12, 60, 12, 60


@dataclass(frozen=True)
class Header:
    """The columns' names, and where the rows below them start."""

    names: list[str]
    # The positions, among the rows that were given, of the first row of data and of the names.
    start: int
    rows: range = range(0)
    # The names as they are written, which may be blank or repeat.
    texts: Row = ()
    # The rows above `start` that were left out.
    set_aside: tuple[Problem, ...] = ()
    # Finds the rows further down that are no data.
    strays: StrayRows = field(default_factory=StrayRows)


def find_header(
    context: Context,
    settings: ReadingSettings,
    rows: Sequence[Row],
    lines: Sequence[int],
    reports_titles: bool = True,
) -> Header:
    """Find the header among the first `rows`, whose numbers in the file are `lines`."""
    check_width(max(map(len, rows), default=0))
    try:
        header = _Search(context, settings, rows, lines).header(reports_titles)
    except NodeError:
        _show_top(context, rows, lines, Header([], 0))
        raise
    _show_top(context, rows, lines, header)
    return header


class _Search:
    """Applies the rules for the top of a grid, from the titles down to the first row of data."""

    def __init__(
        self, context: Context, settings: ReadingSettings, rows: Sequence[Row], lines: Sequence[int]
    ) -> None:
        self._context, self._settings, self._rows, self._lines = context, settings, rows, lines
        self._set_aside: list[Problem] = []

    def header(self, reports_titles: bool) -> Header:
        settings, rows = self._settings, self._rows
        if settings.header_row == 0 or (settings.keep_every_row and settings.header_row is None):
            return Header(unique_names([""] * max(map(len, rows), default=0)), 0)
        named, texts = self._chosen_names() if settings.header_row else self._detected_names()
        self._skip_titles(named.start, reports_titles)
        if not named:
            names = unique_names([""] * _width(rows, named.start))
            strays = StrayRows(settings.applies("ruled_lines"))
            return Header(names, named.start, named, (), tuple(self._set_aside), strays)
        start = self._skip_below_names(named.stop)
        texts = self._with_row_names(texts, start)
        if settings.applies("wrapped_codes"):
            texts = [unwrapped_name(text) for text in texts]
        width = _width([texts, *rows[start:]], 0)
        names = unique_names([*texts, *[""] * width][:width])
        strays = StrayRows.for_table(settings, rows[:start], named, rows[start:])
        return Header(names, start, named, texts, tuple(self._set_aside), strays)

    def _chosen_names(self) -> tuple[range, Row]:
        line = self._settings.header_row
        if line not in self._lines:
            raise NodeError(
                f"No row starts on line {line}.",
                "Choose the line that holds the column names.",
                setting="header_row",
            )
        at = self._lines.index(line)
        return range(at, at + 1), self._rows[at]

    def _detected_names(self) -> tuple[range, Row]:
        """Give the rows that name the columns, which may be none, and the names."""
        context, rows, lines = self._context, self._rows, self._lines
        first = next((n for n, row in enumerate(rows) if filled(row)), 0)
        at, rival = find_start(rows) if self._settings.applies("titles") else (first, None)
        for height in (3, 2) if self._settings.applies("two_row_header") else ():
            for upper in range(max(at - height + 1, 0), min(at + 1, len(rows) - height)):
                lower = upper + height - 1
                if texts := joined_names(rows[upper : lower + 1], rows_below(rows, lower)):
                    context.form.detected["header_row"] = lines[lower]
                    context.info(
                        f"Lines {lines[upper]} {'and' if height == 2 else 'to'} {lines[lower]} "
                        "together name the columns.",
                        self._turn_off("two_row_header", "Use one row only"),
                    )
                    return range(upper, lower + 1), texts
        if rival is not None:
            context.warn(
                f'Line {lines[rival]}, "{joined(rows[rival])[:60]}", may be the header, with a '
                'title or keys and values above it. It was kept as a row. Set "Header row" to be '
                "sure.",
                Fix(f"Use line {lines[rival]} as the header", {"header_row": lines[rival]}),
            )
        if _is_data(rows[at], rows[at + 1 : at + 21]):
            context.form.detected["header_row"] = 0
            context.warn(
                f"Line {lines[at]} looks like values, not names, so it is kept as the first row.",
                Fix("Use it as the header", {"header_row": lines[at]}),
            )
            return range(at, at), ()
        context.form.detected["header_row"] = lines[at]
        return range(at, at + 1), rows[at]

    def _skip_titles(self, end: int, reports: bool) -> None:
        titles = [at for at in range(end) if filled(self._rows[at])]
        for at in titles:
            self._leave_out(at, rules.TITLE)
        if titles and reports:
            is_chosen = bool(self._settings.header_row)
            remedy = "" if is_chosen else ' If that is wrong, set "Header row".'
            self._context.info(
                f"Skipped {counted(len(titles), 'title line')} above line {self._lines[end]}, "
                f'starting "{joined(self._rows[titles[0]])[:60]}".{remedy}',
                None if is_chosen else self._turn_off("titles", "Start at the top"),
            )

    def _skip_below_names(self, start: int) -> int:
        """Pass the units and ruled lines below the names, and give the first row of data."""
        rows, applies = self._rows, self._settings.applies
        names = rows[start - 1]
        for at in range(start, min(start + 3, len(rows))):
            if applies("ruled_lines") and (is_ruled(rows[at]) or self._underlines(at, names)):
                self._leave_out(at, rules.RULED_LINE)
            elif applies("units") and holds_units(rows[at], rows_below(rows, at)):
                self._leave_out(at, rules.UNITS)
                self._context.info(
                    f'Skipped the units on line {self._lines[at]}: "{joined(rows[at])[:60]}".',
                    self._turn_off("units", "Keep that row"),
                )
            else:
                break
            start += 1
        return start

    def _underlines(self, at: int, names: Row) -> bool:
        row = self._rows[at]
        is_line = underlines(row, names, self._rows[at + 1 :])
        if is_line is None and self._settings.doubtful_rows == "keep":
            self._context.warn(
                f'Line {self._lines[at]}, "{joined(row)[:60]}", may underline the names or stand '
                "for missing values. It was kept as a row.",
                rules.LEAVE_OUT,
            )
            return False
        return is_line is not False

    def _with_row_names(self, texts: Row, start: int) -> Row:
        """Handle a header that is one cell shorter than every row, as R writes row names."""
        below = [row for row in self._rows[start:] if filled(row)]
        is_short = all(len(row) == len(texts) + 1 for row in below)
        if not is_short or not any(row[-1].strip() for row in below):
            return texts
        if self._settings.unnamed_column == "automatic":
            self._context.warn(
                "Every row has one cell more than the header, so the names may stand over the "
                'wrong columns. The last column was left without a name. Set "Unnamed column" to '
                "be sure.",
                Fix("Move the names one to the right", {"unnamed_column": "first"}),
            )
        return ["", *texts] if self._settings.unnamed_column == "first" else texts

    def _leave_out(self, at: int, why: str) -> None:
        self._set_aside.append((self._lines[at], None, joined(self._rows[at]), why))

    def _turn_off(self, rule: rules.Rule, label: str) -> Fix:
        return rules.turn_off(rule, self._settings.rules_off, label)


def _show_top(context: Context, rows: Sequence[Row], lines: Sequence[int], header: Header) -> None:
    """Give the form the top of the grid as it is written, with the part that each row plays."""
    left_out = {line: why for line, _, _, why in header.set_aside}
    end = header.start + _SHOWN_DATA
    top = []
    for at in range(max(end - _SHOWN_ROWS, 0), min(end, len(rows))):
        why = left_out.get(lines[at]) or header.strays.why(rows[at])
        why = "" if why in rules.DOUBTFUL else why
        role = "header" if at in header.rows else "aside" if why else "data"
        cells = [cell[:_SHOWN_CHARACTERS] for cell in rows[at][:_SHOWN_COLUMNS]]
        top.append({"line": lines[at], "role": role, "why": why, "cells": cells})
    context.form.detected.setdefault("top_rows", top)


def show_as_set_aside(context: Context, problems: Sequence[Problem]) -> None:
    """Mark in the form those rows that a later rule has left out, such as a total."""
    reasons = {line: why for line, _, _, why in problems if why in rules.SET_ASIDE}
    for row in context.form.detected.get("top_rows", ()):
        if row["line"] in reasons:
            row.update(role="aside", why=reasons[row["line"]])


def unique_names(texts: Sequence[str]) -> list[str]:
    """Name a blank column "Column 3" by its position, and a repeated one "name (2)"."""
    stripped = [text.replace("\0", "").strip() for text in texts]
    taken, used, names = set(stripped), Counter[str](), []
    for position, text in enumerate(stripped, 1):
        name = stem = text or f"Column {position}"
        if not text or used[stem]:
            while name in taken:
                used[stem] = max(used[stem], 1) + 1
                name = f"{stem} ({used[stem]})"
        used[stem] = max(used[stem], 1)
        taken.add(name)
        names.append(name)
    return names


def _width(rows: Sequence[Row], at: int) -> int:
    """Count the columns: values that most rows have count, and empty cells at the end do not."""
    reaches = sorted(reach(row) for row in rows[at + 1 :] if filled(row)) or [0]
    usual = reaches[(len(reaches) - 1) // 2]
    return max(reach(rows[at]), min(len(rows[at]), reaches[-1]), usual, 1)


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    """Tell whether a row has values where the rows below do, and not just years or 1, 2, 3."""
    pairs = [
        (cell.strip(), [text for r in below if not is_nothing(text := cell_at(r, n))])
        for n, cell in enumerate(row[:50])
    ]
    over_values = (cell for cell, cells in pairs if cells and all(map(VALUE.fullmatch, cells)))
    above = [cell for cell in over_values if not is_nothing(cell)]
    years = [n for n, (cell, _) in enumerate(pairs) if YEAR.fullmatch(cell)]
    if years and not has_values(row):
        under = [cell_at(r, n) for r in below for n in years if cell_at(r, n)]
        if len(below) > 1 and under and all(map(YEAR.fullmatch, under)):
            return True
        if len(years) > 1 or any(map(is_nothing, under)):
            return False
    if not above or not all(map(VALUE.fullmatch, above)):
        return False
    if len(above) == 1:
        return True
    counting = len(above) > 2 and above[0] in "01" and above[1:3] in (["1", "2"], ["2", "3"])
    counting = all(map(str.isdecimal, above)) and (counting or all(map(YEAR.fullmatch, above)))
    periods = all(re.fullmatch(r"[0-9]{4}-[0-9-]{2,5}|[0-9]+/[0-9]+/[0-9]+", c) for c in above)
    return not counting and not (periods and len(above) > 2)
