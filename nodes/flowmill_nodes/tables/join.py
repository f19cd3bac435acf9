from __future__ import annotations

from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from flowmill import Advanced, Fix, Hints, Node, NodeError, Table, TablePort, counted, pl
from flowmill.sdk.joins import How, Joined, Keep, MatchCounts, Sides, join
from flowmill_nodes._common.column_choices import ColumnChoice, OtherColumns, with_choices
from flowmill_nodes._common.matching import MatchSettings, conditions_text, counts_text, matcher_for

_KEEP: dict[str, Keep] = {"keep_first": "first", "keep_last": "last"}


class JoinSettings(MatchSettings):
    how: How = Field(
        "inner",
        title="Rows to keep",
        description="Inner keeps matched rows only. Left, right and full add the unmatched rows "
        "of the left table, the right table or both.",
    )
    several_matches: Literal["warn", "keep_all", "keep_first", "keep_last", "fail"] = Field(
        "warn", description="What to do when a left row matches more than one right row."
    )
    columns: list[ColumnChoice] = Field(
        [],
        title="Output columns",
        description="Tick the columns to keep in the joined table.",
        json_schema_extra={"x-column-grid": "own_columns"},
    )
    other_columns: Annotated[OtherColumns, Advanced()] = "keep_in_place"
    keep_both_keys: Annotated[bool, Advanced()] = Field(
        False, description="Keep the right table's key column though it has the left one's name."
    )
    sort_by_keys: Annotated[bool, Advanced()] = Field(
        False, description='Sort both tables by their keys first, as Sort does "as stored".'
    )


def _row_keys(settings: JoinSettings, *tables: Table) -> list[pl.LazyFrame]:
    if settings.sort_by_keys or any(on.comparison != "=" for on in settings.on):
        return []
    sides = Sides.of(tables[0], tables[1], settings.suffix)
    keys = list(enumerate(matcher_for(settings, sides, "all").keys))
    return [
        sides.left.frame.select(key.left.alias(str(n)) for n, key in keys),
        sides.renamed_right.frame.select(key.right.alias(str(n)) for n, key in keys),
    ]


def _appends(settings: JoinSettings) -> bool:
    return settings.how in ("inner", "left") and all(on.comparison == "=" for on in settings.on)


def _chosen_columns(settings: JoinSettings, joined: Table) -> Table:
    if not settings.columns and settings.other_columns == "keep_in_place":
        return joined
    for place, entry in enumerate(settings.columns):
        if entry.column not in joined.schema:
            raise NodeError(
                f'The joined table has no column named "{entry.column}".',
                "Take it out of the list, or bring it back in an earlier node.",
                setting=("columns", place, "column"),
            )
    return with_choices(joined, settings.columns, settings.other_columns)


class Join(Node[JoinSettings]):
    """Put the matching rows of two tables side by side.

    Rows come in the left table's order, and unmatched right rows last. The other two outputs hold
    each table's unmatched rows. Key columns of the same name become one column. A left row with
    several matches is repeated for each, with a warning. The list of output columns keeps,
    renames, converts, formats and orders the joined table's columns, as Select Columns does. The
    unmatched rows keep all of theirs.

    A missing value or an empty text matches nothing. Text must be exactly equal unless you choose
    otherwise. The integer 7 matches the decimal 7.00 and the number 7.0, and a date matches its
    midnight, but text never matches a number. A column without any value may be of any type.

    For a range, use two conditions, such as `day >= start` and `day <= end`. When a datetime is
    compared with a date there, any time of that day counts. If two values are equally near, the
    lower one is the nearest match. “Contains”, “starts with” and “ends with” look for the right
    text in the left one, and read a number as its digits.
    """

    title = "Join"
    icon = "set-center"
    keywords = (
        *("joiner", "merge queries", "match", "anti", "outer", "range", "as of", "between"),
        *("join multiple", "merge tables", "reference row filter", "column appender"),
    )
    inputs = (TablePort("left"), TablePort("right"))
    outputs = (TablePort("joined"), TablePort("left_unmatched"), TablePort("right_unmatched"))
    hints = Hints(streamable=True, row_keys=_row_keys, appends=_appends)

    @classmethod
    def summary(cls, settings: JoinSettings) -> str:
        return f"{settings.how} on {conditions_text(settings.on)}"

    def build(self, settings: JoinSettings, left: Table, right: Table) -> Joined:
        if settings.sort_by_keys:
            left = left.sort_as_stored([on.left for on in settings.on])
            right = right.sort_as_stored([on.right for on in settings.on])
        sides = Sides.of(left, right, settings.suffix)
        same = [on.left for on in settings.on if (on.comparison, on.left) == ("=", on.right)]
        has_text = any(left.dtype(on.left) == pl.String for on in settings.on)
        return join(
            sides,
            matcher_for(settings, sides, _KEEP.get(settings.several_matches, "all")),
            settings.how,
            merged_keys=[] if settings.keep_both_keys else same,
            finish=partial(_chosen_columns, settings),
            report=lambda counts: self._report(settings, counts, has_text),
        )

    def _report(self, settings: JoinSettings, counts: MatchCounts, has_text: bool) -> None:
        if counts.left_matched or not counts.left_rows or not counts.right_rows:
            self.context.info(counts_text(counts))
        else:
            lenient = {"ignore_case": True, "ignore_spaces": True}
            may_help = has_text and not (settings.ignore_case and settings.ignore_spaces)
            fix = Fix("Ignore case and spaces", lenient) if may_help else None
            self.context.warn(f"{counts_text(counts)} Check the columns to match on.", fix)
        if not counts.extra_rows or settings.several_matches == "keep_all":
            return
        problem = (
            "Rows were multiplied: left rows with several matches are repeated, which adds "
            f"{counted(counts.extra_rows, 'row')} and inflates totals of the left table's columns."
        )
        remedy = "Match on more columns, keep only the first match, or say that this is expected."
        fix = Fix("Several matches are expected", {"several_matches": "keep_all"})
        if settings.several_matches == "fail":
            raise NodeError(problem, remedy, setting="several_matches", fix=fix)
        self.context.warn(f"{problem} {remedy}", fix)
