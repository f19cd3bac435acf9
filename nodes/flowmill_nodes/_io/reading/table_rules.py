"""The rules that find the table in a grid of cells, in the order in which they apply.

`HEADER_RULES` settle which rows name the columns, and `BODY_RULES` which rows below them are no
data. A closing total needs every row, so a source asks `totals.find_total` as it reads.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from flowmill import Context, Fix
from flowmill_nodes._io.reading import rules
from flowmill_nodes._io.reading.cells import (
    Row,
    are_usual_names,
    filled,
    is_ruled,
    joined,
    reach,
    rows_below,
)
from flowmill_nodes._io.reading.header_rows import holds_units, is_data, joined_names, underlines
from flowmill_nodes._io.reading.settings import ReadingSettings
from flowmill_nodes._io.reading.stray_rows import StrayRows
from flowmill_nodes._io.reading.titles import find_start
from flowmill_nodes._io.reading.totals import opens_with_total

# Each step stands beside the name that turns it off under "Rules to turn off", if it has one.
Steps = Sequence[tuple[rules.Rule | None, Callable[["Top"], None]]]


class Top:
    """The first rows of a grid, and what the rules have made of them so far."""

    def __init__(
        self, context: Context, settings: ReadingSettings, rows: Sequence[Row], lines: Sequence[int]
    ) -> None:
        self.context, self.settings, self.rows, self.lines = context, settings, rows, lines
        # A row further down that may be the header.
        self.rival: int | None = None
        self.set_aside: list[rules.Problem] = []
        self.strays = StrayRows(ruled_lines=settings.applies("ruled_lines"))
        first = next((at for at, row in enumerate(rows) if filled(row)), 0)
        self.name_by(range(first, first + 1), rows[first] if rows else ())

    def name_by(self, named: range, texts: Row) -> None:
        """Take these rows, which may be none, as the header. The data starts below them."""
        self.named, self.texts, self.start = named, texts, named.stop

    def leave_out(self, at: int, why: str) -> None:
        self.set_aside.append((self.lines[at], None, joined(self.rows[at]), why))
        self.start = max(self.start, at + 1)

    def quote(self, at: int) -> str:
        return f'"{joined(self.rows[at])[:60]}"'

    def turn_off(self, rule: rules.Rule, label: str) -> Fix:
        return rules.turn_off(rule, self.settings.rules_off, label)

    def apply(self, steps: Steps) -> None:
        for rule, step in steps:
            if rule is None or self.settings.applies(rule):
                step(self)


def pass_titles(top: Top) -> None:
    """Look for the names below titles, remarks and a block of keys and values."""
    at, top.rival = find_start(top.rows)
    top.name_by(range(at, at + 1), top.rows[at])


def join_group_names(top: Top) -> None:
    """Join one or two rows of group names to the repeated names below them."""
    rows, at = top.rows, top.named.start
    for height, word in (3, "to"), (2, "and"):
        for upper in range(max(at - height + 1, 0), min(at + 1, len(rows) - height)):
            lower = upper + height - 1
            if texts := joined_names(rows[upper : lower + 1], rows_below(rows, lower)):
                if _names_index(rows[upper], rows[lower + 1], rows_below(rows, lower + 1)):
                    lower, word, texts = lower + 1, "to", [rows[lower + 1][0], *texts[1:]]
                top.name_by(range(upper, lower + 1), texts)
                top.context.info(
                    f"Lines {top.lines[upper]} {word} {top.lines[lower]} together name the "
                    "columns.",
                    top.turn_off("two_row_header", "Use one row only"),
                )
                return


def _names_index(groups: Row, row: Row, below: Sequence[Row]) -> bool:
    """Tell whether a row only names the first column, as pandas writes it below repeated groups."""
    is_alone = reach(row) == 1 and len(row) == len(groups) and all(reach(r) > 1 for r in below)
    return is_alone and all(groups[1:]) and (row[0].islower() or are_usual_names(row))


def offer_lower_header(top: Top) -> None:
    """Warn of a row further down that may be the header, but shows too little of it."""
    if top.rival is not None and top.rival >= top.start and len(top.named) < 2:
        line = top.lines[top.rival]
        top.context.warn(
            f"Line {line}, {top.quote(top.rival)}, may be the header, with a title or keys and "
            'values above it. It was kept as a row. Set "Header row" to be sure.',
            Fix(f"Use line {line} as the header", {"header_row": line}),
        )


def keep_values_as_data(top: Top) -> None:
    """Do without a header if the first row looks like the values below it."""
    at = top.named.start
    if len(top.named) == 1 and is_data(top.rows[at], top.rows[at + 1 : at + 21]):
        top.name_by(range(at, at), ())
        top.context.warn(
            f"Line {top.lines[at]} looks like values, not names, so it is kept as the first row.",
            Fix("Use it as the header", {"header_row": top.lines[at]}),
        )


def skip_underlines(top: Top) -> None:
    """Leave out dashes or stars below the names, unless they may stand for missing values."""
    while (at := top.start) < len(top.rows):
        row, names = top.rows[at], top.rows[top.named[-1]]
        is_line = is_ruled(row) or underlines(row, names, top.rows[at + 1 :])
        if is_line is None and top.settings.doubtful_rows == "keep":
            top.context.warn(
                f"Line {top.lines[at]}, {top.quote(at)}, may underline the names or stand for "
                "missing values. It was kept as a row.",
                rules.LEAVE_OUT,
            )
            return
        if is_line is False:
            return
        top.leave_out(at, rules.RULED_LINE)


def skip_units(top: Top) -> None:
    """Leave out units or types below the names, with the line that may close them."""
    while (at := top.start) < len(top.rows) and holds_units(top.rows[at], rows_below(top.rows, at)):
        top.leave_out(at, rules.UNITS)
        top.context.info(
            f"Skipped the units or descriptions on line {top.lines[at]}: {top.quote(at)}.",
            top.turn_off("units", "Keep that row"),
        )
        top.apply([("ruled_lines", skip_underlines)])


def doubt_opening_total(top: Top) -> None:
    """Warn of a total in the first row, where statistical offices put it."""
    body = [at for at in range(top.start, len(top.rows)) if filled(top.rows[at])]
    if not opens_with_total([top.rows[at] for at in body]):
        return
    where = f"Line {top.lines[body[0]]}, {top.quote(body[0])},"
    if top.settings.doubtful_rows == "keep":
        doubt = "may be the total of the rows below, and would count twice in a sum. It was kept."
        top.context.warn(f"{where} {doubt}", rules.LEAVE_OUT)
    else:
        top.leave_out(body[0], rules.OPENING_TOTAL)
        top.context.info(f"{where} {rules.OPENING_TOTAL}.")


def place_short_header(top: Top) -> None:
    """Ask which column lacks its name if every row has one cell more, as R writes row names."""
    below = [row for row in top.rows[top.start :] if filled(row)]
    is_short = all(len(row) == len(top.texts) + 1 for row in below)
    if not is_short or not any(row[-1].strip() for row in below):
        return
    if top.settings.unnamed_column == "first":
        top.texts = ["", *top.texts]
        return
    top.texts = [*top.texts, ""]
    if top.settings.unnamed_column == "automatic":
        top.context.warn(
            "Every row has one cell more than the header, so the names may stand over the wrong "
            'columns. The last column was left without a name. Set "Unnamed column" to be sure.',
            Fix("Move the names one to the right", {"unnamed_column": "first"}),
        )


def watch_for_page_headers(top: Top) -> None:
    """Have the header, the titles and the page numbers left out wherever they come again."""
    above, body = top.rows[: top.start], top.rows[top.start :]
    top.strays = top.strays.with_pages(top.settings, above, top.named, body)


HEADER_RULES: Steps = (
    ("titles", pass_titles),
    ("two_row_header", join_group_names),
    (None, keep_values_as_data),
)
BODY_RULES: Steps = (
    ("ruled_lines", skip_underlines),
    ("units", skip_units),
    ("totals", doubt_opening_total),
    (None, place_short_header),
    ("page_headers", watch_for_page_headers),
)
