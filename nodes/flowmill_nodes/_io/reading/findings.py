"""Counts and reports the rows that reading has left out or found fault with."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from flowmill import Context, counted, pl
from flowmill_nodes._io.reading import rules
from flowmill_nodes._io.reading.limits import MOST_PROBLEMS
from flowmill_nodes._io.reading.settings import ReadingSettings

_STRAY_ROWS: dict[str, tuple[rules.Rule, str]] = {
    rules.RULED_LINE: ("ruled_lines", "ruled line"),
    rules.PAGE_HEADER: ("page_headers", "repeated header line"),
}


@dataclass
class Findings:
    """The problems and counts from one pass over the rows."""

    problems: list[pl.DataFrame] = field(default_factory=list)
    problem_count: int = 0
    # Those of the problems that are rows which a rule has set aside, by the reason.
    set_aside: Counter[str] = field(default_factory=Counter)
    blank_rows: int = 0
    total_label: str | None = None
    missing_words: Counter[str] = field(default_factory=Counter)

    def add(self, problems: pl.DataFrame) -> None:
        if problems.height and self.problem_count < MOST_PROBLEMS:
            self.problems.append(problems.head(MOST_PROBLEMS - self.problem_count))
        self.problem_count += problems.height

    def extend(self, problems: pl.DataFrame, counts: Mapping[str, Any], has_rows: bool) -> None:
        """Add the findings of the rows that follow. `counts` holds their other fields."""
        self.add(problems)
        self.problem_count += counts["problem_count"] - problems.height
        self.set_aside.update(counts["set_aside"])
        self.blank_rows += counts["blank_rows"]
        self.missing_words.update(counts["missing_words"])
        if has_rows:
            self.total_label = counts["total_label"]

    def report(
        self, context: Context, settings: ReadingSettings, problems: pl.DataFrame, place: str
    ) -> None:
        """Tell about the rows that were skipped, kept in doubt or not read whole."""
        off = settings.rules_off
        if self.total_label and settings.applies("totals") and context.sample_rows is None:
            context.warn(
                f'The last row says "{self.total_label}" and was kept, since it was not found '
                "to be the sum of the others. Subtotals above it would explain that, and would "
                "also count twice in a sum. Remove the rows that are no data with Filter Rows."
            )
        for why, (rule, noun) in _STRAY_ROWS.items():
            if count := self.set_aside[why]:
                fix = rules.turn_off(rule, off, "Keep such rows")
                context.info(f'Skipped {counted(count, noun)}. See the output "Problems".', fix)
        for total in (
            problems.filter(pl.col("problem") == rules.TOTAL).head(1).iter_rows(named=True)
        ):
            others = self.set_aside[rules.TOTAL] - 1
            more = f" So it is with {counted(others, 'more total')}." if others else ""
            context.warn(
                f'On {_where(total, place)}, "{total["text"][:60]}" {rules.TOTAL} with any '
                f'notes below it.{more} See the output "Problems".',
                rules.turn_off("totals", off, "Keep the total"),
            )
        if count := self.problem_count - self.set_aside.total():
            faults = problems.filter(~pl.col("problem").is_in(rules.SET_ASIDE))
            is_doubtful = faults["problem"].is_in(list(rules.DOUBTFUL))
            context.warn(
                _describe(faults, count, self.problem_count, place),
                rules.LEAVE_OUT if is_doubtful.any() else None,
            )


def _where(problem: Mapping[str, object], place: str) -> str:
    where = f"line {problem['line']}"
    if place in problem:
        where += f" on page {problem[place]}" if place == "page" else f' of "{problem[place]}"'
    return where + (f', column "{problem["column"]}"' if problem["column"] else "")


def _describe(faults: pl.DataFrame, count: int, listed: int, place: str) -> str:
    text = counted(count, "problem")
    for first in faults.head(1).iter_rows(named=True):
        value = f'"{first["text"][:60]}" ' if first["text"] else ""
        text += f", the first on {_where(first, place)}: {value}{first['problem']}"
    listing = f"the first {MOST_PROBLEMS:,}" if listed > MOST_PROBLEMS else "each"
    return f'{text}. The output "Problems" lists {listing}.'
