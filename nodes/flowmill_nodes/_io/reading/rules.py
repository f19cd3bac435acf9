"""Names the rules by which a source finds its table and its types, so that each can be turned off.

The rules themselves are in `table_rules` and `type_rules`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from flowmill import Fix

Rule = Literal[
    "titles",
    "two_row_header",
    "units",
    "ruled_lines",
    "page_headers",
    "totals",
    "missing_words",
    "currency",
    "percent",
    "grouping_points",
    "dotted_labels",
    "choice_lists",
    "wrapped_codes",
    "padded_codes",
]
ROW_RULES = ("titles", "two_row_header", "units", "ruled_lines", "page_headers", "totals")
# Line, column, original text, and what is wrong with it.
Problem = tuple[int, str | None, str | None, str]

# What the output "Problems" says about a row that a rule has set aside.
TITLE = "stands above the header, and is left out"
UNITS = "holds units or descriptions, and is left out"
RULED_LINE = "is a ruled line or a count of rows, and is left out"
PAGE_HEADER = "repeats on each page, and is left out"
TOTAL = "is the total of the rows above, and is left out"
OPENING_TOTAL = "is the total of the rows below, and is left out"
NOTE = "is a note below the total, and is left out"
BETWEEN_PAGES = "stands between the table's pages, and is left out"
CARRIED = "is carried from one page to the next, and is left out"
COLUMN_NUMBERS = "numbers the columns, and is left out"
TABLE_NOTE = "is a note below the table, and is left out"
ADJOINING = "stands just above or below the table, and is left out"
FOOTNOTE_MARK = "has a footnote mark, which is left out"
PRINTED = (ADJOINING, BETWEEN_PAGES, CARRIED, COLUMN_NUMBERS, TABLE_NOTE)
_TOTALS = (TOTAL, OPENING_TOTAL, NOTE)
SET_ASIDE = (*PRINTED, *_TOTALS, FOOTNOTE_MARK, TITLE, UNITS, RULED_LINE, PAGE_HEADER)
# These rows stay in the table, unless the user asks for the reason beside them to apply.
MAY_BE_TOTAL = "equals the sums of the rows above, so it may be a total, but was kept"
MAY_BE_HEADER = "equals the names, so it may be a repeated header, but was kept"
MAY_BE_NOTE = "may be a note below the table, but was kept"
DOUBTFUL = {MAY_BE_TOTAL: TOTAL, MAY_BE_HEADER: PAGE_HEADER, MAY_BE_NOTE: TABLE_NOTE}
LEAVE_OUT = Fix("Leave out such rows", {"doubtful_rows": "leave_out"})


def lines_left_out(problems: Sequence[Problem]) -> list[int]:
    return [line for line, *_, why in problems if why not in DOUBTFUL]


def turn_off(rule: Rule, already_off: Sequence[Rule], label: str) -> Fix:
    return Fix(label, {"rules_off": [*already_off, rule]})
