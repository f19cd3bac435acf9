"""Finds the table in a grid of texts: its header, its first row, and the rows to set aside.

Text files, sheets, web pages and PDF files all pass through `find_header`, which applies the
rules in `table_rules`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from flowmill import Context, NodeError, counted
from flowmill_nodes._io.reading import rules
from flowmill_nodes._io.reading.cells import Row, filled, reach
from flowmill_nodes._io.reading.labels import unwrapped_name
from flowmill_nodes._io.reading.limits import check_width
from flowmill_nodes._io.reading.rules import Problem
from flowmill_nodes._io.reading.settings import ReadingSettings
from flowmill_nodes._io.reading.stray_rows import StrayRows
from flowmill_nodes._io.reading.table_rules import BODY_RULES, HEADER_RULES, Top, offer_lower_header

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
    header = Header([], 0)
    try:
        header = _header(Top(context, settings, rows, lines), reports_titles)
    finally:
        _show_top(context, rows, lines, header)
    return header


def _header(top: Top, reports_titles: bool) -> Header:
    settings, rows, lines = top.settings, top.rows, top.lines
    if settings.header_row == 0 or (settings.keep_every_row and settings.header_row is None):
        return Header(unique_names([""] * max(map(len, rows), default=0)), 0)
    if settings.header_row is None:
        top.apply(HEADER_RULES)
        top.context.form.detected["header_row"] = lines[top.named[-1]] if top.named else 0
    elif settings.header_row in lines:
        at = lines.index(settings.header_row)
        top.name_by(range(at, at + 1), rows[at])
    else:
        raise NodeError(
            f"No row starts on line {settings.header_row}.",
            "Choose the line that holds the column names.",
            setting="header_row",
        )
    titles = [at for at in range(top.named.start) if filled(rows[at])]
    for at in titles:
        top.leave_out(at, rules.TITLE)
    if titles and reports_titles:
        remedy = "" if settings.header_row else ' If that is wrong, set "Header row".'
        top.context.info(
            f"Skipped {counted(len(titles), 'title line')} above line {lines[top.named.start]}, "
            f"starting {top.quote(titles[0])}.{remedy}",
            None if settings.header_row else top.turn_off("titles", "Start at the top"),
        )
    if top.named:
        top.apply(BODY_RULES)
    # Only now is it known whether that row is still in the table.
    offer_lower_header(top)
    texts = list(map(unwrapped_name, top.texts)) if settings.applies("wrapped_codes") else top.texts
    width = _width([texts, *rows[top.start :]] if top.named else rows[top.start :])
    names = unique_names([*texts, *[""] * width][:width])
    return Header(names, top.start, top.named, texts, tuple(top.set_aside), top.strays)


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


def _width(rows: Sequence[Row]) -> int:
    """Count the columns: values that most rows have count, and empty cells at the end do not."""
    reaches = sorted(reach(row) for row in rows[1:] if filled(row)) or [0]
    usual = reaches[(len(reaches) - 1) // 2]
    return max(reach(rows[0]), min(len(rows[0]), reaches[-1]), usual, 1)
