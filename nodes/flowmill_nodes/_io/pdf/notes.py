"""Tells the notes and footnote marks in a PDF table from its data."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

from flowmill import counted
from flowmill_nodes._io.documents.tables import DocumentTable
from flowmill_nodes._io.pdf.header import NOTE
from flowmill_nodes._io.pdf.text import RAISED, is_figure
from flowmill_nodes._io.reading import rules

_MOST_WORDS_IN_LABEL = 12
_FOOTNOTE = re.compile(rf"(?:[a-z]\)? |[{RAISED}]+ ?)[A-Z].*\.")
_MARKED = re.compile(rf"([{RAISED}]*) ?([^{RAISED}]+?) ?((?:[{RAISED}],?)*)")
_NOTE_NUMBER = re.compile(r"\(?(\d\d?)\W{0,3}[^\W\d]")


def notes_among(rows: list[list[str]]) -> dict[int, str]:
    """Find the rows that number the columns, or are notes within the table's frame."""
    alone = [at for at, row in enumerate(rows) if at > 1 and not any(row[1:])]
    notes = {at: rules.TABLE_NOTE for at in alone if _FOOTNOTE.fullmatch(rows[at][0])}
    for at in reversed(range(2, len(rows))):
        text = rows[at][0]
        is_long = len(text.split()) > _MOST_WORDS_IN_LABEL
        if not (is_long or NOTE.match(text) if at in alone else NOTE.match(text) and ": " in text):
            break
        notes[at] = rules.TABLE_NOTE
    for at, (row, below) in enumerate(pairwise(rows[1:5]), 1):
        numbers = [text.split("=")[0].strip("(). ") for text in row]
        is_count = len(row) > 2 and numbers == [str(n + 1) for n in range(len(row))]
        if is_count and (row[0].startswith("(") or not all(map(is_figure, below))):
            notes[at] = rules.COLUMN_NUMBERS
    return notes


def drop_marks(table: DocumentTable, below: Sequence[str]) -> None:
    """Take the footnote marks off the figures, and list each as a problem.

    A raised number may be an exponent, so it needs its note, `below` the table or between pages.
    """
    lines = [*below, *(table.rows[at][0] for at in table.set_aside)]
    starts = (_NOTE_NUMBER.match(unicodedata.normalize("NFKC", line)) for line in lines)
    noted, before = {start[1] for start in starts if start}, len(table.rows)
    for at, row in enumerate(table.rows[:before]):
        if not at or at in table.set_aside or "".join(row).isascii():
            continue
        for n, match in enumerate(map(_MARKED.fullmatch, row)):
            if not (match and is_figure(match[2])):
                continue
            mark = unicodedata.normalize("NFKC", f"{match[1]} {match[3]}")
            numbers = {*re.findall(r"[-−+]?\d+|[-−+]", mark)}
            is_power = bool(numbers) and match[2].split("×")[-1].strip() == "10"
            if mark.strip("() ") and numbers <= noted and not is_power:
                table.set_aside[len(table.rows)] = rules.FOOTNOTE_MARK
                table.rows.append(
                    [f"{match[0]} ({row[0]}, {table.rows[0][n]})", *[""] * len(row[1:])]
                )
                table.pages.append(table.pages[at])
                table.rows[at] = [*table.rows[at][:n], match[2], *row[n + 1 :]]
    if count := len(table.rows) - before:
        marks = counted(count, "footnote mark")
        table.remarks.append(f'Left out {marks} beside figures. See the output "Problems".')
