from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from pydantic import Field

from flowmill import Fix, Hints, Node, NodeError, Table, TablePort, col, counted, pl
from flowmill.sdk.joins import (
    PART_COMPARISONS,
    FoundPairs,
    Key,
    MatchCounts,
    Sides,
    find_conflicts,
    join,
    together,
)
from flowmill.sdk.tables import hidden_field
from flowmill_nodes._common.matching import MatchSettings, RightColumn, conditions_text, matcher_for


class LookupSettings(MatchSettings):
    columns: list[RightColumn] = Field(
        [],
        title="Columns to add",
        description="The right table's columns to add. If you choose none, all are added except "
        "those that must be equal.",
    )
    several_matches: Literal["warn", "keep_first", "keep_last", "fail"] = Field(
        "warn", description="What to do when the right table gives different values for one key."
    )
    if_not_found: Literal["inform", "warn", "fail"] = Field(
        "warn", description="What to do when a row has no match. Its new columns are missing."
    )


class Lookup(Node[LookupSettings]):
    """Add columns from the first matching row of another table.

    Link your table to Left, and the table to look in to Right. Every left row stays, once and in
    its place. You are warned if the right table gives different values for one key, or if a row
    falls into overlapping ranges with different values.

    Rows match as in Join. “Nearest below” is the approximate match of Excel's VLOOKUP, for price
    bands or the latest exchange rate, and needs no sorted table.

    With “contains”, a table of keywords sorts texts into categories. The first keyword in that
    table wins, so put “car wash” above “car”. A text with several keywords gives no warning, but
    the node fails on it if "Several matches" is set to fail.
    """

    title = "Lookup"
    icon = "table-search"
    keywords = (
        *("vlookup", "xlookup", "value lookup", "find replace", "dictionary", "index match"),
        "cell replacer",
    )
    inputs = (TablePort("left"), TablePort("right"))
    outputs = (TablePort("table"), TablePort("not_found"))
    hints = Hints(
        streamable=True, appends=lambda settings: all(on.comparison == "=" for on in settings.on)
    )

    @classmethod
    def summary(cls, settings: LookupSettings) -> str:
        return f"{', '.join(settings.columns)} by {conditions_text(settings.on)}".strip()

    def build(self, settings: LookupSettings, left: Table, right: Table) -> tuple[Table, Table]:
        equal = {on.right for on in settings.on if on.comparison == "="}
        names = settings.columns or [name for name in right.schema if name not in equal]
        sides = Sides.of(left, right, settings.suffix)
        added = [sides.right_names[name] for name in names]
        matcher = matcher_for(
            settings, sides, "last" if settings.several_matches == "keep_last" else "first"
        )
        if settings.several_matches in ("warn", "fail") and not self.context.columns_only:
            keys_repeat = self._check_keys(settings, sides.renamed_right, list(matcher.keys), added)
            if isinstance(matcher, FoundPairs) and not keys_repeat and _may_overlap(settings):
                matcher = self._with_conflict_check(settings, matcher, sides.renamed_right, added)
        result = join(
            sides,
            matcher,
            "left",
            finish=lambda table: table.select([*left.schema, *added]),
            report=lambda counts: self._report(settings, counts),
        )
        return result.joined, result.left_unmatched

    def _check_keys(
        self, settings: LookupSettings, right: Table, keys: list[Key], added: list[str]
    ) -> bool:
        """Report right rows with equal keys and different values, and tell if there are any."""
        values = [key.right for key in keys]
        repeats = pl.all_horizontal(
            ~together(values).is_first_distinct(), *(value.is_not_null() for value in values)
        )
        row = pl.int_range(1, pl.len() + 1)

        def rows_where(condition: pl.Expr) -> pl.Series:
            return self.context.collect(right.frame.select(row.filter(condition))).to_series()

        if rows_where(repeats).is_empty():
            return False
        rows = rows_where(repeats & together([*values, *map(col, added)]).is_first_distinct())
        if rows.is_empty():
            return False
        problem = (
            f"The right table has {counted(len(rows), 'row')} with an earlier row's key and other "
            f"values, such as row {rows[0]:,}."
        )
        self._report_conflict(settings, problem, "Match on more columns.")
        return True

    def _with_conflict_check(
        self, settings: LookupSettings, matcher: FoundPairs, right: Table, added: list[str]
    ) -> FoundPairs:
        """Make the matcher also report left rows whose matches give different values."""
        is_checked = not added

        def search(left_keys: pl.DataFrame, right_keys: pl.DataFrame) -> Iterable[pl.DataFrame]:
            nonlocal is_checked
            if not is_checked:
                numbered = right.frame.with_row_index(row := hidden_field())
                first_alike = numbered.select(pl.col(row).first().over(map(col, added)))
                values = self.context.collect(first_alike).to_series()
                if conflicts := find_conflicts(matcher.search, left_keys, right_keys, values):
                    one, other = conflicts.right_rows
                    problem = (
                        f"The right table gives different values for "
                        f"{counted(conflicts.rows, 'row')}: row {conflicts.left_row:,} matches "
                        f"its rows {one:,} and {other:,}."
                    )
                    remedy = "Change the right table so that its rows do not overlap."
                    self._report_conflict(settings, problem, remedy)
                is_checked = True
            return matcher.search(left_keys, right_keys)

        return replace(matcher, search=search)

    def _report_conflict(self, settings: LookupSettings, problem: str, remedy: str) -> None:
        fix = Fix("Use the first match", {"several_matches": "keep_first"})
        if settings.several_matches == "fail":
            raise NodeError(problem, remedy, setting="several_matches", fix=fix)
        self.context.warn(f"{problem} The first match was used.", fix)

    def _report(self, settings: LookupSettings, counts: MatchCounts) -> None:
        if not (missed := counts.left_rows - counts.left_matched):
            return
        text = f"{missed:,} of {counted(counts.left_rows, 'row')} found no match."
        fix = Fix("Rows without a match are expected", {"if_not_found": "inform"})
        if settings.if_not_found == "fail":
            raise NodeError(text, "Add them to the right table.", setting="if_not_found", fix=fix)
        if settings.if_not_found == "warn":
            self.context.warn(f"{text} They are in the Not found output.", fix)
        else:
            self.context.info(text)


def _may_overlap(settings: LookupSettings) -> bool:
    """Tell whether to look for left rows that match several different right keys."""
    comparisons = {on.comparison for on in settings.on}
    if comparisons.intersection(PART_COMPARISONS):
        return settings.several_matches == "fail"
    return not any(comparison.startswith("nearest") for comparison in comparisons)
